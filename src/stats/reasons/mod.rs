//! The catalogue: why traces are left, dropped, inlined, split and cut short, and what makes a line slow.
//!
//! Each reason is declared once, with all that a user is told about it. Its name in reports, `--jit-explain`, the
//! advice in findings and `docs/reasons.md` derive from that, and a test wants a program in `programs/reasons` for it.

/// What a user is told about one reason.
#[derive(Clone, Copy, Debug)]
pub struct Explanation {
    pub name: &'static str,
    pub meaning: &'static str,
    /// Whether it is normal, and when to leave it alone.
    pub normal: &'static str,
    /// What to do about it, if anything can be done.
    pub advice: Option<&'static str>,
}

macro_rules! reasons {
    (
        $(#[$doc:meta])* $type:ident {
            $($variant:ident $name:literal $meaning:literal normal: $normal:literal $(advice: $advice:literal)?;)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type { $(#[doc = $meaning] $variant),* }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$variant),*];
            pub const EXPLANATIONS: &[super::Explanation] = &[$(super::Explanation {
                name: $name,
                meaning: $meaning,
                normal: $normal,
                advice: [$(Some($advice),)? None][0],
            }),*];

            pub fn explanation(self) -> &'static super::Explanation {
                &$type::EXPLANATIONS[self as usize]
            }

            pub fn name(self) -> &'static str {
                self.explanation().name
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }
    };
}

mod copying;
mod decisions;
mod exits;
mod invalidations;

pub use copying::Copying;
pub use decisions::{Inlining, Limit, Refusal};
pub use exits::Reason;
pub use invalidations::Invalidation;

/// Every reason, under the title of its kind.
pub const CATALOGUE: [(&str, &[Explanation]); 6] = [
    ("exit", Reason::EXPLANATIONS),
    ("invalidation", Invalidation::EXPLANATIONS),
    ("inlining", Inlining::EXPLANATIONS),
    ("splitting", Refusal::EXPLANATIONS),
    ("limit", Limit::EXPLANATIONS),
    ("copying", Copying::EXPLANATIONS),
];
