//! The passes that rest on dependence analysis, judged by the checker.

mod carry;
mod forward;
mod interchange;
mod rewrites;

use std::cell::Cell;

use lanefold_check::{Checker, Verdict};
use lanefold_ir::{Function, Module};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

/// A pass's result and what it printed.
struct Output<T> {
    result: T,
    text: String,
    /// Whether the checker ran the new code.
    is_compared: bool,
}

/// Runs a pass on `@f`. If it succeeds, the output must parse, verify and refine the input.
fn run<T, E>(source: &str, pass: impl Fn(&Module, &mut Function) -> Result<T, E>) -> Result<Output<T>, E> {
    let parse = |text: &str| Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let old = parse(source);
    let id = old.find_function(b"f").unwrap();
    let (mut function, mut new) = (old[id].clone(), old.clone());
    let result = pass(&old, &mut function)?;
    new.replace_function(id, function);
    let text = String::from_utf8(new.print()).unwrap();
    // Scalar code does not show the checker how long a loop must be to fill a strip.
    let verdict = Checker::new().step(16).inputs(8).fuel(100_000).check(&old, id, &parse(&text), id);
    assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}\n{source}\n{text}");
    Ok(Output { result, text, is_compared: verdict.is_pass() })
}

/// Runs a pass on generated functions, of which it must change some.
fn run_on_all<T, E>(
    sources: impl Strategy<Value = String>,
    pass: impl Fn(&Module, &mut Function) -> Result<T, E>,
) {
    run_on_cases(ProptestConfig::default().cases, sources, pass);
}

fn run_on_cases<T, E>(
    cases: u32,
    sources: impl Strategy<Value = String>,
    pass: impl Fn(&Module, &mut Function) -> Result<T, E>,
) {
    let (changed, compared) = (Cell::new(0), Cell::new(0));
    let config = ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() };
    let rng = proptest::test_runner::TestRng::deterministic_rng(config.rng_algorithm);
    let outcome = TestRunner::new_with_rng(config, rng).run(&sources, |source| {
        if let Ok(output) = run(&source, &pass) {
            changed.set(changed.get() + 1);
            compared.set(compared.get() + u32::from(output.is_compared));
        }
        Ok(())
    });
    assert!(outcome.is_ok(), "{}", outcome.unwrap_err());
    println!("{} changed, {} compared", changed.get(), compared.get());
    assert!(compared.get() > 0);
}
