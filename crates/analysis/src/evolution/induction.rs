//! Header phis that are affine.
//!
//! An *induction* is a phi to which one iteration adds an invariant, however the addition is spelled. A phi
//! that *trails* an affine value holds it from the iteration before, and starts where that line would have.

use lanefold_ir::{Inst, Value};

use super::line::{Form, WIDE};
use super::{Affine, Evolution, View};
use crate::Expr;

impl Evolution<'_> {
    pub(super) fn induction(&mut self, phi: Inst, start: Value, next: Value) -> Option<Form> {
        let before = self.leaf(phi.into())?;
        let after = self.form(next, View::OneIteration)?;
        let first = self.outside(start, 0)?;
        let Some(step) = self.increase(&before.wrapping, &after.wrapping) else {
            return self
                .narrow_induction(&first.wrapping, before.wrapping.start, after.wrapping.start)
                .map(Form::from);
        };
        // Once an update wraps against its flag the phi is poison for good, so the flag covers every iteration.
        let [unsigned, signed] = [false, true].map(|signed| {
            let after = after.extended[usize::from(signed)].as_ref()?;
            let before = self.cast(&before, WIDE, &[signed])?;
            Some(Affine { step: self.increase(&before, after)?, ..self.cast(&first, WIDE, &[signed])? })
        });
        let is_natural =
            |line: &Affine| [line.start, line.step].iter().all(|&e| self.exprs.signed_range(e).0 >= 0);
        let unsigned = unsigned.or_else(|| signed.clone().filter(is_natural));
        Some(Form { wrapping: Affine { step, ..first.wrapping }, extended: [unsigned, signed] })
    }

    /// The invariant amount by which `after` exceeds `before`.
    fn increase(&mut self, before: &Affine, after: &Affine) -> Option<Expr> {
        let step = self.exprs.sub(after.start, before.start);
        (before.base == after.base && self.is_invariant(step)).then_some(step)
    }

    fn is_invariant(&self, e: Expr) -> bool {
        self.exprs.leaves(e).into_iter().all(|leaf| self.varying(leaf).is_none())
    }

    /// A narrow counter kept in a wide phi: `ext(trunc(phi)) + step` or `ext(trunc(phi) + step)`.
    fn narrow_induction(&mut self, first: &Affine, before: Expr, after: Expr) -> Option<Affine> {
        let first = self.as_fixed(first)?;
        let term = self.exprs.plain_terms(after).into_iter().find(|&term| !self.is_invariant(term))?;
        let (narrow, signed) = self.exprs.as_extension(term)?;
        let bits = self.exprs.bits(before);
        let narrow_bits = self.exprs.bits(narrow);
        let narrow_before = self.exprs.trunc(before, narrow_bits);
        let inner = self.exprs.sub(narrow, narrow_before);
        let outer = self.exprs.sub(after, term);
        let step = match (self.exprs.is_zero(inner), self.exprs.is_zero(outer)) {
            (true, _) => outer,
            (_, true) => self.exprs.sext(inner, bits),
            _ => return None,
        };
        let line = Affine { step, ..self.fixed(None, first) };
        let extended =
            self.is_invariant(step).then(|| self.extend_in_place(&line, narrow_bits, signed))??;
        extended.merge(&line)
    }

    pub(super) fn trailing(&mut self, first: &Form, next: &Form) -> Option<Form> {
        let next = &next.wrapping;
        let earlier = Affine { start: self.exprs.sub(next.start, next.step), ..next.clone() };
        earlier.merge(&Affine { step: next.step, ..first.wrapping.clone() }).map(Form::from)
    }
}
