//! Sampling time with a signal.
//!
//! The handler copies the interrupted address, the VM's [`Activity`] and the addresses of its callers into a buffer.
//! It raises no flag, so no trace is left on its account.
//!
//! A timer on the thread's processor time costs next to nothing, because it fires only on the kernel's own tick. That
//! is too seldom for a short script, so more samples come from a timer on the wall clock, which needs an interrupt
//! of its own each time. Each sample is weighted by the processor time since the one before, so time spent waiting
//! counts for nothing.

use super::callers;
use super::samples::{CAPACITY, Sample, Samples};
use crate::runtime::{Activity, Gc, Heap, Observer, Proto, Stack, State};
use crate::stats::Phase;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

/// About the kernel's tick, and a little off a round number so as not to keep step with anything.
const SPARSE_MICROSECONDS: i32 = 3989;
/// How many words of the machine's stack can lie between a trace's caller and the trace's own return address.
const MOST_WORDS: usize = 96;

/// The first stretches of a run: how many samples each has, and how many microseconds apart the wall clock adds its
/// own to those of the tick, if it does.
pub type Schedule = &'static [(usize, Option<i32>)];

struct Buffer {
    activity: *const Activity,
    stack: *const Stack,
    code: Range<usize>,
    samples: Samples,
    last_time: f64,
    schedule: Schedule,
    /// How many more samples the current stretch has.
    left: usize,
    sparse_microseconds: i32,
    tick: Option<Tick>,
}

/// The thread that is being sampled, or 0.
static OWNER: AtomicUsize = AtomicUsize::new(0);
/// The handler's buffer. Whoever wants to use it takes it out of here first.
static BUFFER: AtomicPtr<Buffer> = AtomicPtr::new(null_mut());

pub struct Sampler(*mut Buffer);

/// The processor time of this thread, in seconds.
pub fn processor_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in `time`, and may be called from a signal handler.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// An address just below the caller's frame.
#[inline(never)]
pub fn stack_pointer() -> usize {
    let local = 0usize;
    std::hint::black_box(&raw const local) as usize
}

fn set_timer(microseconds: i32) {
    let interval = libc::timeval { tv_sec: 0, tv_usec: microseconds.into() };
    let timer = libc::itimerval { it_interval: interval, it_value: interval };
    // SAFETY: it only reads `timer`.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, null_mut()) };
}

/// A timer on this thread's processor time. One on the whole process's would make `os.clock` coarse.
struct Tick(#[cfg(target_os = "linux")] libc::timer_t);

#[cfg(target_os = "linux")]
impl Tick {
    fn new() -> Option<Tick> {
        // SAFETY: all zeros is a valid `sigevent`, and the call only reads that and fills in `timer`.
        unsafe {
            let (mut event, mut timer) = (std::mem::zeroed::<libc::sigevent>(), null_mut());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGALRM);
            (libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) == 0).then(|| Tick(timer))
        }
    }

    fn set(&self, microseconds: i32) {
        let interval = libc::timespec { tv_sec: 0, tv_nsec: (1000 * microseconds).into() };
        // SAFETY: the timer exists, and this may be called from a signal handler.
        unsafe {
            libc::timer_settime(self.0, 0, &libc::itimerspec { it_interval: interval, it_value: interval }, null_mut())
        };
    }
}

#[cfg(target_os = "linux")]
impl Drop for Tick {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and nothing else has it.
        unsafe { libc::timer_delete(self.0) };
    }
}

#[cfg(not(target_os = "linux"))]
impl Tick {
    fn new() -> Option<Tick> {
        None
    }

    fn set(&self, _: i32) {}
}

impl Sampler {
    /// Starts sampling this thread, unless the process has a sampler already. `state` must outlive the sampler.
    pub fn start(state: &State, code: Range<usize>, schedule: Schedule, wants_callers: bool) -> Option<Sampler> {
        // SAFETY: all zeros is a valid `sigaction`, and the handler neither allocates nor locks.
        unsafe {
            OWNER.compare_exchange(0, libc::pthread_self() as usize, AcqRel, Acquire).ok()?;
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(libc::SIGALRM, &action, null_mut());
        }
        let (mut samples, last_time) = (Samples::new(wants_callers), processor_time());
        if let Some(code) = &mut samples.code {
            state.heap.boxed().iter().filter_map(|object| object.as_proto()).for_each(|proto| code.add(proto));
        }
        let (activity, stack) = (&raw const state.activity, &raw const state.stack);
        let (tick, sparse_microseconds) = (Tick::new(), SPARSE_MICROSECONDS);
        let mut buffer =
            Buffer { activity, stack, code, samples, last_time, schedule, left: 0, sparse_microseconds, tick };
        buffer.start_stretch();
        let buffer = Box::into_raw(Box::new(buffer));
        BUFFER.store(buffer, Release);
        Some(Sampler(buffer))
    }

    /// Lends out the samples so far, none of them fresh. None is taken meanwhile, and the time does not count.
    pub fn with_samples<T>(&self, work: impl FnOnce(&mut Samples) -> T) -> T {
        self.with_buffer(|buffer| {
            buffer.samples.settle();
            let result = work(&mut buffer.samples);
            buffer.last_time = processor_time();
            result
        })
    }

    fn with_buffer<T>(&self, work: impl FnOnce(&mut Buffer) -> T) -> T {
        BUFFER.swap(null_mut(), AcqRel);
        // SAFETY: the handler only uses the buffer on this thread, and cannot find it now.
        let result = work(unsafe { &mut *self.0 });
        BUFFER.store(self.0, Release);
        result
    }
}

impl Observer for Sampler {
    fn note_loaded(&self, proto: Gc<Proto>) {
        self.with_buffer(|buffer| buffer.samples.code.iter_mut().for_each(|code| code.add(proto)));
    }

    fn before_sweep(&self, heap: &Heap, major: bool) {
        self.with_buffer(|Buffer { samples, .. }| {
            samples.settle();
            samples.code.iter_mut().for_each(|code| code.forget_dead(heap, major));
        });
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        set_timer(0);
        BUFFER.swap(null_mut(), AcqRel);
        OWNER.store(0, Release);
        // SAFETY: it came from a box, and the handler cannot find it any more.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

extern "C" fn on_signal(signal: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the owner's thread lives as long as its sampler. Only that thread goes on to the buffer, and whatever
    // it was doing when the signal came, it was not using a buffer that is still in place.
    unsafe {
        match OWNER.load(Acquire) as libc::pthread_t {
            0 => {}
            owner if owner != libc::pthread_self() => drop(libc::pthread_kill(owner, signal)),
            _ => BUFFER.load(Acquire).as_mut().map_or((), |buffer| buffer.take(registers(&*context.cast()))),
        }
    }
}

/// The program counter, the stack pointer, and the link register if there is one.
#[allow(unused_variables, unreachable_code, reason = "which line applies depends on the platform")]
fn registers(context: &libc::ucontext_t) -> [usize; 3] {
    let machine = &context.uc_mcontext;
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    return [machine.gregs[libc::REG_RIP as usize], machine.gregs[libc::REG_RSP as usize], 0].map(|word| word as usize);
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    return [machine.pc, machine.sp, machine.regs[30]].map(|word| word as usize);
    #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
    // SAFETY: the kernel has filled it in.
    return unsafe { [(**machine).__ss.__pc, (**machine).__ss.__sp, (**machine).__ss.__lr] }.map(|word| word as usize);
    [0, usize::MAX, 0]
}

impl Buffer {
    fn start_stretch(&mut self) {
        let &(samples, dense) = self.schedule.split_off_first().unwrap_or(&(usize::MAX, None));
        self.left = samples;
        set_timer(dense.unwrap_or(if self.tick.is_some() { 0 } else { self.sparse_microseconds }));
        self.tick.iter().for_each(|tick| tick.set(self.sparse_microseconds));
    }

    fn take(&mut self, [pc, sp, link]: [usize; 3]) {
        self.left -= 1;
        if self.left == 0 {
            self.start_stretch();
        }
        if self.samples.all.len() == CAPACITY {
            self.samples.halve();
            self.sparse_microseconds = (2 * self.sparse_microseconds).min(999_999);
            self.start_stretch();
        }
        // SAFETY: the state outlives the sampler. Its activity is all atomics, and its stack is only copied.
        let (activity, stack) = unsafe { (&*self.activity, ManuallyDrop::new(self.stack.read_volatile())) };
        let frame = activity.frame.load(Relaxed);
        let script = self.samples.fresh(activity.interpreted(), callers::sites(&stack, frame));
        let (phase, now) = (activity.phase(), processor_time());
        let is_in_helper = phase == Phase::Trace && !self.code.contains(&pc);
        self.samples.all.push(Sample {
            seconds: now - std::mem::replace(&mut self.last_time, now),
            phase,
            address: if is_in_helper { self.caller(activity.stack.load(Relaxed), sp, link) } else { pc },
            is_in_helper,
            has_interpreters_frame: frame % 2 == 1,
            script,
            exit: activity.exit.load(Relaxed),
            traces: activity.traces.load(Relaxed),
        });
    }

    /// Traces keep nothing on the machine's stack. So the first word below `top` that points into one is where the
    /// running helper returns to, unless it is aligned like the start of a trace, which a saved register may hold.
    fn caller(&self, top: usize, sp: usize, link: usize) -> usize {
        let places = (1..=MOST_WORDS).map(|index| top.saturating_sub(8 * index)).take_while(|&place| place >= sp);
        // SAFETY: these words are on the part of this thread's stack that is in use.
        let words = places.map(|place| unsafe { (place as *const usize).read_volatile() });
        let pointers = words.chain([link]).filter(|word| self.code.contains(word));
        pointers.clone().find(|word| !word.is_multiple_of(64)).or(pointers.last()).map_or(0, |word| word - 1)
    }
}
