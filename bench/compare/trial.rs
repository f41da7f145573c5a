//! Times one program on every engine, in turns, and checks each run's output.

use clap::{Args, value_parser};

use crate::engine::Engine;
use crate::process::{self, Finished};
use crate::suite::{Check, Program};

#[derive(Args)]
pub struct TrialOptions {
    /// Run each program this many times on each engine, and keep the best time
    #[arg(short, long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,

    /// Measure processor time, which suffers less than elapsed time on a busy machine
    #[arg(short, long)]
    cpu_time: bool,

    /// Count a run that takes longer than this as failed
    #[arg(short, long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub peak_megabytes: f64,
}

/// What a program cost on one engine, or why there is no figure.
pub type Outcome = Result<Cost, String>;

/// Returns one outcome for each engine: its least time and greatest memory, provided that every round was correct.
pub fn run(program: &Program, engines: &[Engine], reference: &Engine, options: &TrialOptions) -> Vec<Outcome> {
    let expected = match &program.check {
        Check::Prints(output) => Some(output.clone()),
        Check::VerifiesItself => None,
        Check::MatchesReference => match execute(program, reference, options) {
            Ok(finished) => Some(finished.output),
            Err(why) => return vec![Err(format!("no expected output from {}: {why}", reference.label)); engines.len()],
        },
    };

    let mut outcomes = vec![Ok(Cost { seconds: f64::INFINITY, peak_megabytes: 0.0 }); engines.len()];
    for _ in 0..options.rounds {
        for (engine, outcome) in engines.iter().zip(&mut outcomes) {
            let Ok(so_far) = *outcome else { continue };
            *outcome = measure(program, engine, expected.as_deref(), options).map(|cost| Cost {
                seconds: cost.seconds.min(so_far.seconds),
                peak_megabytes: cost.peak_megabytes.max(so_far.peak_megabytes),
            });
        }
    }
    outcomes
}

fn measure(program: &Program, engine: &Engine, expected: Option<&[u8]>, options: &TrialOptions) -> Outcome {
    let finished = execute(program, engine, options)?;
    if let Some(expected) = expected.filter(|&expected| expected != finished.output) {
        let agreed = expected.iter().zip(&finished.output).take_while(|(wanted, got)| wanted == got);
        return Err(format!("wrong output at line {}", agreed.filter(|&(&byte, _)| byte == b'\n').count() + 1));
    }
    let seconds = if options.cpu_time { finished.cpu_seconds } else { finished.wall_seconds };
    Ok(Cost { seconds, peak_megabytes: finished.peak_megabytes })
}

/// Runs the program once, and succeeds only if it exits with status 0.
fn execute(program: &Program, engine: &Engine, options: &TrialOptions) -> Result<Finished, String> {
    let mut command = engine.command();
    command.args(&program.arguments).current_dir(&program.folder);
    let executable = command.get_program().display().to_string();
    let finished =
        process::run(command, options.timeout).map_err(|error| format!("cannot run {executable}: {error}"))?;
    if finished.status.success() {
        Ok(finished)
    } else if finished.timed_out() {
        Err(format!("still running after {} s", options.timeout))
    } else {
        let errors = String::from_utf8_lossy(&finished.errors);
        let first_line = errors.lines().find(|line| !line.is_empty()).unwrap_or("no message");
        Err(format!("{first_line} ({})", finished.status))
    }
}
