//! Lua's standard libraries.

pub mod io;

mod base;
mod coroutine;
mod date;
mod debug;
mod gc;
mod load;
pub mod math;
mod os;
mod package;
mod string;
mod system;
mod table;
mod traceback;
mod utf8;

pub use base::to_string;
pub use load::{Loaded, load_chunk, load_file};
pub use package::offer;
pub use string::substring_at;
pub use traceback::traceback;

use crate::runtime::{Effect, Error, Gc, NativeFn, Result, State, Table, Value, Visibility};

/// A library function: its full name, such as `math.floor`, what it may do, and its code.
type Entry = (&'static str, Effect, NativeFn);

/// Opens every library in the globals of `state`.
pub fn open(state: &mut State) -> Result<()> {
    base::open(state)?;
    gc::open(state)?;
    load::open(state)?;
    package::open(state)?;
    coroutine::open(state)?;
    io::open(state)?;
    os::open(state)?;
    table::open(state)?;
    string::open(state)?;
    math::open(state)?;
    utf8::open(state)?;
    debug::open(state)?;
    Ok(())
}

/// Stores each function in `table` under the last part of its name.
fn register(state: &mut State, table: Gc<Table>, entries: &[Entry]) -> Result<()> {
    entries.iter().try_for_each(|&(name, effect, function)| {
        let native = state.new_native(name, effect, function, &[]);
        state.set_field(table, name.rsplit(['.', ':']).next().unwrap_or(name), native)
    })
}

/// A native part of a library function that is written in Lua. Its frame is not seen, so its errors are that one's.
fn helper(state: &mut State, (name, effect, function): Entry, upvalues: &[Value]) -> Value {
    let mut native = state.new_native(name, effect, function, upvalues);
    native.hidden = true;
    native.into()
}

/// The table under `name` in the registry, made if there is none.
fn registry_table(state: &mut State, name: &str) -> Result<Gc<Table>> {
    let table = state.field(state.registry, name).as_table().unwrap_or_else(|| state.new_table(0, 0));
    state.set_field(state.registry, name, table)?;
    Ok(table)
}

/// Makes a library's table, as a global and in `package.loaded`.
fn module(state: &mut State, name: &str, entries: &[Entry]) -> Result<Gc<Table>> {
    let table = if name == "_G" { state.globals } else { state.new_table(entries.len() + 4, 0) };
    state.watch(table);
    register(state, table, entries)?;
    let loaded = registry_table(state, "_LOADED")?;
    state.set_field(loaded, name, table)?;
    state.set_field(state.globals, name, table)?;
    Ok(table)
}

/// Makes a library function that is written in Lua, so that the JIT sees its callbacks. The chunk `source` is
/// given `args` and returns the function. That one looks native to scripts, and the chunk's others are not seen.
pub fn written_in_lua(state: &mut State, source: &str, args: &[Value]) -> Result<Value> {
    let chunk = state.loader.workshop.compile(source.into(), b"=[C]".to_vec()).map_err(Error::runtime)?;
    let main = state.load(chunk, Value::NIL, Visibility::Hidden)?;
    let function = state.call_once(main.into(), args)?;
    if let Some(mut closure) = function.as_closure() {
        closure.proto.visibility = Visibility::Library;
    }
    Ok(function)
}
