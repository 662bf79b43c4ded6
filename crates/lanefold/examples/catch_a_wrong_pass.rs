//! Catches a wrong plan pass with generated loops and the checker, and shrinks the loop that shows it.

use std::error::Error;

use lanefold::check::generate::{self, Features, Sample};
use lanefold::check::proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use lanefold::check::{Checker, Verdict};
use lanefold::vplan::{Plan, RecipeKind};
use lanefold::{Uf, Vectorizer, Vf};

/// The mistake: each splice delays its vector by two lanes, where a recurrence needs one.
fn splice_late(plan: &mut Plan) {
    plan.rewrite(|emit, id| {
        if let RecipeKind::Splice(lanes) = &mut emit.recipe_mut(id).kind {
            *lanes = 2;
        }
        None
    });
}

/// Tries a vectorizer on generated loops. The error holds the smallest one that it got wrong.
fn test(vectorizer: &Vectorizer) -> Result<(), TestError<Sample>> {
    let config =
        Config { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&generate::loops(Features::RECURRENCES), |sample| {
        let before = sample.module()?;
        let mut after = before.clone();
        vectorizer.run(&mut after)?;
        let id = before.find_function(b"f").expect("every sample defines @f");
        match Checker::new().inputs(16).check(&before, id, &after, id) {
            Verdict::Differs(difference) => Err(TestCaseError::fail(difference.to_string())),
            _ => Ok(()),
        }
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let sound = Vectorizer::new().vf(Vf::new(4)?).uf(Uf::ONE);
    test(&sound)?;

    let Err(TestError::Fail(difference, sample)) =
        test(&sound.pass_after("build", "splice-late", splice_late))
    else {
        return Err("the mistake went unnoticed".into());
    };
    println!("{sample}\n{difference}");
    assert!(sample.text().lines().count() <= 25, "the loop should have shrunk");
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
