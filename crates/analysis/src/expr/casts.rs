//! Changes of width. They move towards the leaves wherever that is exact, so that sums stay flat.

use lanefold_ir::{CastOp, Int, Op};

use super::{Expr, Exprs, Kind, Sum, extremes};

impl Exprs {
    /// `a`, zero-extended to `bits` bits.
    pub fn zext(&mut self, a: Expr, bits: u32) -> Expr {
        self.cast(a, bits, false)
    }

    /// `a`, sign-extended to `bits` bits.
    pub fn sext(&mut self, a: Expr, bits: u32) -> Expr {
        self.cast(a, bits, true)
    }

    /// The low `bits` bits of `a`.
    pub fn trunc(&mut self, a: Expr, bits: u32) -> Expr {
        self.cast(a, bits, false)
    }

    /// `a`, zero-extended or truncated to `bits` bits.
    pub fn resize(&mut self, a: Expr, bits: u32) -> Expr {
        self.cast(a, bits, false)
    }

    /// `a`, extended or truncated to `bits` bits.
    pub(crate) fn cast(&mut self, a: Expr, bits: u32, signed: bool) -> Expr {
        match self.as_int(a) {
            Some(int) => self.number(bits, if signed { int.signed() } else { int.unsigned() as i128 }),
            None if bits == self.bits(a) => a,
            None if bits < self.bits(a) => self.narrow(a, bits),
            None => self.widen(a, bits, signed),
        }
    }

    /// What `e` is an extension of, and whether a signed one.
    pub(crate) fn as_extension(&self, e: Expr) -> Option<(Expr, bool)> {
        self.as_cast(e).filter(|&(_, op)| op != CastOp::Trunc).map(|(from, op)| (from, op == CastOp::SExt))
    }

    pub(crate) fn as_cast(&self, e: Expr) -> Option<(Expr, CastOp)> {
        if let Kind::Op(Op::Cast(op), operands) = &self.data[e].kind {
            Some((operands[0], *op))
        } else {
            None
        }
    }

    fn narrow(&mut self, a: Expr, bits: u32) -> Expr {
        match (self.as_cast(a), self.data[a].kind.clone()) {
            _ if self.is_large(a) => self.apply(Op::Cast(CastOp::Trunc), bits, &[a]),
            (Some((from, op)), _) => self.cast(from, bits, op == CastOp::SExt),
            (_, Kind::Sum(sum)) => self.cast_terms(&sum, bits, false),
            (_, Kind::Product(factors)) => factors.iter().fold(self.number(bits, 1), |product, &factor| {
                let factor = self.trunc(factor, bits);
                self.mul(product, factor)
            }),
            _ => self.apply(Op::Cast(CastOp::Trunc), bits, &[a]),
        }
    }

    fn widen(&mut self, a: Expr, bits: u32, signed: bool) -> Expr {
        // Of two extensions that agree, the unsigned one is canonical.
        let signed = signed && self.signed_range(a).0 < 0;
        let op = if signed { CastOp::SExt } else { CastOp::ZExt };
        if self.is_large(a) {
            return self.apply(Op::Cast(op), bits, &[a]);
        }
        match self.as_cast(a) {
            Some((from, inner)) if inner == CastOp::ZExt || inner == op => {
                return self.cast(from, bits, inner == CastOp::SExt);
            }
            Some((from, CastOp::Trunc)) if self.fits(from, self.bits(a), signed) => {
                return self.cast(from, bits, signed);
            }
            _ => {}
        }
        if let Kind::Sum(sum) = self.data[a].kind.clone()
            && let Some(view) =
                [signed, !signed].into_iter().find(|&view| self.never_wraps(&sum, view, signed))
        {
            return self.cast_terms(&sum, bits, view);
        }
        self.apply(Op::Cast(op), bits, &[a])
    }

    /// Whether `e` is the signed or unsigned extension of its own low `bits` bits.
    fn fits(&self, e: Expr, bits: u32, signed: bool) -> bool {
        let (low, high) = self.signed_range(e);
        let (least, greatest) = limits(bits, signed);
        least <= low && high <= greatest
    }

    /// Whether a sum of whole numbers, with its terms read as `signed_terms` says, stays within its width.
    fn never_wraps(&self, sum: &Sum, signed_terms: bool, signed: bool) -> bool {
        let start = sum.constant.signed();
        let bounds = sum.terms.iter().try_fold((start, start), |(low, high), &(term, coefficient)| {
            let (first, last) = self.range(term).bounds(signed_terms);
            let product = |int| whole(int, signed_terms)?.checked_mul(coefficient);
            let first = product(first)?;
            let last = product(last)?;
            Some((low.checked_add(first.min(last))?, high.checked_add(first.max(last))?))
        });
        let (least, greatest) = limits(sum.constant.bits(), signed);
        bounds.is_some_and(|(low, high)| least <= low && high <= greatest)
    }

    fn cast_terms(&mut self, sum: &Sum, bits: u32, signed: bool) -> Expr {
        sum.terms.iter().fold(self.number(bits, sum.constant.signed()), |total, &(term, coefficient)| {
            let term = self.cast(term, bits, signed);
            let scaled = self.scale(term, coefficient);
            self.add(total, scaled)
        })
    }
}

fn whole(int: Int, signed: bool) -> Option<i128> {
    if signed { Some(int.signed()) } else { int.unsigned().try_into().ok() }
}

fn limits(bits: u32, signed: bool) -> (i128, i128) {
    let (least, greatest) = extremes(bits, signed);
    (least.signed(), whole(greatest, signed).unwrap_or(i128::MAX))
}
