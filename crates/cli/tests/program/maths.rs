//! Programs that call vector functions link and give the right numbers.

use crate::sandbox::{Sandbox, assert_contains, finish, has, needs};

const LOOP_C: &str = r#"
#include <math.h>
#include <stdio.h>
#pragma omp declare simd
__attribute__((const)) float twice(float);
__attribute__((noinline)) void apply(float *restrict out, const float *in, long n) {
  for (long i = 0; i < n; i++) out[i] = in[i] > 0 ? F(in[i]) : 0;
}
int main(void) {
  float in[64], out[64], sum = 0;
  for (int i = 0; i < 64; i++) in[i] = i % 2 ? i : -i;
  apply(out, in, 64);
  for (int i = 0; i < 64; i++) sum += out[i];
  printf("%.1f", sum);
}
"#;

/// The variant differs from the scalar function, so that the output shows which ran.
const TWICE_C: &str = r#"
float twice(float x) { return 2 * x; }
#ifdef VARIANTS
typedef float V __attribute__((vector_size(16)));
V _ZGVbN4v_twice(V x) { return 4 * x; }
V _ZGVbM4v_twice(V x, V mask) { return 3 * x; }
#endif
"#;

fn sandbox() -> Option<Sandbox> {
    let is_glibc = cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"));
    let sandbox = (needs("glibc on x86-64", is_glibc) && has("clang-22")).then(Sandbox::new)?;
    sandbox.write("loop.c", LOOP_C);
    sandbox.write("twice.c", TWICE_C);
    Some(sandbox)
}

fn output(sandbox: &Sandbox, flags: &str) -> String {
    let mut command = sandbox.command(&format!("cc -O3 loop.c twice.c {flags} -lm -o program"));
    finish(0, command.env("LANEFOLD_FLAGS", "--vf 4 --strategy vector-call"));
    finish(0, &mut sandbox.tool(sandbox.path("program"), "")).out
}

#[test]
fn libmvec_is_called_only_when_it_is_asked_for() {
    let Some(sandbox) = sandbox() else { return };
    let assembly = |flags| sandbox.run(0, &format!("cc -O3 -ffast-math -DF=logf {flags} -S loop.c -o -")).out;
    assert!(!assembly("-march=znver4").contains("_ZGV"));
    assert_contains(&assembly("-march=znver4 -fveclib=libmvec"), &["_ZGVeN16v_logf@", "$-64, %rsp"]);
    assert!(!assembly("-march=x86-64 -fveclib=libmvec").contains("_ZGVdN8v_logf@"));
    assert_eq!(output(&sandbox, "-ffast-math -fveclib=libmvec -DF=logf"), "101.4");
}

#[test]
fn a_declared_variant_is_called_only_if_the_program_has_it() {
    let Some(sandbox) = sandbox() else { return };
    assert_eq!(output(&sandbox, "-fopenmp-simd -DF=twice"), "2048.0");
    assert_eq!(output(&sandbox, "-fopenmp-simd -DF=twice -DVARIANTS"), "3072.0");
}
