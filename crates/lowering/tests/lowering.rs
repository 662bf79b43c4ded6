//! What finished plans lower to, and that others leave the function alone.

use lanefold_analysis::{FunctionInfo, LoopAnalysis, Permissions};
use lanefold_ir::Module;
use lanefold_lowering::{LowerError, lower};
use lanefold_target::Target;
use lanefold_vplan::{PASSES, Plan, PlanOptions, Uf, Vf};

/// `out[i] = 100 / old; old = in[i]`, wherever `old` is not zero.
const LOOP: &str = "define void @f(ptr noalias %out, ptr noalias %in, i32 %start, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %old = phi i32 [ %start, %entry ], [ %x, %latch ]
  %from = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %zero = icmp eq i32 %old, 0
  br i1 %zero, label %latch, label %then
then:
  %q = udiv i32 100, %old
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %q, ptr %to, align 4
  br label %latch
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
";

/// The text after lowering a plan of VF 4 on which the first `passes` have run.
fn lowered(text: &str, uf: u32, passes: usize) -> (Result<(), LowerError>, String) {
    let mut module = Module::parse(text).unwrap();
    let id = module.find_function(b"f").unwrap();
    let mut function = module[id].clone();
    let info = FunctionInfo::new(&function);
    let only = info.loops.loops().next().unwrap();
    let analysis = LoopAnalysis::new(&module, &function, &info, only, Permissions::empty()).unwrap();
    let target = Target::named("neon").unwrap();
    let options = PlanOptions::new(Vf::new(4).unwrap(), Uf::new(uf).unwrap()).replicate_predicated(true);
    let mut plan = Plan::build(&module, &function, &analysis, &target, options).unwrap();
    for pass in &PASSES[..passes] {
        pass.run(&mut plan, &target);
    }
    let result = lower(&plan, &mut function);
    module.verify(&function).unwrap();
    module.replace_function(id, function);
    (result, String::from_utf8(module.print()).unwrap())
}

#[test]
fn a_recurrence_starts_in_the_last_lane_and_is_spliced() {
    let (result, text) = lowered(LOOP, 1, PASSES.len());
    assert_eq!(result, Ok(()));
    assert!(
        text.contains("%vector.recur.init = insertelement <4 x i32> poison, i32 %start, i64 3"),
        "{text}"
    );
    assert!(text.contains("<4 x i32> <i32 3, i32 4, i32 5, i32 6>"), "{text}");
}

#[test]
fn a_replicate_region_runs_once_for_each_lane_of_each_part() {
    let (_, text) = lowered(LOOP, 2, PASSES.len());
    // The scalar loop keeps its own.
    assert_eq!(text.matches("udiv i32 100").count(), 4 * 2 + 1);
    assert_eq!(text.lines().filter(|line| line.starts_with("pred.if")).count(), 4 * 2);
}

#[test]
fn a_scalar_loop_that_is_never_resumed_is_removed() {
    let (_, text) = lowered(&LOOP.replace("%next, %n", "%next, 64"), 1, PASSES.len());
    assert!(!text.contains("\nloop:") && text.contains("vector.body"), "{text}");
}

#[test]
fn an_unfinished_plan_is_refused_and_changes_nothing() {
    let (result, text) = lowered(LOOP, 2, 0);
    assert_eq!((result, text.replace("\n\n", "\n")), (Err(LowerError::Unfinished), LOOP.to_owned()));
}
