//! Advice is true: following it in the source, or on the command line, has the effect that it promised.

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_contains, finish, has, needs};

const X86: &str = "--target=x86_64-linux-gnu";
const AVX2: &str = "-march=x86-64-v3";

const DOT: &str = "float f(float *a, float *b, long n) {
  float s = 0; for (long i = 0; i < n; i++) s += a[i] * b[i]; return s; }";
const FILTER: &str = "void f(float *restrict y, float *restrict x, long n) {
#pragma clang fp reassociate(on)
  float s = 0; for (long i = 0; i < n; i++) y[i] = s = 0.9f * s + x[i]; }";
const LOOKUP: &str = "void f(float *y, float *x, int *k, long n) {
  for (long i = 0; i < n; i++) y[i] = x[k[i]] / y[i] / (y[i] + 3); }";
const SEARCH: &str =
    "long f(int *x, long n) { for (long i = 0; i < n; i++) if (x[i] == 7) return i; return n; }";
const SHIFT: &str = "void f(unsigned *restrict y, unsigned *restrict x, long n) {
  for (long i = 0; i < n; i++) if (x[i] > 3) y[i] >>= x[i]; }";
const SUM: &str = "int f(int *x, long n) { int s = 0; for (long i = 0; i < n; i++) s += x[i]; return s; }";

fn calling(name: &str) -> String {
    format!(
        "float {name}(float);
         void f(float *restrict y, float *restrict x, long n) {{ for (long i = 0; i < n; i++) y[i] = {name}(x[i]); }}"
    )
}

/// The first loop of `lanefold explain LINE`.
#[track_caller]
fn explain(sandbox: &Sandbox, line: &str) -> Value {
    let printed = sandbox.run(0, &format!("explain --format json {line}")).out;
    serde_json::from_str::<Value>(&printed).unwrap()["loops"][0].take()
}

/// Holds that the first advice on a loop has these `words`, and that it came true in the loop `after` it was followed.
#[track_caller]
fn assert_came_true(before: &Value, words: &[&str], after: &Value) {
    let advice = &before["advice"][0];
    assert_contains(advice["text"].as_str().unwrap_or_default(), words);
    assert_eq!(advice["changes"].as_array().unwrap().len(), words.len(), "{advice}");
    assert_eq!(after["vectorized"], true, "{advice}");
    let gain = after["speedup"].as_f64().unwrap() / before["speedup"].as_f64().unwrap_or(1.0);
    assert!((0.8..1.25).contains(&(gain / advice["gain"].as_f64().unwrap())), "{gain} for {advice}");
}

#[test]
fn following_advice_on_flags_gains_what_it_said() {
    let Some(sandbox) = has("clang-22").then(Sandbox::new) else { return };
    let (root, exp, erf) = (calling("sqrtf"), calling("expf"), calling("erff"));
    let library = ["`--veclib libmvec`", "`-fno-math-errno`"];
    // The source, lanefold's and clang's flags before and after, and the advice between them.
    for (source, before, words, after) in [
        (DOT, ["", AVX2], &["pass `--reassociate`"][..], ["--reassociate", ""]),
        (FILTER, ["", AVX2], &["`-fno-signed-zeros`"], ["", "-fno-signed-zeros"]),
        (&root, ["", AVX2], &["`-fno-math-errno`"], ["", "-fno-math-errno"]),
        (&exp, ["", AVX2], &library, ["--veclib libmvec-2.35", "-fno-math-errno"]),
        (&erf, ["", AVX2], &library, ["--veclib libmvec-2.35", "-fno-math-errno"]),
        (SEARCH, ["--no-read-ahead", AVX2], &["leave out `--no-read-ahead`"], ["", ""]),
        (SEARCH, ["--weigh-size", AVX2], &["`--weigh-size`"], ["", ""]),
        (SHIFT, ["", ""], &["`-march=x86-64-v3`"], ["", AVX2]),
        (SUM, ["", ""], &["`-march=x86-64-v3`"], ["", AVX2]),
    ] {
        sandbox.write("a.c", source);
        let run = |ours, clangs| explain(&sandbox, &format!("a.c {ours} -- {X86} {} {clangs}", before[1]));
        let now = run(before[0], "");
        assert_eq!(now["vectorized"], source == SUM, "{source}");
        assert_came_true(&now, words, &run(after[0], after[1]));
    }
}

#[test]
fn restrict_is_spelled_as_the_language_has_it() {
    let Some(sandbox) = has("clang-22").then(Sandbox::new) else { return };
    for (file, keyword) in [("a.c", "restrict"), ("a.cpp", "__restrict")] {
        let run = |source: &str| {
            sandbox.write(file, source);
            explain(&sandbox, &format!("{file} -- {X86} {AVX2}"))
        };
        let restricted = LOOKUP.replace(" *", &format!(" *{keyword} "));
        assert_came_true(&run(LOOKUP), &[&format!("`{keyword}`")], &run(&restricted));
    }
}

#[test]
fn rust_gets_only_advice_that_it_can_follow() {
    let Some(sandbox) = (has("rustc") && needs("x86-64", cfg!(target_arch = "x86_64"))).then(Sandbox::new)
    else {
        return;
    };
    sandbox.write(
        "lookup.rs",
        "pub unsafe fn f(y: *mut f32, x: *const f32, k: *const u32, n: usize) {
            for i in 0..n { unsafe { let v = *y.add(i); *y.add(i) = *x.add(*k.add(i) as usize) / v / (v + 3.0) } }
        }",
    );
    let lookup = explain(&sandbox, "lookup.rs");
    assert_eq!(lookup["reasons"][0]["code"], "may-alias");
    assert!(!lookup.to_string().contains("restrict"), "{lookup}");

    sandbox.write("sum.rs", "pub fn f(x: &[u32]) -> u32 { x.iter().fold(0, |s, x| s ^ x) }");
    let [before, after] =
        ["x86-64", "x86-64-v3"].map(|cpu| explain(&sandbox, &format!("sum.rs -- -Ctarget-cpu={cpu}")));
    assert_came_true(&before, &["`-Ctarget-cpu=x86-64-v3`"], &after);
}

#[test]
fn a_build_is_told_of_its_own_flags() {
    let Some(sandbox) = has("clang-22").then(Sandbox::new) else { return };
    let exp = calling("expf");
    for (source, advice, flags, variable) in [
        (DOT, "put `--reassociate` in LANEFOLD_FLAGS", "", "--reassociate"),
        (SEARCH, "compile with `-O3`", "-O3", ""),
        (&exp, "`-fveclib=libmvec`", "-fveclib=libmvec -fno-math-errno", ""),
    ] {
        sandbox.write("a.c", source);
        let line = format!("cc -O2 {X86} {AVX2} -S a.c -Rpass=loop-vectorize -Rpass-analysis=loop-vectorize");
        let before = sandbox.run(0, &line).err;
        assert_contains(&before, &["remark: loop not vectorized", advice]);
        let after =
            finish(0, sandbox.command(&format!("{line} {flags}")).env("LANEFOLD_FLAGS", variable)).err;
        assert_contains(&after, &["remark: vectorized loop", "x as fast as scalar code"]);
    }
}

#[test]
fn what_gains_nothing_is_not_suggested() {
    let Some(sandbox) = has("clang-22").then(Sandbox::new) else { return };
    // Each loop is legal once the change is made, and no faster.
    let scatter =
        "void f(char *y, char *x, long *k, long n) { for (long i = 0; i < n; i++) y[k[i]] = x[k[i] + 1]; }";
    for source in [scatter, &calling("lgammaf")] {
        sandbox.write("a.c", source);
        let printed = sandbox.run(0, &format!("explain a.c -- {X86} {AVX2}")).out;
        assert!(printed.contains("0 of 1 loop") && !printed.contains("help:"), "{printed}");
    }
    sandbox.write("a.c", DOT);
    assert!(!sandbox.run(0, &format!("explain a.c -- {X86} {AVX2}")).out.contains("--vf"));
}

#[test]
fn the_missing_flag_is_named() {
    let Some(sandbox) = has("clang-22").then(Sandbox::new) else { return };
    sandbox.write("a.c", FILTER);
    let printed = sandbox.run(0, &format!("explain a.c -- {X86} {AVX2}")).out;
    assert_contains(&printed, &["it has `reassoc`, but not `nsz`"]);
    assert!(!printed.contains("--reassociate"), "{printed}");
}

#[test]
fn an_estimate_names_the_check_that_it_rests_on() {
    let Some(sandbox) = has("clang-22").then(Sandbox::new) else { return };
    let explained = |body: &str| {
        let source = format!("void f(char *restrict y, char *restrict x, long s, long n) {{ {body} }}");
        sandbox.write("a.c", source);
        sandbox.run(0, &format!("explain a.c -- {X86} {AVX2}")).out
    };
    let strided = explained("for (long i = 0; i < n; i++) y[i * s] = x[i * s] + 1;");
    assert_contains(
        &strided,
        &["as fast as scalar code, if a check at run time passes (the stride %s is 1)"],
    );
    let guessed = explained("for (long i = 0; i < n; i++) y[i] = x[i * s] + x[i * s + 1];");
    assert_contains(&guessed, &["versioned into", "by guessing a value", "at run time pass", "%s is 2"]);
    assert!(!guessed.contains("distributed"), "{guessed}");
    assert_contains(
        &explained("for (long i = 0; i < n; i++) y[i] = x[i] + 1;"),
        &["as fast as scalar code\n"],
    );
}
