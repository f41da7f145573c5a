//! The command line's options, and one-line messages for wrong ones.

use super::reports::{self, ReportArgs};
use crate::Options;
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, ValueEnum};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

const AFTER_HELP: &str = "\
Examples:
  offramp game.lua --level 3      Run a script; what follows its name is the script's
  offramp -e 'print(2^10)'        Run one line
  offramp -i setup.lua            Run a script, then type at the prompt
  offramp --jit-stats game.lua    See where the time goes, and what to change
  offramp --jit=off game.lua      See what the JIT is worth

Environment:
  LUA_INIT   Code to run first, or @FILE
  LUA_PATH   Where `require` looks; `;;` stands for the usual folders
  LUA_INIT_5_4 and LUA_PATH_5_4 take precedence over them.

With no script and no -e, it prompts at a terminal and otherwise runs standard input.
The exit status is 0, or 1 after an error, or what the script gives to os.exit.
Modules written in C cannot be loaded.";

/// Runs Lua 5.4 programs with a tracing JIT, in place of `lua5.4`.
#[derive(Parser, Debug)]
#[command(name = "offramp", version, after_help = AFTER_HELP, args_override_self = true)]
#[command(override_usage = "offramp [options] [script [args]]", disable_version_flag = true)]
pub struct Args {
    /// Run CODE
    #[arg(short = 'e', value_name = "CODE")]
    execute: Vec<OsString>,
    /// Require MODULE into the global of that name, or into GLOBAL
    #[arg(short = 'l', value_name = "[GLOBAL=]MODULE")]
    library: Vec<OsString>,
    /// Prompt for more after running the script
    #[arg(short = 'i')]
    pub interactive: bool,
    /// Show the version
    #[arg(short = 'v', long)]
    pub version: bool,
    /// Ignore the environment variables below
    #[arg(short = 'E')]
    pub ignore_environment: bool,
    /// Turn warnings on
    #[arg(short = 'W', action = ArgAction::Append, num_args = 0, default_missing_value = "")]
    warnings: Vec<OsString>,

    /// The script, or - for standard input, and then its arguments
    #[arg(trailing_var_arg = true, value_name = "script")]
    pub script: Vec<OsString>,

    /// Compile hot code, or only interpret
    #[arg(long, help_heading = "JIT", value_name = "on|off", default_value = "on", hide_possible_values = true)]
    jit: Switch,
    /// Set a threshold or budget, or switch a pass; `help` lists them
    #[arg(long, help_heading = "JIT", value_name = "NAME=VALUE")]
    jit_param: Vec<String>,
    /// Test the JIT itself: eager, exits, invalidate, gc, regs
    #[arg(long, help_heading = "JIT", value_name = "MODE,...", value_delimiter = ',')]
    jit_stress: Vec<String>,

    #[command(flatten)]
    pub reports: ReportArgs,

    /// Every `-e`, `-l` and `-W`, in the order given.
    #[arg(skip)]
    pub steps: Vec<(Step, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Execute,
    Require,
    Warn,
}

impl Args {
    /// Reads the words of a command line. `--help` prints and exits.
    pub fn read(words: &[OsString]) -> Result<Args, String> {
        let explain = |error| explain(error, words);
        let matches = Args::command().try_get_matches_from(words).map_err(explain)?;
        let mut args = Args::from_arg_matches(&matches).map_err(explain)?;
        let mut steps = Vec::new();
        for (id, step, values) in [
            ("execute", Step::Execute, &args.execute),
            ("library", Step::Require, &args.library),
            ("warnings", Step::Warn, &args.warnings),
        ] {
            let places = matches.indices_of(id).into_iter().flatten();
            steps.extend(places.zip(values).map(|(place, value)| (place, (step, value.as_bytes().to_vec()))));
        }
        steps.sort_by_key(|&(place, _)| place);
        args.steps = steps.into_iter().map(|(_, step)| step).collect();
        Ok(args)
    }

    /// What to print in place of running anything, if an option asks for that.
    pub fn answer(&self) -> Option<Result<String, String>> {
        let parameters = self.jit_param.iter().any(|param| param == "help").then(|| Ok(reports::parameters()));
        parameters.or_else(|| self.reports.answer(self.script.first().and_then(|word| word.to_str())))
    }

    pub fn options(&self) -> Options {
        let params = self.jit_param.iter().map(|param| param.split_once('=').unwrap_or((param, "")));
        Options {
            jit: self.jit == Switch::On,
            params: params.map(|(name, value)| (name.into(), value.into())).collect(),
            stress: self.jit_stress.clone(),
            statistics: false,
            ignore_environment: self.ignore_environment,
        }
    }
}

fn explain(error: clap::Error, words: &[OsString]) -> String {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (option, value) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
    let option = option.split([' ', '=', '[']).next().unwrap_or_default();
    let problem = match error.kind() {
        ErrorKind::DisplayHelp => error.exit(),
        ErrorKind::UnknownArgument => {
            // Clap names one letter of a word such as `-Ex`. The word is the first with which it fails this way.
            let is_unknown = |error: clap::Error| error.kind() == ErrorKind::UnknownArgument;
            let fails = |&last: &usize| Args::try_parse_from(&words[..=last]).is_err_and(is_unknown);
            let word = (0..words.len()).find(fails).map_or(option.into(), |index| words[index].to_string_lossy());
            match context(ContextKind::SuggestedArg) {
                similar if similar.is_empty() => format!("unrecognized option '{word}'"),
                similar => return format!("unrecognized option '{word}' (did you mean '{similar}'?)"),
            }
        }
        ErrorKind::InvalidValue if value.is_empty() => format!("'{option}' needs argument"),
        ErrorKind::InvalidValue => {
            format!("'{option}' takes one of {}, not '{value}'", context(ContextKind::ValidValue))
        }
        _ => error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into(),
    };
    format!("{problem} (see --help)")
}
