//! The programs to time, each with what it claims to cause.
//!
//! A program does its own warming up and defines `run(n)`. Those that LuaJIT runs too keep to Lua 5.1. Most have a
//! guard `i > limit`, which is recorded with a high limit and fails on every trip once the limit is 0.

use offramp::stats::{Reason, Report};

/// The side-exit rates of the plot, in percent.
pub const RATES: [u64; 7] = [0, 2, 5, 10, 20, 35, 50];

/// How many flags the plot's loop goes through: too many for the processor to learn their order.
const FLAGS: u64 = 200_000;

/// Keeps functions from getting traces of their own.
const LOOPS_ONLY: &[(&str, &str)] = &[("hot_call", "1000000000")];

/// Says what is wrong, given the statistics of `run(n)`.
type Claim = Box<dyn Fn(&Report, u64) -> Result<(), String>>;

pub struct Case {
    pub name: String,
    pub source: String,
    /// Whether hot exits get side traces.
    pub links: bool,
    pub params: &'static [(&'static str, &'static str)],
    /// How many of the things being timed there are for each of `n`.
    pub units: u64,
    /// Whether it can happen only once in a VM.
    pub once: bool,
    pub has_peer: bool,
    pub claim: Claim,
}

impl Case {
    fn new(name: impl Into<String>, source: String, claim: Claim) -> Case {
        Case { name: name.into(), source, links: false, params: &[], units: 1, once: false, has_peer: true, claim }
    }
}

/// The first trip of a loop may be the interpreter's, so a count may be short by a thousandth.
fn about(what: &str, count: u64, claimed: u64) -> Result<(), String> {
    if count.abs_diff(claimed) <= claimed / 1000 { Ok(()) } else { Err(format!("{count} {what}, not {claimed}")) }
}

/// So many side exits for each of `n`, linked or not, out of code that is all compiled already.
fn exits(each: u64, linked: bool) -> Claim {
    Box::new(move |Report { summary, .. }, n| {
        about("side exits", summary.side_exits, each * n)?;
        about("to the interpreter", summary.side_exits_to_interpreter, if linked { 0 } else { each * n })?;
        if summary.trace_runs < n - n / 1000 { Err(format!("only {} trace runs", summary.trace_runs)) } else { Ok(()) }
    })
}

/// `template` with each `#` replaced, for each number up to `count`.
fn repeat(count: u64, template: &str) -> String {
    (1..=count).map(|index| template.replace('#', &index.to_string()) + "\n").collect()
}

/// A loop that is recorded while its guard passes, and then run with `limit`.
fn guarded(before: &str, body: &str, after: &str, limit: &str) -> String {
    format!(
        "local function work(n, limit)
           local taken = 0
           {before}
           for i = 1, n do {body} end
           return taken {after}
         end
         work(1000, 1000)
         function run(n) work(n, {limit}) end"
    )
}

const GUARD: &str = "if i > limit then taken = taken + 1 end";

fn passing_guards() -> Case {
    let body = repeat(16, "if i == limit# then taken = taken + 1 end");
    let source = guarded(&repeat(16, "local limit# = -limit - #"), &body, "", "n");
    Case { units: 16, ..Case::new("guard that passes", source, exits(0, false)) }
}

/// Calls never get hot here, so the interpreter does the tail calls and enters the loop's trace each time.
fn entry() -> Case {
    let source = "local function work(n, trips) for i = 1, trips do end if n > 1 then return work(n - 1, trips) end end
        work(1, 1000)
        function run(n) work(n, 2) end";
    let claim = |report: &Report, n| {
        let done = report.exits.iter().filter(|exit| exit.reason == Reason::LoopDone);
        about("entries", report.traces.iter().map(|trace| trace.entries).sum(), n)?;
        about("ends of the loop", done.map(|exit| exit.to_interpreter).sum(), n)
    };
    let case = Case::new("enter a loop and leave at its end", source.into(), Box::new(claim));
    Case { params: LOOPS_ONLY, has_peer: false, ..case }
}

fn live_values(count: u64) -> Case {
    let body = repeat(count, "v# = v# + i") + GUARD;
    let source = guarded(&repeat(count, "local v# = #"), &body, &repeat(count, ", v#"), "0");
    Case::new(format!("round trip, live values: {count}"), source, exits(1, false))
}

fn inlined_frames(count: u64) -> Case {
    let innermost = format!("local function f(i, limit) local taken = 0 {GUARD} return taken end\n");
    let callers = repeat(count - 1, "local g = f local function f(i, limit) return g(i, limit) + # end");
    let source = innermost + &callers + &guarded("", "taken = taken + f(i, limit)", "", "0");
    let exits = exits(1, false);
    let claim = move |report: &Report, n| {
        let inlined = report.inlining.iter().filter(|call| call.inlined);
        exits(report, n).and(about("inlined calls", inlined.map(|call| call.count).sum(), count * n))
    };
    let case = Case::new(format!("round trip, inlined frames: {count}"), source, Box::new(claim));
    Case { params: LOOPS_ONLY, ..case }
}

fn sunk_objects(count: u64) -> Case {
    let uses = repeat(count, "taken = taken + p#.x");
    let body = format!("{} if i > limit then {uses} end", repeat(count, "local p# = { x = i, y = # }"));
    let exits = exits(1, false);
    let claim = move |report: &Report, n| {
        let sunk = report.compile.sunk;
        exits(report, n).and(if sunk >= count { Ok(()) } else { Err(format!("only {sunk} sunk")) })
    };
    Case::new(format!("round trip, sunk objects: {count}"), guarded("", &body, "", "0"), Box::new(claim))
}

/// A branch that always flips would otherwise get a version of the loop, and exit no more.
fn linked_exit() -> Case {
    Case {
        links: true,
        params: &[("loop_versions", "0")],
        ..Case::new("linked exit", guarded("", GUARD, "", "0"), exits(1, true))
    }
}

/// Compiles at once, and so leaves little else to time.
fn compiling(name: String, source: String, claim: Claim) -> Case {
    Case {
        params: &[("hot_loop", "2"), ("hot_link", "1")],
        once: true,
        has_peer: false,
        ..Case::new(name, source, claim)
    }
}

fn invalidation() -> Case {
    let source = "scale = 2
        local function work() local sum = 0 for i = 1, 20 do sum = sum + i * scale end return sum end
        work()
        function run() scale = 3 work() end";
    let claim = |Report { summary, .. }: &Report, _| {
        about("invalidations", summary.invalidations, 1).and(about("traces", summary.traces_compiled, 1))
    };
    compiling("invalidate and recompile".into(), source.into(), Box::new(claim))
}

fn trace_of(bytecodes: u64) -> Case {
    let body = repeat(bytecodes / 2, "a = a + b b = b ~ a");
    let source = format!("for i = 1, 20 do end function run() local a, b = 1, 2 for i = 1, 8 do {body} end end");
    let claim = move |report: &Report, _| {
        about("traces", report.summary.traces_compiled, 1)?;
        let length = report.traces[0].length;
        if (bytecodes..bytecodes + 4).contains(&length) { Ok(()) } else { Err(format!("it has {length} bytecodes")) }
    };
    compiling(format!("compile a loop, bytecodes: {bytecodes}"), source, Box::new(claim))
}

pub fn rate_name(percent: u64, links: bool) -> String {
    format!("{}, side-exit rate {percent}%", if links { "linked" } else { "unlinked" })
}

/// A loop over flags, of which exactly `percent` are set, in a shuffled order.
fn at_rate(percent: u64, links: bool) -> Case {
    let set = FLAGS * percent / 100;
    let source = format!(
        "local flags, seed = {{}}, 1
         local function work()
           local sum = 0
           for i = 1, {FLAGS} do if flags[i] > 0 then sum = sum - i else sum = sum + i end end
           return sum
         end
         for i = 1, {FLAGS} do flags[i] = 0 end
         work()
         for i = 1, {set} do flags[i] = 1 end
         for i = {FLAGS}, 2, -1 do
           seed = seed * 16807 % 2147483647
           local j = seed % i + 1
           flags[i], flags[j] = flags[j], flags[i]
         end
         function run(n) for _ = 1, n do work() end end"
    );
    Case { links, units: FLAGS, ..Case::new(rate_name(percent, links), source, exits(set, links)) }
}

pub fn all() -> Vec<Case> {
    let mut cases = vec![passing_guards(), entry(), linked_exit()];
    cases.extend([1, 8, 64].map(live_values));
    cases.extend([1, 4].map(inlined_frames));
    cases.extend([1, 4].map(sunk_objects));
    cases.push(invalidation());
    cases.extend([10, 100, 500].map(trace_of));
    cases.extend([true, false].into_iter().flat_map(|links| RATES.map(|percent| at_rate(percent, links))));
    cases
}
