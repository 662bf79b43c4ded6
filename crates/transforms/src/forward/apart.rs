//! The check that a store misses, in the whole loop, all that a load reads.

use lanefold_analysis::{Affine, Expr, Exprs};
use lanefold_ir::{Int, IntPredicate, Type};

use crate::accesses::LoadOrStore;

/// Gathers the conditions under which a load may be forwarded past stores that it may alias.
pub(super) struct Apart {
    /// The loop's backedges, and the conditions that their number rests on.
    count: Expr,
    premises: Vec<Expr>,
}

/// The bytes that an access touches in the whole loop.
struct Extent {
    lowest: Expr,
    length: Expr,
}

impl Apart {
    pub(super) fn new((count, premises): (Expr, Vec<Expr>)) -> Apart {
        Apart { count, premises }
    }

    /// Conditions under which the two never touch the same byte, unless no check can show that.
    pub(super) fn conditions(
        &self,
        exprs: &mut Exprs,
        load: &LoadOrStore,
        store: &LoadOrStore,
    ) -> Option<Vec<Expr>> {
        let mut conditions = self.premises.clone();
        let read = self.extent(exprs, load, &mut conditions)?;
        let written = self.extent(exprs, store, &mut conditions)?;
        conditions.push(exprs.are_disjoint([read.lowest, read.length], [written.lowest, written.length]));
        let is_false = |&holds: &Expr| exprs.as_int(holds).is_some_and(Int::is_zero);
        if conditions.iter().any(is_false) {
            return None;
        }
        conditions.retain(|&holds| exprs.as_int(holds).is_none());
        Some(conditions)
    }

    fn extent(&self, exprs: &mut Exprs, access: &LoadOrStore, conditions: &mut Vec<Expr>) -> Option<Extent> {
        let &Affine { base, start, step, .. } = access.address.as_ref()?;
        let bits = exprs.bits(start);
        let step = exprs.as_int(step)?.signed();
        if exprs.bits(self.count) > bits {
            return None;
        }
        let count = exprs.zext(self.count, bits);
        // An access that always runs stays in one object. Another's extent could overflow.
        if !access.is_certain && step != 0 {
            let limit = exprs.int(Int::new(bits, (1 << (bits - 2)) / step.abs()));
            conditions.push(exprs.icmp(IntPredicate::Ult, count, limit));
        }
        let base = exprs.value(base?, Type::int(bits));
        let first = exprs.add(base, start);
        let descent = exprs.scale(count, step.min(0));
        let travel = exprs.scale(count, step.abs());
        Some(Extent { lowest: exprs.add(first, descent), length: exprs.offset(travel, access.size) })
    }
}
