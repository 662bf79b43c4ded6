//! The command line: which commands there are, their examples, and which module runs each.

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::cc::Language;
use crate::error::{Result, Status};
use crate::{bench, calibrate, cargo, cc, check, explain, fuzz, opt, output, plan, report, run, vectorize};

macro_rules! examples {
    ($($line:literal)*) => { concat!("Examples:", $("\n  ", $line),*) };
}

/// A loop vectorizer for LLVM IR, built on VPlan-style recipes
#[derive(Parser)]
#[command(name = "lanefold", version, after_help = examples!(
    "lanefold vectorize loop.ll -o fast.ll"
    "lanefold explain filter.c -- -ffast-math"
    "make CC='lanefold cc'"
    "cargo lanefold run --release"
    "lanefold help plan"
))]
enum Command {
    /// Vectorize the loops of a module, and print its IR
    #[command(after_help = examples!(
        "lanefold vectorize loop.ll -o fast.ll"
        "lanefold vectorize dot.c --vf 8 --uf 2 --reassociate"
        "lanefold vectorize codec.ll -o codec.ll --require decode_row"
    ))]
    Vectorize(vectorize::Args),

    /// Print the plan of each loop
    #[command(after_help = examples!(
        "lanefold plan loop.ll --vf 4 --costs"
        "lanefold plan loop.ll --trace"
        "lanefold plan loop.ll --format dot | dot -Tsvg > plan.svg"
    ))]
    Plan(plan::Args),

    /// Say how each loop is vectorized, or why it is not
    #[command(after_help = examples!(
        "lanefold explain filter.c"
        "lanefold explain -p build --profile perf.data"
        "lanefold explain lib.rs --format json"
        "lanefold explain loop.ll --format dot | dot -Tsvg > dependences.svg"
    ))]
    Explain(explain::Args),

    /// Write one HTML page that ranks the loops, with their source and advice
    #[command(after_help = examples!(
        "lanefold report filter.c -o report.html"
        "lanefold report -p build --profile perf.data -o report.html"
    ))]
    Report(report::Args),

    /// Check in the interpreter that a transform keeps the meaning of each function
    #[command(after_help = examples!(
        "lanefold check loop.ll --vf 8 --uf 3 --tail fold"
        "lanefold check loop.ll --against from-llvm.ll"
        "lanefold check loop.ll --passes speculate-phis"
        "\nExits with 0 on a pass, 1 on a difference, 2 on bad input and 3 when inconclusive."
    ))]
    Check(check::Args),

    /// Run one function in the interpreter
    #[command(after_help = examples!(
        "lanefold run delta.ll --function delta '[0,0,0]' '[5,7,4]' 0 3"
        "lanefold run scale.c '[0,0]' '[1.5,4]' -2.0 2 --blocks"
    ))]
    Run(run::Args),

    /// Vectorize and check random loops
    #[command(after_help = examples!(
        "lanefold fuzz --cases 100000 --seed 7"
        "\nExits with 0 on a pass, 1 on a difference, 2 on bad input and 3 when inconclusive."
    ))]
    Fuzz(fuzz::Args),

    /// Run scalar passes by themselves
    #[command(after_help = examples!(
        "lanefold opt --list"
        "lanefold opt --passes rematerialize,sink-operands --target neon in.ll -o out.ll"
    ))]
    Opt(opt::Args),

    /// Time a function as scalar code, clang's code and lanefold's code
    #[command(after_help = examples!(
        "lanefold bench saxpy.c"
        "lanefold bench gray.c --function gray --n 500 --size 'rgb=3*n'"
        "lanefold bench saxpy.c --sweep"
    ))]
    Bench(bench::Args),

    /// Time this machine's instructions, and write a processor file
    #[command(after_help = examples!(
        "lanefold calibrate -o mine.toml"
        "LANEFOLD_FLAGS='--target-file mine.toml' lanefold cc -O2 -march=native -c filter.c"
    ))]
    Calibrate(calibrate::Args),

    /// Stand in for clang, with lanefold in place of LLVM's loop vectorizer
    #[command(after_help = examples!(
        "make CC='lanefold cc'"
        "CC='lanefold cc' CXX='lanefold c++' cmake -B build"
        "LANEFOLD_FLAGS='--vf 8' lanefold cc -O2 -Rpass=loop-vectorize -c filter.c"
    ))]
    Cc(cc::Args),

    /// Stand in for clang++, with lanefold in place of LLVM's loop vectorizer
    #[command(name = "c++", after_help = examples!("make CXX='lanefold c++'"))]
    Cxx(cc::Args),

    /// Print a completion script for a shell
    #[command(after_help = examples!(
        "source <(lanefold completions bash)"
        "lanefold completions fish > ~/.config/fish/completions/lanefold.fish"
    ))]
    Completions {
        /// The shell
        shell: Shell,
    },
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Status> {
    // Clap never sees a compiler's arguments: it would take `--help` and `--` for its own.
    let command = match &args[..] {
        [_, flag, name, rest @ ..] if flag == "--from-cargo" => return cargo::run(name, rest),
        [_, name, rest @ ..] if name == "cc" => Command::Cc(cc::Args { clang_args: rest.to_vec() }),
        [_, name, rest @ ..] if name == "c++" => Command::Cxx(cc::Args { clang_args: rest.to_vec() }),
        _ => Command::parse_from(args),
    };
    match command {
        Command::Vectorize(args) => vectorize::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Report(args) => report::run(args),
        Command::Check(args) => check::run(args),
        Command::Run(args) => run::run(args),
        Command::Fuzz(args) => fuzz::run(args),
        Command::Opt(args) => opt::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Cc(args) => cc::run(Language::C, args),
        Command::Cxx(args) => cc::run(Language::Cxx, args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "lanefold", &mut script);
            output::write(None, &script)?;
            Ok(Status::Success)
        }
    }
}
