use lanefold_ir::{BinaryOp, Flags, Op, Type};
use lanefold_vplan::outline::InvalidOutline;

use crate::{Kernel, difference, guarded, prefix_sum};

fn lines(kernel: &Kernel) -> Vec<String> {
    let outline = kernel.outline();
    outline.recipes().map(|(id, _)| outline.line(id)).collect()
}

#[test]
fn a_prefix_sum_is_one_scan() {
    let expected =
        ["LOAD %x = consecutive %in", "SCAN %s = add of %x, from 0; next %t", "STORE %t, consecutive %out"];
    assert_eq!(lines(&prefix_sum()), expected);
}

#[test]
fn a_filter_is_one_compress() {
    let filter = guarded(
        "%count = phi i64 [ 0, %entry ], [ %count.next, %latch ]",
        "%at = getelementptr inbounds i32, ptr %out, i64 %count\n store i32 %x, ptr %at\n %more = add nsw i64 %count, 1",
        "%count.next = phi i64 [ %more, %then ], [ %count, %loop ]",
    );
    let expected = [
        "LOAD %x = consecutive %in",
        "WIDEN %c = icmp sgt %x, %k",
        "COUNTER %count = from 0, by 1 if %c",
        "COMPRESS %x, to %out if %c",
    ];
    assert_eq!(lines(&filter), expected);
}

#[test]
fn a_recurrence_is_a_widen_phi_and_a_splice() {
    let kernel = difference();
    let expected = [
        "WIDEN-PHI previous<%old> = phi 7, %x",
        "LOAD %x = consecutive %in",
        "SPLICE %old = previous<%old>, %x",
        "WIDEN %d = sub %x, %old",
        "STORE %d, consecutive %out",
    ];
    assert_eq!(lines(&kernel), expected);
    let dot = kernel.outline().dot();
    assert_eq!((dot.matches(" -> ").count(), dot.matches("dashed").count()), (6, 1), "{dot}");
}

#[test]
fn a_replaced_operation_is_gone_with_what_only_it_read() {
    let kernel = difference();
    let mut outline = kernel.outline();
    outline.rewrite(|_, operation| Some(operation.operands[0]));
    assert_eq!(outline.verify(), Ok(()));
    let text = outline.to_string();
    assert!(text.contains("STORE %x") && !text.contains("SPLICE") && !text.contains("sub"), "{text}");
}

#[test]
fn the_verifier_finds_a_wrong_type_and_a_use_that_comes_too_early() {
    let kernel = difference();
    let mut mistyped = kernel.outline();
    mistyped.rewrite(|editor, _| Some(editor.number(Type::I8, 1)));
    assert!(matches!(mistyped.verify(), Err(InvalidOutline::Mistyped(_))));

    let mut early = kernel.outline();
    early.rewrite(|editor, it| {
        Some(editor.add(Op::Binary(BinaryOp::Add), it.ty, Flags::empty(), &[it.result; 2]))
    });
    assert!(matches!(early.verify(), Err(InvalidOutline::Undefined(..))));
}
