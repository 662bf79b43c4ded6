//! A run of the vectorizer, described by the flags of its command line, so that any failure can be repeated there.

use itertools::Itertools;
use lanefold::check::{Checker, Verdict};
use lanefold::ir::Module;
use lanefold::{LoopReport, Target, Vectorizer};

/// A vectorizer that verifies every plan, and the checker that judges it.
#[derive(Clone, Debug)]
pub struct Options {
    /// The vectorizer.
    pub vectorizer: Vectorizer,
    /// The checker, which allows what the flags allow.
    pub checker: Checker,
}

/// A module before and after the vectorizer.
pub struct Run {
    /// The input.
    pub before: Module,
    /// The output, printed and parsed again.
    pub after: Module,
    /// What became of each loop.
    pub loops: Vec<LoopReport>,
    /// The checker that will judge it.
    pub checker: Checker,
}

impl Options {
    /// Reads flags such as `--vf 4 --tail fold`. The target is `x86-64-v3` unless they name one, and never the host.
    ///
    /// # Panics
    ///
    /// On a flag that it does not know.
    pub fn new(flags: &str) -> Options {
        let mut vectorizer = Vectorizer::new().verify_plans(true).target(Target::named("x86-64-v3").unwrap());
        let mut words = flags.split_whitespace();
        while let Some(flag) = words.next() {
            let mut value = || words.next().unwrap_or_else(|| panic!("{flag} needs a value"));
            vectorizer = match flag {
                "--vf" => vectorizer.vf(value().parse().unwrap()),
                "--uf" => vectorizer.uf(value().parse().unwrap()),
                "--tail" => vectorizer.tail(value().parse().unwrap()),
                "--target" => vectorizer.target(Target::named(value()).unwrap()),
                "--veclib" => vectorizer.vector_library(value().parse().unwrap()),
                "--function" => vectorizer.function(value()),
                "--replicate-predicated" => vectorizer.replicate_predicated(true),
                "--strategy" => value().split(',').fold(vectorizer, Vectorizer::prefer),
                "--reduce-in-loop" => vectorizer.reduce_in_loop(true),
                "--reassociate" => vectorizer.reassociate(true),
                "--obey-nounroll" => vectorizer.obey_nounroll(true),
                "--weigh-size" => vectorizer.weigh_size(true),
                "--no-read-ahead" => vectorizer.read_ahead(false),
                _ => panic!("unknown flag {flag}"),
            };
        }
        Options { vectorizer, checker: Checker::new().reassociate(flags.contains("--reassociate")) }
    }

    /// Vectorizes IR text.
    ///
    /// # Panics
    ///
    /// If the input or the output does not parse, or the vectorizer reports a fault of its own.
    pub fn run(&self, text: impl Into<Vec<u8>>) -> Run {
        let before = Module::parse(text).unwrap_or_else(|error| panic!("bad input: {error}"));
        let mut module = before.clone();
        let report = self.vectorizer.run(&mut module).unwrap();
        assert!(report.faults.is_empty(), "{:?}", report.faults);
        let after = Module::parse(module.print()).unwrap_or_else(|error| panic!("bad output: {error}"));
        Run { before, after, loops: report.loops, checker: self.checker }
    }
}

impl Run {
    /// Whether any loop became vector code.
    pub fn is_vectorized(&self) -> bool {
        self.loops.iter().any(LoopReport::is_vectorized)
    }

    /// Whether the checker passes every function that changed. It is false if a check was inconclusive.
    ///
    /// # Panics
    ///
    /// If the checker finds a difference.
    pub fn is_shown_equivalent(&self) -> bool {
        let mut is_conclusive = true;
        let changed = self.loops.iter().filter(|report| report.is_vectorized());
        for name in changed.map(|report| report.function.as_bytes()).dedup() {
            let [old, new] = [&self.before, &self.after].map(|module| module.find_function(name).unwrap());
            let verdict = self.checker.check(&self.before, old, &self.after, new);
            assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}");
            is_conclusive &= verdict.is_pass();
        }
        is_conclusive
    }
}
