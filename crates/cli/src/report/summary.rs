//! The top of the page: the totals, what limits them, and a row for each loop.

use itertools::Itertools;

use super::Page;
use super::html::{badge, class, escape, fold, heat_bar, line_numbers, sentence};
use crate::explain::advice;
use crate::names;
use crate::project::{Heat, Loop, Standing, count};

/// The rows of a table that are shown at first.
const ROWS: usize = 20;
/// The kinds of reason that one row gives.
const REASONS: usize = 3;

/// Each standing, with its words after a number and its heading.
const STANDINGS: [(Standing, &str, &str); 3] = [
    (Standing::Scalar, "scalar", "Loops that stay scalar"),
    (Standing::Vectorized, "vectorized", "Vectorized loops"),
    (Standing::AlreadyVector, "vector code already", "Loops that are vector code already"),
];

pub(super) fn render(page: &Page<'_>) -> String {
    let survey = page.survey;
    let targets = survey.loops.iter().map(|it| &it.target).filter(|it| !it.is_empty()).unique();
    let targets = targets.map(|it| format!("<b>{}</b>", escape(it))).join(", ");
    let mut html = format!(
        "<header><h1>{}</h1><p>{} examined{}: {}.</p>{}</header>\n",
        escape(&page.project.title),
        count(survey.examined(), "file"),
        if targets.is_empty() { targets } else { format!(" for {targets}") },
        survey.tally(),
        totals(page),
    );
    let faults = survey.faults.iter().map(|fault| {
        let function = names::demangle(&fault.function);
        format!("A bug in lanefold left `{function}` as it was: {}", fault.message)
    });
    for note in survey.notes.iter().cloned().chain(faults) {
        html += &format!("<p class=\"note\">{}</p>\n", sentence(&note));
    }
    if !survey.skipped.is_empty() {
        let item = |(name, why): &(String, String)| {
            format!("<li><code>{}</code>: {}</li>", escape(name), escape(why))
        };
        let items = survey.skipped.iter().unique().map(item).collect_vec();
        let summary = format!("{} could not be examined.", count(items.len(), "file"));
        html +=
            &format!("<div class=\"note\">{}</div>", fold(&summary, &format!("<ul>{}</ul>", items.concat())));
    }
    for (standing, _, heading) in STANDINGS {
        html += &section(page, standing, heading);
    }
    html
}

/// A tile for each standing, and a bar of their shares: of the time if there is a profile, and else of the loops.
fn totals(page: &Page<'_>) -> String {
    let (mut tiles, mut bar) = (String::new(), String::new());
    let mut rest = 1.0;
    for (standing, words, _) in STANDINGS {
        let loops = page.survey.groups.iter().filter(|group| group.standing == standing).count();
        let (time, class) = (page.survey.time(standing), class(standing));
        if loops == 0 && time.share == 0.0 {
            continue;
        }
        let (figure, caption, share) = match page.hottest > 0.0 {
            true if time.share == 0.0 => ("0%".to_owned(), format!("of the time · {loops} {words}"), 0.0),
            true => (escape(&time.to_string()), format!("of the time · {loops} {words}"), time.share),
            false => (loops.to_string(), words.to_owned(), loops as f64 / page.survey.groups.len() as f64),
        };
        tiles +=
            &format!("<a class=\"tile {class}\" href=\"#{class}\"><b>{figure}</b><span>{caption}</span></a>");
        bar += &format!("<span class=\"{class}\" style=\"width:{:.1}%\"></span>", 100.0 * share);
        rest -= share;
    }
    let is_exact = !page.survey.loops.iter().any(|each| each.heat.is_bound);
    if page.hottest > 0.0 && is_exact && rest >= 0.001 {
        let rest = Heat { share: rest, is_bound: false };
        tiles += &format!(
            "<span class=\"tile\"><b>{rest}</b><span>of the time · outside these loops</span></span>"
        );
    }
    if tiles.is_empty() { tiles } else { format!("<nav>{tiles}</nav><div class=\"bar\">{bar}</div>") }
}

fn section(page: &Page<'_>, standing: Standing, heading: &str) -> String {
    let loops = page.survey.groups.iter().positions(|group| group.standing == standing).collect_vec();
    if loops.is_empty() {
        return String::new();
    }
    let is_timed = page.hottest > 0.0;
    let table = |loops: &[usize]| {
        format!(
            "<table class=\"loops\"><tr>{}<th class=\"loop\">Loop<th class=\"verdict\">Verdict<th>{}</tr>\n{}</table>",
            if is_timed { "<th class=\"time\">Time" } else { "" },
            if standing == Standing::Scalar { "Why, and what would change it" } else { "" },
            loops.iter().map(|&index| row(page, index)).join("\n"),
        )
    };
    let sampled = loops.iter().take_while(|&&index| page.get(index).0.heat.share > 0.0).count();
    let shown = match standing {
        _ if !page.is_ranked && loops.len() <= 5 * ROWS => loops.len(),
        Standing::Scalar if is_timed => sampled.min(ROWS),
        Standing::Scalar => ROWS,
        _ if is_timed => sampled.min(ROWS / 2),
        _ => ROWS / 2,
    };
    let (first, rest) = loops.split_at(shown.min(loops.len()));
    let order = match standing {
        _ if is_timed => " <small>hottest first</small>",
        Standing::Scalar if page.is_ranked => {
            " <small>largest gain first; <code>--profile</code> ranks them by time</small>"
        }
        _ => "",
    };
    let mut html = format!("<section id=\"{}\"><h2>{heading}{order}</h2>\n", class(standing));
    if !first.is_empty() {
        html += &table(first);
    }
    if !rest.is_empty() {
        let unsampled = if is_timed && shown == sampled { " without a sample" } else { "" };
        let noun = if first.is_empty() { "loop" } else { "more loop" };
        html += &fold(&format!("{}{unsampled}", count(rest.len(), noun)), &table(rest));
    }
    html + "</section>\n"
}

fn row(page: &Page<'_>, index: usize) -> String {
    let (group, first) = page.get(index);
    let time = if page.hottest > 0.0 {
        format!("<td>{}", heat_bar(group.heat, page.hottest))
    } else {
        String::new()
    };
    let copies = match group.copies.len() {
        1 => String::new(),
        all => match page.survey.alike(group) {
            alike if alike == all => format!("<small>{all} copies</small>"),
            alike => format!("<small>{alike} of {all} copies</small>"),
        },
    };
    format!(
        "<tr>{time}<td>{}<small>{}</small><td>{}{copies}<td>{}</tr>",
        page.to_card(index, format!("<code class=\"function\">{}</code>", escape(&first.site.function))),
        page.place(index),
        short_badge(first),
        gist(first),
    )
}

/// The verdict in a word or two.
pub(super) fn short_badge(each: &Loop) -> String {
    let text = match (each.standing, crate::explain::chosen_shape(&each.report)) {
        (Standing::Vectorized, Some(shape)) => format!("VF {} × UF {}", shape.vf, shape.uf),
        (Standing::Scalar, _) => "scalar".to_owned(),
        _ => "vector".to_owned(),
    };
    badge(each.standing, &text)
}

/// Why a loop is as it is, and the first thing to try.
pub(super) fn gist(each: &Loop) -> String {
    let mut html = match each.standing {
        Standing::Scalar => blockers(each),
        Standing::Vectorized => sentence(&advice::speedup(&each.report).unwrap_or_else(|| each.verdict())),
        Standing::AlreadyVector => "It works on vectors as it is written.".to_owned(),
    };
    html.extend(each.advice.first().map(|(_, text)| format!("<p class=\"advice\">{}</p>", sentence(text))));
    html
}

/// The first few kinds of reason, each with the lines that it names in the loop's own file.
fn blockers(each: &Loop) -> String {
    let file = each.report.place.location.as_ref().map(|at| &at.file);
    let kinds = each.report.reasons.iter().unique_by(|it| &it.message).collect_vec();
    let mut html = String::new();
    for reason in kinds.iter().take(REASONS) {
        let locations = reason.places.iter().filter_map(|place| place.location.as_ref());
        let lines = locations.filter(|at| Some(&at.file) == file && at.line > 0).map(|at| at.line as usize);
        let lines = lines.unique().take(3).sorted().collect_vec();
        html += &sentence(&reason.message);
        if !lines.is_empty() && lines != [each.site.line as usize] {
            html += &format!(" <span class=\"idle\">{}</span>", line_numbers(&lines));
        }
        html += "<br>";
    }
    if kinds.len() > REASONS {
        html += &format!("<span class=\"idle\">and {}</span>", count(kinds.len() - REASONS, "more reason"));
    }
    html
}
