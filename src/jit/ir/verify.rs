//! Checks the rules that every pass may rely on and must keep. Debug builds do so after each pass.
//!
//! 1. A value is defined before it is used, and has the class that its user wants. Only a phi looks ahead.
//! 2. A real instruction uses neither an unmade object nor a frame base that has been replaced.
//! 3. The last instruction ends the trace, and no other does. It is a `Repeat` just if there is a `Loop`.
//! 4. Exits are numbered in order, and each snapshot says all that is needed to rebuild its slots.

use super::{Class, Ir, Op, Ref, Snapshot};
use crate::runtime::Tag;
use crate::runtime::heap::cell_size;

type Verdict = Result<(), String>;

fn require(holds: bool, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

impl Op {
    fn has_value(self) -> bool {
        !matches!(self, Op::Nop | Op::Store(_) | Op::Clobber(_) | Op::Barrier(_) | Op::Loop) && self.exit().is_none()
    }

    fn is_unmade(self) -> bool {
        matches!(self, Op::New(_) | Op::Inside(_))
    }
}

impl Ir {
    /// In a debug build, panics unless the rules hold after `pass`.
    pub fn debug_verify(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(fault) = self.verify()
        {
            panic!("the IR is wrong after {pass}: {fault}\n{self}");
        }
    }

    pub fn verify(&self) -> Verdict {
        require(self.steps.len() == self.insts.len(), "not every instruction has a step")?;
        require(self.insts.iter().map(|inst| inst.op).take(2).eq([Op::State, Op::Base]), "it starts wrongly")?;
        let exits = self.insts.iter().filter_map(|inst| inst.op.exit());
        require(exits.eq(0..self.exits.len() as u16), "the exits are out of order")?;
        let (head, mut base) = (self.loop_head(), Ref::BASE);
        for name in self.refs() {
            let snapshot = self[name].op.exit().map(|exit| self.snapshot_of(exit));
            self.verify_position(name, head)
                .and_then(|()| self.verify_operands(name, base))
                .and_then(|()| snapshot.map_or(Ok(()), |snapshot| self.verify_snapshot(snapshot, name)))
                .map_err(|fault| format!("{name}: {fault}"))?;
            base = if self[name].op == Op::Rebase { name } else { base };
        }
        Ok(())
    }

    fn verify_position(&self, name: Ref, head: Option<Ref>) -> Verdict {
        let (op, is_last) = (self[name].op, name.index() + 1 == self.insts.len());
        require(is_last == matches!(op, Op::Repeat(_) | Op::Exit(_) | Op::Jump(_)), "the trace ends elsewhere")?;
        require(!is_last || head.is_some() == matches!(op, Op::Repeat(_)), "a loop needs a head and a back edge")?;
        match op {
            Op::Loop => require(head == Some(name), "there is a second loop"),
            Op::Rebase => require(head.is_none(), "the base moves in a trace that loops"),
            Op::Phi => {
                let before = self.insts[..name.index()].iter().rfind(|inst| !matches!(inst.op, Op::Phi | Op::Nop));
                require(before.is_some_and(|inst| inst.op == Op::Loop), "a phi is not at the loop's head")?;
                require(Some(self[name].args[0]) < head, "a phi's first value is from inside the loop")
            }
            _ => Ok(()),
        }
    }

    /// The class that each operand must have, if any, and which operands may be left out.
    fn signature(&self, name: Ref) -> (Vec<Option<Class>>, &'static [usize]) {
        let int = Some(Class::Int);
        match self[name].op {
            Op::Binary(op) => (vec![Some(op.class()); 2], &[]),
            Op::Unary(op) => (vec![Some(op.operand())], &[]),
            Op::Compare(cond) | Op::Guard(cond, _) => (vec![Some(cond.class()); 2], &[]),
            Op::Phi => (vec![Some(self[name].class); 2], &[]),
            Op::Call(helper) => (helper.params.iter().copied().map(Some).collect(), &[]),
            Op::Load(_) => (vec![int; 2], &[1]),
            Op::Store(access) => (vec![int, int, int.filter(|_| access.width.bytes() < 8)], &[1]),
            Op::Barrier(_) => (vec![int; 3], &[1, 2]),
            Op::Probe(_) => (vec![int; 3], &[]),
            Op::Rebase | Op::Inside(_) | Op::Jump(_) => (vec![int], &[]),
            _ => (Vec::new(), &[]),
        }
    }

    fn verify_operands(&self, name: Ref, base: Ref) -> Verdict {
        let (inst, (classes, optional)) = (self[name], self.signature(name));
        require(inst.args[classes.len()..].iter().all(|arg| !arg.is_some()), "it has too many operands")?;
        for (index, (operand, class)) in inst.args.into_iter().zip(classes).enumerate() {
            if operand.is_some() || !optional.contains(&index) {
                self.verify_use(operand, if inst.op == Op::Phi { Ref(self.insts.len() as u16) } else { name })?;
                let used = self[operand];
                require(class.is_none_or(|class| class == used.class), "an operand has the wrong class")?;
                require(used.op.is_unmade() == matches!(inst.op, Op::Inside(_)), "it uses an unmade object")?;
                require(operand == base || !matches!(used.op, Op::Base | Op::Rebase), "it uses an old base")?;
            }
        }
        Ok(())
    }

    fn verify_use(&self, value: Ref, user: Ref) -> Verdict {
        if value < user && self[value].op.has_value() { Ok(()) } else { Err(format!("{value} has no value here")) }
    }

    fn verify_snapshot(&self, snapshot: &Snapshot, user: Ref) -> Verdict {
        for value in snapshot.refs() {
            self.verify_use(value, user)?;
            let object = if let Op::Inside(_) = self[value].op { self[value].args[0] } else { value };
            let is_listed = snapshot.objects.iter().any(|listed| listed.name == object);
            require(self[value].op.is_unmade() == is_listed, "its snapshot lists the wrong objects")?;
        }
        for object in &snapshot.objects {
            let Op::New(class) = self[object.name].op else { return Err("a listed object is no object".into()) };
            let places = 0..cell_size(class.into()) as i32;
            require(
                object.fields.iter().all(|field| places.contains(&field.0.offset)),
                "a field is outside its object",
            )?;
        }
        require(snapshot.slots.is_sorted_by(|a, b| a.index < b.index), "its snapshot's slots are out of order")?;
        for slot in &snapshot.slots {
            let is_known = |part: Ref| !part.is_some() || self.constant(part).is_some();
            let needs_payload = self.constant(slot.tag).is_some_and(|tag| tag > Tag::True as u64);
            require(slot.index < snapshot.end, "its snapshot has a dead slot")?;
            require(slot.tag.is_some() && self[slot.tag].class == Class::Int, "a slot has no tag")?;
            require(!slot.dirty || slot.bits.is_some() || !needs_payload, "a slot has no payload")?;
            require(
                slot.dirty || [slot.tag, slot.bits, slot.word].into_iter().all(is_known),
                "a clean slot has a value",
            )?;
        }
        Ok(())
    }
}
