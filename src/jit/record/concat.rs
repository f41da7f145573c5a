//! Concatenation. It goes from the right: strings and numbers are joined in one go, and any other value has its
//! metamethod called, in a frame right above the operands that are left.

use super::{Flow, Halt, Recorder, Sym};
use crate::jit::helpers;
use crate::jit::ir::{Cond, Ref};
use crate::runtime::{Event, Link, Tag, is_joinable};
use crate::stats::Reason;

impl Recorder<'_> {
    pub(super) fn concat(&mut self) -> Flow {
        let first = self.at(self.pc.b);
        let mut parts = self.slot_run(first, self.pc.c.into());
        let joinable = parts.iter().rev().take_while(|part| is_joinable(part.seen.tag)).count();
        if joinable >= 2 {
            let start = parts.len() - joinable;
            let joined = self.join(first + start as i32, &parts[start..]);
            if start == 0 {
                return self.finish_operation(self.pc, joined);
            }
            parts.splice(start.., [Sym { seen: self.state.character(0).into(), ..joined }]);
        }
        let operands = *parts.last_chunk::<2>().expect("two are left");
        // A library function would be given the stand-in for what was joined, and go on with the rest by itself.
        let is_callable = |handler: &Sym| handler.seen.tag == Tag::Function;
        match self.handler_of_either(Event::Concat, operands[0], operands[1]) {
            Some(handler) if self.pc.c == 2 => self.call_metamethod(handler, &operands, false),
            Some(handler) if is_callable(&handler) => {
                let offset = self.pc.b + parts.len() as u8;
                self.call(
                    self.at(offset),
                    handler,
                    operands.to_vec().into(),
                    Link::new(self.pc, offset).with(Link::SPECIAL),
                )
            }
            _ => Err(Halt::Interpret),
        }
    }

    /// A `__concat`, whose frame starts at `slot` and has `link`, gives `result`. Joins to that the operands that are
    /// left, unless those call for another metamethod.
    pub(super) fn finish_concat(&mut self, slot: i32, link: Link, result: Sym) -> Flow<Sym> {
        let count = link.offset() - link.site().b - 2;
        let first = slot - 2 - i32::from(count);
        let mut parts = self.slot_run(first, count.into());
        parts.push(result);
        if count == 0 {
            return Ok(result);
        } else if !parts.iter().all(|part| is_joinable(part.seen.tag)) {
            return Err(Halt::Interpret);
        }
        // That operand has been passed to the metamethod, and is dead.
        self.set_slot(slot - 2, result);
        Ok(self.join(first, &parts))
    }

    /// Joins `parts`, which are the slots from `first` on.
    fn join(&mut self, first: i32, parts: &[Sym]) -> Sym {
        if let &[left, right] = parts {
            return self.concat_two(left, right);
        }
        parts.iter().for_each(|&part| self.expect(part));
        self.flush_from(first);
        let (address, count) = (self.address_of(first), self.b.int(parts.len() as i64));
        let string = self.b.call(&helpers::CONCAT, &[address, count]);
        self.new_string(string)
    }

    pub(super) fn concat_two(&mut self, left: Sym, right: Sym) -> Sym {
        self.expect(left);
        self.expect(right);
        let string = self.b.call(&helpers::CONCAT_TWO, &[left.tag, left.bits, right.tag, right.bits]);
        self.new_string(string)
    }

    /// The result of a helper that makes a string.
    pub(super) fn new_string(&mut self, string: Ref) -> Sym {
        self.guard_with(Cond::Ne, string, 0, Reason::LibraryFailed);
        self.typed(Tag::Str, string)
    }
}
