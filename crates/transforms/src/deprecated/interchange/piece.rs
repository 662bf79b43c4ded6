//! Emits one piece as a loop over a strip: fetch what other pieces made, run a copy of the blocks, and save
//! what other pieces need.

use itertools::Itertools;
use lanefold_analysis::PieceEnd;
use lanefold_ir::{BinaryOp, Block, Builder, CastOp, Flags, Inst, Op, Position, Type, Value};

use super::dataflow::{Buffer, Supply, written};
use super::emit::Shared;
use crate::editor::{self, Copies};
use crate::strips::{self, CountedLoop};

/// What the pieces leave for the code around them.
#[derive(Default)]
pub(super) struct Emitted {
    pub(super) innermost: Vec<Block>,
    /// Each carried phi of the old outer loop, and its value after the strip.
    pub(super) carried: Vec<(Inst, Value)>,
    /// Each phi of the exit, and its new operand.
    pub(super) live_outs: Vec<(Inst, Value)>,
}

struct PieceEmitter<'c, 'b> {
    shared: &'c Shared<'c>,
    builder: &'c mut Builder<'b>,
    index: usize,
    /// The position in the strip.
    lane: Value,
    copies: Copies,
}

/// Emits a piece after the open block `entry`. Returns the open block that follows it, where the builder is.
pub(super) fn emit(
    shared: &Shared<'_>,
    builder: &mut Builder<'_>,
    index: usize,
    entry: Block,
    all: &mut Emitted,
) -> Block {
    let piece = &shared.nest.pieces[index];
    let dataflow = shared.dataflow;
    let old = piece.blocks.iter().flat_map(|&block| builder.function.insts(block));
    let copied = old.filter(|inst| dataflow.copied.contains(inst)).collect_vec();
    let write = |&buffer: &Buffer| {
        Some((buffer, written(builder.function, buffer, piece, dataflow.piece_of[&buffer.inst()] == index)?))
    };
    let writes = dataflow.buffers.iter().filter_map(write).collect_vec();
    let needed =
        dataflow.supplies.keys().filter(|key| key.0 == index).map(|key| key.1).sorted().collect_vec();
    let exit_phis =
        builder.function.phis(dataflow.exit).filter(|_| piece.end == PieceEnd::Latch).collect_vec();
    if copied.is_empty() && writes.is_empty() && needed.is_empty() {
        all.live_outs.extend(exit_phis.into_iter().map(|phi| (phi, builder.function[phi].operands[0])));
        return entry;
    }

    let counter = CountedLoop::open(builder, entry, "lanes");
    let done = builder.function.add_block_after(counter.header, "lanes.done");
    let mut emitter =
        PieceEmitter { shared, builder, index, lane: counter.phi.into(), copies: Copies::default() };
    let carried =
        dataflow.carried.iter().filter(|&&(_, user)| user == index).map(|&(phi, _)| phi).collect_vec();
    let mut new_phis = Vec::new();
    for &phi in &carried {
        let new = emitter.builder.phi(emitter.builder.function[phi].ty, &[(entry, shared.carried[&phi])]);
        emitter.copies.set(phi, new.into());
        new_phis.push(new);
    }
    let (first, guarded_latch) = emitter.guard(counter.header);
    for inst in needed {
        emitter.fetch(inst.into());
    }
    let (last, kept_loops) = emitter.copy_blocks(first, &copied);
    for (buffer, value) in writes {
        let value = emitter.fetch(value);
        let (address, align) = emitter.element(buffer);
        emitter.builder.store(value, address, align);
    }
    if let Some(latch) = guarded_latch {
        emitter.builder.jump(latch);
    }
    let latch = guarded_latch.unwrap_or(last);
    let backedge = counter.close(emitter.builder, latch, shared.last, done);
    // A strip of one iteration is the scalar remainder, which no run should look at again.
    let has_lanes = emitter.builder.function.as_int(shared.last).is_none_or(|last| !last.is_zero());
    if !has_lanes {
        emitter.builder.function[backedge].meta = emitter.builder.meta.vectorized();
    }

    let old_latch = shared.nest.pieces[shared.nest.pieces.len() - 1].last();
    for (phi, new) in carried.into_iter().zip(new_phis) {
        let next = emitter.fetch(editor::incoming(emitter.builder.function, phi, old_latch));
        emitter.builder.function[new].add_incoming(latch, next);
        all.carried.push((phi, next));
    }
    for phi in exit_phis {
        let value = emitter.fetch(editor::incoming(emitter.builder.function, phi, old_latch));
        all.live_outs.push((phi, value));
    }
    if kept_loops.is_empty() && has_lanes {
        all.innermost.push(counter.header);
    }
    all.innermost.extend(kept_loops);
    builder.position = Position::End(done);
    done
}

impl PieceEmitter<'_, '_> {
    /// Tests the piece's guard, if it has one. Returns the block for the piece to start in, and the one that
    /// skipping it leads to.
    fn guard(&mut self, header: Block) -> (Block, Option<Block>) {
        let Some((condition, truth)) = self.shared.nest.pieces[self.index].guard else {
            return (header, None);
        };
        let condition = self.fetch(condition);
        let [latch, then] =
            ["lanes.next", "lanes.then"].map(|name| self.builder.function.add_block_after(header, name));
        let (yes, no) = if truth { (then, latch) } else { (latch, then) };
        self.builder.branch(condition, yes, no);
        self.builder.position = Position::End(then);
        (then, Some(latch))
    }

    /// Copies the live instructions. Returns the copy of the last block, where the builder then is, and those of
    /// the headers of the loops that stay whole.
    fn copy_blocks(&mut self, first: Block, copied: &[Inst]) -> (Block, Vec<Block>) {
        let old = &self.shared.nest.pieces[self.index].blocks;
        let function = &mut *self.builder.function;
        let mut last = first;
        let mut headers = Vec::new();
        self.copies.set_block(old[0], first);
        for (position, &block) in old.iter().enumerate().skip(1) {
            last = function.add_block_after(last, "");
            self.copies.set_block(block, last);
            if old[position..].iter().any(|&from| function.successors(from).contains(&block)) {
                headers.push(last);
            }
        }
        self.copies.copy_all(function, old[0], copied);
        self.builder.position = Position::End(last);
        (last, headers)
    }

    /// What a value of the old nest is in this piece and lane.
    fn fetch(&mut self, value: Value) -> Value {
        let Value::Inst(inst) = value else { return value };
        if self.copies.has(inst) {
            return self.copies.get(value);
        }
        let new = match self.shared.dataflow.supplies.get(&(self.index, inst)) {
            None | Some(Supply::Carried) => return value,
            Some(&Supply::Same(other)) => self.fetch(other),
            Some(Supply::Induction) => self.induction(inst),
            Some(Supply::Recomputed) => {
                let mut data = self.builder.function[inst].clone();
                for operand in &mut data.operands {
                    *operand = self.fetch(*operand);
                }
                self.builder.insert(data).into()
            }
            Some(&Supply::Loaded(buffer)) => {
                let (address, align) = self.element(buffer);
                self.builder.load(self.builder.function[inst].ty, address, align)
            }
        };
        self.copies.set(inst, new);
        new
    }

    fn induction(&mut self, phi: Inst) -> Value {
        let shared = self.shared;
        let start = self.fetch(shared.nest.inductions[&phi].start);
        let step = shared.steps[&phi];
        let iteration = match shared.counters.get(&shared.dataflow.piece_of[&phi]) {
            Some(&counter) => counter,
            None => self.combine(BinaryOp::Add, self.lane, shared.strip),
        };
        let ty = self.builder.function.type_of(step);
        let iteration = match ty.int_bits() {
            Some(0..=63) => self.builder.cast(CastOp::Trunc, iteration, ty),
            Some(65..) => self.builder.cast(CastOp::ZExt, iteration, ty),
            _ => iteration,
        };
        let distance = self.combine(BinaryOp::Mul, iteration, step);
        match self.builder.function[phi].ty {
            Type::PTR => self.builder.op(Op::byte_offset(), Type::PTR, Flags::empty(), &[start, distance]),
            _ => self.combine(BinaryOp::Add, distance, start),
        }
    }

    /// A sum or product, or just `left` if `right` would not change it.
    fn combine(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let is_identity = self
            .builder
            .function
            .as_int(right)
            .is_some_and(|int| int.unsigned() == u128::from(op == BinaryOp::Mul));
        if is_identity { left } else { self.builder.binary(op, left, right) }
    }

    /// The address and alignment of this lane's element of a buffer.
    fn element(&mut self, buffer: Buffer) -> (Value, u32) {
        let ty = self.builder.function[buffer.inst()].ty;
        strips::element(self.shared.module, self.builder, self.shared.buffers[&buffer], ty, self.lane)
    }
}
