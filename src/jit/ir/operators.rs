//! The machine-level operators that the IR and the back ends share, and what each computes.
//!
//! Every value is 64 bits. A float is passed here as its bits.

/// What kind of register a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Int,
    Float,
}

macro_rules! operators {
    ($(#[$doc:meta])* $type:ident { $($(#[$each:meta])* $name:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type { $($(#[$each])* $name),* }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$name),*];
        }
    };
}

operators! {
    /// Integer operators wrap around.
    Binary {
        Add, Sub, Mul, And, Or, Xor,
        /// The three shifts take a count from 0 to 63.
        Shl, Shr, Sar,
        /// `left + 8 * right`.
        AddWords,
        /// The top half of the unsigned product.
        MulHigh,
        /// Unsigned, and never by 0.
        Div,
        Min, Max,
        FAdd, FSub, FMul, FDiv,
        /// These two give `left` if it is strictly less, or greater, and in every other case `right`.
        FMin, FMax,
    }
}

operators! {
    Unary {
        FNeg, FAbs, FSqrt,
        /// These two are only used where the back end says that it can round.
        FFloor, FCeil,
        /// Rounds towards 0. The operand is within the range of an integer.
        ToInt,
        ToFloat,
        /// These two move the bits unchanged.
        AsInt, AsFloat,
    }
}

operators! {
    /// A comparison. Each is next to its opposite.
    Cond {
        Eq, Ne, Lt, Ge, Le, Gt,
        /// These four are unsigned.
        Below, NotBelow, NotAbove, Above,
        /// Whether `left & right` is 0.
        Clear, NotClear,
        /// With a NaN, the first of each of these pairs is false and the second true.
        FEq, FNe, FLt, FNotLt, FLe, FNotLe,
    }
}

operators! {
    /// The size of a memory access. Loads extend it to 64 bits, with zeros but for `I32`.
    Width { U8, U32, I32, U64 }
}

impl Binary {
    pub fn class(self) -> Class {
        if self >= Binary::FAdd { Class::Float } else { Class::Int }
    }

    /// Float operators are not counted: which NaN they give depends on the order.
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | MulHigh | Min | Max)
    }

    pub fn apply(self, left: u64, right: u64) -> u64 {
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        match self {
            Binary::Add => left.wrapping_add(right),
            Binary::Sub => left.wrapping_sub(right),
            Binary::Mul => left.wrapping_mul(right),
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::Xor => left ^ right,
            Binary::Shl => left.wrapping_shl(right as u32),
            Binary::Shr => left.wrapping_shr(right as u32),
            Binary::Sar => (left as i64).wrapping_shr(right as u32) as u64,
            Binary::AddWords => left.wrapping_add(right.wrapping_mul(8)),
            Binary::MulHigh => ((u128::from(left) * u128::from(right)) >> 64) as u64,
            Binary::Div => left.checked_div(right).unwrap_or(0),
            Binary::Min => (left as i64).min(right as i64) as u64,
            Binary::Max => (left as i64).max(right as i64) as u64,
            Binary::FAdd => (x + y).to_bits(),
            Binary::FSub => (x - y).to_bits(),
            Binary::FMul => (x * y).to_bits(),
            Binary::FDiv => (x / y).to_bits(),
            Binary::FMin if x < y => left,
            Binary::FMax if x > y => left,
            Binary::FMin | Binary::FMax => right,
        }
    }
}

impl Unary {
    pub fn operand(self) -> Class {
        if matches!(self, Unary::ToFloat | Unary::AsFloat) { Class::Int } else { Class::Float }
    }

    pub fn result(self) -> Class {
        if matches!(self, Unary::ToInt | Unary::AsInt) { Class::Int } else { Class::Float }
    }

    pub fn apply(self, bits: u64) -> u64 {
        let float = f64::from_bits(bits);
        match self {
            Unary::FNeg => (-float).to_bits(),
            Unary::FAbs => float.abs().to_bits(),
            Unary::FSqrt => float.sqrt().to_bits(),
            Unary::FFloor => float.floor().to_bits(),
            Unary::FCeil => float.ceil().to_bits(),
            Unary::ToInt => float as i64 as u64,
            Unary::ToFloat => (bits as i64 as f64).to_bits(),
            Unary::AsInt | Unary::AsFloat => bits,
        }
    }
}

impl Cond {
    pub fn class(self) -> Class {
        if self >= Cond::FEq { Class::Float } else { Class::Int }
    }

    pub fn opposite(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }

    /// This, or if `holds` is false its opposite.
    pub fn when(self, holds: bool) -> Cond {
        if holds { self } else { self.opposite() }
    }

    /// The integer comparison that says the same of swapped operands.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        let pairs = [(Lt, Gt), (Le, Ge), (Below, Above), (NotBelow, NotAbove)];
        pairs.into_iter().find_map(|(a, b)| (self == a).then_some(b).or((self == b).then_some(a))).unwrap_or(self)
    }

    pub fn holds(self, left: u64, right: u64) -> bool {
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        match self {
            Cond::Eq => left == right,
            Cond::Lt => (left as i64) < right as i64,
            Cond::Le => left as i64 <= right as i64,
            Cond::Below => left < right,
            Cond::NotAbove => left <= right,
            Cond::Clear => left & right == 0,
            Cond::FEq => x == y,
            Cond::FLt => x < y,
            Cond::FLe => x <= y,
            _ => !self.opposite().holds(left, right),
        }
    }
}

impl Width {
    pub fn bytes(self) -> i32 {
        match self {
            Width::U8 => 1,
            Width::U32 | Width::I32 => 4,
            Width::U64 => 8,
        }
    }
}
