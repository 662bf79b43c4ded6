//! Emits one piece as a loop over a strip: fetch what other pieces made, run a copy of the blocks, and save
//! what other pieces need.

use itertools::Itertools;
use lanefold_analysis::PieceEnd;
use lanefold_ir::{BinaryOp, Block, Builder, CastOp, Flags, Inst, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::emit::Frame;
use super::layout::{Buffer, Source, written};
use crate::strips::{self, Counter};

/// What the pieces leave for the code around them.
#[derive(Default)]
pub(super) struct Emitted {
    pub(super) innermost: Vec<Block>,
    /// Each carried phi of the old outer loop, and its value after the strip.
    pub(super) carried: Vec<(Inst, Value)>,
    /// Each phi of the exit, and its new operand.
    pub(super) live_outs: Vec<(Inst, Value)>,
}

struct Copier<'c, 'b> {
    frame: &'c Frame<'c>,
    builder: &'c mut Builder<'b>,
    index: usize,
    /// The position in the strip.
    lane: Value,
    values: FxHashMap<Inst, Value>,
}

/// Emits a piece after the open block `entry`. Returns the open block that follows it, where the builder is.
pub(super) fn emit(
    frame: &Frame<'_>,
    builder: &mut Builder<'_>,
    index: usize,
    entry: Block,
    all: &mut Emitted,
) -> Block {
    let (piece, layout) = (&frame.nest.pieces[index], frame.layout);
    let old = piece.blocks.iter().flat_map(|&block| builder.function.insts(block));
    let copied = old.filter(|inst| layout.copied.contains(inst)).collect_vec();
    let write = |&buffer: &Buffer| {
        Some((buffer, written(builder.function, buffer, piece, layout.piece_of[&buffer.inst()] == index)?))
    };
    let writes = layout.buffers.iter().filter_map(write).collect_vec();
    let needed = layout.sources.keys().filter(|key| key.0 == index).map(|key| key.1).sorted().collect_vec();
    let exit_phis = builder.function.phis(layout.exit).filter(|_| piece.end == PieceEnd::Latch).collect_vec();
    if copied.is_empty() && writes.is_empty() && needed.is_empty() {
        all.live_outs.extend(exit_phis.into_iter().map(|phi| (phi, builder.function[phi].operands[0])));
        return entry;
    }

    let counter = Counter::open(builder, entry, "lanes");
    let done = builder.function.add_block_after(counter.header, "lanes.done");
    let mut copier = Copier { frame, builder, index, lane: counter.phi.into(), values: FxHashMap::default() };
    let carried =
        layout.carried.iter().filter(|&&(_, user)| user == index).map(|&(phi, _)| phi).collect_vec();
    for &phi in &carried {
        let new = copier.builder.phi(copier.builder.function[phi].ty, &[(entry, frame.carried[&phi])]);
        copier.values.insert(phi, new.into());
    }
    let (first, guarded_latch) = copier.guard(counter.header);
    needed.into_iter().for_each(|inst| _ = copier.fetch(inst.into()));
    let (last, kept_loops) = copier.copy_blocks(first, &copied);
    for (buffer, value) in writes {
        let (value, (address, align)) = (copier.fetch(value), copier.element(buffer));
        copier.builder.store(value, address, align);
    }
    let latch = guarded_latch.inspect(|&latch| _ = copier.builder.jump(latch)).unwrap_or(last);
    let backedge = counter.close(copier.builder, latch, frame.last, done);
    // A strip of one iteration is the scalar remainder, which no run should look at again.
    let has_lanes = copier.builder.function.as_int(frame.last).is_none_or(|last| !last.is_zero());
    if !has_lanes {
        copier.builder.function[backedge].meta = copier.builder.meta.vectorized();
    }

    let old_latch = frame.nest.pieces[frame.nest.pieces.len() - 1].last();
    let from_latch = |copier: &mut Copier<'_, '_>, phi: Inst| {
        let value = copier.builder.function[phi].incoming_from(old_latch)?;
        Some((phi, copier.fetch(value)))
    };
    for phi in carried {
        if let (Some((_, next)), Value::Inst(new)) = (from_latch(&mut copier, phi), copier.values[&phi]) {
            copier.builder.function[new].add_incoming(latch, next);
            all.carried.push((phi, next));
        }
    }
    all.live_outs.extend(exit_phis.into_iter().filter_map(|phi| from_latch(&mut copier, phi)));
    all.innermost.extend((kept_loops.is_empty() && has_lanes).then_some(counter.header));
    all.innermost.extend(kept_loops);
    builder.position = Position::End(done);
    done
}

impl Copier<'_, '_> {
    /// Tests the piece's guard, if it has one. Returns the block for the piece to start in, and the one that
    /// skipping it leads to.
    fn guard(&mut self, header: Block) -> (Block, Option<Block>) {
        let Some((condition, truth)) = self.frame.nest.pieces[self.index].guard else {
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
        let (old, function) = (&self.frame.nest.pieces[self.index].blocks, &mut *self.builder.function);
        let (mut blocks, mut last, mut headers) =
            (FxHashMap::from_iter([(old[0], first)]), first, Vec::new());
        for (position, &block) in old.iter().enumerate().skip(1) {
            last = function.add_block_after(last, "");
            blocks.insert(block, last);
            headers.extend(
                old[position..]
                    .iter()
                    .any(|&from| function.successors(from).contains(&block))
                    .then_some(last),
            );
        }
        let copies = copied.iter().map(|&inst| function.clone_inst(inst)).collect_vec();
        self.values.extend(copied.iter().zip(&copies).map(|(&inst, &copy)| (inst, copy.into())));
        for (&inst, copy) in copied.iter().zip(copies) {
            let block = function.block_of(inst).map_or(first, |block| blocks[&block]);
            function.place(copy, block, None);
            let data = &mut function[copy];
            data.blocks.iter_mut().for_each(|block| *block = blocks[block]);
            for operand in &mut data.operands {
                *operand =
                    operand.inst().and_then(|inst| self.values.get(&inst)).copied().unwrap_or(*operand);
            }
        }
        self.builder.position = Position::End(last);
        (last, headers)
    }

    /// What a value of the old nest is in this piece and lane.
    fn fetch(&mut self, value: Value) -> Value {
        let Value::Inst(inst) = value else { return value };
        let new = match (self.values.get(&inst), self.frame.layout.sources.get(&(self.index, inst))) {
            (Some(&known), _) => return known,
            (None, None | Some(Source::Carried)) => return value,
            (None, Some(&Source::Same(other))) => self.fetch(other),
            (None, Some(Source::Induction)) => self.induction(inst),
            (None, Some(Source::Recomputed)) => {
                let mut data = self.builder.function[inst].clone();
                data.operands.iter_mut().for_each(|operand| *operand = self.fetch(*operand));
                self.builder.insert(data).into()
            }
            (None, Some(&Source::Loaded(buffer))) => {
                let (address, align) = self.element(buffer);
                self.builder.load(self.builder.function[inst].ty, address, align)
            }
        };
        self.values.insert(inst, new);
        new
    }

    fn induction(&mut self, phi: Inst) -> Value {
        let frame = self.frame;
        let (start, step) = (self.fetch(frame.nest.inductions[&phi].start), frame.steps[&phi]);
        let iteration = match frame.counters.get(&frame.layout.piece_of[&phi]) {
            Some(&counter) => counter,
            None => self.combine(BinaryOp::Add, self.lane, frame.strip),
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
        strips::element(self.frame.module, self.builder, self.frame.buffers[&buffer], ty, self.lane)
    }
}
