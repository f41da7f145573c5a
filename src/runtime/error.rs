//! Errors. They are values that functions return: nothing unwinds, least of all through generated code.
//!
//! An error says only what went wrong. Where it happened, and what the variable or function was called, is added
//! when it is thrown, since code called from a trace has no frames to look at.

use super::{Origin, State, Value};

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
    /// Argument `index`, from 1, of the running library function is wrong.
    Argument {
        index: usize,
        text: Vec<u8>,
    },
    /// An operation cannot take `value`. The name of the variable that held it goes between the two texts.
    Operand {
        before: String,
        value: Value,
        after: &'static str,
    },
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

    pub fn value(value: impl Into<Value>) -> Error {
        Fault::Value(value.into()).into()
    }

    pub fn out_of_memory() -> Error {
        Fault::OutOfMemory.into()
    }
}

impl State {
    /// "attempt to `action` a ... value".
    #[cold]
    pub fn operand_error(&mut self, action: &str, value: Value) -> Error {
        Fault::Operand { before: format!("attempt to {action} a {} value", self.type_name(value)), value, after: "" }
            .into()
    }

    /// The value that a script catches. The stack is still as it was when the error was raised.
    pub fn error_value(&mut self, error: Error) -> Value {
        let (text, level) = match *error.0 {
            Fault::Value(value) => return value,
            Fault::Message { text, level } => (text, level),
            Fault::Argument { index, text } => (self.describe_argument(index, &text), 1),
            Fault::Operand { before, value, after } => {
                let origin = self.frames().next().and_then(|frame| frame.origin_of(value, before.contains("call")));
                let origin = origin.map(|Origin { kind, name }| [b" (", kind.as_bytes(), b" '", &name, b"')"].concat());
                ([before.as_bytes(), &origin.unwrap_or_default(), after.as_bytes()].concat(), 0)
            }
            Fault::OutOfMemory | Fault::NeedsFrame | Fault::HandedOver | Fault::Exit { .. } => {
                return self.name("not enough memory").into();
            }
        };
        let mut position = self.position(level);
        if level == 0 && position.is_empty() && self.visible_frames().next().is_some_and(|frame| frame.is_lua()) {
            position = b"?:-1: ".to_vec();
        }
        let message = self.new_string(&[position, text].concat());
        message.unwrap_or_else(|_| self.name("not enough memory")).into()
    }

    /// `file:line: ` for the function `level` calls up, or nothing if that is not a Lua function.
    pub fn position(&self, level: usize) -> Vec<u8> {
        let place = self.visible_frames().nth(level).and_then(|frame| Some((frame.proto()?, frame.line()?)));
        let Some((proto, line)) = place else { return Vec::new() };
        let mut position = crate::bytecode::short_name(&proto.chunk.name);
        position.extend_from_slice(format!(":{line}: ").as_bytes());
        position
    }

    fn describe_argument(&mut self, mut index: usize, text: &[u8]) -> Vec<u8> {
        let frame = self.visible_frames().next();
        let origin = frame.and_then(|frame| frame.called_as());
        if origin.as_ref().is_some_and(|origin| origin.kind == "method") {
            index -= 1;
        }
        let name = origin.map(|origin| origin.name).or_else(|| self.global_name(frame?.function()));
        let name = name.unwrap_or(b"?".to_vec());
        match index {
            0 => [b"calling '", &name[..], b"' on bad self (", text, b")"].concat(),
            _ => [format!("bad argument #{index} to '").as_bytes(), &name, b"' (", text, b")"].concat(),
        }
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
