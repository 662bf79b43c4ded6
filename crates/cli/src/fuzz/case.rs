//! One case of `lanefold fuzz`: a generated function, options drawn at random, and the checker's verdict on them.

use std::cell::Cell;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};

use itertools::Itertools;
use lanefold::check::generate::{self, Features, Sample};
use lanefold::check::{Checker, Verdict};
use lanefold::ir::Module;
use lanefold::{Tail, Target, Uf, Vf, vplan};
use proptest::prelude::{BoxedStrategy, Rng, Strategy};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::Args;
use crate::opt;
use crate::options::Options;

/// The most smaller functions that are tried after a failure.
const MAX_SHRINK_STEPS: usize = 20_000;

/// The steps that one run may take. Generated loops that need more are nearly all endless.
const FUEL: u64 = 100_000;

pub(super) enum Finding {
    /// It changed, the new code ran, and nothing differed.
    Transformed,
    Refused,
    /// The checker was inconclusive.
    Discarded,
    Wrong(String),
}

thread_local! {
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// Makes a panic in a case a finding like any other. Printed, it would repeat at each step of shrinking.
pub(super) fn record_panics() {
    panic::set_hook(Box::new(|panic| LAST_PANIC.set(panic.to_string())));
}

pub(super) struct Case<'a> {
    args: &'a Args,
    options: Options,
    checker_seed: u64,
    strategy: BoxedStrategy<Sample>,
    /// Where the sample comes from.
    rng: TestRng,
}

impl<'a> Case<'a> {
    pub(super) fn new(args: &'a Args, number: u64) -> Case<'a> {
        let seed = [args.seed, number, 0, 0].map(u64::to_le_bytes).concat();
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        let options = draw_options(&args.options, &mut rng);
        let checker_seed = rng.next_u32().into();
        let features = args.features.iter().copied().reduce(Features::union).unwrap_or(Features::all());
        let strategy = match args.passes.is_empty() || number.is_multiple_of(4) {
            true => generate::loops(features).boxed(),
            false => generate::functions(features).boxed(),
        };
        Case { args, options, checker_seed, strategy, rng }
    }

    fn tree(&self) -> impl ValueTree<Value = Sample> {
        let mut runner = TestRunner::new_with_rng(Config::default(), self.rng.clone());
        self.strategy.new_tree(&mut runner).expect("the generator rejects no sample")
    }

    pub(super) fn judge(&self) -> Finding {
        self.judge_sample(&self.tree().current())
    }

    fn judge_sample(&self, sample: &Sample) -> Finding {
        match panic::catch_unwind(AssertUnwindSafe(|| self.transform_and_check(sample))) {
            Ok(Ok(finding)) => finding,
            Ok(Err(error)) => Finding::Wrong(error.to_string()),
            Err(_) => Finding::Wrong(LAST_PANIC.take()),
        }
    }

    fn transform_and_check(&self, sample: &Sample) -> Result<Finding, Box<dyn Error>> {
        let old = sample.module()?;
        let mut new = old.clone();
        let mut is_refused = false;
        if self.args.passes.is_empty() {
            let vectorizer = self.options.vectorizer_with(self.args.processor.clone())?;
            let report = vectorizer.threads(1).verify_plans(true).run(&mut new)?;
            if let Some(fault) = report.faults.first() {
                return Err(format!("the rewritten function is not valid: {}", fault.message).into());
            }
            is_refused = !report.loops.iter().any(|each| each.is_vectorized());
        } else {
            opt::run_passes(&self.args.passes, &mut new, self.options.target.as_deref())?;
        }

        let printed = new.print();
        if printed == sample.text().as_bytes() {
            return Ok(Finding::Refused);
        } else if is_refused {
            return Err("no loop was vectorized, yet the function changed".into());
        }
        let new =
            Module::parse(printed).map_err(|error| format!("the output cannot be read back: {error}"))?;
        let (old_fn, new_fn) =
            old.find_function(b"f").zip(new.find_function(b"f")).ok_or("`@f` is missing")?;
        let checker = Checker::new().fuel(FUEL).inputs(self.args.inputs).seed(self.checker_seed);
        let checker = checker.reassociate(self.options.reassociate).in_place(self.args.passes.is_empty());
        Ok(match checker.check(&old, old_fn, &new, new_fn) {
            Verdict::Pass(_) => Finding::Transformed,
            Verdict::Inconclusive(_) => Finding::Discarded,
            Verdict::Differs(difference) => Finding::Wrong(difference.to_string()),
        })
    }

    /// The smallest function found that still fails, under comments that say why and how to see it again.
    pub(super) fn shrink(&self, why: String) -> String {
        let failure = |sample: &Sample| {
            if let Finding::Wrong(why) = self.judge_sample(sample) { Some(why) } else { None }
        };
        let (smallest, why) = shrink(self.tree(), why, failure);
        let comments = why.lines().map(|line| format!("; {line}\n")).join("");
        format!("; lanefold check FILE {}\n{comments}\n{smallest}", self.flags())
    }

    fn flags(&self) -> String {
        let Options {
            vf, uf, tail, target, reassociate, replicate_predicated, strategy, no_read_ahead, ..
        } = &self.options;
        let switch = |is_on: &bool, name: &str| is_on.then(|| name.to_owned());
        let transform = match &self.args.passes[..] {
            [] => vec![
                vf.map(|vf| format!("--vf {vf}")),
                uf.map(|uf| format!("--uf {uf}")),
                tail.map(|tail| format!("--tail {tail}")),
                switch(replicate_predicated, "--replicate-predicated"),
                (!strategy.is_empty()).then(|| format!("--strategy {}", strategy.join(","))),
                switch(no_read_ahead, "--no-read-ahead"),
                Some("--in-place".to_owned()),
            ],
            passes => vec![Some(format!("--passes {}", passes.iter().map(|pass| pass.name()).join(",")))],
        };
        let common = [
            target.as_ref().map(|target| format!("--target {target}")),
            self.options.target_file.as_ref().map(|path| format!("--target-file {}", path.display())),
            switch(reassociate, "--reassociate"),
            Some(format!("--inputs {} --seed {}", self.args.inputs, self.checker_seed)),
        ];
        transform.into_iter().chain(common).flatten().join(" ")
    }
}

/// Shrinks a sample that fails because of `why`. Gives the smallest that still fails, and why it does.
fn shrink(
    mut tree: impl ValueTree<Value = Sample>,
    why: String,
    failure: impl Fn(&Sample) -> Option<String>,
) -> (Sample, String) {
    let mut smallest = (tree.current(), why);
    let mut still_fails = true;
    for _ in 0..MAX_SHRINK_STEPS {
        if !(if still_fails { tree.simplify() } else { tree.complicate() }) {
            break;
        }
        let sample = tree.current();
        let why = failure(&sample);
        still_fails = why.is_some();
        smallest = why.map_or(smallest, |why| (sample, why));
    }
    smallest
}

/// The options that were given, with the others drawn at random. Most cases force a shape, since the cost model
/// would leave many small loops scalar.
fn draw_options(given: &Options, rng: &mut TestRng) -> Options {
    let mut below = |bound: usize| rng.next_u32() as usize % bound;
    // The host differs from machine to machine, and a case must not.
    let targets = Target::NAMES.iter().filter(|&&name| name != "native").collect_vec();
    let (vf, uf) = ([2, 2, 4, 4, 4, 8, 16, 1][below(8)], [1, 1, 2, 3][below(4)]);
    let is_forced = below(8) > 0;
    // With all of them in a random order, every way to do a recipe is as likely as any other, whatever it costs.
    let mut strategy = given.strategy.clone();
    if below(4) > 0 {
        let drawn = vplan::strategy_names().iter().sorted_by_cached_key(|_| below(1 << 30));
        // Where the cost model chooses the shape it chooses the level of a nest too, and so may take a rewrite.
        strategy.extend(drawn.filter(|&&name| is_forced || name != "lockstep").map(|name| name.to_string()));
    }
    Options {
        vf: given.vf.or(Vf::new(vf).ok().filter(|_| is_forced)),
        uf: given.uf.or(Uf::new(if vf == 1 { uf + 1 } else { uf }).ok().filter(|_| is_forced)),
        tail: given.tail.or(Some([Tail::Auto, Tail::Epilogue, Tail::Fold][below(3)])),
        target: given.target.clone().or(Some(targets[below(targets.len())].to_string())),
        replicate_predicated: given.replicate_predicated | (below(4) == 0),
        strategy,
        ..given.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shrunk_sample_is_smaller_and_still_fails() {
        let size = |sample: &Sample| sample.text().lines().count();
        let failure = |sample: &Sample| sample.text().contains(" store ").then(|| size(sample).to_string());
        let (strategy, mut runner) = (generate::loops(Features::all()), TestRunner::deterministic());
        let mut trees = (0..1000).map(|_| strategy.new_tree(&mut runner).unwrap());
        let tree =
            trees.find(|tree| size(&tree.current()) > 50 && failure(&tree.current()).is_some()).unwrap();
        let (smallest, why) = shrink(tree, String::new(), failure);
        assert!(size(&smallest) < 30, "{smallest}");
        assert_eq!(failure(&smallest), Some(why));
    }
}
