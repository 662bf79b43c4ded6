//! What parameter attributes mean, and the calls that need no function body.

use lanefold_ir::{Flags, Param, Scalar};

use super::access::{aligned, is_in_range};
use super::{Machine, int};
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, is_float, mask};
use crate::memory::Lifetime;
use crate::program::{Call, Slot, Step};
use crate::random::Random;

const BYTE: Slot = Slot { ty: Scalar::Int(8), width: 8, ..Slot::ZERO };

impl Machine<'_, '_> {
    /// What the callee sees of one lane of an argument.
    pub(super) fn pass(&mut self, param: &Param, mut lane: Lane) -> Result<Lane, Stop> {
        if !param.ty.is_ptr() {
            return Ok(lane.poison_if(!is_in_range(lane, param.range)));
        }
        lane = lane.poison_if(param.nonnull && lane.bits == 0 || aligned(lane, param.align).is_err());
        let end = lane.address().saturating_add(param.dereferenceable);
        if param.dereferenceable > 0
            && (lane.is_poison() || !self.memory.spans(lane.origin, lane.address(), end))
        {
            return Err(Undefined::OutOfBounds.into());
        }
        if param.readonly || param.noalias && self.promises.is_some() {
            lane.origin = self.memory.derive(lane.origin, param.readonly)?;
        }
        if let Some(promises) = self.promises.as_mut().filter(|_| param.noalias) {
            promises.restrict(lane.origin, self.callers.len());
        }
        Ok(lane)
    }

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
                let (x, y, width) = (self.operand(step, 0, 0), self.operand(step, 1, 0), step.result.width);
                let wrapped = int::binary(op, width, Flags::empty(), x, y)?;
                let overflows = int::binary(op, width, flag, x, y)?.is_poison();
                self.set(step, 0, wrapped);
                self.set(step, 1, Lane::new(overflows.into()).marked(wrapped.marks));
            }
            Call::Field(field) => self.set(step, 0, self.operand(step, 0, field)),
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
            Call::MemSet | Call::MemMove => self.fill(step, call == Call::MemMove)?,
            Call::Defined(_) => return Err(Stop::Unsupported),
        }
        Ok(())
    }

    /// Stands in for an unknown pure function with one that gives equal results for equal arguments.
    fn invent_result(&mut self, name: u64, step: &Step) -> Result<(), Stop> {
        let data = self.memory.data.ok_or(Stop::Unsupported)?;
        let (mut key, mut is_poison) = (Random::new(name), false);
        for operand in 0..step.arity {
            let (lane, ty) = (self.operand(step, operand, 0), step.operands[operand].ty);
            if is_float(ty) {
                self.floats.expose(ty, lane);
            }
            key = key.fork(lane.bits as u64).fork((lane.bits >> 64) as u64);
            is_poison |= lane.is_poison();
        }
        if step.result.at != Slot::ZERO.at {
            self.set(step, 0, data.scalar(step.result.ty, key.bits()).poison_if(is_poison));
        }
        Ok(())
    }

    /// `memset`, or `memmove` if it `copies`.
    fn fill(&mut self, step: &Step, copies: bool) -> Result<(), Stop> {
        let (target, source, size) =
            (self.operand(step, 0, 0), self.operand(step, 1, 0), self.size(step, 2)?);
        self.burn(size)?;
        for index in 0..size {
            // Copy away from the overlap, if there is one.
            let offset = if copies && target.bits > source.bits { size - 1 - index } else { index };
            let byte = if copies {
                self.load(step, self.memory.advance(aligned(source, 1)?, offset), BYTE)?
            } else {
                source
            };
            self.store(step, self.memory.advance(aligned(target, 1)?, offset), BYTE, byte)?;
        }
        Ok(())
    }
}
