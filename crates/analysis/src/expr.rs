//! Symbolic integers that do not change while a loop runs: starts, steps, trip counts and runtime checks.
//!
//! Expressions wrap, carry no flags and never trap. They are hash-consed and kept as flat sums of
//! `constant * term`, so equal polynomials have equal ids. Each has a range, which holds whenever the loop is
//! entered and none of its leaves is poison. The operands of an operation must have one width.

mod casts;
mod compare;
mod expand;
mod polynomial;
mod range;

use cranelift_entity::{PrimaryMap, entity_impl};
use lanefold_ir::{BinaryOp, CastOp, Int, Intrinsic, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use expand::Node;
use polynomial::Sum;
pub(crate) use range::{Range, extremes, mask};

/// Rewrites that recurse leave alone an expression with more nodes than this, counted as a tree.
const MAX_SIZE: u32 = 128;

/// An expression in an [`Exprs`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);
entity_impl!(Expr, "expr");

type Operands = SmallVec<[Expr; 3]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Int(Int),
    Value(Value),
    Sum(Sum),
    /// Two or more factors, sorted.
    Product(Operands),
    Op(Op, Operands),
}

impl Kind {
    fn operands(&self) -> Operands {
        match self {
            Kind::Int(_) | Kind::Value(_) => Operands::new(),
            Kind::Sum(sum) => sum.terms.iter().map(|&(term, _)| term).collect(),
            Kind::Product(operands) | Kind::Op(_, operands) => operands.clone(),
        }
    }
}

#[derive(Clone, Debug)]
struct Data {
    kind: Kind,
    bits: u32,
    size: u32,
    range: Range,
}

/// The arena of the expressions about one loop.
#[derive(Clone, Debug, Default)]
pub struct Exprs {
    data: PrimaryMap<Expr, Data>,
    /// Each expression, by what it is and its width.
    ids: FxHashMap<(Kind, u32), Expr>,
    /// Comparisons known to hold.
    orderings: FxHashSet<compare::Ordering>,
}

impl Exprs {
    /// A constant.
    pub fn int(&mut self, int: Int) -> Expr {
        self.intern(Kind::Int(int), int.bits())
    }

    /// A value of the function, of integer type `ty`. A pointer stands for its `ptrtoint` to `ty`.
    pub fn value(&mut self, value: Value, ty: Type) -> Expr {
        self.intern(Kind::Value(value), ty.int_bits().unwrap_or(64))
    }

    /// `a`, or some fixed number if `a` is poison. Nothing is known of its range.
    pub fn freeze(&mut self, a: Expr) -> Expr {
        match self.data[a].kind {
            Kind::Int(_) | Kind::Op(Op::Freeze, _) => a,
            _ => self.apply(Op::Freeze, self.bits(a), &[a]),
        }
    }

    /// The width of an expression.
    pub fn bits(&self, e: Expr) -> u32 {
        self.data[e].bits
    }

    /// The constant that an expression is, if it is one.
    pub fn as_int(&self, e: Expr) -> Option<Int> {
        self.range(e).as_single()
    }

    /// The least and the greatest unsigned value that an expression may have.
    pub fn unsigned_range(&self, e: Expr) -> (u128, u128) {
        self.range(e).ranks(false)
    }

    /// The least and the greatest signed value that an expression may have.
    pub fn signed_range(&self, e: Expr) -> (i128, i128) {
        let (low, high) = self.range(e).bounds(true);
        (low.signed(), high.signed())
    }

    /// The values that an expression reads, each once.
    pub fn leaves(&self, e: Expr) -> Vec<Value> {
        let mut leaves = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![e];
        while let Some(next) = pending.pop() {
            match &self.data[next].kind {
                Kind::Value(value) => leaves.push(*value),
                kind => pending.extend(kind.operands().into_iter().filter(|&operand| seen.insert(operand))),
            }
        }
        leaves
    }

    pub(crate) fn number(&mut self, bits: u32, value: i128) -> Expr {
        self.int(Int::new(bits, value))
    }

    pub(crate) fn as_leaf(&self, e: Expr) -> Option<Value> {
        if let Kind::Value(value) = self.data[e].kind { Some(value) } else { None }
    }

    pub(crate) fn is_zero(&self, e: Expr) -> bool {
        self.as_int(e).is_some_and(Int::is_zero)
    }

    pub(crate) fn is_large(&self, e: Expr) -> bool {
        self.data[e].size > MAX_SIZE
    }

    pub(crate) fn range(&self, e: Expr) -> Range {
        self.data[e].range
    }

    /// Records that `e` lies in `range`. Expressions made earlier learn of it in [`Exprs::spread_ranges`].
    pub(crate) fn restrict(&mut self, mut e: Expr, mut range: Range) {
        loop {
            range = self.range(e).intersection(range);
            self.data[e].range = range;
            (e, range) = match (self.as_extension(e), &self.data[e].kind) {
                (Some((narrow, _)), _) => (narrow, range.truncated(self.bits(narrow))),
                (_, Kind::Sum(sum)) if !sum.constant.is_zero() => {
                    let back = Int::new(self.bits(e), sum.constant.signed().wrapping_neg());
                    (self.split_constant(e).0, range.plus(Range::single(back)))
                }
                _ => return,
            };
        }
    }

    /// Narrows the range of every expression to what its operands now allow.
    pub(crate) fn spread_ranges(&mut self) {
        for e in self.data.keys() {
            let Data { kind, bits, range, .. } = &self.data[e];
            if !matches!(kind, Kind::Int(_) | Kind::Value(_)) {
                self.data[e].range = range.intersection(self.range_of(kind, *bits));
            }
        }
    }

    fn apply(&mut self, op: Op, bits: u32, operands: &[Expr]) -> Expr {
        self.intern(Kind::Op(op, operands.into()), bits)
    }

    /// The id of a node, or of the constant that is all its range allows.
    fn intern(&mut self, kind: Kind, bits: u32) -> Expr {
        let key = (kind, bits);
        let id = self.ids.get(&key).copied().unwrap_or_else(|| {
            let kind = key.0.clone();
            let size = kind.operands().into_iter().map(|e| self.data[e].size).fold(1, u32::saturating_add);
            let range = self.range_of(&kind, bits);
            let id = self.data.push(Data { kind, bits, size, range });
            self.ids.insert(key, id);
            id
        });
        match self.as_int(id) {
            Some(int) if !matches!(self.data[id].kind, Kind::Int(_)) => self.int(int),
            _ => id,
        }
    }

    fn range_of(&self, kind: &Kind, bits: u32) -> Range {
        match kind {
            Kind::Int(int) => Range::single(*int),
            Kind::Value(_) => Range::full(bits),
            Kind::Sum(sum) => self.range_of_sum(sum),
            Kind::Product(factors) => {
                factors.iter().map(|&e| self.range(e)).reduce(Range::times).unwrap_or(Range::full(bits))
            }
            Kind::Op(op, operands) => {
                let ranges: SmallVec<[Range; 3]> = operands.iter().map(|&e| self.range(e)).collect();
                range_of_op(op, bits, &ranges)
            }
        }
    }
}

fn range_of_op(op: &Op, bits: u32, operands: &[Range]) -> Range {
    match (op, operands) {
        (Op::Cast(CastOp::Trunc), [a]) => a.truncated(bits),
        (Op::Cast(cast), [a]) => a.extended(bits, *cast == CastOp::SExt),
        (Op::Select, [_, a, b]) => a.union(*b),
        (Op::Intrinsic(intrinsic), [a, b]) => {
            let signed = matches!(intrinsic, Intrinsic::SMin | Intrinsic::SMax);
            let pick =
                if matches!(intrinsic, Intrinsic::SMin | Intrinsic::UMin) { u128::min } else { u128::max };
            let a = a.ranks(signed);
            let b = b.ranks(signed);
            let least = Range::single(extremes(bits, signed).0);
            Range::of_unsigned(bits, pick(a.0, b.0), pick(a.1, b.1)).plus(least)
        }
        (Op::Binary(op), [a, b]) => {
            let a = a.ranks(false);
            let b = b.ranks(false);
            match op {
                BinaryOp::UDiv => Range::of_unsigned(bits, a.0 / b.1.max(1), a.1 / b.0.max(1)),
                BinaryOp::And => Range::of_unsigned(bits, 0, a.1.min(b.1)),
                BinaryOp::Or => {
                    Range::of_unsigned(bits, a.0.max(b.0), a.1.saturating_add(b.1).min(mask(bits)))
                }
                _ => Range::full(bits),
            }
        }
        _ => Range::full(bits),
    }
}
