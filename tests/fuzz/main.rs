//! The differential fuzzer: random programs must give the same with the JIT, however it is set, as without it.
//!
//! `cargo test` makes a quick run. `docs/testing.md` says how to make a long one, against the reference too.

#[path = "../common/mod.rs"]
mod common;
mod engine;
mod grammar;

use clap::Parser;
use engine::Engine;
use fastrand::Rng;
use grammar::Grammar;
use offramp::jit::helpers;
use offramp::jit::ir::{Binary, Cond, Unary};
use offramp::stats::{Invalidation, Reason};
use std::process::ExitCode;
use std::time::{Duration, Instant};

const SHRINKING_TIME: Duration = Duration::from_secs(10);

#[derive(Parser)]
#[command(ignore_errors = true)]
struct Args {
    /// The seed of the first program
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many programs to run
    #[arg(long, default_value_t = 500)]
    count: u64,
    /// How many random sets of options each program runs under, besides the default
    #[arg(long, default_value_t = 2)]
    sets: usize,
    /// A Lua 5.4 to compare with, such as lua5.4
    #[arg(long)]
    reference: Option<String>,
    /// Stop after this many failures
    #[arg(long, default_value_t = 1)]
    failures: usize,
    /// Print each program instead of running it
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    serve: bool,
}

/// Each is chosen once in so many sets.
const OPTIONS: &[(&str, u8)] = &[
    ("exits", 5),
    ("invalidate", 6),
    ("gc", 3),
    ("regs", 3),
    ("observed", 4),
    ("polymorphism=0", 4),
    ("side_budget=1", 6),
    ("trace_length=70", 10),
    ("inline_depth=2", 12),
    ("code_kib=6", 16),
    ("side_traces=off", 16),
    ("inlining=off", 10),
    ("splitting=off", 16),
    ("folding=off", 16),
    ("cse=off", 16),
    ("forwarding=off", 16),
    ("sinking=off", 16),
    ("peeling=off", 16),
    ("dead_code=off", 16),
];

fn random_options(random: &mut Rng) -> String {
    let [trips, calls, failures, links] = [20, 20, 8, 4].map(|most| random.u8(1..most));
    let hotness = format!("hot_loop={trips} hot_call={calls} hot_exit={failures} hot_link={links}");
    let hotness = if random.u8(..4) == 0 { "eager" } else { &hotness };
    let chosen = OPTIONS.iter().filter(|(_, odds)| random.u8(..*odds) == 0).map(|option| option.0);
    Vec::from_iter([hotness].into_iter().chain(chosen)).join(" ")
}

struct Fuzzer {
    grammar: Grammar,
    offramp: Engine,
    reference: Option<Engine>,
}

impl Fuzzer {
    /// The first of `sets` under which `source` differs from what the interpreter gives, and how.
    fn compare<'a>(&mut self, source: &str, sets: &'a [String]) -> Option<(&'a String, String)> {
        let mut known = [None, None];
        sets.iter().find_map(|options| {
            let is_observed = usize::from(options.contains("observed"));
            let interpret = || self.offramp.run(["off", "off observed"][is_observed], source);
            let expected = match known[is_observed].get_or_insert_with(interpret) {
                Ok(output) => output,
                Err(crash) => return Some((options, format!("the interpreter ended with {crash}"))),
            };
            let outcome = match self.reference.as_mut().filter(|_| options == "reference") {
                Some(reference) => reference.run("", source),
                None => self.offramp.run(options, source),
            };
            Some((options, outcome.map_or_else(Some, |output| difference(expected, &output))?))
        })
    }

    /// Runs one program. If that fails, prints the smallest part of it that fails with the fewest options.
    fn passes(&mut self, seed: u64, args: &Args) -> bool {
        let mut random = Rng::with_seed(seed);
        let tree = self.grammar.generate(&mut random);
        let source = self.grammar.text(&tree);
        if args.print {
            println!("-- seed {seed}\n{source}");
            return true;
        }
        let mut sets = Vec::from_iter(args.reference.iter().map(|_| "reference".into()).chain([String::new()]));
        sets.extend((0..args.sets).map(|_| random_options(&mut random)));
        let Some((options, mut problem)) = self.compare(&source, &sets) else { return true };
        println!("seed {seed} fails with options `{options}`: {}", problem.lines().next().unwrap_or_default());
        let (mut options, grammar) = (options.clone(), Grammar::new());
        let deadline = Instant::now() + SHRINKING_TIME;
        let mut fails = |source: &str, options: &str| {
            Instant::now() < deadline
                && self.compare(source, &[options.into()]).map(|(_, found)| problem = found).is_some()
        };
        let source = grammar.text(&grammar.shrink(tree, |tree| fails(&grammar.text(tree), &options)));
        for (option, _) in OPTIONS {
            options =
                Some(options.replace(&format!(" {option}"), "")).filter(|it| fails(&source, it)).unwrap_or(options);
        }
        let path = format!("{}/fuzz-{seed}.lua", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, format!("print((function() {source} end)())\n")).unwrap();
        println!("shrunk to {path}, with options `{options}`: {problem}");
        false
    }
}

fn difference(expected: &str, got: &str) -> Option<String> {
    let line = expected.lines().zip(got.lines()).take_while(|(expected, got)| expected == got).count();
    let [wanted, given] = [expected, got].map(|text| text.lines().nth(line));
    (expected != got).then(|| format!("line {} is {given:?}, and {wanted:?} when interpreted", line + 1))
}

fn report_coverage(engine: &Engine) {
    fn names(all: &[impl std::fmt::Debug]) -> Vec<String> {
        all.iter().map(|each| format!("{each:?}")).collect()
    }
    let others = "Rebase Param Load Store New Inside Alloc Barrier Probe Loop Phi Repeat Exit Jump".split(' ');
    let operations = [names(Binary::ALL), names(Unary::ALL), names(Cond::ALL), others.map(String::from).collect()];
    for (kind, all) in [
        ("IR operations", operations.concat()),
        ("helpers", helpers::ALL.iter().map(|helper| helper.name.into()).collect()),
        ("exit reasons", Reason::ALL.iter().map(|reason| reason.name().into()).collect()),
        ("invalidations", Invalidation::ALL.iter().map(|reason| reason.name().into()).collect()),
    ] {
        let missed: Vec<_> = all.iter().filter(|&name| !engine.reached.contains(name)).collect();
        println!("{kind}: reached {} of {}, all but {missed:?}", all.len() - missed.len(), all.len());
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    if args.serve {
        engine::serve();
        return ExitCode::SUCCESS;
    }
    let reference = args.reference.as_deref().map(Engine::reference);
    let mut fuzzer = Fuzzer { grammar: Grammar::new(), offramp: Engine::offramp(), reference };
    let (mut count, mut failures) = (0, 0);
    while count < args.count && failures < args.failures {
        failures += usize::from(!fuzzer.passes(args.from + count, &args));
        count += 1;
        if count % 5000 == 0 {
            println!("{count} programs so far");
        }
    }
    println!("{count} programs from seed {}, of which {failures} failed", args.from);
    report_coverage(&fuzzer.offramp);
    ExitCode::from(u8::from(failures > 0))
}
