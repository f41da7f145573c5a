//! The interactive prompt. At a terminal it has line editing and history.

use super::{call, report, survive};
use crate::runtime::{Effect, State, Value};
use crate::{Error, Result, Vm, stdlib};
use rustyline::error::ReadlineError;
use std::io::{BufRead, IsTerminal};

enum Input {
    Line(Vec<u8>),
    /// Ctrl-C, which drops the statement being typed.
    Cancelled,
    End,
}

struct Repl<'a> {
    vm: &'a mut Vm,
    editor: Option<rustyline::DefaultEditor>,
}

/// Reads, runs and prints until the input ends. Only `os.exit` makes it fail.
pub fn run(vm: &mut Vm) -> Result<()> {
    // Without this, the prompt would erase output that did not end its line.
    let config = rustyline::Config::builder().check_cursor_position(true).build();
    let editor = std::io::stdin().is_terminal().then(|| rustyline::DefaultEditor::with_config(config).ok()).flatten();
    let mut repl = Repl { vm, editor };
    loop {
        match repl.step() {
            Ok(true) => {}
            Ok(false) if repl.editor.is_some() => return Ok(()),
            Ok(false) => return repl.vm.attempt(|state| stdlib::io::write_stdout(state, b"\n")),
            Err(error) => survive(b"", error)?,
        }
    }
}

impl Repl<'_> {
    /// Handles one statement or expression, and says whether there may be more.
    fn step(&mut self) -> Result<bool> {
        let mut text = match self.read("_PROMPT", "> ")? {
            Input::Line(line) => line.strip_prefix(b"=").map(|rest| [b"return ", rest].concat()).unwrap_or(line),
            Input::Cancelled => return Ok(true),
            Input::End => return Ok(false),
        };
        let mut chunk = self.vm.load("stdin", &[b"return ", &text[..], b";"].concat());
        chunk = chunk.or_else(|_| self.vm.load("stdin", &text));
        while matches!(&chunk, Err(Error::Load(message)) if message.ends_with(b"<eof>")) {
            match self.read("_PROMPT2", ">> ")? {
                Input::Line(line) => text.extend([b"\n", &line[..]].concat()),
                Input::Cancelled => return Ok(true),
                Input::End => break,
            }
            chunk = self.vm.load("stdin", &text);
        }
        if let Some(editor) = &mut self.editor {
            let _ = editor.add_history_entry(String::from_utf8_lossy(&text));
        }
        let results = call(self.vm, chunk?, &[])?;
        self.print(&results).map(|()| true)
    }

    fn print(&mut self, values: &[Value]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        let print = self.vm.raw_global("print")?;
        match call(self.vm, print, values) {
            Err(Error::Runtime { message, .. }) => {
                report(b"", &[b"error calling 'print' (", &message[..], b")"].concat())
            }
            result => drop(result?),
        }
        Ok(())
    }

    /// Prompts with the global `name`, or with `usual` if that is nil or cannot be made a string.
    fn read(&mut self, name: &str, usual: &str) -> Result<Input> {
        let prompt = self.vm.raw_global(name)?;
        let to_string = |state: &mut State| stdlib::to_string(state, state.arg(1)).and_then(|text| state.give(text));
        let to_string = self.vm.state.new_native("prompt", Effect::Writes, to_string, &[]);
        let prompt = (!prompt.is_nil()).then(|| self.vm.call_raw(to_string.into(), &[prompt]).ok()?[0].as_str());
        let prompt = prompt.flatten().map_or(usual.as_bytes(), |prompt| prompt.bytes());
        if let Some(editor) = &mut self.editor {
            return Ok(match editor.readline(&String::from_utf8_lossy(prompt)) {
                Ok(line) => Input::Line(line.into()),
                Err(ReadlineError::Interrupted) => Input::Cancelled,
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => Input::Cancelled,
                Err(_) => Input::End,
            });
        }
        self.vm.attempt(|state| stdlib::io::write_stdout(state, prompt))?;
        let mut line = Vec::new();
        if self.vm.state.console.input.read_until(b'\n', &mut line).unwrap_or(0) == 0 {
            return Ok(Input::End);
        }
        line.pop_if(|last| *last == b'\n');
        // No terminal echoes the line, so this does, as the reference's line editor would.
        self.vm.attempt(|state| stdlib::io::write_stdout(state, &[&line[..], b"\n"].concat()))?;
        Ok(Input::Line(line))
    }
}
