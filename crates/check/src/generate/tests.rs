use std::io::Write;
use std::process::{Command, Stdio};

use itertools::Itertools;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, TestCaseError, TestError, TestRunner};

use super::*;
use crate::{Checker, Verdict};

fn samples(strategy: impl Strategy<Value = Sample>, count: usize) -> Vec<Sample> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// `count` samples of each strategy, with every switch on.
fn of_every_kind(count: usize) -> Vec<Sample> {
    let all = Features::all();
    [
        samples(loops(all), 2 * count),
        samples(legal_loops(all), count),
        samples(functions(all), count),
        samples(recurrence_bodies(), count / 10),
    ]
    .concat()
}

fn assert_verify(samples: &[Sample]) {
    for sample in samples {
        if let Err(error) = sample.module() {
            panic!("{error}{sample:?}");
        }
    }
}

fn instructions(sample: &Sample) -> usize {
    sample.text().lines().filter(|line| line.starts_with("  ")).count()
}

#[test]
fn samples_verify() {
    assert_verify(&of_every_kind(1000));
}

#[test]
fn samples_verify_with_any_one_switch() {
    for feature in Features::all().iter().chain([Features::empty()]) {
        assert_verify(&samples(loops(feature), 20));
        assert_verify(&samples(functions(feature), 10));
    }
}

#[test]
fn llvm_accepts_samples() {
    let (mut definitions, mut declarations) = (String::new(), Vec::new());
    for (number, sample) in of_every_kind(1000).iter().enumerate() {
        let text =
            sample.text().replace("@f(", &format!("@f{number}(")).replace("@g", &format!("@g{number}."));
        for line in text.split_inclusive('\n') {
            if line.starts_with("declare") { declarations.push(line.to_owned()) } else { definitions += line }
        }
    }
    definitions.extend(declarations.into_iter().unique());
    let opt =
        Command::new("opt-22").args(["-passes=verify", "-disable-output"]).stdin(Stdio::piped()).spawn();
    let Ok(mut opt) = opt else {
        assert!(std::env::var_os("CI").is_none(), "opt-22 is not installed");
        // The harness would hide `eprintln!` in a test that passes.
        return std::io::stderr().write_all(b"skipped: verifying generated code needs opt-22\n").unwrap();
    };
    opt.stdin.take().unwrap().write_all(definitions.as_bytes()).unwrap();
    assert!(opt.wait().unwrap().success());
}

#[test]
fn every_switch_changes_what_is_generated() {
    let generate = |features: Features, feature: Features| {
        let is_for_functions = feature.intersects(Features::IRREGULAR_LOOPS | Features::VECTORS);
        if is_for_functions { samples(functions(features), 50) } else { samples(loops(features), 300) }
    };
    for (name, feature) in Features::all().iter_names() {
        assert!(generate(Features::all(), feature) != generate(Features::all() - feature, feature), "{name}");
    }
}

#[test]
fn without_switches_loops_are_plain() {
    for sample in samples(loops(Features::empty()), 300) {
        let text = sample.text();
        for word in ["float", "double", "call", "div", "switch", "i16", "then", "%rec", "@g"] {
            assert!(!text.contains(word), "{word}{sample:?}");
        }
        assert_eq!(text.matches(" phi ").count(), 1, "{sample:?}");
    }
}

#[test]
fn legal_loops_have_only_noalias_arrays() {
    for sample in samples(legal_loops(Features::all()), 500) {
        let signature = sample.text().lines().next().unwrap();
        assert_eq!(
            signature.matches(", ptr ").count(),
            signature.matches(", ptr noalias ").count(),
            "{sample:?}"
        );
    }
}

#[test]
fn failures_shrink_to_a_few_instructions() {
    // A division may be an inner loop's exit test, and then needs that loop.
    for (word, at_most) in [("define", 7), ("%rec", 16), ("udiv", 24), ("%acc", 16)] {
        let config = Config { failure_persistence: None, cases: 5000, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRunner::deterministic().new_rng());
        let outcome = runner.run(&loops(Features::all()), |sample| {
            assert_verify(std::slice::from_ref(&sample));
            if sample.text().contains(word) { Err(TestCaseError::fail(word)) } else { Ok(()) }
        });
        let Err(TestError::Fail(_, smallest)) = outcome else { panic!("no sample has {word}") };
        assert!(smallest.text().contains(word) && instructions(&smallest) <= at_most, "{word}{smallest:?}");
    }
}

#[test]
fn most_inputs_are_defined() {
    let (mut compared, mut skipped) = (0, 0);
    for sample in of_every_kind(30) {
        let module = sample.module().unwrap();
        let f = module.find_function(b"f").unwrap();
        let verdict = Checker::new().inputs(32).check(&module, f, &module, f);
        let Verdict::Pass(coverage) = verdict else { panic!("{verdict}{sample:?}") };
        compared += coverage.inputs;
        skipped += coverage.skipped;
    }
    assert!(skipped * 5 < compared, "{skipped} skipped and {compared} compared");
}
