//! The parser's results, error messages and limits.

use super::tree::{Arith, Function, Statement};
use super::*;

/// Shows each function to a closure.
impl<F: FnMut(&Function, &Strings)> Backend for F {
    fn fold(&self, _: Arith, _: Number, _: Number) -> Option<Number> {
        None
    }

    fn function(&mut self, tree: &Function, strings: &Strings, _: &bumpalo::Bump) {
        self(tree, strings)
    }
}

/// What `describe` says of each function, innermost first.
fn described<T>(source: &str, describe: impl Fn(&Function, &Strings) -> T) -> Result<Vec<T>> {
    let (mut workspace, mut descriptions) = (Workspace::default(), Vec::new());
    let surroundings = Surroundings { upvalues: &[workspace.interner.intern(b"_ENV")], ..Surroundings::default() };
    let mut backend = |tree: &Function, strings: &Strings| descriptions.push(describe(tree, strings));
    workspace.parse(source.as_bytes(), &surroundings, &mut backend).map(|()| descriptions)
}

fn parsed(source: &str) -> Result<Vec<()>> {
    described(source, |_, _| ())
}

fn error(source: &str) -> String {
    let error = parsed(source).expect_err(source);
    format!("{}: {}", error.line.unwrap_or(0), String::from_utf8_lossy(&error.message))
}

fn names(prefix: &str, count: usize, separator: &str) -> String {
    (0..count).map(|index| format!("{prefix}{index}")).collect::<Vec<_>>().join(separator)
}

#[test]
fn strings_are_decoded() {
    for (literal, text) in [
        (r#""\a\65\0661\x41\"\\""#, &b"\x07AB1A\"\\"[..]),
        ("'a\\z \r\n b\\\n\rc'", b"ab\nc"),
        (r"'\u{7f}\u{7ff}\u{800}\u{7FFFFFFF}'", b"\x7f\xdf\xbf\xe0\xa0\x80\xfd\xbf\xbf\xbf\xbf\xbf"),
        ("[==[\r\na]]\r]=]]==]", b"a]]\n]=]"),
    ] {
        let returned = described(&format!("return {literal}"), |main, strings| {
            let [Statement::Return { values, .. }] = main.body.statements else { panic!("{main:?}") };
            strings.get(values[0].string().unwrap()).to_vec()
        });
        assert_eq!(returned.unwrap(), [text]);
    }
}

#[test]
fn every_kind_of_line_end_counts_once() {
    let source = "--a\r--[[b\r\n]]\n\r\n\n?";
    assert_eq!(error(source), "6: unexpected symbol near '?'");
    assert_eq!(lines(source.as_bytes()).nth(5), Some(&b"?"[..]));
}

#[test]
fn errors_are_in_the_words_of_the_reference() {
    for (source, message) in [
        ("x = 1..2", "1: malformed number near '1..2'"),
        ("x = 'a\n", "1: unfinished string near ''a'"),
        (r"x = '\65\xg1'", r"1: hexadecimal digit expected near ''A\xg'"),
        (r"x = '\256'", r"1: decimal escape too large near ''\256''"),
        ("x = [=[\n", "2: unfinished long string (starting at line 1) near <eof>"),
        ("x = [=a", "1: invalid long string delimiter near '[='"),
        ("x = \x01", r"1: unexpected symbol near '<\1>'"),
        ("x = {\n1", "2: '}' expected (to close '{' at line 1) near <eof>"),
        ("x = a +\0", "1: unexpected symbol"),
        ("functions f() end", "1: syntax error near 'f'"),
        ("(x) = 1", "1: syntax error near '='"),
        ("return 1 x", "1: <eof> expected near 'x'"),
        ("for a b", "1: '=' or 'in' expected near 'b'"),
        ("function f() return ... end", "1: cannot use '...' outside a vararg function near '...'"),
        ("while x do f(function() break end) end", "1: break outside loop at line 1"),
        ("do ::a:: end goto a", "1: no visible label 'a' for <goto> at line 1"),
        ("::a:: do ::a:: end", "1: label 'a' already defined on line 1"),
        ("repeat goto a; local x ::a:: until x", "1: <goto a> at line 1 jumps into the scope of local 'x'"),
        ("local x <const> = 1; function x() end", "1: attempt to assign to const variable 'x'"),
        ("local x <close> = f; f = function() x = 1 end", "1: attempt to assign to const variable 'x'"),
        ("local x <close>, y <close>", "1: multiple to-be-closed variables in local list"),
        ("local x <static>", "1: unknown attribute 'static'"),
    ] {
        assert_eq!(error(source), message);
    }
}

#[test]
fn limits_are_those_of_the_reference() {
    let locals = |count| format!("local {}", names("a", count, ","));
    assert!(parsed(&locals(200)).is_ok());
    assert_eq!(error(&locals(201)), "1: too many local variables (limit is 200) in main function near <eof>");

    let upvalues = |count: usize| {
        let (outer, inner) = (names("a", 200, ","), names("b", count - 200, ","));
        format!("local {outer} return function() local {inner} return function() return {{{outer},{inner}}} end end")
    };
    assert!(parsed(&upvalues(255)).is_ok());
    assert_eq!(error(&upvalues(256)), "1: too many upvalues (limit is 255) in function at line 1 near '}'");

    let nested = |depth| format!("return {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert!(parsed(&nested(195)).is_ok());
    assert_eq!(error(&nested(196)), "0: C stack overflow");
    assert_eq!(error(&"goto a ".repeat(40_000)), "0: too many labels/gotos (limit is 32767)");
}

#[test]
fn upvalues_come_in_order_of_mention_and_constants_are_not_among_them() {
    let upvalues =
        described("local a, b; local c <const> = 1; return function() return b, c, x, a end", |tree, strings| {
            Vec::from_iter(tree.declared.upvalues.iter().map(|upvalue| strings.get(upvalue.name).to_vec()))
        });
    assert_eq!(upvalues.unwrap()[0], [&b"b"[..], b"_ENV", b"a"]);
}
