//! The checker. The new function refines the old if, on each input where the old is defined, the new is defined,
//! gives the same result and memory, and writes only bytes that the old wrote. Any value refines poison.
//!
//! A difference is reported only if no freedom that LLVM gives could explain it. Otherwise the input is skipped.

mod report;
mod trial;

use lanefold_ir::{Cfg, Function, FunctionId, Module, Scalar};

use self::trial::{Pair, Trial};
use crate::error::RunError;
use crate::input::{Profile, Search};
use crate::loops::{self, AddedLoop, Loop, MAX_STEP};
use crate::memory::Layout;
use crate::verdict::{Coverage, Doubt, Verdict};

/// Checks that a new function refines an old one, on inputs that it makes itself.
///
/// ```
/// use lanefold_check::{Checker, Verdict};
/// use lanefold_ir::Module;
///
/// let twice = |how| Module::parse(format!("define i8 @f(i8 %x) {{\n %y = {how}\n ret i8 %y\n}}"));
/// let (plain, flagged) = (twice("add i8 %x, %x")?, twice("shl nsw i8 %x, 1")?);
/// let f = plain.find_function(b"f").unwrap();
/// assert!(Checker::new().check(&flagged, f, &plain, f).is_pass());
/// assert!(matches!(Checker::new().check(&plain, f, &flagged, f), Verdict::Differs(_)));
/// # Ok::<(), lanefold_ir::ParseError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    step: Option<u32>,
    inputs: u32,
    seed: u64,
    fuel: u64,
    reassociate: bool,
    fuse: bool,
    in_place: bool,
}

impl Default for Checker {
    fn default() -> Checker {
        Checker {
            step: None,
            inputs: 256,
            seed: 0,
            fuel: 4_000_000,
            reassociate: false,
            fuse: false,
            in_place: false,
        }
    }
}

impl Checker {
    /// A checker with the default settings.
    pub fn new() -> Checker {
        Checker::default()
    }

    /// VF×UF: trip counts and overlaps are chosen around its multiples. By default it is inferred from the
    /// new function's loops.
    #[must_use]
    pub fn step(self, step: u32) -> Checker {
        Checker { step: Some(step), ..self }
    }

    /// How many inputs to compare. More are tried while a new loop has not been entered. The default is 256.
    #[must_use]
    pub fn inputs(self, inputs: u32) -> Checker {
        Checker { inputs, ..self }
    }

    /// The seed that decides the inputs.
    #[must_use]
    pub fn seed(self, seed: u64) -> Checker {
        Checker { seed, ..self }
    }

    /// The most instructions that the old function may run on one input, where each lane counts as one. No
    /// further input is tried once it has run twice that many in all. The default is four million.
    #[must_use]
    pub fn fuel(self, fuel: u64) -> Checker {
        Checker { fuel, ..self }
    }

    /// Whether float arithmetic may be reassociated even without `reassoc`.
    #[must_use]
    pub fn reassociate(self, reassociate: bool) -> Checker {
        Checker { reassociate, ..self }
    }

    /// Whether `llvm.fmuladd` rounds once, on both sides. By default it rounds twice.
    #[must_use]
    pub fn fuse(self, fuse: bool) -> Checker {
        Checker { fuse, ..self }
    }

    /// Whether some inputs pass one address for both an output array and an input array, although one is `noalias`.
    /// Such an input counts only if the old function is element-wise on it: whatever it writes through one pointer,
    /// it reads through the other only earlier in the same iteration.
    #[must_use]
    pub fn in_place(self, in_place: bool) -> Checker {
        Checker { in_place, ..self }
    }

    /// Checks that `new_fn` refines `old_fn`. The globals of the two modules correspond by name.
    pub fn check(&self, old: &Module, old_fn: FunctionId, new: &Module, new_fn: FunctionId) -> Verdict {
        let (before, after) = (&old[old_fn], &new[new_fn]);
        if Layout::of(old) != Layout::of(new) || !signature(before).eq(signature(after)) {
            return Verdict::Inconclusive(Doubt::Incomparable);
        }
        let cfg = Cfg::new(before);
        let old_loops = Loop::all(before, &cfg);
        let profile = Profile::new(before, &cfg, &old_loops);
        let added = loops::added(before, &old_loops, after);
        let pair = Pair::new(self, &profile, (old, old_fn), (new, new_fn));
        let step = self.step.map(u64::from).or(added.iter().map(|found| found.step).max()).unwrap_or(4);
        let mut search =
            Search::new(&profile, self.seed, step.clamp(1, MAX_STEP), pair.wants_exact_floats, self.in_place);

        let mut tally = Tally::new(&added);
        // Most runs that last far longer than their trip count never end, so fuel is granted only as needed.
        let (mut patience, mut starved, mut budget) = (1u64, 0, self.fuel.saturating_mul(2));
        while budget > 0 && tally.wants_more(self.inputs) {
            let recipe = search.next();
            let fuel =
                (4 * recipe.count + 300).saturating_mul(pair.size).saturating_mul(patience).min(self.fuel);
            let (trial, spent) = pair.try_input(recipe, fuel, tally.obstacle.is_none());
            budget = budget.saturating_sub(spent.max(1));
            match trial {
                Trial::Differs(difference) => return Verdict::Differs(difference),
                Trial::Agrees(visits) => {
                    if tally.count(|found| visits[found.header] > 0) {
                        search.reward(recipe);
                    }
                }
                Trial::Skipped(obstacle) => {
                    starved += u32::from(obstacle == Some(RunError::OutOfFuel));
                    if starved > tally.coverage.inputs / 2 && tally.is_unsatisfied() {
                        (patience, starved) = (patience.saturating_mul(4), 0);
                    }
                    tally.coverage.skipped += 1;
                    tally.obstacle = tally.obstacle.or(obstacle);
                }
            }
        }
        match tally.missed() {
            _ if tally.coverage.inputs == 0 => Verdict::Inconclusive(Doubt::NoDefinedInput(tally.obstacle)),
            Some(missed) => {
                let header = new.display_block(after, missed.header);
                Verdict::Inconclusive(Doubt::LoopNotEntered { header, obstacle: tally.obstacle })
            }
            None => Verdict::Pass(tally.coverage),
        }
    }
}

/// The shapes of a function's result and parameters, in terms that two modules share.
fn signature(function: &Function) -> impl Iterator<Item = (Option<Scalar>, u32)> {
    let types = function.args().map(|arg| function[arg].ty).chain([function.result()]);
    types.map(|ty| (ty.scalar(), ty.lanes()))
}

/// What the inputs have covered so far.
struct Tally {
    coverage: Coverage,
    /// Each new loop, and whether it ran.
    loops: Vec<(AddedLoop, bool)>,
    obstacle: Option<RunError>,
}

impl Tally {
    fn new(added: &[AddedLoop]) -> Tally {
        let coverage = Coverage { new_loops: added.len() as u32, ..Coverage::default() };
        Tally { coverage, loops: added.iter().map(|&found| (found, false)).collect(), obstacle: None }
    }

    /// Counts an input that agreed, and says whether it entered one of the widest loops.
    fn count(&mut self, ran: impl Fn(&AddedLoop) -> bool) -> bool {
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
    fn missed(&self) -> Option<AddedLoop> {
        self.loops.iter().find(|(found, has_run)| found.is_widest && !has_run).map(|&(found, _)| found)
    }

    fn is_unsatisfied(&self) -> bool {
        self.coverage.inputs == 0 || self.missed().is_some()
    }

    fn wants_more(&self, inputs: u32) -> bool {
        let Coverage { inputs: agreed, entered, skipped, new_loops, .. } = self.coverage;
        let attempts = u64::from(agreed) + u64::from(skipped);
        if self.is_unsatisfied() {
            attempts < 4 * u64::from(inputs) + 64
        } else {
            attempts < 3 * u64::from(inputs) && (agreed < inputs || new_loops > 0 && entered < inputs / 4)
        }
    }
}
