//! Runs a pattern's steps against a subject. It recurses only at a step that may have to try again.

use super::{Capture, MAX_DEPTH, Pattern, Span, Step};

/// The end of a match, if there is one, or the pattern's fault.
type Attempt<'a> = Result<Option<usize>, &'a str>;

impl Pattern {
    /// The first match that starts at `from` or later and does not end at `last_end`.
    #[inline(always)]
    pub fn search(&self, text: &[u8], mut from: usize, last_end: Option<usize>) -> Result<Option<Span>, &str> {
        while from <= text.len() {
            if !self.anchored {
                from = self.first.seek(text, from);
                if self.is_one_byte {
                    return Ok((from < text.len()).then_some((from, from + 1)));
                }
            } else if text.get(from).is_some_and(|&byte| !self.first.set.contains(byte)) {
                break;
            }
            match self.attempt(&self.steps, text, from, 1)? {
                Some(end) if Some(end) != last_end => return Ok(Some((from, end))),
                _ if self.anchored => break,
                _ => from += 1,
            }
        }
        Ok(None)
    }

    /// Matches `steps` at `at`. `depth` counts as the reference does: each capture's bracket, and each repetition
    /// that has a choice.
    fn attempt<'a>(&self, steps: &'a [Step], text: &[u8], mut at: usize, mut depth: usize) -> Attempt<'a> {
        let deeper = |depth| if depth < MAX_DEPTH { Ok(depth + 1) } else { Err("pattern too complex") };
        let mut steps = steps.iter();
        while let Some(step) = steps.next() {
            let rest = |at, depth| self.attempt(steps.as_slice(), text, at, depth);
            match step {
                Step::Byte(byte) if text.get(at) == Some(byte) => at += 1,
                Step::Literal(range) if starts_with(&text[at..], &self.source[range.clone()]) => at += range.len(),
                Step::One(set) if text.get(at).is_some_and(|&byte| set.contains(byte)) => at += 1,
                Step::End if at == text.len() => {}
                Step::Byte(_) | Step::Literal(_) | Step::One(_) | Step::End => return Ok(None),
                Step::Optional(set) => {
                    if text.get(at).is_some_and(|&byte| set.contains(byte))
                        && let Some(end) = rest(at + 1, deeper(depth)?)?
                    {
                        return Ok(Some(end));
                    }
                }
                Step::Run { stop, least } => {
                    let shortest = at + usize::from(*least);
                    at = stop.seek(text, at);
                    if at < shortest {
                        return Ok(None);
                    }
                }
                Step::Greedy { stop, least, retry } => {
                    let (shortest, longest) = (at + usize::from(*least), stop.seek(text, at));
                    if longest > at {
                        let (depth, mut end) = (deeper(depth)?, longest);
                        loop {
                            if let Some(end) = rest(end, depth)? {
                                return Ok(Some(end));
                            }
                            match text[shortest..end].iter().rposition(|&byte| retry.contains(byte)) {
                                Some(offset) => end = shortest + offset,
                                None => return Ok(None),
                            }
                        }
                    } else if shortest > at {
                        return Ok(None);
                    }
                }
                Step::Lazy { set, stop } => {
                    let goes_on = |at| text.get(at).is_some_and(|&byte| set.contains(byte));
                    if goes_on(at) {
                        depth = deeper(depth)?;
                        at = stop.seek(text, at);
                        while goes_on(at) {
                            if let Some(end) = rest(at, depth)? {
                                return Ok(Some(end));
                            }
                            at = stop.seek(text, at + 1);
                        }
                    }
                }
                Step::Open(index) | Step::Close(index) => {
                    depth = deeper(depth)?;
                    let capture = &self.captures[usize::from(*index)];
                    capture.set(match (capture.get(), step) {
                        (Capture::Text(start, _), Step::Close(_)) => Capture::Text(start, at),
                        (Capture::Text(..), _) => Capture::Text(at, at),
                        (Capture::Position(_), _) => Capture::Position(at),
                        (Capture::Unfinished, _) => Capture::Unfinished,
                    });
                }
                Step::Balanced(open, close) => match balanced_length(&text[at..], *open, *close) {
                    Some(length) => at += length,
                    None => return Ok(None),
                },
                Step::Frontier(set) => {
                    let is_in = |at: usize| set.contains(text.get(at).copied().unwrap_or(0));
                    if is_in(at.wrapping_sub(1)) || !is_in(at) {
                        return Ok(None);
                    }
                }
                Step::SameAs(index) => match self.captures[usize::from(*index)].get() {
                    Capture::Text(start, end) if text[at..].starts_with(&text[start..end]) => at += end - start,
                    _ => return Ok(None),
                },
                Step::Fault(fault) => return Err(fault),
            }
        }
        Ok(Some(at))
    }
}

/// Literals are short, and most comparisons fail early, so a loop beats a call of `memcmp`.
#[inline(always)]
fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.len() >= prefix.len() && text.iter().zip(prefix).all(|(a, b)| a == b)
}

fn balanced_length(text: &[u8], open: u8, close: u8) -> Option<usize> {
    let mut unclosed = 1usize;
    let inside = text.strip_prefix(&[open])?.iter().position(|&byte| {
        unclosed = if byte == close { unclosed - 1 } else { unclosed + usize::from(byte == open) };
        unclosed == 0
    });
    Some(inside? + 2)
}
