//! The text about a whole survey: its first loops in full, and then a line for each.

use annotate_snippets::renderer::{DEFAULT_ADDITION_STYLE, DEFAULT_EMPHASIS_STYLE, DEFAULT_WARNING_STYLE};
use itertools::Itertools;

use super::{advice, title, verdict};
use crate::project::{Group, Loop, Standing, Survey, count};

/// The most copies that are named under one diagnostic.
const MAX_COPIES: usize = 4;
/// A longer name in the table shifts its own row, and no other.
const MAX_COLUMN: usize = 48;

/// Every loop in full. `diagnostics` has those of each of the survey's loops.
pub(super) fn in_full(survey: &Survey, diagnostics: &[String]) -> String {
    let loops = survey.groups.iter().map(|group| copies(survey, group, diagnostics, usize::MAX)).join("");
    format!("{loops}{}\n", survey.tally())
}

/// The first `limit` loops of the ranking in full, and then the ranking.
pub(super) fn ranked(survey: &Survey, diagnostics: &[String], limit: usize) -> String {
    let bold = DEFAULT_EMPHASIS_STYLE;
    let sampled = survey.groups.iter().take_while(|group| group.heat.share > 0.0).count();
    let listed = if sampled > 0 { &survey.groups[..sampled] } else { &survey.groups };
    let mut text = String::new();
    for (group, rank) in listed.iter().take(limit).zip(1..) {
        let first = &survey.loops[group.first()];
        let time =
            if group.heat.share > 0.0 { format!("{} of the time: ", group.heat) } else { String::new() };
        let (place, function) = (place(first), &first.site.function);
        text += &format!("{bold}#{rank} {time}{place} in `{function}`: {}{bold:#}\n", survey.verdict(group));
        // The diagnostics may be long, and end in the advice.
        match first.advice.first() {
            Some((_, advice)) => text += &format!("Try first: {advice}\n"),
            None if group.standing == Standing::Scalar => text += &format!("{}\n", advice::NONE),
            None => {}
        }
        text += &copies(survey, group, diagnostics, 1);
    }
    text += &table(survey, listed);
    if listed.len() < survey.groups.len() {
        text += &format!("and {} without a sample\n", count(survey.groups.len() - listed.len(), "loop"));
    }
    if listed.len() > limit {
        text += "For any of these in full, pass `--function NAME` or a larger `--top`.\n";
    }
    if sampled > 0 {
        let kinds = [
            (Standing::Scalar, "loops that stay scalar"),
            (Standing::Vectorized, "vectorized loops"),
            (Standing::AlreadyVector, "loops that are vector code already"),
        ];
        let times = kinds.into_iter().map(|(standing, kind)| (survey.time(standing), kind));
        let mut parts =
            times.filter(|(time, _)| time.share > 0.0).map(|(time, kind)| format!("{time} in {kind}"));
        text += &format!("Time: {}.\n", parts.join(", "));
    }
    format!("{text}{}\n", survey.tally())
}

fn place(each: &Loop) -> String {
    format!("{}:{}", each.site.file_name, each.site.line)
}

/// The diagnostics of the first copy of at most `limit` kinds, and the names of the other copies.
fn copies(survey: &Survey, group: &Group, diagnostics: &[String], limit: usize) -> String {
    let kind = |&index: &usize| {
        let Loop { report, advice, .. } = &survey.loops[index];
        let codes = report.reasons.iter().map(|reason| reason.code).collect_vec();
        (verdict(report), codes, advice.len())
    };
    let kinds = group.copies.iter().copied().into_group_map_by(kind);
    let mut text = String::new();
    for (position, kind) in group.copies.iter().map(kind).unique().enumerate() {
        let (mut others, mut heading) =
            (&kinds[&kind][..], format!("Copies with another verdict ({}):", kind.0));
        if position < limit {
            text += &diagnostics[others[0]];
            (others, heading) = (&others[1..], "The same holds for its copies:".to_owned());
        }
        if others.is_empty() {
            continue;
        }
        text += &format!("{heading}\n");
        for &index in others.iter().take(MAX_COPIES) {
            text += &format!("  {}\n", title(&survey.loops[index].report));
        }
        if others.len() > MAX_COPIES {
            text += &format!("  and {} more\n", others.len() - MAX_COPIES);
        }
        text += "\n";
    }
    text
}

fn table(survey: &Survey, groups: &[Group]) -> String {
    let firsts = || groups.iter().map(|group| &survey.loops[group.first()]);
    let width = |cell: fn(&Loop) -> String| {
        firsts().map(|each| cell(each).chars().count()).max().unwrap_or(0).min(MAX_COLUMN)
    };
    let (places, functions) = (width(place), width(|each| each.site.function.clone()));
    let (ranks, times) = (groups.len().to_string().len(), if survey.shares.is_some() { 8 } else { 0 });
    let mut text = String::new();
    for ((group, first), rank) in groups.iter().zip(firsts()).zip(1..) {
        let style =
            if group.standing == Standing::Scalar { DEFAULT_WARNING_STYLE } else { DEFAULT_ADDITION_STYLE };
        let codes = first.report.reasons.iter().map(|reason| reason.code).unique().join(", ");
        let why = if codes.is_empty() || group.standing != Standing::Scalar {
            String::new()
        } else {
            format!(": {codes}")
        };
        let gain = first.best_gain();
        let advice = if gain > 0.0 { format!("; a change would gain {gain:.1}x") } else { String::new() };
        text += &format!(
            "{rank:>ranks$}{:>times$}  {:places$}  {:functions$}  {style}{}{style:#}{why}{advice}\n",
            group.heat,
            place(first),
            first.site.function,
            survey.verdict(group),
        );
    }
    text
}
