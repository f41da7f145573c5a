//! Captured variables and closures.
//!
//! Most captured variables are locals of a file's top level: declared once, and never assigned again. Such a
//! variable is a constant on trace, and reading it takes no instruction at all.

use super::{Recorder, Sym};
use crate::bytecode::{Capture, Op, StringId};
use crate::jit::ir::{Ref, Region, Width};
use crate::runtime::heap::class_of;
use crate::runtime::{Assumption, Cell, Closure, Declaration, Gc, Tag};
use crate::stats::{Invalidation, Reason};
use std::mem::offset_of;
use std::rc::Rc;

pub const VALUE: [usize; 2] = [offset_of!(Cell, tag), offset_of!(Cell, bits)];

/// A captured variable, as one frame sees it.
struct Variable {
    declaration: Rc<Declaration>,
    name: StringId,
    cell: Ref,
    seen: Gc<Cell>,
}

impl Recorder<'_> {
    fn assume_of(&mut self, assumption: Assumption, reason: Invalidation, name: StringId) {
        let chunk = self.frame.function.chunk.clone();
        self.assume(assumption, reason, &chunk.strings[name as usize]);
    }

    /// Whether no variable can go by two declarations.
    fn declarations_hold(&mut self) -> bool {
        !self.state.has_joined_upvalues && {
            self.assume(Assumption::NoJoinedUpvalues, Invalidation::UpvaluesJoined, b"debug.upvaluejoin");
            true
        }
    }

    fn region(&mut self, declaration: &Declaration) -> Region {
        Region::Cell(if self.declarations_hold() { declaration.id as u32 } else { 0 })
    }

    fn variable(&mut self, source: Capture) -> Variable {
        let (info, closure) = (self.frame.function.clone(), self.slot(self.frame.base - 1));
        let (declaration, name, seen) = match source {
            Capture::Local { register, variable } => {
                let cell = Gc::from_bits(self.real(self.at(register)).bits());
                (&info.proto.captured[variable as usize], info.function.captured[variable as usize], cell)
            }
            Capture::Upvalue(index) => {
                let cell = *Gc::<Closure>::from_bits(closure.seen.bits).upvalue(index.into());
                (&info.proto.upvalues[index as usize], info.function.upvalues[index as usize].name, cell)
            }
        };
        let cell = match source {
            _ if declaration.cells.get() == 1 => {
                self.assume_of(Assumption::SingleCell(declaration.id), Invalidation::UpvalueRecreated, name);
                self.constant(seen.into()).bits
            }
            Capture::Local { register, .. } => self.register(register).bits,
            Capture::Upvalue(_) if self.b.constant(closure.bits).is_some() && self.declarations_hold() => {
                self.constant(seen.into()).bits
            }
            Capture::Upvalue(index) => {
                let region = if self.declarations_hold() { Region::Fixed } else { Region::Layout };
                self.load(region, Width::U64, closure.bits, size_of::<Closure>() + 8 * index as usize)
            }
        };
        Variable { declaration: declaration.clone(), name, cell, seen }
    }

    /// The variable of the current instruction.
    fn own_variable(&mut self) -> Variable {
        let (register, variable) = (self.pc.b, self.pc.d as u32);
        let is_local = matches!(self.pc.op, Op::GetCell | Op::SetCell);
        self.variable(if is_local { Capture::Local { register, variable } } else { Capture::Upvalue(register) })
    }

    fn read(&mut self, Variable { declaration, name, cell, seen }: Variable) -> Sym {
        if self.b.constant(cell).is_some() && !declaration.mutable.get() && !seen.get().is_nil() {
            self.assume_of(Assumption::Constant(declaration.id), Invalidation::UpvalueChanged, name);
            return self.constant(seen.get());
        }
        let region = self.region(&declaration);
        let value = self.load_value(region, cell, VALUE, seen.get());
        self.expect_if_used(value);
        value
    }

    pub(super) fn read_variable(&mut self) -> Sym {
        let variable = self.own_variable();
        self.read(variable)
    }

    pub(super) fn read_upvalue(&mut self, index: u8) -> Sym {
        let variable = self.variable(Capture::Upvalue(index));
        self.read(variable)
    }

    pub(super) fn write_variable(&mut self) {
        let (Variable { declaration, cell, seen, .. }, value) = (self.own_variable(), self.register(self.pc.a));
        let region = self.region(&declaration);
        // Replacing a value makes the variable mutable as this runs. Until then, only nil may be replaced.
        if !declaration.mutable.get() && seen.get().is_nil() {
            let old = self.load_value(region, cell, VALUE, seen.get());
            self.guard_nil(old, Reason::ValueChanged);
        }
        self.store_value(region, cell, VALUE, value);
        self.b.barrier(Tag::Cell, cell, value.tag, value.bits);
    }

    /// A new object, with its header clear.
    pub(super) fn new_object(&mut self, size: usize) -> Ref {
        let (object, zero) = (self.b.new_object(class_of(size) as u8, |_, _| {}), self.b.int(0));
        self.store(Region::Fresh, Width::U32, object, 0, zero);
        object
    }

    pub(super) fn new_cell(&mut self) -> Sym {
        let (value, declaration) =
            (self.register(self.pc.a), self.frame.function.proto.captured[self.pc.d as usize].clone());
        while !self.state.count_cell(&declaration) {}
        let (cell, region) = (self.new_object(size_of::<Cell>()), self.region(&declaration));
        self.store_value(region, cell, VALUE, value);
        self.typed(Tag::Cell, cell)
    }

    pub(super) fn new_closure(&mut self) -> Sym {
        let mut child = self.frame.function.proto.children[self.pc.d as usize];
        child.closures = 2;
        let cells: Vec<_> =
            child.function.clone().upvalues.iter().map(|upvalue| self.variable(upvalue.source).cell).collect();
        let closure = self.new_object(size_of::<Closure>() + 8 * cells.len());
        let (count, proto) = (self.b.int(cells.len() as i64), self.constant(child.into()).bits);
        self.store(Region::Fixed, Width::U32, closure, offset_of!(Closure, count), count);
        self.store(Region::Fixed, Width::U64, closure, offset_of!(Closure, proto), proto);
        for (index, cell) in cells.into_iter().enumerate() {
            self.store(Region::Fixed, Width::U64, closure, size_of::<Closure>() + 8 * index, cell);
        }
        self.typed(Tag::Function, closure)
    }
}
