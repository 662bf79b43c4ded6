//! All that is known of one loop: why it is as it is, what to try, its lines, its assembly, and the vectorizer's work.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;
use lanefold::{LoopReport, Place};

use super::assembly::Assemblies;
use super::html::{badge, class, escape, fold, heat_bar, line_numbers, sentence};
use super::{Page, internals, listing};
use crate::error::Result;
use crate::excerpt::SourceText;
use crate::explain::{Sources, advice, with_pieces};
use crate::project::{Group, Loop, Standing};
use crate::{names, output};

/// The most lines of a loop's body that a card shows.
const MAX_BODY: usize = 32;
/// The most lines that it names for one reason.
const MAX_MENTIONED: usize = 6;
/// The most copies that it lists.
const MAX_COPIES: usize = 50;

/// The cards of the featured loops.
pub(super) fn all(page: &Page<'_>, threads: usize) -> Result<String> {
    let by_unit = page.featured.iter().copied().into_group_map_by(|&index| page.get(index).1.unit);
    let units = by_unit.keys().copied().sorted().collect_vec();
    let made = page
        .project
        .in_parallel("Illustrating", &units, threads, |unit| Ok(of_unit(page, &by_unit[&unit])))?;
    let mut bodies = BTreeMap::new();
    for (unit, made) in units.into_iter().zip(made) {
        match made {
            Ok(made) => bodies.extend(made),
            Err(error) => output::warn(format!(
                "the page lacks the details of `{}`: {error}",
                page.project.units[unit].name
            )),
        }
    }
    if page.featured.is_empty() {
        return Ok(String::new());
    }
    let rest = match page.featured.len() < page.survey.groups.len() {
        true => " <small>for more of them, pass <code>--top</code> or <code>--function</code></small>",
        false => "",
    };
    let cards =
        page.featured.iter().map(|index| card(page, *index, bodies.get(index).map_or("", String::as_str)));
    Ok(format!("<section><h2>Loop by loop{rest}</h2>\n{}</section>\n", cards.format("")))
}

/// The body of the card of each of `featured`, which are all of one unit.
fn of_unit(page: &Page<'_>, featured: &[usize]) -> Result<Vec<(usize, String)>> {
    let wanted = featured.iter().map(|&index| page.get(index).0.first()).collect_vec();
    let unit = page.project.revisit(page.survey, &wanted)?;
    let assemblies = Assemblies::of(&unit);
    let mut definitions = internals::definitions(&unit.vector);
    let mut bodies = Vec::new();
    for &index in featured {
        let (group, first) = page.get(index);
        let (report, origins) = &unit.loops[&group.first()];
        // The loops of one function share its output, which is large, so only the first has it.
        let output = definitions.remove(&report.function);
        let parts = [
            findings(first, report, &unit.sources),
            excerpt(page, first, report, &unit.sources),
            "<div class=\"folds\">".to_owned(),
            assemblies.beside(report, origins),
            copies(page, group),
            internals::folds(report, &unit.sources, output.as_deref()),
            "</div>".to_owned(),
        ];
        bodies.push((index, parts.concat()));
    }
    Ok(bodies)
}

fn card(page: &Page<'_>, index: usize, body: &str) -> String {
    let (group, first) = page.get(index);
    let host = names::short(&first.report.function);
    let mut facts = vec![format!("For {}", escape(&first.target))];
    if host != first.site.function {
        facts.push(format!("compiled into <code>{}</code>", escape(&host)));
    }
    format!(
        "<article id=\"loop-{index}\" class=\"{}\"><header><h3><code>{}</code> <span>{}</span></h3>{}{}</header>\
         <p class=\"facts\">{}</p>\n{body}</article>\n",
        class(group.standing),
        escape(&first.site.function),
        page.place(index),
        badge(group.standing, &page.survey.verdict(group)),
        heat_bar(group.heat, page.hottest),
        facts.join(" · "),
    )
}

/// The lines of some places, in the text that shows their loop.
fn lines_of<'a>(
    places: impl IntoIterator<Item = &'a Place>,
    report: &LoopReport,
    sources: &Sources,
) -> Vec<usize> {
    let view = sources.view(report);
    places.into_iter().filter_map(|place| view.line(place)).unique().take(MAX_MENTIONED).sorted().collect()
}

/// The reasons or the gain, and then the advice.
fn findings(each: &Loop, report: &LoopReport, sources: &Sources) -> String {
    let mut html = String::new();
    if each.standing == Standing::Scalar {
        for reasons in report.reasons.chunk_by(|a, b| a.message == b.message) {
            let lines = lines_of(reasons.iter().flat_map(|it| &it.places), report, sources);
            let at = if lines.is_empty() { String::new() } else { line_numbers(&lines) + " · " };
            html +=
                &format!("<p>{} <small>{at}{}</small></p>\n", sentence(&reasons[0].message), reasons[0].code);
        }
    }
    if each.standing == Standing::Scalar && each.advice.is_empty() {
        html += &format!("<p class=\"idle\">{}</p>\n", advice::NONE);
    }
    html.extend(advice::speedup(report).map(|text| format!("<p>{}</p>\n", sentence(&text))));
    html.extend(each.advice.iter().map(|(_, text)| format!("<p class=\"advice\">{}</p>\n", sentence(text))));
    html
}

/// The loop's lines, and any others that a reason names, which are highlighted.
fn excerpt(page: &Page<'_>, each: &Loop, report: &LoopReport, sources: &Sources) -> String {
    let view = sources.view(report);
    let Some(home) = view.line(&report.place) else { return String::new() };
    let mut marks = if view.is_ir() { BTreeMap::new() } else { listing::heat_marks(page, &each.site.file) };
    let mut ranges =
        vec![if view.is_ir() { block(view.text, report, home) } else { statement(view.text, home) }];
    for reason in report.reasons.iter().filter(|_| each.standing == Standing::Scalar) {
        for line in lines_of(&reason.places, report, sources) {
            marks.entry(line).or_default().is_mentioned = true;
            ranges.push(line..=line);
        }
    }
    listing::table(view.text, &listing::merged(ranges.into_iter()), &marks)
}

/// The lines of a loop in the IR, from the label before its first instruction.
fn block(text: &SourceText, report: &LoopReport, first: usize) -> RangeInclusive<usize> {
    let size = with_pieces(report).find_map(|each| each.graph.as_ref()).map_or(0, |graph| graph.nodes.len());
    // The graph leaves out the instructions that do no work, so the loop has at least that many lines.
    let mut rest = text.lines(first + size.saturating_sub(1)..=first + MAX_BODY);
    let last = rest.find(|(_, line)| line.trim_start().starts_with("br ") || *line == "}");
    first.saturating_sub(1)..=last.map_or(first + MAX_BODY, |(number, _)| number)
}

/// The lines of the statement that starts on a line, going by their indentation.
fn statement(text: &SourceText, first: usize) -> RangeInclusive<usize> {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text.lines(first..=first + MAX_BODY);
    let depth = lines.next().map_or(0, |(_, line)| indentation(line));
    let mut last = first;
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let code = line.trim_start();
        if indentation(line) > depth || code.starts_with('{') || code.ends_with(':') {
            last = number;
            continue;
        }
        if indentation(line) == depth && code.starts_with(['}', ')']) {
            last = number;
        }
        break;
    }
    first..=last
}

fn copies(page: &Page<'_>, group: &Group) -> String {
    if group.copies.len() == 1 {
        return String::new();
    }
    let mut rows = group.copies.iter().take(MAX_COPIES).map(|&index| {
        let copy = &page.survey.loops[index];
        format!(
            "<tr><td>{}<td><code>{}</code><td>{}</tr>",
            heat_bar(copy.heat, page.hottest),
            escape(&names::demangle(&copy.report.function)),
            badge(copy.standing, &copy.verdict()),
        )
    });
    let shown = if group.copies.len() > MAX_COPIES { format!("{MAX_COPIES} of its ") } else { String::new() };
    fold(
        &format!("{shown}{} copies", group.copies.len()),
        &format!("<table class=\"copies\">{}</table>", rows.join("\n")),
    )
}
