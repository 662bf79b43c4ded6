//! Calls of unknown functions, which are events whose order and arguments must match.

use lanefold_check::{Doubt, Verdict};

use crate::{check, differs, passes};

/// Checks that each body refines itself, and that neither refines the other.
#[track_caller]
fn are_distinct(signature: &str, first: &str, second: &str) {
    for (old, new) in [(first, second), (second, first)] {
        passes(signature, old, old);
        differs(signature, old, new);
    }
}

#[test]
fn the_number_order_and_arguments_of_calls_must_match() {
    let ask = |first, second| format!("call i32 @ask(i32 {first}); call i32 @ask(i32 {second}); ret void");
    are_distinct("void @f(i32 %x)", &ask("%x", "1"), &ask("1", "%x"));
    are_distinct("void @f()", &ask("1", "1"), "call i32 @ask(i32 1); ret void");
    are_distinct("void @f()", "call void @unknown(); ret void", "call ptr @find(); ret void");
    let verdict = check("void @f()", &ask("1", "2"), &ask("1", "3"));
    assert_eq!(verdict.to_string(), "differs: call 2 is @ask(3), and should be @ask(2)");
}

#[test]
fn each_call_gives_its_own_result() {
    let keep = |which| format!("%a = call i32 @ask(i32 1); %b = call i32 @ask(i32 1); ret i32 {which}");
    are_distinct("i32 @f()", &keep("%a"), &keep("%b"));
    let field = |flip| {
        format!(
            "%s = call {{ i32, float }} @pair(i32 1); %x = extractvalue {{ i32, float }} %s, 0; %y = xor i32 %x, {flip}; ret i32 %y"
        )
    };
    are_distinct("i32 @f()", &field(0), &field(1));
    let store = |value| format!("%p = call ptr @find(); store i8 {value}, ptr %p; ret void");
    are_distinct("void @f()", &store(1), &store(2));
}

#[test]
fn a_new_way_to_stop_differs() {
    let signature = "void @f(i32 %n)";
    let guarded = |stop| {
        format!("%c = icmp slt i32 %n, 0; br i1 %c, label %stop, label %go; stop:; {stop}; go:; ret void")
    };
    for callee in ["llvm.trap()", "llvm.ubsantrap(i8 1)", "abort()", "panic()", "unknown()"] {
        are_distinct(signature, "ret void", &guarded(format!("call void @{callee}; unreachable")));
    }
    are_distinct(signature, "ret void", &guarded("call void @llvm.debugtrap(); ret void".to_owned()));
    differs("void @f()", "call void @unknown(); ret void", "call void @unknown() noreturn; ret void");
    let verdict = check(
        signature,
        "ret void",
        &guarded(r#"call void asm sideeffect "ud2", ""(); ret void"#.to_owned()),
    );
    assert!(matches!(verdict, Verdict::Inconclusive(Doubt::NewNotInterpreted(_))), "{verdict}");
}

#[test]
fn accesses_cross_a_call_only_if_it_cannot_reach_them() {
    for access in ["%x = load i32, ptr %p", "store i32 77, ptr %p; %x = add i32 0, 0"] {
        let orders =
            |call| [format!("{access}; {call}; ret i32 %x"), format!("{call}; {access}; ret i32 %x")];
        let [before, after] = orders("call void @unknown()");
        are_distinct("i32 @f(ptr %p)", &before, &after);
        passes("i32 @f(ptr noalias %p)", &before, &after);
        let [before, after] = orders("call void @fill(ptr %p)");
        are_distinct("i32 @f(ptr noalias %p)", &before, &after);
        let [before, after] = orders("call void @log(ptr %p)");
        passes("i32 @f(ptr %p)", &before, &after);
    }
}

#[test]
fn a_call_sees_and_fills_the_stack_objects_that_it_is_given() {
    let body = |extra, value, result| {
        format!(
            "{extra}; %a = alloca i32; store i32 {value}, ptr %a; call void @fill(ptr %a); %x = load i32, ptr %a; ret i32 {result}"
        )
    };
    are_distinct("i32 @f()", &body("", 1, "%x"), &body("", 2, "%x"));
    are_distinct("i32 @f()", &body("", 1, "%x"), &body("", 1, "1"));
    passes("i32 @f()", &body("", 1, "%x"), &body("%buffer = alloca [8 x i32]", 1, "%x"));
    let verdict = check("i32 @f()", &body("", 1, "%x"), &body("%buffer = alloca i32", 1, "%x"));
    assert!(matches!(verdict, Verdict::Inconclusive(_)), "{verdict}");
}

#[test]
fn calls_that_have_a_vector_variant_are_not_judged() {
    let ask = |first, second| {
        let variant = r#""vector-function-abi-variant"="_ZGV_LLVM_N2v_ask(ask2)""#;
        format!("call i32 @ask(i32 {first}) {variant}; call i32 @ask(i32 {second}) {variant}; ret void")
    };
    let verdict = check("void @f()", &ask(1, 2), &ask(2, 1));
    assert!(matches!(verdict, Verdict::Inconclusive(Doubt::NoDefinedInput(_))), "{verdict}");
}

#[test]
fn stores_before_unwinding_count() {
    let stop = |store, callee| format!("{store}; call void @{callee}(); unreachable");
    differs("void @f(ptr noalias %p)", &stop("store i8 1, ptr %p", "panic"), &stop("", "panic"));
    passes("void @f(ptr noalias %p)", &stop("store i8 1, ptr %p", "abort"), &stop("", "abort"));
}
