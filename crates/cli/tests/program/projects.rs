//! `explain` and `report` on whole projects: compilation databases, several files, and profiles.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{SCALE_C, Sandbox, assert_contains, finish, has};

const CMAKE_LISTS: &str = "\
cmake_minimum_required(VERSION 3.16)
project(demo C CXX)
include_directories(include)
add_executable(demo main.c dot.c gain.cpp)
target_compile_definitions(demo PRIVATE \"NAME=\\\"a b\\\"\")
add_library(broken EXCLUDE_FROM_ALL broken.c)
";

const FILL_H: &str = "\
static inline void fill(float *out, float k, int n) {
  for (int i = 0; i < n; i++) out[i] = k * (float)i;
}
";

const MAIN_C: &str = "\
#include \"fill.h\"
float dot(const float *, const float *, int);
void prepare(float *, int);
_Static_assert(sizeof NAME == 4, \"the definition arrives whole\");
static float a[4000], b[4000];
int main(int argc, char **argv) {
  volatile float sink;
  fill(a, 2, 3999 + argc);
  prepare(b, 4000);
  for (int round = 0; round < 40000; round++) sink = dot(a, b, 4000);
}
";

const DOT_C: &str = "\
#include \"fill.h\"
void prepare(float *b, int n) { fill(b, 3, n); }
unsigned hash(const unsigned *a, int n) {
  unsigned h = 0;
  for (int i = 0; i < n; i++) h = a[h % n];
  return h;
}
float dot(const float *a, const float *b, int n) {
  float sum = 0; // </td><img src=x>
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}
";

const GAIN_CPP: &str = "\
namespace dsp {
template <class T> void gain(T *__restrict out, const T *in, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] * 3;
}
template void gain(float *, const float *, int);
template void gain(short *, const short *, int);
}
";

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The group of the loop in a function.
fn group<'a>(json: &'a Value, function: &str) -> &'a Value {
    let mut groups = json["groups"].as_array().unwrap().iter();
    let found = groups.find(|it| it["function"].as_str().unwrap().starts_with(function));
    found.unwrap_or_else(|| panic!("no loop of `{function}` in {json:#}"))
}

#[test]
fn a_cmake_project_is_ranked_on_one_page() {
    if !has("cmake") || !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("include")).unwrap();
    for (name, text) in [
        ("CMakeLists.txt", CMAKE_LISTS),
        ("include/fill.h", FILL_H),
        ("main.c", MAIN_C),
        ("dot.c", DOT_C),
        ("gain.cpp", GAIN_CPP),
        ("broken.c", "#include \"absent.h\"\n"),
    ] {
        sandbox.write(name, text);
    }
    let configure = "-B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
        -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22";
    finish(0, &mut sandbox.tool("cmake", configure));

    let printed = sandbox.run(0, "explain -p build");
    assert_contains(&printed.err, &["skipped `broken.c`", "'absent.h' file not found"]);
    assert!(printed.out.starts_with("#1 dot.c:10 in `dot`: stays scalar"), "{}", printed.out);
    assert_contains(&printed.out, &["put `--reassociate` in LANEFOLD_FLAGS", "1 file skipped"]);

    let json = parse(&sandbox.run(0, "explain -p build --format json").out);
    for function in ["fill", "dsp::gain"] {
        assert_eq!(group(&json, function)["loops"].as_array().unwrap().len(), 2, "{json:#}");
    }
    let one = sandbox.run(0, "explain -p build gain.cpp --function gain<short>").out;
    assert_contains(&one, &["`dsp::gain<short>(short*, short const*, int)`", "1 of 1 loop vectorized"]);
    let mut advised = sandbox.command("explain -p build dot.c --function dot");
    assert_contains(
        &finish(0, advised.env("LANEFOLD_FLAGS", "--reassociate")).out,
        &["1 of 1 loop vectorized"],
    );

    // Many containers have perf, and do not let it record.
    let probe = sandbox.tool("perf", "record -e cpu-clock:u -o probe.data true").output();
    let can_record = probe.is_ok_and(|it| it.status.success());
    let mut profile = "";
    if crate::sandbox::needs("a perf that may record, for its profile", can_record) {
        finish(0, &mut sandbox.tool("cmake", "--build build"));
        finish(0, &mut sandbox.tool("perf", "record -N -e cpu-clock:u -o perf.data build/demo"));
        profile = "--profile perf.data";
        let json = parse(&sandbox.run(0, "explain -p build --profile perf.data --format json").out);
        assert_eq!(json["groups"][0]["function"], "dot");
        assert!(json["groups"][0]["share"].as_f64().unwrap() > 0.5, "{json:#}");
        assert_eq!(group(&json, "hash")["share"], 0.0);
    }

    let page = sandbox.run(0, &format!("report -p build {profile}")).out;
    assert_eq!(page.matches("<html").count(), 1);
    assert!(page.find(">dot</code>").unwrap() < page.find(">hash</code>").unwrap());
    assert_contains(&page, &["<code>include/fill.h</code>", "2 copies", "&lt;img src=x&gt;", "absent.h"]);
    assert!(!page.contains("<img") && !page.contains("_ZN3dsp"));
    for link in page.split("href=\"#").skip(1) {
        assert_contains(&page, &[&format!("id=\"{}\"", link.split('"').next().unwrap())]);
    }
}

#[test]
fn commands_for_gcc_reach_the_verdicts_of_cc_and_write_nothing() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("dot.c", DOT_C);
    sandbox.write("fill.h", FILL_H);
    let flags = "-O3 -ffast-math -c dot.c -o dot.o -MD -MF dot.d";
    let database = json!([
        { "directory": ".", "file": "dot.c", "command": format!("ccache gcc -fipa-pta -Werror -Wlogical-op {flags}") },
        { "directory": sandbox.path(""), "file": "scale.c", "arguments": ["gcc", "-g", "-c", "scale.c"] },
        { "directory": ".", "file": "start.S", "arguments": ["gcc", "-c", "start.S"] },
    ]);
    sandbox.write("compile_commands.json", format!("\u{feff}{database:#}").replace('\n', "\r\n"));
    let files = || fs::read_dir(sandbox.path("")).unwrap().count();
    let before = files();
    let printed = sandbox.run(0, "explain -p . --format json");
    assert_eq!(files(), before);
    assert_contains(&printed.err, &["clang rejects them: `-fipa-pta`", "1 file without vectorizing"]);

    let json = parse(&printed.out);
    let remarks = sandbox.run(0, &format!("cc {flags} -Rpass=loop-vectorize")).err;
    let dot = &json["loops"][group(&json, "dot")["loops"][0].as_u64().unwrap() as usize];
    let remark = remarks.lines().find(|line| line.starts_with("dot.c:10:")).unwrap();
    assert_contains(remark, &[&format!("width: {}, interleaved count: {}", dot["vf"], dot["uf"])]);
    assert_contains(group(&json, "scale")["verdict"].as_str().unwrap(), &["vectorized with"]);
}

#[test]
fn a_bad_database_or_profile_is_named() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    assert_contains(&sandbox.run(2, "explain -p .").err, &["CMAKE_EXPORT_COMPILE_COMMANDS"]);
    for (database, complaint) in [
        ("[{", "no compilation database"),
        ("[]", "lists no C or C++ file"),
        (r#"[{"directory": ".", "file": "scale.c"}]"#, "neither `command` nor `arguments`"),
        (r#"[{"directory": ".", "file": "scale.c", "command": "cc 'a"}]"#, "an open quote"),
        (r#"[{"directory": ".", "file": "gone.c", "command": "cc gone.c"}]"#, "gone.c"),
    ] {
        sandbox.write("compile_commands.json", database);
        assert_contains(&sandbox.run(2, "explain -p .").err, &[complaint]);
    }
    assert_contains(&sandbox.run(2, "explain delta.ll --profile absent.data").err, &["absent.data"]);
}

#[test]
fn of_several_files_a_bad_one_is_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.ll", "define oops");
    let printed = sandbox.run(0, "explain delta.ll bad.ll chase.ll --vf 4");
    assert_contains(&printed.err, &["skipped `bad.ll`"]);
    assert_contains(&printed.out, &["`delta`", "`chase`", "1 of 2 loops vectorized; 1 file skipped"]);
    sandbox.run(2, "explain delta.ll absent.ll");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_card_has_the_assembly_of_its_own_loop_and_intrinsics_are_not_called_scalar() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    let by_hand = "#include <emmintrin.h>\n\
        void by_hand(__m128i *a, long n) { for (long i = 0; i < n; i++) a[i] = _mm_madd_epi16(a[i], a[i]); }\n";
    sandbox.write("two.c", [SCALE_C, by_hand].concat());
    let page = sandbox.run(0, "report two.c --target x86-64-v3").out;
    let listing = |title: &str| page.split(title).nth(1).unwrap().split("</pre>").next().unwrap();
    let (scalar, vector) = (listing("<h4>Scalar"), listing("<h4>Vector"));
    assert!(scalar.contains("imull") && !scalar.contains("ymm") && !scalar.contains("retq"), "{scalar}");
    assert!(vector.contains("vpmulld") && !vector.contains("retq"), "{vector}");
    assert!(vector.find("ymm").unwrap() < vector.find("imull").unwrap(), "{vector}");
    assert_contains(&page, &["<b>x86-64-v3</b>", "is vector code already"]);
    assert!(!page.contains("Loops that stay scalar"));
}

#[test]
fn a_rust_loop_is_found_in_its_own_source_and_in_the_assembly() {
    if !has("rustc") || !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("add.rs", "pub fn add(a: &mut [u32], b: &[u32]) {\n    for (x, y) in a.iter_mut().zip(b) {\n        *x += y;\n    }\n}\n");
    let page = sandbox.run(0, "report add.rs --function add").out;
    assert_contains(
        &page,
        &["<code>input::add</code>", ">add.rs:2</a>", "Scalar <small>the loop", "Vector <small>the loop"],
    );
}

#[test]
fn a_source_shows_the_same_whatever_ends_its_lines() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    let page = |ending: &str| {
        sandbox.write("scale.c", SCALE_C.replace('\n', ending));
        let page = sandbox.run(0, "report scale.c").out;
        page[page.find("class=\"files\"").unwrap()..].to_owned()
    };
    let plain = page("\n");
    assert_contains(&plain, &["id=\"f0-2\"", "out[i] = k * in[i] + 1;"]);
    assert_eq!(page("\r\n"), plain);
    assert_eq!(page("\r"), plain);
}
