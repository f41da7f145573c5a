//! Compiles expressions to values, and reads and writes variables and fields.
//!
//! A constant or a variable is not fetched until an instruction needs it. That lets it become part of the
//! instruction, and it gives the reference's order of evaluation: there `a + f()` reads the local `a` after the
//! call, so here `a` is read from its cell after the call too.

use super::emit::{Count, encode};
use super::{Compiler, Register};
use crate::bytecode::{MAX_SHORT_STRING, Op, StringId};
use crate::syntax::Number;
use crate::syntax::tree::{Constant, Expr, ExprKind, Node, Slot, Unary, UnaryOp};

/// Where the value of an expression can be had.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Constant(Constant),
    Register(Register),
    /// In the cell that `register` holds, of captured variable `variable`.
    Cell {
        register: Register,
        variable: u32,
    },
    Upvalue(u8),
}

/// The opcodes that reach a field of an upvalue, a named field, a numbered item, and anything else.
type AccessOps = [Op; 4];
const GET: AccessOps = [Op::GetGlobal, Op::GetField, Op::GetItem, Op::GetIndex];
const SET: AccessOps = [Op::SetGlobal, Op::SetField, Op::SetItem, Op::SetIndex];

impl Compiler<'_> {
    /// Computes an expression as far as it must be computed now.
    #[inline(always)]
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        self.place = expr.place;
        match expr.kind {
            ExprKind::Constant(constant) => Value::Constant(constant),
            ExprKind::Variable(Slot::Upvalue(index)) => Value::Upvalue(index),
            ExprKind::Variable(Slot::Local(id)) => {
                let local = self.out.locals[id as usize];
                let register = local.register.into();
                local.captured.map_or(Value::Register(register), |variable| Value::Cell { register, variable })
            }
            _ => Value::Register(self.push(expr)),
        }
    }

    /// Like `value`, but reads an upvalue at once, as the reference does everywhere but in front of an index.
    #[inline(always)]
    pub(super) fn operand(&mut self, expr: &Expr) -> Value {
        match self.value(expr) {
            value @ Value::Upvalue(_) => Value::Register(self.push_value(value)),
            value => value,
        }
    }

    /// Computes an expression into whatever register is cheapest.
    pub(super) fn register(&mut self, expr: &Expr) -> Register {
        let value = self.value(expr);
        self.fetch(value)
    }

    #[inline(always)]
    pub(super) fn fetch(&mut self, value: Value) -> Register {
        match value {
            Value::Register(register) => register,
            _ => self.push_value(value),
        }
    }

    /// Computes an expression into a new register.
    pub(super) fn push(&mut self, expr: &Expr) -> Register {
        self.push_with(|compiler, top| compiler.compute(expr, top))
    }

    pub(super) fn push_value(&mut self, value: Value) -> Register {
        self.push_with(|compiler, top| compiler.load(value, top))
    }

    /// Claims the first free register once `fill` has written it.
    pub(super) fn push_with(&mut self, fill: impl FnOnce(&mut Self, Register)) -> Register {
        let top = self.free;
        fill(self, top);
        self.claim_to(top + 1);
        top
    }

    /// Pushes all values of a list, and returns how many they are.
    pub(super) fn push_all(&mut self, list: &[Node]) -> Count {
        let Some((last, others)) = list.split_last() else { return Some(0) };
        for expr in others {
            self.push(expr);
        }
        if last.is_multiple() {
            self.push_results(last, None);
            return None;
        }
        self.push(last);
        Some(list.len())
    }

    /// Pushes exactly `wanted` values: extra ones are computed and dropped, and missing ones are nil.
    pub(super) fn push_exactly(&mut self, list: &[Node], wanted: usize) {
        let top = self.free + wanted;
        for (index, expr) in list.iter().enumerate() {
            if index + 1 == list.len() && expr.is_multiple() {
                self.push_results(expr, Some(wanted.saturating_sub(index)));
            } else {
                self.push(expr);
            }
        }
        if self.free < top {
            self.load_nil(self.free, top - self.free);
        }
        self.claim_to(top);
    }

    /// Pushes the results of a call or `...`.
    pub(super) fn push_results(&mut self, expr: &Expr, count: Count) {
        if let ExprKind::Path(path) = &expr.kind {
            return self.push_call(path, Op::Call, count);
        }
        self.place = expr.place;
        self.emit(Op::Vararg, self.free, 0, encode(count));
        self.claim_results(self.free, count);
    }

    /// Computes an expression into a local or the first free register, and claims nothing. The destination is
    /// written last on every path, so the expression may read it.
    pub(super) fn compute(&mut self, expr: &Expr, destination: Register) {
        let top = self.free;
        match &expr.kind {
            ExprKind::Constant(_) | ExprKind::Variable(_) => {
                let value = self.value(expr);
                self.load(value, destination);
            }
            ExprKind::First(inner) => self.compute(inner, destination),
            ExprKind::Function(function) => self.closure(function, destination),
            ExprKind::Chain(chain) => self.chain(chain, destination),
            ExprKind::Logic(logic) => self.logic(logic, destination),
            ExprKind::Table(table) => {
                self.push_table(table);
                self.load(Value::Register(top), destination);
            }
            ExprKind::Flat(flat) => {
                self.push_flat(flat);
                self.load(Value::Register(top), destination);
            }
            ExprKind::Path(path) if !expr.is_call() => {
                let (table, key) = self.field(path);
                self.get(table, key, destination);
            }
            ExprKind::Path(_) | ExprKind::Vararg => {
                self.push_results(expr, Some(1));
                self.place = expr.place;
                self.load(Value::Register(top), destination);
            }
            ExprKind::Unary(Unary { op, operand, line }) => {
                let operand = self.register(operand);
                self.place.line = *line;
                let op = match op {
                    UnaryOp::Negate => Op::Negate,
                    UnaryOp::Complement => Op::Complement,
                    UnaryOp::Not => Op::Not,
                    UnaryOp::Length => Op::Length,
                };
                self.emit(op, destination, operand, 0);
            }
            ExprKind::Concat(concat) => {
                for operand in &concat.operands {
                    self.push(operand);
                }
                self.place.line = concat.line;
                self.emit(Op::Concat, destination, top, concat.operands.len());
            }
        }
        self.free = top;
    }

    pub(super) fn load(&mut self, value: Value, destination: Register) {
        let (op, b, d, k) = match value {
            Value::Register(source) if source == destination => return,
            Value::Register(source) => (Op::Move, source, 0, 0),
            Value::Cell { register, variable } => (Op::GetCell, register, variable, 0),
            Value::Upvalue(index) => (Op::GetUpvalue, index.into(), 0, 0),
            Value::Constant(Constant::Nil) => return self.load_nil(destination, 1),
            Value::Constant(Constant::Bool(truth)) => (Op::LoadBool, truth.into(), 0, 0),
            Value::Constant(Constant::Number(Number::Int(int))) => (Op::LoadInt, 0, 0, int as u64),
            Value::Constant(Constant::Number(Number::Float(float))) => (Op::LoadFloat, 0, 0, float.to_bits()),
            Value::Constant(Constant::String(id)) => (Op::LoadStr, 0, 0, id.into()),
        };
        let load = self.emit(op, destination, b, 0);
        (load.d, load.k) = (d as i32, k);
    }

    /// The value as a string that can be the constant of an instruction.
    #[inline(always)]
    pub(super) fn short_string(&self, value: Value) -> Option<StringId> {
        match value {
            Value::Constant(Constant::String(id)) if self.strings.get(id).len() <= MAX_SHORT_STRING => Some(id),
            _ => None,
        }
    }

    pub(super) fn get(&mut self, table: Value, key: Value, destination: Register) {
        self.access(GET, table, key, destination);
    }

    pub(super) fn set(&mut self, table: Value, key: Value, source: Register) {
        self.access(SET, table, key, source);
    }

    fn access(&mut self, [global, field, item, index]: AccessOps, table: Value, key: Value, a: Register) {
        let top = self.free;
        let (op, b, c, k) = match (table, self.short_string(key), key) {
            (Value::Upvalue(upvalue), Some(name), _) => (global, upvalue.into(), 0, name.into()),
            (_, Some(name), _) => (field, self.fetch(table), 0, name.into()),
            (_, _, Value::Constant(Constant::Number(Number::Int(int)))) => (item, self.fetch(table), 0, int as u64),
            _ => (index, self.fetch(table), self.fetch(key), 0),
        };
        self.emit(op, a, b, c).k = k;
        self.free = top;
    }
}
