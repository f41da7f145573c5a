//! The slow path of each instruction: any operands, metamethods and errors.

use super::Stop;
use super::fast::{closure_at, upvalue};
use crate::bytecode::{Family, MULTI, Op, Operand, Relation};
use crate::runtime::{
    Builtin, Error, Event, Frame, Gc, Link, Meta, MetaCall, Outcome, Pc, Result, ShapeId, Slot, State,
};
use crate::runtime::{Str, Tag, Value, is_joinable};

/// Where one operand of an instruction is.
#[derive(Clone, Copy, Debug)]
pub enum Operands {
    Register(u8),
    Upvalue(u8),
    Constant(Value),
}

/// The two operands of an instruction that applies an operator, in the order of the source. A table comes before
/// its key, and `a > b` comes as `b < a`.
#[inline(always)]
pub fn operands(pc: Pc) -> [Operands; 2] {
    let kinds = pc.op.operands();
    let constant = match kinds[4] {
        Operand::Int => Some((pc.k as i64).into()),
        Operand::Flt => Some(f64::from_bits(pc.k).into()),
        Operand::Str => Some(pc.string().into()),
        _ => None,
    };
    let (first, second) = if let Family::Branch(_) = pc.op.family() { (pc.a, pc.b) } else { (pc.b, pc.c) };
    let first = if kinds[1] == Operand::Up { Operands::Upvalue(first) } else { Operands::Register(first) };
    let second = constant.map_or(Operands::Register(second), Operands::Constant);
    match pc.op.family() {
        Family::Binary(_) if constant.is_some() && pc.c != 0 => [second, first],
        Family::Branch(Relation::Gt | Relation::Ge) => [second, first],
        _ => [first, second],
    }
}

impl State {
    /// Runs the current instruction, whose fast path did not apply.
    #[inline(never)]
    pub(super) fn execute_slowly(&mut self) -> Result<Option<Stop>> {
        let (pc, first) = (self.stack.pc, self.stack.base.at(self.stack.pc.a));
        match pc.op {
            Op::Call | Op::ProtectedCall | Op::IterCall | Op::TailCall => self.call_slowly(),
            Op::Return0 => self.leave(first, 0),
            Op::Return1 => self.leave(first, 1),
            Op::Return => self.leave(first, self.run_length(first, pc.b)),
            Op::ReturnTrue | Op::Unwind | Op::Resume | Op::Yield => self.execute_control(),
            Op::Concat => self.concat_registers(pc.c.into()),
            Op::Negate | Op::Complement | Op::Length => self.execute_operator(),
            op if op.family() != Family::Other => self.execute_operator(),
            _ => self.execute_statement(),
        }
    }

    /// Runs an instruction that neither calls, returns nor applies an operator.
    #[inline(never)]
    fn execute_statement(&mut self) -> Result<Option<Stop>> {
        let (mut pc, base) = (self.stack.pc, self.stack.base);
        let (closure, first) = (closure_at(base), base.at(pc.a));
        let proto = closure.proto;
        match pc.op {
            Op::Enter | Op::EnterVararg | Op::EnterLibrary => self.enter()?,
            Op::NewCell => {
                pc.c = self.count_cell(&proto.captured[pc.d as usize]).into();
                first.set(self.new_cell(first.get()));
            }
            Op::SetCell | Op::SetUpvalue => {
                let (declaration, cell) = match pc.op {
                    Op::SetCell => (&proto.captured[pc.d as usize], Gc::from_bits(base.at(pc.b).bits())),
                    _ => (&proto.upvalues[pc.b as usize], *closure.upvalue(pc.b.into())),
                };
                self.set_cell(declaration, cell, first.get());
                pc.c = declaration.mutable.get().into();
            }
            Op::NewTable => first.set(self.site(proto, pc)?.allocate(self)),
            Op::NewData => first.set(self.build_data(proto, pc.d as usize)?),
            Op::SetList => {
                let items = first.at(1u8).values(self.run_length(first.at(1u8), pc.b));
                let table = first.get().as_table().ok_or_else(|| Error::operand("index", first.get()))?;
                table.set_list(&mut self.heap, pc.d as usize, items)?;
            }
            Op::ClassLiteral => {
                let (object, class) = (first.at(1u8).get(), first.at(2u8).get());
                let token = self.class_token(first.get(), object, class);
                first.at(2u8).set(token.map_or_else(|| self.class_literal(class).map(Value::from), Ok)?);
            }
            Op::ForPrep => {
                let Some(values) = self.prepare_loop(first.get(), first.at(1u8).get(), first.at(2u8).get())? else {
                    return self.jump(pc.d);
                };
                (0..4u8).for_each(|index| first.at(index).set(values[index as usize % 3]));
            }
            Op::IterPrep => {
                self.mark_close(pc.a + 3)?;
                return self.jump(pc.d);
            }
            Op::MarkClose => self.mark_close(pc.a)?,
            Op::Close => {
                if let Some(call) = self.next_to_close(first, Value::NIL) {
                    return self.call_metamethod(&call);
                }
            }
            // There is no room for all of `...`.
            Op::Vararg => {
                let count = Frame::varargs(base, proto.function.params.into()).1;
                let first = self.ensure_stack(first, count)?;
                self.place_results(
                    first,
                    Frame::varargs(self.stack.base, proto.function.params.into()).0,
                    count,
                    MULTI,
                );
            }
            op => unreachable!("{op:?} has no slow path"),
        }
        self.jump(1)
    }

    #[inline(always)]
    pub(super) fn jump(&mut self, distance: i32) -> Result<Option<Stop>> {
        self.stack.pc = self.stack.pc.offset(distance);
        Ok(None)
    }

    /// The length of a run of values that an instruction gives as `count`.
    #[inline(always)]
    pub(super) fn run_length(&self, first: Slot, count: u8) -> usize {
        if count == MULTI { self.stack.top.since(first) } else { count.into() }
    }

    /// The token for the metatable of `function(object, {__index = class})`, if that need not be made.
    pub fn class_token(&mut self, function: Value, object: Value, class: Value) -> Option<Value> {
        let applies = function.as_native()?.builtin == Builtin::SetMetatable
            && !object.as_table()?.shape.has(ShapeId::HAS_META)
            && self.thread.hook.is_none()
            && self.earns_watching(class.as_table()?);
        applies.then_some(Value::new(Tag::Class, class.bits))
    }

    /// A method of a string or a userdata whose metatable's `__index` is a table.
    #[inline(never)]
    pub(super) fn method_of_type(&mut self, object: Value, name: Gc<Str>) -> Option<Value> {
        let Meta::Fixed(metatable) = self.meta_of(object) else { return None };
        let class = self.raw_get_field(metatable, self.event_name(Event::Index)).as_table()?;
        self.cached_field(class, name)
    }

    /// Applies the operator of the current instruction.
    #[inline(never)]
    fn execute_operator(&mut self) -> Result<Option<Stop>> {
        let (pc, base) = (self.stack.pc, self.stack.base);
        let value = |operand| match operand {
            Operands::Register(register) => base.at(register).get(),
            Operands::Upvalue(index) => upvalue(base, index).get(),
            Operands::Constant(value) => value,
        };
        let [left, right] = operands(pc);
        let (left, right) = (value(left), value(right));
        let outcome = match pc.op.family() {
            Family::Get => self.index(left, right),
            Family::Set => self.new_index(left, right, base.at(pc.a).get(), pc.has_inline_cache()),
            Family::Binary(op) => self.arith(op, left, right),
            Family::Branch(relation) | Family::Compare(relation) => match relation {
                Relation::Eq => Ok(self.equals(left, right)),
                _ => self.less(left, right, matches!(relation, Relation::Le | Relation::Ge)),
            },
            Family::Other if pc.op == Op::Negate => self.negate(left),
            Family::Other if pc.op == Op::Complement => self.complement(left),
            Family::Other => self.length(left),
        };
        match &outcome {
            Ok(Outcome::Done(value)) => self.finish_operation(*value),
            Ok(Outcome::Call(call)) => self.call_metamethod(call),
            Err(_) => outcome.map(|_| None),
        }
    }

    /// Completes the current instruction with the result of its operator or metamethod.
    #[inline]
    pub(super) fn finish_operation(&mut self, result: Value) -> Result<Option<Stop>> {
        let (pc, base) = (self.stack.pc, self.stack.base);
        match (pc.op, pc.op.family()) {
            (Op::Close, _) | (_, Family::Set) => {}
            (_, Family::Branch(_)) if result.is_truthy() == (pc.c != 0) => return self.jump(pc.d),
            (_, Family::Branch(_)) => {}
            (_, Family::Compare(_)) => base.at(pc.a).set(result.is_truthy() == (pc.d != 0)),
            (Op::GetMethod, _) => {
                base.at(pc.a + 1).set(base.at(pc.b).get());
                base.at(pc.a).set(result);
            }
            _ => base.at(pc.a).set(result),
        }
        self.jump(1)
    }

    /// Calls a metamethod for the current instruction, in a frame right above the live registers.
    #[inline]
    pub(super) fn call_metamethod(&mut self, call: &MetaCall) -> Result<Option<Stop>> {
        let (pc, base) = (self.stack.pc, self.stack.base);
        let live = closure_at(base).proto.live(pc);
        if live != MULTI {
            return self.call_metamethod_at(base.at(live), live, call);
        }
        let function = self.stack.top.at(1u8);
        self.stack.top.set(function.since(base) as i64);
        self.call_metamethod_at(function, Link::FAR, call)
    }

    #[inline]
    fn call_metamethod_at(&mut self, function: Slot, offset: u8, call: &MetaCall) -> Result<Option<Stop>> {
        function.set(call.function);
        call.args().iter().zip(1usize..).for_each(|(&arg, index)| function.at(index).set(arg));
        self.stack.top = function.at(1 + call.args().len());
        let negate = if call.negate { Link::NEGATE } else { 0 };
        self.call_value(function, Link::new(self.stack.pc, offset).with(Link::SPECIAL | negate))
    }

    /// Joins the first `count` operands of the current `Concat`, from the right. A metamethod's frame starts right
    /// above the operands that are left, so its place says how many those are when it returns.
    pub(super) fn concat_registers(&mut self, mut count: usize) -> Result<Option<Stop>> {
        let (pc, base) = (self.stack.pc, self.stack.base);
        let first = base.at(pc.b);
        while count > 1 {
            let joinable = first.values(count).rev().take_while(|value| is_joinable(value.tag)).count();
            if joinable < 2 {
                let call = self.concat_handler(first.at(count - 2).get(), first.at(count - 1).get())?;
                return self.call_metamethod_at(first.at(count), pc.b + count as u8, &call);
            }
            count -= joinable - 1;
            first.at(count - 1).set(self.concat(first.at(count - 1).values(joinable))?);
        }
        self.finish_operation(first.get())
    }

    /// Takes the variable in `slot` off the list of open ones, and gives the call that closes it.
    pub(super) fn next_to_close(&mut self, slot: Slot, error: Value) -> Option<MetaCall> {
        let value = self.take_open_variable(slot)?;
        Some(MetaCall::binary(self.metamethod(value, Event::Close), value, error))
    }

    fn mark_close(&mut self, register: u8) -> Result<()> {
        let (slot, proto) = (self.stack.base.at(register), closure_at(self.stack.base).proto);
        if !slot.get().is_truthy() {
            return Ok(());
        } else if self.metamethod(slot.get(), Event::Close).is_nil() {
            let after = proto.index_of(self.stack.pc) as u32 + 1;
            let local = proto.function.locals.iter().rfind(|local| local.register == register && local.start <= after);
            let name = local
                .filter(|_| !proto.chunk.stripped)
                .map_or(&b"?"[..], |local| &proto.chunk.strings[local.name as usize]);
            return Err(Error::runtime([b"variable '", name, b"' got a non-closable value"].concat()));
        }
        self.thread.closing.push((slot.since(self.stack.start), slot.get()));
        Ok(())
    }
}
