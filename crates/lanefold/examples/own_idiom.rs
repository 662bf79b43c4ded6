//! Teaches lanefold a scan that it does not know: the backlash of a gear, `x = min(max(x, low[i]), high[i])`.
//!
//! One clamp after another is a clamp again, so a window of them can double until it is a vector long.

use std::error::Error;

use lanefold::analysis::{Body, BodyNode, Cycle, Operand};
use lanefold::check::Checker;
use lanefold::check::proptest::test_runner::{Config, RngSeed, TestRunner};
use lanefold::check::proptest::{prelude::*, sample::select};
use lanefold::ir::{Function, Intrinsic, Module, Op};
use lanefold::vplan::outline::IdiomRecipe;
use lanefold::vplan::{Idiom, LoopBuilder, Needs, PhiKind, RecipeId};
use lanefold::{Detail, Tail, Uf, Vectorizer, Vf};

const BACKLASH: &str = include_str!("../samples/backlash.ll");

struct Clamps;

impl Idiom for Clamps {
    fn name(&self) -> &'static str {
        "clamp-scan"
    }

    fn classify(&self, cycle: &Cycle, body: &Body, _: &Function) -> Option<Vec<Operand>> {
        let &[_phi, raised, lowered] = &cycle.nodes[..] else { return None };
        let bound = |node: &BodyNode, intrinsic| {
            let outside = node.operands.iter().copied().find(|&operand| !cycle.holds(operand));
            outside.filter(|_| node.op == Op::Intrinsic(intrinsic))
        };
        Some(vec![bound(&body[raised], Intrinsic::SMax)?, bound(&body[lowered], Intrinsic::SMin)?])
    }

    fn expand(&self, recipe: &IdiomRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        let phi = recipe.cycle.phi();
        let mut low = builder.vector(recipe.inputs[0]);
        let mut high = builder.vector(recipe.inputs[1]);

        // Before the first iteration stand clamps that change nothing.
        let ty = builder.site().outline.ty(phi.value);
        let greatest = i128::MAX >> (128 - ty.int_bits().expect("`smax` takes integers"));
        let [no_low, no_high] = [!greatest, greatest].map(|bound| builder.emit().number(ty, bound));
        for distance in builder.doublings() {
            let earlier_low = builder.delayed(low, distance, no_low);
            let earlier_high = builder.delayed(high, distance, no_high);
            [low, high] = [earlier_low, earlier_high].map(|bound| clamp(builder, bound, low, high));
        }

        // Each lane's window now reaches back to the same lane of the vector before.
        let start = builder.spread_before(builder.start(phi));
        let previous = builder.widen_phi(phi, PhiKind::Scan, start);
        let next = clamp(builder, previous, low, high);
        builder.finish_scan(&recipe.cycle, &[(previous, next)])
    }
}

fn clamp(builder: &mut LoopBuilder<'_>, value: RecipeId, low: RecipeId, high: RecipeId) -> RecipeId {
    let raised = builder.emit().intrinsic(Intrinsic::SMax, &[value, low]);
    builder.emit().intrinsic(Intrinsic::SMin, &[raised, high])
}

fn main() -> Result<(), Box<dyn Error>> {
    let vectorizer = Vectorizer::new().detail(Detail::Explanations);
    let without = vectorizer.run(&mut Module::parse(BACKLASH)?)?;
    assert_eq!(without.loops[0].reasons[0].code, "serial-cycle");

    let vectorizer = vectorizer.idiom(Clamps).verify_plans(true);
    let with = vectorizer.clone().vf(Vf::new(4)?).uf(Uf::ONE).run(&mut Module::parse(BACKLASH)?)?;
    println!("{}", with.loops[0].outline.as_ref().ok_or("no outline")?.text);

    // The property: for every type, shape and tail, the new code does what the old did.
    let types = select(&["i8", "i16", "i32", "i64"]);
    let shapes = (select(&[2, 4, 8, 16]), 1..=3u32, select(&[Tail::Epilogue, Tail::Fold]));
    let config =
        Config { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&(types, shapes, any::<u64>()), |(ty, (vf, uf, tail), seed)| {
        let before = Module::parse(BACKLASH.replace("i32", ty))?;
        let mut after = before.clone();
        let report = vectorizer.clone().vf(Vf::new(vf)?).uf(Uf::new(uf)?).tail(tail).run(&mut after)?;
        prop_assert!(
            report.loops[0].strategies.iter().any(|it| it.taken == "clamp-scan"),
            "{:?}",
            report.faults
        );
        let id = before.find_function(b"backlash").expect("the sample defines it");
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
