//! The instruction set: each opcode is declared once, with its operands and its family.
//!
//! An instruction is 16 bytes wide. That is roomy, and the room is the point: constants, inline caches, hot
//! counters and call-site records live in the instruction itself, so the interpreter needs no constant table and
//! a handler reads one cache line.
//!
//! ```text
//!   0    1   2   3   4           8                       16
//!   | op | a | b | c |     d     |           k           |
//! ```
//!
//! `R[x]` is a register of the running frame and `U[x]` the value of an upvalue. A jump adds `d` to the address
//! of the jumping instruction.

pub use crate::syntax::tree::{Arith, Relation};

/// A count of arguments, results or live registers that is known only at run time: "up to the top of the stack".
pub const MULTI: u8 = 255;
/// The most registers that a function may use.
pub const MAX_REGISTERS: usize = 254;
/// Strings up to this length are interned, and only they can be the constant key of an instruction.
pub const MAX_SHORT_STRING: usize = 40;
/// The most named fields that a [`Template`](super::Template) holds.
pub const MAX_TEMPLATE_FIELDS: usize = 64;

/// One instruction. Fields that its opcode does not name are zero, and belong to the runtime.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Instr {
    pub op: Op,
    pub a: u8,
    pub b: u8,
    pub c: u8,
    pub d: i32,
    pub k: u64,
}

impl Instr {
    pub const fn new(op: Op, a: u8, b: u8, c: u8) -> Instr {
        Instr { op, a, b, c, d: 0, k: 0 }
    }
}

/// What a field of an instruction holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Nothing.
    No,
    /// A register that is written.
    Out,
    /// A register that is read.
    In,
    /// The first of a run of registers, which the opcode's comment describes.
    Run,
    /// The index of an upvalue.
    Up,
    /// A count, a flag or an index.
    Num,
    /// The distance of a jump.
    To,
    /// An integer constant.
    Int,
    /// The bits of a float constant.
    Flt,
    /// An index into the chunk's strings, which loading replaces with the string's address.
    Str,
}

/// Groups opcodes that differ only in where their operands come from, so that slow paths handle each group once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Other,
    /// `R[a] = table[key]`.
    Get,
    /// `table[key] = R[a]`.
    Set,
    /// `R[a] = R[b] op R[c]`, or `R[b] op k`. With a constant, `c` is 1 if the source had it on the left.
    Binary(Arith),
    /// Jumps if `(R[a] relation R[b]) == c`, or the same with `k` for `R[b]`.
    Branch(Relation),
    /// `R[a] = (R[b] relation R[c]) == d`.
    Compare(Relation),
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident [$($operand:ident)*] $($family:expr)?;)*) => {
        /// An opcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $name),* }

        impl Op {
            /// Every opcode, by its number.
            pub const ALL: &[Op] = &[$(Op::$name),*];

            /// What `a`, `b`, `c`, `d` and `k` hold.
            #[inline(always)]
            pub const fn operands(self) -> [Operand; 5] {
                const TABLE: &[[Operand; 5]] = &[$([$(Operand::$operand),*]),*];
                TABLE[self as usize]
            }

            #[inline(always)]
            pub const fn family(self) -> Family {
                use {Arith::*, Family::*, Relation::*};
                const TABLE: &[Family] = &[$([$($family,)? Other][0]),*];
                TABLE[self as usize]
            }
        }
    };
}

opcodes! {
    /// Starts every function without `...`: it has `a` parameters and `b` registers.
    Enter [Num Num No No No];
    /// Starts every function with `...`, with the same operands.
    EnterVararg [Num Num No No No];

    Move [Out In No No No];
    /// Sets `b` registers to nil.
    LoadNil [Run Num No No No];
    /// `R[a] = b != 0`.
    LoadBool [Out Num No No No];
    LoadInt [Out No No No Int];
    LoadFloat [Out No No No Flt];
    LoadStr [Out No No No Str];

    /// Moves `R[a]` into a new cell and leaves the cell there. `d` indexes the function's captured variables.
    NewCell [Run No No Num No];
    /// Reads the cell in `R[b]`, of captured variable `d`.
    GetCell [Out In No Num No];
    /// Writes `R[a]` to the cell in `R[b]`, of captured variable `d`.
    SetCell [In In No Num No];
    GetUpvalue [Out Up No No No];
    SetUpvalue [In Up No No No];
    /// Makes a closure of child function `d`.
    Closure [Out No No Num No];

    /// `U[b][k]`, for `_ENV` or any other upvalue.
    GetGlobal [Out Up No No Str] Get;
    GetField [Out In No No Str] Get;
    GetItem [Out In No No Int] Get;
    GetIndex [Out In In No No] Get;
    /// Like `GetField`, and also `R[a+1] = R[b]`.
    GetMethod [Out In No No Str] Get;
    SetGlobal [In Up No No Str] Set;
    SetField [In In No No Str] Set;
    SetItem [In In No No Int] Set;
    SetIndex [In In In No No] Set;

    /// Makes a table from template `d`, with the template's fields present and nil.
    NewTable [Out No No Num No];
    /// Builds the whole table that starts at part `d` of the chunk's data.
    NewData [Out No No Num No];
    /// Stores `R[a]` in field `c` of the template of the table under construction in `R[b]`. `k` is its key.
    InitField [In In Num No Str];
    /// Stores the `b` (or `MULTI`) registers after `R[a]` in that table, from index `d` on.
    SetList [Run Num No Num No];
    /// Stands for the second argument of a call written `setmetatable(x, {__index = e})`, with the function in
    /// `R[a]` and `e` in `R[a+2]`. Replaces `e` with that table, or with a token for it that `setmetatable` takes.
    ClassLiteral [Run No No No No];

    Add [Out In In No No] Binary(Add);
    Sub [Out In In No No] Binary(Sub);
    Mul [Out In In No No] Binary(Mul);
    Mod [Out In In No No] Binary(Mod);
    Pow [Out In In No No] Binary(Pow);
    Div [Out In In No No] Binary(Div);
    FloorDiv [Out In In No No] Binary(FloorDiv);
    And [Out In In No No] Binary(And);
    Or [Out In In No No] Binary(Or);
    Xor [Out In In No No] Binary(Xor);
    Shl [Out In In No No] Binary(Shl);
    Shr [Out In In No No] Binary(Shr);
    AddInt [Out In Num No Int] Binary(Add);
    SubInt [Out In No No Int] Binary(Sub);
    MulInt [Out In Num No Int] Binary(Mul);
    /// `k` is positive.
    ModInt [Out In No No Int] Binary(Mod);
    DivInt [Out In No No Int] Binary(Div);
    /// `k` is positive.
    FloorDivInt [Out In No No Int] Binary(FloorDiv);
    AndInt [Out In Num No Int] Binary(And);
    OrInt [Out In Num No Int] Binary(Or);
    XorInt [Out In Num No Int] Binary(Xor);
    /// `k` is from 0 to 63.
    ShlInt [Out In No No Int] Binary(Shl);
    /// `k` is from 0 to 63.
    ShrInt [Out In No No Int] Binary(Shr);
    AddFloat [Out In Num No Flt] Binary(Add);
    SubFloat [Out In No No Flt] Binary(Sub);
    MulFloat [Out In Num No Flt] Binary(Mul);
    DivFloat [Out In No No Flt] Binary(Div);

    Negate [Out In No No No];
    Complement [Out In No No No];
    Not [Out In No No No];
    Length [Out In No No No];
    /// Joins the `c` registers from `R[b]` on. They are the topmost live temporaries, and may be overwritten.
    Concat [Out Run Num No No];
    IsEq [Out In In Num No] Compare(Eq);
    IsLt [Out In In Num No] Compare(Lt);
    IsLe [Out In In Num No] Compare(Le);

    /// Jumps forward. Every conditional jump goes forward too: only `Loop`, `ForLoop` and `IterLoop` go back.
    Jump [No No No To No];
    /// Jumps if the truth of `R[a]` is `c`.
    JumpIf [In No Num To No];
    /// Jumps if `(R[a] == [nil, false, true][b]) == c`.
    JumpIs [In Num Num To No];
    JumpEq [In In Num To No] Branch(Eq);
    JumpLt [In In Num To No] Branch(Lt);
    JumpLe [In In Num To No] Branch(Le);
    /// `k` is a short string.
    JumpEqStr [In No Num To Str] Branch(Eq);
    /// In this and the next four, `k` fits in 32 bits, so it is exact as a float.
    JumpEqInt [In No Num To Int] Branch(Eq);
    JumpLtInt [In No Num To Int] Branch(Lt);
    JumpLeInt [In No Num To Int] Branch(Le);
    JumpGtInt [In No Num To Int] Branch(Gt);
    JumpGeInt [In No Num To Int] Branch(Ge);
    JumpLtFloat [In No Num To Flt] Branch(Lt);
    JumpLeFloat [In No Num To Flt] Branch(Le);
    JumpGtFloat [In No Num To Flt] Branch(Gt);
    JumpGeFloat [In No Num To Flt] Branch(Ge);

    /// The back edge of `while`, `repeat` and `goto`.
    Loop [No No No To No];
    /// Starts a numeric `for` whose start, limit and step are in `R[a..a+3]`: sets `R[a+3]` and goes on, or jumps
    /// to just past the `ForLoop`. `k` is the step if that is an integer constant, else 0.
    ForPrep [Run No No To Int];
    /// Steps the loop and jumps back to just past its `ForPrep`, or falls through.
    ForLoop [Run No No To No];
    /// Starts a generic `for` whose four state values are in `R[a..a+4]`, and jumps to its `IterCall`.
    IterPrep [Run No No To No];
    /// Calls the iterator, in a frame at `R[a+4]`, for `c` results there. `IterLoop` follows it.
    IterCall [Run No Num No No];
    /// Unless `R[a+4]` is nil, copies it to `R[a+2]` and jumps back to just past the `IterPrep`.
    IterLoop [Run No No To No];

    /// Calls `R[a]` with `b` arguments for `c` results, which land from `R[a]` on. Either count may be `MULTI`.
    Call [Run Num Num No No];
    /// Like `Call` with `c` as `MULTI`, and followed by a `Return` of those results, which only runs if the
    /// callee is a library function.
    TailCall [Run Num Num No No];
    /// Returns `b` (or `MULTI`) values. A function with `...` uses no other kind of return.
    Return [Run Num No No No];
    Return0 [No No No No No];
    Return1 [In No No No No];
    /// Copies `c` (or `MULTI`) values of `...`. `b` is 1 in a call written `select(x, ...)` that is for one result.
    /// If that is what it seems, it becomes `select(1, value)`, and only that value is copied.
    Vararg [Run Num Num No No];

    /// Registers the `<close>` variable in `R[a]`, before any `NewCell` for it.
    MarkClose [In No No No No];
    /// Closes one variable: a `<close>` local (perhaps in a cell) or the fourth state value of a generic `for`.
    /// Every way out of its scope but an error passes one of these, innermost variable first.
    Close [In No No No No];

    /// Starts a library function that is made of the opcodes below, which the compiler never emits. It has at
    /// least `a` arguments, or raises an error, and `b` registers.
    EnterLibrary [Num Num No No No];
    /// Calls `R[a]` like `Call`. An error continues two instructions on. `a` is 1 if `R[0]` is a message handler.
    ProtectedCall [Run Num Num No No];
    /// Returns true, then the values from `R[a]` to the top.
    ReturnTrue [Run No No No No];
    /// Closes what an error left open, then returns false and the error in `R[a]`.
    Unwind [Run No No No No];
    /// Resumes the coroutine in `R[0]`, or with `b` set in `U[0]`. What it yields lands from `R[a]` on.
    Resume [Run Num Num No No];
    /// Yields the frame's arguments. The next resume's arguments land from `R[0]` on.
    Yield [Run No Num No No];
    /// The call site below a coroutine's first frame; it is never executed.
    CoroutineBase [No No Num No No];
    /// The call site of a call made from Rust; it is never executed.
    HostCall [No No Num No No];
}

impl Op {
    /// Whether it calls a function that returns straight to the next instruction.
    #[inline(always)]
    pub const fn is_call(self) -> bool {
        matches!(self, Op::Call | Op::TailCall | Op::IterCall | Op::ProtectedCall)
    }

    pub const fn is_return(self) -> bool {
        matches!(self, Op::Return | Op::Return0 | Op::Return1)
    }

    /// Whether it is one of the jumps that go back.
    #[inline(always)]
    pub const fn is_back_edge(self) -> bool {
        matches!(self, Op::Loop | Op::ForLoop | Op::IterLoop)
    }
}
