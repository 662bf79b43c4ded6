//! Loop hints mean what they mean to LLVM.

use itertools::Itertools;
use lanefold::{Candidate, Outcome};
use lanefold_tests::{Options, Run, assert_llvm_accepts};

const ENABLE: &str = r#"!{!"llvm.loop.vectorize.enable", i1 true}"#;
const NO_UNROLL: &str = r#"!{!"llvm.loop.unroll.disable"}"#;
const ONLY_FORCED: &str = r#"!{!"llvm.loop.disable_nonforced"}"#;

/// A loop that folds `%x` into `%s` by `update`, with these properties.
fn run(flags: &str, ty: &str, update: &str, properties: &[&str]) -> Run {
    let properties = properties.iter().map(|property| format!(", {property}")).join("");
    Options::new(flags).run(format!(
        "define {ty} @f(ptr noalias %out, ptr noalias %in, {ty} %start, i64 %n) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %s = phi {ty} [ %start, %entry ], [ %s.next, %loop ]
           %from = getelementptr inbounds {ty}, ptr %in, i64 %i
           %x = load {ty}, ptr %from
           {update}
           %next = add nuw nsw i64 %i, 1
           %done = icmp eq i64 %next, %n
           br i1 %done, label %exit, label %loop, !llvm.loop !0
         exit:
           ret {ty} %s.next
         }}
         !0 = distinct !{{!0{properties}}}\n"
    ))
}

fn sum(flags: &str, properties: &[&str]) -> Run {
    run(flags, "i32", "%s.next = add i32 %s, %x", properties)
}

fn shape(run: &Run) -> Candidate {
    let Outcome::Vectorized(shape) = run.loops[0].outcome else { panic!("{:?}", run.loops[0].reasons) };
    shape
}

fn text(run: &Run) -> String {
    String::from_utf8(run.after.print()).unwrap()
}

#[test]
fn a_request_for_vector_code_permits_reordering() {
    let is_reordered = |properties: &[&str]| {
        let run = run("", "float", "%s.next = fadd float %s, %x", properties);
        assert!(run.is_shown_equivalent());
        text(&run).contains("= phi <")
    };
    assert!(is_reordered(&[ENABLE]));
    assert!(is_reordered(&[r#"!{!"llvm.loop.vectorize.width", i32 4}"#]));
    assert!(!is_reordered(&[]));
    assert!(!is_reordered(&[r#"!{!"llvm.loop.interleave.count", i32 2}"#]));
}

#[test]
fn a_request_for_vector_code_reorders_only_reductions() {
    let horner = "%scaled = fmul float %s, 10.0
                  %s.next = fadd float %scaled, %x";
    let prefix_sum = "%s.next = fadd float %s, %x
                      %to = getelementptr inbounds float, ptr %out, i64 %i
                      store float %s.next, ptr %to";
    for update in [horner, prefix_sum] {
        assert!(text(&run("--reassociate", "float", update, &[ENABLE])).contains("reassoc"));
        assert!(!text(&run("", "float", update, &[ENABLE])).contains("reassoc"));
    }
}

#[test]
fn nounroll_holds_uf_to_one_unless_a_count_is_given() {
    assert!(shape(&sum("", &[NO_UNROLL])).uf > 1);
    assert!(shape(&sum("--obey-nounroll", &[])).uf > 1);
    for hint in [NO_UNROLL, r#"!{!"llvm.loop.unroll.count", i32 1}"#] {
        assert_eq!(shape(&sum("--obey-nounroll", &[hint])).uf, 1);
    }
    let count = r#"!{!"llvm.loop.interleave.count", i32 2}"#;
    assert_eq!(shape(&sum("--obey-nounroll", &[NO_UNROLL, count])).uf, 2);
}

#[test]
fn follow_ups_replace_the_properties_of_the_new_loops() {
    let properties = [
        ENABLE,
        r#"!{!"old"}"#,
        r#"!{!"llvm.loop.vectorize.followup_all", !{!"both"}}"#,
        r#"!{!"llvm.loop.vectorize.followup_vectorized", !{!"vector"}}"#,
        r#"!{!"llvm.loop.vectorize.followup_epilogue", !{!"remainder"}}"#,
    ];
    let output = text(&sum("--vf 4 --uf 1 --tail epilogue", &properties));
    assert_llvm_accepts(output.as_bytes());
    let nodes = output.lines().filter(|line| line.contains("distinct")).skip(1).collect_vec();
    let expected = [
        r#"!3 = distinct !{!3, !{!"both"}, !{!"vector"}, !1}"#,
        r#"!4 = distinct !{!4, !{!"both"}, !{!"remainder"}, !1}"#,
    ];
    assert_eq!(nodes, expected);
    assert!(output.contains(r#"!1 = !{!"llvm.loop.isvectorized", i32 1}"#));
}

#[test]
fn hints_can_forbid_distribution() {
    let update = "%byte = and i32 %s, 255
                  %entry.at = getelementptr i32, ptr %in, i32 %byte
                  %mixed = load i32, ptr %entry.at
                  %s.next = xor i32 %mixed, %x
                  %a = sitofp i32 %x to float
                  %b = fdiv float 1.0, %a
                  %c = fdiv float 3.0, %b
                  %d = fdiv float 5.0, %c
                  %e = fdiv float 7.0, %d
                  %f = fdiv float 9.0, %e
                  %to = getelementptr inbounds float, ptr %out, i64 %i
                  store float %f, ptr %to";
    let is_distributed = |properties: &[&str]| {
        matches!(run("", "i32", update, properties).loops[0].outcome, Outcome::Distributed(_))
    };
    assert!(is_distributed(&[]));
    assert!(!is_distributed(&[r#"!{!"llvm.loop.distribute.enable", i1 false}"#]));
    assert!(!is_distributed(&[ENABLE, ONLY_FORCED]));
    assert_eq!(sum("", &[ONLY_FORCED]).loops[0].reasons[0].code, "disabled");
}

#[test]
fn hints_say_which_level_of_a_nest_is_the_lanes() {
    let outcome = |branch: &str, property: &str| {
        let nest = include_str!("../../files/nests/down-columns.ll").replace("10", "1024");
        let nest = nest.replace("br i1 %keep, label %write, label %row.latch", "br label %write");
        let nest = nest.replace(branch, &format!("{branch}, !llvm.loop !0"));
        let run = Options::new("--obey-nounroll --target x86-64-v3")
            .run(format!("{nest}!0 = distinct !{{!0, {property}}}"));
        run.loops[0].outcome.clone()
    };
    let (inner, outer) = ("label %column.latch, label %row", "label %exit, label %column");
    let has_outer_lanes = |outcome| matches!(outcome, Outcome::Interchanged(_));
    assert!(has_outer_lanes(outcome(outer, r#"!{!"other"}"#)));
    assert!(has_outer_lanes(outcome(outer, NO_UNROLL)));
    let Outcome::Interchanged(pieces) = outcome(outer, r#"!{!"llvm.loop.vectorize.width", i32 2}"#) else {
        panic!()
    };
    assert!(matches!(pieces[0].outcome, Outcome::Vectorized(shape) if shape.vf == 2));
    assert!(!has_outer_lanes(outcome(outer, ONLY_FORCED)));
    assert!(!has_outer_lanes(outcome(inner, r#"!{!"llvm.loop.vectorize.width", i32 2}"#)));
}
