//! From a pattern's text to its steps: one pass forwards to read them, and one backwards to learn what may follow
//! each.

use super::{ByteSet, Capture, MAX_DEPTH, Pattern, Seeker, Step, is_special};
use std::cell::Cell;

const MAX_CAPTURES: usize = 32;

impl Pattern {
    /// Becomes the pattern `source`, in the memory that it has.
    pub fn compile(&mut self, source: &[u8]) {
        let (body, Pattern { steps, captures, .. }) = (source.strip_prefix(b"^"), &mut *self);
        steps.clear();
        captures.clear();
        let mut reader = Reader { source, rest: body.unwrap_or(source), steps, captures };
        while !reader.rest.is_empty() {
            if let Err(fault) = reader.step() {
                reader.steps.push(Step::Fault(fault));
                break;
            }
        }
        // A shortcut could pass over the very attempt that is too deep.
        let nests = |step: &&Step| !matches!(step, Step::Byte(_) | Step::Literal(_) | Step::One(_));
        let may_be_too_deep = steps.len() >= MAX_DEPTH && steps.iter().filter(nests).count() >= MAX_DEPTH;
        let first = if may_be_too_deep { ByteSet::ALL } else { add_shortcuts(steps, source) };
        self.is_one_byte = body.is_none() && matches!(steps[..], [Step::Byte(_) | Step::One(_)]);
        (self.first, self.anchored) = (Seeker::new(first), body.is_some());
        self.is_plain = !source.iter().copied().any(is_special);
        source.clone_into(&mut self.source);
    }
}

/// Tells each repetition what may follow it. Returns the bytes at which a match may start.
fn add_shortcuts(steps: &mut [Step], source: &[u8]) -> ByteSet {
    // The later steps fail at once at any byte but these, and if they are `certain` they never fail.
    let (mut next, mut certain) = (ByteSet::ALL, true);
    for step in steps.iter_mut().rev() {
        (next, certain) = match step {
            Step::Byte(byte) | Step::Balanced(byte, _) => (ByteSet::of(*byte), false),
            Step::Literal(range) => (ByteSet::of(source[range.start]), false),
            Step::One(set) => (*set, false),
            Step::Optional(set) => (*set | next, certain),
            &mut (Step::Greedy { stop, least, .. } | Step::Run { stop, least }) => {
                let (set, retry) = (!stop.set, !stop.set & next);
                let is_run = certain || retry == ByteSet::EMPTY;
                *step = if is_run { Step::Run { stop, least } } else { Step::Greedy { stop, least, retry } };
                if least == 0 { (set | next, certain) } else { (set, false) }
            }
            Step::Lazy { set, stop } => {
                *stop = Seeker::new(!*set | next);
                (*set | next, certain)
            }
            Step::Open(_) | Step::Close(_) => (next, certain),
            Step::Frontier(set) => (*set & next, false),
            Step::End => (ByteSet::EMPTY, false),
            Step::SameAs(_) | Step::Fault(_) => (ByteSet::ALL, false),
        };
    }
    next
}

struct Reader<'a> {
    source: &'a [u8],
    rest: &'a [u8],
    steps: &'a mut Vec<Step>,
    captures: &'a mut Vec<Cell<Capture>>,
}

impl<'a> Reader<'a> {
    fn step(&mut self) -> Result<(), String> {
        let (step, rest) = match self.rest {
            [b'(', b')', rest @ ..] => (self.open(Capture::Position(0))?, rest),
            [b'(', rest @ ..] => (self.open(Capture::Unfinished)?, rest),
            [b')', rest @ ..] => {
                let index = self.captures.iter().rposition(|capture| capture.get() == Capture::Unfinished);
                let index = index.ok_or("invalid pattern capture")?;
                self.captures[index].set(Capture::Text(0, 0));
                (Step::Close(index as u8), rest)
            }
            [b'$', rest @ ..] if rest.is_empty() => (Step::End, rest),
            [b'%', b'b', open, close, rest @ ..] => (Step::Balanced(*open, *close), rest),
            [b'%', b'b', ..] => return Err("malformed pattern (missing arguments to '%b')".into()),
            [b'%', b'f', b'[', rest @ ..] => bracket(rest).map(|(set, rest)| (Step::Frontier(set), rest))?,
            [b'%', b'f', ..] => return Err("missing '[' after '%f' in pattern".into()),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                let index = digit.wrapping_sub(b'1');
                if self.captures.get(usize::from(index)).is_none_or(|capture| capture.get() == Capture::Unfinished) {
                    return Err(format!("invalid capture index %{}", char::from(*digit)));
                }
                (Step::SameAs(index), rest)
            }
            [b'%', letter, rest @ ..] => repetition(ByteSet::escape(*letter), rest),
            [b'%'] | [] => return Err("malformed pattern (ends with '%')".into()),
            [b'[', rest @ ..] => bracket(rest).map(|(set, rest)| repetition(set, rest))?,
            [b'.', rest @ ..] => repetition(ByteSet::ALL, rest),
            [_, rest @ ..] if !starts_with_suffix(rest) => self.literal(),
            [byte, rest @ ..] => repetition(ByteSet::of(*byte), rest),
        };
        self.rest = rest;
        self.steps.push(step);
        Ok(())
    }

    /// Reads the next byte, which stands for itself, and those after it that do too.
    fn literal(&self) -> (Step, &'a [u8]) {
        let is_plain = |&at: &usize| {
            !is_special(self.rest[at]) && self.rest[at] != b')' && !starts_with_suffix(&self.rest[at + 1..])
        };
        let (start, length) =
            (self.source.len() - self.rest.len(), 1 + (1..self.rest.len()).take_while(is_plain).count());
        (
            if length == 1 { Step::Byte(self.rest[0]) } else { Step::Literal(start..start + length) },
            &self.rest[length..],
        )
    }

    fn open(&mut self, capture: Capture) -> Result<Step, String> {
        if self.captures.len() == MAX_CAPTURES {
            return Err("too many captures".into());
        }
        self.captures.push(capture.into());
        Ok(Step::Open(self.captures.len() as u8 - 1))
    }
}

fn starts_with_suffix(text: &[u8]) -> bool {
    matches!(text, [b'*' | b'+' | b'-' | b'?', ..])
}

/// The step for `set` and the suffix, if any, at the start of `text`.
#[inline(always)]
fn repetition(set: ByteSet, text: &[u8]) -> (Step, &[u8]) {
    let greedy = |least| Step::Greedy { stop: Seeker::new(!set), least, retry: set };
    match text {
        [b'*', rest @ ..] => (greedy(0), rest),
        [b'+', rest @ ..] => (greedy(1), rest),
        [b'-', rest @ ..] => (Step::Lazy { set, stop: Seeker::new(ByteSet::ALL) }, rest),
        [b'?', rest @ ..] => (Step::Optional(set), rest),
        _ => (set.only().map_or(Step::One(set), Step::Byte), text),
    }
}

/// Reads a set from just after its `[`. Its first byte may be a `]`.
fn bracket(text: &[u8]) -> Result<(ByteSet, &[u8]), String> {
    let negated = text.strip_prefix(b"^");
    let (text, mut end) = (negated.unwrap_or(text), 0);
    while end == 0 || text.get(end) != Some(&b']') {
        end += 1 + usize::from(*text.get(end).ok_or("malformed pattern (missing ']')")? == b'%');
    }
    let (mut members, mut set) = (&text[..end], ByteSet::EMPTY);
    loop {
        (set, members) = match members {
            [b'%', letter, rest @ ..] => (set | ByteSet::escape(*letter), rest),
            // A range has taken the first `%` of `%%`, so the second escapes the closing bracket.
            [b'%'] => (set | ByteSet::of(b']'), &[][..]),
            [low, b'-', high, rest @ ..] => (set | ByteSet::ranges(&[*low, *high]), rest),
            [byte, rest @ ..] => (set | ByteSet::of(*byte), rest),
            [] => return Ok((if negated.is_some() { !set } else { set }, &text[end + 1..])),
        };
    }
}
