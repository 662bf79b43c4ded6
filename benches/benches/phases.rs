//! The phases of one run, each by itself, on a module of small loops.

use divan::Bencher;
use lanefold::analysis::Permissions;
use lanefold::ir::Module;
use lanefold::vplan::{Plan, PlanOptions};
use lanefold::{AnalysedLoop, Target, Uf, Vectorizer, Vf};
use lanefold_benches as modules;

const LOOPS: usize = 300;

fn main() {
    divan::main();
}

fn vectorized(mut module: Module) -> Module {
    Vectorizer::new().threads(1).run(&mut module).expect("the options are valid");
    module
}

fn analyses(module: &Module) -> Vec<AnalysedLoop<'_>> {
    let analyse = |id| {
        let header = AnalysedLoop::headers(&module[id])[0];
        AnalysedLoop::new(module, &module[id], header, Permissions::empty()).expect("the loop is regular")
    };
    module.functions().map(analyse).collect()
}

/// One finished plan per loop. A whole run builds several, to choose among them.
fn plans(loops: &[AnalysedLoop<'_>]) -> Vec<Plan> {
    let target = Target::named("x86-64-v3").expect("the target exists");
    let options = PlanOptions::new(Vf::new(8).expect("8 is a VF"), Uf::new(2).expect("2 is a UF"));
    loops.iter().map(|each| each.plan(&target, options).expect("the loop is legal")).collect()
}

#[divan::bench]
fn parse(bencher: Bencher) {
    let text = modules::small_loops(LOOPS);
    bencher.bench(|| modules::parse(&text));
}

#[divan::bench]
fn analyse(bencher: Bencher) {
    let module = modules::parse(&modules::small_loops(LOOPS));
    bencher.bench(|| analyses(&module));
}

#[divan::bench]
fn plan(bencher: Bencher) {
    let module = modules::parse(&modules::small_loops(LOOPS));
    let loops = analyses(&module);
    bencher.bench_local(|| plans(&loops));
}

#[divan::bench]
fn lower(bencher: Bencher) {
    let module = modules::parse(&modules::small_loops(LOOPS));
    let loops = analyses(&module);
    let plans = plans(&loops);
    bencher.with_inputs(|| loops.clone()).bench_local_values(|loops| {
        let lowered = loops.into_iter().zip(&plans).map(|(each, plan)| each.lower(plan));
        lowered.collect::<Result<Vec<_>, _>>().expect("a finished plan lowers")
    });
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
