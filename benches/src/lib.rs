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
    use lanefold::{ScalarPass, Target, Vectorizer, Vf};

    use super::*;

    /// A benchmark of a refusal would measure the wrong thing.
    #[test]
    fn the_loops_vectorize() {
        for (text, loops) in [(small_loops(3), 3), (recurrences(20), 1), (accesses(20), 1)] {
            let report = Vectorizer::new().vf(Vf::new(4).unwrap()).run(&mut parse(&text)).unwrap();
            assert_eq!(report.loops.iter().filter(|each| each.is_vectorized()).count(), loops, "{text}");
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
