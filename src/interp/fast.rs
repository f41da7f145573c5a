//! What the dispatch loop's fast paths are made of: inline caches, array accesses and plain comparisons. Each gives
//! nothing, and changes nothing, where the slow path is needed.

use crate::runtime::table::Position;
use crate::runtime::{Builtin, Cell, Closure, Event, Gc, Pc, ShapeId, Slot, SlotId, State, Str, Table, Tag, Value};

/// Has the compiler lay out the branch that calls this off the straight path.
#[cold]
#[inline(always)]
pub(super) fn rarely() {}

#[inline(always)]
pub(super) fn closure_at(base: Slot) -> Gc<Closure> {
    Gc::from_bits(base.below(1).bits())
}

#[inline(always)]
pub(super) fn upvalue(base: Slot, index: u8) -> Gc<Cell> {
    *closure_at(base).upvalue(index.into())
}

/// The slot that an instruction's inline cache names, if the table has the cached shape.
#[inline(always)]
fn cached_slot(pc: Pc, table: Gc<Table>) -> Option<SlotId> {
    (table.shape.0 == pc.d as u32).then_some(SlotId((pc.k >> 48) as u16))
}

#[inline(always)]
fn fill_cache(mut pc: Pc, shape: ShapeId, slot: SlotId) {
    (pc.d, pc.k) = (shape.0 as i32, pc.string().bits() | u64::from(slot.0) << 48);
}

#[inline(always)]
pub(super) fn get_field(state: &mut State, pc: Pc, table: Gc<Table>) -> Option<Value> {
    if let Some(slot) = cached_slot(pc, table) {
        let value = table.slot(slot).get();
        if !value.is_nil() || !table.shape.has(ShapeId::HAS_META) {
            return Some(value);
        }
    }
    rarely();
    get_uncached_field(state, pc, table)
}

#[inline(never)]
fn get_uncached_field(state: &mut State, pc: Pc, table: Gc<Table>) -> Option<Value> {
    pc.note_shape(table.shape);
    let value = state.cached_field(table, pc.string());
    let entry = state.fields.entry(table.shape, pc.string());
    if entry.own != SlotId::NONE && entry.shape == table.shape && entry.key == pc.string().bits() {
        fill_cache(pc, table.shape, entry.own);
    }
    value
}

#[inline(always)]
pub(super) fn set_field(state: &mut State, pc: Pc, table: Gc<Table>, value: Value) -> bool {
    if let Some(slot) = cached_slot(pc, table)
        && (!table.slot(slot).get().is_nil() || !table.shape.has(ShapeId::HAS_META))
    {
        table.slot(slot).set(value);
        state.heap.barrier(table.into(), value);
        return true;
    }
    rarely();
    set_uncached_field(state, pc, table, value)
}

#[inline(never)]
fn set_uncached_field(state: &mut State, pc: Pc, table: Gc<Table>, value: Value) -> bool {
    let (shape, key) = (table.shape, pc.string());
    pc.note_shape(shape);
    if state.try_add_field(table, key, value) {
        return true;
    }
    let Some(slot) = state.own_slot(shape, key) else { return false };
    let plain = (!shape.has(ShapeId::WATCHED) || state.is_freely_writable(shape, key))
        && (!table.slot(slot).get().is_nil() || state.lacks(table, Event::NewIndex));
    if plain {
        fill_cache(pc, shape, slot);
        table.slot(slot).set(value);
        state.heap.barrier(table.into(), value);
    }
    plain
}

#[inline(always)]
pub(super) fn get_item(table: Gc<Table>, key: i64) -> Option<Value> {
    if let Some(value) = table.item(key).map(|place| place.get())
        && !value.is_nil()
    {
        return Some(value);
    }
    rarely();
    let value = table.get_int(key);
    (!value.is_nil() || !table.shape.has(ShapeId::HAS_META)).then_some(value)
}

#[inline(never)]
pub(super) fn get_key(state: &mut State, table: Gc<Table>, key: Value) -> Option<Value> {
    let value = state.raw_get(table, key);
    (!value.is_nil() || !table.shape.has(ShapeId::HAS_META)).then_some(value)
}

#[inline(always)]
pub(super) fn set_item(state: &mut State, table: Gc<Table>, key: i64, value: Value) -> bool {
    let is_plain = || {
        rarely();
        !table.shape.has(ShapeId::HAS_META)
    };
    match table.item(key) {
        Some(place) if !place.get().is_nil() || is_plain() && key != 0 => {
            place.set(value);
            if value.is_nil() {
                rarely();
                table.note_removal();
            }
        }
        None if is_plain() && key == table.length() + 1 && table.try_push(value) => {}
        _ => return false,
    }
    state.heap.barrier(table.into(), value);
    true
}

/// Both operands as floats, if they are numbers.
#[inline(always)]
pub(super) fn floats(left: Slot, right: Slot) -> Option<(f64, f64)> {
    Some((float(left)?, float(right)?))
}

#[inline(always)]
pub(super) fn float(slot: Slot) -> Option<f64> {
    if slot.tag() == Tag::Float {
        return Some(f64::from_bits(slot.bits()));
    }
    rarely();
    (slot.tag() == Tag::Int).then(|| slot.bits() as i64 as f64)
}

/// `left == right`, where that is plain to see.
#[inline(always)]
pub(super) fn equal(left: Value, right: Value) -> Option<bool> {
    if left.tag != right.tag {
        return (left.as_number().is_none() || right.as_number().is_none()).then_some(false);
    }
    match left.tag {
        Tag::Nil | Tag::False | Tag::True => Some(true),
        Tag::Float => Some(f64::from_bits(left.bits) == f64::from_bits(right.bits)),
        _ if left.bits == right.bits => Some(true),
        Tag::Str => Gc::<Str>::from_bits(left.bits).is_short().then_some(false),
        Tag::Table => {
            let [left, right] =
                [left, right].map(|table| Gc::<Table>::from_bits(table.bits).shape.has(ShapeId::HAS_META));
            (!left && !right).then_some(false)
        }
        Tag::Userdata => None,
        _ => Some(false),
    }
}

/// One step of a generic `for` over `next`, with its state from `first` on. Says whether it could be done here.
#[inline(always)]
pub(super) fn step_pairs(state: &State, first: Slot, table: Gc<Table>) -> bool {
    let (cursor, key) = (first.at(3u8), first.at(2u8).get());
    let hint = match cursor.tag() {
        Tag::Cursor => Position(cursor.bits()),
        Tag::Nil => Position::START,
        _ => return false,
    };
    let Ok(position) = state.position_of(table, key, hint) else { return false };
    let (position, key, value) = state.next_after(table, position).unwrap_or((position, Value::NIL, Value::NIL));
    cursor.set(Value::new(Tag::Cursor, position.0));
    first.at(4u8).set(key);
    first.at(5u8).set(value);
    true
}

/// If the `Vararg` at `pc` is to copy only the value that `select` will pick: which, counted from 0.
#[inline(always)]
pub fn selected(state: &State, pc: Pc, base: Slot) -> Option<usize> {
    let function = (pc.b != 0 && state.thread.hook.is_none()).then(|| base.at(pc.a - 2))?;
    function.get().as_native().filter(|native| native.builtin == Builtin::Select)?;
    usize::try_from(function.at(1u8).get().as_int()?).ok()?.checked_sub(1)
}
