//! Sums, products and quotients.
//!
//! A sum's terms are sorted and their coefficients are not zero. A term is itself a sum only where flattening
//! would pass [`MAX_TERMS`], which keeps every operation's cost bounded.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Int, Op};
use smallvec::{SmallVec, smallvec};

use super::{Expr, Exprs, Kind, Operands, Range, mask};

const MAX_TERMS: usize = 16;

/// A term and its coefficient, sign-extended.
pub(super) type Term = (Expr, i128);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    pub(super) terms: SmallVec<[Term; 2]>,
    pub(super) constant: Int,
}

impl Exprs {
    /// `a + b`.
    pub fn add(&mut self, a: Expr, b: Expr) -> Expr {
        match (self.as_int(a), self.as_int(b)) {
            (Some(x), Some(y)) => return self.number(x.bits(), x.signed().wrapping_add(y.signed())),
            (Some(x), None) if x.is_zero() => return b,
            (None, Some(y)) if y.is_zero() => return a,
            _ => {}
        }
        let left = self.as_sum(a);
        let right = self.as_sum(b);
        let terms = left.terms.len() + right.terms.len();
        if terms > MAX_TERMS && !left.terms.is_empty() && !right.terms.is_empty() {
            return self.sum(self.bits(a), [(a, 1), (b, 1)], 0);
        }
        let constant = left.constant.signed().wrapping_add(right.constant.signed());
        self.sum(self.bits(a), left.terms.into_iter().chain(right.terms), constant)
    }

    /// `a - b`.
    pub fn sub(&mut self, a: Expr, b: Expr) -> Expr {
        let negated = self.scale(b, -1);
        self.add(a, negated)
    }

    /// `a + constant`.
    pub fn offset(&mut self, a: Expr, constant: i128) -> Expr {
        let constant = self.number(self.bits(a), constant);
        self.add(a, constant)
    }

    /// `a * factor`.
    pub fn scale(&mut self, a: Expr, factor: i128) -> Expr {
        match self.as_int(a) {
            Some(x) => return self.number(x.bits(), x.signed().wrapping_mul(factor)),
            None if factor == 1 => return a,
            None => {}
        }
        let Sum { terms, constant } = self.as_sum(a);
        let terms = terms.into_iter().map(|(term, coefficient)| (term, coefficient.wrapping_mul(factor)));
        self.sum(self.bits(a), terms, constant.signed().wrapping_mul(factor))
    }

    /// `a * b`.
    pub fn mul(&mut self, a: Expr, b: Expr) -> Expr {
        match (self.as_int(a), self.as_int(b)) {
            (Some(x), _) => return self.scale(b, x.signed()),
            (_, Some(y)) => return self.scale(a, y.signed()),
            _ => {}
        }
        let left = self.as_sum(a);
        let right = self.as_sum(b);
        let is_large =
            self.is_large(a) || self.is_large(b) || left.terms.len() * right.terms.len() > MAX_TERMS;
        if is_large {
            return self.intern(Kind::Product(smallvec![a.min(b), a.max(b)]), self.bits(a));
        }
        // (x + c)(y + d) = xy + c(y + d) + dx
        let x = self.split_constant(a).0;
        let cb = self.scale(b, left.constant.signed());
        let dx = self.scale(x, right.constant.signed());
        let mut total = self.add(cb, dx);
        for (&(x, c), &(y, d)) in left.terms.iter().cartesian_product(&right.terms) {
            let factors = self.factors(x).into_iter().merge(self.factors(y)).collect();
            let product = self.intern(Kind::Product(factors), self.bits(a));
            let scaled = self.scale(product, c.wrapping_mul(d));
            total = self.add(total, scaled);
        }
        total
    }

    /// `a / b`, unsigned. A divisor of zero counts as one.
    pub fn udiv(&mut self, a: Expr, b: Expr) -> Expr {
        let bits = self.bits(a);
        // Dividing by poison is as undefined as dividing by zero.
        let frozen = self.freeze(b);
        let one = self.number(bits, 1);
        let divisor = self.umax(frozen, one);
        if let Some(divisor) = self.as_int(divisor)
            && let Some(quotient) = self.factor_out(a, divisor.unsigned())
            && self.unsigned_range(quotient).1 <= mask(bits) / divisor.unsigned()
        {
            return quotient;
        }
        self.apply(Op::Binary(BinaryOp::UDiv), bits, &[a, divisor])
    }

    /// An expression without its constant term, and that term as a signed number.
    pub fn split_constant(&mut self, e: Expr) -> (Expr, i128) {
        let Sum { terms, constant } = self.as_sum(e);
        (self.sum(self.bits(e), terms, 0), constant.signed())
    }

    /// Whether two expressions are the same but for their constant terms.
    pub fn differ_by_a_constant(&self, a: Expr, b: Expr) -> bool {
        self.as_sum(a).terms == self.as_sum(b).terms
    }

    /// `1 << amount`. An amount past the width counts as the greatest that is not.
    pub(crate) fn power_of_two(&mut self, amount: Expr) -> Expr {
        let bits = self.bits(amount);
        let one = self.number(bits, 1);
        let most = self.number(bits, i128::from(bits) - 1);
        let amount = self.umin(amount, most);
        match self.as_int(amount) {
            Some(amount) => self.number(bits, 1 << amount.unsigned()),
            None => self.apply(Op::Binary(BinaryOp::Shl), bits, &[one, amount]),
        }
    }

    /// An expression that gives `e` when multiplied by `factor`, if `factor` divides every coefficient.
    pub(crate) fn factor_out(&mut self, e: Expr, factor: u128) -> Option<Expr> {
        let factor = i128::try_from(factor).ok().filter(|&factor| factor > 0)?;
        let divide = |number: i128| (number % factor == 0).then_some(number / factor);
        let Sum { terms, constant } = self.as_sum(e);
        let terms: Option<Vec<Term>> = terms.iter().map(|&(term, c)| Some((term, divide(c)?))).collect();
        Some(self.sum(self.bits(e), terms?, divide(constant.signed())?))
    }

    /// The most factors in any of its terms. A constant has none.
    pub(crate) fn degree(&self, e: Expr) -> usize {
        self.as_sum(e).terms.iter().map(|&(term, _)| self.factors(term).len()).max().unwrap_or(0)
    }

    /// The one term of `constant * term`.
    pub(crate) fn sole_term(&self, e: Expr) -> Option<Expr> {
        let Sum { terms, constant } = self.as_sum(e);
        terms.into_iter().exactly_one().ok().filter(|_| constant.is_zero()).map(|(term, _)| term)
    }

    /// The terms of `e` whose coefficient is one.
    pub(crate) fn plain_terms(&self, e: Expr) -> Vec<Expr> {
        self.as_sum(e).terms.into_iter().filter(|&(_, c)| c == 1).map(|(term, _)| term).collect()
    }

    /// Whether `e` is a constant plus or minus a few plain terms, each times `unit`: an index within a row of such
    /// elements, with no multiple of a row's length.
    pub(crate) fn is_index_in_row(&self, e: Expr, unit: i128) -> bool {
        let is_index =
            |&(term, c): &Term| c.abs() == unit && !matches!(self.data[term].kind, Kind::Product(_));
        let terms = self.as_sum(e).terms;
        terms.len() <= 2 && terms.iter().all(is_index)
    }

    pub(super) fn as_sum(&self, e: Expr) -> Sum {
        match (self.as_int(e), &self.data[e].kind) {
            (Some(constant), _) => Sum { terms: smallvec![], constant },
            (_, Kind::Sum(sum)) => sum.clone(),
            _ => Sum { terms: smallvec![(e, 1)], constant: Int::new(self.bits(e), 0) },
        }
    }

    pub(super) fn sum(&mut self, bits: u32, terms: impl IntoIterator<Item = Term>, constant: i128) -> Expr {
        let mut merged: SmallVec<[Term; 2]> = SmallVec::new();
        for (term, coefficient) in terms {
            match merged.binary_search_by_key(&term, |known| known.0) {
                Ok(at) => merged[at].1 = merged[at].1.wrapping_add(coefficient),
                Err(at) if at == merged.len() => merged.push((term, coefficient)),
                Err(at) => merged.insert(at, (term, coefficient)),
            }
        }
        merged.retain(|(_, coefficient)| {
            *coefficient = Int::new(bits, *coefficient).signed();
            *coefficient != 0
        });
        let constant = Int::new(bits, constant);
        match merged[..] {
            [] => self.int(constant),
            // In one bit, 1 reads as -1.
            [(term, c)] if (c == 1 || bits == 1) && constant.is_zero() => term,
            _ => self.intern(Kind::Sum(Sum { terms: merged, constant }), bits),
        }
    }

    pub(super) fn range_of_sum(&self, sum: &Sum) -> Range {
        let bits = sum.constant.bits();
        // A guard may have restricted the terms as a whole.
        let has_bare_form = !sum.constant.is_zero() && !matches!(sum.terms[..], [(_, 1)]);
        let bare =
            has_bare_form.then(|| Kind::Sum(Sum { terms: sum.terms.clone(), constant: Int::new(bits, 0) }));
        let known = bare.and_then(|bare| self.ids.get(&(bare, bits)).copied());
        let known = known.map_or(Range::full(bits), |e| self.range(e));
        let terms = sum.terms.iter().map(|&(term, c)| self.range(term).scaled(Int::new(bits, c)));
        terms
            .reduce(Range::plus)
            .map_or(known, |all| all.intersection(known))
            .plus(Range::single(sum.constant))
    }

    fn factors(&self, term: Expr) -> Operands {
        if let Kind::Product(factors) = &self.data[term].kind { factors.clone() } else { smallvec![term] }
    }
}
