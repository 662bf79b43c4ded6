//! The phases of one run, each by itself, on a module of small loops.

use divan::Bencher;
use lanefold::Vectorizer;
use lanefold::ir::Module;
use lanefold_benches as modules;

const LOOPS: usize = 300;

fn main() {
    divan::main();
}

fn vectorized(mut module: Module) -> Module {
    Vectorizer::new().threads(1).run(&mut module).expect("the options are valid");
    module
}

#[divan::bench]
fn parse(bencher: Bencher) {
    let text = modules::small_loops(LOOPS);
    bencher.bench(|| modules::parse(&text));
}

#[divan::bench]
fn print(bencher: Bencher) {
    let module = vectorized(modules::parse(&modules::small_loops(LOOPS)));
    bencher.bench(|| module.print());
}

#[divan::bench]
fn whole_run(bencher: Bencher) {
    let text = modules::small_loops(LOOPS);
    bencher.bench(|| vectorized(modules::parse(&text)).print());
}
