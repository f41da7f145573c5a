//! Prints bytecode for people. What each field of an instruction means comes from its opcode's declaration.

use super::{Chunk, Function, MULTI, Operand, short_name};
use crate::syntax;

/// Lists a function and then its children, each run of instructions under the source line that it came from.
pub fn listing(chunk: &Chunk, function: &Function) -> String {
    let source: Vec<_> = if chunk.stripped { Vec::new() } else { syntax::lines(&chunk.source).collect() };
    let mut out = String::new();
    list(chunk, function, &source, &mut out);
    out
}

fn list(chunk: &Chunk, function: &Function, source: &[&[u8]], out: &mut String) {
    let title = match function.name {
        Some(name) => format!("function {}", String::from_utf8_lossy(&chunk.strings[name as usize])),
        None if function.first_line == 0 => "main chunk".into(),
        None => "function".into(),
    };
    *out += &format!("{title} ({}:{})\n", String::from_utf8_lossy(&short_name(&chunk.name)), function.first_line);
    for (pc, &line) in function.lines.iter().enumerate() {
        if (pc == 0 || line != function.lines[pc - 1])
            && let Some(text) = source.get(line as usize - 1)
        {
            const MAX_WIDTH: usize = 100;
            let text = text.trim_ascii();
            *out += &format!("{line:>5} | {}\n", String::from_utf8_lossy(&text[..text.len().min(MAX_WIDTH)]));
        }
        *out += &format!("{pc:>12}  {}\n", format_instr(chunk, function, pc));
    }
    for child in &function.children {
        out.push('\n');
        list(chunk, child, source, out);
    }
}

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
