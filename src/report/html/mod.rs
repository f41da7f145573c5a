//! `--jit-report`: one HTML page that loads nothing else.
//!
//! The page is a fixed program and its data, as JSON in inert `<script>` elements. No text of the script is ever
//! put into markup: JSON is written without a `<`, and the program only makes text nodes of it. Each trace's listing
//! is compressed in an element of its own, and unpacked when it is looked at, so that a large report opens quickly.

use super::profile::phase_name;
use crate::stats::{CATALOGUE, Listing, Report, Row, Stack, StackFrame};
use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::deflate::compress_to_vec_zlib;
use serde_json::{Value, json};
use std::io::{self, Write};

const HEAD: &str = concat!(include_str!("head.html"), "<style>\n", include_str!("style.css"), "</style>\n");

const PROGRAM: &str = concat!(
    "<script>\n'use strict';\n",
    include_str!("common.js"),
    include_str!("findings.js"),
    include_str!("source.js"),
    include_str!("flame.js"),
    include_str!("graph.js"),
    include_str!("timeline.js"),
    include_str!("trace.js"),
    include_str!("main.js"),
    "</script>\n"
);

pub fn write_html(report: &Report, title: &str, mut file: impl Write) -> io::Result<()> {
    file.write_all(HEAD.as_bytes())?;
    let data = overview(report, title).to_string().replace('<', "\\u003c");
    writeln!(file, "<script type=application/json id=data>{data}</script>")?;
    for trace in &report.traces {
        let Some(rows) = &trace.listing else { continue };
        let packed = BASE64_STANDARD.encode(compress_to_vec_zlib(listing(rows).to_string().as_bytes(), 6));
        writeln!(file, "<script type=text/plain id=listing-{}>{packed}</script>", trace.id)?;
    }
    file.write_all(PROGRAM.as_bytes()).and_then(|()| file.flush())
}

fn overview(report: &Report, title: &str) -> Value {
    let stack = |Stack { phase, trace, frames, seconds }: &Stack| {
        let phase = phase_name(*phase);
        json!({ "phase": phase, "trace": trace, "frames": frames, "seconds": seconds })
    };
    let frame =
        |StackFrame { function, at }: &StackFrame| json!({ "name": function, "file": at.file, "line": at.line });
    let events = report.timing.timeline.iter().map(|event| {
        let (at, kind, message) = (&event.at, event.kind, &event.message);
        json!({ "kind": kind, "seconds": event.seconds, "trace": event.trace, "file": at.file, "line": at.line, "message": message })
    });
    let reasons = CATALOGUE.iter().flat_map(|(kind, reasons)| {
        reasons.iter().map(move |why| {
            json!({ "kind": kind, "name": why.name, "meaning": why.meaning, "normal": why.normal, "advice": why.advice })
        })
    });
    json!({
        "title": title,
        "stats": report,
        "sources": report.sources.iter().collect::<Vec<_>>(),
        "frames": report.timing.frames.iter().map(frame).collect::<Value>(),
        "stacks": report.timing.stacks.iter().map(stack).collect::<Value>(),
        "events": events.collect::<Value>(),
        "reasons": reasons.collect::<Value>(),
    })
}

/// Listings are most of a page, so they are arrays, in the order that `trace.js` takes them apart.
fn listing(listing: &Listing) -> Value {
    let row = |row: &Row| {
        let text = row.text.split_whitespace().collect::<Vec<_>>().join(" ");
        match [row.made_by, row.removed_by].map(|pass| pass.map(|pass| pass as u8 + 1)) {
            [None, None] => json!([row.step, text, row.note, row.value, row.exit]),
            [made, removed] => json!([row.step, text, "", row.value, row.exit, made, removed]),
        }
    };
    let rows = |rows: &[Row]| rows.iter().map(row).collect::<Value>();
    let runs = listing.steps.chunk_by(PartialEq::eq);
    json!({
        "lines": runs.map(|run| json!([run.len(), run[0].at.file, run[0].at.line, run[0].depth, run[0].text])).collect::<Value>(),
        "bytecode": rows(&listing.bytecode),
        "passes": rows(&listing.passes),
        "asm": rows(&listing.asm),
        "ranges": listing.ranges.iter().map(|r| json!([r.value, r.end, r.home, r.is_spilled])).collect::<Value>(),
    })
}
