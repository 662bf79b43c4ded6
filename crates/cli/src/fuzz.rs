//! `lanefold fuzz`: random loops through the vectorizer and the checker, on every core.
//!
//! A case depends on the seed and its own number alone, so threads change nothing but the speed. Only counts
//! outlive a case, which keeps memory flat.

mod case;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use lanefold::ScalarPass;
use lanefold::check::generate::Features;
use lanefold::target::Processor;

use self::case::{Case, Finding};
use crate::check::VECTORIZER_ONLY;
use crate::error::{Error, Result, Status};
use crate::options::{self, Options};
use crate::{opt, output};

#[derive(clap::Args)]
#[command(mut_arg("function", |arg| arg.hide(true)))]
pub(crate) struct Args {
    /// The loops to generate
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    cases: u64,

    /// The seed that decides them
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// What the loops may contain [default: everything]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', value_parser = feature_names(), hide_possible_values = true)]
    features: Vec<Features>,

    /// Fuzz these scalar passes, and not the vectorizer
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', value_parser = opt::pass_names())]
    #[arg(conflicts_with_all = VECTORIZER_ONLY)]
    passes: Vec<ScalarPass>,

    /// The inputs to compare for each loop
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    inputs: u32,

    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    max_failures: u64,

    /// The folder for the shrunk failures
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,

    #[command(flatten)]
    options: Options,

    /// What `--target-file` holds, read once for all cases.
    #[arg(skip)]
    processor: Option<Processor>,
}

fn feature_names() -> impl TypedValueParser<Value = Features> {
    let names = Features::all().iter_names().map(|(name, _)| name.to_lowercase().replace('_', "-"));
    PossibleValuesParser::new(names)
        .try_map(|name| Features::from_name(&name.to_uppercase().replace('-', "_")).ok_or("no such feature"))
}

#[derive(Default)]
struct Counts {
    next_case: AtomicU64,
    transformed: AtomicU64,
    refused: AtomicU64,
    discarded: AtomicU64,
    wrong: AtomicU64,
}

pub(crate) fn run(mut args: Args) -> Result<Status> {
    if args.options.function.is_some() {
        return Err(Error::usage("`--function` means nothing to `fuzz`, which writes its own"));
    }
    if !args.output.is_dir() {
        return Err(Error::usage(format!("`{}` is not a folder", args.output.display())));
    }
    args.processor = args.options.processor()?;
    // Options that no module could satisfy are bad usage, and not a finding.
    args.options.vectorizer_with(args.processor.clone())?.run(&mut Default::default())?;

    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left");
    let progress =
        ProgressBar::new(args.cases).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (counts, started) = (Counts::default(), Instant::now());
    let (sender, failures) = mpsc::channel();
    case::record_panics();
    let saved = std::thread::scope(|scope| {
        for _ in 0..options::thread_count(args.options.threads) {
            let (sender, args, counts, progress) = (sender.clone(), &args, &counts, &progress);
            scope.spawn(move || work(args, counts, progress, &sender));
        }
        drop(sender);
        failures.into_iter().try_for_each(|(number, text)| progress.suspend(|| save(&args, number, &text)))
    });
    progress.finish_and_clear();
    saved?;

    let [transformed, refused, discarded, wrong] =
        [counts.transformed, counts.refused, counts.discarded, counts.wrong].map(AtomicU64::into_inner);
    let generated = transformed + refused + discarded + wrong;
    let seconds = started.elapsed().as_secs_f64();
    let verb = if args.passes.is_empty() { "vectorized" } else { "transformed" };
    output::eprint(&format!(
        "seed {}: {seconds:.1} s, {:.0} cases a second\n",
        args.seed,
        generated as f64 / seconds
    ));
    output::print(&format!(
        "{generated} generated, {transformed} {verb}, {refused} refused, {discarded} discarded, {wrong} wrong\n"
    ))?;
    Ok(match (wrong, transformed) {
        (0, 0) => Status::Inconclusive,
        (0, _) => Status::Success,
        _ => Status::Failure,
    })
}

/// Runs cases until none is left, and sends the number and the shrunk text of each failure.
fn work(args: &Args, counts: &Counts, progress: &ProgressBar, failures: &mpsc::Sender<(u64, String)>) {
    while counts.wrong.load(Relaxed) < args.max_failures {
        let number = counts.next_case.fetch_add(1, Relaxed);
        if number >= args.cases {
            return;
        }
        let case = Case::new(args, number);
        let finding = case.judge();
        let count = match finding {
            Finding::Transformed => &counts.transformed,
            Finding::Refused => &counts.refused,
            Finding::Discarded => &counts.discarded,
            Finding::Wrong(_) => &counts.wrong,
        };
        count.fetch_add(1, Relaxed);
        progress.inc(1);
        if let Finding::Wrong(why) = finding
            && failures.send((number, case.shrink(why))).is_err()
        {
            return;
        }
    }
}

fn save(args: &Args, number: u64, text: &str) -> Result<()> {
    let path = args.output.join(format!("fuzz-{}-{number}.ll", args.seed));
    output::write(Some(&path), text.as_bytes())?;
    let heading = text.lines().map_while(|line| line.strip_prefix("; ")).map(|line| format!("  {line}\n"));
    output::print(&format!(
        "case {number} is wrong; shrunk to {}\n{}",
        path.display(),
        heading.collect::<String>()
    ))
}
