//! The API for running Lua from Rust. It copies values in and out, so nothing that it hands over can dangle.

mod cancel;
mod error;
mod protect;
mod statistics;
mod value;

pub use cancel::CancelHandle;
pub use error::{Error, Result};
pub use value::Value;

use crate::jit::Jit;
use crate::jit::observe::{Monitor, Watch};
use crate::jit::policy::{Params, Stress};
use crate::runtime::{self, Effect, State, Visibility};
use crate::{bytecode, stdlib};
use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

/// How a [`Vm`] is set up.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether hot code is compiled. It is by default.
    pub jit: bool,
    /// Thresholds, budgets and switches of the JIT, as `--jit-param` takes them: a name and a value.
    pub params: Vec<(String, String)>,
    /// Ways to put the JIT under stress, as `--jit-stress` takes them.
    pub stress: Vec<String>,
    /// Whether to count from the start, for [`Vm::stats`]. Time is not sampled, so there are no findings.
    pub statistics: bool,
    /// Whether to ignore `LUA_PATH` and the like, as `-E` does.
    pub ignore_environment: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { jit: true, params: Vec::new(), stress: Vec::new(), statistics: false, ignore_environment: false }
    }
}

/// One Lua world, with all the standard libraries. It stays on the thread that made it, and a process may hold many.
///
/// Dropping it runs the finalizers that are left and closes its files.
///
/// A default thread has stack enough for any script, provided that this crate is built with an `opt-level` above 0.
///
/// ```
/// use offramp::{Options, Value, Vm};
///
/// let mut vm = Vm::new(Options::default())?;
/// vm.set_global("prices", Value::list([3, 4, 5]))?;
/// let results = vm.run("total", "local sum = 0 for _, p in ipairs(prices) do sum = sum + p end return sum")?;
/// assert_eq!(results, [Value::Integer(12)]);
/// # Ok::<(), offramp::Error>(())
/// ```
pub struct Vm {
    pub(crate) state: Box<State>,
    cancel: CancelHandle,
    monitor: Rc<RefCell<Monitor>>,
}

type Callback = Box<dyn FnMut(&[Value]) -> std::result::Result<Vec<Value>, String>>;

impl Vm {
    /// Makes a VM, unless the options are wrong.
    pub fn new(options: Options) -> Result<Vm> {
        let mut state = State::new();
        let (mut params, mut stress) = (Params::default(), Stress::default());
        options.params.iter().try_for_each(|(name, value)| params.set(name, value)).map_err(Error::Options)?;
        options.stress.iter().try_for_each(|mode| stress.set(mode)).map_err(Error::Options)?;
        if stress.gc {
            state.heap.pace.stress();
        }
        let jit = if options.jit { Jit::new(&mut state, params, stress) } else { Err("it is switched off".into()) };
        let monitor = Monitor::new(jit.map(|jit| state.tier = Some(Box::new(jit))).err());
        let mut vm =
            Vm { cancel: CancelHandle::attach(&state.heap.interrupt), state, monitor: Rc::new(monitor.into()) };
        let monitor = vm.monitor.clone();
        vm.attempt(|state| {
            if options.ignore_environment {
                state.set_field(state.registry, "LUA_NOENV", true)?;
            }
            stdlib::open(state)?;
            statistics::offer_module(state, monitor)
        })?;
        if options.statistics {
            vm.watch(Watch::default());
        }
        Ok(vm)
    }

    /// Runs Lua source text and returns its results. Messages call the chunk `name`.
    ///
    /// ```
    /// # let mut vm = offramp::Vm::new(offramp::Options::default())?;
    /// let Err(offramp::Error::Runtime { message, .. }) = vm.run("config", "error('no port')") else { panic!() };
    /// assert_eq!(message, b"config:1: no port");
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn run(&mut self, name: &str, source: impl AsRef<[u8]>) -> Result<Vec<Value>> {
        let chunk = self.load(name, source.as_ref())?;
        self.call_copying(chunk, &[])
    }

    /// Runs a file, with `args` as its `...`, and returns its results.
    pub fn run_file(&mut self, path: impl AsRef<Path>, args: &[Value]) -> Result<Vec<Value>> {
        let chunk = self.load_file(Some(path.as_ref().as_os_str().as_bytes()))?;
        self.call_copying(chunk, args)
    }

    /// Calls the global function `name`.
    ///
    /// ```
    /// # let mut vm = offramp::Vm::new(offramp::Options::default())?;
    /// vm.run("setup", "function greet(name) return 'hello, ' .. name end")?;
    /// assert_eq!(vm.call("greet", &["moon".into()])?, ["hello, moon".into()]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Vec<Value>> {
        let function = self.raw_global(name)?;
        self.call_copying(function, args)
    }

    /// A copy of a global variable. Metamethods of the globals' table are not consulted.
    pub fn global(&mut self, name: &str) -> Result<Value> {
        let value = self.raw_global(name)?;
        self.attempt(|state| Ok(Value::from_lua(state, [value])?.remove(0)))
    }

    /// Sets a global variable. Metamethods of the globals' table are not consulted.
    pub fn set_global(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        let value = self.attempt(|state| value.into().to_lua(state))?;
        self.set_raw_global(name.as_bytes(), value)
    }

    /// Makes `function` the global `name`. An `Err` from it is raised as a Lua error.
    ///
    /// ```
    /// # use offramp::Value;
    /// # let mut vm = offramp::Vm::new(offramp::Options::default())?;
    /// vm.register("hypot", |args| match args {
    ///     [Value::Float(x), Value::Float(y)] => Ok(vec![x.hypot(*y).into()]),
    ///     _ => Err("two floats expected".into()),
    /// })?;
    /// assert_eq!(vm.run("example", "return hypot(3.0, 4.0)")?, [Value::Float(5.0)]);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn register(
        &mut self,
        name: &str,
        function: impl FnMut(&[Value]) -> std::result::Result<Vec<Value>, String> + 'static,
    ) -> Result<()> {
        let callback = self.state.new_userdata(Box::new(function) as Callback);
        let native = self.state.new_native("Rust function", Effect::Reads, call_back, &[callback.into()]);
        self.set_raw_global(name.as_bytes(), native.into())
    }

    /// A handle with which another thread can stop this VM's script.
    pub fn cancel_handle(&self) -> CancelHandle {
        self.cancel.clone()
    }

    /// Writes out what scripts have written to their files. Standard output is flushed after every call anyway.
    pub fn flush(&mut self) {
        stdlib::io::flush_all(&mut self.state);
    }

    pub(crate) fn load(&mut self, name: &str, source: &[u8]) -> Result<runtime::Value> {
        let chunk = bytecode::compile(source.into(), format!("={name}").into()).map_err(Error::Load)?;
        self.attempt(|state| Ok(state.load(chunk, state.globals.into(), Visibility::Script)?.into()))
    }

    /// Loads a file, or standard input.
    pub(crate) fn load_file(&mut self, path: Option<&[u8]>) -> Result<runtime::Value> {
        let loaded = self.attempt(|state| stdlib::load_file(state, path, b"bt", state.globals.into()))?;
        loaded.map(Into::into).map_err(Error::Load)
    }

    pub(crate) fn raw_global(&mut self, name: &str) -> Result<runtime::Value> {
        self.attempt(|state| state.new_string(name.as_bytes()).map(|name| state.raw_get(state.globals, name.into())))
    }

    pub(crate) fn set_raw_global(&mut self, name: &[u8], value: runtime::Value) -> Result<()> {
        self.attempt(|state| state.new_string(name).and_then(|name| state.raw_set(state.globals, name.into(), value)))
    }

    fn call_copying(&mut self, function: runtime::Value, args: &[Value]) -> Result<Vec<Value>> {
        let args: Vec<_> = self.attempt(|state| args.iter().map(|arg| arg.to_lua(state)).collect())?;
        let results = self.call_raw(function, &args)?;
        self.attempt(|state| Value::from_lua(state, results))
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.cancel.detach();
        self.monitor.borrow_mut().stop(&mut self.state);
        let _ = self.finalize();
    }
}

/// The native function behind every registered closure, which is its upvalue.
fn call_back(state: &mut State) -> runtime::Result<usize> {
    state.need_frame()?;
    let mut holder = state.callee().upvalue(0).as_userdata();
    let callback = holder.as_mut().and_then(|holder| holder.data.downcast_mut::<Callback>());
    let callback = callback.ok_or_else(|| runtime::Error::library("the function's upvalue was replaced"))?;
    let args = Value::from_lua(state, state.stack.base.values(state.arg_count))?;
    // The closure may print too.
    let _ = state.console.output.flush();
    let results = callback(&args).map_err(runtime::Error::library)?;
    state.reserve(results.len(), "too many results")?;
    for result in &results {
        let result = result.to_lua(state)?;
        state.push(result);
    }
    Ok(results.len())
}
