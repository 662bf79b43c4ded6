//! From a path to a parsed module. IR text is read as it is; C, C++, Rust and bitcode go through their own tools.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use lanefold::ir::{FunctionId, Module, ParseError};

use crate::error::{Error, Result};
use crate::excerpt::SourceText;
use crate::names;
use crate::options::{Options, is_arm};
use crate::tools::{self, CLANG, ClangVersion, LLVM_DIS, RUSTC};

/// The file in which a build lists its commands.
pub(crate) const DATABASE: &str = "compile_commands.json";

/// The file that a command works on.
#[derive(clap::Args, Clone)]
pub(crate) struct Source {
    /// IR text, or a .c, .cpp, .rs or .bc file; `-` is IR on standard input
    #[arg(value_name = "INPUT")]
    pub(crate) path: PathBuf,

    /// More flags for clang or rustc
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub(crate) flags: Vec<OsString>,
}

/// What a file holds, going by its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Ir,
    Bitcode,
    C,
    Cxx,
    Rust,
}

/// Whether IR that is compiled from source says which line each instruction came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Locations {
    Wanted,
    Unwanted,
}

/// A module, with the name that messages know its text by.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) module: Module,
}

impl Kind {
    pub(crate) fn of(path: &Path) -> Kind {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("bc") => Kind::Bitcode,
            Some("c") => Kind::C,
            Some("cpp" | "cc" | "cxx" | "c++" | "C") => Kind::Cxx,
            Some("rs") => Kind::Rust,
            _ => Kind::Ir,
        }
    }
}

impl Source {
    pub(crate) fn new(path: impl Into<PathBuf>) -> Source {
        Source { path: path.into(), flags: Vec::new() }
    }

    pub(crate) fn kind(&self) -> Kind {
        Kind::of(&self.path)
    }

    /// Fails if the path is not that of one file.
    pub(crate) fn check(&self) -> Result<()> {
        if self.path != Path::new("-") {
            self.reject_project()?;
            fs::metadata(&self.path).map_err(Error::io("read", &self.path))?;
        }
        Ok(())
    }

    /// Reads the module. Source code is compiled for the target of `options`, or else for the host.
    pub(crate) fn load(&self, options: &Options, locations: Locations) -> Result<Input> {
        self.check()?;
        let target = options.target.as_deref();
        let mut compiler = match self.kind() {
            Kind::Ir | Kind::Bitcode if !self.flags.is_empty() => {
                let path = self.path.display();
                return Err(Error::usage(format!(
                    "flags after `--` are for a compiler, and `{path}` is already IR"
                )));
            }
            Kind::Ir => return self.read_ir(),
            Kind::Bitcode => {
                let mut llvm_dis = LLVM_DIS.command()?;
                llvm_dis.args(["-o", "-"]);
                llvm_dis
            }
            Kind::C | Kind::Cxx => self.clang(target, locations)?,
            Kind::Rust => self.rustc(target, locations)?,
        };
        // The compiler's word for a missing file or a folder is less clear than ours.
        fs::File::open(&self.path)
            .and_then(|mut file| file.read(&mut [0]))
            .map_err(Error::io("read", &self.path))?;
        let text = tools::run(compiler.arg(self.path_as_argument()).args(&self.flags))?;
        Input::parse(format!("{} (IR)", self.path.display()), text)
    }

    /// Fails with the right command if the path is that of a whole project.
    fn reject_project(&self) -> Result<()> {
        let has = |name: &str| self.path.ends_with(name) || self.path.join(name).is_file();
        let database = [self.path.clone(), self.path.join("build")]
            .into_iter()
            .find(|path| path.ends_with(DATABASE) || path.join(DATABASE).is_file());
        let advice = if let Some(database) = database {
            format!("for the whole project, run `lanefold explain -p {}`", database.display())
        } else if has("Cargo.toml") {
            "for a crate, run `cargo lanefold explain` in its folder".to_owned()
        } else if self.path.is_dir()
            || ["CMakeLists.txt", "Makefile", "meson.build", "build.ninja"].into_iter().any(has)
        {
            format!("for a whole project, run `lanefold explain -p BUILD_DIR`, which reads its {DATABASE}")
        } else {
            return Ok(());
        };
        let what = if self.path.is_dir() { "is a directory" } else { "describes a project" };
        Err(Error::usage(format!(
            "`{}` {what}, and lanefold wants source or IR here; {advice}",
            self.path.display()
        )))
    }

    /// The path, spelled so that no tool takes it for an option or a response file.
    pub(crate) fn path_as_argument(&self) -> PathBuf {
        let is_ambiguous = matches!(self.path.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
        if is_ambiguous { Path::new(".").join(&self.path) } else { self.path.clone() }
    }

    fn read_ir(&self) -> Result<Input> {
        if self.path == Path::new("-") {
            let mut text = Vec::new();
            io::stdin().read_to_end(&mut text).map_err(Error::io("read", "standard input"))?;
            return Input::parse("<stdin>".to_owned(), text);
        }
        Input::parse(
            self.path.display().to_string(),
            fs::read(&self.path).map_err(Error::io("read", &self.path))?,
        )
    }

    fn clang(&self, target: Option<&str>, locations: Locations) -> Result<Command> {
        let mut clang = CLANG.command()?;
        clang.args([
            "-O2",
            "-fno-vectorize",
            "-fno-slp-vectorize",
            "-fno-unroll-loops",
            "-fno-discard-value-names",
        ]);
        clang.args(ClangVersion::installed()?.flags_to_keep_loops());
        clang.args(["-S", "-emit-llvm", "-o", "-"]);
        if locations == Locations::Wanted {
            clang.arg("-gline-tables-only");
        }
        if !self.has_flag(&["-march", "-mcpu", "-target", "--target"]) {
            clang.args(clang_flags_for(target.unwrap_or("native")));
        }
        Ok(clang)
    }

    fn rustc(&self, target: Option<&str>, locations: Locations) -> Result<Command> {
        let mut rustc = RUSTC.command()?;
        rustc.args(["--emit=llvm-ir=-", "-Ccodegen-units=1", "-Cno-vectorize-loops", "-Cno-vectorize-slp"]);
        // Without `link-dead-code`, a small public function is left for other crates to inline, and never emitted.
        rustc.args(["-Copt-level=3", "-Cllvm-args=-unroll-runtime=false", "-Clink-dead-code"]);
        for (flag, default) in [("--crate-type", "lib"), ("--crate-name", "input"), ("--edition", "2024")] {
            if !self.has_flag(&[flag]) {
                rustc.args([flag, default]);
            }
        }
        if locations == Locations::Wanted {
            rustc.arg("-Cdebuginfo=line-tables-only");
        }
        if !self.has_flag(&["--target"]) {
            match target.unwrap_or("native") {
                "neon" if cfg!(target_arch = "aarch64") => &mut rustc,
                "neon" => rustc.arg("--target=aarch64-unknown-linux-gnu"),
                cpu if is_arm(cpu) && !cfg!(target_arch = "aarch64") => {
                    rustc.args(["--target=aarch64-unknown-linux-gnu", &format!("-Ctarget-cpu={cpu}")])
                }
                cpu => rustc.arg(format!("-Ctarget-cpu={cpu}")),
            };
        }
        Ok(rustc)
    }

    fn has_flag(&self, names: &[&str]) -> bool {
        self.flags
            .iter()
            .filter_map(|flag| flag.to_str()?.split('=').next())
            .any(|flag| names.contains(&flag))
    }
}

/// The flags that make clang compile for one of lanefold's targets.
pub(crate) fn clang_flags_for(target: &str) -> Vec<String> {
    let arm = "--target=aarch64-linux-gnu".to_owned();
    match target {
        "neon" if cfg!(target_arch = "aarch64") => Vec::new(),
        "neon" => vec![arm],
        "native" => vec!["-march=native".to_owned()],
        cpu if is_arm(cpu) => vec![arm, format!("-mcpu={cpu}")],
        cpu if cfg!(target_arch = "x86_64") => vec![format!("-march={cpu}")],
        cpu => vec!["--target=x86_64-linux-gnu".to_owned(), format!("-march={cpu}")],
    }
}

impl Input {
    pub(crate) fn parse(name: String, text: Vec<u8>) -> Result<Input> {
        match Module::parse(text) {
            Ok(module) => Ok(Input { name, module }),
            Err(error) => Err(parse_error(&SourceText::new(name, error.text()), &error)),
        }
    }

    /// The functions that `name` fits best. A mangled name may be given as its source spells it, in whole or in
    /// part, and then stands for every overload and instance.
    pub(crate) fn functions(&self, name: &str) -> Result<Vec<FunctionId>> {
        if let Some(function) = self.module.find_function(name.as_bytes()) {
            return Ok(vec![function]);
        }
        let fits =
            self.module.functions().filter_map(|id| Some((id, names::fit(name, &self.function_name(id))?)));
        let best = fits.min_set_by_key(|&(_, fit)| fit);
        if best.is_empty() {
            let part = name.trim_start_matches('@');
            let similar = self.list_functions(self.module.functions().filter(|&id| {
                let symbol = self.function_name(id);
                symbol.contains(part) || names::demangle(&symbol).contains(part)
            }));
            let hint = if similar.is_empty() { String::new() } else { format!("; did you mean {similar}?") };
            return Err(Error::usage(format!("`{}` defines no function `{name}`{hint}", self.name)));
        }
        Ok(best.into_iter().map(|(id, _)| id).collect())
    }

    /// The same, or if none is defined, the functions that one of that name was inlined into.
    pub(crate) fn functions_holding(&self, name: &str) -> Result<Vec<FunctionId>> {
        self.functions(name).or_else(|undefined| {
            let holds = |&id: &FunctionId| {
                let function = &self.module[id];
                let frames =
                    function.all_insts().flat_map(|inst| self.module.inlined_locations(&function[inst].meta));
                frames.map(|at| at.function).unique().any(|inlined| names::fit(name, &inlined).is_some())
            };
            let holders = self.module.functions().filter(holds).collect_vec();
            if holders.is_empty() { Err(undefined) } else { Ok(holders) }
        })
    }

    /// The one function that `name` stands for.
    pub(crate) fn function(&self, name: &str) -> Result<FunctionId> {
        self.functions(name)?.into_iter().exactly_one().map_err(|several| {
            let (input, choices) = (&self.name, self.list_functions(several));
            Error::usage(format!("`{name}` stands for several functions of `{input}`; choose {choices}"))
        })
    }

    /// The function called `name`, or without a name the only one that there is.
    pub(crate) fn sole_function(&self, name: Option<&str>) -> Result<FunctionId> {
        if let Some(name) = name {
            return self.function(name);
        }
        match self.module.functions().at_most_one() {
            Ok(Some(function)) => Ok(function),
            Ok(None) => Err(Error::usage(format!("`{}` defines no function", self.name))),
            Err(_) => Err(Error::usage(format!(
                "`{}` defines several functions; choose one with `--function`, such as {}",
                self.name,
                self.list_functions(self.module.functions())
            ))),
        }
    }

    pub(crate) fn function_name(&self, function: FunctionId) -> String {
        String::from_utf8_lossy(self.module[function].name()).into_owned()
    }

    /// A few of the functions, each by a name that stands for it alone.
    fn list_functions(&self, functions: impl Iterator<Item = FunctionId>) -> String {
        let name = |id| {
            let readable = names::demangle(&self.function_name(id));
            let is_unique = self.functions(&readable).is_ok_and(|found| found == [id]);
            format!("`{}`", if is_unique { readable } else { self.function_name(id) })
        };
        functions.take(5).map(name).join(" or ")
    }
}

fn parse_error(source: &SourceText, error: &ParseError) -> Error {
    let message = format!("{}:{}:{}: {}", source.name(), error.line(), error.column(), error.message());
    Error::in_text(source, message, error.span(), error.message())
}
