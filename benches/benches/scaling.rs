//! Whole runs, from text to text, at two sizes. Ten times the input should take ten times the time and memory.

use divan::{AllocProfiler, Bencher};
use lanefold::{Vectorizer, Vf};
use lanefold_benches as modules;

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

fn main() {
    divan::main();
}

/// VF is forced, so that the cost model cannot spare a large loop its lowering.
fn whole_run(bencher: Bencher, text: &str) {
    let vectorizer = Vectorizer::new().threads(1).vf(Vf::new(4).expect("4 is a VF"));
    bencher.bench(|| {
        let mut module = modules::parse(text);
        vectorizer.run(&mut module).expect("the options are valid");
        module.print()
    });
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn functions(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::small_loops(count));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn recurrences(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::recurrences(count));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn accesses(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::accesses(count));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn stored_arrays(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::stored_arrays(count));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn switch_of_stores(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::switch_of_stores(count, false));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn switch_of_updates(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::switch_of_stores(count, true));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn guarded_stores(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::guarded_stores(count, false));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn chain_of_ifs(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::guarded_stores(count, true));
}

#[divan::bench(args = [300, 3000], sample_count = 5)]
fn reductions(bencher: Bencher, count: usize) {
    whole_run(bencher, &modules::reductions(count));
}
