//! `lanefold report`: one HTML page about every loop of a module.
//!
//! The page has no script and fetches nothing. Text from the input reaches it only through [`escape`].

mod chart;
mod graph;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use lanefold::{Detail, LoopReport, Report};

use crate::diff::{self, Line};
use crate::error::{Result, Status};
use crate::explain::{self, Sources, with_pieces};
use crate::input::{Input, Source};
use crate::options::Options;
use crate::output;
use crate::project::Project;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    settings: Settings,
}

/// All that steers a page, apart from what it is about.
#[derive(clap::Args)]
pub(crate) struct Settings {
    /// Where to write the page [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) options: Options,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    run_on(&Project::of_source(args.source), &args.settings)
}

pub(crate) fn run_on(project: &Project, settings: &Settings) -> Result<Status> {
    let mut body = String::new();
    for unit in &project.units {
        let mut input = unit.load(&settings.options)?;
        let report = settings.options.advising().vectorize(&mut input, Detail::Trace)?;
        body += &module(&input, &report);
    }
    output::write(settings.output.as_deref(), page(&project.title, &body).as_bytes())?;
    Ok(Status::Success)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn module(input: &Input, report: &Report) -> String {
    let sources = Sources::new(input, report);
    let definitions = definitions(input);
    let mut sections = String::new();
    // Loops of one function share its output, which follows the last of them.
    for (function, loops) in &report.loops.iter().enumerate().chunk_by(|(_, each)| &each.function) {
        sections.extend(loops.map(|(index, each)| section(index, each, &sources)));
        let definition = escape(definitions.get(function).map_or("", String::as_str));
        sections += &format!(
            "<section class=\"output\"><details><summary>Output IR of <code>{}</code></summary>\
             <pre>{definition}</pre></details></section>\n",
            escape(function)
        );
    }
    format!("<p>{}.</p>\n{}\n{sections}", explain::tally(report), overview(report, &sources))
}

fn page(name: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>lanefold: {name}</title>\n<style>\n{style}</style></head>\n\
         <body><h1>{name}</h1>{body}</body></html>\n",
        name = escape(name),
        style = include_str!("report/style.css"),
    )
}

/// The printed text of each function, by name.
fn definitions(input: &Input) -> BTreeMap<String, String> {
    let printed = input.module.print();
    let printed = String::from_utf8_lossy(&printed);
    let mut lines = printed.trim_start_matches('\u{feff}').lines();
    let opens = |line: &&str| line.split_whitespace().next() == Some("define");
    let closes = |line: &str| line.split(';').next().is_some_and(|code| code.trim() == "}");
    let texts = std::iter::from_fn(|| {
        let first = lines.find(opens)?;
        Some(std::iter::once(first).chain(&mut lines).take_while_inclusive(|line| !closes(line)).join("\n"))
    });
    input.module.functions().map(|function| input.function_name(function)).zip(texts).collect()
}

fn badge(report: &LoopReport) -> String {
    let class = if report.is_vectorized() { "vectorized" } else { "scalar" };
    format!("<span class=\"badge {class}\">{}</span>", escape(&explain::verdict(report)))
}

fn overview(report: &Report, sources: &Sources) -> String {
    let mut rows = report.loops.iter().enumerate().map(|(index, each)| {
        let view = sources.view(each);
        let place =
            view.line(&each.place).map(|line| format!("{}:{line}", view.text.name())).unwrap_or_default();
        let gain =
            explain::chosen_shape(each).zip(each.scalar_cost).map(|(shape, scalar)| scalar / shape.cost);
        let remark = match gain.filter(|gain| gain.is_finite() && each.pieces().is_empty()) {
            Some(gain) => format!("an estimated {gain:.1}× the scalar speed"),
            None => each.reasons.iter().map(|reason| reason.code).unique().join(", "),
        };
        format!(
            "<tr><td><code>{}</code></td><td><a href=\"#loop-{index}\"><code>%{}</code></a></td>\
             <td>{}</td><td>{}</td><td>{remark}</td></tr>",
            escape(&each.function),
            escape(&each.header),
            escape(&place),
            badge(each),
        )
    });
    let head = "<tr><th>Function</th><th>Loop</th><th>Where</th><th>Verdict</th><th>Why</th></tr>";
    format!("<table>{head}\n{}</table>", rows.join("\n"))
}

fn section(index: usize, report: &LoopReport, sources: &Sources) -> String {
    let explanation = anstream::adapter::strip_str(&explain::describe(report, sources)).to_string();
    let mut html = format!(
        "<section id=\"loop-{index}\"><h2><code>%{}</code> in <code>{}</code> {}</h2>\n\
         <h3>Source</h3>{}\n<h3>Explanation</h3><pre>{}</pre>\n",
        escape(&report.header),
        escape(&report.function),
        badge(report),
        source(report, sources),
        escape(explanation.trim_end()),
    );
    for (piece, each) in with_pieces(report).enumerate() {
        let of = if piece == 0 { String::new() } else { format!(" of piece {piece}") };
        let parts = [
            ("Dependence graph", each.graph.as_ref().map(graph::draw)),
            ("Outline", each.outline.as_ref().map(|outline| format!("<pre>{}</pre>", escape(&outline.text)))),
            ("Cost", chart::draw(each)),
            ("Plan", plans(each)),
        ];
        html.extend(
            parts.into_iter().filter_map(|(title, part)| Some(format!("<h3>{title}{of}</h3>{}\n", part?))),
        );
    }
    html + "</section>\n"
}

/// The lines around a loop, with those that the explanation mentions highlighted.
fn source(report: &LoopReport, sources: &Sources) -> String {
    /// How far from the loop's own line a mentioned line may be, and still widen the excerpt.
    const REACH: usize = 100;
    let view = sources.view(report);
    let Some(home) = view.line(&report.place) else {
        return "<p>This loop has no text of its own.</p>".to_owned();
    };
    let phis = report.phis.iter().flat_map(|phi| phi.previous.iter().chain(&phi.sunk).chain([&phi.place]));
    let places = report.reasons.iter().flat_map(|reason| &reason.places).chain(phis);
    let mentioned = places.filter_map(|place| view.line(place)).filter(|line| line.abs_diff(home) <= REACH);
    let mentioned = mentioned.chain([home]).sorted().dedup().collect_vec();
    let body = if view.is_ir() { report.graph.as_ref().map_or(0, |graph| graph.nodes.len()) } else { 0 };
    let first = mentioned[0].saturating_sub(2);
    let last = mentioned[mentioned.len() - 1].max(mentioned[0] + body.min(REACH)) + 4;
    let mut lines = view.text.lines(first..=last).map(|(number, text)| {
        let class = if mentioned.contains(&number) { "line mentioned" } else { "line" };
        format!("<span class=\"{class}\"><span class=\"number\">{number}</span>{}</span>", escape(text))
    });
    format!("<pre class=\"source\">{}</pre>", lines.join(""))
}

/// The finished plan, and what each pass changed on the way to it.
fn plans(report: &LoopReport) -> Option<String> {
    let (first, last) = (report.plans.first()?, report.plans.last()?);
    let fold = |state: &str, summary: &str, body: &str| {
        format!("<details{state}><summary>{summary}</summary><pre>{body}</pre></details>\n")
    };
    let mut html = fold("", &escape(&first.pass), &escape(&first.text));
    for (before, after) in report.plans.iter().tuple_windows() {
        let changes = diff::changes(&before.text, &after.text);
        let mut lines = changes.iter().map(|line| match line {
            Line::Kept(text) => format!("<span class=\"line\"> {}</span>", escape(text)),
            Line::Removed(text) => format!("<del class=\"line\">-{}</del>", escape(text)),
            Line::Added(text) => format!("<ins class=\"line\">+{}</ins>", escape(text)),
            Line::Gap => "<span class=\"line\">⋮</span>".to_owned(),
        });
        html += &match changes.is_empty() {
            true => format!("<p class=\"idle\">{}: no change</p>\n", escape(&after.pass)),
            false => fold("", &escape(&after.pass), &lines.join("")),
        };
    }
    Some(html + &fold(" open", "The finished plan, with costs", &escape(&last.text_with_costs)))
}
