//! The operations that compute, on edge values, with every way for their registers to coincide.

use super::*;
use crate::jit::ir::{Binary, Cond, Unary, Width};

/// On either side of the limits of each encoding.
#[rustfmt::skip]
const IMMEDIATES: &[i32] = &[
    0, 1, 2, 3, 5, 8, 9, 31, 32, 63, 127, 128, 255, 256, 511, 512, 4095, 4096, 4097, 16380, 16384, 32760, 32768,
    0xFFFF, 0x1_0000, 0x1_0001, 0xFF_F000, 0x100_0000, 0x0FFF_FFFF, 0x1000_0000, i32::MAX,
    -1, -2, -8, -128, -129, -256, -257, -4095, -4096, -4097, -0x1_0000, -0x1_0001, -0x1000_0001, -i32::MAX, i32::MIN,
];

fn edge_values(class: Class) -> Vec<u64> {
    let (big, nan) = (2f64.powi(63), f64::NAN);
    match class {
        Class::Int => [0, 1, 7, 32, 63, -1, -7, 1 << 31, (1 << 32) - 1, 1 << 32, (1 << 53) + 1, i64::MAX, i64::MIN]
            .map(|int| int as u64)
            .to_vec(),
        Class::Float => [0.0, -0.0, 1.0, -0.5, 2.5, 0.1, 5e-324, big, -big, f64::MAX, f64::INFINITY, nan, -nan]
            .map(f64::to_bits)
            .to_vec(),
    }
}

fn value_of(operand: Operand, values: &Values) -> u64 {
    match operand {
        Operand::Reg(reg) => values[reg.0 as usize],
        Operand::Imm(imm) => imm as u64,
    }
}

impl Machine {
    /// Every choice of two operands of this class.
    fn operands(&self, class: Class) -> Vec<(Reg, Operand)> {
        let regs = self.sample(class);
        let immediates = IMMEDIATES.iter().filter(|_| class == Class::Int).map(|&imm| Operand::Imm(imm));
        let rights = regs.iter().map(|&reg| Operand::Reg(reg)).chain(immediates);
        rights.flat_map(|right| regs.iter().map(move |&left| (left, right))).collect()
    }
}

/// The registers before an operation, with the values of its two operands.
fn inputs(left: Reg, right: Operand) -> Vec<(Values, u64, u64)> {
    let edges = edge_values(left.class());
    let all: Vec<Values> = match right {
        Operand::Reg(right) => {
            edges.iter().flat_map(|&x| edges.iter().map(move |&y| holding(&[(left, x), (right, y)]))).collect()
        }
        Operand::Imm(imm) => {
            let near = [-1, 0, 1].map(|step| (i64::from(imm) + step) as u64);
            edges.into_iter().chain(near).map(|x| holding(&[(left, x)])).collect()
        }
    };
    all.into_iter().map(|values| (values, values[left.0 as usize], value_of(right, &values))).collect()
}

/// `None` if the operands are not allowed.
fn binary_result(op: Binary, x: u64, y: u64) -> Option<u64> {
    match op {
        Binary::Shl | Binary::Shr | Binary::Sar if y > 63 => None,
        Binary::Div if y == 0 => None,
        Binary::FMin | Binary::FMax => Some(op.apply(x, y)),
        // Of two NaNs the hardware gives the first, but Rust may have swapped them in `apply`.
        _ if op.class() == Class::Float && f64::from_bits(x).is_nan() => Some(x),
        _ => Some(op.apply(x, y)),
    }
}

#[test]
fn binary_operators() {
    each_machine(|machine| {
        for &op in Binary::ALL {
            for (left, right) in machine.operands(op.class()) {
                let inputs = inputs(left, right);
                for to in machine.sample(op.class()) {
                    machine.load(&[Mach::Binary { op, to, left, right }]);
                    for (before, x, y) in &inputs {
                        if let Some(result) = binary_result(op, *x, *y) {
                            machine.check(before, &with(*before, to, result), 0);
                        }
                    }
                }
            }
        }
    });
}

#[test]
fn unary_operators() {
    each_machine(|machine| {
        let can_round = machine.backend.can_round();
        for &op in Unary::ALL.iter().filter(|op| can_round || !matches!(op, Unary::FFloor | Unary::FCeil)) {
            let allowed = |x: &u64| op != Unary::ToInt || (-2f64.powi(63)..2f64.powi(63)).contains(&f64::from_bits(*x));
            for from in machine.sample(op.operand()) {
                for to in machine.sample(op.result()) {
                    machine.load(&[Mach::Unary { op, to, from }]);
                    for x in edge_values(op.operand()).into_iter().filter(allowed) {
                        let before = holding(&[(from, x)]);
                        machine.check(&before, &with(before, to, op.apply(x)), 0);
                    }
                }
            }
        }
    });
}

#[test]
fn comparisons_and_branches() {
    each_machine(|machine| {
        for &cond in Cond::ALL {
            for (left, right) in machine.operands(cond.class()) {
                let inputs = inputs(left, right);
                machine.load(&branching(Mach::Branch { cond, left, right, target: Label(0) }));
                for (before, x, y) in &inputs {
                    machine.check(before, before, cond.holds(*x, *y).into());
                }
                for to in [Reg(2), Reg(6), Reg(12)] {
                    machine.load(&[Mach::Compare { cond, to, left, right }]);
                    for (before, x, y) in &inputs {
                        machine.check(before, &with(*before, to, cond.holds(*x, *y).into()), 0);
                    }
                }
            }
        }
    });
}

#[test]
fn moves() {
    each_machine(|machine| {
        let regs = machine.registers.iter().map(|&reg| Loc::Reg(reg));
        let places: Vec<Loc> = regs.chain([64, 511].map(Loc::Spill)).collect();
        let immediates = IMMEDIATES.iter().map(|&imm| imm as u64).chain([u64::MAX << 32, !(1 << 32), 0xDEAD_BEEF]);
        let constants = immediates.chain(edge_values(Class::Int)).chain(edge_values(Class::Float)).map(Loc::Const);
        let before = holding(&[]);
        for from in constants.chain(places.iter().copied()) {
            for &to in &places {
                let mut spills = [!64, !511];
                [machine.state.spills[64], machine.state.spills[511]] = spills;
                let value = match from {
                    Loc::Reg(reg) => before[reg.0 as usize],
                    Loc::Spill(slot) => machine.state.spills[slot as usize],
                    Loc::Const(bits) => bits,
                };
                machine.load(&[Mach::Move { to, from }]);
                if let Loc::Reg(to) = to {
                    machine.check(&before, &with(before, to, value), 0);
                } else {
                    machine.check(&before, &before, 0);
                    spills[usize::from(to == Loc::Spill(511))] = value;
                }
                assert_eq!([machine.state.spills[64], machine.state.spills[511]], spills, "{to:?} from {from:?}");
            }
        }
    });
}

/// Addresses of every form. The registers that go with one are from [`pointing_at`].
fn addresses(machine: &Machine, width: Width) -> Vec<Address> {
    let regs = machine.sample(Class::Int);
    let indexes = || regs.iter().copied().map(Some).chain([None]);
    let pairs = regs.iter().flat_map(|&base| indexes().map(move |index| (base, index)));
    let by_register = pairs.flat_map(|(base, index)| [0, 24].map(|offset| (base, index, offset)));
    let by_offset = IMMEDIATES.iter().flat_map(|&offset| [None, Some(Reg(2))].map(|index| (Reg(1), index, offset)));
    by_register.chain(by_offset).map(|(base, index, offset)| Address { base, index, offset, width }).collect()
}

/// Registers that make `address` the middle word of `buffer`.
fn pointing_at(buffer: &mut [u64; 3], Address { base, index, offset, width }: Address) -> Values {
    let (target, scale) = ((&raw mut buffer[1] as u64).wrapping_sub(offset as u64), width.bytes() as u64);
    match index {
        None => holding(&[(base, target)]),
        Some(index) if index != base => holding(&[(base, target.wrapping_add(3 * scale)), (index, -3i64 as u64)]),
        Some(_) if scale == 1 => holding(&[(base, target / 2)]),
        // An odd number has an inverse modulo 2^64, and each of Newton's steps doubles the bits that are right.
        Some(_) => {
            let step = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(x.wrapping_mul(scale + 1)));
            holding(&[(base, target.wrapping_mul((0..6).fold(1, step)))])
        }
    }
}

fn extended(word: u64, width: Width) -> u64 {
    match width {
        Width::U8 => word as u8 as u64,
        Width::U32 => word as u32 as u64,
        Width::I32 => word as i32 as u64,
        Width::U64 => word,
    }
}

/// Each has its sign bits set.
const WORD: u64 = 0x8192_A3B4_C5D6_E7F8;

#[test]
fn loads_and_stores() {
    each_machine(|machine| {
        for &width in Width::ALL {
            let floats = [Reg(32 + 1), Reg(32 + 13)].into_iter().filter(|_| width == Width::U64);
            let regs: Vec<Reg> = [1, 2, 6, 13].map(Reg).into_iter().chain(floats).collect();
            let stored = u64::MAX >> (64 - 8 * width.bytes());
            for address in addresses(machine, width) {
                for &to in &regs {
                    let mut buffer = [0, WORD, 0];
                    let before = pointing_at(&mut buffer, address);
                    machine.load(&[Mach::Load { to, from: address }]);
                    machine.check(&before, &with(before, to, extended(WORD, width)), 0);
                }
                for from in regs.iter().copied().map(Operand::Reg).chain([0, 200, -1, i32::MIN].map(Operand::Imm)) {
                    let mut buffer = [WORD; 3];
                    let before = pointing_at(&mut buffer, address);
                    machine.load(&[Mach::Store { to: address, from }]);
                    machine.check(&before, &before, 0);
                    let expected = WORD & !stored | value_of(from, &before) & stored;
                    assert_eq!(buffer, [WORD, expected, WORD], "{from:?} to {address:?}");
                }
            }
        }
    });
}

fn check_branch_on_memory(machine: &mut Machine, cond: Cond, left: Address, right: Operand) {
    machine.load(&branching(Mach::BranchOnMemory { cond, left, right, target: Label(0) }));
    let y = value_of(right, &holding(&[]));
    for word in [0, WORD, y, y.wrapping_add(1), y.wrapping_sub(1), y ^ 1 << 40, !y] {
        let mut buffer = [WORD, word, WORD];
        let before = pointing_at(&mut buffer, left);
        machine.check(&before, &before, cond.holds(extended(word, left.width), value_of(right, &before)).into());
    }
}

#[test]
fn branches_on_memory() {
    each_machine(|machine| {
        for &width in Width::ALL {
            for left in addresses(machine, width) {
                check_branch_on_memory(
                    machine,
                    Cond::Eq,
                    left,
                    Operand::Imm(if width == Width::U8 { 9 } else { 4097 }),
                );
            }
            let left = Address { base: Reg(1), index: None, offset: 8, width };
            for &cond in Cond::ALL.iter().filter(|cond| cond.class() == Class::Int) {
                let signed = matches!(cond, Cond::Lt | Cond::Ge | Cond::Le | Cond::Gt);
                for right in IMMEDIATES.iter().map(|&imm| Operand::Imm(imm)).chain([1, 13].map(Reg).map(Operand::Reg)) {
                    let fits = matches!(right, Operand::Imm(imm @ 0..) if width != Width::U8 || imm < 256);
                    if width == Width::U64 || fits && !signed {
                        check_branch_on_memory(machine, cond, left, right);
                    }
                }
            }
        }
    });
}
