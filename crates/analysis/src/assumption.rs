//! Facts that could not be proved, and are checked before the vector loop instead.
//!
//! An [`Assumption`] has a [`Claim`], which says what it is about, and a condition that can be computed before the loop.
//! If any condition is false at run time, the scalar loop runs.

use lanefold_ir::{Inst, Int, IntPredicate, Value};

use crate::{Expr, Exprs};

/// The most pairs of arrays that one loop checks for overlap.
pub const MAX_CHECKS: usize = 48;

/// What an [`Assumption`] claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The arrays of two accesses do not overlap at all.
    Disjoint(Inst, Inst),
    /// Two accesses that move in step are far enough apart for the order in which the vector loop runs them.
    Apart(Inst, Inst),
    /// A store and a load that only `restrict` keeps apart do not go to the same array.
    NotInPlace(Inst, Inst),
    /// This stride is one.
    UnitStride(Value),
    /// This access moves further in an iteration than it is wide.
    Moves(Inst),
    /// Two accesses of a nest meet only where lockstep keeps their order.
    InLockstep(Inst, Inst),
    /// No counter, index or address wraps around.
    NoWrap,
    /// The first and the last record that this access touches lie within one page each.
    WithinPage(Inst),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Always(Expr),
    /// `difference` avoids every window.
    Outside {
        difference: Expr,
        windows: [Option<Window>; 2],
    },
}

/// The differences `low..=high`, which grow by `growth` for each lane after the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) low: i128,
    pub(crate) high: i128,
    pub(crate) growth: i128,
}

impl Window {
    /// Whether it lies to one side of zero, and grows away from it.
    pub(crate) fn leaves_zero(self) -> bool {
        if self.growth > 0 { self.low > 0 } else { self.high < 0 }
    }
}

/// A fact that the vector loop relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assumption {
    claim: Claim,
    condition: Condition,
    is_likely_to_fail: bool,
}

impl Assumption {
    pub(crate) fn new(claim: Claim, condition: Condition) -> Assumption {
        Assumption { claim, condition, is_likely_to_fail: false }
    }

    pub(crate) fn always(claim: Claim, holds: Expr) -> Assumption {
        Assumption::new(claim, Condition::Always(holds))
    }

    pub(crate) fn likely_to_fail(self) -> Assumption {
        Assumption { is_likely_to_fail: true, ..self }
    }

    /// Whether the source suggests that the claim is often false, as when a loop reads an element of the row it writes.
    pub fn is_likely_to_fail(&self) -> bool {
        self.is_likely_to_fail
    }

    /// What it claims.
    pub fn claim(&self) -> Claim {
        self.claim
    }

    /// An `i1` that is true if the claim holds for vectors of `lanes` lanes, and so for narrower ones too.
    pub fn condition(&self, exprs: &mut Exprs, lanes: u32) -> Expr {
        let (difference, windows) = match self.condition {
            Condition::Always(holds) => return holds,
            Condition::Outside { difference, windows } => (difference, windows),
        };
        let reach = |window: &Window| window.growth * i128::from(lanes.saturating_sub(1));
        let low = windows.iter().flatten().map(|window| window.low + reach(window).min(0)).min().unwrap_or(1);
        let high =
            windows.iter().flatten().map(|window| window.high + reach(window).max(0)).max().unwrap_or(0);
        // Windows that cover every difference cannot be written down.
        if (high - low + 1).max(0) >> exprs.bits(difference) != 0 {
            return exprs.int(Int::new(1, 0));
        }
        let shifted = exprs.offset(difference, -low);
        let length = exprs.int(Int::new(exprs.bits(difference), (high - low + 1).max(0)));
        exprs.icmp(IntPredicate::Uge, shifted, length)
    }
}
