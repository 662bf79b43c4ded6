//! The globals and constant tables that some programs use. Those of two modules correspond by name, and
//! each has the same address in every run.

use std::sync::Arc;

use lanefold_ir::{Global, Module, Scalar, Text};
use rustc_hash::FxHashMap;

use super::layout::Layout;
use crate::error::Stop;
use crate::lane::{Lane, Origin};

/// What an object holds before it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Whatever the input invents.
    Invented,
    Bytes(Arc<[u8]>),
    Uninitialized,
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub(crate) name: Text,
    pub(crate) size: Option<u64>,
    pub(crate) content: Content,
    pub(crate) is_constant: bool,
}

/// The first objects of every [`Memory`](super::Memory), in order.
pub(crate) struct Symbols {
    pub(crate) layout: Layout,
    /// Whether variables hold their initial values, as at the start of a program, or any values.
    is_at_start: bool,
    symbols: Vec<Symbol>,
    by_name: FxHashMap<Text, Vec<usize>>,
}

impl Symbols {
    pub(crate) fn new(layout: Layout, is_at_start: bool) -> Symbols {
        Symbols { layout, is_at_start, symbols: Vec::new(), by_name: FxHashMap::default() }
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Symbol> {
        self.symbols.iter()
    }

    /// Pointers to the symbols that may be written.
    pub(crate) fn variables(&self) -> impl Iterator<Item = Lane> {
        let indices = (0..self.symbols.len()).filter(|&index| !self.symbols[index].is_constant);
        indices.filter_map(|index| self.pointer(index).ok())
    }

    fn pointer(&self, index: usize) -> Result<Lane, Stop> {
        Ok(Lane::pointer(self.layout.middle(index)?, Origin(index as u32 + 1)))
    }

    pub(crate) fn global(&mut self, module: &Module, global: Global) -> Result<Lane, Stop> {
        let data = &module[global];
        let bytes =
            if data.is_constant || self.is_at_start { self.initializer(module, global)? } else { None };
        let content = match bytes {
            Some(bytes) => Content::Bytes(bytes.into()),
            None if self.is_at_start && data.function.is_none() => return Err(Stop::Unsupported),
            None => Content::Invented,
        };
        // An external array of unknown length is declared with none.
        let size = data.size.filter(|&size| size > 0);
        self.intern(Symbol { name: data.name.clone(), size, content, is_constant: data.is_constant })
    }

    /// The bytes that a variable starts with. Those of a table of arrays are the addresses that they have here.
    fn initializer(&mut self, module: &Module, global: Global) -> Result<Option<Vec<u8>>, Stop> {
        let Some(entries) = module.address_table(global) else { return Ok(module.initializer(global)) };
        let mut bytes = Vec::new();
        for entry in entries {
            let address = self.global(module, entry)?.address().to_le_bytes();
            let mut own = address[..self.layout.size_of(Scalar::Ptr) as usize].to_vec();
            if !self.layout.is_little_endian {
                own.reverse();
            }
            bytes.extend(own);
        }
        Ok(Some(bytes))
    }

    pub(crate) fn table(&mut self, bytes: Arc<[u8]>) -> Result<Lane, Stop> {
        let size = Some(bytes.len() as u64);
        self.intern(Symbol {
            name: b"table"[..].into(),
            size,
            content: Content::Bytes(bytes),
            is_constant: true,
        })
    }

    fn intern(&mut self, symbol: Symbol) -> Result<Lane, Stop> {
        // Constants that share a name but not their bytes stay apart, so that each side reads its own.
        let namesakes = self.by_name.get(&symbol.name).map_or(&[][..], |indices| indices);
        if let Some(&index) = namesakes.iter().find(|&&index| self.symbols[index].content == symbol.content) {
            return self.pointer(index);
        }
        if symbol.size > Some(self.layout.reach()) {
            return Err(Stop::MemoryLimit);
        }
        let pointer = self.pointer(self.symbols.len())?;
        self.by_name.entry(symbol.name.clone()).or_default().push(self.symbols.len());
        self.symbols.push(symbol);
        Ok(pointer)
    }
}
