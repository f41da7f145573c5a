//! The dispatch loop, and the fast path of each instruction.
//!
//! `pc` and `base` live in locals. A handler that succeeds goes straight on to the next instruction; one that does
//! not falls out of the `match`, to the one place that saves them and takes the slow path.

use super::fast::{
    closure_at, equal, float, floats, get_field, get_item, get_key, rarely, selected, set_field, set_item, step_pairs,
    upvalue,
};
use crate::bytecode::{Capture, MULTI, Op, arith};
use crate::runtime::{
    Builtin, Cell, Event, Frame, Gc, Link, Pc, Proto, Result, ShapeId, Site, Slot, SlotId, State, Table, Tag, Value,
    last_of_loop,
};
use crate::stats::Phase;

/// Why the loop returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The counter of this instruction ran out, or it has a trace. The state is at the place that it stands for.
    Hot(Pc),
    /// The function that Rust called has returned.
    Returned,
    /// One instruction is done, or the loop must be started again because hooks were set or left.
    Paused,
    /// The one instruction that the tier asked for is done, and the tier is to go on.
    Stepped,
}

pub(super) const PLAIN: u8 = 0;
/// Says where it is, for a sampler.
pub(super) const SAMPLED: u8 = 1;
/// Does that and counts each instruction, for statistics.
pub(super) const COUNTING: u8 = 2;
/// Runs one instruction, without counting it, polling, or warming it up. Hooks and the recorder drive this.
const STEPPING: u8 = 3;

/// Runs the instruction at `state.stack.pc`.
pub fn step(state: &mut State) -> Result<Stop> {
    run::<STEPPING>(state)
}

pub(super) fn run<const MODE: u8>(state: &mut State) -> Result<Stop> {
    let (mut pc, mut base) = (state.stack.pc, state.stack.base);
    let mut observed = observe::<MODE>(state, base);

    macro_rules! stop {
        ($result:expr) => {{
            (state.stack.pc, state.stack.base) = (pc, base);
            return $result;
        }};
    }
    macro_rules! go {
        ($target:expr) => {{
            pc = $target;
            if MODE == STEPPING {
                stop!(Ok(Stop::Paused));
            }
            continue;
        }};
    }
    macro_rules! next {
        () => {
            go!(pc.offset(1))
        };
    }
    macro_rules! r {
        ($field:ident) => {
            base.at(pc.$field)
        };
    }
    macro_rules! give {
        ($value:expr) => {{
            r!(a).set($value);
            next!()
        }};
    }
    macro_rules! give_some {
        ($value:expr) => {
            if let Some(value) = $value {
                give!(value)
            }
        };
    }
    // Runs `$body` if `$value` is a table. An `Option` here would cost a second test.
    macro_rules! with_table {
        ($value:expr, |$table:ident| $body:expr) => {
            if $value.tag == Tag::Table {
                let $table = Gc::<Table>::from_bits($value.bits);
                $body
            }
        };
    }
    macro_rules! next_if {
        ($done:expr) => {
            if $done {
                next!()
            }
        };
    }
    macro_rules! branch {
        ($holds:expr) => {{
            if ($holds) == (pc.c != 0) {
                // Keeps this a branch. A conditional move would make the next dispatch wait for the comparison.
                std::hint::black_box(());
                go!(pc.offset(pc.d))
            }
            next!()
        }};
    }
    // An arithmetic instruction: what it gives for two integers, and then for two numbers as floats.
    macro_rules! binary {
        (|$x:ident, $y:ident| $int:expr $(, $float:expr)?) => {{
            if r!(b).tag() == Tag::Int && r!(c).tag() == Tag::Int {
                let ($x, $y) = (r!(b).bits() as i64, r!(c).bits() as i64);
                give_some!($int)
            } $(else if let Some(($x, $y)) = floats(r!(b), r!(c)) {
                give!($float)
            })?
        }};
    }
    macro_rules! with_int {
        (|$x:ident, $y:ident| $int:expr $(, $float:expr)?) => {{
            if r!(b).tag() == Tag::Int {
                let ($x, $y) = (r!(b).bits() as i64, pc.k as i64);
                give!($int)
            } $(else if r!(b).tag() == Tag::Float {
                let ($x, $y) = (f64::from_bits(r!(b).bits()), pc.k as i64 as f64);
                give!($float)
            })?
        }};
    }
    macro_rules! with_float {
        ($operator:tt) => {
            give_some!(float(r!(b)).map(|x| x $operator f64::from_bits(pc.k)))
        };
    }
    macro_rules! ordered {
        ($left:expr, $operator:tt, $right:expr) => {
            match ($left.tag(), $right.tag()) {
                (Tag::Int, Tag::Int) => Some(($left.bits() as i64) $operator ($right.bits() as i64)),
                (Tag::Float, Tag::Float) => Some(f64::from_bits($left.bits()) $operator f64::from_bits($right.bits())),
                _ => None,
            }
        };
    }
    macro_rules! branch_some {
        ($holds:expr) => {
            if let Some(holds) = $holds {
                branch!(holds)
            }
        };
    }
    macro_rules! branch_on_int {
        ($operator:tt) => {
            match r!(a).tag() {
                Tag::Int => branch!((r!(a).bits() as i64) $operator (pc.k as i64)),
                Tag::Float => branch!(f64::from_bits(r!(a).bits()) $operator (pc.k as i64 as f64)),
                _ => {}
            }
        };
    }
    macro_rules! branch_on_float {
        ($operator:tt) => {
            branch_some!(r!(a).get().as_float().map(|x| x $operator f64::from_bits(pc.k)))
        };
    }
    // Takes a back edge. The low half of `k` counts down to the moment that the loop is hot.
    macro_rules! loop_back {
        () => {{
            if MODE != STEPPING {
                let mut countdown = Gc::<i32>::from_bits(pc.bits() + 8);
                if *countdown <= 1 || state.heap.interrupt.pending() != 0 {
                    rarely();
                    let edge = pc;
                    pc = pc.offset(pc.d);
                    stop!(Ok(if *countdown <= 1 { Stop::Hot(edge) } else { Stop::Paused }));
                }
                *countdown -= 1;
            }
            go!(pc.offset(pc.d))
        }};
    }
    // Calls the function in a register, with its arguments up to `top`.
    macro_rules! call {
        ($function:expr, $top:expr, $link:expr) => {{
            let (function, top, link) = ($function, $top, $link);
            if function.tag() == Tag::Function {
                function.set_link(Tag::Function, link);
                base = function.at(1u8);
                (pc, observed) = (closure_at(base).proto.pc(0), observe::<MODE>(state, base));
                let ready = pc.op == Op::Enter && pc.d > 1 && base.at(pc.b) <= state.stack.limit;
                if MODE != STEPPING && ready && state.heap.interrupt.pending() == 0 {
                    pc.d -= 1;
                    top.clear_to(base.at(pc.a));
                    next!()
                }
                state.stack.top = top;
                go!(pc)
            }
            (function, top, link)
        }};
    }
    // Calls a native function from a plain call site.
    macro_rules! call_native {
        ($call:expr) => {{
            let (function, top, link) = $call;
            if MODE != STEPPING
                && let Some(native) = function.get().as_native()
            {
                function.set_link(Tag::Native, link);
                mark::<MODE>(state, Phase::Library);
                let count = state.run_native(native, function, top)?;
                mark::<MODE>(state, Phase::Interpreter);
                let function = state.stack.base.below(1);
                base = function.below(link.offset().into());
                observed.inspect(|&proto| state.activity.enter(proto, base));
                state.place_results(function, state.stack.top.below(count), count, pc.c);
                if state.heap.interrupt.pending() != 0 {
                    pc = pc.offset(1);
                    stop!(Ok(Stop::Paused));
                }
                next!()
            }
        }};
    }
    // Returns `$count` values to a plain call site, from the frame that was called in the slot `$function`.
    macro_rules! leave {
        ($function:expr, $count:expr) => {{
            let (function, count) = ($function, $count);
            let link = function.link();
            if !link.has(Link::SPECIAL) {
                let site = link.site();
                state.place_results(function, r!(a), count, site.c);
                base = function.below(link.offset().into());
                (pc, observed) = (site.offset(1), observe::<MODE>(state, base));
                if MODE != STEPPING && site.d > 0 {
                    rarely();
                    stop!(Ok(Stop::Hot(site)));
                }
                go!(pc)
            }
        }};
    }

    loop {
        if let Some(proto) = observed {
            debug_assert!(proto == closure_at(base).proto);
            proto.note_running(pc);
            if MODE == COUNTING {
                proto.counters.count(pc);
            }
        }
        match pc.op {
            Op::Move => give!(r!(b).get()),
            Op::LoadNil => {
                r!(a).clear_to(r!(a).at(pc.b));
                next!()
            }
            Op::LoadBool => give!(pc.b != 0),
            Op::LoadInt => give!(pc.k as i64),
            Op::LoadFloat => give!(f64::from_bits(pc.k)),
            Op::LoadStr => give!(Value::new(Tag::Str, pc.k)),

            // In these three, `c` is set once the variable's declaration has nothing more to learn.
            Op::NewCell if pc.c != 0 => give!(state.new_cell(r!(a).get())),
            Op::SetCell if pc.c != 0 => {
                state.write_cell(Gc::from_bits(r!(b).bits()), r!(a).get());
                next!()
            }
            Op::SetUpvalue if pc.c != 0 => {
                state.write_cell(upvalue(base, pc.b), r!(a).get());
                next!()
            }
            Op::GetCell => give!(Gc::<Cell>::from_bits(r!(b).bits()).get()),
            Op::GetUpvalue => give!(upvalue(base, pc.b).get()),
            Op::Closure => {
                let child = closure_at(base).proto.children[pc.d as usize];
                give!(state.new_closure(child, |_, index| match child.function.upvalues[index].source {
                    Capture::Local { register, .. } => Gc::from_bits(base.at(register).bits()),
                    Capture::Upvalue(index) => upvalue(base, index),
                }))
            }

            Op::GetGlobal => with_table!(upvalue(base, pc.b).get(), |table| give_some!(get_field(state, pc, table))),
            Op::GetField => with_table!(r!(b).get(), |table| give_some!(get_field(state, pc, table))),
            Op::GetItem => with_table!(r!(b).get(), |table| give_some!(get_item(table, pc.k as i64))),
            Op::GetIndex => with_table!(r!(b).get(), |table| if r!(c).tag() == Tag::Int {
                give_some!(get_item(table, r!(c).bits() as i64))
            } else {
                rarely();
                give_some!(get_key(state, table, r!(c).get()))
            }),
            Op::GetMethod => {
                let object = r!(b).get();
                let method = match object.as_table() {
                    Some(table) => {
                        pc.note_shape(table.shape);
                        state.cached_field(table, Gc::from_bits(pc.k))
                    }
                    None if object.tag == Tag::Str => state.cached_string_method(Gc::from_bits(pc.k)),
                    None => state.method_of_type(object, Gc::from_bits(pc.k)),
                };
                if let Some(method) = method {
                    r!(a).at(1u8).set(object);
                    give!(method)
                }
            }
            Op::SetGlobal => {
                with_table!(upvalue(base, pc.b).get(), |table| next_if!(set_field(state, pc, table, r!(a).get())))
            }
            Op::SetField => with_table!(r!(b).get(), |table| next_if!(set_field(state, pc, table, r!(a).get()))),
            Op::SetItem => with_table!(r!(b).get(), |table| next_if!(set_item(state, table, pc.k as i64, r!(a).get()))),
            Op::SetIndex => with_table!(r!(b).get(), |table| {
                next_if!(r!(c).tag() == Tag::Int && set_item(state, table, r!(c).bits() as i64, r!(a).get()));
                rarely();
                if !table.shape.has(ShapeId::HAS_META | ShapeId::WATCHED) {
                    (state.stack.pc, state.stack.base) = (pc, base);
                    state.raw_set(table, r!(c).get(), r!(a).get())?;
                    next!()
                }
            }),
            Op::NewTable if pc.k != 0 => give!(Gc::<Site>::from_bits(pc.k).allocate(state)),
            Op::InitField => {
                if let Some(table) = r!(b).get().as_table().filter(|table| table.header.capacity > pc.c) {
                    table.slot(SlotId::inline(pc.c.into())).set(r!(a).get());
                    state.heap.barrier(table.into(), r!(a).get());
                }
                next!()
            }

            Op::Add => binary!(|x, y| Some(x.wrapping_add(y)), x + y),
            Op::Sub => binary!(|x, y| Some(x.wrapping_sub(y)), x - y),
            Op::Mul => binary!(|x, y| Some(x.wrapping_mul(y)), x * y),
            Op::Mod => binary!(|x, y| (y != 0).then(|| arith::int_mod(x, y)), arith::float_mod(x, y)),
            Op::FloorDiv => binary!(|x, y| (y != 0).then(|| arith::int_floor_div(x, y)), arith::float_floor_div(x, y)),
            Op::Div => give_some!(floats(r!(b), r!(c)).map(|(x, y)| x / y)),
            Op::Pow => give_some!(floats(r!(b), r!(c)).map(|(x, y)| arith::float_pow(x, y))),
            Op::And => binary!(|x, y| Some(x & y)),
            Op::Or => binary!(|x, y| Some(x | y)),
            Op::Xor => binary!(|x, y| Some(x ^ y)),
            Op::Shl => binary!(|x, y| Some(arith::shift_left(x, y))),
            Op::Shr => binary!(|x, y| Some(arith::shift_left(x, y.wrapping_neg()))),
            Op::AddInt => with_int!(|x, y| x.wrapping_add(y), x + y),
            // The reference adds the negated integer, so there `-0.0 - 0` is 0.0.
            Op::SubInt => with_int!(|x, y| x.wrapping_sub(y), x + (0.0 - y)),
            Op::MulInt => with_int!(|x, y| x.wrapping_mul(y), x * y),
            Op::ModInt => with_int!(|x, y| arith::int_mod(x, y), arith::float_mod(x, y)),
            Op::DivInt => with_int!(|x, y| x as f64 / y as f64, x / y),
            Op::FloorDivInt => with_int!(|x, y| arith::int_floor_div(x, y), arith::float_floor_div(x, y)),
            Op::AndInt => with_int!(|x, y| x & y),
            Op::OrInt => with_int!(|x, y| x | y),
            Op::XorInt => with_int!(|x, y| x ^ y),
            Op::ShlInt => with_int!(|x, y| x.wrapping_shl(y as u32)),
            Op::ShrInt => with_int!(|x, y| (x as u64).wrapping_shr(y as u32) as i64),
            Op::AddFloat => with_float!(+),
            Op::SubFloat => with_float!(-),
            Op::MulFloat => with_float!(*),
            Op::DivFloat => with_float!(/),
            Op::Negate => match r!(b).tag() {
                Tag::Int => give!((r!(b).bits() as i64).wrapping_neg()),
                Tag::Float => give!(-f64::from_bits(r!(b).bits())),
                _ => {}
            },
            Op::Complement => give_some!(r!(b).get().as_int().map(|int| !int)),
            Op::Not => give!(!r!(b).get().is_truthy()),
            Op::Length => match (r!(b).get().as_table(), r!(b).get().as_str()) {
                (Some(table), _) if state.lacks(table, Event::Len) => give!(table.length()),
                (_, Some(string)) => give!(string.len as i64),
                _ => {}
            },
            Op::IsEq => give_some!(equal(r!(b).get(), r!(c).get()).map(|holds| holds == (pc.d != 0))),
            Op::IsLt => give_some!(ordered!(r!(b), <, r!(c)).map(|holds| holds == (pc.d != 0))),
            Op::IsLe => give_some!(ordered!(r!(b), <=, r!(c)).map(|holds| holds == (pc.d != 0))),

            Op::Jump => go!(pc.offset(pc.d)),
            Op::JumpIf => branch!(r!(a).get().is_truthy()),
            Op::JumpIs => branch!(r!(a).tag() as u8 == pc.b),
            Op::JumpEq => branch_some!(equal(r!(a).get(), r!(b).get())),
            Op::JumpLt => branch_some!(ordered!(r!(a), <, r!(b))),
            Op::JumpLe => branch_some!(ordered!(r!(a), <=, r!(b))),
            Op::JumpEqStr => branch!(r!(a).tag() == Tag::Str && r!(a).bits() == pc.k),
            Op::JumpEqInt => branch_on_int!(==),
            Op::JumpLtInt => branch_on_int!(<),
            Op::JumpLeInt => branch_on_int!(<=),
            Op::JumpGtInt => branch_on_int!(>),
            Op::JumpGeInt => branch_on_int!(>=),
            Op::JumpLtFloat => branch_on_float!(<),
            Op::JumpLeFloat => branch_on_float!(<=),
            Op::JumpGtFloat => branch_on_float!(>),
            Op::JumpGeFloat => branch_on_float!(>=),

            Op::Loop => loop_back!(),
            Op::ForPrep => {
                let [first, limit, step] = [0u8, 1, 2].map(|index| r!(a).at(index).get().as_int());
                if let (Some(first), Some(limit), Some(step)) = (first, limit, step.filter(|&step| step != 0)) {
                    let Some(last) = last_of_loop(first, limit, step) else { go!(pc.offset(pc.d)) };
                    r!(a).at(1u8).set_bits(last as u64);
                    r!(a).at(3u8).set(first);
                    next!()
                }
            }
            Op::ForLoop => {
                let (index, last, step) = (r!(a), r!(a).at(1u8).bits(), r!(a).at(2u8).get());
                let next = if step.tag == Tag::Int {
                    if index.bits() == last {
                        rarely();
                        next!()
                    }
                    Value::new(Tag::Int, index.bits().wrapping_add(step.bits))
                } else {
                    rarely();
                    let [value, last, step] = [index.bits(), last, step.bits].map(f64::from_bits);
                    let goes_on = if step > 0.0 { value + step <= last } else { last <= value + step };
                    if !goes_on {
                        next!()
                    }
                    (value + step).into()
                };
                index.set(next);
                index.at(3u8).set(next);
                loop_back!()
            }
            Op::IterPrep if r!(a).at(3u8).tag() == Tag::Nil => go!(pc.offset(pc.d)),
            Op::IterCall => {
                let (first, results) = (r!(a), r!(a).at(4u8));
                // A hook is told of the call.
                if (MODE != STEPPING || state.thread.hook.is_none())
                    && let (Some(native), Some(table)) = (first.get().as_native(), first.at(1u8).get().as_table())
                {
                    results.at(2u8).clear_to(results.at(pc.c));
                    if native.builtin == Builtin::Next && step_pairs(state, first, table) {
                        next!()
                    } else if native.builtin == Builtin::IpairsStep
                        && let Some(index) = first.at(2u8).get().as_int().map(|index| index.wrapping_add(1))
                        && let Some(value) = get_item(table, index)
                    {
                        results.set(if value.is_nil() { value } else { index.into() });
                        results.at(1u8).set(value);
                        next!()
                    }
                }
                // A call leaves the cursor behind, and traces trust it.
                if first.at(3u8).tag() == Tag::Cursor {
                    first.at(3u8).set_tag(Tag::Nil);
                }
                results.copy_from(first, 3);
                call_native!(call!(results, results.at(3u8), Link::new(pc, pc.a + 4)))
            }
            Op::IterLoop => {
                let key = r!(a).at(4u8).get();
                if key.is_nil() {
                    next!()
                }
                r!(a).at(2u8).set(key);
                loop_back!()
            }
            Op::Close if matches!(r!(a).tag(), Tag::Nil | Tag::Cursor) => next!(),

            Op::Call => {
                let top = if pc.b == MULTI { state.stack.top } else { r!(a).at(pc.b).at(1u8) };
                call_native!(call!(r!(a), top, Link::new(pc, pc.a)))
            }
            Op::TailCall => {
                let (function, link) = (base.below(1), base.below(1).link());
                let count = 1 + state.run_length(r!(a).at(1u8), pc.b);
                if r!(a).tag() == Tag::Function && link != Link::VARARG && r!(a).get().is_script_function() {
                    function.copy_from(r!(a), count);
                    call!(function, function.at(count), link.with(Link::TAIL));
                }
                call_native!((r!(a), r!(a).at(count), Link::new(pc, pc.a)))
            }
            Op::Return0 => leave!(base.below(1), 0),
            Op::Return1 => leave!(base.below(1), 1),
            Op::Return => leave!(Frame::call_slot(base), state.run_length(r!(a), pc.b)),
            Op::Vararg => {
                let (first, count) = Frame::varargs(base, closure_at(base).proto.pc(0).a.into());
                if let Some(index) = selected(state, pc, base) {
                    r!(a).below(1).set(1);
                    state.stack.top = r!(a).at(1u8);
                    give!(if index < count { first.at(index).get() } else { Value::NIL })
                } else if pc.c != MULTI || r!(a).at(count) <= state.stack.limit {
                    state.place_results(r!(a), first, count, pc.c);
                    next!()
                }
            }
            Op::Enter | Op::EnterVararg | Op::EnterLibrary if MODE != STEPPING => {
                if state.heap.interrupt.pending() != 0 {
                    (state.stack.pc, state.stack.base) = (pc, base);
                    state.poll()?;
                    base = state.stack.base;
                }
                if pc.d <= 1 {
                    (state.stack.pc, state.stack.base) = (pc, base);
                    return state.enter_hot(pc);
                }
                pc.d -= 1;
                if pc.op != Op::EnterLibrary && state.stack.top.at(pc.a).at(pc.b).at(2u8) <= state.stack.limit {
                    base = state.place_arguments(pc, base);
                    next!()
                }
            }

            Op::Enter | Op::EnterVararg | Op::EnterLibrary | Op::NewCell | Op::SetCell | Op::SetUpvalue => {}
            Op::NewTable | Op::NewData | Op::SetList | Op::ClassLiteral | Op::Concat | Op::IterPrep => {}
            Op::MarkClose | Op::Close | Op::ProtectedCall | Op::ReturnTrue | Op::Unwind | Op::Resume | Op::Yield => {}
            Op::CoroutineBase | Op::HostCall => {}
        }
        (state.stack.pc, state.stack.base) = (pc, base);
        if let Some(stop) = state.execute_slowly()? {
            return Ok(stop);
        } else if MODE == STEPPING || state.heap.interrupt.pending() & crate::runtime::Interrupt::HOOK != 0 {
            return Ok(Stop::Paused);
        }
        (pc, base) = (state.stack.pc, state.stack.base);
        observed = observe::<MODE>(state, base);
    }
}

/// The function that runs at `base`, if this loop is observed.
#[inline(always)]
fn observe<const MODE: u8>(state: &State, base: Slot) -> Option<Gc<Proto>> {
    matches!(MODE, SAMPLED | COUNTING)
        .then(|| closure_at(base).proto)
        .inspect(|&proto| state.activity.enter(proto, base))
}

#[inline(always)]
fn mark<const MODE: u8>(state: &State, phase: Phase) {
    if matches!(MODE, SAMPLED | COUNTING) {
        state.activity.set(phase);
    }
}

/// Counts one run of the instruction at `pc`. Those that start a function are left out of all totals.
#[inline(always)]
pub fn count(state: &State, base: Slot, pc: Pc) {
    let proto = closure_at(base).proto;
    state.activity.enter(proto, base);
    proto.note_running(pc);
    proto.counters.count(pc);
}
