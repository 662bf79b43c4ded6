//! C, C++, Rust and bitcode as input.

use crate::sandbox::{Sandbox, assert_contains, finish, has};

#[test]
fn c_is_explained_on_its_own_lines() {
    if has("clang-22") {
        let printed = Sandbox::new().run(0, "explain scale.c --vf 4");
        assert_contains(
            &printed.out,
            &["scale.c:2:", "for (long i = 0; i < n; i++)", "1 of 1 loop vectorized"],
        );
    }
}

#[test]
fn flags_and_errors_are_the_compilers() {
    if has("clang-22") {
        let sandbox = Sandbox::new();
        sandbox
            .write("fill.cpp", "void fill(int *a, long n) { for (long i = 0; i < n; i++) a[i] = i ^ KEY; }");
        assert_contains(
            &sandbox.run(0, "vectorize fill.cpp --vf 4 -- -DKEY=12345").out,
            &["<4 x i32>", "12345"],
        );
        assert_contains(&sandbox.run(2, "vectorize fill.cpp").err, &["fill.cpp:1:", "KEY"]);
    }
}

#[test]
fn bitcode_is_read() {
    if has("llvm-as-22") {
        let sandbox = Sandbox::new();
        finish(0, &mut sandbox.tool("llvm-as-22", "delta.ll"));
        assert_contains(&sandbox.run(0, "vectorize delta.bc --vf 4").out, &["<4 x i32>"]);
    }
}

#[test]
fn rust_is_explained_too() {
    let Some(sandbox) = has("rustc").then(Sandbox::new) else { return };
    sandbox.write(
        "my-lib.rs",
        "pub fn triple(xs: &mut [u32]) {\n    for x in xs {\n        *x *= 3;\n    }\n}\n",
    );
    assert_contains(
        &sandbox.run(0, "explain my-lib.rs --vf 4").out,
        &["triple", "for x in xs", "1 of 1 loop vectorized"],
    );
}

#[test]
fn a_missing_tool_says_what_to_install() {
    let sandbox = Sandbox::new();
    for line in ["vectorize scale.c", "cc -c scale.c"] {
        let printed = finish(2, sandbox.command(line).env("PATH", sandbox.path("")));
        assert_contains(&printed.err, &["apt-get install clang-22"]);
    }
    let printed = finish(2, sandbox.command("vectorize scale.c").env("CLANG", sandbox.path("absent")));
    assert_contains(&printed.err, &["which CLANG names"]);
}

#[test]
fn instructions_with_one_fault_share_a_diagnostic() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("in.c", "void g(int), h(int); void f(int n) { for (int i = 0; i < n; i++) g(i), h(i); }");
    let out = sandbox.run(0, "explain in.c").out;
    assert_eq!(out.matches("scalar[").count(), 1, "{out}");
    assert_contains(&out, &["@g", "@h"]);
}

#[test]
fn an_inlined_function_stands_for_its_callers() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "in.c",
        "static void twice(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 2; }
         void caller(int *a, int n) { twice(a, n); }
         void other(int *a, int n) { for (int i = 0; i < n; i++) a[i] += i; }",
    );
    assert_contains(&sandbox.run(0, "explain in.c --function twice").out, &["`caller`", "1 of 1 loop"]);
}
