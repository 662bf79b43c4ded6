//! Calls of unknown functions. The old run invents what each does, and records it. The new run must make the same
//! calls in the same order, and is given the same answers.

use lanefold_ir::{MemoryUse, Scalar, Text};

use super::Machine;
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, Lanes, fit};
use crate::memory::Content;
use crate::program::{Step, Unknown};
use crate::random::Random;

/// One call of an unknown function.
pub(crate) struct Event {
    pub(crate) callee: Text,
    pub(crate) arguments: Vec<(Scalar, Lane)>,
    /// The objects that it read and then overwrote.
    clobbered: Vec<usize>,
    /// Its result, or how it ended the run.
    result: Result<Lanes, Stop>,
}

impl Machine<'_, '_> {
    pub(super) fn event(&mut self, unknown: &Unknown, step: &Step) -> Result<(), Stop> {
        let scalars = step.operands[..step.arity].iter().flat_map(|&slot| self.code().scalars(slot));
        let arguments = scalars.map(|slot| (slot.ty, self.frame.registers[slot.at as usize])).collect();
        let (clobbered, result) = match self.script.map(|script| script.get(self.events.len())) {
            None => self.invent_effects(unknown, step)?,
            Some(Some(old)) if old.callee == unknown.name => (old.clobbered.clone(), old.result.clone()),
            Some(_) => (Vec::new(), Err(Stop::StrayCall)),
        };
        for &object in &clobbered {
            self.memory.clobber(object)?;
        }
        self.events.push(Event {
            callee: unknown.name.clone(),
            arguments,
            clobbered,
            result: result.clone(),
        });
        let result = result?;
        if !unknown.returns {
            return Err(Undefined::NoReturn.into());
        }
        if result.len() != self.code().scalars(step.result).count() {
            return Err(Stop::Unsupported);
        }
        self.set_all(step, &result);
        Ok(())
    }

    fn invent_effects(
        &mut self,
        unknown: &Unknown,
        step: &Step,
    ) -> Result<(Vec<usize>, Result<Lanes, Stop>), Stop> {
        let source = self.memory.source.ok_or(Stop::Unsupported)?;
        self.burn(self.memory.object_count() as u64)?;
        let pointers: Vec<Lane> =
            unknown.open.iter().map(|&operand| self.operand(step, operand, 0)).collect();
        let clobbered = match unknown.memory {
            MemoryUse::Any => self.memory.within_reach(&pointers, true),
            MemoryUse::Arguments => self.memory.within_reach(&pointers, false),
            _ => Vec::new(),
        };
        if !unknown.returns {
            return Ok((clobbered, Err(Stop::Halt { unwinds: unknown.unwinds })));
        }
        if let Some(operand) = unknown.returned {
            return Ok((clobbered, Ok(self.lanes(step, operand))));
        }
        let mut keys = Random::new(self.events.len() as u64);
        let mut result = Lanes::new();
        for slot in self.code().scalars(step.result) {
            let range = step.range.as_deref().copied();
            result.push(match slot.ty {
                Scalar::Ptr if unknown.may_give_null && source.is_rare(keys.bits()) => Lane::new(0),
                Scalar::Ptr => {
                    let pointer = self.memory.add(0, None, Content::Invented)?;
                    self.memory.make_private(pointer);
                    pointer
                }
                ty => Lane::new(fit(source.scalar(ty, keys.bits()).bits, range)),
            });
        }
        Ok((clobbered, Ok(result)))
    }
}
