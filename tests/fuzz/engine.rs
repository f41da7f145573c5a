//! Processes that run one program after another, so that a program costs no start-up and a crash ends no run.
//!
//! A request is two messages, the options and the source. So is the answer: what the program gave, and the names
//! of what it reached in the JIT. A message is a line with its length, and then its bytes.

use offramp::jit::Jit;
use offramp::jit::ir::Op;
use offramp::stats::Report;
use offramp::{Error, Options, Value, Vm};
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// After this long, a program is taken to hang.
const SECONDS: u32 = 10;

/// What the reference runs. Each program gets globals and libraries of its own.
const REFERENCE: &str = r#"
    local function copy(from) local to = {} for k, v in pairs(from) do to[k] = v end return to end
    local abs, len = math.abs, string.len
    while io.read() do
      local source, globals = io.read(tonumber(io.read())), copy(_G)
      globals._G = globals
      local _, result = pcall(function() return assert(load(source, "=p", "t", globals))() end)
      math.abs, string.len = abs, len
      debug.setmetatable(0, nil)
      io.write(#tostring(result), "\n", tostring(result), "0\n"):flush()
    end"#;

fn send(to: &mut impl Write, messages: [&[u8]; 2]) -> std::io::Result<()> {
    let framed = messages.map(|message| [format!("{}\n", message.len()).as_bytes(), message].concat());
    to.write_all(&framed.concat())?;
    to.flush()
}

fn receive(from: &mut impl BufRead) -> Option<[String; 2]> {
    let mut message = || {
        let mut bytes = vec![0; from.by_ref().lines().next()?.ok()?.parse().ok()?];
        from.read_exact(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    Some([message()?, message()?])
}

pub struct Engine {
    command: Command,
    running: Option<(Child, BufReader<ChildStdout>)>,
    pub reached: BTreeSet<String>,
}

impl Engine {
    pub fn offramp() -> Engine {
        let mut command = crate::common::built(std::env::current_exe().unwrap().to_str().unwrap());
        command.arg("--serve");
        Engine { command, running: None, reached: BTreeSet::new() }
    }

    pub fn reference(program: &str) -> Engine {
        let mut command = Command::new(program);
        command.args(["-E", "-e", REFERENCE]);
        Engine { command, running: None, reached: BTreeSet::new() }
    }

    /// What a program returns or raises. If the process dies instead, this fails with its last words.
    pub fn run(&mut self, options: &str, source: &str) -> Result<String, String> {
        let (mut child, mut answers) = self.running.take().unwrap_or_else(|| {
            let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
            let answers = BufReader::new(child.stdout.take().unwrap());
            (child, answers)
        });
        let sent = send(child.stdin.as_mut().unwrap(), [options, source].map(str::as_bytes));
        let Some([output, reached]) = sent.ok().and_then(|()| receive(&mut answers)) else {
            let end = child.wait_with_output().unwrap();
            return Err(format!("{}\n{}", end.status, String::from_utf8_lossy(&end.stderr)));
        };
        self.reached.extend(reached.lines().map(String::from));
        self.running = Some((child, answers));
        Ok(output)
    }
}

/// The other end of [`Engine::offramp`].
pub fn serve() {
    // Nothing reads standard error until the process has ended, so a panic must fit in the pipe.
    std::panic::set_hook(Box::new(|panic| eprintln!("{:.8000}", panic.to_string())));
    while let Some([options, source]) = receive(&mut std::io::stdin().lock()) {
        // SAFETY: it only sets a timer, whose signal ends the process.
        unsafe { libc::alarm(SECONDS) };
        let (output, reached) = run(&options, &source);
        // SAFETY: as above.
        unsafe { libc::alarm(0) };
        send(&mut std::io::stdout(), [&output, Vec::from_iter(reached).join("\n").as_bytes()]).unwrap();
    }
}

/// `options` are words: `off`, `observed`, a stress mode, or a parameter with its value. If the program is
/// observed, its counts are a part of its output.
fn run(options: &str, source: &str) -> (Vec<u8>, BTreeSet<String>) {
    let mut settings = Options::default();
    for option in options.split_whitespace() {
        match option.split_once('=') {
            Some((name, value)) => settings.params.push((name.into(), value.into())),
            None if option == "off" => settings.jit = false,
            None if option == "observed" => settings.statistics = true,
            None => settings.stress.push(option.into()),
        }
    }
    let mut vm = Vm::new(settings).unwrap();
    let mut output = match vm.run("p", source).as_deref() {
        Ok([Value::String(text)]) | Err(Error::Runtime { message: text, .. }) => text.clone(),
        other => format!("{other:?}").into(),
    };
    if let Some(Report { summary, lines, .. }) = vm.stats() {
        lines.iter().for_each(|line| write!(output, "\n{line:?}").unwrap());
        write!(output, "\n{} bytecodes", summary.bytecodes_interpreted + summary.bytecodes_in_traces).unwrap();
    }
    (output, vm.jit().map(reached).unwrap_or_default())
}

/// The operations that were compiled, the exits that were taken, and why traces were dropped.
fn reached(jit: &Jit) -> BTreeSet<String> {
    let details = jit.traces.iter().filter_map(|trace| trace.details.as_ref());
    let operations = details.flat_map(|details| &details.ir.insts).map(|inst| match inst.op {
        Op::Binary(op) => format!("{op:?}"),
        Op::Unary(op) => format!("{op:?}"),
        Op::Guard(cond, _) | Op::Compare(cond) => format!("{cond:?}"),
        Op::Call(helper) => helper.name.into(),
        op => format!("{op:?}").split('(').take(1).collect(),
    });
    let exits = jit.traces.iter().flat_map(|trace| trace.exits.iter().zip(&trace.exit_states));
    let exits = exits.filter(|(_, state)| state.count > 0).map(|(exit, _)| exit.reason.name());
    let dropped = jit.dropped.iter().map(|dropped| dropped.subject.reason.name());
    operations.chain(exits.chain(dropped).map(String::from)).collect()
}
