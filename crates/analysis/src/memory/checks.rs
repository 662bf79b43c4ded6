//! Runtime alias checks between groups, derived from the final order.
//!
//! Groups that move in step get one pointer difference, which licenses the order in which the vector loop runs them
//! and no other. Any other pair must not overlap at all. Both tests wrap, so neither minds where memory lies.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_ir::{Int, IntPredicate, Type};

use super::MemoryAccess;
use super::groups::{Conflicts, Group, Line, Member, span};
use crate::assumption::{Condition, Window};
use crate::iterations::is_false;
use crate::{Aliasing, Assumption, Body, Claim, Expr, Exprs, Iterations, MAX_CHECKS, NodeId, Refusal};

/// What lies more elements than this from the start of a row is more likely a field of the same record than part of it.
const NEAR: i128 = 16;

pub(crate) struct Checks<'a> {
    pub(crate) body: &'a Body,
    pub(crate) accesses: &'a mut [MemoryAccess],
    pub(crate) exprs: &'a mut Exprs,
    pub(crate) iterations: &'a mut Iterations,
    /// When the vector loop runs each access.
    pub(crate) position: &'a SecondaryMap<NodeId, u32>,
    /// What else must hold if iterations are to run twice.
    pub(crate) for_repeating: &'a mut Vec<Assumption>,
    pub(crate) refusals: &'a mut Vec<Refusal>,
}

impl Checks<'_> {
    pub(crate) fn derive(&mut self, groups: &[Group], aliasing: &mut Aliasing<'_>) {
        let conflicts = Conflicts::new(groups);
        let mut pairs = 0;
        for (at, writer) in groups.iter().enumerate().filter(|(_, group)| group.has_store()) {
            if let (None, [first, .., last]) = (writer.bound(), &writer.members[..]) {
                let store = writer.members.iter().find(|member| member.is_store).unwrap_or(first);
                let other = if store.node == first.node { last } else { first };
                self.refusals.push(Refusal::MayAlias(self.body[other.node].inst, self.body[store.node].inst));
            }
            for other_at in conflicts.with(writer, aliasing) {
                let other = &groups[other_at];
                // Each pair of writers is taken once.
                if other_at <= at && other.has_store() {
                    continue;
                }
                let Some((a, b)) = writer.conflict(other, aliasing) else { continue };
                let a = self.body[a].inst;
                let b = self.body[b].inst;
                let refusal = match (writer.exact(), other.exact()) {
                    (Some(x), Some(y)) if x.step == y.step && self.step(x).is_some_and(|step| step != 0) => {
                        self.apart(Claim::Apart(a, b), (writer, x), (other, y));
                        None
                    }
                    _ => match self.disjoint(writer, other) {
                        Some(holds) if is_false(self.exprs, holds) => Some(Refusal::Overlap(a, b)),
                        Some(holds)
                            if self.exprs.as_int(holds).is_none()
                                && (self.reads_own_row(writer, other) || self.interleave(writer, other)) =>
                        {
                            let assumption = Assumption::always(Claim::Disjoint(a, b), holds);
                            self.iterations.assumptions.push(assumption.likely_to_fail());
                            None
                        }
                        Some(holds) => {
                            self.iterations.assume(self.exprs, Claim::Disjoint(a, b), holds);
                            None
                        }
                        None => Some(Refusal::MayAlias(a, b)),
                    },
                };
                self.refusals.extend(refusal);
                pairs += 1;
                if pairs > MAX_CHECKS {
                    return self.refusals.push(Refusal::TooManyChecks(a, b));
                }
            }
        }
    }

    fn step(&self, line: Line) -> Option<i128> {
        self.exprs.as_int(line.step).map(Int::signed)
    }

    /// Whether `reader` stays at one element of the very row that `writer` walks, as `a[i][k]` does beside `a[i][j]`.
    fn reads_own_row(&mut self, writer: &Group, reader: &Group) -> bool {
        let (Some(row), Some(element)) = (writer.exact(), reader.exact()) else { return false };
        let Some(step) = self.step(row).filter(|&step| step != 0) else { return false };
        if row.base != element.base || self.step(element) != Some(0) || reader.has_store() {
            return false;
        }
        let gap = self.exprs.sub(element.start, row.start);
        let elements = (reader.span().0 - writer.span().0) / step;
        elements.abs() < NEAR && self.exprs.is_index_in_row(gap, step.abs())
    }

    /// Whether two groups step alike through one array, by a stride that is known only at run time, as its channels do.
    fn interleave(&self, a: &Group, b: &Group) -> bool {
        let (Some(a), Some(b)) = (a.exact(), b.exact()) else { return false };
        (a.base, a.step) == (b.base, b.step) && self.step(a).is_none()
    }

    fn address(&mut self, line: Line) -> Expr {
        let base = self.exprs.value(line.base, Type::int(self.exprs.bits(line.start)));
        self.exprs.add(base, line.start)
    }

    fn apart(&mut self, claim: Claim, (first, x): (&Group, Line), (second, y): (&Group, Line)) {
        let step = self.step(x).unwrap_or(0);
        let from = self.address(x);
        let to = self.address(y);
        let difference = self.exprs.sub(to, from);
        let both = first
            .members
            .iter()
            .map(|&member| (0, member))
            .chain(second.members.iter().map(|&member| (1, member)));
        let in_order =
            both.sorted_by_key(|(_, member)| (self.position[member.node], member.node)).collect_vec();
        // Two accesses that keep their order may meet within one iteration, as in `a[i] = b[i]` with `a == b`.
        let keeps_order = [0, 1].map(|side| {
            let mut latest = None;
            in_order.iter().all(|&(of, member)| {
                latest = latest.max((of == side).then_some(member.node));
                of == side || latest < Some(member.node)
            })
        });
        let windows = [0, 1].map(|side| {
            let (low, high) = meeting(&in_order, side)?;
            let skipped = if keeps_order[side] { step } else { 0 };
            let (low, high) = if step > 0 { (low + skipped, high) } else { (low, high + skipped) };
            Some(if side == 0 {
                Window { low, high, growth: step }
            } else {
                Window { low: -high, high: -low, growth: -step }
            })
        });
        // One comparison covers both windows and all between them, so two are made where that would turn away the very
        // same row. Two writers are turned away, since a plan may forward either's stores to its loads.
        let admits_same_row =
            !second.has_store() && windows.iter().all(|it| it.is_some_and(Window::leaves_zero));
        let parts =
            if admits_same_row { windows.map(|window| [window, None]).to_vec() } else { vec![windows] };
        for windows in parts {
            self.iterations
                .assumptions
                .push(Assumption::new(claim, Condition::Outside { difference, windows }));
        }

        let (low, high) = first.span();
        let (other_low, other_high) = second.span();
        let windows = [step, -step]
            .map(|growth| Some(Window { low: low - other_high + 1, high: high - other_low - 1, growth }));
        self.for_repeating.push(Assumption::new(claim, Condition::Outside { difference, windows }));
        for (_, member) in in_order {
            (self.accesses[member.access].is_stable, self.accesses[member.access].is_unchanged) =
                (false, false);
        }
    }

    /// A condition that the two groups share no byte, or none that matters, if their extents are known.
    fn disjoint(&mut self, first: &Group, second: &Group) -> Option<Expr> {
        let lines = [first.bound()?, second.bound()?];
        let is_bounded = self.iterations.is_bounded;
        if !is_bounded && lines.iter().any(|&line| self.step(line) != Some(0)) {
            return None;
        }
        let (a, a_length) = self.extent(first, lines[0]);
        let (b, b_length) = self.extent(second, lines[1]);
        let disjoint = self.exprs.are_disjoint([a, a_length], [b, b_length]);
        if !self.trails(first, second, lines) {
            return Some(disjoint);
        }
        // Like a pointer difference, this licenses the schedule's order and no other.
        let [store, load] = [first, second].map(|group| self.body[group.members[0].node].inst);
        self.for_repeating.push(Assumption::always(Claim::Disjoint(store, load), disjoint));
        for member in &second.members {
            self.accesses[member.access].is_stable = false;
        }
        let behind = self.exprs.sub(a, b);
        let lead = self.exprs.offset(behind, -1);
        let reach = self.exprs.offset(b_length, -1);
        Some(self.exprs.icmp(IntPredicate::Uge, lead, reach))
    }

    /// Whether `writer` is a filter's output and `reader` its input, so that the output, once behind, stays behind.
    fn trails(&self, writer: &Group, reader: &Group, lines: [Line; 2]) -> bool {
        let store = writer.members[0];
        let comes_first = |load: &Member| {
            !load.is_store && load.node < store.node && self.position[load.node] < self.position[store.node]
        };
        let is_packed = matches!(self.accesses[store.access].address, super::Address::Packed(_));
        let reads_a_step = reader.exact().is_some()
            && reader.members.iter().all(|load| self.accesses[load.access].is_consecutive());
        is_packed && lines[0].step == lines[1].step && reads_a_step && reader.members.iter().all(comes_first)
    }

    /// The lowest address that a group touches in the whole loop, and the bytes from there to its end.
    fn extent(&mut self, group: &Group, line: Line) -> (Expr, Expr) {
        let bits = self.exprs.bits(line.step);
        let (low, high) = span(&group.members);
        let zero = self.exprs.int(Int::new(bits, 0));
        let backwards = self.exprs.scale(line.step, -1);
        let pace = self.exprs.smax(line.step, backwards);
        // An access that runs in every iteration stays in one object, so its extent cannot overflow. Another's can.
        let always_runs = group.exact().is_some()
            && group.members.iter().any(|member| self.body[member.node].guard.is_none());
        // So can any, if the count or the step may come from a load that these very checks have yet to justify.
        let is_hoisted = |access: &MemoryAccess| self.body[access.node].variance != crate::Variance::Varying;
        let is_certain = self.iterations.searches.is_empty() && !self.accesses.iter().any(is_hoisted);
        if !(always_runs && is_certain) && pace != zero {
            let most = self.step(line).map_or(1 << (bits / 2 - 1), i128::abs);
            let limit = self.exprs.int(Int::new(bits, most));
            let is_slow = self.exprs.icmp(IntPredicate::Ule, pace, limit);
            self.iterations.assume(self.exprs, Claim::NoWrap, is_slow);
            self.iterations.assume_below(self.exprs, (1 << (bits - 2)) / most);
        }
        let backedges = self.exprs.resize(self.iterations.backedges, bits);
        let descent = self.exprs.smin(line.step, zero);
        let descent = self.exprs.mul(descent, backedges);
        let travel = self.exprs.mul(pace, backedges);
        let first = self.address(line);
        let lowest = self.exprs.add(first, descent);
        (self.exprs.offset(lowest, low), self.exprs.offset(travel, high - low))
    }
}

/// The differences from `side`'s line to the other's at which an access of `side` meets a later one of the other
/// side in the same iteration, one of the two being a store.
fn meeting(in_order: &[(usize, Member)], side: usize) -> Option<(i128, i128)> {
    let hull = |a: Option<(i128, i128)>, (low, high): (i128, i128)| {
        Some(a.map_or((low, high), |a| (a.0.min(low), a.1.max(high))))
    };
    let mut all = None;
    let mut stores = None;
    let mut found = None;
    for &(of, member) in in_order {
        if of == side {
            all = hull(all, (member.offset, member.end));
            stores = if member.is_store { hull(stores, (member.offset, member.end)) } else { stores };
        } else if let Some((low, high)) = if member.is_store { all } else { stores } {
            found = hull(found, (low - member.end + 1, high - member.offset - 1));
        }
    }
    found
}
