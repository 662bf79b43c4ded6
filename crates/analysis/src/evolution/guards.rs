//! Facts from the branches that lead to a loop, such as `n > 0`.
//!
//! A branch on poison is undefined, so the flags in a guard's operands hold whenever the loop is entered.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Flags, Function, IntPredicate, Op, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::line::WIDE;
use super::{Evolution, MAX_OUTSIDE_DEPTH, transfer};

/// How many dominators of the header to look at.
const MAX_DOMINATORS: usize = 24;
/// How many guards to learn from.
const MAX_GUARDS: usize = 8;
/// How many parts of one condition to look at.
const MAX_PARTS: usize = 16;

impl Evolution<'_> {
    pub(super) fn learn_from_guards(&mut self) {
        let guards = self.relevant(self.guards());
        // A fact can change the canonical form of what another is about, so the second round restates them.
        for _ in 0..2 {
            for &(condition, truth) in guards.iter().rev() {
                self.learn(condition, truth);
            }
            self.exprs.spread_ranges();
            self.outside.clear();
        }
    }

    /// Conditions and the truth that they have on entry, nearest first.
    fn guards(&self) -> Vec<(Value, bool)> {
        let function = self.function;
        let info = self.info;
        let header = info.loops.header(self.id);
        let dominators = std::iter::successors(Some(header), |&block| info.dominators.immediate(block));
        let guard = |block| {
            let mut entries = info.cfg.predecessors(block).iter();
            let is_entry = |&&from: &&_| block != header || !info.loops.contains(self.id, from);
            let from = entries.find(is_entry)?;
            let branch = &function[function.terminator(*from)?];
            let is_guard = branch.op == Op::Branch && entries.find(is_entry).is_none();
            is_guard.then(|| conjuncts(function, branch.operands[0], branch.blocks[0] == block))
        };
        dominators
            .take(MAX_DOMINATORS)
            .filter_map(guard)
            .flatten()
            .unique_with_hasher(FxBuildHasher)
            .collect()
    }

    /// The guards that speak of a value that the loop or a nearer such guard reads. Most do not.
    fn relevant(&self, guards: Vec<(Value, bool)>) -> Vec<(Value, bool)> {
        let insts = self.info.loops.blocks(self.id).iter().flat_map(|&block| self.function.insts(block));
        let operands = insts.flat_map(|inst| self.function[inst].operands.iter().copied());
        let mut read = FxHashSet::default();
        let mut seen = FxHashSet::default();
        let mut sources = Vec::from_iter(operands.filter(|&value| self.varying(value).is_none()));
        self.add_sources(&mut sources, &mut read);
        let relevant = guards.into_iter().filter(|&(condition, _)| {
            seen.clear();
            sources.clear();
            sources.push(condition);
            self.add_sources(&mut sources, &mut seen);
            let is_relevant = !seen.is_disjoint(&read);
            if is_relevant {
                read.extend(&seen);
            }
            is_relevant
        });
        relevant.take(MAX_GUARDS).collect()
    }

    /// Adds to `found` some values from outside the loop, and all that their formulas may be made of, short of constants.
    fn add_sources(&self, queue: &mut Vec<Value>, found: &mut FxHashSet<Value>) {
        let mut level = 0..0;
        for _ in 0..=MAX_OUTSIDE_DEPTH {
            level = level.end..queue.len();
            for at in level.clone() {
                if !matches!(queue[at], Value::Const(_))
                    && found.insert(queue[at])
                    && let Some(data) =
                        self.function.def(queue[at]).filter(|data| transfer::understands(&data.op))
                {
                    for &operand in &data.operands {
                        queue.push(operand);
                    }
                }
            }
        }
    }

    fn learn(&mut self, condition: Value, truth: bool) -> Option<()> {
        let data = self.function.def(condition)?;
        let (&Op::ICmp(predicate), &[a, b]) = (&data.op, &data.operands[..]) else { return None };
        let predicate = if truth { predicate } else { predicate.inverse() };
        let a = self.outside(a, 0)?;
        let b = self.outside(b, 0)?;
        let left = self.numeric(&a.wrapping).start;
        let right = self.numeric(&b.wrapping).start;
        let twin = data.flags.contains(Flags::SAMESIGN).then(|| other_sign(predicate));
        for predicate in [predicate].into_iter().chain(twin) {
            self.exprs.assume(predicate, left, right);
            // Compilers test a narrow bound and then count in a wide type.
            if self.exprs.bits(left) < WIDE && a.wrapping.base.is_none() {
                let views = [predicate.is_signed()];
                let left = self.cast(&a, WIDE, &views)?;
                let right = self.cast(&b, WIDE, &views)?;
                self.exprs.assume(predicate, left.start, right.start);
            }
        }
        Some(())
    }
}

fn other_sign(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    let twins = [(Ult, Slt), (Ule, Sle), (Ugt, Sgt), (Uge, Sge)];
    let twin = |(unsigned, signed)| {
        (predicate == unsigned).then_some(signed).or((predicate == signed).then_some(unsigned))
    };
    twins.into_iter().find_map(twin).unwrap_or(predicate)
}

/// Splits "`condition` is `truth`" into conditions that together say the same, in the order that they are tested.
pub fn conjuncts(function: &Function, condition: Value, truth: bool) -> Vec<(Value, bool)> {
    let mut parts = Vec::new();
    let mut pending = vec![(condition, truth)];
    let is = |value, truth: bool| function.as_int(value).is_some_and(|int| int.is_zero() != truth);
    for _ in 0..MAX_PARTS {
        let Some((condition, truth)) = pending.pop() else { break };
        let data = function.def(condition).filter(|data| data.ty == Type::I1);
        match data.map(|data| (&data.op, &data.operands[..])) {
            Some((Op::Binary(BinaryOp::And), &[a, b])) if truth => pending.extend([(b, true), (a, true)]),
            Some((Op::Binary(BinaryOp::Or), &[a, b])) if !truth => pending.extend([(b, false), (a, false)]),
            Some((Op::Binary(BinaryOp::Xor), &[a, b])) if is(b, true) => pending.push((a, !truth)),
            Some((Op::Select, &[c, a, b])) if is(b, !truth) => pending.extend([(a, truth), (c, true)]),
            Some((Op::Select, &[c, a, b])) if is(a, !truth) => pending.extend([(b, truth), (c, false)]),
            _ => parts.push((condition, truth)),
        }
    }
    parts.extend(pending.into_iter().rev());
    parts
}
