//! Whatever is vectorized is equivalent, and what is legal is vectorized.

use lanefold::check::generate::{self, Features, Sample};
use lanefold::{Detail, Outcome};
use lanefold_tests::Options;
use proptest::sample::select;
use proptest::strategy::{Just, Strategy};

use crate::cases::{any_case, cases, share_of};

#[test]
fn what_is_vectorized_is_equivalent() {
    let shown = share_of(600, any_case(), |case| {
        let run = case.options().run(case.sample.text());
        run.is_vectorized() && run.is_shown_equivalent()
    });
    assert!(shown >= 0.5, "only a share of {shown} was vectorized and had its vector loop run");
}

#[test]
fn legal_loops_are_accepted() {
    let legal = cases(generate::legal_loops(Features::all()), Just("--vf 4 --uf 1".to_owned()));
    let shown = share_of(300, legal, |case| {
        let run = case.options().run(case.sample.text());
        assert!(run.is_vectorized(), "{:?}", run.loops[0].reasons);
        run.is_shown_equivalent()
    });
    assert!(shown >= 0.9, "only a share of {shown} had its vector loop run");
}

#[test]
fn outer_lanes_are_equivalent() {
    let shapes = Features::NESTS | Features::DEEP_NESTS | Features::TRIANGLES | Features::DIVERGENT_LOOPS;
    let memory = Features::PRODUCTS | Features::NEST_DEPENDENCES | Features::ALIASING;
    let features = shapes | memory | Features::BRANCHES | Features::FLOATS | Features::MIXED_WIDTHS;
    let factors = select(&["--vf 2", "--vf 4", "--vf 8"]).prop_map(|vf| format!("{vf} --strategy lockstep"));
    let shown = share_of(120, cases(generate::loops(features), factors), |case| {
        let run = case.options().run(case.sample.text());
        let has_outer_lanes = run.loops.iter().any(|each| matches!(each.outcome, Outcome::Interchanged(_)));
        run.is_shown_equivalent() && has_outer_lanes
    });
    assert!(shown >= 0.15, "only a share of {shown} had outer lanes that ran");
}

#[test]
fn blocks_are_equivalent() {
    let around = Features::ALIASING | Features::RUNTIME_STRIDES | Features::NARROWING | Features::BRANCHES;
    let tables = Features::SMALL_BLOCKS | Features::CONSTANT_TRIP_COUNTS | Features::MIXED_WIDTHS;
    let is_long: fn(&Sample) -> bool = |sample| sample.text().lines().count() > 120;
    let has_table: fn(&Sample) -> bool = |sample| sample.text().contains("= constant");
    for (shapes, has_shape) in [(Features::LIKE_STATEMENTS | Features::FLOATS, is_long), (tables, has_table)]
    {
        let samples = generate::loops(shapes | around).prop_filter("no block", has_shape);
        let shown = share_of(60, cases(samples, Just("--strategy shuffle-runs".to_owned())), |case| {
            let options = case.options();
            let vectorizer = options.vectorizer.detail(Detail::Explanations);
            let run = Options { vectorizer, ..options }.run(case.sample.text());
            let loops = run.loops.iter().flat_map(|report| [report].into_iter().chain(report.pieces()));
            let mut taken = loops.flat_map(|report| &report.strategies).map(|strategy| strategy.taken);
            run.is_shown_equivalent() && taken.any(|name| name == "shuffle-runs")
        });
        assert!(shown >= 0.08, "only a share of {shown} had its runs shuffled");
    }
}

#[test]
fn composed_maps_and_rare_paths_are_equivalent() {
    let around = Features::MIXED_WIDTHS | Features::BRANCHES | Features::LIVE_OUTS | Features::NEAR_MISSES;
    for (shapes, sign) in [
        (Features::COMPOSED_MAPS | Features::FLOATS | Features::REASSOCIATION, "compose-maps"),
        (Features::RARE_PATHS | Features::ALIASING, "leave-rare-paths"),
    ] {
        let factors = select(&["--vf 2", "--vf 4 --uf 2", "--vf 16"]).prop_map(str::to_owned);
        let shown = share_of(120, cases(generate::loops(shapes | around), factors), |case| {
            let options = case.options();
            let vectorizer = options.vectorizer.detail(Detail::Explanations);
            let run = Options { vectorizer, ..options }.run(case.sample.text());
            let is_noted = run.loops.iter().flat_map(|it| &it.notes).any(|note| note.contains(sign));
            let is_taken = run.loops.iter().flat_map(|it| &it.strategies).any(|it| it.taken == sign);
            run.is_shown_equivalent() && (is_noted || is_taken)
        });
        assert!(shown >= 0.05, "only a share of {shown} had `{sign}`");
    }
}
