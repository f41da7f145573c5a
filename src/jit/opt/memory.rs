//! Load and store forwarding.
//!
//! The builder keeps *facts*: this place holds that value. A load that finds one needs no instruction, nor does a
//! store of the value that is already there, which is what most stores of a tag are.
//!
//! ```text
//!   v1 = load field.u8 p; guard v1 == float        v1 = load field.u8 p; guard v1 == float
//!   v2 = load field.u64 p                     =>   v2 = load field.u64 p
//!   store field.u8 p, float                        store field.u64 p, v3
//!   store field.u64 p, v3
//!   v4 = load field.u64 p
//! ```
//!
//! A store ends the facts about places that it may overlap, unless it writes the very value that they state.

use super::Builder;
use crate::jit::ir::{Access, Binary, Class, Op, Ref, Region, Unary, Width};
use crate::runtime::Tag;
use crate::stats::Pass;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub access: Access,
    pub base: Ref,
    pub index: Ref,
}

#[derive(Clone, Default)]
pub(super) struct Facts(FxHashMap<Region, Vec<(Place, Ref)>>);

impl Facts {
    pub fn add(&mut self, place: Place, value: Ref) {
        if !matches!(place.access.region, Region::Volatile | Region::Fresh) {
            self.0.entry(place.access.region).or_default().push((place, value));
        }
    }

    pub fn forget_heap(&mut self) {
        self.0.retain(|region, _| matches!(region, Region::Stack | Region::Fixed));
    }

    pub fn forget_stack(&mut self, from: i32) {
        self.retain_stack(|offset| offset < from);
    }

    pub fn retain_stack(&mut self, keep: impl Fn(i32) -> bool) {
        self.0.entry(Region::Stack).or_default().retain(|fact| keep(fact.0.access.offset));
    }
}

impl Builder {
    /// Moves constants out of the base and the index, into the offset.
    fn place(&mut self, mut access: Access, base: Ref, index: Ref) -> Place {
        let scale = i64::from(access.width.bytes());
        let mut add = |amount: i64| {
            let fits = amount.unsigned_abs() < 1 << 24;
            access.offset += if fits { amount as i32 } else { 0 };
            fits
        };
        let (mut base, mut index) = (self.cast(base, Class::Int), index.map(|index| self.operand(index, Class::Int)));
        if self.constant(index).is_some_and(|constant| add((constant as i64).saturating_mul(scale))) {
            index = Ref::NONE;
        }
        if let Op::Inside(offset) = self.ir[base].op
            && add(offset.into())
        {
            base = self.best(self.ir[base].args[0]);
        } else if let Some((inner, offset)) = self.made_by(Binary::Add, base)
            && !matches!(self.ir[inner].op, Op::Base | Op::Rebase)
            && add(offset as i64)
        {
            base = inner;
        }
        Place { access, base: if index.is_some() { self.materialize(base) } else { base }, index }
    }

    /// A place's index without the constants that were added to it, and its offset with them. This does look through
    /// the loop's head, which is how `t[i - 1]` finds what the last trip stored in `t[i]`.
    fn split(&self, place: Place) -> (Ref, i64) {
        let (mut index, mut steps) = (place.index, 0i64);
        while let Some(sum) = self.ir.insts.get(index.index()).filter(|inst| inst.op == Op::Binary(Binary::Add))
            && let Some(constant) = self.constant(sum.args[1])
        {
            (index, steps) = (sum.args[0], steps.wrapping_add(constant as i64));
        }
        (index, i64::from(place.access.offset).wrapping_add(steps.wrapping_mul(place.access.width.bytes().into())))
    }

    /// What a fact says that a place holds.
    fn known(&self, place: Place) -> Option<Ref> {
        let (facts, parts) = (self.facts.0.get(&place.access.region)?, self.split(place));
        let is_same = |other: Place| {
            other.base == place.base && other.access.width == place.access.width && self.split(other) == parts
        };
        facts.iter().rfind(|fact| is_same(fact.0)).map(|fact| fact.1)
    }

    pub fn load(&mut self, access: Access, base: Ref, index: Ref) -> Ref {
        let mut place = self.place(access, base, index);
        if let Some(value) = self.load_unmade(place) {
            return self.save(Pass::Sinking, Op::Load(place.access), &[place.base], value);
        }
        place.base = self.materialize(place.base);
        if let Some(value) = self.known(place).filter(|_| self.passes.forwarding) {
            return self.save(Pass::Forwarding, Op::Load(place.access), &[place.base, place.index], self.best(value));
        }
        let value = self.append(Op::Load(place.access), Class::Int, &[place.base, place.index]);
        self.notes[value.index()].flexible = access.width == Width::U64;
        self.facts.add(place, value);
        value
    }

    /// A store that is narrower than 64 bits is given a value that fits.
    pub fn store(&mut self, access: Access, base: Ref, index: Ref, value: Ref) {
        let place = self.place(access, base, index);
        let mut value = self.best(value);
        if let Op::Unary(Unary::AsInt | Unary::AsFloat) = self.ir[value].op {
            value = self.ir[value].args[0];
        }
        if self.store_unmade(place, value) {
            self.save(Pass::Sinking, Op::Store(place.access), &[place.base, value], Ref::NONE);
            return;
        }
        let value = self.materialize(value);
        if self.passes.forwarding && self.known(place).is_some_and(|known| self.best(known) == value) {
            self.save(Pass::Forwarding, Op::Store(place.access), &[place.base, place.index, value], Ref::NONE);
            return;
        }
        if let Some(mut facts) = self.facts.0.remove(&access.region) {
            let restates = |other: Place, known: Ref| other.access.width == access.width && self.best(known) == value;
            facts.retain(|&(other, known)| !self.may_overlap(place, other) || restates(other, known));
            self.facts.0.insert(access.region, facts);
        }
        self.facts.add(place, value);
        self.append(Op::Store(place.access), Class::Int, &[place.base, place.index, value]);
    }

    fn may_overlap(&self, first: Place, second: Place) -> bool {
        let same_width = first.access.width == second.access.width;
        let [first_size, second_size] = [first, second].map(|place| i64::from(place.access.width.bytes()));
        let is_newer = |object: Ref, other: Ref| {
            let is_older = other < object || matches!(self.ir[other].op, Op::Alloc(_) | Op::Const(_));
            matches!(self.ir[object].op, Op::Alloc(_)) && is_older
        };
        if !same_width && first.access.region != Region::Stack {
            // Outside the stack, a tag and a payload never share a byte.
            false
        } else if first.base == second.base {
            let ((first_index, first_start), (second_index, second_start)) = (self.split(first), self.split(second));
            let distance = first_start.wrapping_sub(second_start);
            first_index != second_index || (-first_size < distance && distance < second_size)
        } else {
            let both_constant =
                [first, second].iter().all(|place| self.constant(place.base).is_some() && !place.index.is_some());
            !(is_newer(first.base, second.base)
                || is_newer(second.base, first.base)
                || both_constant && first.access.region != Region::Item)
        }
    }

    /// Says that a call is about to overwrite the stack from this offset on.
    pub fn clobber(&mut self, offset: i32) {
        self.facts.forget_stack(offset);
        self.append(Op::Clobber(offset), Class::Int, &[]);
    }

    /// The write barrier. Nothing is collected while a trace runs, so what it allocated is still young. And the
    /// next collection keeps every constant.
    pub fn barrier(&mut self, owner_tag: Tag, owner: Ref, tag: Ref, bits: Ref) {
        let (owner, tag) = (self.best(owner), self.best(tag));
        let is_young = matches!(self.ir[owner].op, Op::New(_) | Op::Alloc(_));
        let is_plain = self.constant(tag).is_some_and(|tag| tag < Tag::Str as u64)
            || tag.is_some() && self.as_comparison(tag).is_some();
        if !is_young && !is_plain && self.constant(bits).is_none() {
            let args = [owner, tag, bits].map(|arg| arg.map(|arg| self.operand(arg, Class::Int)));
            self.share(Op::Barrier(owner_tag), Class::Int, &args);
        }
    }
}
