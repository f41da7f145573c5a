//! Keeps the course true.
//!
//! In a `console` block, the lines under a command must be among those that it prints, in order. Numbers and
//! registers change whenever the JIT is tuned, so any matches any other. What must be exact follows the block, as
//! `<!-- shows: TEXT -->` or `<!-- lacks: TEXT -->` for its last command.

mod common;

use std::io::Read;
use std::path::{Path, PathBuf};

const LESSONS: &str = "docs/course";
const PROGRAMS: &str = "programs/lessons";

fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == extension));
    let files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect();
    assert!(files.len() > 10, "{folder} is missing files");
    files
}

/// Both streams, as a terminal would show them.
fn run(words: &str) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let (mut output, words) = (String::new(), words.split(' '));
    let mut child = common::offramp()
        .current_dir(PROGRAMS)
        .args(words)
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    reader.read_to_string(&mut output).unwrap();
    assert!(child.wait().unwrap().success(), "{output}");
    output
}

/// The words of a line, with one `#` for each run of numbers and registers, and without a snapshot's contents.
fn form(line: &str) -> Vec<&str> {
    let line = if line.contains(" exit ") && line.ends_with(']') { line.rsplit_once('[').unwrap().0 } else { line };
    let varies =
        |word: &str| word.contains(char::is_numeric) || ["rax", "rbx", "rcx", "rdx", "rsi", "rdi"].contains(&word);
    let words = line.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<_> = words.map(|word| if varies(word) { "#" } else { word }).collect();
    words.dedup();
    words
}

#[test]
fn commands_print_what_the_lessons_show() {
    let mut problems = Vec::new();
    for (path, text) in files(LESSONS, "md") {
        let (mut output, mut matched, mut is_console) = (String::new(), 0, false);
        for (number, line) in (1..).zip(text.lines()) {
            let claim = |kind| line.strip_prefix(kind)?.strip_suffix(" -->");
            let mut holds = claim("<!-- shows: ").is_none_or(|text| output.contains(text))
                && claim("<!-- lacks: ").is_none_or(|text| !output.contains(text));
            if line.starts_with("```") {
                is_console = line == "```console";
            } else if let Some(words) = line.strip_prefix("$ offramp ") {
                (output, matched) = (run(words), 0);
            } else if is_console && line != "..." {
                let found = output.lines().skip(matched).position(|printed| form(printed) == form(line));
                (holds, matched) = (found.is_some(), matched + found.map_or(0, |index| index + 1));
            }
            if !holds {
                problems.push(format!("{}:{number}: {line}", path.display()));
            }
        }
    }
    assert!(problems.is_empty(), "these no longer hold:\n{}", problems.join("\n"));
}

#[test]
fn programs_print_what_the_reference_does() {
    for (path, expected) in files(PROGRAMS, "out") {
        assert_eq!(run(path.with_extension("lua").file_name().unwrap().to_str().unwrap()), expected, "{path:?}");
    }
}

#[test]
fn links_and_patches_fit_the_source() {
    for (path, text) in files(LESSONS, "md") {
        for (target, _) in text.split("](").skip(1).filter_map(|rest| rest.split_once(')')) {
            assert!(Path::new(LESSONS).join(target).exists(), "{path:?} links to {target}");
        }
        for (patch, _) in text.split("```diff\n--- ").skip(1).filter_map(|rest| rest.split_once("```")) {
            let (file, lines) = patch.split_once('\n').unwrap();
            let source = std::fs::read_to_string(file).unwrap();
            for line in lines.lines().filter(|line| !line.starts_with('+')) {
                assert!(source.contains(line[1..].trim()), "{path:?}: {file} does not have {line}");
            }
        }
    }
}
