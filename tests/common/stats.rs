//! Running `offramp` for its statistics.

use serde_json::Value;
use std::path::PathBuf;
use std::process::Output;
use std::sync::atomic::{AtomicU32, Ordering};

/// A path that no other test uses.
pub fn scratch(name: &str) -> PathBuf {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("{}-{}-{name}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Runs a command line, and gives its output and its JSON.
pub fn observe(words: &[&str]) -> (Output, Value) {
    let path = scratch("stats.json");
    let output = crate::common::offramp().arg("--jit-stats-json").arg(&path).args(words).output().unwrap();
    let json = serde_json::from_slice(&std::fs::read(&path).unwrap());
    std::fs::remove_file(path).unwrap();
    let json = json.unwrap_or_else(|error| panic!("{words:?}: {error}\n{}", String::from_utf8_lossy(&output.stderr)));
    (output, json)
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().expect("it is a list").iter()
}
