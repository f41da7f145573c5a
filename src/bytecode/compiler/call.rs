//! Compiles paths such as `a.b[c]:d(e)`, and returns.

use super::emit::{Count, encode};
use super::expression::Value;
use super::{Compiler, Register};
use crate::bytecode::{Op, StringId};
use crate::syntax::tree::{Constant, Expr, ExprKind, Field, Key, Node, Path, Suffix};

impl Compiler<'_> {
    /// Computes a path up to its last suffix, in at most one new register.
    fn prefix<'p, 't>(&mut self, path: &'p Path<'t>) -> (Value, &'p Suffix<'t>) {
        let top = self.free;
        let (last, others) = path.suffixes.split_last().expect("a path has a suffix");
        let mut value = self.value(path.base);
        for (index, suffix) in others.iter().enumerate() {
            if let Suffix::Index { key, place } = suffix {
                let key = self.operand(key);
                self.place = *place;
                self.get(value, key, top);
                self.claim_to(top + 1);
            } else {
                self.call(path, index, value, top, Op::Call, Some(1));
            }
            value = Value::Register(top);
        }
        (value, last)
    }

    /// Computes the table and the key of a path that ends in an index.
    pub(super) fn field(&mut self, path: &Path) -> (Value, Value) {
        let (table, Suffix::Index { key, place }) = self.prefix(path) else { unreachable!("not a call") };
        let key = self.operand(key);
        self.place = *place;
        (table, key)
    }

    /// Pushes the results of a path that ends in a call.
    pub(super) fn push_call(&mut self, path: &Path, op: Op, results: Count) {
        let top = self.free;
        let (callee, _) = self.prefix(path);
        self.call(path, path.suffixes.len() - 1, callee, top, op, results);
    }

    /// Applies the call at `index` in a path to `callee`, in a frame at `base`.
    fn call(&mut self, path: &Path, index: usize, callee: Value, base: Register, op: Op, results: Count) {
        let Suffix::Call { method, arguments, callee_line, line } = &path.suffixes[index] else {
            unreachable!("not an index")
        };
        self.place.line = *callee_line;
        let count = if let Some(name) = *method {
            self.method(callee, name, base);
            self.push_all(arguments).map(|count| count + 1)
        } else {
            self.load(callee, base);
            self.claim_to(base + 1);
            match self.class_literal(path, index, arguments) {
                Some(class) => {
                    self.push(arguments[0]);
                    self.push(class);
                    self.emit(Op::ClassLiteral, base, 0, 0);
                    Some(2)
                }
                None => self.push_all(arguments),
            }
        };
        if let [_, Expr { kind: ExprKind::Vararg, .. }] = arguments
            && (results, method) == (Some(1), &None)
            && self.callee_name(path, index) == Some(b"select")
        {
            self.out.code.last_mut().expect("`...` was pushed").b = 1;
        }
        self.place.line = *line;
        self.emit(op, base, encode(count), encode(results));
        self.claim_results(base, results);
    }

    /// Puts a method in `base` and its object after it.
    fn method(&mut self, object: Value, name: StringId, base: Register) {
        let key = Value::Constant(Constant::String(name));
        if self.short_string(key).is_some() {
            let object = self.fetch(object);
            self.emit(Op::GetMethod, base, object, 0).k = name.into();
        } else {
            self.load(object, base);
            self.claim_to(base + 1);
            let object = self.push_value(Value::Register(base));
            self.get(Value::Register(object), key, base);
        }
        self.claim_to(base + 2);
    }

    /// Finds `e`, if the call at `index` in a path is written `setmetatable(x, {__index = e})`.
    fn class_literal<'e, 't>(&self, path: &Path, index: usize, arguments: &'e [Node<'t>]) -> Option<&'e Expr<'t>> {
        let [_, Expr { kind: ExprKind::Table(table), .. }] = arguments else { return None };
        let [Field { key: Key::String(key), value }] = table.fields else { return None };
        (self.callee_name(path, index)? == b"setmetatable" && self.strings.get(*key) == b"__index").then_some(value)
    }

    /// The variable or the field that the call at `index` in a path is written with.
    fn callee_name(&self, path: &Path, index: usize) -> Option<&[u8]> {
        Some(self.strings.get(match (&path.base.kind, path.suffixes[..index].last()) {
            (_, Some(Suffix::Index { key, .. })) => key.string()?,
            (&ExprKind::Variable(slot), None) => self.declared.name_of(slot),
            _ => return None,
        }))
    }

    pub(super) fn return_statement(&mut self, values: &[Node], line: u32) {
        let top = self.free;
        let (first, count) = match values {
            [call @ Expr { kind: ExprKind::Path(path), .. }] if call.is_call() && !self.must_close_above(0) => {
                self.push_call(path, Op::TailCall, None);
                (top, None)
            }
            [value] if !value.is_multiple() => (self.register(value), Some(1)),
            _ => (top, self.push_all(values)),
        };
        self.place.line = line;
        self.return_values(first, count);
        self.claim_to(top);
    }

    pub(super) fn return_values(&mut self, first: Register, count: Count) {
        self.close_to(0);
        match (count, self.declared.is_vararg) {
            (Some(0), false) => self.emit(Op::Return0, 0, 0, 0),
            (Some(1), false) => self.emit(Op::Return1, first, 0, 0),
            _ => self.emit(Op::Return, first, encode(count), 0),
        };
    }
}
