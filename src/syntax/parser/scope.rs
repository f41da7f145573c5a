//! What names and labels mean at each point of a function.
//!
//! A *level* is a count of variables in scope. Compile-time constants are names but not variables: they take no
//! register and never become upvalues.
//!
//! The names of all open functions are on one stack. Each string knows its topmost entry there, so that finding what
//! a name means takes no search, not even for a global.

use super::Parser;
use crate::syntax::tree::{Attribute, Constant, Declarations, LabelId, Slot, Upvalue, Variable, VariableId};
use crate::syntax::{Error, Result, StringId};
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

/// The functions that are being parsed.
#[derive(Default)]
pub struct Scopes {
    /// Outermost first, up to `depth`. The first stands for whatever enclosed the text, and those beyond are spare.
    functions: Vec<Scope>,
    depth: usize,
    /// The local names in scope, innermost last.
    names: Vec<Name>,
    /// For each string, the index of the innermost such name.
    innermost: Vec<Option<u32>>,
}

#[derive(Clone, Copy)]
struct Name {
    name: StringId,
    meaning: Meaning,
    /// The depth of the function that declares it.
    home: u32,
    /// The index of the name that it hides.
    hidden: Option<u32>,
}

#[derive(Default)]
pub struct Scope {
    pub declared: Declarations,
    /// Where its own names start.
    first_name: usize,
    /// How many more variables are declared, and come into scope at the end of the current statement.
    pending: usize,
    /// The visible labels.
    labels: Vec<Label>,
    /// The jumps whose label has not been seen yet.
    gotos: Vec<Goto>,
    block: BlockStart,
    /// Where `break` leads.
    pub loop_exit: Option<LabelId>,
}

/// The lengths of the lists of names, labels and jumps when a block began.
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

impl Scopes {
    /// Starts on a text that is given these upvalues and constants.
    pub fn restart(&mut self, upvalues: &[StringId], constants: &[(StringId, Constant)]) {
        self.forget_to(0);
        self.open(0, 0);
        for (index, &name) in (0..=u8::MAX).zip(upvalues) {
            let source = Slot::Upvalue(index);
            self.declared().upvalues.push(Upvalue { name, attribute: Attribute::None, source });
            self.bind(name, Meaning::Variable(source));
        }
        constants.iter().for_each(|&(name, constant)| self.bind(name, Meaning::Constant(constant)));
    }

    pub fn enter_function(&mut self, first_line: u32) {
        self.declared().children += 1;
        self.open(self.depth + 1, first_line);
    }

    fn open(&mut self, depth: usize, first_line: u32) {
        if depth == self.functions.len() {
            self.functions.push(Scope::default());
        }
        self.depth = depth;
        let scope = &mut self.functions[depth];
        scope.declared.restart(first_line);
        scope.labels.clear();
        scope.gotos.clear();
        (scope.first_name, scope.pending, scope.loop_exit) = (self.names.len(), 0, None);
        scope.block = BlockStart { names: scope.first_name, ..BlockStart::default() };
    }

    /// Returns what the function declared.
    pub fn leave_function(&mut self) -> &Declarations {
        self.forget_to(self.functions[self.depth].first_name);
        self.depth -= 1;
        &self.functions[self.depth + 1].declared
    }

    /// Whether this is a main chunk, outside its loops and with no label to go back to.
    pub fn runs_once(&mut self) -> bool {
        let scope = self.current();
        scope.declared.first_line == 0 && scope.loop_exit.is_none() && scope.labels.is_empty()
    }

    #[inline(always)]
    pub fn current(&mut self) -> &mut Scope {
        &mut self.functions[self.depth]
    }

    #[inline(always)]
    pub fn declared(&mut self) -> &mut Declarations {
        &mut self.current().declared
    }

    fn bind(&mut self, name: StringId, meaning: Meaning) {
        if self.innermost.len() <= name as usize {
            self.innermost.resize(name as usize + 1, None);
        }
        let hidden = self.innermost[name as usize].replace(self.names.len() as u32);
        self.names.push(Name { name, meaning, home: self.depth as u32, hidden });
    }

    fn forget_to(&mut self, names: usize) {
        for Name { name, hidden, .. } in self.names.drain(names..).rev() {
            self.innermost[name as usize] = hidden;
        }
    }

    /// Brings the pending variables into scope.
    pub fn activate(&mut self) -> Range<VariableId> {
        self.activate_all_but(0)
    }

    pub fn activate_all_but(&mut self, left: usize) -> Range<VariableId> {
        let scope = self.current();
        let count = scope.declared.variables.len();
        let variables = count - std::mem::replace(&mut scope.pending, left)..count - left;
        for id in variables.clone() {
            let name = self.declared().variables[id].name;
            self.bind(name, Meaning::Variable(Slot::Local(id as u32)));
        }
        variables
    }

    /// Brings the pending variables into scope, the last of them as a name for `constant`.
    pub fn activate_with_constant(&mut self, constant: Constant) -> Range<VariableId> {
        let variables = self.activate_all_but(1);
        let last = self.declared().variables.pop().expect("one is still pending");
        self.current().pending = 0;
        self.bind(last.name, Meaning::Constant(constant));
        variables
    }

    /// Returns what to hand to `leave_block`.
    #[inline]
    pub fn enter_block(&mut self) -> BlockStart {
        let scope = &mut self.functions[self.depth];
        let start = BlockStart { names: self.names.len(), labels: scope.labels.len(), gotos: scope.gotos.len() };
        std::mem::replace(&mut scope.block, start)
    }

    pub fn leave_block(&mut self, enclosing: BlockStart) {
        let scope = self.current();
        let start = std::mem::replace(&mut scope.block, enclosing);
        scope.labels.truncate(start.labels);
        for goto in &mut scope.gotos[start.gotos..] {
            goto.names = start.names;
        }
        self.forget_to(start.names);
    }

    /// A label without a name, where the variables now in scope are.
    pub fn new_label(&mut self) -> LabelId {
        self.new_label_within(self.names.len())
    }

    fn new_label_within(&mut self, names: usize) -> LabelId {
        let Scope { declared, first_name, .. } = &mut self.functions[self.depth];
        let variables =
            self.names[*first_name..names].iter().filter(|name| matches!(name.meaning, Meaning::Variable(_)));
        declared.label_levels.push(variables.count());
        declared.label_levels.len() - 1
    }

    /// Records a `goto`, or without a name a `break`, and returns its index.
    pub fn add_goto(&mut self, name: Option<StringId>, line: u32) -> Result<usize> {
        let scope = &mut self.functions[self.depth];
        let index = scope.declared.goto_labels.len();
        let label = name.map_or(scope.loop_exit, |name| scope.find_label(name).map(|label| label.id));
        scope.declared.goto_labels.push(label.unwrap_or_default());
        if label.is_none() {
            check_room(&scope.gotos)?;
            scope.gotos.push(Goto { name, index, line, names: self.names.len() });
        }
        Ok(index)
    }
}

impl Scope {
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

impl Parser<'_, '_> {
    /// Fails if a jump of the current function still waits for its label.
    pub(super) fn check_gotos(&mut self) -> Result<()> {
        let Some(&Goto { name, line, .. }) = self.scopes.current().gotos.first() else { return Ok(()) };
        Err(self.lexer.error(match name {
            Some(name) => format!("no visible label '{}' for <goto> at line {line}", self.text(name)),
            None => format!("break outside loop at line {line}"),
        }))
    }

    /// Declares a variable, which stays out of scope until it is activated.
    pub(super) fn declare(&mut self, name: StringId) -> Result<VariableId> {
        let (names, scope) = (self.scopes.names.len(), self.scopes.current());
        if names - scope.first_name + scope.pending == MAX_LOCALS {
            return Err(self.too_many("local variables", MAX_LOCALS, self.scopes.depth));
        }
        scope.pending += 1;
        scope.declared.variables.push(Variable { name, attribute: Attribute::None, is_captured: false });
        Ok(scope.declared.variables.len() - 1)
    }

    /// Finds what a name means, and passes it down through the functions in between. `None` is a global.
    #[inline(always)]
    pub(super) fn resolve(&mut self, name: StringId) -> Result<Option<Meaning>> {
        let Some(&Some(index)) = self.scopes.innermost.get(name as usize) else { return Ok(None) };
        let (Name { meaning, home, .. }, depth) = (self.scopes.names[index as usize], self.scopes.depth);
        Ok(Some(match meaning {
            _ if home as usize == depth => meaning,
            Meaning::Variable(slot) => {
                Meaning::Variable(Slot::Upvalue(self.capture(name, slot, home as usize, depth)?))
            }
            Meaning::Constant(constant) => {
                self.inherit(name, constant, home as usize);
                meaning
            }
        }))
    }

    /// Notes a constant of the function at `home` in those inside it.
    fn inherit(&mut self, name: StringId, constant: Constant, home: usize) {
        for Scope { declared, .. } in &mut self.scopes.functions[home + 1..=self.scopes.depth] {
            if declared.constants.iter().all(|known| known.0 != name) {
                declared.constants.push((name, constant));
            }
        }
    }

    /// The upvalue by which the function at `depth` reaches `slot` of the one at `home`.
    fn capture(&mut self, name: StringId, slot: Slot, home: usize, depth: usize) -> Result<u8> {
        let known = &self.scopes.functions[depth].declared.upvalues;
        if let Some(index) = known.iter().position(|upvalue| upvalue.name == name) {
            return Ok(index as u8);
        }
        let index = known.len();
        let source = if depth == home + 1 { slot } else { Slot::Upvalue(self.capture(name, slot, home, depth - 1)?) };
        if index == MAX_UPVALUES {
            return Err(self.too_many("upvalues", MAX_UPVALUES, depth));
        }
        let enclosing = &mut self.scopes.functions[depth - 1].declared;
        if let Slot::Local(id) = source {
            enclosing.variables[id as usize].is_captured = true;
        }
        let attribute = enclosing.attribute_of(source);
        self.scopes.functions[depth].declared.upvalues.push(Upvalue { name, attribute, source });
        Ok(index as u8)
    }

    #[cold]
    fn too_many(&self, what: &str, limit: usize, depth: usize) -> Box<Error> {
        let line = self.scopes.functions[depth].declared.first_line;
        let function = if line == 0 { "main function".into() } else { format!("function at line {line}") };
        self.error(&format!("too many {what} (limit is {limit}) in {function}"))
    }

    /// Defines a label and leads the waiting jumps to it. One that ends its block is outside the scope of that
    /// block's variables.
    pub(super) fn define_label(&mut self, name: StringId, line: u32, ends_block: bool) -> Result<LabelId> {
        if let Some(&Label { line, .. }) = self.scopes.current().find_label(name) {
            return Err(self.lexer.error(format!("label '{}' already defined on line {line}", self.text(name))));
        }
        let names = if ends_block { self.scopes.current().block.names } else { self.scopes.names.len() };
        let (id, scope) = (self.scopes.new_label_within(names), self.scopes.current());
        check_room(&scope.labels)?;
        scope.labels.push(Label { name, id, line });
        let arrivals: Vec<_> = scope.gotos.extract_if(scope.block.gotos.., |goto| goto.name == Some(name)).collect();
        for goto in arrivals {
            if goto.names < names {
                let (label, local) = (self.text(name), self.text(self.scopes.names[goto.names].name));
                let message = format!("<goto {label}> at line {} jumps into the scope of local '{local}'", goto.line);
                return Err(self.lexer.error(message));
            }
            self.scopes.declared().goto_labels[goto.index] = id;
        }
        Ok(id)
    }
}
