//! What exact line counts cost, and whether they are exact, with each pass off in turn:
//! `cargo bench --bench probes -- [SCRIPT...]`.
//!
//! Each script runs plainly and with statistics, by turns, and the least processor time of each counts. The counts
//! of its lines are compared with those under `--jit=off`. The exit status is 1 if any differs.

use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

const PASSES: [&str; 9] =
    ["folding", "cse", "forwarding", "sinking", "peeling", "dead_code", "inlining", "splitting", "side_traces"];
const ROUNDS: usize = 3;
const JSON: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/probes.json");

/// The processor time of all the children that have ended.
fn time_of_children() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn run(script: &Path, option: &str, has_probes: bool) -> f64 {
    let (before, mut command) = (time_of_children(), Command::new(env!("CARGO_BIN_EXE_offramp")));
    command.arg(option).args(has_probes.then(|| format!("--jit-stats-json={JSON}"))).arg(script);
    assert!(command.stdout(Stdio::null()).status().expect("offramp starts").success(), "{script:?} failed");
    time_of_children() - before
}

/// Each line with its count, from the last run with probes.
fn counts() -> BTreeSet<String> {
    let report: Value = serde_json::from_slice(&std::fs::read(JSON).expect("it was written")).expect("it is JSON");
    report["lines"].as_array().expect("it has lines").iter().map(Value::to_string).collect()
}

fn main() -> std::io::Result<ExitCode> {
    // `cargo test --all-targets` runs benchmarks too, without this word.
    if !std::env::args().any(|word| word == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let mut scripts: Vec<PathBuf> = std::env::args().skip(1).filter(|word| word != "--bench").map(Into::into).collect();
    if scripts.is_empty() {
        scripts.extend(std::fs::read_dir("programs/kernels")?.flatten().map(|entry| entry.path()));
        scripts.retain(|path| path.extension().is_some_and(|end| end == "lua"));
    }
    let interpret = |script: &PathBuf| {
        run(script, "--jit=off", true);
        counts()
    };
    let (expected, mut is_exact) = (scripts.iter().map(interpret).collect::<Vec<_>>(), true);
    println!("| Pass that is off | Overhead | On the worst | Lines that agree |\n|---|--:|--:|--:|");
    for pass in [None].into_iter().chain(PASSES.map(Some)) {
        let option = pass.map_or("--jit=on".into(), |pass| format!("--jit-param={pass}=off"));
        let (mut ratios, mut agreed, mut lines) = (Vec::new(), 0, 0);
        for (script, expected) in scripts.iter().zip(&expected) {
            let rounds = [(); ROUNDS].map(|()| [false, true].map(|has_probes| run(script, &option, has_probes)));
            let [plain, probed] = [0, 1].map(|side| rounds.iter().map(|round| round[side]).fold(f64::MAX, f64::min));
            ratios.push(probed / plain);
            let counts = counts();
            (agreed, lines) =
                (agreed + counts.intersection(expected).count(), lines + counts.len().max(expected.len()));
        }
        let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        let [mean, worst] = [mean, ratios.into_iter().fold(0.0, f64::max)].map(|ratio| 100.0 * (ratio - 1.0));
        println!("| {} | {mean:.1}% | {worst:.1}% | {agreed} of {lines} |", pass.unwrap_or("none"));
        is_exact &= agreed == lines;
    }
    Ok(if is_exact { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
