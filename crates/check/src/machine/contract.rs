//! What promises about a value mean. A false one makes poison, or is undefined behaviour.

use lanefold_ir::{Param, Promise};

use super::Machine;
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, float_class, is_float, is_in_range};
use crate::program::Slot;

impl Machine<'_, '_> {
    /// Holds the value in `slot` to its promises.
    pub(super) fn hold(&mut self, slot: Slot, promises: &[Promise]) -> Result<(), Stop> {
        if promises.is_empty() {
            return Ok(());
        }
        for scalar in self.code().scalars(slot) {
            let mut lane = self.frame.registers[scalar.at as usize];
            for promise in promises {
                lane = lane.poison_if(match *promise {
                    Promise::NonNull => lane.bits == 0,
                    Promise::Align(align) => !lane.address().is_multiple_of(align.into()),
                    Promise::Range(ref ranges) => !ranges.iter().any(|&range| is_in_range(lane.bits, range)),
                    Promise::NoFpClass(mask) => {
                        is_float(scalar.ty) && mask >> float_class(scalar.ty, lane) & 1 != 0
                    }
                    _ => false,
                });
            }
            // Poison comes first, whatever the order of the attributes.
            for promise in promises {
                match *promise {
                    Promise::NoUndef if lane.is_poison() => return Err(Undefined::NoUndef.into()),
                    Promise::DereferenceableOrNull(_) if lane.bits == 0 && !lane.is_poison() => {}
                    Promise::Dereferenceable(size) | Promise::DereferenceableOrNull(size) => {
                        let end = lane.address().saturating_add(size);
                        if lane.is_poison() || !self.memory.spans(lane.origin, lane.address(), end) {
                            return Err(Undefined::OutOfBounds.into());
                        }
                    }
                    _ => {}
                }
            }
            self.frame.registers[scalar.at as usize] = lane;
        }
        Ok(())
    }

    /// What the callee sees of one lane of an argument, given `readonly` and `noalias`.
    pub(super) fn pass(&mut self, param: &Param, mut lane: Lane) -> Result<Lane, Stop> {
        if !param.ty.is_ptr() {
            return Ok(lane);
        }
        let is_readonly = param.readonly && !self.program.rules.is_lenient;
        if is_readonly || param.noalias && self.promises.is_some() {
            lane.origin = self.memory.origins.derive(lane.origin, is_readonly)?;
        }
        if param.noalias {
            self.memory.make_private(lane);
            if let Some(promises) = &mut self.promises {
                promises.restrict(lane.origin, self.callers.len());
            }
        }
        Ok(lane)
    }
}
