//! What is likely to run decides what is worth vectorizing.

use itertools::Itertools;
use lanefold_tests::{Options, Run};

/// `out[i] = in[i]` in one of `arms` ways, with this metadata on the latch.
fn switching(arms: usize, on_latch: &str) -> Run {
    let cases = (1..arms).map(|arm| format!("i32 {arm}, label %arm{arm}")).join("\n");
    let body = |arm| format!("arm{arm}:\n %y{arm} = mul i32 %x, {}\n br label %join", 7 * arm + 3);
    let bodies = (0..arms).map(body).join("\n");
    let incoming = (0..arms).map(|arm| format!("[ %y{arm}, %arm{arm} ]")).join(", ");
    Options::new("").run(format!(
        "define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %join ]
           %from = getelementptr inbounds i32, ptr %in, i64 %i
           %x = load i32, ptr %from
           switch i32 %x, label %arm0 [ {cases} ]
         {bodies}
         join:
           %y = phi i32 {incoming}
           %to = getelementptr inbounds i32, ptr %out, i64 %i
           store i32 %y, ptr %to
           %next = add nuw nsw i64 %i, 1
           %done = icmp eq i64 %next, %n
           br i1 %done, label %exit, label %loop {on_latch}
         exit:
           ret void
         }}
         !0 = !{{!\"branch_weights\", i32 1000, i32 500}}
         !1 = !{{!\"branch_weights\", !\"expected\", i32 1, i32 2000}}\n"
    ))
}

#[test]
fn a_switch_costs_the_arm_that_runs() {
    let [few, many] = [2, 100].map(|arms| switching(arms, ""));
    assert_eq!(few.loops[0].scalar_cost.unwrap().round(), many.loops[0].scalar_cost.unwrap().round());
    assert!(few.loops[0].is_vectorized());
    assert_eq!(many.loops[0].reasons[0].code, "not-profitable");
}

#[test]
fn a_profile_tells_a_short_loop_from_a_long_one() {
    assert_eq!(switching(2, ", !prof !0").loops[0].reasons[0].code, "not-profitable");
    assert!(switching(2, ", !prof !1").loops[0].is_vectorized());
}

#[test]
fn lanes_often_agree_unless_weights_say_that_they_differ() {
    let is_vectorized = |on_guard: &str| {
        let run = Options::new("--target znver3").run(format!(
            "define void @f(ptr noalias %p, ptr noalias %q, ptr noalias %level, i64 %n) {{
             entry:
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %latch ]
               %at = getelementptr inbounds float, ptr %level, i64 %i
               %x = load float, ptr %at
               %is.on = fcmp ogt float %x, 0.0
               br i1 %is.on, label %update, label %latch {on_guard}
             update:
               %p.at = getelementptr inbounds float, ptr %p, i64 %i
               %q.at = getelementptr inbounds float, ptr %q, i64 %i
               %old = load float, ptr %p.at
               %ratio = fdiv float %old, %x
               store float %ratio, ptr %p.at
               store float %old, ptr %q.at
               br label %latch
             latch:
               %next = add nuw nsw i64 %i, 1
               %done = icmp eq i64 %next, %n
               br i1 %done, label %exit, label %loop
             exit:
               ret void
             }}
             !0 = !{{!\"branch_weights\", i32 500, i32 500}}\n"
        ));
        run.loops[0].is_vectorized()
    };
    assert!(is_vectorized(""));
    assert!(!is_vectorized(", !prof !0"));
}

#[test]
fn a_search_that_takes_up_where_it_left_off_is_short() {
    let is_vectorized = |next_start: &str| {
        let run = Options::new("").run(format!(
            "define i64 @f(ptr %text, i64 %n) {{
             entry:
               br label %word
             word:
               %start = phi i64 [ 0, %entry ], [ %start.next, %found ]
               br label %letter
             letter:
               %i = phi i64 [ %start, %word ], [ %i.next, %latch ]
               %at = getelementptr inbounds i8, ptr %text, i64 %i
               %x = load i8, ptr %at
               %ends = icmp eq i8 %x, 0
               br i1 %ends, label %found, label %latch
             latch:
               %i.next = add nuw nsw i64 %i, 1
               %more = icmp slt i64 %i.next, %n
               br i1 %more, label %letter, label %found
             found:
               %start.next = add i64 {next_start}, 1
               %again = icmp slt i64 %start.next, %n
               br i1 %again, label %word, label %exit
             exit:
               ret i64 %i
             }}\n"
        ));
        run.loops[0].is_vectorized()
    };
    assert!(is_vectorized("%start"));
    assert!(!is_vectorized("%i"));
}

#[test]
fn a_loop_that_shifts_by_its_counter_ends_within_a_word() {
    let is_vectorized = |amount: &str| {
        let run = Options::new("").run(format!(
            "define i32 @f(ptr %bytes, i32 %n) {{
             entry:
               br label %loop
             loop:
               %at = phi ptr [ %bytes, %entry ], [ %at.next, %loop ]
               %free = phi i32 [ %n, %entry ], [ %free.next, %loop ]
               %cache = phi i32 [ 0, %entry ], [ %cache.next, %loop ]
               %byte = load i8, ptr %at
               %wide = zext i8 %byte to i32
               %cycled = and i32 %free, 31
               %placed = shl i32 %wide, {amount}
               %cache.next = or i32 %cache, %placed
               %at.next = getelementptr inbounds i8, ptr %at, i64 1
               %free.next = add nsw i32 %free, -8
               %more = icmp sgt i32 %free, 7
               br i1 %more, label %loop, label %exit
             exit:
               ret i32 %cache.next
             }}\n"
        ));
        run.loops[0].is_vectorized()
    };
    assert!(is_vectorized("%cycled"));
    assert!(!is_vectorized("%free"));
}

#[test]
fn a_chunk_is_no_longer_than_its_bound() {
    let is_vectorized = |bound: u32, term: &str| {
        let run = Options::new("").run(format!(
            "define i8 @f(ptr %chunk, i64 %left) {{
             entry:
               %n = call i64 @llvm.umin.i64(i64 %left, i64 {bound})
               %end = getelementptr inbounds i8, ptr %chunk, i64 %n
               br label %loop
             loop:
               %at = phi ptr [ %chunk, %entry ], [ %next, %loop ]
               %old = phi i8 [ 0, %entry ], [ %sum, %loop ]
               %older = phi i8 [ 0, %entry ], [ %sums, %loop ]
               %x = load i8, ptr %at
               %sum = add i8 %old, %x
               %sums = add i8 %older, {term}
               %next = getelementptr inbounds i8, ptr %at, i64 1
               %done = icmp eq ptr %next, %end
               br i1 %done, label %exit, label %loop
             exit:
               %both = xor i8 %sum, %sums
               ret i8 %both
             }}
             declare i64 @llvm.umin.i64(i64, i64)\n"
        ));
        run.loops[0].is_vectorized()
    };
    assert!(!is_vectorized(3, "%x") && is_vectorized(21, "%x"));
    // A sum of sums is too long on its way into a vector and back.
    assert!(!is_vectorized(21, "%sum") && is_vectorized(500, "%sum"));
}
