//! Functions with control flow of many shapes, for the scalar passes.
//!
//! Each gene is a region with one entry and one end, so values offered between regions dominate all later ones.

use itertools::Itertools;

use super::body::Body;
use super::features::{ALWAYS, Features as F};
use super::genome::Genome;
use super::value::{I32, I64, Value};
use super::writer::Label;

pub(super) fn render(genome: &Genome, features: F) -> String {
    // A pointer induction needs the single loop that these functions lack.
    let mut body = Body::new(genome.frame, features - F::POINTER_INDUCTIONS);
    body.w.param(body.n, "");
    let argument = body.argument(I32);
    body.share(argument);
    for &gene in &genome.genes {
        body.dice = gene;
        body.add(&[
            (3, ALWAYS, Body::arithmetic),
            (1, ALWAYS, Body::statement),
            (7, F::BRANCHES, Body::phis_of_constants),
            (3, F::BRANCHES, Body::branches),
            (2, F::SWITCHES, Body::switch_and_use),
            (2, F::DIVISION, Body::division),
            (6, F::IRREGULAR_LOOPS, Body::irregular_loop),
            (5, F::VECTORS, Body::vector_operands),
        ]);
    }
    let results = body.pool.iter().filter(|offer| !offer.is_used).map(|offer| offer.value).collect_vec();
    body.deliver(&results, &mut None);
    body.w.finish()
}

impl Body {
    fn switch_and_use(&mut self) {
        self.switch();
        self.arithmetic();
    }

    /// A join of two or three edges, any of them critical, and operations on its phis.
    fn phis_of_constants(&mut self) {
        let (ty, join) = (self.int_type(), self.w.label("join"));
        let mut edges: Vec<([Value; 2], Label)> = Vec::new();
        let incoming = |body: &mut Body| {
            [(); 2].map(|()| if body.dice.chance(35) { body.operand(ty) } else { body.constant(ty) })
        };
        let first = self.condition();
        self.scoped(|body| {
            for test in 0..body.dice.between(1, 2) {
                let condition = if test == 0 { first } else { body.condition() };
                let next = body.w.label("next");
                if body.dice.chance(50) {
                    let then = body.w.label("then");
                    body.w.branch(condition, then, next);
                    edges.push(body.arm(then, join, incoming));
                } else {
                    edges.push((incoming(body), body.w.at));
                    body.w.branch(condition, join, next);
                }
                body.w.enter(next);
            }
            edges.push((incoming(body), body.w.at));
            body.w.jump(join);
        });
        self.w.enter(join);
        let count = self.dice.between(1, 2) as usize;
        let column = |phi: usize| edges.iter().map(|&(values, from)| (values[phi], from)).collect_vec();
        let phis = (0..count).map(|phi| self.w.phi(&column(phi))).collect_vec();
        let result = self.use_phis(phis[0], phis[count - 1]);
        self.offer(result);
    }

    /// An operation on `phi` and on a constant, a phi, an earlier value, or a chain with or without a phi in it.
    fn use_phis(&mut self, phi: Value, other: Value) -> Value {
        let operand = match self.dice.below(6) {
            0 | 1 => self.constant(phi.ty),
            2 => other,
            3 => self.second(phi.ty),
            4 => self.compute(other),
            _ => {
                let free = self.argument(phi.ty);
                self.compute(free)
            }
        };
        let result = self.combine(phi, operand);
        if self.dice.chance(35) { self.compute(result) } else { result }
    }

    /// A loop that may have two entering edges, several latches and several exits. Its exit block may be
    /// shared with the edge that skips it.
    fn irregular_loop(&mut self) {
        let ty = self.int_type();
        let (header, exit, start) = (self.w.label("loop"), self.w.label("exit"), self.second(ty));
        let (mut entering, mut leaving) = (Vec::new(), Vec::new());
        let zero = I64.constant(0);
        if self.dice.chance(25) {
            let (condition, other) = (self.condition(), self.w.label("other"));
            entering.push(([zero, self.constant(ty)], self.w.at));
            self.w.branch(condition, header, other);
            self.w.enter(other);
        }
        entering.push(([zero, start], self.w.at));
        if self.dice.chance(60) {
            let has_work = self.w.compare("sgt", self.n, zero);
            leaving.push((self.constant(ty), self.w.at));
            self.w.branch(has_work, header, exit);
        } else {
            self.w.jump(header);
        }

        self.w.enter(header);
        let phis = [self.w.name("%i", I64), self.w.name("%rec", ty)];
        let outer = std::mem::replace(&mut self.counter, phis[0]);
        self.scoped(|body| body.irregular_body(phis, header, exit, &mut entering, &mut leaving));
        self.counter = outer;
        for (column, phi) in phis.into_iter().enumerate() {
            let incoming = entering.iter().map(|&(values, from)| (values[column], from)).collect_vec();
            self.w.define_phi(header, phi, &incoming);
        }
        self.w.enter(exit);
        let result = self.w.phi(&leaving);
        self.offer(result);
    }

    fn irregular_body(
        &mut self,
        [counter, carried]: [Value; 2],
        header: Label,
        exit: Label,
        entering: &mut Vec<([Value; 2], Label)>,
        leaving: &mut Vec<(Value, Label)>,
    ) {
        let ty = carried.ty;
        let next = self.w.op_by("add nuw nsw", counter, 1);
        let goes_on = self.w.compare("slt", next, self.n);
        // A value that later blocks could compute again from the counter.
        let scaled = self.w.times(counter, self.dice.pick(&[3, 5]));
        let synthesized = self.convert(scaled, ty);
        self.offer(synthesized);
        let mut value = self.use_phis(carried, synthesized);
        for _ in 0..self.dice.between(0, 2) {
            let rest = self.w.label("body");
            match self.dice.below(4) {
                0 => self.w.jump(rest),
                1 => {
                    let (condition, latch) = (self.condition_on(value), self.w.label("latch"));
                    self.w.branch(condition, latch, rest);
                    self.w.enter(latch);
                    entering.push(([next, self.constant(ty)], latch));
                    leaving.push((value, latch));
                    self.w.branch(goes_on, header, exit);
                }
                2 => {
                    let condition = self.condition_on(value);
                    leaving.push((carried, self.w.at));
                    self.w.branch(condition, exit, rest);
                }
                _ => {
                    value = self.branch_on(value, 1);
                    self.w.jump(rest);
                }
            }
            self.w.enter(rest);
            value = self.compute(value);
        }
        self.store(value);
        let previous = if self.dice.chance(50) { self.operand(ty) } else { value };
        self.store_unused(0);
        entering.push(([next, previous], self.w.at));
        leaving.push((value, self.w.at));
        self.w.branch(goes_on, header, exit);
    }
}
