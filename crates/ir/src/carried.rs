//! What a function keeps of its source text. It never changes after parsing, so clones share it.

use cranelift_entity::SecondaryMap;

use crate::syntax::Span;
use crate::{Arg, Block, Flags, Global, Inst, Type};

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

/// Text that may hold attributes: a call, with the function that it names, or a header.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) text: Span,
    pub(crate) target: Option<Global>,
}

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
    pub(crate) calls: Vec<Site>,
    pub(crate) records: Vec<Record>,
    pub(crate) record_holes: Vec<(Span, Type)>,
}
