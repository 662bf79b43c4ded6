//! Store forwarding.

use lanefold_analysis::FunctionInfo;
use lanefold_check::generate::{self, Features};
use lanefold_ir::{Function, Module};
use lanefold_transforms::{canonicalize_loops, forward_stores};
use proptest::prelude::*;

use crate::{run, run_on_all};

fn pass(module: &Module, function: &mut Function) -> Result<(), ()> {
    canonicalize_loops(function);
    let loops = FunctionInfo::new(function).loops;
    let changed = loops.loops().filter(|&id| forward_stores(module, function, loops.header(id))).count();
    if changed > 0 { Ok(()) } else { Err(()) }
}

fn with_body(body: &str) -> String {
    format!(
        "define void @f(ptr %a, ptr %b, ptr noalias %c, i64 %n) {{
        entry: br label %loop
        loop:
          %i = phi i64 [ 1, %entry ], [ %next, %latch ]
          %x = trunc i64 %i to i32
          %odd = trunc i64 %i to i1
          %here = getelementptr i32, ptr %a, i64 %i
          %back = getelementptr i32, ptr %here, i64 -1
          {body}
          br label %latch
        latch:
          %next = add i64 %i, 1
          %more = icmp slt i64 %i, %n
          br i1 %more, label %loop, label %exit
        exit: ret void
        }}"
    )
}

fn is_forwarded(body: &str) -> bool {
    let is_phi =
        |output: &crate::Output<()>| output.is_compared && output.text.contains("%old.forwarded = phi");
    run(&with_body(body), pass).inspect(|output| assert!(is_phi(output), "{}", output.text)).is_ok()
}

const SCAN: &str = "%old = load i32, ptr %back\n%new = add i32 %old, %x\nstore i32 %new, ptr %here";

#[test]
fn a_scan_and_a_sum_in_memory() {
    assert!(is_forwarded(SCAN));
    assert!(is_forwarded(&SCAN.replace("%back", "%a").replace("%here", "%a")));
    assert!(is_forwarded(&format!("store i32 7, ptr %c\n{SCAN}\nstore i32 1, ptr %back")));
}

#[test]
fn nothing_may_write_in_between() {
    assert!(!is_forwarded(&format!("{SCAN}\nstore i32 7, ptr %b")));
    assert!(!is_forwarded(&format!("{SCAN}\nstore i8 7, ptr %here")));
    assert!(!is_forwarded(&format!("store i8 7, ptr %back\n{SCAN}")));
}

#[test]
fn both_accesses_must_be_sure_to_run() {
    assert!(!is_forwarded(&format!("br i1 %odd, label %then, label %latch\nthen:\n{SCAN}")));
    assert!(!is_forwarded(&format!("br i1 %odd, label %exit, label %then\nthen:\n{SCAN}")));
}

#[test]
fn random_accesses_to_one_array() {
    let access = (
        any::<bool>(),
        prop::sample::select(&["i32", "i32", "i32", "i16"]),
        -2..=2,
        prop::bool::weighted(0.1),
    );
    let body = (0..=2, prop::collection::vec(access, 2..6)).prop_map(|(halves, accesses)| {
        let mut body = format!(
            "%k = mul i64 %i, {halves}\n%row = getelementptr i16, ptr %a, i64 %k\n%s0 = add i32 %x, 0\n"
        );
        for (at, (writes, ty, offset, elsewhere)) in accesses.into_iter().enumerate() {
            let (base, next) = (if elsewhere { "%b" } else { "%row" }, at + 1);
            body += &format!("%p{at} = getelementptr i16, ptr {base}, i64 {}\n", offset + 2);
            body += &match (writes, ty) {
                (true, "i32") => {
                    format!("store i32 %s{at}, ptr %p{at}, align 2\n%s{next} = add i32 %s{at}, 1\n")
                }
                (true, _) => format!("store i16 9, ptr %p{at}\n%s{next} = add i32 %s{at}, 1\n"),
                (false, _) => {
                    format!("%v{at} = load i32, ptr %p{at}, align 2\n%s{next} = add i32 %s{at}, %v{at}\n")
                }
            };
        }
        with_body(&body)
    });
    run_on_all(body, pass);
}

#[test]
fn generated_loops() {
    let features = Features::SCANS | Features::BACKWARD_DEPENDENCES | Features::ALIASING | Features::BRANCHES;
    run_on_all(
        generate::loops(features | Features::REVERSED).prop_map(|sample| sample.text().to_string()),
        pass,
    );
}
