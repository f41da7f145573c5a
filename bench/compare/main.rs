//! Times offramp beside other Lua implementations: `cargo bench --bench compare -- PATH`.
//!
//! Each figure is a whole process, warm-up included. The engines take turns within a round, so that a busy spell on
//! the machine falls on all of them, and the best round counts, since noise only ever adds time.

mod engine;
mod process;
mod report;
mod suite;
mod trial;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::engine::EngineOptions;
use crate::report::Report;
use crate::trial::TrialOptions;

/// Times offramp beside other Lua implementations, and checks their output.
///
/// Exits with status 1 if offramp fails on a program or prints the wrong thing.
#[derive(Parser)]
#[command(name = "compare")]
struct Options {
    /// Lua programs, folders of them, or an Are We Fast Yet checkout
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/kernels"))]
    paths: Vec<PathBuf>,

    /// Run only the programs whose name contains one of these
    #[arg(short, long, value_name = "TEXT,...", value_delimiter = ',')]
    filter: Vec<String>,

    #[command(flatten)]
    engines: EngineOptions,

    #[command(flatten)]
    trial: TrialOptions,

    /// `cargo bench` passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    if started_as_test() {
        return ExitCode::SUCCESS;
    }
    compare(&Options::parse()).unwrap_or_else(|message| {
        eprintln!("compare: {message}");
        ExitCode::from(2)
    })
}

/// `cargo test --all-targets` runs benchmarks too. It differs from `cargo bench` only in leaving out `--bench`.
fn started_as_test() -> bool {
    env::var_os("CARGO_MANIFEST_DIR").is_some() && !env::args_os().any(|argument| argument == "--bench")
}

fn compare(options: &Options) -> Result<ExitCode, String> {
    let mut programs = Vec::new();
    for path in &options.paths {
        programs.extend(suite::find_programs(path).map_err(|error| format!("{}: {error}", path.display()))?);
    }
    if !options.filter.is_empty() {
        programs.retain(|program| options.filter.iter().any(|text| program.name_contains(text)));
    }
    if programs.is_empty() {
        return Err("no Lua program matches".to_owned());
    }

    let engines = options.engines.selected();
    let reference = options.engines.reference();
    let mut report = Report::begin(&engines, &programs);
    for program in &programs {
        report.add(&program.name, trial::run(program, &engines, &reference, &options.trial));
    }
    report.finish();
    Ok(if report.offramp_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
