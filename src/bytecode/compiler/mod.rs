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
mod condition;
mod emit;
mod expression;
mod operator;
mod statement;
mod table;

use super::{Capture, Chunk, Definition, Function, Instr, Local, Op, Upvalue, arith, short_name, verify};
use crate::syntax::tree::{self, Attribute, List, Place, Slot, VariableId};
use crate::syntax::{self, Strings, Surroundings};
use bumpalo::Bump;
use emit::{Label, NEXT_LINE};
use std::ops::Range;
use std::rc::Rc;

/// Compiles a main chunk: a function with `...` whose one upvalue is `_ENV`. An error is Lua's message.
pub fn compile(source: Vec<u8>, name: Vec<u8>) -> Result<Chunk, Vec<u8>> {
    compile_in(Surroundings::of_main_chunk(), source, name)
}

pub(super) fn compile_in(surroundings: Surroundings, source: Vec<u8>, name: Vec<u8>) -> Result<Chunk, Vec<u8>> {
    let (main, strings) = translate(&source, surroundings).map_err(|error| match error.line {
        Some(line) => [short_name(&name), format!(":{line}: ").into_bytes(), error.message].concat(),
        None => error.message,
    })?;
    debug_assert_eq!(verify(&main), Ok(()));
    Ok(Chunk { name, source, strings, main: Rc::new(main), stripped: false })
}

fn translate(source: &[u8], surroundings: Surroundings) -> syntax::Result<(Function, Strings)> {
    // A tree takes about twenty times the room of its text.
    let arena = Bump::with_capacity(source.len().min(1 << 20) * 20 + 1500);
    let (tree, strings) = syntax::parse(&arena, source, surroundings, arith::apply)?;
    let mut main = Compiler::run(&arena, tree, &strings)
        .map_err(|place| syntax::Error::at(source, place, "function or expression needs too many registers"))?;
    let upvalues = (0..=u8::MAX).zip(&tree.upvalues);
    main.upvalues = upvalues.map(|(index, up)| Upvalue { name: up.name, source: Capture::Upvalue(index) }).collect();
    Ok((main, strings))
}

/// A register number. It is wider than an instruction's field, so that running out of registers can be noted once
/// and reported at the end.
type Register = usize;

/// Compiles one function.
struct Compiler<'a, 't> {
    arena: &'a Bump,
    tree: &'a tree::Function<'t>,
    strings: &'a Strings,
    out: Function,
    code: Vec<Instr>,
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

impl<'a, 't> Compiler<'a, 't> {
    /// The caller fills in the upvalues, since only it knows where they are.
    fn run(arena: &'a Bump, tree: &'a tree::Function<'t>, strings: &'a Strings) -> Result<Function, Place> {
        let room = (tree.text.len() / 4).clamp(4, 60);
        let out = Function {
            lines: Vec::with_capacity(room),
            live: Vec::with_capacity(room),
            locals: Vec::with_capacity(tree.variables.len()),
            params: tree.params as u8,
            is_vararg: tree.is_vararg,
            first_line: tree.first_line,
            last_line: if tree.first_line == 0 { 0 } else { tree.end.line },
            name: tree.name,
            definition: Definition {
                text: tree.text.clone(),
                line: tree.text_line,
                is_method: tree.is_method,
                constants: tree.constants.to_vec(),
            },
            ..Function::default()
        };
        let mut compiler = Compiler {
            arena,
            tree,
            strings,
            out,
            code: Vec::with_capacity(room),
            free: 0,
            top_is_open: false,
            scope: List::with_capacity_in(tree.variables.len(), arena),
            labels: List::from_iter_in(tree.label_levels.iter().map(|_| None), arena),
            last_bound: 0,
            place: Place { line: tree.first_line.max(1), next_token: 0 },
            overflow: None,
        };
        compiler.body();
        compiler.overflow.map_or(Ok(compiler.out), Err)
    }

    fn body(&mut self) {
        let tree = self.tree;
        self.claim_to(tree.params);
        self.emit(if tree.is_vararg { Op::EnterVararg } else { Op::Enter }, tree.params, 0, 0);
        self.receive(0..tree.params);
        self.statements(&tree.body);
        self.place = tree.end;
        self.return_values(self.free, Some(0));
        self.forget_to(0);
        for param in &mut self.out.locals[..tree.params] {
            param.start = 0;
        }
        self.code[0].b = self.out.frame_size;
        self.finish();
    }

    fn closure(&mut self, tree: &tree::Function, destination: Register) {
        let mut child = Compiler::run(self.arena, tree, self.strings).unwrap_or_else(|place| {
            self.overflow.get_or_insert(place);
            Function::default()
        });
        child.upvalues = tree.upvalues.iter().map(|up| Upvalue { name: up.name, source: self.capture(up) }).collect();
        self.place = tree.end;
        self.emit(Op::Closure, destination, 0, 0).d = self.out.children.len() as i32;
        self.out.children.push(Rc::new(child));
    }

    fn capture(&self, upvalue: &tree::Upvalue) -> Capture {
        match upvalue.source {
            Slot::Upvalue(index) => Capture::Upvalue(index),
            Slot::Local(id) => {
                let Local { register, captured, .. } = self.out.locals[id];
                Capture::Local { register, variable: captured.expect("the parser marks captured variables") }
            }
        }
    }

    /// Brings variables into scope. Their values are in the topmost registers.
    fn declare(&mut self, variables: Range<VariableId>) {
        debug_assert_eq!(self.out.locals.len(), variables.start);
        let (first, start) = (self.scope.len(), self.pc());
        for variable in &self.tree.variables[variables.clone()] {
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
            if self.tree.variables[id].attribute == Attribute::Close {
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
        self.tree.variables[self.scope[register]].attribute == Attribute::Close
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
