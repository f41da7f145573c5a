//! What names and labels mean at each point of a function.
//!
//! A *level* is a count of variables in scope. Compile-time constants are names but not variables: they take no
//! register and never become upvalues.

use super::Parser;
use crate::syntax::tree::{Attribute, Constant, Function, LabelId, List, Slot, Upvalue, Variable, VariableId};
use crate::syntax::{Error, Result, StringId};
use bumpalo::Bump;
use std::ops::Range;

const MAX_LOCALS: usize = 200;
const MAX_UPVALUES: usize = 255;
/// The most visible labels, and the most jumps that wait for one.
const MAX_LABELS: usize = 32767;

#[derive(Clone, Copy)]
pub enum Meaning {
    Variable(Slot),
    Constant(Constant),
}

/// A function that is being parsed.
pub struct Scope<'a> {
    pub function: &'a mut Function<'a>,
    /// The local names in scope, innermost last.
    names: List<'a, (StringId, Meaning)>,
    /// How many more are declared, and come into scope at the end of the current statement.
    pending: usize,
    /// The visible labels.
    labels: List<'a, Label>,
    /// The jumps whose label has not been seen yet.
    gotos: Vec<Goto>,
    block: BlockStart,
    /// Where `break` leads.
    pub loop_exit: Option<LabelId>,
}

/// The lengths of a scope's lists when a block began.
#[derive(Default, Clone, Copy)]
pub struct BlockStart {
    names: usize,
    labels: usize,
    gotos: usize,
}

struct Label {
    name: StringId,
    id: LabelId,
    line: u32,
}

struct Goto {
    /// `None` for a `break` that has no loop.
    name: Option<StringId>,
    index: usize,
    line: u32,
    /// How many names are in scope both at the jump and in the current block.
    names: usize,
}

impl<'a> Scope<'a> {
    fn new(arena: &'a Bump, first_line: u32) -> Self {
        Scope {
            function: arena.alloc(Function::new(arena, first_line)),
            names: List::new_in(arena),
            pending: 0,
            labels: List::new_in(arena),
            gotos: Vec::new(),
            block: BlockStart::default(),
            loop_exit: None,
        }
    }

    /// A stand-in for whatever enclosed the text. Its upvalues are those that `load` supplies.
    pub fn around(arena: &'a Bump, upvalues: &[StringId], constants: &[(StringId, Constant)]) -> Self {
        let mut scope = Scope::new(arena, 0);
        for (index, &name) in (0..=u8::MAX).zip(upvalues) {
            scope.function.upvalues.push(Upvalue { name, attribute: Attribute::None, source: Slot::Upvalue(index) });
        }
        scope.names.extend(constants.iter().map(|&(name, constant)| (name, Meaning::Constant(constant))));
        scope
    }

    fn find(&self, name: StringId) -> Option<Meaning> {
        if let Some(&(_, meaning)) = self.names.iter().rfind(|entry| entry.0 == name) {
            return Some(meaning);
        }
        if let Some(index) = self.function.upvalues.iter().position(|upvalue| upvalue.name == name) {
            return Some(Meaning::Variable(Slot::Upvalue(index as u8)));
        }
        let constants = &self.function.constants;
        constants.iter().find(|entry| entry.0 == name).map(|entry| Meaning::Constant(entry.1))
    }

    pub fn attribute(&self, slot: Slot) -> Attribute {
        match slot {
            Slot::Local(id) => self.function.variables[id].attribute,
            Slot::Upvalue(index) => self.function.upvalues[usize::from(index)].attribute,
        }
    }

    /// Brings the pending variables into scope.
    pub fn activate(&mut self) -> Range<VariableId> {
        self.activate_first(self.pending)
    }

    pub fn activate_first(&mut self, count: usize) -> Range<VariableId> {
        let first = self.function.variables.len() - self.pending;
        for id in first..first + count {
            self.names.push((self.function.variables[id].name, Meaning::Variable(Slot::Local(id))));
        }
        self.pending -= count;
        first..first + count
    }

    /// Brings the pending variables into scope, the last of them as a name for `constant`.
    pub fn activate_with_constant(&mut self, constant: Constant) -> Range<VariableId> {
        let variables = self.activate_first(self.pending - 1);
        self.names.extend(self.function.variables.pop().map(|last| (last.name, Meaning::Constant(constant))));
        self.pending = 0;
        variables
    }

    /// Returns what to hand to `leave_block`.
    pub fn enter_block(&mut self) -> BlockStart {
        let start = BlockStart { names: self.names.len(), labels: self.labels.len(), gotos: self.gotos.len() };
        std::mem::replace(&mut self.block, start)
    }

    pub fn leave_block(&mut self, enclosing: BlockStart) {
        let start = std::mem::replace(&mut self.block, enclosing);
        self.names.truncate(start.names);
        self.labels.truncate(start.labels);
        for goto in &mut self.gotos[start.gotos..] {
            goto.names = start.names;
        }
    }

    /// A label without a name, where the variables now in scope are.
    pub fn new_label(&mut self) -> LabelId {
        self.new_label_within(self.names.len())
    }

    fn new_label_within(&mut self, names: usize) -> LabelId {
        let level = self.names[..names].iter().filter(|entry| matches!(entry.1, Meaning::Variable(_))).count();
        self.function.label_levels.push(level);
        self.function.label_levels.len() - 1
    }

    /// Records a `goto`, or without a name a `break`, and returns its index.
    pub fn add_goto(&mut self, name: Option<StringId>, line: u32) -> Result<usize> {
        let index = self.function.goto_labels.len();
        let label = name.map_or(self.loop_exit, |name| self.find_label(name).map(|label| label.id));
        self.function.goto_labels.push(label.unwrap_or_default());
        if label.is_none() {
            check_room(&self.gotos)?;
            self.gotos.push(Goto { name, index, line, names: self.names.len() });
        }
        Ok(index)
    }

    fn find_label(&self, name: StringId) -> Option<&Label> {
        self.labels.iter().find(|label| label.name == name)
    }
}

fn check_room<T>(list: &[T]) -> Result<()> {
    if list.len() < MAX_LABELS {
        Ok(())
    } else {
        Err(Error::new(None, format!("too many labels/gotos (limit is {MAX_LABELS})")))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn enter_function(&mut self, first_line: u32) {
        self.outer.push(std::mem::replace(&mut self.scope, Scope::new(self.arena, first_line)));
    }

    pub(super) fn leave_function(&mut self) -> Result<&'a mut Function<'a>> {
        if let Some(&Goto { name, line, .. }) = self.scope.gotos.first() {
            return Err(self.lexer.error(match name {
                Some(name) => format!("no visible label '{}' for <goto> at line {line}", self.text(name)),
                None => format!("break outside loop at line {line}"),
            }));
        }
        let enclosing = self.outer.pop().expect("a function was entered");
        Ok(std::mem::replace(&mut self.scope, enclosing).function)
    }

    /// Declares a variable, which stays out of scope until it is activated.
    pub(super) fn declare(&mut self, name: StringId) -> Result<VariableId> {
        if self.scope.names.len() + self.scope.pending == MAX_LOCALS {
            return Err(self.too_many("local variables", MAX_LOCALS, self.scope.function.first_line));
        }
        self.scope.pending += 1;
        let variables = &mut self.scope.function.variables;
        variables.push(Variable { name, attribute: Attribute::None, is_captured: false });
        Ok(variables.len() - 1)
    }

    /// Finds what a name means, and passes it down through the functions in between. `None` is a global.
    pub(super) fn resolve(&mut self, name: StringId) -> Result<Option<Meaning>> {
        let found = (0..=self.outer.len()).rev().find_map(|depth| Some((depth, self.scope_at(depth).find(name)?)));
        let Some((home, mut meaning)) = found else { return Ok(None) };
        for depth in home..self.outer.len() {
            match meaning {
                Meaning::Constant(constant) => {
                    self.scope_at(depth + 1).function.constants.push((name, constant));
                }
                Meaning::Variable(slot) => meaning = Meaning::Variable(self.capture(depth, name, slot)?),
            }
        }
        Ok(Some(meaning))
    }

    fn scope_at(&mut self, depth: usize) -> &mut Scope<'a> {
        self.outer.get_mut(depth).unwrap_or(&mut self.scope)
    }

    /// Makes a variable of the function at `depth` an upvalue of the next one in.
    fn capture(&mut self, depth: usize, name: StringId, source: Slot) -> Result<Slot> {
        let attribute = self.outer[depth].attribute(source);
        if let Slot::Local(id) = source {
            self.outer[depth].function.variables[id].is_captured = true;
        }
        let function = &mut self.scope_at(depth + 1).function;
        let (index, first_line) = (function.upvalues.len(), function.first_line);
        function.upvalues.push(Upvalue { name, attribute, source });
        if index == MAX_UPVALUES {
            return Err(self.too_many("upvalues", MAX_UPVALUES, first_line));
        }
        Ok(Slot::Upvalue(index as u8))
    }

    fn too_many(&self, what: &str, limit: usize, first_line: u32) -> Box<Error> {
        let function = if first_line == 0 { "main function".into() } else { format!("function at line {first_line}") };
        self.error(&format!("too many {what} (limit is {limit}) in {function}"))
    }

    /// Defines a label and leads the waiting jumps to it. One that ends its block is outside the scope of that
    /// block's variables.
    pub(super) fn define_label(&mut self, name: StringId, line: u32, ends_block: bool) -> Result<LabelId> {
        if let Some(label) = self.scope.find_label(name) {
            return Err(self.lexer.error(format!(
                "label '{}' already defined on line {}",
                self.text(name),
                label.line
            )));
        }
        let scope = &mut self.scope;
        let names = if ends_block { scope.block.names } else { scope.names.len() };
        let id = scope.new_label_within(names);
        check_room(&scope.labels)?;
        scope.labels.push(Label { name, id, line });
        let arrivals: Vec<_> = scope.gotos.extract_if(scope.block.gotos.., |goto| goto.name == Some(name)).collect();
        for goto in arrivals {
            if goto.names < names {
                let (label, local) = (self.text(name), self.text(self.scope.names[goto.names].0));
                let message = format!("<goto {label}> at line {} jumps into the scope of local '{local}'", goto.line);
                return Err(self.lexer.error(message));
            }
            self.scope.function.goto_labels[goto.index] = id;
        }
        Ok(id)
    }
}
