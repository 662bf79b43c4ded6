//! Emits each piece as a counted loop over a strip, with its own copy of the blocks and header phis that it needs.

use itertools::Itertools;
use lanefold_ir::{Block, Builder, CastOp, Function, Inst, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::checks::Checks;
use super::needs::{Original, Part};
use super::partition::{Partition, Piece};
use crate::dag::Copies;
use crate::strips::{self, Counter, Strips};

/// The function with the pieces in place of the loop, and their headers.
pub(super) fn emit(original: &Original<'_>, partition: &Partition, checks: Checks) -> (Function, Vec<Block>) {
    let (mut function, frame) = (original.function.clone(), original.frame);
    let allocate = |inst: Inst| {
        (inst, strips::allocate(&mut function, in_buffer(original.function[inst].ty), checks.width))
    };
    let buffers: FxHashMap<Inst, Value> = partition.buffered().map(allocate).collect();
    let has_strips = (checks.needs_strips || !buffers.is_empty()) && checks.may_fill_a_strip();
    function[original.backedge].meta = function[original.backedge].meta.fallback();

    let mut builder = strips::reopen(&mut function, frame.preheader, frame.latch);
    let width = has_strips.then_some(checks.width);
    let (count, checks) = checks.expand(&mut builder);
    let strips = Strips::open(&mut builder, frame.preheader, frame.header, checks, count, width);
    let mut emitter = Emitter {
        original,
        builder,
        buffers,
        strips: &strips,
        has_short_scopes: original
            .insts()
            .any(|inst| original.module.declared_scopes(&original.function[inst]).is_some()),
        carried: Vec::new(),
        live_outs: original.live_outs().collect(),
    };
    let mut entry = strips.head;
    let headers = partition.pieces.iter().map(|piece| emitter.piece(piece, &mut entry)).collect();
    let Emitter { mut builder, carried, live_outs, .. } = emitter;
    strips.close(&mut builder, carried, original.exit, &live_outs, original.blocks.iter().copied());
    (function, headers)
}

/// The type that a buffer holds a value as. A vector of `i1` does not lie in memory as an array does.
fn in_buffer(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { ty }
}

struct Emitter<'a> {
    original: &'a Original<'a>,
    builder: Builder<'a>,
    buffers: FxHashMap<Inst, Value>,
    strips: &'a Strips,
    /// Whether alias scopes begin in the loop. Pieces leave the declarations out, and so must drop the scopes.
    has_short_scopes: bool,
    /// What the header phis of the pieces start a strip with, and what they end it with.
    carried: Vec<(Value, Value)>,
    /// Each phi of the exit, and its operand: the original's until some piece has computed it.
    live_outs: Vec<(Inst, Value)>,
}

impl Emitter<'_> {
    /// Emits a piece after the open block `entry`, which becomes the open block after it. Returns its header.
    fn piece(&mut self, piece: &Piece, entry: &mut Block) -> Block {
        let Original { function: old, frame, backedge, .. } = *self.original;
        let counter = Counter::open(&mut self.builder, *entry, "piece");
        let (blocks, lane) = (self.add_blocks(piece, counter.header), counter.phi.into());
        let mut copies = Copies::default();
        let insts =
            self.original.insts().filter(|&inst| piece.parts.contains(&Part::Inst(inst))).collect_vec();
        let insts =
            insts.into_iter().map(|inst| (inst, self.builder.function.clone_inst(inst))).collect_vec();
        insts.iter().for_each(|&(inst, copy)| copies.set(inst, copy.into()));

        let (phis, rest) =
            insts.split_at(insts.partition_point(|&(inst, _)| self.original.is_header_phi(inst)));
        phis.iter().for_each(|&(_, copy)| self.builder.function.place(copy, counter.header, None));
        piece.loads.iter().for_each(|&inst| copies.set(inst, self.load(inst, lane)));
        for &(inst, copy) in rest {
            let function = &mut *self.builder.function;
            function.place(copy, old.block_of(inst).map_or(counter.header, |block| blocks[&block]), None);
            copies.redirect(function, copy);
            function[copy].blocks.iter_mut().for_each(|block| *block = blocks[block]);
            if self.has_short_scopes {
                function[copy].meta = old[inst].meta.for_access();
            }
        }
        let latch = blocks[&frame.latch];
        for &(_, phi) in phis {
            self.close_phi(phi, *entry, latch, &copies);
        }
        self.add_jumps(piece, &blocks);

        *entry = self.builder.function.add_block_after(latch, "piece.done");
        let branch = counter.close(&mut self.builder, latch, self.strips.last, *entry);
        if let Some(hints) = old[backedge].meta.clone().take_loop() {
            self.builder.function[branch].meta = hints;
        }
        piece.saves.iter().for_each(|&inst| self.save(inst, copies.get(inst.into()), lane));
        self.live_outs.iter_mut().for_each(|(_, value)| *value = copies.get(*value));
        self.builder.position = Position::End(*entry);
        counter.header
    }

    /// Adds the piece's blocks. Returns, for each of the original's, the first of the piece's from there on.
    fn add_blocks(&mut self, piece: &Piece, header: Block) -> FxHashMap<Block, Block> {
        let Original { function: old, frame, .. } = *self.original;
        let mut blocks = FxHashMap::from_iter([(frame.header, header)]);
        for &block in self.original.blocks.iter().skip(1).rev() {
            let new = match old.successors(block).first() {
                Some(next) if !piece.parts.contains(&Part::Block(block)) => blocks[next],
                _ => {
                    let name = String::from_utf8_lossy(old.block_name(block).unwrap_or_default());
                    self.builder.function.add_block_after(header, &name)
                }
            };
            blocks.insert(block, new);
        }
        blocks
    }

    /// Ends the blocks whose own branch the piece does not need, but for the latch.
    fn add_jumps(&mut self, piece: &Piece, blocks: &FxHashMap<Block, Block>) {
        let Original { function: old, frame, .. } = *self.original;
        for &block in self.original.blocks.iter().filter(|&&block| piece.parts.contains(&Part::Block(block)))
        {
            let is_open = block != frame.latch && self.builder.function.terminator(blocks[&block]).is_none();
            if let (true, Some(next)) = (is_open, old.successors(block).first()) {
                self.builder.position = Position::End(blocks[&block]);
                self.builder.jump(blocks[next]);
            }
        }
    }

    /// Makes the copy of a header phi go on from where the last strip left it.
    fn close_phi(&mut self, phi: Inst, entry: Block, latch: Block, copies: &Copies) {
        let (function, frame) = (&mut *self.builder.function, self.original.frame);
        let [Some(start), Some(next)] =
            [frame.preheader, frame.latch].map(|from| function[phi].incoming_from(from))
        else {
            return;
        };
        let (start, next) = (self.strips.carry(function, start), copies.get(next));
        let data = &mut function[phi];
        (data.blocks, data.operands) = [(entry, start), (latch, next)].into_iter().unzip();
        self.carried.push((start, next));
    }

    /// Reads a value from its buffer. In an iteration that did not write it, nothing uses it either.
    fn load(&mut self, inst: Inst, lane: Value) -> Value {
        let (ty, (address, align)) = (self.original.function[inst].ty, self.element(inst, lane));
        let value = self.builder.load(in_buffer(ty), address, align);
        if in_buffer(ty) == ty { value } else { self.builder.cast(CastOp::Trunc, value, ty) }
    }

    /// Writes a value to its buffer, at the end of the block that computes it.
    fn save(&mut self, inst: Inst, value: Value, lane: Value) {
        let function = &*self.builder.function;
        let Some(end) = value.inst().and_then(|copy| function.terminator(function.block_of(copy)?)) else {
            return;
        };
        self.builder.position = Position::Before(end);
        let (ty, (address, align)) = (self.original.function[inst].ty, self.element(inst, lane));
        let value =
            if in_buffer(ty) == ty { value } else { self.builder.cast(CastOp::ZExt, value, in_buffer(ty)) };
        self.builder.store(value, address, align);
    }

    fn element(&mut self, inst: Inst, lane: Value) -> (Value, u32) {
        let ty = in_buffer(self.original.function[inst].ty);
        strips::element(self.original.module, &mut self.builder, self.buffers[&inst], ty, lane)
    }
}
