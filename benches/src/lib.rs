//! Modules of any size for the benchmarks of lanefold itself.
//!
//! Each generator gives IR text that grows in one way only, so that ten times the size should cost ten times the time.

use itertools::Itertools;
use lanefold::ir::Module;

/// Parses a generated module.
///
/// # Panics
///
/// If the text is not valid, which is a bug in its generator.
pub fn parse(text: &str) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("a generator wrote bad IR: {error}"))
}

fn lines(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).join("\n")
}

/// A function with one loop, in which `%i` counts to `%n` and `%x` is `in[i]`. The body defines `%y`, for `out[i]`.
fn counted_loop(name: &str, phis: &str, body: &str) -> String {
    format!(
        "define void @{name}(ptr noalias %out, ptr noalias %in, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
{phis}
  %in.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %in.at, align 4
{body}
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.at, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}}
"
    )
}

/// Many functions, each with a small loop whose recurrence has a user to sink.
pub fn small_loops(functions: usize) -> String {
    lines(functions, |k| {
        let phis =
            format!("  %old = phi i32 [ 0, %entry ], [ %x, %loop ]\n  %scaled = mul i32 %old, {}", k + 3);
        counted_loop(&format!("f{k}"), &phis, "  %y = sub i32 %x, %scaled")
    })
}

/// One loop with many recurrences, whose users form one chain that stands before all the previous values.
pub fn recurrences(count: usize) -> String {
    let phis = lines(count, |k| format!("  %old{k} = phi i32 [ {k}, %entry ], [ %new{k}, %loop ]"));
    let chain = lines(count, |k| format!("  %sum{} = xor i32 %sum{k}, %old{k}", k + 1));
    let previous = lines(count, |k| format!("  %new{k} = mul i32 %x, {}", 2 * k + 3));
    let head = format!("{phis}\n  %sum0 = trunc i64 %i to i32\n{chain}");
    counted_loop("f", &head, &format!("{previous}\n  %y = add i32 %sum{count}, %x"))
}

/// One loop with many memory accesses: it loads rows of one array and stores rows of another.
pub fn accesses(count: usize) -> String {
    let rows = lines(count / 2, |k| {
        format!(
            "  %index{k} = add nuw nsw i64 %i, {}
  %from{k} = getelementptr inbounds i32, ptr %in, i64 %index{k}
  %value{k} = load i32, ptr %from{k}, align 4
  %to{k} = getelementptr inbounds i32, ptr %out, i64 %index{k}
  store i32 %value{k}, ptr %to{k}, align 4",
            4096 * (k + 1)
        )
    });
    counted_loop("f", "", &format!("{rows}\n  %y = add i32 %x, 1"))
}

/// One loop that updates many arrays, which cannot overlap.
pub fn stored_arrays(count: usize) -> String {
    let updates = lines(count, |k| {
        format!(
            "  %at{k} = getelementptr inbounds i32, ptr %array{k}, i64 %i
  %old{k} = load i32, ptr %at{k}, align 4
  %new{k} = add i32 %old{k}, %x
  store i32 %new{k}, ptr %at{k}, align 4"
        )
    });
    with_arrays(count, &counted_loop("f", "", &format!("{updates}\n  %y = add i32 %x, 1")))
}

/// Gives a function the parameters `%array0` and so on.
fn with_arrays(count: usize, function: &str) -> String {
    let arrays = (0..count).map(|k| format!("ptr noalias %array{k}, ")).join("");
    function.replacen('(', &format!("({arrays}"), 1)
}

/// A counted loop whose body is `blocks`, which end by going to `%latch`. `%cell` is the address of `array0[i]`.
fn branching_loop(arrays: usize, blocks: &str) -> String {
    let cell = "  %cell = getelementptr inbounds i32, ptr %array0, i64 %i";
    let function = counted_loop("f", "", &format!("{cell}\n{blocks}\nlatch:\n  %y = add i32 %x, 1"));
    with_arrays(arrays, &function.replace("[ %i.next, %loop ]", "[ %i.next, %latch ]"))
}

/// One loop with a `switch`, each arm of which stores to the same address. If `loads`, it reads there first.
pub fn switch_of_stores(arms: usize, loads: bool) -> String {
    let cases = lines(arms, |k| format!("    i32 {k}, label %arm{k}"));
    let blocks = lines(arms, |k| {
        let old = if loads { "load i32, ptr %cell, align 4" } else { "add i32 %x, 1" };
        format!(
            "arm{k}:
  %old{k} = {old}
  %new{k} = mul i32 %old{k}, {}
  store i32 %new{k}, ptr %cell, align 4
  br label %latch",
            2 * k + 3
        )
    });
    branching_loop(1, &format!("  switch i32 %x, label %latch [\n{cases}\n  ]\n{blocks}"))
}

/// One loop with many `if`s, each of which stores. If `is_chain`, they are `else if`s that store to one array.
pub fn guarded_stores(count: usize, is_chain: bool) -> String {
    let blocks = lines(count, |k| {
        let next = format!("%test{}", k + 1);
        let (array, after) = if is_chain { (0, "%latch") } else { (k, next.as_str()) };
        format!(
            "test{k}:
  %holds{k} = icmp slt i32 %x, {k}
  br i1 %holds{k}, label %arm{k}, label {next}
arm{k}:
  %at{k} = getelementptr inbounds i32, ptr %array{array}, i64 %i
  store i32 {k}, ptr %at{k}, align 4
  br label {after}"
        )
    });
    branching_loop(count, &format!("  br label %test0\n{blocks}\ntest{count}:\n  br label %latch"))
}

/// One loop with many sums, all of which are used after it.
pub fn reductions(count: usize) -> String {
    let phis = lines(count, |k| format!("  %old{k} = phi i32 [ 0, %entry ], [ %new{k}, %loop ]"));
    let sums =
        lines(count, |k| format!("  %term{k} = xor i32 %x, {k}\n  %new{k} = add i32 %old{k}, %term{k}"));
    let uses = lines(count, |k| format!("  store volatile i32 %new{k}, ptr %out, align 4"));
    let function = counted_loop("f", &phis, &format!("{sums}\n  %y = add i32 %x, 1"));
    function.replace("  ret void", &format!("{uses}\n  ret void"))
}

/// `length` dependent operations, from `%v0` to `%v<length>`.
fn chain(length: usize, ty: &str, operand: &str) -> String {
    lines(length, |k| {
        format!("  %v{} = {} {ty} %v{k}, {operand}", k + 1, if k % 2 == 0 { "add" } else { "xor" })
    })
}

/// A loop of two blocks, of which the second uses the end of a chain in the first: work for `rematerialize`.
pub fn chain_across_blocks(length: usize) -> String {
    format!(
        "define void @f(ptr %out, i64 %bias, i64 %n) {{
entry:
  br label %first
first:
  %v0 = phi i64 [ 0, %entry ], [ %next, %second ]
{}
  br label %second
second:
  %at = getelementptr inbounds i64, ptr %out, i64 %v0
  store i64 %v{length}, ptr %at, align 8
  %next = add nuw nsw i64 %v0, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %first
exit:
  ret void
}}
",
        chain(length, "i64", "%bias")
    )
}

/// A loop in which a long chain of parallel work shares a value with a serial cycle: work for `distribute`.
pub fn chain_beside_cycle(length: usize) -> String {
    let body = format!(
        "  %v0 = add i32 %x, 1\n{}\n  %y = or i32 %v{length}, 1\n  %squared = mul i32 %h, %h\n  %h.next = xor i32 %squared, %v0",
        chain(length, "i32", "%x")
    );
    let function = counted_loop("f", "  %h = phi i32 [ 1, %entry ], [ %h.next, %loop ]", &body);
    function.replace("define void", "define i32").replace("ret void", "ret i32 %h.next")
}

/// A chain on a phi with a constant on one edge: work for `speculate-phis`. If `is_safe` is false, the chain starts
/// at a load through the phi and each link uses the phi too, so that every link must be refused.
pub fn chain_on_phi(length: usize, is_safe: bool) -> String {
    let start = match is_safe {
        true => "  %v0 = add i32 %phi, 1",
        false => "  %at = getelementptr i32, ptr %table, i32 %phi\n  %v0 = load i32, ptr %at, align 4",
    };
    format!(
        "define i32 @f(i1 %which, i32 %x, ptr %table) {{
entry:
  br i1 %which, label %left, label %right
left:
  br label %join
right:
  br label %join
join:
  %phi = phi i32 [ 6, %left ], [ %x, %right ]
{start}
{}
  ret i32 %v{length}
}}
",
        chain(length, "i32", if is_safe { "7" } else { "%phi" })
    )
}

/// A chain of vector multiplies by a splat from another block: work for `sink-operands` on NEON.
pub fn chain_of_splat_users(length: usize) -> String {
    format!(
        "define <4 x i32> @f(<4 x i32> %v0, i32 %gain) {{
entry:
  %lane = insertelement <4 x i32> poison, i32 %gain, i64 0
  %gains = shufflevector <4 x i32> %lane, <4 x i32> poison, <4 x i32> zeroinitializer
  br label %scale
scale:
{}
  ret <4 x i32> %v{length}
}}
",
        lines(length, |k| format!("  %v{} = mul <4 x i32> %v{k}, %gains", k + 1))
    )
}

#[cfg(test)]
mod tests {
    use lanefold::check::{Checker, Verdict};
    use lanefold::{ScalarPass, Target, Vectorizer, Vf};

    use super::*;

    /// A benchmark of a refusal would measure the wrong thing.
    #[test]
    fn the_loops_vectorize() {
        for (text, loops) in [
            (small_loops(3), 3),
            (recurrences(20), 1),
            (accesses(20), 1),
            (stored_arrays(20), 1),
            (switch_of_stores(70, false), 1),
            (switch_of_stores(70, true), 1),
            (guarded_stores(20, false), 1),
            (guarded_stores(20, true), 1),
            (reductions(20), 1),
        ] {
            let before = parse(&text);
            let mut after = before.clone();
            let report = Vectorizer::new().vf(Vf::new(4).unwrap()).run(&mut after).unwrap();
            assert_eq!(report.loops.iter().filter(|each| each.is_vectorized()).count(), loops, "{text}");
            for id in before.functions() {
                let verdict = Checker::new().inputs(8).check(&before, id, &after, id);
                assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}\n{text}");
            }
        }
    }

    #[test]
    fn the_chains_give_their_passes_work() {
        let neon = Target::named("neon").unwrap();
        for (pass, text, changes) in [
            ("rematerialize", chain_across_blocks(20), true),
            ("distribute", chain_beside_cycle(20), true),
            ("speculate-phis", chain_on_phi(20, true), true),
            ("speculate-phis", chain_on_phi(20, false), false),
            ("sink-operands", chain_of_splat_users(20), true),
        ] {
            let changed = pass.parse::<ScalarPass>().unwrap().run(&mut parse(&text), Some(&neon)).unwrap();
            assert_eq!(changed, changes, "{pass} on {text}");
        }
    }
}
