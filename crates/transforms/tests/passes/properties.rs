//! Every pass, on generated functions, gives one that verifies and refines the old.

use std::cell::Cell;

use lanefold_analysis::FunctionInfo;
use lanefold_check::generate::{self, Features};
use lanefold_ir::{Function, Module};
use lanefold_transforms::{Original, REWRITES, canonicalize_loops, rematerialize, roll, speculate_phis};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{Pass, parse, try_run};
use crate::{canonicalize, chains, editor, sink, speculate};

/// The cases per pass, unless `PROPTEST_CASES` is set.
const CASES: u32 = 300;

/// A pass that changes nothing is always right, so it must also change at least `percent` of the samples.
fn holds(name: &str, pass: Pass, samples: impl Strategy<Value = String>, percent: u32) {
    let cases = std::env::var("PROPTEST_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    let (changed, proved) = (Cell::new(0), Cell::new(0));
    let outcome = TestRunner::new(config).run(&samples, |sample| {
        if let Some(output) = try_run(pass, &sample) {
            changed.set(changed.get() + 1);
            proved.set(proved.get() + u32::from(output.is_compared));
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    let summary = format!("{name}: {cases} cases, {} changed, {} compared", changed.get(), proved.get());
    println!("{summary}");
    assert!(proved.get() >= cases * percent / 100, "{summary}");
}

fn functions() -> impl Strategy<Value = String> {
    generate::functions(Features::all()).prop_map(|sample| sample.to_string())
}

/// Generated loops, and as many whose recurrence feeds a short chain with constants, which the former seldom do.
fn recurrences() -> impl Strategy<Value = String> {
    let operators = &["add nsw", "sub nuw", "mul", "and", "or disjoint", "xor", "lshr", "udiv", "srem"];
    let links = prop::collection::vec((select(operators), any::<Index>(), -2..9i8), 1..5);
    let chain = (any::<i8>(), links).prop_map(|(start, links)| {
        let (mut body, mut last) = (String::new(), "%old".to_owned());
        for (n, (op, other, constant)) in links.into_iter().enumerate() {
            let others = [&constant.to_string(), &constant.to_string(), &last, "%old", "%x"];
            body += &format!("%v{n} = {op} i8 {last}, {}\n", other.get(&others));
            last = format!("%v{n}");
        }
        speculate::recurrence(start, &format!("{body} %result = add i8 {last}, %x"))
    });
    let features = Features::RECURRENCES | Features::CYCLES | Features::LIVE_OUTS | Features::BRANCHES;
    prop_oneof![chain, generate::loops(features).prop_map(|sample| sample.to_string())]
}

#[test]
fn canonicalize_loops_refines() {
    holds("canonicalize_loops", canonicalize::all_loops, functions(), 25);
}

#[test]
fn canonicalize_loop_refines() {
    holds("canonicalize_loop", canonicalize::last_loop, functions(), 25);
}

#[test]
fn the_editor_refines() {
    holds("peel", editor::peel, functions(), 25);
    holds("version", editor::version, functions(), 25);
    holds("peel, version and peel", editor::combined, functions(), 25);
    let loops = generate::loops(Features::all()).prop_map(|sample| sample.to_string());
    holds("split and peel", editor::split, loops, 50);
}

#[test]
fn rematerialize_refines() {
    holds("rematerialize", rematerialize, functions(), 25);
}

#[test]
fn speculate_phis_refines() {
    holds("speculate_phis", speculate_phis, functions(), 25);
}

#[test]
fn speculate_recurrence_phis_refines() {
    holds("speculate_recurrence_phis", speculate::recurrences, recurrences(), 15);
}

#[test]
fn roll_refines() {
    let memory = Features::ALIASING | Features::RUNTIME_STRIDES | Features::NARROWING;
    let features = Features::LIKE_STATEMENTS | memory | Features::FLOATS | Features::POISON_FLAGS;
    let samples = generate::loops(features).prop_map(|sample| sample.to_string());
    let pass: Pass = |module, function| {
        let mut canonical = function.clone();
        canonicalize_loops(&mut canonical);
        roll(module, &mut canonical).then(|| *function = canonical).is_some()
    };
    holds("roll", pass, samples.prop_filter("too short", |text| text.lines().count() > 100), 25);
}

#[test]
fn collapse_refines() {
    let memory = Features::ALIASING | Features::RUNTIME_STRIDES | Features::POINTER_INDUCTIONS;
    let shapes = Features::SMALL_BLOCKS | Features::CONSTANT_TRIP_COUNTS | Features::NESTS;
    let features =
        shapes | memory | Features::NARROW_COUNTERS | Features::LIVE_OUTS | Features::NEGATIVE_STEPS;
    let samples = generate::loops(features).prop_map(|sample| sample.to_string());
    holds("collapse", collapse, samples.prop_filter("no short rows", |text| text.contains("row.end")), 5);
}

/// Takes the proposal for the first nest that has one.
fn collapse(module: &Module, function: &mut Function) -> bool {
    let rewrite = REWRITES.iter().find(|rewrite| rewrite.name() == "collapse").unwrap();
    let mut canonical = function.clone();
    canonicalize_loops(&mut canonical);
    let info = FunctionInfo::new(&canonical);
    let mut loops = info.loops.loops();
    let proposal = loops.find_map(|id| rewrite.propose(&Original::new(module, &canonical, &info, id, None)));
    proposal.map(|proposal| *function = proposal.function).is_some()
}

#[test]
fn sink_operands_refines() {
    holds("sink_operands on NEON", sink::neon, functions(), 7);
    holds("sink_operands on x86", sink::x86, functions(), 7);
}

#[test]
fn long_chains_need_no_deep_stack() {
    const LENGTH: usize = 20_000;
    let changes = |pass: Pass, source: String| {
        let (module, id) = parse(&source);
        let mut function = module[id].clone();
        let changed = pass(&module, &mut function);
        module.verify(&function).unwrap();
        changed
    };
    assert!(changes(|_, function| canonicalize_loops(function), chains::loops(LENGTH)));
    assert!(changes(rematerialize, chains::across_blocks(LENGTH)));
    assert!(changes(speculate_phis, chains::on_recurrence(LENGTH, "add i32 %old, 1")));
    assert!(changes(speculate::recurrences, chains::on_recurrence(LENGTH, "add i32 %old, 1")));
    assert!(!changes(speculate_phis, chains::on_recurrence(LENGTH, "and i32 %old, %new")));
    assert!(changes(chains::distribute, chains::after_cycle(LENGTH)));
    assert!(changes(sink::neon, chains::products(LENGTH)));
}
