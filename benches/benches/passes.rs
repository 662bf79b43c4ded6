//! Each scalar pass on chains of two lengths. Ten times the chain should take ten times the time.

use divan::Bencher;
use lanefold::{ScalarPass, Target};
use lanefold_benches as modules;

const LENGTHS: [usize; 2] = [10_000, 100_000];

fn main() {
    divan::main();
}

fn run_pass(bencher: Bencher, name: &str, text: &str) {
    let pass: ScalarPass = name.parse().expect("the pass exists");
    let target = Target::named("neon").expect("the target exists");
    let module = modules::parse(text);
    bencher
        .with_inputs(|| module.clone())
        .bench_refs(|module| pass.run(module, Some(&target)).expect("the pass runs"));
}

#[divan::bench(args = LENGTHS, sample_count = 5)]
fn rematerialize(bencher: Bencher, length: usize) {
    run_pass(bencher, "rematerialize", &modules::chain_across_blocks(length));
}

#[divan::bench(args = LENGTHS, sample_count = 5)]
fn distribute(bencher: Bencher, length: usize) {
    run_pass(bencher, "distribute", &modules::chain_beside_cycle(length));
}

#[divan::bench(args = LENGTHS, sample_count = 5)]
fn speculate_phis(bencher: Bencher, length: usize) {
    run_pass(bencher, "speculate-phis", &modules::chain_on_phi(length, true));
}

#[divan::bench(args = LENGTHS, sample_count = 5)]
fn speculate_phis_refused(bencher: Bencher, length: usize) {
    run_pass(bencher, "speculate-phis", &modules::chain_on_phi(length, false));
}

#[divan::bench(args = LENGTHS, sample_count = 5)]
fn sink_operands(bencher: Bencher, length: usize) {
    run_pass(bencher, "sink-operands", &modules::chain_of_splat_users(length));
}
