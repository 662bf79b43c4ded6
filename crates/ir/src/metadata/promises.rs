//! The metadata that promises something about the result of a load or a call.

use itertools::Itertools;

use super::Attachment;
use crate::{Meta, MetaId, Module, Promise};

impl Module {
    pub(crate) fn metadata_promises(&self, meta: &Meta) -> Vec<Promise> {
        meta.attachments().filter_map(|(kind, node)| self.metadata_promise(kind, node)).collect()
    }

    fn metadata_promise(&self, kind: Attachment, node: MetaId) -> Option<Promise> {
        let number = || u64::try_from(self.operands(node).next()?.int()?.unsigned()).ok();
        Some(match kind.name(&self.source) {
            b"!noundef" => Promise::NoUndef,
            b"!nonnull" => Promise::NonNull,
            b"!dereferenceable" => Promise::Dereferenceable(number()?),
            b"!dereferenceable_or_null" => Promise::DereferenceableOrNull(number()?),
            b"!align" => Promise::Align(number()?.try_into().ok()?),
            b"!nofpclass" => Promise::NoFpClass(number()?.try_into().ok()?),
            b"!range" => {
                let ends = self.operands(node).map(|item| item.int()).collect::<Option<Vec<_>>>()?;
                Promise::Range(ends.into_iter().tuples().collect())
            }
            _ => return None,
        })
    }
}
