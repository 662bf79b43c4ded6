//! The small pieces of markup that the parts of the page share.

use itertools::Itertools;

use crate::names;
use crate::project::{Heat, Standing};

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// IR, or a dump of the vectorizer's.
pub(super) fn code(text: &str) -> String {
    escape(&names::demangle_in(text, str::to_owned))
}

pub(super) fn pre(text: &str) -> String {
    format!("<pre>{}</pre>", code(text))
}

/// One of lanefold's messages, with what it has between backticks set as code.
pub(super) fn sentence(text: &str) -> String {
    let mut html = String::new();
    for (index, part) in text.split('`').enumerate() {
        html += &if index % 2 == 0 { escape(part) } else { format!("<code>{}</code>", escape(part)) };
    }
    if let Some(first) = html.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if html.ends_with('.') { html } else { html + "." }
}

/// `line 3` or `lines 3, 5`.
pub(super) fn line_numbers(lines: &[usize]) -> String {
    format!("line{}&nbsp;{}", if lines.len() == 1 { "" } else { "s" }, lines.iter().format(",&nbsp;"))
}

/// Markup that is shown on request. A browser does not lay it out before.
pub(super) fn fold(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>{body}</details>\n")
}

pub(super) fn class(standing: Standing) -> &'static str {
    match standing {
        Standing::Scalar => "scalar",
        Standing::Vectorized => "vectorized",
        Standing::AlreadyVector => "already",
    }
}

pub(super) fn badge(standing: Standing, text: &str) -> String {
    format!("<span class=\"badge {}\">{}</span>", class(standing), escape(text))
}

/// A share of the time, on a bar that `full` would fill.
pub(super) fn heat_bar(heat: Heat, full: f64) -> String {
    if heat.share == 0.0 {
        return String::new();
    }
    let fill = (100.0 * heat.share / full).min(100.0);
    format!("<span class=\"heat\" style=\"--fill:{fill:.0}%\">{}</span>", escape(&heat.to_string()))
}
