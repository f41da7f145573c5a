//! Functions: prototypes, closures and their cells, native functions; and userdata.

use super::{Assumption, DeclarationId, Gc, Header, Result, Site, State, Str, Table, Tag, Value};
use crate::bytecode::{Chunk, Function, Instr, Op};
use std::any::Any;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The home of one captured variable. Nothing ever points into the stack, so traces keep locals in registers.
#[repr(C)]
pub struct Cell {
    pub header: Header,
    pub tag: Tag,
    pub bits: u64,
}

impl Gc<Cell> {
    #[inline(always)]
    pub fn get(self) -> Value {
        Value::new(self.tag, self.bits)
    }
}

/// What has happened so far to the cells of one captured variable in the source.
#[derive(Debug)]
pub struct Declaration {
    pub id: DeclarationId,
    /// How many cells it has had, up to 2.
    pub cells: std::cell::Cell<u8>,
    /// Whether a value other than nil has been replaced in one of them.
    pub mutable: std::cell::Cell<bool>,
}

/// How a prototype's frames look to a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Visibility {
    Script,
    /// A library function written in Lua. It looks like a native one.
    Library,
    /// A part of such a function. Its frames are not shown at all.
    Hidden,
}

/// A loaded function: its own copy of the code, whose caches and counters change as it runs.
#[repr(C)]
pub struct Proto {
    pub header: Header,
    pub visibility: Visibility,
    /// How many closures it has had, up to 2.
    pub closures: u8,
    pub code: *mut Instr,
    pub function: Rc<Function>,
    pub chunk: Rc<Chunk>,
    /// Keeps the chunk's strings alive.
    pub(super) strings: Gc<Table>,
    pub children: Box<[Gc<Proto>]>,
    pub upvalues: Box<[Rc<Declaration>]>,
    pub captured: Box<[Rc<Declaration>]>,
    /// Made when each constructor first runs.
    pub sites: Box<[Option<Box<Site>>]>,
    /// How often the interpreter ran each instruction, if it is counting.
    pub counters: Counters,
    /// The instruction that the interpreter last started, if it is observed.
    pub(super) last_run: AtomicU64,
}

/// What the system's allocator takes for a short list, of which functions and chunks have many.
const SMALL_BLOCK: usize = 32;

/// Leads from the instructions of a function to their counts in its [`Profile`]. A count is half the size of an
/// instruction, so this is what half the instruction's address lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counters(u64);

impl Counters {
    /// No real distance is odd.
    pub const NONE: Counters = Counters(1);

    pub(super) fn new(first: Pc, counts: &[std::cell::Cell<u64>]) -> Counters {
        const { assert!(size_of::<Instr>() == 2 * size_of::<u64>()) };
        Counters((counts.as_ptr() as u64).wrapping_sub(first.bits() / 2))
    }

    /// Counts one run of `pc`, which must be in the function that these are for.
    #[inline(always)]
    pub fn count(self, pc: Pc) {
        if self != Counters::NONE {
            *Gc::<u64>::from_bits(self.0.wrapping_add(pc.bits() / 2)) += 1;
        }
    }
}

/// The counts of one function, which outlive it.
pub struct Profile {
    pub chunk: Rc<Chunk>,
    pub function: Rc<Function>,
    pub counts: Box<[std::cell::Cell<u64>]>,
}

impl Drop for Proto {
    fn drop(&mut self) {
        // SAFETY: `code` came from a boxed slice of this length.
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(self.code, self.function.code.len())) });
    }
}

/// An instruction of a loaded function.
pub type Pc = Gc<Instr>;

impl Pc {
    #[inline(always)]
    pub fn offset(self, distance: i32) -> Pc {
        Gc::from_bits(self.as_ptr().wrapping_offset(distance as isize) as u64)
    }

    /// Its string operand. The top 16 bits of `k` belong to the inline cache.
    #[inline(always)]
    pub fn string(self) -> Gc<Str> {
        Gc::from_bits(self.k << 16 >> 16)
    }

    /// For a call, the register that the callee's frame starts in.
    #[inline(always)]
    pub fn function_register(self) -> u8 {
        if self.op == Op::IterCall { self.a + 4 } else { self.a }
    }

    /// For a back edge or a function's first instruction: how many more runs make it hot. Once there is a trace, it
    /// is minus the trace's offset in code memory.
    #[inline(always)]
    pub fn countdown(self) -> i32 {
        if self.op.is_back_edge() { self.k as i32 } else { self.d }
    }

    pub fn set_countdown(mut self, runs: i32) {
        match self.op {
            op if op.is_back_edge() => self.k = runs as u64,
            Op::Enter | Op::EnterVararg | Op::EnterLibrary => self.d = runs,
            _ => {}
        }
    }

    /// For an access to a named field: notes a shape that it has met, as one of the eight bits of its `c`.
    #[inline(always)]
    pub fn note_shape(mut self, shape: super::ShapeId) {
        self.c |= 1 << (shape.0.wrapping_mul(0x9e37_79b9) >> 29);
    }

    /// At least how many shapes it has met.
    pub fn shapes_met(self) -> u32 {
        if self.has_inline_cache() || self.op == Op::GetMethod { self.c.count_ones() } else { 0 }
    }

    /// Whether its `d` and the top of its `k` are an inline cache.
    pub fn has_inline_cache(self) -> bool {
        matches!(self.op, Op::GetGlobal | Op::GetField | Op::SetGlobal | Op::SetField)
    }
}

impl Gc<Proto> {
    #[inline(always)]
    pub fn pc(self, index: usize) -> Pc {
        Gc::from_bits(self.code.wrapping_add(index) as u64)
    }

    #[inline(always)]
    pub fn index_of(self, pc: Pc) -> usize {
        (pc.bits() - self.code as u64) as usize / size_of::<Instr>()
    }

    /// Lets a sampler see that the interpreter is at `pc`.
    #[inline(always)]
    pub fn note_running(self, pc: Pc) {
        self.last_run.store(pc.bits(), Relaxed);
    }

    /// What it was loaded from, which lasts as long as it does.
    pub fn compiled<'a>(self) -> (&'a Chunk, &'a Function) {
        // SAFETY: it holds on to both, and neither changes.
        unsafe { (&*Rc::as_ptr(&self.chunk), &*Rc::as_ptr(&self.function)) }
    }

    pub fn instructions(self) -> impl Iterator<Item = Pc> {
        (0..self.function.code.len()).map(move |index| self.pc(index))
    }

    /// How many registers are live before `pc`, or `MULTI`.
    #[inline]
    pub fn live(self, pc: Pc) -> u8 {
        self.function.live[self.index_of(pc)]
    }

    pub(super) fn size(self) -> usize {
        let code = self.function.code.len() * 5 / 2 * size_of::<Instr>();
        size_of::<Proto>() + size_of::<Function>() + code + size_of_val(&self.function.locals[..]) + 10 * SMALL_BLOCK
    }

    /// The bytes that it shares with the other functions of its chunk.
    pub(super) fn chunk_size(self) -> usize {
        let Chunk { name, source, strings, data, .. } = &*self.chunk;
        size_of::<Chunk>() + name.len() + source.len() + strings.size() + data.size() + 5 * SMALL_BLOCK
    }
}

/// Its cells follow it.
#[repr(C)]
pub struct Closure {
    pub header: Header,
    pub count: u32,
    pub proto: Gc<Proto>,
}

impl Gc<Closure> {
    /// Where the cell of upvalue `index` is named. The caller sees to the write barrier.
    #[inline(always)]
    pub fn upvalue(self, index: usize) -> Gc<Gc<Cell>> {
        debug_assert!(index < self.count as usize);
        Gc::from_bits(self.tail::<Gc<Cell>>().wrapping_add(index) as u64)
    }
}

/// A function written in Rust. It finds its arguments with [`State::arg`], pushes its results, and returns how
/// many there are.
pub type NativeFn = fn(&mut State) -> Result<usize>;

/// What a native function may do when a trace calls it without a frame. Before it calls Lua, collects, or looks at
/// frames, and before it has changed anything, it must call [`State::need_frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Effect {
    /// It changes no table or cell that existed before. Files and its own upvalues do not count.
    Reads,
    Writes,
}

/// The functions that the interpreter recognises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Builtin {
    Other,
    Next,
    /// The iterator that `ipairs` returns.
    IpairsStep,
    Select,
    SetMetatable,
}

/// Its upvalues follow it.
#[repr(C)]
pub struct Native {
    pub header: Header,
    pub count: u8,
    pub effect: Effect,
    pub builtin: Builtin,
    /// It is a part of a library function that is written in Lua, and its frames are not shown.
    pub hidden: bool,
    pub function: NativeFn,
    /// Such as `math.floor`. The recorder knows its intrinsics by these names.
    pub name: &'static str,
}

impl Gc<Native> {
    /// The caller sees to the write barrier.
    #[inline(always)]
    pub fn upvalue(self, index: usize) -> Gc<Value> {
        assert!(index < self.count as usize);
        Gc::from_bits(self.tail::<Value>().wrapping_add(index) as u64)
    }
}

#[repr(C)]
pub struct Userdata {
    pub header: Header,
    pub metatable: Option<Gc<Table>>,
    pub data: Box<dyn Any>,
}

impl State {
    pub fn new_native(
        &mut self,
        name: &'static str,
        effect: Effect,
        function: NativeFn,
        upvalues: &[Value],
    ) -> Gc<Native> {
        let count = u8::try_from(upvalues.len()).expect("native functions have few upvalues");
        let native =
            Native { header: Header::default(), count, effect, builtin: Builtin::Other, hidden: false, function, name };
        let native = self.heap.new_object(native, size_of_val(upvalues));
        upvalues.iter().enumerate().for_each(|(index, &value)| *native.upvalue(index) = value);
        native
    }

    pub fn new_userdata(&mut self, data: impl Any) -> Gc<Userdata> {
        let size = size_of::<Userdata>() + size_of_val(&data);
        self.heap.new_boxed(Userdata { header: Header::default(), metatable: None, data: Box::new(data) }, size)
    }

    #[inline(always)]
    pub fn new_cell(&mut self, value: Value) -> Gc<Cell> {
        self.heap.new_object(Cell { header: Header::default(), tag: value.tag, bits: value.bits }, 0)
    }

    /// Counts a new cell of a variable. Says whether later ones need not be counted.
    pub fn count_cell(&mut self, declaration: &Declaration) -> bool {
        if declaration.cells.get() == 1 {
            self.break_assumption(Assumption::SingleCell(declaration.id));
        }
        declaration.cells.replace((declaration.cells.get() + 1).min(2)) > 0
    }

    /// Writes a cell whose variable is known to be mutable.
    #[inline(always)]
    pub fn write_cell(&mut self, mut cell: Gc<Cell>, value: Value) {
        (cell.tag, cell.bits) = (value.tag, value.bits);
        self.heap.barrier(cell.into(), value);
    }

    /// Writes a cell of the variable `declaration`.
    pub fn set_cell(&mut self, declaration: &Declaration, cell: Gc<Cell>, value: Value) {
        if !cell.get().is_nil() {
            self.make_mutable(declaration);
        }
        self.write_cell(cell, value);
    }

    pub fn make_mutable(&mut self, declaration: &Declaration) {
        if !declaration.mutable.replace(true) {
            self.break_assumption(Assumption::Constant(declaration.id));
        }
    }

    /// Makes upvalue `index` of `closure` the same variable as upvalue `source_index` of `source`.
    pub fn join_upvalues(&mut self, closure: Gc<Closure>, index: usize, source: Gc<Closure>, source_index: usize) {
        for declaration in [&closure.proto.upvalues[index], &source.proto.upvalues[source_index]] {
            self.make_mutable(declaration);
            while !self.count_cell(declaration) {}
        }
        self.has_joined_upvalues = true;
        self.break_assumption(Assumption::NoJoinedUpvalues);
        *closure.upvalue(index) = *source.upvalue(source_index);
        self.heap.remember(closure.into());
    }

    /// Makes a closure whose cells `cell` supplies.
    #[inline(always)]
    pub fn new_closure(
        &mut self,
        mut proto: Gc<Proto>,
        mut cell: impl FnMut(&mut State, usize) -> Gc<Cell>,
    ) -> Gc<Closure> {
        let count = proto.upvalues.len();
        proto.closures = (proto.closures + 1).min(2);
        let closure =
            self.heap.new_object(Closure { header: Header::default(), count: count as u32, proto }, count * 8);
        for index in 0..count {
            *closure.upvalue(index) = cell(self, index);
        }
        closure
    }
}
