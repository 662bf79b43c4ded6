//! `lanefold bench`: one function, compiled several ways, compared and then timed.
//!
//! No time is ever shown for a build whose results differ from the scalar build's.

mod directives;
mod native;
mod workload;

use std::fs;
use std::path::Path;

use itertools::Itertools;
use lanefold::{Candidate, Detail, Report, Uf, Vf};
use memchr::memmem;

use self::directives::Directives;
use self::native::{Build, Harness};
use self::workload::Workload;
use crate::error::{Error, Result, Status};
use crate::input::{Input, Kind, Locations, Source};
use crate::options::Options;
use crate::{explain, names, output};

const SWEEP_VFS: [u32; 5] = [2, 4, 8, 16, 32];
const SWEEP_UFS: [u32; 3] = [1, 2, 4];

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// The value of the size parameter [default: 2000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    n: Option<u32>,

    /// The elements in an array, such as `rgb=3*n`
    #[arg(long, value_name = "NAME=COUNT")]
    size: Vec<String>,

    /// The values of an array or a scalar, ends included, such as `index=0..n-1`
    #[arg(long, value_name = "NAME=LOW..HIGH")]
    fill: Vec<String>,

    /// The relative error allowed in floats [default: 0, or 1e-3 where they may be reassociated]
    #[arg(long, value_name = "ERROR")]
    tolerance: Option<f64>,

    /// Set predicted against measured cost, over VF and UF
    #[arg(long)]
    sweep: bool,

    #[command(flatten)]
    options: Options,
}

/// The nanoseconds that one call of a function takes in each build.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timings {
    /// Compiled by clang with its vectorizers off.
    pub scalar: f64,
    /// Compiled by clang.
    pub clang: f64,
    /// Compiled by GCC, if it is installed and the function is in C or C++.
    pub gcc: Option<f64>,
    /// Vectorized by lanefold, and compiled by clang with its vectorizers off, or else by `lanefold cc`.
    pub lanefold: f64,
    /// The shape of lanefold's first vector loop, if there is one.
    pub shape: Option<Candidate>,
}

/// Does what `lanefold bench` does with the only function of a file, at size `n` or else the file's own.
///
/// # Errors
///
/// If the file cannot be compiled or run, or if the builds disagree on a result.
pub fn time_kernel(path: &Path, n: Option<u32>) -> std::result::Result<Timings, Error> {
    Subject::of_kernel(path, n, Options::default())?.against_peers(None)
}

/// The same for the function `kernel` and the processor `target`. C and C++ are built by `program cc`, where `program`
/// is a `lanefold`.
///
/// # Errors
///
/// As for [`time_kernel`], and if there is no such target.
pub fn time_kernel_with_cc(
    path: &Path,
    n: Option<u32>,
    target: &str,
    program: &Path,
) -> std::result::Result<Timings, Error> {
    let options = Options {
        target: Some(target.to_owned()),
        function: Some("kernel".to_owned()),
        ..Options::default()
    };
    Subject::of_kernel(path, n, options)?.against_peers(Some(program))
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let sweep = args.sweep;
    let subject = Subject::new(args)?;
    let table = if sweep { subject.sweep()? } else { peers_table(&subject.against_peers(None)?) };
    let Workload { function, n, .. } = subject.harness.workload();
    output::print(&format!("`{function}` at n = {n}; all builds give the same results\n\n{table}"))?;
    Ok(Status::Success)
}

fn peers_table(timings: &Timings) -> String {
    let shape = timings.shape.as_ref().map_or("stays scalar".to_owned(), explain::shape);
    let row = |name: &str, time: f64| format!("{name:10}{time:12.1}{:10.2}x", timings.scalar / time);
    let mut rows = vec![format!("{:10}{:>12}{:>11}", "build", "ns per call", "speed-up")];
    rows.extend([row("scalar", timings.scalar), row("clang", timings.clang)]);
    rows.extend(timings.gcc.map(|time| row("gcc", time)));
    rows.push(format!("{}  {shape}\n", row("lanefold", timings.lanefold)));
    rows.join("\n")
}

/// The function under test.
struct Subject {
    source: Source,
    input: Input,
    options: Options,
    harness: Harness,
}

impl Subject {
    fn new(Args { mut source, n, size, fill, tolerance, mut options, .. }: Args) -> Result<Subject> {
        let text = if source.kind() == Kind::Bitcode {
            Vec::new()
        } else {
            fs::read(&source.path).unwrap_or_default()
        };
        let mut directives = Directives::read(&String::from_utf8_lossy(&text))?;
        directives.add_sizes(&size.join(","))?;
        directives.add_fills(&fill.join(","))?;
        directives.n = n.or(directives.n);
        directives.tolerance = tolerance.or(directives.tolerance);

        let mut flags = std::mem::take(&mut directives.flags);
        if matches!(source.kind(), Kind::C | Kind::Cxx) {
            flags.append(&mut source.flags);
            source.flags = flags.iter().cloned().chain(["-fPIC".into()]).collect();
        }
        let input = source.load(&options, Locations::Unwanted)?;
        let is_rust = memmem::find(input.module.source(), b"!\"rustc version ").is_some();
        if is_rust && options.function.is_none() {
            // Beside the `no_mangle` function stand the instances of the generic ones that it calls.
            let symbols = input.module.functions().map(|function| input.function_name(function));
            options.function = symbols.filter(|symbol| names::demangle(symbol) == *symbol).exactly_one().ok();
        }
        let function = input.sole_function(options.function.as_deref())?;
        options.function = Some(input.function_name(function));
        let workload = Workload::new(&input.module, function, &directives, options.reassociate)?;
        let mut harness = Harness::new(workload, options.target.as_deref(), flags)?;
        if is_rust {
            harness.link_with_rust()?;
        }
        Ok(Subject { source, input, options, harness })
    }

    fn of_kernel(path: &Path, n: Option<u32>, options: Options) -> Result<Subject> {
        let source = Source::new(path);
        Subject::new(Args {
            source,
            n,
            size: Vec::new(),
            fill: Vec::new(),
            tolerance: None,
            sweep: false,
            options,
        })
    }

    /// The build of the unchanged program, from its source if clang can read that.
    fn unchanged(&self, name: &str, vectorize: bool) -> Result<Build> {
        match self.source.kind() {
            Kind::C | Kind::Cxx => self.harness.clang(name, &self.source.path_as_argument(), vectorize),
            _ => self.harness.clang_ir(name, self.input.module.source(), vectorize),
        }
    }

    fn vectorized(&self, options: &Options) -> Result<(Vec<u8>, Report)> {
        let mut input = self.input.clone();
        let report = options.vectorize(&mut input, Detail::Explanations)?;
        Ok((input.module.print(), report))
    }

    /// `program` is the `lanefold` whose `cc` builds C and C++, if any is to.
    fn against_peers(&self, program: Option<&Path>) -> Result<Timings> {
        let (ir, report) = self.vectorized(&self.options)?;
        let lanefold = match (program, self.source.kind()) {
            (Some(program), Kind::C | Kind::Cxx) => {
                self.harness.cc(program, &self.source.path_as_argument())?
            }
            _ => self.harness.clang_ir("lanefold", &ir, false)?,
        };
        let mut builds = vec![self.unchanged("scalar", false)?, self.unchanged("clang", true)?, lanefold];
        if matches!(self.source.kind(), Kind::C | Kind::Cxx) {
            builds.extend(self.harness.gcc(&self.source.path_as_argument()));
        }
        let times = self.harness.compare_and_time(&builds)?;
        let shape = report.loops.iter().find_map(explain::chosen_shape);
        Ok(Timings {
            scalar: times[0],
            clang: times[1],
            lanefold: times[2],
            gcc: times.get(3).copied(),
            shape,
        })
    }

    /// The cost that the model predicts for the first vector loop, and the time of the whole function, by shape.
    fn sweep(&self) -> Result<String> {
        let first_shape = |report: &Report| report.loops.iter().find_map(explain::chosen_shape);
        let chosen =
            first_shape(&self.vectorized(&Options { vf: None, uf: None, ..self.options.clone() })?.1);
        let vfs = self.options.vf.map_or(SWEEP_VFS.to_vec(), |vf| vec![vf.get()]);
        let ufs = self.options.uf.map_or(SWEEP_UFS.to_vec(), |uf| vec![uf.get()]);
        let shapes =
            vfs.into_iter().cartesian_product(ufs).chain(chosen.map(|chosen| (chosen.vf, chosen.uf)));

        let mut builds = vec![self.unchanged("scalar", false)?];
        let mut predictions = Vec::new();
        for (vf, uf) in shapes.sorted().dedup() {
            let options = Options { vf: Vf::new(vf).ok(), uf: Uf::new(uf).ok(), ..self.options.clone() };
            let (ir, report) = self.vectorized(&options)?;
            // A shape past the safe distance is lowered to one that has a row of its own.
            let Some(shape) = first_shape(&report).filter(|shape| (shape.vf, shape.uf) == (vf, uf)) else {
                continue;
            };
            let mut loops = report.loops.iter().flat_map(explain::with_pieces);
            let scalar_cost = loops
                .find(|each| each.is_vectorized() && each.pieces().is_empty())
                .and_then(|each| each.scalar_cost);
            builds.push(self.harness.clang_ir(&explain::shape(&shape), &ir, false)?);
            predictions.push((shape, scalar_cost));
        }
        if predictions.is_empty() {
            return Err(Error::usage(
                "there is nothing to sweep, since no loop vectorizes; `lanefold explain` says why",
            ));
        }
        let times = self.harness.compare_and_time(&builds)?;

        let mut table = format!("{:26}{:^22}{:^24}\n", "", "predicted", "measured").trim_end().to_owned();
        table += &format!(
            "\n{:26}{:>12}{:>10}{:>14}{:>10}\n",
            "shape", "cycles/iter", "speed-up", "ns per call", "speed-up"
        );
        table += &format!("{:48}{:14.1}{:9.2}x\n", "scalar", times[0], 1.0);
        let fastest = times.iter().copied().fold(f64::INFINITY, f64::min);
        for ((shape, scalar_cost), &time) in predictions.iter().zip(&times[1..]) {
            let predicted =
                scalar_cost.map_or("-".to_owned(), |scalar| format!("{:.2}x", scalar / shape.cost));
            let is_chosen = chosen.is_some_and(|chosen| (chosen.vf, chosen.uf) == (shape.vf, shape.uf));
            table += &format!(
                "{:26}{:12.2}{predicted:>10}{time:14.1}{:9.2}x",
                explain::shape(shape),
                shape.cost,
                times[0] / time
            );
            table.extend(
                [(is_chosen, "  chosen"), (time == fastest, "  fastest"), (true, "\n")]
                    .map(|(applies, text)| if applies { text } else { "" }),
            );
        }
        Ok(table)
    }
}
