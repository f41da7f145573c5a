//! Which exits a script can avoid, and what to tell its author.
//!
//! Much polymorphism is meant: a tree has nodes of several classes, a field may be nil, and an array may be sparse.
//! Advice to make those alike would be wrong, so it takes a much larger cost for them to be findings. What is rarely
//! meant is a number of two types, or tables of one class whose fields differ a little.

use super::Run;
use super::exits::Site;
use super::names;
use crate::bytecode::{Family, Op};
use crate::jit::EntryKind;
use crate::jit::record::End;
use crate::jit::trace::{Origin, TraceId};
use crate::runtime::ShapeId;
use crate::stats::{Explanation, Reason};

/// The least share of the run for polymorphism that looks meant: in a `for` loop, whose list could be sorted by kind,
/// and anywhere else.
const LEAST_IN_LIST: f64 = 0.25;
const LEAST_ELSEWHERE: f64 = 0.5;

pub fn advise(observation: &str, why: &Explanation) -> String {
    format!("{observation} {}", why.advice.unwrap_or("Nothing in the script needs to change."))
}

fn capitalized(sentence: &str) -> String {
    sentence.strip_prefix("the ").map_or_else(|| format!("{sentence}."), |rest| format!("The {rest}."))
}

impl Site<'_> {
    /// Whether there is advice that fits. An array that is being filled, or run through, has to have an end.
    pub fn is_avoidable(&self) -> bool {
        let op = names::instr(self.step).op;
        let is_filling = self.reason == Reason::IndexOutOfBounds && op.family() != Family::Get;
        self.reason.explanation().advice.is_some() && op != Op::IterCall && !is_filling
    }

    fn has_kind(&self, kind: &str) -> bool {
        self.kinds.iter().any(|known| known.0.as_deref() == Some(kind))
    }

    fn is_mostly(&self, kind: &str) -> bool {
        let total: u64 = self.kinds.iter().map(|known| known.1).sum();
        self.kinds.iter().any(|known| known.0.as_deref() == Some(kind) && 3 * known.1 > 2 * total)
    }

    fn mixes_numbers(&self) -> bool {
        self.reason == Reason::TypeMismatch && self.has_kind("an integer") && self.has_kind("a float")
    }

    /// Whether it calls or indexes nil, which is left to the interpreter because it is an error.
    pub fn raises(&self) -> bool {
        self.reason == Reason::Interpreted && self.has_kind("nil")
    }

    /// What has been there, and what to do.
    pub fn message(&self) -> String {
        let why = self.reason.explanation();
        match (self.describe(), &self.subject) {
            (_, subject) if self.raises() => {
                let subject = subject.as_ref().map_or("A value".into(), |name| format!("`{name}`"));
                format!("{subject} is nil, so this raises an error. Test for nil first, instead of catching the error.")
            }
            (Some(kinds), _) if self.mixes_numbers() && self.is_mostly("an integer") => format!(
                "{} Give it one type where it is set: an integer by `//` or `math.floor`, or a float by 0.0 or `x + 0.0`.",
                capitalized(&kinds)
            ),
            (Some(kinds), _) if self.mixes_numbers() => {
                format!(
                    "{} Make it always a float where it is set: 0.0 rather than 0, or `x + 0.0`.",
                    capitalized(&kinds)
                )
            }
            (Some(kinds), _) => advise(&capitalized(&kinds), why),
            (None, Some(subject)) => advise(&format!("{} It concerns `{subject}`.", why.meaning), why),
            (None, None) => advise(why.meaning, why),
        }
    }
}

impl Run<'_> {
    /// Whether a trace's tree starts at the head of a loop.
    pub(super) fn is_in_loop(&self, id: TraceId) -> bool {
        let root = &self.jit.traces[self.jit.traces[id as usize].root as usize];
        matches!(root.origin, Origin::Root(entry) if self.jit.entries[entry].kind == EntryKind::Loop)
    }

    /// The least share for polymorphism in a trace, if it looks meant.
    pub(super) fn least_if_meant(&self, id: TraceId) -> f64 {
        let root = &self.jit.traces[self.jit.traces[id as usize].root as usize];
        let mut own = root.steps.iter().filter(|step| step.frame.base == 0);
        let is_for = own.any(|step| matches!(names::instr(step).op, Op::ForLoop | Op::IterLoop));
        if is_for && self.is_in_loop(id) && root.end != End::Interpret { LEAST_IN_LIST } else { LEAST_ELSEWHERE }
    }

    /// The least share of the run for which a site is a finding, beyond what any finding needs.
    pub(super) fn least_share(&self, site: &Site) -> f64 {
        let is_accident = site.mixes_numbers() || site.reason == Reason::ShapeMismatch && self.are_alike(&site.shapes);
        let least = site.failed.iter().map(|&(id, _)| self.least_if_meant(id));
        if (site.reason.is_polymorphism() || site.reason == Reason::IndexOutOfBounds) && !is_accident {
            least.fold(1.0, f64::min)
        } else {
            0.0
        }
    }

    /// Whether these are several shapes that have one metatable, and most of their keys in common.
    pub(super) fn are_alike(&self, shapes: &[ShapeId]) -> bool {
        let Some((&first, others @ [_, ..])) = shapes.split_first() else { return false };
        let first = &self.state.shapes[first];
        others.iter().map(|&other| &self.state.shapes[other]).all(|other| {
            let common = other.keys.iter().filter(|key| first.keys.contains(key)).count();
            other.meta == first.meta && 2 * common > first.keys.len().max(other.keys.len())
        })
    }
}
