//! A module: its source text, the functions read from it, and an index of everything else.

use std::ops::Index;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::carried::Edits;
use crate::flags::Dialect;
use crate::read_ahead::ReadAhead;
use crate::syntax::Span;
use crate::type_table::TypeTable;
use crate::{Effects, Function, Global, Inst, MetaId, Op, Text, Type};

/// A function of a module that has a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

/// A variable, function or alias.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GlobalData {
    /// Its name, without `@` or quotes.
    pub name: Text,
    /// The bytes that a variable is known to have.
    pub size: Option<u64>,
    /// The alignment of its address.
    pub align: u32,
    /// Whether it is `constant`.
    pub is_constant: bool,
    /// Whether it is a real variable, which overlaps no other: not a function, an alias or `extern_weak`.
    pub is_distinct: bool,
    /// The body, if it is a function that has one.
    pub function: Option<FunctionId>,
    /// Whether it is a function whose result is `noalias`, as `malloc`'s is.
    pub returns_noalias: bool,
    pub(crate) is_numbered: bool,
    pub(crate) param_count: usize,
    /// The type of an initializer that linking cannot replace, and where it starts.
    pub(crate) initializer: Option<(Type, u32)>,
    /// A function's `declare` or `define`, up to the end of its attributes.
    pub(crate) header: Option<Span>,
}

impl GlobalData {
    /// Whether it has no more than [`size`](Self::size) bytes. What another module defines or may replace can be longer.
    pub fn has_exact_size(&self) -> bool {
        self.initializer.is_some()
    }

    pub(crate) fn new(name: Text) -> GlobalData {
        GlobalData {
            name,
            size: None,
            align: 1,
            is_constant: false,
            is_distinct: false,
            function: None,
            returns_noalias: false,
            is_numbered: false,
            param_count: 0,
            initializer: None,
            header: None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) function: Function,
    pub(crate) global: Global,
    /// Its place in the source, unless it was added.
    pub(crate) span: Option<Span>,
    pub(crate) is_rewritten: bool,
}

/// An LLVM module. The default one is empty and has 64-bit pointers.
///
/// Types, globals and metadata are ids into one module, so a function belongs to the module that it was
/// read from or built for, and to its clones.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) source: Arc<Vec<u8>>,
    pub(crate) triple: Option<String>,
    /// The newest flags that the source has, and so that whoever reads the output is known to take.
    pub(crate) dialect: Dialect,
    pub(crate) types: TypeTable,
    pub(crate) globals: PrimaryMap<Global, GlobalData>,
    pub(crate) global_ids: FxHashMap<Text, Global>,
    pub(crate) definitions: PrimaryMap<FunctionId, Definition>,
    /// Metadata nodes by number.
    pub(crate) nodes: Arc<FxHashMap<u32, MetaId>>,
    /// The braces of attribute groups by number.
    pub(crate) groups: FxHashMap<u32, Span>,
    pub(crate) edits: Edits,
    pub(crate) read_ahead: ReadAhead,
}

impl Module {
    /// The text that it was parsed from.
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// The functions that have a body, in order.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        self.definitions.keys()
    }

    /// The function with a body that has this name, given without `@` or quotes.
    pub fn find_function(&self, name: &[u8]) -> Option<FunctionId> {
        match self.global_ids.get(name) {
            Some(&global) => self[global].function,
            None => self.functions().find(|&id| self[id].name() == name),
        }
    }

    /// Puts `function` in place of another. It then prints from its instructions, not from the source.
    ///
    /// If it [reads ahead](Function::note_read_ahead), it and its callers lose the attributes that rule that out.
    pub fn replace_function(&mut self, id: FunctionId, function: Function) {
        let definition = &mut self.definitions[id];
        definition.function = function;
        definition.is_rewritten = true;
        self.weaken_for_read_ahead(id);
    }

    /// Adds a function, which prints last. Its name must be new to the module.
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        let name = Text::from(function.name());
        let global = self.globals.push(GlobalData::new(name.clone()));
        self.global_ids.insert(name, global);
        self.define(Definition { function, global, span: None, is_rewritten: true })
    }

    pub(crate) fn define(&mut self, definition: Definition) -> FunctionId {
        self.globals[definition.global].function = Some(self.definitions.next_key());
        let id = self.definitions.push(definition);
        self.weaken_for_read_ahead(id);
        id
    }

    /// Every variable, function and alias, in order.
    pub fn globals(&self) -> impl ExactSizeIterator<Item = Global> + use<> {
        self.globals.keys()
    }

    /// Whether a function may be entered again before it returns: it lacks `norecurse`, and calls more than intrinsics.
    pub fn may_recurse(&self, function: &Function) -> bool {
        let is_call = |inst: Inst| match &function[inst].op {
            Op::Opaque(opaque) => match opaque.target {
                Some(target) => !self[target].name.starts_with(b"llvm."),
                None => opaque.effects == Effects::all(),
            },
            _ => false,
        };
        !function.attributes().no_recurse && function.all_insts().any(is_call)
    }

    /// The `target triple`.
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self) -> u32 {
        self.types.target.pointer(0).bits
    }

    /// Whether the least significant byte comes first.
    pub fn is_little_endian(&self) -> bool {
        self.types.target.is_little_endian
    }

    /// The bytes that a store of a type may write, unless it has no fixed size.
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        Some(self.types.layout(ty)?.size)
    }

    /// The distance between neighbours in an array of a type, unless it has no fixed size.
    pub fn alloc_size(&self, ty: Type) -> Option<u64> {
        self.types.stride(ty)
    }

    /// The ABI alignment of a type, unless it has no fixed size.
    pub fn align_of(&self, ty: Type) -> Option<u32> {
        Some(self.types.layout(ty)?.align)
    }
}

impl Index<FunctionId> for Module {
    type Output = Function;
    fn index(&self, id: FunctionId) -> &Function {
        &self.definitions[id].function
    }
}

impl Index<Global> for Module {
    type Output = GlobalData;
    fn index(&self, global: Global) -> &GlobalData {
        &self.globals[global]
    }
}
