//! Emits the control flow that all outer iterations share: checks, the loop over strips, the branches between
//! pieces and the counters of the inner loops.

use itertools::Itertools;
use lanefold_analysis::{Expr, Nest, Piece, PieceEnd};
use lanefold_ir::{
    BinaryOp, Block, Builder, Flags, Function, Inst, Int, IntPredicate, Intrinsic, Module, Op, Position,
    Type, Value,
};
use rustc_hash::FxHashMap;

use super::layout::{Buffer, Layout};
use super::piece::{self, Emitted};
use crate::expand::Expander;

/// The outer iterations in a strip: enough to hide the cost of starting a vector loop, and few enough that the
/// buffers stay in the first-level cache.
const WIDE_STRIP: i128 = 256;
/// The same where each iteration reads a cache line of its own, which must still be there for the next round.
const NARROW_STRIP: i128 = 16;
const BUFFER_ALIGNMENT: u32 = 32;

/// What the pieces share.
pub(super) struct Frame<'a> {
    pub(super) module: &'a Module,
    pub(super) nest: &'a Nest,
    pub(super) layout: &'a Layout,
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
pub(super) fn emit(module: &Module, function: &mut Function, nest: &Nest, layout: &Layout) -> Vec<Block> {
    let (old_header, old_latch) = (nest.pieces[0].first(), nest.pieces[nest.pieces.len() - 1].last());
    let width = if nest.is_strided { NARROW_STRIP } else { WIDE_STRIP };
    let buffers = allocate(function, layout, width);
    let head = function.add_block_after(layout.preheader, "strip");
    let entries =
        nest.pieces.iter().rev().map(|piece| (piece.first(), function.add_block_after(head, "piece")));
    let entries: FxHashMap<Block, Block> = entries.collect();

    let meta =
        function.terminator(old_latch).map(|branch| function[branch].meta.location()).unwrap_or_default();
    if let Some(jump) = function.terminator(layout.preheader) {
        function.remove(jump);
    }
    let mut builder = Builder::new(function, Position::End(layout.preheader));
    builder.meta = meta;
    let invariants = Invariants::expand(&mut builder, nest);
    match invariants.checks {
        Some(checks) => builder.branch(checks, head, old_header),
        None => builder.jump(head),
    };

    builder.position = Position::End(head);
    let has_strips = (nest.is_strided || !layout.buffers.is_empty())
        && nest.exprs.unsigned_range(nest.count).1 >= width as u128;
    let zero = builder.number(Type::I64, 0);
    let open = |builder: &mut Builder<'_>, start| match has_strips {
        true => builder.phi(builder.function.type_of(start), &[(layout.preheader, start)]).into(),
        false => start,
    };
    let strip = open(&mut builder, zero);
    let starts = layout.carried.iter().filter_map(|&(phi, _)| {
        let start = builder.function[phi].incoming_from(layout.preheader)?;
        Some((phi, open(&mut builder, start)))
    });
    let carried = starts.collect();
    let left =
        if has_strips { builder.binary(BinaryOp::Sub, invariants.count, strip) } else { invariants.count };
    let most = builder.number(Type::I64, width - 1);
    let last = if has_strips {
        builder.op(Op::Intrinsic(Intrinsic::UMin), Type::I64, Flags::empty(), &[left, most])
    } else {
        left
    };
    builder.jump(entries[&old_header]);

    let Invariants { steps, ends, .. } = invariants;
    let mut frame =
        Frame { module, nest, layout, buffers, steps, strip, last, counters: FxHashMap::default(), carried };
    let mut all = frame.emit_pieces(&mut builder, &entries, &ends);
    let Position::End(tail) = builder.position else { return all.innermost };
    if has_strips {
        let (width, more) = (builder.number(Type::I64, width), builder.icmp(IntPredicate::Ugt, left, most));
        let next = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[strip, width]);
        builder.branch(more, head, layout.exit);
        for (phi, next) in
            all.carried.drain(..).map(|(phi, next)| (frame.carried[&phi], next)).chain([(strip, next)])
        {
            phi.inst().into_iter().for_each(|phi| function[phi].add_incoming(tail, next));
        }
    } else {
        builder.jump(layout.exit);
    }

    for (phi, value) in all.live_outs {
        if invariants.checks.is_none() {
            function[phi].blocks.clear();
            function[phi].operands.clear();
        }
        function[phi].add_incoming(tail, value);
    }
    if invariants.checks.is_none() {
        nest.pieces.iter().flat_map(|piece| &piece.blocks).for_each(|&block| function.remove_block(block));
    }
    all.innermost
}

fn allocate(function: &mut Function, layout: &Layout, width: i128) -> FxHashMap<Buffer, Value> {
    let Some(first) = function.all_insts().next() else { return FxHashMap::default() };
    let mut builder = Builder::new(function, Position::Before(first));
    let allocate = |&buffer: &Buffer| {
        let (ty, count) = (builder.function[buffer.inst()].ty, builder.number(Type::I64, width));
        (buffer, builder.op(Op::Alloca(ty, BUFFER_ALIGNMENT), Type::PTR, Flags::empty(), &[count]))
    };
    layout.buffers.iter().map(allocate).collect()
}

/// What is computed once, before the nest.
struct Invariants {
    /// The outer loop's backedge count, as an `i64`.
    count: Value,
    checks: Option<Value>,
    steps: FxHashMap<Inst, Value>,
    /// For each piece that needs one, its `i64` count or its condition.
    ends: FxHashMap<usize, Value>,
}

impl Invariants {
    fn expand(builder: &mut Builder<'_>, nest: &Nest) -> Invariants {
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
        Invariants { count, checks, steps, ends }
    }
}

impl Frame<'_> {
    /// Emits every piece and the branch that ends it, and leaves the builder after the last.
    fn emit_pieces(
        &mut self,
        builder: &mut Builder<'_>,
        entries: &FxHashMap<Block, Block>,
        ends: &FxHashMap<usize, Value>,
    ) -> Emitted {
        let mut all = Emitted::default();
        for (index, piece) in self.nest.pieces.iter().enumerate() {
            let entry = entries[&piece.first()];
            builder.position = Position::End(entry);
            match piece.end {
                PieceEnd::Repeat(_, exit) => {
                    let repeat = Counter::open(builder, entry, "repeat");
                    self.counters.insert(index, repeat.phi.into());
                    let end = piece::emit(self, builder, index, repeat.header, &mut all);
                    repeat.close(builder, end, ends[&index], entries[&exit]);
                }
                end => {
                    piece::emit(self, builder, index, entry, &mut all);
                    match end {
                        PieceEnd::Jump(to) => _ = builder.jump(entries[&to]),
                        PieceEnd::Branch(_, [yes, no]) => {
                            _ = builder.branch(ends[&index], entries[&yes], entries[&no])
                        }
                        _ => {}
                    }
                }
            }
        }
        all
    }
}

/// A loop that counts from zero in an `i64`.
pub(super) struct Counter {
    pub(super) header: Block,
    pub(super) phi: Inst,
}

impl Counter {
    /// Ends `preheader`, and leaves the builder in the new header.
    pub(super) fn open(builder: &mut Builder<'_>, preheader: Block, name: &str) -> Counter {
        let header = builder.function.add_block_after(preheader, name);
        builder.position = Position::End(preheader);
        builder.jump(header);
        builder.position = Position::End(header);
        let zero = builder.function.constant(Int::new(64, 0));
        Counter { header, phi: builder.phi(Type::I64, &[(preheader, zero)]) }
    }

    /// Ends `latch` with a branch that leaves for `exit` after the iteration numbered `last`.
    pub(super) fn close(&self, builder: &mut Builder<'_>, latch: Block, last: Value, exit: Block) {
        builder.position = Position::End(latch);
        let one = builder.number(Type::I64, 1);
        let next = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[self.phi.into(), one]);
        let done = builder.icmp(IntPredicate::Eq, self.phi.into(), last);
        builder.branch(done, exit, self.header);
        builder.function[self.phi].add_incoming(latch, next);
    }
}
