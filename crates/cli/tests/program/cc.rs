//! `cc` and `c++`, held against the clang that they stand in for.

use crate::sandbox::{SCALE_C, Sandbox, assert_contains, finish, has};

const MAIN_C: &str = r#"
#include <stdio.h>
void scale(int *, const int *, int, long);
int main(void) {
  int in[101], out[101], sum = 0;
  for (int i = 0; i < 101; i++) in[i] = i;
  scale(out, in, 2, 101);
  for (int i = 0; i < 101; i++) sum += out[i];
  printf("%s %d", GREETING, sum);
}
"#;

fn sandbox() -> Option<Sandbox> {
    has("clang-22").then(Sandbox::new)
}

#[test]
fn several_sources_compile_and_link_from_a_response_file() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.write("main.txt", MAIN_C);
    sandbox.write("flags", r#"-O2 -g -Wall -Werror "-DGREETING=\"a $b\"" -o program"#);
    assert_eq!(sandbox.run(0, "cc @flags scale.c -x c main.txt -lm").err, "");
    assert_eq!(finish(0, &mut sandbox.tool(sandbox.path("program"), "")).out, "a $b 10201");
}

#[test]
fn the_vector_loop_is_lanefolds() {
    let Some(sandbox) = sandbox() else { return };
    // LLVM never chooses a VF this large.
    for (flags, is_ours) in
        [("-O2", true), ("-O3 -flto=thin", true), ("-O0", false), ("-O2 -fno-vectorize", false)]
    {
        let mut command =
            sandbox.command(&format!("cc {flags} -S -emit-llvm scale.c -o - -Rpass=loop-vectorize"));
        let printed = finish(0, command.env("LANEFOLD_FLAGS", "--vf 64 --uf 1"));
        assert_eq!(printed.out.contains("<64 x i32>"), is_ours, "{flags}");
        assert_eq!(
            printed.err.contains("remark: vectorized loop (vectorization width: 64"),
            is_ours,
            "{flags}"
        );
    }
}

#[test]
fn a_loop_that_slp_packs_is_left_to_it() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.write(
        "in.c",
        "void f(unsigned *restrict s, const unsigned char *p, long n) {
           for (long i = 0; i < n; i++) {
             s[0] += p[4 * i], s[1] += p[4 * i + 1], s[2] += p[4 * i + 2], s[3] += p[4 * i + 3];
             s[4] += s[0], s[5] += s[1], s[6] += s[2], s[7] += s[3];
           }
         }",
    );
    for (flag, is_vectorized) in [("-fslp-vectorize", false), ("-fno-slp-vectorize", true)] {
        let line =
            format!("cc -O3 {flag} --target=x86_64-linux-gnu -march=znver3 -S in.c -Rpass=loop-vectorize");
        assert_eq!(sandbox.run(0, &line).err.contains("remark: vectorized loop"), is_vectorized, "{flag}");
    }
}

#[test]
fn size_counts_below_o3() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.write(
        "in.c",
        "long f(char *s, long n) { for (long i = 0; i < n; i++) if (s[i] == 7) return i; return 0; }",
    );
    for (level, is_vectorized) in [("-O2", false), ("-O3 -O2", false), ("-O2 -O3", true), ("-Ofast", true)] {
        let line = format!("cc {level} --target=x86_64-linux-gnu -S in.c -Rpass=loop-vectorize");
        assert_eq!(sandbox.run(0, &line).err.contains("remark: vectorized loop"), is_vectorized, "{level}");
    }
}

#[test]
fn a_loop_that_fills_vectors_is_not_unrolled_first() {
    let Some(sandbox) = sandbox() else { return };
    let is_vectorized = |count: u32| {
        // Once unrolled, a maximum is not rolled up again.
        let body =
            format!("char m = 0; for (int i = 0; i < {count}; i++) m = s[i] > m ? s[i] : m; return m;");
        sandbox.write("in.c", format!("char f(char *s) {{ {body} }}"));
        sandbox.run(0, "cc -O3 -S in.c -Rpass=loop-vectorize").err.contains("remark: vectorized loop")
    };
    assert_eq!([16, 32].map(is_vectorized), [false, true]);
}

#[test]
fn functions_are_simplified_once() {
    let Some(sandbox) = sandbox() else { return };
    let printed = sandbox.run(0, "cc -O2 -c scale.c -mllvm -opt-disable-enable-verbosity").err;
    let runs = |pass: &str| printed.matches(&format!("OptDisable: running pass {pass} on scale")).count();
    assert_eq!([runs("gvn"), runs("slp-vectorizer")], [1, 1], "{printed}");
}

#[test]
fn slp_unrolling_and_pragmas_still_apply() {
    let Some(sandbox) = sandbox() else { return };
    let ir = |source: &str| {
        sandbox.write("in.c", source);
        sandbox.run(0, "cc -O2 -S -emit-llvm in.c -o -").out
    };
    let straight =
        "void f(int *restrict a, int *b) { a[0] += b[0]; a[1] += b[1]; a[2] += b[2]; a[3] += b[3]; }";
    assert_contains(&ir(straight), &["<4 x i32>"]);
    let calls = |pragma: &str| {
        let source =
            format!("void g(long); void f(void) {{\n{pragma}\nfor (long i = 0; i < 12; i++) g(i); }}");
        ir(&source).matches("call void @g").count()
    };
    assert_eq!([calls(""), calls("#pragma nounroll"), calls("#pragma unroll 3")], [12, 1, 3]);
    let disabled = SCALE_C
        .replace("  for", "#pragma clang loop vectorize(disable) interleave(disable) unroll(disable)\nfor");
    assert!(!ir(&disabled).contains(" x i32>"));
}

#[test]
fn dependency_files_and_probes_are_clangs() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.write("k.h", "");
    let line = "-O2 -c scale.c -include k.h -MD -MP -MF deps -o out.o";
    finish(0, &mut sandbox.tool("clang-22", line));
    let expected = sandbox.read("deps");
    sandbox.write("deps", "");
    sandbox.run(0, &format!("cc {line}"));
    assert_eq!(sandbox.read("deps"), expected);
    for probe in
        ["--version", "-dumpmachine", "-O2 -E scale.c", "-O2 -MM scale.c", "-O2 -fsyntax-only scale.c"]
    {
        assert_eq!(
            sandbox.run(0, &format!("cc {probe}")).out,
            finish(0, &mut sandbox.tool("clang-22", probe)).out
        );
    }
}

#[test]
fn diagnostics_appear_once_and_an_error_leaves_no_object() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.write("broken.c", "int f(void) { return missing; }");
    sandbox.write("broken.o", "stale");
    sandbox.write("noisy.c", format!("#warning careful\n{SCALE_C}"));
    let printed = sandbox.run(1, "cc -O2 -c broken.c noisy.c -lm");
    assert_contains(&printed.err, &["undeclared identifier", "'linker' input unused"]);
    assert_eq!(printed.err.matches("warning: careful").count(), 1);
    assert_eq!(["broken.o", "noisy.o"].map(|name| sandbox.path(name).exists()), [false, true]);
}

#[test]
fn cxx_links_its_library() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.write(
        "main.cpp",
        "#include <stdexcept>
         #include <vector>
         int main(int argc, char **) {
           std::vector<int> v(100 * argc, 1);
           for (int &x : v) x += argc * 6;
           try { return v.at(100); } catch (const std::out_of_range &) { return v[99]; }
         }",
    );
    assert_eq!(sandbox.run(0, "c++ -O2 -g main.cpp").err, "");
    finish(7, &mut sandbox.tool(sandbox.path("a.out"), ""));
}
