//! Whether the iterations of an outer loop can run in lockstep, which is what moving it innermost means.
//!
//! The outer loop's body is cut into [`Piece`]s such that every iteration passes through them in the same way.
//! In lockstep, many iterations run one piece before any runs the next. A [`Nest`] exists only if that keeps
//! every dependence through memory, given the conditions that it `requires`.

mod accesses;
mod dependence;
mod pieces;
mod profit;

use lanefold_ir::{Block, Function, Inst, Module, Value};
use rustc_hash::FxHashMap;

use crate::{Evolution, Expr, Exprs, FunctionInfo, Loop};
pub use pieces::{Piece, PieceEnd};

/// A larger nest is not analysed, which bounds the cost of comparing its accesses in pairs.
const MAX_INSTRUCTIONS: usize = 512;

/// Why the iterations of an outer loop cannot run in lockstep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NestError {
    /// The nest is too large, or is not two deep.
    #[error("the loop is not a small nest of two levels")]
    Shape,
    /// A loop does not leave from its latch alone, after a count that is known before the outer loop.
    #[error("a loop's trip count is not known before the outer loop")]
    Uncountable {
        /// That loop's header.
        header: Block,
    },
    /// A branch sends different outer iterations past different inner loops.
    #[error("outer iterations take different paths to an inner loop")]
    Divergent {
        /// The block where they part or meet.
        block: Block,
    },
    /// An instruction has an effect other than a plain load or store.
    #[error("an instruction has an effect that cannot be reordered")]
    Effect {
        /// The instruction.
        inst: Inst,
    },
    /// Two accesses that may overlap would change order.
    #[error("two accesses that may overlap would change order")]
    Dependence {
        /// The access of the earlier outer iteration.
        earlier: Inst,
        /// The access of the later one.
        later: Inst,
    },
}

/// A header phi whose value is `start + k * step` in iteration `k` of its own loop.
#[derive(Clone, Copy, Debug)]
pub struct NestInduction {
    /// Its value on entering that loop.
    pub start: Value,
    /// Its step, in bytes for a pointer. It is the same throughout the nest.
    pub step: Expr,
}

/// An outer loop whose iterations can run in lockstep. Every expression can be computed before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Nest {
    /// The arena of its expressions.
    pub exprs: Exprs,
    /// How often the outer loop takes its backedge.
    pub count: Expr,
    /// The outer loop's body, in an order that respects every path.
    pub pieces: Vec<Piece>,
    /// The inductions of the outer loop, and of each inner loop that is a piece of its own.
    pub inductions: FxHashMap<Inst, NestInduction>,
    /// The `i1` conditions to check first. None is poison.
    pub requires: Vec<Expr>,
    /// Whether neighbouring outer iterations reach memory that lies far apart, within a piece that repeats.
    pub is_strided: bool,
}

/// An inner loop.
struct Inner<'a> {
    evolution: Evolution<'a>,
    /// The backedge count in its own arena, and in the outer loop's.
    own_count: Expr,
    count: Expr,
    /// Whether the outer loop moves inside it.
    is_swapped: bool,
}

struct Analysis<'a> {
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    outer: Evolution<'a>,
    count: Expr,
    inners: Vec<Inner<'a>>,
    requires: Vec<Expr>,
}

impl Nest {
    /// The most inner loops that a nest may have.
    pub const MAX_INNER_LOOPS: usize = 8;

    /// Analyses a canonical loop with canonical inner loops. Those that gain from it become pieces of their
    /// own, or all if none does; the others stay whole inside a piece.
    ///
    /// # Errors
    ///
    /// If the nest has another shape, or lockstep might change what it does.
    pub fn new(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        outer: Loop,
    ) -> Result<Nest, NestError> {
        let mut analysis = Analysis::new(module, function, info, outer)?;
        let gains: Vec<_> = (0..analysis.inners.len()).map(|inner| analysis.gains(inner)).collect();
        for (inner, &gain) in analysis.inners.iter_mut().zip(&gains) {
            inner.is_swapped = gain || !gains.contains(&true);
        }
        let pieces = analysis.pieces()?;
        analysis.check_dependences(&pieces)?;
        let inductions = analysis.inductions();
        let is_strided = analysis.is_strided();
        let Analysis { outer: Evolution { mut exprs, .. }, count, requires, .. } = analysis;
        let requires = requires.into_iter().map(|condition| exprs.freeze(condition)).collect();
        Ok(Nest { exprs, count, pieces, inductions, requires, is_strided })
    }

    /// Whether some inner loop is strided or serial, and would not be with the outer loop inside it.
    /// The loops need not be canonical.
    pub fn is_promising(module: &Module, function: &Function, info: &FunctionInfo, outer: Loop) -> bool {
        Analysis::new(module, function, info, outer)
            .is_ok_and(|mut analysis| (0..analysis.inners.len()).any(|inner| analysis.gains(inner)))
    }
}

impl<'a> Analysis<'a> {
    fn new(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        id: Loop,
    ) -> Result<Self, NestError> {
        let loops = &info.loops;
        let children = info.loops.children(id);
        if !(1..=Nest::MAX_INNER_LOOPS).contains(&children.len())
            || children.iter().any(|&child| !loops.children(child).is_empty())
            || loops.blocks(id).iter().flat_map(|&block| function.insts(block)).count() > MAX_INSTRUCTIONS
        {
            return Err(NestError::Shape);
        }
        let evolution = |id| Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let uncountable = |id| NestError::Uncountable { header: loops.header(id) };
        let mut outer = evolution(id);
        let (count, conditions) = outer.whole_count().ok_or(uncountable(id))?;
        let mut analysis =
            Analysis { module, function, info, outer, count, inners: Vec::new(), requires: Vec::new() };
        analysis.require(conditions).ok_or(uncountable(id))?;
        for &child in children {
            analysis.add_inner(evolution(child)).ok_or(uncountable(child))?;
        }
        Ok(analysis)
    }

    fn add_inner(&mut self, mut evolution: Evolution<'a>) -> Option<()> {
        let (own_count, conditions) = evolution.whole_count()?;
        let mut lift = |e| self.outer.lift_fixed(&mut evolution.exprs, e);
        let count = lift(own_count)?;
        let conditions = conditions.into_iter().map(lift).collect::<Option<_>>()?;
        self.inners.push(Inner { evolution, own_count, count, is_swapped: false });
        self.require(conditions)
    }

    /// Adds runtime checks, unless one is sure to fail.
    fn require(&mut self, conditions: Vec<Expr>) -> Option<()> {
        let exprs = &self.outer.exprs;
        if conditions.iter().any(|&condition| exprs.is_zero(condition)) {
            return None;
        }
        self.requires.extend(conditions.into_iter().filter(|&condition| exprs.as_int(condition).is_none()));
        Some(())
    }

    /// The position of the inner loop that holds a block.
    fn inner_of(&self, block: Block) -> Option<usize> {
        self.inners.iter().position(|inner| self.info.loops.contains(inner.evolution.id, block))
    }

    fn inductions(&mut self) -> FxHashMap<Inst, NestInduction> {
        let mut inductions: FxHashMap<_, _> = self.outer.plain_inductions().into_iter().collect();
        for Inner { evolution, .. } in self.inners.iter_mut().filter(|inner| inner.is_swapped) {
            for (phi, NestInduction { start, step }) in evolution.plain_inductions() {
                let step = self.outer.lift_fixed(&mut evolution.exprs, step);
                inductions.extend(step.map(|step| (phi, NestInduction { start, step })));
            }
        }
        inductions
    }
}

impl Evolution<'_> {
    /// The header phis that are affine with no assumption.
    fn plain_inductions(&mut self) -> Vec<(Inst, NestInduction)> {
        let phis = self.function.phis(self.info.loops.header(self.id));
        let induction = |phi: Inst| {
            let step = self.affine(phi.into()).filter(|affine| affine.needs.is_empty())?.step;
            Some((phi, NestInduction { start: self.header_phi(phi)?.0, step }))
        };
        phis.filter_map(induction).collect()
    }
}
