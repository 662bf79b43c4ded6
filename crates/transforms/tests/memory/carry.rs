//! Carrying loads.

use lanefold_analysis::FunctionInfo;
use lanefold_check::generate::{self, Features};
use lanefold_ir::{Function, Module};
use lanefold_transforms::{canonicalize_loops, carry_loads};
use proptest::prelude::*;

use crate::{run, run_on_all};

fn pass(module: &Module, function: &mut Function) -> Result<(), ()> {
    canonicalize_loops(function);
    let loops = FunctionInfo::new(function).loops;
    let changed = loops.loops().filter(|&id| carry_loads(module, function, loops.header(id))).count();
    if changed > 0 { Ok(()) } else { Err(()) }
}

const ARGMIN: &str = "define i32 @f(ptr %a, ptr %b, ptr noalias %c, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %k = phi i32 [ 0, %entry ], [ %k.next, %latch ]
  %at = trunc nuw nsw i64 %i to i32
  %odd = trunc i64 %i to i1
  %here = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %here
  %wide = sext i32 %k to i64
  %there = getelementptr i32, ptr %a, i64 %wide
  %best = load i32, ptr %there
  %wins = icmp slt i32 %x, %best
  br label %latch
latch:
  %k.next = select i1 %wins, i32 %at, i32 %k
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %k.next
}";
const SELECT: &str = "select i1 %wins, i32 %at, i32 %k";

/// The output for [`ARGMIN`] with some replacements, unless the pass leaves that alone.
fn carried(edits: &[(&str, &str)]) -> Option<String> {
    let source = edits.iter().fold(ARGMIN.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    });
    let output = run(&source, pass).ok()?;
    assert!(output.is_compared && output.text.contains(".carried = phi"), "{}", output.text);
    Some(output.text)
}

#[test]
fn an_index_or_a_pointer() {
    assert!(carried(&[]).unwrap().contains("icmp slt i32 %x, %best.carried"));
    assert!(carried(&[(SELECT, "select i1 %wins, i32 %k, i32 %at")]).is_some());
    let pointer = "%there = phi ptr [ %a, %entry ], [ %top, %latch ]\n%at =";
    let top = "%top = select i1 %wins, ptr %here, ptr %there\n%next =";
    assert!(carried(&[("%there =", "%unused ="), ("%at =", pointer), ("%next =", top)]).is_some());
}

#[test]
fn branches_and_nested_selects() {
    let branch = ("br label %latch", "br i1 %wins, label %then, label %latch\nthen: br label %latch");
    assert!(carried(&[branch, (SELECT, "phi i32 [ %at, %then ], [ %k, %loop ]")]).is_some());
    let nested = "%inner = select i1 %odd, i32 %at, i32 %k\n%k.next = select i1 %wins, i32 %inner";
    assert!(carried(&[("%k.next = select i1 %wins, i32 %at", nested)]).is_some());
}

#[test]
fn what_is_done_to_both_loads_is_carried_too() {
    let compare =
        |mask| format!("%p = and i32 %x, 7\n%q = and i32 %best, {mask}\n%wins = icmp slt i32 %p, %q");
    let with = |mask| carried(&[("%wins = icmp slt i32 %x, %best", &compare(mask))]).unwrap();
    assert!(with(7).contains("%q.carried = phi"));
    assert!(with(3).contains("%best.carried = phi"));
}

#[test]
fn no_store_may_reach_the_element() {
    let with_store = |to| carried(&[("%next =", &format!("store i32 %at, ptr {to}\n%next ="))]);
    assert!(with_store("%c").is_some());
    assert_eq!((with_store("%b"), with_store("%here")), (None, None));
}

#[test]
fn the_other_load_must_read_the_new_element() {
    for edit in [
        ("ptr %a, i64 %i", "ptr %b, i64 %i"),
        ("i32, ptr %a, i64 %i", "i64, ptr %a, i64 %i"),
        ("trunc nuw nsw i64 %i to i32", "trunc i64 %i to i32"),
        ("%x = load i32, ptr %here", "%half = load i16, ptr %here\n%x = sext i16 %half to i32"),
        ("%wide = sext i32 %k to i64", "%sum = add i32 %k, %at\n%wide = sext i32 %sum to i64"),
        (SELECT, "select i1 %wins, i32 %at, i32 0"),
    ] {
        assert_eq!(carried(&[edit]), None, "{edit:?}");
    }
}

#[test]
fn both_loads_must_be_sure_to_run() {
    let leaves_first = "br i1 %odd, label %out, label %rest\nout: ret i32 0\nrest: %best =";
    assert_eq!(carried(&[("%best =", leaves_first)]), None);
    let sometimes = "br i1 %odd, label %then, label %join\nthen: %y = load i32, ptr %here\nbr label %join
        join: %x = phi i32 [ %y, %then ], [ 0, %loop ]";
    assert_eq!(carried(&[("%x = load i32, ptr %here", sometimes)]), None);
    assert_eq!(carried(&[("%best = load", "%best = load volatile")]), None);
}

#[test]
fn generated_loops() {
    let shapes = Features::SELECTIONS | Features::CYCLES | Features::NEAR_MISSES | Features::BRANCHES;
    let data = Features::ALIASING | Features::FLOATS | Features::POINTER_INDUCTIONS | Features::POISON_FLAGS;
    run_on_all(generate::loops(shapes | data).prop_map(|sample| sample.text().to_string()), pass);
}
