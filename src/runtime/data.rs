//! Builds the tables of a constructor that the parser has kept as [`Data`](crate::syntax::Data).

use super::{Gc, Proto, Result, State, Table, Value};
use crate::bytecode::MAX_TEMPLATE_FIELDS;
use crate::syntax::Part;

type Parts<'a> = std::slice::Iter<'a, Part>;

impl State {
    /// The table whose first part is at `start` in the data of `proto`'s chunk.
    pub fn build_data(&mut self, proto: Gc<Proto>, start: usize) -> Result<Value> {
        self.next_value(&proto, &mut proto.chunk.data.parts[start..].iter())
    }

    #[inline(always)]
    fn next_value(&mut self, proto: &Proto, parts: &mut Parts) -> Result<Value> {
        Ok(match parts.next() {
            Some(&Part::Bool(truth)) => truth.into(),
            Some(&Part::Int(int)) => i64::from(int).into(),
            Some(&Part::Number(index)) => proto.chunk.data.numbers[index as usize].into(),
            Some(&Part::String(id)) => self.constant(&proto.chunk, proto.strings, id)?.into(),
            Some(&Part::Table { items, names }) => self.next_table(proto, parts, items as usize, names.into())?.into(),
            part => unreachable!("{part:?} is no value"),
        })
    }

    fn next_table(&mut self, proto: &Proto, parts: &mut Parts, items: usize, names: usize) -> Result<Gc<Table>> {
        let table = self.new_table(names.min(MAX_TEMPLATE_FIELDS), items);
        if items > 0 {
            table.reserve(&mut self.heap, items + 1)?;
        }
        loop {
            let key = match parts.as_slice()[0] {
                Part::End => {
                    parts.next();
                    return Ok(table);
                }
                Part::Name(id) => {
                    parts.next();
                    self.constant(&proto.chunk, proto.strings, id)?.into()
                }
                Part::Key => {
                    parts.next();
                    self.next_value(proto, parts)?
                }
                _ => Value::from(table.length() + 1),
            };
            let value = self.next_value(proto, parts)?;
            match (key.as_int(), key.as_str().filter(|name| name.is_short())) {
                (Some(index), _) => table.set_int(&mut self.heap, index, value)?,
                (_, Some(name)) if self.try_add_field(table, name, value) => {}
                (_, Some(name)) => self.raw_set_field(table, name, value)?,
                _ => self.raw_set(table, key, value)?,
            }
        }
    }
}
