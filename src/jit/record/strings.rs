//! The intrinsics that take strings apart: `string.byte`, `string.char` and `string.sub`.

use super::guards::{Test, access};
use super::intrinsics::{MAX_SPREAD, Results, string};
use super::{Recorder, Sym};
use crate::bytecode::MAX_SHORT_STRING;
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Op, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{Gc, State, Str, Tag};
use crate::stats::Reason;
use std::mem::offset_of;

/// How many bytes lie from position `first` to position `last`, if those count from the start and are all there.
fn stretch(text: Sym, first: Sym, last: Sym) -> Option<i64> {
    let (first, last) = (first.seen.as_int()?, last.seen.as_int()?);
    (0 < first && first <= last && last <= text.seen.as_str()?.len as i64).then(|| last - first + 1)
}

impl Recorder<'_> {
    /// The byte that `(text, i, i)`, `(text, i)` or `(text)` names, if it is there.
    fn byte_at(&mut self, args: &[Sym]) -> Option<Ref> {
        let (text, position) = (string(args)?, args.get(1).copied().unwrap_or_else(|| self.constant(1.into())));
        let (seen, real) = (position.seen.as_int()?, text.seen.as_str()?);
        let last = args.get(2).copied().unwrap_or(position);
        if seen == 0 || seen.unsigned_abs() > real.len as u64 || !last.seen.is_identical(position.seen) {
            return None;
        }
        self.expect(position);
        self.expect(last);
        self.guard(Cond::Eq, position.bits, last.bits, Reason::NumberRange);
        let length = self.string_length(text);
        let offset = if seen > 0 {
            self.b.binary_with(Binary::Sub, position.bits, 1)
        } else {
            self.b.binary(Binary::Add, position.bits, length)
        };
        self.guard_about(Some(text), Cond::Below, offset, length, Reason::IndexOutOfBounds);
        let data = self.load(Region::Fixed, Width::U64, text.bits, offset_of!(Str, data));
        Some(self.b.load(access(Region::Fixed, Width::U8, 0), data, offset))
    }

    /// For a few bytes that are all there, with a guard on how many.
    pub(super) fn bytes(&mut self, args: &[Sym]) -> Results {
        if let Some(byte) = self.byte_at(args) {
            return self.give(Tag::Int, byte);
        }
        let (&[_, first, last], text) = (args.try_into().ok()?, string(args)?);
        let count = stretch(text, first, last).filter(|&count| count <= MAX_SPREAD && !self.is(Mark::Generic))?;
        self.check_stack(self.at(self.pc.a) + count as i32).ok()?;
        let (data, offset) = self.locate(text, first, last, count);
        let byte = |index| {
            let byte = self.b.load(access(Region::Fixed, Width::U8, index as usize), data, offset);
            self.typed(Tag::Int, byte)
        };
        Some((0..count).map(byte).collect())
    }

    /// Guards that the [`stretch`] from `first` to `last` is `count`. Gives the string's bytes, and the offset of it.
    fn locate(&mut self, text: Sym, first: Sym, last: Sym, count: i64) -> (Ref, Ref) {
        [first, last].into_iter().for_each(|bound| self.expect(bound));
        let (length, end) = (self.string_length(text), self.b.binary_with(Binary::Add, first.bits, count - 1));
        self.guard(Cond::Eq, last.bits, end, Reason::CountMismatch);
        let offset = self.b.binary_with(Binary::Sub, first.bits, 1);
        self.guard_about(Some(text), Cond::Below, offset, length, Reason::IndexOutOfBounds);
        self.guard_about(Some(text), Cond::NotAbove, end, length, Reason::IndexOutOfBounds);
        (self.load(Region::Fixed, Width::U64, text.bits, offset_of!(Str, data)), offset)
    }

    fn character(&mut self, byte: Ref) -> Results {
        let string = self.b.load(access(Region::Fixed, Width::U64, offset_of!(State, characters)), Ref::STATE, byte);
        self.give(Tag::Str, string)
    }

    pub(super) fn char(&mut self, args: &[Sym]) -> Results {
        let &[code] = args else { return None };
        code.seen.as_int().filter(|code| (0..256).contains(code))?;
        self.expect(code);
        self.guard_with(Cond::Below, code.bits, 256, Reason::NumberRange);
        self.character(code.bits)
    }

    /// A constant position that counts from the end, as one that counts from the start. It may be out of range.
    fn counted_from_start(&mut self, text: Sym, position: Sym) -> Sym {
        let back = position.seen.as_int().filter(|&back| back < 0 && self.is_constant(position));
        let Some((back, real)) = back.zip(text.seen.as_str()) else { return position };
        let length = self.string_length(text);
        Sym {
            bits: self.b.binary_with(Binary::Add, length, back + 1),
            seen: (real.len as i64 + back + 1).into(),
            ..position
        }
    }

    pub(super) fn substring(&mut self, args: &[Sym]) -> Results {
        let (text, first) = (string(args)?, *args.get(1)?);
        let last = args.get(2).copied().unwrap_or_else(|| self.constant((-1).into()));
        first.seen.as_int().and(last.seen.as_int())?;
        if self.b.best(first.bits) == self.b.best(last.bits)
            && let Some(byte) = self.byte_at(&[text, first, last])
        {
            return self.character(byte);
        }
        [text, first, last].into_iter().for_each(|arg| self.expect(arg));
        let [start, end] = [first, last].map(|position| self.counted_from_start(text, position));
        let is_short = |&count: &i64| count <= MAX_SHORT_STRING as i64 && !self.is(Mark::Generic);
        if let Some(count) = stretch(text, start, end).filter(is_short)
            && self.b.binary_with(Binary::Add, start.bits, count - 1) == self.b.best(end.bits)
        {
            let (data, offset) = self.locate(text, start, end, count);
            if count == 1 {
                let byte = self.b.load(access(Region::Fixed, Width::U8, 0), data, offset);
                return self.character(byte);
            }
            let count = self.b.int(count);
            let slice = self.b.call(&helpers::SLICE, &[data, offset, count]);
            return self.give(Tag::Str, slice);
        }
        let string = self.b.call(&helpers::SUBSTRING, &[text.bits, first.bits, last.bits]);
        Some(vec![self.new_string(string)])
    }

    /// `left == literal`, if `left` is a short stretch of another string. Its bytes are compared where they lie, so
    /// a scanner that only looks ahead makes no string at all.
    pub(super) fn slice_equals(&mut self, left: Sym, literal: Gc<Str>, holds: bool) -> Option<Test> {
        let made = self.b.ir[self.b.best(left.bits)];
        let [data, offset, length, ..] = made.args;
        (made.op == Op::Call(&helpers::SLICE) && literal.len <= 8).then_some(())?;
        let mut differences = self.b.int(0);
        if self.b.constant(length)? != literal.len as u64 {
            return Some(Test { cond: Cond::Ne, left: differences, right: differences, holds });
        }
        for (index, &expected) in literal.bytes().iter().enumerate() {
            let byte = self.b.load(access(Region::Fixed, Width::U8, index), data, offset);
            let difference = self.b.binary_with(Binary::Xor, byte, expected.into());
            differences = self.b.binary(Binary::Or, difference, differences);
        }
        Some(Test { cond: Cond::Eq, left: differences, right: self.b.int(0), holds })
    }
}
