//! Counts what the inputs have covered, and decides when there have been enough.

use crate::error::RunError;
use crate::loops::AddedLoop;
use crate::verdict::Coverage;

/// What the inputs have covered so far.
pub(super) struct Tally {
    pub(super) coverage: Coverage,
    /// Each new loop, and whether it ran.
    loops: Vec<(AddedLoop, bool)>,
    /// Why the first input that was skipped could not be compared.
    pub(super) obstacle: Option<RunError>,
    /// What the new function reached, where the old one returned, that the interpreter has no meaning for.
    pub(super) unknown: Option<RunError>,
    /// Whether the old function was undefined on some input because one of its promises was false.
    pub(super) saw_false_promise: bool,
}

impl Tally {
    pub(super) fn new(added: &[AddedLoop]) -> Tally {
        let coverage = Coverage { new_loops: added.len() as u32, ..Coverage::default() };
        Tally {
            coverage,
            loops: added.iter().map(|&found| (found, false)).collect(),
            obstacle: None,
            unknown: None,
            saw_false_promise: false,
        }
    }

    /// Counts an input that agreed, and says whether it entered one of the widest loops.
    pub(super) fn count(&mut self, ran: impl Fn(&AddedLoop) -> bool) -> bool {
        let mut entered = false;
        for (found, has_run) in self.loops.iter_mut().filter(|(found, _)| ran(found)) {
            self.coverage.new_loops_run += u32::from(!std::mem::replace(has_run, true));
            entered |= found.is_widest;
        }
        self.coverage.inputs += 1;
        self.coverage.entered += u32::from(entered);
        entered || self.loops.is_empty()
    }

    /// A loop that must run and has not.
    pub(super) fn missed(&self) -> Option<AddedLoop> {
        self.loops.iter().find(|(found, has_run)| found.is_widest && !has_run).map(|&(found, _)| found)
    }

    pub(super) fn is_unsatisfied(&self) -> bool {
        self.coverage.inputs == 0 || self.missed().is_some()
    }

    pub(super) fn wants_more(&self, inputs: u32) -> bool {
        let Coverage { inputs: agreed, entered, skipped, new_loops, .. } = self.coverage;
        let attempts = u64::from(agreed) + u64::from(skipped);
        if self.is_unsatisfied() {
            attempts < 4 * u64::from(inputs) + 64
        } else {
            attempts < 3 * u64::from(inputs) && (agreed < inputs || new_loops > 0 && entered < inputs / 4)
        }
    }
}
