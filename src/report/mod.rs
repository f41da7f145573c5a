//! Reports for people, made from the data model in [`crate::stats`] alone.

mod compare;
mod dump;
mod explain;
mod html;
mod layout;
mod overview;
mod profile;
mod sections;

pub use compare::compare;
pub use dump::{Stage, dump, log_line};
pub use explain::{explain, list_reasons, reasons_page};
pub use html::write_html;
pub use layout::Page;
pub use profile::{perf_map_line, write_folded};
pub use sections::Section;

use crate::stats::Report;

/// The summary and the findings, and then `sections` in full. Without any, exits and invalidations in brief.
pub fn text(report: &Report, sections: &[Section], colour: bool) -> String {
    let mut page = Page::new(colour);
    overview::summary(&mut page, report);
    overview::findings(&mut page, report);
    if sections.is_empty() {
        overview::exit_reasons(&mut page, report, overview::BRIEF);
        overview::invalidations(&mut page, report, overview::BRIEF / 3);
    }
    let is_chosen = |section: &Section| sections.contains(section) || sections.contains(&Section::All);
    <Section as clap::ValueEnum>::value_variants()
        .iter()
        .copied()
        .filter(is_chosen)
        .for_each(|s| s.write(&mut page, report));
    page.finish()
}

pub fn write_json(report: &Report, mut file: impl std::io::Write) -> std::io::Result<()> {
    serde_json::to_writer_pretty(&mut file, report)?;
    writeln!(file).and_then(|()| file.flush())
}
