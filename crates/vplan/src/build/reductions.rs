//! Reductions: folds whose running value nothing reads, so that each lane can keep a partial result.
//!
//! A sum of narrow terms takes a form that keeps them narrow, and that back ends know: see `docs/recipes.md`.

use lanefold_analysis::{Cycle, Interval, NodeId, Operand, Operator, Wrap};
use lanefold_ir::{BinaryOp, CastOp, Flags, Int, Intrinsic, Op, Type};
use lanefold_target::Family;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::algebra;
use super::carriers::Carrier;
use super::stage::Stage;
use crate::{Pace, PhiKind, RecipeId, RecipeKind, Role};

impl<'a> Stage<'a, '_> {
    /// Widens a cycle's links on top of `phi`, and gives its result. They see new values, so their flags go.
    pub(super) fn chain(&mut self, cycle: &Cycle, phi: RecipeId) -> RecipeId {
        self.values[cycle.phi()] = Some(phi);
        for link in cycle.links() {
            let is_extreme =
                matches!(cycle.kind, lanefold_analysis::CycleKind::Fold(Operator::FMin | Operator::FMax));
            let kept = if is_extreme { Flags::NNAN } else { Flags::empty() };
            let value = match (cycle.wrap, &self.body[link].operands[..]) {
                (Some(Wrap::Cap(_)), &[a, b]) => {
                    let (a, b) = (self.value(a), self.value(b));
                    algebra::combine(&mut self.emit(), Operator::UAddSat, a, b)
                }
                _ => self.compute(link, self.body[link].flags - (Flags::POISONING - kept)),
            };
            self.values[link] = Some(value);
        }
        self.vector(Operand::Node(cycle.result))
    }

    /// The last step of a cycle, which was put off.
    pub(super) fn wrap(&mut self, cycle: &Cycle, value: RecipeId) -> RecipeId {
        match cycle.wrap {
            Some(Wrap::Narrow { bits, is_signed }) => {
                let (ty, low) = (self.plan[value].ty, self.emit().resize(value, Type::int(bits), false));
                self.emit().resize(low, ty, is_signed)
            }
            Some(Wrap::Cap(cap)) => {
                let cap = self.invariant(cap);
                algebra::combine(&mut self.emit(), Operator::UMin, value, cap)
            }
            _ => value,
        }
    }

    /// What each iteration contributes to a fold: the fold itself, run on the identity.
    pub(super) fn terms(&mut self, cycle: &Cycle, operator: Operator) -> RecipeId {
        let ty = self.body[cycle.phi()].ty.vector(self.vf);
        let identity = algebra::identity(&mut self.emit(), operator, ty);
        self.chain(cycle, identity)
    }

    /// The terms, with the identity in lanes that do not count.
    pub(super) fn counted_terms(&mut self, cycle: &Cycle, operator: Operator, lane: Type) -> RecipeId {
        let (terms, counted) = (self.terms(cycle, operator), self.counted_lanes());
        let emit = &mut self.emit();
        let (terms, identity) = (emit.resize(terms, lane, false), algebra::identity(emit, operator, lane));
        counted.map_or(terms, |counted| emit.select(counted, terms, identity))
    }

    pub(super) fn reduction(&mut self, cycle: &'a Cycle, operator: Operator) {
        if self
            .packed_bits(cycle, operator)
            .or_else(|| self.absolute_differences(cycle, operator))
            .or_else(|| self.narrow_sum(cycle, operator))
            .is_some()
        {
            return;
        }
        let (ty, vf) = (self.body[cycle.phi()].ty, self.vf);
        if self.options.reduces_in_loop {
            let terms = self.counted_terms(cycle, operator, ty);
            return self.in_loop(cycle, |stage, total| {
                algebra::fold_lanes(&mut stage.emit_as(Role::Reduce), operator, total, terms)
            });
        }
        // A float minimum may have `ninf`, and so has no identity.
        let start = if operator.is_idempotent() && ty.is_float() {
            self.start(cycle.phi())
        } else {
            algebra::identity(&mut self.emit(), operator, ty)
        };
        let start = self.before().spread(start, vf);
        let phi = self.named_phi(PhiKind::Reduction, true, start, cycle.phi());
        let next = self.chain(cycle, phi);
        let repeats_harmlessly = operator.is_idempotent()
            && self.shape.pace == Pace::Overlapping
            && self.is_repeatable(cycle.inputs(self.body).filter_map(Operand::node));
        let counted = if repeats_harmlessly { None } else { self.counted_lanes() };
        let next = counted.map_or(next, |counted| self.emit().select(counted, next, phi));
        self.set_backedge(phi, next);
        self.carriers.push(Carrier::Lanes { cycle, operator, phi });
    }

    /// Carries a cycle as one scalar, which `step` takes through a whole vector of iterations.
    pub(super) fn in_loop(&mut self, cycle: &'a Cycle, step: impl FnOnce(&mut Self, RecipeId) -> RecipeId) {
        let (node, start) = (cycle.phi(), self.start(cycle.phi()));
        let phi = self.phi(PhiKind::Reduction, false, start, self.body[node].ty);
        self.plan[phi].role = Role::Instruction;
        let next = step(self, phi);
        self.set_backedge(phi, next);
        self.carriers.push(Carrier::Scalar { cycle, node, phi });
    }

    fn narrow_sum(&mut self, cycle: &'a Cycle, operator: Operator) -> Option<()> {
        let (ty, narrowest, vf) = (self.body[cycle.phi()].ty, self.traits.narrowest_bits, self.vf);
        (operator == Operator::Add && ty.int_bits()? > narrowest && narrowest <= 32).then_some(())?;
        let bits = self.term_interval(cycle).unsigned_bits();
        if bits.is_some_and(|bits| bits <= 1) && self.shape.pace != Pace::Folded {
            let counts = self.counted_terms(cycle, operator, Type::int(narrowest));
            self.capacity =
                self.capacity.min(((1 << narrowest) - 1) / u128::from(self.shape.uf / self.parts));
            self.partial_sum(cycle, counts);
        } else if bits.is_some_and(|bits| bits <= 8) && narrowest == 8 && vf >= 8 {
            let bytes = self.counted_terms(cycle, operator, Type::I8);
            self.in_loop(cycle, |stage, total| {
                let emit = &mut stage.emit_as(Role::Reduce);
                let terms = emit.cast(CastOp::ZExt, bytes, ty);
                algebra::fold_lanes(emit, operator, total, terms)
            });
        } else {
            let product =
                self.body.def(self.only_term(cycle)?).filter(|term| term.op == Op::Binary(BinaryOp::Mul))?;
            let is_short = product
                .operands
                .iter()
                .all(|&factor| self.body.interval(self.function, factor).signed_bits() <= 16);
            (is_short
                && product.operands.len() == 2
                && ty == Type::I32
                && vf >= 8
                && self.target.family() == Family::X86)
                .then_some(())?;
            let mut factors = [self.vector(product.operands[0]), self.vector(product.operands[1])];
            if let Some(counted) = self.counted_lanes() {
                let emit = &mut self.emit();
                let (short, zero) =
                    (factors.map(|factor| emit.resize(factor, Type::I16, true)), emit.number(Type::I16, 0));
                factors = short.map(|short| {
                    let short = emit.select(counted, short, zero);
                    emit.resize(short, ty, true)
                });
            }
            let emit = &mut self.emit_as(Role::PartialReduce);
            let products = emit.binary(BinaryOp::Mul, factors[0], factors[1]);
            let [even, odd] = [0, 1].map(|first| emit.shuffle(products, None, (first..vf).step_by(2)));
            let pairs = emit.binary(BinaryOp::Add, even, odd);
            self.partial_sum(cycle, pairs);
        }
        Some(())
    }

    /// x86's back end finds this sum only in its widest form, with one accumulator for all parts.
    fn absolute_differences(&mut self, cycle: &'a Cycle, operator: Operator) -> Option<()> {
        let (body, ty) = (self.body, Type::I32.vector(self.vf));
        let operands = |operand, op: Op| {
            body.def(operand)
                .filter(|node| node.op == op && node.ty == Type::I32)
                .map(|node| &node.operands[..])
        };
        let difference = *operands(self.only_term(cycle)?, Op::Intrinsic(Intrinsic::Abs))?.first()?;
        let &[a, b] = operands(difference, Op::Binary(BinaryOp::Sub))? else { return None };
        let is_byte = |operand| matches!(operands(operand, Op::Cast(CastOp::ZExt)), Some(&[byte]) if body.type_of(self.function, byte) == Type::I8);
        // With 64 lanes, LLVM 22 aborts if the function has AVX-512 but prefers 256-bit vectors.
        let fits = self.target.family() == Family::X86
            && (16..=32).contains(&self.vf)
            && self.shape.pace == Pace::Whole;
        (operator == Operator::Add && fits && is_byte(a) && is_byte(b)).then_some(())?;
        let (a, b, zero) = (self.vector(a), self.vector(b), self.emit().number(ty, 0));
        let phi = self.phi(PhiKind::Reduction, false, zero, ty);
        let emit = &mut self.emit_as(Role::PartialReduce);
        let (difference, never) = (emit.binary(BinaryOp::Sub, a, b), emit.number(Type::I1, 0));
        let distance = emit.intrinsic(Intrinsic::Abs, &[difference, never]);
        let next = emit.binary(BinaryOp::Add, phi, distance);
        self.set_backedge(phi, next);
        self.carriers.push(Carrier::Lanes { cycle, operator, phi });
        Some(())
    }

    fn partial_sum(&mut self, cycle: &'a Cycle, terms: RecipeId) {
        let ty = self.plan[terms].ty;
        let zero = self.emit().number(ty, 0);
        let phi = self.phi(PhiKind::Reduction, true, zero, ty);
        let next = self.emit_as(Role::PartialReduce).binary(BinaryOp::Add, phi, terms);
        self.set_backedge(phi, next);
        self.carriers.push(Carrier::Lanes { cycle, operator: Operator::Add, phi });
    }

    /// The term of a cycle that is just `x = x op term`.
    pub(super) fn only_term(&self, cycle: &Cycle) -> Option<Operand> {
        let is_plain = cycle.nodes.len() == 2 && self.body[cycle.result].op != Op::Binary(BinaryOp::Sub);
        cycle.inputs(self.body).next().filter(|_| is_plain)
    }

    fn term_interval(&self, cycle: &Cycle) -> Interval {
        let body = self.body;
        let mut known = FxHashMap::from_iter([(cycle.phi(), Interval::exactly(Int::new(1, 0)))]);
        for link in cycle.links() {
            let of = |&operand: &Operand| {
                operand
                    .node()
                    .and_then(|node| known.get(&node).copied())
                    .unwrap_or_else(|| body.interval(self.function, operand))
            };
            let operands: SmallVec<[_; 3]> = body[link].operands.iter().map(of).collect();
            known.insert(link, Interval::of(&body[link].op, body[link].ty, body[link].ty, &operands));
        }
        known[&cycle.result]
    }

    /// `a += x; b += a`. Each lane sums its own terms, and a term in lane `l` of `w` lanes counts `w` times towards
    /// `b` for each pass, less the `l` iterations that came before it in its own.
    pub(super) fn sum_of_sums(&mut self, cycle: &'a Cycle, outer: NodeId, user: NodeId) {
        if self.shape.pace == Pace::Folded {
            return self.scan(cycle, Operator::Add);
        }
        self.freeze_start(cycle.phi());
        let (node, start, lanes) = (cycle.phi(), self.start(cycle.phi()), self.vf * self.parts);
        let (ty, is_exclusive) =
            (self.body[node].ty.vector(lanes), self.body[user].operands.contains(&Operand::Node(node)));
        let before = &mut self.before();
        // The start counts in every iteration, so it goes into the lane whose weight is zero.
        let (zero, weightless) = (before.number(ty, 0), if is_exclusive { lanes - 1 } else { 0 });
        let (start, weights) =
            (algebra::with_lane(before, zero, weightless, start), before.ramp(ty, weightless.into(), -1));
        let phi = self.accumulator(PhiKind::Reduction, start, node);
        let next = self.chain(cycle, phi);
        self.set_backedge(phi, next);
        let (used, sums) = if is_exclusive { (node, phi) } else { (cycle.result, next) };
        self.values[used] = Some(self.emit_as(Role::Linear).binary_by(BinaryOp::Mul, sums, lanes.into()));
        self.carriers.push(Carrier::Feeding { node, outer, phi, weights });
    }

    /// A phi with a copy in each part, whose start has the lanes of them all.
    pub(super) fn accumulator(&mut self, kind: PhiKind, start: RecipeId, node: NodeId) -> RecipeId {
        let ty = self.body[node].ty.vector(self.vf);
        let start =
            if self.parts > 1 { self.before().emit(RecipeKind::SplitParts, ty, &[start]) } else { start };
        self.named_phi(kind, true, start, node)
    }
}
