//! How many times a loop goes round before it takes an exit.
//!
//! An exit is countable if staying in the loop takes one or more comparisons of affine values. A count is exact:
//! where a counter might step over its limit and wrap, the count says what to check first.

use lanefold_ir::{BinaryOp, Block, Effects, Flags, Inst, Int, IntPredicate, Op, Value};
use smallvec::SmallVec;

use crate::evolution::conjuncts;
use crate::expr::extremes;
use crate::{Affine, Evolution, Expr, NoWrap};

/// A loop with more exits than this is bounded by its last few only.
const MAX_BOUNDS: usize = 4;

/// When an exit is taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExitCount {
    /// The backedges taken before this exit is, if no other exit comes first, in the counter's own width. It may
    /// be poison if another exit is taken before this one is first reached.
    pub count: Expr,
    /// The assumptions that must hold for as long as the loop runs.
    pub needs: SmallVec<[NoWrap; 1]>,
    /// The `i1` conditions that must hold before it starts. They may be poison where `count` may.
    pub requires: SmallVec<[Expr; 1]>,
}

/// The comparison `left predicate right`, which must hold for the loop to go on.
#[derive(Clone, Copy)]
struct Test {
    predicate: IntPredicate,
    left: Value,
    right: Value,
}

/// One side of a [`Test`].
struct Side {
    line: Affine,
    /// Whether wrapping, as unsigned and as signed, would make the loop undefined.
    cannot_wrap: [bool; 2],
}

type Conditions = SmallVec<[Expr; 1]>;

impl Evolution<'_> {
    /// The count for the exits from one block, if the block runs in every iteration and they are countable.
    pub fn exit_count(&mut self, exiting: Block) -> Option<ExitCount> {
        if !self.always_tests(exiting) {
            return None;
        }
        let tests = self.tests(exiting)?;
        let is_only_way_out = tests.len() == 1 && self.is_only_way_out(exiting);
        let (first, rest) = tests.split_first()?;
        let mut all = self.count(*first, is_only_way_out)?;
        for &test in rest {
            // A later test may be poison where an earlier one has already failed.
            let ExitCount { count, needs, requires } = self.count(test, false)?;
            let bits = self.exprs.bits(count).max(self.exprs.bits(all.count));
            let count = self.exprs.freeze(count);
            let a = self.exprs.zext(all.count, bits);
            let b = self.exprs.zext(count, bits);
            all.count = self.exprs.umin(a, b);
            all.needs.extend(needs);
            all.requires.extend(requires.into_iter().map(|condition| self.exprs.freeze(condition)));
        }
        Some(all)
    }

    /// The backedge count of a loop that leaves from its latch alone, and the conditions that it rests on.
    pub fn whole_count(&mut self) -> Option<(Expr, Vec<Expr>)> {
        let &[(exiting, _)] = self.info.loops.exits(self.id) else { return None };
        let is_plain = Some(exiting) == self.latch() && self.function.successors(exiting).len() == 2;
        let ExitCount { count, needs, requires } = self.exit_count(exiting).filter(|_| is_plain)?;
        let conditions = needs.into_iter().map(|need| self.holds(need, count)).chain(requires).collect();
        (self.exprs.bits(count) <= 64).then_some((count, conditions))
    }

    /// For a branch that stays in the loop while two conditions hold, of which one is countable: that one's count,
    /// and the other with the value that it must have.
    pub(crate) fn exit_bound(&mut self, exiting: Block) -> Option<(ExitCount, (Value, bool))> {
        let branch =
            &self.function[self.function.terminator(exiting).filter(|_| self.always_tests(exiting))?];
        let (Op::Branch, &[tested], &[yes, no]) = (&branch.op, &branch.operands[..], &branch.blocks[..])
        else {
            return None;
        };
        let stays = Some(self.info.loops.contains(self.id, yes))
            .filter(|&stays| stays != self.info.loops.contains(self.id, no))?;
        let &[a, b] = &conjuncts(self.function, tested, stays)[..] else { return None };
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(counted, other)| Some((self.count(self.test(counted)?, false)?, other)))
    }

    fn always_tests(&self, exiting: Block) -> bool {
        let dominates_latch =
            self.latch().is_some_and(|latch| self.info.dominators.dominates(exiting, latch));
        self.info.loops.innermost(exiting) == Some(self.id) && dominates_latch
    }

    fn test(&self, (condition, truth): (Value, bool)) -> Option<Test> {
        let data = self.function.def(condition)?;
        let (&Op::ICmp(predicate), &[left, right]) = (&data.op, &data.operands[..]) else { return None };
        Some(Test { predicate: if truth { predicate } else { predicate.inverse() }, left, right })
    }

    /// Counts that rest on nothing.
    pub(crate) fn certain_counts(&mut self) -> Vec<Expr> {
        let exits = self.info.loops.exits(self.id).iter().rev();
        (exits.filter_map(|&(exiting, _)| self.exit_count(exiting)))
            .filter(|exit| exit.needs.is_empty() && exit.requires.is_empty())
            .map(|exit| exit.count)
            .take(MAX_BOUNDS)
            .collect()
    }

    fn tests(&self, exiting: Block) -> Option<Vec<Test>> {
        let function = self.function;
        let branch = &function[function.terminator(exiting)?];
        let stays = |&block: &Block| self.info.loops.contains(self.id, block);
        let (&tested, cases) = branch.operands.split_first()?;
        let against = |predicate, right| Test { predicate, left: tested, right };
        match (&branch.op, &branch.blocks[..]) {
            (Op::Branch, [yes, no]) if stays(yes) != stays(no) => conjuncts(function, tested, stays(yes))
                .into_iter()
                .map(|condition| self.test(condition))
                .collect(),
            (Op::Switch, [default, targets @ ..]) => {
                let others = cases.iter().zip(targets).filter(|(_, target)| stays(target) != stays(default));
                let predicate = if stays(default) { IntPredicate::Ne } else { IntPredicate::Eq };
                let tests: Vec<_> = others.map(|(&case, _)| against(predicate, case)).collect();
                (tests.len() <= if stays(default) { MAX_BOUNDS } else { 1 }).then_some(tests)
            }
            _ => None,
        }
    }

    fn is_only_way_out(&self, exiting: Block) -> bool {
        let function = self.function;
        let loops = &self.info.loops;
        let may_leave = |inst: Inst| match &function[inst].op {
            Op::Opaque(op) => op.effects.contains(Effects::PINNED) && !op.is_hint,
            _ => false,
        };
        loops.exits(self.id).iter().all(|&(from, _)| from == exiting)
            && !loops.blocks(self.id).iter().flat_map(|&block| function.insts(block)).any(may_leave)
    }

    fn count(&mut self, test: Test, is_only_way_out: bool) -> Option<ExitCount> {
        use IntPredicate::*;
        let left = self.side(test.left, is_only_way_out)?;
        let right = self.side(test.right, is_only_way_out)?;
        let gap = self.minus(&left.line, &right.line);
        let mut requires = Conditions::new();
        let count = match test.predicate {
            _ if self.exprs.is_zero(gap.step) => return None,
            Eq => self.while_equal(&gap, &mut requires),
            Ne => {
                let must_meet = [(&left, &right), (&right, &left)].iter().any(|(counter, limit)| {
                    counter.cannot_wrap.contains(&true) && self.exprs.is_zero(limit.line.step)
                });
                self.until_equal(&gap, must_meet, &mut requires)
            }
            Ult | Ule | Slt | Sle => self.while_less(test.predicate, &left, &right, &mut requires),
            _ => self.while_less(test.predicate.swapped(), &right, &left, &mut requires),
        };
        if requires.iter().any(|&condition| self.exprs.is_zero(condition)) {
            return None;
        }
        requires.retain(|condition| self.exprs.as_int(*condition).is_none());
        Some(ExitCount { count, needs: gap.needs, requires })
    }

    fn side(&mut self, value: Value, is_only_way_out: bool) -> Option<Side> {
        let line = self.affine(value)?;
        // Flags turn a wrap into a branch on poison only if nothing else can end the loop first.
        let cannot_wrap =
            self.counter_flags(value, line.step).filter(|_| is_only_way_out).unwrap_or_default();
        Some(Side { line: self.numeric(&line), cannot_wrap })
    }

    /// Whether a header phi or its update becomes poison on wrapping as unsigned, and as signed.
    fn counter_flags(&self, value: Value, step: Expr) -> Option<[bool; 2]> {
        let function = self.function;
        let update = self.header_phi(value.inst()?).map_or(value, |(_, next)| next);
        let data = function.def(update)?;
        let (&[phi, _], flags) = (&data.operands[..], data.flags) else { return None };
        if self.header_phi(phi.inst()?)?.1 != update || (value != phi && value != update) {
            return None;
        }
        let rises = self.exprs.as_int(step)?.signed() > 0;
        match data.op {
            Op::Binary(BinaryOp::Add) => {
                Some([flags.contains(Flags::NUW) && rises, flags.contains(Flags::NSW)])
            }
            Op::Binary(BinaryOp::Sub) => {
                Some([flags.contains(Flags::NUW) && !rises, flags.contains(Flags::NSW)])
            }
            Op::Gep(_) => Some([flags.intersects(Flags::INBOUNDS | Flags::NUSW), false]),
            _ => None,
        }
    }

    /// A gap that changes is zero in the first iteration at most.
    fn while_equal(&mut self, gap: &Affine, requires: &mut Conditions) -> Expr {
        let bits = self.exprs.bits(gap.start);
        let zero = self.exprs.number(bits, 0);
        requires.push(self.exprs.icmp(IntPredicate::Ne, gap.step, zero));
        let stays = self.exprs.icmp(IntPredicate::Eq, gap.start, zero);
        self.exprs.zext(stays, bits)
    }

    /// The least `k` for which `gap.start + k * gap.step` is zero.
    fn until_equal(&mut self, gap: &Affine, must_meet: bool, requires: &mut Conditions) -> Expr {
        let exprs = &mut self.exprs;
        let bits = exprs.bits(gap.start);
        let zero = exprs.number(bits, 0);
        let Some(step) = exprs.as_int(gap.step) else {
            let falls = exprs.icmp(IntPredicate::Slt, gap.step, zero);
            let ahead = exprs.sub(zero, gap.start);
            let back = exprs.sub(zero, gap.step);
            let distance = exprs.select(falls, gap.start, ahead);
            let pace = exprs.select(falls, back, gap.step);
            let count = exprs.udiv(distance, pace);
            let covered = exprs.mul(count, pace);
            requires.push(exprs.icmp(IntPredicate::Eq, covered, distance));
            return count;
        };
        // The odd part of the step has an inverse, and the even part must divide the distance.
        let zeros = step.unsigned().trailing_zeros();
        let distance = exprs.scale(gap.start, inverse(step.signed() >> zeros).wrapping_neg());
        let even = exprs.int(Int::new(bits, 1 << zeros));
        if !must_meet {
            let low_bits = exprs.offset(even, -1);
            let remainder = exprs.and(distance, low_bits);
            requires.push(exprs.icmp(IntPredicate::Eq, remainder, zero));
        }
        exprs.udiv(distance, even)
    }

    /// The iterations for which `low` stays below `high`, as one rises or the other falls.
    fn while_less(
        &mut self,
        predicate: IntPredicate,
        low: &Side,
        high: &Side,
        requires: &mut Conditions,
    ) -> Expr {
        use IntPredicate::*;
        let exprs = &mut self.exprs;
        let signed = predicate.is_signed();
        let inclusive = matches!(predicate, Ule | Sle);
        let (less, at_most) = if signed { (Slt, Sle) } else { (Ult, Ule) };
        let bits = exprs.bits(low.line.start);
        let (least, greatest) = extremes(bits, signed);
        let least = exprs.int(least);
        let greatest = exprs.int(greatest);
        let zero = exprs.number(bits, 0);
        let rise = low.line.step;
        let fall = exprs.sub(zero, high.line.step);
        let rises = !exprs.is_zero(rise);
        let falls = !exprs.is_zero(fall);
        let mut from = low.line.start;
        let mut to = high.line.start;
        let pace = exprs.add(rise, fall);

        // The last step must fit between the limit and the end of the numbers. A counter that cannot wrap needs
        // no check if its step is a power of two, as the rounding below then cannot overflow either.
        let is_exempt = |side: &Side| side.cannot_wrap[usize::from(signed)] && rises != falls;
        let is_round = exprs.as_int(pace).is_some_and(|pace| pace.unsigned().is_power_of_two());
        let slack = i128::from(!inclusive && rises != falls);
        if rises {
            requires.push(exprs.icmp(Sgt, rise, zero));
            let room = exprs.sub(greatest, rise);
            let highest = exprs.offset(room, slack);
            requires.extend((!(is_round && is_exempt(low))).then(|| exprs.icmp(at_most, to, highest)));
        }
        if falls {
            requires.push(exprs.icmp(Sgt, fall, zero));
            let room = exprs.add(least, fall);
            let lowest = exprs.offset(room, -slack);
            requires.extend((!(is_round && is_exempt(high))).then(|| exprs.icmp(at_most, lowest, from)));
        }
        match (inclusive, rises) {
            (true, true) => to = exprs.offset(to, 1),
            (true, false) => from = exprs.offset(from, -1),
            (false, _) => {}
        }

        // A guard often shows that the test would have passed one step earlier, so the start is not far past.
        let earlier_from = exprs.sub(from, rise);
        let earlier_to = exprs.add(to, fall);
        if rises && falls || !exprs.proves(less, earlier_from, earlier_to) {
            match (rises, signed) {
                (true, true) => to = exprs.smax(from, to),
                (true, false) => to = exprs.umax(from, to),
                (false, true) => from = exprs.smin(from, to),
                (false, false) => from = exprs.umin(from, to),
            }
        }
        let distance = exprs.sub(to, from);
        let rounding = exprs.offset(pace, -1);
        let rounded = exprs.add(distance, rounding);
        exprs.udiv(rounded, pace)
    }
}

/// The inverse of an odd number modulo 2^128, by Newton's method: each round doubles the bits that are right.
fn inverse(odd: i128) -> i128 {
    (0..6).fold(odd, |guess, _| guess.wrapping_mul(2i128.wrapping_sub(odd.wrapping_mul(guess))))
}
