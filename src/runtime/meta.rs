//! Metatables: finding a metamethod, and choosing how a table's shape will name its metatable.

use super::{Assumption, Error, Gc, Header, Meta, Result, ShapeId, State, Str, Table, Tag, Value};
use crate::bytecode::Arith;
use std::borrow::Cow;

/// This many tables of one shape are watched as soon as they become a metatable or a class. The rest must be used
/// three times first: a script that makes a metatable for each object must not get a shape for each.
const EAGER_PROMOTIONS: u32 = 16;
/// After this many, a watched table keeps its metatable out of its shape, where changing it drops no trace.
const MAX_META_CHANGES: u32 = 4;

macro_rules! events {
    ($($event:ident $name:literal)*) => {
        /// The keys of a metatable that mean something.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Event { $($event),* }

        impl Event {
            pub const NAMES: &[&str] = &[$($name),*];
            pub const ALL: &[Event] = &[$(Event::$event),*];
        }
    };
}

events! {
    Index "__index" NewIndex "__newindex" Call "__call" Close "__close" Gc "__gc" Mode "__mode" Name "__name"
    Len "__len" Eq "__eq" Lt "__lt" Le "__le" Concat "__concat" Negate "__unm" Complement "__bnot"
    Add "__add" Sub "__sub" Mul "__mul" Mod "__mod" Pow "__pow" Div "__div" FloorDiv "__idiv"
    And "__band" Or "__bor" Xor "__bxor" Shl "__shl" Shr "__shr"
    Metatable "__metatable" ToString "__tostring" Pairs "__pairs"
}

impl From<Arith> for Event {
    fn from(op: Arith) -> Event {
        use Event::*;
        [Add, Sub, Mul, Mod, Pow, Div, FloorDiv, And, Or, Xor, Shl, Shr][op as usize]
    }
}

/// The tag whose metatable a value shares with all others of its type.
pub fn type_tag(tag: Tag) -> Tag {
    match tag {
        Tag::True => Tag::False,
        Tag::Float => Tag::Int,
        Tag::Native => Tag::Function,
        Tag::Cursor => Tag::Nil,
        tag => tag,
    }
}

impl State {
    #[inline(always)]
    pub fn event_name(&self, event: Event) -> Gc<Str> {
        self.event_names[event as usize]
    }

    /// Called with every short string before it first becomes a key.
    #[inline(always)]
    pub(super) fn note_key(&mut self, key: Gc<Str>) {
        if key.is_event()
            && let Some(&event) = Event::ALL.iter().find(|&&event| self.event_name(event) == key)
            && !self.is_in_use(event)
        {
            self.events_in_use |= 1 << event as u32;
            self.break_assumption(Assumption::Unused(event));
        }
    }

    /// Most scripts never mention most metamethods, and then no metatable need be asked for them.
    #[inline(always)]
    pub fn is_in_use(&self, event: Event) -> bool {
        self.events_in_use & 1 << event as u32 != 0
    }

    /// What stands for the metatable of `value`, without making one.
    #[inline]
    pub fn meta_of(&self, value: Value) -> Meta {
        let metatable = if let Some(table) = value.as_table() {
            match self.shapes[table.shape].meta {
                Meta::PerTable => table.extra.metatable,
                meta => return meta,
            }
        } else if let Some(userdata) = value.as_userdata() {
            userdata.metatable
        } else {
            self.type_metatables[type_tag(value.tag) as usize]
        };
        metatable.map_or(Meta::None, Meta::Fixed)
    }

    /// The metamethod of `value` for `event`, or nil.
    #[inline]
    pub fn metamethod(&mut self, value: Value, event: Event) -> Value {
        match self.meta_of(value) {
            Meta::Fixed(metatable) => self.handler_in(metatable, event),
            Meta::Index(class) if event == Event::Index => class.into(),
            _ => Value::NIL,
        }
    }

    #[inline]
    fn handler_in(&mut self, metatable: Gc<Table>, event: Event) -> Value {
        let bit = 1 << event as u32;
        if self.shapes[metatable.shape].watched.as_ref().is_some_and(|watched| watched.absent_events & bit != 0) {
            return Value::NIL;
        }
        let handler = self.raw_get_field(metatable, self.event_name(event));
        if let Some(watched) = self.shapes[metatable.shape].watched.as_mut().filter(|_| handler.is_nil()) {
            watched.absent_events |= bit;
        }
        handler
    }

    /// Whether `table` has no metamethod for `event`.
    #[inline(always)]
    pub fn lacks(&mut self, table: Gc<Table>, event: Event) -> bool {
        !table.shape.has(ShapeId::HAS_META) || !self.is_in_use(event) || self.metamethod(table.into(), event).is_nil()
    }

    /// Whether the shape alone shows that its tables lack a metamethod other than `__index`.
    pub fn surely_lacks(&mut self, shape: ShapeId, event: Event) -> bool {
        match self.shapes[shape].meta {
            Meta::None | Meta::Index(_) => true,
            Meta::Fixed(metatable) => self.handler_in(metatable, event).is_nil(),
            Meta::PerTable => false,
        }
    }

    /// The metatable of `value`, made now if it was left unmade.
    pub fn metatable(&mut self, value: Value) -> Result<Option<Gc<Table>>> {
        match (self.meta_of(value), value.as_table()) {
            (Meta::Index(class), Some(table)) => {
                let metatable = self.class_literal(class.into())?;
                self.set_own_metatable(table, Some(metatable))?;
                Ok(Some(metatable))
            }
            (meta, _) => Ok(meta.table()),
        }
    }

    /// Makes `{__index = class}`.
    pub fn class_literal(&mut self, class: Value) -> Result<Gc<Table>> {
        let metatable = self.new_table(1, 0);
        self.raw_set_field(metatable, self.event_name(Event::Index), class)?;
        Ok(metatable)
    }

    /// Counts a use of `table` as a metatable or a class, and says whether it is now watched.
    #[inline]
    pub fn earns_watching(&mut self, mut table: Gc<Table>) -> bool {
        if table.shape.has(ShapeId::WATCHED) {
            return true;
        } else if table.header.flags & (2 * Table::USE) == 0 && !self.promotes_eagerly(table.shape) {
            table.header.flags += if self.shapes.counts_use() { Table::USE } else { 0 };
            return false;
        }
        self.shapes.has_room() && {
            self.watch(table);
            true
        }
    }

    pub fn promotes_eagerly(&self, shape: ShapeId) -> bool {
        self.shapes[shape].promotions < EAGER_PROMOTIONS
    }

    fn set_meta(&mut self, mut table: Gc<Table>, meta: Meta) {
        let shape = &mut self.shapes[table.shape];
        if shape.meta == meta {
            return;
        } else if let Some(watched) = &mut shape.watched {
            watched.meta_changes += 1;
            if std::mem::take(&mut watched.cached) {
                self.fields.expire();
            }
            self.break_assumption(Assumption::Layout(table.shape.index()));
        }
        table.shape = self.with_meta(table.shape, meta);
    }

    fn set_own_metatable(&mut self, table: Gc<Table>, metatable: Option<Gc<Table>>) -> Result<()> {
        table.own_extra(&mut self.heap, 0)?.metatable = metatable;
        self.heap.barrier(table.into(), metatable.into());
        self.set_meta(table, Meta::PerTable);
        Ok(())
    }

    /// Sets the metatable of any value. `metatable` is nil, a table, or a token from `ClassLiteral`.
    pub fn set_metatable(&mut self, value: Value, metatable: Value) -> Result<()> {
        if let Some(table) = value.as_table() {
            let changes = self.shapes[table.shape].watched.as_ref().map_or(0, |watched| watched.meta_changes);
            match metatable.as_table() {
                None if changes > MAX_META_CHANGES && metatable.tag == Tag::Class => {
                    let metatable = self.class_literal(Value::new(Tag::Table, metatable.bits))?;
                    self.set_own_metatable(table, Some(metatable))?
                }
                own if changes > MAX_META_CHANGES => self.set_own_metatable(table, own)?,
                Some(metatable) if self.earns_watching(metatable) => self.set_meta(table, Meta::Fixed(metatable)),
                own @ Some(_) => self.set_own_metatable(table, own)?,
                None if metatable.is_nil() => self.set_meta(table, Meta::None),
                None if metatable.tag == Tag::Class => self.set_meta(table, Meta::Index(Gc::from_bits(metatable.bits))),
                None => return Err(Error::runtime("a metatable is a table or nil")),
            }
        } else {
            metatable.as_table().inspect(|&metatable| self.watch(metatable));
            let Some(mut userdata) = value.as_userdata() else {
                let assumption = Assumption::TypeMetatable(type_tag(value.tag));
                self.varying_metatables[type_tag(value.tag) as usize] |= self.assumptions.holds(assumption);
                self.break_assumption(assumption);
                self.type_metatables[type_tag(value.tag) as usize] = metatable.as_table();
                self.fields.expire();
                return Ok(());
            };
            userdata.metatable = metatable.as_table();
            self.heap.barrier(value, metatable);
        }
        if metatable.as_table().is_some_and(|metatable| !self.handler_in(metatable, Event::Gc).is_nil())
            && let Some(mut header) = value.header().filter(|header| header.flags & Header::FINALIZE == 0)
        {
            header.flags |= Header::FINALIZE;
            self.finalizers.waiting.push(value);
        }
        Ok(())
    }

    /// The type of `value` as error messages name it, which heeds `__name`.
    pub fn type_name(&mut self, value: Value) -> Cow<'static, str> {
        let has_own = matches!(value.tag, Tag::Table | Tag::Userdata);
        let name = has_own.then(|| self.metamethod(value, Event::Name).as_str()).flatten();
        name.map_or(value.type_name().into(), |name| name.to_text().into())
    }
}
