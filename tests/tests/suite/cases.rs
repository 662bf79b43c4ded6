//! Seeded cases for the properties. `LANEFOLD_SCALE` multiplies their number, and `LANEFOLD_SEED` picks others.

use std::cell::Cell;
use std::fmt;

use itertools::Itertools;
use lanefold::Target;
use lanefold::check::generate::{self, Features, Sample};
use lanefold::vplan::strategy_names;
use lanefold_tests::Options;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};

/// A loop, and how to vectorize it. It prints as a file for `files/regressions`.
#[derive(Clone)]
pub(crate) struct Case {
    flags: String,
    seed: u64,
    pub(crate) sample: Sample,
}

impl Case {
    pub(crate) fn options(&self) -> Options {
        let options = Options::new(&self.flags);
        Options {
            checker: options.checker.inputs(12).in_place(true).fuel(100_000).seed(self.seed),
            ..options
        }
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "\n; Found with the checker's seed {}.\n; flags: {}\n{}",
            self.seed, self.flags, self.sample
        )
    }
}

/// Any loop, under any flags.
pub(crate) fn any_case() -> impl Strategy<Value = Case> {
    let vf = select(&["--vf 4", "--vf 2", "--vf 8", "--vf 16", "--vf 1", "", ""]);
    let uf = select(&["--uf 1", "--uf 2", "--uf 3", "--uf 4", ""]);
    let factors = (vf, uf).prop_map(|(vf, uf)| format!("{vf} {uf}"));
    cases(generate::loops(Features::all()), factors)
}

/// These loops at these factors, with every other flag left to chance.
pub(crate) fn cases(
    samples: impl Strategy<Value = Sample>,
    factors: impl Strategy<Value = String>,
) -> impl Strategy<Value = Case> {
    let switch = |flag| proptest::bool::weighted(0.25).prop_map(move |is_on| if is_on { flag } else { "" });
    let switches = ["--replicate-predicated", "--reduce-in-loop", "--reassociate"].map(switch);
    let targets = Target::NAMES.iter().copied().filter(|&name| name != "native").collect_vec();
    let tails = select(&["epilogue", "fold", "auto"]);
    let preferred = subsequence(strategy_names(), 0..strategy_names().len()).prop_shuffle();
    (samples, factors, tails, select(targets), switches, preferred, any::<u64>().no_shrink()).prop_map(
        |(sample, factors, tail, target, switches, preferred, seed)| {
            let mut flags = format!("{factors} --tail {tail} --target {target} {}", switches.join(" "));
            if !preferred.is_empty() {
                flags += &format!(" --strategy {}", preferred.join(","));
            }
            Case { flags: flags.split_whitespace().join(" "), seed, sample }
        },
    )
}

/// Runs a test, which panics to fail, and gives the share of the cases for which it says that it showed something.
pub(crate) fn share_of<S: Strategy>(count: u32, strategy: S, test: impl Fn(S::Value) -> bool) -> f64 {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let config = ProptestConfig {
        cases: count * setting("LANEFOLD_SCALE", 1),
        rng_seed: RngSeed::Fixed(setting("LANEFOLD_SEED", 0).into()),
        failure_persistence: None,
        max_shrink_iters: 1000,
        ..ProptestConfig::default()
    };
    let (cases, telling) = (config.cases, Cell::new(0));
    let result = TestRunner::new(config).run(&strategy, |value| {
        telling.set(telling.get() + u32::from(test(value)));
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    println!("{} of {cases} cases were telling", telling.get());
    f64::from(telling.get()) / f64::from(cases)
}
