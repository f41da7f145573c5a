//! `--jit-log` and `--jit-dump`, which print while the script runs.

use super::layout::Page;
use crate::stats::{Event, Listing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Stage {
    Bytecode,
    Ir,
    Passes,
    Opt,
    Regalloc,
    Asm,
}

pub fn log_line(event: &Event) -> String {
    let mut page = Page::new(false);
    let at = if event.at.file.is_empty() { String::new() } else { format!("{}: ", event.at) };
    page.line(format!("[jit] {:<10} {at}{}", event.kind, event.message));
    page.finish()
}

/// A new trace at each of `stages`, with every run of rows under the source line that it came from.
pub fn dump(event: &Event, listing: &Listing, stages: &[Stage], colour: bool) -> String {
    let mut page = Page::new(colour);
    page.heading(format!("==== {}: {}", event.at, event.message));
    for stage in stages {
        let (name, rows) = match stage {
            Stage::Bytecode => ("bytecode", &listing.bytecode),
            Stage::Ir => ("ir", &listing.ir),
            Stage::Passes => ("passes", &listing.passes),
            Stage::Opt => ("opt", &listing.opt),
            Stage::Regalloc => ("regalloc", &listing.regalloc),
            Stage::Asm => ("asm", &listing.asm),
        };
        page.heading(format!("---- {name}"));
        for run in rows.chunk_by(|one, next| listing.steps[one.step] == listing.steps[next.step]) {
            let source = &listing.steps[run[0].step];
            page.quote(format!("{}{} | {}", "> ".repeat(source.depth), source.at, source.text));
            for row in run {
                let note = if row.note.is_empty() { String::new() } else { format!("; {}", row.note) };
                page.line(format!("    {:<56} {note}", row.text));
            }
        }
    }
    page.line("");
    page.finish()
}
