//! The constant folder against the checker's interpreter, on the values where operations change their behaviour.

use itertools::iproduct;
use lanefold_transforms::speculate_phis;

use crate::support::try_run;

/// Whether `body`, which defines `%result` from `%p`, folds when `%p` is `constant`. A wrong fold panics.
fn folds(from: &str, constant: &str, body: &str, to: &str) -> bool {
    let source = format!(
        "define {to} @f() {{
        entry:
          br i1 true, label %join, label %other
        other:
          br label %join
        join:
          %p = phi {from} [ {constant}, %entry ], [ poison, %other ]
          %result = {body}
          ret {to} %result
        }}"
    );
    try_run(speculate_phis, &source).inspect(|output| assert!(output.is_compared)).is_some()
}

fn extremes(bits: u32) -> [i128; 6] {
    let least = i128::MIN >> (128 - bits);
    [least, -1, 0, 2, (bits - 1).into(), !least]
}

#[test]
fn integer_operators() {
    let operators = "add,add nsw,add nuw,sub nsw,sub nuw,mul,mul nsw,mul nuw,shl,shl nsw,shl nuw,lshr,lshr exact,\
                     ashr,ashr exact,and,or,or disjoint,xor,udiv,udiv exact,urem,sdiv,sdiv exact,srem";
    for (op, bits) in iproduct!(operators.split(','), [8, 128]) {
        for (a, b) in iproduct!(extremes(bits), extremes(bits)) {
            let ty = format!("i{bits}");
            let divides = op.contains("div") || op.contains("rem");
            let may_trap = divides && (b == 0 || b == -1 && op.starts_with('s'));
            assert_eq!(
                folds(&ty, &a.to_string(), &format!("{op} {ty} %p, {b}"), &ty),
                !may_trap,
                "{op} {a}, {b}"
            );
        }
    }
}

#[test]
fn comparisons_and_intrinsics() {
    for (a, b) in iproduct!([-128, -1, 5], [-128, -1, 5]) {
        for predicate in "eq,ne,ugt,uge,ult,ule,sgt,sge,slt,sle,samesign ult".split(',') {
            assert!(folds("i8", &a.to_string(), &format!("icmp {predicate} i8 %p, {b}"), "i1"));
        }
        for name in ["smin", "smax", "umin", "umax"] {
            assert!(folds("i8", &a.to_string(), &format!("call i8 @llvm.{name}.i8(i8 %p, i8 {b})"), "i8"));
        }
        assert!(folds("i8", &a.to_string(), &format!("call i8 @llvm.abs.i8(i8 %p, i1 {})", b < 0), "i8"));
    }
}

#[test]
fn conversions() {
    let narrowing = ["trunc", "trunc nuw", "trunc nsw"].map(|op| (op, "i3"));
    let widening = [("zext", "i64"), ("zext nneg", "i64"), ("sext", "i64"), ("sitofp", "float")];
    for ((op, to), a) in iproduct!(narrowing.into_iter().chain(widening), extremes(32)) {
        assert!(folds("i32", &a.to_string(), &format!("{op} i32 %p to {to}"), to));
    }
    assert!(!folds("i8", "-1", "uitofp nneg i8 %p to float", "float"));
}

#[test]
fn floats_fold_only_when_zero_or_normal() {
    for (op, a) in iproduct!(["fadd", "fsub", "fmul", "fdiv"], ["-0.0", "1.0", "16777216.0"]) {
        assert!(folds("float", a, &format!("{op} float %p, 3.0"), "float"));
    }
    assert!(folds("float", "0.0", "fneg float %p", "float"));
    assert!(!folds("float", "1.0", "fdiv float %p, 0.0", "float"));
    assert!(!folds("double", "1.0e-40", "fptrunc double %p to float", "float"));
}
