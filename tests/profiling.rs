//! `--jit-profile`, `--jit-perf-map` and `--jit-report`. The page itself is used in a browser by `.ci/browser.js`.

mod common;

use std::process::Stdio;

/// What offramp writes to standard error.
fn errors(words: &[&str]) -> String {
    let output = common::offramp().args(words).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{errors}");
    errors
}

/// A dump's lines, without the addresses of objects and the names of fields' regions, which come from addresses.
fn without_addresses(dump: &str) -> Vec<String> {
    let is_address = |word: &&str| word.starts_with("0x") || word.len() > 6 && word.parse::<u32>().is_ok();
    let line = |line: &str| {
        line.split([' ', ':', ',', '(', ')', ']'])
            .filter(|word| !word.is_empty() && !is_address(word))
            .collect::<Vec<_>>()
            .join(" ")
    };
    dump.lines().map(line).collect()
}

#[test]
fn the_optimised_ir_is_the_same_with_and_without_probes() {
    for name in [
        "lessons/optimise",
        "lessons/split",
        "lessons/hot",
        "lessons/invalidate",
        "cliffs/shared-hof",
        "cliffs/generators",
    ] {
        let script = format!("programs/{name}.lua");
        let plain = without_addresses(&errors(&["--jit-dump=opt", &script]));
        let probed = without_addresses(&errors(&["--jit-dump=opt", "--jit-profile=/dev/null", &script]));
        let counted = without_addresses(&errors(&["--jit-dump=opt", "--jit-stats-json=/dev/null", &script]));
        assert!(plain.iter().any(|line| line.contains("guard")), "{name} was not compiled");
        for observed in [probed, counted] {
            assert_eq!(plain.len(), observed.len(), "{name}");
            plain.iter().zip(&observed).for_each(|(plain, observed)| assert_eq!(plain, observed, "{name}"));
        }
    }
}

#[test]
fn the_listing_of_passes_accounts_for_every_instruction() {
    let dump = errors(&["--jit-dump=passes,opt", "programs/lessons/optimise.lua"]);
    let (passes, opt) = dump.split("====").nth(1).unwrap().split_once("---- opt").unwrap();
    let instructions = |stage: &str| -> Vec<String> {
        let kept = stage.lines().filter(|line| line.starts_with(' ') && !line.contains("removed by"));
        kept.skip_while(|line| line.contains(": trace "))
            .map(|line| line.split(';').next().unwrap().trim().into())
            .collect()
    };
    assert_eq!(instructions(passes), instructions(opt));
    for (operation, note) in [
        ("mul", "removed by folding"),
        ("shl", "made by folding"),
        ("store field", "removed by sinking"),
        ("load", "removed by dead_code"),
    ] {
        assert!(passes.lines().any(|line| line.contains(operation) && line.ends_with(note)), "{note}: {passes}");
    }
    let script = "local function f(t) for i = 1, 1000 do t[1] = (t[2] ~ i) * (t[2] ~ i) end end f { 1, 2 }";
    let twice = errors(&["--jit-dump=passes", "-e", script]);
    assert!(twice.contains("removed by cse") && twice.contains("removed by forwarding"), "{twice}");
}

#[test]
fn only_a_run_with_statistics_has_counters() {
    let script = "programs/lessons/side.lua";
    assert!(!errors(&["--jit-dump=asm", script]).contains("; counter"));
    assert!(!errors(&["--jit-dump=asm", "--jit-profile=/dev/null", script]).contains("; counter"));
    assert!(errors(&["--jit-dump=asm", "--jit-stats", script]).contains("; counter"));
}

#[test]
fn a_dump_goes_on_when_the_script_starts_the_statistics() {
    let script =
        "for i = 1, 1000 do end local o = require 'offramp'\nfor i = 1, 1000 do end assert(#o.stats().traces == 1)";
    assert_eq!(errors(&["--jit-dump=bytecode", "-e", script]).matches("====").count(), 2);
}

#[test]
fn a_profile_is_folded_stacks_with_inlined_frames() {
    let profile = errors(&["--jit-profile=/dev/stderr", "programs/lessons/measure.lua"]);
    for line in profile.lines() {
        let (stack, microseconds) = line.rsplit_once(' ').unwrap();
        assert!(stack.ends_with(']') && microseconds.parse::<u64>().is_ok(), "{line}");
    }
    let inlined = "larger (programs/lessons/measure.lua:9);churn (programs/lessons/measure.lua:";
    assert!(profile.lines().any(|line| line.contains(inlined) && line.contains(";[trace] ")), "{profile}");
}

#[test]
fn a_profile_has_the_callers_that_no_trace_has_inlined() {
    let script = "local function work(...) local x = 1 for i = 1, ... do x = x * 7 ~ i end return x end
        local function first(trips) return 1 + work(trips) end
        local function second(trips) table.sort({ 1, 2 }, function() work(trips) end) end
        local function task(trips) coroutine.yield() return 1 + first(trips) end
        first(N) pcall(second, N)
        local resume = coroutine.wrap(task) resume(N) resume()";
    for (jit, trips) in [("--jit=on", "N = 1e8"), ("--jit=off", "N = 1e7")] {
        let profile =
            errors(&[jit, "--jit-profile=/dev/stderr", "-e", trips, "-e", script]).replace("(command line):", "");
        for stack in [
            "main chunk (5);first (2);work (1);[",
            "main chunk (5);second (3);function <3> (3);work (1);[",
            "task (4);first (2);work (1);[",
        ] {
            assert!(profile.lines().any(|line| line.starts_with(stack)), "{stack} is not in {profile}");
        }
    }
}

#[test]
fn a_finalizer_is_profiled_under_the_function_that_it_interrupts() {
    let script = "local finalized = { __gc = function() for _ = 1, 1e7 do end end }
        local function waste() for i = 1, 1e5 do setmetatable({}, i % 1e4 == 0 and finalized or nil)[1] = i end end
        waste()";
    let profile = errors(&["--jit=off", "--jit-profile=/dev/stderr", "-e", script]).replace("(command line):", "");
    assert!(profile.contains("main chunk (3);waste (2);__gc (1);[interpreter] "), "{profile}");
}

#[test]
fn a_profile_names_interpreted_functions_that_have_died() {
    let script = r"for _, name in ipairs { '=first', '=second' } do
        load('local x = 1\nfor i = 1, 1e7 do x = x * 7 ~ i end', name)()
        collectgarbage()
    end";
    for more in [&[][..], &["--jit-stats-json=/dev/null"]] {
        let profile = errors(&[&["--jit=off", "--jit-profile=/dev/stderr", "-e", script], more].concat());
        for line in ["main chunk (first:2);[interpreter] ", "main chunk (second:2);[interpreter] "] {
            assert!(profile.contains(line), "{profile}");
        }
    }
}

#[test]
fn a_script_that_is_being_profiled_can_start_the_statistics() {
    let script = "for round = 1, 2 do scale = round for i = 1, 1e7 do local _ = i * scale end end
        local offramp = require 'offramp'
        for i = 1, 1000 do end
        assert(#offramp.stats().traces == 1)";
    assert!(errors(&["--jit-profile=/dev/stderr", "-e", script]).contains("main chunk ((command line):1);[trace] "));
}

#[test]
fn separators_in_a_name_do_not_break_a_profile() {
    let script = r"load('local x = 1 for i = 1, 3e7 do x = x * 7 ~ i end', '=a;b\nc')()";
    assert!(errors(&["--jit-profile=/dev/stderr", "-e", script]).contains("main chunk (a_b_c:1);["));
}

#[test]
fn the_perf_map_names_the_code_of_each_trace() {
    let words = ["--jit-perf-map", "--jit-dump=asm", "programs/lessons/side.lua"];
    let child = common::offramp().args(words).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let path = format!("/tmp/perf-{}.map", child.id());
    let dump = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(map.lines().count(), dump.matches("====").count());
    assert!(map.contains(" trace 0 programs/lessons/side.lua:5\n"), "{map}");
    for line in map.lines() {
        assert!(dump.contains(&format!("    {}  ", line.split(' ').next().unwrap())), "no code starts at {line}");
    }
}

#[test]
fn a_page_has_no_markup_from_the_script() {
    let page = errors(&["--jit-report=/dev/stderr", "-e", "for i = 1, 1000 do x = '</script><marquee>' end"]);
    assert!(page.starts_with("<!doctype html>") && page.contains("id=listing-0"));
    assert!(page.contains(r"\u003c/script>\u003cmarquee>") && !page.contains("<marquee"));
}

#[test]
fn an_unwritable_file_stops_the_script_from_starting() {
    for option in ["--jit-report=no/such/folder", "--jit-profile=no/such/folder"] {
        let output = common::offramp().args([option, "-e", "print 'ran'"]).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write no/such/folder"));
    }
}
