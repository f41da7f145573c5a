//! The architectures that there is a back end for. Each can be encoded on any host.

use super::Backend;
use super::aarch64::Aarch64;
use super::x64::X64;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X64,
    Aarch64,
}

impl Arch {
    pub const ALL: [Arch; 2] = [Arch::X64, Arch::Aarch64];

    /// The one whose code this process can run. The back ends follow the calling conventions of Unix.
    pub fn host() -> Option<Arch> {
        match std::env::consts::ARCH {
            _ if !cfg!(all(unix, target_pointer_width = "64", target_endian = "little")) => None,
            "x86_64" => Some(Arch::X64),
            "aarch64" => Some(Arch::Aarch64),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Arch::X64 => "x86-64",
            Arch::Aarch64 => "aarch64",
        }
    }

    pub fn backend(self) -> Box<dyn Backend> {
        match self {
            Arch::X64 => Box::new(X64::detect()),
            Arch::Aarch64 => Box::new(Aarch64::default()),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Arch, String> {
        let known = Arch::ALL.into_iter().find(|arch| arch.name() == name);
        known.ok_or_else(|| format!("expected {}", Arch::ALL.map(Arch::name).join(" or ")))
    }
}
