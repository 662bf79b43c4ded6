//! Gives a loop a copy for each small number that a run-time stride or distance is likely to be.
//!
//! ```text
//! for i in 0..n:                     if step == 3:    the loop, with 3 for `step`
//!   out[0] = r; out[1] = g     =>    elif step == 4:  the loop, with 4 for `step`
//!   out[2] = b; out += step          else:            the loop as it was
//! ```
//!
//! With a constant stride the fields are an interleave group. With a constant distance, as in
//! `row[i] = f(row[i - distance])`, that many iterations run side by side. Any guess is right, since it is checked; the
//! rules here only keep unlikely copies out.

use std::ops::RangeInclusive;

use itertools::Itertools;
use lanefold_analysis::{Affine, Evolution, Exprs};
use lanefold_ir::IntPredicate::{Eq, Ne};
use lanefold_ir::{Inst, Int, Op, Value};

use crate::{Original, Proposal, Rewrite, dag};

/// The channels of a pixel or a sample.
const CHANNELS: RangeInclusive<i128> = 2..=4;
/// Two lanes do not pay for the moves in and out of a vector.
const LEAST_DISTANCE: i128 = 3;
/// A shorter loop is more likely to walk down a block, by the length of a row.
const LEAST_TRIP_COUNT: u128 = 33;
/// The most accesses that are compared in pairs.
const MAX_ACCESSES: usize = 64;
/// The most dominators that are searched for a test of the value.
const MAX_TESTS: usize = 16;

pub(crate) struct GuessSmallNumbers;

impl Rewrite for GuessSmallNumbers {
    fn name(&self) -> &str {
        "guess-small-numbers"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        guessed(original, &[])
    }

    /// A copy that stays scalar only takes room.
    fn revise(&self, original: &Original<'_>, scalar: &[usize]) -> Option<Proposal> {
        guessed(original, scalar)
    }
}

/// A copy for each likely number, but for those at the positions `left_out`.
fn guessed(original: &Original<'_>, left_out: &[usize]) -> Option<Proposal> {
    let analysis = original.analysis?;
    if analysis.likely_trip_count() < LEAST_TRIP_COUNT
        || analysis.accesses().len() > MAX_ACCESSES
        || !analysis.iterations().is_exact
        || analysis.is_nest()
    {
        return None;
    }
    let (value, guesses) = Walks::new(original, Vec::new()).unknowns().into_iter().find_map(|value| {
        let guesses = guesses(original, value);
        (!guesses.is_empty()).then_some((value, guesses))
    })?;
    let kept = guesses.into_iter().enumerate().filter(|(at, _)| !left_out.contains(at));
    let guesses = kept.map(|(_, guess)| guess).collect_vec();

    let name = original.module.display_value(original.function, value);
    let claim = format!("{name} is {}", guesses.iter().map(|guess| guess.signed()).join(" or "));
    let mut editor = original.edit();
    let copies = editor.specialize(&claim, value, &guesses)?;
    let share = 1.0 / copies.len() as f64;
    let header = original.header();
    // The loop as it was keeps whatever vector code it has.
    let loops = copies.iter().map(|copy| (copy.block(header), share)).chain([(header, 0.0)]).collect();
    Some(Proposal { loops, rivals_scalar_loop: true, ..editor.finish() })
}

/// The numbers that `value` is likely to be.
fn guesses(original: &Original<'_>, value: Value) -> Vec<Int> {
    let is_outside = value.inst().is_none_or(|inst| !original.holds(inst));
    let bits = original.function.type_of(value).int_bits().filter(|&bits| bits >= 8);
    let Some(bits) = bits.filter(|_| is_outside && !is_tested(original, value)) else { return Vec::new() };
    let general = Walks::new(original, Vec::new());
    let is_likely = |guess: &Int| {
        let mut guessed = Walks::new(original, vec![(value, *guess)]);
        let channels = guess.signed();
        guessed.is_long()
            && (guessed.has_records(&general, channels) || guessed.has_recurrence(&general, channels))
    };
    CHANNELS.map(|channels| Int::new(bits, channels)).filter(is_likely).collect()
}

/// Whether the code before the loop has already singled out a small number for `value`.
fn is_tested(original: &Original<'_>, value: Value) -> bool {
    let Original { function, info, .. } = *original;
    let is_value = |operand: Value| {
        operand == value
            || function.def(operand).is_some_and(|def| def.op == Op::Freeze && def.operands[0] == value)
    };
    let is_channels =
        |&operand: &Value| function.as_int(operand).is_some_and(|int| CHANNELS.contains(&int.signed()));
    let before = std::iter::successors(Some(original.header()), |&block| info.dominators.immediate(block));
    let mut branches = before.skip(1).take(MAX_TESTS).filter_map(|block| function.terminator(block));
    branches.any(|branch| {
        let test = match function[branch].op {
            Op::Branch => {
                function.def(function[branch].operands[0]).filter(|test| matches!(test.op, Op::ICmp(Eq | Ne)))
            }
            Op::Switch => Some(&function[branch]),
            _ => None,
        };
        test.is_some_and(|test| is_value(test.operands[0]) && test.operands.iter().any(is_channels))
    })
}

/// A load or store with an affine address.
struct Walk {
    inst: Inst,
    address: Affine,
    size: i128,
    stored: Option<Value>,
}

/// The loop's affine accesses, with some values taken for constants.
struct Walks<'a> {
    original: &'a Original<'a>,
    evolution: Evolution<'a>,
    all: Vec<Walk>,
}

impl<'a> Walks<'a> {
    fn new(original: &'a Original<'a>, assumed: Vec<(Value, Int)>) -> Walks<'a> {
        let Original { module, function, info, id, .. } = *original;
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), assumed);
        let all = original.insts().filter_map(|inst| {
            let (pointer, stored) = match (&function[inst].op, &function[inst].operands[..]) {
                (Op::Load(_), &[pointer]) => (pointer, None),
                (Op::Store(_), &[value, pointer]) => (pointer, Some(value)),
                _ => return None,
            };
            let ty = stored.map_or(function[inst].ty, |value| function.type_of(value));
            Some(Walk {
                inst,
                address: evolution.affine(pointer)?,
                size: module.store_size(ty)?.into(),
                stored,
            })
        });
        let all = all.collect();
        Walks { original, evolution, all }
    }

    /// The values that alone decide a stride, or the distance from a load to a store.
    fn unknowns(mut self) -> Vec<Value> {
        let mut lengths = self.all.iter().map(|walk| walk.address.step).collect_vec();
        let exprs = &mut self.evolution.exprs;
        for (load, store) in in_step(&self.all) {
            lengths.push(exprs.sub(store.address.start, load.address.start));
        }
        let sole_leaves =
            lengths.into_iter().filter_map(|length| exprs.leaves(length).into_iter().exactly_one().ok());
        sole_leaves.unique().collect()
    }

    /// A value that is also the loop's bound is the length of a row.
    fn is_long(&mut self) -> bool {
        let count = self.evolution.whole_count();
        count.is_some_and(|(count, _)| self.evolution.exprs.unsigned_range(count).1 >= LEAST_TRIP_COUNT - 1)
    }

    fn find(&self, inst: Inst) -> Option<&Walk> {
        self.all.iter().find(|walk| walk.inst == inst)
    }

    /// Whether each array whose stride was unknown in `general` now holds records of that many channels.
    fn has_records(&mut self, general: &Walks<'_>, channels: i128) -> bool {
        let was_unknown = |walk: &&Walk| {
            general
                .find(walk.inst)
                .is_some_and(|old| general.evolution.exprs.as_int(old.address.step).is_none())
        };
        let exprs = &mut self.evolution.exprs;
        let mut fields = Vec::new();
        for walk in self.all.iter().filter(was_unknown) {
            let Some(step) = exprs.as_int(walk.address.step) else { continue };
            if step.signed().abs() != channels * walk.size {
                return false;
            }
            let (start, offset) = exprs.split_constant(walk.address.start);
            fields.push(((walk.address.base, start), (offset, walk)));
        }
        let records = fields.into_iter().into_group_map();
        !records.is_empty() && records.values().all(|fields| is_record(fields, channels))
    }

    /// Whether a store now feeds on the one that many elements back, where `general` does not know the distance.
    fn has_recurrence(&mut self, general: &Walks<'_>, channels: i128) -> bool {
        let was_known = |a: &Walk, b: &Walk| {
            let pair = general.find(a.inst).zip(general.find(b.inst));
            pair.is_none_or(|(a, b)| {
                general.evolution.exprs.differ_by_a_constant(a.address.start, b.address.start)
            })
        };
        let exprs = &mut self.evolution.exprs;
        channels >= LEAST_DISTANCE
            && in_step(&self.all).any(|(load, store)| {
                distance(exprs, load, store) == Some(channels)
                    && !was_known(load, store)
                    && computes_with(self.original, store, load)
            })
    }
}

/// Whether accesses at these offsets are likely the fields of a record of that many channels.
fn is_record(fields: &[(i128, &Walk)], channels: i128) -> bool {
    let (low, high) =
        fields.iter().map(|&(offset, _)| offset).minmax().into_option().expect("a record has a field");
    let first = fields[0].1;
    let only_stores = fields.iter().all(|(_, walk)| walk.stored.is_some());
    match (high - low) / first.size + 1 {
        // One channel of pixels or samples. Wider elements are more likely a column of a matrix.
        1 => first.size <= 2 && fields.iter().all(|(_, walk)| walk.stored.is_none()),
        // An alpha is often written whether or not there is room, for the next pixel to overwrite.
        4 if only_stores => channels >= 3,
        count => count <= channels,
    }
}

/// Each load with each store that walks the same array at the same pace.
fn in_step(walks: &[Walk]) -> impl Iterator<Item = (&Walk, &Walk)> {
    walks.iter().cartesian_product(walks).filter(|(load, store)| {
        load.stored.is_none()
            && store.stored.is_some()
            && (load.address.base, load.address.step) == (store.address.base, store.address.step)
    })
}

/// How many iterations after a consecutive store the load reads its element.
fn distance(exprs: &mut Exprs, load: &Walk, store: &Walk) -> Option<i128> {
    let step = exprs.as_int(store.address.step)?.signed();
    let gap = exprs.sub(store.address.start, load.address.start);
    let gap = exprs.as_int(gap)?.signed();
    (step.abs() == store.size && gap % step == 0).then(|| gap / step)
}

/// Whether a store's value is computed from a load. A plain copy is a match of LZ77, whose distance may be anything.
fn computes_with(original: &Original<'_>, store: &Walk, load: &Walk) -> bool {
    let sources = dag::collect(original.function, store.stored, |inst| original.holds(inst));
    store.stored != Some(load.inst.into()) && sources.contains(&load.inst)
}
