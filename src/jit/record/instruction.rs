//! Which part of the recorder each instruction goes to.

use super::guards::Test;
use super::{Flow, Halt, Recorder, Sym};
use crate::bytecode::{Family, Op};
use crate::interp::{Operands, operands};
use crate::jit::ir::{Binary, Cond};
use crate::runtime::{Pc, State, Tag, Value};
use crate::stats::Reason;

impl Recorder<'_> {
    pub(super) fn instruction(&mut self) -> Flow {
        let pc = self.pc;
        if self.plan.forced_exits && self.b.step % 4 == 1 {
            self.count_down(std::mem::offset_of!(State, forced_exit_countdown), 1, Reason::Forced);
        }
        let value = match pc.op {
            Op::Move => self.register(pc.b),
            Op::LoadBool => self.constant((pc.b != 0).into()),
            Op::LoadInt => self.constant((pc.k as i64).into()),
            Op::LoadFloat => self.constant(f64::from_bits(pc.k).into()),
            Op::LoadStr => self.constant(pc.string().into()),
            Op::NewCell => self.new_cell(),
            Op::GetCell | Op::GetUpvalue => self.read_variable(),
            Op::Closure => self.new_closure(),
            Op::NewTable => self.new_table()?,
            Op::NewData => self.new_data(),
            Op::Not => {
                let value = self.register(pc.b);
                let test = self.test_tag(value, Cond::NotAbove, Tag::False);
                self.boolean(test)
            }
            _ => return self.statement(),
        };
        self.set(pc.a, value);
        Ok(())
    }

    /// An instruction that does not simply give a value.
    fn statement(&mut self) -> Flow {
        let pc = self.pc;
        match pc.op {
            Op::Jump | Op::Loop => {}
            Op::LoadNil => self.set_results(self.at(pc.a), &[], pc.b),
            Op::SetCell | Op::SetUpvalue => self.write_variable(),
            Op::InitField => self.init_field()?,
            Op::SetList => self.set_list()?,
            Op::ClassLiteral => self.class_literal()?,
            Op::Negate | Op::Complement => self.unary()?,
            Op::Length => self.length()?,
            Op::Concat => self.concat()?,
            Op::JumpIf | Op::JumpIs => {
                let value = self.register(pc.a);
                let (cond, tag) =
                    if pc.op == Op::JumpIf { (Cond::Above, Tag::False) } else { (Cond::Eq, Tag::ALL[pc.b as usize]) };
                let test = self.test_tag(value, cond, tag);
                self.branch(pc, test);
            }
            Op::ForPrep => self.for_prep()?,
            Op::ForLoop => self.for_loop(),
            Op::IterPrep => self.mark_close(pc.a + 3)?,
            Op::IterCall => self.iter_call()?,
            Op::IterLoop => self.iter_loop(),
            Op::MarkClose => self.mark_close(pc.a)?,
            Op::Close => self.close()?,
            Op::Enter | Op::EnterVararg | Op::EnterLibrary => self.enter()?,
            Op::Call | Op::TailCall | Op::ProtectedCall => self.call_instruction()?,
            Op::Vararg => self.vararg()?,
            Op::Return | Op::Return0 | Op::Return1 | Op::ReturnTrue | Op::Unwind => self.return_instruction()?,
            Op::Resume => self.resume()?,
            Op::Yield => self.suspend()?,
            _ => self.operator()?,
        }
        Ok(())
    }

    fn operator(&mut self) -> Flow {
        let [left, right] = operands(self.pc).map(|operand| match operand {
            Operands::Register(register) => self.register(register),
            Operands::Upvalue(index) => self.read_upvalue(index),
            Operands::Constant(value) => self.constant(value),
        });
        match self.pc.op.family() {
            Family::Get => self.get(left, right),
            Family::Set => {
                let value = self.register(self.pc.a);
                self.put(left, right, value)
            }
            Family::Binary(op) => self.arith(op, left, right),
            Family::Branch(relation) | Family::Compare(relation) => self.compare(relation, left, right),
            Family::Other => Err(Halt::Interpret),
        }
    }

    /// Completes the operator at `pc`, in the current frame, with its result.
    pub(super) fn finish_operation(&mut self, pc: Pc, result: Sym) -> Flow {
        match (pc.op, pc.op.family()) {
            (Op::Close, _) | (_, Family::Set) => {}
            (_, Family::Branch(_) | Family::Compare(_)) => {
                let test = self.test_tag(result, Cond::Above, Tag::False);
                self.finish_test(pc, test);
            }
            (Op::GetMethod, _) => {
                let object = self.register(pc.b);
                self.set(pc.a + 1, object);
                self.set(pc.a, result);
            }
            _ => self.set(pc.a, result),
        }
        Ok(())
    }

    pub(super) fn finish_test(&mut self, pc: Pc, test: Test) {
        if let Family::Branch(_) = pc.op.family() {
            return self.branch(pc, test);
        }
        let value = self.boolean(Test { cond: test.cond.when(pc.d != 0), holds: test.holds == (pc.d != 0), ..test });
        self.set(pc.a, value);
    }

    /// The outcome of a test as a value. False and true are neighbouring tags, so that takes no branch.
    pub(super) fn boolean(&mut self, test: Test) -> Sym {
        let holds = self.b.compare(test.cond, test.left, test.right);
        let tag = self.b.binary_with(Binary::Add, holds, Tag::False as i64);
        Sym { tag, bits: self.b.int(0), seen: Value::from(test.holds), register: None }
    }

    /// The conditional jump at `pc`.
    fn branch(&mut self, pc: Pc, test: Test) {
        let other = pc.offset(if test.holds == (pc.c != 0) { 1 } else { pc.d });
        self.stay_on_path(pc, test, other);
    }

    /// Guards that a test comes out as it does now. If it does not, execution goes on at `other`.
    pub(super) fn stay_on_path(&mut self, pc: Pc, test: Test, other: Pc) {
        if let Some(question) = self.b.open_question(test.cond.when(test.holds), test.left, test.right) {
            let function = &self.frame.function;
            let leaves = function
                .innermost_loop(function.index_of(pc))
                .is_some_and(|range| !range.contains(&function.index_of(other)));
            let exit = self.exit_to(other, if leaves { Reason::LoopDone } else { Reason::BranchFlipped });
            self.b.guard(question, exit);
        }
    }
}
