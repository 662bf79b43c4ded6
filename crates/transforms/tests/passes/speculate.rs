use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Function, Module};
use lanefold_transforms::speculate_phis;

use crate::support::{assert_unchanged, run};

/// The deprecated function runs the rewrite whether or not the loop could be vectorized.
#[allow(deprecated)]
pub(crate) fn recurrences(module: &Module, function: &mut Function) -> bool {
    use lanefold_transforms::speculate_recurrence_phis;
    let loops = FunctionInfo::new(function).loops;
    loops.loops().filter(|&l| speculate_recurrence_phis(module, function, loops.header(l))).count() > 0
}

/// `%p` is `constant` from the left and `%x` from the right. `body` defines `%result`.
fn diamond(constant: i8, body: &str) -> String {
    format!(
        "define i8 @f(i1 %c, i8 %x, i8 %y, ptr %a) {{
        entry:
          br i1 %c, label %left, label %right
        left:
          br label %join
        right:
          br label %join
        join:
          %p = phi i8 [ {constant}, %left ], [ %x, %right ]
          {body}
          ret i8 %result
        }}"
    )
}

/// `%old` is `start` and then the `%x` of the iteration before. `body` defines `%result`.
pub(crate) fn recurrence(start: i8, body: &str) -> String {
    format!(
        "define void @f(ptr noalias %a, ptr noalias %b) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %old = phi i8 [ {start}, %entry ], [ %x, %loop ]
          %from = getelementptr i8, ptr %a, i64 %i
          %x = load i8, ptr %from
          {body}
          %to = getelementptr i8, ptr %b, i64 %i
          store i8 %result, ptr %to
          %next = add i64 %i, 1
          %more = icmp ult i64 %next, 4
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}"
    )
}

#[test]
fn whole_chain_moves() {
    let out = run(speculate_phis, &diamond(3, "%t = shl i8 %p, 2\n %result = sub i8 %t, %p"));
    out.assert_block("left", &["br"]);
    out.assert_block("right", &["shl i8 %x, 2", "sub", "br"]);
    out.assert_block("join", &["phi i8 [ 9, %left ]", "ret"]);
}

#[test]
fn chain_free_of_phis_comes_along() {
    let out = run(speculate_phis, &diamond(0, "%free = add i8 %y, 1\n %result = mul i8 %p, %free"));
    out.assert_block("left", &["br"]);
    out.assert_block("right", &["add i8 %y, 1", "mul i8 %x", "br"]);
    out.assert_block("join", &["phi i8 [ 0, %left ]", "ret"]);
}

#[test]
fn nothing_moves_unless_it_folds_and_is_safe() {
    for body in [
        "%result = add i8 %p, %y",
        "%result = udiv i8 100, %p",
        "%result = sdiv i8 %p, -1",
        "%t = udiv i8 %x, %y\n %result = mul i8 %p, %t",
        "%at = getelementptr i8, ptr %a, i8 %p\n %t = load i8, ptr %at\n %result = and i8 %p, %t",
    ] {
        assert_unchanged(speculate_phis, &diamond(0, body));
    }
}

#[test]
fn broken_promise_folds_to_poison() {
    let out = run(speculate_phis, &diamond(127, "%result = add nsw i8 %p, 1"));
    out.assert_block("join", &["phi i8 [ poison, %left ]", "ret"]);
}

#[test]
fn critical_edge_is_split_for_copies_only() {
    let out = run(
        speculate_phis,
        "define i8 @f(i8 %x, i1 %c) {
        entry:
          br i1 %c, label %join, label %choose
        choose:
          switch i8 %x, label %other [ i8 1, label %join
                                       i8 9, label %join ]
        join:
          %p = phi i8 [ 4, %entry ], [ %x, %choose ], [ %x, %choose ]
          %result = mul i8 %p, 5
          ret i8 %result
        other:
          ret i8 0
        }",
    );
    out.assert_block("join.edge", &["mul i8 %x, 5", "br label %join"]);
    out.assert_block("join", &["phi i8 [ 20, %entry ]", "ret"]);
}

/// Along the backedge `%old` is the `%x` of the iteration before. Translating it alone would give `%x / %x`,
/// which is 1, and `%x - %x`, which is 0.
#[test]
fn half_translated_expression_is_never_simplified() {
    for pass in [speculate_phis, recurrences] {
        for op in ["udiv", "sub", "and"] {
            assert_unchanged(pass, &recurrence(0, &format!("%result = {op} i8 %old, %x")));
        }
    }
}

#[test]
fn last_value_is_never_made_a_divisor() {
    for pass in [speculate_phis, recurrences] {
        assert_unchanged(pass, &recurrence(1, "%result = udiv i8 100, %old"));
    }
}

/// `%older` translates to `%old`, which must not be translated in turn.
#[test]
fn phi_of_a_phi_goes_back_one_iteration() {
    let source = recurrence(1, "%t = xor i8 %old, 5\n %u = mul i8 %older, 3\n %result = sub i8 %t, %u")
        .replace("%from =", "%older = phi i8 [ 2, %entry ], [ %old, %loop ]\n %from =");
    for pass in [speculate_phis, recurrences] {
        assert!(run(pass, &source).text.contains("mul i8 %old, 3"));
    }
}

#[test]
fn recurrence_carries_the_result_and_keeps_its_loop_in_one_block() {
    let source = recurrence(2, "%t = mul i8 %old, 3\n %result = add i8 %t, %x");
    let (start, rest) =
        (["phi i8 [ 6, %entry ]", "%i = phi", "%from", "load"], ["%to", "store", "%next", "%more"]);
    let out = run(recurrences, &source);
    out.assert_block("loop", &[&start[..], &["mul i8 %x, 3", "%result"], &rest, &["br"]].concat());
    let out = run(speculate_phis, &source);
    out.assert_block("loop", &[&start[..], &["%result"], &rest, &["mul i8 %x, 3", "br"]].concat());
}

#[test]
fn recurrence_stops_before_it_widens() {
    let use_wide = "%k = zext i8 %x to i32\n %s = add i32 %wide, %k\n %result = trunc i32 %s to i8";
    assert_unchanged(recurrences, &recurrence(2, &format!("%wide = sext i8 %old to i32\n {use_wide}")));
    let source = recurrence(2, &format!("%t = xor i8 %old, 1\n %wide = sext i8 %t to i32\n {use_wide}"));
    assert!(run(recurrences, &source).text.contains("phi i8 [ 3, %entry ]"));
}

#[test]
fn recurrence_whose_phi_would_stay_is_left() {
    assert_unchanged(
        recurrences,
        &recurrence(2, "%t = mul i8 %old, 3\n %u = add i8 %old, %x\n %result = or i8 %t, %u"),
    );
}

#[test]
fn inductions_and_reductions_are_left() {
    let source =
        recurrence(0, "%t = mul i8 %old, 31\n %result = add i8 %t, %x").replace("[ %x,", "[ %result,");
    assert_unchanged(speculate_phis, &source);
    assert_unchanged(recurrences, &source);
}
