//! The sections that `--jit-stats=SECTION` chooses among. Long tables are cut short; the JSON has every row.

use super::layout::{Page, bytes, counted, number, percent, seconds};
use super::overview;
use crate::stats::{Moves, Report, ratio};
use std::cmp::Reverse;

const MOST_ROWS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Section {
    Exits,
    Invalidations,
    Traces,
    Regalloc,
    Inlining,
    Splitting,
    Compile,
    Gc,
    Lines,
    All,
}

impl Section {
    pub(super) fn write(self, page: &mut Page, report: &Report) {
        match self {
            Section::Exits => exits(page, report),
            Section::Invalidations => overview::invalidations(page, report, MOST_ROWS),
            Section::Traces => traces(page, report),
            Section::Regalloc => regalloc(page, report),
            Section::Inlining => inlining(page, report),
            Section::Splitting => splitting(page, report),
            Section::Compile => compile(page, report),
            Section::Gc => gc(page, report),
            Section::Lines => {
                let rows = report.lines.iter().map(|line| [line.at.to_string(), number(line.count)]);
                page.table(["lines", ">count"], rows, MOST_ROWS);
            }
            Section::All => {}
        }
    }
}

fn exits(page: &mut Page, report: &Report) {
    overview::exit_reasons(page, report, usize::MAX);
    for (title, routine, most) in [("side exits", false, MOST_ROWS), ("routine exits", true, MOST_ROWS / 4)] {
        let rows = report.exits.iter().filter(|exit| exit.routine == routine).map(|exit| {
            [
                exit.at.to_string(),
                exit.reason.name().into(),
                format!(
                    "{}/{}{}",
                    exit.trace,
                    exit.exit,
                    exit.loop_exit.map(|copy| format!(",{copy}")).unwrap_or_default()
                ),
                number(exit.count),
                number(exit.arrivals),
                percent(ratio(exit.count, exit.arrivals)),
                number(exit.to_interpreter),
                exit.detail.clone(),
            ]
        });
        page.table([title, "reason", "guard", ">count", ">arrivals", ">fails", ">to interpreter", ""], rows, most);
    }
    let rows =
        report.limits.iter().map(|limit| [limit.at.to_string(), limit.reason.name().into(), number(limit.count)]);
    page.table(["limits reached", "limit", ">count"], rows, MOST_ROWS / 4);
}

fn traces(page: &mut Page, report: &Report) {
    let rows = report.traces.iter().map(|trace| {
        [
            trace.id.to_string(),
            trace.parent.map_or(trace.kind.into(), |parent| format!("side of {parent}")),
            trace.at.to_string(),
            number(trace.runs),
            number(trace.entries),
            number(trace.length),
            number(trace.code_bytes),
            format!("{}{}", trace.end, if trace.alive { "" } else { ", dropped" }),
        ]
    });
    page.table(["traces", "kind", "start", ">runs", ">entries", ">bytecodes", ">bytes", "end"], rows, MOST_ROWS);
}

fn regalloc(page: &mut Page, report: &Report) {
    let executed = |moves: Moves| moves.spills + moves.reloads + moves.copies + moves.resolution_moves;
    let row = |name: String, runs: String, moves: Moves, slots: String, weighted: String| {
        let Moves { spills, reloads, copies, resolution_moves, split_edges } = moves;
        let [spills, reloads, copies, resolution, edges] =
            [spills, reloads, copies, resolution_moves, split_edges].map(number);
        [name, runs, spills, reloads, copies, resolution, edges, slots, weighted]
    };
    let mut traces: Vec<_> = report.traces.iter().collect();
    traces.sort_by_key(|trace| Reverse(executed(trace.regalloc.weighted)));
    let all = || traces.iter().map(|trace| &trace.regalloc);
    let (total, weighted) = (all().map(|own| own.moves).sum(), all().map(|own| own.weighted).sum());
    let slots = number(all().map(|own| own.spill_slots).max().unwrap_or(0));
    let mut rows = vec![
        row("total".into(), number(report.summary.trace_runs), total, slots, number(executed(weighted))),
        row("weighted by runs".into(), String::new(), weighted, String::new(), String::new()),
    ];
    for trace in traces.iter().take(MOST_ROWS / 3) {
        let (own, name) = (&trace.regalloc, format!("trace {}, {}", trace.id, trace.at));
        rows.push(row(name, number(trace.runs), own.moves, number(own.spill_slots), number(executed(own.weighted))));
        rows.extend(own.blocks.iter().map(|block| {
            let (name, slots) = (format!("  {}", block.name), number(block.spill_slots));
            row(name, number(block.runs), block.moves, slots, number(executed(block.weighted)))
        }));
    }
    let titles =
        ["regalloc", ">runs", ">spills", ">reloads", ">copies", ">resolution", ">split edges", ">slots", ">moves run"];
    page.table(titles, rows, usize::MAX);
    if let rest @ 1.. = traces.len().saturating_sub(MOST_ROWS / 3) {
        page.line(format!("  and {} more", counted(rest as u64, "trace")));
    }
}

fn inlining(page: &mut Page, report: &Report) {
    let rows = report.inlining.iter().map(|call| {
        let seen = call.observations;
        [
            call.at.to_string(),
            call.callee.clone(),
            number(call.count),
            format!("{}, {}", if call.inlined { "inlined" } else { "called" }, call.reason.name()),
            seen.bytecodes.to_string(),
            seen.loops.to_string(),
            seen.recursion.to_string(),
            format!("{} ({})", seen.calls, seen.intrinsic_calls),
            format!("{} ({})", seen.constant_arguments, seen.deciding_arguments),
        ]
    });
    let (calls, constants) = (">calls (simple)", ">constants (tested)");
    page.table(
        ["inlining", "callee", ">count", "decision", ">size", ">loops", ">recursion", calls, constants],
        rows,
        MOST_ROWS,
    );
}

fn splitting(page: &mut Page, report: &Report) {
    let splits = &report.splitting;
    page.heading("splitting");
    page.line(format!("  splits    {}, {} forced, {} wasted", splits.splits, splits.forced, splits.wasted));
    let (used, budget, growth) = (number(splits.budget_used), number(splits.budget), percent(splits.growth));
    page.line(format!("  budget    {used} of {budget} bytecodes used, a growth of {growth}"));
    page.line(format!("  executed  {} in copies", counted(splits.bytecodes, "bytecode")));
    let rows = splits.targets.iter().map(|target| {
        let (name, forced) = (target.function.clone(), if target.forced { "forced" } else { "" }.into());
        [name, target.at.to_string(), number(target.copies), target.depth.to_string(), number(target.bytecodes), forced]
    });
    page.table(["most split", "defined", ">copies", ">depth", ">executed", ""], rows, MOST_ROWS / 2);
    let rows = splits.polymorphic_sites.iter().map(|site| {
        let variants = format!("{}{}", site.variants, if site.generic { " or more" } else { "" });
        [site.at.to_string(), site.kind.into(), variants, number(site.count)]
    });
    page.table(["polymorphic sites", "kind", "variants", ">exits"], rows, MOST_ROWS / 2);
    let rows = splits.refusals.iter().map(|refusal| {
        let (name, reason) = (refusal.function.clone(), refusal.reason.name().into());
        [name, refusal.at.to_string(), reason, number(refusal.size), number(refusal.limit)]
    });
    page.table(["not split", "defined", "reason", ">size", ">limit"], rows, MOST_ROWS / 2);
}

fn compile(page: &mut Page, report: &Report) {
    let (times, sizes) = (report.timing.compile_phases, report.compile);
    let ir = format!("{}, {}", counted(sizes.ir_instructions, "instruction"), counted(sizes.guards, "guard"));
    let phases = [
        ("recording", times.recording, counted(sizes.bytecodes, "bytecode")),
        ("observing", times.observing, counted(report.inlining.len() as u64, "decision")),
        ("optimizing", times.optimizing, ir),
        ("allocating", times.allocating, counted(sizes.machine_operations, "operation")),
        ("encoding", times.encoding, bytes(sizes.code_bytes)),
        ("linking", times.linking, counted(report.summary.traces_compiled, "trace")),
    ];
    let total: f64 = phases.iter().map(|phase| phase.1).sum();
    let rows = phases.into_iter().chain([("total", total, String::new())]);
    let rows = rows.map(|(name, time, size)| [name.into(), seconds(time), percent(time / total.max(1e-12)), size]);
    page.table(["compile phases", ">time", ">share", "result"], rows, usize::MAX);
    let passes = [
        ("folding", sizes.folded),
        ("cse", sizes.shared),
        ("forwarding", sizes.forwarded),
        ("sinking", sizes.sunk),
        ("peeling", sizes.hoisted),
        ("dead_code", sizes.dead),
    ];
    page.table(["passes", ">removed"], passes.map(|(name, count)| [name.into(), number(count)]), usize::MAX);
}

fn gc(page: &mut Page, report: &Report) {
    let (gc, timing) = (report.gc, &report.timing);
    let [allocated, promoted, peak] = [gc.allocated_bytes, gc.promoted_bytes, gc.peak_live_bytes].map(bytes);
    let [time, pause] = [timing.collector_seconds, timing.longest_pause_seconds].map(seconds);
    page.heading("gc");
    page.line(format!("  runs      {} minor, {} major", number(gc.minor_collections), number(gc.major_collections)));
    page.line(format!("  memory    {allocated} allocated, {promoted} promoted, at most {peak} live"));
    page.line(format!("  time      {time}, longest pause {pause}"));
}
