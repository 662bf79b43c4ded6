//! Plans as text and as Graphviz, in the vocabulary of LLVM's VPlan.
//!
//! The plan keeps a region as a pair of markers in a block. The dump draws it out as blocks, as readers expect.

mod layout;
mod recipes;

use std::fmt::{self, Write};

use itertools::Itertools;
use lanefold_ir::{Function, Module};
use lanefold_target::Target;
use rustc_hash::FxHashMap;

pub(crate) use self::recipes::mnemonic;

use self::layout::{Branch, Item, layout};
use crate::Plan;

/// A plan, ready to print.
#[derive(Clone, Copy, Debug)]
pub struct Dump<'a> {
    plan: &'a Plan,
    module: &'a Module,
    function: &'a Function,
    costs: Option<&'a Target>,
}

impl Plan {
    /// The plan as text. `function` is the one that it was built for.
    pub fn dump<'a>(&'a self, module: &'a Module, function: &'a Function) -> Dump<'a> {
        Dump { plan: self, module, function, costs: None }
    }
}

impl<'a> Dump<'a> {
    /// The same, with each recipe's cycles of throughput on a target beside it.
    pub fn with_costs(self, target: &'a Target) -> Dump<'a> {
        Dump { costs: Some(target), ..self }
    }

    /// The plan as a Graphviz graph, with a cluster for each region and its condition on each branch.
    pub fn dot(&self) -> String {
        let mut dot = format!(
            "digraph VPlan {{\n  graph [labelloc=t, fontname=monospace, label=\"{}\"]\n",
            quoted(&self.title())
        );
        dot.push_str("  node [shape=rect, fontname=monospace, fontsize=10]\n");
        dot.push_str("  edge [fontname=monospace, fontsize=10]\n");
        let (_, items) = layout(self);
        let mut nodes = FxHashMap::default();
        for (at, item) in items.iter().enumerate() {
            _ = match item {
                Item::Open(name) => writeln!(dot, "  subgraph cluster_{at} {{\n  label=\"{}\"", quoted(name)),
                Item::Close(_) => writeln!(dot, "  }}"),
                Item::Block { name, lines, .. } => {
                    nodes.insert(name, at);
                    let lines = lines.iter().map(|line| format!("  {}\\l", quoted(line))).join("");
                    writeln!(dot, "  b{at} [label=\"{}:\\l{lines}\"]", quoted(name))
                }
            };
        }
        let mut next_node = items.len();
        for (from, item) in items.iter().enumerate() {
            let Item::Block { targets, .. } = item else { continue };
            for Branch { to, when } in targets {
                // A block that the plan leaves for is the function's own.
                let node = *nodes.entry(to).or_insert_with(|| {
                    next_node += 1;
                    _ = writeln!(dot, "  b{next_node} [label=\"{}\", style=dashed]", quoted(to));
                    next_node
                });
                let label = match when {
                    Some(condition) => format!("label=\" if {}\"", quoted(condition)),
                    None if targets.len() > 1 => "label=\" else\"".to_owned(),
                    None => String::new(),
                };
                // Graphviz puts an edge's head below its tail, which would turn a loop upside down.
                _ = match node < from {
                    true => writeln!(dot, "  b{node} -> b{from} [dir=back {label}]"),
                    false if label.is_empty() => writeln!(dot, "  b{from} -> b{node}"),
                    false => writeln!(dot, "  b{from} -> b{node} [{label}]"),
                };
            }
        }
        dot + "}\n"
    }

    fn title(&self) -> String {
        let header = self.module.display_block(self.function, self.plan.frame().header);
        let shape = self
            .plan
            .main_loop()
            .map(|(_, region)| format!(" for VF={{{}}},UF={{{}}}", region.vf, region.uf));
        format!("{header} in @{}{}", String::from_utf8_lossy(self.function.name()), shape.unwrap_or_default())
    }
}

/// Text that is safe between the quotes of a DOT file.
pub(crate) fn quoted(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}

impl fmt::Display for Dump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (live_ins, items) = layout(self);
        writeln!(f, "VPlan '{}' {{", self.title())?;
        live_ins.iter().try_for_each(|live_in| writeln!(f, "Live-in {live_in}"))?;
        let mut indent = String::new();
        let mut is_first = live_ins.is_empty();
        let successors = |names: &[String]| {
            if names.is_empty() {
                "No successors".to_owned()
            } else {
                format!("Successor(s): {}", names.join(", "))
            }
        };
        for item in &items {
            if !std::mem::replace(&mut is_first, matches!(item, Item::Open(_)))
                && !matches!(item, Item::Close(_))
            {
                writeln!(f)?;
            }
            match item {
                Item::Open(name) => {
                    writeln!(f, "{indent}{name}: {{")?;
                    indent.push_str("  ");
                }
                Item::Close(next) => {
                    indent.truncate(indent.len().saturating_sub(2));
                    writeln!(f, "{indent}}}\n{indent}{}", successors(next))?;
                }
                Item::Block { name, lines, successors: next, .. } => {
                    writeln!(f, "{indent}{name}:")?;
                    lines.iter().try_for_each(|line| writeln!(f, "{indent}  {line}"))?;
                    writeln!(f, "{indent}{}", successors(next))?;
                }
            }
        }
        writeln!(f, "}}")
    }
}
