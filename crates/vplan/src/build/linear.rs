//! Linear recurrences `x = a * x + b`. Such maps compose: `(a2, b2) after (a1, b1) = (a2 * a1, a2 * b1 + b2)`.
//!
//! That is exact for wrapping integers. For floats it rounds differently, and a power of `a` may overflow or
//! underflow where `x` itself would not.

use lanefold_analysis::{Cycle, Linear, NodeId, Operand, Wrap};
use lanefold_ir::{BinaryOp, Flags, Int, IntPredicate, Op};
use rustc_hash::FxHashMap;

use super::algebra::{self, multiply, multiply_add};
use super::carriers::Carrier;
use super::stage::Stage;
use crate::{Emitter, Pace, PhiKind, RecipeId, Role};

/// `a * x + b`, where `None` is zero.
#[derive(Clone, Copy)]
struct Form([Option<RecipeId>; 2]);

type Map = (RecipeId, RecipeId);

impl<'a> Stage<'a, '_> {
    pub(super) fn linear(&mut self, cycle: &'a Cycle, linear: Linear) {
        let (node, region, preheader) = (cycle.phi(), self.region, self.preheader);
        // The factors of a generator or a hash are needed before the loop, for their powers.
        let is_masked = matches!(cycle.wrap, Some(Wrap::Narrow { is_signed: false, .. }))
            && self.analysis.iterations().searches.is_empty();
        let jumps = cycle.is_observed
            && linear.is_generator()
            && (cycle.wrap.is_none() || is_masked || self.only_next_is_used(cycle));
        let is_hash = !cycle.is_observed && linear.has_invariant_factor && self.shape.pace != Pace::Folded;
        let (mut a, mut b) = self.coefficients(
            cycle,
            [linear.has_invariant_factor, linear.is_generator()]
                .map(|is| if is { preheader } else { region }),
        );
        if linear.resets {
            self.freeze_start(node);
            a = if linear.has_invariant_factor { self.before().freeze(a) } else { self.emit().freeze(a) };
            b = if linear.is_generator() { self.before().freeze(b) } else { self.emit().freeze(b) };
        }
        match (jumps, is_hash) {
            (true, _) => self.jump_ahead(cycle, (a, b)),
            (_, true) => self.horner(cycle, (a, b)),
            _ if self.only_resets(cycle) => self.segmented_sum(cycle, (a, b)),
            _ => self.linear_scan(cycle, (a, b), linear.has_invariant_factor),
        }
    }

    /// Each lane is a generator of its own, which takes all the lanes' steps at once.
    fn jump_ahead(&mut self, cycle: &'a Cycle, map: Map) {
        let (node, start, lanes) = (cycle.phi(), self.start(cycle.phi()), (self.vf * self.parts) as usize);
        let is_ahead = self.only_next_is_used(cycle);
        let before = &mut self.before().with_role(Role::Linear);
        let powers = powers(before, map, lanes);
        let (factors, terms): (Vec<_>, Vec<_>) =
            powers[usize::from(is_ahead)..][..lanes].iter().copied().unzip();
        let (factors, terms) = (before.pack(&factors), before.pack(&terms));
        let start = multiply_add(before, factors, start, terms);
        let phi = self.accumulator(PhiKind::Induction, start, node);
        if is_ahead {
            let (next, value) = (self.body[node].operands[1], self.wrap(cycle, phi));
            next.node().into_iter().for_each(|next| self.values[next] = Some(value));
        } else {
            let values = self.masked_after_start(cycle, phi);
            self.publish(cycle, values, None);
        }
        let next = multiply_add(&mut self.emit_as(Role::Linear), powers[lanes].0, phi, powers[lanes].1);
        self.set_backedge(phi, next);
        self.carriers.push(if is_ahead || cycle.wrap.is_some() {
            Carrier::Latest { node }
        } else {
            Carrier::FirstLane { node, phi }
        });
    }

    /// The phi's true values, from lanes that have not been through the cycle's mask. The start never is.
    fn masked_after_start(&mut self, cycle: &Cycle, lanes: RecipeId) -> RecipeId {
        let Some(Wrap::Narrow { bits, .. }) = cycle.wrap else { return lanes };
        let (ty, before) = (self.plan[lanes].ty, &mut self.before());
        let (mask, all) =
            (before.number(ty, Int::new(bits, -1).unsigned() as i128), before.number(ty.lane(), -1));
        let first = algebra::with_lane(before, mask, 0, all);
        let kept = self.phi(PhiKind::Recurrence, false, first, ty);
        self.set_backedge(kept, mask);
        self.emit_as(Role::Linear).binary(BinaryOp::And, lanes, kept)
    }

    fn only_next_is_used(&self, cycle: &Cycle) -> bool {
        let (body, live_outs) = (self.body, self.live_outs());
        let is_private = |&node: &NodeId| {
            body[cycle.phi()].backedge() == Some(Operand::Node(node))
                || body.users(node).iter().all(|&user| cycle.holds(Operand::Node(user)))
                    && !live_outs.contains(&Operand::Node(node))
        };
        self.analysis.iterations().searches.is_empty() && cycle.nodes.iter().all(is_private)
    }

    /// When only the last value is used, each lane sums every `w`-th term, and the lanes are weighted at the end.
    fn horner(&mut self, cycle: &'a Cycle, (a, b): Map) {
        let (node, start, lanes) = (cycle.phi(), self.start(cycle.phi()), self.vf * self.parts);
        let before = &mut self.before().with_role(Role::Linear);
        let zero = before.number(before.ty(a).vector(lanes), 0);
        let mut powers: Vec<_> =
            powers(before, (a, a), lanes as usize).into_iter().map(|(power, _)| power).rev().collect();
        let (factor, weights) = (powers.remove(0), before.pack(&powers));
        let start = algebra::with_lane(before, zero, lanes - 1, start);
        let phi = self.accumulator(PhiKind::Reduction, start, node);
        let next = multiply_add(&mut self.emit_as(Role::Linear), factor, phi, b);
        self.set_backedge(phi, next);
        self.carriers.push(Carrier::Weighted { cycle, phi, weights });
    }

    fn linear_scan(&mut self, cycle: &'a Cycle, (mut a, b): Map, is_invariant: bool) {
        let (vf, ty) = (self.vf, self.body[cycle.phi()].ty);
        let (zero, ones) = (self.emit().number(ty, 0), self.emit().number(ty.vector(vf), 1));
        let (history, mut b) = (self.history(cycle, zero), self.emit().spread(b, vf));
        for distance in self.doublings() {
            let earlier = self.delayed(b, distance, history);
            b = multiply_add(&mut self.emit_as(Role::Linear), a, earlier, b);
            let earlier = if is_invariant {
                a
            } else {
                a = self.emit().spread(a, vf);
                self.delayed(a, distance, ones)
            };
            a = multiply(&mut self.emit_as(Role::Linear), a, earlier);
        }
        self.finish_scan(cycle, history, None, |stage, previous| {
            multiply_add(&mut stage.emit_as(Role::Linear), a, previous, b)
        });
    }

    /// Whether `a` is always zero or one.
    fn only_resets(&self, cycle: &Cycle) -> bool {
        let keeps_factor = |link: NodeId| match (&self.body[link].op, &self.body[link].operands[..]) {
            (Op::Binary(BinaryOp::Add), &[left, right]) => cycle.holds(left) != cycle.holds(right),
            (Op::Binary(BinaryOp::Sub), &[_, right]) => !cycle.holds(right),
            (op, _) => *op == Op::Select,
        };
        self.body[cycle.phi()].ty.is_int() && cycle.links().all(keeps_factor)
    }

    /// A sum that starts over wherever `a` is zero. With `-a` as a mask, the scan needs no multiplication.
    fn segmented_sum(&mut self, cycle: &'a Cycle, (a, b): Map) {
        let (vf, ty) = (self.vf, self.body[cycle.phi()].ty);
        let emit = &mut self.emit_as(Role::Linear);
        let (zero, always) = (emit.number(ty, 0), emit.number(ty.vector(vf), -1));
        let goes_on = emit.icmp_with(IntPredicate::Ne, a, 0);
        let goes_on = emit.resize(goes_on, ty, true);
        let (mut goes_on, mut sum, history) =
            (emit.spread(goes_on, vf), emit.spread(b, vf), self.history(cycle, zero));
        let join = |stage: &mut Self, earlier, goes_on, sum| {
            let emit = &mut stage.emit_as(Role::Linear);
            let kept = emit.binary(BinaryOp::And, earlier, goes_on);
            emit.binary(BinaryOp::Add, kept, sum)
        };
        for distance in self.doublings() {
            let (earlier, went_on) =
                (self.delayed(sum, distance, history), self.delayed(goes_on, distance, always));
            sum = join(self, earlier, goes_on, sum);
            goes_on = self.emit_as(Role::Linear).binary(BinaryOp::And, goes_on, went_on);
        }
        self.finish_scan(cycle, history, None, |stage, previous| join(stage, previous, goes_on, sum));
    }

    /// `a` and `b`, computed in the two `blocks`, by taking the form of the phi through the cycle.
    fn coefficients(&mut self, cycle: &Cycle, blocks: [crate::VpBlock; 2]) -> Map {
        let (body, ty) = (self.body, self.body[cycle.phi()].ty);
        let mut forms = FxHashMap::from_iter([(
            Operand::Node(cycle.phi()),
            Form([Some(self.emit().number(ty, 1)), None]),
        )]);
        for link in cycle.links() {
            let operands = body[link].operands.iter().map(|operand| {
                forms.get(operand).copied().unwrap_or_else(|| Form([None, Some(self.value(*operand))]))
            });
            let operands: Vec<Form> = operands.collect();
            let form = [0, 1].map(|part| {
                coefficient(
                    &mut self.emit_in(blocks[part]).with_role(Role::Linear),
                    &body[link].op,
                    ty,
                    &operands,
                    part,
                )
            });
            forms.insert(Operand::Node(link), Form(form));
        }
        forms[&Operand::Node(cycle.result)]
            .0
            .map(|value| value.unwrap_or_else(|| self.emit().number(ty, 0)))
            .into()
    }
}

/// Part 0 (`a`) or part 1 (`b`) of an operation's form.
fn coefficient(
    emit: &mut Emitter<'_>,
    op: &Op,
    ty: lanefold_ir::Type,
    operands: &[Form],
    part: usize,
) -> Option<RecipeId> {
    use BinaryOp::*;
    let of = |at: usize| operands[at].0[part];
    let outside = |at: usize| operands[at].0[1].filter(|_| operands[at].0[0].is_none());
    let sum = |emit: &mut Emitter<'_>, a: Option<RecipeId>, b: Option<RecipeId>| {
        a.into_iter().chain(b).reduce(|a, b| algebra::add(emit, a, b))
    };
    let negated = |emit: &mut Emitter<'_>, value: Option<RecipeId>| {
        let zero = emit.number(ty, 0);
        Some(if ty.is_float() {
            emit.lanewise(Op::FNeg, ty, Flags::empty(), &[value?])
        } else {
            emit.binary(Sub, zero, value?)
        })
    };
    let product = |emit: &mut Emitter<'_>| {
        let (scaled, factor) = if outside(1).is_some() { (of(0), outside(1)) } else { (of(1), outside(0)) };
        Some(multiply(emit, scaled?, factor?))
    };
    match op {
        Op::Binary(Add | FAdd | Or) => sum(emit, of(0), of(1)),
        Op::Binary(Sub | FSub) => {
            let subtracted = negated(emit, of(1));
            sum(emit, of(0), subtracted)
        }
        // `x ^ -1` is `-1 - x`.
        Op::Binary(Xor) => {
            let subtracted = negated(emit, of(0));
            sum(emit, of(1), subtracted)
        }
        Op::FNeg => negated(emit, of(0)),
        Op::Binary(op @ (Shl | FDiv)) => Some(emit.binary(*op, of(0)?, outside(1)?)),
        Op::Binary(_) => product(emit),
        Op::Select => {
            let zero = emit.number(ty, 0);
            of(1).or(of(2))?;
            Some(emit.select(outside(0)?, of(1).unwrap_or(zero), of(2).unwrap_or(zero)))
        }
        _ => {
            let product = product(emit);
            sum(emit, product, of(2))
        }
    }
}

/// The map applied 0 to `count` times.
fn powers(emit: &mut Emitter<'_>, map: Map, count: usize) -> Vec<Map> {
    let ty = emit.ty(map.0);
    let mut powers = vec![(emit.number(ty, 1), algebra::identity(emit, algebra::sum_of(ty), ty)), map];
    for times in 2..=count {
        let (first, second) = (powers[times / 2], powers[times - times / 2]);
        powers.push((multiply(emit, second.0, first.0), multiply_add(emit, second.0, first.1, second.1)));
    }
    powers
}
