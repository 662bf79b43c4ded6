//! The instructions that compute a value from their operands.

use lanefold_ir::{BinaryOp, CastOp, Flags, GepStep, Intrinsic, Op, Reduce, Scalar};

use super::{Machine, int};
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, Marks, is_float, mask, sign_bit, signed};
use crate::program::{Slot, Step};

impl Machine<'_, '_> {
    #[inline]
    pub(super) fn compute(&mut self, op: &Op, step: &Step) -> Result<(), Stop> {
        let (Step { flags, result, .. }, first) = (step, step.operands[0]);
        let (flags, ty, width) = (*flags, first.ty, first.width);
        match op {
            &Op::Binary(op) if is_float(ty) => {
                self.each_lane(step, |this, [x, y]| Ok(this.floats.binary(op, ty, flags, x, y)))
            }
            &Op::Binary(op) => self.each_lane(step, |_, [x, y]| int::binary(op, width, flags, x, y)),
            Op::FNeg => self.each_lane(step, |this, [x]| {
                Ok(Lane { bits: x.bits ^ sign_bit(ty), ..x }.poison_if(this.floats.bans(flags, x.float(ty))))
            }),
            &Op::ICmp(predicate) => {
                self.each_lane(step, |_, [x, y]| Ok(int::compare(predicate, width, flags, x, y)))
            }
            &Op::FCmp(predicate) => {
                self.each_lane(step, |this, [x, y]| Ok(this.floats.compare(predicate, ty, flags, x, y)))
            }
            Op::Cast(CastOp::BitCast) if first.lanes != result.lanes => {
                self.regroup(step);
                Ok(())
            }
            &Op::Cast(op) => self.each_lane(step, |this, [x]| this.cast(op, first, *result, flags, x)),
            Op::Select => self.each_lane(step, |this, [condition, x, y]| {
                let chosen = if condition.bits != 0 { x } else { y };
                let is_banned = is_float(result.ty) && this.floats.bans(flags, chosen.float(result.ty));
                Ok(chosen.poison_if(condition.is_poison() || is_banned))
            }),
            Op::Freeze => {
                for lane in 0..result.lanes {
                    let frozen = self.freeze(self.operand(step, 0, lane), width, lane);
                    self.set(step, lane, frozen);
                }
                Ok(())
            }
            Op::Gep(gep) => {
                for lane in 0..result.lanes {
                    let address = self.offset(&gep.steps, step, lane);
                    self.set(step, lane, address);
                }
                Ok(())
            }
            &Op::Intrinsic(op) => self.intrinsic(op, step),
            &Op::Reduce(op) => self.reduce(op, step),
            Op::ExtractElement => {
                let lane = lane_index(self.operand(step, 1, 0), first);
                self.set(step, 0, lane.map_or(Lane::POISON, |lane| self.operand(step, 0, lane)));
                Ok(())
            }
            Op::InsertElement => {
                self.frame.registers.copy_within(first.range(), result.at as usize);
                match lane_index(self.operand(step, 2, 0), first) {
                    Some(lane) => self.set(step, lane, self.operand(step, 1, 0)),
                    None => self.frame.registers[result.range()].fill(Lane::POISON),
                }
                Ok(())
            }
            Op::Shuffle(sources) => {
                for (lane, source) in (0..result.lanes).zip(sources.iter()) {
                    let value = source.map_or(Lane::POISON, |source| match source.checked_sub(first.lanes) {
                        Some(source) => self.operand(step, 1, source),
                        None => self.operand(step, 0, source),
                    });
                    self.set(step, lane, value);
                }
                Ok(())
            }
            Op::HideAddress => self.each_lane(step, |_, [address]| Ok(address.marked(Marks::HIDDEN))),
            Op::Assume if self.program.rules.is_lenient => Ok(()),
            Op::Assume => match self.operand(step, 0, 0) {
                condition if condition.is_poison() || condition.bits == 0 => {
                    Err(Undefined::FalseAssumption.into())
                }
                _ => Ok(()),
            },
            Op::Unreachable => Err(Undefined::Unreachable.into()),
            _ => self.access(op, step),
        }
    }

    pub(super) fn freeze(&mut self, value: Lane, width: u32, lane: u32) -> Lane {
        if !value.is_poison() {
            return value;
        }
        self.froze_poison = true;
        self.program.rules.choice.make(width, (self.fuel << 16).wrapping_add(u64::from(lane) + 1))
    }

    /// Computes each lane of the result from the same lane of the first `N` operands.
    #[inline]
    fn each_lane<const N: usize>(
        &mut self,
        step: &Step,
        mut compute: impl FnMut(&mut Self, [Lane; N]) -> Result<Lane, Stop>,
    ) -> Result<(), Stop> {
        let slots: [Slot; N] = std::array::from_fn(|operand| step.operands[operand]);
        for lane in 0..step.result.lanes {
            let operands = std::array::from_fn(|operand| self.frame.registers[slots[operand].lane(lane)]);
            let value = compute(self, operands)?;
            self.set(step, lane, value);
        }
        Ok(())
    }

    pub(super) fn intrinsic(&mut self, op: Intrinsic, step: &Step) -> Result<(), Stop> {
        let (Slot { ty, width, .. }, to) = (step.operands[0], step.result.width);
        if is_float(ty) {
            self.each_lane(step, |this, operands| this.floats.intrinsic(op, ty, to, step.flags, operands))
        } else {
            self.each_lane(step, |_, operands| int::intrinsic(op, width, to, operands))
        }
    }

    #[inline]
    fn cast(&mut self, op: CastOp, from: Slot, to: Slot, flags: Flags, x: Lane) -> Result<Lane, Stop> {
        use CastOp::*;
        Ok(match op {
            Trunc | ZExt | PtrToInt => int::resize(from.width, to.width, flags, x),
            SExt => Lane { bits: signed(x.bits, from.width) as u128 & mask(to.width), ..x },
            FpTrunc | FpExt => self.floats.convert(from.ty, to.ty, flags, x),
            FpToUi | FpToSi => {
                let (result, fits) = self.floats.truncate(from.ty, to.width, op == FpToSi, x);
                result.poison_if(!fits)
            }
            UiToFp | SiToFp => {
                let value = signed(x.bits, from.width);
                let float = match (op, to.ty) {
                    (UiToFp, Scalar::F32) => (x.bits as f32).into(),
                    (UiToFp, _) => x.bits as f64,
                    (_, Scalar::F32) => (value as f32).into(),
                    _ => value as f64,
                };
                Lane::from_float(to.ty, float)
                    .poison_if(x.is_poison() || flags.contains(Flags::NNEG) && value < 0)
            }
            IntToPtr => self.memory.pointer_to((x.bits & mask(to.width)) as u64).marked(x.marks),
            BitCast if from.ty == to.ty => x,
            BitCast => {
                if is_float(from.ty) {
                    self.floats.expose(from.ty, x);
                }
                Lane::new(x.bits).poison_if(x.is_poison())
            }
            _ => return Err(Stop::Unsupported),
        })
    }

    /// A `bitcast` that changes the number of lanes. A lane is poison if any of its bits comes from poison.
    fn regroup(&mut self, step: &Step) {
        let (from, to, is_little_endian) =
            (step.operands[0], step.result, self.memory.layout.is_little_endian);
        let place = |index: u32, slot: Slot| if is_little_endian { index } else { slot.lanes - 1 - index };
        for index in 0..to.lanes {
            let (mut value, mut filled) = (Lane::new(0), 0);
            while filled < to.width {
                let bit = index * to.width + filled;
                let source = self.operand(step, 0, place((bit / from.width).min(from.lanes - 1), from));
                if is_float(from.ty) {
                    self.floats.expose(from.ty, source);
                }
                value.bits |= (source.bits >> (bit % from.width) << filled) & mask(to.width);
                value = value.poison_if(source.is_poison());
                filled += from.width - bit % from.width;
            }
            self.set(step, place(index, to), value);
        }
    }

    /// One lane of a `getelementptr`.
    #[inline]
    fn offset(&mut self, scales: &[GepStep], step: &Step, lane: u32) -> Lane {
        let (mut pointer, width) = (self.operand(step, 0, lane), step.result.width);
        let is_inbounds = step.flags.contains(Flags::INBOUNDS);
        let (is_nusw, is_nuw) =
            (is_inbounds || step.flags.contains(Flags::NUSW), step.flags.contains(Flags::NUW));
        let (all, mut total) = (mask(width), 0);
        for (scale, slot) in scales.iter().zip(&step.operands[1..]) {
            let operand = self.frame.registers[slot.lane(lane)];
            let given = signed(operand.bits, slot.width);
            let index = signed(given as u128, width);
            let (factor, size) = match *scale {
                GepStep::Scale(size) => (index, size),
                GepStep::Field(offset) => (1, offset),
            };
            let offset = factor.wrapping_mul(size.into());
            let (base, address) = (pointer.address(), (pointer.bits as i128).wrapping_add(offset));
            total = offset.wrapping_add(total);
            let fits = |value: i128| signed(value as u128, width) == value;
            let wraps = is_nusw && !(index == given && fits(offset) && fits(total) && address as u128 <= all)
                || is_nuw
                    && (operand.bits > all || (factor as u128 & all) * u128::from(size) + pointer.bits > all);
            pointer.bits = address as u128 & all;
            pointer = pointer.poison_if(operand.is_poison() || wraps);
            if is_inbounds && index != 0 && !pointer.is_poison() {
                let (low, high) = (base.min(pointer.address()), base.max(pointer.address()));
                pointer = pointer.poison_if(!self.memory.spans(pointer.origin, low, high));
            }
        }
        pointer
    }

    fn reduce(&mut self, op: Reduce, step: &Step) -> Result<(), Stop> {
        let (Slot { ty, width, .. }, flags) = (step.result, step.flags);
        let vector = step.operands[usize::from(matches!(op, Reduce::FAdd | Reduce::FMul))];
        let mut total = self.operand(step, 0, 0);
        let skipped = u32::from(step.arity == 1);
        for index in skipped..vector.lanes {
            // Any order is allowed under `reassoc`, so take one that shows if the flag is not deserved.
            let lane =
                if flags.contains(Flags::REASSOC) { vector.lanes - 1 - index + skipped } else { index };
            let next = self.frame.registers[vector.lane(lane)];
            let operands = [total, next, Lane::new(0)];
            let binary = |op| int::binary(op, width, Flags::empty(), total, next);
            let extreme = |op| int::intrinsic(op, width, width, operands);
            total = match op {
                Reduce::Add => binary(BinaryOp::Add)?,
                Reduce::Mul => binary(BinaryOp::Mul)?,
                Reduce::And => binary(BinaryOp::And)?,
                Reduce::Or => binary(BinaryOp::Or)?,
                Reduce::Xor => binary(BinaryOp::Xor)?,
                Reduce::SMin => extreme(Intrinsic::SMin)?,
                Reduce::SMax => extreme(Intrinsic::SMax)?,
                Reduce::UMin => extreme(Intrinsic::UMin)?,
                Reduce::UMax => extreme(Intrinsic::UMax)?,
                Reduce::FAdd => self.floats.binary(BinaryOp::FAdd, ty, flags, total, next),
                Reduce::FMul => self.floats.binary(BinaryOp::FMul, ty, flags, total, next),
                Reduce::FMin => self.floats.intrinsic(Intrinsic::MinNum, ty, width, flags, operands)?,
                Reduce::FMax => self.floats.intrinsic(Intrinsic::MaxNum, ty, width, flags, operands)?,
                Reduce::FMinimum => self.floats.intrinsic(Intrinsic::Minimum, ty, width, flags, operands)?,
                Reduce::FMaximum => self.floats.intrinsic(Intrinsic::Maximum, ty, width, flags, operands)?,
                _ => return Err(Stop::Unsupported),
            };
        }
        self.set(step, 0, total);
        Ok(())
    }
}

/// The lane of `vector` that `index` names, unless it is poison or too large.
fn lane_index(index: Lane, vector: Slot) -> Option<u32> {
    (!index.is_poison() && index.bits < vector.lanes.into()).then_some(index.bits as u32)
}
