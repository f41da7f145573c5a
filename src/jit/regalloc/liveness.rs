//! How long each value lives, and where it is needed in a register.

use crate::jit::ir::{Class, Cond, Ir, Op, Ref, Width};

/// The value of a constant that an integer operation can hold as an immediate.
pub fn immediate(ir: &Ir, name: Ref) -> Option<i32> {
    ir.constant(name).filter(|_| ir[name].class == Class::Int).and_then(|bits| (bits as i64).try_into().ok())
}

pub struct Liveness {
    /// The last instruction that needs each value. One that the loop needs from before it lives to the end.
    ends: Vec<Ref>,
    /// Each need of a value in a register, as (value, instruction), sorted.
    uses: Vec<(Ref, Ref)>,
    /// The loads that are left to the guard that is their only use: it compares straight from memory.
    fused: Vec<bool>,
    calls: Vec<Ref>,
    /// The loop's head, or else [`Ref::NONE`].
    pub head: Ref,
    pub last: Ref,
}

impl Liveness {
    pub fn new(ir: &Ir) -> Liveness {
        let (head, last) = (ir.loop_head().unwrap_or(Ref::NONE), Ref(ir.insts.len() as u16 - 1));
        let mut liveness =
            Liveness { ends: ir.refs().collect(), uses: Vec::new(), fused: Vec::new(), calls: Vec::new(), head, last };
        let mut counts = vec![0u32; ir.insts.len()];
        let mut is_seen = vec![false; ir.snapshots.len()];
        for name in ir.refs().rev() {
            ir[name].operands().for_each(|operand| counts[operand.index()] += 1);
            if let Op::Guard(_, exit) | Op::Exit(exit) = ir[name].op
                && !std::mem::replace(&mut is_seen[ir.exits[exit as usize].snapshot as usize], true)
            {
                ir.snapshot_of(exit).refs().filter(|&value| ir.constant(value).is_none()).for_each(|value| {
                    counts[value.index()] += 1;
                    liveness.extend(value, name);
                });
            }
        }
        liveness.find_fused(ir, &counts);
        for name in ir.refs().filter(|&name| !liveness.fused[name.index()]).collect::<Vec<_>>() {
            liveness.add_uses(ir, name);
        }
        liveness.uses.sort_unstable();
        liveness
    }

    fn find_fused(&mut self, ir: &Ir, counts: &[u32]) {
        self.fused = vec![false; ir.insts.len()];
        let mut last_write = Ref::STATE;
        for name in ir.refs() {
            let [left, right, ..] = ir[name].args;
            match ir[name].op {
                Op::Store(_) | Op::Call(_) | Op::Rebase | Op::Loop => last_write = name,
                Op::Guard(cond, _) if cond.class() == Class::Int && left > last_write && counts[left.index()] == 1 => {
                    let Op::Load(access) = ir[left].op else { continue };
                    let fits = |most: i32| immediate(ir, right).is_some_and(|value| (0..=most).contains(&value));
                    let is_signed = (Cond::Lt..=Cond::Gt).contains(&cond);
                    self.fused[left.index()] = match access.width {
                        Width::U64 => true,
                        Width::U32 => !is_signed && fits(i32::MAX),
                        Width::U8 => !is_signed && fits(u8::MAX.into()),
                        Width::I32 => false,
                    };
                }
                _ => {}
            }
        }
    }

    fn add_uses(&mut self, ir: &Ir, name: Ref) {
        let inst = &ir[name];
        match inst.op {
            Op::Phi => {
                self.ends[inst.args[0].index()] = self.end(inst.args[0]).max(self.head);
                self.extend(inst.args[1], self.last);
                if ir.constant(inst.args[1]).is_none() {
                    self.uses.push((inst.args[1], self.last));
                }
            }
            Op::Call(_) => {
                self.calls.push(name);
                inst.operands().filter(|&arg| ir.constant(arg).is_none()).for_each(|arg| self.add_use(arg, name));
            }
            Op::Inside(_) => {}
            _ => {
                for operand in inst.operands() {
                    if self.fused[operand.index()] {
                        ir[operand].operands().for_each(|part| self.add_use(part, name));
                    } else if immediate(ir, operand).is_none() {
                        self.add_use(operand, name);
                    }
                }
            }
        }
    }

    fn add_use(&mut self, value: Ref, user: Ref) {
        self.uses.push((value, user));
        self.extend(value, user);
    }

    fn extend(&mut self, value: Ref, user: Ref) {
        let end = if value < self.head && user > self.head { self.last } else { user };
        self.ends[value.index()] = self.end(value).max(end);
    }

    pub fn end(&self, value: Ref) -> Ref {
        self.ends[value.index()]
    }

    pub fn is_fused(&self, load: Ref) -> bool {
        self.fused[load.index()]
    }

    /// The first instruction from `position` on that needs `value` in a register.
    pub fn next_use(&self, value: Ref, position: Ref) -> Option<Ref> {
        let next = self.uses.get(self.uses.partition_point(|&entry| entry < (value, position)))?;
        (next.0 == value).then_some(next.1)
    }

    /// How many instructions off that is, going round the loop if need be.
    pub fn distance(&self, value: Ref, position: Ref) -> u32 {
        let again = || {
            self.next_use(value, self.head)
                .filter(|_| value < self.head)
                .map(|next| u32::from(next.0 - self.head.0) + u32::from(self.last.0))
        };
        let next = self.next_use(value, position).map(|next| next.0.into()).or_else(again);
        next.map_or(1 << 20, |next: u32| next.saturating_sub(position.0.into()))
    }

    pub fn crosses_call(&self, value: Ref, position: Ref) -> bool {
        self.calls.get(self.calls.partition_point(|&call| call <= position)).is_some_and(|&call| call < self.end(value))
    }

    pub fn loop_has_call(&self) -> bool {
        self.calls.last().is_some_and(|&call| call > self.head)
    }

    /// The values from before the loop that it needs in registers, the most used first.
    pub fn invariants(&self) -> Vec<Ref> {
        let in_loop: Vec<_> = self
            .uses
            .iter()
            .filter(|&&(value, user)| Ref::BASE < value && value < self.head && user > self.head)
            .collect();
        let mut groups: Vec<_> = in_loop.chunk_by(|a, b| a.0 == b.0).collect();
        groups.sort_by_key(|uses| std::cmp::Reverse(uses.len()));
        groups.into_iter().map(|uses| uses[0].0).collect()
    }
}
