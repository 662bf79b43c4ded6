//! Finding and running other programs. None is ever started through a shell.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};

use crate::error::{Cause, Error, Result, Status};
use crate::output;

/// A program that lanefold may need.
pub(crate) struct Tool {
    /// The environment variable that names it.
    variable: &'static str,
    /// Its names on `PATH`, best first.
    names: &'static [&'static str],
    advice: &'static str,
}

pub(crate) const CLANG: Tool = Tool {
    variable: "CLANG",
    names: &["clang-22", "clang"],
    advice: "install clang (`apt-get install clang-22`), or set CLANG to its path",
};

pub(crate) const LLVM_DIS: Tool = Tool {
    variable: "LLVM_DIS",
    names: &["llvm-dis-22", "llvm-dis"],
    advice: "install LLVM's tools (`apt-get install llvm-22`), or set LLVM_DIS to the path of llvm-dis",
};

pub(crate) const LLVM_REMARKUTIL: Tool = Tool {
    variable: "LLVM_REMARKUTIL",
    names: &["llvm-remarkutil-22", "llvm-remarkutil"],
    advice: "install LLVM's tools (`apt-get install llvm-22`), or set LLVM_REMARKUTIL to the path of llvm-remarkutil",
};

pub(crate) const LLVM_SYMBOLIZER: Tool = Tool {
    variable: "LLVM_SYMBOLIZER",
    names: &["llvm-symbolizer-22", "llvm-symbolizer"],
    advice: "install LLVM's tools (`apt-get install llvm-22`), or set LLVM_SYMBOLIZER to the path of llvm-symbolizer",
};

pub(crate) const PERF: Tool = Tool {
    variable: "PERF",
    names: &["perf"],
    advice: "install perf (`apt-get install linux-perf`), or set PERF to its path",
};

pub(crate) const RUSTC: Tool = Tool {
    variable: "RUSTC",
    names: &["rustc"],
    advice: "install Rust (https://rustup.rs), or set RUSTC to the path of rustc",
};

pub(crate) const CARGO: Tool = Tool {
    variable: "CARGO",
    names: &["cargo"],
    advice: "install Rust (https://rustup.rs), or set CARGO to the path of cargo",
};

pub(crate) const LLVM_AR: Tool = Tool {
    variable: "LLVM_AR",
    names: &["llvm-ar-22", "llvm-ar", "ar"],
    advice: "install LLVM's tools (`apt-get install llvm-22`), or set LLVM_AR to the path of llvm-ar",
};

pub(crate) const LLVM_OBJCOPY: Tool = Tool {
    variable: "LLVM_OBJCOPY",
    names: &["llvm-objcopy-22", "llvm-objcopy", "objcopy"],
    advice: "install LLVM's tools (`apt-get install llvm-22`), or set LLVM_OBJCOPY to the path of llvm-objcopy",
};

pub(crate) const GCC: Tool = Tool {
    variable: "GCC",
    names: &["gcc"],
    advice: "install GCC (`apt-get install gcc`), or set GCC to its path",
};

impl Tool {
    /// A command that starts the tool.
    pub(crate) fn command(&self) -> Result<Command> {
        let (found, tool) = match env::var_os(self.variable).filter(|name| !name.is_empty()) {
            Some(name) => {
                (locate(name.as_ref()), format!("`{}`, which {} names", name.display(), self.variable))
            }
            None => {
                let found = self.names.iter().find_map(|name| locate(name.as_ref()));
                (found, format!("`{}` on PATH", self.names.join("` or `")))
            }
        };
        found.map(Command::new).ok_or_else(|| Cause::MissingTool { tool, advice: self.advice }.into())
    }
}

/// A clang that can read the bitcode of a rustc with this release of LLVM.
pub(crate) fn clang_for_rustc(ClangVersion(needed): ClangVersion) -> Result<PathBuf> {
    let is_named = env::var_os(CLANG.variable).is_some_and(|name| !name.is_empty());
    let same_release = locate(format!("clang-{needed}").as_ref()).filter(|_| !is_named);
    let problem = match same_release.or_else(|| Some(CLANG.command().ok()?.get_program().into())) {
        Some(clang) => {
            let ClangVersion(found) = ClangVersion::from_banner(&run(Command::new(&clang).arg("--version"))?);
            if found >= needed {
                return Ok(clang);
            }
            format!("`{}` is older", clang.display())
        }
        None if is_named => "CLANG names no program".to_owned(),
        None => "there is none on PATH".to_owned(),
    };
    Err(Error::usage(format!(
        "rustc's bitcode needs clang {needed} or newer, and {problem}: \
         install it (`apt-get install clang-{needed}`), or set CLANG to its path"
    )))
}

fn locate(name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        return name.is_file().then(|| name.to_owned());
    }
    let mut name = name.as_os_str().to_owned();
    name.push(env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&name)).find(|path| path.is_file())
}

/// Runs a command to its end, whatever its status, and captures what it prints.
pub(crate) fn capture(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(Error::io("run", command.get_program()))
}

/// Runs a command that must succeed, and gives its standard output.
pub(crate) fn run(command: &mut Command) -> Result<Vec<u8>> {
    let Output { status, stdout, stderr } = capture(command)?;
    if status.success() {
        return Ok(stdout);
    }
    let program = Path::new(command.get_program());
    let tool = program.file_name().unwrap_or_default().display().to_string();
    let messages = String::from_utf8_lossy(&stderr).trim_end().to_owned();
    Err(Cause::ToolFailed { tool, status, messages }.into())
}

/// Our own status, after a program that we stand in for has ended.
pub(crate) fn forwarded(program: &OsStr, status: ExitStatus) -> Status {
    match status.code() {
        Some(0) => Status::Success,
        Some(code) => Status::Forwarded(u8::try_from(code).unwrap_or(1)),
        None => {
            output::warn(format!("`{}` ended with {status}", program.display()));
            Status::Failure
        }
    }
}

/// Passes that follow the loop vectorizer, and are the second half's. `cg-profile` adds a module flag each time.
const LATE_PASSES: &str = "-opt-disable=loop-sink,div-rem-pairs,cg-profile";

/// Passes that precede the loop vectorizer, and are the first half's. They are most of the optimizer's time, and a
/// function that goes through them twice may come out slower.
const EARLY_PASSES: &str = concat!(
    "-opt-disable=callsite-splitting,ipsccp,called-value-propagation,deadargelim,",
    // The inliner holds the whole pipeline that simplifies functions. LLVM knows it by any one of these names.
    "inliner-wrapper,inliner-wrapper-no-mandatory-first,inliner-ml-advisor-release,scc-oz-module-inliner",
);

/// What differs between releases of clang.
#[derive(Clone, Copy)]
pub(crate) struct ClangVersion(u32);

impl ClangVersion {
    /// The first release that can split rustc's pipeline.
    pub(crate) const OLDEST_FOR_RUST: ClangVersion = ClangVersion(22);

    pub(crate) fn new(major: u32) -> ClangVersion {
        ClangVersion(major)
    }

    pub(crate) fn installed() -> Result<ClangVersion> {
        Ok(ClangVersion::from_banner(&run(CLANG.command()?.arg("--version"))?))
    }

    /// Reads `... clang version 22.1.8 ...`. An unknown release gets the flags that all of them take.
    pub(crate) fn from_banner(banner: &[u8]) -> ClangVersion {
        let banner = String::from_utf8_lossy(banner);
        let major =
            banner.split_once("clang version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
        ClangVersion(major.unwrap_or(15))
    }

    /// Whether `-mllvm -opt-disable` can take a pass out of its pipeline.
    pub(crate) fn can_disable_passes(self) -> bool {
        self.0 >= 22
    }

    /// Flags that leave loops as LLVM's vectorizer would have met them. Unlike `-fno-unroll-loops`, they keep the
    /// early, complete unrolling of short loops, and mark no loop against being unrolled afterwards. A loop of 32
    /// iterations or more fills vectors by itself, so it is kept.
    pub(crate) fn flags_to_keep_loops(self) -> &'static [&'static str] {
        if self.can_disable_passes() {
            &[
                "-mllvm",
                "-opt-disable=loop-vectorize,loop-unroll,transform-warning",
                "-mllvm",
                "-unroll-full-max-count=31",
            ]
        } else {
            &["-mllvm", "-unroll-runtime=false", "-mllvm", "-unroll-allow-partial=false", "-Wno-pass-failed"]
        }
    }

    /// Flags that end the optimizer's work where its loop vectorizer would start.
    pub(crate) fn flags_of_first_half(self) -> Vec<&'static str> {
        let mut flags = self.flags_to_keep_loops().to_vec();
        if self.can_disable_passes() {
            flags.extend(["-mllvm", LATE_PASSES]);
        }
        flags
    }

    /// Flags that take up the optimizer's work where [the first half](Self::flags_of_first_half) left it.
    pub(crate) fn flags_of_second_half(self) -> Vec<&'static str> {
        // A scalar loop resumes at its start plus the iterations done. That one addition puts many a trip count over
        // what LLVM will compute to unroll a loop, which hurts where a failed check leaves that loop all the work.
        let mut flags = vec!["-mllvm", "-scev-cheap-expansion-budget=8"];
        if self.can_disable_passes() {
            flags.extend(["-mllvm", EARLY_PASSES]);
        }
        flags
    }

    /// Whether it can optimize the IR that lanefold prints. Clang 14 reads opaque pointers, and then crashes on them.
    pub(crate) fn optimizes_opaque_pointers(self) -> bool {
        self.0 >= 15
    }
}
