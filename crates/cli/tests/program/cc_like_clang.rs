//! Apart from its vector loops, `cc` does what clang does: the same status, messages, symbols and side files.

use crate::sandbox::{Printed, SCALE_C, Sandbox, assert_contains, finish, has};

/// LLVM never chooses a VF this large, so these show that a loop is lanefold's.
const WIDE: &str = "--vf 64 --uf 1";
const WIDE_IR: &str = "<64 x i32>";
const WIDE_REMARK: &str = "remark: vectorized loop (vectorization width: 64";

const WHOLE_REMARK: &str = "remark: lanefold leaves this job to clang whole";

const UNMET_PRAGMA_C: &str = "
void ext(int);
void unmet(int *a, int n) {
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) ext(a[i]);
}
";

/// For each group of warnings of the back end, code that draws one.
const BACK_END_WARNINGS: [(&str, &str); 4] = [
    ("pass-failed", UNMET_PRAGMA_C),
    ("attribute-warning", "__attribute__((warning(\"slow\"))) void slow(void); void g(void) { slow(); }"),
    ("frame-larger-than", "void use(char *); void g(void) { char buffer[9000]; use(buffer); }"),
    ("inline-asm", "void g(void) { __asm__(\".warning \\\"careful\\\"\"); }"),
];

/// A sandbox whose `a.c` holds `source`, and then a loop that lanefold vectorizes.
fn sandbox(source: &str) -> Option<Sandbox> {
    let sandbox = (has("clang-22") && has("llvm-nm-22")).then(Sandbox::new)?;
    sandbox.write("a.c", format!("{source}\n{SCALE_C}"));
    Some(sandbox)
}

impl Sandbox {
    /// Runs a line of the shell, in which `cc` is `compiler` at `-O2`.
    #[track_caller]
    fn shell(&self, status: i32, compiler: &str, line: &str) -> Printed {
        let mut shell = self.tool("bash", "-ec");
        shell.arg(format!("cc() {{ {compiler} -O2 \"$@\"; }}; {line}"));
        finish(status, shell.env("LANEFOLD", env!("CARGO_BIN_EXE_lanefold")).env("LANEFOLD_FLAGS", WIDE))
    }

    #[track_caller]
    fn ours(&self, line: &str) -> Printed {
        self.shell(0, "\"$LANEFOLD\" cc", line)
    }

    /// Runs a line with each compiler. Both must exit with `status` and print the same.
    #[track_caller]
    fn same(&self, status: i32, line: &str) -> Printed {
        let clangs = self.shell(status, "clang-22", line);
        let ours = self.shell(status, "\"$LANEFOLD\" cc", line);
        assert_eq!(ours.err, clangs.err, "{line}");
        assert_eq!(ours.out, clangs.out, "{line}");
        ours
    }

    /// Holds that `flags` give clang's own assembly, and a remark that says `why`.
    #[track_caller]
    fn assert_whole(&self, flags: &str, why: &str) {
        self.same(0, &format!("cc {flags} -S a.c -o -"));
        let printed = self.ours(&format!("cc {flags} -S a.c -Rpass-missed=loop-vec.*"));
        let remark = printed.err.lines().find(|line| line.contains(WHOLE_REMARK));
        assert_contains(remark.unwrap_or_default(), &["a.c: ", why]);
    }
}

#[test]
fn ordinary_builds_are_split() {
    let Some(sandbox) = sandbox(
        "#include <math.h>
         #include <stdio.h>
         #pragma GCC diagnostic ignored \"-Wunused\"
         #define restrict __restrict
         double line(double a, double x, double b) { return a * x + b; }",
    ) else {
        return;
    };
    for flags in [
        "-O3 -g -Wall -Wextra -Werror -MD -fPIC",
        "-x c++ -g -Werror -Wno-unknown-warning-option -Wno-such-warning",
        "-ffast-math",
        "-g -gsplit-dwarf -fstack-usage",
        "-flto",
        "-save-temps",
        "-Wframe-larger-than=4096 -fdiagnostics-format=msvc",
    ] {
        let printed =
            sandbox.ours(&format!("cc {flags} -c a.c -Rpass=loop-vectorize -Rpass-missed=vectorize"));
        assert_contains(&printed.err, &[WIDE_REMARK]);
        assert!(!printed.err.contains("[-Rpass-missed"), "{flags}: {}", printed.err);
    }
}

#[test]
fn warnings_of_the_back_end_obey_flags_and_pragmas() {
    for (group, code) in BACK_END_WARNINGS {
        let compile = |status, pragma: &str, flags: &str| {
            let sandbox = sandbox(&format!("{pragma}\n{code}"))?;
            Some(sandbox.same(status, &format!("cc -Wframe-larger-than=8000 {flags} -c a.c")).err)
        };
        let pragma = |level| format!("#pragma clang diagnostic {level} \"-W{group}\"");
        let Some(warned) = compile(0, "", "") else { return };
        assert_contains(&warned, &["a.c:", &format!("[-W{group}")]);
        assert_eq!(compile(0, &pragma("ignored"), "-Werror").unwrap(), "");
        assert_contains(&compile(1, &pragma("error"), &format!("-Wno-{group}")).unwrap(), &["error: "]);
    }
}

#[test]
fn an_unmet_pragma_costs_no_other_loop_its_vector_code() {
    let Some(sandbox) = sandbox(UNMET_PRAGMA_C) else { return };
    let printed = sandbox.ours("cc -S -emit-llvm a.c -o -");
    assert_contains(&printed.out, &[WIDE_IR]);
    assert_eq!(printed.out.matches("; ModuleID").count(), 1);
    assert_eq!(printed.err.matches("warning: loop not vectorized").count(), 1);
    sandbox.ours("cc -S -emit-llvm a.c -Werror -Wno-pass-failed");
    assert_contains(&sandbox.read("a.ll"), &[WIDE_IR]);
}

#[test]
fn errors_are_clangs_and_name_the_source() {
    for code in [
        "void g(void) { __asm__(\"no_such_instruction\"); }",
        "__asm__(\"no_such_instruction\");",
        "__attribute__((error(\"never\"))) void never(void); void g(void) { never(); }",
    ] {
        let Some(sandbox) = sandbox(code) else { return };
        sandbox.write("a.o", "stale");
        sandbox.shell(1, "\"$LANEFOLD\" cc", "cc -c a.c");
        assert!(!sandbox.path("a.o").exists());
        assert_contains(&sandbox.same(1, "cc -c a.c").err, &["error: "]);
        assert_contains(&sandbox.same(1, "cat a.c | cc -c -x c - -o a.o").err, &["error: "]);
    }
    let Some(sandbox) = sandbox("int main(void) {}") else { return };
    assert_contains(&sandbox.same(1, "cc a.c -lno-such-library").err, &["linker command failed"]);
}

#[test]
fn language_options_reach_the_back_end() {
    let Some(sandbox) = sandbox(
        "int count;
         int bump(void) { return __atomic_add_fetch(&count, 1, __ATOMIC_SEQ_CST); }
         __attribute__((visibility(\"hidden\"))) float line(float a, float x, float b) {
         #pragma clang fp contract(off)
           return a * x + b;
         }",
    ) else {
        return;
    };
    sandbox.assert_whole("-w --target=thumbv6m-none-eabi -mthread-model single", "-mthread-model");
    sandbox.assert_whole("--target=x86_64-linux-gnu -march=haswell -ffp-contract=fast", "-ffp-contract=fast");
    sandbox.assert_whole("--target=powerpc64-ibm-aix -mignore-xcoff-visibility", "-mignore-xcoff-visibility");
}

#[test]
fn instrumented_and_measured_jobs_run_whole() {
    let Some(sandbox) = sandbox("") else { return };
    sandbox.assert_whole("-fsanitize=address", "-fsanitize=address");
    sandbox.assert_whole("-fprofile-generate", "-fprofile-instrument");
    sandbox.assert_whole("--target=x86_64-pc-windows-msvc -g -gcodeview", "-gcodeview");
    sandbox.assert_whole("-ftime-trace -ftime-trace-granularity=0", "-ftime-trace");
    assert_contains(&sandbox.read("a.json"), &["ParseFunctionDefinition", "CodeGenPasses"]);
}

#[test]
fn a_source_with_nothing_to_vectorize_is_compiled_as_clang_would() {
    let Some(sandbox) = sandbox("") else { return };
    sandbox.write("a.c", "void ext(int); void calls(int n) { for (int i = 0; i < n; i++) ext(i); }");
    sandbox.assert_whole("-g", "none of its loops");
    // It takes nothing from the other sources of its line.
    sandbox.same(0, "cc -S -emit-llvm a.c scale.c; cat a.ll");
    assert_contains(&sandbox.read("scale.ll"), &[WIDE_IR]);
}

#[test]
fn a_loop_that_is_faster_as_it_is_stays_scalar() {
    let Some(sandbox) = sandbox("") else { return };
    sandbox.write("a.c", "void f(float *a, long n) { for (long i = 0; i < n; i++) a[37 * i] = -a[37 * i]; }");
    let line = "unset LANEFOLD_FLAGS; cc -O3 --target=x86_64-linux-gnu -march=znver4 -fno-slp-vectorize -S -emit-llvm a.c -o -";
    let ir = sandbox.ours(line).out;
    assert!(ir.contains("fneg float") && !ir.contains(" x float>"), "{ir}");
}

#[test]
fn a_profile_is_applied_once() {
    let Some(sandbox) = sandbox("void leaf(void); void f(void) { leaf(); leaf(); }") else { return };
    sandbox.write("counts.txt", ":ir\nf\n742261418966908927\n1\n1000\n");
    sandbox.write("samples.txt", "f:1000:10\n 0: 1000 leaf:1000\n");
    sandbox.ours("llvm-profdata-22 merge counts.txt -o counts");
    for flags in ["-fprofile-use=counts -fdiagnostics-show-hotness", "-g -fprofile-sample-use=samples.txt"] {
        let ir = sandbox.ours(&format!("cc {flags} -fverify-intermediate-code -S -emit-llvm a.c -o -")).out;
        assert_contains(&ir, &[WIDE_IR]);
        assert_eq!(ir.matches("\"CG Profile\"").count(), 1, "{flags}");
    }
}

#[test]
fn a_device_image_is_embedded_once() {
    let source =
        "void f(int *a, int n) {\n#pragma omp target map(a[0:n])\nfor (int i = 0; i < n; i++) a[i]++; }";
    let Some(sandbox) = sandbox(source) else { return };
    let printed = sandbox.ours(
        "cc --target=x86_64-pc-linux-gnu -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -c a.c -Rpass=loop-vectorize
         llvm-objdump-22 --offloading a.o",
    );
    assert_contains(&printed.err, &[WIDE_REMARK]);
    assert_eq!(printed.out.matches("OFFLOADING IMAGE").count(), 1);
}

#[test]
fn no_output_names_a_temporary_file() {
    let Some(sandbox) = sandbox("") else { return };
    sandbox.ours("mkdir real; ln -s real build");
    let names = sandbox.same(0, "cd build; cc -S -emit-llvm ../a.c; head -2 a.ll").out;
    assert_contains(&names, &["; ModuleID = '../a.c'"]);
    assert_contains(&sandbox.read("build/a.ll"), &[WIDE_IR]);
    assert_contains(&sandbox.same(0, "cc -c -fstack-usage a.c; cut -f1 a.su").out, &["a.c:"]);
    for flags in ["-S -emit-llvm", "-c -g", "-c -g -flto=thin", "-c -g -gsplit-dwarf"] {
        sandbox.ours(&format!("cc {flags} a.c -o out; mv out first; cc {flags} a.c -o out; cmp first out"));
    }
}

#[test]
fn the_driver_sees_only_the_users_arguments() {
    let Some(sandbox) = sandbox("") else { return };
    sandbox.write("inner", "-MJ 'data base'");
    sandbox.write("outer", "@inner -S -emit-llvm");
    sandbox.write("flags.cfg", "-MJ 'data base'");
    for flags in ["@outer", "--config=./flags.cfg -S -emit-llvm", "'-MJdata base' -S -emit-llvm"] {
        let entries = sandbox.same(0, &format!("rm -f data* a.ll; cc {flags} a.c scale.c; cat data*")).out;
        assert_eq!(entries.lines().count(), 2);
        assert_contains(&sandbox.read("a.ll"), &[WIDE_IR]);
    }
    let line = "cc --target=x86_64-linux-gnu -g -grecord-command-line -frecord-command-line -S a.c";
    assert_eq!(sandbox.same(0, &format!("{line}; grep record-command-line a.s")).out.lines().count(), 2);
    for flag in ["-###", "-fdriver-only"] {
        sandbox.write("dry", flag);
        sandbox.same(0, "cc @dry -c a.c; test ! -e a.o");
    }
}

#[test]
fn pipes_are_read_once() {
    let Some(sandbox) = sandbox("") else { return };
    for name in ["-", "/dev/stdin"] {
        let printed = sandbox.ours(&format!("cat a.c | cc -S -emit-llvm -x c {name} -o -"));
        assert_contains(&printed.out, &[WIDE_IR]);
    }
    for line in ["echo 'int scale;' | cc -x c -", "cc -x c <(echo 'int scale;')", "cc @<(echo a.c)"] {
        assert_contains(&sandbox.same(0, &format!("{line} -c -o a.o; llvm-nm-22 a.o")).out, &["scale"]);
    }
}

#[test]
fn a_build_needs_no_temporary_folder() {
    let Some(sandbox) = sandbox("") else { return };
    assert_contains(&sandbox.same(0, "TMPDIR=missing cc -S a.c -o -").out, &["scale"]);
}
