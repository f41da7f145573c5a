//! What a native function uses to read its arguments, which count from 1, and to return its results.

use super::{Error, Fault, Gc, Native, Result, State, Str, Table, Tag, Value};
use crate::syntax::Number;

impl State {
    /// Argument `index`, or nil if there are fewer.
    #[inline(always)]
    pub fn arg(&self, index: usize) -> Value {
        if index.wrapping_sub(1) < self.arg_count { self.stack.base.at(index - 1).get() } else { Value::NIL }
    }

    /// The running native function.
    #[inline(always)]
    pub fn callee(&self) -> Gc<Native> {
        self.stack.base.below(1).get().as_native().expect("a native function is running")
    }

    /// Pushes a result, or a value that must survive a call into Lua. More than 16 need [`Self::reserve`].
    #[inline(always)]
    pub fn push(&mut self, value: impl Into<Value>) {
        debug_assert!(self.stack.top < self.stack.start.at(self.stack.size + super::STACK_SLACK));
        self.stack.top.set(value);
        self.stack.top = self.stack.top.at(1u8);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Value {
        self.stack.top = self.stack.top.below(1);
        self.stack.top.get()
    }

    /// Returns one value.
    #[inline(always)]
    pub fn give(&mut self, value: impl Into<Value>) -> Result<usize> {
        self.push(value);
        Ok(1)
    }

    /// Returns a few values.
    #[inline(always)]
    pub fn give_all<const COUNT: usize>(&mut self, values: [Value; COUNT]) -> Result<usize> {
        values.into_iter().for_each(|value| self.push(value));
        Ok(COUNT)
    }

    /// Gives the running native function's frame, which must be a real one, to a function written in Lua. The native
    /// one returns the result of this as its error.
    pub fn hand_over(&mut self, function: Value, args: &[Value]) -> Error {
        let closure = function.as_closure().expect("the function is written in Lua");
        self.stack.base.below(1).set(closure);
        (self.stack.top, self.stack.pc) = (self.stack.base, closure.proto.pc(0));
        args.iter().for_each(|&arg| self.push(arg));
        Fault::HandedOver.into()
    }

    /// Makes room to push `count` values. Fails with the library error `message` if the stack cannot hold them.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize, message: &str) -> Result<()> {
        match self.ensure_stack(self.stack.top, count) {
            Err(error) if matches!(*error.0, Fault::Message { .. }) => Err(Error::library(message)),
            result => result.map(drop),
        }
    }

    /// Has the running native function called again with a real frame, if a trace called it without one. It must
    /// not have changed anything yet.
    #[inline(always)]
    pub fn need_frame(&self) -> Result<()> {
        if self.frameless { Err(Fault::NeedsFrame.into()) } else { Ok(()) }
    }

    /// "`expected` expected, got ...".
    #[cold]
    pub fn type_error(&mut self, index: usize, expected: &str) -> Error {
        let got = match self.arg(index) {
            _ if index > self.arg_count => "no value".into(),
            value if value.tag == Tag::Light => "light userdata".into(),
            value => self.type_name(value),
        };
        Error::argument(index, format!("{expected} expected, got {got}"))
    }

    #[inline(always)]
    pub fn check_any(&mut self, index: usize) -> Result<Value> {
        if index <= self.arg_count { Ok(self.arg(index)) } else { Err(Error::argument(index, "value expected")) }
    }

    #[inline(always)]
    pub fn check_int(&mut self, index: usize) -> Result<i64> {
        self.arg(index).as_int().map_or_else(|| self.convert_to_int(index), Ok)
    }

    #[cold]
    fn convert_to_int(&mut self, index: usize) -> Result<i64> {
        self.check_number(index)?;
        self.arg(index).to_int().ok_or_else(|| Error::argument(index, "number has no integer representation"))
    }

    #[inline(always)]
    pub fn opt_int(&mut self, index: usize, default: i64) -> Result<i64> {
        if self.arg(index).is_nil() { Ok(default) } else { self.check_int(index) }
    }

    #[inline(always)]
    pub fn check_number(&mut self, index: usize) -> Result<Number> {
        self.arg(index).to_number().ok_or_else(|| self.type_error(index, "number"))
    }

    #[inline(always)]
    pub fn check_float(&mut self, index: usize) -> Result<f64> {
        self.arg(index).to_float().ok_or_else(|| self.type_error(index, "number"))
    }

    /// A number is converted. The string then replaces it, to stay alive, unless the call may be made again.
    #[inline(always)]
    pub fn check_str(&mut self, index: usize) -> Result<Gc<Str>> {
        self.arg(index).as_str().map_or_else(|| self.convert_to_str(index), Ok)
    }

    #[cold]
    fn convert_to_str(&mut self, index: usize) -> Result<Gc<Str>> {
        let string = self.to_str(self.arg(index)).ok_or_else(|| self.type_error(index, "string"))?;
        if !self.frameless {
            self.stack.base.at(index - 1).set(string);
        }
        Ok(string)
    }

    #[inline(always)]
    pub fn opt_str(&mut self, index: usize) -> Result<Option<Gc<Str>>> {
        if self.arg(index).is_nil() { Ok(None) } else { self.check_str(index).map(Some) }
    }

    /// What `options` pairs with the string in argument `index`, or with `default` if that is nil.
    pub fn check_option<T: Copy>(&mut self, index: usize, default: Option<&str>, options: &[(&str, T)]) -> Result<T> {
        let name = match default.filter(|_| self.arg(index).is_nil()) {
            Some(default) => default.as_bytes(),
            None => self.check_str(index)?.bytes(),
        };
        let option = options.iter().find(|option| option.0.as_bytes() == name).map(|option| option.1);
        option.ok_or_else(|| Error::argument(index, [b"invalid option '", name, b"'"].concat()))
    }

    #[inline(always)]
    pub fn check_table(&mut self, index: usize) -> Result<Gc<Table>> {
        self.arg(index).as_table().ok_or_else(|| self.type_error(index, "table"))
    }

    pub fn check_function(&mut self, index: usize) -> Result<Value> {
        Some(self.arg(index)).filter(|value| value.is_function()).ok_or_else(|| self.type_error(index, "function"))
    }
}
