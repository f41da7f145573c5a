//! The statistics, as a user gets them: that counts are exact, and that reports are always written and safe to read.

mod common;
#[path = "common/stats.rs"]
mod stats;

use serde_json::{Value, json};
use stats::{items, observe, scratch};

const TYPE_CHANGE: &str = "programs/examples/type-change.lua";
const REDEFINE: &str = "programs/examples/redefine.lua";
const THIRDS: &str = "local n = 0\nfor i = 1, 30000 do\n  if i % 3 == 0 then\n    n = n + 1\n  end\nend";

/// The exit status, standard output and standard error.
fn run(words: &[&str]) -> (i32, String, String) {
    let output = common::offramp().args(words).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().unwrap(), out, error)
}

fn counts(words: &[&str]) -> Value {
    let (output, mut json) = observe(&[&["-e", "math.randomseed(1)"], words].concat());
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    json.as_object_mut().unwrap().remove("timing").unwrap();
    json
}

fn total(json: &Value) -> u64 {
    ["bytecodes_interpreted", "bytecodes_in_traces"].iter().map(|key| json["summary"][key].as_u64().unwrap()).sum()
}

#[test]
fn counts_repeat_and_equal_the_interpreters() {
    let files = std::fs::read_dir("tests/cases").unwrap().map(|entry| entry.unwrap().path().display().to_string());
    // What a script does with weak tables depends on when the collector runs.
    let scripts: Vec<_> = files.filter(|path| path.ends_with(".lua") && !path.contains("weak")).collect();
    assert!(scripts.len() > 20);
    for script in &scripts {
        let (interpreted, compiled) = (counts(&["--jit=off", script]), counts(&[script]));
        assert!(compiled == counts(&["--jit-log", "--jit-stats=all", script]), "{script} does not repeat");
        for json in [compiled, counts(&["--jit-stress=eager,exits,invalidate", script])] {
            assert_eq!(total(&json), total(&interpreted), "{script}");
            assert!(json["lines"] == interpreted["lines"], "{script} has other line counts");
        }
    }
}

#[test]
fn linked_exits_are_counted_like_unlinked_ones() {
    for (side_traces, is_linked) in [("side_traces=on", true), ("side_traces=off", false)] {
        let json = counts(&["--jit-param", side_traces, "-e", THIRDS]);
        let flips = || items(&json["exits"]).filter(|exit| exit["reason"] == "branch_flipped" && exit["line"] == 3);
        let [count, arrivals, unlinked] = ["count", "arrivals", "to_interpreter"]
            .map(|key| flips().map(|exit| exit[key].as_u64().unwrap()).sum::<u64>());
        // The first trips are interpreted, and the trace may have recorded either way.
        assert!((29_000..30_000).contains(&arrivals), "{arrivals}");
        assert!(count.abs_diff(arrivals / 3) < 100 || count.abs_diff(2 * arrivals / 3) < 100, "{count} of {arrivals}");
        assert!(if is_linked { unlinked < 500 } else { unlinked == count }, "{unlinked} of {count}");
        assert_eq!(json["summary"]["side_exits"], count);
        let lines: Vec<_> = items(&json["lines"]).take(3).map(|line| json!([line["line"], line["count"]])).collect();
        assert_eq!(lines, [json!([2, 30000]), json!([3, 30000]), json!([4, 10000])]);
    }
}

#[test]
fn the_examples_name_their_reason_and_line() {
    let (output, json) = observe(&["--jit-stats", TYPE_CHANGE]);
    let exit = items(&json["exits"]).find(|exit| exit["routine"] == false).unwrap();
    assert_eq!(json!([exit["reason"], exit["file"], exit["line"]]), json!(["type_mismatch", TYPE_CHANGE, 16]));
    assert!(exit["detail"].as_str().unwrap().starts_with("`body.vx` is "));
    assert_eq!(output.stdout, b"3749625.0\n");
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(report.contains("type_mismatch") && report.lines().count() <= 45 && !report.contains('\x1b'), "{report}");

    let (_, _, report) = run(&["--jit-stats", REDEFINE]);
    assert!(report.contains("global_changed") && report.contains(&format!("`scale`, at {REDEFINE}:15")), "{report}");
}

#[test]
fn exits_name_shapes_and_callees() {
    for (reason, parts) in [("shape_mismatch", ["{x, y}", "{y, x}"]), ("callee_changed", ["`double`", "`square`"])] {
        let json = counts(&[&format!("programs/reasons/{reason}.lua")]);
        let detail = items(&json["exits"]).find(|exit| exit["reason"] == reason).unwrap()["detail"].as_str().unwrap();
        assert!(parts.iter().all(|part| detail.contains(&format!("{part} in 50%"))), "{detail}");
    }
}

#[test]
fn reports_are_written_however_the_run_ends() {
    for (ending, status) in [("", 0), ("os.exit(3)", 3), ("os.exit(true, true)", 0), ("error('oops')", 1)] {
        let (output, json) = observe(&["--jit-stats", "-e", THIRDS, "-e", ending]);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(status), &b""[..]));
        assert!(String::from_utf8_lossy(&output.stderr).contains("of bytecodes in traces") && total(&json) > 30_000);
    }
}

#[test]
fn an_unwritable_file_is_an_error_before_the_script_starts() {
    let (status, out, error) = run(&["--jit-stats-json=no/such/folder/x.json", "-e", "print 'started'"]);
    assert_eq!((status, &*out, error.lines().count()), (1, "", 1));
    assert!(error.contains("cannot write no/such/folder/x.json"), "{error}");
}

#[test]
fn without_a_jit_the_report_says_why() {
    let (output, json) = observe(&["--jit=off", "--jit-stats=all", "-e", THIRDS]);
    assert_eq!(json["no_jit"], "it is switched off");
    assert!(String::from_utf8_lossy(&output.stderr).contains("no JIT    it is switched off"));
}

#[test]
fn a_scripts_text_stays_text() {
    let script = r#"load("local t = {} for i = 1, 9000 do t[1] = i % 2 == 0 and {['\27[2J'] = 1} or {} end -- \27]0;x\7", "=\27[31m\r\255")()"#;
    let (output, json) = observe(&["--jit-stats=all", "--jit-log", "--jit-dump=bytecode,asm", "-e", script]);
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(report.contains(r"\u{1b}[31m\r") && report.contains(r"\u{1b}]0;x\u{7}"), "{report}");
    assert!(!report.contains(|character: char| character.is_control() && character != '\n'));
    assert_eq!(json["lines"][0]["file"], "\x1b[31m\r\u{fffd}");
}

#[test]
fn the_log_and_the_dumps_show_each_stage() {
    let (_, _, log) = run(&["--jit-log", "programs/reasons/side_trace_budget.lua"]);
    assert!(["compile", "link", "limit"].iter().all(|kind| log.contains(&format!("[jit] {kind} "))), "{log}");
    assert!(run(&["--jit-log", REDEFINE]).2.contains(":15: global_changed `scale`"));
    for (target, register) in [("x86-64", "rbx"), ("aarch64", "x20")] {
        let (_, _, dump) = run(&["--jit-dump=bytecode,ir,opt,regalloc,asm", "--jit-dump-target", target, "-e", THIRDS]);
        let side_trace = dump.rsplit("====").find(|trace| trace.contains("side of")).unwrap();
        assert!(
            ["bytecode", "ir", "opt", "regalloc"].iter().all(|stage| side_trace.contains(&format!("---- {stage}\n")))
        );
        let asm = side_trace.split("---- asm").nth(1).unwrap();
        assert!([register, "loop_done", ":2 | for i = 1, 30000 do"].iter().all(|part| asm.contains(part)), "{asm}");
    }
}

#[test]
fn time_is_sampled() {
    let spin = "local stop, n = os.clock() + 0.1, 0 repeat for i = 1, 1e6 do n = n ~ i * i end until os.clock() > stop";
    let timing = observe(&["-e", spin]).1["timing"].take();
    let shares = timing["shares"].as_object().unwrap().values().map(|share| share.as_f64().unwrap());
    assert!((shares.sum::<f64>() - 1.0).abs() < 1e-6 && timing["shares"]["traces"].as_f64() > Some(0.0), "{timing}");
}

#[test]
fn options_for_reports_are_not_in_arg() {
    let script = "print(table.concat(arg, ' '))";
    let (_, out, _) = run(&["--jit-stats", "--jit-dump", "ir", "--jit=on", "--jit-log", "-e", script]);
    assert_eq!(out, format!("--jit=on -e {script}\n"));
}

#[test]
fn scripts_read_and_reset_statistics() {
    let script = r#"
        local function work() local n = 0 for i = 1, 5000 do n = n + i end return n end
        work() -- Compiled before anything is counted.
        assert(next(package.preload) == nil and not pcall(require, "jit"))
        local offramp = require "offramp"
        work()
        local stats = offramp.stats()
        assert(stats.schema == 1 and stats.lines[1].count >= 5000 and stats.summary.traces_compiled > 0)
        offramp.reset_stats()
        assert(offramp.stats().summary.trace_runs == 0)
        offramp.reset_stats()
        work()
        stats = offramp.stats()
        assert(stats.lines[1].count == 5000 and stats.summary.traces_compiled == 0 and stats.summary.ratio_in_jit > 0.99)"#;
    for options in [&[][..], &["--jit-stats"], &["--jit-profile=/dev/null"]] {
        let (status, _, error) = run(&[options, &["-e", script]].concat());
        assert_eq!(status, 0, "{error}");
    }
}

#[test]
fn scripts_force_a_split() {
    let script = r#"
        local function sum(n) local total = 0 for i = 1, n do total = total + i end return total end
        local split = require("offramp").split
        assert(split(sum) and not pcall(split, print) and not pcall(split, sum, 6))
        for i = 1, 2000 do assert(sum(10 + i % 2) < sum(20 + i % 2)) end"#;
    let (output, json) = observe(&["--jit-stats=splitting", "--jit-log", "-e", script]);
    let (splitting, report) = (&json["splitting"], String::from_utf8_lossy(&output.stderr));
    assert_eq!(
        json!([splitting["forced"], splitting["splits"], splitting["targets"][0]["function"]]),
        json!([1, 2, "sum"])
    );
    assert!(splitting["bytecodes"].as_u64() > Some(50_000) && report.contains("[jit] split "), "{report}");
}

#[test]
fn compare_reads_any_release_or_says_why_not() {
    let compare = |texts: [String; 2]| {
        let paths = texts.map(|text| {
            let path = scratch("compare.json");
            std::fs::write(&path, text).map(|()| path.display().to_string()).unwrap()
        });
        let result = run(&["--jit-compare", &paths[0], &paths[1]]);
        paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
        result
    };
    let [before, after] =
        ["", ".after"].map(|end| observe(&[&format!("programs/reasons/global_changed{end}.lua")]).1.to_string());
    let (status, out, _) = compare([before, after.clone()]);
    let row = out.lines().find(|line| line.contains("global_changed at ")).unwrap();
    assert!(status == 0 && row.ends_with("gone"), "{out}");

    let future = json!({"schema": 9, "summary": {"novelties": 4}, "exits": [{"reason": "unheard_of", "count": 7}]});
    let (status, out, _) = compare([after.clone(), future.to_string()]);
    assert!(status == 0 && out.contains("novelties") && out.contains("unheard_of"), "{out}");

    for (text, cause) in
        [(&after[..99], "not valid JSON"), ("[]", "no schema number"), (r#"{"schema": 9}"#, "later release")]
    {
        let (status, _, error) = compare([text.into(), after.clone()]);
        assert!(status == 1 && error.contains(cause) && error.lines().count() == 1, "{error}");
    }
}

#[test]
fn the_schema_names_every_field() {
    fn check(json: &Value, page: &str) {
        json.as_array().into_iter().flatten().for_each(|item| check(item, page));
        for (key, value) in json.as_object().into_iter().flatten() {
            assert!(page.contains(&format!("`{key}`")), "docs/statistics.md lacks `{key}`");
            check(value, page);
        }
    }
    let page = std::fs::read_to_string("docs/statistics.md").unwrap();
    for name in ["type_mismatch", "global_changed", "split_recursive", "polymorphism"] {
        check(&observe(&[&format!("programs/reasons/{name}.lua")]).1, &page);
    }
}
