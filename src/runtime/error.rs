//! Errors. They are values that functions return: nothing unwinds, least of all through generated code.
//!
//! An error says only what went wrong. Where it happened, and what the variable or function was called, is added
//! when it is thrown, since code called from a trace has no frames to look at.

use super::{Gc, Origin, State, Str, Value, number};
use crate::bytecode::short_name_parts;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error(pub Box<Fault>);

#[derive(Debug)]
pub enum Fault {
    /// Thrown as it is.
    Value(Value),
    /// Gets the position of the function `level` calls up, if that is a Lua function.
    Message {
        text: Vec<u8>,
        level: usize,
    },
    /// The same, from a script's string.
    Raised {
        text: Gc<Str>,
        level: usize,
    },
    /// Argument `index`, from 1, of the running library function is wrong.
    Argument {
        index: usize,
        text: Vec<u8>,
    },
    /// An operation, such as "index", cannot take `value`.
    Operand {
        action: &'static str,
        value: Value,
    },
    /// A bitwise operation cannot take this number.
    NotInteger(Value),
    OutOfMemory,
    /// Not an error: a function called from a trace has done nothing yet, and asks to be called with a real frame.
    NeedsFrame,
    /// Not an error either: see [`State::hand_over`].
    HandedOver,
    /// `os.exit`. Nothing catches it.
    Exit {
        status: i32,
        close: bool,
    },
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Error {
        Error(Box::new(fault))
    }
}

impl Error {
    /// An error of the running instruction.
    #[cold]
    pub fn runtime(text: impl Into<Vec<u8>>) -> Error {
        Fault::Message { text: text.into(), level: 0 }.into()
    }

    /// An error of a library function, which gets the position of its caller.
    #[cold]
    pub fn library(text: impl Into<Vec<u8>>) -> Error {
        Fault::Message { text: text.into(), level: 1 }.into()
    }

    #[cold]
    pub fn argument(index: usize, text: impl Into<Vec<u8>>) -> Error {
        Fault::Argument { index, text: text.into() }.into()
    }

    /// "attempt to `action` a ... value".
    pub fn operand(action: &'static str, value: Value) -> Error {
        Fault::Operand { action, value }.into()
    }

    pub fn value(value: impl Into<Value>) -> Error {
        Fault::Value(value.into()).into()
    }

    pub fn out_of_memory() -> Error {
        Fault::OutOfMemory.into()
    }
}

#[inline(always)]
fn append<const COUNT: usize>(out: &mut Vec<u8>, parts: [&[u8]; COUNT]) {
    parts.into_iter().for_each(|part| out.extend_from_slice(part));
}

impl State {
    /// The value that a script catches. The stack is still as it was when the error was raised.
    pub fn error_value(&mut self, error: Error) -> Value {
        if let Fault::Value(value) = *error.0 {
            return value;
        }
        let message = self.build_string(|state, out| state.write_message(out, &error.0));
        message.unwrap_or_else(|_| self.name("not enough memory")).into()
    }

    fn write_message(&mut self, out: &mut Vec<u8>, fault: &Fault) -> Result<()> {
        let level = match *fault {
            Fault::Message { level, .. } | Fault::Raised { level, .. } => level,
            Fault::Argument { .. } => 1,
            _ => 0,
        };
        self.write_position(out, level);
        if level == 0 && out.is_empty() && self.visible_frames().next().is_some_and(|frame| frame.is_lua()) {
            out.extend_from_slice(b"?:-1: ");
        }
        match *fault {
            Fault::Message { ref text, .. } => out.extend_from_slice(text),
            Fault::Raised { text, .. } => out.extend_from_slice(text.bytes()),
            Fault::Argument { index, ref text } => self.write_argument(out, index, text),
            Fault::Operand { action, value } => {
                append(out, [b"attempt to ", action.as_bytes(), b" a ", self.type_name(value).as_bytes(), b" value"]);
                self.write_origin(out, value, action == "call");
            }
            Fault::NotInteger(value) => {
                out.extend_from_slice(b"number");
                self.write_origin(out, value, false);
                out.extend_from_slice(b" has no integer representation");
            }
            _ => return Err(Error::out_of_memory()),
        }
        Ok(())
    }

    /// `file:line: ` for the function `level` calls up, or nothing if that is not a Lua function.
    pub fn write_position(&self, out: &mut Vec<u8>, level: usize) {
        if let Some(frame) = self.visible_frames().nth(level)
            && let (Some(proto), Some(line)) = (frame.proto(), frame.line())
        {
            append(out, short_name_parts(&proto.chunk.name));
            out.push(b':');
            number::write_digits(out, line.into());
            out.extend_from_slice(b": ");
        }
    }

    /// Names the variable from which the running instruction took `value`, if there is one.
    fn write_origin(&self, out: &mut Vec<u8>, value: Value, called: bool) {
        if let Some(Origin { kind, name }) = self.frames().next().and_then(|frame| frame.origin_of(value, called)) {
            append(out, [b" (", kind.as_bytes(), b" '", name, b"')"]);
        }
    }

    fn write_argument(&mut self, out: &mut Vec<u8>, index: usize, text: &[u8]) {
        let frame = self.visible_frames().next();
        let origin = frame.and_then(|frame| frame.called_as());
        let global = frame.filter(|_| origin.is_none()).and_then(|frame| self.global_name(frame.function()));
        let name = origin.map(|origin| origin.name).or(global.as_deref()).unwrap_or(b"?");
        match index - usize::from(origin.is_some_and(|origin| origin.kind == "method")) {
            0 => append(out, [b"calling '", name, b"' on bad self"]),
            index => {
                append(out, [b"bad argument #", itoa::Buffer::new().format(index).as_bytes(), b" to '", name, b"'"])
            }
        }
        append(out, [b" (", text, b")"]);
    }

    /// The name under which a loaded module holds `function`, such as `string.rep`.
    pub fn global_name(&mut self, function: Value) -> Option<Vec<u8>> {
        let loaded = self.field(self.registry, "_LOADED").as_table()?;
        self.entries(loaded).find_map(|(module_name, module)| {
            let module_name = module_name.as_str()?.bytes();
            if module.is_identical(function) {
                return Some(module_name.to_vec());
            }
            let mut fields = self.entries(module.as_table()?);
            let name = fields.find_map(|(name, value)| name.as_str().filter(|_| value.is_identical(function)))?.bytes();
            Some(if module_name == b"_G" { name.to_vec() } else { [module_name, b".", name].concat() })
        })
    }
}
