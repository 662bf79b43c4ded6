//! The whole `lanefold vectorize` process against `opt-22 -passes=loop-vectorize -S`, as a Markdown table.
//!
//! The two take turns on each input, so that both meet the same state of the machine. The inputs are two modules of
//! small loops, and any IR files that are named.
//!
//! ```text
//! cargo bench -p lanefold-benches --bench tool -- [--runs N] [--program FILE] [FILE...]
//! ```

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs, io};

use clap::Parser;
use itertools::Itertools;
use wait4::Wait4;

/// How many times over each kernel stands in the module of kernels.
const COPIES: usize = 5;

#[derive(Parser)]
struct Args {
    /// More IR files to time, by their absolute paths
    files: Vec<PathBuf>,

    /// The build of lanefold to time, by its absolute path [default: a plain release build]
    #[arg(long)]
    program: Option<PathBuf>,

    /// How often each program runs on each input
    #[arg(long, default_value_t = 41, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,

    /// Passed by `cargo bench`, and not by `cargo test`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy)]
struct Run {
    milliseconds: f64,
    megabytes: f64,
}

fn main() -> io::Result<()> {
    let args = Args::parse();
    if !args.bench {
        return Ok(());
    }
    let (lanefold, scratch) = (args.program.map_or_else(build_program, Ok)?, tempfile::tempdir()?);
    let (recurrences, output) = (scratch.path().join("recurrences.ll"), scratch.path().join("output.ll"));
    let triple = "target triple = \"x86_64-unknown-linux-gnu\"\n";
    fs::write(&recurrences, triple.to_owned() + &lanefold_benches::small_loops(300))?;
    println!(
        "| input | lanefold | `opt-22` | ratio of medians | of best runs |\n| --- | ---: | ---: | ---: | ---: |"
    );
    for input in [recurrences, kernels(scratch.path())?].into_iter().chain(args.files) {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..args.runs {
            for (program, flags, runs) in [
                (lanefold.as_path(), &["vectorize"][..], &mut ours),
                (Path::new("opt-22"), &["-passes=loop-vectorize", "-S"], &mut theirs),
            ] {
                runs.push(run(Command::new(program).args(flags).arg(&input).arg("-o").arg(&output))?);
                fs::remove_file(&output)?;
            }
        }
        let [(our_best, ours), (their_best, theirs)] = [ours, theirs].map(best_and_median);
        let cell = |run: Run| format!("{:.0} ms, {:.0} MB", run.milliseconds, run.megabytes);
        println!(
            "| {} | {} | {} | {:.1} | {:.1} |",
            input.file_name().unwrap_or_default().display(),
            cell(ours),
            cell(theirs),
            theirs.milliseconds / ours.milliseconds,
            their_best.milliseconds / our_best.milliseconds
        );
    }
    Ok(())
}

/// Builds the program as users do. It lands in the folder above this benchmark's own.
fn build_program() -> io::Result<PathBuf> {
    run(Command::new(env!("CARGO")).args(["build", "--release", "--quiet", "-p", "lanefold-cli"]))?;
    let this = env::current_exe()?;
    let folder =
        this.ancestors().nth(2).ok_or_else(|| io::Error::other("this benchmark is in no target folder"))?;
    Ok(folder.join("lanefold"))
}

/// Compiles the kernels but for the traps, several times over, into one module.
fn kernels(scratch: &Path) -> io::Result<PathBuf> {
    let mut paths = Vec::new();
    for name in ["beyond", "everyday", "recurrence"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels").join(name);
        paths.extend(fs::read_dir(folder)?.map_ok(|entry| entry.path()).collect::<io::Result<Vec<_>>>()?);
    }
    paths.sort();
    let mut text = String::new();
    for (number, path) in paths.iter().cycle().take(COPIES * paths.len()).enumerate() {
        _ = writeln!(text, "#define kernel k{number}\n{}\n#undef kernel", fs::read_to_string(path)?);
    }
    let (source, module) = (scratch.join("kernels.c"), scratch.join("kernels.ll"));
    fs::write(&source, text)?;
    let flags = "-O2 -march=native -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm -o";
    run(Command::new("clang-22").arg(source).args(flags.split(' ')).arg(&module))?;
    Ok(module)
}

fn run(command: &mut Command) -> io::Result<Run> {
    let start = Instant::now();
    let ended = command.spawn().and_then(Wait4::wait4);
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    match ended {
        Ok(ended) if ended.status.success() => {
            Ok(Run { milliseconds, megabytes: ended.rusage.maxrss as f64 / f64::from(1 << 20) })
        }
        Ok(ended) => Err(io::Error::other(format!("{command:?} ended with {}", ended.status))),
        Err(error) => Err(io::Error::other(format!("cannot run {command:?}: {error}"))),
    }
}

fn best_and_median(mut runs: Vec<Run>) -> (Run, Run) {
    runs.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
    (runs[0], runs[runs.len() / 2])
}
