//! Runs every `NAME.lua` in `tests/cases` and `tests/lua`, from its folder, under each set of options. It must
//! succeed and print `NAME.out`, which is what the reference prints.
//!
//! `ONLY=text cargo test --test scripts` runs just the scripts whose names contain `text`.

mod common;

use std::path::{Path, PathBuf};

const FOLDERS: [&str; 2] = ["tests/cases", "tests/lua"];

macro_rules! option_sets {
    ($($name:ident: $options:expr,)*) => {$(
        #[test]
        fn $name() {
            run_all(&$options);
        }
    )*};
}

option_sets! {
    interpreted: ["--jit=off"],
    compiled: ["--jit=on"],
    compiled_eagerly: ["--jit-stress=eager"],
    with_forced_exits: ["--jit-stress=eager,exits"],
    with_dropped_traces: ["--jit-stress=eager,invalidate"],
    with_few_registers: ["--jit-stress=eager,regs"],
    with_frequent_collections: ["--jit-stress=eager,gc"],
    with_no_optimizations: [
        "--jit-stress=eager,gc",
        "--jit-param=folding=off",
        "--jit-param=cse=off",
        "--jit-param=forwarding=off",
        "--jit-param=sinking=off",
        "--jit-param=peeling=off",
        "--jit-param=dead_code=off",
    ],
}

fn run_all(options: &[&str]) {
    let scripts = scripts();
    assert!(!scripts.is_empty(), "no script was found");
    let failures: Vec<_> = scripts
        .iter()
        .filter_map(|script| check(script, options).err().map(|problem| format!("{}: {problem}", script.display())))
        .collect();
    assert!(failures.is_empty(), "{} of {} failed:\n\n{}", failures.len(), scripts.len(), failures.join("\n\n"));
}

fn scripts() -> Vec<PathBuf> {
    let only = std::env::var("ONLY").unwrap_or_default();
    let entries = FOLDERS.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let mut scripts: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    scripts.retain(|path| path.extension().is_some_and(|end| end == "lua") && path.to_string_lossy().contains(&only));
    scripts.sort();
    scripts
}

fn check(script: &Path, options: &[&str]) -> Result<(), String> {
    let expected = std::fs::read(script.with_extension("out")).map_err(|error| format!("no .out file: {error}"))?;
    let (folder, name) = (script.parent().unwrap(), script.file_name().unwrap());
    let output = common::offramp().current_dir(folder).args(options).arg(name).output().unwrap();
    if !output.status.success() {
        return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    } else if output.stdout == expected {
        return Ok(());
    }
    let [wanted, got] = [&expected, &output.stdout].map(|text| text.split(|&byte| byte == b'\n').collect::<Vec<_>>());
    let line = wanted.iter().zip(&got).take_while(|(wanted, got)| wanted == got).count();
    let [wanted, got] =
        [wanted, got].map(|lines| String::from_utf8_lossy(lines.get(line).unwrap_or(&&b"(the end)"[..])));
    Err(format!("line {} of the output differs\n  expected: {wanted}\n  printed:  {got}", line + 1))
}
