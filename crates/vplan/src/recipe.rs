//! Recipes. Each gives at most one value, and its id is that value.
//!
//! A recipe's [`RecipeKind`] says exactly what it computes. Its [`Role`] only says why it is there.

use cranelift_entity::entity_impl;
use lanefold_ir::{Constant, Effects, Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::VpBlock;

/// A recipe of a [`Plan`](crate::Plan), and the value that it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecipeId(u32);
entity_impl!(RecipeId, "recipe");

/// What a header phi carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PhiKind {
    /// The number of the iteration in the first lane.
    Canonical,
    /// A vector of an induction's values.
    Induction,
    /// The previous vector of a value, for a splice. A scalar start goes into the last lane.
    Recurrence,
    /// Partial results, or one running scalar.
    Reduction,
    /// The previous vector of a scan's results.
    Scan,
}

/// What a recipe computes. Operands are listed in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RecipeKind {
    /// A value from before the loop. It stands in no block.
    LiveIn(Value),
    /// A constant, which a vector type repeats in every lane if it is a scalar. It stands in no block.
    Constant(Constant),
    /// What each branch to its block passes.
    Parameter,
    /// `[start, backedge]`. When unrolled, a phi that is `per_part` is copied, and any other is handed from each
    /// part to the next.
    HeaderPhi {
        /// What it carries.
        kind: PhiKind,
        /// Whether each unrolled part has its own.
        per_part: bool,
    },
    /// One IR operation, on operands of just the types that it takes.
    Op(Op),
    /// One scalar operation per lane, in order. A vector operand gives its lane, and a scalar itself.
    Replicate(Op),
    /// The same, in the lanes of a mask, which is the last operand. A pass turns it into a replicate region.
    MaskedReplicate(Op),
    /// The address of a stack slot of this type and alignment, whose contents never matter.
    Scratch(Type, u32),
    /// `[scalar]` in every lane.
    Broadcast,
    /// `[lanes...]` as a vector.
    Pack,
    /// `[vector, indices]`: lane `i` is `vector[indices[i]]`, or poison if that is out of range.
    Permute,
    /// `[earlier, current]`: `current` delayed by this many lanes, which come from the end of `earlier`.
    ///
    /// ```text
    /// splice 1 of <a b c d>, <e f g h>  =  <d e f g>
    /// ```
    Splice(u32),
    /// `[parts...]` end to end. Until the loop is unrolled, one operand stands for all its parts.
    JoinParts,
    /// `[vector]`: as the start of a phi that is `per_part`, a slice for each part. Unrolling removes it.
    SplitParts,
    /// `[mask]`: opens a region. For a vector mask it is a replicate region, which runs once per active lane; for a
    /// scalar, it runs if that is true.
    BranchOnMask,
    /// Closes the innermost open region.
    EndRegion,
    /// `[value]`, right after a replicate region: the value in the lanes that ran, and poison in the others.
    PredicatedPhi,
    /// `[condition, arguments...]`: leaves for a block if the condition holds, and goes on otherwise.
    BranchOnCond(VpBlock),
    /// `[index, end]`: ends a loop region, and goes to this block when the two are equal.
    BranchOnCount(VpBlock),
    /// `[arguments...]`: goes to a block.
    Jump(VpBlock),
    /// `[values...]`: goes to the scalar loop, with a value for each phi of its header.
    Resume,
    /// `[values...]`: goes to the loop's exit block, with a value for each of its phis.
    Exit,
    /// Opens an inner loop, which is taken to run this often. Its phis follow, and then its test.
    BeginLoop(u32),
    /// `[start, backedge]`, right after the beginning of an inner loop.
    InnerPhi,
    /// `[condition]`: leaves the inner loop unless the condition holds. What comes before this can be read after the loop.
    While,
    /// Goes back to the beginning of the innermost open loop.
    EndLoop,
}

/// Why a recipe is there. The dump prints it, and some passes look for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It stands for its instruction.
    Instruction,
    /// A load that stands for its instruction, from memory that the loop never writes.
    StableLoad,
    /// It stands for a phi that merges control flow.
    Blend,
    /// Bookkeeping of the plan's own.
    Emit,
    /// An affine value, lane by lane.
    ScalarSteps,
    /// The address of a wide access.
    VectorPointer,
    /// The wide access of an interleave group, or one of its shuffles.
    Interleave,
    /// It folds a vector into a scalar, inside the loop.
    Reduce,
    /// It folds a vector into one with fewer or narrower lanes.
    PartialReduce,
    /// It turns a cycle's vectors into its scalar value, after the loop.
    Result,
    /// A step of a scan.
    Scan,
    /// A step of a linear recurrence.
    Linear,
    /// A step of an argmin or argmax.
    Extremum,
    /// A step of a find-last reduction.
    FindLast,
    /// A step of a compressing store or an expanding load.
    Compress,
    /// The test of an exit that depends on data.
    Search,
    /// One lane of a cycle that keeps its order.
    Serial,
    /// A row of a tile, or one of the shuffles between its rows and its columns.
    Transpose,
}

/// A sequence of recipes that back ends match as a whole, or a call that is one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fusion {
    /// `reduce.add` of extended bytes: `psadbw` against zero, or `uaddlv`.
    ByteSum,
    /// The sum of the absolute differences of extended bytes: `psadbw`.
    AbsoluteDifferences,
    /// Products of 16-bit factors, with each even lane added to the next: `pmaddwd`.
    PairedProducts,
    /// A call of an intrinsic that runs like one multiplication.
    Multiply,
    /// A call of `vpcompress`.
    Compress,
    /// A call of `pshufb` or `tbl`.
    ByteShuffle,
    /// A call of `vpermb` or `vpermi2b`.
    BytePermutation,
    /// An access at a constant place of a stack slot, which is kept in registers.
    Promoted,
}

/// One step of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recipe {
    /// What it computes.
    pub kind: RecipeKind,
    /// The type of its value.
    pub ty: Type,
    /// Its operands.
    pub operands: SmallVec<[RecipeId; 3]>,
    /// The flags of the operation.
    pub flags: Flags,
    /// Why it is there.
    pub role: Role,
    /// The instruction that it stands for or serves, whose source location it keeps.
    pub origin: Option<Inst>,
    /// The instruction that a back end makes of it and its neighbours, if their strategy knows of one.
    pub(crate) fusion: Option<Fusion>,
}

impl Recipe {
    /// A recipe with no flags and no origin.
    pub fn new(kind: RecipeKind, ty: Type, operands: &[RecipeId]) -> Recipe {
        Recipe {
            kind,
            ty,
            operands: operands.into(),
            flags: Flags::empty(),
            role: Role::Emit,
            origin: None,
            fusion: None,
        }
    }

    /// Whether it is a phi that each unrolled part has to itself.
    pub(crate) fn is_per_part(&self) -> bool {
        matches!(self.kind, RecipeKind::HeaderPhi { per_part: true, .. })
    }

    /// Whether it is an end, a phi or the test of an inner loop.
    pub(crate) fn shapes_an_inner_loop(&self) -> bool {
        use RecipeKind::*;
        matches!(self.kind, BeginLoop(_) | InnerPhi | While | EndLoop)
    }

    /// The IR operation, if it is exactly one.
    pub fn op(&self) -> Option<&Op> {
        if let RecipeKind::Op(op) = &self.kind { Some(op) } else { None }
    }

    /// The block that it may go to, and what it passes there.
    pub fn edge(&self) -> Option<(VpBlock, &[RecipeId])> {
        match self.kind {
            RecipeKind::BranchOnCond(to) => Some((to, self.operands.get(1..)?)),
            RecipeKind::BranchOnCount(to) => Some((to, &[])),
            RecipeKind::Jump(to) => Some((to, &self.operands)),
            _ => None,
        }
    }

    /// Whether nothing in its block can run after it.
    pub fn is_terminator(&self) -> bool {
        matches!(
            self.kind,
            RecipeKind::BranchOnCount(_) | RecipeKind::Jump(_) | RecipeKind::Resume | RecipeKind::Exit
        )
    }

    /// Whether it holds the value of its origin, and so goes by that name.
    pub fn is_named(&self) -> bool {
        self.origin.is_some() && matches!(self.role, Role::Instruction | Role::StableLoad | Role::Blend)
    }

    /// The worst that it may do besides giving a value.
    pub fn effects(&self) -> Effects {
        use RecipeKind::*;
        match &self.kind {
            Op(op) | Replicate(op) | MaskedReplicate(op) => op.effects(),
            LiveIn(_) | Constant(_) | Scratch(..) | Broadcast | Pack | Permute | Splice(_) | JoinParts
            | SplitParts => Effects::empty(),
            PredicatedPhi => Effects::TRAPS,
            Parameter
            | HeaderPhi { .. }
            | BranchOnMask
            | EndRegion
            | BeginLoop(_)
            | InnerPhi
            | While
            | EndLoop
            | BranchOnCond(_)
            | BranchOnCount(_)
            | Jump(_)
            | Resume
            | Exit => Effects::PINNED,
        }
    }
}
