//! The plan verifier. A valid plan keeps these invariants:
//!
//! - Every block ends in its one terminator. A loop, and only a loop, has header phis and ends in `BranchOnCount`.
//! - Every value is defined once, where it dominates its uses. Only a predicated phi reads into a closed region.
//! - Regions nest, close within their block, and hold no branch. A replicate region holds only replicated recipes.
//! - An inner loop is its phis, its test and its body, outside every region. Nothing after it reads its body.
//! - Edges pass what their target's parameters take, and phis, splices and lane-wise operations agree on types.
//!
//! The types of other operations are checked by the IR verifier, once they are lowered.

use cranelift_entity::SecondaryMap;
use lanefold_ir::{Op, Type};
use smallvec::SmallVec;

use crate::{Plan, Recipe, RecipeId, RecipeKind, VpBlock};

/// The first broken invariant of a plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidPlan {
    /// A block has no terminator, or the wrong one, or a region that does not close.
    #[error("the block `{0}` does not end properly")]
    Unfinished(&'static str),
    /// A recipe stands where its kind may not.
    #[error("{0} is out of place")]
    Misplaced(RecipeId),
    /// A recipe uses a value that does not dominate it.
    #[error("{0} uses {1}, which is not defined there")]
    Undefined(RecipeId, RecipeId),
    /// A recipe's operands are not as many, or of the types, that it takes.
    #[error("{0} has the wrong operands")]
    Mistyped(RecipeId),
}

/// A block's position in the order, and a position within it.
type Point = (u32, u32);

impl Plan {
    /// Checks the invariants that passes keep and lowering relies on.
    pub fn verify(&self) -> Result<(), InvalidPlan> {
        let mut verifier = Verifier {
            plan: self,
            defined: SecondaryMap::new(),
            entered_from: SecondaryMap::new(),
            dominator: Vec::new(),
        };
        self.blocks().iter().try_for_each(|&block| verifier.block(block))
    }
}

struct Verifier<'a> {
    plan: &'a Plan,
    defined: SecondaryMap<RecipeId, Option<Point>>,
    /// The last point that dominates every edge seen so far into each block.
    entered_from: SecondaryMap<VpBlock, Option<Point>>,
    dominator: Vec<Option<Point>>,
}

/// An inner loop that is open, with the positions of its beginning and, once seen, its test.
struct InnerLoop {
    begins_at: u32,
    phis: Vec<RecipeId>,
    body: Option<u32>,
}

impl Verifier<'_> {
    fn block(&mut self, block: VpBlock) -> Result<(), InvalidPlan> {
        let plan = self.plan;
        let index = self.dominator.len() as u32;
        let is_loop = plan.region(block).is_some();
        self.dominator.push(self.entered_from[block]);
        // The open regions, each with whether it replicates and its members, and the members of the one just closed.
        let mut regions = Vec::<(bool, Vec<RecipeId>)>::new();
        let mut closed = Vec::new();
        let mut inner_loops = Vec::new();
        let parameters = plan.parameters(block).len() as u32;
        let count = plan.contents(block).count() as u32;
        for (at, id) in (0..).zip(plan.contents(block)) {
            let recipe = &plan[id];
            let edge = recipe.edge();
            let is_phi = matches!(recipe.kind, RecipeKind::HeaderPhi { .. });
            let is_in_place = match recipe.kind {
                _ if at < parameters => is_phi == is_loop && (is_phi || recipe.kind == RecipeKind::Parameter),
                _ if recipe.is_terminator() != (at + 1 == count) || plan.is_leaf(id) || is_phi => false,
                RecipeKind::Replicate(_) => true,
                RecipeKind::EndRegion => !regions.is_empty(),
                RecipeKind::PredicatedPhi => recipe.operands.iter().all(|operand| closed.contains(operand)),
                _ if recipe.shapes_an_inner_loop() => is_loop && regions.is_empty(),
                _ if edge.is_some() => regions.is_empty() && inner_loops.is_empty(),
                _ => regions.last().is_none_or(|(is_replicated, _)| !is_replicated),
            };
            if !is_in_place || self.defined[id].is_some() {
                return Err(InvalidPlan::Misplaced(id));
            }
            if !self.is_well_typed(recipe) || edge.is_some_and(|(to, arguments)| !self.fits(to, arguments)) {
                return Err(InvalidPlan::Mistyped(id));
            }
            if !matches!(recipe.kind, RecipeKind::PredicatedPhi) {
                while let Some(hidden) = closed.pop() {
                    self.defined[hidden] = None;
                }
                recipe
                    .operands
                    .iter()
                    .take(if is_phi || recipe.kind == RecipeKind::InnerPhi { 1 } else { usize::MAX })
                    .try_for_each(|&value| self.uses(id, value, (index, if is_phi { 0 } else { at })))?;
            }
            self.defined[id] = Some((index, at));
            self.follow_inner_loops(&mut inner_loops, id, (index, at))?;
            if let Some((_, members)) = regions.last_mut() {
                members.push(id);
            }
            match (&recipe.kind, edge) {
                (RecipeKind::BranchOnMask, _) => {
                    regions.push((plan[recipe.operands[0]].ty.is_vector(), Vec::new()))
                }
                (RecipeKind::EndRegion, _) => {
                    closed = regions.pop().map(|(_, members)| members).unwrap_or_default()
                }
                (_, Some((to, _))) => {
                    self.entered_from[to] = Some(self.meet(self.entered_from[to], (index, at)))
                }
                _ => {}
            }
        }
        let last = plan.recipes(block).last().map(|&last| &plan[last].kind);
        if !regions.is_empty()
            || last.is_none_or(|last| is_loop != matches!(last, RecipeKind::BranchOnCount(_)))
        {
            return Err(InvalidPlan::Unfinished(plan.name(block)));
        }
        let mut phis = plan.parameters(block).iter().filter(|_| is_loop);
        phis.try_for_each(|&phi| self.uses(phi, plan[phi].operands[1], (index, count)))
    }

    fn follow_inner_loops(
        &mut self,
        open: &mut Vec<InnerLoop>,
        id: RecipeId,
        at: Point,
    ) -> Result<(), InvalidPlan> {
        let plan = self.plan;
        match (&plan[id].kind, open.last_mut()) {
            (RecipeKind::BeginLoop(_), inner) if inner.as_ref().is_none_or(|inner| inner.body.is_some()) => {
                open.push(InnerLoop { begins_at: at.1, phis: Vec::new(), body: None });
            }
            (RecipeKind::InnerPhi, Some(inner)) if inner.begins_at + inner.phis.len() as u32 + 1 == at.1 => {
                inner.phis.push(id);
            }
            (RecipeKind::While, Some(InnerLoop { body: body @ None, .. })) => *body = Some(at.1),
            (RecipeKind::EndLoop, Some(InnerLoop { phis, body: Some(test), .. })) => {
                for &phi in phis.iter() {
                    self.uses(phi, plan[phi].operands[1], at)?;
                }
                let contents = plan.contents(plan.blocks()[at.0 as usize]);
                for hidden in contents.take(at.1 as usize).skip(*test as usize) {
                    self.defined[hidden] = None;
                }
                open.pop();
            }
            _ if plan[id].shapes_an_inner_loop() => return Err(InvalidPlan::Misplaced(id)),
            _ => {}
        }
        Ok(())
    }

    fn uses(&self, user: RecipeId, value: RecipeId, at: Point) -> Result<(), InvalidPlan> {
        let mut dominators = std::iter::successors(Some(at), |point| self.dominator[point.0 as usize]);
        let dominates = self.defined[value]
            .is_some_and(|def| dominators.any(|point| point.0 == def.0 && def.1 < point.1));
        if dominates || self.plan.is_leaf(value) { Ok(()) } else { Err(InvalidPlan::Undefined(user, value)) }
    }

    fn meet(&self, other: Option<Point>, mut point: Point) -> Point {
        let mut other = other.unwrap_or(point);
        while other.0 != point.0 {
            (other, point) =
                (self.dominator[other.max(point).0 as usize].unwrap_or((0, 0)), other.min(point));
        }
        other.min(point)
    }

    /// Whether an edge passes what its target takes.
    fn fits(&self, to: VpBlock, arguments: &[RecipeId]) -> bool {
        let takes = if self.plan.region(to).is_none() { self.plan.parameters(to) } else { &[] };
        let ty = |&value: &RecipeId| self.plan[value].ty;
        takes.iter().map(ty).eq(arguments.iter().map(ty))
    }

    fn is_well_typed(&self, recipe: &Recipe) -> bool {
        let types: SmallVec<[Type; 4]> =
            recipe.operands.iter().map(|&operand| self.plan[operand].ty).collect();
        let ty = recipe.ty;
        let is_mask = |ty: Type| ty.lane() == Type::I1;
        match (&recipe.kind, &types[..]) {
            (RecipeKind::HeaderPhi { .. }, &[start, backedge]) => {
                backedge == ty && (start == ty || start == ty.lane())
            }
            (RecipeKind::InnerPhi, &[start, backedge]) => start == ty && backedge == ty,
            (RecipeKind::While, &[condition]) => condition == Type::I1,
            (RecipeKind::BeginLoop(_) | RecipeKind::EndLoop, []) => true,
            (RecipeKind::Splice(distance), &[a, b]) => {
                a == ty && b == ty && ty.is_vector() && *distance <= ty.lanes()
            }
            (RecipeKind::Op(Op::Binary(_)), &[a, b]) => a == ty && b == ty,
            (RecipeKind::Op(Op::Select), &[condition, a, b]) => is_mask(condition) && a == ty && b == ty,
            (RecipeKind::Op(Op::Binary(_) | Op::Select), _) => false,
            (RecipeKind::Op(op), _) => !op.is_terminator() && !matches!(op, Op::Phi),
            (RecipeKind::Broadcast, &[scalar]) => ty.is_vector() && scalar == ty.lane(),
            (RecipeKind::Pack, lanes) => {
                lanes.len() == ty.lanes() as usize && lanes.iter().all(|&lane| lane == ty.lane())
            }
            (RecipeKind::Permute, &[vector, indices]) => vector == ty && indices.lanes() == ty.lanes(),
            (RecipeKind::PredicatedPhi, &[value]) => value == ty,
            (RecipeKind::BranchOnMask, &[mask]) | (RecipeKind::MaskedReplicate(_), &[.., mask]) => {
                is_mask(mask)
            }
            (RecipeKind::BranchOnCond(_), &[condition, ..]) => condition == Type::I1,
            (RecipeKind::BranchOnCount(_), &[index, end]) => index == end && index.is_int(),
            (RecipeKind::JoinParts | RecipeKind::SplitParts, [first, ..]) => first.lane() == ty.lane(),
            (RecipeKind::Parameter | RecipeKind::EndRegion | RecipeKind::Scratch(..), []) => true,
            (kind, _) => matches!(
                kind,
                RecipeKind::Replicate(_) | RecipeKind::Jump(_) | RecipeKind::Resume | RecipeKind::Exit
            ),
        }
    }
}
