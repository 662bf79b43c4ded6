//! Under `cc`, remarks and optimization records carry lanefold's verdicts, and are true of the object.

use std::fs;
use std::process::Command;

use itertools::Itertools;

use crate::sandbox::{Sandbox, assert_contains, finish, has, is_there};

const OPT_VIEWER: &str = "/usr/lib/llvm-22/share/opt-viewer/opt-viewer.py";

const CC: &str = "cc -O2 --target=x86_64-linux-gnu -march=x86-64-v3 -c a.c";
const ALL: &str = "-Rpass=loop-vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize";

/// Lines 1 and 2: no vectorizer takes this loop, and LLVM's says why in its own words.
const CALLS: &str = "void ext(int); static int twice(int x) { return 2 * x; }
void calls(int *a, int *k, int n) { for (int i = 0; i < n; i++) ext(twice(a[i]) + *k); }\n";
/// Only lanefold takes this one.
const SCAN: &str = "void scan(int *a, long n) { for (long i = 0, s = 0; i < n; i++) a[i] = s ^= a[i]; }\n";
/// Both would take this one.
const SUM: &str =
    "int sum(int *a, long n) { int s = 0; for (long i = 0; i < n; i++) s += a[i]; return s; }\n";

/// A `LANEFOLD_FLAGS` under which lanefold leaves every loop scalar.
const NOTHING: &str = "--vf 1 --uf 1";

fn sandbox(source: &str) -> Option<Sandbox> {
    let sandbox = has("clang-22").then(Sandbox::new)?;
    sandbox.write("a.c", source);
    Some(sandbox)
}

/// The kind and function of each document of the loop vectorizer that is not an analysis.
fn verdicts(record: &str) -> Vec<String> {
    let documents =
        record.split("--- !").filter(|it| it.contains(" loop-vectorize\n") && !it.starts_with("Analysis"));
    let verdict = |document: &str| {
        let function = document.lines().find_map(|line| line.strip_prefix("Function:")).unwrap();
        format!("{} {}", document.lines().next().unwrap(), function.trim().trim_matches('\''))
    };
    documents.map(verdict).sorted().collect()
}

#[test]
fn a_split_job_has_lanefolds_verdicts_and_the_other_passes_once() {
    let Some(sandbox) = sandbox(&[CALLS, SCAN].concat()) else { return };
    let flags = "-Rpass=. -Rpass-missed=. -Rpass-analysis=loop-vectorize -fsave-optimization-record";
    let printed = sandbox.run(0, &format!("{CC} {flags}")).err;
    assert_contains(
        &printed,
        &[
            "a.c:3:29: remark: vectorized loop",
            "a.c:2:37: remark: loop not vectorized: call: ",
            "[-Rpass=inline]",
        ],
    );
    assert_eq!(printed.matches("remark: loop not vectorized").count(), 2, "{printed}");

    let record = sandbox.read("a.opt.yaml");
    assert_eq!(verdicts(&record), ["Missed calls", "Passed scan"]);
    assert_contains(&record, &["Pass:            inline", "Pass:            asm-printer"]);

    // This pass runs in both halves, and says nothing new in the second.
    finish(0, &mut sandbox.tool("clang-22", &format!("{} -fsave-optimization-record", &CC[3..])));
    let hoists = |record: &str| {
        record.split("--- ").filter(|it| it.contains(" licm\n") && it.contains("calls")).count()
    };
    assert!((1..=hoists(&sandbox.read("a.opt.yaml"))).contains(&hoists(&record)), "{record}");
}

#[test]
fn a_whole_job_has_none_of_llvms_refusals() {
    let Some(sandbox) = sandbox(CALLS) else { return };
    for flags in ["", "-fcolor-diagnostics", "-fno-diagnostics-show-option", "-fno-caret-diagnostics"] {
        let printed = sandbox.run(0, &format!("{CC} {ALL} {flags} -fsave-optimization-record")).err;
        let expected = [
            "a.c: remark: lanefold leaves this job to clang whole",
            "a.c:2:37: remark: loop not vectorized [-Rpass-missed=loop-vectorize]",
            "a.c:2:37: remark: loop not vectorized: call: ",
        ];
        assert_contains(&printed, &expected);
        assert_eq!(printed.lines().count(), expected.len(), "{printed}");
        let record = sandbox.read("a.opt.yaml");
        assert_eq!(verdicts(&record), ["Missed calls"]);
        assert!(!record.contains("CantVectorize"), "{record}");
    }
}

#[test]
fn a_loop_that_llvm_vectorizes_is_not_missed() {
    let forced = SUM.replace("for", "_Pragma(\"clang loop vectorize(enable)\") for");
    // LLVM takes `sum` in a whole job, and in the second half of a split one if a pragma forces it.
    for (source, variable, expected) in [
        ([CALLS, SUM].concat(), NOTHING, &["Missed calls", "Passed sum"][..]),
        ([CALLS, &forced].concat(), NOTHING, &["Missed calls", "Passed sum"]),
        ([CALLS, &forced, SCAN].concat(), "--function scan", &["Passed scan", "Passed sum"]),
    ] {
        let Some(sandbox) = sandbox(&source) else { return };
        let run =
            |flags| finish(0, sandbox.command(&format!("{CC} {flags}")).env("LANEFOLD_FLAGS", variable)).err;
        let printed = run(ALL);
        let on_sum = printed.lines().filter(|line| line.starts_with("a.c:3:")).collect_vec();
        assert!(matches!(on_sum[..], [line] if line.contains("remark: vectorized loop")), "{printed}");
        assert!(!run("-Rpass-missed=loop-vectorize").contains("a.c:3:"));
        run("-fsave-optimization-record");
        assert_eq!(verdicts(&sandbox.read("a.opt.yaml")), expected);
    }
}

#[test]
fn an_unmet_pragma_keeps_its_warning_and_the_other_remarks() {
    let source = [&CALLS.replace("for", "_Pragma(\"clang loop vectorize(enable)\") for"), SCAN].concat();
    let Some(sandbox) = sandbox(&source) else { return };
    let printed =
        sandbox.run(0, &format!("{CC} {ALL} -Rpass=inline|loop-vectorize -fsave-optimization-record")).err;
    for once in ["[-Wpass-failed", "[-Rpass=inline]", "remark: vectorized loop", "[-Rpass-missed"] {
        assert_eq!(printed.matches(once).count(), 1, "{once}: {printed}");
    }
    assert!(!printed.contains("cannot be vectorized"), "{printed}");
    let record = sandbox.read("a.opt.yaml");
    assert_eq!(verdicts(&record), ["Missed calls", "Passed scan"]);
    assert!(!record.contains("CantVectorize"), "{record}");
}

#[test]
fn a_record_obeys_its_file_passes_and_format() {
    let Some(sandbox) = sandbox(&[CALLS, SCAN].concat()) else { return };
    let passes = |pattern: &str| {
        sandbox
            .run(0, &format!("{CC} -foptimization-record-file=mine -foptimization-record-passes={pattern}"));
        let record = sandbox.read("mine");
        record
            .lines()
            .filter_map(|line| line.strip_prefix("Pass:"))
            .map(str::trim)
            .unique()
            .sorted()
            .join(" ")
    };
    assert_eq!(passes("^inline"), "inline");
    assert_eq!(passes("loop-vec|asm-printer"), "asm-printer loop-vectorize");
    assert_eq!(passes("none"), "");
    assert!(!sandbox.path("a.opt.yaml").exists());
    assert_contains(
        &sandbox.run(1, &format!("{CC} -foptimization-record-file=no/folder")).err,
        &["no/folder"],
    );

    let mut without_tool = sandbox.command(&format!("{CC} -fsave-optimization-record=bitstream"));
    assert_contains(&finish(0, without_tool.env("LLVM_REMARKUTIL", "absent")).err, &["written as YAML"]);
    assert_eq!(verdicts(&sandbox.read("a.opt.bitstream")), ["Missed calls", "Passed scan"]);
    if has("llvm-remarkutil-22") {
        assert_eq!(sandbox.run(0, &format!("{CC} -fsave-optimization-record=bitstream")).err, "");
        let record = finish(0, &mut sandbox.tool("llvm-remarkutil-22", "bitstream2yaml a.opt.bitstream")).out;
        assert_eq!(verdicts(&record), ["Missed calls", "Passed scan"]);
    }
}

#[test]
fn asking_for_remarks_does_not_change_the_code() {
    let Some(sandbox) = sandbox("").filter(|_| has("llvm-objcopy-22")) else { return };
    for source in [[CALLS, SCAN, SUM].concat(), CALLS.to_owned()] {
        sandbox.write("a.c", source);
        let code = ["", ALL, "-fsave-optimization-record"].map(|flags| {
            sandbox.run(0, &format!("{CC} {flags}"));
            finish(0, &mut sandbox.tool("llvm-objcopy-22", "-O binary -j .text a.o code"));
            fs::read(sandbox.path("code")).unwrap()
        });
        assert!(!code[0].is_empty() && code.iter().all_equal());
    }
}

#[test]
fn opt_viewer_shows_the_verdicts() {
    let Some(sandbox) = sandbox("").filter(|_| has_opt_viewer()) else { return };
    sandbox.write("it's.c", [CALLS, SCAN].concat());
    sandbox.run(0, &format!("{} -fsave-optimization-record", CC.replace("a.c", "it's.c")));
    finish(0, &mut sandbox.tool(OPT_VIEWER, "--jobs 1 --no-progress-indicator it's.opt.yaml"));
    assert_contains(
        &sandbox.read("html/it's.c.html"),
        &["vectorized loop (vectorization width: ", "not vectorized: call"],
    );
}

#[test]
fn opt_report_shows_the_shape() {
    let Some(sandbox) = sandbox(SCAN).filter(|_| has("llvm-opt-report-22")) else { return };
    let mut compile = sandbox.command(&format!("{CC} -fsave-optimization-record"));
    finish(0, compile.env("LANEFOLD_FLAGS", "--vf 8 --uf 2"));
    assert_contains(&finish(0, &mut sandbox.tool("llvm-opt-report-22", "a.opt.yaml")).out, &["V8,2"]);
}

#[test]
fn a_check_is_named_as_in_the_source() {
    let source = "void f(int *to, int *from, long step, long n) {
                    for (long i = 0; i < n; i++) to[i] = from[i] + 1; }
                  void g(int *restrict to, long step, long n) { for (long i = 0; i < n; i++) to[i * step]++; }";
    let Some(sandbox) = sandbox(source) else { return };
    assert_contains(
        &sandbox.run(0, &format!("{CC} {ALL}")).err,
        &["the load from %from and the store to %to ", "the stride %step is 1"],
    );
}

fn has_opt_viewer() -> bool {
    let mut help = Command::new(OPT_VIEWER);
    is_there("opt-viewer", help.arg("--help").output().is_ok_and(|it| it.status.success()))
}
