//! Recomputes a scalar in each block of a loop that uses it, so that it no longer ties two blocks together.
//!
//! ```text
//! first:  %t = mul %i, 3            first:  store %t1, ...
//!         store %t, ...       =>    second: %t2 = mul %i, 3
//! second: %u = xor %t, %old                 %u = xor %t2, %old
//! ```
//!
//! A scalar is recomputed whole or not at all, from inductions and values from outside the loop. A copy runs
//! only after its original has, on the same operands, so even a division is safe to repeat.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, Loop};
use lanefold_ir::{BinaryOp, Block, Effects, Function, Inst, Module, Op, Value};

use crate::dag;
use crate::dead::UseCounts;
use crate::editor::Copies;
use crate::{edges, insts};

/// The pass stops before it has made this many copies per instruction of its input. Without a limit, a chain
/// that every block extends and uses would grow quadratically.
const COPIES_PER_INST: usize = 4;

/// Makes each block of a loop recompute the scalars that it takes from the loop's other blocks, and removes the
/// originals that this leaves dead. Returns whether anything changed.
///
/// A scalar stays shared if it depends on a side effect, an operation whose copies may differ, an `alloca`, a phi
/// that is no induction, or a load that a write may follow before the using block.
pub fn rematerialize(_module: &Module, function: &mut Function) -> bool {
    let info = FunctionInfo::new(function);
    let facts = Facts::new(function, &info);
    let mut counts = UseCounts::new(function);
    let mut budget = COPIES_PER_INST * function.all_insts().count();
    let mut changed = false;
    // Users go first, so that no block recomputes operands for an instruction that is about to die.
    for &block in info.cfg.reverse_postorder().iter().rev() {
        let Some(l) = info.loops.innermost(block).filter(|_| !edges::is_pad(function, block)) else {
            continue;
        };
        let users = insts::body(function, block).collect_vec();
        let is_copied = |inst| {
            function.block_of(inst).is_some_and(|home| home != block && info.loops.contains(l, home))
                && function[inst].op != Op::Phi
                && facts.reach_in(l, function, &info, inst).covers(facts.epoch_at_entry[block])
        };
        let operands = users.iter().flat_map(|&user| function[user].operands.iter().copied());
        let originals = dag::collect(function, operands, is_copied);
        let (Some(&first), false) = (users.first(), originals.is_empty()) else { continue };
        let Some(rest) = budget.checked_sub(originals.len()) else { break };
        budget = rest;

        let mut copies = Copies::default();
        for &original in &originals {
            let copy = copies.copy(function, original, first);
            counts.add_user(function, copy);
        }
        for user in users {
            counts.remove_user(function, user);
            copies.redirect(function, user);
            counts.add_user(function, user);
        }
        counts.remove_dead(function, originals);
        changed = true;
    }
    changed
}

/// A stretch of code in which memory does not change. On the way from one point to another that it dominates,
/// in the same epoch, there is no write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Epoch(usize);

/// Where in its loop a value can be recomputed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Reach {
    Anywhere,
    Within(Epoch),
    #[default]
    Nowhere,
}

impl Reach {
    fn and(self, other: Reach) -> Reach {
        match (self, other) {
            (Reach::Anywhere, reach) | (reach, Reach::Anywhere) => reach,
            _ if self == other => self,
            _ => Reach::Nowhere,
        }
    }

    fn covers(self, epoch: Epoch) -> bool {
        self == Reach::Anywhere || self == Reach::Within(epoch)
    }
}

/// What one sweep in dominance order finds, so that no DAG is walked only to be refused.
#[derive(Default)]
struct Facts {
    reach: SecondaryMap<Inst, Reach>,
    epoch_at_entry: SecondaryMap<Block, Epoch>,
}

impl Facts {
    fn new(function: &Function, info: &FunctionInfo) -> Facts {
        let mut facts = Facts::default();
        let mut epoch_at_exit = SecondaryMap::<Block, Option<Epoch>>::new();
        let mut latest = 0;
        let mut fresh = || {
            latest += 1;
            Epoch(latest)
        };
        for &block in info.cfg.reverse_postorder() {
            let mut incoming = info.cfg.predecessors(block).iter().map(|&from| epoch_at_exit[from]);
            let mut epoch = incoming.all_equal_value().ok().flatten().unwrap_or_else(&mut fresh);
            facts.epoch_at_entry[block] = epoch;
            for inst in function.insts(block) {
                if let Some(l) = info.loops.innermost(block) {
                    facts.reach[inst] = facts.find_reach(l, function, info, inst, epoch);
                }
                if may_write(&function[inst].op) {
                    epoch = fresh();
                }
            }
            epoch_at_exit[block] = Some(epoch);
        }
        facts
    }

    fn find_reach(&self, l: Loop, function: &Function, info: &FunctionInfo, inst: Inst, now: Epoch) -> Reach {
        let op = &function[inst].op;
        if *op == Op::Phi && is_induction(function, info, l, inst) {
            return Reach::Anywhere;
        }
        if !function.is_repeatable(inst) || !insts::only_computes(function, inst) {
            return Reach::Nowhere;
        }
        let own = if op.effects().contains(Effects::READS) { Reach::Within(now) } else { Reach::Anywhere };
        let operands = insts::operand_insts(function, inst);
        operands.map(|operand| self.reach_in(l, function, info, operand)).fold(own, Reach::and)
    }

    /// The reach of `inst` as the loop `l` sees it: outer values are inputs, and an inner loop's are results.
    fn reach_in(&self, l: Loop, function: &Function, info: &FunctionInfo, inst: Inst) -> Reach {
        match function.block_of(inst) {
            Some(home) if info.loops.innermost(home) == Some(l) => self.reach[inst],
            Some(home) if !info.loops.contains(l, home) => Reach::Anywhere,
            _ => Reach::Nowhere,
        }
    }
}

/// Hints count, since `llvm.lifetime.end` ends an object and a scope declaration starts new promises.
fn may_write(op: &Op) -> bool {
    match op {
        Op::Opaque(opaque) => opaque.is_hint || opaque.effects.intersects(Effects::WRITES | Effects::PINNED),
        _ => op.effects().contains(Effects::WRITES),
    }
}

/// Whether a phi of the header of `l` advances by the same invariant step on every backedge.
fn is_induction(function: &Function, info: &FunctionInfo, l: Loop, phi: Inst) -> bool {
    let is_invariant = |value: &Value| {
        !value
            .inst()
            .and_then(|inst| function.block_of(inst))
            .is_some_and(|home| info.loops.contains(l, home))
    };
    let backedges = function[phi].incoming().filter(|&(from, _)| info.loops.contains(l, from));
    let next = backedges.map(|(_, value)| value).all_equal_value().ok().and_then(|next| function.def(next));
    function.block_of(phi) == Some(info.loops.header(l))
        && next.is_some_and(|next| match (&next.op, &next.operands[..]) {
            (Op::Binary(BinaryOp::Add), [step, base]) if *base == phi.into() => is_invariant(step),
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub) | Op::Gep(_), [base, steps @ ..]) => {
                *base == phi.into() && steps.iter().all(is_invariant)
            }
            _ => false,
        })
}
