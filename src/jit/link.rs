//! Entries, and the jumps between traces.
//!
//! An *entry* is a place where a root trace starts, or may one day. A trace that ends there first leaves through an
//! ordinary exit. Once the entry has a trace, that exit is overwritten with a jump; if the trace is dropped, the old
//! bytes are put back. A hot guard is linked to its side trace in the same way.

use super::Jit;
use super::ir::ExitId;
use super::policy::{Context, FunctionInfo, Mark, Splitting};
use super::record::{End, Frame};
use super::trace::{Origin, Trace, TraceId};
use crate::runtime::{Gc, Heap, Link, Pc, Proto, State};
use crate::stats::Refusal;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub type EntryId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Loop,
    /// After a function's first instruction, with its arguments in place.
    Function,
    /// At a function's first instruction, for callers that do not know whom they call.
    Call,
    /// After a call that was not inlined.
    Return,
    /// Anywhere else: where paths merge, or a trace had to end.
    Merge,
}

pub struct Entry {
    pub pc: Pc,
    pub kind: EntryKind,
    /// The frame that it is in, with the callers that this copy is for.
    pub frame: Rc<Frame>,
    pub context: Context,
    /// 0, unless it is one more version of a loop.
    pub version: u32,
    /// How many of those have been made from it.
    pub versions: u32,
    pub trace: Option<TraceId>,
    /// Since it last had a trace, or a recording failed.
    pub arrivals: u64,
    /// What each arrival without a trace is worth.
    pub weight: u8,
    pub attempts: u8,
    /// The traces that end here.
    pub incoming: Vec<TraceId>,
    /// The real callers when its trace was recorded.
    pub callers: Vec<(Link, bool)>,
}

impl Entry {
    /// The instructions at which the interpreter counts its way here. It knows nothing of copies.
    pub fn triggers(&self) -> impl Iterator<Item = Pc> {
        let (function, index) = (&self.frame.function, self.frame.function.index_of(self.pc));
        let body = function.loops.iter().find(|body| *body.start() == index).cloned().into_iter().flatten();
        let back_edges = body.filter(move |&edge| function.function.code[edge].target(edge) == Some(index));
        let is_plain = self.context.is_empty() && self.version == 0 && self.kind != EntryKind::Return;
        back_edges.chain((index == 1).then_some(0)).filter(move |_| is_plain).map(|index| function.proto.pc(index))
    }
}

#[derive(Default)]
pub struct Entries {
    pub all: Vec<Entry>,
    /// By the instruction's address, plus 1 for a return.
    plain: FxHashMap<u64, EntryId>,
    copies: FxHashMap<(Pc, Context, u32), EntryId>,
    free: Vec<EntryId>,
}

impl std::ops::Index<EntryId> for Entries {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.all[id as usize]
    }
}

impl std::ops::IndexMut<EntryId> for Entries {
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.all[id as usize]
    }
}

impl Entries {
    fn add(&mut self, pc: Pc, frame: Frame, is_return: bool) -> EntryId {
        let kind = match frame.function.index_of(pc) {
            _ if is_return => EntryKind::Return,
            index if frame.function.is(index, Mark::LoopHeader) => EntryKind::Loop,
            0 => EntryKind::Call,
            1 => EntryKind::Function,
            _ => EntryKind::Merge,
        };
        let (context, weight, frame) = (frame.context(), frame.function.weight(pc), Rc::new(frame));
        let entry = Entry {
            pc,
            kind,
            frame,
            context,
            version: 0,
            versions: 0,
            trace: None,
            arrivals: 0,
            weight,
            attempts: 0,
            incoming: Vec::new(),
            callers: Vec::new(),
        };
        let id = self.free.pop().unwrap_or(self.all.len() as EntryId);
        match self.all.get_mut(id as usize) {
            Some(free) => *free = entry,
            None => self.all.push(entry),
        }
        id
    }

    fn plain(&mut self, pc: Pc, is_return: bool, function: impl FnOnce() -> Rc<FunctionInfo>) -> EntryId {
        let key = pc.bits() + u64::from(is_return);
        self.plain.get(&key).copied().unwrap_or_else(|| {
            let id = self.add(pc, Frame::alone(function(), 0, true), is_return);
            *self.plain.entry(key).or_insert(id)
        })
    }

    pub fn has_trace(&self, pc: Pc) -> bool {
        self.plain.get(&pc.bits()).is_some_and(|&id| self[id].trace.is_some())
    }

    /// Forgets the entries in functions that have died, since their addresses will be used again.
    /// Unless they are wanted for reports, new entries take their place.
    pub fn sweep(&mut self, heap: &Heap, is_observed: bool) {
        let mut is_alive = |id: &EntryId| {
            let is_alive = self.all[*id as usize].frame.chain().all(|frame| !heap.is_dead(frame.function.proto.into()));
            self.free.extend((!is_alive && !is_observed).then_some(*id));
            is_alive
        };
        self.plain.retain(|_, id| is_alive(id));
        self.copies.retain(|_, id| is_alive(id));
    }
}

/// Bytes of code that a link has replaced.
pub struct Patch {
    address: usize,
    original: Vec<u8>,
}

impl Jit {
    /// The entry for where the interpreter is.
    pub(super) fn entry_here(&mut self, state: &mut State, is_return: bool) -> EntryId {
        let closure = || state.stack.base.below(1).get().as_closure().expect("a Lua function is running");
        self.entries.plain(state.stack.pc, is_return, || self.functions.get(&mut state.heap, closure().proto))
    }

    /// The entry for `pc` in `frame`: a copy for the known callers if the function is split, and there is budget.
    fn entry_for(&mut self, state: &State, pc: Pc, frame: &Frame, version: u32) -> EntryId {
        let function = &frame.function;
        let mut own_frames = 0;
        let is_shallow = |caller: &&Frame| {
            own_frames += u32::from(caller.function.id == function.id);
            own_frames <= self.params.split_recursion
        };
        let depth = frame.chain().skip(1).take_while(is_shallow).count().min(function.split_depth.get().into());
        let frame = frame.moved(0, depth);
        let key = (pc, frame.context(), version);
        if let Some(&id) = self.entries.copies.get(&key) {
            return id;
        } else if depth > 0 && self.splitting.used >= Splitting::budget(state, &self.params) {
            self.splitting.refuse(function, Refusal::OutOfBudget);
        } else if depth > 0 || version > 0 {
            self.splitting.used += if version == 0 { function.function.code.len() as u64 } else { 0 };
            let id = self.entries.add(pc, frame, false);
            self.entries[id].version = version;
            return *self.entries.copies.entry(key).or_insert(id);
        }
        self.entries.plain(pc, false, || function.clone())
    }

    /// If a loop's guard on a type, a shape or a callee fails in its very first trip, it will probably fail in all.
    /// The same goes for a branch that the loop turns out to have been recorded the rare way. A side trace from there
    /// that comes round to the header again gets a version of the loop for itself.
    pub(super) fn version_for(&mut self, id: TraceId) -> u32 {
        let (trace, mut origin) = (&self.traces[id as usize], self.traces[id as usize].origin);
        let root = &self.traces[trace.root as usize];
        let Origin::Root(entry) = root.origin else { unreachable!("a tree's root is a root") };
        while let Origin::Side(parent, _) = origin
            && parent != trace.root
        {
            origin = self.traces[parent as usize].origin;
        }
        let (Origin::Side(_, exit), entry) = (origin, &mut self.entries[entry]) else { return 0 };
        let fails_at_once = !root.exit_states[exit as usize].is_in_loop
            && (root.exits[exit as usize].reason.is_polymorphism()
                || entry.version == 0 && trace.origin == origin && root.mostly_flips(exit));
        // A root that leaves its loop was recorded when that made only one trip.
        let never_loops =
            root.end != End::Loop && entry.versions == 0 && trace.origin == origin && trace.steps.len() <= 2;
        if entry.kind != EntryKind::Loop || trace.place(trace.last_exit()).pc != entry.pc {
            return 0;
        } else if !(never_loops || fails_at_once && root.end == End::Loop) {
            return entry.version;
        } else if entry.version > 0
            || u64::from(entry.versions) * self.budget.scale(1) >= self.params.loop_versions.into()
        {
            return 0;
        }
        entry.versions += 1;
        entry.versions
    }

    /// Finds the entry that a trace ends at, and links it if that has a trace.
    pub(super) fn connect(&mut self, state: &State, id: TraceId) {
        let (trace, exit) = (&self.traces[id as usize], self.traces[id as usize].last_exit());
        let place = trace.place(exit).clone();
        let entry = self.entry_for(state, place.pc, &place.frame, trace.version);
        let previous = self.traces[id as usize].target.replace(entry);
        if previous != Some(entry) {
            previous.inspect(|&previous| self.entries[previous].incoming.retain(|&other| other != id));
            self.entries[entry].incoming.push(id);
            self.unlink(id, exit);
            self.entries[entry].trace.inspect(|&target| self.link(id, exit, target));
        }
    }

    /// A function has been split, or split deeper: sends each trace that ends in it to the copy for its callers.
    pub(super) fn reconnect(&mut self, state: &State, function: &FunctionInfo) {
        self.note_split(function);
        let entries = self.entries.all.iter().filter(|entry| entry.frame.function.id == function.id);
        for id in entries.flat_map(|entry| entry.incoming.clone()).collect::<Vec<_>>() {
            self.connect(state, id);
        }
    }

    /// Splits a function at the script's request, unless splitting is switched off.
    pub fn force_split(&mut self, state: &mut State, proto: Gc<Proto>, depth: u8) -> bool {
        if self.params.splitting {
            let function = self.functions.get(&mut state.heap, proto);
            function.split_depth.update(|old| old.max(depth));
            self.reconnect(state, &function);
            self.splitting.forced.retain(|other| other.id != function.id);
            self.splitting.forced.push(function);
        }
        self.params.splitting
    }

    /// Gives an entry a trace, or takes its trace away, and tells everything that leads there.
    pub(super) fn set_trace(&mut self, state: &State, id: EntryId, trace: Option<TraceId>) {
        let entry = &mut self.entries[id];
        (entry.trace, entry.arrivals) = (trace, 0);
        let code = trace.map(|trace| self.traces[trace as usize].code.start as u64);
        let (mut pc, mut site) = (entry.pc, entry.pc.offset(-1));
        let countdown =
            code.map_or(self.params.hot_loop as i32, |code| self.stubs.enter.wrapping_sub(code as usize) as i32);
        for mut trigger in entry.triggers() {
            trigger.set_countdown(countdown);
            trigger.c = if trigger.op == crate::bytecode::Op::EnterLibrary { trigger.c } else { 0 };
        }
        match entry.kind {
            EntryKind::Call => pc.k = code.unwrap_or(state.hot.unlinked_call),
            EntryKind::Return => (site.k, site.d) = (code.unwrap_or(state.hot.unlinked_return), code.is_some().into()),
            EntryKind::Loop | EntryKind::Function | EntryKind::Merge => {}
        }
        for source in entry.incoming.clone() {
            let exit = self.traces[source as usize].last_exit();
            match trace {
                Some(target) => self.link(source, exit, target),
                None => self.unlink(source, exit),
            }
        }
    }

    /// Whether `target` was compiled for the state that an exit leaves. A root expects everything on the stack.
    fn fits(&self, source: TraceId, exit: ExitId, target: &Trace) -> bool {
        let Origin::Root(entry) = target.origin else { return target.origin == Origin::Side(source, exit) };
        let (entry, source) = (&self.entries[entry], &self.traces[source as usize]);
        let (place, is_flushed) = (source.place(exit), source.snapshot(exit).slots.iter().all(|slot| !slot.dirty));
        is_flushed && (place.pc, place.frame.base) == (entry.pc, 0) && place.frame.context().starts_with(&entry.context)
    }

    pub(super) fn link(&mut self, source: TraceId, exit: ExitId, target: TraceId) {
        debug_assert!(self.traces[target as usize].is_alive && self.fits(source, exit, &self.traces[target as usize]));
        self.note_link(source, exit, target);
        let (start, target) = (self.traces[source as usize].code.start, self.traces[target as usize].code.start);
        let state = &mut self.traces[source as usize].exit_states[exit as usize];
        let (branch, stub) = (start + state.branch.start as usize, start + state.stub as usize);
        let direct = (!state.branch.is_empty())
            .then(|| self.backend.retarget(self.memory.read(branch, state.branch.len()), branch, target));
        let (address, bytes) =
            direct.flatten().map_or_else(|| (stub, self.backend.jump(stub, target)), |bytes| (branch, bytes));
        state.patch = Some(Box::new(Patch { address, original: self.memory.read(address, bytes.len()).to_vec() }));
        self.memory.write(address, &bytes).expect("code memory that was granted can be changed");
    }

    pub(super) fn unlink(&mut self, source: TraceId, exit: ExitId) {
        if let Some(patch) = self.traces[source as usize].exit_states[exit as usize].patch.take() {
            self.memory.write(patch.address, &patch.original).expect("code memory that was granted can be changed");
        }
    }
}
