//! The pipeline's choice for a loop with a serial cycle.

use lanefold::check::Checker;
use lanefold::ir::Module;
use lanefold::{Detail, LoopReport, Outcome, Target, Vectorizer};

/// A cycle that loads, and so cannot run lane by lane in a vector loop.
const LOOKUP: &str = "%byte = and i32 %h, 255
    %entry.at = getelementptr i32, ptr %table, i32 %byte
    %mixed = load i32, ptr %entry.at";
const SQUARE: &str = "%mixed = mul i32 %h, %h";
const COSTLY: &str = "%a = fdiv float 1.0, %real\n %b = fdiv float 3.0, %a\n %c = fdiv float 5.0, %b
    %d = fdiv float 7.0, %c\n %y = fdiv float 9.0, %d";
const CHEAP: &str = "%y = fadd float %real, 1.0";

/// Vectorizes a loop that takes `%h` to `%mixed` and `%real` to `%y`. The output must refine the input, and be the
/// input itself if nothing was vectorized.
fn vectorize(cycle: &str, work: &str) -> LoopReport {
    let source = format!(
        "define i32 @f(ptr noalias %out, ptr noalias %in, ptr noalias %table, i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%i.next, %loop]
          %h = phi i32 [1, %entry], [%next, %loop]
          %from = getelementptr inbounds i32, ptr %in, i64 %i
          %x = load i32, ptr %from
          {cycle}
          %next = xor i32 %mixed, %x
          %real = sitofp i32 %x to float
          {work}
          %to = getelementptr inbounds float, ptr %out, i64 %i
          store float %y, ptr %to
          %i.next = add nuw nsw i64 %i, 1
          %done = icmp eq i64 %i.next, %n
          br i1 %done, label %exit, label %loop
        exit:
          ret i32 %next
        }}"
    );
    let old = Module::parse(source.as_str()).unwrap();
    let (id, mut new) = (old.find_function(b"f").unwrap(), old.clone());
    let vectorizer =
        Vectorizer::new().target(Target::named("x86-64-v3").unwrap()).detail(Detail::Explanations);
    let report = vectorizer.run(&mut new).unwrap().loops.remove(0);
    if report.is_vectorized() {
        let verdict = Checker::new().inputs(12).check(&old, id, &new, id);
        assert!(verdict.is_pass(), "{verdict}");
    } else {
        assert_eq!(new.print(), source.as_bytes());
    }
    report
}

#[test]
fn costly_work_is_split_from_a_cycle_that_loads() {
    let report = vectorize(LOOKUP, COSTLY);
    assert!(matches!(report.outcome, Outcome::Distributed(_)));
    assert_eq!(report.pieces().iter().map(LoopReport::is_vectorized).collect::<Vec<_>>(), [true, false]);
    assert_eq!(report.notes, ["rewritten by `distribute`"]);
    assert!(report.checks.iter().any(|check| check.ends_with("are not in one array")), "{:?}", report.checks);
}

#[test]
fn a_cycle_that_only_computes_stays_in_the_vector_loop() {
    assert!(matches!(vectorize(SQUARE, COSTLY).outcome, Outcome::Vectorized(_)));
}

#[test]
fn a_loop_that_waits_on_its_cycle_is_left_as_it_was() {
    assert!(matches!(vectorize(LOOKUP, CHEAP).outcome, Outcome::Scalar));
}
