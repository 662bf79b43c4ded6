//! How alike instructions are. Two have the same *shape* to some depth if their operations agree that far down their
//! operands. Shapes are hashes, and only steer the search: a bundle compares the operations themselves.

use std::hash::{BuildHasher, Hash};

use itertools::Itertools;
use lanefold_analysis::Interval;
use lanefold_ir::{BinaryOp, Constant, Flags, Function, Inst, Int, Intrinsic, Op, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::stretch::{Stretch, accessed_type, lane_bytes};

const DEPTHS: usize = 8;
/// The fewest values in a class. A transposition shows as a split into fewer.
const MIN_CLASS: usize = 3;

/// An operand of one lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Value(Value),
    /// An integer or a float.
    Number(Constant),
}

impl Lane {
    pub(super) fn of(function: &Function, value: Value) -> Lane {
        match function.as_constant(value) {
            Some(number @ (Constant::Int(_) | Constant::F32(_) | Constant::F64(_))) => {
                Lane::Number(number.clone())
            }
            _ => Lane::Value(value),
        }
    }

    pub(super) fn value(&self) -> Option<Value> {
        if let Lane::Value(value) = self { Some(*value) } else { None }
    }

    pub(super) fn ty(&self, function: &Function) -> Type {
        match self {
            Lane::Value(value) => function.type_of(*value),
            Lane::Number(number) => number.ty(),
        }
    }
}

/// An instruction in the spelling that its like are most likely to share. An address is no operand.
#[derive(Clone, Debug)]
pub(super) struct Spelling {
    pub(super) op: Op,
    pub(super) ty: Type,
    pub(super) flags: Flags,
    pub(super) operands: SmallVec<[Lane; 3]>,
}

impl Spelling {
    /// `None` for an instruction that cannot be a lane.
    pub(super) fn of(function: &Function, inst: Inst) -> Option<Spelling> {
        let data = &function[inst];
        let ty = accessed_type(function, inst);
        let operands = data.operands.iter().map(|&operand| Lane::of(function, operand)).collect();
        let mut it = Spelling { op: data.op.clone(), ty, flags: data.flags, operands };
        match &mut it.op {
            Op::Load(access) | Op::Store(access) if ty != Type::I1 => {
                access.align = 1;
                it.operands.pop();
            }
            Op::Binary(op @ BinaryOp::Or) if data.flags.contains(Flags::DISJOINT) => {
                *op = BinaryOp::Add;
                it.flags = Flags::NUW | Flags::NSW;
            }
            Op::Binary(op @ BinaryOp::Shl) => {
                if let Some(amount) = function.as_int(data.operands[1])
                    && amount.unsigned() < (amount.bits() - 1).into()
                {
                    *op = BinaryOp::Mul;
                    it.operands[1] = Lane::Number(Int::new(amount.bits(), 1 << amount.unsigned()).into());
                }
            }
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select => {}
            Op::Freeze | Op::Intrinsic(_) => {}
            _ => return None,
        }
        let mut types = it.operands.iter().map(|operand| operand.ty(function)).chain([ty]);
        types.all(|ty| lane_bytes(ty).is_some()).then_some(it)
    }

    /// The same operation on `value`, spelled so that it changes nothing, if it can be. A compiler has folded such
    /// operations away in some lanes and not in others.
    pub(super) fn as_identity(&self, value: &Lane, range: Interval) -> Option<Spelling> {
        use BinaryOp::*;
        let bits = self.ty.int_bits()?;
        let Some(Lane::Number(second)) = self.operands.get(1) else { return None };
        let neutral = match self.op {
            Op::Binary(Add | Or | Xor | LShr | AShr) | Op::Intrinsic(Intrinsic::UMax) => {
                Int::new(bits, 0).into()
            }
            Op::Binary(Mul) if bits > 1 => Int::new(bits, 1).into(),
            Op::Binary(And) | Op::Intrinsic(Intrinsic::UMin) => Int::new(bits, -1).into(),
            Op::Intrinsic(Intrinsic::SMin) => Int::signed_max(bits).into(),
            Op::Intrinsic(Intrinsic::SMax) => Int::signed_min(bits).into(),
            Op::Intrinsic(Intrinsic::Abs) if range.low >= 0 => second.clone(),
            _ => return None,
        };
        Some(Spelling { operands: smallvec![value.clone(), Lane::Number(neutral)], ..self.clone() })
    }

    pub(super) fn adds_a_constant(&self) -> bool {
        self.op == Op::Binary(BinaryOp::Add) && matches!(self.operands[1], Lane::Number(_))
    }

    /// Whether its first two operands may change places.
    pub(super) fn commutes(&self) -> bool {
        use BinaryOp::*;
        use Intrinsic::*;
        matches!(self.op, Op::Binary(Add | Mul | And | Or | Xor | FAdd | FMul))
            || matches!(self.op, Op::Intrinsic(SMin | SMax | UMin | UMax | FMulAdd))
    }

    /// What all lanes of a bundle have in common. An intrinsic's scalar operands must be the very same.
    pub(super) fn kind(&self, function: &Function) -> impl Eq + Hash + use<> {
        let is_scalar = |at| matches!(self.op, Op::Intrinsic(intrinsic) if intrinsic.is_scalar_operand(at));
        let operands = self.operands.iter().enumerate();
        let operands: SmallVec<[_; 3]> = operands
            .map(|(at, operand)| (operand.ty(function), is_scalar(at).then(|| operand.clone())))
            .collect();
        let is_by_constant = matches!(self.op, Op::Binary(_)) && matches!(self.operands[1], Lane::Number(_));
        (self.op.clone(), self.ty, operands, is_by_constant)
    }
}

#[derive(Clone, Copy, Default)]
struct Shape {
    /// What an integer can be.
    range: Option<Interval>,
    /// For each depth, without the values of constants and with them.
    hashes: [[u64; DEPTHS]; 2],
    /// The least offset among the loads that it comes from.
    lowest_load: Option<i64>,
}

/// The shapes of a stretch's instructions.
pub(super) struct Shapes(FxHashMap<Inst, Shape>);

impl Shapes {
    pub(super) fn new(function: &Function, stretch: &Stretch) -> Shapes {
        let mut shapes = Shapes(FxHashMap::default());
        for &inst in &stretch.insts {
            let Some(spelling) = Spelling::of(function, inst) else { continue };
            let operands: SmallVec<[_; 3]> = spelling.operands.iter().map(|it| shapes.of(it)).collect();
            let ranges = spelling.operands.iter().map(|it| shapes.range(function, it)).collect_vec();
            let first = spelling.operands.first().map_or(Type::Void, |it| it.ty(function));
            let range = Some(Interval::of(&spelling.op, function[inst].ty, first, &ranges));
            // Reassociation moves constants from one statement to another, and folds some away.
            if spelling.adds_a_constant() {
                shapes.0.insert(inst, Shape { range, ..operands[0] });
                continue;
            }
            let place = stretch.place(inst);
            let own = FxBuildHasher.hash_one((spelling.kind(function), place.map(|place| place.base)));
            let lowest_load = operands.iter().map(|it| it.lowest_load).chain([place.map(|it| it.offset)]);
            let mut shape =
                Shape { range, hashes: [[own; DEPTHS]; 2], lowest_load: lowest_load.flatten().min() };
            for (series, depth) in (0..2).cartesian_product(1..DEPTHS) {
                let mut below: SmallVec<[_; 3]> =
                    operands.iter().map(|it| it.hashes[series][depth - 1]).collect();
                if spelling.commutes() {
                    below[..2].sort();
                }
                shape.hashes[series][depth] = FxBuildHasher.hash_one((own, below));
            }
            shapes.0.insert(inst, shape);
        }
        shapes
    }

    fn of(&self, lane: &Lane) -> Shape {
        match lane {
            Lane::Value(value) => {
                value.inst().and_then(|inst| self.0.get(&inst)).copied().unwrap_or_default()
            }
            Lane::Number(number) => {
                Shape { hashes: [[1; DEPTHS], [FxBuildHasher.hash_one(number); DEPTHS]], ..Shape::default() }
            }
        }
    }

    pub(super) fn range(&self, function: &Function, lane: &Lane) -> Interval {
        match lane {
            Lane::Number(Constant::Int(int)) => Interval::exactly(*int),
            _ => self.of(lane).range.unwrap_or(Interval::full(lane.ty(function))),
        }
    }

    /// How far down two values are alike.
    pub(super) fn similarity(&self, a: &Lane, b: &Lane) -> usize {
        let pairs = self.of(a).hashes.into_iter().zip(self.of(b).hashes);
        pairs.map(|(a, b)| a.into_iter().zip(b).take_while(|(a, b)| a == b).count()).sum()
    }

    pub(super) fn lowest_load(&self, lane: &Lane) -> Option<i64> {
        self.of(lane).lowest_load
    }

    /// Sorts instructions into classes of one operation, keeping their order.
    pub(super) fn coarse_classes(&self, insts: &[Inst]) -> Vec<Vec<Inst>> {
        let known = insts.iter().copied().filter(|inst| self.0.contains_key(inst)).collect_vec();
        let mut classes = self.split(&known, 0, 0);
        classes.retain(|class| class.len() >= MIN_CLASS);
        classes
    }

    /// The same, with each class split by ever deeper shapes for as long as no part is too small.
    pub(super) fn fine_classes(&self, insts: &[Inst]) -> Vec<Vec<Inst>> {
        let mut classes = self.coarse_classes(insts);
        for (depth, series) in (1..DEPTHS).cartesian_product(0..2) {
            for class in std::mem::take(&mut classes) {
                let parts = self.split(&class, series, depth);
                if parts.iter().all(|part| part.len() >= MIN_CLASS) {
                    classes.extend(parts);
                } else {
                    classes.push(class);
                }
            }
        }
        classes
    }

    fn split(&self, insts: &[Inst], series: usize, depth: usize) -> Vec<Vec<Inst>> {
        in_classes(insts.iter().copied(), |inst| self.0[inst].hashes[series][depth])
    }
}

/// Groups items by a key. Classes and their members keep the order in which they come.
pub(super) fn in_classes<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut positions = FxHashMap::default();
    let mut classes = Vec::new();
    for item in items {
        let at = *positions.entry(key(&item)).or_insert(classes.len());
        if at == classes.len() {
            classes.push(Vec::new());
        }
        classes[at].push(item);
    }
    classes
}
