//! `table.sort`. A sort that calls no Lua code, and whose ties cannot be told apart, is left to Rust's. Any other
//! runs the quicksort in `sort.lua`, so that a trace can inline the comparison.

use super::{List, READ_WRITE_LENGTH};
use crate::bytecode::arith;
use crate::runtime::{Effect, Error, Gc, Result, State, Str, Table, Value};
use crate::stdlib::{Entry, helper, written_in_lua};
use std::cmp::Ordering;

pub fn function(state: &mut State) -> Result<Value> {
    let parts: [Entry; _] = [
        ("table.sort.start", Effect::Writes, start),
        ("table.sort.finish", Effect::Reads, finish),
        ("table.sort.fail", Effect::Reads, |_| Err(Error::library("invalid order function for sorting"))),
    ];
    let parts = parts.map(|part| helper(state, part, &[]));
    written_in_lua(state, include_str!("sort.lua"), &parts)
}

/// Checks the arguments. If the sorting is left to Lua, returns the length, and what `finish` needs.
fn start(state: &mut State) -> Result<usize> {
    let list = List::check(state, 1, READ_WRITE_LENGTH)?;
    let len = list.length(state)?;
    if len <= 1 {
        return Ok(0);
    } else if len >= i32::MAX.into() {
        return Err(Error::argument(1, "array too big"));
    } else if !state.arg(2).is_nil() {
        state.check_function(2)?;
    } else if let Some(table) = list.value().as_table().filter(|table| table.length() == len)
        && sort_plain(table).is_some()
    {
        return Ok(0);
    }
    state.forbid_yields(state.stack.base);
    state.push(len);
    state.push(state.stack.base.since(state.stack.start) as i64);
    Ok(2)
}

fn finish(state: &mut State) -> Result<usize> {
    let barrier = state.check_int(1)?;
    state.allow_yields(state.stack.start.at(barrier as usize));
    Ok(0)
}

/// Sorts an array of numbers or of strings, unless the order of its ties would show or memory is short.
fn sort_plain(table: Gc<Table>) -> Option<()> {
    let total = |order: Option<Ordering>| order.unwrap_or(Ordering::Equal);
    let keyed = |item: Value| item.as_str().map(|text| (prefix(text), text));
    let by_text = |a: &(u64, Gc<Str>), b: &(u64, Gc<Str>)| a.0.cmp(&b.0).then_with(|| a.1.bytes().cmp(b.1.bytes()));
    if let Some(ints) = sorted(table, Value::as_int, i64::cmp) {
        store(table, ints.into_iter().map(Value::from));
    } else if let Some(strings) = sorted(table, keyed, by_text) {
        store(table, strings.into_iter().map(|(_, text)| text.into()));
    } else if let Some(floats) = sorted(table, ordinary_float, |a, b| total(a.partial_cmp(b))) {
        store(table, floats.into_iter().map(Value::from));
    } else {
        let number = |item: Value| item.as_number().filter(|number| !number.to_float().is_nan());
        let numbers = sorted(table, number, |&a, &b| total(arith::compare(a, b)))?;
        let items = numbers.iter().map(|&number| Value::from(number));
        let ties_show = items.clone().zip(items.clone().skip(1)).any(|(a, b)| a.raw_equals(b) && !a.is_identical(b));
        (!ties_show).then(|| store(table, items))?;
    }
    Some(())
}

/// A float that is equal to itself and to no other.
fn ordinary_float(item: Value) -> Option<f64> {
    item.as_float().filter(|float| !float.is_nan() && float.to_bits() != (-0.0f64).to_bits())
}

/// The first eight bytes as a number. It settles most comparisons without a look at the strings.
fn prefix(text: Gc<Str>) -> u64 {
    text.bytes().iter().zip((0..8).rev()).fold(0, |prefix, (&byte, place)| prefix | u64::from(byte) << (8 * place))
}

/// The keys of the items in order, if every item has one.
fn sorted<K>(table: Gc<Table>, key: impl Fn(Value) -> Option<K>, order: impl Fn(&K, &K) -> Ordering) -> Option<Vec<K>> {
    key(table.get_int(1))?;
    let mut keys = Vec::new();
    keys.try_reserve_exact(table.len as usize).ok()?;
    for index in 1..=table.length() {
        keys.push(key(table.get_int(index))?);
    }
    keys.sort_unstable_by(order);
    Some(keys)
}

/// The items are those that the table held already, so they need no write barrier.
fn store(table: Gc<Table>, items: impl Iterator<Item = Value>) {
    items.zip(1..).for_each(|(item, index)| table.item_place(index).set(item));
}
