//! The Lua implementations to compare, and the options that choose them.

use std::path::{self, Path, PathBuf};
use std::process::Command;

use clap::{Args, ValueEnum};

/// One way to run a Lua program: an executable and its options.
pub struct Engine {
    pub label: String,
    /// A peer may be unable to run a program (LuaJIT has no 64-bit integers); offramp has no such excuse.
    pub is_peer: bool,
    executable: PathBuf,
    options: Vec<String>,
}

impl Engine {
    fn new(name: &str, executable: &Path, options: &str) -> Self {
        // Programs run from their own folder, where a relative path would lead nowhere. A bare name is left to PATH.
        let is_bare_name = executable.components().count() == 1;
        let absolute = if is_bare_name { None } else { path::absolute(executable).ok() };
        Engine {
            label: format!("{name} {options}").trim_end().to_owned(),
            is_peer: name != "offramp",
            executable: absolute.unwrap_or_else(|| executable.to_owned()),
            options: options.split_whitespace().map(str::to_owned).collect(),
        }
    }

    /// A command that lacks only the script and its arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(&self.options);
        command
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Choice {
    /// offramp
    Jit,
    /// offramp --jit=off
    Off,
    /// The reference implementation
    Lua,
    /// luajit
    Luajit,
    /// luajit -joff
    LuajitOff,
}

#[derive(Args)]
pub struct EngineOptions {
    /// The engines to time
    #[arg(short, long, value_name = "ENGINE,...", value_delimiter = ',', default_value = "jit,off,lua,luajit")]
    engines: Vec<Choice>,

    /// Also time offramp with these options, as in --with '--jit-param splitting=off'; may be repeated
    #[arg(short, long, value_name = "OPTIONS", allow_hyphen_values = true)]
    with: Vec<String>,

    /// The offramp executable
    #[arg(long, value_name = "PATH", default_value = option_env!("CARGO_BIN_EXE_offramp").unwrap_or("offramp"))]
    offramp: PathBuf,

    /// The reference executable, which also supplies the expected output of a program that has no NAME.out
    #[arg(long, value_name = "PATH", default_value = "lua5.4")]
    lua: PathBuf,

    /// The LuaJIT executable
    #[arg(long, value_name = "PATH", default_value = "luajit")]
    luajit: PathBuf,
}

impl EngineOptions {
    /// The engines to time, with offramp's before the peers.
    pub fn selected(&self) -> Vec<Engine> {
        let chosen = self.engines.iter().map(|&choice| self.engine(choice));
        let variants = self.with.iter().map(|options| Engine::new("offramp", &self.offramp, options));
        let mut engines: Vec<Engine> = chosen.chain(variants).collect();
        engines.sort_by_key(|engine| engine.is_peer);
        engines
    }

    /// The engine whose output is right by definition, whether or not it is timed.
    pub fn reference(&self) -> Engine {
        self.engine(Choice::Lua)
    }

    fn engine(&self, choice: Choice) -> Engine {
        match choice {
            Choice::Jit => Engine::new("offramp", &self.offramp, ""),
            Choice::Off => Engine::new("offramp", &self.offramp, "--jit=off"),
            Choice::Lua => Engine::new("lua5.4", &self.lua, ""),
            Choice::Luajit => Engine::new("luajit", &self.luajit, ""),
            Choice::LuajitOff => Engine::new("luajit", &self.luajit, "-joff"),
        }
    }
}
