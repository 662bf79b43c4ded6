//! Combines the counts of a loop's countable exits into one trip count, and lists the exits that depend on data.
//!
//! It also collects the assumptions on which the count and the loop's affine formulas rely, such as that no counter wraps.

use itertools::Itertools;
use lanefold_ir::{Block, Int, IntPredicate, Value};
use rustc_hash::FxBuildHasher;

use crate::scope::Scope;
use crate::{Affine, Assumption, Claim, Evolution, Expr, Exprs, NoWrap};

/// How many iterations a loop runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Iterations {
    /// The backedges taken before any countable exit is. At least as wide as a pointer.
    pub backedges: Expr,
    /// Whether any exit is countable. If none is, `backedges` only limits how far a vector loop goes.
    pub is_bounded: bool,
    /// Whether the one exit is a countable one at the latch, so that every iteration runs whole.
    pub is_exact: bool,
    /// The blocks whose exits depend on data.
    pub searches: Vec<Block>,
    /// For those that are countable in part, the one condition that is not, and the value that keeps the loop going.
    pub(crate) residues: Vec<(Block, Value, bool)>,
    pub(crate) assumptions: Vec<Assumption>,
}

impl Iterations {
    pub(crate) fn new(scope: Scope<'_>, evolution: &mut Evolution<'_>) -> Iterations {
        let pointer_bits = scope.module.pointer_bits();
        let mut counts = Vec::new();
        let mut searches = Vec::new();
        let mut residues = Vec::new();
        for block in scope.exiting().unique_with_hasher(FxBuildHasher) {
            let whole = evolution.exit_count(block).map(|exit| (exit, None));
            let found =
                whole.or_else(|| evolution.exit_bound(block).map(|(exit, residue)| (exit, Some(residue))));
            let usable = found.filter(|(exit, _)| {
                let holds = conditions(evolution, &exit.needs, exit.count);
                !holds.iter().chain(&exit.requires).any(|&holds| is_false(&evolution.exprs, holds))
            });
            searches.extend(usable.as_ref().is_none_or(|(_, residue)| residue.is_some()).then_some(block));
            if let Some((exit, residue)) = usable {
                counts.push(exit);
                residues.extend(residue.map(|(condition, stays)| (block, condition, stays)));
            }
        }
        let exprs = &mut evolution.exprs;
        let bits = counts.iter().map(|exit| exprs.bits(exit.count)).fold(pointer_bits, u32::max);
        let is_only_exit = scope.exiting().all_equal() && searches.is_empty();
        let most = counts.iter().map(|exit| exprs.unsigned_range(exit.count).1).min().unwrap_or(0);
        let widened = counts.iter().map(|exit| {
            // The count of an exit that is never reached may be poison.
            let count = if is_only_exit { exit.count } else { exprs.freeze(exit.count) };
            exprs.resize(count, bits)
        });
        let least = widened.collect_vec().into_iter().reduce(|a, b| exprs.umin(a, b));
        // Freezing forgets a count's range, which is worth keeping when it is short.
        let cap = (!is_only_exit && most <= u32::MAX.into()).then(|| exprs.int(Int::new(bits, most as i128)));
        let least = least.map(|least| cap.map_or(least, |cap| exprs.umin(least, cap)));
        let backedges = least.unwrap_or_else(|| exprs.int(Int::new(bits, 1 << (pointer_bits * 3 / 4))));
        let is_exact = searches.is_empty() && scope.exiting().dedup().eq([scope.latch]);
        let mut iterations = Iterations {
            backedges,
            is_bounded: least.is_some(),
            is_exact,
            searches,
            residues,
            assumptions: Vec::new(),
        };
        for exit in counts {
            for &holds in &exit.requires {
                iterations.assume(&evolution.exprs, Claim::NoWrap, holds);
            }
            for holds in conditions(evolution, &exit.needs, backedges) {
                iterations.assume(&evolution.exprs, Claim::NoWrap, holds);
            }
        }
        iterations
    }

    /// Takes on what `affine` relies on, unless that is known to be false.
    pub(crate) fn accept(&mut self, evolution: &mut Evolution<'_>, affine: Affine) -> Option<Affine> {
        self.accept_until(evolution, affine, self.backedges)
    }

    /// The same for an address, which need not hold in a last iteration that only the scalar loop runs.
    pub(crate) fn accept_address(&mut self, evolution: &mut Evolution<'_>, affine: Affine) -> Option<Affine> {
        if self.is_exact || affine.needs.is_empty() {
            return self.accept(evolution, affine);
        }
        let exprs = &mut evolution.exprs;
        let one = exprs.int(Int::new(exprs.bits(self.backedges), 1));
        let whole = exprs.umax(self.backedges, one);
        let last = exprs.sub(whole, one);
        self.accept_until(evolution, affine, last)
    }

    fn accept_until(&mut self, evolution: &mut Evolution<'_>, affine: Affine, last: Expr) -> Option<Affine> {
        let conditions = conditions(evolution, &affine.needs, last);
        let is_hopeless = conditions.iter().any(|&holds| is_false(&evolution.exprs, holds));
        if is_hopeless || !self.is_bounded && !conditions.is_empty() {
            return None;
        }
        for holds in conditions {
            self.assume(&evolution.exprs, Claim::NoWrap, holds);
        }
        Some(affine)
    }

    /// Assumes that fewer than `limit` backedges are taken.
    pub(crate) fn assume_below(&mut self, exprs: &mut Exprs, limit: i128) {
        let limit = exprs.int(Int::new(exprs.bits(self.backedges), limit));
        let holds = exprs.icmp(IntPredicate::Ult, self.backedges, limit);
        self.assume(exprs, Claim::NoWrap, holds);
    }

    pub(crate) fn assume(&mut self, exprs: &Exprs, claim: Claim, holds: Expr) {
        let assumption = Assumption::always(claim, holds);
        if exprs.as_int(holds).is_none_or(Int::is_zero) && !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }
}

fn conditions(evolution: &mut Evolution<'_>, needs: &[NoWrap], last: Expr) -> Vec<Expr> {
    needs.iter().map(|&need| evolution.holds(need, last)).collect()
}

pub(crate) fn is_false(exprs: &Exprs, condition: Expr) -> bool {
    exprs.as_int(condition).is_some_and(Int::is_zero)
}
