//! What exact line counts cost, and whether they are exact, with each pass on and off:
//! `cargo bench --bench probes -- [SCRIPT...]`.
//!
//! Each pass is off while the others are on, and on while the others are off. Each script runs plainly and with
//! `--jit-stats`, by turns, and the least processor time of each counts. The counts of its lines are compared with
//! those under `--jit=off`. The exit status is 1 if any differs.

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

/// Gives the processor time.
fn run(script: &Path, options: &[String], report: Option<&str>) -> f64 {
    let (before, mut command) = (time_of_children(), Command::new(env!("CARGO_BIN_EXE_offramp")));
    command.args(options).args(report).arg(script).stdout(Stdio::null()).stderr(Stdio::null());
    assert!(command.status().expect("offramp starts").success(), "{script:?} failed");
    time_of_children() - before
}

/// Each line with its count.
fn counts(script: &Path, options: &[String]) -> BTreeSet<String> {
    run(script, options, Some(&format!("--jit-stats-json={JSON}")));
    let report: Value = serde_json::from_slice(&std::fs::read(JSON).expect("it was written")).expect("it is JSON");
    report["lines"].as_array().expect("it has lines").iter().map(Value::to_string).collect()
}

/// Prints the overhead and the agreement while the passes are on for which `is_on` holds. Says whether all lines agree.
fn measure(scripts: &[(PathBuf, BTreeSet<String>)], is_on: impl Fn(&str) -> bool) -> bool {
    let off = PASSES.into_iter().filter(|pass| !is_on(pass));
    let options: Vec<_> = off.map(|pass| format!("--jit-param={pass}=off")).collect();
    let (mut product, mut agreed, mut lines) = (1.0, 0, 0);
    for (script, expected) in scripts {
        let rounds = [(); ROUNDS].map(|()| [None, Some("--jit-stats")].map(|report| run(script, &options, report)));
        let [plain, probed] = [0, 1].map(|side| rounds.iter().map(|round| round[side]).fold(f64::MAX, f64::min));
        product *= probed / plain;
        let counts = counts(script, &options);
        (agreed, lines) = (agreed + counts.intersection(expected).count(), lines + counts.len().max(expected.len()));
    }
    print!(" {:.1}% | {agreed} of {lines} |", 100.0 * (product.powf(1.0 / scripts.len() as f64) - 1.0));
    agreed == lines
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
    let interpreted: Vec<_> = scripts.iter().map(|script| counts(script, &["--jit=off".into()])).collect();
    let (scripts, mut is_exact) = (scripts.into_iter().zip(interpreted).collect::<Vec<_>>(), true);
    println!(
        "| Pass | Overhead when on | Lines that agree | Overhead when off | Lines that agree |\n|---|--:|--:|--:|--:|"
    );
    for chosen in ["all"].into_iter().chain(PASSES) {
        print!("| {chosen} |");
        let is_chosen = |pass: &str| chosen == "all" || chosen == pass;
        is_exact &= measure(&scripts, is_chosen) & measure(&scripts, |pass| !is_chosen(pass));
        println!();
    }
    Ok(if is_exact { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
