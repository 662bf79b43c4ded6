//! The dependence test for lockstep.
//!
//! Take two accesses of different outer iterations. The later one overtakes the earlier if its piece leads
//! to the other's, or if they share an inner loop that is a piece and it is in an earlier inner iteration.
//! No such two may overlap unless both read. That is proved by solving for the iterations, or left to a
//! runtime check.

use itertools::Itertools;
use lanefold_ir::{IntPredicate, Type};

use super::accesses::{Address, Touch, is_movable};
use super::{Analysis, NestError, Piece, PieceEnd, pieces};
use crate::{Aliasing, Expr};

/// How many runtime checks a nest may have.
const MAX_CHECKS: usize = 32;
/// How many values to try when solving for iterations.
const MAX_TRIES: i128 = 4096;
/// The greatest constant step, in bytes, that is solved for.
const MAX_STEP: u128 = 1 << 24;
/// How many rows of unknown length apart two accesses may start.
const MAX_ROWS: i128 = 3;
/// The fewest outer iterations that are worth a runtime check.
const LEAST_ROW: i128 = 8;

struct Access {
    touch: Touch,
    piece: usize,
    /// Whether it runs in every iteration of both loops, if in any. Its addresses then lie in one object.
    is_certain: bool,
    address: Option<Address>,
}

/// A coefficient, and the least and greatest value of what it multiplies.
type Unknown = (i128, i128, i128);

impl Analysis<'_> {
    pub(super) fn check_dependences(&mut self, pieces: &[Piece]) -> Result<(), NestError> {
        let accesses = self.accesses(pieces)?;
        let mut aliasing = Aliasing::new(self.module, self.function, self.info, self.outer.id);
        let classes = accesses
            .iter()
            .map(|access| aliasing.class(access.touch.inst, access.touch.pointer))
            .collect_vec();
        let all = accesses.iter().zip(classes);
        let leads_to = pieces::paths(pieces);
        for ((earlier, a), (later, b)) in all.clone().cartesian_product(all) {
            let repeats = matches!(pieces[later.piece].end, PieceEnd::Repeat(..));
            let overtakes =
                leads_to[later.piece].contains(&earlier.piece) || later.piece == earlier.piece && repeats;
            if overtakes && (earlier.touch.writes || later.touch.writes) && aliasing.may_alias(a, b) {
                let error = NestError::Dependence { earlier: earlier.touch.inst, later: later.touch.inst };
                if self.separate(earlier, later).and_then(|conditions| self.require(conditions)).is_none() {
                    let avoided = [earlier, later]
                        .iter()
                        .find_map(|access| self.other_version(pieces, &pieces[access.piece]));
                    avoided.and_then(|condition| self.require(vec![condition])).ok_or(error)?;
                }
                self.requires = self.requires.iter().copied().unique().collect();
                (self.requires.len() <= MAX_CHECKS).then_some(()).ok_or(error)?;
            }
        }
        Ok(())
    }

    fn accesses(&mut self, pieces: &[Piece]) -> Result<Vec<Access>, NestError> {
        let function = self.function;
        let mut accesses = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            for inst in piece.blocks.iter().flat_map(|&block| function.insts(block)) {
                if !is_movable(function, inst) {
                    let touch = self.touch(inst).ok_or(NestError::Effect { inst })?;
                    let is_certain =
                        piece.guard.is_none() && self.info.dominators.dominates(touch.block, piece.last());
                    accesses.push(Access { touch, piece: index, is_certain, address: self.address(touch) });
                }
            }
        }
        Ok(accesses)
    }

    /// The conditions under which `later` never overlaps an `earlier` that it overtakes.
    fn separate(&mut self, earlier: &Access, later: &Access) -> Option<Vec<Expr>> {
        let x = earlier.address.as_ref()?;
        let y = later.address.as_ref()?;
        let mut conditions = [x.conditions.as_deref()?, y.conditions.as_deref()?].concat();
        for (access, address) in [(earlier, x), (later, y)] {
            if !access.is_certain {
                conditions.extend(self.stays_near(address)?);
            }
        }
        let gap = self.outer.exprs.sub(y.start, x.start);
        let window = (1 - later.touch.size, earlier.touch.size - 1);
        let same_loop = earlier.piece == later.piece;
        let condition = match (x.base == y.base).then(|| self.unknowns(x, y, gap, same_loop)) {
            Some(Some(mut unknowns)) => {
                if !may_sum_to(&mut unknowns, window, &mut { MAX_TRIES }) {
                    return Some(conditions);
                }
                // The outer loop may yet turn out shorter than a row, if rows are of any length to speak of.
                if self.small(x.steps[1])?.abs() < LEAST_ROW * self.small(x.steps[0])?.abs() {
                    return None;
                }
                Some(self.rows_apart(x, y, gap, window, same_loop)?)
            }
            Some(None) => self.rows_apart(x, y, gap, window, same_loop),
            None => None,
        };
        conditions.push(
            condition.unwrap_or_else(|| self.extents_apart([(x, earlier.touch.size), (y, later.touch.size)])),
        );
        Some(conditions)
    }

    fn small(&self, e: Expr) -> Option<i128> {
        self.outer.exprs.as_int(e).map(|int| int.signed()).filter(|number| number.unsigned_abs() <= MAX_STEP)
    }

    fn most(&self, count: Expr) -> i128 {
        self.outer.exprs.unsigned_range(count).1 as i128
    }

    /// The conditions under which an address moves too little to wrap around.
    fn stays_near(&mut self, address: &Address) -> Option<Vec<Expr>> {
        let reach = 1i128 << (self.module.pointer_bits().clamp(8, 64) - 4);
        let near = |(&step, &count): (&Expr, &Expr)| {
            let limit = reach.checked_div(self.small(step)?.abs()).unwrap_or(-1);
            let exprs = &mut self.outer.exprs;
            let count = exprs.zext(count, 64);
            let limit = exprs.number(64, limit);
            Some(exprs.icmp(IntPredicate::Ule, count, limit))
        };
        address.steps.iter().zip(&address.counts).map(near).collect()
    }

    /// The distance from `x` to a `y` that overtakes it, as a sum of unknowns, if all steps are constants.
    fn unknowns(&self, x: &Address, y: &Address, gap: Expr, same_loop: bool) -> Option<Vec<Unknown>> {
        let [x_outer, x_inner] = [self.small(x.steps[0])?, self.small(x.steps[1])?];
        let [y_outer, y_inner] = [self.small(y.steps[0])?, self.small(y.steps[1])?];
        let outer = self.most(self.count);
        let x_count = self.most(x.counts[1]);
        let y_count = self.most(y.counts[1]);
        // For each loop that they share: the earlier iteration, and how much later the other is.
        let mut unknowns =
            vec![(self.small(gap)?, 1, 1), (y_outer - x_outer, 0, outer - 1), (y_outer, 1, outer)];
        unknowns.extend(match same_loop {
            true => [(y_inner - x_inner, 0, y_count - 1), (-x_inner, 1, x_count)],
            false => [(y_inner, 0, y_count), (-x_inner, 0, x_count)],
        });
        Some(unknowns)
    }

    /// For two accesses that walk down the same rows: that a row is longer than the outer loop's whole walk
    /// along it. They then meet only within a row, which is a question of constants.
    fn rows_apart(
        &mut self,
        x: &Address,
        y: &Address,
        gap: Expr,
        window: (i128, i128),
        same_loop: bool,
    ) -> Option<Expr> {
        let along = self.small(x.steps[0]).filter(|&step| step != 0 && x.steps == y.steps)?;
        let down = x.steps[1];
        let splits = (-MAX_ROWS..=MAX_ROWS).filter_map(|rows| {
            let whole_rows = self.outer.exprs.scale(down, rows);
            let rest = self.outer.exprs.sub(gap, whole_rows);
            Some((rows, self.small(rest)?))
        });
        let (rows, offset) = splits.min_by_key(|&(_, offset)| offset.abs())?;
        let mut unknowns = [(offset, 1, 1), (along, 1, self.most(self.count))];
        if (rows > 0 || !same_loop) && may_sum_to(&mut unknowns, window, &mut { MAX_TRIES }) {
            return None;
        }
        let exprs = &mut self.outer.exprs;
        let up = exprs.scale(down, -1);
        let bits = exprs.bits(down);
        let length = exprs.smax(down, up);
        let margin = offset.abs() + 1 + window.1.max(-window.0);
        let room = exprs.offset(length, -margin);
        let pace = exprs.number(bits, along.abs());
        let steps = exprs.udiv(room, pace);
        let margin = exprs.number(bits, margin);
        let count = exprs.zext(self.count, 64);
        let steps = exprs.zext(steps, 64);
        let has_room = exprs.icmp(IntPredicate::Sge, length, margin);
        let fits = exprs.icmp(IntPredicate::Ule, count, steps);
        Some(exprs.and(has_room, fits))
    }

    /// That all the bytes of one access lie apart from all those of the other.
    fn extents_apart(&mut self, accesses: [(&Address, i128); 2]) -> Expr {
        let exprs = &mut self.outer.exprs;
        let bits = self.module.pointer_bits();
        let zero = exprs.number(bits, 0);
        let [x, y] = accesses.map(|(address, size)| {
            let base = exprs.value(address.base, Type::int(bits));
            let mut lowest = exprs.add(base, address.start);
            let mut length = exprs.number(bits, size);
            for (step, count) in address.steps.into_iter().zip(address.counts) {
                let count = exprs.resize(count, bits);
                let back = exprs.scale(step, -1);
                let fall = exprs.smin(step, zero);
                let pace = exprs.smax(step, back);
                let drop = exprs.mul(count, fall);
                let span = exprs.mul(count, pace);
                (lowest, length) = (exprs.add(lowest, drop), exprs.add(length, span));
            }
            (lowest, length)
        });
        let [forward, backward] = [(x, y), (y, x)].map(|((from, length), (to, _))| {
            let distance = exprs.sub(to, from);
            exprs.icmp(IntPredicate::Uge, distance, length)
        });
        exprs.and(forward, backward)
    }
}

/// Whether the sum of the unknowns may lie in a window. It tries each feasible value of the one with the
/// greatest coefficient, and says yes when it runs out of `tries`.
fn may_sum_to(unknowns: &mut [Unknown], (low, high): (i128, i128), tries: &mut i128) -> bool {
    for unknown in unknowns.iter_mut().filter(|unknown| unknown.0 < 0) {
        *unknown = (-unknown.0, -unknown.2, -unknown.1);
    }
    unknowns.sort_unstable();
    let divisor = unknowns
        .iter()
        .filter(|(_, least, most)| least != most)
        .fold(0, |all, &(factor, ..)| gcd(all, factor));
    let [least, most] = [0, 1]
        .map(|end| unknowns.iter().map(|&(factor, least, most)| factor * [least, most][end]).sum::<i128>());
    let misses_lattice = divisor > 0 && (least - low).rem_euclid(divisor) > high - low;
    if unknowns.iter().any(|(_, least, most)| least > most) || most < low || high < least || misses_lattice {
        return false;
    }
    let [rest @ .., (factor @ 1.., first, last)] = unknowns else { return true };
    let factor = *factor;
    let first = *first;
    let last = *last;
    let from = first.max(last - (most - low).div_euclid(factor));
    let to = last.min(first + (high - least).div_euclid(factor));
    (from..=to).any(|value| {
        *tries -= 1;
        *tries < 0 || may_sum_to(rest, (low - factor * value, high - factor * value), tries)
    })
}

fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
