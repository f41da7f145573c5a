//! Lists a trace at each stage of compiling. The machine code is encoded again, so that it shows no links, and so
//! that it can be another architecture's.

use super::names::Spot;
use crate::bytecode::format_instr;
use crate::jit::Jit;
use crate::jit::emit::{self, Address, Backend, Loc, Lowered, Mach, Operand, Request};
use crate::jit::ir::{Ir, Op, Ref};
use crate::jit::opt::Change;
use crate::jit::record::Step;
use crate::jit::regalloc::{Emitted, Liveness, Role};
use crate::jit::trace::{Details, Origin, TraceId};
use crate::stats::{Listing, LiveRange, Pass, Row, Source};

/// Gives nothing unless listings are kept.
pub fn list(jit: &Jit, id: TraceId) -> Option<Listing> {
    let trace = &jit.traces[id as usize];
    let details = trace.details.as_deref()?;
    let (ir, (whole, changes)) = (&details.ir, details.history.as_deref()?);
    let first_trip = whole.loop_head().map_or(u16::MAX, |head| head.0);
    let foreign = jit.journal.watch.target.filter(|&arch| Some(arch) != emit::Arch::host()).map(|arch| arch.backend());
    let lowered = foreign.as_deref().and_then(|backend| lower_for(jit, id, backend));
    let (backend, ops, homes) = match (&foreign, &lowered) {
        (Some(backend), Some(lowered)) => (&**backend, &lowered.code, &lowered.homes),
        _ => (&*jit.backend, &details.ops, &details.homes),
    };
    let machine: Vec<Mach> = ops.iter().map(|op| op.mach).collect();
    let code = backend.encode(&machine, trace.code.start, &jit.stubs);
    let mut listing = Listing {
        steps: trace.steps.iter().map(source).collect(),
        bytecode: trace.steps.iter().enumerate().map(bytecode).collect(),
        ir: instructions(whole).take_while(|row| row.value < Some(first_trip)).collect(),
        opt: instructions(ir).collect(),
        passes: passes(whole, changes, ir),
        ranges: ranges(ir, homes, backend),
        code: trace.code.clone(),
        ..Listing::default()
    };
    for (op, span) in ops.iter().zip(code.offsets.windows(2)) {
        let (row, start) = (Row { note: note(ir, op), ..row(ir, op.source) }, span[0] as usize);
        let lines = backend.disassemble(&code.bytes[start..span[1] as usize], trace.code.start + start);
        let line = |(offset, text)| format!("{:x}  {text}", trace.code.start + start + offset);
        listing.asm.extend(lines.into_iter().map(|text| Row { text: line(text), ..row.clone() }));
        listing.regalloc.push(Row { text: operation(op.mach, backend), ..row });
    }
    Some(listing)
}

/// Allocates registers for another architecture. A side trace finds its values where its parent then leaves them.
fn lower_for(jit: &Jit, id: TraceId, backend: &dyn Backend) -> Option<Lowered> {
    let trace = &jit.traces[id as usize];
    let Details { ir, params, .. } = trace.details.as_deref()?;
    let params = match trace.origin {
        Origin::Root(_) => Vec::new(),
        Origin::Side(parent, exit) => {
            let (there, parent) = (lower_for(jit, parent, backend)?.homes, &jit.traces[parent as usize]);
            let here = &parent.details.as_ref()?.homes;
            let name = |loc| parent.snapshot(exit).refs().find(|name| here[name.index()] == Some(loc));
            params.iter().map(|&loc| there[name(loc)?.index()]).collect::<Option<_>>()?
        }
    };
    let (registers, first_exit) = (backend.registers(), trace.first_exit);
    emit::lower(&Request {
        ir,
        registers,
        most_registers: usize::MAX,
        params: &params,
        first_exit,
        counters: None,
        shown_frame: emit::ShownFrame::Never,
    })
}

fn source(step: &Step) -> Source {
    let spot = Spot::of(step);
    Source { at: spot.position(), text: spot.source(), depth: step.frame.chain().count() - 1 }
}

fn bytecode((step, Step { frame, index }): (usize, &Step)) -> Row {
    let text = format_instr(&frame.function.chunk, &frame.function.function, *index as usize);
    Row { step, text: format!("{index:>5}  {text}"), ..Row::default() }
}

fn row(ir: &Ir, name: Ref) -> Row {
    Row { step: ir.steps[name.index()].into(), value: Some(name.0), exit: ir[name].op.exit(), ..Row::default() }
}

fn instructions(ir: &Ir) -> impl Iterator<Item = Row> {
    ir.refs().filter_map(|name| Some(Row { text: ir.format_inst(name)?, ..row(ir, name) }))
}

/// Puts what was asked for back among the `whole` IR, of which `last` is what is left. An instruction that never got a
/// name goes by that of the value that stands for it.
fn passes(whole: &Ir, changes: &[Change], last: &Ir) -> Vec<Row> {
    let (mut rows, mut makers) = (Vec::new(), vec![None; whole.insts.len()]);
    // A change comes after those that are part of it.
    let mut outermost: Vec<&Change> = Vec::new();
    for change in changes {
        let is_part = |part: &mut &Change| part.made.end > change.made.start;
        while outermost.pop_if(is_part).is_some() {}
        outermost.push(change);
    }
    for &Change { pass, step, asked, value, ref made } in outermost {
        makers[made.start.into()..made.end.into()].fill(Some(pass));
        let Some(operation) = asked.and_then(|asked| whole.format_operation(&asked)) else { continue };
        let (text, value) = match whole.constant(value) {
            Some(_) => (format!("{:>5}  {operation} = {}", "_", whole.operand(value)), None),
            None => (format!("{:>5}  {operation}", value.to_string()), value.is_some().then_some(value.0)),
        };
        rows.push((made.start, Row { step: step.into(), text, value, removed_by: Some(pass), ..Row::default() }));
    }
    whole.loop_head().inspect(|head| makers[head.index()..].fill(Some(Pass::Peeling)));
    for row in instructions(whole) {
        let name = Ref(row.value.expect("an instruction has a name"));
        let removed_by = (last[name].op == Op::Nop).then_some(Pass::DeadCode);
        rows.push((name.0, Row { made_by: makers[name.index()], removed_by, ..row }));
    }
    rows.sort_by_key(|(place, _)| *place);
    let noted = |(_, row): (u16, Row)| {
        let made = row.made_by.filter(|&pass| pass != Pass::Peeling).map(|pass| format!("made by {}", pass.name()));
        let removed = row.removed_by.map(|pass| format!("removed by {}", pass.name()));
        Row { note: made.into_iter().chain(removed).collect::<Vec<_>>().join(", "), ..row }
    };
    rows.into_iter().map(noted).collect()
}

fn ranges(ir: &Ir, homes: &[Option<Loc>], backend: &dyn Backend) -> Vec<LiveRange> {
    let liveness = Liveness::new(ir);
    let range = |(name, home): (Ref, &Option<Loc>)| {
        let home = home.filter(|_| ir.constant(name).is_none())?;
        let is_spilled = matches!(home, Loc::Spill(_));
        Some(LiveRange { value: name.0, end: liveness.end(name).0, home: location(home, backend), is_spilled })
    };
    ir.refs().zip(homes).filter_map(range).collect()
}

fn note(ir: &Ir, op: &Emitted) -> String {
    match (op.role, ir[op.source].op) {
        (Role::Spill, _) => format!("spill {}", op.source),
        (Role::Reload, _) => "reload".into(),
        (Role::Copy, _) => "copy".into(),
        (Role::Resolution, _) => "resolution move".into(),
        (Role::Padding, _) if op.mach == Mach::Align => "alignment".into(),
        (Role::Padding, _) if op.shows_frame() => "frame, for the sampler".into(),
        (Role::Padding, _) => "counter".into(),
        (_, Op::Call(helper)) => helper.name.into(),
        (_, Op::Guard(_, exit) | Op::Exit(exit)) => format!("exit {exit} {}", ir.exits[exit as usize].reason.name()),
        (Role::Cold, _) => "slow path".into(),
        (Role::Work, _) => op.source.to_string(),
    }
}

fn location(loc: Loc, backend: &dyn Backend) -> String {
    match loc {
        Loc::Reg(reg) => backend.register_name(reg),
        Loc::Spill(slot) => format!("slot{slot}"),
        Loc::Const(bits) => format!("{bits:#x}"),
    }
}

fn operation(mach: Mach, backend: &dyn Backend) -> String {
    let reg = |reg| backend.register_name(reg);
    let operand = |operand| match operand {
        Operand::Reg(other) => reg(other),
        Operand::Imm(value) => value.to_string(),
    };
    let memory = |Address { base, index, offset, width }| {
        format!("{width:?}[{}{}{offset:+}]", reg(base), index.map(|i| format!("+{}*n", reg(i))).unwrap_or_default())
    };
    let text = match mach {
        Mach::Move { to, from } => format!("{} = {}", location(to, backend), location(from, backend)),
        Mach::Load { to, from } => format!("{} = {}", reg(to), memory(from)),
        Mach::Store { to, from } => format!("{} = {}", memory(to), operand(from)),
        Mach::Binary { op, to, left, right } => format!("{} = {op:?} {}, {}", reg(to), reg(left), operand(right)),
        Mach::Unary { op, to, from } => format!("{} = {op:?} {}", reg(to), reg(from)),
        Mach::Compare { cond, to, left, right } => format!("{} = {} {cond:?} {}", reg(to), reg(left), operand(right)),
        Mach::Branch { cond, left, right, target } => {
            format!("if {} {cond:?} {} goto l{}", reg(left), operand(right), target.0)
        }
        Mach::BranchOnMemory { cond, left, right, target } => {
            format!("if {} {cond:?} {} goto l{}", memory(left), operand(right), target.0)
        }
        Mach::Label(label) => format!("l{}:", label.0),
        Mach::Jump(label) => format!("goto l{}", label.0),
        Mach::JumpIndirect(target) => format!("goto {}", reg(target)),
        Mach::Call(_) | Mach::CallSaving(_) => "call".into(),
        Mach::Count(_) | Mach::Tick | Mach::Ticks(_) => "count".into(),
        other => format!("{other:?}"),
    };
    text.to_lowercase()
}
