//! `check`, `run`, `fuzz` and `opt`.

use crate::sandbox::{DELTA, Sandbox, assert_contains};

/// An addition that folds to a constant on one edge.
const JOIN: &str = "\
define i32 @join(i1 %which, i32 %x) {
entry:
  br i1 %which, label %left, label %right
left:
  br label %join
right:
  br label %join
join:
  %value = phi i32 [ 6, %left ], [ %x, %right ]
  %sum = add i32 %value, 4
  ret i32 %sum
}
";

#[test]
fn check_passes_our_own_output() {
    let printed = Sandbox::new().run(0, "check both.ll --vf 4 --uf 2 --inputs 32");
    assert_contains(&printed.out, &["@delta: pass", "1 passed, 0 different, 0 inconclusive, 1 unchanged"]);
}

#[test]
fn check_against_tells_a_difference_from_a_doubt() {
    let sandbox = Sandbox::new();
    sandbox.write("other.ll", DELTA.replace("%old, 3", "%old, 4"));
    assert_contains(&sandbox.run(1, "check delta.ll --against other.ll").out, &["differs", "%out[", "%n = "]);
    assert_contains(&sandbox.run(3, "check delta.ll --against chase.ll").out, &["does not define it"]);
    sandbox.write("undefined.ll", "define i8 @f() {\n unreachable\n}");
    sandbox.write("defined.ll", "define i8 @f() {\n ret i8 0\n}");
    assert_contains(
        &sandbox.run(3, "check undefined.ll --against defined.ll").out,
        &["no input was defined"],
    );
    sandbox.run(2, "check delta.ll --against absent.ll");
}

#[test]
fn scalar_passes_are_listed_run_and_checked() {
    let sandbox = Sandbox::new();
    sandbox.write("join.ll", JOIN);
    let list = sandbox.run(0, "opt --list").out;
    assert_contains(&list, &["rematerialize", "distribute", "speculate-phis", "sink-operands"]);
    assert_contains(
        &sandbox.run(0, "opt --passes rematerialize,speculate-phis join.ll").out,
        &["[ 10, %left ]"],
    );
    assert_contains(&sandbox.run(0, "check --passes speculate-phis join.ll").out, &["1 passed"]);
}

#[test]
fn piped_passes_leave_out_filecheck_directives_and_no_other_comment() {
    let sandbox = Sandbox::new();
    sandbox.write("join.ll", format!("; A join.\n; CHECK-NOT: mul\n{JOIN}"));
    let piped = sandbox.run(0, "opt --passes speculate-phis join.ll").out;
    assert!(piped.starts_with("; A join.\n") && !piped.contains("CHECK"), "{piped}");
}

#[test]
fn run_prints_arrays_and_reports_undefined_behaviour() {
    let sandbox = Sandbox::new();
    assert_contains(
        &sandbox.run(0, "run both.ll --function delta [0,0,0] [5,7,-4] 3").out,
        &["%out = [5, -8, -25]"],
    );
    assert_contains(&sandbox.run(1, "run delta.ll [0] [5] -2").err, &["outside its object", "%x = load"]);
    assert_contains(&sandbox.run(2, "run delta.ll [0] [5] many").err, &["%n", "many"]);
}

#[test]
fn fuzz_counts_the_same_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    let counts = |threads: u32| {
        sandbox
            .run(0, &format!("fuzz --cases 30 --seed 1 --features recurrences,live-outs --threads {threads}"))
            .out
    };
    let line = counts(1);
    assert_eq!(line, counts(3));
    assert_contains(&line, &["30 generated, ", " vectorized, ", " refused, ", " discarded, 0 wrong\n"]);
    sandbox.run(3, "fuzz --cases 0");
}
