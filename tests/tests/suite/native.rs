//! The second opinion: real compilers' IR is vectorized, compiled, and run against its scalar build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use lanefold_tests::{
    Options, Run, assert_llvm_accepts, is_installed, llvm_tool, say_skipped, stdout_of, tool,
};
use tempfile::TempDir;

const SCALAR_IR: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm -o -";
const THIS_PROCESSOR: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };
/// The first leaves every choice to the cost model. Each of the others must vectorize every kernel.
const SHAPES: [&str; 3] = ["", "--vf 8 --uf 2 --tail epilogue", "--vf 4 --uf 1 --tail fold"];

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("native").join(name)
}

fn ir_of(mut clang: Command, name: &str, flags: &[&str]) -> Vec<u8> {
    stdout_of(clang.args(SCALAR_IR.split(' ')).arg("-ffreestanding").args(flags).arg(source(name)))
}

fn assert_all_vectorized(run: &Run) {
    assert!(!run.loops.is_empty());
    for report in &run.loops {
        assert!(report.is_vectorized(), "{}: {:?}", report.function, report.reasons);
    }
}

/// The kernels' IR, vectorized in each of the shapes.
fn vectorized<'a>(ir: &'a [u8], target: &'a str) -> impl Iterator<Item = (&'static str, Run)> + 'a {
    SHAPES.into_iter().map(move |shape| {
        let run = Options::new(&format!("{shape} --target {target}")).run(ir);
        if !shape.is_empty() {
            assert_all_vectorized(&run);
        }
        (shape, run)
    })
}

/// Compiles IR with LLVM's back end alone, into an object file in `folder`.
fn object(ir: &[u8], folder: &TempDir) -> Option<PathBuf> {
    let (input, output) = (folder.path().join("kernels.ll"), folder.path().join("kernels.o"));
    fs::write(&input, ir).unwrap();
    stdout_of(
        llvm_tool("llc")?.args(["-filetype=obj", "-relocation-model=pic", "-o"]).arg(&output).arg(input),
    );
    Some(output)
}

/// How to make and start a program for one processor.
struct Platform {
    target: &'static str,
    linker: &'static [&'static str],
    emulator: Option<&'static str>,
}

const HOST: Platform = Platform { target: "native", linker: &["clang-22"], emulator: None };
const NEON: Platform = Platform {
    target: "neon",
    linker: &["aarch64-linux-gnu-gcc", "-static"],
    emulator: Some("qemu-aarch64"),
};

impl Platform {
    /// What `main.c` prints with these kernels.
    fn output(&self, ir: &[u8]) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let (program, mut linker) = (folder.path().join("main"), tool(self.linker[0])?);
        linker.args(&self.linker[1..]).arg(source("main.c")).arg(object(ir, &folder)?);
        stdout_of(linker.arg("-o").arg(&program));
        Some(String::from_utf8(stdout_of(&mut self.start(&program)?)).unwrap())
    }

    /// Runs each of `native/programs`, which checks itself, with its `kernel` functions vectorized.
    fn assert_programs_succeed(&self, processor: &str) -> Option<()> {
        let folder = tempfile::tempdir().unwrap();
        let [ir, object, program] = ["a.ll", "a.o", "a"].map(|name| folder.path().join(name));
        for entry in fs::read_dir(source("programs")).unwrap() {
            let path = entry.unwrap().path();
            let text = fs::read_to_string(&path).unwrap();
            let flags = text.lines().filter_map(|line| line.strip_prefix("// flags: "));
            let mut clang = llvm_tool("clang")?;
            clang.args(SCALAR_IR.split(' ')).arg(processor).args(flags.flat_map(str::split_whitespace));
            let scalar = stdout_of(clang.arg(&path));
            for shape in ["", "--vf 8 --uf 2"] {
                let run = Options::new(&format!("{shape} --target {}", self.target)).run(&scalar[..]);
                let mut kernels = run.loops.iter().filter(|report| report.function.starts_with("kernel"));
                assert!(shape.is_empty() || kernels.all(|report| report.is_vectorized()), "{path:?}");
                fs::write(&ir, run.after.print()).unwrap();
                stdout_of(llvm_tool("clang")?.args(["-O2", "-c", processor, "-o"]).arg(&object).arg(&ir));
                let mut linker = tool(self.linker[0])?;
                stdout_of(linker.args(&self.linker[1..]).arg(&object).args(["-lm", "-o"]).arg(&program));
                let status = self.start(&program)?.status().unwrap();
                assert!(status.success(), "{path:?} under `{shape}`: {status}");
            }
        }
        Some(())
    }

    fn start(&self, program: &Path) -> Option<Command> {
        let Some(emulator) = self.emulator else { return Some(Command::new(program)) };
        let mut command = tool(emulator)?;
        command.arg(program);
        Some(command)
    }

    fn assert_agrees_with_scalar_code(&self, ir: &[u8]) {
        let Some(expected) = self.output(ir) else { return };
        assert!(!expected.is_empty());
        for (shape, run) in vectorized(ir, self.target) {
            let found = self.output(&run.after.print()).unwrap();
            for (found, expected) in found.lines().zip_eq(expected.lines()) {
                assert_eq!(found, expected, "under `{shape}`");
            }
        }
    }
}

#[test]
fn kernels_agree_on_this_processor() {
    let Some(clang) = llvm_tool("clang") else { return };
    HOST.assert_agrees_with_scalar_code(&ir_of(clang, "kernels.c", &[THIS_PROCESSOR]));
}

#[test]
fn kernels_agree_on_neon() {
    let Some(clang) = llvm_tool("clang") else { return };
    NEON.assert_agrees_with_scalar_code(&ir_of(clang, "kernels.c", &["--target=aarch64-linux-gnu"]));
}

#[test]
fn programs_succeed_on_this_processor() {
    HOST.assert_programs_succeed(THIS_PROCESSOR);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs x86-64")]
fn programs_succeed_on_sse2() {
    Platform { target: "x86-64", ..HOST }.assert_programs_succeed("-march=x86-64");
}

#[test]
fn programs_succeed_on_neon() {
    NEON.assert_programs_succeed("--target=aarch64-linux-gnu");
}

/// The host may lack AVX-512, so the interpreter stands in for it.
#[test]
fn kernels_for_x86_64_v4_compile_and_pass_the_checker() {
    let Some(clang) = llvm_tool("clang") else { return };
    let ir = ir_of(clang, "kernels.c", &["--target=x86_64-linux-gnu", "-march=x86-64-v4"]);
    for (shape, mut run) in vectorized(&ir, "x86-64-v4") {
        object(&run.after.print(), &tempfile::tempdir().unwrap());
        run.checker = run.checker.inputs(12);
        assert!(run.is_shown_equivalent(), "under `{shape}`");
    }
}

/// These are never required. Clang 14 still writes typed pointers.
#[test]
fn kernels_from_older_clangs_agree() {
    for clang in ["clang-14", "clang-16", "clang-19"] {
        if is_installed(clang) {
            HOST.assert_agrees_with_scalar_code(&ir_of(Command::new(clang), "kernels.c", &[]));
        } else {
            say_skipped(clang);
        }
    }
}

#[test]
fn cpp_with_exceptions_and_debug_information_stays_valid() {
    let Some(clang) = llvm_tool("clang") else { return };
    let run = Options::new("--vf 4").run(ir_of(clang, "exceptions.cpp", &["-g", "-fexceptions"]));
    let lines =
        run.loops.iter().map(|report| (report.place.location.as_ref().unwrap().line, report.is_vectorized()));
    assert_eq!(lines.sorted().collect_vec(), [(11, false), (12, true)]);
    let output = String::from_utf8(run.after.print()).unwrap();
    assert!(output.contains("landingpad") && output.contains("#dbg_value"));
    assert_llvm_accepts(output.as_bytes());
}

#[test]
fn rust_with_iterators_and_debug_information_stays_valid() {
    let Some(mut rustc) = tool("rustc") else { return };
    rustc.args(["--edition=2024", "--crate-type=lib", "-O", "-g", "--emit=llvm-ir", "-o", "-"]);
    rustc.args(["-Cno-vectorize-loops", "-Cno-vectorize-slp", "-Cllvm-args=-unroll-runtime=false"]);
    let run = Options::new("--vf 4").run(stdout_of(rustc.arg(source("iterators.rs"))));
    assert_eq!(run.loops.len(), 3);
    assert_all_vectorized(&run);
    assert!(run.is_shown_equivalent());
    assert_llvm_accepts(&run.after.print());
}

#[test]
fn a_search_is_right_when_inlined_into_a_caller_with_a_small_array() {
    let (Some(clang), Some(mut link)) = (llvm_tool("clang"), llvm_tool("llvm-link")) else { return };
    let run = Options::new("--vf 8 --uf 1 --target native").run(ir_of(clang, "find.c", &[]));
    assert_all_vectorized(&run);
    let output = String::from_utf8(run.after.print()).unwrap();
    assert!(output.contains(r#"asm "", "=r,0""#) && output.contains("load volatile <8 x i32>"));

    let folder = tempfile::tempdir().unwrap();
    let [find, caller, whole, program] =
        ["find.ll", "caller.ll", "whole.ll", "main"].map(|name| folder.path().join(name));
    fs::write(&find, output).unwrap();
    fs::write(&caller, ir_of(llvm_tool("clang").unwrap(), "small_object.c", &["-fhosted"])).unwrap();
    stdout_of(link.args([find, caller]).args(["-S", "-o"]).arg(&whole));
    for level in ["-O0", "-O1", "-O2", "-O3"] {
        stdout_of(llvm_tool("clang").unwrap().arg(level).arg(&whole).arg("-o").arg(&program));
        assert_eq!(stdout_of(&mut Command::new(&program)), b"0 2\n1 1\n2 0\n", "at {level}");
    }
}
