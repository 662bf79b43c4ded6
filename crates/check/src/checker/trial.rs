//! Runs the old and the new function on one input.

use cranelift_entity::SecondaryMap;
use lanefold_ir::Block;

use super::compare::{Finding, Run, compare};
use super::pair::Pair;
use super::report::Report;
use crate::error::{RunError, Stop};
use crate::input::{Input, Recipe};
use crate::machine::{Floats, Machine};
use crate::memory::{InPlace, Promises};
use crate::verdict::Difference;

/// The most times that the old run may choose how to treat a signalling NaN, for all its choices to be tried.
const MAX_PICKS: u32 = 4;

/// What one input showed.
pub(super) enum Trial {
    /// The functions agree. This holds how often each block of the new one ran.
    Agrees(SecondaryMap<Block, u64>),
    Differs(Box<Difference>),
    /// The old function is defined, but what the new one does is beyond the interpreter.
    Unknown(RunError),
    /// A run stopped early. This may hold the stop in words too.
    Stopped(Stop, Option<RunError>),
    /// The functions differ in a way that floats can explain.
    Excused,
}

/// Tries one input, and gives the fuel that the old function spent too. A stop is put into words only if it should
/// `explain`.
pub(super) fn try_input(pair: &Pair, recipe: Recipe, fuel: u64, explain: bool) -> (Trial, u64) {
    let Ok(input) = make_input(pair, recipe, fuel) else {
        return (Trial::Stopped(Stop::MemoryLimit, Some(RunError::MemoryLimit)), 0);
    };
    let (first, spent) = try_choice(pair, &input, fuel, explain, 0);
    if !matches!(first, Trial::Differs(_)) {
        return (first, spent);
    }
    // The new function need only match one of the ways in which the old one may treat signalling NaNs.
    let picks = if pair.profile.minds_signalling { MAX_PICKS } else { 0 };
    for quiet_picks in 1..1 << picks {
        let (trial, _) = try_choice(pair, &input, fuel, explain, quiet_picks);
        if !matches!(trial, Trial::Differs(_)) {
            return (trial, spent);
        }
    }
    (first, spent)
}

fn try_choice(pair: &Pair, input: &Input, fuel: u64, explain: bool, quiet_picks: u32) -> (Trial, u64) {
    let floats = Floats { quiet_picks, ..pair.floats };
    let stopped = |stop: Stop, machine: &Machine| {
        Trial::Stopped(stop, explain.then(|| stop.at(machine.last_instruction())))
    };
    let old = run_old(pair, input, floats, fuel, input.twins.is_some());
    let spent = fuel - old.machine.fuel;
    if let Some(stop) = failure(&old) {
        return (stopped(stop, &old.machine), spent);
    }

    // One iteration of an old loop may stand for a whole masked pass of the new function.
    let growth = (4 * pair.new.size() / pair.smallest_loop.max(1)).max(64);
    let allowance = (spent + pair.new.size()).saturating_mul(growth).saturating_add(100_000);
    let mut machine = Machine::new(&pair.new, old.machine.memory.rewound(), pair.floats, allowance);
    machine.promises = (pair.promises_more && input.overlaps).then(|| Promises::new(None));
    machine.script = Some(&old.machine.events);
    let new = Run { end: machine.run(&input.arguments), machine };
    let Some(finding) = compare(&old, &new, &pair.profile.result) else {
        return (Trial::Agrees(new.machine.visits), spent);
    };
    if old.machine.floats.signalling_picks > MAX_PICKS
        || old.machine.floats.excuses(&new.machine.floats)
        || old.machine.memory.saw_open_bits()
    {
        return (Trial::Excused, spent);
    }

    // Only now is it worth asking whether the input keeps the old function's promises about aliasing.
    let audited = run_old(pair, input, floats, fuel, true);
    let trial = match (failure(&audited), finding) {
        (Some(stop), _) => stopped(stop, &audited.machine),
        (None, Finding::Stop(stop @ Stop::MemoryLimit)) => stopped(stop, &new.machine),
        (None, Finding::Stop(stop @ Stop::Unsupported)) => {
            Trial::Unknown(stop.at(new.machine.last_instruction()))
        }
        (None, Finding::Call(position)) if may_mistake_buffers(&old.machine, &new.machine, position) => {
            Trial::Unknown(Stop::Unsupported.at(new.machine.last_instruction()))
        }
        (None, finding) => {
            Trial::Differs(Box::new(Report::new(pair, input, &old.machine, &new.machine).describe(finding)))
        }
    };
    (trial, spent)
}

/// Runs the old function, and holds it to its promises about aliasing if it `is_audited`.
fn run_old<'a>(pair: &'a Pair, input: &'a Input, floats: Floats, fuel: u64, is_audited: bool) -> Run<'a> {
    let mut machine = Machine::new(&pair.old, input.memory(), floats, fuel);
    if is_audited {
        let mut promises = Promises::new(Some(pair.old.module));
        promises.in_place = input.twins.map(InPlace::new);
        machine.promises = Some(promises);
    }
    Run { end: machine.run(&input.arguments), machine }
}

/// Why a run of the old function is no standard to hold the new one to, if it is not.
fn failure(run: &Run) -> Option<Stop> {
    match run.end {
        Ok(_) | Err(Stop::Halt { .. }) => None,
        Err(stop) => Some(stop),
    }
}

/// Whether a call may differ only in where the stack objects lie. Those of two runs correspond by size and order, which
/// is a guess if the new function has more.
fn may_mistake_buffers(old: &Machine, new: &Machine, position: usize) -> bool {
    let (Some(before), Some(after)) = (old.events.get(position), new.events.get(position)) else {
        return false;
    };
    let mut arguments = before.arguments.iter().zip(&after.arguments);
    new.memory.object_count() > old.memory.object_count()
        && arguments.any(|(&(_, x), &(_, y))| {
            let objects = [old.memory.origins.object(x.origin), new.memory.origins.object(y.origin)];
            old.memory.is_on_stack(x) && new.memory.is_on_stack(y) && objects[0] != objects[1]
        })
}

fn make_input<'a>(pair: &Pair<'a>, recipe: Recipe, fuel: u64) -> Result<Input<'a>, Stop> {
    let function = pair.old.codes[0].function;
    let input = Input::new(function, pair.profile, &pair.symbols, recipe, None)?;
    if pair.reads_ahead && recipe.hugs_pages() {
        // Only a run tells where the objects end.
        let run = run_old(pair, &input, pair.floats, fuel, false);
        if failure(&run).is_none() {
            return Input::new(function, pair.profile, &pair.symbols, recipe, Some(&run.machine.memory));
        }
    }
    Ok(input)
}
