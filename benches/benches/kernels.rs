//! Lanefold's code against scalar code, clang's and GCC's, on the C kernels in `kernels/`, as Markdown tables.
//!
//! The results of all builds are compared before any is timed.
//!
//! ```text
//! cargo bench -p lanefold-benches --bench kernels -- [--n N] [FILTER...]
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;
use itertools::Itertools;
use lanefold_cli::{Timings, time_kernel};

#[derive(Parser)]
struct Args {
    /// Run only the kernels whose `folder/name` contains one of these
    filters: Vec<String>,

    /// The size, in place of each kernel's own
    #[arg(long)]
    n: Option<u32>,

    /// Passed by `cargo bench`, and not by `cargo test`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> io::Result<ExitCode> {
    let args = Args::parse();
    if !args.bench {
        return Ok(ExitCode::SUCCESS);
    }
    let is_wanted =
        |name: String| args.filters.is_empty() || args.filters.iter().any(|filter| name.contains(filter));
    let (mut all, mut failures) = (Vec::new(), 0);
    println!(
        "Speed-ups over clang's scalar code. The last column compares lanefold with the faster of clang and GCC."
    );
    for folder in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"))? {
        let mut kernels = entries(&folder)?;
        kernels.retain(|kernel| is_wanted(format!("{}/{}", stem(&folder), stem(kernel))));
        if kernels.is_empty() {
            continue;
        }
        println!("\n| {} | VF×UF | scalar ns | clang | GCC | lanefold | vs peer |", stem(&folder));
        println!("| --- | --- | ---: | ---: | ---: | ---: | ---: |");
        let first = all.len();
        for kernel in kernels {
            match time_kernel(&kernel, args.n) {
                Ok(timings) => {
                    let shape = timings
                        .shape
                        .map_or("scalar".to_owned(), |shape| format!("{}×{}", shape.vf, shape.uf));
                    let ratios = mean_ratios(std::slice::from_ref(&timings));
                    println!("| {} | {shape} | {:.0} | {ratios} |", stem(&kernel), timings.scalar);
                    all.push(timings);
                }
                Err(error) => {
                    eprintln!("{}: {error}", kernel.display());
                    println!("| {} | **failed** | | | | | |", stem(&kernel));
                    failures += 1;
                }
            }
        }
        println!("| **geometric mean** | | | {} |", mean_ratios(&all[first..]));
    }
    println!("\n| kernels timed | clang | GCC | lanefold | vs peer |\n| --- | ---: | ---: | ---: | ---: |");
    println!("| {} | {} |", all.len(), mean_ratios(&all));
    Ok(if failures == 0 && !all.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The four columns of ratios, each a geometric mean over some kernels.
fn mean_ratios(kernels: &[Timings]) -> String {
    let columns: [fn(&Timings) -> Option<f64>; 4] = [
        |times| Some(times.scalar / times.clang),
        |times| Some(times.scalar / times.gcc?),
        |times| Some(times.scalar / times.lanefold),
        |times| Some(times.gcc.map_or(times.clang, |gcc| gcc.min(times.clang)) / times.lanefold),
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
