//! The Rust API.

use offramp::{Error, Options, Value, Vm};
use std::cell::RefCell;
use std::rc::Rc;

fn vm() -> Vm {
    Vm::new(Options::default()).unwrap()
}

fn message<T: std::fmt::Debug>(result: offramp::Result<T>) -> String {
    match result {
        Err(Error::Runtime { message, .. }) => String::from_utf8(message).unwrap(),
        other => panic!("a run-time error was expected, not {other:?}"),
    }
}

/// Registers `note`, and returns what it is called with.
fn notes(vm: &mut Vm) -> Rc<RefCell<Vec<Value>>> {
    let notes = Rc::new(RefCell::new(Vec::new()));
    let shared = notes.clone();
    let note = move |args: &[Value]| {
        shared.borrow_mut().extend_from_slice(args);
        Ok(Vec::new())
    };
    vm.register("note", note).unwrap();
    notes
}

#[test]
fn values_survive_the_round_trip() {
    let mut vm = vm();
    vm.run("setup", "function same(...) collectgarbage() return ... end").unwrap();
    let nested = Value::Table(vec![("items".into(), Value::list([1.5, 2.0]))]);
    let mut values = vec![Value::Nil, true.into(), i64::MIN.into(), 1.0.into(), b"\0\xff"[..].into(), nested];
    values.extend((0..1000).map(Value::from));
    assert_eq!(vm.call("same", &values).unwrap(), values);
}

#[test]
fn globals_are_read_and_written() {
    let mut vm = vm();
    let long_name = "x".repeat(100);
    vm.set_global(&long_name, "far").unwrap();
    vm.run("setup", format!("config = {{name = {long_name}, run = print}}")).unwrap();
    let config = vm.global("config").unwrap();
    assert_eq!(config.get("name").and_then(Value::as_str), Some("far"));
    assert_eq!(config.get("run"), Some(&Value::Opaque("function")));
    assert_eq!(vm.global("absent"), Ok(Value::Nil));
}

#[test]
fn what_cannot_be_copied_is_an_error() {
    let mut vm = vm();
    assert!(message(vm.global("_G")).contains("contains itself"));
    assert_eq!(message(vm.set_global("f", Value::Opaque("function"))), "cannot pass a function from Rust");
    assert!(message(vm.set_global("t", Value::Table(vec![(Value::Nil, 1.into())]))).contains("index is nil"));
}

#[test]
fn errors_leave_the_vm_working() {
    let mut vm = vm();
    assert_eq!(vm.run("bad", "x ="), Err(Error::Load(b"bad:1: unexpected symbol near <eof>".into())));
    assert!(matches!(vm.run_file("absent.lua", &[]), Err(Error::Load(_))));
    assert_eq!(message(vm.call("absent", &[])), "attempt to call a nil value");
    assert!(message(vm.run("deep", "local function f() f() end f()")).contains("stack overflow"));
    let error = vm.run("job", "local function step() error('no') end\nstep()").unwrap_err();
    assert!(error.to_string().contains("job:1: in local 'step'\n\tjob:2: in main chunk"), "{error}");
    for _ in 0..300 {
        let exit = vm.run(
            "exit",
            "co = coroutine.create(tostring) \
            coroutine.resume(co, setmetatable({}, {__tostring = function() os.exit(3) end}))",
        );
        assert_eq!(exit, Err(Error::Exit { status: 3, close: false }));
    }
    let after = vm.run("after", "collectgarbage() return coroutine.status(co), coroutine.wrap(math.abs)(-2)");
    assert_eq!(after.unwrap(), ["dead".into(), 2.into()]);
}

#[test]
fn a_file_gets_arguments() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/add.lua");
    std::fs::write(path, "#!/usr/bin/env offramp\nlocal a, b = ... return a + b").unwrap();
    assert_eq!(vm().run_file(path, &[2.into(), 3.into()]).unwrap(), [5.into()]);
}

#[test]
fn a_closure_is_called_once_for_each_call_in_a_hot_loop() {
    let mut vm = vm();
    let mut calls = 0;
    let count = move |_: &[Value]| {
        calls += 1;
        if calls <= 10_000 { Ok(vec![calls.into(); 30]) } else { Err("enough".into()) }
    };
    vm.register("count", count).unwrap();
    let sum = vm.run("sum", "local sum = 0 for _ = 1, 10000 do sum = sum + count() end return sum");
    assert_eq!(sum.unwrap(), [50_005_000.into()]);
    assert_eq!(message(vm.run("more", "count()")), "more:1: enough");
}

#[test]
fn closing_runs_variables_and_then_finalizers() {
    let mut vm = vm();
    let notes = notes(&mut vm);
    let source = "local function noting(event, text) return setmetatable({}, {[event] = function() note(text) end}) end
        first, second = noting('__gc', 'first'), noting('__gc', 'second')
        local open <close> = noting('__close', 'open')
        os.exit(0, true)";
    assert_eq!(vm.run("closing", source), Err(Error::Exit { status: 0, close: true }));
    drop(vm);
    assert_eq!(*notes.borrow(), ["open", "second", "first"].map(Value::from));
    assert_eq!(Rc::strong_count(&notes), 1, "the closure is dropped with the VM");
}

#[test]
fn cancelling_stops_a_hot_loop_and_outlives_the_vm() {
    let mut vm = vm();
    let (handle, (sender, receiver)) = (vm.cancel_handle(), std::sync::mpsc::channel());
    vm.register("ready", move |_| sender.send(()).map(|()| Vec::new()).map_err(|error| error.to_string())).unwrap();
    let canceller = std::thread::spawn(move || receiver.recv().map(|()| handle.cancel()).map(|()| handle));
    let spin = vm.run("spin", "for i = 1, math.maxinteger do if i == 100000 then ready() end end");
    assert!(message(spin).ends_with("interrupted!"));
    assert_eq!(vm.run("after", "return 1").unwrap(), [1.into()]);
    drop(vm);
    canceller.join().unwrap().unwrap().cancel();
}

#[test]
fn vms_share_nothing() {
    let (mut first, mut second) = (vm(), Vm::new(Options { jit: false, ..Options::default() }).unwrap());
    first.run("change", "x = 1 string.rep = nil io.output(io.stderr)").unwrap();
    let seen = second.run("look", "return x, ('a'):rep(2), io.output() == io.stdout");
    assert_eq!(seen.unwrap(), [Value::Nil, "aa".into(), true.into()]);
}

#[test]
fn the_deepest_nesting_fits_an_ordinary_thread() {
    let source = "local function dive() load('return ' .. ('{'):rep(1000)) return tostring(object) end
        object = setmetatable({}, {__tostring = dive}) dive()";
    assert!(std::thread::spawn(move || message(vm().run("dive", source))).join().unwrap().contains("stack overflow"));
}

#[test]
fn the_traces_of_chunks_that_have_died_do_not_pile_up() {
    let options = Options { stress: vec!["eager".into()], ..Options::default() };
    let mut vm = Vm::new(options).unwrap();
    vm.run("test", "for i = 1, 25000 do load('for i = 1, 3 do end')() if i % 2000 == 0 then collectgarbage() end end")
        .unwrap();
    let kept = vm.jit().unwrap().traces.len();
    assert!((1..20_000).contains(&kept), "{kept}");
}
