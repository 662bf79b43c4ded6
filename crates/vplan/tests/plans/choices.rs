use itertools::Itertools;
use lanefold_target::{Class, Features, Target, Timing, Unit};
use lanefold_vplan::{CostModel, PASSES, PlanError, Planner, TableCostModel, strategy_names};

use crate::{Kernel, guarded, shape};

/// The strategy for the last recipe that has a choice, and the number of trial plans.
fn choice(kernel: &Kernel, target: &Target, preferred: &[&str]) -> (&'static str, usize) {
    let outline = kernel.outline();
    let mut planner = Planner::new(&outline, target);
    for name in preferred {
        planner.prefer(name);
    }
    let mut trials = 0;
    let choices = planner.choose(shape(8, 1), |mut plan| {
        trials += 1;
        for pass in PASSES {
            pass.run(&mut plan, target);
        }
        Ok::<_, PlanError>(TableCostModel::default().plan_cost(&plan, target, 1.0))
    });
    let choices = choices.unwrap();
    let mut rankings = outline.recipes().rev().map(|(id, _)| planner.ranking(&choices, id));
    (rankings.find(|ranking| ranking.len() > 1).map_or("", |ranking| ranking[0].0), trials)
}

fn avx2() -> Target {
    Target::named("x86-64-v3").unwrap()
}

fn lookups(count: usize) -> Kernel {
    let lookup = |at| {
        format!("%p{at} = getelementptr i32, ptr %other, i32 %v{at}\n %v{} = load i32, ptr %p{at}\n", at + 1)
    };
    Kernel::new(
        "",
        &format!("%v0 = add i32 %x, 1\n {} store i32 %v{count}, ptr %to", (0..count).map(lookup).join("")),
    )
}

#[test]
fn names_are_unique() {
    assert!(strategy_names().iter().all_unique());
}

#[test]
fn the_timings_decide_how_a_store_is_masked() {
    let kernel = guarded("", "store i32 %x, ptr %to", "");
    let quick = avx2().with_timing(Class::MaskedStore, Timing::new(1.0, Unit::Store, 1.0, 1.0));
    let slow = avx2().with_timing(Class::MaskedStore, Timing::new(50.0, Unit::Store, 12.0, 1.0));
    assert_eq!(choice(&kernel, &slow, &[]).0, "divert-idle-lanes");
    assert_eq!(choice(&kernel, &quick, &[]).0, "masked");
    assert_eq!(
        choice(&kernel, &quick.with_features(Features::MASKED_WORDS, false), &[]).0,
        "divert-idle-lanes"
    );
}

#[test]
fn the_timings_decide_whether_to_gather() {
    let gather_takes =
        |cycles| avx2().with_timing(Class::GatherLane, Timing::new(1.0, Unit::Load, cycles, 20.0));
    assert_eq!(choice(&lookups(1), &gather_takes(0.2), &[]).0, "gather-scatter");
    assert_eq!(choice(&lookups(1), &gather_takes(5.0), &[]).0, "lane-by-lane");
}

#[test]
fn the_first_preferred_strategy_that_applies_is_taken() {
    let kernel = guarded("", "store i32 %x, ptr %to", "");
    assert_eq!(choice(&kernel, &avx2(), &["horner", "test-mask", "masked"]).0, "test-mask");
}

#[test]
fn like_recipes_share_their_trials() {
    assert_eq!(choice(&lookups(1), &avx2(), &[]).1, 2);
    assert_eq!(choice(&lookups(40), &avx2(), &[]).1, 2);
    assert_eq!(choice(&lookups(0), &avx2(), &[]).1, 0);
}
