//! The properties in a latch's `!llvm.loop`.

use super::{Attachment, Item};
use crate::{Meta, MetaId, Module};

/// What `!llvm.loop` asks of a vectorizer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopHints {
    /// `llvm.loop.isvectorized`.
    pub is_vectorized: bool,
    /// `llvm.loop.vectorize.enable`, or else `false` under `llvm.loop.disable_nonforced`.
    pub enable: Option<bool>,
    /// `llvm.loop.vectorize.width`, unless it is 0.
    pub width: Option<u32>,
    /// `llvm.loop.interleave.count`, unless it is 0.
    pub interleave: Option<u32>,
    /// `llvm.loop.vectorize.predicate.enable`.
    pub predicate: Option<bool>,
    /// `llvm.loop.mustprogress`.
    pub must_progress: bool,
    /// `llvm.loop.unroll.disable`, or an `llvm.loop.unroll.count` of 1.
    pub forbids_unrolling: bool,
    /// `llvm.loop.distribute.enable`.
    pub distribute: Option<bool>,
    /// `llvm.loop.disable_nonforced`: no transform may restructure the loop unless a hint asks for it.
    pub only_forced: bool,
}

impl LoopHints {
    /// Whether the loop asks for vector code. As in LLVM, its float reductions may then be reordered.
    pub fn allows_reordering(&self) -> bool {
        self.enable.unwrap_or(self.width > Some(1))
    }
}

impl Module {
    /// The hints on the branch that closes a loop.
    pub fn loop_hints(&self, meta: &Meta) -> LoopHints {
        let mut hints = LoopHints { is_vectorized: meta.is_vectorized, ..LoopHints::default() };
        for property in self.loop_properties(meta) {
            let (name, value) = self.property(property);
            let value =
                value.and_then(|value| value.int()).and_then(|int| u32::try_from(int.unsigned()).ok());
            let is_on = value != Some(0);
            let count = value.filter(|&count| count > 0);
            match property_name(&name) {
                b"isvectorized" => hints.is_vectorized |= is_on,
                b"vectorize.enable" => hints.enable = Some(is_on),
                b"disable_nonforced" => {
                    hints.enable = hints.enable.or(Some(false));
                    hints.only_forced = true;
                }
                b"unroll.disable" => hints.forbids_unrolling = true,
                b"unroll.count" => hints.forbids_unrolling |= count == Some(1),
                b"distribute.enable" => hints.distribute = Some(is_on),
                b"vectorize.width" => hints.width = count,
                b"interleave.count" => hints.interleave = count,
                b"vectorize.predicate.enable" => hints.predicate = Some(is_on),
                b"mustprogress" => hints.must_progress = true,
                _ => {}
            }
        }
        hints
    }

    /// The properties that a loop has from the source. Vectorizing it uses up or replaces some.
    pub(crate) fn loop_properties(&self, meta: &Meta) -> impl Iterator<Item = MetaId> {
        let mut lists = self.follow_ups(meta);
        let is_replaced = !lists.is_empty();
        if !is_replaced {
            lists.extend(meta.get(Attachment::Loop));
        }
        let is_spent = move |name: &[u8]| {
            name.starts_with(b"vectorize.")
                || name.starts_with(b"interleave.")
                || name == b"isvectorized"
                || name == b"unroll.runtime.disable" && !meta.is_fallback && !is_replaced
        };
        lists.into_iter().flat_map(|list| self.listed_properties(list)).filter(move |&node| {
            !(meta.is_vectorized && is_spent(property_name(&self.operands(node).next())))
        })
    }

    /// The lists of properties that the source gives to a loop for after it is vectorized.
    pub(crate) fn follow_ups(&self, meta: &Meta) -> Vec<MetaId> {
        let Some(node) = meta.get(Attachment::Loop).filter(|_| meta.is_vectorized) else { return Vec::new() };
        let own: &[u8] =
            if meta.is_remainder { b"vectorize.followup_epilogue" } else { b"vectorize.followup_vectorized" };
        let applies = |&property: &MetaId| {
            [b"vectorize.followup_all", own].contains(&property_name(&self.operands(property).next()))
        };
        self.listed_properties(node).filter(applies).collect()
    }

    /// The properties in a loop's node, which opens with itself, or in a follow-up, which opens with its name.
    fn listed_properties(&self, list: MetaId) -> impl Iterator<Item = MetaId> {
        self.operands(list).skip(1).filter_map(|item| item.node())
    }

    /// The first two operands of a property.
    fn property(&self, node: MetaId) -> (Option<Item<'_>>, Option<Item<'_>>) {
        let mut operands = self.operands(node);
        (operands.next(), operands.next())
    }
}

fn property_name<'a>(name: &'a Option<Item<'_>>) -> &'a [u8] {
    name.as_ref().and_then(|name| name.text()?.strip_prefix(b"llvm.loop.")).unwrap_or_default()
}
