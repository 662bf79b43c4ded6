//! Functions of any length, shaped to provoke recursion and quadratic time. The benchmark reads this file too.

use std::fmt::Write;

use lanefold_ir::{Function, Module};

/// `%x1` to `%x{length}`, each computed from the one before, and the name of the last.
fn chain(length: usize, link: impl Fn(usize, &str) -> String) -> (String, String) {
    let mut text = String::new();
    for n in 1..=length {
        writeln!(text, "{}", link(n, &format!("%x{}", n - 1))).unwrap();
    }
    (text, format!("%x{length}"))
}

/// Each link uses the one before twice, so a walk that forgets what it saw takes exponential time.
fn doubling(length: usize) -> (String, String) {
    chain(length, |n, before| format!("%x{n} = add i32 {before}, {before}"))
}

/// A loop whose first block computes a chain from the induction, and whose second block stores the end.
pub(crate) fn across_blocks(length: usize) -> String {
    let (chain, last) = doubling(length);
    format!(
        "define void @f(ptr %a) {{
        entry:
          br label %first
        first:
          %x0 = phi i32 [ 0, %entry ], [ %next, %second ]
          {chain}
          br label %second
        second:
          store i32 {last}, ptr %a
          %next = add i32 %x0, 1
          %more = icmp ult i32 %next, 2
          br i1 %more, label %first, label %done
        done:
          ret void
        }}"
    )
}

/// A loop that computes a chain from `root`, which may use the recurrence `%old` and the load `%new`.
pub(crate) fn on_recurrence(length: usize, root: &str) -> String {
    let (chain, last) = doubling(length);
    format!(
        "define void @f(ptr %a) {{
        entry:
          br label %loop
        loop:
          %old = phi i32 [ 0, %entry ], [ %new, %loop ]
          %new = load i32, ptr %a
          %x0 = {root}
          {chain}
          store i32 {last}, ptr %a
          %more = icmp eq i32 %new, 7
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}"
    )
}

/// A countable loop that computes a chain from the value of a serial cycle.
pub(crate) fn after_cycle(length: usize) -> String {
    let (chain, last) = doubling(length);
    format!(
        "define void @f(ptr %a, i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %old = phi i32 [ 3, %entry ], [ %x0, %loop ]
          %x0 = mul i32 %old, %old
          {chain}
          %at = getelementptr inbounds i32, ptr %a, i64 %i
          store i32 {last}, ptr %at
          %next = add nuw i64 %i, 1
          %more = icmp ne i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}"
    )
}

/// Distributes the loop of [`after_cycle`].
pub(crate) fn distribute(module: &Module, function: &mut Function) -> bool {
    let header = function.blocks().nth(1);
    header.is_some_and(|header| lanefold_transforms::distribute(module, function, header).is_ok())
}

/// Loops in a row, each with no preheader and a value that the next one uses.
pub(crate) fn loops(length: usize) -> String {
    let (chain, last) = chain(length / 2, |n, before| {
        format!("b{n}:\n %x{n} = add i32 {before}, 1\n br i1 %c, label %b{n}, label %b{}", n + 1)
    });
    format!(
        "define i32 @f(i32 %x0, i1 %c) {{\n br label %b1\n {chain} b{}:\n ret i32 {last}\n }}",
        length / 2 + 1
    )
}

/// Blocks in a row, each of which multiplies by the same splat.
pub(crate) fn products(length: usize) -> String {
    let (chain, last) = chain(length / 2, |n, before| {
        format!("br label %b{n}\n b{n}:\n %x{n} = mul <4 x i32> {before}, %ks")
    });
    format!(
        "define <4 x i32> @f(<4 x i32> %x0, i32 %k) {{
          %lane = insertelement <4 x i32> poison, i32 %k, i64 0
          %ks = shufflevector <4 x i32> %lane, <4 x i32> poison, <4 x i32> zeroinitializer
          {chain}
          ret <4 x i32> {last}
        }}"
    )
}
