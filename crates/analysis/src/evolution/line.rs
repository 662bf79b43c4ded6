//! Affine formulas and their arithmetic.

use lanefold_ir::{Constant, IntPredicate, Type, Value};
use smallvec::SmallVec;

use super::{Evolution, NoWrap};
use crate::{Expr, Exprs};

/// The width in which the extensions of narrower values are tracked.
pub(super) const WIDE: u32 = 64;

/// The value `base + start + k * step`, wrapping, in iteration `k`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Affine {
    /// For a pointer, an invariant pointer into the same object. Addresses in one global have one base.
    pub base: Option<Value>,
    /// The value in iteration 0, or for a pointer its offset in bytes.
    pub start: Expr,
    /// What each iteration adds.
    pub step: Expr,
    /// The assumptions that the formula rests on, sorted.
    pub needs: SmallVec<[NoWrap; 1]>,
}

// Formulas are copied all the time, and few have needs.
impl Clone for Affine {
    fn clone(&self) -> Affine {
        Affine { needs: if self.needs.is_empty() { SmallVec::new() } else { self.needs.clone() }, ..*self }
    }
}

impl Affine {
    /// The same formula, resting on more assumptions.
    pub(crate) fn needing(mut self, needs: &[NoWrap]) -> Affine {
        if !needs.is_empty() {
            self.needs.extend_from_slice(needs);
            self.needs.sort_unstable();
            self.needs.dedup();
        }
        self
    }

    /// The formula for both values, if they have the same.
    pub(super) fn merge(&self, other: &Affine) -> Option<Affine> {
        let is_same = (self.base, self.start, self.step) == (other.base, other.start, other.step);
        is_same.then(|| self.clone().needing(&other.needs))
    }
}

/// All that is known of one value.
#[derive(Clone, Debug)]
pub(super) struct Form {
    pub(super) wrapping: Affine,
    /// Its zero and sign extensions to [`WIDE`] bits, in that order, where flags give them.
    pub(super) extended: [Option<Affine>; 2],
}

impl From<Affine> for Form {
    fn from(wrapping: Affine) -> Form {
        Form { wrapping, extended: [None, None] }
    }
}

impl Exprs {
    /// An `i1` that is true if `line` lies in `0..=most` in iterations `0..=count`. Its step must be a constant.
    pub fn stays_within(&mut self, line: &Affine, count: Expr, most: u128) -> Option<Expr> {
        let bits = self.bits(line.start);
        let step = self.as_int(line.step)?.signed();
        if step == 0 || self.bits(count) > bits {
            return None;
        }
        let most = self.number(bits, most as i128);
        let pace = self.number(bits, step.wrapping_abs());
        let room = if step > 0 { self.sub(most, line.start) } else { line.start };
        let steps = self.udiv(room, pace);
        let count = self.zext(count, bits);
        let starts = self.icmp(IntPredicate::Ule, line.start, most);
        let stays = self.icmp(IntPredicate::Ule, count, steps);
        Some(self.and(starts, stays))
    }
}

impl Evolution<'_> {
    /// A value that never changes.
    pub(crate) fn fixed(&mut self, base: Option<Value>, start: Expr) -> Affine {
        Affine { base, start, step: self.exprs.number(self.exprs.bits(start), 0), needs: SmallVec::new() }
    }

    /// The value of an integer that never changes.
    pub(crate) fn as_fixed(&self, line: &Affine) -> Option<Expr> {
        (line.base.is_none() && line.needs.is_empty() && self.exprs.is_zero(line.step)).then_some(line.start)
    }

    pub(super) fn is_large(&self, form: &Form) -> bool {
        const MAX_NEEDS: usize = 8;
        form.extended.iter().flatten().chain([&form.wrapping]).any(|line| {
            self.exprs.is_large(line.start) || self.exprs.is_large(line.step) || line.needs.len() > MAX_NEEDS
        })
    }

    /// Applies a linear function.
    pub(super) fn map(&mut self, line: &Affine, mut linear: impl FnMut(&mut Exprs, Expr) -> Expr) -> Affine {
        let start = linear(&mut self.exprs, line.start);
        let step = linear(&mut self.exprs, line.step);
        Affine { start, step, ..line.clone() }
    }

    pub(crate) fn plus(&mut self, a: &Affine, b: &Affine) -> Affine {
        let start = self.exprs.add(a.start, b.start);
        let step = self.exprs.add(a.step, b.step);
        Affine { start, step, ..a.clone() }.needing(&b.needs)
    }

    pub(crate) fn minus(&mut self, a: &Affine, b: &Affine) -> Affine {
        let negated = self.map(b, |exprs, e| exprs.scale(e, -1));
        self.plus(a, &negated)
    }

    pub(super) fn times(&mut self, a: &Affine, b: &Affine) -> Option<Affine> {
        let (line, factor) =
            [(a, b), (b, a)].into_iter().find(|(_, factor)| self.exprs.is_zero(factor.step))?;
        Some(self.map(line, |exprs, e| exprs.mul(e, factor.start)).needing(&factor.needs))
    }

    pub(crate) fn truncated(&mut self, line: &Affine, bits: u32) -> Affine {
        self.map(line, |exprs, e| exprs.trunc(e, bits))
    }

    /// A pointer's address, or an integer as it is.
    pub(crate) fn numeric(&mut self, line: &Affine) -> Affine {
        let is_null = |base| self.function.as_constant(base) == Some(&Constant::Null);
        let start = line.base.filter(|&base| !is_null(base)).map_or(line.start, |base| {
            let address = self.exprs.value(base, Type::int(self.exprs.bits(line.start)));
            self.exprs.add(address, line.start)
        });
        Affine { base: None, start, ..line.clone() }
    }

    /// Whether the low `bits` bits are zero in every iteration.
    pub(super) fn is_aligned(&mut self, line: &Affine, bits: u32) -> bool {
        bits < 127
            && [line.start, line.step].into_iter().all(|e| self.exprs.factor_out(e, 1 << bits).is_some())
    }
}
