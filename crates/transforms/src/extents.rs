//! Checks, made before a loop, that two accesses never touch the same byte.

use itertools::Itertools;
use lanefold_analysis::{Affine, Expr, Exprs};
use lanefold_ir::{Int, IntPredicate, Type};

use crate::accesses::LoadOrStore;

/// The lowest address that an access touches in some iterations, and the bytes from there to the end of the highest.
pub(crate) type Extent = [Expr; 2];

/// The extents of a counted loop's accesses, and the conditions gathered so far.
#[derive(Clone)]
pub(crate) struct Extents {
    /// The loop's backedges, as wide as an address.
    pub(crate) last: Expr,
    /// What `last` and the extents rest on, and what else was required.
    conditions: Vec<Expr>,
}

impl Extents {
    /// Takes what [`Evolution::whole_count`](lanefold_analysis::Evolution::whole_count) gives.
    pub(crate) fn new(
        exprs: &mut Exprs,
        bits: u32,
        (count, conditions): (Expr, Vec<Expr>),
    ) -> Option<Extents> {
        if exprs.bits(count) > bits {
            return None;
        }
        Some(Extents { last: exprs.zext(count, bits), conditions })
    }

    /// What an access touches in the iterations `first..=last`, if its step is a constant.
    pub(crate) fn between(
        &mut self,
        exprs: &mut Exprs,
        access: &LoadOrStore,
        [first, last]: [Expr; 2],
    ) -> Option<Extent> {
        let &Affine { base, start, step, .. } = access.address.as_ref()?;
        let bits = exprs.bits(start);
        let step = exprs.as_int(step)?.signed();
        // An access that always runs stays in one object. Another's extent could overflow.
        if !access.is_certain && step != 0 {
            let limit = exprs.int(Int::new(bits, (1 << (bits - 2)) / step.abs()));
            let is_short = exprs.icmp(IntPredicate::Ult, self.last, limit);
            self.require(exprs, is_short)?;
        }
        let base = exprs.value(base?, Type::int(bits));
        let origin = exprs.add(base, start);
        let lead = exprs.scale(if step < 0 { last } else { first }, step);
        let count = exprs.sub(last, first);
        let travel = exprs.scale(count, step.abs());
        Some([exprs.add(origin, lead), exprs.offset(travel, access.size)])
    }

    /// What an access touches in the whole loop.
    pub(crate) fn whole(&mut self, exprs: &mut Exprs, access: &LoadOrStore) -> Option<Extent> {
        let zero = exprs.int(Int::new(exprs.bits(self.last), 0));
        self.between(exprs, access, [zero, self.last])
    }

    /// Requires that two accesses never meet, unless no check can show that.
    pub(crate) fn keep_apart(&mut self, exprs: &mut Exprs, a: &LoadOrStore, b: &LoadOrStore) -> Option<()> {
        let first = self.whole(exprs, a)?;
        let second = self.whole(exprs, b)?;
        // Two that walk one array at a fixed distance overlap in all but the shortest loops.
        let gap = exprs.sub(first[0], second[0]);
        let both_move = [first, second].iter().all(|&[_, length]| exprs.as_int(length).is_none());
        if both_move && exprs.as_int(gap).is_some() {
            return None;
        }
        let holds = exprs.are_disjoint(first, second);
        self.require(exprs, holds)
    }

    /// Adds a condition, unless it is false.
    pub(crate) fn require(&mut self, exprs: &Exprs, holds: Expr) -> Option<()> {
        match exprs.as_int(holds) {
            Some(known) if known.is_zero() => return None,
            None if !self.conditions.contains(&holds) => self.conditions.push(holds),
            _ => {}
        }
        Some(())
    }

    /// Requires that the loop runs at least so many times.
    pub(crate) fn require_iterations(&mut self, exprs: &mut Exprs, least: i128) -> Option<()> {
        let backedges = exprs.int(Int::new(exprs.bits(self.last), least - 1));
        let is_long = exprs.icmp(IntPredicate::Uge, self.last, backedges);
        self.require(exprs, is_long)
    }

    pub(crate) fn conditions(&self) -> usize {
        self.conditions.len()
    }

    /// An `i1` that is true if all conditions hold, or `None` if there are none.
    pub(crate) fn all_hold(&self, exprs: &mut Exprs) -> Option<Expr> {
        // The address of an access that never runs may be poison.
        let frozen = self.conditions.iter().map(|&holds| exprs.freeze(holds)).collect_vec();
        frozen.into_iter().reduce(|all, holds| exprs.and(all, holds))
    }
}
