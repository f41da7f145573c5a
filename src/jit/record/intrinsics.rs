//! Library functions that become a few IR instructions. Each covers the common arguments; for any others it gives
//! nothing, and the function is called like the rest.

use super::arrays::can_pop;
use super::fields::table_of;
use super::guards::access;
use super::index::MAX_CHAIN;
use super::{Flow, Halt, Recorder, Sym};
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::table::Layout;
use crate::runtime::{Event, Gc, Meta, Native, ShapeId, SlotId, State, Tag, Value, is_joinable};
use crate::stats::Reason;
use std::mem::offset_of;

/// The most results that `string.byte` and `table.unpack` give inline.
pub const MAX_SPREAD: i64 = 16;

pub type Results = Option<Vec<Sym>>;
pub type Intrinsic = fn(&mut Recorder, Gc<Native>, &[Sym]) -> Results;

fn find(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "assert" => |r, _, args| r.assert(args),
        "error" => |r, _, args| r.error(args),
        "getmetatable" => |r, _, args| r.get_metatable(*args.first()?),
        "setmetatable" => |r, _, args| r.set_metatable(table(args)?, *args.get(1)?),
        "ipairs" => |r, native, args| r.start_traversal(native, table(args)?, 0.into()),
        "next" => |r, _, args| r.next(table(args)?, args.get(1).copied()),
        "pairs" => |r, native, args| r.pairs(native, table(args)?),
        "ipairs.step" => |r, _, args| r.ipairs_step(table(args)?, *args.get(1)?),
        "rawequal" => {
            |r, _, args| Some(r.raw_equality(*args.first()?, *args.get(1)?)).map(|test| vec![r.boolean(test)])
        }
        "rawget" => |r, _, args| Some(vec![r.raw_get(table(args)?, *args.get(1)?)]),
        "rawlen" => |r, _, args| Some(r.array_length(table(args)?)).and_then(|length| r.give(Tag::Int, length)),
        "rawset" => |r, _, args| r.raw_store(table(args)?, *args.get(1)?, *args.get(2)?),
        "select" => |r, _, args| r.select(args),
        "tonumber" => |r, _, args| r.convert_to_number(*args.first().filter(|_| args.len() == 1)?),
        "tostring.start" => |r, _, args| r.convert_to_string(*args.first()?),
        "type" => |r, native, args| r.type_of(native, *args.first()?),
        "string.byte" => |r, _, args| r.with_integers(args, Recorder::bytes),
        "string.char" => |r, _, args| r.with_integers(args, Recorder::char),
        "string.len" => |r, _, args| Some(r.string_length(string(args)?)).and_then(|length| r.give(Tag::Int, length)),
        "string.sub" => |r, _, args| r.with_integers(args, Recorder::substring),
        "table.insert" => |r, _, args| r.insert(table(args)?, args),
        "table.remove" => |r, _, args| r.remove(table(args).filter(|_| args.len() == 1)?),
        "table.unpack" => |r, _, args| r.unpack(table(args)?, &args[1..]),
        _ => return super::math::find(name.strip_prefix("math.")?),
    })
}

pub fn is_intrinsic(function: Value) -> bool {
    function.as_native().is_some_and(|native| find(native.name).is_some())
}

fn table(args: &[Sym]) -> Option<Sym> {
    args.first().copied().filter(|arg| arg.seen.tag == Tag::Table)
}

pub fn string(args: &[Sym]) -> Option<Sym> {
    args.first().copied().filter(|arg| arg.seen.tag == Tag::Str)
}

pub fn number(args: &[Sym]) -> Option<Sym> {
    args.first().copied().filter(|arg| arg.seen.as_number().is_some())
}

impl Recorder<'_> {
    pub(super) fn intrinsic(&mut self, native: Gc<Native>, args: &[Sym]) -> Results {
        find(native.name)?(self, native, args)
    }

    pub(super) fn give(&mut self, tag: Tag, bits: Ref) -> Results {
        Some(vec![self.typed(tag, bits)])
    }

    /// For a function whose numbers are all integers, which may come as floats.
    pub(super) fn with_integers(&mut self, args: &[Sym], function: fn(&mut Self, &[Sym]) -> Results) -> Results {
        let args: Vec<_> = args.iter().map(|&arg| self.as_integer(arg).unwrap_or(arg)).collect();
        function(self, &args)
    }

    /// Gives something if `value` has none of these metamethods.
    fn without(&mut self, value: Sym, events: &[Event]) -> Option<()> {
        events.iter().all(|&event| self.metamethod(value, event).is_none()).then_some(())
    }

    fn assert(&mut self, args: &[Sym]) -> Results {
        let test = self.test_tag(*args.first().filter(|arg| arg.seen.is_truthy())?, Cond::Above, Tag::False);
        self.guard_test(test, Reason::BranchFlipped).then(|| args.to_vec())
    }

    fn error(&mut self, args: &[Sym]) -> Results {
        let level = match args.get(1) {
            Some(&level) => level.seen.as_int().filter(|_| self.is_constant(level))?,
            None => 1,
        };
        self.throw(*args.first()?, level).map(|()| Vec::new())
    }

    fn type_of(&mut self, native: Gc<Native>, value: Sym) -> Results {
        if !self.is(Mark::Untyped) || self.b.constant(value.tag).is_some() {
            self.expect_for(value, Reason::TypeTested);
            return Some(vec![self.constant(*native.upvalue(value.seen.tag as usize))]);
        }
        // Its upvalues are the names of the types, by tag, and each takes two words.
        let (names, index) =
            (self.b.int(native.upvalue(0).bits() as i64), self.b.binary_with(Binary::Mul, value.tag, 2));
        let name = self.b.load(access(Region::Fixed, Width::U64, offset_of!(Value, bits)), names, index);
        self.give(Tag::Str, name)
    }

    fn convert_to_number(&mut self, value: Sym) -> Results {
        let seen = value.seen.to_number().into();
        if self.is_constant(value) {
            return Some(vec![self.constant(seen)]);
        } else if value.seen.tag == Tag::Str {
            self.expect(value);
            let bits = self.b.call(&helpers::PARSE_NUMBER, &[value.bits]);
            return Some(vec![self.helper_result(bits, seen)]);
        }
        number(&[value]).inspect(|&value| self.expect(value)).map(|value| vec![value])
    }

    fn convert_to_string(&mut self, value: Sym) -> Results {
        let is_simple = is_joinable(value.seen.tag) || !value.seen.tag.has_payload();
        (is_simple && !self.is(Mark::Generic)).then(|| self.without(value, &[Event::ToString]))??;
        if value.seen.tag == Tag::Str {
            return Some(vec![value]);
        } else if !value.seen.tag.has_payload() {
            let word = crate::stdlib::to_string(self.state, value.seen).ok()?;
            return Some(vec![self.constant(word.into())]);
        }
        let text = self.b.call(&helpers::NUMBER_TEXT, &[value.tag, value.bits]);
        self.give(Tag::Str, text)
    }

    fn select(&mut self, args: &[Sym]) -> Results {
        let (&selector, values) = args.split_first().filter(|(selector, _)| self.is_constant(**selector))?;
        if selector.seen.as_str().is_some_and(|text| text.bytes() == b"#") {
            return Some(vec![self.constant((values.len() as i64).into())]);
        }
        let index = selector.seen.as_int().filter(|&index| index != 0)?;
        let skipped = usize::try_from(if index > 0 { index - 1 } else { index + values.len() as i64 }).ok()?;
        Some(values.iter().copied().skip(skipped).collect())
    }

    fn raw_store(&mut self, table: Sym, key: Sym, value: Sym) -> Results {
        let is_plain = !key.seen.is_nil() && key.seen.tag != Tag::Float && !table_of(table).shape.has(ShapeId::WATCHED);
        is_plain.then(|| self.raw_set(table, key, value))?;
        Some(vec![table])
    }

    fn get_metatable(&mut self, value: Sym) -> Results {
        if matches!(self.state.meta_of(value.seen), Meta::Index(_)) || self.is(Mark::Generic) {
            return None;
        }
        self.without(value, &[Event::Metatable])?;
        let metatable = self.metatable(value).1;
        Some(vec![metatable.unwrap_or_else(|| self.constant(Value::NIL))])
    }

    /// With a watched metatable, this is one store of a shape.
    fn set_metatable(&mut self, table: Sym, metatable: Sym) -> Results {
        let real = matches!(metatable.seen.tag, Tag::Table | Tag::Class)
            .then(|| Gc::<crate::runtime::Table>::from_bits(metatable.seen.bits))?;
        let is_varied =
            self.is(Mark::Generic) && !(self.is_constant(metatable) && self.b.unmade_fields(table.bits) > 0);
        if !real.shape.has(ShapeId::WATCHED) || table_of(table).shape.has(ShapeId::WATCHED) || is_varied {
            return None;
        }
        self.without(table, &[Event::Metatable])?;
        let (shape, metatable) = (self.expect_shape(table), self.expect_same(metatable, Reason::ShapeMismatch));
        if metatable.seen.tag == Tag::Table {
            let finalizer = self.raw_field(metatable, self.state.event_name(Event::Gc));
            self.guard_nil(finalizer, Reason::ShapeMismatch).then_some(())?;
        }
        let shape = self
            .state
            .with_meta(shape, if metatable.seen.tag == Tag::Class { Meta::Index(real) } else { Meta::Fixed(real) });
        self.store_shape(table.bits, shape);
        Some(vec![table])
    }

    pub(super) fn class_literal(&mut self) -> Flow {
        let [function, object, class] = [0, 1, 2].map(|offset| self.register(self.pc.a + offset));
        let is_watched = class.seen.as_table().is_some_and(|class| class.shape.has(ShapeId::WATCHED));
        let result = match self.state.class_token(function.seen, object.seen, class.seen) {
            Some(token) if is_watched && (!self.is(Mark::Generic) || self.is_constant(class)) => {
                self.expect_same(function, Reason::CalleeChanged);
                self.expect_clear(object, ShapeId::HAS_META);
                self.expect_same(class, Reason::ShapeMismatch);
                self.constant(token)
            }
            _ => {
                let key = self.state.event_name(Event::Index);
                let real = self.state.class_literal(class.seen).ok();
                let real = real.filter(|real| real.shape.has(ShapeId::HAS_SLOTS)).ok_or(Halt::Interpret)?;
                let metatable = self.table_with(Layout::new(real.shape, 1, 1, 0));
                self.store_slot(metatable, key, SlotId::inline(0), class);
                // The interpreter might make a token after all, so this stands in for it.
                self.real(self.at(self.pc.a + 2)).set(real);
                crate::interp::count(self.state, self.state.stack.base, self.pc);
                (self.state.stack.pc, self.executed) = (self.pc.offset(1), Some(Ok(())));
                metatable
            }
        };
        self.set(self.pc.a + 2, result);
        Ok(())
    }

    fn start_traversal(&mut self, native: Gc<Native>, table: Sym, first: Value) -> Results {
        self.expect(table);
        Some(vec![self.constant(*native.upvalue(0)), table, self.constant(first)])
    }

    fn pairs(&mut self, native: Gc<Native>, table: Sym) -> Results {
        self.without(table, &[Event::Pairs])?;
        self.start_traversal(native, table, Value::NIL)
    }

    fn ipairs_step(&mut self, table: Sym, last: Sym) -> Results {
        let seen = last.seen.as_int()?.wrapping_add(1);
        self.expect(last);
        let next = self.b.binary_with(Binary::Add, last.bits, 1);
        let index = Sym { seen: seen.into(), ..self.typed(Tag::Int, next) };
        let mut holder = table;
        for _ in 0..MAX_CHAIN {
            let value = self.raw_item(holder, index);
            if !self.guard_nil(value, Reason::KeyPresence) {
                return Some(vec![index, value]);
            }
            let Some(handler) = self.metamethod(holder, Event::Index) else { return Some(vec![value]) };
            holder = self::table(&[handler])?;
        }
        None
    }

    /// At the end it gives one nil and not two, so its results must not be counted.
    fn next(&mut self, table: Sym, key: Option<Sym>) -> Results {
        let key = key.unwrap_or_else(|| self.constant(Value::NIL));
        self.state.next(table_of(table), key.seen).ok().filter(|_| self.pc.c != crate::bytecode::MULTI)?;
        self.expect(table);
        let last = offset_of!(State, last_position);
        let hint = self.load(Region::Volatile, Width::U64, Ref::STATE, last);
        let (position, results) = self.next_by_helper(table, key, hint, [Value::NIL; 2]);
        self.store(Region::Volatile, Width::U64, Ref::STATE, last, position);
        Some(results.to_vec())
    }

    fn insert(&mut self, table: Sym, args: &[Sym]) -> Results {
        let &[_, value] = args else { return None };
        self.without(table, &[Event::Len, Event::NewIndex])?;
        let length = self.array_length(table);
        let next = self.b.binary_with(Binary::Add, length, 1);
        let key = Sym { seen: (table_of(table).length() + 1).into(), ..self.typed(Tag::Int, next) };
        self.set_raw_item(table, key, value);
        Some(Vec::new())
    }

    fn remove(&mut self, table: Sym) -> Results {
        can_pop(table_of(table)).then(|| self.without(table, &[Event::Len])).flatten()?;
        let length = self.array_length(table);
        let last = self.load_item(table, length, Value::NIL);
        self.pop_item(table);
        Some(vec![last])
    }

    /// For a few items, with a guard on how many.
    fn unpack(&mut self, table: Sym, bounds: &[Sym]) -> Results {
        let real = Some(table_of(table)).filter(|_| !self.is(Mark::Generic))?;
        let first = bounds.first().map_or(Some(1), |first| first.seen.as_int())?;
        let last = bounds.get(1).map_or(Some(real.length()), |last| last.seen.as_int())?;
        ((1..=real.length()).contains(&first) && last <= real.length() && last < first + MAX_SPREAD).then_some(())?;
        self.without(table, &[Event::Len])?;
        let has_index = self.metamethod(table, Event::Index).is_some();
        for &bound in bounds.iter().take(2) {
            self.expect_same(bound, Reason::CountMismatch);
        }
        let length = self.array_length(table);
        self.guard_with(if bounds.len() < 2 { Cond::Eq } else { Cond::Ge }, length, last, Reason::CountMismatch);
        self.check_stack(self.at(self.pc.a) + MAX_SPREAD as i32).ok()?;
        let item = |index| {
            let (seen, index) = (real.get_int(index), self.b.int(index));
            let item = self.load_item(table, index, seen);
            (!has_index || !self.guard_nil(item, Reason::KeyPresence)).then_some(item)
        };
        (first..=last).map(item).collect()
    }
}
