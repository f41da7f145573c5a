//! What can only be seen from inside: the traces of a JIT that is not observed, and samples that are made up.

use super::probes::{Probe, Work};
use super::samples::{Sample, Samples, Script};
use super::{Detail, Monitor};
use super::{Watch, jit_of};
use crate::jit::emit::{Mach, spill_offset};
use crate::jit::regalloc::RESERVED_SLOTS;
use crate::stats::{Allocation, Phase, Report, TraceCount};
use crate::{Options, Vm};

fn run(path: &str, options: Options, watch: Option<Watch>) -> Vm {
    let mut vm = Vm::new(options).unwrap();
    vm.register("print", |_| Ok(Vec::new())).unwrap();
    vm.run("seed", "math.randomseed(1)").unwrap();
    if let Some(watch) = watch {
        vm.watch(watch);
    }
    vm.run_file(path, &[]).unwrap();
    vm
}

fn everything() -> Watch {
    Watch { listings: true, pages: true, ..Watch::default() }
}

#[test]
fn observing_changes_no_trace() {
    let programs = ["side_trace_budget", "split_recursive", "constant_collected", "code_memory_full", "megamorphic"];
    let programs = programs.map(|name| format!("programs/reasons/{name}.lua"));
    let cases = ["closures-per-iteration", "range-test-agrees-with-parts", "sunk-objects-escape-by-error-and-yield"];
    for path in programs.into_iter().chain(cases.map(|name| format!("tests/cases/{name}.lua"))) {
        let [plain, counted, listed] = [None, Some(Watch::default()), Some(everything())].map(|watch| {
            let vm = run(&path, Options::default(), watch);
            let traces = jit_of(&vm.state).unwrap().traces.iter();
            // A trace that has died unobserved is forgotten.
            let living = traces.enumerate().filter(|(_, trace)| trace.is_alive).map(|(id, trace)| {
                let counts: Vec<_> = trace.exit_states.iter().map(|exit| exit.count).collect();
                (id, trace.code_bytes, trace.end, trace.steps.len(), trace.exits.clone(), counts)
            });
            (living.collect::<Vec<_>>(), jit_of(&vm.state).unwrap().traces.len(), vm.state.collections)
        });
        assert!(plain.1 > 0, "{path} has no trace");
        assert!(plain == counted && plain == listed, "{path}");
    }
}

fn is_on_spill_slot(instruction: &str) -> bool {
    let is_on_state = instruction.contains("[rbp+") || instruction.contains("[x19, ");
    is_on_state && (RESERVED_SLOTS..512).any(|slot| instruction.contains(&format!("{:#x}]", spill_offset(slot))))
}

fn is_store(instruction: &str) -> bool {
    instruction.contains("], ") || instruction.contains(" str ")
}

/// Counts the instructions that touch spill slots in the disassembly, which knows nothing of the allocator.
#[test]
fn spills_and_reloads_are_those_in_the_machine_code() {
    let params = vec![("peeling".into(), "off".into())];
    let options = Options { stress: vec!["regs".into()], params, ..Options::default() };
    let report = run("tests/cases/many-live-values-at-exit.lua", options, Some(everything())).stats().unwrap();
    for trace in &report.traces {
        let rows = trace.listing.iter().flat_map(|listing| &listing.asm).map(|row| &row.text);
        let (stores, loads): (Vec<_>, Vec<_>) =
            rows.filter(|text| is_on_spill_slot(text)).partition(|text| is_store(text));
        let moves = trace.regalloc.moves;
        assert_eq!((stores.len() as u64, loads.len() as u64), (moves.spills, moves.reloads), "trace {}", trace.id);
    }
    assert!(report.traces.iter().any(|trace| trace.regalloc.moves.spills > 0 && trace.regalloc.moves.reloads > 0));
}

#[test]
fn split_edges_are_the_links_whose_code_starts_by_spilling() {
    let options = Options { stress: vec!["regs".into()], ..Options::default() };
    let report = run("tests/cases/builtin-argument-checks-stay.lua", options, Some(everything())).stats().unwrap();
    let starts_by_spilling = |side: &&TraceCount| {
        let first = side.listing.iter().flat_map(|listing| &listing.asm).find(|row| row.note != "counter");
        first.is_some_and(|row| is_on_spill_slot(&row.text) && is_store(&row.text))
    };
    for trace in &report.traces {
        let sides = || report.traces.iter().filter(|side| side.parent == Some(trace.id)).filter(starts_by_spilling);
        let Allocation { moves, weighted, .. } = trace.regalloc;
        assert_eq!(moves.split_edges, sides().count() as u64, "trace {}", trace.id);
        assert_eq!(weighted.split_edges, sides().map(|side| side.entries).sum::<u64>(), "trace {}", trace.id);
    }
    assert!(report.traces.iter().any(|trace| trace.regalloc.weighted.split_edges > 0));
}

#[test]
fn without_links_split_edges_are_the_stubs_that_have_been_overwritten() {
    let options = Options { params: vec![("side_traces".into(), "off".into())], ..Options::default() };
    let vm = run("programs/lessons/side.lua", options, Some(Watch::default()));
    let (jit, counted) = (jit_of(&vm.state).unwrap(), vm.stats().unwrap().traces.remove(0));
    let trace = &jit.traces[counted.id as usize];
    let is_overwritten = |&exit: &u16| {
        let stub = trace.code.start + trace.exit_states[exit as usize].stub as usize;
        let plain = jit.backend.encode(&[Mach::Exit(trace.first_exit + u32::from(exit))], stub, &jit.stubs);
        jit.memory.read(stub, 4) != &plain.bytes[..4]
    };
    let overwritten = (0..trace.last_exit()).filter(is_overwritten).count() as u64;
    assert_eq!((overwritten, counted.regalloc.moves.split_edges), (1, 1));
    let earned = u64::from(jit.params.hot_shortcut);
    assert!((99_900 - earned..100_000 - earned).contains(&counted.regalloc.weighted.split_edges));
}

/// A report in which each run of a trace took `seconds`, spread evenly over its code.
fn with_even_samples(path: &str, seconds: f64) -> Report {
    with_samples_at(path, seconds, |_| true)
}

/// The same without the samples whose probes are not `chosen`.
fn with_samples_at(path: &str, seconds: f64, chosen: fn(Probe) -> bool) -> Report {
    let vm = run(path, Options::default(), Some(Watch::default()));
    let (jit, mut samples) = (jit_of(&vm.state).unwrap(), Vec::new());
    for counted in vm.stats().unwrap().traces {
        let (code, traces) = (jit.traces[counted.id as usize].code.clone(), jit.traces.len() as u32);
        let (seconds, phase) = (seconds * counted.runs as f64 / code.len() as f64, Phase::Trace);
        let sample = |address| Sample {
            seconds,
            phase,
            address,
            is_in_helper: false,
            has_interpreters_frame: false,
            script: Script::Settled { interpreted: None, call: None },
            exit: 0,
            traces,
        };
        let (probes, start) = (&jit.traces[counted.id as usize].details.as_ref().unwrap().probes, code.start);
        samples.extend(code.filter(|address| probes.at(address - start).is_some_and(chosen)).map(sample));
    }
    let mut kept = Samples::default();
    kept.all = samples;
    Monitor { detail: Detail::Full, ..Monitor::new(None) }.report_with(&vm.state, &kept)
}

#[test]
fn the_first_finding_names_the_line_the_value_and_the_remedy() {
    let report = with_even_samples("programs/examples/type-change.lua", 4e-9);
    let finding = &report.timing.findings[0];
    assert_eq!(
        (finding.reason, finding.at.line, &*finding.source),
        ("type_mismatch", 16, "total = total + body.vx * mass")
    );
    assert!(finding.message.starts_with("`body.vx` is ") && finding.message.contains("0.0"), "{}", finding.message);
    assert!(
        finding.message.contains("a float in 50%") && finding.message.contains("an integer in 50%"),
        "{}",
        finding.message
    );
    assert!(report.timing.shares.traces > 0.999);
    let stack = report.timing.stacks.iter().find(|stack| stack.frames.len() == 2).expect("a call is inlined");
    assert_eq!(
        [0, 1].map(|depth| &report.timing.frames[stack.frames[depth] as usize].function),
        ["main chunk", "momentum"]
    );
}

#[test]
fn time_in_a_general_form_is_a_finding() {
    for (name, reason, line) in [("polymorphism", "shape_mismatch", 8), ("long_string", "long_string", 9)] {
        let report = with_samples_at(&format!("programs/reasons/{name}.lua"), 40e-9, |probe| probe.work != Work::Other);
        let findings: Vec<_> = report.timing.findings.iter().map(|finding| (finding.reason, finding.at.line)).collect();
        assert_eq!(findings.first(), Some(&(reason, line)), "{name}");
    }
}

#[test]
fn branches_tree_walks_and_mended_programs_get_no_advice() {
    for name in ["side_trace_budget", "split_recursive", "type_mismatch.after", "shape_mismatch.after"] {
        let report = with_even_samples(&format!("programs/reasons/{name}.lua"), 40e-9);
        assert!(report.timing.findings.is_empty(), "{name}: {:?}", report.timing.findings);
    }
}
