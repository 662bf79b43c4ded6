//! Teaches lanefold a scan that it does not know: a word of latches, `x = (x | set[i]) & keep[i]`.
//!
//! One such step after another is such a step again, so a window of them can double until it is a vector long.

use std::error::Error;

use lanefold::analysis::{Body, BodyNode, Cycle, Operand};
use lanefold::check::Checker;
use lanefold::check::proptest::test_runner::{Config, RngSeed, TestRunner};
use lanefold::check::proptest::{prelude::*, sample::select};
use lanefold::ir::{BinaryOp, Function, Module, Op};
use lanefold::vplan::outline::IdiomRecipe;
use lanefold::vplan::{Idiom, LoopBuilder, Needs, PhiKind, RecipeId};
use lanefold::{Detail, Tail, Uf, Vectorizer, Vf};

const LATCH: &str = include_str!("../samples/latch.ll");

struct Latches;

impl Idiom for Latches {
    fn name(&self) -> &'static str {
        "latch-scan"
    }

    fn classify(&self, cycle: &Cycle, body: &Body, _: &Function) -> Option<Vec<Operand>> {
        let &[_phi, raised, lowered] = &cycle.nodes[..] else { return None };
        let mask = |node: &BodyNode, op| {
            let outside = node.operands.iter().copied().find(|&operand| !cycle.holds(operand));
            outside.filter(|_| node.op == Op::Binary(op))
        };
        Some(vec![mask(&body[raised], BinaryOp::Or)?, mask(&body[lowered], BinaryOp::And)?])
    }

    fn expand(&self, recipe: &IdiomRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        let phi = recipe.cycle.phi();
        let mut set = builder.vector(recipe.inputs[0]);
        let mut keep = builder.vector(recipe.inputs[1]);

        // Before the first iteration stand steps that change nothing.
        let ty = builder.site().outline.ty(phi.value);
        let [none, all] = [0, -1].map(|mask| builder.emit().number(ty, mask));
        for distance in builder.doublings() {
            let earlier_set = builder.delayed(set, distance, none);
            let earlier_keep = builder.delayed(keep, distance, all);
            [set, keep] = [earlier_set, earlier_keep].map(|mask| step(builder, mask, set, keep));
        }

        // Each lane's window now reaches back to the same lane of the vector before.
        let start = builder.spread_before(builder.start(phi));
        let previous = builder.widen_phi(phi, PhiKind::Scan, start);
        let next = step(builder, previous, set, keep);
        builder.finish_scan(&recipe.cycle, &[(previous, next)])
    }
}

fn step(builder: &mut LoopBuilder<'_>, value: RecipeId, set: RecipeId, keep: RecipeId) -> RecipeId {
    let raised = builder.emit().binary(BinaryOp::Or, value, set);
    builder.emit().binary(BinaryOp::And, raised, keep)
}

fn main() -> Result<(), Box<dyn Error>> {
    let vectorizer = Vectorizer::new().detail(Detail::Explanations);
    let without = vectorizer.run(&mut Module::parse(LATCH)?)?;
    assert_eq!(without.loops[0].reasons[0].code, "serial-cycle");

    let vectorizer = vectorizer.idiom(Latches).verify_plans(true);
    let with = vectorizer.clone().vf(Vf::new(4)?).uf(Uf::ONE).run(&mut Module::parse(LATCH)?)?;
    println!("{}", with.loops[0].outline.as_ref().ok_or("no outline")?.text);

    // The property: for every type, shape and tail, the new code does what the old did.
    let types = select(&["i8", "i16", "i32", "i64"]);
    let shapes = (select(&[2, 4, 8, 16]), 1..=3u32, select(&[Tail::Epilogue, Tail::Fold]));
    let config =
        Config { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&(types, shapes, any::<u64>()), |(ty, (vf, uf, tail), seed)| {
        let before = Module::parse(LATCH.replace("i32", ty))?;
        let mut after = before.clone();
        let report = vectorizer.clone().vf(Vf::new(vf)?).uf(Uf::new(uf)?).tail(tail).run(&mut after)?;
        prop_assert!(
            report.loops[0].strategies.iter().any(|it| it.taken == "latch-scan"),
            "{:?}",
            report.faults
        );
        let id = before.find_function(b"latch").expect("the sample defines it");
        let verdict = Checker::new().inputs(16).seed(seed).check(&before, id, &after, id);
        prop_assert!(verdict.is_pass(), "{}", verdict);
        Ok(())
    })?;
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
