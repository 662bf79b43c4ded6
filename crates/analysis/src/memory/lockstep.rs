//! Dependences in a nest, whose lanes run each inner loop in lockstep.
//!
//! Lockstep reorders the accesses of different lanes freely, so two lanes may share no byte that either writes. Each
//! pair of accesses is shown, or checked before the nest, to meet in one of three ways:
//!
//! ```text
//! never              a[i][j] and b[j]             all the bytes of one lie apart from all those of the other
//! in the same lane   a[i][j] and a[i][j - 1]      each lane stays in a cell of its own: a row, or a column of rows
//! in the same step   c[j] and c[j], for every i   not for lanes, but copies of the body that keep their order may
//! ```

mod meetings;
mod spans;

use cranelift_entity::SecondaryMap;
use lanefold_ir::{IntPredicate, Type, Value};
use petgraph::unionfind::UnionFind;

use super::{Address, MemoryAccess};
use crate::iterations::is_false;
use crate::levels::{InnerSteps, Levels};
use crate::{
    Aliasing, Body, Claim, Dependence, DependenceKind, Evolution, Expr, InnerLoopId, Iterations, MAX_CHECKS,
    Operand, Refusal,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meeting {
    Never,
    SameLane,
    SameStep,
}

/// What the accesses of a nest allow, once the checks have passed.
#[derive(Default)]
pub(crate) struct Lockstep {
    /// The order that each lane's accesses must keep.
    pub(crate) edges: Vec<Dependence>,
    pub(crate) refusals: Vec<Refusal>,
    /// How many of those are for accesses that meet in the same step.
    pub(crate) in_same_step: usize,
    /// Whether a second run of an iteration might load what the first has stored.
    pub(crate) rereads: bool,
}

/// The bytes that an access touches: `size` at `base + start + lane * i + the inner steps`.
#[derive(Clone)]
struct Walk {
    base: Value,
    start: Expr,
    lane: Expr,
    inner: InnerSteps,
    size: i128,
}

pub(crate) struct Separator<'a, 'b> {
    body: &'a Body,
    evolution: &'a mut Evolution<'b>,
    iterations: &'a mut Iterations,
    bits: u32,
    /// The most backedges of each inner loop, with the condition that this rests on.
    most: SecondaryMap<InnerLoopId, Option<(Expr, Expr)>>,
    /// What the test in hand rests on.
    conditions: Vec<Expr>,
}

impl<'a, 'b> Separator<'a, 'b> {
    pub(crate) fn new(
        body: &'a Body,
        levels: &mut Levels<'b>,
        evolution: &'a mut Evolution<'b>,
        iterations: &'a mut Iterations,
    ) -> Separator<'a, 'b> {
        let bits = evolution.exprs.bits(iterations.backedges);
        let mut this = Separator {
            body,
            evolution,
            iterations,
            bits,
            most: SecondaryMap::new(),
            conditions: Vec::new(),
        };
        for (id, _) in body.inner_loops() {
            let mut most = this.greatest_count(levels, id);
            if most.is_none() && levels.most_backedges(id) <= u16::MAX.into() {
                this.conditions.clear();
                most = Some(this.number(levels.most_backedges(id) as i128));
            }
            let holds = this.all_conditions();
            this.most[id] = most.map(|most| (most, holds));
        }
        this
    }

    /// Tests each pair of accesses, and notes in each what is left possible.
    pub(crate) fn separate(mut self, accesses: &mut [MemoryAccess], aliasing: &Aliasing<'_>) -> Lockstep {
        let mut found = Lockstep::default();
        let mut partitions = UnionFind::<usize>::new(accesses.len());
        let count = accesses.len();
        for (first, second) in (0..count).flat_map(|first| (first..count).map(move |second| (first, second)))
        {
            let (a, b) = (&accesses[first], &accesses[second]);
            if !a.is_store && !b.is_store || first == second && self.last_lane_wins(a) {
                continue;
            }
            if !aliasing.may_alias(a.class, b.class) {
                found.rereads |= !self.check_in_place(a, b, aliasing);
                continue;
            }
            let meeting = self.meeting(a, b, accesses, &mut found);
            if meeting == Some(Meeting::Never) || first == second {
                continue;
            }
            partitions.union(first, second);
            found.rereads |= !a.is_store || !b.is_store;
            found.edges.push(Dependence::new(a.node, b.node, DependenceKind::Memory, 0));
            let keeps_order = self.body.within(a.node) != self.body.within(b.node) || self.loads_first(a, b);
            for at in [first, second] {
                accesses[at].is_stable = false;
                accesses[at].is_unchanged = false;
                accesses[at].may_be_tiled &= keeps_order;
            }
        }
        for (at, access) in accesses.iter_mut().enumerate() {
            access.partition = partitions.find_mut(at) as u32;
        }
        found
    }

    /// Whether the lanes of one store leave what the last would: it runs once, or all lanes write the same places in
    /// the same steps, as they do to a scratch row.
    fn last_lane_wins(&self, store: &MemoryAccess) -> bool {
        let is_guard_uniform = self.body[store.node].guard.is_none_or(|guard| self.body.is_uniform(guard));
        self.body.within(store.node).is_none() || store.stride == Some(0) && is_guard_uniform
    }

    /// How two accesses meet, once a check that is now assumed has passed.
    fn meeting(
        &mut self,
        a: &MemoryAccess,
        b: &MemoryAccess,
        all: &[MemoryAccess],
        found: &mut Lockstep,
    ) -> Option<Meeting> {
        let [first, second] = [a, b].map(|access| self.body[access.node].inst);
        let Some((x, y)) = walk(a).zip(walk(b)) else {
            found.refusals.push(Refusal::MayAlias(first, second));
            return None;
        };
        let is_hoisted = [a, b].iter().any(|access| self.body.is_invariant(Operand::Node(access.node)));
        let tested = if x.base != y.base {
            let [x, y] = [x, y].map(|walk| self.with_neighbours(walk, all));
            self.extents_apart(&x, &y).map(|holds| (Meeting::Never, holds))
        } else if is_hoisted {
            self.extents_apart(&x, &y).map(|holds| (Meeting::Never, holds))
        } else {
            let [home, other_home] = [first, second].map(|inst| self.evolution.function.block_of(inst));
            self.in_one_array(&x, &y, a.ty == b.ty && home == other_home)
        };
        let Some((meeting, holds)) = tested.filter(|&(_, holds)| !is_false(self.exprs(), holds)) else {
            found.refusals.push(Refusal::Overlap(first, second));
            return None;
        };
        let claim = match meeting {
            Meeting::Never => Claim::Disjoint(first, second),
            Meeting::SameLane | Meeting::SameStep => Claim::InLockstep(first, second),
        };
        if meeting == Meeting::SameStep {
            found.refusals.push(Refusal::Overlap(first, second));
            found.in_same_step += 1;
        }
        if self.assume(claim, holds) && self.iterations.assumptions.len() == MAX_CHECKS + 1 {
            found.refusals.push(Refusal::TooManyChecks(first, second));
        }
        Some(meeting)
    }

    /// Returns whether the condition is a new one.
    fn assume(&mut self, claim: Claim, holds: Expr) -> bool {
        let exprs = &mut self.evolution.exprs;
        let is_new = self.iterations.assumptions.iter().all(|known| known.condition(exprs, 1) != holds);
        if is_new {
            self.iterations.assume(exprs, claim, holds);
        }
        is_new
    }

    /// Assumes that an input is not the array that `restrict` promises it is not. Returns whether that could be said.
    fn check_in_place(&mut self, a: &MemoryAccess, b: &MemoryAccess, aliasing: &Aliasing<'_>) -> bool {
        if a.is_store == b.is_store || !aliasing.are_only_promised_apart(a.class, b.class) {
            return true;
        }
        let Some((x, y)) = walk(a).zip(walk(b)) else { return false };
        let ty = Type::int(self.bits);
        let [from, to] = [x.base.min(y.base), x.base.max(y.base)].map(|base| self.exprs().value(base, ty));
        if from != to {
            let differ = self.exprs().icmp(IntPredicate::Ne, from, to);
            self.assume(Claim::NotInPlace(self.body[a.node].inst, self.body[b.node].inst), differ);
        }
        true
    }

    /// Whether one of two accesses of an inner loop is a load that never reads what the other has stored before it.
    fn loads_first(&mut self, a: &MemoryAccess, b: &MemoryAccess) -> bool {
        let (load, store) = if a.is_store { (b, a) } else { (a, b) };
        let Some((x, y)) = walk(store).zip(walk(load)) else { return false };
        let Some(&(_, step)) = x.inner.last() else { return true };
        let gap = self.exprs().sub(y.start, x.start);
        let Some((gap, step)) = self.constant(gap).zip(self.constant(step)) else { return false };
        let is_ahead = gap.saturating_mul(step.signum()) >= x.size || gap == 0 && load.node < store.node;
        !load.is_store && is_ahead && (x.base, x.lane, &x.inner, x.size) == (y.base, y.lane, &y.inner, y.size)
    }

    /// A walk that covers all that are a constant away from this one, so that they share one check.
    fn with_neighbours(&mut self, own: Walk, all: &[MemoryAccess]) -> Walk {
        let (mut low, mut high) = (0, own.size);
        for other in all.iter().filter_map(walk) {
            let gap = self.exprs().sub(other.start, own.start);
            if let Some(gap) = self.constant(gap).filter(|gap| gap.abs() <= u16::MAX.into())
                && (other.base, other.lane, &other.inner) == (own.base, own.lane, &own.inner)
            {
                (low, high) = (low.min(gap), high.max(gap + other.size));
            }
        }
        Walk { start: self.exprs().offset(own.start, low), size: high - low, ..own }
    }
}

fn walk(access: &MemoryAccess) -> Option<Walk> {
    let Address::Affine(line) = &access.address else { return None };
    let inner = access.inner_steps.clone();
    Some(Walk { base: line.base?, start: line.start, lane: line.step, inner, size: access.size.into() })
}
