//! Traversal: the items `1..=len`, then item 0, then the slots, then the hash.

use super::Table;
use crate::runtime::{Error, Gc, Result, State, Tag, Value};

/// How far a traversal has got: the last key visited, as a part of the table and an index into it.
///
/// In the array it is the key itself, and 0 at the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(pub u64);

impl Position {
    pub const START: Position = Position(0);
    /// Plus the number of slots passed. Item 0 has been passed too.
    pub const SLOTS: u64 = 1 << 32;
    /// Plus the number of entries passed.
    pub const HASH: u64 = 2 << 32;
}

impl State {
    /// The first key with a value after `position`, with that value and its position.
    #[inline]
    pub fn next_after(&self, table: Gc<Table>, Position(mut position): Position) -> Option<(Position, Value, Value)> {
        if position < Position::SLOTS {
            if let Some(index) = table.item_after(position as usize) {
                return Some((Position(index as u64), (index as i64).into(), table.item_place(index).get()));
            }
            position = Position::SLOTS;
            let value = table.item_place(0).get();
            if !value.is_nil() {
                return Some((Position(position), 0.into(), value));
            }
        }
        if position < Position::HASH {
            let shape = &self.shapes[table.shape];
            for index in position as u32 as usize..shape.keys.len() {
                let value = table.slot(shape.slot_at(index)).get();
                if !value.is_nil() {
                    return Some((Position(Position::SLOTS + index as u64 + 1), shape.keys[index].into(), value));
                }
            }
            position = Position::HASH;
        }
        let mut extra = table.extra;
        let first = (position as u32).max(extra.first_live);
        for index in first..extra.count {
            let entry = extra.entry(index as usize);
            if entry.value_tag != Tag::Nil {
                if position == Position::HASH {
                    extra.first_live = index;
                }
                return Some((Position(Position::HASH + u64::from(index) + 1), entry.key(), entry.place().get()));
            }
        }
        None
    }

    /// The position of `key`. It is `hint` if that points at the key, though it may have come from another table.
    #[inline]
    pub fn position_of(&self, table: Gc<Table>, key: Value, hint: Position) -> Result<Position> {
        let index = (hint.0 as u32 as usize).wrapping_sub(1);
        let hinted = match hint.0 >> 32 {
            0 if index < table.len as usize => (hint.0 as i64).into(),
            1 => self.shapes[table.shape].keys.get(index).copied().into(),
            2 if index < table.extra.count as usize => table.extra.entry(index).key(),
            _ => Value::NIL,
        };
        if key.is_nil() {
            Ok(Position::START)
        } else if hinted.tag == key.tag && hinted.bits == key.bits {
            Ok(hint)
        } else {
            self.search_position(table, key)
        }
    }

    #[inline(never)]
    fn search_position(&self, table: Gc<Table>, key: Value) -> Result<Position> {
        let key = self.normal_key(key);
        let int = key.as_int();
        let shape = &self.shapes[table.shape];
        let position = if int == Some(0) {
            Position::SLOTS
        } else if table.item(int.unwrap_or(-1)).is_some() {
            key.bits
        } else if let Some(position) = key.as_str().and_then(|key| shape.position(key)) {
            Position::SLOTS + position as u64 + 1
        } else {
            let entry = table.extra.find(key).or_else(|| table.extra.find_dead(key).filter(|_| key.tag.is_object()));
            // Clearing items during a traversal shortens the array, and may leave the last key past its end.
            let was_item = int.is_some_and(|int| (1..i64::from(table.capacity)).contains(&int));
            match entry {
                Some(entry) => Position::HASH + table.extra.index_of(entry) as u64 + 1,
                None if was_item => key.bits,
                None => return Err(Error::runtime("invalid key to 'next'")),
            }
        };
        Ok(Position(position))
    }

    /// Lua's `next`.
    #[inline]
    pub fn next(&mut self, table: Gc<Table>, key: Value) -> Result<Option<(Value, Value)>> {
        let position = self.position_of(table, key, self.last_position)?;
        let Some((position, key, value)) = self.next_after(table, position) else { return Ok(None) };
        self.last_position = position;
        Ok(Some((key, value)))
    }
}

impl State {
    /// Every key and value of a table that does not change meanwhile.
    pub fn entries(&self, table: Gc<Table>) -> impl Iterator<Item = (Value, Value)> {
        let first = self.next_after(table, Position::START);
        std::iter::successors(first, move |&(position, ..)| self.next_after(table, position))
            .map(|(_, key, value)| (key, value))
    }
}
