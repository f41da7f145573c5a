//! The `table` library. Its functions heed metamethods, and work on the array itself when a table has none.

mod sort;

use super::Entry;
use crate::runtime::Effect::{Reads, Writes};
use crate::runtime::{Error, Event, Gc, Interrupt, Meta, Result, ShapeId, State, Str, Table, Value};

const FUNCTIONS: &[Entry] = &[
    ("table.concat", Reads, concat),
    ("table.insert", Writes, insert),
    ("table.move", Writes, move_range),
    ("table.pack", Reads, pack),
    ("table.remove", Writes, remove),
    ("table.unpack", Reads, unpack),
];

const READ_WRITE_LENGTH: &[Event] = &[Event::Index, Event::NewIndex, Event::Len];
/// A copy of more items than this can be interrupted.
const LONG_COPY: i64 = 1 << 20;

pub fn open(state: &mut State) -> Result<()> {
    let library = super::module(state, "table", FUNCTIONS)?;
    let sort = sort::function(state)?;
    state.set_field(library, "sort", sort)
}

/// An argument that is used as a list.
#[derive(Clone, Copy)]
enum List {
    /// A table that has none of the metamethods that matter.
    Plain(Gc<Table>),
    Other(Value),
}

impl List {
    /// Argument `index`, which is a table or else has a metamethod for each of `events`.
    #[inline(always)]
    fn check(state: &mut State, index: usize, events: &[Event]) -> Result<List> {
        match state.arg(index).as_table() {
            Some(table) if !table.shape.has(ShapeId::HAS_META) => Ok(List::Plain(table)),
            _ => List::check_metamethods(state, index, events),
        }
    }

    #[inline(never)]
    fn check_metamethods(state: &mut State, index: usize, events: &[Event]) -> Result<List> {
        let value = state.arg(index);
        let present = events.iter().filter(|&&event| !state.metamethod(value, event).is_nil()).count();
        match value.as_table() {
            Some(table) if present == 0 => Ok(List::Plain(table)),
            None if present < events.len() || state.meta_of(value) == Meta::None => {
                Err(state.type_error(index, "table"))
            }
            _ => Ok(List::Other(value)),
        }
    }

    #[inline(always)]
    fn length(self, state: &mut State) -> Result<i64> {
        match self {
            List::Plain(table) => Ok(table.length()),
            List::Other(value) => length_of(state, value),
        }
    }

    #[inline(always)]
    fn get(self, state: &mut State, index: i64) -> Result<Value> {
        match self {
            List::Plain(table) => Ok(table.get_int(index)),
            List::Other(value) => match value.as_table().map(|table| table.get_int(index)) {
                Some(item) if !item.is_nil() => Ok(item),
                _ => state.get(value, index.into()),
            },
        }
    }

    #[inline(always)]
    fn set(self, state: &mut State, index: i64, item: Value) -> Result<()> {
        match self {
            List::Plain(table) => table.set_int(&mut state.heap, index, item),
            List::Other(value) => state.set(value, index.into(), item),
        }
    }

    fn plain(self) -> Option<Gc<Table>> {
        if let List::Plain(table) = self { Some(table) } else { None }
    }

    fn value(self) -> Value {
        match self {
            List::Plain(table) => table.into(),
            List::Other(value) => value,
        }
    }

    /// Copies `count` items from index `from` on to index `to` on in `target`, last first if `backwards`.
    #[inline]
    fn copy(self, state: &mut State, from: i64, target: List, to: i64, count: i64, backwards: bool) -> Result<()> {
        let (mut source, mut target, mut count) = (self, target, count);
        let is_full = |table: &Gc<Table>| (0..count).all(|offset| !table.get_int(from.wrapping_add(offset)).is_nil());
        let readable = source.plain().or_else(|| source.value().as_table().filter(is_full));
        let writable = target.value().as_table().filter(|&table| state.lacks(table, Event::NewIndex));
        if let (Some(table), Some(other)) = (readable, writable) {
            (source, target) = (List::Plain(table), List::Plain(other));
            if table == other && from.min(to) > 0 && count > 1 {
                // The item that goes furthest up may make the array longer, and then the rest lie inside it.
                if backwards {
                    count -= 1;
                    target.set(state, to + count, table.get_int(from + count))?;
                }
                if from.max(to) - 1 <= table.length() - count {
                    table.move_items(from as usize, to as usize, count as usize);
                    table.trim();
                    return Ok(());
                }
            } else if to == other.length() + 1 && (other.length()..=table.length()).contains(&count) {
                other.reserve(&mut state.heap, (to + count) as usize)?;
            }
        } else {
            // A metamethod may run, and give a plain table a metatable.
            state.need_frame()?;
            (source, target) = (List::Other(source.value()), List::Other(target.value()));
        }
        for step in 0..count {
            let offset = if backwards { count - 1 - step } else { step };
            let item = source.get(state, from.wrapping_add(offset))?;
            target.set(state, to.wrapping_add(offset), item)?;
            // A range may be endless in practice, whatever the table holds.
            if step > LONG_COPY && state.heap.interrupt.take(Interrupt::CANCEL) {
                return Err(Error::library("interrupted!"));
            }
        }
        Ok(())
    }
}

fn length_of(state: &mut State, value: Value) -> Result<i64> {
    if let Some(table) = value.as_table().filter(|&table| state.lacks(table, Event::Len)) {
        return Ok(table.length());
    }
    let length = state.length(value).and_then(|outcome| state.resolve(outcome))?;
    length.to_int().ok_or_else(|| Error::library("object length is not an integer"))
}

fn insert(state: &mut State) -> Result<usize> {
    if state.arg_count == 2
        && let Some(table) = state.arg(1).as_table()
        && (!table.shape.has(ShapeId::HAS_META)
            || state.lacks(table, Event::Len) && state.lacks(table, Event::NewIndex))
    {
        let item = state.arg(2);
        return table.set_int(&mut state.heap, table.length() + 1, item).map(|()| 0);
    }
    let list = List::check(state, 1, READ_WRITE_LENGTH)?;
    let end = list.length(state)?.wrapping_add(1);
    let position = match state.arg_count {
        2 => end,
        3 => match state.check_int(2)? {
            position if (position.wrapping_sub(1) as u64) < end as u64 => position,
            _ => return Err(Error::argument(2, "position out of bounds")),
        },
        _ => return Err(Error::library("wrong number of arguments to 'insert'")),
    };
    if position < end {
        list.copy(state, position, list, position + 1, end.saturating_sub(position), true)?;
    }
    list.set(state, position, state.arg(state.arg_count)).map(|()| 0)
}

fn remove(state: &mut State) -> Result<usize> {
    let list = List::check(state, 1, READ_WRITE_LENGTH)?;
    let len = list.length(state)?;
    let position = state.opt_int(2, len)?;
    if position != len && position.wrapping_sub(1) as u64 > len as u64 {
        return Err(Error::argument(2, "position out of bounds"));
    } else if matches!(list, List::Other(_)) && position != len {
        state.need_frame()?;
    }
    let item = list.get(state, position)?;
    state.push(item);
    if position < len {
        list.copy(state, position + 1, list, position, len.saturating_sub(position), false)?;
    }
    list.set(state, position.max(len), Value::NIL).map(|()| 1)
}

fn move_range(state: &mut State) -> Result<usize> {
    let (first, last, to) = (state.check_int(2)?, state.check_int(3)?, state.check_int(4)?);
    let target_index = if state.arg(5).is_nil() { 1 } else { 5 };
    let source = List::check(state, 1, &[Event::Index])?;
    let target = List::check(state, target_index, &[Event::NewIndex])?;
    if first <= last {
        let count = last.checked_sub(first).and_then(|span| span.checked_add(1));
        let count = count.ok_or_else(|| Error::argument(3, "too many elements to move"))?;
        to.checked_add(count - 1).ok_or_else(|| Error::argument(4, "destination wrap around"))?;
        let backwards = first < to && to <= last && {
            let same = state.equals(state.arg(1), state.arg(target_index));
            state.resolve(same)?.is_truthy()
        };
        source.copy(state, first, target, to, count, backwards)?;
    }
    state.give(state.arg(target_index))
}

fn concat(state: &mut State) -> Result<usize> {
    let list = List::check(state, 1, &[Event::Index, Event::Len])?;
    let len = list.length(state)?;
    let (separator, first, last) = (state.opt_str(2)?, state.opt_int(3, 1)?, state.opt_int(4, len)?);
    if let Some(table) = list.value().as_table().filter(|table| (1..=last).contains(&first) && last <= table.length()) {
        let items = (first as usize..last as usize + 1).map(|index| table.item_place(index).get());
        if let Some(text) = join_strings(state, items, separator) {
            return state.give(text?);
        }
    }
    let separator = separator.map_or(&[][..], Gc::bytes);
    let text = state.build_string(|state, out| {
        for index in first..=last {
            let item = list.get(state, index)?;
            if !state.extend_with(out, item)? {
                let kind = item.type_name();
                return Err(Error::library(format!("invalid value ({kind}) at index {index} in table for 'concat'")));
            } else if index != last && !separator.is_empty() {
                state.extend(out, separator)?;
            }
        }
        Ok(())
    })?;
    state.give(text)
}

/// If all the items are strings, the length is known beforehand and each is copied only once.
fn join_strings(
    state: &mut State,
    mut items: impl ExactSizeIterator<Item = Value> + Clone,
    separator: Option<Gc<Str>>,
) -> Option<Result<Gc<Str>>> {
    let separator = separator.filter(|separator| separator.len > 0);
    let between = separator.map_or(0, |separator| separator.len).checked_mul(items.len() - 1)?;
    let len = items.clone().try_fold(between, |len, item| len.checked_add(item.as_str()?.len))?;
    let first = items.next()?.as_str()?;
    Some(state.fill_string(len, |_, bytes| {
        items.filter_map(Value::as_str).fold(first.copy_to(bytes), |rest, item| match separator {
            Some(separator) => item.copy_to(separator.copy_to(rest)),
            None => item.copy_to(rest),
        });
        Ok(())
    }))
}

fn pack(state: &mut State) -> Result<usize> {
    let count = state.arg_count;
    let table = state.new_table(1, count);
    table.set_list(&mut state.heap, 1, state.stack.base.values(count))?;
    state.raw_set_field(table, state.character(b'n'), (count as i64).into())?;
    state.give(table)
}

fn unpack(state: &mut State) -> Result<usize> {
    let list = match state.arg(1).as_table() {
        Some(_) => List::check(state, 1, &[Event::Index, Event::Len])?,
        None => List::Other(state.arg(1)),
    };
    let first = state.opt_int(2, 1)?;
    let last = if state.arg(3).is_nil() { list.length(state)? } else { state.check_int(3)? };
    let count = if first > last { 0 } else { last.abs_diff(first).min(i32::MAX as u64) as usize + 1 };
    state.reserve(count, "too many results to unpack")?;
    for offset in 0..count {
        let item = list.get(state, first + offset as i64)?;
        state.push(item);
    }
    Ok(count)
}
