//! The tree that the parser builds, with names and labels resolved and constants folded.
//!
//! What the grammar repeats is a list here: `a + b + c` is one [`Chain`] and `a.b(c).d` is one [`Path`]. The tree
//! is thus only as deep as the source is nested, which the parser limits, and walking it by recursion is safe.
//!
//! Each function has a tree of its own, in an arena that is used again as soon as that function is compiled. So trees
//! stay in the processor's cache, however long the chunk is. An arena runs no destructors: no node may own memory.

use super::{Number, StringId};
use std::ops::Range;

/// A list in the arena that may still grow.
pub type List<'a, T> = bumpalo::collections::Vec<'a, T>;

/// An expression in the arena. The parser's functions return these, which fit in a register.
pub type Node<'a> = &'a mut Expr<'a>;

/// An index into [`Declarations::variables`].
pub type VariableId = usize;
/// An index into [`Declarations::label_levels`].
pub type LabelId = usize;

#[derive(Debug)]
pub struct Function<'a, 'd> {
    pub body: Block<'a>,
    pub declared: &'d Declarations,
    /// Its `end`, or the last token of a main chunk.
    pub end: Place,
    /// Its text, from the opening parenthesis to `end`. For a main chunk, the whole source.
    pub text: Range<usize>,
    /// The line on which that text starts.
    pub text_line: u32,
    /// Whether it has an implicit `self`.
    pub is_method: bool,
}

/// What the parser gathers about a function on its way through it.
#[derive(Debug, Default)]
pub struct Declarations {
    pub first_line: u32,
    /// The first variables are the parameters.
    pub params: usize,
    pub is_vararg: bool,
    /// How many functions stand directly in it.
    pub children: usize,
    /// The locals that need a register, in order of declaration.
    pub variables: Vec<Variable>,
    /// In order of first mention.
    pub upvalues: Vec<Upvalue>,
    /// The compile-time constants of enclosing functions that it uses.
    pub constants: Vec<(StringId, Constant)>,
    /// How many variables are in scope at each label.
    pub label_levels: Vec<usize>,
    /// The label that each `goto` and `break` leads to.
    pub goto_labels: Vec<LabelId>,
}

/// What stays of a function in the tree of the one around it.
#[derive(Debug)]
pub struct Closure<'a> {
    /// How many functions of that one come before it.
    pub index: usize,
    pub name: Option<StringId>,
    pub upvalues: &'a [Upvalue],
    pub end: Place,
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
    /// A [`VariableId`], made narrow to keep expressions small.
    Local(u32),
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
        values: &'a [Node<'a>],
        end: Place,
    },
    LocalFunction {
        variable: VariableId,
        function: Node<'a>,
    },
    Assign {
        targets: &'a [Node<'a>],
        values: &'a [Node<'a>],
        end: Place,
    },
    Call(Node<'a>),
    Return {
        values: &'a [Node<'a>],
        line: u32,
    },
    Do(Block<'a>),
    If {
        arms: &'a [(Node<'a>, Block<'a>)],
        otherwise: Option<Block<'a>>,
    },
    While {
        condition: Node<'a>,
        body: Block<'a>,
        exit: LabelId,
    },
    Repeat {
        body: Block<'a>,
        condition: Node<'a>,
        exit: LabelId,
    },
    NumericFor(&'a mut For<'a>),
    GenericFor(&'a mut For<'a>),
    /// A `goto` or a `break`. `index` is for [`Declarations::goto_labels`].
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
    pub values: &'a [Node<'a>],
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
    Function(&'a mut Closure<'a>),
    Table(&'a mut Table<'a>),
    Flat(&'a mut Flat<'a>),
    Path(&'a mut Path<'a>),
    /// A call or `...`, cut to its first value.
    First(Node<'a>),
    Unary(&'a mut Unary<'a>),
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

/// A constructor that is kept as [`Data`](super::Data).
#[derive(Debug)]
pub struct Flat<'a> {
    /// The index of its first part.
    pub start: usize,
    /// The lines on which it would have had code. There is at least one.
    pub lines: &'a [u32],
}

#[derive(Debug)]
pub struct Field<'a> {
    pub key: Key<'a>,
    pub value: Node<'a>,
}

#[derive(Debug)]
pub enum Key<'a> {
    /// The field is a positional item.
    None,
    String(StringId),
    Other(Node<'a>),
}

#[derive(Debug)]
pub struct Unary<'a> {
    pub op: UnaryOp,
    pub operand: Node<'a>,
    pub line: u32,
}

/// An expression followed by indexings and calls. A global is the path `_ENV.name`.
#[derive(Debug)]
pub struct Path<'a> {
    pub base: Node<'a>,
    /// At least one.
    pub suffixes: List<'a, Suffix<'a>>,
}

#[derive(Debug)]
pub enum Suffix<'a> {
    /// `place` is where the indexed value is asked for.
    Index {
        key: Node<'a>,
        place: Place,
    },
    Call {
        method: Option<StringId>,
        arguments: &'a [Node<'a>],
        callee_line: u32,
        line: u32,
    },
}

/// Operators that apply from left to right: `((first op a) op b) ...`.
#[derive(Debug)]
pub struct Chain<'a> {
    pub first: Node<'a>,
    /// At least one.
    pub links: List<'a, Link<'a>>,
}

#[derive(Debug)]
pub struct Link<'a> {
    pub op: BinaryOp,
    pub operand: Node<'a>,
    /// The line of the operator.
    pub line: u32,
}

#[derive(Debug)]
pub struct Concat<'a> {
    pub operands: List<'a, Node<'a>>,
    /// The line of the last operator.
    pub line: u32,
}

/// Two or more operands, all joined by `or` or all by `and`.
#[derive(Debug)]
pub struct Logic<'a> {
    /// The truth that makes an operand the result: true for `or`.
    pub stops_on: bool,
    pub operands: List<'a, Node<'a>>,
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

impl Declarations {
    /// Makes it that of a function that has just begun, and keeps the room of its lists.
    pub(super) fn restart(&mut self, first_line: u32) {
        (self.first_line, self.params, self.is_vararg, self.children) = (first_line, 0, false, 0);
        self.variables.clear();
        self.upvalues.clear();
        self.constants.clear();
        self.label_levels.clear();
        self.goto_labels.clear();
    }

    pub fn attribute_of(&self, slot: Slot) -> Attribute {
        match slot {
            Slot::Local(id) => self.variables[id as usize].attribute,
            Slot::Upvalue(index) => self.upvalues[usize::from(index)].attribute,
        }
    }

    pub fn name_of(&self, slot: Slot) -> StringId {
        match slot {
            Slot::Local(id) => self.variables[id as usize].name,
            Slot::Upvalue(index) => self.upvalues[usize::from(index)].name,
        }
    }
}

impl Field<'_> {
    pub fn is_item(&self) -> bool {
        matches!(self.key, Key::None)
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
