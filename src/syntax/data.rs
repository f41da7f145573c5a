//! Table constructors that hold nothing but constants and more such constructors, in a flat form.
//!
//! A data file is one of these with millions of parts. As a tree and then as code, each part would take a hundred
//! bytes and be handled four times. Here it takes eight, and one instruction builds the whole table.

use super::{Number, StringId};

/// The flat constructors of one chunk, each from its `Table` to its `End`.
#[derive(Debug, Default)]
pub struct Data {
    pub parts: Vec<Part>,
    /// The numbers that do not fit in a part.
    pub numbers: Vec<Number>,
}

/// Between `Table` and `End`, a value is the next positional item unless `Name` or `Key` comes before it.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Bool(bool),
    Int(i32),
    /// An index into [`Data::numbers`].
    Number(u32),
    String(StringId),
    /// How many positional items and, up to 255, how many named fields it has.
    Table {
        items: u32,
        names: u8,
    },
    End,
    /// The next value has this key.
    Name(StringId),
    /// The next value is a number, and the key of the one after it.
    Key,
}

impl Data {
    pub(super) fn push_number(&mut self, number: Number) {
        let part = match number {
            Number::Int(int) if i32::try_from(int).is_ok() => Part::Int(int as i32),
            _ => {
                self.numbers.push(number);
                Part::Number(self.numbers.len() as u32 - 1)
            }
        };
        self.parts.push(part);
    }

    /// Moves it out, without its spare room.
    pub fn take(&mut self) -> Data {
        self.parts.shrink_to_fit();
        self.numbers.shrink_to_fit();
        std::mem::take(self)
    }

    /// The bytes that it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.parts[..]) + size_of_val(&self.numbers[..])
    }
}
