//! From source text to bytecode, names and dumps.

use super::*;

fn compiled(source: &str) -> Chunk {
    let chunk = compile(source.into(), b"=test".into()).unwrap_or_else(|error| panic!("{}", error.escape_ascii()));
    assert_eq!(verify(&chunk.main), Ok(()), "{source}");
    chunk
}

fn instructions(chunk: &Chunk, function: &Function) -> Vec<String> {
    let squeeze = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    (0..function.code.len()).map(|pc| squeeze(format_instr(chunk, function, pc))).collect()
}

/// Checks the code of a function with the parameters `a` and `b`, between its entry and its last return.
#[track_caller]
fn check(body: &str, expected: &str) {
    let chunk = compiled(&format!("return function(a, b) {body} end"));
    let code = instructions(&chunk, &chunk.main.children[0]);
    assert_eq!(code[1..code.len() - 1].join("; "), expected);
}

#[test]
fn constants_are_folded_or_become_operands() {
    check("local n <const> = 2 * 3; a = n + b % n", "ModInt r2 r1 6; AddInt r0 r2 1 6");
    check("a = 1 // 0", "LoadInt r2 1; LoadInt r3 0; FloorDiv r0 r2 r3");
    check("local c; local d = nil; ::l:: local e", "LoadNil r2 2; LoadNil r4 1");
    check("a = a > b", "IsLt r0 r1 r0 1");
    check(
        "if 1.5 < a and b ~= nil then a = 'x' end",
        r#"JumpGtFloat r0 0 1.5 -> 4; JumpIs r1 0 1 -> 4; LoadStr r0 "x""#,
    );
}

#[test]
fn a_destination_is_written_last() {
    check("a = a or b", "JumpIf r0 1 -> 3; Move r0 r1");
    check("a = b and a", "JumpIf r1 1 -> 4; Move r0 r1; Jump -> 4");
    check("a = {a}", "NewTable r2 0; Move r3 r0; SetList r2 1 1; Move r0 r2");
    check("a, b = b, a", "Move r2 r1; Move r1 r0; Move r0 r2");
    check("a[b], b = 1, 2", "Move r2 r1; LoadInt r3 1; LoadInt r1 2; SetIndex r3 r0 r2");
}

#[test]
fn a_captured_operand_is_read_after_the_call() {
    check(
        "b = a + b(function() a = 1 end)",
        "NewCell r0 0; Move r2 r1; Closure r3 0; Call r2 1 1; GetCell r3 r0 0; Add r1 r3 r2",
    );
}

#[test]
fn loops_take_few_jumps() {
    check("for i = a, b do end", "Move r2 r0; Move r3 r1; LoadInt r4 1; ForPrep r2 1 -> 6; ForLoop r2 -> 5");
    check("while a do if b then break end end", "JumpIf r0 0 -> 4; JumpIf r1 1 -> 4; Loop -> 1");
    check("::top:: if a then goto top end", "JumpIf r0 0 -> 3; Loop -> 1");
}

#[test]
fn every_way_out_closes() {
    check(
        "local c <close> = a; do return b() end",
        "Move r2 r0; MarkClose r2; Move r3 r1; Call r3 0 *; Close r2; Return r3 *; Close r2",
    );
    check(
        "repeat local c <close> = a until b",
        "Move r2 r0; MarkClose r2; JumpIf r1 1 -> 6; Close r2; Loop -> 1; Close r2",
    );
    check(
        "for k in a do goto out end ::out::",
        "Move r2 r0; LoadNil r3 3; IterPrep r2 -> 6; Close r5; Jump -> 9; IterCall r2 1; IterLoop r2 -> 4; Close r5",
    );
}

#[test]
fn constructors_use_templates() {
    check("return {x = a, x = b}", r#"NewTable r2 0; InitField r0 r2 0 "x"; SetField r1 r2 "x"; Return1 r2"#);
    check(
        "setmetatable(a, {__index = b})",
        r#"GetGlobal r2 _ENV "setmetatable"; Move r3 r0; Move r4 r1; ClassLiteral r2; Call r2 2 0"#,
    );
    let main = compiled(&format!("return {{{} ...}}", "0,".repeat(120))).main;
    let batches: Vec<_> = main.code.iter().filter(|instr| instr.op == Op::SetList).map(|set| (set.d, set.b)).collect();
    assert_eq!((main.templates[0].items, batches), (120, vec![(1, 50), (51, 50), (101, MULTI)]));
}

#[test]
fn lines_are_those_of_the_reference() {
    let main = compiled("local b\na = b[1]\n+\nb[2]").main;
    assert_eq!(*main.lines, [1, 1, 3, 4, 3, 4, 4]);
}

#[test]
fn long_chains_need_no_recursion() {
    for link in ["+a", " or a and a", ".b(1)[2]:c()"] {
        assert!(compiled(&format!("local a return a{}", link.repeat(100_000))).main.frame_size < 5);
    }
}

#[test]
fn registers_run_out() {
    compiled(&format!("return 1{}", ",1".repeat(253)));
    let error = compile(format!("f(x{})", ",x".repeat(260)).into(), b"=test".into()).unwrap_err();
    assert_eq!(error, b"test:1: function or expression needs too many registers near 'x'");
}

#[test]
fn the_verifier_catches_a_register_without_a_value() {
    let mut main = std::rc::Rc::into_inner(compiled("local a = 1; local b = 2").main).unwrap();
    main.live[2] += 1;
    assert!(verify(&main).unwrap_err().ends_with("a register becomes live without a value"));
}

#[test]
fn callees_are_named() {
    let long = "m".repeat(50);
    for (callee, origin, expression) in [
        ("a", Some(("local", "a")), Some("a")),
        ("u", Some(("upvalue", "u")), Some("u")),
        ("g", Some(("global", "g")), Some("g")),
        ("a.b.c", Some(("field", "c")), Some("a.b.c")),
        ("u:m", Some(("method", "m")), Some("u:m")),
        (&format!("a:{long}"), Some(("method", &long)), Some(&format!("a[{long:?}]"))),
        ("g[1]", Some(("field", "integer index")), Some("g[1]")),
        ("a[u]", Some(("field", "?")), Some("a[u]")),
        ("('s')", Some(("constant", "s")), Some("\"s\"")),
        ("(a.x or a.y)", None, None),
    ] {
        let chunk = compiled(&format!("local u return function(a) {callee}() end"));
        let function = &chunk.main.children[0];
        let pc = function.code.len() - 2;
        assert_eq!(
            describe_call(&chunk, function, pc),
            origin.map(|(kind, name)| Origin { kind, name: name.as_bytes() })
        );
        assert_eq!(describe_expression(&chunk, function, pc, function.code[pc].a).as_deref(), expression);
    }
}

#[test]
fn chunk_names_are_shortened() {
    assert_eq!(short_name(b"=stdin"), b"stdin");
    assert_eq!(short_name(b"x = 1\ny = 2"), br#"[string "x = 1..."]"#);
    assert_eq!(short_name(format!("@{}", "a".repeat(80)).as_bytes()), format!("...{}", "a".repeat(56)).as_bytes());
}

#[test]
fn a_dump_compiles_to_the_same_function() {
    let chunk = compiled("local a, b\nlocal k <const> = 'k'\nfunction a:m(x)\nreturn self, b, k, g, a\nend");
    let function = &chunk.main.children[0];
    let loaded = undump(&dump(&chunk, function, false), b"").unwrap();
    assert_eq!((loaded.strings.get(loaded.main.name.unwrap()), loaded.main.first_line), (&b"a:m"[..], 3));
    assert_eq!(instructions(&loaded, &loaded.main), instructions(&chunk, function));
    assert_eq!(loaded.main.lines, function.lines);
    assert_eq!(loaded.main.upvalues[2].source, Capture::Upvalue(2));

    let stripped = undump(&dump(&chunk, function, true), b"").unwrap();
    let again = undump(&dump(&stripped, &stripped.main, false), b"").unwrap();
    assert!(again.stripped && again.name == b"=?");
}

#[test]
fn a_damaged_dump_is_refused() {
    let chunk = compiled("return 1");
    let bytes = dump(&chunk, &chunk.main, false);
    for length in 0..bytes.len() {
        assert_eq!(undump(&bytes[..length], b"=x").unwrap_err(), b"x: bad binary format (truncated chunk)");
        let mut damaged = bytes.clone();
        damaged[length] ^= 1;
        assert!(undump(&damaged, b"=x").is_err());
    }
}

#[test]
fn a_workshop_is_as_good_as_new_after_an_error() {
    let (mut workshop, source) = (Workshop::default(), "local a; return function(b) goto x ::x:: return a, b, c end");
    let fresh = compiled(source);
    for faulty in ["local c; f(function() end, function(a) for b in c do goto x", &format!("f(x{})", ",x".repeat(260))]
    {
        workshop.compile(faulty.into(), Vec::new()).unwrap_err();
        let chunk = workshop.compile(source.into(), b"=test".into()).unwrap();
        assert_eq!(format!("{chunk:?}"), format!("{fresh:?}"));
    }
}

#[test]
fn only_the_very_same_dump_recalls_a_chunk() {
    let (chunk, mut dumps) = (std::rc::Rc::new(compiled("return 1")), Dumps::default());
    let [whole, stripped] = [false, true].map(|strip| dump(&chunk, &chunk.main, strip));
    [&stripped, &whole].into_iter().for_each(|bytes| dumps.remember(bytes, &chunk));
    let mut altered = whole.clone();
    altered[whole.len() - 9] = b'2';
    assert!(dumps.recall(&whole).is_some() && dumps.recall(&stripped).is_none() && dumps.recall(&altered).is_none());
    drop(chunk);
    assert!(dumps.recall(&whole).is_none());
}
