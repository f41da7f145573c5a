//! Reads what `print.rs` writes, so that tests can give IR as text.
//!
//! Values are numbered afresh, and may have any name. Text does not say the class of a load, which is taken to be
//! an integer, nor what is in an unmade object, so a snapshot is only its slots.

use super::{Access, Binary, Class, Cond, Exit, Inst, Ir, Op, Ref, Region, SlotState, Snapshot, Unary, Width};
use crate::jit::helpers;
use crate::runtime::Tag;
use crate::stats::Reason;
use rustc_hash::FxHashMap;
use std::fmt::Debug;

#[derive(Default)]
struct Parser<'a> {
    ir: Ir,
    names: FxHashMap<&'a str, Ref>,
}

fn named<T: Debug + Copy>(all: &[T], name: &str) -> Option<T> {
    all.iter().copied().find(|each| format!("{each:?}").eq_ignore_ascii_case(name))
}

/// Splits `name(detail)`.
fn with_detail(word: &str) -> (&str, &str) {
    word.trim_end_matches(')').split_once('(').unwrap_or((word, ""))
}

fn access(text: &str) -> Option<Access> {
    use Region::*;
    let (region, rest) = text.split_once('.')?;
    let (width, offset) = rest.split_at(rest.find(['+', '-'])?);
    let key = with_detail(region).1.parse().unwrap_or(0);
    let region =
        named(&[Stack, Fixed, Volatile, Fresh, Cell(key), Shape, Length, Layout, Item, Field(key), Entry], region)?;
    Some(Access { region, width: named(Width::ALL, width)?, offset: offset.parse().ok()? })
}

impl<'a> Parser<'a> {
    fn append(&mut self, op: Op, class: Class, args: &[Ref]) -> Ref {
        self.ir.insts.push(Inst::new(op, class, args));
        self.ir.steps.push(0);
        Ref(self.ir.insts.len() as u16 - 1)
    }

    fn operand(&mut self, text: &str) -> Option<Ref> {
        let hex = || u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let (bits, class) = match text.parse::<i64>().ok().map(|int| int as u64).or_else(hex) {
            _ if self.names.contains_key(text) => return Some(self.names[text]),
            Some(bits) => (bits, Class::Int),
            None => (text.parse::<f64>().ok()?.to_bits(), Class::Float),
        };
        Some(self.append(Op::Const(bits), class, &[]))
    }

    /// What follows the word `exit`: a number, a reason and `[index=tag:bits ...]`.
    fn exit(&mut self, text: &str) -> Option<()> {
        let (head, slots) = text.trim_end_matches(']').split_once('[')?;
        let reason = *Reason::ALL.iter().find(|reason| head.trim().ends_with(reason.name()))?;
        let slot = |(index, value): (&str, &str)| {
            let (tag, bits) = value.split_once(':')?;
            let (tag, bits) = (self.operand(tag)?, self.operand(bits)?);
            Some(SlotState { index: index.parse().ok()?, tag, bits, word: Ref::NONE, dirty: true })
        };
        let slots = slots.split(' ').filter_map(|slot| slot.split_once('=')).map(slot).collect::<Option<_>>()?;
        let snapshot = self.ir.snapshots.len() as u16;
        self.ir.snapshots.push(Snapshot { slots, end: i32::MAX, ..Snapshot::default() });
        self.ir.exits.push(Exit { snapshot, reason, step: 0, subject: None, expected: None });
        Some(())
    }

    fn op(&self, words: &mut impl Iterator<Item = &'a str>) -> Option<(Op, Class)> {
        let ((word, detail), exit) = (with_detail(words.next()?), self.ir.exits.len() as u16);
        if let Some(op) = named(Binary::ALL, word) {
            return Some((Op::Binary(op), op.class()));
        } else if let Some(op) = named(Unary::ALL, word) {
            return Some((Op::Unary(op), op.result()));
        }
        let op = match word {
            "call" => {
                let helper = words.next().and_then(|name| helpers::ALL.iter().find(|helper| helper.name == name))?;
                return Some((Op::Call(helper), helper.result));
            }
            "guard" => Op::Guard(named(Cond::ALL, words.next()?)?, exit),
            "load" => Op::Load(access(words.next()?)?),
            "store" => Op::Store(access(words.next()?)?),
            "compare" => Op::Compare(named(Cond::ALL, detail)?),
            "barrier" => Op::Barrier(named(&Tag::ALL, detail)?),
            "probe" => Op::Probe(named(&Tag::ALL, detail)?),
            "param" => Op::Param(detail.parse().ok()?),
            "clobber" => Op::Clobber(detail.parse().ok()?),
            "new" => Op::New(detail.parse().ok()?),
            "inside" => Op::Inside(detail.parse().ok()?),
            "alloc" => Op::Alloc(detail.parse().ok()?),
            "exit" => Op::Exit(exit),
            "jump" => Op::Jump(exit),
            "repeat" => Op::Repeat(exit),
            _ => named(&[Op::Rebase, Op::Loop], word)?,
        };
        Some((op, Class::Int))
    }

    fn line(&mut self, line: &'a str) -> Option<()> {
        let (inst, exit) = line.split_once(" exit ").map_or((line, None), |(inst, exit)| (inst, Some(exit)));
        let mut words = inst.split([' ', ',']).filter(|word| !word.is_empty());
        let (name, (op, class)) = (words.next()?, self.op(&mut words)?);
        let mut args: Vec<_> = words.map(|word| self.operand(word)).collect::<Option<_>>()?;
        if matches!(op, Op::Store(_)) && args.len() == 2 {
            args.insert(1, Ref::NONE);
        }
        if op.exit().is_some() {
            self.exit(exit.unwrap_or("trace_end []"))?;
        }
        let value = self.append(op, class, &args);
        self.names.insert(name, value);
        Some(())
    }
}

impl std::str::FromStr for Ir {
    type Err = String;

    /// There can be no phis: only peeling makes them.
    fn from_str(text: &str) -> Result<Ir, String> {
        let mut parser = Parser::default();
        for (name, op) in [("v0", Op::State), ("v1", Op::Base)] {
            let value = parser.append(op, Class::Int, &[]);
            parser.names.insert(name, value);
        }
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            parser.line(line).ok_or_else(|| format!("cannot read `{line}`"))?;
        }
        Ok(parser.ir)
    }
}
