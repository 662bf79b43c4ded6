//! The parser. A first pass skims the file and notes where each item stands, so that the second can read
//! types, signatures and bodies with every name already known. Recursion follows only the nesting of types
//! and constants, which is limited.

mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod index;
mod instructions;
mod locals;
mod memory;
mod rare;
mod types;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::attributes::{AttributeSet, Facts};
use crate::builtin::Builtin;
use crate::flags::Dialect;
use crate::limits::{MAX_NESTING, MAX_SOURCE_BYTES};
use crate::syntax::{Cursor, Name, Parsed, Span, fail};
use crate::{Gep, Global, Module, ParseError, Type};

impl Module {
    /// Parses and verifies LLVM IR text, of any version from 14 to 22.
    pub fn parse(source: impl Into<Vec<u8>>) -> Result<Module, ParseError> {
        let source = Arc::new(source.into());
        let module = Module { source: source.clone(), dialect: Dialect::Llvm14, ..Module::default() };
        let parsed = match source.len() {
            0..=MAX_SOURCE_BYTES => Parser::new(&source, module).run(),
            _ => fail(Span::default(), "this file is larger than the limit of 2 GiB"),
        };
        parsed.or_else(|error| check_is_text(&source).and(Err(error))).map_err(|error| error.locate(&source))
    }

    /// Where the text starts, after any byte-order mark.
    pub(crate) fn text_start(&self) -> u32 {
        if self.source.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }
    }
}

/// Gives a better cause than the first bad token for a file that is not text at all.
fn check_is_text(source: &[u8]) -> Parsed<()> {
    let message = match source {
        [b'B', b'C', 0xC0, 0xDE, ..] | [0xDE, 0xC0, 0x17, 0x0B, ..] => {
            "this is LLVM bitcode; `llvm-dis` turns it into text"
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "this file is in UTF-16; save it as UTF-8",
        _ if source.iter().take(64).any(|&byte| byte == 0) => "this is a binary file, not LLVM IR text",
        _ => return Ok(()),
    };
    fail(Span::default(), message)
}

/// What a declaration says about calls of a function.
#[derive(Clone, Debug, Default)]
struct Callee {
    facts: Facts,
    builtin: Option<Builtin>,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    module: Module,
    named_types: FxHashMap<Name<'a>, Type>,
    globals: FxHashMap<Name<'a>, Global>,
    callees: SecondaryMap<Global, Callee>,
    groups: FxHashMap<u32, AttributeSet>,
    geps: FxHashSet<Arc<Gep>>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(source: &'a [u8], module: Module) -> Parser<'a> {
        Parser {
            cursor: Cursor::new(source, module.text_start()),
            module,
            named_types: FxHashMap::default(),
            globals: FxHashMap::default(),
            callees: SecondaryMap::new(),
            groups: FxHashMap::default(),
            geps: FxHashSet::default(),
            depth: 0,
        }
    }

    fn run(mut self) -> Parsed<Module> {
        let index = self.index()?;
        self.named_types(&index.types)?;
        let mut headers = vec![];
        for &(global, at) in &index.globals {
            self.seek(at);
            headers.extend(self.global(global)?);
        }
        let pinned = self.functions_with_block_addresses();
        let pointer = self.module.types.target.pointer(0);
        let all_pinned = index.orders_uses || pointer.bits != pointer.index_bits;
        for (mut header, &end) in headers.into_iter().zip(&index.body_ends) {
            header.attributes.no_optimize |= all_pinned || pinned.contains(header.global);
            let definition = self.define(header, end)?;
            self.module.define(definition);
        }
        self.check_is_complete(&index)?;
        Ok(self.module)
    }

    fn seek(&mut self, at: u32) {
        self.cursor = Cursor::new(self.cursor.source, at);
    }

    fn too_deep<T>(&self, span: Span) -> Parsed<T> {
        fail(span, format!("this contains itself, or nests deeper than the limit of {MAX_NESTING} levels"))
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth > MAX_NESTING {
            return self.too_deep(self.cursor.token.span);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn undefined<T>(&self, span: Span) -> Parsed<T> {
        fail(span, format!("{} is not defined", self.cursor.quote(span)))
    }

    fn redefined<T>(&self, span: Span) -> Parsed<T> {
        fail(span, format!("{} is defined twice", self.cursor.quote(span)))
    }
}
