//! A function's instructions, as the compiler wrote them.
//!
//! A loaded function runs its own copy, which it changes. The original serves error messages and the JIT. For a data
//! file, that would be tens of megabytes that nothing reads, so long code gives itself away and keeps only a packed
//! form, from which it is restored if it is ever wanted.

use super::{Instr, Op};
use std::cell::OnceCell;

/// Code that is shorter than this is simply copied.
const LONG: usize = 1 << 14;

#[derive(Debug, Default)]
pub struct Code {
    len: usize,
    plain: OnceCell<Box<[Instr]>>,
    /// For each instruction: `op`, `a`, `b` and `c`, a byte with the lengths of `d` and `k`, and those two without
    /// their leading zeros.
    packed: Box<[u8]>,
}

impl Code {
    /// The number of instructions, which is known without unpacking them.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A copy to run.
    pub fn take_copy(&mut self) -> Box<[Instr]> {
        let Some(code) = (self.len >= LONG).then(|| self.plain.take()).flatten() else { return self[..].into() };
        let mut packed = Vec::with_capacity(code.len() * 8);
        for &Instr { op, a, b, c, d, k } in &code {
            let numbers = [u64::from(d as u32), k].map(|number| (number, 8 - number.leading_zeros() as u8 / 8));
            packed.extend([op as u8, a, b, c, numbers[0].1 << 4 | numbers[1].1]);
            for (number, length) in numbers {
                packed.extend(number.to_le_bytes());
                packed.truncate(packed.len() - 8 + usize::from(length));
            }
        }
        self.packed = packed.into();
        code
    }

    #[cold]
    fn unpack(&self) -> Box<[Instr]> {
        let mut rest = &self.packed[..];
        let next = || {
            let &[op, a, b, c, lengths] = rest.split_off(..5)? else { return None };
            let mut number = |length: u8| {
                Some(rest.split_off(..length.into())?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
            };
            Some(Instr {
                op: Op::ALL[usize::from(op)],
                a,
                b,
                c,
                d: number(lengths >> 4)? as i32,
                k: number(lengths & 15)?,
            })
        };
        std::iter::from_fn(next).collect()
    }
}

impl From<Box<[Instr]>> for Code {
    fn from(code: Box<[Instr]>) -> Code {
        Code { len: code.len(), plain: code.into(), packed: Box::default() }
    }
}

impl std::ops::Deref for Code {
    type Target = [Instr];

    #[inline]
    fn deref(&self) -> &[Instr] {
        self.plain.get_or_init(|| self.unpack())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_code_is_restored_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let instr = |_| {
            let (d, k) = (random.i32(..) >> random.u32(..32), random.u64(..) >> random.u32(..64));
            Instr { op: Op::ALL[random.usize(..Op::ALL.len())], a: random.u8(..), b: 1, c: 2, d, k }
        };
        let mut code = Code::from((0..LONG).map(instr).collect::<Box<_>>());
        let copy = code.take_copy();
        assert!(code.plain.get().is_none());
        assert_eq!(*code, *copy);
    }
}
