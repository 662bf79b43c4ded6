//! Compares a cost model that only counts with lanefold's own, over VF and UF, and then lets it choose.

use std::error::Error;

use lanefold::analysis::{LoopAnalysis, Permissions};
use lanefold::ir::{Function, Module};
use lanefold::vplan::{CostModel, Plan, PlanOptions, TableCostModel};
use lanefold::{AnalysedLoop, Outcome, Target, Uf, Vectorizer, Vf};

/// Every instruction takes a cycle, and every recipe a cycle for each register that its value fills.
struct Counting;

impl CostModel for Counting {
    fn plan_cost(&self, plan: &Plan, target: &Target, _scalar: f64) -> f64 {
        let Some((block, region)) = plan.main_loop() else { return f64::INFINITY };
        let registers = plan.recipes(block).iter().map(|&id| {
            let ty = plan[id].ty;
            let bits = ty.lanes() * ty.int_bits().unwrap_or(32);
            bits.div_ceil(target.vector_bits()).max(1)
        });
        f64::from(registers.sum::<u32>()) / f64::from(region.vf * region.uf)
    }

    fn scalar_cost(&self, _: &Function, analysis: &LoopAnalysis, _: &Target) -> f64 {
        analysis.schedule().len() as f64
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let module = Module::parse(include_str!("../samples/delta.ll"))?;
    let target = Target::named("x86-64-v3")?;
    let function = &module[module.find_function(b"delta").ok_or("no such function")?];
    let header = AnalysedLoop::headers(function)[0];
    let analysed = AnalysedLoop::new(&module, function, header, Permissions::empty())?;

    let cost = |model: &dyn CostModel, vf, uf| -> Result<f64, Box<dyn Error>> {
        let plan = analysed.plan(&target, PlanOptions::new(Vf::new(vf)?, Uf::new(uf)?))?;
        let scalar = model.scalar_cost(analysed.function(), analysed.analysis(), &target);
        Ok(model.plan_cost(&plan, &target, scalar))
    };
    println!("VF  UF  lanefold  counting");
    for (vf, uf) in [2, 4, 8, 16].into_iter().flat_map(|vf| [1, 2, 4].map(|uf| (vf, uf))) {
        let (built_in, counting) = (cost(&TableCostModel::default(), vf, uf)?, cost(&Counting, vf, uf)?);
        println!("{vf:>2}  {uf:>2}  {built_in:>8.3}  {counting:>8.3}");
    }

    let report = Vectorizer::new().target(target.clone()).cost_model(Counting).run(&mut module.clone())?;
    let Outcome::Vectorized(choice) = report.loops[0].outcome else { return Err("it stayed scalar".into()) };
    println!("counting chooses VF {} and UF {}", choice.vf, choice.uf);
    assert_eq!(choice.cost, cost(&Counting, choice.vf, choice.uf)?);
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
