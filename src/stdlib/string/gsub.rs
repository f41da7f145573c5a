//! `string.gsub`. Replacements from a string or a plain table are made here in one go. Those that call Lua are
//! driven by the loop in `gsub.lua`, so that a trace can inline the callback.

use super::find::{capture_value, compiled, first_capture, push_captures, search};
use crate::pattern::{Capture, Pattern, Span};
use crate::runtime::{Effect, Error, Event, Gc, Result, State, Str, Tag, Userdata, Value};
use crate::stdlib::{helper, written_in_lua};
use std::rc::Rc;

/// The biggest buffer that a finished job keeps for the next.
const KEPT_BUFFER: usize = 4096;

pub fn function(state: &mut State) -> Result<Value> {
    let start = helper(state, ("string.gsub.start", Effect::Reads, start), &[Value::NIL]);
    let parts = [
        start,
        helper(state, ("string.gsub.replace", Effect::Reads, replace), &[]),
        helper(state, ("string.gsub.captures", Effect::Reads, captures), &[]),
        helper(state, ("string.gsub.finish", Effect::Reads, finish), &[start]),
    ];
    written_in_lua(state, include_str!("gsub.lua"), &parts)
}

/// A walk over the matches in a subject.
struct Matches {
    pattern: Rc<Pattern>,
    /// The current match.
    span: Span,
    /// The subject before this offset has been dealt with.
    done: usize,
    count: i64,
    limit: i64,
    changed: bool,
}

impl Matches {
    /// Moves to the next match, if there is one.
    #[inline(always)]
    fn advance(&mut self, subject: Gc<Str>) -> Result<bool> {
        if self.count >= self.limit {
            return Ok(false);
        }
        let last_end = (self.count > 0).then_some(self.span.1);
        let Some(span) = search(&self.pattern, subject, self.span.1, last_end)? else { return Ok(false) };
        (self.span, self.count) = (span, self.count + 1);
        Ok(true)
    }

    #[inline(always)]
    fn first_capture(&self, state: &mut State, subject: Gc<Str>) -> Result<Value> {
        capture_value(state, subject, first_capture(&self.pattern, self.span))
    }

    /// Copies what lies before the current match, and skips the match.
    #[inline(always)]
    fn cut(&mut self, state: &State, out: &mut Vec<u8>, subject: Gc<Str>) -> Result<()> {
        let kept = subject.bytes().get(self.done..self.span.0).unwrap_or_default();
        (self.done, self.changed) = (self.span.1, true);
        state.extend(out, kept)
    }

    /// Replaces the current match by what a table or a function gave.
    #[inline(always)]
    fn put_value(&mut self, state: &State, out: &mut Vec<u8>, subject: Gc<Str>, value: Value) -> Result<()> {
        if !value.is_truthy() {
            return Ok(());
        }
        self.cut(state, out, subject)?;
        if !state.extend_with(out, value)? {
            return Err(Error::library(format!("invalid replacement value (a {})", value.type_name())));
        }
        Ok(())
    }

    /// Replaces the current match by `template`, with its `%` escapes filled in.
    fn put_template(&mut self, state: &State, out: &mut Vec<u8>, subject: Gc<Str>, mut template: &[u8]) -> Result<()> {
        self.cut(state, out, subject)?;
        while let Some(at) = template.iter().position(|&byte| byte == b'%') {
            state.extend(out, &template[..at])?;
            let capture = match template.get(at + 1) {
                Some(b'%') => None,
                Some(b'0') => Some(Capture::Text(self.span.0, self.span.1)),
                Some(b'1') => Some(first_capture(&self.pattern, self.span)),
                Some(&digit @ b'2'..=b'9') => {
                    let missing = || format!("invalid capture index %{}", char::from(digit));
                    let capture = self.pattern.captures.get(usize::from(digit - b'1'));
                    Some(capture.ok_or_else(|| Error::library(missing()))?.get())
                }
                _ => return Err(Error::library("invalid use of '%' in replacement string")),
            };
            match capture {
                None => state.extend(out, b"%")?,
                Some(Capture::Text(start, end)) => state.extend(out, &subject.bytes()[start..end])?,
                Some(Capture::Position(offset)) => state.extend_with(out, (offset as i64 + 1).into()).map(drop)?,
                Some(Capture::Unfinished) => return Err(Error::library("unfinished capture")),
            }
            template = &template[at + 2..];
        }
        state.extend(out, template)
    }

    /// Returns the new string and the number of matches.
    fn give(&self, state: &mut State, out: &mut Vec<u8>, subject: Gc<Str>) -> Result<usize> {
        let result = if self.changed {
            state.extend(out, subject.bytes().get(self.done..).unwrap_or_default())?;
            state.new_string(out)?
        } else {
            subject
        };
        state.push(result);
        state.push(self.count);
        Ok(2)
    }
}

/// A substitution that waits for Lua code.
struct Job {
    matches: Matches,
    out: Vec<u8>,
    /// Those of the current match, which a finalizer or a hook could overwrite in the pattern.
    captures: Vec<Capture>,
    /// The index of the stack slot above which yields are forbidden.
    barrier: usize,
    /// The debug library can swap the subject for another string.
    subject_len: usize,
}

impl Job {
    fn save_captures(&mut self) {
        if self.matches.pattern.captures.len() > 1 {
            self.captures.clear();
            self.captures.extend(self.matches.pattern.captures.iter().map(|capture| capture.get()));
        }
    }
}

/// Its upvalue is a finished job whose memory may be used again, or nil.
fn start(state: &mut State) -> Result<usize> {
    let (subject, source) = (state.check_str(1)?, state.check_str(2)?);
    let (replacement, limit) = (state.arg(3), state.opt_int(4, i64::MAX)?);
    let template = state.to_str(replacement).map(Gc::bytes);
    if template.is_none() && replacement.tag != Tag::Table && !replacement.is_function() {
        return Err(state.type_error(3, "string/function/table"));
    }
    let pattern = compiled(state, source)?;
    let limit = if pattern.anchored { limit.min(1) } else { limit };
    let mut matches = Matches { pattern, span: (0, 0), done: 0, count: 0, limit, changed: false };
    if !matches.advance(subject)? {
        return matches.give(state, &mut Vec::new(), subject);
    }
    let table = replacement.as_table().filter(|&table| state.lacks(table, Event::Index));
    if template.is_none() && table.is_none() {
        return start_job(state, matches, subject, replacement);
    }
    state.with_scratch(|state, out| {
        loop {
            if let Some(template) = template {
                matches.put_template(state, out, subject, template)?;
            } else if let Some(table) = table {
                let value = matches.first_capture(state, subject).map(|key| state.raw_get(table, key))?;
                matches.put_value(state, out, subject, value)?;
            }
            if !matches.advance(subject)? {
                return matches.give(state, out, subject);
            }
        }
    })
}

/// Returns the subject, how many arguments the replacement takes (0 for a table), the first capture, the job, and
/// the replacement.
fn start_job(state: &mut State, matches: Matches, subject: Gc<Str>, replacement: Value) -> Result<usize> {
    let capture = matches.first_capture(state, subject)?;
    let arity = match matches.pattern.captures.len() {
        _ if replacement.tag == Tag::Table => Value::from(0),
        count => Value::from(count.max(1) as i64),
    };
    let barrier = state.stack.base.since(state.stack.start);
    let mut job = Job { matches, out: Vec::new(), captures: Vec::new(), barrier, subject_len: subject.len };
    let mut spare = std::mem::replace(&mut *state.callee().upvalue(0), Value::NIL).as_userdata();
    let job = if let Some(old) = spare.as_mut().and_then(|spare| spare.data.downcast_mut::<Job>()) {
        (job.out, job.captures) = (std::mem::take(&mut old.out), std::mem::take(&mut old.captures));
        job.save_captures();
        *old = job;
        spare
    } else {
        job.save_captures();
        Some(state.new_userdata(job))
    };
    state.forbid_yields(state.stack.base);
    state.give_all([subject.into(), arity, capture, job.into(), replacement])
}

/// Calls `work` with the job and the subject, which are the first two arguments.
#[inline(always)]
fn with_job(state: &mut State, work: impl FnOnce(&mut State, &mut Job, Gc<Str>) -> Result<usize>) -> Result<usize> {
    let mut holder: Option<Gc<Userdata>> = state.arg(1).as_userdata();
    match (holder.as_mut().and_then(|holder| holder.data.downcast_mut::<Job>()), state.arg(2).as_str()) {
        (Some(job), Some(subject)) if subject.len == job.subject_len => work(state, job, subject),
        _ => Err(Error::library("no substitution is in progress")),
    }
}

fn replace(state: &mut State) -> Result<usize> {
    with_job(state, |state, job, subject| {
        let before = job.out.capacity();
        let put = job.matches.put_value(state, &mut job.out, subject, state.arg(3));
        // After an error the buffer lasts until the job is collected.
        state.heap.charge(job.out.capacity() - before);
        put?;
        if !job.matches.advance(subject)? {
            return state.give(Value::NIL);
        }
        job.save_captures();
        job.matches.first_capture(state, subject).and_then(|capture| state.give(capture))
    })
}

fn captures(state: &mut State) -> Result<usize> {
    with_job(state, |state, job, subject| push_captures(state, subject, job.captures.iter().copied()))
}

/// Its upvalue is `start`, with which it leaves the job.
fn finish(state: &mut State) -> Result<usize> {
    with_job(state, |state, job, subject| {
        state.allow_yields(state.stack.start.at(job.barrier));
        let results = job.matches.give(state, &mut job.out, subject);
        job.out.clear();
        job.out.shrink_to(KEPT_BUFFER);
        if let Some(start) = state.callee().upvalue(0).as_native() {
            *start.upvalue(0) = state.arg(1);
            state.heap.barrier(start.into(), state.arg(1));
        }
        results
    })
}
