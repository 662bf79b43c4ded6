//! Branches around guarded stores, and the work that only they need, when no lane is active.
//!
//! ```text
//! %x = masked-load %p, %m              if any(%m):
//! %y = fdiv %x, %z               =>      %x = masked-load %p, %m
//! masked-store %y, %q, %m                %y = fdiv %x, %z
//!                                        masked-store %y, %q, %m
//! ```
//!
//! The pass goes backwards through a loop. From each guarded store it gathers a *guarded block*: the earlier stores under
//! the same guard, and whatever feeds the block alone. It is skipped if that is likely to save more than the test costs.

use std::ops::Range;

use itertools::Itertools;
use lanefold_ir::{Effects, Op, Reduce};
use lanefold_target::{Class, Cost, Features, Target};
use rustc_hash::FxHashSet;

use crate::cost::Prices;
use crate::{Emitter, Pace, Plan, RecipeId, RecipeKind, Role, Users, VpBlock};

/// The share of registers that are taken to be idle, if no weights tell. Real conditions are seldom even: one is about as
/// likely to be nearly always false as to be nearly always true, or mixed.
const IDLE: f32 = 1.0 / 3.0;
/// The cycles that a test loses in each pass, if one in a hundred is mispredicted.
const MISPREDICTIONS: f32 = 0.15;
/// The most steps that a block spans, and the most guards that are tried for it. They keep the pass linear.
const MAX_STEPS: usize = 128;
const MAX_GUARDS: usize = 4;

/// One recipe of a loop's body, or a whole region with its phis, by their positions there.
type Step = Range<usize>;

struct GuardedBlock {
    guard: RecipeId,
    /// The positions of its steps, the last first.
    members: Vec<usize>,
}

pub(super) fn skip_idle(plan: &mut Plan, target: &Target) {
    // A tail is folded to keep the code small, and two lanes are tested as fast one by one.
    let loops = plan.loops().filter(|(_, region)| region.pace != Pace::Folded && region.vf > 2);
    let has_mask = |block| plan.recipes(block).iter().any(|&id| mask_of(plan, id).is_some());
    let loops = loops.map(|(block, _)| block).filter(|&block| has_mask(block)).collect_vec();
    if loops.is_empty() {
        return;
    }
    let prices = Prices::new(plan, target);
    let users = plan.users();
    let found = loops.into_iter().map(|block| {
        let recipes = plan.recipes(block);
        let finder = Finder { plan, prices: &prices, users: &users, recipes, steps: steps(plan, recipes) };
        (block, finder.blocks_to_skip(), finder.steps)
    });
    for (block, skipped, steps) in found.collect_vec() {
        branch_around(plan, block, &steps, skipped);
    }
}

fn steps(plan: &Plan, recipes: &[RecipeId]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut depth = 0;
    for (at, &id) in recipes.iter().enumerate() {
        match steps.last_mut() {
            Some(step) if depth > 0 || plan[id].kind == RecipeKind::PredicatedPhi => step.end = at + 1,
            _ => steps.push(at..at + 1),
        }
        match plan[id].kind {
            RecipeKind::BranchOnMask => depth += 1,
            RecipeKind::EndRegion => depth -= 1,
            _ => {}
        }
    }
    steps
}

/// The mask without a lane of which a store does nothing, or a region does not run.
fn mask_of(plan: &Plan, id: RecipeId) -> Option<RecipeId> {
    match (&plan[id].kind, &plan[id].operands[..]) {
        (RecipeKind::Op(Op::MaskedStore(_) | Op::Scatter(_)), &[.., mask]) => Some(mask),
        (RecipeKind::BranchOnMask, &[mask]) if plan[mask].ty.is_vector() => Some(mask),
        (RecipeKind::BranchOnMask, &[any]) if plan[any].op() == Some(&Op::Reduce(Reduce::Or)) => {
            Some(plan[any].operands[0])
        }
        _ => None,
    }
}

/// A mask, and then those that have a lane if it has: those of the enclosing branches, and the same in another order.
fn guards(plan: &Plan, mask: RecipeId) -> impl Iterator<Item = RecipeId> + '_ {
    let outer = |&mask: &RecipeId| match (plan[mask].op()?, &plan[mask].operands[..]) {
        (Op::Select, &[outer, _, never]) if plan.as_int(never)?.is_zero() => Some(outer),
        (Op::Shuffle(lanes), &[source, _]) => {
            let reversed = (0..plan[source].ty.lanes()).rev().map(Some);
            lanes.iter().copied().eq(reversed).then_some(source)
        }
        _ => None,
    };
    std::iter::successors(Some(mask), outer).take(MAX_GUARDS).filter(|&mask| plan[mask].ty.is_vector())
}

struct Finder<'a> {
    plan: &'a Plan,
    prices: &'a Prices<'a>,
    users: &'a Users,
    recipes: &'a [RecipeId],
    steps: Vec<Step>,
}

impl Finder<'_> {
    /// The blocks that are worth a test, the last first. None overlaps another.
    fn blocks_to_skip(&self) -> Vec<GuardedBlock> {
        let mut blocks = Vec::new();
        let mut end = self.steps.len();
        while let Some(last) = end.checked_sub(1) {
            end = last;
            let gives_a_value =
                self.step(last).iter().any(|&id| self.plan[id].kind == RecipeKind::PredicatedPhi);
            let Some(mask) = self.mask(last).filter(|_| self.writes(last) && !gives_a_value) else {
                continue;
            };
            let candidates = guards(self.plan, mask).map(|guard| self.gather(last, guard));
            let priced = candidates.map(|block| (self.gain(&block), block));
            if let Some((gain, block)) = priced.max_by(|a, b| a.0.total_cmp(&b.0))
                && gain > 0.0
            {
                end = *block.members.last().expect("a block has a store");
                blocks.push(block);
            }
        }
        blocks
    }

    /// The block that ends in the store `last`. Its members will move down to that one, past all else.
    fn gather(&self, last: usize, guard: RecipeId) -> GuardedBlock {
        let plan = self.plan;
        let mut members = vec![last];
        let mut inside = FxHashSet::from_iter(self.step(last).iter().copied());
        let mut passes_a_load = false;
        for at in (last.saturating_sub(MAX_STEPS)..last).rev() {
            let step = self.step(at);
            let is_guarded = || self.mask(at).is_some_and(|mask| guards(plan, mask).contains(&guard));
            let is_private = |id: &RecipeId| {
                *id != guard
                    && self.users[*id].iter().all(|user| inside.contains(user) || step.contains(user))
            };
            let may_join = !self.writes(at) || is_guarded() && !passes_a_load;
            if step.iter().any(|&id| plan[id].edge().is_some() || plan[id].shapes_an_inner_loop()) {
                break;
            } else if may_join && step.iter().all(is_private) {
                members.push(at);
                inside.extend(step);
            } else if self.writes(at) {
                break;
            } else {
                let may_see_a_store = |&id: &RecipeId| {
                    plan[id].effects().contains(Effects::READS) && plan[id].role != Role::StableLoad
                };
                passes_a_load |= step.iter().any(may_see_a_store);
            }
        }
        GuardedBlock { guard, members }
    }

    /// The cycles that a test of a block's guard is likely to save in each pass.
    fn gain(&self, block: &GuardedBlock) -> f32 {
        let Finder { plan, prices, .. } = *self;
        let target = prices.target;
        // A region that has a test of its own is skipped already.
        let is_tested = |step: &[RecipeId]| {
            plan[step[0]].kind == RecipeKind::BranchOnMask && !plan[plan[step[0]].operands[0]].ty.is_vector()
        };
        let skipped = block.members.iter().map(|&at| self.step(at)).filter(|step| !is_tested(step));
        let skipped: Cost = skipped.flatten().map(|&id| prices.of(id)).sum();
        let chance = prices.chances.of(block.guard);
        let registers = prices.registers(block.guard) as f32;
        let idle = if chance.is_weighted {
            (1.0 - chance.of_lane).powi(plan[block.guard].ty.lanes() as i32)
        } else {
            IDLE / registers
        };
        let mut test = prices.of_any(block.guard) + target.timing(Class::Branch);
        // A back end repeats a comparison behind the branch. Any other mask it packs and unpacks again.
        let is_comparison = matches!(plan[block.guard].op(), Some(Op::ICmp(_) | Op::FCmp(_)));
        let is_needed_whole = block
            .members
            .iter()
            .any(|&at| plan[self.step(at)[0]].kind != RecipeKind::BranchOnMask && self.mask(at).is_some());
        if is_needed_whole && !is_comparison && !target.has(Features::MASK_REGISTERS) {
            test += target.timing(Class::CrossShuffle) * (2.0 * registers);
        }
        idle * target.throughput(skipped) - target.throughput(test) - MISPREDICTIONS
    }

    fn step(&self, at: usize) -> &[RecipeId] {
        &self.recipes[self.steps[at].clone()]
    }

    fn mask(&self, at: usize) -> Option<RecipeId> {
        mask_of(self.plan, self.step(at)[0])
    }

    fn writes(&self, at: usize) -> bool {
        self.step(at).iter().any(|&id| self.plan[id].effects().contains(Effects::WRITES))
    }
}

fn branch_around(plan: &mut Plan, block: VpBlock, steps: &[Step], mut skipped: Vec<GuardedBlock>) {
    let recipes = plan.take_recipes(block);
    let moved: FxHashSet<usize> = skipped.iter().flat_map(|block| &block.members).copied().collect();
    for (at, step) in steps.iter().enumerate() {
        if let Some(GuardedBlock { guard, members }) = skipped.pop_if(|block| block.members[0] == at) {
            let emit = &mut Emitter::for_recipe(plan, block, recipes[step.start]);
            let any = emit.any(guard);
            emit.when(any, |emit| {
                let members = members.iter().rev().flat_map(|&member| &recipes[steps[member].clone()]);
                emit.plan.recipes_mut(block).extend(members);
            });
        } else if !moved.contains(&at) {
            plan.recipes_mut(block).extend(&recipes[step.clone()]);
        }
    }
}
