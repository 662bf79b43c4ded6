//! Runs the old and the new function on one input, and compares what they did.

use cranelift_entity::SecondaryMap;
use lanefold_ir::{BinaryOp, Block, Flags, FunctionId, InstData, Intrinsic, Module, Op, Reduce, Scalar};

use super::Checker;
use super::report::Report;
use crate::error::{RunError, Stop};
use crate::input::{Input, Profile, Recipe};
use crate::lane::{Lane, is_float};
use crate::machine::{Floats, Lanes, Machine};
use crate::memory::{InPlace, Layout, Promises, Slice, Symbols};
use crate::program::{Choice, Program};
use crate::verdict::Difference;

/// What one input showed.
pub(super) enum Trial {
    /// The functions agree. This holds how often each block of the new one ran.
    Agrees(SecondaryMap<Block, u64>),
    Differs(Box<Difference>),
    /// Nothing, and perhaps why.
    Skipped(Option<RunError>),
}

/// A difference, before it is put into words.
pub(super) enum Finding {
    Result(Lanes, Lanes),
    Memory(Slice),
    Stop(Stop),
}

/// The two functions, decoded once for all inputs.
pub(super) struct Pair<'a> {
    pub(super) old: Program<'a>,
    new: Program<'a>,
    pub(super) profile: &'a Profile,
    pub(super) symbols: Symbols,
    floats: Floats,
    /// The fuel that it takes to run each block of the old function once.
    pub(super) size: u64,
    /// Whether there is float arithmetic, and all of it may be reassociated.
    pub(super) wants_exact_floats: bool,
    reads_ahead: bool,
    /// Whether the new function has a `noalias` parameter that the old one lacks.
    promises_more: bool,
}

impl<'a> Pair<'a> {
    pub(super) fn new(
        checker: &Checker,
        profile: &'a Profile,
        (old_module, old_fn): (&'a Module, FunctionId),
        (new_module, new_fn): (&'a Module, FunctionId),
    ) -> Self {
        let mut symbols = Symbols::new(Layout::of(old_module), false);
        let old = Program::new(old_module, old_fn, Choice::Poison, &mut symbols);
        let new = Program::new(new_module, new_fn, Choice::Arbitrary, &mut symbols);
        let reassociate = checker.reassociate
            || old.insts().any(|data| old_module.loop_hints(&data.meta).allows_reordering());
        let is_relaxed = |data: &InstData| reassociate || data.flags.contains(Flags::REASSOC);
        let bound_errors = old.insts().any(|data| rounds(data) && is_relaxed(data));
        let (Checker { fuse, .. }, before, after) = (*checker, &old_module[old_fn], &new_module[new_fn]);
        let loose_zeros =
            old.codes.iter().flat_map(|code| &code.steps).any(|step| step.flags.contains(Flags::NSZ));
        let reads_ahead = new.insts().any(|data| data.op == Op::HideAddress);
        Pair {
            floats: Floats { fuse, reassociate, bound_errors, loose_zeros, ..Floats::default() },
            size: old.size(),
            wants_exact_floats: bound_errors && old.insts().filter(|data| rounds(data)).all(is_relaxed),
            reads_ahead,
            promises_more: before.args().any(|arg| after[arg].noalias && !before[arg].noalias),
            old,
            new,
            profile,
            symbols,
        }
    }

    /// Tries one input, and gives the fuel that the old function spent too. Unless it should `explain`, only a
    /// lack of fuel is given as the reason for a skip.
    pub(super) fn try_input(&self, recipe: Recipe, fuel: u64, explain: bool) -> (Trial, u64) {
        let Ok(input) = self.input(recipe, fuel) else {
            return (Trial::Skipped(Some(RunError::MemoryLimit)), 0);
        };
        let skip = |stop: Stop, machine: &Machine| {
            Trial::Skipped((explain || stop == Stop::OutOfFuel).then(|| stop.at(machine.last_instruction())))
        };
        let mut old = Machine::new(&self.old, input.memory(), self.floats, fuel);
        if input.twins.is_some() {
            old.promises = Some(self.promises(&input));
        }
        let expected = old.run(&input.arguments);
        let spent = fuel - old.fuel;
        let expected = match expected {
            Ok(expected) => expected,
            Err(stop) => return (skip(stop, &old), spent),
        };

        // One iteration of the old function may stand for a whole masked pass of the new.
        let growth = (4 * self.new.size() / self.size.max(1)).max(64);
        let allowance = (spent + self.new.size()).saturating_mul(growth).saturating_add(100_000);
        let mut new = Machine::new(&self.new, old.memory.rewound(), self.floats, allowance);
        new.promises = (self.promises_more && input.overlaps).then(|| Promises::new(None));
        let finding = match new.run(&input.arguments) {
            Ok(result) => self.compare(&old, expected, &new, result),
            Err(stop @ (Stop::Unsupported | Stop::MemoryLimit)) => return (skip(stop, &new), spent),
            Err(stop) => Some(Finding::Stop(stop)),
        };
        let Some(finding) = finding else { return (Trial::Agrees(new.visits), spent) };
        if old.floats.excuses(&new.floats) || old.memory.saw_open_bits() {
            return (Trial::Skipped(None), spent);
        }

        // Only now is it worth asking whether the input keeps the old function's promises about aliasing.
        let mut audited = Machine::new(&self.old, input.memory(), self.floats, fuel);
        audited.promises = Some(self.promises(&input));
        let trial = match audited.run(&input.arguments) {
            Ok(_) => Trial::Differs(Box::new(Report::new(self, &input, &old, &new).describe(finding))),
            Err(stop) => skip(stop, &audited),
        };
        (trial, spent)
    }

    /// What the old function promises about aliasing on this input.
    fn promises(&self, input: &Input) -> Promises<'a> {
        let mut promises = Promises::new(Some(self.old.module));
        promises.in_place = input.twins.map(InPlace::new);
        promises
    }

    fn input(&self, recipe: Recipe, fuel: u64) -> Result<Input<'a>, Stop> {
        let make =
            |earlier| Input::new(self.old.codes[0].function, self.profile, &self.symbols, recipe, earlier);
        let input = make(None)?;
        if self.reads_ahead && recipe.hugs_pages() {
            // Only a run tells where the objects end.
            let mut probe = Machine::new(&self.old, input.memory(), self.floats, fuel);
            if probe.run(&input.arguments).is_ok() {
                return Input::new(
                    self.old.codes[0].function,
                    self.profile,
                    &self.symbols,
                    recipe,
                    Some(&probe.memory),
                );
            }
        }
        Ok(input)
    }

    fn compare(&self, old: &Machine, expected: Lanes, new: &Machine, result: Lanes) -> Option<Finding> {
        let refines = |ty: Scalar, before: Lane, after: Lane| {
            let is_equal = || {
                if is_float(ty) { old.floats.allows(ty, before, after) } else { before.bits == after.bits }
            };
            before.is_poison() || !after.is_poison() && is_equal()
        };
        if let Some(ty) = self.old.codes[0].function.result().scalar()
            && !expected.iter().zip(&result).all(|(&before, &after)| refines(ty, before, after))
        {
            return Some(Finding::Result(expected, result));
        }
        let differs = |&Slice { address, ty }: &Slice| {
            let lanes = old.memory.peek(address, ty).zip(new.memory.peek(address, ty));
            !lanes.is_some_and(|(before, after)| refines(ty, before, after))
        };
        old.memory
            .mismatches(&new.memory)
            .filter(differs)
            .min_by_key(|slice| slice.address)
            .map(Finding::Memory)
    }
}

/// Whether an instruction is float arithmetic whose order matters.
fn rounds(data: &InstData) -> bool {
    matches!(
        data.op,
        Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv)
            | Op::Intrinsic(Intrinsic::Fma | Intrinsic::FMulAdd)
            | Op::Reduce(Reduce::FAdd | Reduce::FMul)
    )
}
