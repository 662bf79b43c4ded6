//! Each pass on 10,000 and on 100,000 instructions. Linear time shows as a ratio of about ten.

#[path = "../tests/passes/chains.rs"]
mod chains;

use divan::Bencher;
use lanefold_ir::{Function, Module};
use lanefold_target::Target;
use lanefold_transforms as passes;

const LENGTHS: [usize; 2] = [10_000, 100_000];

fn main() {
    divan::main();
}

fn measure(bencher: Bencher, source: String, pass: impl Fn(&Module, &mut Function) -> bool) {
    let module = Module::parse(source).expect("the chain is valid");
    let id = module.find_function(b"f").expect("the chain is in @f");
    bencher.with_inputs(|| module[id].clone()).bench_local_refs(|function| pass(&module, function));
}

#[divan::bench(args = LENGTHS, sample_count = 20)]
fn canonicalize_loops(bencher: Bencher, length: usize) {
    measure(bencher, chains::loops(length), |_, function| passes::canonicalize_loops(function));
}

#[divan::bench(args = LENGTHS, sample_count = 20)]
fn rematerialize(bencher: Bencher, length: usize) {
    measure(bencher, chains::across_blocks(length), passes::rematerialize);
}

#[divan::bench(args = LENGTHS, sample_count = 20)]
fn distribute(bencher: Bencher, length: usize) {
    measure(bencher, chains::after_cycle(length), chains::distribute);
}

#[divan::bench(args = LENGTHS, sample_count = 20)]
fn speculate_safe_chain(bencher: Bencher, length: usize) {
    measure(bencher, chains::on_recurrence(length, "add i32 %old, 1"), passes::speculate_phis);
}

#[divan::bench(args = LENGTHS, sample_count = 20)]
fn speculate_unsafe_chain(bencher: Bencher, length: usize) {
    measure(bencher, chains::on_recurrence(length, "and i32 %old, %new"), passes::speculate_phis);
}

#[divan::bench(args = LENGTHS, sample_count = 20)]
fn sink_operands(bencher: Bencher, length: usize) {
    let target = Target::named("neon").expect("NEON is a target");
    measure(bencher, chains::products(length), |_, function| passes::sink_operands(function, &target));
}
