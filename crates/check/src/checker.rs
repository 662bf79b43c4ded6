//! The checker. The new function refines the old if, on each input where the old is defined, the new is defined,
//! makes the same calls, gives the same result and memory, and writes only bytes that the old wrote. Any value refines poison.
//!
//! A difference is reported only if no freedom that LLVM gives could explain it. Otherwise the input is skipped.

mod compare;
mod licence;
mod pair;
mod probes;
mod report;
mod tally;
mod trial;

use lanefold_ir::{Cfg, Flags, FunctionId, Module, Scalar};

use self::pair::Pair;
use self::tally::Tally;
use self::trial::{Trial, try_input};
use crate::error::Stop;
use crate::input::{Profile, Search, scalar_types};
use crate::loops::{self, AddedLoop, Loop, MAX_STEP};
use crate::machine::Floats;
use crate::memory::Layout;
use crate::verdict::{Coverage, Difference, Doubt, Verdict};

/// The inputs that are tried with each probe.
const INPUTS_PER_PROBE: usize = 8;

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
        if Layout::of(old) != Layout::of(new) || signature(old, old_fn) != signature(new, new_fn) {
            return Verdict::Inconclusive(Doubt::Incomparable);
        }
        let (before, after) = (&old[old_fn], &new[new_fn]);
        let cfg = Cfg::new(before);
        let old_loops = Loop::all(before, &cfg);
        let profile = Profile::new(old, old_fn, &cfg, &old_loops);
        let added = loops::added(before, &old_loops, after);
        let floats = Floats { fuse: self.fuse, reassociate: self.reassociate, ..Floats::default() };
        let pair = Pair::new(&profile, &old_loops, (old, old_fn), (new, new_fn), floats, false);
        let tally = match self.explore(&pair, &added) {
            Ok(tally) => tally,
            Err(difference) => return Verdict::Differs(difference),
        };
        let granted = if self.reassociate { Flags::REASSOC | Flags::NSZ } else { Flags::empty() };
        if let Some(mismatch) = licence::unearned(&pair.old, &pair.new, granted) {
            return Verdict::Differs(Box::new(Difference { arguments: Vec::new(), mismatch }));
        }
        if tally.is_unsatisfied() && tally.saw_false_promise && tally.unknown.is_none() {
            // The old function is undefined on these inputs, so a difference proves nothing, and the doubt stays.
            let lenient = Pair::new(&profile, &old_loops, (old, old_fn), (new, new_fn), floats, true);
            if let Ok(second) = self.explore(&lenient, &added)
                && !second.is_unsatisfied()
                && second.unknown.is_none()
            {
                return Verdict::Pass(Coverage { ignored_promises: true, ..second.coverage });
            }
        }
        let missed = tally.missed();
        let Tally { coverage, obstacle, unknown, .. } = tally;
        match (unknown, missed) {
            (Some(unknown), _) => Verdict::Inconclusive(Doubt::NewNotInterpreted(unknown)),
            _ if coverage.inputs == 0 => Verdict::Inconclusive(Doubt::NoDefinedInput(obstacle)),
            (None, Some(missed)) => {
                let header = new.display_block(after, missed.header);
                Verdict::Inconclusive(Doubt::LoopNotEntered { header, obstacle })
            }
            (None, None) => Verdict::Pass(coverage),
        }
    }

    /// Tries inputs until one shows a difference, or enough have agreed, or the fuel is spent.
    fn explore(&self, pair: &Pair, added: &[AddedLoop]) -> Result<Tally, Box<Difference>> {
        let step = self.step.map(u64::from).or(added.iter().map(|found| found.step).max()).unwrap_or(4);
        let step = step.clamp(1, MAX_STEP);
        let mut search = Search::new(pair.profile, self.seed, step, pair.wants_exact_floats, self.in_place);
        let mut tally = Tally::new(added);
        // Most runs that last far longer than their trip count never end, so fuel is granted only as needed.
        let mut patience = 1u64;
        let mut starved = 0;
        let mut longest = 0;
        let mut budget = self.fuel.saturating_mul(2);
        let inner_iterations = 4u64.saturating_pow(pair.profile.depth.saturating_sub(1));
        let fuel_for = |count: u64, patience: u64| {
            let iterations = (4 * count + 300).saturating_mul(inner_iterations);
            iterations.saturating_mul(pair.size).saturating_mul(patience).min(self.fuel)
        };
        while budget > 0 && tally.wants_more(self.inputs) {
            let recipe = search.next();
            let mut fuel = fuel_for(recipe.count, patience);
            // A bound at the end of its range often makes a nest endless, and one such run could spend half of all fuel.
            if recipe.is_at_edge && longest > 0 && pair.profile.depth > 1 {
                fuel = fuel.min(2 * longest);
            }
            let (trial, spent) = try_input(pair, recipe, fuel, tally.obstacle.is_none());
            budget = budget.saturating_sub(spent.max(1));
            tally.coverage.skipped += u32::from(!matches!(trial, Trial::Agrees(_)));
            match trial {
                Trial::Differs(difference) => return Err(difference),
                Trial::Agrees(visits) => {
                    longest = longest.max(spent);
                    if tally.count(|found| visits[found.header] > 0) {
                        search.reward(recipe);
                    }
                }
                Trial::Unknown(error) => tally.unknown = tally.unknown.or(Some(error)),
                Trial::Stopped(stop, obstacle) => {
                    starved += u32::from(stop == Stop::OutOfFuel);
                    if starved > tally.coverage.inputs / 2 && tally.is_unsatisfied() {
                        (patience, starved) = (patience.saturating_mul(4), 0);
                    }
                    tally.saw_false_promise |= stop.is_false_promise();
                    tally.obstacle = tally.obstacle.or(obstacle);
                }
                Trial::Excused => {}
            }
        }
        let mut budget = self.fuel;
        for &probe in pair.probes.iter().flat_map(|probe| std::iter::repeat_n(probe, INPUTS_PER_PROBE)) {
            let mut recipe = search.next();
            recipe.probe = Some(probe);
            let (trial, spent) = try_input(pair, recipe, fuel_for(recipe.count, patience).min(budget), false);
            if let Trial::Differs(difference) = trial {
                return Err(difference);
            }
            budget -= spent;
        }
        Ok(tally)
    }
}

/// The shapes of a function's parameters and result, in terms that two modules share.
fn signature(module: &Module, id: FunctionId) -> Vec<Vec<Scalar>> {
    let function = &module[id];
    let types = function.args().map(|arg| function[arg].ty).chain([function.result()]);
    types.map(|ty| scalar_types(module, ty)).collect()
}
