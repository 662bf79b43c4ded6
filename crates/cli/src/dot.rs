//! Graphviz's DOT language: quoting text, and making one picture of several graphs.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::Regex;

/// Text that Graphviz shows as it is between quotes. It would read `\N` as an escape, and `&lt;` as an entity.
pub(crate) fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n")
}

/// One graph with each of `graphs` in a box of its own. Graphviz would draw them as separate documents.
///
/// Each must have one statement to a line, and name its nodes and clusters by a word that ends in a number.
pub(crate) fn combine(graphs: &[String]) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w*\d\b").expect("the pattern is valid"));
    if let [only] = graphs {
        return only.clone();
    }
    let mut picture = String::from("digraph loops {\n");
    for (index, graph) in graphs.iter().enumerate() {
        picture += &format!("subgraph cluster_{index} {{\n");
        for line in graph.lines().skip(1) {
            let (ids, attributes) = line.split_at(line.find(['[', '"']).unwrap_or(line.len()));
            picture += &[&ID.replace_all(ids, format!("${{0}}_{index}")), attributes, "\n"].iter().join("");
        }
    }
    picture + "}\n"
}
