//! A processor's own intrinsics are right, and appear only where LLVM's back end can compile them.

use std::io::Write;

use lanefold::check::generate::{self, Features};
use lanefold::ir::Module;
use lanefold_tests::{Options, llvm_tool, stdout_of};
use proptest::sample::select;
use proptest::strategy::Strategy;

use crate::cases::share_of;

const X86: &str = "x86_64-unknown-linux-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";
const PREFERRED: &str =
    "--strategy dot-bytes,sum-split-bytes,sum-by-distances,compress-in-register,high-multiply,shuffle-table";

/// A module whose functions are for one processor.
fn declared(text: &str, triple: &str, attributes: &str) -> String {
    let mut module = format!("target triple = \"{triple}\"\n");
    for line in text.lines().filter(|line| !line.starts_with("target ") && !line.starts_with("attributes ")) {
        match line.rfind(')').filter(|_| line.starts_with("define ")) {
            Some(end) => module += &format!("{} {attributes} {{\n", &line[..=end]),
            None => module += &format!("{line}\n"),
        }
    }
    module
}

fn vectorized(flags: &str, text: &str) -> String {
    let mut module = Module::parse(text).unwrap();
    Options::new(flags).vectorizer.run(&mut module).unwrap();
    String::from_utf8(module.print()).unwrap()
}

#[test]
fn loops_with_intrinsics_are_equivalent() {
    let processors = select(&[
        (X86, r#""target-cpu"="znver4""#, "znver4"),
        (X86, r#""target-cpu"="icelake-server""#, "znver4"),
        (X86, r#""target-cpu"="x86-64-v4""#, "x86-64"),
        (X86, r#""target-cpu"="haswell""#, "znver3"),
        (ARM, r#""target-cpu"="neoverse-v2""#, "neon"),
    ]);
    let shapes = select(&["--vf 16 --uf 1", "--vf 32 --uf 3", "--vf 64 --uf 1", ""]);
    let around = Features::MIXED_WIDTHS | Features::POISON_FLAGS;
    let sums = Features::WIDENING_REDUCTIONS;
    for (family, count) in [
        (sums, 120),
        (sums | Features::SEARCHES, 80),
        (Features::FILTERS | Features::FLOATS, 50),
        (Features::NARROWING, 60),
    ] {
        let cases =
            (generate::loops(family | around), processors.clone(), shapes.clone(), select(&["auto", "fold"]));
        let shown = share_of(count, cases, |(sample, (triple, cpu, target), shape, tail)| {
            let flags = format!("{shape} --tail {tail} --target {target} {PREFERRED}");
            let text = declared(sample.text(), triple, cpu);
            let output = vectorized(&flags, &text);
            let has_call = output.contains("@llvm.x86.") || output.contains("@llvm.aarch64.");
            has_call && Options::new(&flags).run(text).is_shown_equivalent()
        });
        assert!(shown >= 0.02, "only a share of {shown} ran an intrinsic");
    }
}

#[test]
fn tables_in_registers_are_equivalent() {
    let processors = select(&[
        (X86, r#""target-cpu"="znver4""#, "znver4"),
        (X86, r#""target-cpu"="icelake-server""#, "znver4"),
        (X86, r#""target-cpu"="x86-64-v4""#, "znver4"),
        (X86, r#""target-cpu"="haswell""#, "znver3"),
        (ARM, r#""target-cpu"="generic""#, "neon"),
    ]);
    let features = Features::TABLES | Features::POISON_FLAGS | Features::BRANCHES | Features::SEARCHES;
    let samples = generate::loops(features).prop_filter("has a table", |it| it.text().contains("= constant"));
    let strategies = select(&["test-bitmap,shuffle-table", "shuffle-table"]);
    let cases = (samples, processors, select(&[4, 16, 32, 64]), select(&["auto", "fold"]), strategies);
    let shown = share_of(60, cases, |(sample, (triple, cpu, target), vf, tail, strategies)| {
        let flags = format!("--vf {vf} --uf 1 --tail {tail} --target {target} --strategy {strategies}");
        let options = Options::new(&flags);
        let options = Options { checker: options.checker.inputs(12).fuel(100_000), ..options };
        options.run(declared(sample.text(), triple, cpu)).is_shown_equivalent()
    });
    assert!(shown >= 0.3, "only a share of {shown} ran a vector loop");
}

#[test]
fn the_back_end_has_each_intrinsic_that_is_called() {
    let sums = include_str!("../../files/reductions/byte-sums-x86.ll");
    let filter = include_str!("../../files/filters/compress-in-register.ll").replace("@f(", "@filter(");
    let bytes = filter.replace("@filter(", "@bytes(").replace("i32", "i8");
    let colour =
        include_str!("../../files/pixels/fixed-point.ll").lines().filter(|line| !line.starts_with("target "));
    let tables =
        [include_str!("../../files/tables/digits.ll"), include_str!("../../files/tables/long-table.ll")];
    let text = [sums, &filter, &bytes, tables[0], tables[1], &colour.collect::<Vec<_>>().join("\n")].concat();
    // Each function's attributes, with instructions that must appear for it.
    for (triple, cpu, features, expected) in [
        (X86, "x86-64", "", "psadbw pmaddwd pmulhuw"),
        (X86, "sandybridge", "", "vpsadbw"),
        (X86, "haswell", "", "vpsadbw vpshufb"),
        (X86, "alderlake", "", "vpdpbusd"),
        (X86, "x86-64-v4", "", "vpcompressd"),
        (X86, "x86-64", "+avx512f,+avx512vnni", "vpsadbw"),
        (X86, "x86-64", "+avx512bw,+avx512vnni,+avx512vbmi2", "vpsadbw"),
        (X86, "cascadelake", "+avx512vnni", "vpdpbusd vpcompressd"),
        (X86, "icelake-server", "", "vpdpbusd vpcompressb"),
        (X86, "znver4", "", "vpdpbusd vpcompressb vpsadbw vpmulhuw"),
        (X86, "znver4", "-avx512vnni,-avx512vbmi2", "vpcompressd"),
        (X86, "znver4", "-avx512vbmi", "vpshufb"),
        (X86, "znver4", "-avx512vl", "vpsadbw"),
        (X86, "znver4", "-avx512bw", "vpsadbw"),
        (X86, "znver5", "-avx", "psadbw"),
        (ARM, "generic", "", "tbl"),
        (ARM, "neoverse-n1", "", "sdot udot"),
        (ARM, "apple-m1", "-dotprod", ""),
    ] {
        let Some(mut llc) = llvm_tool("llc") else { return };
        let attributes =
            format!(r#""target-cpu"="{cpu}" "target-features"="{features}" "min-legal-vector-width"="0""#);
        let target = if triple == X86 { "znver4" } else { "neon" };
        let flags = format!("--vf 64 --uf 1 --target {target} {PREFERRED}");
        let output = vectorized(&flags, &declared(&text, triple, &attributes));
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(output.as_bytes()).unwrap();
        let assembly = String::from_utf8(stdout_of(llc.arg(file.path()).args(["-o", "-"]))).unwrap();
        for instruction in expected.split_whitespace() {
            assert!(assembly.contains(instruction), "no {instruction} for {cpu} {features}");
        }
    }
}
