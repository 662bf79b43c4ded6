//! The formulas and counts of common loops are found, short, and free of needless assumptions.

use itertools::Itertools;
use lanefold_analysis::{Evolution, Expr, Node};
use lanefold_ir::{Int, Op};

use crate::Subject;

/// A loop of one block, entered if `%go` and repeated while `%more`.
fn subject(before: &str, inside: &str) -> Subject {
    let go = if before.contains("%go") { "%go" } else { "true" };
    let more = if inside.contains("%more") { "%more" } else { "%c" };
    Subject::new(&format!(
        "@g = global [99 x i32] zeroinitializer
        define void @f(ptr %p, ptr %q, i64 %n, i64 %s, i32 %m, i8 %b, i1 %c) {{
        start:\n{before}\nbr i1 {go}, label %entry, label %exit
        entry: br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
          {inside}
          %i.next = add nuw nsw i64 %i, 1
          br i1 {more}, label %loop, label %exit
        exit: ret void
        }}"
    ))
}

fn show(subject: &Subject, evolution: &mut Evolution<'_>, e: Expr) -> String {
    let (op, operands) = match evolution.exprs.node(e) {
        Node::Int(int) => return int.signed().to_string(),
        Node::Value(value) => return subject.name(value),
        Node::Op(op, _, operands) => (op, operands),
    };
    let name = match op {
        Op::Binary(op) => op.keyword(),
        Op::Cast(op) => op.keyword(),
        Op::ICmp(op) => op.keyword(),
        Op::Intrinsic(op) => op.keyword(),
        Op::Freeze => "freeze",
        _ => "select",
    };
    format!("{name}({})", operands.iter().map(|&operand| show(subject, evolution, operand)).join(", "))
}

/// The formula for `%x`, with a `?` for each assumption.
fn formula(before: &str, inside: &str) -> String {
    let subject = subject(before, inside);
    let mut evolution = subject.evolution();
    let Some(affine) = evolution.affine(subject.value("x")) else { return "none".into() };
    let base = affine.base.map_or(String::new(), |base| subject.name(base) + " + ");
    let [start, step] = [affine.start, affine.step].map(|e| show(&subject, &mut evolution, e));
    format!("{base}{start} by {step}{}", "?".repeat(affine.needs.len()))
}

fn count(before: &str, inside: &str) -> String {
    let subject = subject(before, inside);
    let mut evolution = subject.evolution();
    let Some(exit) = evolution.exit_count(subject.block("loop")) else { return "none".into() };
    let parts = [exit.count].into_iter().chain(exit.requires);
    parts.map(|e| show(&subject, &mut evolution, e)).join(" if ") + &"?".repeat(exit.needs.len())
}

/// A counter `%j` and its update `%k`, followed by `rest`.
fn counter(ty: &str, start: &str, update: &str, step: &str, rest: &str) -> String {
    format!("%j = phi {ty} [ {start}, %entry ], [ %k, %loop ]\n%k = {update} {ty} %j, {step}\n{rest}")
}

#[test]
fn addresses() {
    let field = "%x = getelementptr { i8, [4 x i16] }, ptr %p, i64 %i, i32 1, i32 2";
    assert_eq!(formula("", field), "p + 6 by 10");
    let row = "%n1 = add nsw i32 %m, 1\n%row = getelementptr i32, ptr %p, i32 %n1";
    assert_eq!(formula(row, "%x = getelementptr i32, ptr %row, i64 %i"), "p + add(shl(sext(m), 2), 4) by 4");
    // The select is affine only if both spellings of the global's address have one base.
    let global = "%j = add i64 %i, 2\n%y = getelementptr i32, ptr @g, i64 %j\n\
        %z = getelementptr i32, ptr getelementptr (i8, ptr @g, i64 8), i64 %i\n\
        %odd = trunc i64 %i to i1\n%x = select i1 %odd, ptr %y, ptr %z";
    let spellings = ["@g + 8 by 4", "getelementptr (i8, ptr @g, i64 8) + 0 by 4"];
    assert!(spellings.contains(&formula("", global).as_str()));
}

#[test]
fn extensions() {
    let (sext, zext) = ("%x = sext i32 %j to i64", "%x = zext i32 %j to i64");
    assert_eq!(formula("", &counter("i32", "%m", "add nsw", "2", sext)), "sext(m) by 2");
    assert_eq!(formula("", &counter("i32", "0", "add nsw", "1", zext)), "0 by 1");
    assert_eq!(formula("", &counter("i32", "%m", "add", "-1", zext)), "zext(m) by -1?");
    let counted = format!("{zext}\n%more = icmp ne i32 %k, %m");
    assert_eq!(formula("", &counter("i32", "0", "add", "1", &counted)), "0 by 1");
    assert_eq!(formula("", "%y = shl i64 %i, 32\n%x = ashr exact i64 %y, 32"), "0 by 1?");
    assert_eq!(formula("", "%x = and i64 %i, 15"), "none");
    assert_eq!(formula("", "%x = and i64 %i, 15\n%more = icmp ult i64 %i, 15"), "0 by 1");
    assert_eq!(formula("", "%x = and i64 %i, 255\n%more = icmp ult i64 %i, 256"), "none");
    assert_eq!(formula("", "%x = lshr i64 %i, 2"), "none");
}

#[test]
fn inductions() {
    let phi = "%x = phi i32 [ 3, %entry ], [ %z, %loop ]";
    let with = |update: &str| formula("", &format!("{phi}\n{update}"));
    assert_eq!(with("%y = add i32 %x, %m\n%z = sub i32 %y, 2"), "3 by add(m, -2)");
    assert_eq!(with("%y = zext i32 %x to i64\n%w = add i64 %y, 5\n%z = trunc i64 %w to i32"), "3 by 5");
    assert_eq!(with("%y = add i32 %x, 1\n%w = add i32 1, %x\n%z = select i1 %c, i32 %y, i32 %w"), "3 by 1");
    assert_eq!(with("%y = add i32 %x, 1\n%z = select i1 %c, i32 %y, i32 %x"), "none");
    assert_eq!(with("%y = and i32 %x, 255\n%z = add i32 %y, 1"), "3 by 1?");
    assert_eq!(with("%y = add i32 %x, 1\n%z = and i32 %y, 65535"), "3 by 1?");
    assert_eq!(with("%y = trunc i64 %i to i32\n%z = add i32 %y, 4"), "3 by 1");
    assert_eq!(with("%y = trunc i64 %i to i32\n%z = add i32 %y, 5"), "none");
    assert_eq!(with("%z = mul i32 %x, 2"), "none");
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let chain: String = (0..20_000).map(|at| format!("%v{} = add i32 %v{at}, 1\n", at + 1)).collect();
    let inside = format!("%v0 = phi i32 [ 0, %entry ], [ %x, %loop ]\n{chain}%x = add i32 %v20000, 0");
    assert_eq!(formula("", &inside), "20000 by 20000");
}

#[test]
fn choices_and_strides() {
    let inside = "%t = icmp ult i64 %i, 7\n%from = select i1 %t, ptr %p, ptr %q
        %at = mul i64 %i, %s\n%x = getelementptr i32, ptr %from, i64 %at";
    let subject = subject("", inside);
    let [x, from, q, s] = ["x", "from", "q", "s"].map(|name| subject.value(name));
    let choices = [(from.inst().unwrap(), q)];
    let mut evolution = subject.evolution();
    assert_eq!(evolution.affine(x), None);
    let chosen = evolution.affine_with(x, &choices).unwrap();
    assert_eq!((chosen.base, evolution.symbolic_stride(chosen.step)), (Some(q), Some(s)));

    let Subject { module, function, info } = &subject;
    let assumed = vec![(s, Int::new(64, 1))];
    let mut unit =
        Evolution::new(module, function, info, subject.loop_at("loop"), Default::default(), assumed);
    let step = unit.affine_with(x, &choices).unwrap().step;
    assert_eq!(unit.exprs.as_int(step), Some(Int::new(64, 4)));
}

#[test]
fn counts() {
    let positive = "%go = icmp sgt i64 %n, 0";
    let below = "%more = icmp slt i64 %k, %n";
    assert_eq!(count("", &counter("i64", "0", "add", "1", below)), "add(smax(n, 1), -1)");
    assert_eq!(count(positive, &counter("i64", "0", "add", "1", below)), "add(n, -1)");
    assert_eq!(count(positive, &counter("i64", "0", "add nsw", "4", below)), "lshr(add(n, -1), 2)");
    assert_eq!(
        count("%go = icmp slt i64 %s, %n", &counter("i64", "%s", "add", "1", below)),
        "add(sub(n, s), -1)"
    );
    assert_eq!(
        count(positive, &counter("i64", "%n", "add", "-1", "%more = icmp sgt i64 %j, 1")),
        "add(n, -1)"
    );
    let stepping_over = counter("i8", "0", "add", "2", "%more = icmp ne i8 %j, %b");
    assert_eq!(count("", &stepping_over), "lshr(b, 1) if eq(and(b, 1), 0)");
    assert_eq!(count("", &counter("i8", "0", "add", "3", "%more = icmp ne i8 %j, %b")), "mul(b, -85)");
    assert_eq!(count("", &counter("i8", "0", "add", "2", "%more = icmp ne i8 %j, 7")), "none");
    let both =
        "%one = icmp ne i64 %i, %n\n%two = icmp ne i64 %i, %s\n%more = select i1 %one, i1 %two, i1 false";
    assert_eq!(count("", both), "umin(n, freeze(s))");
}

#[test]
fn pointer_counts() {
    let walk = |test| {
        format!(
            "%a = phi ptr [ %p, %entry ], [ %z, %loop ]\n%z = getelementptr inbounds i16, ptr %a, i64 1\n{test}"
        )
    };
    let end = "%go = icmp sgt i64 %n, 0\n%end = getelementptr i16, ptr %p, i64 %n";
    assert_eq!(count(end, &walk("%more = icmp ne ptr %z, %end")), "add(n, -1)");
    assert_eq!(
        count("%go = icmp ult ptr %p, %q", &walk("%more = icmp ult ptr %z, %q")),
        "lshr(add(sub(q, p), -1), 1)"
    );
}

#[test]
fn a_switch_exit() {
    let subject = Subject::new(
        "define void @f() {
        entry: br label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %next, %loop ], [ %next, %loop ]
          %next = add i8 %i, 1
          switch i8 %i, label %loop [ i8 9, label %exit  i8 2, label %loop  i8 5, label %exit ]
        exit: ret void
        }",
    );
    let mut evolution = subject.evolution();
    let count = evolution.exit_count(subject.block("loop")).unwrap().count;
    assert_eq!(evolution.exprs.as_int(count), Some(Int::new(8, 5)));
}
