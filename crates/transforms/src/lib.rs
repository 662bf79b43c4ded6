//! IR-to-IR transforms around the lanefold vectorizer.
//!
//! A [`Rewrite`] proposes other loops for the work of one loop, on a copy that an [`Editor`] holds. It decides nothing:
//! the vectorizer prices each proposal and takes the cheapest. [`REWRITES`] lists the built-in ones.
//!
//! A pass edits one function in place and returns whether it changed it. Given a function that verifies, a rewrite or a
//! pass gives one that verifies and refines the old.

mod accesses;
mod bins;
mod canonicalize;
mod carry;
mod collapse;
mod counted;
mod dag;
mod dead;
mod defer;
mod deprecated;
mod distribute;
mod edges;
mod editor;
mod exit_values;
mod extents;
mod float_counter;
mod forward;
mod guess;
mod inclusive;
mod insts;
mod jam;
mod mirror;
mod narrow_index;
mod outputs;
mod peel;
mod pivot;
mod places;
mod pointer_tables;
mod ranges;
mod rare;
mod rematerialize;
mod rewrite;
mod roll;
mod rotate;
mod settle;
mod sink;
mod speculate;
mod split_pairs;
mod stagger;
mod strips;
mod unswitch;
mod uses;

pub use canonicalize::{CanonicalizeError, canonicalize_loop, canonicalize_loops, canonicalize_loops_at};
pub use carry::carry_loads;
pub use deprecated::interchange::{InterchangeError, interchange};
#[allow(deprecated)]
pub use deprecated::{
    carry_loads_in, distributed, forward_stores_in, may_profit_from_interchange, rotate_narrowings,
    speculate_recurrence_phis, version_narrow_indices,
};
pub use distribute::{DistributeError, distribute};
pub use editor::Editor;
pub use forward::forward_stores;
pub use rematerialize::rematerialize;
pub use rewrite::{Check, Original, Proposal, Rewrite};
pub use roll::{Rollable, roll};
pub use sink::sink_operands;
pub use speculate::speculate_phis;

/// The built-in rewrites, in the order that they are tried.
pub const REWRITES: &[&dyn Rewrite] = &[
    &split_pairs::SplitPairs,
    &inclusive::StepInclusiveRanges,
    &float_counter::CountFloatsExactly,
    &pointer_tables::ChooseAmongArrays,
    &forward::ForwardStores,
    &defer::DeferSums,
    &bins::CountBins,
    &outputs::StageOutputs,
    &carry::CarryLoads,
    &rotate::RotateNarrowings,
    &narrow_index::VersionNarrowIndices,
    &peel::PeelTrailingIndices,
    &speculate::SpeculateRecurrences,
    &pivot::HoistUnchanged,
    &pivot::SplitAtWrite,
    &mirror::SplitAtCrossing,
    &ranges::SplitRange,
    &guess::GuessSmallNumbers,
    &unswitch::Unswitch,
    &distribute::Distribute,
    &rare::LeaveRarePaths,
    &roll::Roll,
    &collapse::Collapse,
    &exit_values::ComputeExitValues,
    &stagger::StaggerTriangle,
    &jam::Jam::Loads,
    &jam::Jam::Updates,
    &jam::Jam::Checks,
];
