//! Finds the programs under a path, and how to tell that each ran correctly.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The Are We Fast Yet benchmarks, at the sizes for which they know their own results.
const ARE_WE_FAST_YET: [(&str, u32); 14] = [
    ("DeltaBlue", 12000),
    ("Richards", 100),
    ("Json", 100),
    ("CD", 250),
    ("Havlak", 1500),
    ("Bounce", 1500),
    ("List", 1500),
    ("Mandelbrot", 500),
    ("NBody", 250000),
    ("Permute", 1000),
    ("Queens", 1000),
    ("Sieve", 3000),
    ("Storage", 1000),
    ("Towers", 600),
];

pub struct Program {
    pub name: String,
    /// The working folder, so that the program finds its modules and data.
    pub folder: PathBuf,
    /// The script and its arguments.
    pub arguments: Vec<OsString>,
    pub check: Check,
}

/// What a correct run does, besides exiting with status 0.
pub enum Check {
    /// It prints the contents of NAME.out.
    Prints(Vec<u8>),
    /// It prints what the reference implementation prints.
    MatchesReference,
    /// Nothing: the program verifies its own result, and prints timings that differ from run to run.
    VerifiesItself,
}

impl Program {
    pub fn name_contains(&self, text: &str) -> bool {
        self.name.to_lowercase().contains(&text.to_lowercase())
    }
}

/// The programs that `path` stands for: one script, an Are We Fast Yet checkout, or the scripts directly in a folder.
pub fn find_programs(path: &Path) -> io::Result<Vec<Program>> {
    let path = path.canonicalize()?;
    if path.is_file() {
        return Ok(vec![script(&path)?]);
    }
    for folder in [path.join("benchmarks/Lua"), path.clone()] {
        if folder.join("harness.lua").is_file() && folder.join("havlak.lua").is_file() {
            return Ok(are_we_fast_yet(&folder));
        }
    }
    let mut programs = Vec::new();
    for entry in fs::read_dir(&path)? {
        let file = entry?.path();
        if file.is_file() && file.extension().is_some_and(|extension| extension == "lua") {
            programs.push(script(&file)?);
        }
    }
    programs.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(programs)
}

fn script(file: &Path) -> io::Result<Program> {
    let check = match fs::read(file.with_extension("out")) {
        Ok(output) => Check::Prints(output),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Check::MatchesReference,
        Err(error) => return Err(error),
    };
    Ok(Program {
        name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        folder: file.parent().unwrap_or(file).to_owned(),
        arguments: file.file_name().map(OsString::from).into_iter().collect(),
        check,
    })
}

fn are_we_fast_yet(folder: &Path) -> Vec<Program> {
    let benchmark = |&(name, size): &(&str, u32)| Program {
        name: name.to_owned(),
        folder: folder.to_owned(),
        arguments: ["harness.lua", name, "1", &size.to_string()].map(OsString::from).into(),
        check: Check::VerifiesItself,
    };
    ARE_WE_FAST_YET.iter().map(benchmark).collect()
}
