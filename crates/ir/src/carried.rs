//! Source text that is carried through: what a function keeps of it, and the edits that a module has made to it.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::syntax::Span;
use crate::{Arg, Block, Flags, Inst, Text, Type};

/// The function attributes that lanefold reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// `"target-cpu"`.
    pub target_cpu: Option<String>,
    /// `"target-features"`.
    pub target_features: Option<String>,
    /// `"tune-cpu"`.
    pub tune_cpu: Option<String>,
    /// `"prefer-vector-width"`, in bits.
    pub prefer_vector_width: Option<u32>,
    /// `"min-legal-vector-width"`, in bits.
    pub min_legal_vector_width: Option<u32>,
    /// `"use-soft-float"`.
    pub soft_float: bool,
    /// `optsize` or `minsize`.
    pub optimize_for_size: bool,
    /// `cold`, from the source or from a profile.
    pub cold: bool,
    /// `optnone`, or the function must not be rewritten: it has a `blockaddress` taken, its module has
    /// `uselistorder` directives, or its pointers are wider than their indices.
    pub no_optimize: bool,
    /// Any `sanitize_*`.
    pub sanitized: bool,
    /// `norecurse`.
    pub(crate) no_recurse: bool,
    /// `strictfp`.
    pub strict_fp: bool,
    /// `noimplicitfloat`.
    pub no_implicit_float: bool,
    /// `mustprogress` or `willreturn`.
    pub must_progress: bool,
    /// The fast-math flags that `"no-nans-fp-math"` and its like grant to every operation.
    pub float_flags: Flags,
}

/// A piece of an opaque instruction's text that stands for its next operand, or its next block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hole {
    Operand(Span),
    Block(Span),
}

/// A debug record, or a call of `llvm.dbg.*`.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) text: Span,
    /// The instruction that it stood before, and that instruction's block.
    pub(crate) anchor: Inst,
    pub(crate) block: Block,
    /// Its part of [`Origin::record_holes`], and of the function's debug values.
    pub(crate) holes: std::ops::Range<u32>,
}

/// What a function keeps of its source. It never changes after parsing, so clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub(crate) attributes: Attributes,
    /// From `define` to the opening brace, unless the function was built.
    pub(crate) header: Option<Span>,
    pub(crate) arg_numbers: SecondaryMap<Arg, Option<u32>>,
    pub(crate) block_numbers: SecondaryMap<Block, Option<u32>>,
    pub(crate) inst_numbers: SecondaryMap<Inst, Option<u32>>,
    /// The terminator that each block had. Parsed instructions have ids in the order of the source.
    pub(crate) terminators: SecondaryMap<Block, Option<Inst>>,
    /// The text of every call, whether it is carried or understood.
    pub(crate) calls: Vec<Span>,
    pub(crate) records: Vec<Record>,
    pub(crate) record_holes: Vec<(Span, Type)>,
}

/// An attribute group that the source lacks. The printer gives it a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct NewGroup(u32);
entity_impl!(NewGroup, "group");

/// What takes the place of a piece of the source.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Edit {
    /// Nothing.
    Cut,
    /// A reference to an attribute group.
    Group(NewGroup),
}

/// Changes to a module's carried text. They hold wherever that text prints, in a rewritten function or not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    /// By where they start. No two overlap.
    pieces: BTreeMap<u32, (Span, Edit)>,
    /// What stands between the braces of each new group.
    pub(crate) groups: PrimaryMap<NewGroup, Text>,
}

impl Edits {
    pub(crate) fn add(&mut self, span: Span, edit: Edit) {
        self.pieces.insert(span.start, (span, edit));
    }

    /// The edits that start in `start..end`, in order.
    pub(crate) fn within(&self, start: u32, end: u32) -> impl Iterator<Item = (Span, Edit)> {
        self.pieces.range(start..end).map(|(_, &piece)| piece)
    }
}
