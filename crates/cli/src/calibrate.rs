//! `lanefold calibrate`: times small loops on the host, and writes what they show as a processor file.

use std::path::{Path, PathBuf};
use std::process::Command;

use indicatif::ProgressBar;
use lanefold::Target;
use lanefold::target::{Family, Features, Processor};

use crate::error::{Cause, Error, Result, Status};
use crate::output;
use crate::tools::{self, CLANG};

const PROBES: &str = include_str!("calibrate/probes.c");

/// The runs of each program. Another process can only slow a loop, so its fastest run counts.
const RUNS: u64 = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// A table of the file, with the flags that make the probes measure it.
struct Table {
    name: &'static str,
    flags: &'static [&'static str],
}

const SSE: Table = Table { name: "timings", flags: &["-march=native", "-mno-avx", "-DBYTES=16"] };
const NEON: Table = Table { name: "timings", flags: &["-DBYTES=16"] };
const AVX2: Table = Table { name: "timings", flags: &["-march=native", "-mno-avx512f", "-DBYTES=32"] };
const AVX512: Table =
    Table { name: "timings-avx512", flags: &["-march=native", "-DONLY_VECTORS", "-DBYTES=32"] };
const WIDE: Table =
    Table { name: "timings-512-bit", flags: &["-march=native", "-DONLY_VECTORS", "-DBYTES=64"] };

/// One line of the probes' output.
struct Measurement {
    class: String,
    busy: f32,
    latency: Option<f32>,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let host = Target::named("native").map_err(Error::usage)?;
    let tables: &[Table] = match host.family() {
        Family::X86 if host.has(Features::MASK_REGISTERS) => &[AVX2, AVX512, WIDE],
        Family::X86 if host.has(Features::GATHER) => &[AVX2],
        Family::X86 => &[SSE],
        Family::Neon => &[NEON],
        _ => return Err(Error::usage("only x86-64 and AArch64 can be calibrated")),
    };
    let scratch = output::scratch_folder()?;
    let progress = ProgressBar::new(tables.len() as u64 * RUNS);
    let mut issue_width = 0.0;
    let mut rows = String::new();
    for table in tables {
        rows += &format!("\n[{}]\n", table.name);
        for Measurement { class, busy, latency } in measure(table, scratch.path(), &progress)? {
            if class == "issue" {
                issue_width = busy.recip().round().max(1.0);
                continue;
            }
            let latency = latency.map_or(String::new(), |cycles| format!(", latency = {cycles:.1}"));
            rows += &format!("{class} = {{ busy = {busy:.2}{latency} }}\n");
        }
    }
    progress.finish_and_clear();

    let text = format!(
        "version = 1\nname = \"host\"\nsource = \"measured\"\n\
         method = \"Timed by `lanefold calibrate`.\"\nissue-width = {issue_width}\n{rows}"
    );
    if let Err(error) = text.parse::<Processor>() {
        return Err(Cause::Failed(format!("the timings make no sense ({error}):\n{text}")).into());
    }
    output::write(args.output.as_deref(), text.as_bytes())?;
    Ok(Status::Success)
}

fn measure(table: &Table, scratch: &Path, progress: &ProgressBar) -> Result<Vec<Measurement>> {
    let source = scratch.join("probes.c");
    let program = scratch.join(table.name);
    std::fs::write(&source, PROBES).map_err(Error::io("write", &source))?;
    tools::run(CLANG.command()?.arg("-O2").args(table.flags).arg(&source).arg("-o").arg(&program))?;

    let mut fastest = Vec::<Measurement>::new();
    for _ in 0..RUNS {
        let printed = tools::run(&mut Command::new(&program))?;
        for (at, line) in String::from_utf8_lossy(&printed).lines().enumerate() {
            let new = measurement(line).expect("a probe prints a class and its cycles");
            match fastest.get_mut(at) {
                Some(old) => {
                    old.busy = old.busy.min(new.busy);
                    old.latency = old.latency.zip(new.latency).map(|(old, new)| old.min(new));
                }
                None => fastest.push(new),
            }
        }
        progress.inc(1);
    }
    Ok(fastest)
}

fn measurement(line: &str) -> Option<Measurement> {
    let mut words = line.split(' ');
    let class = words.next()?.to_owned();
    let busy = words.next()?.parse().ok()?;
    Some(Measurement { class, busy, latency: words.next().and_then(|word| word.parse().ok()) })
}
