//! Compiles a tree to register bytecode.
//!
//! Registers are a stack: the locals in scope, then the temporaries of the current statement. Three rules make
//! the height of that stack, `free`, an exact record of liveness, with no analysis:
//!
//! 1. A register is claimed only after the instruction that writes it. A result goes either to a local or to the
//!    first free register.
//! 2. An operand's register is released only after the instruction that reads it.
//! 3. No jump leads to a place where the stack is higher.

mod assign;
mod call;
mod chunk;
mod condition;
mod emit;
mod expression;
mod operator;
mod statement;
mod table;

use super::{Capture, Definition, Function, Instr, Local, Op, StringId, Template, Upvalue};
use crate::syntax::Strings;
use crate::syntax::tree::{self, Attribute, Declarations, List, Place, Slot, VariableId};
use bumpalo::Bump;
pub use chunk::{Workshop, compile};
use emit::{Label, NEXT_LINE};
use std::ops::Range;
use std::rc::Rc;

/// A register number. It is wider than an instruction's field, so that running out of registers can be noted once
/// and reported at the end.
type Register = usize;

/// The lists of a [`Function`] while they grow. One function after another is written in them, and copied out.
#[derive(Default)]
struct Draft {
    code: Vec<Instr>,
    lines: Vec<u32>,
    live: Vec<u8>,
    captured: Vec<StringId>,
    locals: Vec<Local>,
    templates: Vec<Template>,
}

/// Empties a list of a draft. A long one is moved, and not copied.
fn take<T>(list: &mut Vec<T>) -> Box<[T]> {
    if list.len() > 1 << 12 {
        return std::mem::take(list).into();
    }
    let mut exact = Vec::with_capacity(list.len());
    exact.append(list);
    exact.into()
}

/// Compiles one function.
struct Compiler<'a> {
    arena: &'a Bump,
    declared: &'a Declarations,
    strings: &'a Strings,
    out: &'a mut Draft,
    children: Box<[Rc<Function>]>,
    frame_size: u8,
    /// The first free register.
    free: Register,
    /// Whether a run of values of unknown length follows the claimed registers.
    top_is_open: bool,
    /// The variables in scope, by register.
    scope: List<'a, VariableId>,
    /// The tree's labels, then the compiler's own.
    labels: List<'a, Label>,
    /// The address of the latest label.
    last_bound: u32,
    /// The source that the next instruction belongs to.
    place: Place,
    /// Where the registers first ran out.
    overflow: Option<Place>,
}

impl<'a> Compiler<'a> {
    /// Returns the function, and where it first ran out of registers. Its name and the sources of its upvalues are
    /// settled by the function around it.
    fn run(
        tree: &'a tree::Function,
        children: Box<[Rc<Function>]>,
        strings: &'a Strings,
        arena: &'a Bump,
        out: &'a mut Draft,
    ) -> (Rc<Function>, Option<Place>) {
        let declared = tree.declared;
        let mut labels = List::with_capacity_in(declared.label_levels.len() + 32, arena);
        labels.resize(declared.label_levels.len(), None);
        let mut compiler = Compiler {
            arena,
            declared,
            strings,
            out,
            children,
            frame_size: 0,
            free: 0,
            top_is_open: false,
            scope: List::with_capacity_in(declared.variables.len(), arena),
            labels,
            last_bound: 0,
            place: Place { line: declared.first_line.max(1), next_token: 0 },
            overflow: None,
        };
        compiler.body(tree);
        let Compiler { out, children, frame_size, overflow, .. } = compiler;
        let upvalue = |(up, index): (&tree::Upvalue, u8)| Upvalue { name: up.name, source: Capture::Upvalue(index) };
        let function = Function {
            code: take(&mut out.code).into(),
            lines: take(&mut out.lines),
            live: take(&mut out.live),
            params: declared.params as u8,
            is_vararg: declared.is_vararg,
            frame_size,
            children,
            upvalues: declared.upvalues.iter().zip(0..u8::MAX).map(upvalue).collect(),
            captured: take(&mut out.captured),
            locals: take(&mut out.locals),
            templates: take(&mut out.templates),
            first_line: declared.first_line,
            last_line: if declared.first_line == 0 { 0 } else { tree.end.line },
            name: None,
            definition: Definition {
                text: tree.text.clone(),
                line: tree.text_line,
                is_method: tree.is_method,
                constants: declared.constants[..].into(),
            },
        };
        (Rc::new(function), overflow)
    }

    fn body(&mut self, tree: &tree::Function) {
        let Declarations { params, is_vararg, .. } = *self.declared;
        self.claim_to(params);
        self.emit(if is_vararg { Op::EnterVararg } else { Op::Enter }, params, 0, 0);
        self.receive(0..params);
        self.statements(&tree.body);
        self.place = tree.end;
        self.return_values(self.free, Some(0));
        self.forget_to(0);
        for param in &mut self.out.locals[..params] {
            param.start = 0;
        }
        self.out.code[0].b = self.frame_size;
        self.finish();
    }

    fn closure(&mut self, closure: &tree::Closure, destination: Register) {
        let child = Rc::get_mut(&mut self.children[closure.index]).expect("nothing else has it yet");
        child.name = closure.name;
        for (upvalue, &tree::Upvalue { source, .. }) in child.upvalues.iter_mut().zip(closure.upvalues) {
            upvalue.source = match source {
                Slot::Upvalue(index) => Capture::Upvalue(index),
                Slot::Local(id) => {
                    let Local { register, captured, .. } = self.out.locals[id as usize];
                    Capture::Local { register, variable: captured.expect("the parser marks captured variables") }
                }
            };
        }
        self.place = closure.end;
        self.emit(Op::Closure, destination, 0, 0).d = closure.index as i32;
    }

    /// Brings variables into scope. Their values are in the topmost registers.
    fn declare(&mut self, variables: Range<VariableId>) {
        debug_assert_eq!(self.out.locals.len(), variables.start);
        let (first, start) = (self.scope.len(), self.pc());
        for variable in &self.declared.variables[variables.clone()] {
            let captured = variable.is_captured.then_some(self.out.captured.len() as u32);
            self.out.captured.extend(captured.map(|_| variable.name));
            let register = self.scope.len() as u8;
            self.scope.push(self.out.locals.len());
            self.out.locals.push(Local { name: variable.name, register, start, end: start, captured });
        }
        debug_assert_eq!(self.free, first + variables.len());
    }

    /// Emits what new variables need before they are used. A cell is made on the line before it, so that hooks see
    /// nothing of it.
    fn prepare(&mut self, variables: Range<VariableId>) {
        for id in variables {
            let Local { register, captured, .. } = self.out.locals[id];
            if self.declared.variables[id].attribute == Attribute::Close {
                self.emit(Op::MarkClose, register.into(), 0, 0);
            }
            if let Some(index) = captured {
                self.emit(Op::NewCell, register.into(), 0, 0).d = index as i32;
                if let [.., before, line] = &mut self.out.lines[..]
                    && *line != NEXT_LINE
                {
                    *line = *before;
                }
            }
        }
    }

    /// Declares parameters or loop variables, whose cells belong to no line of their own.
    fn receive(&mut self, variables: Range<VariableId>) {
        self.claim_to(self.scope.len() + variables.len());
        self.declare(variables.clone());
        self.place.line = NEXT_LINE;
        self.prepare(variables);
    }

    fn must_close(&self, register: Register) -> bool {
        self.declared.variables[self.scope[register]].attribute == Attribute::Close
    }

    fn must_close_above(&self, level: usize) -> bool {
        (level..self.scope.len()).any(|register| self.must_close(register))
    }

    /// Closes what a jump to a place with `level` variables leaves behind.
    fn close_to(&mut self, level: usize) {
        for register in (level..self.scope.len()).rev() {
            if self.must_close(register) {
                self.emit(Op::Close, register, 0, 0);
            }
        }
    }

    /// Ends the scope of all variables but the first `level`, which are closed already.
    fn forget_to(&mut self, level: usize) {
        let end = self.pc();
        for id in self.scope.drain(level..) {
            self.out.locals[id].end = end;
        }
        self.free = level;
    }

    fn leave_to(&mut self, level: usize) {
        self.close_to(level);
        self.forget_to(level);
    }
}
