//! Starting the built `offramp` from a test.

use std::process::Command;

/// The words that start it. When cross-compiling, they begin with the runner that cargo uses for this test.
fn offramp_words() -> Vec<String> {
    let prefix = format!("CARGO_TARGET_{}_", std::env::consts::ARCH.to_uppercase());
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let runner =
        names.filter(|name| name.starts_with(&prefix) && name.ends_with("_RUNNER")).flat_map(std::env::var).next();
    runner.unwrap_or_default().split_whitespace().chain([env!("CARGO_BIN_EXE_offramp")]).map(String::from).collect()
}

/// A command for it that the tester's own settings cannot reach.
pub fn offramp() -> Command {
    let words = offramp_words();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("TZ", "UTC");
    for name in ["LUA_INIT", "LUA_PATH", "LUA_CPATH"] {
        command.env_remove(name).env_remove(format!("{name}_5_4"));
    }
    command
}
