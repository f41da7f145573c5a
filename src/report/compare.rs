//! `--jit-compare`: what changed between two saved reports.
//!
//! The files are read as plain JSON, not as this release's data model. So a field or a reason that one of them lacks,
//! or that this release has never heard of, does no harm.

use super::layout::{Page, number, percent, seconds};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

const MOST_ROWS: usize = 12;

fn read(path: &Path) -> Result<Value, String> {
    let fail = |cause: String| format!("cannot compare {}: {cause}", path.display());
    let text = std::fs::read(path).map_err(|error| fail(error.to_string()))?;
    let report: Value =
        serde_json::from_slice(&text).map_err(|error| fail(format!("it is not valid JSON: {error}")))?;
    match report["schema"].as_u64() {
        _ if report["summary"].is_object() && report["schema"].is_u64() => Ok(report),
        Some(schema) if schema > crate::stats::SCHEMA.into() => {
            Err(fail(format!("it has schema {schema}, from a later release, and no summary that this one can read")))
        }
        Some(_) => Err(fail("it has no summary".into())),
        None => Err(fail("it has no schema number, so --jit-stats-json did not write it".into())),
    }
}

fn change(old: f64, new: f64) -> String {
    match () {
        () if old == new => String::new(),
        () if old == 0.0 => "new".into(),
        () if new == 0.0 => "gone".into(),
        () if new >= 10.0 * old => format!("{:.0} times", new / old),
        () => format!("{}{}", if new > old { '+' } else { '-' }, percent(((new - old) / old).abs())),
    }
}

fn row(name: &str, values: [Option<f64>; 2], show: impl Fn(f64) -> String) -> [String; 4] {
    let [old, new] = values.map(|value| value.map_or("-".into(), &show));
    [name.into(), old, new, values[0].zip(values[1]).map(|(old, new)| change(old, new)).unwrap_or_default()]
}

fn count(value: f64) -> String {
    number(value as u64)
}

/// A field of the items of a list, summed by reason and line. Those that changed most come first.
fn changes(reports: &[Value; 2], list: &str, field: &str, show: fn(f64) -> String) -> Vec<[String; 4]> {
    let mut totals = BTreeMap::<String, [f64; 2]>::new();
    for (side, report) in reports.iter().enumerate() {
        let items = report.pointer(list).and_then(Value::as_array).into_iter().flatten();
        for item in items.filter(|item| item["routine"] != true) {
            let [reason, file] = ["reason", "file"].map(|key| item[key].as_str().unwrap_or("?"));
            let place = item["line"].as_u64().filter(|&line| line > 0).map(|line| format!(" at {file}:{line}"));
            totals.entry(reason.to_string() + &place.unwrap_or_default()).or_default()[side] +=
                item[field].as_f64().unwrap_or(0.0);
        }
    }
    let mut totals: Vec<_> = totals.into_iter().filter(|(_, [old, new])| old != new).collect();
    totals.sort_by(|(_, one), (_, other)| (other[1] - other[0]).abs().total_cmp(&(one[1] - one[0]).abs()));
    totals.into_iter().map(|(name, values)| row(&name, values.map(Some), show)).collect()
}

pub fn compare(old: &Path, new: &Path, colour: bool) -> Result<String, String> {
    let (reports, mut page) = ([read(old)?, read(new)?], Page::new(colour));
    let both = |pointer: &str| reports.each_ref().map(|report| report.pointer(pointer).and_then(Value::as_f64));
    page.heading(format!("offramp: {} -> {}", old.display(), new.display()));
    if reports[0]["schema"] != reports[1]["schema"] {
        page.line(format!("  The schemas differ: {} and {}.", reports[0]["schema"], reports[1]["schema"]));
    }
    let mut names: Vec<_> =
        reports.iter().flat_map(|report| report["summary"].as_object()).flat_map(|map| map.keys()).collect();
    names.sort();
    names.dedup();
    let rows = names.into_iter().map(|name| {
        let show = if name.ends_with("rate") || name.starts_with("ratio") { percent } else { count };
        row(name, reports.each_ref().map(|report| report["summary"][name].as_f64()), show)
    });
    let time = row("time", both("/timing/seconds"), seconds);
    page.table(["summary", ">old", ">new", ">change"], [time].into_iter().chain(rows), usize::MAX);
    for (title, list, field, show) in [
        ("findings that changed", "/timing/findings", "share", percent as fn(f64) -> String),
        ("side exits that changed", "/exits", "count", count),
        ("traces invalidated that changed", "/invalidations", "traces", count),
    ] {
        page.table([title, ">old", ">new", ">change"], changes(&reports, list, field, show), MOST_ROWS);
    }
    Ok(page.finish())
}
