//! The recipes for cycles through header phis. Each is computed as a whole, once its inputs are ready.

use lanefold_analysis::{Affine, Linear, Maps, Operator};
use lanefold_ir::{BinaryOp, Op};

use super::{OpRecipe, ValueId, WidenPhi};

/// Header phis, and the operations that lead from them to their own backedge values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CycleRecipe {
    /// Its phis, never none.
    pub phis: Vec<WidenPhi>,
    /// In the order of the source.
    pub(crate) operations: Vec<OpRecipe>,
    /// The first phi's next value, before `last_step`.
    pub(crate) result: ValueId,
    pub(crate) last_step: Option<LastStep>,
    /// Whether the loop reads its running values, so that it has one for every lane.
    pub(crate) is_observed: bool,
}

/// The last step of a cycle, which commutes with the rest and so can wait until a result is needed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LastStep {
    /// It keeps the low bits, and fills the rest with the sign or with zeros.
    Narrow { bits: u32, is_signed: bool },
    /// It takes the unsigned minimum with an invariant. The additions before it then saturate.
    Cap(ValueId),
}

impl CycleRecipe {
    /// Its first phi.
    pub fn phi(&self) -> WidenPhi {
        self.phis[0]
    }

    /// The operations between the phis and `result`.
    pub(crate) fn links(&self) -> &[OpRecipe] {
        if self.last_step.is_none() {
            return &self.operations;
        }
        &self.operations[..self.operations.partition_point(|link| link.result <= self.result)]
    }

    /// The operation that gives one of its values. Their ids follow the order of the source.
    pub(crate) fn operation(&self, value: ValueId) -> Option<&OpRecipe> {
        let at = self.operations.binary_search_by_key(&value, |operation| operation.result).ok()?;
        Some(&self.operations[at])
    }

    pub(crate) fn holds(&self, value: ValueId) -> bool {
        self.operation(value).is_some() || self.phis.iter().any(|phi| phi.value == value)
    }

    /// The operands from outside it, once per use.
    pub fn inputs(&self) -> impl Iterator<Item = ValueId> + '_ {
        let operands = self.operations.iter().flat_map(|operation| operation.operands.iter().copied());
        operands.filter(|&operand| !self.holds(operand))
    }

    /// The term of a cycle that is just `x = x op term`.
    pub(crate) fn only_term(&self) -> Option<ValueId> {
        match &self.operations[..] {
            [only] if only.op != Op::Binary(BinaryOp::Sub) => self.inputs().next(),
            _ => None,
        }
    }
}

/// `x = x op term`, for an associative operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoldRecipe {
    /// The cycle.
    pub cycle: CycleRecipe,
    /// The operator.
    pub operator: Operator,
}

/// `a += x; b += a`, without `b`, which is a reduction of its own.
#[derive(Clone, Debug)]
pub struct SumOfSumsRecipe {
    pub(crate) cycle: CycleRecipe,
    /// The phi of `b`.
    pub(crate) outer: ValueId,
    /// The one value of the cycle that is added to `b`: its phi or its result.
    pub(crate) added: ValueId,
}

/// `x = a * x + b`.
#[derive(Clone, Debug)]
pub struct LinearRecipe {
    pub(crate) cycle: CycleRecipe,
    pub(crate) linear: Linear,
}

/// `x = f(x)`, for maps that compose.
#[derive(Clone, Debug)]
pub struct ComposedRecipe {
    pub(crate) cycle: CycleRecipe,
    pub(crate) maps: Maps,
}

/// `x = mask ? x + step : x`.
#[derive(Clone, Debug)]
pub struct CounterRecipe {
    pub(crate) cycle: CycleRecipe,
    pub(crate) mask: ValueId,
    /// In bytes for a pointer.
    pub(crate) step: i128,
    /// The phi as it is in a vector's first lane, for the accesses that follow it.
    pub(crate) in_first_lane: ValueId,
}

/// Argmin or argmax. The cycle's first phi keeps the best candidate, and the others change when it does.
#[derive(Clone, Debug)]
pub struct ExtremumRecipe {
    pub(crate) cycle: CycleRecipe,
    pub(crate) operator: Operator,
    pub(crate) candidate: ValueId,
    /// The comparison of the candidate with the best so far under which it wins. It is false for NaN.
    pub(crate) wins: Op,
    /// Whether the last of equal candidates wins, and not the first.
    pub(crate) takes_ties: bool,
    /// Whether the scalar loop lets NaN win, and so differs if it meets one. Such a loop only reads.
    pub(crate) lets_nan_win: bool,
    /// Masks that must each have this value too, outermost first.
    pub(crate) guards: Vec<(ValueId, bool)>,
    /// For each phi but the first, what it becomes on a win.
    pub(crate) followers: Vec<Follower>,
}

/// What travels with the best candidate.
#[derive(Clone, Debug)]
pub(crate) enum Follower {
    Value(ValueId),
    /// A load that can wait until the last winner is known.
    Load {
        address: Affine,
        align: u32,
    },
}

/// See [`OutlineRecipe::Idiom`](super::OutlineRecipe::Idiom).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IdiomRecipe {
    /// The cycle.
    pub cycle: CycleRecipe,
    /// The name of the idiom.
    pub name: &'static str,
    /// The operands that its classifier picked out.
    pub inputs: Vec<ValueId>,
}
