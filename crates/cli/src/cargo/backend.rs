//! From the bitcode that rustc saved to the objects that are linked.
//!
//! ```text
//! a.rcgu.bc  ─ clang ─>  IR text  ─ lanefold ─>  IR text  ─ clang ─>  a.rcgu.o
//! ```
//!
//! The second clang runs LLVM's pipeline from its loop vectorizer on. That pass skips the loops that lanefold made, and
//! takes the others as it would in a plain build.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use lanefold::{Detail, LoopReport};
use memchr::memmem;

use super::build::Build;
use super::invocation::Invocation;
use super::staging::{self, Module};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::options::Options;
use crate::output;
use crate::tools::{self, ClangVersion, LLVM_OBJCOPY};

/// What rustc asks of LLVM's back end, beyond what the IR says and clang does anyway.
const AS_RUSTC: &[&str] = &[
    "-ffunction-sections",
    "-fdata-sections",
    "-mllvm",
    "-trap-unreachable",
    "-mllvm",
    "-no-trap-after-noreturn",
    "-mllvm",
    "-generate-arange-section",
];

pub(super) struct Backend<'a> {
    pub(super) build: &'a Build,
    pub(super) rustc: &'a Invocation,
}

impl Backend<'_> {
    /// Replaces the crate's objects, and gives the warnings for the user.
    pub(super) fn replace_objects(&self) -> Result<Vec<String>> {
        let mut modules = staging::modules(self.rustc)?;
        modules.sort_by_cached_key(|module| Reverse(fs::metadata(&module.bitcode).map_or(0, |it| it.len())));
        let mut options = self.build.options();
        options.weigh_size |= self.rustc.level() != "3";
        options.precedes_slp = self.rustc.runs_slp();
        // Under fat LTO there is one large module, and lanefold's own threads must share it out.
        options.threads = options.threads.or(NonZeroUsize::new(self.build.jobs));

        let next = AtomicUsize::new(0);
        let work = || -> Result<Vec<String>> {
            let mut warnings = Vec::new();
            while let Some(module) = modules.get(next.fetch_add(1, Ordering::Relaxed)) {
                if let Err(error) = self.replace_object(module, &options, &mut warnings) {
                    warnings.push(format!("a part of this crate has no vector code at all: {error}"));
                }
                // The wrapper comes after the linker, and takes only the modules that are left.
                fs::remove_file(&module.bitcode).map_err(Error::io("remove", &module.bitcode))?;
            }
            Ok(warnings)
        };
        thread::scope(|scope| {
            let spare = (1..self.build.jobs).filter_map(|index| self.take_core(index));
            let helpers = spare.take(modules.len().saturating_sub(1)).map(|core| {
                scope.spawn(move || {
                    let _core = core;
                    work()
                })
            });
            let helpers: Vec<_> = helpers.collect();
            let mut warnings = work()?;
            for helper in helpers {
                warnings.extend(helper.join().expect("the vectorizer contains its faults")?);
            }
            Ok(warnings)
        })
    }

    /// Locks one of the files that stand for the build's cores, so that many crates at once do not each use them all.
    fn take_core(&self, index: usize) -> Option<File> {
        let file = File::create(self.build.folder.join(format!(".lanefold-core-{index}"))).ok()?;
        file.try_lock().ok()?;
        Some(file)
    }

    /// On an error rustc's object stays, which is right but slow.
    fn replace_object(&self, module: &Module, options: &Options, warnings: &mut Vec<String>) -> Result<()> {
        let Module { object, bitcode } = module;
        let text = self.text_of(bitcode)?;
        if memmem::find(&text, b"\ndefine ").is_none() {
            return Ok(());
        }
        let scratch = output::scratch_folder()?;
        let (ir, new) = (scratch.path().join("vectorized.ll"), scratch.path().join("new.o"));
        let attempt = self.vectorize(text, options, warnings).and_then(|text| {
            let Some(text) = text else { return Ok(false) };
            fs::write(&ir, text).map_err(Error::io("write", &ir))?;
            self.finish(&ir, &new).map(|()| true)
        });
        if let Err(error) = &attempt {
            warnings.push(format!("lanefold leaves a part of this crate to LLVM's vectorizer: {error}"));
        }
        if !attempt.unwrap_or(false) {
            self.finish(bitcode, &new)?;
        }

        if self.rustc.makes_rlib() {
            copy_embedded_bitcode(object, &new, scratch.path())?;
        }
        output::write(Some(object), &fs::read(&new).map_err(Error::io("read", &new))?)
    }

    /// Gives the new text, if anything was vectorized.
    fn vectorize(
        &self,
        text: Vec<u8>,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Vec<u8>>> {
        let mut input = Input::parse(format!("{} (IR)", self.rustc.crate_name()), text)?;
        if options.function.as_ref().is_some_and(|name| input.functions(name).is_err()) {
            return Ok(None);
        }
        let report = options.vectorize(&mut input, Detail::Verdicts)?;
        for fault in &report.faults {
            warnings
                .push(format!("a bug in lanefold left `{}` as it was: {}", fault.function, fault.message));
        }
        Ok(report.loops.iter().any(LoopReport::is_vectorized).then(|| input.module.print()))
    }

    /// Clang without its driver, which would add the defaults of C.
    fn clang(&self) -> Command {
        let mut clang = Command::new(&self.build.clang);
        clang.args(["-cc1", "-x", "ir", "-triple", self.rustc.value("--target").unwrap_or(&self.build.host)]);
        clang
    }

    pub(super) fn text_of(&self, bitcode: &Path) -> Result<Vec<u8>> {
        tools::run(self.clang().args(["-emit-llvm", "-disable-llvm-passes", "-o", "-"]).arg(bitcode))
    }

    /// Runs the rest of the pipeline. The processor and its features are attributes of each function.
    fn finish(&self, ir: &Path, object: &Path) -> Result<()> {
        let rustc = self.rustc;
        let mut clang = self.clang();
        clang.args(["-emit-obj", &format!("-O{}", rustc.level()), "-vectorize-loops"]).args(AS_RUSTC);
        clang.args(ClangVersion::OLDEST_FOR_RUST.flags_of_second_half());
        if rustc.runs_slp() {
            clang.arg("-vectorize-slp");
        }
        // The IR says whether the code is for a position-independent executable.
        let model = rustc.value("-Crelocation-model").filter(|&model| model != "pie" && model != "default");
        clang.args(["-mrelocation-model", model.unwrap_or("pic")]);
        clang.args(rustc.value("-Ccode-model").map(|model| format!("-mcmodel={model}")));
        for flag in rustc.values("-Cllvm-args").flat_map(str::split_whitespace) {
            clang.args(["-mllvm", flag]);
        }
        tools::run(clang.arg("-o").arg(object).arg(ir))?;
        Ok(())
    }
}

/// Gives `new` the section in which `old` keeps its bitcode for a later crate's LTO, if it has one.
fn copy_embedded_bitcode(old: &Path, new: &Path, scratch: &Path) -> Result<()> {
    if memmem::find(&fs::read(old).map_err(Error::io("read", old))?, b"\0.llvmbc\0").is_none() {
        return Ok(());
    }
    let section = format!(".llvmbc={}", scratch.join("embedded.bc").display());
    tools::run(
        LLVM_OBJCOPY.command()?.args(["--dump-section", &section]).arg(old).arg(scratch.join("old.o")),
    )?;
    let flags = ["--add-section", &section, "--set-section-flags", ".llvmbc=readonly,exclude"];
    tools::run(LLVM_OBJCOPY.command()?.args(flags).arg(new))?;
    Ok(())
}
