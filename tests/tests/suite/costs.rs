//! What the cost model says of an unrolled loop without building it, against what it says once that is built.

use lanefold::analysis::Permissions;
use lanefold::check::generate::{self, Features};
use lanefold::vplan::{CostModel, PlanOptions, TableCostModel};
use lanefold::{AnalysedLoop, Target, Uf, Vf};

use crate::cases::share_of;

#[test]
fn unrolled_costs_are_close_to_those_of_unrolled_plans() {
    let (model, target) = (TableCostModel::default(), Target::named("x86-64-v3").unwrap());
    let features = Features::LEGAL - Features::CONSTANT_TRIP_COUNTS - Features::NARROW_COUNTERS;
    let close = share_of(150, generate::loops(features), |sample| {
        let module = sample.module().unwrap();
        let function = &module[module.find_function(b"f").unwrap()];
        let analysed =
            AnalysedLoop::new(&module, function, AnalysedLoop::headers(function)[0], Permissions::empty());
        let (analysed, ufs) = (analysed.unwrap(), [Uf::ONE, Uf::new(4).unwrap()]);
        let plans = ufs.map(|uf| analysed.plan(&target, PlanOptions::new(Vf::new(8).unwrap(), uf)));
        let [Ok(single), Ok(unrolled)] = plans else { return false };
        let told = model.unrolled_costs(&single, &target, 4.0, &ufs).unwrap();
        assert_eq!(told[0], model.plan_cost(&single, &target, 4.0));
        (0.95..1.05).contains(&(told[1] / model.plan_cost(&unrolled, &target, 4.0)))
    });
    assert!(close >= 0.85, "{close}");
}
