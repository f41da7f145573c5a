//! The default report, which has to fit one screen however large the program.

use super::layout::{Page, bytes, counted, number, percent, seconds};
use crate::stats::{Cause, Report, Shares, ratio};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many reasons for exits the default report shows.
pub const BRIEF: usize = 9;
const MOST_FINDINGS: usize = 3;
/// With fewer, the shares of time would only mislead.
const LEAST_SAMPLES: u64 = 4;

pub fn summary(page: &mut Page, report: &Report) {
    let (summary, timing) = (&report.summary, &report.timing);
    let in_jit = percent(summary.ratio_in_jit);
    page.heading(format!("offramp: {}, {in_jit} of bytecodes in traces", seconds(timing.seconds)));
    if timing.samples >= LEAST_SAMPLES {
        let Shares { traces, interpreter, library, exits, compiler, collector } = timing.shares;
        let names = ["traces", "interpreter", "library", "exits", "compiler", "collector"];
        let shares = names.iter().zip([traces, interpreter, library, exits, compiler, collector]);
        let shares: Vec<_> = shares.map(|(name, share)| format!("{name} {:.0}%", 100.0 * share)).collect();
        page.line(format!("  time      {}", shares.join("   ")));
    }
    if let Some(why) = &report.no_jit {
        return page
            .line(format!("  no JIT    {why}; {} interpreted", counted(summary.bytecodes_interpreted, "bytecode")));
    }
    let count = |kind| report.traces.iter().filter(|trace| trace.kind == kind).count() as u64;
    let kinds = ["loop", "function", "continuation"].map(|kind| counted(count(kind), kind)).join(", ");
    let (compiled, side, code) = (number(summary.traces_compiled), number(count("side")), bytes(summary.code_bytes));
    page.line(format!("  traces    {compiled} compiled ({kinds}, {side} side), {code} of code"));
    page.line(format!(
        "  exits     side-exit rate {} ({} in {}), {} to the interpreter",
        percent(summary.side_exit_rate),
        number(summary.side_exits),
        counted(summary.trace_runs, "run"),
        percent(summary.interpreter_exit_rate)
    ));
    let mut limits = BTreeMap::<_, u64>::new();
    report.limits.iter().for_each(|limit| *limits.entry(limit.reason).or_default() += limit.count);
    let limits: Vec<_> = limits.iter().map(|(limit, &n)| format!("{} {}", limit.name(), counted(n, "time"))).collect();
    if !limits.is_empty() {
        page.line(format!("  limits    {}", limits.join(", ")));
    }
}

pub fn findings(page: &mut Page, report: &Report) {
    let findings = &report.timing.findings;
    page.heading(if findings.is_empty() { "nothing is worth changing" } else { "worth a look" });
    for (rank, finding) in (1..).zip(findings).take(MOST_FINDINGS) {
        let (share, at, reason) = (100.0 * finding.share, &finding.at, finding.reason);
        page.highlight(format!(
            "  {rank}. about {share:.0}% of the run   {at}   {reason}, {}",
            counted(finding.count, "time")
        ));
        if !finding.source.is_empty() {
            page.quote(format!("{:>9} |   {}", at.line, finding.source));
        }
        page.paragraph(5, &finding.message);
        let cause = if finding.cause == Cause::Script { "the script" } else { "the JIT" };
        page.line(format!("     The cause is in {cause}. More: offramp --jit-explain={reason}"));
    }
    if let rest @ 1.. = findings.len().saturating_sub(MOST_FINDINGS) {
        page.line(format!("  and {rest} more, which --jit-stats-json has"));
    }
}

/// The `most` commonest reasons for side exits, under their operations.
pub fn exit_reasons(page: &mut Page, report: &Report, most: usize) {
    let mut totals = BTreeMap::<_, (u64, u64)>::new();
    for exit in report.exits.iter().filter(|exit| !exit.routine) {
        let total = totals.entry((exit.op, exit.reason)).or_default();
        *total = (total.0 + exit.count, total.1 + exit.to_interpreter);
    }
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(_, total)| Reverse(total.0));
    let rest = totals.split_off(most.min(totals.len()));
    let row = |name: String, (count, to_interpreter)| {
        [name, number(count), percent(ratio(count, report.summary.side_exits)), number(to_interpreter)]
    };
    let mut rows = Vec::new();
    while let Some(&((op, _), _)) = totals.first() {
        rows.push([op, "", "", ""].map(String::from));
        let own = totals.extract_if(.., |((other, _), _)| *other == op);
        rows.extend(own.map(|((_, reason), total)| row(format!("  {}", reason.name()), total)));
    }
    if !rest.is_empty() {
        let total = rest.iter().fold((0, 0), |sum, (_, total)| (sum.0 + total.0, sum.1 + total.1));
        rows.push(row(format!("{} more (--jit-stats=exits)", rest.len()), total));
    }
    if report.no_jit.is_none() {
        page.table(["exit reasons", ">count", ">share", ">to interpreter"], rows, usize::MAX);
    }
}

pub fn invalidations(page: &mut Page, report: &Report, most: usize) {
    let mut totals = BTreeMap::<_, (u64, u64)>::new();
    for dropped in &report.invalidations {
        let total = totals.entry((dropped.reason, &dropped.name, &dropped.at)).or_default();
        *total = (total.0 + 1, total.1 + dropped.traces);
    }
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(_, total)| Reverse(total.1));
    let rows = totals.into_iter().map(|((reason, name, at), (count, traces))| {
        let (name, at) = ((!name.is_empty()).then(|| format!("`{name}`")), (at.line > 0).then(|| format!("at {at}")));
        let what: Vec<_> = name.into_iter().chain(at).collect();
        [format!("  {}", reason.name()), number(count), number(traces), what.join(", ")]
    });
    if report.no_jit.is_none() {
        page.table(["invalidation reasons", ">count", ">traces", ""], rows, most);
    }
}
