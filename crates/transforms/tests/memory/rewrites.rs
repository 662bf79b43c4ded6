//! The rewrites that have no pass of their own, taken whatever they cost.

use lanefold_analysis::{FunctionInfo, LoopAnalysis, Permissions};
use lanefold_check::generate::{self, Features};
use lanefold_ir::{Function, Module};
use lanefold_transforms::{Original, Proposal, REWRITES, canonicalize_loops};
use proptest::prelude::*;

use crate::run_on_cases;

/// What the rewrite `name` proposes for the first innermost loop that it takes.
fn proposal(name: &str, module: &Module, function: &mut Function) -> Option<Proposal> {
    canonicalize_loops(function);
    let rewrite = REWRITES.iter().find(|rewrite| rewrite.name() == name).unwrap();
    let info = FunctionInfo::new(function);
    info.loops.loops().find_map(|id| {
        let analysis = LoopAnalysis::new(module, function, &info, id, Permissions::empty()).ok()?;
        rewrite.propose(&Original::new(module, function, &info, id, Some(&analysis)))
    })
}

fn rewrites_rows(name: &str, is_wanted: fn(&Proposal) -> bool) {
    let shapes = Features::SHARED_ROWS | Features::ALIASING | Features::BRANCHES | Features::STRIDES;
    let counters = Features::NEGATIVE_STEPS | Features::NARROW_COUNTERS | Features::CONSTANT_TRIP_COUNTS;
    let more = Features::MIXED_ACCESSES | Features::LIVE_OUTS | Features::STEPS | Features::FLOATS;
    let samples = generate::loops(shapes | counters | more).prop_map(|sample| sample.to_string());
    // Few samples have the shape, and the others cost little.
    run_on_cases(3 * ProptestConfig::default().cases, samples, |module, function| {
        *function = proposal(name, module, function).filter(is_wanted).ok_or(())?.function;
        Ok::<(), ()>(())
    });
}

#[test]
fn split_at_write_refines() {
    rewrites_rows("split-at-write", |_| true);
}

#[test]
fn hoist_unchanged_refines() {
    rewrites_rows("hoist-unchanged", |_| true);
}

#[test]
fn defer_sums_refines() {
    rewrites_rows("defer-sums", |_| true);
}

#[test]
fn forwarding_under_a_check_refines() {
    rewrites_rows("forward-stores", |proposal| !proposal.checks.is_empty());
}

fn rewrites_shapes(name: &str, shapes: Features) {
    rewrites_shapes_in(3 * ProptestConfig::default().cases, name, shapes);
}

/// For shapes that many samples have.
fn rewrites_common_shapes(name: &str, shapes: Features) {
    rewrites_shapes_in(ProptestConfig::default().cases, name, shapes);
}

fn rewrites_shapes_in(cases: u32, name: &str, shapes: Features) {
    let counters = Features::NEGATIVE_STEPS | Features::NARROW_COUNTERS | Features::LIVE_OUTS;
    let samples = generate::loops(shapes | counters).prop_map(|sample| sample.to_string());
    run_on_cases(cases, samples, |module, function| {
        *function = proposal(name, module, function).ok_or(())?.function;
        Ok::<(), ()>(())
    });
}

#[test]
fn guessing_small_numbers_refines() {
    let records = Features::STRIDES | Features::CONFLICTING_STORES;
    rewrites_shapes(
        "guess-small-numbers",
        Features::RUNTIME_STRIDES | records | Features::BACKWARD_DEPENDENCES,
    );
}

#[test]
fn unswitching_refines() {
    rewrites_shapes("unswitch", Features::STRIDES | Features::BRANCHES);
}

#[test]
fn splitting_a_range_refines() {
    rewrites_common_shapes("split-range", Features::RANGES | Features::BRANCHES | Features::STEPS);
    rewrites_common_shapes("split-range", Features::RANGES | Features::COUNTABLE_EXITS | Features::SEARCHES);
}

#[test]
fn splitting_at_a_crossing_refines() {
    rewrites_common_shapes("split-at-crossing", Features::RANGES | Features::NEAR_MISSES);
}

#[test]
fn stepping_inclusive_ranges_refines() {
    rewrites_shapes(
        "step-inclusive-ranges",
        Features::RANGES | Features::NEAR_MISSES | Features::RECURRENCES,
    );
}

#[test]
fn histograms_refine() {
    let histograms = Features::TABLES | Features::CONFLICTING_STORES | Features::NEAR_MISSES;
    for name in ["count-bins", "distribute"] {
        rewrites_common_shapes(
            name,
            histograms | Features::ALIASING | Features::BRANCHES | Features::POISON_FLAGS,
        );
    }
}

#[test]
fn counting_floats_exactly_refines() {
    rewrites_shapes("count-floats-exactly", Features::INDUCTIONS | Features::FLOATS | Features::RANGES);
}

#[test]
fn choosing_among_arrays_refines() {
    rewrites_common_shapes("choose-among-arrays", Features::FORKED_POINTERS | Features::TABLES);
}

#[test]
fn staging_outputs_refines() {
    let filters = Features::FILTERS | Features::CONFLICTING_STORES;
    rewrites_shapes("stage-outputs", filters | Features::ALIASING | Features::NEAR_MISSES);
}

#[test]
fn computing_exit_values_refines() {
    rewrites_nests("compute-exit-values", Features::POINTER_INDUCTIONS | Features::NARROW_COUNTERS);
}

#[test]
fn staggering_a_triangle_refines() {
    rewrites_nests("stagger-triangle", Features::TRIANGLES | Features::LIVE_OUTS | Features::BRANCHES);
}

fn jams(name: &str, more: Features) {
    rewrites_nests(name, Features::PRODUCTS | Features::NEST_DEPENDENCES | more);
}

fn rewrites_nests(name: &str, shapes: Features) {
    let samples = generate::loops(Features::NESTS | shapes).prop_map(|sample| sample.to_string());
    run_on_cases(ProptestConfig::default().cases, samples, |module, function| {
        canonicalize_loops(function);
        let rewrite = REWRITES.iter().find(|rewrite| rewrite.name() == name).unwrap();
        let info = FunctionInfo::new(function);
        let mut loops = info.loops.loops();
        let proposal =
            loops.find_map(|id| rewrite.propose(&Original::new(module, function, &info, id, None)));
        *function = proposal.ok_or(())?.function;
        Ok::<(), ()>(())
    });
}

#[test]
fn jamming_refines() {
    jams("jam-loads", Features::DEEP_NESTS | Features::LIVE_OUTS);
    jams("jam-updates", Features::POINTER_INDUCTIONS | Features::NARROW_COUNTERS);
    jams("hoist-checks", Features::ALIASING | Features::BRANCHES);
}
