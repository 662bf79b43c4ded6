//! Where size counts, vector code has to earn it; and a search of unknown length starts as scalar code.

use lanefold::check::generate::{self, Features};
use lanefold::vplan::Pace;
use lanefold_tests::{Options, Run};
use proptest::strategy::Just;

use crate::cases::{cases, share_of};

/// Stores to every element, which gains much for little code.
const DENSE: u32 = 1;
/// Stores lane by lane, which gains little for much code.
const SPARSE: u32 = 9;

/// `out[stride * i] = 3 * in[i] + 1`, behind a branch with the metadata `on_guard`.
fn scale(flags: &str, stride: u32, attributes: &str, on_guard: &str) -> Run {
    Options::new(flags).run(format!(
        "define void @f(ptr noalias %out, ptr noalias %in, i64 %n, i1 %runs) {attributes} {{
         entry:
           br i1 %runs, label %loop, label %exit {on_guard}
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %from = getelementptr inbounds i32, ptr %in, i64 %i
           %x = load i32, ptr %from
           %scaled = mul i32 %x, 3
           %y = add i32 %scaled, 1
           %to = getelementptr inbounds [{stride} x i32], ptr %out, i64 %i
           store i32 %y, ptr %to
           %next = add nuw nsw i64 %i, 1
           %done = icmp eq i64 %next, %n
           br i1 %done, label %exit, label %loop
         exit:
           ret void
         }}
         !0 = !{{!\"branch_weights\", !\"expected\", i32 1, i32 2000}}
         !1 = !{{!\"branch_weights\", !\"expected\", i32 2000, i32 1}}\n"
    ))
}

/// Looks for a zero byte, with this metadata on the exit.
fn length(on_exit: &str) -> String {
    format!(
        "define i64 @f(ptr %text) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %at = getelementptr inbounds i8, ptr %text, i64 %i
           %x = load i8, ptr %at
           %next = add nuw nsw i64 %i, 1
           %ends = icmp eq i8 %x, 0
           br i1 %ends, label %exit, label %loop {on_exit}
         exit:
           ret i64 %i
         }}
         !0 = !{{!\"branch_weights\", i32 1, i32 5000}}\n"
    )
}

#[test]
fn a_good_loop_stays_and_gets_smaller() {
    let [plain, weighed] = ["", "--weigh-size"].map(|flags| scale(flags, DENSE, "", ""));
    assert!(weighed.is_vectorized() && weighed.is_shown_equivalent());
    assert!(weighed.after.print().len() < plain.after.print().len());
}

#[test]
fn a_small_gain_is_not_worth_its_code_where_it_is_cold() {
    assert!(scale("", SPARSE, "", "").is_vectorized());
    assert!(scale("", SPARSE, "", ", !prof !1").is_vectorized());
    assert!(!scale("", SPARSE, "", ", !prof !0").is_vectorized());
    assert!(!scale("", SPARSE, "cold", "").is_vectorized());
    assert!(scale("--vf 4", SPARSE, "cold", "").is_vectorized());
}

#[test]
fn a_search_earns_its_size_only_if_it_is_known_to_be_long() {
    let is_vectorized = |flags, on_exit| Options::new(flags).run(length(on_exit)).is_vectorized();
    assert!(is_vectorized("", ""));
    assert!(!is_vectorized("--weigh-size", ""));
    assert!(is_vectorized("--weigh-size", ", !prof !0"));
}

/// Whether any plan that is built for `text` has a lead-in, with the run.
fn leads_in(mut options: Options, text: String) -> (bool, Run) {
    let (found, findings) = std::sync::mpsc::channel();
    let first_pass = lanefold::vplan::pass_names()[0];
    options.vectorizer = options.vectorizer.pass_after(first_pass, "watch", move |plan| {
        found.send(plan.loops().any(|(_, region)| region.pace == Pace::LeadingIn)).unwrap();
    });
    let run = options.run(text);
    (findings.try_iter().any(|has_one| has_one), run)
}

#[test]
fn a_search_starts_as_scalar_code_unless_it_is_known_to_be_long() {
    assert!(leads_in(Options::new(""), length("")).0);
    assert!(!leads_in(Options::new(""), length(", !prof !0")).0);
}

#[test]
fn a_search_with_a_lead_in_is_equivalent() {
    let carried = Features::RECURRENCES | Features::REDUCTIONS | Features::SCANS | Features::FILTERS;
    let features = Features::SEARCHES | Features::LIVE_OUTS | Features::ALIASING | carried;
    let searches = cases(generate::loops(features), Just(String::new()));
    let shown = share_of(300, searches, |case| {
        let (has_lead_in, run) = leads_in(case.options(), case.sample.text().to_owned());
        run.is_vectorized() && run.is_shown_equivalent() && has_lead_in
    });
    assert!(shown >= 0.02, "only a share of {shown} had a lead-in and ran its vector loop");
}
