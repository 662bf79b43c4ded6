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

use std::hash::BuildHasher;

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashTable;
use lanefold_ir::{BinaryOp, CastOp, Int, Intrinsic, Op, Type, Value, inline};
use rustc_hash::{FxBuildHasher, FxHashSet};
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

#[derive(Debug, PartialEq, Eq, Hash)]
enum Kind {
    Int(Int),
    Value(Value),
    Sum(Sum),
    /// Two or more factors, sorted.
    Product(Operands),
    Op(Op, Operands),
}

// `SmallVec::clone` goes item by item.
impl Clone for Kind {
    #[inline]
    fn clone(&self) -> Kind {
        match self {
            Kind::Int(int) => Kind::Int(*int),
            Kind::Value(value) => Kind::Value(*value),
            Kind::Sum(sum) => Kind::Sum(sum.clone()),
            Kind::Product(factors) => Kind::Product(inline(factors)),
            Kind::Op(op, operands) => Kind::Op(op.clone(), inline(operands)),
        }
    }
}

impl Kind {
    fn for_each_operand(&self, visit: impl FnMut(Expr)) {
        match self {
            Kind::Int(_) | Kind::Value(_) => {}
            Kind::Sum(sum) => sum.terms.iter().map(|&(term, _)| term).for_each(visit),
            Kind::Product(operands) | Kind::Op(_, operands) => operands.iter().copied().for_each(visit),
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
#[derive(Debug, Default)]
pub struct Exprs {
    data: PrimaryMap<Expr, Data>,
    /// Each expression with its hash, which spares hashing it again when the table grows.
    ids: HashTable<(u32, Expr)>,
    /// Comparisons known to hold.
    orderings: FxHashSet<compare::Ordering>,
}

/// About the expressions that one loop's analysis makes, and that each of its plans adds.
const ROOM: usize = 96;

impl Clone for Exprs {
    fn clone(&self) -> Exprs {
        let mut data = Vec::with_capacity(self.data.len() + ROOM);
        data.extend_from_slice(self.data.values().as_slice());
        Exprs { data: data.into(), ids: self.ids.clone(), orderings: self.orderings.clone() }
    }
}

impl Exprs {
    /// An arena with room for a usual loop's expressions.
    pub(crate) fn roomy() -> Exprs {
        Exprs {
            data: PrimaryMap::with_capacity(2 * ROOM),
            ids: HashTable::with_capacity(2 * ROOM),
            ..Exprs::default()
        }
    }

    /// A constant.
    #[inline]
    pub fn int(&mut self, int: Int) -> Expr {
        let is_same = |&(_, e): &(u32, Expr)| matches!(self.data[e].kind, Kind::Int(other) if other == int);
        match self.ids.find(spread(hash_int(int)), is_same) {
            Some(&(_, e)) => e,
            None => self.intern(Kind::Int(int), int.bits()),
        }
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
        let (mut leaves, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![e]);
        while let Some(next) = pending.pop() {
            match &self.data[next].kind {
                Kind::Value(value) => leaves.push(*value),
                kind => {
                    kind.for_each_operand(|operand| pending.extend(seen.insert(operand).then_some(operand)))
                }
            }
        }
        leaves
    }

    #[inline]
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
        self.intern(Kind::Op(op, inline(operands)), bits)
    }

    /// The id of a node, or of the constant that is all its range allows.
    fn intern(&mut self, kind: Kind, bits: u32) -> Expr {
        let hash = hash(&kind, bits);
        let id = self.find(hash, &kind, bits).unwrap_or_else(|| {
            let mut size = 1u32;
            kind.for_each_operand(|e| size = size.saturating_add(self.data[e].size));
            let range = self.range_of(&kind, bits);
            let id = self.data.push(Data { kind, bits, size, range });
            self.ids.insert_unique(spread(hash), (hash, id), |&(hash, _)| spread(hash));
            id
        });
        match self.as_int(id) {
            Some(int) if !matches!(self.data[id].kind, Kind::Int(_)) => self.int(int),
            _ => id,
        }
    }

    fn find(&self, hash: u32, kind: &Kind, bits: u32) -> Option<Expr> {
        let is_same = |&(other, e): &(u32, Expr)| {
            other == hash && self.data[e].bits == bits && self.data[e].kind == *kind
        };
        self.ids.find(spread(hash), is_same).map(|&(_, e)| e)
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
                let mut ranges = SmallVec::<[Range; 3]>::new();
                operands.iter().for_each(|&e| ranges.push(self.range(e)));
                range_of_op(op, bits, &ranges)
            }
        }
    }
}

fn hash(kind: &Kind, bits: u32) -> u32 {
    match kind {
        Kind::Int(int) => hash_int(*int),
        _ => FxBuildHasher.hash_one((kind, bits)) as u32,
    }
}

fn hash_int(int: Int) -> u32 {
    FxBuildHasher.hash_one((int.unsigned(), int.bits())) as u32
}

/// The table reads both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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
            let (a, b) = (a.ranks(signed), b.ranks(signed));
            let least = Range::single(extremes(bits, signed).0);
            Range::of_unsigned(bits, pick(a.0, b.0), pick(a.1, b.1)).plus(least)
        }
        (Op::Binary(op), [a, b]) => {
            let (a, b) = (a.ranks(false), b.ranks(false));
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
