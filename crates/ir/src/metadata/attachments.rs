//! The metadata of one instruction. `!dbg` and `!tbaa` are held in place, so that most allocate nothing.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;

use crate::syntax::Span;
use crate::{Int, MetaId, Module};

/// The kind of an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attachment {
    Dbg,
    Tbaa,
    AliasScope,
    NoAlias,
    Range,
    Loop,
    Prof,
    /// Any other, by the place of its name.
    Other(Span),
}

impl Attachment {
    const KNOWN: [(Attachment, &[u8]); 7] = [
        (Attachment::Dbg, b"!dbg"),
        (Attachment::Tbaa, b"!tbaa"),
        (Attachment::AliasScope, b"!alias.scope"),
        (Attachment::NoAlias, b"!noalias"),
        (Attachment::Range, b"!range"),
        (Attachment::Loop, b"!llvm.loop"),
        (Attachment::Prof, b"!prof"),
    ];

    pub(crate) fn named(name: Span, source: &[u8]) -> Attachment {
        let known = Self::KNOWN.iter().find(|(_, known)| *known == name.of(source));
        known.map_or(Attachment::Other(name), |&(kind, _)| kind)
    }

    pub(crate) fn name(self, source: &[u8]) -> &[u8] {
        match self {
            Attachment::Other(name) => name.of(source),
            _ => Self::KNOWN.iter().find(|(kind, _)| *kind == self).map_or(&[], |(_, name)| name),
        }
    }
}

/// The metadata attached to an instruction, and its place in the source text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    pub(crate) span: Span,
    pub(crate) is_vectorized: bool,
    /// Whether a vectorized loop may still run long, and so is worth unrolling.
    pub(crate) is_fallback: bool,
    /// Whether a vectorized loop is the scalar one that runs what the vector loop leaves.
    pub(crate) is_remainder: bool,
    pub(crate) is_unpredictable: bool,
    is_readable: bool,
    is_seldom_left: bool,
    dbg: PackedOption<MetaId>,
    tbaa: PackedOption<MetaId>,
    rest: Option<Arc<Vec<(Attachment, MetaId)>>>,
}

impl Meta {
    pub(crate) fn attach(&mut self, kind: Attachment, node: MetaId) {
        match kind {
            Attachment::Dbg => self.dbg = node.into(),
            Attachment::Tbaa => self.tbaa = node.into(),
            _ => Arc::make_mut(self.rest.get_or_insert_default()).push((kind, node)),
        }
    }

    pub(crate) fn attachments(&self) -> impl DoubleEndedIterator<Item = (Attachment, MetaId)> + '_ {
        let held = [(Attachment::Dbg, self.dbg), (Attachment::Tbaa, self.tbaa)];
        let held = held.into_iter().filter_map(|(kind, node)| Some((kind, node.expand()?)));
        held.chain(self.rest.iter().flat_map(|rest| rest.iter().copied()))
    }

    /// The node of a kind. Of several, the last counts.
    pub(crate) fn get(&self, kind: Attachment) -> Option<MetaId> {
        self.attachments().rev().find_map(|(found, node)| (found == kind).then_some(node))
    }

    /// Only the source location: what a new instruction inherits from the one that it stands for.
    pub fn location(&self) -> Meta {
        Meta { span: self.span, dbg: self.dbg, ..Meta::default() }
    }

    /// The location and `!tbaa`: what a widened or moved access of the same memory keeps.
    pub fn for_access(&self) -> Meta {
        Meta { tbaa: self.tbaa, ..self.location() }
    }

    /// What an instruction keeps when it leaves its guard: the location and what it says of aliasing, but no
    /// promise about its value, such as `!noundef`, `!range` or `!nonnull`.
    pub fn speculated(&self) -> Meta {
        let mut kept = self.for_access();
        for (kind, node) in self.attachments() {
            if matches!(kind, Attachment::AliasScope | Attachment::NoAlias) {
                kept.attach(kind, node);
            }
        }
        kept
    }

    /// The same, for the latch of a loop that is never to be vectorized again. It prints a fresh `!llvm.loop`
    /// that has the old properties, less the vectorizer's hints, and `llvm.loop.isvectorized`. Follow-up properties,
    /// if the loop has any, take the place of the old ones.
    pub fn vectorized(&self) -> Meta {
        Meta { is_vectorized: true, is_fallback: false, is_remainder: false, ..self.clone() }
    }

    /// Like [`vectorized`](Self::vectorized), for the scalar loop that runs what the vector loop leaves.
    pub fn remainder(&self) -> Meta {
        Meta { is_remainder: true, ..self.vectorized() }
    }

    /// Like [`remainder`](Self::remainder), for a loop that does all the work when a runtime check fails. LLVM
    /// stays free to unroll it.
    pub fn fallback(&self) -> Meta {
        Meta { is_fallback: true, ..self.remainder() }
    }

    /// The same, for a `select` that LLVM is not to turn into a branch. It prints `!unpredictable`.
    pub fn unpredictable(&self) -> Meta {
        Meta { is_unpredictable: true, ..self.clone() }
    }

    /// The same, for a load whose memory can be read in every iteration up to its loop's count, even if the loop leaves
    /// sooner. This is never printed.
    pub fn readable(&self) -> Meta {
        Meta { is_readable: true, ..self.clone() }
    }

    /// Whether it was made [`readable`](Self::readable).
    pub fn is_readable(&self) -> bool {
        self.is_readable
    }

    /// The same, for the latch of a loop whose exits on data are seldom taken. This is never printed.
    pub fn seldom_left(&self) -> Meta {
        Meta { is_seldom_left: true, ..self.clone() }
    }

    /// Whether it was made [`seldom_left`](Self::seldom_left).
    pub fn is_seldom_left(&self) -> bool {
        self.is_seldom_left
    }

    /// Takes `!llvm.loop` away, if it is there, and gives it with the location: what a loop's new latch gets.
    pub fn take_loop(&mut self) -> Option<Meta> {
        let node = self.get(Attachment::Loop);
        if node.is_none() && !self.is_vectorized {
            return None;
        }
        let is_vectorized = std::mem::take(&mut self.is_vectorized);
        let mut taken = Meta {
            is_vectorized,
            is_fallback: std::mem::take(&mut self.is_fallback),
            is_remainder: std::mem::take(&mut self.is_remainder),
            ..self.location()
        };
        if let (Some(node), Some(rest)) = (node, &mut self.rest) {
            taken.attach(Attachment::Loop, node);
            Arc::make_mut(rest).retain(|&(kind, _)| kind != Attachment::Loop);
        }
        Some(taken)
    }

    /// The bytes of the source that hold the instruction, or the one that it stands for.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.span.range()).filter(|range| !range.is_empty())
    }

    /// The access tag in `!tbaa`.
    pub fn tbaa(&self) -> Option<MetaId> {
        self.tbaa.expand()
    }

    /// The list of scopes in `!alias.scope`.
    pub fn alias_scope(&self) -> Option<MetaId> {
        self.get(Attachment::AliasScope)
    }

    /// The list of scopes in `!noalias`.
    pub fn noalias(&self) -> Option<MetaId> {
        self.get(Attachment::NoAlias)
    }

    /// `!range`, if it is one interval: from the first, wrapping, up to but not including the second.
    pub fn range(&self, module: &Module) -> Option<(Int, Int)> {
        let [low, high] = &module.items(self.get(Attachment::Range)?)[..] else { return None };
        low.int().zip(high.int()).filter(|(low, high)| low.bits() == high.bits() && low != high)
    }
}

impl Module {
    /// The `branch_weights` in `!prof`, one for each successor.
    pub fn branch_weights(&self, meta: &Meta) -> Option<Vec<u32>> {
        let items = self.items(meta.get(Attachment::Prof)?);
        let weights = items.iter().filter_map(|item| Some(item.int()?.unsigned() as u32));
        (items.first()?.text()? == b"branch_weights").then(|| weights.collect())
    }
}
