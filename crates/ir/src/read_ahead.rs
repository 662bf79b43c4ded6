//! A transform of the module: takes back the promises that reading ahead breaks.
//!
//! A volatile load through a hidden address counts as synchronizing, as touching any memory, and as capturing
//! the pointer. LLVM infers a caller's attributes from its callees', so the function and all that call it,
//! directly or not, lose those attributes, in their headers and at their call sites. Dropping one is always
//! sound.
//!
//! ```text
//! define i64 @find(ptr readonly captures(none) %p) nounwind nosync memory(argmem: read)
//! define i64 @find(ptr %p) nounwind
//! ```
//!
//! It runs whenever a function enters the module, so no caller can forget it, and the order in which functions are
//! replaced does not matter. Attributes are carried text, and the transform edits that text by its place in the
//! source. The edits therefore also hold for a clone that was taken earlier and is put back later.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::carried::Edit;
use crate::syntax::{Cursor, Kind, Span};
use crate::{Function, FunctionId, Global, Module, Op, Opaque};

/// What the transform remembers, so that a new function costs only its own size and that of what it weakens.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadAhead {
    /// For each global, the functions that call it, or once did.
    callers: SecondaryMap<Global, Vec<FunctionId>>,
    is_weakened: SecondaryMap<Global, bool>,
    /// For each attribute group met so far, what a reference to it becomes, unless it can stay.
    groups: FxHashMap<u32, Option<Edit>>,
}

impl Module {
    /// Weakens a function that has just entered the module, and its callers, if it reads ahead or calls one that does.
    pub(crate) fn weaken_for_read_ahead(&mut self, id: FunctionId) {
        let definition = &self.definitions[id];
        let state = &mut self.read_ahead;
        let mut is_affected = definition.function.reads_ahead || state.is_weakened[definition.global];
        for callee in opaque_insts(&definition.function).filter_map(|call| call.target) {
            state.callers[callee].push(id);
            is_affected |= state.is_weakened[callee];
        }
        if !is_affected {
            return;
        }
        // The function that it replaces may have been weakened, but this one may have other calls.
        self.weaken_function(id);
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let global = self.definitions[id].global;
            if !self.read_ahead.is_weakened[global] {
                self.read_ahead.is_weakened[global] = true;
                self.weaken_function(id);
                pending.extend(&self.read_ahead.callers[global]);
            }
        }
    }

    fn weaken_function(&mut self, id: FunctionId) {
        let function = &mut self.definitions[id].function;
        for arg in function.args() {
            function[arg].readonly = false;
        }
        let mut sites = opaque_insts(function).map(|opaque| opaque.text).collect_vec();
        // A function that prints from its source also shows the attributes on its calls of intrinsics.
        sites.extend(&function.origin.calls);
        sites.extend(function.origin.header);
        let source = self.source.clone();
        for (span, group) in sites.into_iter().flat_map(|site| suspects(&source, site)) {
            match group.map_or(Some(Edit::Cut), |group| self.weaken_group(group)) {
                Some(Edit::Cut) => self.edits.add(with_spare_space(&source, span), Edit::Cut),
                Some(edit) => self.edits.add(span, edit),
                None => {}
            }
        }
    }

    /// What a reference to an attribute group becomes, unless it can stay. Other functions may share the group.
    fn weaken_group(&mut self, group: u32) -> Option<Edit> {
        *self.read_ahead.groups.entry(group).or_insert_with(|| {
            let old = self.groups.get(&group).map_or(&[][..], |span| span.of(&self.source));
            let new = without_suspects(old);
            if Cursor::new(&new, 0).kind() == Kind::End {
                Some(Edit::Cut)
            } else if new == old {
                None
            } else {
                Some(Edit::Group(self.edits.groups.push(new.trim_ascii_start().into())))
            }
        })
    }
}

fn opaque_insts(function: &Function) -> impl Iterator<Item = &Opaque> {
    function.all_insts().filter_map(|inst| match &function[inst].op {
        Op::Opaque(opaque) => Some(&**opaque),
        _ => None,
    })
}

#[rustfmt::skip]
fn is_broken(word: &[u8]) -> bool {
    matches!(
        word,
        b"nosync" | b"memory" | b"speculatable" | b"readnone" | b"readonly" | b"writeonly" | b"argmemonly"
            | b"inaccessiblememonly" | b"inaccessiblemem_or_argmemonly" | b"captures" | b"nocapture" | b"initializes"
    )
}

/// The broken attributes in a part of `text`, and the references to attribute groups, each with its number.
fn suspects(text: &[u8], part: Span) -> Vec<(Span, Option<u32>)> {
    let mut cursor = Cursor::new(text, part.start);
    let mut found = Vec::new();
    while cursor.kind() != Kind::End && cursor.start() < part.end {
        let first = cursor;
        let group = if first.kind() == Kind::Group { first.name().number() } else { None };
        cursor.advance();
        if group.is_some() || (is_broken(first.word()) && cursor.skip_arguments().is_ok()) {
            found.push((cursor.since(first.start()), group));
        }
    }
    found
}

fn without_suspects(text: &[u8]) -> Vec<u8> {
    let mut left = Vec::new();
    let mut copied = 0;
    for (span, _) in suspects(text, Span { start: 0, end: text.len() as u32 }) {
        let cut = with_spare_space(text, span).range();
        left.extend(&text[copied..cut.start]);
        copied = cut.end;
    }
    left.extend(&text[copied..]);
    left
}

/// `span` with the space before it, if cutting it alone would leave two spaces in a row.
fn with_spare_space(text: &[u8], span: Span) -> Span {
    let has_space_before = text[..span.start as usize].ends_with(b" ");
    let has_space_after = text.get(span.end as usize).is_none_or(u8::is_ascii_whitespace);
    Span { start: span.start - u32::from(has_space_before && has_space_after), ..span }
}
