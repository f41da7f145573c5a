//! Files that earlier releases wrote, kept as they were in `tests/stored`. Each must still open.

mod common;

fn printed(args: &[&str]) -> String {
    let output = common::offramp().args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_dump_runs() {
    assert_eq!(printed(&["-e", "print(loadfile('tests/stored/dump-1.bin')(6, 7))"]), "42\t2\n");
}

#[test]
fn statistics_compare_with_new_ones() {
    let new = concat!(env!("CARGO_TARGET_TMPDIR"), "/stored-new.json");
    printed(&["--jit=off", "--jit-stats-json", new, "programs/examples/type-change.lua"]);
    let comparison = printed(&["--jit-compare", "tests/stored/schema-1.json", new]);
    assert!(comparison.contains("traces_compiled") && comparison.contains("type_mismatch"), "{comparison}");
}
