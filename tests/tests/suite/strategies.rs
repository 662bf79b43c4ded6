//! Every built-in strategy is a candidate in some file test, and is right there when it is preferred.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use lanefold::check::generate::{self, Features};
use lanefold::vplan::strategy_names;
use lanefold::{Detail, LoopReport};
use lanefold_tests::{Options, Run};
use proptest::sample::select;

use crate::cases::share_of;

fn run(flags: &str, text: &str) -> Run {
    let options = Options::new(flags);
    Options {
        vectorizer: options.vectorizer.detail(Detail::Explanations),
        checker: options.checker.inputs(24),
    }
    .run(text)
}

fn vector_loops(run: &Run) -> impl Iterator<Item = &LoopReport> {
    let all = run.loops.iter().flat_map(|report| [report].into_iter().chain(report.pieces()));
    all.filter(|report| report.is_vectorized())
}

#[test]
fn every_strategy_is_taken_when_preferred_and_is_equivalent() {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted();
    let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("files"));
    let files =
        folders.flat_map(|folder| entries(&folder)).filter(|path| path.extension() == Some("ll".as_ref()));
    let mut examples = BTreeMap::new();
    for (path, vf) in files.cartesian_product([8, 16]) {
        let level = if path.parent().unwrap().ends_with("nests") { " --strategy lockstep" } else { "" };
        let flags = format!("--vf {vf} --uf 2 --tail epilogue{level}");
        for report in vector_loops(&run(&flags, &fs::read_to_string(&path).unwrap())) {
            for strategy in &report.strategies {
                for name in strategy.costs.iter().map(|it| it.name).chain([strategy.taken]) {
                    examples.entry(name).or_insert((flags.clone(), path.clone()));
                }
            }
        }
    }
    let missing = strategy_names().iter().filter(|&name| !examples.contains_key(name)).collect_vec();
    assert!(missing.is_empty(), "no file test has a use for {missing:?}");

    for (name, (flags, path)) in examples {
        let run = run(&format!("{flags} --strategy {name}"), &fs::read_to_string(&path).unwrap());
        let mut taken =
            vector_loops(&run).flat_map(|report| &report.strategies).map(|strategy| strategy.taken);
        assert!(taken.contains(&name) && run.is_shown_equivalent(), "`{name}` on {path:?}");
    }
}

/// These apply to few of the loops that `equivalence.rs` generates, so each gets loops of its own family.
#[test]
fn strategies_for_rare_shapes_are_equivalent() {
    let around = Features::MIXED_WIDTHS | Features::NEGATIVE_STEPS | Features::POISON_FLAGS;
    for (name, family, vfs) in [
        ("stamp-vectors", Features::SELECTIONS, [8, 16, 32]),
        ("find-last-iteration", Features::SELECTIONS | Features::BRANCHES, [2, 4, 16]),
        ("splice-stored", Features::BACKWARD_DEPENDENCES, [2, 2, 4]),
        ("load-rows", Features::STRIDES | Features::BRANCHES, [2, 4, 32]),
        ("store-rows", Features::STRIDES | Features::BRANCHES, [2, 8, 32]),
        ("masked-interleave", Features::STRIDES | Features::BRANCHES, [2, 4, 16]),
        ("store-last-lane", Features::STRIDES | Features::CONFLICTING_STORES, [2, 4, 16]),
        ("vector-call", Features::CALLS | Features::FLOATS | Features::BRANCHES, [2, 4, 16]),
        ("min-and-max", Features::NARROWING, [2, 4, 16]),
        ("compose-by-halves", Features::COMPOSED_MAPS | Features::LIVE_OUTS, [4, 8, 16]),
    ] {
        let cases = (generate::loops(family | around), select(vfs.to_vec()), 1..3, select(&["auto", "fold"]));
        let shown = share_of(80, cases, |(sample, vf, uf, tail)| {
            let flags = format!("--vf {vf} --uf {uf} --tail {tail} --target x86-64 --strategy {name}");
            let run = run(&flags, sample.text());
            let mut taken =
                run.loops.iter().flat_map(|report| &report.strategies).map(|strategy| strategy.taken);
            taken.contains(&name) && run.is_shown_equivalent()
        });
        assert!(shown >= 0.02, "only a share of {shown} took `{name}`");
    }
}
