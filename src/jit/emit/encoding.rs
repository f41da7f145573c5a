//! What the encoders of both architectures share: the buffer, its labels, and the literals that follow the code.
//!
//! Each back end adds its own methods to `Encoder<Itself>`.

use super::{Code, Label, Mach, Operand, Reg, Registers, Stubs};
use dynasmrt::relocations::Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmError, DynasmLabelApi, VecAssembler};

pub trait Target {
    type Relocation: Relocation;

    /// The size and alignment of a literal, which is padded with zeros.
    const LITERAL_SIZE: usize;
}

pub struct Encoder<T: Target> {
    pub asm: VecAssembler<T::Relocation>,
    pub target: T,
    pub stubs: Stubs,
    start: usize,
    labels: Vec<DynamicLabel>,
    literals: Vec<(u64, DynamicLabel)>,
}

impl<T: Target> Encoder<T> {
    /// `ops` is about how many operations there will be.
    pub fn new(target: T, start: usize, stubs: Stubs, ops: usize) -> Self {
        let asm = VecAssembler::new_with_capacity(start, 8 * ops, 0, 0, ops / 2, 0, ops / 2);
        Self { asm, target, stubs, start, labels: Vec::with_capacity(ops / 2), literals: Vec::new() }
    }

    pub fn encode(mut self, ops: &[Mach], operation: impl Fn(&mut Self, Mach)) -> Result<Code, DynasmError> {
        let mut offsets = Vec::with_capacity(ops.len() + 1);
        for &op in ops {
            offsets.push(self.asm.offset().0 as u32);
            operation(&mut self, op);
        }
        offsets.push(self.asm.offset().0 as u32);
        Ok(Code { bytes: self.finish()?, offsets })
    }

    /// Lays out the stubs, given a function that emits each, in the order of their fields.
    pub fn shared_code(target: T, start: usize, parts: [fn(&mut Self); 4]) -> (Vec<u8>, Stubs) {
        let mut encoder = Self::new(target, start, Stubs::default(), 0);
        let [enter, exit, leave, call_saving] = parts.map(|emit| {
            let address = encoder.here();
            emit(&mut encoder);
            address
        });
        (encoder.finish().expect("the stubs have no labels"), Stubs { enter, exit, leave, call_saving })
    }

    /// Places the literals. Fails if a label is missing or out of reach.
    fn finish(mut self) -> Result<Vec<u8>, DynasmError> {
        for &(bits, label) in &self.literals {
            self.asm.align(T::LITERAL_SIZE, 0);
            self.asm.dynamic_label(label);
            self.asm.extend(&u128::from(bits).to_le_bytes()[..T::LITERAL_SIZE]);
        }
        self.asm.finalize()
    }

    /// The address of the next instruction.
    pub fn here(&self) -> usize {
        self.start + self.asm.offset().0
    }

    pub fn label(&mut self, Label(number): Label) -> DynamicLabel {
        while self.labels.len() <= number as usize {
            self.labels.push(self.asm.new_dynamic_label());
        }
        self.labels[number as usize]
    }

    pub fn place(&mut self, label: Label) {
        let label = self.label(label);
        self.asm.dynamic_label(label);
    }

    pub fn literal(&mut self, bits: u64) -> DynamicLabel {
        self.literals.iter().find(|literal| literal.0 == bits).map(|literal| literal.1).unwrap_or_else(|| {
            let label = self.asm.new_dynamic_label();
            self.literals.push((bits, label));
            label
        })
    }
}

impl Operand {
    /// The operand of a float operation.
    pub(super) fn float(self) -> Reg {
        match self {
            Operand::Reg(reg) => reg,
            Operand::Imm(_) => unreachable!("only integer operations take an immediate"),
        }
    }
}

impl Registers {
    pub(super) fn saved_by_exit(&self) -> impl Iterator<Item = Reg> {
        self.lost_in_call().chain(self.callee_saved.iter().copied()).chain([self.base])
    }

    pub(super) fn lost_in_call(&self) -> impl Iterator<Item = Reg> {
        self.caller_saved.iter().copied().chain([self.ticks])
    }
}
