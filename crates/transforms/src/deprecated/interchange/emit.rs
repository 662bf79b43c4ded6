//! Emits the control flow that all outer iterations share: checks, the loop over strips, the branches between
//! pieces and the counters of the inner loops.

use itertools::Itertools;
use lanefold_analysis::{Expr, Nest, Piece, PieceEnd};
use lanefold_ir::{BinaryOp, Block, Builder, Function, Inst, Module, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::dataflow::{Buffer, Dataflow};
use super::piece::{self, Emitted};
use super::widths::Widths;
use crate::editor::{self, Expander};
use crate::strips::{self, CountedLoop, Strips};

/// What the pieces share.
pub(super) struct Shared<'a> {
    pub(super) module: &'a Module,
    pub(super) nest: &'a Nest,
    pub(super) dataflow: &'a Dataflow,
    pub(super) buffers: FxHashMap<Buffer, Value>,
    pub(super) steps: FxHashMap<Inst, Value>,
    /// The `i64` number of the strip's first outer iteration.
    pub(super) strip: Value,
    /// The `i64` position of its last one within it.
    pub(super) last: Value,
    /// For each piece that repeats, the `i64` number of its iteration.
    pub(super) counters: FxHashMap<usize, Value>,
    /// What each carried phi is when the strip begins.
    pub(super) carried: FxHashMap<Inst, Value>,
}

/// Replaces the nest, and returns the headers of the new innermost loops.
pub(super) fn emit(module: &Module, function: &mut Function, nest: &Nest, dataflow: &Dataflow) -> Vec<Block> {
    let old_header = nest.pieces[0].first();
    let old_latch = nest.pieces[nest.pieces.len() - 1].last();
    let Widths { widths, repeats, are_exact } = Widths::new(module, function, nest, dataflow);
    let mut builder = editor::reopen(function, dataflow.preheader, old_latch);
    let Hoisted { count, checks, steps, ends } = Hoisted::expand(&mut builder, nest);
    if checks.is_some() {
        let inner = nest.pieces.iter().filter(|piece| matches!(piece.end, PieceEnd::Repeat(..)));
        for latch in inner.map(Piece::last).chain([old_latch]) {
            editor::mark_as_fallback(builder.function, latch);
        }
    }
    let mut strips = Strips::open(
        &mut builder,
        dataflow.preheader,
        old_header,
        checks,
        count,
        repeats.then_some(widths[0]),
    );
    let start = |&(phi, _): &(Inst, _)| (phi, editor::incoming(builder.function, phi, dataflow.preheader));
    let carried = dataflow.carried.iter().map(start).collect();
    let mut shared = Shared {
        module,
        nest,
        dataflow,
        buffers: FxHashMap::default(),
        steps,
        strip: count,
        last: count,
        counters: FxHashMap::default(),
        carried,
    };

    let mut innermost = Vec::new();
    let mut unclosed = Vec::new();
    for (at, &width) in widths.iter().enumerate() {
        for (phi, _) in &dataflow.carried {
            shared.carried.entry(*phi).and_modify(|start| *start = strips.carry(builder.function, *start));
        }
        shared.strip = strips.first;
        shared.last = if are_exact { builder.number(Type::I64, width - 1) } else { strips.last };
        let (start, following) = match widths.get(at + 1) {
            Some(&narrower) => strips.hand_over(&mut builder, count, narrower),
            None => (strips.head, strips),
        };
        let emitted = shared.emit_strip(&mut builder, start, width, &ends);
        let carried = emitted.carried.iter().map(|(phi, next)| (shared.carried[phi], *next)).collect_vec();
        innermost.extend(emitted.innermost);
        unclosed.push((
            std::mem::replace(&mut strips, following),
            builder.position,
            carried,
            emitted.live_outs,
        ));
    }
    // Closing removes the old nest, from which every width is copied.
    for (strips, end, carried, live_outs) in unclosed {
        builder.position = end;
        let old_blocks = nest.pieces.iter().flat_map(|piece| &piece.blocks).copied();
        strips.close(&mut builder, carried, dataflow.exit, &live_outs, old_blocks);
    }
    innermost
}

/// What is computed once, before the nest.
struct Hoisted {
    /// The outer loop's backedge count, as an `i64`.
    count: Value,
    checks: Option<Value>,
    steps: FxHashMap<Inst, Value>,
    /// For each piece that needs one, its `i64` count or its condition.
    ends: FxHashMap<usize, Value>,
}

impl Hoisted {
    fn expand(builder: &mut Builder<'_>, nest: &Nest) -> Hoisted {
        let mut expander = Expander::new(nest.exprs.clone());
        let mut expand = |e: Expr, bits: u32, frozen: bool| {
            let e = expander.exprs.zext(e, bits);
            let e = if frozen { expander.exprs.freeze(e) } else { e };
            expander.expand(builder, e)
        };
        let count = expand(nest.count, 64, false);
        let end = |(index, piece): (usize, &Piece)| match piece.end {
            PieceEnd::Repeat(count, _) => Some((index, expand(count, 64, false))),
            PieceEnd::Branch(condition, _) => Some((index, expand(condition, 1, false))),
            PieceEnd::Jump(_) | PieceEnd::Latch => None,
        };
        let ends = nest.pieces.iter().enumerate().filter_map(end).collect();
        // A loop that runs once never adds its step, which may then be poison.
        let inductions = nest.inductions.iter().sorted_by_key(|&(&phi, _)| phi);
        let steps = inductions
            .map(|(&phi, induction)| (phi, expand(induction.step, nest.exprs.bits(induction.step), true)))
            .collect();
        let checks = nest.requires.iter().map(|&condition| expand(condition, 1, false)).collect_vec();
        let checks = checks.into_iter().reduce(|all, check| builder.binary(BinaryOp::And, all, check));
        Hoisted { count, checks, steps, ends }
    }
}

impl Shared<'_> {
    /// Emits one strip of at most `width` iterations after the open block `start`: its buffers, every piece and
    /// the branch that ends it. Leaves the builder after the last piece.
    fn emit_strip(
        &mut self,
        builder: &mut Builder<'_>,
        start: Block,
        width: i128,
        ends: &FxHashMap<usize, Value>,
    ) -> Emitted {
        let function = &mut *builder.function;
        let allocate =
            |&buffer: &Buffer| (buffer, strips::allocate(function, function[buffer.inst()].ty, width));
        self.buffers = self.dataflow.buffers.iter().map(allocate).collect();
        let entry = |piece: &Piece| (piece.first(), function.add_block_after(start, "piece"));
        let entries: FxHashMap<Block, Block> = self.nest.pieces.iter().rev().map(entry).collect();
        builder.position = Position::End(start);
        builder.jump(entries[&self.nest.pieces[0].first()]);
        self.counters.clear();
        let mut all = Emitted::default();
        for (index, piece) in self.nest.pieces.iter().enumerate() {
            let entry = entries[&piece.first()];
            builder.position = Position::End(entry);
            match piece.end {
                PieceEnd::Repeat(_, exit) => {
                    let repeat = CountedLoop::open(builder, entry, "repeat");
                    self.counters.insert(index, repeat.phi.into());
                    let end = piece::emit(self, builder, index, repeat.header, &mut all);
                    repeat.close(builder, end, ends[&index], entries[&exit]);
                }
                end => {
                    piece::emit(self, builder, index, entry, &mut all);
                    match end {
                        PieceEnd::Jump(to) => {
                            builder.jump(entries[&to]);
                        }
                        PieceEnd::Branch(_, [yes, no]) => {
                            builder.branch(ends[&index], entries[&yes], entries[&no]);
                        }
                        PieceEnd::Latch | PieceEnd::Repeat(..) => {}
                    }
                }
            }
        }
        all
    }
}
