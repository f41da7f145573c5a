//! The `offramp` command, which does what `lua5.4` does with the same words.

mod args;
mod repl;
mod reports;
mod signals;

use crate::runtime::{self, Interrupt, State};
use crate::{Error, Result, Value, Vm, stdlib};
use args::{Args, Step};
use reports::Reports;
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;

const VERSION: &str = concat!("Lua 5.4 (offramp ", env!("CARGO_PKG_VERSION"), ")\n");

/// Enough machine stack for the deepest nesting of calls through Rust, with the parser's on top.
const STACK_SIZE: usize = 8 << 20;

/// Runs the process's command line, and exits.
pub fn main() -> ! {
    let mut stack = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills in `stack`.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut stack) };
    // The main thread is better if it will do: it gets the signals, and `malloc` is faster while it is alone.
    if stack.rlim_cur < STACK_SIZE as libc::rlim_t / 2
        && let Ok(thread) = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(run_and_exit)
    {
        let Err(panic) = thread.join();
        std::panic::resume_unwind(panic)
    }
    run_and_exit()
}

fn run_and_exit() -> ! {
    signals::die_of_closed_pipes();
    let words: Vec<OsString> = std::env::args_os().collect();
    let prefix = [words.first().map_or(&b"offramp"[..], |name| name.as_bytes()), b": "].concat();
    let (vm, args, reports) = start(&words).unwrap_or_else(|error| {
        report(&prefix, &error.to_bytes());
        std::process::exit(1)
    });
    let words = reports::without_reports(words, args.script.len());
    let mut session = Session { vm, args, reports, words, prefix };
    let outcome = session.run();
    let status = session.finish(outcome);
    // The system frees the heap faster than dropping it would.
    std::process::exit(status)
}

/// Sets up what the command line asks for. If that is only an answer, prints it and exits.
fn start(words: &[OsString]) -> Result<(Vm, Args, Reports)> {
    let args = Args::read(words).map_err(Error::Options)?;
    if let Some(answer) = args.answer() {
        let printed = std::io::stdout().write_all(answer.map_err(Error::Options)?.as_bytes());
        std::process::exit(printed.is_err().into());
    }
    let mut vm = Vm::new(args.options())?;
    let reports = args
        .reports
        .start(&mut vm, args.script.first().map_or("(command line)".into(), |name| name.display().to_string()))?;
    Ok((vm, args, reports))
}

fn report(prefix: &[u8], message: &[u8]) {
    let _ = std::io::stderr().write_all(&[prefix, message, b"\n"].concat());
}

/// Reports an error in order to go on, which `os.exit` does not allow.
fn survive(prefix: &[u8], error: Error) -> Result<()> {
    if let Error::Exit { .. } = error {
        return Err(error);
    }
    report(prefix, &error.to_bytes());
    Ok(())
}

/// Calls a function that Ctrl-C can stop.
fn call(vm: &mut Vm, function: runtime::Value, args: &[runtime::Value]) -> Result<Vec<runtime::Value>> {
    signals::cancel_on_interrupt(vm.cancel_handle());
    let results = vm.call_raw(function, args);
    // One that came after the function's last poll must not hit whatever runs next.
    let missed = vm.state.heap.interrupt.take(Interrupt::CANCEL);
    if missed && results.is_ok() {
        return Err(Error::Runtime { message: b"interrupted!".into(), traceback: Vec::new() });
    }
    results
}

struct Session {
    vm: Vm,
    args: Args,
    reports: Reports,
    /// The command line, as `arg` shows it.
    words: Vec<OsString>,
    /// What error messages start with.
    prefix: Vec<u8>,
}

impl Session {
    fn run(&mut self) -> Result<()> {
        if self.args.version || self.args.interactive {
            self.print_version()?;
        }
        // The script's name has index 0. Without a script, the command's own has.
        let before_script = if self.args.script.is_empty() { 0 } else { self.words.len() - self.args.script.len() };
        let words = self.words.iter().map(|word| word.as_bytes().into());
        self.vm.set_global("arg", Value::Table((-(before_script as i64)..).map(Value::from).zip(words).collect()))?;
        if !self.args.ignore_environment {
            self.run_init()?;
        }
        for (step, text) in self.args.steps.clone() {
            match step {
                Step::Execute => self.run_text("(command line)", &text)?,
                Step::Require => self.require(&text)?,
                Step::Warn => self.vm.state.warnings.enabled = true,
            }
        }
        if let Some(script) = self.args.script.first() {
            let is_stdin = script == "-" && self.words[before_script - 1] != "--";
            let chunk = self.vm.load_file((!is_stdin).then_some(script.as_bytes()))?;
            let args = self.vm.attempt(script_arguments)?;
            call(&mut self.vm, chunk, &args)?;
        }
        let has_code = !self.args.script.is_empty() || self.args.steps.iter().any(|&(step, _)| step == Step::Execute);
        if self.args.interactive {
            repl::run(&mut self.vm)
        } else if has_code || self.args.version {
            Ok(())
        } else if std::io::stdin().is_terminal() {
            self.print_version().and_then(|()| repl::run(&mut self.vm))
        } else {
            // As in the reference, an error in a script that nobody named leaves the exit status at 0.
            self.run_file(None).or_else(|error| survive(&self.prefix, error))
        }
    }

    /// Every way out comes through here. Returns the exit status.
    fn finish(&mut self, outcome: Result<()>) -> i32 {
        let (status, close) = match outcome {
            Ok(()) => (0, true),
            Err(Error::Exit { status, close }) => (status, close),
            Err(error) => {
                report(&self.prefix, &error.to_bytes());
                (1, true)
            }
        };
        let closed = if close { self.vm.finalize() } else { Ok(()) };
        self.vm.flush();
        let status = if let Err(Error::Exit { status, .. }) = closed { status } else { status };
        let written = self.reports.write(&self.vm).inspect_err(|error| report(&self.prefix, &error.to_bytes()));
        if written.is_err() && status == 0 { 1 } else { status }
    }

    fn print_version(&mut self) -> Result<()> {
        self.vm.attempt(|state| stdlib::io::write_stdout(state, VERSION.as_bytes()))
    }

    fn run_init(&mut self) -> Result<()> {
        let init = ["LUA_INIT_5_4", "LUA_INIT"].into_iter().find_map(|name| Some((name, std::env::var_os(name)?)));
        let Some((name, init)) = init else { return Ok(()) };
        match init.as_bytes() {
            [b'@', path @ ..] => self.run_file(Some(path)),
            text => self.run_text(name, text),
        }
    }

    fn run_text(&mut self, name: &str, text: &[u8]) -> Result<()> {
        self.vm.load(name, text).and_then(|chunk| call(&mut self.vm, chunk, &[])).map(drop)
    }

    fn run_file(&mut self, path: Option<&[u8]>) -> Result<()> {
        self.vm.load_file(path).and_then(|chunk| call(&mut self.vm, chunk, &[])).map(drop)
    }

    /// Does `-l`. Unless it is given, the global's name is the module's, up to any `-`.
    fn require(&mut self, text: &[u8]) -> Result<()> {
        let (global, module) = match memchr::memchr(b'=', text) {
            Some(equals) => (&text[..equals], &text[equals + 1..]),
            None => (&text[..memchr::memchr(b'-', text).unwrap_or(text.len())], text),
        };
        let (require, module) = (self.vm.raw_global("require")?, self.vm.attempt(|state| state.new_string(module))?);
        let results = call(&mut self.vm, require, &[module.into()])?;
        self.vm.set_raw_global(global, results.first().copied().into())
    }
}

/// The script's `...` comes from `arg`, which earlier code may have changed.
fn script_arguments(state: &mut State) -> runtime::Result<Vec<runtime::Value>> {
    let table = state.field(state.globals, "arg").as_table();
    let table = table.ok_or_else(|| runtime::Error::library("'arg' is not a table"))?;
    let count = table.length().min(runtime::MAX_STACK as i64);
    Ok((1..=count).map(|index| table.get_int(index)).collect())
}
