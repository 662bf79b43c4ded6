use lanefold_ir::{Function, Module};
use lanefold_target::Target;
use lanefold_transforms::sink_operands;

use crate::support::{assert_unchanged, run};

pub(crate) fn neon(_: &Module, function: &mut Function) -> bool {
    sink_operands(function, &Target::named("neon").unwrap())
}

pub(crate) fn x86(_: &Module, function: &mut Function) -> bool {
    sink_operands(function, &Target::named("x86-64-v3").unwrap())
}

/// `user` defines `%result`.
fn two_blocks(entry: &str, user: &str) -> String {
    format!(
        "define <2 x i64> @f(<4 x i32> %a, <4 x i32> %b, <2 x i32> %n, <2 x i64> %w, i64 %k, ptr %p) {{
        entry:
          {entry}
          br label %user
        user:
          {user}
          ret <2 x i64> %result
        }}"
    )
}

const INSERT: &str = "%lane = insertelement <2 x i64> poison, i64 %k, i64 0\n";
const SPLAT: &str = "%ks = shufflevector <2 x i64> %lane, <2 x i64> poison, <2 x i32> zeroinitializer\n";
const HIGH_A: &str = "%a.high = shufflevector <4 x i32> %a, <4 x i32> poison, <2 x i32> <i32 2, i32 3>\n";
const HIGH_B: &str = "%b.high = shufflevector <4 x i32> %b, <4 x i32> poison, <2 x i32> <i32 2, i32 3>\n";
const WIDE_A: &str = "%a.wide = sext <2 x i32> %a.high to <2 x i64>\n";
const WIDE_B: &str = "%b.wide = sext <2 x i32> %b.high to <2 x i64>\n";

#[test]
fn splat_sinks_into_what_the_target_folds_it_into() {
    let source = |op| two_blocks(&[INSERT, SPLAT].concat(), &format!("%result = {op} <2 x i64> %w, %ks"));
    for out in [run(neon, &source("mul")), run(x86, &source("lshr"))] {
        out.assert_block("entry", &["br"]);
        out.assert_block("user", &["insertelement", "shufflevector", "%result", "ret"]);
    }
    assert_unchanged(neon, &source("lshr"));
    assert_unchanged(x86, &source("mul"));
}

#[test]
fn clone_lands_before_the_part_of_its_chain_that_is_there() {
    let user = [SPLAT, "store <2 x i64> %ks, ptr %p\n %result = mul <2 x i64> %ks, %w"].concat();
    let out = run(neon, &two_blocks(INSERT, &user));
    out.assert_block("user", &["insertelement", "shufflevector", "store", "mul", "ret"]);
}

#[test]
fn two_chains_with_their_extends_in_either_order() {
    for (extends, [first, second]) in [([WIDE_A, WIDE_B], ["%a,", "%b,"]), ([WIDE_B, WIDE_A], ["%b,", "%a,"])]
    {
        let user = extends.concat() + "%result = sub <2 x i64> %a.wide, %b.wide";
        let out = run(neon, &two_blocks(&[HIGH_A, HIGH_B].concat(), &user));
        out.assert_block("entry", &["br"]);
        out.assert_block("user", &[first, "sext", second, "sext", "sub", "ret"]);
    }
}

#[test]
fn operand_with_other_users_stays_and_is_cloned_once_per_block() {
    let entry = [INSERT, SPLAT, "store <2 x i64> %ks, ptr %p"].concat();
    let out = run(neon, &two_blocks(&entry, "%t = mul <2 x i64> %w, %ks\n %result = mul <2 x i64> %ks, %t"));
    out.assert_block("entry", &["insertelement", "shufflevector", "store", "br"]);
    out.assert_block("user", &["insertelement", "shufflevector", "mul", "mul", "ret"]);
    assert_unchanged(neon, &out.text);
}

#[test]
fn x86_takes_extends_into_a_product_and_leaves_the_extracts() {
    let entry = [HIGH_A, HIGH_B, WIDE_A, WIDE_B].concat();
    let source = two_blocks(&entry, "%result = mul <2 x i64> %a.wide, %b.wide");
    run(x86, &source).assert_block("user", &["sext", "sext", "mul", "ret"]);
    assert_unchanged(x86, &source.replacen("sext", "zext", 1));
    assert_unchanged(x86, &source.replace("mul", "add"));
}

#[test]
fn x86_takes_extends_in_place() {
    let entry = "%up = shl <2 x i64> %w, <i64 32, i64 32>
                 %low = ashr <2 x i64> %up, <i64 32, i64 32>
                 %wide = sext <2 x i32> %n to <2 x i64>";
    let out = run(x86, &two_blocks(entry, "%result = mul <2 x i64> %low, %wide"));
    out.assert_block("user", &["shl", "ashr", "sext", "mul", "ret"]);
}

#[test]
fn neon_subtracts_a_narrow_operand_only_on_the_right() {
    let source = |operands| {
        two_blocks("%wide = zext <2 x i32> %n to <2 x i64>", &format!("%result = sub <2 x i64> {operands}"))
    };
    run(neon, &source("%w, %wide")).assert_block("user", &["zext", "sub", "ret"]);
    assert_unchanged(neon, &source("%wide, %w"));
}
