//! Emits each piece as a counted loop over a strip, with its own copy of the blocks and header phis that it needs.

use lanefold_ir::{Block, Builder, CastOp, Function, Inst, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::checks::Checks;
use super::needs::{Part, Unsplit};
use super::partition::{Partition, Subloop};
use crate::editor::{self, Copies};
use crate::strips::{self, CountedLoop, Strips};

/// Puts the pieces in place of the loop, in a copy of its function, and gives their headers.
pub(super) fn emit(
    original: &Unsplit<'_>,
    function: &mut Function,
    partition: &Partition,
    checks: Checks,
) -> Vec<Block> {
    let frame = original.frame;
    let allocate =
        |inst: Inst| (inst, strips::allocate(function, in_buffer(original.function[inst].ty), checks.width));
    let buffers: FxHashMap<Inst, Value> = partition.buffered().map(allocate).collect();
    let has_strips = (checks.needs_strips || !buffers.is_empty()) && checks.may_fill_a_strip();
    editor::mark_as_fallback(function, frame.latch);

    let mut builder = editor::reopen(function, frame.preheader, frame.latch);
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
    headers
}

/// The type that a buffer holds a value as. A vector of `i1` does not lie in memory as an array does.
fn in_buffer(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { ty }
}

struct Emitter<'a> {
    original: &'a Unsplit<'a>,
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
    fn piece(&mut self, piece: &Subloop, entry: &mut Block) -> Block {
        let Unsplit { function: old, frame, backedge, .. } = *self.original;
        let counter = CountedLoop::open(&mut self.builder, *entry, "piece");
        let lane = counter.phi.into();
        let mut copies = self.add_blocks(piece, counter.header);
        let insts = self.original.insts().filter(|&inst| piece.parts.contains(&Part::Inst(inst)));
        let (phis, rest): (Vec<_>, Vec<_>) = insts.partition(|&inst| self.original.is_header_phi(inst));

        // The loads from buffers stand between the phis and the rest.
        let new_phis = copies.copy_all(self.builder.function, frame.header, &phis);
        for &inst in &piece.loads {
            copies.set(inst, self.load(inst, lane));
        }
        for copy in copies.copy_all(self.builder.function, frame.header, &rest) {
            if self.has_short_scopes {
                let meta = &mut self.builder.function[copy].meta;
                *meta = meta.for_access();
            }
        }
        for (&phi, copy) in phis.iter().zip(new_phis) {
            self.close_phi(phi, copy, *entry, &copies);
        }
        self.add_jumps(piece, &copies);

        let latch = copies.block(frame.latch);
        *entry = self.builder.function.add_block_after(latch, "piece.done");
        let branch = counter.close(&mut self.builder, latch, self.strips.last, *entry);
        if let Some(hints) = old[backedge].meta.clone().take_loop() {
            self.builder.function[branch].meta = hints;
        }
        for &inst in &piece.saves {
            self.save(inst, copies.get(inst.into()), lane);
        }
        for (_, value) in &mut self.live_outs {
            *value = copies.get(*value);
        }
        self.builder.position = Position::End(*entry);
        counter.header
    }

    /// Adds the piece's blocks. For each of the original's stands the first of the piece's from there on.
    fn add_blocks(&mut self, piece: &Subloop, header: Block) -> Copies {
        let Unsplit { function: old, frame, .. } = *self.original;
        let mut copies = Copies::default();
        copies.set_block(frame.header, header);
        for &block in self.original.blocks.iter().skip(1).rev() {
            let new = match old.successors(block).first() {
                Some(&next) if !piece.parts.contains(&Part::Block(block)) => copies.block(next),
                _ => {
                    let name = String::from_utf8_lossy(old.block_name(block).unwrap_or_default());
                    self.builder.function.add_block_after(header, &name)
                }
            };
            copies.set_block(block, new);
        }
        copies
    }

    /// Ends the blocks whose own branch the piece does not need, but for the latch.
    fn add_jumps(&mut self, piece: &Subloop, copies: &Copies) {
        let Unsplit { function: old, frame, blocks, .. } = *self.original;
        for &block in blocks {
            let has_copy = block != frame.latch && piece.parts.contains(&Part::Block(block));
            if has_copy && self.builder.function.terminator(copies.block(block)).is_none() {
                self.builder.position = Position::End(copies.block(block));
                self.builder.jump(copies.block(old.successors(block)[0]));
            }
        }
    }

    /// Makes the copy of a header phi go on from where the last strip left it.
    fn close_phi(&mut self, phi: Inst, copy: Inst, entry: Block, copies: &Copies) {
        let Unsplit { function: old, frame, .. } = *self.original;
        let start = self.strips.carry(self.builder.function, editor::incoming(old, phi, frame.preheader));
        let next = copies.get(editor::incoming(old, phi, frame.latch));
        let data = &mut self.builder.function[copy];
        (data.blocks, data.operands) =
            [(entry, start), (copies.block(frame.latch), next)].into_iter().unzip();
        self.carried.push((start, next));
    }

    /// Reads a value from its buffer. In an iteration that did not write it, nothing uses it either.
    fn load(&mut self, inst: Inst, lane: Value) -> Value {
        let ty = self.original.function[inst].ty;
        let (address, align) = self.element(inst, lane);
        let value = self.builder.load(in_buffer(ty), address, align);
        if in_buffer(ty) == ty { value } else { self.builder.cast(CastOp::Trunc, value, ty) }
    }

    /// Writes a value to its buffer, at the end of the block that computes it.
    fn save(&mut self, inst: Inst, value: Value, lane: Value) {
        let function = &*self.builder.function;
        let home =
            value.inst().and_then(|copy| function.block_of(copy)).expect("a piece computes what it saves");
        self.builder.position = Position::Before(editor::last(function, home));
        let ty = self.original.function[inst].ty;
        let (address, align) = self.element(inst, lane);
        let value =
            if in_buffer(ty) == ty { value } else { self.builder.cast(CastOp::ZExt, value, in_buffer(ty)) };
        self.builder.store(value, address, align);
    }

    fn element(&mut self, inst: Inst, lane: Value) -> (Value, u32) {
        let ty = in_buffer(self.original.function[inst].ty);
        strips::element(self.original.module, &mut self.builder, self.buffers[&inst], ty, lane)
    }
}
