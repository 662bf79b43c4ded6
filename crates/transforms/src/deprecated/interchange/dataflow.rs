//! Decides, before anything is emitted, which instructions are live and how each piece gets at the values of
//! the others: by computing them again, or from a buffer with one element for each iteration of a strip.

use lanefold_analysis::{FunctionInfo, Loop, Nest, NestError, Piece, PieceEnd};
use lanefold_ir::{Block, Function, Inst, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::InterchangeError;
use crate::{insts, strips};

/// The most instructions that may be repeated to save a buffer. It bounds the recursion that repeats them.
const MAX_RECOMPUTED: u32 = 24;

/// A strip's worth of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Buffer {
    /// What a phi that opens a piece is about to be. Every piece that may lead there writes it.
    Incoming(Inst),
    /// What an instruction gave, for other pieces.
    Saved(Inst),
}

impl Buffer {
    pub(super) fn inst(self) -> Inst {
        let (Buffer::Incoming(inst) | Buffer::Saved(inst)) = self;
        inst
    }
}

/// How a piece gets a value that it does not compute by its own copy of the instruction.
#[derive(Clone, Copy, Debug)]
pub(super) enum Supply {
    /// From the number of the iteration.
    Induction,
    /// As this other value.
    Same(Value),
    /// From its operands.
    Recomputed,
    Loaded(Buffer),
    /// As a phi of the one piece that uses it: the outer loop carries it.
    Carried,
}

pub(super) struct Dataflow {
    pub(super) preheader: Block,
    pub(super) exit: Block,
    pub(super) piece_of: FxHashMap<Inst, usize>,
    /// The instructions that their own piece copies.
    pub(super) copied: FxHashSet<Inst>,
    /// For each piece, the other values that it needs.
    pub(super) supplies: FxHashMap<(usize, Inst), Supply>,
    pub(super) buffers: Vec<Buffer>,
    /// The most iterations in a strip that the stack has room for.
    pub(super) widest: i128,
    /// The outer header phis that are no inductions, each with the piece that uses it.
    pub(super) carried: Vec<(Inst, usize)>,
}

struct Planner<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    nest: &'a Nest,
    dataflow: Dataflow,
    /// How many instructions it takes to compute a value from inductions and invariants, if few.
    costs: FxHashMap<Inst, u32>,
    /// Values, and the pieces that need them.
    pending: Vec<(usize, Value)>,
}

impl Dataflow {
    pub(super) fn new(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        outer: Loop,
        nest: &Nest,
    ) -> Result<Dataflow, InterchangeError> {
        let (preheader, &(_, exit)) =
            info.loops.preheader(outer).zip(info.loops.exits(outer).first()).ok_or(NestError::Shape)?;
        let dataflow = Dataflow {
            preheader,
            exit,
            piece_of: FxHashMap::default(),
            copied: FxHashSet::default(),
            supplies: FxHashMap::default(),
            buffers: Vec::new(),
            widest: strips::WIDTH,
            carried: Vec::new(),
        };
        let mut planner =
            Planner { function, info, nest, dataflow, costs: FxHashMap::default(), pending: Vec::new() };
        for (index, piece) in nest.pieces.iter().enumerate() {
            planner.survey(index, piece);
        }
        let live_outs = function.phis(exit).flat_map(|phi| &function[phi].operands);
        planner.pending.extend(live_outs.map(|&value| (nest.pieces.len() - 1, value)));
        while let Some((piece, value)) = planner.pending.pop() {
            if let Value::Inst(inst) = value {
                planner.provide(piece, inst)?;
            }
        }
        let buffered = planner.dataflow.buffers.iter().map(|buffer| buffer.inst());
        let widest = strips::widest(module, function, buffered)
            .map_err(|inst| InterchangeError::Unbuffered { inst })?;
        Ok(Dataflow { widest, ..planner.dataflow })
    }
}

impl Planner<'_> {
    /// Notes where a piece's instructions are and what they cost, and asks for those that have an effect.
    fn survey(&mut self, index: usize, piece: &Piece) {
        let function = self.function;
        self.pending.extend(piece.guard.map(|(condition, _)| (index, condition)));
        for &block in &piece.blocks {
            for inst in function.insts(block) {
                self.dataflow.piece_of.insert(inst, index);
                if let Some(cost) = self.cost(inst).filter(|&cost| cost <= MAX_RECOMPUTED) {
                    self.costs.insert(inst, cost);
                }
                let op = &function[inst].op;
                if matches!(op, Op::Store(_)) || op.is_terminator() && block != piece.last() {
                    self.pending.push((index, inst.into()));
                }
            }
        }
    }

    fn cost(&self, inst: Inst) -> Option<u32> {
        let data = &self.function[inst];
        if let Some(induction) = self.nest.inductions.get(&inst) {
            return Some(1 + induction.start.inst().and_then(|start| self.costs.get(&start)).unwrap_or(&0));
        }
        let is_pure = self.function.effects(inst).is_empty() && self.function.is_repeatable(inst);
        let is_cheap = is_pure && !data.ty.is_float() || self.trivial_phi(inst).is_some();
        if !is_cheap {
            return None;
        }
        let inside = insts::operand_insts(self.function, inst)
            .filter(|operand| self.dataflow.piece_of.contains_key(operand));
        inside.map(|operand| self.costs.get(&operand)).sum::<Option<u32>>().map(|cost| cost + 1)
    }

    fn trivial_phi(&self, inst: Inst) -> Option<Value> {
        let data = &self.function[inst];
        if let (Op::Phi, &[only]) = (&data.op, &data.operands[..]) { Some(only) } else { None }
    }

    fn provide(&mut self, piece: usize, inst: Inst) -> Result<(), InterchangeError> {
        let Some(&home) = self.dataflow.piece_of.get(&inst) else { return Ok(()) };
        let data = &self.function[inst];
        let pieces = &self.nest.pieces;
        let opens_piece = data.op == Op::Phi && self.function.block_of(inst) == Some(pieces[home].first());
        let is_copied = home == piece && !opens_piece;
        if self.dataflow.supplies.contains_key(&(piece, inst))
            || is_copied && !self.dataflow.copied.insert(inst)
        {
            return Ok(());
        }
        let source = if let Some(induction) = self.nest.inductions.get(&inst) {
            self.pending.push((piece, induction.start));
            Supply::Induction
        } else if let Some(only) =
            self.trivial_phi(inst).filter(|_| opens_piece || !is_copied && self.costs.contains_key(&inst))
        {
            self.pending.push((piece, only));
            Supply::Same(only)
        } else if is_copied || self.costs.contains_key(&inst) {
            self.pending.extend(data.operands.iter().map(|&operand| (piece, operand)));
            Supply::Recomputed
        } else if opens_piece && home == 0 {
            self.carry(piece, inst)?
        } else {
            Supply::Loaded(self.buffer(piece, home, inst))
        };
        if !is_copied {
            self.dataflow.supplies.insert((piece, inst), source);
        }
        Ok(())
    }

    /// An outer header phi can stay a phi if one piece, which every iteration runs once, both uses it and
    /// knows its next value.
    fn carry(&mut self, piece: usize, phi: Inst) -> Result<Supply, InterchangeError> {
        let pieces = &self.nest.pieces;
        let latch = pieces[pieces.len() - 1].last();
        let is_known = |next: &Value| {
            next.inst().and_then(|next| self.dataflow.piece_of.get(&next)).is_none_or(|&home| home <= piece)
        };
        let runs_once = self.info.dominators.dominates(pieces[piece].first(), latch)
            && !matches!(pieces[piece].end, PieceEnd::Repeat(..));
        let is_first_use = self.dataflow.carried.iter().all(|&(other, _)| other != phi);
        let next = self.function[phi]
            .incoming_from(latch)
            .filter(|next| is_known(next) && runs_once && is_first_use);
        self.pending.push((piece, next.ok_or(InterchangeError::Carried { phi })?));
        self.dataflow.carried.push((phi, piece));
        Ok(Supply::Carried)
    }

    /// The buffer from which `piece` reads a value of the piece `home`, and asks for it to be written.
    fn buffer(&mut self, piece: usize, home: usize, inst: Inst) -> Buffer {
        let function = self.function;
        let blocks = &self.nest.pieces[home];
        // An accumulator's last value is already there, waiting for an iteration that never came.
        let is_accumulator = |&phi: &Inst| {
            home > 0
                && function[phi].incoming_from(blocks.last()) == Some(inst.into())
                && !self.nest.inductions.contains_key(&phi)
        };
        let buffer = match function.phis(blocks.first()).find(is_accumulator) {
            _ if home == piece => Buffer::Incoming(inst),
            Some(phi) => Buffer::Incoming(phi),
            None => Buffer::Saved(inst),
        };
        if !self.dataflow.buffers.contains(&buffer) {
            self.dataflow.buffers.push(buffer);
            let writes = self.nest.pieces.iter().enumerate().filter_map(|(index, writer)| {
                Some((index, written(function, buffer, writer, home == index)?))
            });
            self.pending.extend(writes);
        }
        buffer
    }
}

/// The value that a piece writes to a buffer. `is_home` says whether it holds the buffer's instruction.
pub(super) fn written(function: &Function, buffer: Buffer, piece: &Piece, is_home: bool) -> Option<Value> {
    match buffer {
        Buffer::Incoming(phi) => function[phi].incoming_from(piece.last()),
        Buffer::Saved(inst) => is_home.then_some(inst.into()),
    }
}
