//! Builds of a function as shared libraries, and the C driver that loads them all into one process.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use tempfile::TempDir;

use super::workload::{Number, Workload};
use crate::error::{Cause, Error, Result};
use crate::options::is_arm;
use crate::output;
use crate::tools::{self, CLANG, ClangVersion, GCC, RUSTC};

/// Flags for every build. The alignments keep the luck of code placement out of the comparison.
const FLAGS: &[&str] = &["-O3", "-fPIC", "-shared", "-falign-functions=64", "-falign-loops=32", "-w"];

/// GCC contracts other multiply-adds than clang does, which changes the last bits of a float.
const GCC_TOLERANCE: f64 = 1e-3;

pub(super) struct Build {
    name: String,
    library: PathBuf,
    tolerance: f64,
}

pub(super) struct Harness {
    workload: Workload,
    folder: TempDir,
    flags: Vec<OsString>,
    /// What each build is linked with, beyond the libraries of C and C++.
    libraries: Vec<OsString>,
}

impl Harness {
    /// Builds the driver. Every later build is for `target`, which this machine must be able to run, with `flags`.
    pub(super) fn new(workload: Workload, target: Option<&str>, flags: Vec<OsString>) -> Result<Harness> {
        if !ClangVersion::installed()?.optimizes_opaque_pointers() {
            return Err(Error::usage("timing needs clang 15 or newer; set CLANG to one"));
        }
        let cpu = match target.unwrap_or("native") {
            name if is_arm(name) != cfg!(target_arch = "aarch64") => {
                return Err(Error::usage(format!("this machine cannot run code for `{name}`")));
            }
            name if is_arm(name) => "native",
            name => name,
        };
        let flags = std::iter::once(format!("-march={cpu}").into()).chain(flags).collect();
        let harness = Harness { workload, folder: output::scratch_folder()?, flags, libraries: Vec::new() };
        harness.write("call.h", call_header(&harness.workload).as_bytes())?;
        let driver = harness.write("driver.c", include_bytes!("driver.c"))?;
        tools::run(CLANG.command()?.arg("-O2").arg(driver).args(["-ldl", "-o"]).arg(harness.path("driver")))?;
        Ok(harness)
    }

    /// Links every later build with Rust's standard library, which has the code that panics and allocates.
    pub(super) fn link_with_rust(&mut self) -> Result<()> {
        let printed = tools::run(RUSTC.command()?.arg("--print=target-libdir"))?;
        let folder = PathBuf::from(String::from_utf8_lossy(&printed).trim_end());
        for entry in fs::read_dir(&folder).map_err(Error::io("read", &folder))?.flatten() {
            let name = entry.file_name().display().to_string();
            if name.starts_with("libstd") && name.ends_with(".so") {
                self.libraries.push(entry.path().into());
            }
        }
        self.libraries.extend(["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), folder.into()]);
        Ok(())
    }

    pub(super) fn workload(&self) -> &Workload {
        &self.workload
    }

    pub(super) fn clang(&self, name: &str, source: &Path, vectorize: bool) -> Result<Build> {
        let mut clang = CLANG.command()?;
        if !vectorize {
            clang.args(["-fno-vectorize", "-fno-slp-vectorize"]);
        }
        self.build(name, clang, source, self.workload.tolerance)
    }

    pub(super) fn clang_ir(&self, name: &str, ir: &[u8], vectorize: bool) -> Result<Build> {
        self.clang(name, &self.write(&format!("{name}.ll"), ir)?, vectorize)
    }

    /// The build of `program cc`, as users make it.
    pub(super) fn cc(&self, program: &Path, source: &Path) -> Result<Build> {
        let mut cc = Command::new(program);
        cc.arg("cc");
        self.build("lanefold", cc, source, self.workload.tolerance)
    }

    /// GCC's build. It is only a point of reference, so the others go on without it.
    pub(super) fn gcc(&self, source: &Path) -> Option<Build> {
        let build = GCC
            .command()
            .and_then(|gcc| self.build("gcc", gcc, source, self.workload.tolerance.max(GCC_TOLERANCE)));
        build.map_err(|error| output::warn(format!("leaving GCC out: {error}"))).ok()
    }

    fn build(&self, name: &str, mut compiler: Command, source: &Path, tolerance: f64) -> Result<Build> {
        let library = self.path(&format!("{name}.so"));
        compiler
            .args(FLAGS)
            .args(&self.flags)
            .arg(source)
            .arg("-o")
            .arg(&library)
            .arg("-lm")
            .args(&self.libraries);
        if self.workload.function.starts_with("_Z") {
            compiler.arg("-lstdc++");
        }
        tools::run(&mut compiler)?;
        Ok(Build { name: name.to_owned(), library, tolerance })
    }

    /// Checks every build against the first, and gives the nanoseconds per call of each.
    pub(super) fn compare_and_time(&self, builds: &[Build]) -> Result<Vec<f64>> {
        let Workload { function, arguments, .. } = &self.workload;
        let input =
            self.write("input", &arguments.iter().map(|each| &each.bytes[..]).collect_vec().concat())?;
        let drive = |mode: &str, builds: &[Build]| {
            let mut driver = Command::new(self.path("driver"));
            tools::run(
                driver.arg(mode).arg(function).arg(&input).args(builds.iter().map(|build| &build.library)),
            )
        };
        let garbled =
            || Error::usage(format!("`{function}` ended the benchmark's process, or wrote to its pipe"));

        let images = drive("results", builds)?;
        let size = self.workload.image_bytes();
        if images.len() != size * builds.len() {
            return Err(garbled());
        }
        for (index, build) in builds.iter().enumerate().skip(1) {
            if let Some(difference) =
                self.workload.first_difference(&images, &images[index * size..], build.tolerance)
            {
                let (name, reference) = (&build.name, &builds[0].name);
                return Err(Cause::Failed(format!(
                    "the {name} build differs from the {reference} one: {difference}"
                ))
                .into());
            }
        }
        let times = drive("times", builds)?;
        let times =
            String::from_utf8_lossy(&times).lines().filter_map(|line| line.parse().ok()).collect_vec();
        if times.len() == builds.len() { Ok(times) } else { Err(garbled()) }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path(name);
        fs::write(&path, bytes).map_err(Error::io("write", &path))?;
        Ok(path)
    }
}

/// What the driver must know of the function: the sizes of its arguments and result, and how to call it.
fn call_header(workload: &Workload) -> String {
    let c_type = |number: Number| match number {
        Number::Int { bytes } => format!("int{}_t", 8 * bytes),
        Number::Float => "float".to_owned(),
        Number::Double => "double".to_owned(),
    };
    let (types, values): (Vec<_>, Vec<_>) = (workload.arguments.iter().enumerate())
        .map(|(index, argument)| match argument.is_array {
            true => ("void *".to_owned(), format!("arguments[{index}]")),
            false => (c_type(argument.number), format!("*({} *)arguments[{index}]", c_type(argument.number))),
        })
        .unzip();
    let result = workload.result.map_or("void".to_owned(), c_type);
    let store = if workload.result.is_some() { format!("*({result} *)result = ") } else { String::new() };
    format!(
        "enum {{ ARGUMENTS = {}, RESULT_BYTES = {} }};\n\
         static const size_t sizes[] = {{ {}0 }};\n\
         #define CALL(function) ({store}(({result} (*)({}))function)({}))\n",
        workload.arguments.len(),
        workload.result.map_or(0, Number::bytes),
        workload.arguments.iter().map(|argument| format!("{}, ", argument.bytes.len())).join(""),
        types.join(", "),
        values.join(", "),
    )
}
