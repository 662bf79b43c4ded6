//! What refinement allows and forbids, on small pairs of functions.

mod calls;
mod promises;
mod refinement;

use lanefold_check::{Checker, Verdict};
use lanefold_ir::Module;

const DECLARATIONS: &str = r#"
@g = global i32 0
declare i32 @pure(i32) nounwind willreturn memory(none)
declare void @unknown()
declare i32 @ask(i32)
declare ptr @find()
declare void @fill(ptr)
declare void @log(ptr) memory(inaccessiblemem: readwrite)
declare void @abort() noreturn nounwind
declare void @panic() noreturn
declare { i32, float } @pair(i32)
declare float @sinf(float) nounwind willreturn memory(none)
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"long", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5, !{!"llvm.loop.vectorize.enable", i1 true}}
!6 = distinct !{!6, !{!"llvm.loop.vectorize.width", i32 4}}
!7 = distinct !{!7, !{!"llvm.loop.vectorize.width", i32 1}}"#;

/// Checks two bodies, whose instructions are separated by `;`, under one signature.
fn check(signature: &str, old: &str, new: &str) -> Verdict {
    check_with(Checker::new(), signature, old, new)
}

fn check_with(checker: Checker, signature: &str, old: &str, new: &str) -> Verdict {
    check_functions(checker, (signature, old), (signature, new))
}

fn check_functions(checker: Checker, old: (&str, &str), new: (&str, &str)) -> Verdict {
    let [old, new] = [old, new].map(|(signature, body)| {
        let text = format!("define {signature} {{\n{}\n}}{DECLARATIONS}", body.replace(';', "\n"));
        Module::parse(text).unwrap_or_else(|error| panic!("{error} in `{body}`"))
    });
    checker.check(&old, old.find_function(b"f").unwrap(), &new, new.find_function(b"f").unwrap())
}

#[track_caller]
fn passes(signature: &str, old: &str, new: &str) {
    let verdict = check(signature, old, new);
    assert!(verdict.is_pass(), "{verdict}");
}

#[track_caller]
fn differs(signature: &str, old: &str, new: &str) {
    let verdict = check(signature, old, new);
    assert!(matches!(verdict, Verdict::Differs(_)), "{verdict}");
}

/// Checks that `strict` refines `loose`, and not the other way round.
#[track_caller]
fn refines(signature: &str, loose: &str, strict: &str) {
    passes(signature, loose, strict);
    differs(signature, strict, loose);
}
