//! `lanefold explain`: what became of each loop, for people, for programs and as a picture.

pub(crate) mod advice;
mod dot;
mod json;
mod overview;
mod sources;
mod text;

use itertools::Itertools;
use lanefold::{Candidate, LoopReport, Outcome};

pub(crate) use self::sources::{Sources, path_of, read_source};
pub(crate) use self::text::describe;
use crate::error::{Result, Status};
use crate::options::Options;
use crate::project::{Focus, Inputs, Project};
use crate::{names, output};

/// How many loops of a ranking are explained in full, unless `--top` says.
const TOP: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,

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
    focus: Focus,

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

pub(crate) fn run(Args { inputs, mut settings }: Args) -> Result<Status> {
    run_on(&inputs.project(&mut settings.options)?, &settings)
}

pub(crate) fn run_on(project: &Project, Settings { format, focus, options }: &Settings) -> Result<Status> {
    let limit = focus.limit(project, TOP);
    match format {
        Format::Text => {
            let (survey, diagnostics) = project.survey(focus, options, describe)?;
            output::print(&match limit {
                Some(limit) => overview::ranked(&survey, &diagnostics, limit),
                None => overview::in_full(&survey, &diagnostics),
            })?;
        }
        Format::Json => {
            let (survey, loops) = project.survey(focus, options, json::a_loop)?;
            output::write(None, json::render(project, &survey, loops).as_bytes())?;
        }
        Format::Dot => {
            let (survey, graphs) = project.survey(focus, options, |each, _| dot::graphs(each))?;
            let graphs = match limit {
                Some(limit) => survey.groups.iter().take(limit).map(|it| graphs[it.first()].clone()).concat(),
                None => graphs.concat(),
            };
            output::write(None, crate::dot::combine(&graphs).as_bytes())?;
        }
    }
    Ok(Status::Success)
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

/// What limits a loop's throughput, in a word.
fn busiest_unit(parts: lanefold::vplan::CostParts) -> String {
    parts.busiest_unit.map_or("issue".to_owned(), |unit| format!("{unit:?}").to_lowercase())
}
