//! Each pass, from text to text. Values are numbered in order, and exits are shown by their snapshots alone.

use super::{Builder, Passes, remove_dead_code};
use crate::jit::ir::{Exit, Inst, Ir, Op, Ref, SlotState};

const NONE: Passes = Passes { folding: false, cse: false, forwarding: false, sinking: false };
const ALL: Passes = Passes { folding: true, cse: true, forwarding: true, sinking: true };

/// Puts `text` through a builder. If it ends in `repeat`, that closes a loop that carries its snapshot's slots.
fn build(text: &str, passes: Passes) -> Ir {
    let (given, mut builder) = (text.parse::<Ir>().unwrap(), Builder::new(passes));
    let mut copies = vec![Ref::STATE, Ref::BASE];
    for &Inst { op, class, args } in &given.insts[2..] {
        let args = args.map(|arg| arg.map(|arg| copies[arg.index()]));
        let slots = op.exit().into_iter().flat_map(|exit| &given.snapshot_of(exit).slots);
        let slots: Vec<SlotState> = slots.map(|slot| slot.map(|part| copies[part.index()])).collect();
        let exit = op
            .exit()
            .map(|exit| Exit { snapshot: builder.snapshot(slots.to_vec(), i32::MAX, 0), ..given.exits[exit as usize] });
        copies.push(match op {
            Op::Const(bits) => builder.bits(class, bits),
            Op::Param(index) => builder.param(index, class),
            Op::New(class) => builder.new_object(class, |_, _| {}),
            Op::Guard(cond, _) => {
                builder.open_question(cond, args[0], args[1]).inspect(|&open| builder.guard(open, exit.unwrap()));
                Ref::NONE
            }
            Op::Exit(_) => {
                builder.leave(None, exit.unwrap());
                Ref::NONE
            }
            Op::Repeat(_) => {
                let snapshot = builder.snapshot(Vec::new(), 0, 0);
                return builder.peel(&slots, Exit { snapshot, ..exit.unwrap() }).expect("the loop is stable").ir;
            }
            _ => builder.emit(Inst { op, class, args }).unwrap_or(Ref::NONE),
        });
    }
    builder.ir
}

fn lines(ir: &Ir) -> Vec<String> {
    let shown: Vec<_> = ir.refs().filter_map(|name| Some((name.to_string(), ir.format_inst(name)?))).collect();
    let rename = |word: &str| {
        let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        let position = shown.iter().position(|(other, _)| other == name);
        position.map_or(word.into(), |position| format!("v{}{}", position + 2, &word[name.len()..]))
    };
    let tidy = |line: &str| {
        let line = line
            .split_once(" exit ")
            .map_or(line.into(), |(inst, exit)| format!("{inst} {}", &exit[exit.find('[').unwrap()..]));
        let line = Vec::from_iter(line.split_whitespace()).join(" ");
        line.split_inclusive(|c: char| !c.is_alphanumeric()).map(rename).collect()
    };
    shown.iter().map(|(_, line)| tidy(line)).collect()
}

#[track_caller]
fn check(passes: Passes, before: &str, after: &str) {
    let mut ir = build(before, passes);
    ir.debug_verify("building");
    remove_dead_code(&mut ir);
    ir.debug_verify("removing dead code");
    let (got, wanted) = (lines(&ir).join("\n"), Vec::from_iter(after.lines().map(str::trim)).join("\n"));
    assert!(got == wanted, "the result is\n{got}");
}

#[test]
fn text_reads_back_as_it_was_printed() {
    let text = "v2 load cell(7).u64-8 v1\nv3 tofloat v2\nv4 fmul v3, -0.5\nv5 call pow v4, v3\nv6 compare(flt) v5, v3
                v7 store item.u8+0 v2, v6, 3\nv8 barrier(table) v2, 9, 0x100000000\nv9 probe(str) v2, v6, v2
                v10 guard below v9, 64 exit 0 number_range [-1=4:v5]\nv11 exit(1) exit 1 trace_end [0=3:v9]";
    let ir: Ir = text.parse().unwrap();
    assert_eq!(ir.verify(), Ok(()));
    assert_eq!(ir.to_string().parse::<Ir>().unwrap().insts, ir.insts);
    assert_eq!(lines(&ir)[8], "v10 guard below v9, 64 [-1=4:v5]");
}

#[test]
fn the_verifier_finds_faults() {
    for (text, fault) in [
        ("a param(0)\nb fneg a\n_ exit", "wrong class"),
        ("a new(1)\nb load fixed.u64+8 a\n_ exit", "unmade object"),
        ("a new(1)\n_ exit(0) exit 0 trace_end [0=9:a]", "wrong objects"),
        ("a add v1, 16\nb rebase a\nc load stack.u8+8 v1\n_ exit", "old base"),
        ("a store stack.u8+8 v1, 0\nb add a, 1\n_ exit", "no value"),
        ("a param(0)", "ends elsewhere"),
        ("_ loop\n_ exit", "back edge"),
    ] {
        let complaint = text.parse::<Ir>().unwrap().verify().unwrap_err();
        assert!(complaint.contains(fault), "{text}: {complaint}");
    }
}

#[test]
fn constants_fold_and_combine() {
    check(
        Passes { folding: true, ..NONE },
        "x param(0)
         a mul 6, 7
         b add a, x
         c sub b, 2
         d mul c, 8
         e xor d, 0
         _ guard le e, e exit 0 branch_flipped []
         _ exit(1) exit 1 trace_end [0=3:e]",
        "v2 param(0)
         v3 add v2, 40
         v4 shl v3, 3
         v5 exit(0) [0=3:v4]",
    );
}

#[test]
fn floats_fold_only_where_that_is_exact() {
    check(
        ALL,
        "x load stack.u64+0 v1
         a fadd x, 0.0
         b fdiv a, 4.0
         c fdiv b, 3.0
         _ guard feq c, c exit 0 branch_flipped []
         _ exit",
        "v2 load stack.u64+0 v1
         v3 fadd v2, 0.0
         v4 fmul v3, 0.25
         v5 fdiv v4, 3.0
         v6 guard feq v5, v5 []
         v7 exit(1) []",
    );
}

#[test]
fn a_guard_on_a_boolean_is_one_on_its_comparison() {
    check(
        ALL,
        "x param(0)
         a compare(lt) x, 10
         tag add a, 1
         _ guard notabove tag, 1 exit 0 branch_flipped []
         _ exit",
        "v2 param(0)
         v3 guard ge v2, 10 []
         v4 exit(1) []",
    );
}

#[test]
fn pure_instructions_and_guards_are_shared() {
    check(
        Passes { cse: true, ..NONE },
        "x param(0)
         a mul x, x
         _ guard lt a, 9 exit 0 branch_flipped []
         b mul x, x
         _ guard lt b, 9 exit 1 branch_flipped []
         c call next x, 3, a, 0
         d call next x, 3, b, 0
         _ exit(2) exit 2 trace_end [0=3:c 1=3:d]",
        "v2 param(0)
         v3 mul v2, v2
         v4 guard lt v3, 9 []
         v5 call next v2, 3, v3, 0
         v6 call next v2, 3, v3, 0
         v7 exit(1) [0=3:v5 1=3:v6]",
    );
}

#[test]
fn loads_are_forwarded_until_something_may_overlap() {
    check(
        Passes { forwarding: true, ..NONE },
        "p param(0)
         q param(1)
         _ store field(1).u64+40 p, 5
         _ store field(2).u64+40 q, 6
         a load field(1).u64+40 p
         _ store field(1).u64+40 p, a
         _ store field(1).u64+40 q, 7
         b load field(1).u64+40 p
         _ call set_field q, q, 3, 8
         c load field(2).u64+40 q
         _ exit(0) exit 0 trace_end [0=3:a 1=3:b 2=3:c]",
        "v2 param(0)
         v3 param(1)
         v4 store field(1).u64+40 v2, 5
         v5 store field(2).u64+40 v3, 6
         v6 store field(1).u64+40 v3, 7
         v7 load field(1).u64+40 v2
         v8 call set_field v3, v3, 3, 8
         v9 load field(2).u64+40 v3
         v10 exit(0) [0=3:5 1=3:v7 2=3:v9]",
    );
}

#[test]
fn items_overlap_unless_their_indexes_differ_by_a_constant() {
    check(
        ALL,
        "t param(0)
         i param(1)
         j param(2)
         a load item.u64+0 t, i
         next add i, 1
         _ store item.u64+0 t, next, 0
         b load item.u64+0 t, i
         _ store item.u64+0 t, j, 0
         c load item.u64+0 t, i
         _ exit(0) exit 0 trace_end [0=3:b 1=3:c]",
        "v2 param(0)
         v3 param(1)
         v4 param(2)
         v5 load item.u64+0 v2, v3
         v6 add v3, 1
         v7 store item.u64+0 v2, v6, 0
         v8 store item.u64+0 v2, v4, 0
         v9 load item.u64+0 v2, v3
         v10 exit(0) [0=3:v5 1=3:v9]",
    );
}

#[test]
fn an_object_is_allocated_only_where_it_escapes() {
    check(
        Passes { sinking: true, ..NONE },
        "x param(0)
         cell new(0)
         _ store cell(1).u64+8 cell, 1
         _ store cell(1).u64+8 cell, x
         a load cell(1).u64+8 cell
         _ guard lt a, 9 exit 0 branch_flipped [0=14:cell]
         _ store field(1).u64+40 x, cell
         _ exit(1) exit 1 trace_end [0=14:cell]",
        "v2 param(0)
         v3 new(0)
         v4 guard lt v2, 9 [0=14:v3 v3]
         v5 alloc(0)
         v6 store cell(1).u64+8 v5, v2
         v7 store field(1).u64+40 v2, v5
         v8 exit(1) [0=14:v5]",
    );
}

#[test]
fn a_trip_finds_what_the_last_one_stored() {
    check(
        ALL,
        "i load stack.u64+0 v1
         t load stack.u64+16 v1
         before add i, -1
         item load item.u64+0 t, before
         more mul item, 3
         _ store item.u64+0 t, i, more
         next add i, 1
         _ repeat(0) exit 0 trace_end [0=3:next]",
        "v2 load stack.u64+0 v1
         v3 load stack.u64+16 v1
         v4 add v2, -1
         v5 load item.u64+0 v3, v4
         v6 mul v5, 3
         v7 store item.u64+0 v3, v2, v6
         v8 add v2, 1
         v9 loop
         v10 phi v8, v14
         v11 phi v6, v12
         v12 mul v11, 3
         v13 store item.u64+0 v3, v10, v12
         v14 add v10, 1
         v15 repeat(0) []",
    );
}

#[test]
fn a_boolean_is_known_on_both_sides_of_its_guard() {
    check(
        ALL,
        "a load stack.u64+0 v1
         less compare(lt) a, 5
         tag add less, 1
         _ guard above tag, 1 exit 0 branch_flipped [1=tag:0]
         _ exit(1) exit 1 trace_end [1=tag:0]",
        "v2 load stack.u64+0 v1
         v3 guard lt v2, 5 [1=1:0]
         v4 exit(1) [1=2:0]",
    );
}

#[test]
fn peeling_leaves_only_what_varies_in_the_loop() {
    check(
        ALL,
        "i load stack.u64+0 v1
         t load stack.u64+16 v1
         shape load shape.u32+4 t
         _ guard eq shape, 16 exit 0 shape_mismatch []
         length load length.u32+8 t
         _ guard le i, length exit 1 loop_done []
         sum load field(1).u64+40 t
         more add sum, i
         _ store field(1).u64+40 t, more
         next add i, 1
         _ repeat(2) exit 2 trace_end [0=3:next]",
        "v2 load stack.u64+0 v1
         v3 load stack.u64+16 v1
         v4 load shape.u32+4 v3
         v5 guard eq v4, 16 []
         v6 load length.u32+8 v3
         v7 guard le v2, v6 []
         v8 load field(1).u64+40 v3
         v9 add v8, v2
         v10 store field(1).u64+40 v3, v9
         v11 add v2, 1
         v12 loop
         v13 phi v11, v18
         v14 phi v9, v16
         v15 guard le v13, v6 [0=3:v13]
         v16 add v14, v13
         v17 store field(1).u64+40 v3, v16
         v18 add v13, 1
         v19 repeat(3) []",
    );
}

#[test]
fn dead_code_goes_unless_it_has_an_effect_or_an_exit_needs_it() {
    let text = "x load stack.u64+0 v1
                a mul x, x
                b call int_mod a, 3
                c add x, 1
                d call raw_get x, 3, x
                _ exit(0) exit 0 trace_end [0=3:c]";
    let mut ir = build(text, NONE);
    assert_eq!(remove_dead_code(&mut ir), 2);
    assert_eq!(
        lines(&ir),
        ["v2 load stack.u64+0 v1", "v3 add v2, 1", "v4 call raw_get v2, 3, v2", "v5 exit(0) [0=3:v3]"]
    );
}
