//! Machine code for an exit that keeps going to the interpreter.
//!
//! An ordinary exit saves every register, and Rust then follows its recipe. That needs no code of its own, which
//! suits the many exits that are taken a few times or never. One that is taken often and has no side trace gets a
//! *shortcut*: its stub is overwritten with a jump to code that stores each changed slot straight from its register.

use super::Jit;
use super::emit::{Address, Loc, Mach, Operand, Registers};
use super::exit::only_warms_up;
use super::ir::{Binary, ExitId, Ref};
use super::trace::{Home, Trace, TraceId};
use crate::runtime::{RawSlot, Stack, State};
use crate::stats::Reason;
use std::mem::offset_of;

/// Set in the number that generated code comes out with, when a shortcut has rebuilt the state and counted the exit.
pub const REBUILT: u32 = 1 << 30;
/// Set as well if nothing has to be done after the exit but to see whether it is hot.
pub const ROUTINE: u32 = 1 << 31;

impl Jit {
    /// Gives an exit its shortcut, unless it is to be linked, it has objects to make or results to pad, or code
    /// memory is full.
    #[cold]
    pub(super) fn add_shortcut(&mut self, id: TraceId, exit: ExitId) -> Option<()> {
        let trace = &self.traces[id as usize];
        let (mut ops, exit_state) = (operations(trace, exit, self.registers)?, &trace.exit_states[exit as usize]);
        let counts_trips = trace.ticks && exit_state.is_in_loop;
        if counts_trips {
            ops.insert(0, Mach::Ticks(Some(trace.end_count.as_ptr() as usize)));
        }
        let code = self.backend.encode(&ops, self.memory.next_address(), &self.stubs);
        self.code_bytes += code.bytes.len() - code.offsets[usize::from(counts_trips)] as usize;
        let address = self.memory.append(&code.bytes).ok()??;
        let stub = trace.code.start + exit_state.stub as usize;
        self.traces[id as usize].exit_states[exit as usize].has_shortcut = true;
        self.memory.write(stub, &self.backend.jump(stub, address)).ok()
    }
}

fn operations(trace: &Trace, exit: ExitId, registers: &Registers) -> Option<Vec<Mach>> {
    let (snapshot, place) = (trace.snapshot(exit), trace.place(exit));
    let exit_state = &trace.exit_states[exit as usize];
    if exit_state.reason == Reason::TraceEnd || !snapshot.objects.is_empty() || place.has_raw_results {
        return None;
    }
    let slot_offset = |index: i32| index * size_of::<RawSlot>() as i32;
    let location = |name: Ref| if let Home::At(loc, _) = trace.homes.get(name.index())? { Some(*loc) } else { None };
    let mut stores = Vec::new();
    for slot in snapshot.slots.iter().filter(|slot| slot.dirty) {
        for (part, offset) in [(slot.bits, offset_of!(RawSlot, bits)), (slot.word_or_tag(), offset_of!(RawSlot, word))]
        {
            let to = Address::word(registers.base, slot_offset(slot.index) + offset as i32);
            stores.extend(location(part).map(|from| (to, from)));
        }
    }
    let field = |offset: usize| Address::word(registers.state, (offset_of!(State, stack) + offset) as i32);
    stores.push((field(offset_of!(Stack, pc)), Loc::Const(place.pc.bits())));

    // Once the registers have been stored, any of them can carry the rest.
    stores.sort_by_key(|(_, from)| !matches!(from, Loc::Reg(_)));
    let (mut ops, carrier) = (Vec::new(), registers.caller_saved[0]);
    for (to, from) in stores {
        let from = match from {
            Loc::Reg(reg) => Operand::Reg(reg),
            Loc::Const(bits) if bits as i32 as u64 == bits => Operand::Imm(bits as i32),
            _ => {
                ops.push(Mach::Move { to: Loc::Reg(carrier), from });
                Operand::Reg(carrier)
            }
        };
        ops.push(Mach::Store { to, from });
    }
    for (offset, index) in [(offset_of!(Stack, base), Some(place.frame.base)), (offset_of!(Stack, top), place.top)] {
        let Some(index) = index else { continue };
        let right = Operand::Imm(slot_offset(index));
        ops.push(Mach::Binary { op: Binary::Add, to: carrier, left: registers.base, right });
        ops.push(Mach::Store { to: field(offset), from: Operand::Reg(carrier) });
    }
    let flags = if only_warms_up(exit_state.reason) { REBUILT | ROUTINE } else { REBUILT };
    ops.push(Mach::Count(&raw const exit_state.count as usize));
    ops.push(Mach::Return((trace.first_exit + u32::from(exit)) | flags));
    Some(ops)
}
