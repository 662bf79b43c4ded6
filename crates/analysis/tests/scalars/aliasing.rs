//! Alias classes and readable bytes.

use lanefold_analysis::Aliasing;

use crate::Subject;

const DECLARATIONS: &str = r#"
    @g = global [10 x i32] zeroinitializer, align 16
    @h = global [10 x i32] zeroinitializer
    @table = constant [4 x i8] c"abcd"
    @other = alias i32, ptr @g
    declare noalias ptr @malloc(i64)
    declare void @llvm.experimental.noalias.scope.decl(metadata)
    !0 = !{!"root"}
    !1 = !{!"int", !0, i64 0}
    !2 = !{!"float", !0, i64 0}
    !3 = !{!1, !1, i64 0}
    !4 = !{!2, !2, i64 0}
    !5 = distinct !{!5}
    !6 = distinct !{!6, !5}
    !7 = !{!6}"#;

fn subject(before: &str, inside: &str) -> Subject {
    Subject::new(&format!(
        "define void @f(ptr noalias %r, ptr align 8 dereferenceable(24) %p, ptr %q, i1 %c) {{
        entry:
          %local = alloca [3 x i16], align 2
          %fresh = call ptr @malloc(i64 8)
          %loaded = load ptr, ptr %q
          {before}
          br label %loop
        loop:
          %walk = phi ptr [ %r, %entry ], [ %next, %loop ]
          %next = getelementptr i8, ptr %walk, i64 1
          %either = select i1 %c, ptr %next, ptr @g
          {inside}
          br label %loop
        }}{DECLARATIONS}"
    ))
}

fn may_alias(before: &str, inside: &str, a: &str, b: &str) -> bool {
    let subject = subject(before, &format!("{inside}\n%a = load i8, ptr {a}\n%b = load i8, ptr {b}"));
    let mut aliasing =
        Aliasing::new(&subject.module, &subject.function, &subject.info, subject.loop_at("loop"));
    let [a, b] = ["a", "b"].map(|name| {
        let load = subject.value(name).inst().unwrap();
        aliasing.class(load, subject.function[load].operands[0])
    });
    assert_eq!(aliasing.may_alias(a, b), aliasing.may_alias(b, a));
    aliasing.may_alias(a, b)
}

#[test]
fn objects() {
    let apart = ["%r %p", "%walk %loaded", "@g @h", "@table %p", "%local %fresh", "%fresh %q", "%either @h"];
    let together = ["%p %q", "%p @g", "@g @other", "%either %r", "%either @g", "%loaded %p", "%local %local"];
    for pair in apart.iter().chain(&together) {
        let (a, b) = pair.split_once(' ').unwrap();
        assert_eq!(may_alias("", "", a, b), together.contains(pair), "{pair}");
    }
}

#[test]
fn an_escaped_object_can_come_back_from_memory() {
    assert!(may_alias("", "store ptr %either, ptr %q", "%r", "%loaded"));
    assert!(may_alias("%x = ptrtoint ptr %local to i64", "", "%local", "%loaded"));
    assert!(!may_alias("store ptr %r, ptr %q", "", "%r", "%p"));
}

#[test]
fn metadata() {
    let declare = "call void @llvm.experimental.noalias.scope.decl(metadata !7)";
    assert!(!may_alias("", "", "%p, !tbaa !3", "%q, !tbaa !4"));
    assert!(may_alias("", "", "%p, !tbaa !3", "%q, !tbaa !3"));
    assert!(!may_alias(declare, "", "%p, !alias.scope !7", "%q, !noalias !7"));
    assert!(may_alias("", declare, "%p, !alias.scope !7", "%q, !noalias !7"));
}

#[test]
fn readable_bytes() {
    let subject = subject("%x = load i8, ptr getelementptr (i8, ptr @g, i64 4)", "");
    let aliasing = Aliasing::new(&subject.module, &subject.function, &subject.info, subject.loop_at("loop"));
    let known = |base| (aliasing.readable(base), aliasing.alignment(base));
    assert_eq!(known(subject.value("p")), (Some(0..24), 8));
    assert_eq!(known(subject.value("q")), (None, 1));
    assert_eq!(known(subject.value("local")), (Some(0..6), 2));
    assert_eq!(known(subject.function.def(subject.value("x")).unwrap().operands[0]), (Some(-4..36), 4));
}
