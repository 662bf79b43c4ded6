//! Cuts an outer loop's body where all its iterations agree on the way to go.

use itertools::Itertools;
use lanefold_ir::{Block, Op, Value};
use rustc_hash::FxHashSet;

use super::{Analysis, NestError};
use crate::Expr;

/// An inner loop under a varying guard runs even if no iteration passes the guard, so it must be this short.
const MAX_GUARDED_COUNT: u128 = 1 << 16;

/// Blocks that are entered only at the first and left only from the last.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    /// The blocks, in reverse postorder.
    pub blocks: Vec<Block>,
    /// A condition, and the truth that it has in those outer iterations that run the piece.
    pub guard: Option<(Value, bool)>,
    /// Where all go next.
    pub end: PieceEnd,
}

/// What follows a [`Piece`]. Each block is the first of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceEnd {
    /// Another piece.
    Jump(Block),
    /// The first of two if an `i1` is true, and otherwise the second.
    Branch(Expr, [Block; 2]),
    /// The piece is an inner loop's body: itself again so many times, and then another.
    Repeat(Expr, Block),
    /// The end of the outer iteration.
    Latch,
}

impl Piece {
    /// The block that is entered.
    pub fn first(&self) -> Block {
        self.blocks[0]
    }

    /// The block that is left.
    pub fn last(&self) -> Block {
        self.blocks[self.blocks.len() - 1]
    }
}

/// For each piece, the positions of the others that can run after it.
pub(super) fn paths(pieces: &[Piece]) -> Vec<FxHashSet<usize>> {
    let mut paths = vec![FxHashSet::default(); pieces.len()];
    for (index, piece) in pieces.iter().enumerate().rev() {
        let follows = |next: &Piece| match piece.end {
            PieceEnd::Jump(to) | PieceEnd::Repeat(_, to) => to == next.first(),
            PieceEnd::Branch(_, targets) => targets.contains(&next.first()),
            PieceEnd::Latch => false,
        };
        paths[index] = pieces
            .iter()
            .positions(follows)
            .flat_map(|next| paths[next].iter().copied().chain([next]))
            .collect();
    }
    paths
}

impl Analysis<'_> {
    pub(super) fn pieces(&mut self) -> Result<Vec<Piece>, NestError> {
        let mut pieces: Vec<Piece> = Vec::new();
        for &first in self.info.loops.blocks(self.outer.id) {
            if !pieces.iter().any(|piece| piece.blocks.contains(&first)) {
                let is_around = |&(_, _, then): &(_, _, Block)| self.info.dominators.dominates(then, first);
                let mut guards =
                    pieces.iter().filter_map(|piece| self.varying_guard(piece.last())).filter(is_around);
                let guard = guards.next().map(|(condition, truth, _)| (condition, truth));
                let is_nested = guards.next().is_some();
                let (blocks, end) = self.grow(first)?;
                let is_safe = match end {
                    PieceEnd::Repeat(count, _) => self
                        .outer
                        .exprs
                        .as_int(count)
                        .is_some_and(|count| count.unsigned() <= MAX_GUARDED_COUNT),
                    end => matches!(end, PieceEnd::Jump(_)),
                };
                if guard.is_some() && (is_nested || !is_safe) {
                    return Err(NestError::Divergent { block: first });
                }
                pieces.push(Piece { blocks, guard, end });
            }
        }
        Ok(pieces)
    }

    /// The longest piece that starts at `first`.
    fn grow(&mut self, first: Block) -> Result<(Vec<Block>, PieceEnd), NestError> {
        let function = self.function;
        let info = self.info;
        if let Some(inner) = self.inner_of(first).map(|inner| &self.inners[inner]) {
            let id = inner.evolution.id;
            let end = PieceEnd::Repeat(inner.count, info.loops.exits(id)[0].1);
            let is_whole = inner.is_swapped && info.loops.header(id) == first;
            return is_whole
                .then(|| (info.loops.blocks(id).to_vec(), end))
                .ok_or(NestError::Divergent { block: first });
        }
        let mut blocks = vec![first];
        let mut last = first;
        loop {
            let leaves = |&from: &Block| function.successors(from).iter().any(|to| !blocks.contains(to));
            if blocks.iter().all(|from| *from == last || !leaves(from))
                && let Some(end) = self.end(last)
            {
                return Ok((blocks, end));
            }
            let is_target = |to: &&Block| {
                !blocks.contains(to) && info.cfg.predecessors(**to).iter().any(|from| blocks.contains(from))
            };
            let next =
                *info.loops.blocks(self.outer.id)[1..].iter().find(is_target).ok_or(NestError::Shape)?;
            let is_inside = |&from: &Block| {
                blocks.contains(&from)
                    || self.inner_of(from).is_some() && info.dominators.dominates(next, from)
            };
            if self.is_swapped(next) || !info.cfg.predecessors(next).iter().all(is_inside) {
                return Err(NestError::Divergent { block: next });
            }
            blocks.push(next);
            last = next;
        }
    }

    /// How a piece would end at `block`, unless it can or must go on.
    fn end(&mut self, block: Block) -> Option<PieceEnd> {
        if Some(block) == self.outer.latch() {
            return Some(PieceEnd::Latch);
        }
        if let Some((.., then)) = self.varying_guard(block) {
            return Some(PieceEnd::Jump(then));
        }
        let branch =
            &self.function[self.function.terminator(block).filter(|_| self.inner_of(block).is_none())?];
        match (&branch.op, &branch.blocks[..]) {
            (Op::Jump, &[to]) => {
                let is_join = self.inner_of(to).is_none() && self.info.cfg.predecessors(to).len() > 1;
                (is_join || self.is_swapped(to)).then_some(PieceEnd::Jump(to))
            }
            (Op::Branch, &[yes, no]) => {
                let condition = self.outer.affine(branch.operands[0])?;
                Some(PieceEnd::Branch(self.outer.as_fixed(&condition)?, [yes, no]))
            }
            _ => None,
        }
    }

    /// The condition under which another inner loop runs instead of `piece`, as where a compiler has made a
    /// version of its own for a stride of one.
    pub(super) fn other_version(&mut self, pieces: &[Piece], piece: &Piece) -> Option<Expr> {
        let info = self.info;
        let is_under = |arm, piece: &Piece| {
            info.cfg.predecessors(arm).len() == 1 && info.dominators.dominates(arm, piece.first())
        };
        let has_loop = |arm| {
            pieces.iter().any(|other| matches!(other.end, PieceEnd::Repeat(..)) && is_under(arm, other))
        };
        pieces.iter().find_map(|fork| match fork.end {
            PieceEnd::Branch(condition, [yes, no]) if has_loop(yes) && is_under(no, piece) => Some(condition),
            PieceEnd::Branch(condition, [yes, no]) if has_loop(no) && is_under(yes, piece) => {
                Some(self.outer.exprs.not(condition))
            }
            _ => None,
        })
    }

    fn is_swapped(&self, block: Block) -> bool {
        self.inner_of(block).is_some_and(|inner| self.inners[inner].is_swapped)
    }

    /// The condition, truth and target of a branch that some iterations take into a swapped loop, and others
    /// take straight to where those come out.
    fn varying_guard(&self, block: Block) -> Option<(Value, bool, Block)> {
        let function = self.function;
        let info = self.info;
        let branch = &function[function.terminator(block).filter(|_| self.inner_of(block).is_none())?];
        let (Op::Branch, &[condition], &[yes, no]) = (&branch.op, &branch.operands[..], &branch.blocks[..])
        else {
            return None;
        };
        let body = info.loops.blocks(self.outer.id);
        function.block_of(condition.inst()?).filter(|home| body.contains(home))?;
        let is_triangle = |&(_, then, join): &(bool, Block, Block)| {
            let inside = body.iter().filter(|&&block| info.dominators.dominates(then, block)).collect_vec();
            let stays = |to: &Block| *to == join || inside.contains(&to);
            info.cfg.predecessors(then) == [block]
                && inside.iter().any(|&&block| self.is_swapped(block))
                && inside.iter().all(|&&from| function.successors(from).iter().all(stays))
        };
        let (truth, then, _) = [(true, yes, no), (false, no, yes)].into_iter().find(is_triangle)?;
        Some((condition, truth, then))
    }
}
