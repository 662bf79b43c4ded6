//! What code costs by its size alone.
//!
//! Few of a program's loops are hot, and the others pay for vector code with cache misses and build time. So where size
//! counts, each micro-operation of new code is charged a fraction of a cycle in every iteration, and has to earn it.

use lanefold_analysis::LoopAnalysis;
use lanefold_ir::Function;

use crate::Vectorizer;

/// The charge where size counts: a loop that saves one cycle in each iteration may take about 200 micro-operations.
const CHARGE: f64 = 0.005;
/// How much more it is in code that seldom runs.
const COLD: f64 = 4.0;
/// How much more it is in a search of unknown length, which mostly ends before it has gained anything.
const SEARCH: f64 = 12.0;
/// The share of the charge that unrolled copies of a body pay. They are straight code in a loop that is worth having.
const UNROLLED: f64 = 0.25;

/// The micro-operations that are charged for, from the `sizes` of a plan of this `uf` with 1, 2 and more main loop bodies.
pub(crate) fn charged(sizes: &[f64], uf: u32) -> impl Iterator<Item = f64> {
    let body = sizes[1] - sizes[0];
    let rolled = sizes[0] - body + body / f64::from(uf);
    sizes.iter().map(move |size| rolled + UNROLLED * (size - rolled))
}

/// The cycles that each micro-operation adds to the cost of an iteration. A nest that is being rewritten has no
/// `analysis`.
pub(crate) fn charge(options: &Vectorizer, function: &Function, analysis: Option<&LoopAnalysis>) -> f64 {
    let attributes = function.attributes();
    let is_cold = attributes.cold || analysis.is_some_and(|analysis| analysis.frequencies().is_cold());
    let charge = if is_cold {
        COLD * CHARGE
    } else if options.weighs_size || attributes.optimize_for_size {
        CHARGE
    } else {
        0.0
    };
    let inner_loops = analysis.into_iter().flat_map(|analysis| analysis.body().inner_loops());
    // The code of a nest has to earn its size in each iteration of an inner loop, as that loop's own would.
    let charge = charge * f64::from(inner_loops.map(|(_, inner)| inner.likely_trip_count).max().unwrap_or(1));
    if analysis.is_some_and(LoopAnalysis::is_search_of_unknown_length) { SEARCH * charge } else { charge }
}
