//! How the vectorizer came to its verdict on a loop: the graph, the outline, the costs and the plans.

use std::collections::BTreeMap;

use itertools::Itertools;
use lanefold::LoopReport;

use super::html::{code, fold, pre};
use super::{chart, graph};
use crate::diff::{self, Line};
use crate::explain::{self, Sources, with_pieces};
use crate::input::Input;

/// `output` is the IR of the loop's function after the run.
pub(super) fn folds(report: &LoopReport, sources: &Sources, output: Option<&str>) -> String {
    let explanation = anstream::adapter::strip_str(&explain::describe(report, sources)).to_string();
    let mut html = fold("Explanation", &pre(explanation.trim_end()));
    for (piece, each) in with_pieces(report).enumerate() {
        let of = if piece == 0 { String::new() } else { format!(" of piece {piece}") };
        let parts = [
            ("Dependence graph", each.graph.as_ref().map(graph::draw)),
            ("Outline", each.outline.as_ref().map(|outline| pre(&outline.text))),
            ("Cost", chart::draw(each)),
            ("Plan", plans(each)),
        ];
        html.extend(
            parts.into_iter().filter_map(|(title, part)| Some(fold(&format!("{title}{of}"), &part?))),
        );
    }
    html.extend(output.map(|text| fold("Output IR of the function", &pre(text))));
    html
}

/// The printed text of each function, by name.
pub(super) fn definitions(input: &Input) -> BTreeMap<String, String> {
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

/// What each pass changed in the plan, and then the finished plan.
fn plans(report: &LoopReport) -> Option<String> {
    let (first, last) = (report.plans.first()?, report.plans.last()?);
    let mut html = fold(&code(&first.pass), &pre(&first.text));
    for (before, after) in report.plans.iter().tuple_windows() {
        let changes = diff::changes(&before.text, &after.text);
        let mut lines = changes.iter().map(|line| match line {
            Line::Kept(text) => format!(" {}", code(text)),
            Line::Removed(text) => format!("<del>-{}</del>", code(text)),
            Line::Added(text) => format!("<ins>+{}</ins>", code(text)),
            Line::Gap => "⋮".to_owned(),
        });
        html += &match changes.is_empty() {
            true => format!("<p class=\"idle\">{}: no change</p>\n", code(&after.pass)),
            false => fold(&code(&after.pass), &format!("<pre>{}</pre>", lines.join("\n"))),
        };
    }
    Some(html + "<h4>The finished plan, with costs</h4>" + &pre(&last.text_with_costs))
}
