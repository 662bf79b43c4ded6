//! Compares what two runs did: their calls, their results and the memory that they left.

use itertools::{EitherOrBoth, Itertools};
use lanefold_ir::Scalar;

use crate::error::Stop;
use crate::lane::{Lane, Lanes, is_float};
use crate::machine::Machine;
use crate::memory::Slice;

/// A difference, before it is put into words.
pub(super) enum Finding {
    /// The calls of unknown functions differ at this position.
    Call(usize),
    Result(Lanes, Lanes),
    Memory(Slice),
    Stop(Stop),
}

/// A finished run. If it is the old one, it returned or halted.
pub(super) struct Run<'a> {
    pub(super) machine: Machine<'a, 'a>,
    pub(super) end: Result<Lanes, Stop>,
}

/// The first way in which `new` does not refine `old`, whose result has scalars of these types.
pub(super) fn compare(old: &Run, new: &Run, result: &[Scalar]) -> Option<Finding> {
    let refines = |ty: Scalar, before: Lane, after: Lane| {
        let is_equal = if is_float(ty) {
            old.machine.floats.allows(ty, before, after)
        } else {
            before.bits == after.bits
        };
        before.is_poison() || !after.is_poison() && is_equal
    };
    for (position, calls) in old.machine.events.iter().zip_longest(&new.machine.events).enumerate() {
        let agrees = match calls {
            EitherOrBoth::Both(before, after) => {
                let mut arguments = before.arguments.iter().zip(&after.arguments);
                before.callee == after.callee
                    && before.arguments.len() == after.arguments.len()
                    && arguments.all(|(&(ty, x), &(other, y))| ty == other && refines(ty, x, y))
            }
            // Whatever stopped the new run is the cause of the missing call.
            EitherOrBoth::Left(_) => new.end.is_err(),
            EitherOrBoth::Right(_) => false,
        };
        if !agrees {
            return Some(Finding::Call(position));
        }
    }
    let is_end_seen = match (&old.end, &new.end) {
        (Ok(before), Ok(after)) => {
            if !result.iter().zip(before).zip(after).all(|((&ty, &x), &y)| refines(ty, x, y)) {
                return Some(Finding::Result(before.clone(), after.clone()));
            }
            true
        }
        (_, &Err(Stop::Halt { unwinds })) => unwinds,
        (_, &Err(stop)) => return Some(Finding::Stop(stop)),
        (Err(_), Ok(_)) => unreachable!("the new run halts at the call at which the old one did"),
    };
    let (before, after) = (&old.machine.memory, &new.machine.memory);
    let differs = |&Slice { location, ty }: &Slice| {
        let lanes = before.peek(location, ty).zip(after.peek(location, ty));
        !lanes.is_some_and(|(x, y)| refines(ty, x, y))
    };
    before
        .mismatches(after, is_end_seen)
        .filter(differs)
        .min_by_key(|slice| slice.location)
        .map(Finding::Memory)
}
