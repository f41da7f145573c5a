//! `--jit-explain`, and the page of the documentation that says the same.

use super::layout::Page;
use crate::stats::{CATALOGUE, Explanation};

const NO_ADVICE: &str = "Nothing.";

fn all() -> impl Iterator<Item = (&'static str, &'static Explanation)> {
    CATALOGUE.into_iter().flat_map(|(kind, reasons)| reasons.iter().map(move |reason| (kind, reason)))
}

/// Every reason on a line, its name first.
pub fn list_reasons() -> String {
    all().map(|(kind, reason)| format!("{:<20} {kind:<13} {}\n", reason.name, reason.meaning)).collect()
}

/// Fails, with a suggestion if there is a likely one, for a name that is no reason's.
pub fn explain(name: &str, colour: bool) -> Result<String, String> {
    let Some((kind, reason)) = all().find(|(_, reason)| reason.name == name) else {
        let likeness = |(_, reason): (_, &Explanation)| (strsim::jaro(&name.to_lowercase(), reason.name), reason.name);
        let nearest = all().map(likeness).max_by(|one, other| one.0.total_cmp(&other.0)).filter(|best| best.0 > 0.7);
        let hint = nearest.map_or("--jit-explain lists them".into(), |best| format!("did you mean '{}'?", best.1));
        return Err(format!("unknown reason '{}' ({hint})", name.escape_debug()));
    };
    let mut page = Page::new(colour);
    page.heading(format!("{name} ({kind})"));
    page.paragraph(2, reason.meaning);
    for (title, text) in [("Is it normal?", reason.normal), ("What to do", reason.advice.unwrap_or(NO_ADVICE))] {
        page.heading(title);
        page.paragraph(2, text);
    }
    page.heading("Example");
    page.line(format!("  programs/reasons/{name}.lua, in offramp's source"));
    Ok(page.finish())
}

/// The text of `docs/reasons.md`.
pub fn reasons_page() -> String {
    let mut text = String::from(
        "# Reasons\n\nEvery reason that a report can name. `offramp --jit-explain=NAME` prints the same. Each has a \
         program that provokes it.\nWhere there is advice, that program's `-- after:` line or its `.after.lua` follows \
         it.\n\nThis page is made from `src/stats/reasons` by `UPDATE=1 cargo test --test reasons`.\n",
    );
    for (kind, reasons) in CATALOGUE {
        text += &format!("\n## {}{} reasons\n", kind[..1].to_uppercase(), &kind[1..]);
        for Explanation { name, meaning, normal, advice } in reasons {
            text += &format!("\n### `{name}`\n\n{meaning} {normal} ([Example](../programs/reasons/{name}.lua))\n");
            text.extend(advice.map(|advice| format!("\nWhat to do: {advice}\n")));
        }
    }
    text
}
