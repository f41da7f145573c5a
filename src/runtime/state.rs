//! Everything that one running Lua world owns. Nothing is global, so a process may hold many.

use super::collect::Finalizers;
use super::interner::Interner;
use super::table::{FieldCache, Layout, Position, Shapes};
use super::{
    Assumptions, Closure, Coroutine, Event, Gc, Heap, Instruction, Profile, Proto, Result, ShapeId, Stack, Status, Str,
    TAGS, Table, Value,
};
use std::any::Any;
use std::rc::Rc;

/// A faster way to run code than interpreting it. The interpreter knows no more of the JIT than this.
pub trait Tier: Any {
    /// Takes over at `state.stack.pc`, because the counter of the instruction `trigger` ran out or it has a trace.
    /// Returns with the state wherever the interpreter is to go on, or where an error was raised.
    /// If it returns true, the interpreter is to run one instruction and then come back, without a trigger.
    fn run(&mut self, state: &mut State, trigger: Option<super::Pc>) -> Result<bool>;

    /// Called when a major collection has marked everything and swept the shapes, and has freed nothing else yet.
    fn sweep(&mut self, state: &mut State);
}

/// Something that takes notes from the state's `activity`.
pub trait Observer {
    /// A function has been loaded.
    fn note_loaded(&self, proto: Gc<Proto>);

    /// The collector is about to free objects, which its notes may name.
    fn before_sweep(&self, heap: &Heap, major: bool);
}

/// How many calls of a function, or trips of a loop, make it hot.
#[derive(Clone, Copy, Debug)]
pub struct Hotness {
    pub calls: i32,
    pub loops: i32,
    /// What the `k` of a function's first instruction, and of a call, holds until there is a trace for it.
    pub unlinked_call: u64,
    pub unlinked_return: u64,
}

/// What `warn` does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Warnings {
    pub enabled: bool,
}

/// Traces reach the first fields by their offsets, so the hottest come first.
#[repr(C)]
pub struct State {
    pub stack: Stack,
    /// How many arguments the running native function has.
    pub arg_count: usize,
    /// Set while a trace runs. The frames on the stack are then out of date, and the stack must not move.
    pub frameless: bool,
    pub has_joined_upvalues: bool,
    /// How many resumes and calls from Rust are in progress.
    pub nesting: u32,
    pub thread: Gc<Coroutine>,
    /// Where a trace's helper leaves a value that does not fit its result.
    pub spare: [Value; 2],
    /// Where a helper leaves an error.
    pub failure: Option<super::Error>,
    /// Where an exit from a trace leaves the machine's registers.
    pub saved_registers: [u64; 64],
    /// The values that the running trace has no registers for.
    pub spills: [u64; 512],
    /// How many more bytes traces may avoid allocating before those count towards a collection.
    pub unmade_bytes: i64,
    /// Under `--jit-stress=exits`, how many more guards pass before one is failed on purpose.
    pub forced_exit_countdown: i64,
    pub bytecodes_loaded: u64,
    pub activity: super::Activity,
    pub fields: FieldCache,
    pub heap: Heap,
    pub characters: [Option<Gc<Str>>; 256],
    pub shapes: Shapes,
    pub(super) strings: Interner,
    pub(super) event_names: Vec<Gc<Str>>,
    /// One bit for each event whose name has ever been a key. No metatable has the others.
    pub(super) events_in_use: u32,
    pub(crate) type_metatables: [Option<Gc<Table>>; TAGS],
    /// The types whose metatable has changed under a trace, and is not assumed to be constant again.
    pub varying_metatables: [bool; TAGS],
    pub(super) scratch: Vec<u8>,
    /// Where the last call of `next` ended, which is usually where the next one starts.
    pub(crate) last_position: Position,
    pub(super) declarations: u64,
    pub collections: u64,
    pub finalizers: Finalizers,
    pub assumptions: Assumptions,
    pub running_handlers: u32,
    pub globals: Gc<Table>,
    pub registry: Gc<Table>,
    pub main_thread: Gc<Coroutine>,
    /// The library functions that are made of special instructions, in the order of their kinds.
    pub controls: Vec<Gc<Closure>>,
    pub warnings: Warnings,
    pub console: super::Console,
    /// The state of `math.random`.
    pub random: [u64; 4],
    pub hot: Hotness,
    /// Present if the interpreter is to count instructions.
    pub profiles: Option<Vec<Profile>>,
    /// Present if the interpreter is to keep `activity` up to date.
    pub observer: Option<Rc<dyn Observer>>,
    /// The instruction before the first that ran under a debug hook, and how many have.
    pub hooked: (Option<Instruction>, u64),
    pub tier: Option<Box<dyn Tier>>,
    pub patterns: Box<crate::pattern::Cache>,
    pub loader: Box<super::load::Loader>,
}

impl State {
    /// A world without libraries.
    pub fn new() -> Box<State> {
        let mut heap = Heap::new();
        let stack = Stack::new(512).expect("small allocations do not fail");
        // SAFETY: the copy in a running coroutine is never used or dropped.
        let thread = heap.new_boxed(Coroutine::new(unsafe { std::ptr::read(&stack) }, Status::Running), 0);
        let [globals, registry] = [(); 2].map(|()| Layout::new(ShapeId::EMPTY, 0, 64, 0).allocate(&mut heap));
        let mut state = Box::new(State {
            stack,
            arg_count: 0,
            frameless: false,
            has_joined_upvalues: false,
            nesting: 0,
            thread,
            spare: [Value::NIL; 2],
            failure: None,
            saved_registers: [0; 64],
            spills: [0; 512],
            unmade_bytes: 0,
            forced_exit_countdown: 0,
            bytecodes_loaded: 0,
            activity: super::Activity::default(),
            events_in_use: 0,
            fields: FieldCache::new(),
            heap,
            characters: [None; 256],
            shapes: Shapes::new(),
            strings: Interner::new(),
            event_names: Vec::new(),
            type_metatables: [None; TAGS],
            varying_metatables: [false; TAGS],
            scratch: Vec::new(),
            last_position: Position::START,
            declarations: 0,
            collections: 0,
            finalizers: Finalizers::default(),
            assumptions: Assumptions::default(),
            running_handlers: 0,
            globals,
            registry,
            main_thread: thread,
            controls: Vec::new(),
            warnings: Warnings::default(),
            console: super::Console::new(),
            random: [0; 4],
            hot: Hotness { calls: i32::MAX, loops: i32::MAX, unlinked_call: 0, unlinked_return: 0 },
            profiles: None,
            observer: None,
            hooked: (None, 0),
            loader: Box::default(),
            tier: None,
            patterns: Box::default(),
        });
        for byte in 0..=u8::MAX {
            state.characters[byte as usize] = Some(state.intern(&[byte]));
        }
        state.event_names = Event::NAMES.iter().map(|name| state.name(name)).collect();
        state.event_names.iter_mut().for_each(|name| name.header.flags |= Str::EVENT);
        state.watch(globals);
        state.watch(registry);
        state
    }

    /// Writes a warning to standard error, if warnings are on.
    pub fn warn(&mut self, message: &[u8]) {
        if self.warnings.enabled {
            self.console.complain(&[b"Lua warning: ", message, b"\n"].concat());
        }
    }
}
