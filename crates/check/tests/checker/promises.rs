//! A new function may promise less than the old one, and more only where that is true.

use lanefold_check::{Checker, Verdict};

use crate::{check, check_functions, check_with, differs, passes, refines};

/// Checks that a body under the `promising` signature is refined by itself under the `plain` one, and not the reverse.
#[track_caller]
fn may_only_be_dropped(promising: &str, plain: &str, body: &str) {
    let verdict = check_functions(Checker::new(), (promising, body), (plain, body));
    assert!(verdict.is_pass(), "{promising}: {verdict}");
    let verdict = check_functions(Checker::new(), (plain, body), (promising, body));
    assert!(matches!(verdict, Verdict::Differs(_)), "{promising}: {verdict}");
}

#[test]
fn parameters_and_results() {
    let table = [
        ("i32", "noundef"),
        ("i32", "range(i32 1000001, 1000000)"),
        ("float", "nofpclass(nan)"),
        ("float", "nofpclass(snan)"),
        ("double", "nofpclass(nsub)"),
        ("<2 x float>", "nofpclass(pinf nzero)"),
        ("ptr", "nonnull"),
        ("ptr", "align 2"),
        ("ptr", "dereferenceable(4)"),
        ("ptr", "dereferenceable_or_null(4)"),
    ];
    for (ty, promise) in table {
        let (plain, body) = (format!("{ty} @f({ty} %x)"), format!("ret {ty} %x"));
        may_only_be_dropped(&format!("{ty} @f({ty} {promise} %x)"), &plain, &body);
        may_only_be_dropped(&format!("{promise} {plain}"), &plain, &body);
    }
}

#[test]
fn a_true_promise_may_be_added() {
    let body = "%y = and i32 %x, 7; ret i32 %y";
    let verdict =
        check_functions(Checker::new(), ("i32 @f(i32 %x)", body), ("range(i32 0, 8) i32 @f(i32 %x)", body));
    assert!(verdict.is_pass(), "{verdict}");
    let body = "%x = load i8, ptr %p; ret i8 %x";
    let verdict =
        check_functions(Checker::new(), ("i8 @f(ptr %p)", body), ("i8 @f(ptr noundef nonnull %p)", body));
    assert!(verdict.is_pass(), "{verdict}");
}

#[test]
fn function_attributes() {
    let body = "%y = fadd float %x, 1.0; ret float %y";
    for attribute in ["no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math"] {
        may_only_be_dropped(
            &format!(r#"float @f(float %x) "{attribute}"="true""#),
            "float @f(float %x)",
            body,
        );
    }
    let verdict =
        check_functions(Checker::new(), ("void @f()", "ret void"), ("void @f() noreturn", "ret void"));
    assert!(matches!(verdict, Verdict::Differs(_)), "{verdict}");
}

#[test]
fn calls() {
    let table = [
        ("i32", "call PROMISE i32 @llvm.ctpop.i32(i32 %x)", "range(i32 0, 8)"),
        ("i32", "call i32 @llvm.ctpop.i32(i32 PROMISE %x)", "range(i32 0, 8)"),
        ("i32", "call PROMISE i32 @ask(i32 %x)", "range(i32 0, 8)"),
        ("i32", "call i32 @pure(i32 PROMISE %x)", "range(i32 0, 8)"),
        ("float", "call PROMISE float @sinf(float %x)", "nofpclass(nan)"),
        ("float", "call PROMISE float @sinf(float %x)", "afn"),
        ("ptr", "call PROMISE ptr @find()", "nonnull"),
    ];
    for (ty, call, promise) in table {
        let body = |promise| format!("%y = {}; ret {ty} %y", call.replace("PROMISE", promise));
        refines(&format!("{ty} @f({ty} %x)"), &body(promise), &body(""));
    }
}

#[test]
fn loads() {
    let table = [
        ("i8", "!range !{i8 0, i8 4}"),
        ("i8", "!range !{i8 0, i8 4, i8 6, i8 9}"),
        ("ptr", "!nonnull !{}"),
        ("ptr", "!align !{i64 4096}"),
        ("ptr", "!dereferenceable !{i64 8}"),
    ];
    for (ty, promise) in table {
        let body = |suffix: &str| format!("%x = load {ty}, ptr %p {suffix}; ret {ty} %x");
        refines(&format!("{ty} @f(ptr %p)"), &body(&format!(", {promise}")), &body(""));
    }
    let body = |suffix| {
        format!("%y = add nsw i8 %x, 1; store i8 %y, ptr %p; %z = load i8, ptr %p {suffix}; ret void")
    };
    refines("void @f(ptr %p, i8 %x)", &body(", !noundef !{}"), &body(""));
}

#[test]
fn fast_math_flags() {
    let signature = "float @f(float %x, float %y)";
    for flag in ["nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "fast"] {
        let body = |flag| format!("%q = fdiv {flag} float %x, %y; ret float %q");
        refines(signature, &body(flag), &body(""));
    }
    let beside_a_fast_sum =
        |flag| format!("%q = fdiv {flag} float %x, %y; %s = fadd fast float %q, %y; ret float %s");
    refines(signature, &beside_a_fast_sum("arcp"), &beside_a_fast_sum(""));
    let reciprocal = "%r = fdiv arcp float 1.0, 2.0; %q = fmul arcp float %x, %r; ret float %q";
    passes(signature, "%q = fdiv arcp float %x, 2.0; ret float %q", reciprocal);
}

#[test]
fn a_hint_to_vectorize_permits_reordering() {
    let sum = |hint| {
        format!(
            "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
             %sum = phi float [-0.0, %entry], [%more, %loop]; %q = getelementptr float, ptr %p, i64 %i
             %x = load float, ptr %q; %more = fadd float %sum, %x; %next = add i64 %i, 1
             %done = icmp eq i64 %next, 8; br i1 %done, label %exit, label %loop {hint}; exit:; ret float %more"
        )
    };
    let reordered = "%v = load <8 x float>, ptr %p, align 4
                     %s = call reassoc float @llvm.vector.reduce.fadd.v8f32(float -0.0, <8 x float> %v); ret float %s";
    let signature = "float @f(ptr %p)";
    passes(signature, &sum(", !llvm.loop !5"), reordered);
    passes(signature, &sum(", !llvm.loop !6"), reordered);
    differs(signature, &sum(", !llvm.loop !7"), reordered);
    differs(signature, &sum(", !llvm.loop !5"), &reordered.replace("float -0.0", "float 1.0"));
    assert!(check_with(Checker::new().reassociate(true), signature, &sum(""), reordered).is_pass());
}

#[test]
fn stack_objects_live_between_their_markers() {
    let body = |order: [&str; 4]| format!("%a = alloca i32; {}; ret i32 %x", order.join(";"));
    let start = "call void @llvm.lifetime.start.p0(ptr %a)";
    let end = "call void @llvm.lifetime.end.p0(ptr %a)";
    let store = "store i32 7, ptr %a";
    let load = "%x = load i32, ptr %a";
    let right = body([start, store, load, end]);
    passes("i32 @f()", &right, &body(["", store, load, ""]));
    for wrong in [[start, store, end, load], [store, start, load, end], [start, end, store, load]] {
        differs("i32 @f()", &right, &body(wrong));
    }
    differs("i32 @f()", &right, &body([start, store, start, load]));
}

#[test]
fn a_function_whose_promises_are_always_false_is_compared_without_them() {
    let body = |value| {
        format!(
            "store i8 1, ptr %p, align 8; %q = getelementptr i8, ptr %p, i64 1; store i8 {value}, ptr %q, align 8; ret void"
        )
    };
    let verdict = check("void @f(ptr %p)", &body(2), &body(2));
    assert!(matches!(verdict, Verdict::Pass(coverage) if coverage.ignored_promises), "{verdict}");
    let verdict = check("void @f(ptr %p)", &body(2), &body(3));
    assert!(matches!(verdict, Verdict::Inconclusive(_)), "{verdict}");
}
