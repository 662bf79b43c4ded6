//! The calls that need no function body, and the instructions on structs and arrays.

use lanefold_ir::{Flags, Scalar};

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

    /// Stands in for an unknown pure function with one that gives equal results for equal arguments.
    fn invent_result(&mut self, name: u64, step: &Step) -> Result<(), Stop> {
        let source = self.memory.source.ok_or(Stop::Unsupported)?;
        let mut key = Random::new(name);
        let mut is_poison = false;
        let code = self.code();
        for scalar in step.operands[..step.arity].iter().flat_map(|&slot| code.scalars(slot)) {
            let lane = self.frame.registers[scalar.at as usize];
            if is_float(scalar.ty) {
                self.floats.expose(scalar.ty, lane);
            }
            key = key.fork(lane.bits as u64).fork((lane.bits >> 64) as u64);
            is_poison |= lane.is_poison();
        }
        for (lane, scalar) in (0..).zip(code.scalars(step.result)) {
            if scalar.ty == Scalar::Ptr {
                return Err(Stop::Unsupported);
            }
            let bits = fit(source.scalar(scalar.ty, key.bits()).bits, step.range.as_deref().copied());
            self.set(step, lane, Lane::new(bits).poison_if(is_poison));
        }
        Ok(())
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
