//! The IR as text.

use super::{Access, Class, Inst, Ir, Op, Ref, Snapshot};
use std::fmt::{Display, Formatter, Result};

impl Display for Ref {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if self.is_some() { write!(f, "v{}", self.0) } else { f.write_str("_") }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&format!("{:?}.{:?}{:+}", self.region, self.width, self.offset).to_lowercase())
    }
}

impl Ir {
    /// A constant is shown in place of its name.
    pub fn operand(&self, name: Ref) -> String {
        match self.constant(name) {
            Some(bits) if self[name].class == Class::Float => format!("{:?}", f64::from_bits(bits)),
            Some(bits) if (bits as i64).unsigned_abs() < 1 << 32 => (bits as i64).to_string(),
            Some(bits) => format!("{bits:#x}"),
            None => name.to_string(),
        }
    }

    pub fn format_snapshot(&self, snapshot: &Snapshot) -> String {
        let slots = snapshot.slots.iter().filter(|slot| slot.dirty);
        let slots = slots.map(|slot| format!("{}={}:{}", slot.index, self.operand(slot.tag), self.operand(slot.bits)));
        let objects = snapshot.objects.iter().map(|object| object.name.to_string());
        format!("[{}]", slots.chain(objects).collect::<Vec<_>>().join(" "))
    }

    /// An operation with its operands, unless it is only ever shown as an operand itself.
    pub fn format_operation(&self, inst: &Inst) -> Option<String> {
        let op = match inst.op {
            Op::Nop | Op::Const(_) | Op::State | Op::Base => return None,
            Op::Binary(op) => format!("{op:?}"),
            Op::Unary(op) => format!("{op:?}"),
            Op::Guard(cond, _) => format!("guard {cond:?}"),
            Op::Load(access) => format!("load {access}"),
            Op::Store(access) => format!("store {access}"),
            Op::Call(helper) => format!("call {}", helper.name),
            op => format!("{op:?}"),
        };
        let operands: Vec<_> = inst.operands().map(|operand| self.operand(operand)).collect();
        Some(format!("{} {}", op.to_lowercase(), operands.join(", ")))
    }

    /// The same for an instruction of this IR, with its name and its exit.
    pub fn format_inst(&self, name: Ref) -> Option<String> {
        let inst = &self[name];
        let mut text = format!("{:>5}  {}", name.to_string(), self.format_operation(inst)?);
        if let Some(exit) = inst.op.exit() {
            let reason = self.exits[exit as usize].reason.name();
            text = format!("{text:<48} exit {exit} {reason} {}", self.format_snapshot(self.snapshot_of(exit)));
        }
        Some(text)
    }
}

impl Display for Ir {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.refs().filter_map(|name| self.format_inst(name)).try_for_each(|line| writeln!(f, "{line}"))
    }
}
