//! What a guard expected and what came instead, in words: `an integer`, `{x, y}`, `` `Circle:area` ``.

use super::names::{self, Spot};
use crate::bytecode::{Family, Instr, Op, describe_expression};
use crate::jit::ir::ExitId;
use crate::jit::record::Step;
use crate::jit::trace::Trace;
use crate::runtime::{Cell, Gc, Native, ShapeId, Slot, State, Table, Tag, Value, Visibility};
use crate::stats::Reason;

/// Whether guards with this reason tell kinds of value apart.
pub fn has_kinds(reason: Reason) -> bool {
    reason.is_polymorphism() || reason == Reason::TypeTested
}

fn of_tag(tag: Tag) -> String {
    match tag {
        Tag::Nil => "nil".into(),
        Tag::False => "false".into(),
        Tag::True => "true".into(),
        Tag::Int => "an integer".into(),
        Tag::Float => "a float".into(),
        _ => format!("a {}", Value::new(tag, 0).type_name()),
    }
}

/// What the methods of a class call it: `Circle`, if one is `Circle:area`.
fn class_name(state: &State, class: Gc<Table>) -> Option<String> {
    state.entries(class).take(16).find_map(|(_, value)| {
        let proto = value.as_closure()?.proto;
        let name = names::text(&proto.chunk.strings[proto.function.name? as usize]);
        Some(name.rsplit_once([':', '.'])?.0.into())
    })
}

fn of_shape(state: &State, id: ShapeId) -> String {
    const MOST_KEYS: usize = 6;
    let shape = &state.shapes[id];
    let mut keys: Vec<_> = shape.keys.iter().take(MOST_KEYS).map(|key| names::text(key.bytes())).collect();
    if shape.keys.len() > MOST_KEYS {
        keys[MOST_KEYS - 2..].clone_from_slice(&["...".into(), names::text(shape.keys[shape.keys.len() - 1].bytes())]);
    }
    let class = shape.meta.table().and_then(|class| class_name(state, class));
    let suffix = if class.is_none() && id.has(ShapeId::HAS_META) { " with a metatable" } else { "" };
    format!("{}{{{}}}{suffix}", class.unwrap_or_default(), keys.join(", "))
}

fn of_value(state: &State, value: Value, reason: Reason) -> String {
    match (reason, value.as_table(), value.as_closure(), value.as_native()) {
        (Reason::ShapeMismatch, Some(table), ..) => of_shape(state, table.shape),
        (Reason::CalleeChanged, _, Some(closure), _) => {
            let (proto, is_script) = (&*closure.proto, closure.proto.visibility == Visibility::Script);
            format!(
                "`{}`",
                Spot { chunk: &proto.chunk, function: &proto.function, index: 0, is_script }.function_name()
            )
        }
        (Reason::CalleeChanged, .., Some(native)) => format!("`{}`", native.name),
        _ => of_tag(value.tag),
    }
}

/// Whether a guard is on the value that its instruction reads, which is in no register yet.
fn is_on_result(trace: &Trace, exit: ExitId) -> bool {
    let (info, instr) = (trace.exits[exit as usize], names::instr(trace.step(exit)));
    let may_be_table = instr.a == instr.b && instr.op != Op::GetUpvalue && info.expected == Some(Tag::Table);
    info.reason == Reason::TypeMismatch
        && (instr.op.family() == Family::Get || matches!(instr.op, Op::GetUpvalue | Op::GetCell))
        && info.subject == Some(instr.a)
        && !may_be_table
}

/// The register that an instruction calls or indexes.
fn main_operand(instr: Instr) -> Option<u8> {
    match (instr.op, instr.op.family()) {
        (Op::Call | Op::TailCall, _) => Some(instr.a),
        (Op::GetGlobal | Op::SetGlobal, _) => None,
        (_, Family::Get | Family::Set) => Some(instr.b),
        _ => None,
    }
}

/// What has just failed a guard. The state has been restored, and the guard's frame starts at `base`.
pub fn came(state: &mut State, trace: &Trace, exit: ExitId, base: Slot) -> Option<String> {
    let (info, pc) = (trace.exits[exit as usize], state.stack.pc);
    if info.reason == Reason::Interpreted && trace.place(exit).done == info.step {
        return main_operand(*pc).filter(|&register| base.at(register).get().is_nil()).map(|_| of_tag(Tag::Nil));
    }
    let subject = info.subject.filter(|_| has_kinds(info.reason) && trace.place(exit).done == info.step)?;
    if !is_on_result(trace, exit) {
        let is_live = subject < trace.step(exit).frame.function.proto.live(pc);
        return is_live.then(|| of_value(state, base.at(subject).get(), info.reason));
    }
    let source = match pc.op {
        Op::GetGlobal | Op::GetUpvalue => base.below(1).get().as_closure()?.upvalue(pc.b.into()).get(),
        Op::GetCell => Gc::<Cell>::from_bits(base.at(pc.b).bits()).get(),
        _ => base.at(pc.b).get(),
    };
    let key = match pc.op {
        Op::GetUpvalue | Op::GetCell => return Some(of_tag(source.tag)),
        Op::GetIndex => base.at(pc.c).get(),
        Op::GetItem => (pc.k as i64).into(),
        _ => pc.string().into(),
    };
    Some(of_tag(state.raw_get(source.as_table()?, key).tag))
}

/// The shape that a guard lets through, while its trace keeps that alive.
pub fn expected_shape(trace: &Trace, exit: ExitId) -> Option<ShapeId> {
    let constant = trace.details.as_ref()?.probes.constant(exit)?;
    trace.dependencies.shapes.iter().copied().find(|shape| u64::from(shape.0) == constant)
}

/// What a guard lets through, if that is one kind of value.
pub fn expected(state: &State, trace: &Trace, exit: ExitId) -> Option<String> {
    let (info, details) = (trace.exits[exit as usize], trace.details.as_ref()?);
    // What a dead trace has as constants may have been freed.
    let constant = details.probes.constant(exit).filter(|_| trace.is_alive);
    match (info.reason, info.expected?) {
        (Reason::ShapeMismatch, Tag::Table) => expected_shape(trace, exit).map(|shape| of_shape(state, shape)),
        (Reason::CalleeChanged, Tag::Function) => {
            let callee = trace.steps.get(info.step as usize + 1)?;
            Some(format!("`{}`", names::function(&callee.frame.function)))
        }
        (Reason::CalleeChanged, Tag::Native) => {
            let is_it = |value: &&Value| value.tag == Tag::Native && Some(value.bits) == constant;
            let native = trace.dependencies.constants.iter().find(is_it)?;
            Some(format!("`{}`", Gc::<Native>::from_bits(native.bits).name))
        }
        (Reason::TypeMismatch | Reason::TypeTested, tag) => Some(of_tag(tag)),
        _ => None,
    }
}

/// The expression that a guard is about, such as `body.vx`.
pub fn subject(trace: &Trace, exit: ExitId) -> Option<String> {
    let (step, info) = (trace.step(exit), trace.exits[exit as usize]);
    match info.subject {
        Some(register) if is_on_result(trace, exit) => expression(step, step.index as usize + 1, register),
        register => operand(step, register),
    }
}

/// The expression in a register as a step begins, or else the one that the step calls or indexes.
pub fn operand(step: &Step, register: Option<u8>) -> Option<String> {
    expression(step, step.index as usize, register.or(main_operand(names::instr(step)))?)
}

fn expression(step: &Step, index: usize, register: u8) -> Option<String> {
    let function = Some(&step.frame.function).filter(|function| function.visibility == Visibility::Script)?;
    describe_expression(&function.chunk, &function.function, index, register)
}
