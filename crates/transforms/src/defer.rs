//! Keeps a guarded sum in a register, and adds it to its place in memory after the loop.
//!
//! ```text
//! for i in 0..n:                      sum = 0;  any = false
//!   if a[i] > 0: *total += a[i]       for i in 0..n:
//!                                       if a[i] > 0: sum += a[i];  any = true
//!                                     if any: *total += sum
//! ```
//!
//! Forwarding cannot do this, since it would load `*total` before the loop, which may never touch it. Any other access
//! that may alias the sum is ruled out by a check before the loop.

use itertools::Itertools;
use lanefold_analysis::{Aliasing, Evolution, Exprs, MAX_CHECKS, Refusal};
use lanefold_ir::{BinaryOp, Block, Builder, Constant, Flags, Function, Inst, Op, Position, Type, Value};

use crate::accesses::{LoadOrStore, accesses};
use crate::editor::{self, Expander};
use crate::extents::Extents;
use crate::rewrite::Ends;
use crate::uses::LoopUses;
use crate::{Original, Proposal, Rewrite, insts};

/// Each sum is compared with every other access, so a loop with more is left alone.
const MAX_ACCESSES: usize = 64;

/// A guarded cycle through one address may be a reduction.
pub(crate) struct DeferSums;

/// `*address = *address op term`, in one guarded block.
struct Sum<'l> {
    load: &'l LoadOrStore,
    update: Inst,
    store: &'l LoadOrStore,
    /// The operator that joins two partial results.
    join: BinaryOp,
}

impl Rewrite for DeferSums {
    fn name(&self) -> &str {
        "defer-sums"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        if !original.is_refused_for(|refusal| matches!(refusal, Refusal::DependenceCycle(_))) {
            return None;
        }
        let ends = original.ends()?;
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let mut aliasing = Aliasing::new(module, function, info, id);
        let accesses = accesses(original, &mut evolution, &mut aliasing)?;
        let count = evolution.whole_count().filter(|_| accesses.len() <= MAX_ACCESSES)?;
        let mut exprs = evolution.exprs;
        let uses = LoopUses::new(original);
        let sums = accesses.iter().filter_map(|store| Sum::of(function, &exprs, &uses, &accesses, store));
        let sums = sums.collect_vec();
        let mut extents = Extents::new(&mut exprs, module.pointer_bits(), count)?;
        for sum in &sums {
            for other in accesses.iter().filter(|other| sum.may_meet(other, &aliasing)) {
                extents.keep_apart(&mut exprs, sum.store, other)?;
            }
        }
        if sums.is_empty() || extents.conditions() > MAX_CHECKS {
            return None;
        }

        let mut editor = original.edit();
        let all_hold = extents.all_hold(&mut exprs);
        let mut expander = Expander::new(exprs);
        if let Some(all_hold) = all_hold {
            editor.version("nothing else touches the sum", |builder| expander.expand(builder, all_hold))?;
        }
        let ends = Ends { preheader: editor.preheader()?, ..ends };
        let mut replacements = Vec::new();
        for sum in &sums {
            replacements.push((sum.load.inst, sum.defer(editor.function(), original, ends, &mut expander)));
        }
        editor.replace(&replacements);
        Some(editor.finish())
    }
}

impl<'l> Sum<'l> {
    /// The sum that `store` ends, if nothing but the sum uses its running value.
    fn of(
        function: &Function,
        exprs: &Exprs,
        uses: &LoopUses,
        accesses: &'l [LoadOrStore],
        store: &'l LoadOrStore,
    ) -> Option<Sum<'l>> {
        let address = store.address.as_ref().filter(|_| !store.is_certain)?;
        let update = store.stored?.inst()?;
        let data = &function[update];
        let (join, sides) = match data.op {
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)) => (op, 2),
            Op::Binary(BinaryOp::Sub) => (BinaryOp::Add, 1),
            Op::Binary(BinaryOp::FAdd) if data.flags.contains(Flags::REASSOC) => (BinaryOp::FAdd, 2),
            Op::Binary(BinaryOp::FSub) if data.flags.contains(Flags::REASSOC) => (BinaryOp::FAdd, 1),
            _ => return None,
        };
        let is_old_value = |load: &&LoadOrStore| {
            load.address == store.address && data.operands[..sides].contains(&load.inst.into())
        };
        let load = accesses.iter().find(is_old_value)?;
        let is_private = uses.users(load.inst) == [update] && uses.users(update) == [store.inst];
        let is_whole = function.block_of(load.inst) == function.block_of(store.inst);
        let is_plain = matches!(store.ty, Type::Scalar(_)) && data.operands[0] != data.operands[1];
        if !(is_private && is_whole && is_plain && exprs.as_int(address.step)?.is_zero()) {
            return None;
        }
        Some(Sum { load, update, store, join })
    }

    fn may_meet(&self, other: &LoadOrStore, aliasing: &Aliasing<'_>) -> bool {
        let own = [self.load, self.store];
        own.iter().all(|it| it.inst != other.inst)
            && own.iter().any(|it| aliasing.may_alias(it.class, other.class))
    }

    /// Moves the store after the loop, and gives the phi that takes the load's place.
    fn defer(
        &self,
        function: &mut Function,
        original: &Original<'_>,
        ends: Ends,
        expander: &mut Expander,
    ) -> Value {
        let Ends { preheader, header, latch } = ends;
        let ty = self.store.ty;
        let home = function.block_of(self.store.inst).expect("the store is in the loop");
        let mut builder = Builder::new(function, Position::Before(editor::last(function, preheader)));
        let line = self.store.address.as_ref().expect("a sum has an invariant address");
        let address = expander.expand_from(&mut builder, line.base, line.start);
        let identity = match self.join {
            BinaryOp::And => builder.number(ty, -1),
            BinaryOp::FAdd => builder.function.constant(Constant::float(ty, -0.0)),
            _ => builder.number(ty, 0),
        };
        let [no, yes] = [0, 1].map(|truth| builder.number(Type::I1, truth));
        builder.position =
            Position::Before(builder.function.insts(header).next().expect("a block has a terminator"));
        let partial = builder.phi(ty, &[(preheader, identity)]);
        let any = builder.phi(Type::I1, &[(preheader, no)]);
        let [total, has_run] = [(partial, self.update.into()), (any, yes)].map(|(phi, new)| {
            let next = insts::merge_to_latch(function, original.info, original.id, (home, new), phi.into());
            function[phi].add_incoming(latch, next);
            next
        });
        // A partial sum may overflow where the whole does not.
        if ty.is_int() {
            function[self.update].flags = Flags::empty();
        }

        let flush = block_on_exit(function, ends, |_| has_run);
        let end = editor::last(function, flush);
        let [load, update] = [self.load.inst, self.update].map(|inst| function.clone_inst(inst));
        function[load].operands[0] = address;
        function[update].op = Op::Binary(self.join);
        function[update].operands.copy_from_slice(&[load.into(), total]);
        let store = function.clone_inst(self.store.inst);
        function[store].operands.copy_from_slice(&[update.into(), address]);
        for inst in [load, update, store] {
            function[inst].meta = function[inst].meta.location();
            function.place(inst, flush, Some(end));
        }
        function.remove(self.store.inst);
        partial.into()
    }
}

/// Adds a block to the edge that leaves the loop, which runs only if `condition` holds.
pub(crate) fn block_on_exit(
    function: &mut Function,
    Ends { header, latch, .. }: Ends,
    condition: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Block {
    let branch = editor::last(function, latch);
    let exit =
        *function[branch].blocks.iter().find(|&&to| to != header).expect("the loop leaves from its latch");
    let test = function.add_block_after(latch, "deferred.test");
    let block = function.add_block_after(test, "deferred");
    let join = function.add_block_after(block, "deferred.done");
    editor::retarget(function, branch, exit, test);
    for phi in function.phis(exit).collect_vec() {
        editor::retarget(function, phi, latch, join);
    }
    let location = function[branch].meta.location();
    let mut builder = Builder::new(function, Position::End(test));
    builder.meta = location;
    let condition = condition(&mut builder);
    builder.branch(condition, block, join);
    for (from, to) in [(block, join), (join, exit)] {
        builder.position = Position::End(from);
        builder.jump(to);
    }
    block
}
