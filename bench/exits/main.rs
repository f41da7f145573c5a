//! What guards, exits and compiling cost: `cargo bench --bench exits`.
//!
//! Each case first runs with statistics on, to check that it causes what it claims, and is then timed without them.
//! Times are the processor's, taken by the script itself, so LuaJIT is timed in just the same way.

mod cases;
mod plot;

use cases::Case;
use criterion::{Criterion, SamplingMode, Throughput};
use offramp::{Options, Value, Vm};
use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

const TIMED: &str = "function timed(n) local start = os.clock() run(n) return os.clock() - start end";

/// Nanoseconds for one unit, by case and engine.
type Figures = BTreeMap<(String, &'static str), f64>;

/// A count for `run` that takes a case well past every threshold, and past the microsecond that `os.clock` tells.
/// It is one iteration to criterion, which on a busy machine may ask for very few.
fn enough(case: &Case) -> u64 {
    match case.units {
        _ if case.once => 1,
        ..1000 => 100_000,
        _ => 3,
    }
}

fn time(vm: &mut Vm, n: u64) -> f64 {
    match vm.call("timed", &[Value::Integer(n as i64)]).expect("the case runs")[..] {
        [Value::Float(seconds)] => seconds,
        _ => unreachable!("`timed` returns a time"),
    }
}

/// A VM that is ready to be timed, and the statistics of its getting there.
fn warm(case: &Case, statistics: bool) -> Vm {
    let side_traces = [("side_traces", if case.links { "on" } else { "off" })];
    let params = case.params.iter().chain(&side_traces).map(|&(name, value)| (name.into(), value.into())).collect();
    let mut vm = Vm::new(Options { params, statistics, ..Options::default() }).expect("the options are right");
    vm.run("case", format!("{}\n{TIMED}", case.source)).expect("the case runs");
    if !case.once {
        time(&mut vm, enough(case));
    }
    vm
}

fn check(case: &Case) {
    let mut vm = warm(case, true);
    let compile = vm.stats().expect("it counts").compile;
    vm.reset_stats();
    time(&mut vm, enough(case));
    let report = offramp::stats::Report { compile, ..vm.stats().expect("it counts") };
    if let Err(problem) = (case.claim)(&report, enough(case)) {
        panic!("`{}` does not do what it claims: {problem}", case.name);
    }
}

/// Gives nothing if there is no `luajit` on the PATH. With a `hotexit` that is never reached, exits stay unlinked.
fn time_luajit(case: &Case, n: u64) -> Option<f64> {
    let script = format!("{}\n{TIMED} timed({}) print(timed({n}))", case.source, enough(case));
    let options = if case.links { "-O3" } else { "-Ohotexit=1000000000" };
    let output = Command::new("luajit").args([options, "-e", &script]).output().ok()?;
    let seconds = String::from_utf8_lossy(&output.stdout).trim().parse();
    Some(seconds.unwrap_or_else(|_| panic!("luajit failed: {}", String::from_utf8_lossy(&output.stderr))))
}

/// Has criterion measure one case, and notes the median of its samples.
fn measure(criterion: &mut Criterion, case: &Case, has_luajit: bool, figures: &mut Figures) {
    let mut group = criterion.benchmark_group(&case.name);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(enough(case) * case.units));
    let mut bench = |engine, time: &mut dyn FnMut(u64) -> f64| {
        let mut samples = Vec::new();
        group.bench_function(engine, |bencher| {
            bencher.iter_custom(|n| {
                let n = n * enough(case);
                let seconds = time(n).max(1e-9);
                samples.push((n, seconds * 1e9 / (n * case.units) as f64));
                Duration::from_secs_f64(seconds)
            })
        });
        // Flat samples all have the last count. Those with others were warming up.
        let Some(&(last, _)) = samples.last() else { return };
        samples.retain(|&(n, _)| n == last);
        samples.sort_by(|one, other| one.1.total_cmp(&other.1));
        figures.insert((case.name.clone(), engine), samples[samples.len() / 2].1);
    };
    let mut vm = None;
    bench("offramp", &mut |n| {
        let vm = vm.get_or_insert_with(|| {
            check(case);
            warm(case, false)
        });
        if case.once { (0..n).map(|_| time(&mut warm(case, false), 1)).sum() } else { time(vm, n) }
    });
    if case.has_peer && has_luajit {
        bench("LuaJIT", &mut |n| time_luajit(case, n).expect("it ran before"));
    }
}

fn print_table(cases: &[Case], figures: &Figures) {
    println!("\n| Case | offramp, ns | LuaJIT, ns | Ratio |\n|---|--:|--:|--:|");
    for Case { name, .. } in cases {
        let Some(ours) = figures.get(&(name.clone(), "offramp")) else { continue };
        let show = |time: f64| format!("{time:.*}", if time < 10.0 { 2 } else { 0 });
        let peer = figures.get(&(name.clone(), "LuaJIT")).map(|&peer| format!("{} | {:.2}", show(peer), ours / peer));
        println!("| {name} | {} | {} |", show(*ours), peer.as_deref().unwrap_or(" | "));
    }
}

fn main() -> std::io::Result<()> {
    let (warm_up, measurement) = (Duration::from_millis(300), Duration::from_secs(1));
    let criterion = Criterion::default().sample_size(20).warm_up_time(warm_up).measurement_time(measurement);
    let (mut criterion, cases, mut figures) = (criterion.configure_from_args(), cases::all(), Figures::new());
    // `cargo test --bench exits` only checks the claims.
    let is_timing = std::env::args().any(|word| word == "--bench");
    let has_luajit = is_timing && time_luajit(&cases[0], 1).is_some();
    cases.iter().for_each(|case| measure(&mut criterion, case, has_luajit, &mut figures));
    if !is_timing {
        return Ok(());
    } else if !has_luajit {
        println!("There is no luajit on the PATH to compare with.");
    }
    print_table(&cases, &figures);
    if let Some(svg) = plot::draw(&figures) {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/exits.svg");
        std::fs::write(path, svg)?;
        println!("\nThe plot is in {path}");
    }
    Ok(())
}
