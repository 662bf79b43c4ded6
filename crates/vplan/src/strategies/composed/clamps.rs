//! The maps `x -> min(max(x + a, low), high)`: distance sweeps, rows of an edit distance, saturating sums.
//!
//! A sum of several `a` may overflow where no scalar sum does. So a map is kept as the range of its results and a step that
//! wraps, and it clamps before it adds:
//!
//! ```text
//! f(x) = clamp(x, low - step, high - step) + step
//! ```
//!
//! If `low < high`, the two inner bounds are arguments that the map really takes, so they have not wrapped. If the two are
//! equal, the map is constant whatever the step is. Either way the result is exact, and nothing is checked at run time.

use lanefold_ir::{BinaryOp, Int, Intrinsic, Op, Type};
use rustc_hash::FxHashMap;

use super::{Map, pick};
use crate::outline::{CycleRecipe, OpRecipe, ValueId};
use crate::{Emitter, LoopBuilder, RecipeId, Role};

/// Signed or unsigned integers of one width.
#[derive(Clone, Copy)]
pub(super) struct Order {
    is_signed: bool,
    least: i128,
    greatest: i128,
    min: Intrinsic,
    max: Intrinsic,
}

impl Order {
    pub(super) fn new(ty: Type, is_signed: bool) -> Order {
        let bits = ty.int_bits().expect("only integers are clamped");
        if is_signed {
            let [least, greatest] = [Int::signed_min(bits), Int::signed_max(bits)].map(Int::signed);
            Order { is_signed, least, greatest, min: Intrinsic::SMin, max: Intrinsic::SMax }
        } else {
            Order { is_signed, least: 0, greatest: -1, min: Intrinsic::UMin, max: Intrinsic::UMax }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Clamp {
    order: Order,
    step: RecipeId,
    low: RecipeId,
    high: RecipeId,
}

impl Clamp {
    /// The map of one iteration, found by taking the identity through the cycle.
    pub(super) fn of(cycle: &CycleRecipe, order: Order, builder: &mut LoopBuilder<'_>) -> Clamp {
        let identity = Clamp::identity(cycle, order, builder);
        let mut maps = FxHashMap::from_iter([(cycle.phi().value, identity)]);
        for link in &cycle.operations {
            let (inside, outside) = operands(cycle, link);
            let outside = builder.vector(outside);
            let emit = &mut builder.emit_as(Role::Scan);
            let map = match link.op {
                Op::Select => maps[&link.operands[1]].or_else(emit, outside, maps[&link.operands[2]]),
                Op::Intrinsic(bound) if [order.min, order.max].contains(&bound) => {
                    let Clamp { low, high, .. } = maps[&inside];
                    let [low, high] = [low, high].map(|end| emit.intrinsic(bound, &[end, outside]));
                    Clamp { low, high, ..maps[&inside] }
                }
                _ if inside == cycle.phi().value => identity.adding(emit, &link.op, outside),
                _ => identity.adding(emit, &link.op, outside).after(emit, &maps[&inside]),
            };
            maps.insert(link.result, map);
        }
        maps[&cycle.result]
    }

    fn identity(cycle: &CycleRecipe, order: Order, builder: &mut LoopBuilder<'_>) -> Clamp {
        let ty = builder.outline().ty(cycle.result).vector(builder.vf());
        let [step, low, high] =
            [0, order.least, order.greatest].map(|number| builder.emit().number(ty, number));
        Clamp { order, step, low, high }
    }

    /// For the identity, the map that adds or subtracts `amount`, and saturates.
    fn adding(self, emit: &mut Emitter<'_>, op: &Op, amount: RecipeId) -> Clamp {
        let Clamp { order, step: zero, low, high } = self;
        let (positive, negative) = if order.is_signed {
            (emit.intrinsic(order.max, &[amount, zero]), emit.intrinsic(order.min, &[amount, zero]))
        } else {
            (amount, zero)
        };
        if matches!(op, Op::Binary(BinaryOp::Sub) | Op::Intrinsic(Intrinsic::SSubSat | Intrinsic::USubSat)) {
            let [step, low, high] = [(zero, amount), (low, negative), (high, positive)]
                .map(|(a, b)| emit.binary(BinaryOp::Sub, a, b));
            return Clamp { order, step, low, high };
        }
        let [low, high] = [(low, positive), (high, negative)].map(|(a, b)| emit.binary(BinaryOp::Add, a, b));
        Clamp { order, step: amount, low, high }
    }

    /// This map in the lanes of a mask, and another in the rest.
    fn or_else(self, emit: &mut Emitter<'_>, mask: RecipeId, other: Clamp) -> Clamp {
        let pairs = [(self.step, other.step), (self.low, other.low), (self.high, other.high)];
        let [step, low, high] = pairs.map(|(own, other)| emit.select(mask, own, other));
        Clamp { step, low, high, ..self }
    }

    fn at(&self, emit: &mut Emitter<'_>, x: RecipeId) -> RecipeId {
        let [from, to] = [self.low, self.high].map(|end| emit.binary(BinaryOp::Sub, end, self.step));
        let raised = emit.intrinsic(self.order.max, &[x, from]);
        let lowered = emit.intrinsic(self.order.min, &[raised, to]);
        emit.binary(BinaryOp::Add, lowered, self.step)
    }
}

impl Map for Clamp {
    fn pick(&self, emit: &mut Emitter<'_>, lanes: &[Option<u32>]) -> Clamp {
        let parts = [(self.step, 0), (self.low, self.order.least), (self.high, self.order.greatest)];
        let [step, low, high] = parts.map(|(vector, filler)| pick(emit, vector, lanes, filler));
        Clamp { step, low, high, ..*self }
    }

    fn after(&self, emit: &mut Emitter<'_>, earlier: &Clamp) -> Clamp {
        let [low, high] = [earlier.low, earlier.high].map(|end| self.at(emit, end));
        Clamp { step: emit.binary(BinaryOp::Add, earlier.step, self.step), low, high, ..*self }
    }

    fn apply(&self, emit: &mut Emitter<'_>, state: &[RecipeId]) -> Vec<RecipeId> {
        vec![self.at(emit, state[0])]
    }
}

/// `x -> min(sum(x), bound)` or the same with `max`, where `sum` is invariant. Only the bound is then scanned in the loop.
pub(super) struct Bounded {
    sum: Clamp,
    keeps: Intrinsic,
    /// The bound that changes nothing.
    neutral: i128,
    bound: RecipeId,
}

impl Bounded {
    /// `None` unless the cycle only adds invariants, and bounds the result on one side.
    pub(super) fn of(cycle: &CycleRecipe, order: Order, builder: &mut LoopBuilder<'_>) -> Option<Bounded> {
        let has = |bound| cycle.operations.iter().any(|link| link.op == Op::Intrinsic(bound));
        let (keeps, neutral) = match (has(order.min), has(order.max)) {
            (true, false) => (order.min, order.greatest),
            (false, true) => (order.max, order.least),
            _ => return None,
        };
        let is_bound = |link: &OpRecipe| link.op == Op::Intrinsic(keeps);
        let is_fixed = |link| builder.outline().is_invariant(operands(cycle, link).1);
        if !cycle.operations.iter().all(|link| link.op != Op::Select && (is_bound(link) || is_fixed(link))) {
            return None;
        }
        // With no choice in it, the cycle is one chain.
        let identity = Clamp::identity(cycle, order, builder);
        let mut sum = identity;
        let mut bound = None;
        for link in &cycle.operations {
            let outside = builder.vector(operands(cycle, link).1);
            let emit = &mut builder.emit_as(Role::Scan);
            if is_bound(link) {
                bound = Some(bound.map_or(outside, |bound| emit.intrinsic(keeps, &[bound, outside])));
            } else {
                let added = identity.adding(emit, &link.op, outside);
                sum = added.after(emit, &sum);
                bound = bound.map(|bound| added.at(emit, bound));
            }
        }
        Some(Bounded { sum, keeps, neutral, bound: bound.expect("the cycle has a bound") })
    }

    fn at(&self, emit: &mut Emitter<'_>, x: RecipeId) -> RecipeId {
        let sum = self.sum.at(emit, x);
        emit.intrinsic(self.keeps, &[sum, self.bound])
    }
}

impl Map for Bounded {
    fn pick(&self, emit: &mut Emitter<'_>, lanes: &[Option<u32>]) -> Bounded {
        Bounded {
            sum: self.sum.pick(emit, lanes),
            bound: pick(emit, self.bound, lanes, self.neutral),
            ..*self
        }
    }

    fn after(&self, emit: &mut Emitter<'_>, earlier: &Bounded) -> Bounded {
        Bounded { sum: self.sum.after(emit, &earlier.sum), bound: self.at(emit, earlier.bound), ..*self }
    }

    fn apply(&self, emit: &mut Emitter<'_>, state: &[RecipeId]) -> Vec<RecipeId> {
        vec![self.at(emit, state[0])]
    }
}

/// A link's first operand from inside the cycle, and its one from outside.
fn operands(cycle: &CycleRecipe, link: &OpRecipe) -> (ValueId, ValueId) {
    let find = |is_inside| link.operands.iter().copied().find(|&operand| cycle.holds(operand) == is_inside);
    find(true).zip(find(false)).expect("a link has an operand of each kind")
}
