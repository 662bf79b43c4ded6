//! A loop's report as diagnostics in the style of rustc: one for a vectorized loop, and one per blocker otherwise.

use annotate_snippets::{AnnotationKind, Group, Level};
use itertools::Itertools;
use lanefold::vplan::CostParts;
use lanefold::{Candidate, LoopReport, Outcome, PhiReport, Place, Reason, StrategyReport};

use super::sources::{Sources, View};
use super::{advice, busiest_unit, title, verdict, with_pieces};
use crate::excerpt::{self, Mark};
use crate::names;

/// The most instructions that one diagnostic lists. `--format json` has them all.
const MAX_LISTED: usize = 16;

/// The diagnostics of a loop and its pieces, in colour, each followed by an empty line.
pub(crate) fn describe(report: &LoopReport, sources: &Sources) -> String {
    let mut diagnostics = Vec::new();
    for (index, each) in with_pieces(report).enumerate() {
        let view = sources.view(each);
        let subject = if index == 0 { title(each) } else { format!("piece {index} of {}", title(report)) };
        let first = diagnostics.len();
        if each.is_vectorized() || each.reasons.is_empty() {
            let name = if each.is_vectorized() { "vectorized" } else { "scalar" };
            let heading = format!("{subject}: {}", verdict(each).trim_start_matches("vectorized with "));
            let group = Group::with_title(Level::NOTE.with_name(name).primary_title(heading));
            diagnostics.push(with_marks(group, view, mark(view, &each.place, AnnotationKind::Primary, None)));
        } else {
            diagnostics
                .extend(merged(&each.reasons).iter().map(|reason| blocker(each, &subject, reason, view)));
        }
        let notes = notes(each).into_iter().map(|note| Level::NOTE.message(note));
        let speedup = advice::speedup(each).filter(|_| index == 0).map(|text| Level::NOTE.message(text));
        diagnostics[first] = diagnostics[first].clone().elements(speedup).elements(notes);
        let last = diagnostics.len() - 1;
        let advice = sources.audience.advice(each).into_iter().map(|(_, text)| Level::HELP.message(text));
        diagnostics[last] = diagnostics[last].clone().elements(advice);
    }
    diagnostics.into_iter().map(|group| excerpt::render(&[group]) + "\n").collect()
}

/// The reasons, with one for each run of instructions that are each at fault in the same way.
fn merged(reasons: &[Reason]) -> Vec<Reason> {
    let are_alike =
        |a: &Reason, b: &Reason| a.message == b.message && a.places.len() == 1 && b.places.len() == 1;
    let mut merged = Vec::new();
    for run in reasons.chunk_by(are_alike) {
        let mut reason = run[0].clone();
        reason.places = run.iter().flat_map(|it| it.places.clone()).collect();
        merged.push(reason);
    }
    merged
}

fn blocker<'a>(report: &LoopReport, subject: &str, reason: &Reason, view: View<'a>) -> Group<'a> {
    let heading = format!("{subject}: {}", reason.message);
    let group = Group::with_title(Level::WARNING.with_name("scalar").primary_title(heading).id(reason.code));
    let is_numbered = reason.places.len() > 1;
    let places = reason.places.iter().take(MAX_LISTED).zip(1..);
    let located = places.filter_map(|(place, number)| Some((view.span(place)?, number))).collect_vec();
    // Several instructions often come from one spot in the source.
    let spots = located.iter().into_group_map_by(|(span, _)| span.clone());
    let mut marks = Vec::new();
    for span in located.iter().map(|(span, _)| span).unique() {
        let label =
            is_numbered.then(|| spots[span].iter().map(|(_, number)| format!("({number})")).join(" "));
        marks.push(Mark { kind: AnnotationKind::Primary, span: span.clone(), label });
    }
    if view.span(&report.place).is_some_and(|span| !spots.contains_key(&span)) {
        let kind = if marks.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context };
        marks.extend(mark(view, &report.place, kind, Some("this loop stays scalar")));
    }
    let mut group = with_marks(group, view, marks);
    let is_all_shown = view.is_ir() && located.len() == reason.places.len();
    if !is_all_shown && !reason.places.is_empty() {
        let places = reason.places.iter().zip(1..).map(|(place, number)| match is_numbered {
            true => format!("({number}) {}", names::demangle_in(&place.text, str::to_owned)),
            false => names::demangle_in(&place.text, str::to_owned),
        });
        group = group.element(Level::NOTE.message(list("in the IR:", places)));
    }
    group
}

fn mark(view: View<'_>, place: &Place, kind: AnnotationKind, label: Option<&str>) -> Option<Mark> {
    Some(Mark { kind, span: view.span(place)?, label: label.map(str::to_owned) })
}

fn with_marks<'a>(group: Group<'a>, view: View<'a>, marks: impl IntoIterator<Item = Mark>) -> Group<'a> {
    let marks = marks.into_iter().collect_vec();
    if marks.is_empty() { group } else { group.element(view.text.snippet(marks)) }
}

fn notes(report: &LoopReport) -> Vec<String> {
    let mut notes = report.notes.clone();
    // The phis of a loop that is illegal to vectorize would only distract from its blockers.
    if report.is_vectorized() || !report.candidates.is_empty() {
        notes.extend(report.phis.iter().take(MAX_LISTED).map(phi));
        if report.phis.len() > MAX_LISTED {
            notes.push(format!("and {} more phis", report.phis.len() - MAX_LISTED));
        }
    }
    if !report.checks.is_empty() && (report.is_vectorized() || !report.candidates.is_empty()) {
        notes.push(list("checked at run time:", report.checks.iter().cloned()));
    }
    if !report.candidates.is_empty() {
        notes.push(costs(report));
    }
    // Naming the only way to add two vectors would bury the rest.
    let chosen =
        report.strategies.iter().filter(|it| !["widen", "wide"].contains(&it.taken) || !it.costs.is_empty());
    let chosen = chosen.map(strategy).collect_vec();
    if !chosen.is_empty() {
        notes.push(list("strategies, with the loop's cycles under each that applies:", chosen.into_iter()));
    }
    notes.extend(report.cost_parts.map(cost_parts));
    notes
}

fn phi(phi: &PhiReport) -> String {
    let summary = format!("{}: {}", phi.place.name, phi.kind);
    match &phi.previous {
        None => summary,
        Some(previous) if phi.sunk.is_empty() => format!("{summary}, one iteration behind {}", previous.name),
        Some(previous) => list(
            &format!("{summary}, one iteration behind {0}; sunk after {0}:", previous.name),
            phi.sunk.iter().map(|place| place.text.clone()),
        ),
    }
}

fn strategy(strategy: &StrategyReport) -> String {
    let mut costs = strategy.costs.iter().map(|each| format!("{} {:.2}", each.name, each.cost));
    let taken = costs.next().unwrap_or(strategy.taken.to_owned());
    let others =
        if strategy.costs.is_empty() { String::new() } else { format!(", over {}", costs.format(", ")) };
    format!("{}\n    {taken}{others}", strategy.recipe)
}

fn cost_parts(parts: CostParts) -> String {
    let CostParts { throughput, carried_chain, set_up, code_size, .. } = parts;
    format!(
        "each iteration takes {throughput:.2} cycles of throughput ({}) and {carried_chain:.2} of carried latency;\n\
         the set-up takes {set_up:.0} cycles, and the code has {code_size:.0} micro-operations",
        busiest_unit(parts)
    )
}

fn list(heading: &str, items: impl Iterator<Item = String>) -> String {
    let mut items = items.collect_vec();
    let hidden = items.len().saturating_sub(MAX_LISTED);
    if hidden > 0 {
        items.truncate(MAX_LISTED);
        items.push(format!("and {hidden} more"));
    }
    format!("{heading}\n  {}", items.join("\n  "))
}

/// The candidates as a table, with a row per VF and tail mode, and a column per UF.
fn costs(report: &LoopReport) -> String {
    let chosen = if let Outcome::Vectorized(chosen) = report.outcome { Some(chosen) } else { None };
    let shape = |candidate: &Candidate| (candidate.vf, candidate.folds_tail, candidate.uf);
    let ufs = report.candidates.iter().map(|candidate| candidate.uf).sorted().dedup().collect_vec();
    let rows =
        report.candidates.iter().map(|candidate| (candidate.vf, candidate.folds_tail)).sorted().dedup();

    let scalar = report.scalar_cost.map(|cost| format!(", against {cost:.2} for the scalar loop"));
    let mut lines = vec![format!("estimated cycles per scalar iteration{}:", scalar.unwrap_or_default())];
    lines.push(format!("{:14}{}", "", ufs.iter().map(|uf| format!("{:>7} ", format!("UF {uf}"))).join("")));
    for (vf, folds_tail) in rows {
        let mut cells = ufs.iter().map(|&uf| {
            let is_here = |candidate: &Candidate| shape(candidate) == (vf, folds_tail, uf);
            let star = if chosen.as_ref().is_some_and(is_here) { '*' } else { ' ' };
            match report.candidates.iter().find(|candidate| is_here(candidate)) {
                Some(candidate) => format!("{:7.2}{star}", candidate.cost),
                None => format!("{:>7} ", "-"),
            }
        });
        let row = format!("VF {vf}{}", if folds_tail { " folded" } else { "" });
        lines.push(format!("  {row:12}{}", cells.join("")));
    }
    lines.iter().map(|line| line.trim_end()).join("\n")
}
