//! Prints bytecode for people. What each field of an instruction means comes from its opcode's declaration.

use super::{Chunk, Function, MULTI, Operand};

/// One instruction, such as `JumpLtInt r0 0 10 -> 7`. A count of `*` is known only at run time.
pub fn format_instr(chunk: &Chunk, function: &Function, pc: usize) -> String {
    let instr = &function.code[pc];
    let string = |id: usize| chunk.strings[id].escape_ascii();
    let fields = [instr.a.into(), instr.b.into(), instr.c.into(), instr.d.into(), instr.k as i64];
    let mut text = format!("{:<12}", format!("{:?}", instr.op));
    for (position, (operand, field)) in instr.op.operands().into_iter().zip(fields).enumerate() {
        text += &match operand {
            Operand::No | Operand::To => continue,
            Operand::Out | Operand::In | Operand::Run => format!(" r{field}"),
            Operand::Up => match function.upvalues.get(field as usize) {
                Some(upvalue) if !chunk.stripped => format!(" {}", string(upvalue.name as usize)),
                _ => format!(" u{field}"),
            },
            Operand::Num if position < 3 && field == i64::from(MULTI) => " *".into(),
            Operand::Num | Operand::Int => format!(" {field}"),
            Operand::Flt => format!(" {:?}", f64::from_bits(instr.k)),
            Operand::Str => format!(" \"{}\"", string(field as usize)),
        };
    }
    match instr.target(pc) {
        Some(target) => format!("{text} -> {target}"),
        None => text.trim_end().into(),
    }
}
