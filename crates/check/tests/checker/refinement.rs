//! Values, memory and inputs.

use lanefold_check::generate::{self, Features};
use lanefold_check::{Checker, Doubt, Verdict};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::{check, check_with, differs, passes, refines};

#[test]
fn anything_refines_poison_and_undef() {
    refines("i8 @f()", "ret i8 poison", "ret i8 3");
    refines("i8 @f()", "ret i8 undef", "ret i8 3");
    refines("i8 @f()", "%x = freeze i8 poison; ret i8 %x", "ret i8 3");
    refines("void @f(ptr %p)", "store i8 poison, ptr %p; ret void", "store i8 3, ptr %p; ret void");
    refines("i8 @f(i8 %x)", "%y = udiv i8 1, %x; ret i8 0", "ret i8 0");
}

#[test]
fn only_what_the_old_function_touched_may_be_touched() {
    let store_back = "%x = load i8, ptr %p; store i8 %x, ptr %p; ret void";
    refines("void @f(ptr %p)", store_back, "%x = load i8, ptr %p; ret void");
    refines("void @f(ptr %p)", "%x = load i8, ptr %p; ret void", "ret void");
    differs("void @f(ptr %p)", "store i8 0, ptr %p; ret void", "ret void");
    let read = "%x = load i32, ptr %p, align 1; ret void";
    passes("void @f(ptr %p)", "%q = getelementptr inbounds i8, ptr %p, i64 4; ret void", read);
    differs("void @f(ptr %p)", "%q = getelementptr i8, ptr %p, i64 4; ret void", read);
    passes("void @f(ptr dereferenceable(4) %p)", "ret void", read);
    differs("void @f(ptr dereferenceable(3) %p)", "ret void", read);
    passes("void @f()", "ret void", "%buffer = alloca i8; store i8 0, ptr %buffer; ret void");
}

#[test]
fn pointers_overlap_unless_something_forbids_it() {
    let orders = |load: &str, store: &str| {
        [format!("{store}; {load}; ret i32 %x"), format!("{load}; {store}; ret i32 %x")]
    };
    let [old, new] = orders("%x = load i32, ptr %b", "store i32 77, ptr %a");
    differs("i32 @f(ptr %a, ptr %b)", &old, &new);
    passes("i32 @f(ptr noalias %a, ptr %b)", &old, &new);
    let [old, new] = orders("%x = load i32, ptr @g", "store i32 77, ptr %a");
    differs("i32 @f(ptr %a)", &old, &new);
    let [old, new] = orders("%x = load i32, ptr %b, !tbaa !3", "store i32 77, ptr %a, !tbaa !4");
    passes("i32 @f(ptr %a, ptr %b)", &old, &new);
}

#[test]
fn in_place_inputs_count_only_for_element_wise_loops() {
    let signature = "void @f(ptr noalias %out, ptr %in)";
    // `out[i] = in[i + offset] + 1` for each `i` in 0..4, and then whatever `after` does.
    let body = |offset: i32, after: &str| {
        format!(
            "entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
             %j = add i64 %i, {offset}; %from = getelementptr i32, ptr %in, i64 %j; %x = load i32, ptr %from
             %y = add i32 %x, 1; %to = getelementptr i32, ptr %out, i64 %i; store i32 %y, ptr %to
             %next = add i64 %i, 1; %done = icmp eq i64 %next, 4; br i1 %done, label %exit, label %loop
             exit:; {after}; ret void"
        )
    };
    let redo_first = |offset: i32| {
        format!(
            "%p = getelementptr i32, ptr %in, i64 {offset}; %a = load i32, ptr %p; %b = add i32 %a, 1
             store i32 %b, ptr %out"
        )
    };
    let in_place = |old: &str, new: &str| check_with(Checker::new().in_place(true), signature, old, new);

    passes(signature, &body(0, ""), &body(0, &redo_first(0)));
    let verdict = in_place(&body(0, ""), &body(0, &redo_first(0)));
    assert!(matches!(verdict, Verdict::Differs(_)), "{verdict}");
    let verdict = in_place(&body(0, ""), &body(0, ""));
    assert!(matches!(verdict, Verdict::Pass(coverage) if coverage.skipped == 0), "{verdict}");
    for offset in [-1, 1] {
        let verdict = in_place(&body(offset, ""), &body(offset, &redo_first(offset)));
        assert!(matches!(verdict, Verdict::Pass(coverage) if coverage.skipped > 0), "{verdict}");
    }
}

#[test]
fn zeros_and_nans_differ_only_where_llvm_says() {
    let signature = "float @f(float %x)";
    differs(signature, "%y = fadd float %x, 0.0; ret float %y", "ret float %x");
    passes(signature, "%y = fadd nsz float %x, 0.0; ret float %y", "ret float %x");
    let least = |a, b| format!("%y = call float @llvm.minnum.f32(float {a}, float {b}); ret float %y");
    passes("float @f()", &least("0.0", "-0.0"), "ret float 0.0");
    passes("float @f()", &least("-0.0", "0.0"), "ret float -0.0");
    passes("float @f()", "ret float 0x7FF8000000000000", "ret float 0xFFF8000020000000");
    let bits = |negate| format!("%y = {negate}; %bits = bitcast float %y to i32; ret i32 %bits");
    passes("i32 @f(float %x)", &bits("fmul float %x, -1.0"), &bits("fneg float %x"));
}

#[test]
fn maxnum_is_associative_only_without_nans() {
    let greatest = |flag: &str, [first, second, third]: [&str; 3]| {
        format!(
            "%q = getelementptr float, ptr %p, i64 1; %r = getelementptr float, ptr %p, i64 2
             %a = load float, ptr %p; %b = load float, ptr %q; %c = load float, ptr %r
             %x = call {flag} float @llvm.maxnum.f32(float {first}, float {second})
             %y = call {flag} float @llvm.maxnum.f32(float %x, float {third}); ret float %y"
        )
    };
    let signature = "float @f(ptr %p)";
    differs(signature, &greatest("", ["%a", "%b", "%c"]), &greatest("", ["%b", "%c", "%a"]));
    passes(signature, &greatest("", ["%a", "%b", "%c"]), &greatest("", ["%b", "%a", "%c"]));
    let ignoring_nans = greatest("", ["%b", "%c", "%a"]).replace("maxnum", "maximumnum");
    passes(signature, &greatest("", ["%a", "%b", "%c"]), &ignoring_nans);
    passes(signature, &greatest("nnan", ["%a", "%b", "%c"]), &greatest("nnan", ["%b", "%c", "%a"]));
}

#[test]
fn structs_are_compared_field_by_field() {
    let build = |second| {
        format!(
            "%a = insertvalue {{ i32, float }} poison, i32 %x, 0; %b = insertvalue {{ i32, float }} %a, float {second}, 1
             ret {{ i32, float }} %b"
        )
    };
    refines("{ i32, float } @f(i32 %x, float %y)", &build("poison"), &build("%y"));
    let field = |index| format!("%x = extractvalue {{ i8, [2 x i8] }} %s, 1, {index}; ret i8 %x");
    passes("i8 @f({ i8, [2 x i8] } %s)", &field(1), &field(1));
    differs("i8 @f({ i8, [2 x i8] } %s)", &field(1), &field(0));
    let fields = "store i8 1, ptr %p; %q = getelementptr i8, ptr %p, i64 4; store i32 2, ptr %q; ret void";
    refines("void @f(ptr %p)", "store { i8, i32 } { i8 1, i32 2 }, ptr %p; ret void", fields);
}

#[test]
fn an_unknown_pure_function_depends_on_its_arguments() {
    let call = |argument| format!("%y = call i32 @pure(i32 {argument}); ret i32 %y");
    passes("i32 @f(i32 %x)", &call("%x"), &call("%x"));
    differs("i32 @f(i32 %x)", &call("%x"), &call("0"));
}

#[test]
fn no_defined_input_is_no_pass() {
    for body in ["unreachable", "fence seq_cst; ret void"] {
        let verdict = check("void @f()", body, body);
        assert!(matches!(verdict, Verdict::Inconclusive(Doubt::NoDefinedInput(Some(_)))), "{verdict}");
    }
}

#[test]
fn a_difference_shows_the_arguments_and_the_place() {
    let store = |value| format!("%q = getelementptr i32, ptr %p, i64 1; store i32 {value}, ptr %q; ret void");
    let verdict = check("void @f(ptr %p, i32 range(i32 4, 5) %x)", &store("%x"), &store("9"));
    assert_eq!(verdict.to_string(), "differs: %p[1] is 9, and should be 4\n  %x = 4\n  %p = [_, _]");
}

#[test]
fn a_much_longer_pass_is_no_endless_loop() {
    let count = |prelude: usize, work: usize| {
        let sums =
            |name, count| (0..count).map(|at| format!("%{name}{at} = add i8 %x, 1;")).collect::<String>();
        format!(
            "entry: {} br label %loop; loop: %i = phi i32 [ 0, %entry ], [ %next, %loop ]; {}
             %next = add i32 %i, 1; %done = icmp eq i32 %next, 2000; br i1 %done, label %exit, label %loop; exit: ret void",
            sums("before", prelude),
            sums("inside", work)
        )
    };
    let check = |new: &str| check_with(Checker::new().inputs(2), "void @f(i8 %x)", &count(200, 0), new);
    assert!(check(&count(200, 600)).is_pass());
    assert!(check(&count(200, 0).replace("%i, 1", "%i, 0")).to_string().contains("out of fuel"));
}

#[test]
fn generated_loops_refine_themselves() {
    let (mut runner, loops) = (TestRunner::deterministic(), generate::loops(Features::all()));
    let mut passed = 0;
    for _ in 0..200 {
        let sample = loops.new_tree(&mut runner).unwrap().current();
        let module = sample.module().unwrap();
        let function = module.find_function(b"f").unwrap();
        let verdict = Checker::new().inputs(10).fuel(50_000).check(&module, function, &module, function);
        assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}\n{sample}");
        passed += u32::from(verdict.is_pass());
    }
    assert!(passed >= 190, "only {passed} loops had a defined input");
}
