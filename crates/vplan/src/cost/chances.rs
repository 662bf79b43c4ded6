//! How likely a lane of a mask is to be set. Branch weights tell, if a profile or `__builtin_expect` gave any.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_ir::{BinaryOp, Inst, IntPredicate, Op, Reduce, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::outline::Outline;
use crate::{Plan, Recipe, RecipeId, Role};

/// The chance that two integers are equal. Any other comparison is taken to be even.
const EQUAL: f32 = 0.004;
/// The share of vectors whose lanes are taken to agree on a condition without weights, since real conditions are seldom
/// mixed. A greater share would let in loops that are much slower than scalar code when the lanes do differ.
const AGREEING: f32 = 1.0 / 3.0;

/// For each condition of a branch or `select` with weights, the chance that it holds.
pub(crate) fn weighted_conditions(outline: &Outline<'_>) -> FxHashMap<Inst, f32> {
    let Outline { module, function, .. } = *outline;
    let body = outline.analysis.body();
    let blocks = body.nodes().filter_map(|node| function.block_of(body[node].inst));
    let mut chances = FxHashMap::default();
    for inst in blocks.unique_with_hasher(FxBuildHasher).flat_map(|block| function.insts(block)) {
        let data = &function[inst];
        if matches!(data.op, Op::Branch | Op::Select)
            && let Some(condition) = data.operands.first().and_then(|condition| condition.inst())
            && let Some(&[yes, no]) = module.branch_weights(&data.meta).as_deref()
        {
            // Adding one keeps a weight of zero from meaning never.
            chances.insert(condition, (yes as f32 + 1.0) / (yes as f32 + no as f32 + 2.0));
        }
    }
    chances
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Chance {
    pub(crate) of_lane: f32,
    /// Whether weights had a part in it, and not guesses alone.
    pub(crate) is_weighted: bool,
}

/// The chance of each mask in a plan. Conditions with weights are taken to be independent, and so are their lanes.
pub(crate) struct Chances<'a> {
    plan: &'a Plan,
    known: SecondaryMap<RecipeId, Option<Chance>>,
}

impl<'a> Chances<'a> {
    pub(super) fn new(plan: &'a Plan) -> Chances<'a> {
        let mut this = Chances { plan, known: SecondaryMap::new() };
        for id in plan.all_recipes().filter(|&id| plan[id].ty.lane() == Type::I1) {
            this.known[id] = Some(this.work_out(&plan[id]));
        }
        this
    }

    pub(crate) fn of(&self, mask: RecipeId) -> Chance {
        self.known[mask].unwrap_or_else(|| {
            let of_lane = self.plan.as_int(mask).map_or(0.5, |bit| bit.unsigned() as f32);
            Chance { of_lane, is_weighted: false }
        })
    }

    /// How often a region runs on `condition`, inside one that runs with `frequency`.
    pub(super) fn within(&self, frequency: f32, condition: RecipeId) -> f32 {
        // An inner region's condition all but implies the outer one's, unless it is the `else` of such a condition.
        let recipe = &self.plan[condition];
        match (recipe.op(), &recipe.operands[..]) {
            (Some(Op::Binary(BinaryOp::Xor)), &[other, one])
                if recipe.ty == Type::I1 && self.plan.as_int(one).is_some_and(|it| !it.is_zero()) =>
            {
                (frequency - self.of(other).of_lane).max(0.0)
            }
            _ => frequency.min(self.of(condition).of_lane),
        }
    }

    fn work_out(&self, recipe: &Recipe) -> Chance {
        let condition = recipe.origin.filter(|_| recipe.is_named());
        if let Some(&of_lane) = condition.and_then(|inst| self.plan.weighted_conditions.get(&inst)) {
            return Chance { of_lane, is_weighted: true };
        }
        let chances: SmallVec<[f32; 3]> = recipe.operands.iter().map(|&it| self.of(it).of_lane).collect();
        let lanes = recipe.operands.first().map_or(1, |&first| self.plan[first].ty.lanes()) as i32;
        let is_weighted = recipe.operands.iter().any(|&it| self.of(it).is_weighted);
        let agreeing = if is_weighted { 0.0 } else { AGREEING };
        let of_all = |lane: f32| agreeing * lane + (1.0 - agreeing) * lane.powi(lanes);
        let of_lane = match (recipe.op(), &chances[..]) {
            // Tests that guard the same code mostly agree.
            (Some(Op::Select), &[a, b, 0.0]) | (Some(Op::Binary(BinaryOp::And)), &[a, b]) if !is_weighted => {
                a.min(b)
            }
            (Some(Op::ICmp(IntPredicate::Eq)), _) => self.of_equal(recipe.operands[0]),
            (Some(Op::ICmp(IntPredicate::Ne)), _) => 1.0 - self.of_equal(recipe.operands[0]),
            // The header mask.
            (Some(Op::ICmp(IntPredicate::Ule)), _) if recipe.role == Role::Emit => 1.0,
            (Some(Op::Reduce(Reduce::Or)), &[lane]) => 1.0 - of_all(1.0 - lane),
            (Some(Op::Reduce(Reduce::And)), &[lane]) => of_all(lane),
            (Some(Op::Freeze | Op::Shuffle(_)), &[lane, ..]) => lane,
            (Some(Op::Select), &[condition, a, b]) => condition * a + (1.0 - condition) * b,
            (Some(Op::Binary(BinaryOp::And)), &[a, b]) => a * b,
            (Some(Op::Binary(BinaryOp::Or)), &[a, b]) => a + b - a * b,
            (Some(Op::Binary(BinaryOp::Xor)), &[a, b]) => (a - b).abs(),
            _ => 0.5,
        };
        Chance { of_lane, is_weighted }
    }

    /// The chance that a value equals another. It is greater for a few bits that were masked out.
    fn of_equal(&self, value: RecipeId) -> f32 {
        let plan = self.plan;
        let inward =
            |&id: &RecipeId| matches!(plan[id].op(), Some(Op::Cast(_))).then(|| plan[id].operands[0]);
        let source = &plan[std::iter::successors(Some(value), inward).take(4).last().unwrap_or(value)];
        let mask = source.operands.last().filter(|_| source.op() == Some(&Op::Binary(BinaryOp::And)));
        let bits = mask.and_then(|&mask| plan.as_int(mask)).map(|mask| mask.unsigned().count_ones());
        bits.map_or(EQUAL, |bits| 0.5f32.powi(bits as i32).max(EQUAL))
    }
}
