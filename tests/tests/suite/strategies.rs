//! Every built-in strategy is a candidate in some file test, and is right there when it is preferred.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use lanefold::Detail;
use lanefold::vplan::strategy_names;
use lanefold_tests::{Options, Run};

fn run(flags: &str, text: &str) -> Run {
    let options = Options::new(flags);
    Options {
        vectorizer: options.vectorizer.detail(Detail::Explanations),
        checker: options.checker.inputs(24),
    }
    .run(text)
}

#[test]
fn every_strategy_is_taken_when_preferred_and_is_equivalent() {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted();
    let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("files"));
    let files =
        folders.flat_map(|folder| entries(&folder)).filter(|path| path.extension() == Some("ll".as_ref()));
    let mut examples = BTreeMap::new();
    for (path, vf) in files.cartesian_product([8, 16]) {
        let (flags, text) = (format!("--vf {vf} --uf 2 --tail epilogue"), fs::read_to_string(&path).unwrap());
        for report in run(&flags, &text).loops.iter().filter(|report| report.is_vectorized()) {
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
        let mut taken = run.loops.iter().flat_map(|report| &report.strategies).map(|strategy| strategy.taken);
        assert!(taken.contains(&name) && run.is_shown_equivalent(), "`{name}` on {path:?}");
    }
}
