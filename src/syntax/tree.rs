//! The tree that the parser builds, with names and labels resolved and constants folded.
//!
//! What the grammar repeats is a list here: `a + b + c` is one [`Chain`] and `a.b(c).d` is one [`Path`]. The tree
//! is thus only as deep as the source is nested, which the parser limits, and walking it by recursion is safe.
//!
//! It lives in an arena, which frees it at once and runs no destructors. So no node may own memory elsewhere.

use super::{Number, StringId};
use bumpalo::Bump;
use std::ops::Range;

/// A list in the arena that may still grow.
pub type List<'a, T> = bumpalo::collections::Vec<'a, T>;

/// An index into [`Function::variables`].
pub type VariableId = usize;
/// An index into [`Function::label_levels`].
pub type LabelId = usize;

#[derive(Debug)]
pub struct Function<'a> {
    pub body: Block<'a>,
    /// The first variables are the parameters.
    pub params: usize,
    pub is_vararg: bool,
    /// The locals that need a register, in order of declaration.
    pub variables: List<'a, Variable>,
    /// In order of first mention.
    pub upvalues: List<'a, Upvalue>,
    /// How many variables are in scope at each label.
    pub label_levels: List<'a, usize>,
    /// The label that each `goto` and `break` leads to.
    pub goto_labels: List<'a, LabelId>,
    pub first_line: u32,
    /// Its `end`, or the last token of a main chunk.
    pub end: Place,
    pub name: Option<StringId>,
    /// Its text, from the opening parenthesis to `end`. For a main chunk, the whole source.
    pub text: Range<usize>,
    /// The line on which that text starts.
    pub text_line: u32,
    /// Whether it has an implicit `self`.
    pub is_method: bool,
    /// The compile-time constants of enclosing functions that it uses.
    pub constants: List<'a, (StringId, Constant)>,
}

#[derive(Debug, Clone, Copy)]
pub struct Variable {
    pub name: StringId,
    pub attribute: Attribute,
    /// Whether an inner function mentions it.
    pub is_captured: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    None,
    Const,
    Close,
}

#[derive(Debug, Clone, Copy)]
pub struct Upvalue {
    pub name: StringId,
    pub attribute: Attribute,
    /// What the name means in the enclosing function.
    pub source: Slot,
}

/// A variable, as one function sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Local(VariableId),
    Upvalue(u8),
}

/// A point between two tokens.
#[derive(Debug, Default, Clone, Copy)]
pub struct Place {
    /// The line of the token before it.
    pub line: u32,
    /// The offset of the token after it.
    pub next_token: u32,
}

#[derive(Debug, Default)]
pub struct Block<'a> {
    pub statements: &'a [Statement<'a>],
    /// The line of its last token.
    pub last_line: u32,
}

#[derive(Debug)]
pub enum Statement<'a> {
    Local {
        variables: Range<VariableId>,
        values: &'a [Expr<'a>],
        end: Place,
    },
    LocalFunction {
        variable: VariableId,
        function: Expr<'a>,
    },
    Assign {
        targets: &'a [Expr<'a>],
        values: &'a [Expr<'a>],
        end: Place,
    },
    Call(Expr<'a>),
    Return {
        values: &'a [Expr<'a>],
        line: u32,
    },
    Do(Block<'a>),
    If {
        arms: &'a [(Expr<'a>, Block<'a>)],
        otherwise: Option<Block<'a>>,
    },
    While {
        condition: Expr<'a>,
        body: Block<'a>,
        exit: LabelId,
    },
    Repeat {
        body: Block<'a>,
        condition: Expr<'a>,
        exit: LabelId,
    },
    NumericFor(&'a mut For<'a>),
    GenericFor(&'a mut For<'a>),
    /// A `goto` or a `break`. `index` is for [`Function::goto_labels`].
    Goto {
        index: usize,
        line: u32,
    },
    Label {
        label: LabelId,
        line: u32,
    },
}

#[derive(Debug)]
pub struct For<'a> {
    /// What initialises the state. A numeric loop always has three.
    pub values: &'a [Expr<'a>],
    /// The hidden variables: three for a numeric loop, four for a generic one.
    pub state: Range<VariableId>,
    pub variables: Range<VariableId>,
    pub body: Block<'a>,
    /// Where `break` leads. The state is still in scope there.
    pub exit: LabelId,
    /// The line that stepping the loop belongs to.
    pub step_line: u32,
    pub do_line: u32,
    pub end_line: u32,
}

#[derive(Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    /// Where its value is asked for: usually just after it, but after the operator or comma that follows it, if one
    /// does. The reference compiles in one pass and fetches a variable or field only there, and its line numbers,
    /// which errors and hooks show, say so.
    pub place: Place,
}

#[derive(Debug)]
pub enum ExprKind<'a> {
    Constant(Constant),
    Variable(Slot),
    Vararg,
    Function(&'a mut Function<'a>),
    Table(&'a mut Table<'a>),
    Path(&'a mut Path<'a>),
    /// A call or `...`, cut to its first value.
    First(&'a mut Expr<'a>),
    Unary {
        op: UnaryOp,
        operand: &'a mut Expr<'a>,
        line: u32,
    },
    Chain(&'a mut Chain<'a>),
    Concat(&'a mut Concat<'a>),
    Logic(&'a mut Logic<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Constant {
    Nil,
    Bool(bool),
    Number(Number),
    String(StringId),
}

#[derive(Debug)]
pub struct Table<'a> {
    pub fields: &'a [Field<'a>],
    pub first_line: u32,
    pub last_line: u32,
}

#[derive(Debug)]
pub struct Field<'a> {
    /// `None` for a positional item.
    pub key: Option<Expr<'a>>,
    pub value: Expr<'a>,
}

/// An expression followed by indexings and calls. A global is the path `_ENV.name`.
#[derive(Debug)]
pub struct Path<'a> {
    pub base: Expr<'a>,
    /// At least one.
    pub suffixes: List<'a, Suffix<'a>>,
}

#[derive(Debug)]
pub enum Suffix<'a> {
    /// `place` is where the indexed value is asked for.
    Index {
        key: Expr<'a>,
        place: Place,
    },
    Call {
        method: Option<StringId>,
        arguments: &'a [Expr<'a>],
        callee_line: u32,
        line: u32,
    },
}

/// Operators that apply from left to right: `((first op a) op b) ...`.
#[derive(Debug)]
pub struct Chain<'a> {
    pub first: Expr<'a>,
    /// At least one.
    pub links: List<'a, Link<'a>>,
}

#[derive(Debug)]
pub struct Link<'a> {
    pub op: BinaryOp,
    pub operand: Expr<'a>,
    /// The line of the operator.
    pub line: u32,
}

#[derive(Debug)]
pub struct Concat<'a> {
    pub operands: List<'a, Expr<'a>>,
    /// The line of the last operator.
    pub line: u32,
}

/// Two or more operands, all joined by `or` or all by `and`.
#[derive(Debug)]
pub struct Logic<'a> {
    /// The truth that makes an operand the result: true for `or`.
    pub stops_on: bool,
    pub operands: List<'a, Expr<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Complement,
    Not,
    Length,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryOp {
    Arith(Arith),
    /// `a ~= b` is the relation `Eq` with `expected` false.
    Compare {
        relation: Relation,
        expected: bool,
    },
}

/// A binary operator on numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arith {
    Add,
    Sub,
    Mul,
    Mod,
    Pow,
    Div,
    FloorDiv,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Lt,
    Le,
    Gt,
    Ge,
}

impl<'a> Function<'a> {
    pub(super) fn new(arena: &'a Bump, first_line: u32) -> Self {
        Function {
            body: Block::default(),
            params: 0,
            is_vararg: false,
            variables: List::new_in(arena),
            upvalues: List::new_in(arena),
            label_levels: List::new_in(arena),
            goto_labels: List::new_in(arena),
            first_line,
            end: Place::default(),
            name: None,
            text: 0..0,
            text_line: 1,
            is_method: false,
            constants: List::new_in(arena),
        }
    }

    pub fn name_of(&self, slot: Slot) -> StringId {
        match slot {
            Slot::Local(id) => self.variables[id].name,
            Slot::Upvalue(index) => self.upvalues[usize::from(index)].name,
        }
    }
}

impl Constant {
    pub fn is_true(self) -> bool {
        !matches!(self, Constant::Nil | Constant::Bool(false))
    }
}

impl Expr<'_> {
    /// Whether it is a call or `...`, and so may have any number of values.
    pub fn is_multiple(&self) -> bool {
        matches!(self.kind, ExprKind::Vararg) || self.is_call()
    }

    pub fn is_call(&self) -> bool {
        matches!(&self.kind, ExprKind::Path(path) if matches!(path.suffixes.last(), Some(Suffix::Call { .. })))
    }

    pub fn constant(&self) -> Option<Constant> {
        match self.kind {
            ExprKind::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The string, if it is a constant one.
    pub fn string(&self) -> Option<StringId> {
        match self.constant()? {
            Constant::String(id) => Some(id),
            _ => None,
        }
    }

    /// Records where the value is asked for.
    pub(super) fn want_at(&mut self, place: Place) {
        self.place = place;
        if let ExprKind::Path(path) = &mut self.kind
            && let Some(Suffix::Index { place: last, .. }) = path.suffixes.last_mut()
        {
            *last = place;
        }
    }
}
