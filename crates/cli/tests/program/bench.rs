//! `bench`. Nothing here asserts on a time.

use crate::sandbox::{Sandbox, assert_contains, has};

#[test]
fn every_build_gets_a_row() {
    if has("clang-22") {
        let sandbox = Sandbox::new();
        let table = sandbox.run(0, "bench scale.c --n 100 --vf 4 --uf 2").out;
        assert_contains(&table, &["`scale` at n = 100", "\nscalar", "\nclang", "\nlanefold", "VF 4, UF 2"]);
        let sweep = sandbox.run(0, "bench delta.ll --sweep --vf 4").out;
        assert_contains(&sweep, &["predicted", "measured", "VF 4, UF 1", "VF 4, UF 4"]);
    }
}

#[test]
fn a_rust_function_may_panic_and_allocate() {
    if has("clang-22") {
        let sandbox = Sandbox::new();
        sandbox.write(
            "pick.rs",
            "#[unsafe(no_mangle)]\npub fn pick(out: &mut [u32], index: &[u32]) {\n\
             let old = out.to_vec();\nfor i in 0..out.len() { out[i] = old[index[i] as usize] }\n}",
        );
        assert_contains(&sandbox.run(0, "bench pick.rs --n 50 --fill index.0=0..n-1").out, &["\nlanefold"]);
        let panicked = sandbox.run(2, "bench pick.rs --n 50 --fill index.0=60..70").err;
        assert_contains(&panicked, &["index out of bounds", "panicked or aborted", "--fill"]);
    }
}

#[test]
fn builds_that_differ_are_not_timed() {
    if has("clang-22") {
        let sandbox = Sandbox::new();
        sandbox
            .write("sum.c", "float sum(float *a, long n) { float s = 0; while (n--) s += *a++; return s; }");
        let printed = sandbox.run(1, "bench sum.c --vf 8 --reassociate --tolerance 0");
        assert_contains(&printed.err, &["the lanefold build differs", "the result is"]);
        assert_eq!(printed.out, "");
    }
}

#[test]
fn wrong_descriptions_of_the_arguments_are_errors() {
    if has("clang-22") {
        let sandbox = Sandbox::new();
        assert_contains(&sandbox.run(2, "bench scale.c --size other=n").err, &["no parameter `other`"]);
        assert_contains(&sandbox.run(2, "bench scale.c --size in=n*n*n*n").err, &["256 MiB"]);
        assert_contains(&sandbox.run(2, "bench scale.c --size in=1").err, &["crashed", "--size"]);
        assert_contains(&sandbox.run(2, "bench both.ll").err, &["--function"]);
    }
}
