//! `lanefold cc` against scalar code, clang and GCC, on the kernels in `kernels/`, as a Markdown table.
//!
//! The results of all builds are compared before any is timed. Each kernel's own figures go to standard error.
//!
//! ```text
//! cargo bench -p lanefold-benches --bench kernels -- [--march A,B] [--n N] [FILTER...]
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use clap::Parser;
use itertools::Itertools;
use lanefold_cli::{Timings, time_kernel_with_cc};

/// A kernel is a loss under this share of the speed of scalar code, or of the faster peer.
const LOSS_TO_SCALAR: f64 = 0.9;
const LOSS_TO_PEER: f64 = 0.8;

#[derive(Parser)]
struct Args {
    /// Run only the kernels whose `folder/name` contains one of these
    filters: Vec<String>,

    /// The processors to compile for, which this machine must be able to run
    #[arg(long, value_delimiter = ',', default_value = "native")]
    march: Vec<String>,

    /// The size, in place of each kernel's own
    #[arg(long)]
    n: Option<u32>,

    /// Passed by `cargo bench`, and not by `cargo test`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> io::Result<ExitCode> {
    // This program is its own `lanefold cc`, so what it measures is never an older build.
    if env::args_os().nth(1).is_some_and(|command| command == "cc") {
        return Ok(lanefold_cli::main());
    }
    let args = Args::parse();
    if !args.bench {
        return Ok(ExitCode::SUCCESS);
    }
    let program = env::current_exe()?;
    let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"))?;
    let mut rows = Vec::new();
    let mut has_failed = false;
    for (march, folder) in args.march.iter().cartesian_product(&folders) {
        let mut timed = Vec::new();
        let mut losses = Vec::new();
        for kernel in entries(folder)? {
            let name = format!("{}/{}", stem(folder), stem(&kernel));
            if !args.filters.is_empty() && !args.filters.iter().any(|filter| name.contains(filter)) {
                continue;
            }
            match time_kernel_with_cc(&kernel, args.n, march, &program) {
                Ok(times) => {
                    eprintln!("{march} {name}: {}", mean_ratios(std::slice::from_ref(&times)));
                    losses.extend(loss(&times).map(|ratios| format!("`{}` {ratios}", stem(&kernel))));
                    timed.push(times);
                }
                Err(error) => {
                    eprintln!("{march} {name}: {error}");
                    has_failed = true;
                }
            }
        }
        if !timed.is_empty() {
            let kernels = format!("{} `{}`", timed.len(), stem(folder));
            rows.push(format!("| `{march}` | {kernels} | {} | {} |", mean_ratios(&timed), losses.join(", ")));
        }
    }
    println!("| `-march` | kernels | clang | GCC | lanefold | vs peer | losses: vs scalar / vs peer |");
    println!("| --- | --- | ---: | ---: | ---: | ---: | --- |\n{}", rows.join("\n"));
    Ok(if has_failed || rows.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Lanefold's speed over that of the faster of clang and GCC.
fn against_peer(times: &Timings) -> f64 {
    times.gcc.map_or(times.clang, |gcc| gcc.min(times.clang)) / times.lanefold
}

/// A kernel's two ratios, if either is a loss.
fn loss(times: &Timings) -> Option<String> {
    let against_scalar = times.scalar / times.lanefold;
    let is_loss = against_scalar < LOSS_TO_SCALAR || against_peer(times) < LOSS_TO_PEER;
    is_loss.then(|| format!("{against_scalar:.2} / {:.2}", against_peer(times)))
}

/// The four columns of ratios, each a geometric mean over some kernels.
fn mean_ratios(kernels: &[Timings]) -> String {
    let columns: [fn(&Timings) -> Option<f64>; 4] = [
        |times| Some(times.scalar / times.clang),
        |times| Some(times.scalar / times.gcc?),
        |times| Some(times.scalar / times.lanefold),
        |times| Some(against_peer(times)),
    ];
    let cell = |column| match kernels.iter().filter_map(column).map(f64::ln).collect_vec() {
        logs if logs.is_empty() => "-".to_owned(),
        logs => format!("{:.2}", (logs.iter().sum::<f64>() / logs.len() as f64).exp()),
    };
    columns.map(cell).join(" | ")
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map_ok(|entry| entry.path()).process_results(|paths| paths.sorted().collect())
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}
