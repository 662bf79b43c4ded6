//! Splits a loop's iterations in two.
//!
//! ```text
//! for i in 0..n:          m = min(index, n - 1)
//!   body(i)               for i in 0..m: body(i)      a copy
//!                         for i in m..n: body(i)      the loop itself
//! ```
//!
//! The last iteration always stays with the loop itself. So the copy has no need of the loop's exit, and no value of it
//! is used afterwards but by the phis of the header.

use itertools::Itertools;
use lanefold_analysis::{Evolution, ExitCount, Expr, FunctionInfo};
use lanefold_ir::{BinaryOp, Block, Builder, Flags, Int, IntPredicate, Module, Op, Position, Type, Value};

use super::{Copies, Editor, Expander, Region, incoming, last, reopen, retarget};
use crate::dead::UseCounts;
use crate::insts;

impl Editor {
    /// Gives the first iterations to a copy of the loop, and the loop then starts where the copy ends. `index` emits
    /// their number as an unsigned `i64`, which must not be poison. The loop keeps at least its last iteration.
    ///
    /// Returns the copy's header, or `None` as [`version`](Self::version) does, or unless the loop leaves only from its
    /// latch, after a count that is known on entry.
    pub fn split(&mut self, module: &Module, index: impl FnOnce(&mut Builder<'_>) -> Value) -> Option<Block> {
        let region = self.region()?;
        if self.side_exits(&region).next().is_some() {
            return None;
        }
        let (copies, _) = self.split_off(module, index)?;
        Some(copies.block(self.header))
    }

    /// The same, which gives the whole copy, and the `i64` number of iterations that it runs. The loop may have
    /// other exits, which the copy keeps.
    pub(crate) fn split_off(
        &mut self,
        module: &Module,
        index: impl FnOnce(&mut Builder<'_>) -> Value,
    ) -> Option<(Copies, Value)> {
        let region = self.region()?;
        let (mut expander, most) = self.sure_backedges(module, &region)?;
        let mut copies = Copies::default();
        let first = self.copy_blocks(&region, region.preheader, "split", &mut copies);
        for (from, exit) in self.side_exits(&region).collect_vec() {
            for phi in self.function.phis(exit).collect_vec() {
                let value = copies.get(incoming(&self.function, phi, from));
                self.function[phi].add_incoming(copies.block(from), value);
            }
        }
        let rest = self.enter_from_new_block(&region, "split.rest");
        let entry = self.function.add_block_after(region.preheader, "split.first");
        let exit = self.function.add_block_after(copies.block(region.latch), "split.done");

        let mut builder = reopen(&mut self.function, region.preheader, region.latch);
        let wanted = index(&mut builder);
        let most = expander.expand(&mut builder, most);
        let fits = builder.icmp(IntPredicate::Ult, wanted, most);
        let count = builder.select(fits, wanted, most);
        let zero = builder.number(Type::I64, 0);
        let is_empty = builder.icmp(IntPredicate::Eq, count, zero);
        builder.branch(is_empty, rest, entry);
        for (block, to) in [(entry, first), (exit, rest)] {
            builder.position = Position::End(block);
            builder.jump(to);
        }
        for phi in self.function.phis(first).collect_vec() {
            retarget(&mut self.function, phi, region.preheader, entry);
        }
        self.resume_after(&region, &copies, [rest, exit]);
        self.count_to(count, [entry, first, copies.block(region.latch), exit]);
        Some((copies, count))
    }

    /// The edges that leave the loop from other blocks than its latch.
    fn side_exits<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = (Block, Block)> + 'a {
        let sources = region.blocks.iter().filter(|&&block| block != region.latch);
        let edges =
            sources.flat_map(|&from| self.function.successors(from).iter().map(move |&to| (from, to)));
        edges.filter(|(_, to)| region.exits.contains(to))
    }

    /// An `i64` that is the number of backedges before the latch leaves, or zero where that number rests on a condition
    /// that fails.
    fn sure_backedges(&self, module: &Module, region: &Region) -> Option<(Expander, Expr)> {
        let info = FunctionInfo::new(&self.function);
        let id = info.loops.with_header(self.header)?;
        let mut evolution = Evolution::new(module, &self.function, &info, id, Default::default(), Vec::new());
        let ExitCount { count, needs, requires } = evolution.exit_count(region.latch)?;
        if self.function.successors(region.latch).len() != 2 || evolution.exprs.bits(count) > 64 {
            return None;
        }
        let conditions =
            needs.into_iter().map(|need| evolution.holds(need, count)).chain(requires).collect_vec();
        let mut exprs = evolution.exprs;
        let zero = exprs.int(Int::new(64, 0));
        let mut most = exprs.zext(count, 64);
        for holds in conditions {
            most = exprs.select(holds, most, zero);
        }
        // The count may be poison if the first iteration takes another exit.
        if self.side_exits(region).next().is_some() {
            most = exprs.freeze(most);
        }
        Some((Expander::new(exprs), most))
    }

    /// Starts each header phi where the copy left it, if the copy ran.
    fn resume_after(&mut self, region: &Region, copies: &Copies, [rest, exit]: [Block; 2]) {
        let function = &mut self.function;
        for phi in function.phis(self.header).collect_vec() {
            let start = incoming(function, phi, rest);
            let next = copies.get(incoming(function, phi, region.latch));
            let left = insts::add_phi(function, exit, phi, ".left", [(copies.block(region.latch), next)]);
            let edges = [(region.preheader, start), (exit, left.into())];
            let resumed = insts::add_phi(function, rest, phi, ".resumed", edges);
            let data = &mut function[phi];
            let at =
                data.blocks.iter().position(|&from| from == rest).expect("the new block enters the loop");
            data.operands[at] = resumed.into();
        }
    }

    /// Ends a loop after `count` iterations, in place of its own test. Gives the `i64` that counts them from zero.
    pub(super) fn count_to(&mut self, count: Value, [entry, header, latch, exit]: [Block; 4]) -> Value {
        let function = &mut self.function;
        let old = last(function, latch);
        let meta = function[old].meta.clone();
        let test = insts::operand_insts(function, old).collect_vec();
        function.remove(old);

        let top = function.insts(header).next().map_or(Position::End(header), Position::Before);
        let mut builder = Builder::new(function, top);
        builder.meta = meta.location();
        let zero = builder.number(Type::I64, 0);
        let one = builder.number(Type::I64, 1);
        let counter = builder.phi(Type::I64, &[(entry, zero)]);
        builder.position = Position::End(latch);
        let next = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[counter.into(), one]);
        let is_done = builder.icmp(IntPredicate::Eq, next, count);
        let backedge = builder.branch(is_done, exit, header);
        function[backedge].meta = meta;
        function[counter].add_incoming(latch, next);
        UseCounts::new(function).remove_dead(function, test);
        counter.into()
    }
}
