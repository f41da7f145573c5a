//! The command line: its options, its input, its exit statuses and its signals.

mod common;

use common::offramp;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

/// The exit status, standard output, and standard error without the command's name.
type Outcome = (i32, String, String);

fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(command: &mut Command, input: &str) -> Outcome {
    let child = spawn(command);
    // It may have ended without reading.
    let _ = child.stdin.as_ref().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    (output.status.code().unwrap(), out, errors.replace(concat!(env!("CARGO_BIN_EXE_offramp"), ": "), ""))
}

fn run(args: &[&str]) -> Outcome {
    finish(offramp().args(args), "")
}

fn prints(text: &str) -> Outcome {
    (0, text.into(), String::new())
}

fn fails(message: &str) -> Outcome {
    (1, String::new(), format!("{message}\n"))
}

/// A folder of the test's own, with these files in it.
fn folder(test: &str, files: &[(&[u8], &[u8])]) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(test);
    std::fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.join(OsStr::from_bytes(name)), text).unwrap());
    folder
}

/// Starts `code`, which prints `ready` first, and waits for that.
fn start(code: &str) -> (Child, BufReader<ChildStdout>) {
    let mut child = spawn(offramp().args(["-e", code]));
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert_eq!(next_line(&mut output), "ready\n");
    (child, output)
}

fn next_line(output: &mut impl BufRead) -> String {
    let mut line = String::new();
    output.read_line(&mut line).unwrap();
    line
}

fn press_control_c(child: &Child) {
    // SAFETY: the child has not been waited for, so the number is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGINT) }, 0);
}

#[test]
fn options_take_effect_in_order() {
    let folder = folder("order", &[(b"m-v2.lua", b"print('loading', x) return 7")]);
    let args = ["-ex=1", "-l", "m-v2", "-e", "x=2", "-ls=string", "-e", "print(m, x, s.rep('a', 2))"];
    assert_eq!(finish(offramp().current_dir(folder).args(args), ""), prints("loading\t1\n7\t2\taa\n"));
    assert_eq!(run(&["-e", "warn'early'", "-W", "-e", "warn'late'"]), (0, "".into(), "Lua warning: late\n".into()));
}

#[test]
fn words_after_the_script_are_its_own() {
    let show = "print(arg[-1], arg[0], #arg, ...)";
    let args = ["--jit=off", "-", "--", "-e", "--help", "", "a b"];
    assert_eq!(finish(offramp().args(args), show), prints("--jit=off\t-\t5\t--\t-e\t--help\t\ta b\n"));
    let folder = folder("dashes", &[(b"-", show.as_bytes())]);
    assert_eq!(finish(offramp().current_dir(folder).args(["--", "-", "-v"]), ""), prints("--\t-\t1\t-v\n"));
    assert_eq!(run(&["-e", "print(#arg, arg[1])"]), prints("2\t-e\n"));
    assert_eq!(finish(offramp().args(["-e", "arg[1] = 5", "-"]), "print(...)"), prints("5\n"));
    assert_eq!(run(&["-e", "arg = nil", "-"]), fails("'arg' is not a table"));
}

#[test]
fn standard_input_runs_only_when_nothing_else_does() {
    assert_eq!(finish(&mut offramp(), "print(1)"), prints("1\n"));
    assert_eq!(finish(offramp().args(["-e", "print(io.read())"]), "print(1)"), prints("print(1)\n"));
    let version = format!("Lua 5.4 (offramp {})\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(finish(offramp().arg("-v"), "print(1)"), prints(&version));
}

#[test]
fn the_environment_is_heeded_unless_ignored() {
    let folder = folder("environment", &[(b"init.lua", b"x = 'file'")]);
    let with = |variables: &[(&str, &str)], option| {
        let args = [option, "-e", "print(x, package.path == 'here')"];
        finish(offramp().current_dir(&folder).envs(variables.iter().copied()).args(args), "")
    };
    assert_eq!(with(&[("LUA_INIT", "x = 1"), ("LUA_PATH", "here")], "-W"), prints("1\ttrue\n"));
    assert_eq!(with(&[("LUA_INIT", "x = 1"), ("LUA_PATH", "here")], "-E"), prints("nil\tfalse\n"));
    assert_eq!(with(&[("LUA_INIT", "x = 1"), ("LUA_INIT_5_4", "@init.lua")], "-W"), prints("file\tfalse\n"));
    assert_eq!(with(&[("LUA_INIT", "x =")], "-W"), fails("LUA_INIT:1: unexpected symbol near <eof>"));
}

#[test]
fn mistakes_get_one_line() {
    for (args, message) in [
        (&["absent.lua"][..], "cannot open absent.lua: No such file or directory"),
        (&["/"], "cannot read /: Is a directory"),
        (&["-Ex"], "unrecognized option '-Ex' (see --help)"),
        (&["--jit-parm=a"], "unrecognized option '--jit-parm=a' (did you mean '--jit-param'?)"),
        (&["-e"], "'-e' needs argument (see --help)"),
        (&["--jit=maybe"], "'--jit' takes one of on, off, not 'maybe' (see --help)"),
        (&["-e", "x = = 1"], "(command line):1: unexpected symbol near '='"),
    ] {
        assert_eq!(run(args), fails(message));
    }
}

#[test]
fn help_shows_the_usage() {
    let (status, help, _) = run(&["--help"]);
    assert!(status == 0 && help.contains("offramp [options] [script [args]]") && help.contains("LUA_PATH"), "{help}");
}

#[test]
fn errors_come_with_a_traceback() {
    let traceback = "\nstack traceback:\n\t[C]: in function 'error'\n\t(command line):1: in main chunk\n\t[C]: in ?";
    assert_eq!(run(&["-e", "error'no'"]), fails(&format!("(command line):1: no{traceback}")));
    assert_eq!(run(&["-e", "error{}"]), fails(&format!("(error object is a table value){traceback}")));
    assert_eq!(run(&["-e", "error(setmetatable({}, {__tostring = function() return 'mine' end}))"]), fails("mine"));
}

#[test]
fn files_run_as_people_save_them() {
    let source = b"\xef\xbb\xbf#!/usr/bin/env lua\r\nlocal s = '\xe9'\r\rprint(#s, #..., debug.getinfo(1).currentline)";
    let name = b"caf\xe9 menu.lua";
    let folder = folder("saved", &[(name, source), (b"wide.lua", b"\xff\xfex\0=\x001\0")]);
    let args = [&name[..], b"\xff\xfe"].map(OsStr::from_bytes);
    assert_eq!(finish(offramp().current_dir(&folder).args(args), ""), prints("1\t2\t4\n"));
    let (status, _, message) = finish(offramp().current_dir(&folder).arg("wide.lua"), "");
    assert!(status == 1 && message.contains("UTF-16"), "{message}");
}

#[test]
fn every_way_out_flushes_and_only_some_close() {
    let folder = folder("exits", &[]);
    let setup = "file = io.open('log', 'w'):write('kept') io.write('out ')
        held = setmetatable({}, {__gc = function() io.write('gc') end})
        local open <close> = setmetatable({}, {__close = function() io.write('close ') end})";
    for (ending, status, printed) in [
        ("", 0, "out close gc"),
        ("error()", 1, "out close gc"),
        ("os.exit(false)", 1, "out "),
        ("pcall(os.exit, 7)", 7, "out "),
        ("os.exit(3, true)", 3, "out close gc"),
        ("coroutine.wrap(table.sort)({1, 2}, function() os.exit(true, true) end)", 0, "out close gc"),
        ("last = setmetatable({}, {__gc = function() os.exit(4, true) end})", 4, "out close gc"),
    ] {
        let outcome = finish(offramp().current_dir(&folder).args(["-e", &format!("{setup} {ending}")]), "");
        assert_eq!((outcome.0, outcome.1.as_str()), (status, printed), "{ending}");
        assert_eq!(std::fs::read(folder.join("log")).unwrap(), b"kept", "{ending}");
    }
}

#[test]
fn output_keeps_its_order_with_errors_and_commands() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let code = "for _ = 1, 100 do print() end print(1) io.stderr:write(2) io.write(3) os.execute('printf 4') error(5)";
    offramp().args(["-e", code]).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    assert!(text.starts_with(&("\n".repeat(100) + "1\n234")), "{text}");
}

#[test]
fn input_that_has_not_been_read_is_left_for_other_programs() {
    let unbuffered = "io.stdin:setvbuf 'no' print(io.read()) os.execute 'cat'";
    assert_eq!(finish(common::offramp().args(["-e", unbuffered]), "one\ntwo\n"), prints("one\ntwo\n"));
    let mut input = std::fs::File::open(folder("unread", &[(b"input", b"one\ntwo\n")]).join("input")).unwrap();
    assert!(common::offramp().args(["-e", "io.read()"]).stdin(input.try_clone().unwrap()).status().unwrap().success());
    assert_eq!(std::io::read_to_string(&mut input).unwrap(), "two\n");
}

#[test]
fn a_prompt_is_seen_before_the_answer_is_awaited() {
    let (mut child, mut output) = start("io.write('ready\\n') print(io.read('n') * 2)");
    child.stdin.take().unwrap().write_all(b"21\n").unwrap();
    assert_eq!(next_line(&mut output), "42\n");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (child, output) = start("while true do io.write('ready\\n') end");
    drop(output);
    let outcome = child.wait_with_output().unwrap();
    assert_eq!((outcome.status.signal(), outcome.stderr), (Some(libc::SIGPIPE), Vec::new()));
}

#[test]
fn control_c_is_an_error_and_a_second_one_kills() {
    let (mut child, mut output) = start(
        "local function spin() local n = 0 while true do n = n + 1 if n == 100000 then print('ready') end end end
         print(pcall(spin)) while true do end",
    );
    press_control_c(&child);
    assert!(next_line(&mut output).ends_with("interrupted!\n"));
    press_control_c(&child);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
}

#[test]
fn the_prompt_prints_values_and_survives_errors() {
    let input = "1 + 1, 'a'\nfunction f()\nreturn 3\nend\nerror('oops', 0)\n=f()\n_PROMPT = '$ '\nx = {";
    let (status, printed, errors) = finish(offramp().arg("-i"), input);
    let transcript = "> 1 + 1, 'a'\n2\ta\n> function f()\n>> return 3\n>> end\n> error('oops', 0)\n> =f()\n3\n\
        > _PROMPT = '$ '\n$ x = {\n>> $ \n";
    assert_eq!((status, printed.split_once('\n').unwrap().1), (0, transcript));
    assert!(errors.starts_with("oops\nstack traceback:") && errors.ends_with("near <eof>\n"), "{errors}");
    assert_eq!(finish(offramp().arg("-i"), "os.exit(9)\n").0, 9);
}

#[test]
fn a_small_machine_stack_is_enough_for_the_deepest_nesting() {
    let code = "local function dive() return load('return ' .. ('('):rep(1e5)) or string.gsub('a', '.', dive) end
        print(select(2, pcall(dive)):match('stack overflow'))";
    let inner = offramp();
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -s 128 && exec \"$@\"", "sh"]).arg(inner.get_program()).args(inner.get_args());
    assert_eq!(finish(shell.args(["-E", "-e", code]), ""), prints("stack overflow\n"));
}
