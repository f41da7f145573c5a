//! Compiles table constructors.
//!
//! The leading named fields go into a template, so the table is born with its final shape and each of them is
//! stored without a lookup. Positional items gather in registers and are stored in batches.

use super::emit::{Count, encode};
use super::expression::Value;
use super::{Compiler, Register};
use crate::bytecode::{DATA_TEMPLATES, MAX_SHORT_STRING, MAX_TEMPLATE_FIELDS, Op, Template};
use crate::syntax::tree::{Constant, Field, Flat, Key, List, Table};

const BATCH: usize = 50;

impl Compiler<'_> {
    pub(super) fn push_table(&mut self, table: &Table) {
        let (fields, tail) = match table.fields.split_last() {
            Some((Field { key: Key::None, value }, others)) if value.is_multiple() => (others, Some(value)),
            _ => (table.fields, None),
        };
        let index = self.template(fields);
        let mut slots = 0..self.out.templates[index].fields.len();
        self.place.line = table.first_line;
        let register = self.push_with(|compiler, top| compiler.emit(Op::NewTable, top, 0, 0).d = index as i32);

        let (mut stored, mut waiting) = (0, 0);
        for (position, Field { key, value }) in fields.iter().enumerate() {
            let top = self.free;
            let key = match key {
                Key::String(name) => Value::Constant(Constant::String(*name)),
                Key::Other(key) => self.operand(key),
                Key::None => {
                    self.push(value);
                    waiting += 1;
                    if waiting == BATCH && position + 1 < table.fields.len() {
                        self.store_items(register, stored, Some(BATCH));
                        (stored, waiting) = (stored + BATCH, 0);
                    }
                    continue;
                }
            };
            let source = self.register(value);
            self.place = value.place;
            match slots.next().map(|slot| (slot, self.out.templates[index].fields[slot])) {
                Some((slot, name)) => self.emit(Op::InitField, source, register, slot).k = name.into(),
                None => self.set(Value::Register(register), key, source),
            }
            self.free = top;
        }

        if let Some(tail) = tail {
            self.push_results(tail, None);
        }
        self.place.line = table.last_line;
        if waiting > 0 || tail.is_some() {
            self.store_items(register, stored, tail.is_none().then_some(waiting));
        }
    }

    /// Each line but the first gets an instruction that does nothing, for hooks to see.
    pub(super) fn push_flat(&mut self, flat: &Flat) {
        self.place.line = flat.lines[0];
        let register = self.push_with(|compiler, top| compiler.emit(Op::NewData, top, 0, 0).d = flat.start as i32);
        for &line in &flat.lines[1..] {
            self.place.line = line;
            self.emit(Op::Move, register, register, 0);
        }
    }

    /// Stores the items that wait above a table, after the `stored` that it has.
    fn store_items(&mut self, table: Register, stored: usize, count: Count) {
        self.emit(Op::SetList, table, encode(count), 0).d = stored as i32 + 1;
        self.claim_to(table + 1);
    }

    /// Takes names up to the first key that is computed or repeated, since that one may overwrite a field.
    /// Returns the template's index.
    fn template(&mut self, fields: &[Field]) -> usize {
        let (mut names, templates) = (List::new_in(self.arena), &mut self.out.templates);
        for field in fields.iter().filter(|field| !field.is_item()).take(MAX_TEMPLATE_FIELDS) {
            match field.key {
                Key::String(name) if self.strings.get(name).len() <= MAX_SHORT_STRING && !names.contains(&name) => {
                    names.push(name)
                }
                _ => break,
            }
        }
        let items = fields.iter().filter(|field| field.is_item()).count() as u32;
        // The records of a data file are mostly alike, and share a template.
        let mut recent = (DATA_TEMPLATES..templates.len()).rev().take(32);
        // Comparing slices would call `memcmp`, which is very slow for empty ones.
        let is_same = |known: &Template| known.items == items && known.fields.iter().eq(&names);
        recent.find(|&index| is_same(&templates[index])).unwrap_or_else(|| {
            templates.push(Template { fields: names[..].into(), items });
            templates.len() - 1
        })
    }
}
