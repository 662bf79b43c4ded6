//! Loads and stores, plain and masked. A lane that is masked off touches nothing and needs no address.

use lanefold_ir::Op;

use super::Machine;
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, Marks, is_float};
use crate::memory::{Lifetime, Touch};
use crate::program::{Slot, Step};

/// Where the lanes of an access lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    /// Side by side.
    Consecutive,
    /// Side by side, with no room for those masked off.
    Packed,
    /// Each at its own address.
    Scattered,
}

/// The shape of a load or store.
#[derive(Clone, Copy)]
struct Shape {
    spread: Spread,
    align: u32,
    is_masked: bool,
    writes: bool,
}

impl Machine<'_, '_> {
    pub(super) fn access(&mut self, op: &Op, step: &Step) -> Result<(), Stop> {
        use Spread::*;
        let (spread, align, is_masked, writes) = match *op {
            Op::Alloca(ty, _) => {
                let element = self.program.module.alloc_size(ty).ok_or(Stop::Unsupported)?;
                let count = if step.arity == 0 { 1 } else { self.size(step, 0)? };
                let pointer = self.memory.allocate(Lifetime::Stack, element.saturating_mul(count))?;
                self.set(step, 0, pointer);
                return Ok(());
            }
            Op::Load(access) if access.volatile && self.reads_ahead(step) => {
                return self.read_ahead(step, if self.program.rules.is_lenient { 1 } else { access.align });
            }
            Op::Load(access) => (Consecutive, access.align, false, false),
            Op::Store(access) => (Consecutive, access.align, false, true),
            Op::MaskedLoad(access) => (Consecutive, access.align, true, false),
            Op::MaskedStore(access) => (Consecutive, access.align, true, true),
            Op::Gather(access) => (Scattered, access.align, true, false),
            Op::Scatter(access) => (Scattered, access.align, true, true),
            Op::ExpandLoad => (Packed, 1, true, false),
            Op::CompressStore => (Packed, 1, true, true),
            _ => return Err(Stop::Unsupported),
        };
        let align = if self.program.rules.is_lenient { 1 } else { align };
        self.transfer(step, Shape { spread, align, is_masked, writes })
    }

    /// An operand that is a number of bytes or elements.
    pub(super) fn size(&self, step: &Step, operand: usize) -> Result<u64, Undefined> {
        let size = self.operand(step, operand, 0);
        if size.is_poison() {
            Err(Undefined::PoisonAddress)
        } else {
            Ok(size.bits.try_into().unwrap_or(u64::MAX))
        }
    }

    fn transfer(&mut self, step: &Step, shape: Shape) -> Result<(), Stop> {
        let (value, address) = if shape.writes { (step.operands[0], 1) } else { (step.result, 0) };
        if value.is_aggregate {
            let base = aligned(self.operand(step, address, 0), shape.align)?;
            return self.transfer_aggregate(step, base, value, shape.writes);
        }
        if value.lanes > 1 && value.width % 8 != 0 && shape.spread != Spread::Scattered {
            return Err(Stop::Unsupported);
        }
        let mut active = 0;
        for lane in 0..value.lanes {
            if shape.is_masked {
                let enabled = self.operand(step, address + 1, lane);
                if enabled.is_poison() {
                    return Err(Undefined::PoisonMask.into());
                }
                if enabled.bits == 0 {
                    if !shape.writes {
                        self.set(step, lane, self.operand(step, 2, lane));
                    }
                    continue;
                }
            }
            let position = match shape.spread {
                Spread::Consecutive => lane,
                Spread::Packed => active,
                Spread::Scattered => 0,
            };
            active += 1;
            let base = aligned(self.operand(step, address, lane), shape.align)?;
            let pointer = self.memory.advance(base, u64::from(position) * value.bytes());
            if shape.writes {
                self.store(step, pointer, value, self.operand(step, 0, lane))?;
            } else {
                let loaded = self.load(step, pointer, value)?;
                self.set(step, lane, loaded);
            }
        }
        Ok(())
    }

    fn transfer_aggregate(&mut self, step: &Step, base: Lane, value: Slot, writes: bool) -> Result<(), Stop> {
        let aggregate = &self.code().aggregates[&value.at];
        if writes {
            // A store leaves the padding undefined.
            self.set_bytes(step, base, aggregate.size, Lane::POISON)?;
        }
        for &(scalar, offset) in &aggregate.scalars {
            let pointer = self.memory.advance(base, offset.ok_or(Stop::Unsupported)?);
            if writes {
                self.store(step, pointer, scalar, self.frame.registers[scalar.at as usize])?;
            } else {
                self.frame.registers[scalar.at as usize] = self.load(step, pointer, scalar)?;
            }
        }
        Ok(())
    }

    pub(super) fn set_bytes(&mut self, step: &Step, base: Lane, size: u64, byte: Lane) -> Result<(), Stop> {
        self.burn(size)?;
        for offset in 0..size {
            self.store(step, self.memory.advance(aligned(base, 1)?, offset), Slot::BYTE, byte)?;
        }
        Ok(())
    }

    pub(super) fn load(&mut self, step: &Step, pointer: Lane, slot: Slot) -> Result<Lane, Stop> {
        self.audit(step, pointer, slot, false)?;
        let range = step.range.as_deref().copied();
        let reader = self.callers.is_empty().then_some(step.inst);
        self.memory.load(pointer, slot.ty, reader, range)
    }

    pub(super) fn store(&mut self, step: &Step, pointer: Lane, slot: Slot, value: Lane) -> Result<(), Stop> {
        self.audit(step, pointer, slot, true)?;
        let is_open = is_float(slot.ty) && self.floats.is_open(slot.ty, value);
        self.memory.store(pointer, slot.ty, value, is_open)
    }

    #[inline]
    fn audit(&mut self, step: &Step, pointer: Lane, slot: Slot, writes: bool) -> Result<(), Stop> {
        if self.promises.is_none() {
            return Ok(());
        }
        let touch = Touch::new(pointer.origin, self.meta(step.inst), writes);
        let bytes = pointer.address()..pointer.address().saturating_add(slot.bytes());
        self.promises.as_mut().map_or(Ok(()), |promises| promises.touch(&self.memory.origins, bytes, touch))
    }

    fn reads_ahead(&self, step: &Step) -> bool {
        self.operand(step, 0, 0).marks.contains(Marks::HIDDEN) && !self.memory.is_growing()
    }

    /// A volatile load through a hidden address: lanes outside the object are poison, if their page is safe.
    fn read_ahead(&mut self, step: &Step, align: u32) -> Result<(), Stop> {
        let (base, slot) = (aligned(self.operand(step, 0, 0), align)?, step.result);
        if slot.lanes > 1 && slot.width % 8 != 0 {
            return Err(Stop::Unsupported);
        }
        if !self.memory.is_mapped(base, u64::from(slot.lanes) * slot.bytes()) {
            return Err(Undefined::PageFault.into());
        }
        for lane in 0..slot.lanes {
            let pointer = self.memory.advance(base, u64::from(lane) * slot.bytes());
            let value = match self.memory.load(pointer, slot.ty, None, None) {
                Err(Stop::Undefined(Undefined::OutOfBounds)) => Lane::POISON,
                value => value?,
            };
            self.set(step, lane, value);
        }
        Ok(())
    }
}

pub(super) fn aligned(pointer: Lane, align: u32) -> Result<Lane, Undefined> {
    if pointer.is_poison() {
        Err(Undefined::PoisonAddress)
    } else if pointer.address() & u64::from(align.max(1) - 1) != 0 {
        Err(Undefined::Misaligned)
    } else {
        Ok(pointer)
    }
}
