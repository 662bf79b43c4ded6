use lanefold_vplan::{InvalidPlan, Pace, RecipeKind};

use crate::{Kernel, difference, guarded, prefix_sum, shape};

#[test]
fn unrolling_hands_a_recurrence_from_part_to_part() {
    let kernel = difference();
    let dump = kernel.dump(&kernel.plan("neon", shape(4, 3), "clean-up"));
    assert_eq!(dump.matches("FIRST-ORDER-RECURRENCE-PHI").count(), 1);
    assert!(dump.contains("splice ir<%x>, ir<%x>.1") && dump.contains("phi ir<7>, ir<%x>.2"), "{dump}");
}

#[test]
fn a_reloaded_splice_is_guarded_against_a_call_in_place() {
    let kernel = difference();
    let counts = |target| {
        let dump = kernel.dump(&kernel.plan(target, shape(8, 2), "clean-up"));
        (dump.matches("splice").count(), dump.matches("ptrtoint").count())
    };
    assert_eq!((counts("x86-64-v3"), counts("neon")), ((1, 2), (2, 0)));
}

#[test]
fn neighbours_under_one_mask_share_a_region() {
    let kernel = guarded("", "%q = udiv i32 %k, %x\n store i32 %q, ptr %to", "");
    let plan = kernel.plan("neon", shape(4, 1).replicate_predicated(true), "form-regions");
    assert_eq!(plan.all_recipes().filter(|&id| plan[id].kind == RecipeKind::BranchOnMask).count(), 1);
}

#[test]
fn the_last_vector_overlaps_only_if_both_runs_agree_on_what_is_stored() {
    let overlaps = |flags: &str| {
        let body = format!(
            "%f = bitcast i32 %x to float\n %g = fmul {flags} float %f, %f\n %c = fcmp ogt float %g, 1.0
             br i1 %c, label %then, label %latch\nthen:\n store i32 %x, ptr %to"
        );
        let plan = Kernel::new("", &body).plan("x86-64-v3", shape(8, 2).vector_epilogues(true), "clean-up");
        plan.loops().any(|(_, region)| region.pace == Pace::Overlapping)
    };
    assert_eq!((overlaps(""), overlaps("contract")), (true, false));
}

#[test]
fn the_verifier_finds_a_use_before_its_definition() {
    let mut plan = prefix_sum().plan("neon", shape(4, 1), "build");
    let (body, _) = plan.main_loop().unwrap();
    let splice = *plan.recipes(body).iter().find(|&&id| plan[id].kind == RecipeKind::Splice(1)).unwrap();
    plan[splice].operands[1] = splice;
    assert_eq!(plan.verify(), Err(InvalidPlan::Undefined(splice, splice)));
}
