//! The target is what the function says.

use std::fs;

use itertools::Itertools;
use lanefold::ir::{Module, Type};
use lanefold::{Report, Target, Vectorizer, Vf};
use lanefold_tests::{llvm_tool, stdout_of};

const X86: &str = "x86_64-unknown-linux-gnu";
const ARMV7: &str = "armv7-unknown-linux-gnueabihf";

/// A loop that stores what `work` makes of `%x` as `%y`.
fn map(triple: &str, attributes: &str, from: &str, to: &str, work: &str) -> String {
    format!(
        "target triple = \"{triple}\"
         define void @f(ptr noalias %out, ptr noalias %in, i64 %n) {attributes} {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %from = getelementptr {from}, ptr %in, i64 %i
           %x = load {from}, ptr %from
           %y = {work}
           %to = getelementptr {to}, ptr %out, i64 %i
           store {to} %y, ptr %to
           %next = add i64 %i, 1
           %done = icmp eq i64 %next, %n
           br i1 %done, label %exit, label %loop
         exit:
           ret void
         }}"
    )
}

fn run(vectorizer: Vectorizer, text: &str) -> (Report, String) {
    let mut module = Module::parse(text).unwrap();
    let report = vectorizer.run(&mut module).unwrap();
    (report, String::from_utf8(module.print()).unwrap())
}

fn refusal(vectorizer: Vectorizer, text: &str) -> Option<&'static str> {
    run(vectorizer, text).0.loops[0].reasons.first().map(|reason| reason.code)
}

fn forced() -> Vectorizer {
    Vectorizer::new().vf(Vf::new(4).unwrap())
}

fn for_neon() -> Vectorizer {
    Vectorizer::new().target(Target::named("neon").unwrap())
}

/// What LLVM's back end makes of IR text.
fn assembly(text: &str) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Some(String::from_utf8(stdout_of(llvm_tool("llc")?.args(["-o", "-"]).arg(file.path()))).unwrap())
}

#[test]
fn no_vector_unit_is_a_refusal_unless_an_option_insists() {
    let attributes = r#""target-features"="-sse,-sse2,-x87""#;
    let text = map(X86, attributes, "i32", "i32", "sdiv i32 1000, %x");
    assert_eq!(refusal(Vectorizer::new(), &text), Some("no-vector-unit"));
    let (report, output) = run(forced(), &text);
    assert!(report.loops[0].is_vectorized() && !output.contains("double"));
    assert_eq!(refusal(for_neon(), &map(X86, attributes, "i32", "i32", "add i32 %x, 1")), None);
}

#[test]
fn armv7_keeps_strict_floats_scalar() {
    let floats = |triple, work| map(triple, r#""target-features"="+neon""#, "float", "float", work);
    for vectorizer in [Vectorizer::new(), forced(), for_neon(), forced().reassociate(true)] {
        assert_eq!(refusal(vectorizer, &floats(ARMV7, "fmul float %x, 0.5")), Some("flushes-subnormals"));
    }
    assert_eq!(refusal(forced(), &floats(ARMV7, "fmul fast float %x, 0.5")), None);
    assert_eq!(refusal(forced(), &floats(ARMV7, "fneg float %x")), None);
    assert_eq!(refusal(forced(), &floats("thumbv7-apple-ios", "fmul float %x, 0.5")), None);
    assert_eq!(refusal(Vectorizer::new(), &map(ARMV7, "", "i32", "i32", "add i32 %x, 1")), None);
}

#[test]
fn a_search_of_tagged_memory_does_not_read_ahead() {
    let search = |attributes| {
        format!(
            "target triple = \"aarch64-unknown-linux-android\"
             define ptr @f(ptr %start) {attributes} {{
             entry:
               br label %loop
             loop:
               %p = phi ptr [ %start, %entry ], [ %next, %loop ]
               %x = load i8, ptr %p
               %next = getelementptr inbounds i8, ptr %p, i64 1
               %done = icmp eq i8 %x, 0
               br i1 %done, label %exit, label %loop
             exit:
               ret ptr %p
             }}"
        )
    };
    assert_eq!(refusal(forced(), &search("")), None);
    for attributes in [r#""target-features"="+mte,+neon""#, "sanitize_memtag"] {
        assert_eq!(refusal(forced(), &search(attributes)), Some("unsafe-speculation"));
        assert_eq!(refusal(for_neon(), &search(attributes)), Some("unsafe-speculation"));
    }
}

#[test]
fn no_register_is_wider_than_the_function_prefers() {
    for (attributes, used, unused) in [
        (r#""target-cpu"="skylake-avx512" "min-legal-vector-width"="0""#, "ymm", "zmm"),
        (r#""target-cpu"="skylake-avx512""#, "ymm", "zmm"),
        (r#""target-cpu"="znver4" "prefer-vector-width"="256" "min-legal-vector-width"="512""#, "ymm", "zmm"),
        (r#""target-cpu"="znver3" "prefer-vector-width"="128""#, "xmm", "ymm"),
    ] {
        for (from, work) in [("i32", "add i32 %x, 3"), ("i8", "zext i8 %x to i32")] {
            let (report, output) = run(Vectorizer::new(), &map(X86, attributes, from, "i32", work));
            assert!(report.loops[0].is_vectorized(), "{attributes}");
            assert!(from != "i32" || !output.contains("<16 x i32>"), "{attributes}");
            let Some(code) = assembly(&output) else { return };
            assert!(code.contains(used) && !code.contains(unused), "{attributes}: {code}");
        }
    }
}

/// The back end shows a processor's level and preferred width by the instructions that it selects.
#[test]
fn every_x86_name_has_the_level_and_width_that_llvm_gives_it() {
    let Some(mut clang) = llvm_tool("clang") else { return };
    let listing = clang.args(["--target=x86_64-linux-gnu", "--print-supported-cpus"]).output().unwrap();
    let listing = String::from_utf8([listing.stdout, listing.stderr].concat()).unwrap();
    let names = listing.lines().filter_map(|line| line.strip_prefix('\t')).collect_vec();
    assert!(names.len() > 100, "{listing}");
    let function = |name: &str, cpu: &str, attributes: &str| {
        format!(
            "define void @\"{name}.{cpu}\"(ptr %p, ptr %q) \"target-cpu\"=\"{cpu}\" {attributes} {{
               %a = load <64 x i8>, ptr %p
               %b = add <64 x i8> %a, %a
               store <64 x i8> %b, ptr %p
               %c = load <4 x i32>, ptr %q
               %d = mul <4 x i32> %c, %c
               store <4 x i32> %d, ptr %q
               ret void
             }}\n"
        )
    };
    let mut text = "target triple = \"i686-unknown-linux-gnu\"\n".to_owned();
    for cpu in &names {
        text += &function("level", cpu, "");
        text += &function("width", cpu, r#""min-legal-vector-width"="0""#);
    }
    let Some(code) = assembly(&text) else { return };
    let module = Module::parse(text).unwrap();
    let bodies = code.split("-- Begin function").skip(1).collect_vec();
    assert_eq!(bodies.len(), 2 * names.len());
    for ((id, _), (level, width)) in module.functions().tuples().zip(bodies.into_iter().tuples()) {
        let adds_in = |code: &str, register: &str| {
            code.lines().any(|line| line.contains("paddb") && line.contains(register))
        };
        let bits = |code| {
            [("zmm", 512), ("ymm", 256), ("xmm", 128)].into_iter().find(|(name, _)| adds_in(code, name))
        };
        let name = match bits(level) {
            Some((_, 512)) => "x86-64-v4",
            Some((_, 256)) => "x86-64-v3",
            Some(_) if level.contains("pmulld") => "x86-64-v2",
            Some(_) => "x86-64",
            None => "scalar",
        };
        let target = Target::for_function(&module, &module[id]);
        let cpu = &module[id].attributes().target_cpu;
        assert_eq!(target.name(), name, "{cpu:?}");
        let preferred = target.has_vectors_of(Type::I8).then(|| target.vector_bits());
        assert_eq!(preferred, bits(width).map(|(_, bits)| bits), "{cpu:?}");
    }
}
