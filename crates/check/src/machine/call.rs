//! The calls that need no function body, and the instructions on structs and arrays.

use lanefold_ir::{Flags, Intrinsic, Scalar, VariantMask};

use super::access::aligned;
use super::{Machine, int};
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, fit, is_float, mask};
use crate::memory::Lifetime;
use crate::program::{Call, Slot, Step};
use crate::random::Random;

impl Machine<'_, '_> {
    pub(super) fn call(&mut self, call: Call, step: &Step) -> Result<(), Stop> {
        match call {
            Call::Math(intrinsic) => self.intrinsic(intrinsic, step)?,
            Call::Pure(name) => self.invent_result(name, step)?,
            Call::Variant(intrinsic, name, mask) => self.variant(intrinsic, name, mask, step)?,
            Call::SinCos => {
                let Slot { lanes, ty, width, .. } = step.operands[0];
                for lane in 0..2 * lanes {
                    let op = if lane < lanes { Intrinsic::Sin } else { Intrinsic::Cos };
                    let operands = [self.operand(step, 0, lane % lanes), Lane::new(0), Lane::new(0)];
                    let value = self.floats.intrinsic(op, ty, width, step.flags, operands)?;
                    self.set(step, lane, value);
                }
            }
            Call::Hint => {
                let data = &self.code().function[step.inst];
                if let Some(promises) = &mut self.promises {
                    promises.declare(data);
                }
            }
            Call::Assume if self.program.rules.is_lenient => {}
            Call::Assume => {
                for promise in (0..step.arity).step_by(3) {
                    let (pointer, size) = (self.operand(step, promise, 0), self.size(step, promise + 1)?);
                    let is_aligned = pointer.address().is_multiple_of(self.size(step, promise + 2)?.max(1));
                    let end = pointer.address().saturating_add(size);
                    if pointer.is_poison()
                        || !is_aligned
                        || size > 0 && !self.memory.spans(pointer.origin, pointer.address(), end)
                    {
                        return Err(Undefined::FalseAssumption.into());
                    }
                }
            }
            Call::WithOverflow(op, flag) => {
                let Slot { lanes, width, .. } = step.operands[0];
                for lane in 0..lanes {
                    let (x, y) = (self.operand(step, 0, lane), self.operand(step, 1, lane));
                    let wrapped = int::binary(op, width, Flags::empty(), x, y)?;
                    let overflows = int::binary(op, width, flag, x, y)?.is_poison();
                    self.set(step, lane, wrapped);
                    self.set(step, lanes + lane, Lane::new(overflows.into()).marked(wrapped.marks));
                }
            }
            Call::Extract(first) => {
                for lane in 0..step.result.lanes {
                    self.set(step, lane, self.operand(step, 0, first + lane));
                }
            }
            Call::Insert(first) => {
                self.frame.registers.copy_within(step.operands[0].range(), step.result.at as usize);
                for (lane, value) in (first..step.result.lanes).zip(self.lanes(step, 1)) {
                    self.set(step, lane, value);
                }
            }
            Call::Freeze => {
                for (lane, scalar) in (0..).zip(self.code().scalars(step.result)) {
                    let frozen = self.freeze(self.operand(step, 0, lane), scalar.width, lane);
                    self.set(step, lane, frozen);
                }
            }
            Call::LifetimeStart | Call::LifetimeEnd => {
                let pointer = self.operand(step, 0, 0);
                let stale = self.memory.set_dormant(pointer, call == Call::LifetimeEnd);
                let start = Lane { bits: stale.start.into(), ..pointer };
                self.set_bytes(step, start, stale.end - stale.start, Lane::POISON)?;
            }
            Call::Vendor(vendor) => self.vendor(vendor, step),
            Call::FirstSet => {
                let lanes = self.lanes(step, 0);
                let first = lanes.iter().position(|lane| lane.bits != 0 || lane.is_poison());
                let is_poison =
                    first.map_or(self.operand(step, 1, 0).bits != 0, |first| lanes[first].is_poison());
                let count = first.unwrap_or(lanes.len()) as u128 & mask(step.result.width);
                self.set(step, 0, Lane::new(count).poison_if(is_poison));
            }
            Call::Malloc => {
                let pointer = self.memory.allocate(Lifetime::Heap, self.size(step, 0)?)?;
                self.set(step, 0, pointer);
            }
            Call::Free => self.memory.free(aligned(self.operand(step, 0, 0), 1)?)?,
            Call::MemSet => {
                self.set_bytes(step, self.operand(step, 0, 0), self.size(step, 2)?, self.operand(step, 1, 0))?
            }
            Call::MemMove => self.copy(step)?,
            Call::Defined(_) => return Err(Stop::Unsupported),
        }
        Ok(())
    }

    /// Runs a variant's scalar function in each active lane. The others are poison.
    fn variant(
        &mut self,
        intrinsic: Option<Intrinsic>,
        name: u64,
        mask: Option<VariantMask>,
        step: &Step,
    ) -> Result<(), Stop> {
        let arity = step.arity - usize::from(mask.is_some());
        let Slot { lanes, ty, width, .. } = step.result;
        for lane in 0..lanes {
            let flag = if mask.is_some() { self.operand(step, arity, lane) } else { Lane::new(1) };
            let is_active = match mask {
                Some(VariantMask::Bits) => flag.bits.unbounded_shr(lane) & 1 != 0,
                _ => flag.bits != 0,
            };
            let operand = |at| if at < arity { self.operand(step, at, lane) } else { Lane::new(0) };
            let value = match intrinsic {
                _ if !is_active || flag.is_poison() => Lane::POISON,
                Some(op) => {
                    let operands = std::array::from_fn(operand);
                    self.floats.intrinsic(op, ty, width, step.flags, operands)?
                }
                None => {
                    let arguments: Vec<_> =
                        (0..arity).map(|at| (step.operands[at].ty, operand(at))).collect();
                    self.invent(name, &arguments, &[ty], step)?[0]
                }
            };
            self.set(step, lane, value);
        }
        Ok(())
    }

    fn invent_result(&mut self, name: u64, step: &Step) -> Result<(), Stop> {
        let code = self.code();
        let scalars = step.operands[..step.arity].iter().flat_map(|&slot| code.scalars(slot));
        let arguments: Vec<_> = scalars.map(|it| (it.ty, self.frame.registers[it.at as usize])).collect();
        let types: Vec<_> = code.scalars(step.result).map(|scalar| scalar.ty).collect();
        for (lane, value) in (0..).zip(self.invent(name, &arguments, &types, step)?) {
            self.set(step, lane, value);
        }
        Ok(())
    }

    /// Stands in for an unknown pure function with one that gives equal results for equal arguments.
    fn invent(
        &mut self,
        name: u64,
        arguments: &[(Scalar, Lane)],
        results: &[Scalar],
        step: &Step,
    ) -> Result<Vec<Lane>, Stop> {
        let source =
            self.memory.source.filter(|_| !results.contains(&Scalar::Ptr)).ok_or(Stop::Unsupported)?;
        let mut key = Random::new(name);
        for &(ty, lane) in arguments {
            if is_float(ty) {
                self.floats.expose(ty, lane);
            }
            key = key.fork(lane.bits as u64).fork((lane.bits >> 64) as u64);
        }
        let is_poison = arguments.iter().any(|(_, lane)| lane.is_poison());
        let bits =
            results.iter().map(|&ty| fit(source.scalar(ty, key.bits()).bits, step.range.as_deref().copied()));
        Ok(bits.map(|bits| Lane::new(bits).poison_if(is_poison)).collect())
    }

    /// `memcpy` or `memmove`.
    fn copy(&mut self, step: &Step) -> Result<(), Stop> {
        let (target, source, size) =
            (self.operand(step, 0, 0), self.operand(step, 1, 0), self.size(step, 2)?);
        self.burn(size)?;
        for index in 0..size {
            // Copy away from the overlap, if there is one.
            let offset = if target.bits > source.bits { size - 1 - index } else { index };
            let byte = self.load(step, self.memory.advance(aligned(source, 1)?, offset), Slot::BYTE)?;
            self.store(step, self.memory.advance(aligned(target, 1)?, offset), Slot::BYTE, byte)?;
        }
        Ok(())
    }
}
