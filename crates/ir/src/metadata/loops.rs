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
}

impl Module {
    /// The hints on the branch that closes a loop.
    pub fn loop_hints(&self, meta: &Meta) -> LoopHints {
        let mut hints = LoopHints { is_vectorized: meta.is_vectorized, ..LoopHints::default() };
        for property in self.loop_properties(meta) {
            let (name, value) = self.property(property);
            let value =
                value.and_then(|value| value.int()).and_then(|int| u32::try_from(int.unsigned()).ok());
            let (is_on, count) = (value != Some(0), value.filter(|&count| count > 0));
            match property_name(&name) {
                b"isvectorized" => hints.is_vectorized |= is_on,
                b"vectorize.enable" => hints.enable = Some(is_on),
                b"disable_nonforced" => hints.enable = hints.enable.or(Some(false)),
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
        let is_spent = |name: &[u8]| {
            name.starts_with(b"vectorize.")
                || name.starts_with(b"interleave.")
                || name == b"isvectorized"
                || name == b"unroll.runtime.disable" && !meta.is_fallback
        };
        let operands = meta.get(Attachment::Loop).into_iter().flat_map(|node| self.operands(node).skip(1));
        let properties = operands.filter_map(|item| item.node());
        properties.filter(move |&node| {
            !(meta.is_vectorized && is_spent(property_name(&self.operands(node).next())))
        })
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
