//! The catalogue of reasons against `programs/reasons` and `docs/reasons.md`.
//!
//! `NAME.lua` provokes the reason, under the options on its `-- options:` line. If the reason has advice, either
//! `NAME.after.lua` or the options on an `-- after:` line follow it.

mod common;
#[path = "common/stats.rs"]
mod stats;

use offramp::stats::{CATALOGUE, Copying, Explanation};
use stats::{items, observe};

/// Copying has no count, so only a finding shows it. Its programs spend nearly all their time on it, or none.
fn is_copying(name: &str) -> bool {
    Copying::EXPLANATIONS.iter().any(|copying| copying.name == name)
}

/// What a program prints, and whether its report names the reason.
fn run(path: &str, name: &str, labels: &[&str]) -> (Vec<u8>, bool) {
    let source = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let options = source.lines().filter_map(|line| labels.iter().find_map(|label| line.strip_prefix(label)));
    let (output, json) = observe(&options.flat_map(str::split_whitespace).chain([path]).collect::<Vec<_>>());
    assert!(output.status.success(), "{path}: {}", String::from_utf8_lossy(&output.stderr));
    let counted = ["/exits", "/invalidations", "/inlining", "/splitting/refusals", "/limits"];
    let lists = if is_copying(name) { &["/timing/findings"][..] } else { &counted };
    (output.stdout, lists.iter().flat_map(|list| items(json.pointer(list).unwrap())).any(|item| item["reason"] == name))
}

fn check(&Explanation { name, advice, .. }: &Explanation) -> Result<(), String> {
    let [before, after] = ["lua", "after.lua"].map(|end| format!("programs/reasons/{name}.{end}"));
    let (printed, is_shown) = run(&before, name, &["-- options:"]);
    if !is_shown {
        return Err(format!("{before} does not provoke it"));
    } else if advice.is_none() {
        return Ok(());
    }
    let after = if std::fs::exists(&after).unwrap() { after } else { before };
    match run(&after, name, &["-- options:", "-- after:"]) {
        (_, true) => Err(format!("{after} still provokes it after the advice")),
        (other, _) if other != printed => Err(format!("{after} prints something else after the advice")),
        _ => Ok(()),
    }
}

fn check_all(is_wanted: impl Fn(&str) -> bool) {
    let reasons = CATALOGUE.iter().flat_map(|kind| kind.1).filter(|reason| is_wanted(reason.name));
    let failures: Vec<_> = reasons.filter_map(|reason| check(reason).err()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn each_counted_reason_is_provoked_and_its_advice_works() {
    check_all(|name| !is_copying(name));
}

#[test]
fn each_sampled_reason_is_provoked_and_its_advice_works() {
    check_all(is_copying);
}

#[test]
fn the_page_is_up_to_date() {
    let page = offramp::report::reasons_page();
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write("docs/reasons.md", &page).unwrap();
    }
    assert!(std::fs::read_to_string("docs/reasons.md").unwrap() == page, "run UPDATE=1 cargo test --test reasons");
}

#[test]
fn explain_lists_explains_and_suggests() {
    let run = |option: &str| common::offramp().arg(option).output().unwrap();
    let list = String::from_utf8(run("--jit-explain").stdout).unwrap();
    let mut names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, CATALOGUE.iter().flat_map(|kind| kind.1).map(|reason| reason.name).collect::<Vec<_>>());
    names.sort_unstable();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "two reasons share a name");

    let text = String::from_utf8(run("--jit-explain=type_mismatch").stdout).unwrap();
    assert!(["another type", "Is it normal?", "What to do", "0.0"].iter().all(|part| text.contains(part)), "{text}");

    let mistyped = run("--jit-explain=tpye_mismatch");
    assert_eq!(mistyped.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&mistyped.stderr).ends_with("(did you mean 'type_mismatch'?)\n"));
}
