//! Argmin and argmax. Each lane keeps its own best value, what came with it, and a stamp that says when: one more
//! than the iteration, counted from the stage's first, or zero for the start. Stamps settle ties between lanes.

use lanefold_analysis::{Address, Affine, Cycle, Extremum, Operand, Operator};
use lanefold_ir::{Access, BinaryOp, Flags, FloatPredicate, IntPredicate, Op, Type};

use super::algebra;
use super::carriers::{Carrier, Results};
use super::stage::Stage;
use crate::{Emitter, Pace, PhiKind, RecipeId, RecipeKind, Role};

impl<'a> Stage<'a, '_> {
    pub(super) fn extremum(&mut self, cycle: &'a Cycle, extremum: &'a Extremum) {
        let vf = self.vf;
        self.freeze_start(cycle.phi());
        let is_short =
            self.module.store_size(self.body[cycle.phi()].ty) <= Some(4) && self.shape.pace == Pace::Whole;
        let stamp_type = if is_short { Type::I32 } else { self.index };
        if is_short {
            self.capacity = self.capacity.min((1 << 30) / u128::from(self.shape.width()));
        }
        let (first_stamps, step) =
            (self.emit().ramp(stamp_type.vector(vf), 1, 1), self.emit().number(stamp_type, vf.into()));
        let (now, never) = (
            self.phi(PhiKind::Induction, false, first_stamps, stamp_type.vector(vf)),
            self.emit().number(stamp_type.vector(vf), 0),
        );
        self.inductions.push((now, step));
        let stamp = self.phi(PhiKind::Reduction, true, never, stamp_type.vector(vf));

        let mut updates = Vec::new();
        let phis = cycle.phis.iter().zip(&extremum.values).map(|(&node, &value)| {
            (node == cycle.phi() || self.formula_of(cycle, value).is_none()).then(|| {
                let start = self.start(node);
                let start = self.before().spread(start, vf);
                updates.push((self.named_phi(PhiKind::Reduction, true, start, node), self.vector(value)));
                updates[updates.len() - 1].0
            })
        });
        let phis = phis.collect();
        let (best, new) = updates[0];
        let beats = self.emit_as(Role::Extremum).lanewise(
            extremum.wins.clone(),
            Type::I1,
            Flags::empty(),
            &[new, best],
        );
        if extremum.lets_nan_win {
            self.watch_for_nan(cycle, new);
        }
        let mut guards = Vec::from_iter(self.header_mask);
        for &(guard, sense) in &extremum.guards {
            let guard = self.value(guard);
            guards.push(if sense { guard } else { self.emit().not(guard) });
        }
        let wins = guards.into_iter().rfold(beats, |inner, outer| self.emit().both(outer, inner));
        for (phi, value) in updates.into_iter().chain([(stamp, now)]) {
            let emit = &mut self.emit_as(Role::Extremum);
            let is_plain = phi == best && wins == beats && emit.ty(best).is_int();
            let next = if is_plain {
                algebra::combine(emit, extremum.operator, phi, value)
            } else {
                emit.select(wins, value, phi)
            };
            self.set_backedge(phi, next);
        }
        self.carriers.push(Carrier::Extremum { cycle, extremum, stamp, phis });
    }

    /// `values` are the lanes of each phi that has them, then the stamps.
    pub(super) fn extremum_results(
        &mut self,
        cycle: &Cycle,
        extremum: &Extremum,
        values: &[RecipeId],
        results: &mut Results,
    ) {
        let (bests, stamps, start, first) =
            (values[0], values[values.len() - 1], self.start(cycle.phi()), self.first);
        let emit = &mut self.emit_as(Role::Result);
        let best = algebra::fold_lanes(emit, extremum.operator, start, bests);
        // A start that is NaN is never beaten, and then every lane ties.
        let equal =
            if emit.ty(best).is_float() { Op::FCmp(FloatPredicate::Ueq) } else { Op::ICmp(IntPredicate::Eq) };
        let ties = emit.lanewise(equal, Type::I1, Flags::empty(), &[bests, best]);
        let order = if extremum.takes_ties { Operator::UMax } else { Operator::UMin };
        let loser = algebra::identity(emit, order, emit.ty(stamps).lane());
        let candidates = emit.select(ties, stamps, loser);
        let stamp = algebra::fold_lanes(emit, order, loser, candidates);
        let (is_start, elapsed) =
            (emit.icmp_with(IntPredicate::Eq, stamp, 0), emit.binary_by(BinaryOp::Sub, stamp, 1));
        let lane = emit.binary_by(BinaryOp::URem, elapsed, emit.ty(stamps).lanes().into());
        let elapsed = emit.resize(elapsed, emit.ty(first), false);
        let iteration = emit.binary(BinaryOp::Add, first, elapsed);

        let mut lanes = values.iter();
        for (&node, &value) in cycle.phis.iter().zip(&extremum.values) {
            let start = self.start(node);
            let winner = match self.formula_of(cycle, value).filter(|_| node != cycle.phi()) {
                Some(address) if cycle.holds(value) => {
                    let (line, load) = (self.line(address), self.body.def(value).map(|load| load.op.clone()));
                    let align = if let Some(Op::Load(access)) = load { access.align } else { 1 };
                    let emit = &mut self.emit_as(Role::Result);
                    let ty = emit.ty(start);
                    let (address, nowhere) =
                        (line.at(emit, iteration), emit.emit(RecipeKind::Scratch(ty, align), Type::PTR, &[]));
                    let address = emit.select(is_start, nowhere, address);
                    emit.op(Op::Load(Access::aligned(align)), ty, &[address])
                }
                Some(formula) => self.line(formula).at(&mut self.emit_as(Role::Result), iteration),
                None => lanes.next().map_or(start, |&lanes| self.emit_as(Role::Result).lane_at(lanes, lane)),
            };
            let is_exact = node == cycle.phi() && self.plan[best].ty.is_int();
            results.insert(
                node,
                if is_exact { best } else { self.emit_as(Role::Result).select(is_start, start, winner) },
            );
        }
    }

    /// The formula of a value that needs no lanes: its own or, for a load in the cycle, its address's.
    fn formula_of(&self, cycle: &Cycle, value: Operand) -> Option<&'a Affine> {
        match self.analysis.access(value.node()?).map(|load| &load.address) {
            Some(Address::Affine(address)) if cycle.holds(value) => Some(address),
            _ => self.body.def(value)?.formula.as_deref(),
        }
    }

    /// Notes whether the start or any of `values` is NaN, in which case the stage's work is thrown away.
    fn watch_for_nan(&mut self, cycle: &Cycle, values: RecipeId) {
        let (start, vf) = (self.start(cycle.phi()), self.vf);
        let ty = if self.body[cycle.phi()].ty == Type::F32 { Type::I32 } else { Type::I64 };
        let is_nan = |emit: &mut Emitter<'_>, value| {
            let is_nan =
                emit.lanewise(Op::FCmp(FloatPredicate::Uno), Type::I1, Flags::empty(), &[value, value]);
            let is_nan = emit.freeze(is_nan);
            let lanes = emit.resize(is_nan, ty, true);
            emit.spread(lanes, vf)
        };
        let (at_start, now) =
            (is_nan(&mut self.before(), start), is_nan(&mut self.emit_as(Role::Extremum), values));
        let phi = self.phi(PhiKind::Reduction, false, at_start, ty.vector(vf));
        let seen = self.emit_as(Role::Extremum).binary(BinaryOp::Or, phi, now);
        self.set_backedge(phi, seen);
        self.spoilers.push(seen);
    }
}
