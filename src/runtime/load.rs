//! Loading: from a compiled chunk to prototypes, each with its own copy of the code and with real strings in it.

use super::function::{Declaration, Profile};
use super::{Closure, Counters, Gc, Header, Pc, Proto, Result, Site, State, Str, Table, Value, Visibility};
use crate::bytecode::{Capture, Chunk, DATA_TEMPLATES, Dumps, Function, Instr, Op, Operand, StringId, Workshop};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What is kept from one load to the next.
#[derive(Default)]
pub struct Loader {
    pub workshop: Workshop,
    pub dumps: Dumps,
    /// The index of each function's profile. A chunk that is loaded again adds to the same counts.
    profiled: FxHashMap<*const Function, usize>,
}

impl State {
    /// Makes the function that runs `chunk`. Its first upvalue is `environment`, and any others are nil.
    pub fn load(
        &mut self,
        chunk: impl Into<Rc<Chunk>>,
        environment: Value,
        visibility: Visibility,
    ) -> Result<Gc<Closure>> {
        let mut chunk = chunk.into();
        let strings = self.new_table(0, 0);
        strings.set_list(&mut self.heap, 1, (0..chunk.strings.count()).map(|_| false.into()))?;
        let upvalues = chunk.main.upvalues.iter().map(|_| self.new_declaration(1)).collect();
        let code = match Rc::get_mut(&mut chunk).and_then(|chunk| Rc::get_mut(&mut chunk.main)) {
            Some(main) => main.code.take_copy(),
            None => chunk.main.code[..].into(),
        };
        let proto = self.instantiate(chunk.main.clone(), code, &chunk, strings, upvalues, visibility)?;
        self.heap.charge(proto.chunk_size());
        environment.as_table().map(|table| self.earns_watching(table));
        Ok(self.new_closure(proto, |state, index| state.new_cell(if index == 0 { environment } else { Value::NIL })))
    }

    fn new_declaration(&mut self, cells: u8) -> Rc<Declaration> {
        self.declarations += 1;
        Rc::new(Declaration { id: self.declarations, cells: cells.into(), mutable: false.into() })
    }

    #[inline]
    pub(super) fn constant(&mut self, chunk: &Chunk, strings: Gc<Table>, id: StringId) -> Result<Gc<Str>> {
        if let Some(string) = strings.get_int(i64::from(id) + 1).as_str() {
            return Ok(string);
        }
        let string = self.new_string(&chunk.strings[id as usize])?;
        strings.set_int(&mut self.heap, i64::from(id) + 1, string.into())?;
        Ok(string)
    }

    fn instantiate(
        &mut self,
        function: Rc<Function>,
        mut code: Box<[Instr]>,
        chunk: &Rc<Chunk>,
        strings: Gc<Table>,
        upvalues: Box<[Rc<Declaration>]>,
        visibility: Visibility,
    ) -> Result<Gc<Proto>> {
        self.bytecodes_loaded += code.len() as u64;
        for instr in &mut code {
            match instr.op {
                Op::Enter | Op::EnterVararg | Op::EnterLibrary => {
                    (instr.d, instr.k) = (self.hot.calls, self.hot.unlinked_call)
                }
                op if op.is_call() => instr.k = self.hot.unlinked_return,
                op if op.is_back_edge() => instr.k = self.hot.loops as u64,
                op if op.operands()[4] == Operand::Str => {
                    instr.k = self.constant(chunk, strings, instr.k as StringId)?.bits()
                }
                _ => {}
            }
        }
        let captured: Box<[_]> = function.captured.iter().map(|_| self.new_declaration(0)).collect();
        let children = function.children.iter().map(|child| {
            let declarations = child.upvalues.iter().map(|upvalue| match upvalue.source {
                Capture::Local { variable, .. } => captured[variable as usize].clone(),
                Capture::Upvalue(index) => upvalues[index as usize].clone(),
            });
            self.instantiate(child.clone(), child.code[..].into(), chunk, strings, declarations.collect(), visibility)
        });
        let children = children.collect::<Result<_>>()?;
        let (header, chunk, code) = (Header::default(), chunk.clone(), Box::into_raw(code).cast());
        let sites = function.templates.iter().map(|_| None).collect();
        let proto = Proto {
            header,
            visibility,
            closures: 0,
            code,
            function,
            chunk,
            strings,
            children,
            upvalues,
            captured,
            sites,
            counters: Counters::NONE,
            last_run: (code as u64).into(),
        };
        let proto = self.heap.new_boxed(proto, 0);
        self.give_counts(proto);
        self.observer.iter().for_each(|observer| observer.note_loaded(proto));
        self.heap.charge(proto.size());
        Ok(proto)
    }

    /// Has the interpreter count instructions from now on, in the functions that are loaded already too.
    pub fn start_counting(&mut self) {
        self.profiles = Some(Vec::new());
        self.loader.profiled.clear();
        let protos: Vec<_> = self.heap.boxed().iter().filter_map(|object| object.as_proto()).collect();
        protos.into_iter().for_each(|proto| self.give_counts(proto));
    }

    fn give_counts(&mut self, mut proto: Gc<Proto>) {
        if let Some(profiles) = self.profiles.as_mut().filter(|_| proto.visibility == Visibility::Script) {
            let index = *self.loader.profiled.entry(Rc::as_ptr(&proto.function)).or_insert_with(|| {
                let (chunk, function) = (proto.chunk.clone(), proto.function.clone());
                profiles.push(Profile { counts: vec![0.into(); function.code.len()].into(), chunk, function });
                profiles.len() - 1
            });
            proto.counters = Counters::new(proto.pc(0), &profiles[index].counts);
        }
    }

    /// The site of the `NewTable` at `pc`, whose `k` then holds its address.
    pub fn site(&mut self, mut proto: Gc<Proto>, mut pc: Pc) -> Result<Gc<Site>> {
        let index = pc.d as usize;
        if proto.sites[index].is_none() {
            let (function, chunk) = (proto.function.clone(), proto.chunk.clone());
            let template = &function.templates[index];
            let fields: Result<Vec<_>> =
                template.fields.iter().map(|&id| self.constant(&chunk, proto.strings, id)).collect();
            let slack = function.templates.len() < DATA_TEMPLATES;
            proto.sites[index] = Some(Box::new(Site::new(self, fields?.into_iter(), template.items as usize, slack)));
        }
        pc.k = proto.sites[index].as_deref_mut().map_or(0, |site| &raw mut *site as u64);
        Ok(Gc::from_bits(pc.k))
    }
}
