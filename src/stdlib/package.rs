//! `require` and the `package` library. Modules written in C are found as on the reference, and then refused.

use super::load::load_file;
use super::{Entry, helper, module, registry_table, written_in_lua};
use crate::runtime::Effect::{Reads, Writes};
use crate::runtime::{Error, Gc, NativeFn, Result, State, Value};
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const FUNCTIONS: &[Entry] = &[("package.loadlib", Reads, loadlib), ("package.searchpath", Reads, searchpath)];
const SEARCHERS: [NativeFn; 4] = [search_preload, search_lua, search_c, search_c_root];

/// The module runs under Lua frames only, like any other code.
const REQUIRE: &str = "local find, finish = ...
    return function(...)
        local found, name, data = find(...)
        if not name then return found end
        return finish(name, (found(name, data))), data
    end";

const OFFERED: &str = "_OFFERED";

const NO_C_MODULES: &str = "C modules are not supported: offramp runs only modules written in Lua";

/// Debian's.
const DEFAULT_PATH: &str = "/usr/local/share/lua/5.4/?.lua;/usr/local/share/lua/5.4/?/init.lua;\
    /usr/local/lib/lua/5.4/?.lua;/usr/local/lib/lua/5.4/?/init.lua;\
    /usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;./?.lua;./?/init.lua";

fn default_cpath() -> String {
    let system = format!("/usr/lib/{}-linux-gnu/lua/5.4/?.so;/usr/lib/lua/5.4/?.so", std::env::consts::ARCH);
    format!("/usr/local/lib/lua/5.4/?.so;{system};/usr/local/lib/lua/5.4/loadall.so;./?.so")
}

pub fn open(state: &mut State) -> Result<()> {
    let package = module(state, "package", FUNCTIONS)?;
    let (loaded, preload) = (registry_table(state, "_LOADED")?, registry_table(state, "_PRELOAD")?);
    let searchers = state.new_table(0, SEARCHERS.len());
    let natives = SEARCHERS.map(|search| state.new_native("package.searcher", Reads, search, &[package.into()]).into());
    searchers.set_list(&mut state.heap, 1, natives.into_iter())?;
    for (name, table) in [("loaded", loaded), ("preload", preload), ("searchers", searchers)] {
        state.set_field(package, name, table)?;
    }
    let path = path_from_environment(state, "LUA_PATH", DEFAULT_PATH);
    let cpath = path_from_environment(state, "LUA_CPATH", &default_cpath());
    for (name, text) in [("path", &path[..]), ("cpath", &cpath), ("config", b"/\n;\n?\n!\n-\n")] {
        let text = state.new_string(text)?;
        state.set_field(package, name, text)?;
    }
    let parts: [Entry; 2] = [("require.find", Reads, find), ("require.finish", Writes, finish)];
    let parts = parts.map(|part| helper(state, part, &[package.into(), loaded.into()]));
    let require = written_in_lua(state, REQUIRE, &parts)?;
    state.set_field(state.globals, "require", require)
}

/// The search path that an environment variable sets, in which `;;` stands for the default.
fn path_from_environment(state: &mut State, variable: &str, default: &str) -> Vec<u8> {
    let path = std::env::var_os(format!("{variable}_5_4")).or_else(|| std::env::var_os(variable));
    let ignored = state.field(state.registry, "LUA_NOENV").is_truthy();
    let Some(path) = path.filter(|_| !ignored).map(OsStringExt::into_vec) else { return default.into() };
    let Some(mark) = path.windows(2).position(|pair| pair == b";;") else { return path };
    let parts = [&path[..mark], default.as_bytes(), &path[mark + 2..]];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b';')
}

/// A field of the `package` table, which is the running function's first upvalue.
fn package_field(state: &mut State, name: &str) -> Result<Value> {
    let name = state.name(name);
    state.get(*state.callee().upvalue(0), name.into())
}

/// Returns a module that is loaded already, or else its loader, its name and the loader's data.
fn find(state: &mut State) -> Result<usize> {
    let name = state.check_str(1)?;
    let module = state.get(*state.callee().upvalue(1), name.into())?;
    if module.is_truthy() {
        return state.give(module);
    }
    state.need_frame()?;
    let searchers = package_field(state, "searchers")?.as_table();
    let searchers = searchers.ok_or_else(|| Error::library("'package.searchers' must be a table"))?;
    state.push(searchers);
    let mut message = [b"module '", name.bytes(), b"' not found:"].concat();
    for searcher in (1..).map(|index| searchers.get_int(index)).take_while(|searcher| !searcher.is_nil()) {
        state.give_all([searcher, name.into()])?;
        let count = state.call(1)?;
        state.stack.top = state.stack.top.below(count);
        let [found, data] = [0, 1].map(|index| (index < count).then(|| state.stack.top.at(index).get()).into());
        if Value::is_function(found) {
            state.forbid_yields(require_base(state));
            return state.give_all([found, name.into(), data]);
        } else if let Some(reason) = state.to_str(found) {
            state.extend(&mut message, &[b"\n\t", reason.bytes()].concat())?;
        }
    }
    Err(Error::library(message))
}

fn require_base(state: &State) -> crate::runtime::Slot {
    state.frames().nth(1).expect("only `require` calls its parts").base
}

/// Takes a module's name and what its loader returned, and returns the module.
fn finish(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    state.allow_yields(require_base(state));
    let (loaded, name) = (*state.callee().upvalue(1), state.arg(1));
    if !state.arg(2).is_nil() {
        state.set(loaded, name, state.arg(2))?;
    }
    let module = state.get(loaded, name)?;
    if !module.is_nil() {
        return state.give(module);
    }
    state.set(loaded, name, true.into())?;
    state.give(true)
}

fn replace(state: &State, text: &[u8], old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let (mut result, mut copied) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, old).take_while(|_| !old.is_empty()) {
        [&text[copied..start], new].into_iter().try_for_each(|part| state.extend(&mut result, part))?;
        copied = start + old.len();
    }
    state.extend(&mut result, &text[copied..]).map(|()| result)
}

/// A readable file, or the list of those that were tried.
type Search = std::result::Result<Vec<u8>, Vec<u8>>;

fn search(state: &State, path: &[u8], name: &[u8]) -> Result<Search> {
    let files = replace(state, path, b"?", name)?;
    let found = files.split(|&byte| byte == b';').find(|file| std::fs::File::open(OsStr::from_bytes(file)).is_ok());
    Ok(match found {
        Some(file) => Ok(file.to_vec()),
        None => Err([b"no file '", &replace(state, &files, b";", b"'\n\tno file '")?[..], b"'"].concat()),
    })
}

fn give_text(state: &mut State, text: &[u8]) -> Result<usize> {
    state.new_string(text).and_then(|text| state.give(text))
}

fn searchpath(state: &mut State) -> Result<usize> {
    let (name, path) = (state.check_str(1)?, state.check_str(2)?);
    let separator = state.opt_str(3)?.map_or(&b"."[..], Gc::bytes);
    let replacement = state.opt_str(4)?.map_or(&b"/"[..], Gc::bytes);
    match search(state, path.bytes(), &replace(state, name.bytes(), separator, replacement)?)? {
        Ok(file) => give_text(state, &file),
        Err(tried) => Ok(state.give(Value::NIL)? + give_text(state, &tried)?),
    }
}

fn loadlib(state: &mut State) -> Result<usize> {
    state.check_str(1).and(state.check_str(2))?;
    let [message, stage] = [NO_C_MODULES, "absent"].map(|text| state.name(text).into());
    state.give_all([Value::NIL, message, stage])
}

/// Lets `require` find a module of offramp's own, while `package.preload` stays as empty as the reference's.
pub fn offer(state: &mut State, name: &str, loader: Value) -> Result<()> {
    registry_table(state, OFFERED).and_then(|offered| state.set_field(offered, name, loader))
}

fn search_preload(state: &mut State) -> Result<usize> {
    let (name, preload) = (state.check_str(1)?, state.field(state.registry, "_PRELOAD"));
    let mut loader = state.get(preload, name.into())?;
    if let Some(offered) = state.field(state.registry, OFFERED).as_table().filter(|_| loader.is_nil()) {
        loader = state.raw_get(offered, name.into());
    }
    if loader.is_nil() {
        return give_text(state, &[b"no field package.preload['", name.bytes(), b"']"].concat());
    }
    Ok(state.give(loader)? + give_text(state, b":preload:")?)
}

/// Looks for `name` along the path in a field of `package`. If there is such a file, `load` must make its loader.
fn search_with(
    state: &mut State,
    field: &str,
    name: &[u8],
    load: fn(&mut State, &[u8]) -> Result<super::Loaded>,
) -> Result<usize> {
    let path = package_field(state, field).map(|path| state.to_str(path))?;
    let path = path.ok_or_else(|| Error::library(format!("'package.{field}' must be a string")))?;
    let file = match search(state, path.bytes(), &replace(state, name, b".", b"/")?)? {
        Ok(file) => file,
        Err(tried) => return give_text(state, &tried),
    };
    let module = state.check_str(1)?.bytes();
    let loader = load(state, &file)?.map_err(|reason| {
        Error::library([b"error loading module '", module, b"' from file '", &file, b"':\n\t", &reason].concat())
    })?;
    Ok(state.give(loader)? + give_text(state, &file)?)
}

fn search_lua(state: &mut State) -> Result<usize> {
    let name = state.check_str(1)?.bytes();
    search_with(state, "path", name, |state, file| load_file(state, Some(file), b"bt", state.globals.into()))
}

fn refuse(_: &mut State, _: &[u8]) -> Result<super::Loaded> {
    Ok(Err(NO_C_MODULES.into()))
}

fn search_c(state: &mut State) -> Result<usize> {
    let name = state.check_str(1)?.bytes();
    search_with(state, "cpath", name, refuse)
}

/// Looks for the library `a` that would hold the module `a.b`.
fn search_c_root(state: &mut State) -> Result<usize> {
    let name = state.check_str(1)?.bytes();
    memchr::memchr(b'.', name).map_or(Ok(0), |dot| search_with(state, "cpath", &name[..dot], refuse))
}
