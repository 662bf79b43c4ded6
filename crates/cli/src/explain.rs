//! `lanefold explain`: what became of each loop, for people, for programs and as a picture.

pub(crate) mod advice;
mod dot;
mod json;
mod sources;
mod text;

use itertools::Itertools;
use lanefold::{Candidate, Detail, LoopReport, Outcome, Report};

pub(crate) use self::sources::Sources;
pub(crate) use self::text::describe;
use crate::error::{Result, Status};
use crate::input::Source;
use crate::options::Options;
use crate::project::{Project, Unit};
use crate::{names, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    settings: Settings,
}

/// All that steers an explanation, apart from what is explained.
#[derive(clap::Args)]
pub(crate) struct Settings {
    /// How to print the explanation
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    pub(crate) options: Options,
}

#[derive(clap::ValueEnum, Clone, Copy, Default)]
enum Format {
    /// Diagnostics on the source
    #[default]
    Text,
    /// One object, for programs
    Json,
    /// Graphviz: one picture, with a dependence graph for each loop
    Dot,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    run_on(&Project::of_source(args.source), &args.settings)
}

pub(crate) fn run_on(project: &Project, settings: &Settings) -> Result<Status> {
    project.units.iter().try_for_each(|unit| explain(unit, settings))?;
    Ok(Status::Success)
}

fn explain(unit: &Unit, settings: &Settings) -> Result<()> {
    let mut input = unit.load(&settings.options)?;
    let report = settings.options.advising().vectorize(&mut input, Detail::Explanations)?;
    match settings.format {
        Format::Text => {
            let sources = Sources::new(&input, &report);
            let loops = report.loops.iter().map(|each| describe(each, &sources)).join("");
            output::print(&format!("{loops}{}\n", tally(&report)))?;
        }
        Format::Json => {
            output::write(None, json::render(&report, &Sources::new(&input, &report)).as_bytes())?
        }
        Format::Dot => {
            let graphs = report.loops.iter().flat_map(dot::graphs).collect_vec();
            output::write(None, crate::dot::combine(&graphs).as_bytes())?
        }
    }
    Ok(())
}

/// A loop, followed by the loops that it was turned into.
pub(crate) fn with_pieces(report: &LoopReport) -> impl Iterator<Item = &LoopReport> {
    let mut pending = vec![report];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(next.pieces().iter().rev());
        Some(next)
    })
}

/// The shape of a loop's vector code, or of its first piece that has any.
pub(crate) fn chosen_shape(report: &LoopReport) -> Option<Candidate> {
    with_pieces(report)
        .find_map(|each| if let Outcome::Vectorized(shape) = each.outcome { Some(shape) } else { None })
}

pub(crate) fn title(report: &LoopReport) -> String {
    format!("loop %{} of `{}`", report.header, names::demangle(&report.function))
}

pub(crate) fn verdict(report: &LoopReport) -> String {
    match &report.outcome {
        Outcome::Vectorized(chosen) => format!("vectorized with {}", shape(chosen)),
        _ if report.is_vectorized() => advice::rewritten(report),
        _ => "stays scalar".to_owned(),
    }
}

pub(crate) fn shape(candidate: &Candidate) -> String {
    format!(
        "VF {}, UF {}{}",
        candidate.vf,
        candidate.uf,
        if candidate.folds_tail { ", tail folded" } else { "" }
    )
}

/// How many loops were vectorized. An outer loop counts only if it was, since few are candidates at all.
pub(crate) fn tally(report: &Report) -> String {
    let vectorized = report.loops.iter().filter(|each| each.is_vectorized()).count();
    match report.loops.iter().filter(|each| each.is_innermost || each.is_vectorized()).count() {
        1 => format!("{vectorized} of 1 loop vectorized"),
        loops => format!("{vectorized} of {loops} loops vectorized"),
    }
}

/// What limits a loop's throughput, in a word.
fn busiest_unit(parts: lanefold::vplan::CostParts) -> String {
    parts.busiest_unit.map_or("issue".to_owned(), |unit| format!("{unit:?}").to_lowercase())
}
