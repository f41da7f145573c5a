//! Starting the built `offramp` from a test.

use std::process::Command;

/// The words that start a program. When cross-compiling, they begin with the runner that cargo uses for this test.
fn words(program: &str) -> Vec<String> {
    let prefix = format!("CARGO_TARGET_{}_", std::env::consts::ARCH.to_uppercase());
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let runner =
        names.filter(|name| name.starts_with(&prefix) && name.ends_with("_RUNNER")).flat_map(std::env::var).next();
    runner.unwrap_or_default().split_whitespace().chain([program]).map(String::from).collect()
}

#[allow(dead_code, reason = "the fuzzer starts only itself")]
pub fn offramp() -> Command {
    built(env!("CARGO_BIN_EXE_offramp"))
}

/// A command for a program that cargo has built, which the tester's own settings cannot reach.
pub fn built(program: &str) -> Command {
    let words = words(program);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("TZ", "UTC");
    for name in ["LUA_INIT", "LUA_PATH", "LUA_CPATH"] {
        command.env_remove(name).env_remove(format!("{name}_5_4"));
    }
    command
}
