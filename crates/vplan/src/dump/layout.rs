//! Draws a plan out as nested blocks with unique names, for both kinds of dump.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Dump;
use super::recipes::{Printer, mnemonic};
use crate::{RecipeId, RecipeKind, VpBlock};

pub(super) enum Item {
    /// A region opens.
    Open(String),
    /// It closes, and goes on to these.
    Close(Vec<String>),
    /// `successors` names regions as wholes, and `targets` the very blocks that control reaches.
    Block { name: String, lines: Vec<String>, successors: Vec<String>, targets: Vec<Branch> },
}

/// An edge out of a block.
pub(super) struct Branch {
    pub(super) to: String,
    /// The condition under which it is taken. Without one, it is taken when no other is.
    pub(super) when: Option<String>,
}

#[derive(Default)]
pub(super) struct Names(FxHashMap<String, u32>);

impl Names {
    /// How many times `name` has been asked for before, as a suffix.
    pub(super) fn suffix(&mut self, name: &str) -> String {
        let count = self.0.entry(name.to_owned()).and_modify(|count| *count += 1).or_default();
        if *count == 0 { String::new() } else { format!(".{count}") }
    }

    fn unique(&mut self, name: &str) -> String {
        let suffix = self.suffix(name);
        // A name that was made here may itself be asked for later, or may have been.
        if suffix.is_empty() { name.to_owned() } else { self.unique(&format!("{name}{suffix}")) }
    }
}

/// The live-ins, and the blocks.
pub(super) fn layout(dump: &Dump<'_>) -> (Vec<String>, Vec<Item>) {
    let plan = dump.plan;
    let mut names = Names::default();
    let mut blocks = SecondaryMap::new();
    let mut outer = SecondaryMap::new();
    for &block in plan.blocks() {
        blocks[block] = names.unique(plan.name(block));
        outer[block] =
            if plan.region(block).is_some() { names.unique("vector loop") } else { blocks[block].clone() };
    }
    let printer = Printer::new(*dump, blocks);
    let live_ins = plan.all_recipes().flat_map(|id| plan[id].operands.iter().copied()).unique();
    let live_ins = live_ins
        .filter(|&id| matches!(plan[id].kind, RecipeKind::LiveIn(_)))
        .map(|id| printer.value(id))
        .collect();
    let mut layout = Drawing { printer, names, outer, items: Vec::new() };
    for &block in plan.blocks() {
        layout.block(dump, block);
    }
    (live_ins, layout.items)
}

struct Drawing<'a> {
    printer: Printer<'a>,
    names: Names,
    outer: SecondaryMap<VpBlock, String>,
    items: Vec<Item>,
}

/// The names of an inner loop's blocks, and of the one after it.
struct InnerLoop {
    header: String,
    body: String,
    after: String,
}

impl Drawing<'_> {
    fn block(&mut self, dump: &Dump<'_>, block: VpBlock) {
        let plan = dump.plan;
        let name = self.printer.blocks[block].clone();
        if plan.region(block).is_some() {
            self.items.push(Item::Open(format!("<x1> {}", self.outer[block])));
        }
        self.start(name.clone());
        for (at, &id) in plan.parameters(block).iter().enumerate() {
            self.line(self.printer.parameter(block, at, id));
        }
        let recipes = plan.recipes(block);
        let mut regions = Vec::new();
        let mut inner_loops = Vec::new();
        let mut is_closing = false;
        for (at, &id) in recipes.iter().enumerate() {
            let recipe = &plan[id];
            if recipe.kind != RecipeKind::PredicatedPhi && std::mem::take(&mut is_closing) {
                let rest = self.names.unique(&name);
                self.edge(None, &rest);
                self.items.push(Item::Close(vec![rest.clone()]));
                self.start(rest);
            }
            match recipe.kind {
                RecipeKind::BranchOnMask => regions.push(self.open_region(dump, &recipes[at..])),
                RecipeKind::EndRegion => {
                    let next = regions.pop().unwrap_or_default() + ".continue";
                    self.edge(Some(&next.clone()), &next);
                    self.start(next);
                    is_closing = true;
                }
                RecipeKind::BeginLoop(_) => inner_loops.push(self.open_inner_loop(&name)),
                RecipeKind::While => {
                    let InnerLoop { body, after, .. } = inner_loops.last().expect("a loop is open");
                    self.line(self.printer.recipe(id));
                    self.edge(Some(body), body);
                    self.taken_if(self.printer.value(recipe.operands[0]));
                    self.edge(None, after);
                    self.start(body.clone());
                }
                RecipeKind::EndLoop => {
                    let InnerLoop { header, after, .. } = inner_loops.pop().expect("a loop is open");
                    self.edge(None, &header);
                    self.items.push(Item::Close(vec![after.clone()]));
                    self.start(after);
                }
                RecipeKind::Jump(_) => {}
                _ => self.line(self.printer.recipe(id)),
            }
            let frame = plan.frame();
            let in_ir = |to| {
                format!("ir-bb<{}>", dump.module.display_block(dump.function, to).trim_start_matches('%'))
            };
            match (&recipe.kind, recipe.edge()) {
                (&RecipeKind::BranchOnCount(middle), _) => {
                    self.edge(None, &name);
                    self.edge(None, &self.outer[middle].clone());
                    self.taken_if(recipe.operands.iter().map(|&id| self.printer.value(id)).join(" == "));
                    self.items.push(Item::Close(vec![self.outer[middle].clone()]));
                }
                (kind, Some((to, _))) => {
                    self.edge(Some(&self.outer[to].clone()), &self.printer.blocks[to].clone());
                    if matches!(kind, RecipeKind::BranchOnCond(_)) {
                        self.taken_if(self.printer.value(recipe.operands[0]));
                    }
                }
                (RecipeKind::Resume, _) => self.edge(Some(&in_ir(frame.header)), &in_ir(frame.header)),
                (RecipeKind::Exit, _) => {
                    let exit = in_ir(frame.exit.expect("only a loop with an exit goes there"));
                    self.edge(Some(&exit), &exit);
                }
                _ => {}
            }
        }
    }

    fn open_inner_loop(&mut self, block: &str) -> InnerLoop {
        let region = self.names.unique("inner loop");
        let [header, body, after] = ["inner.header", "inner.body", block].map(|name| self.names.unique(name));
        self.edge(Some(&region), &header);
        self.items.push(Item::Open(format!("<x1> {region}")));
        self.start(header.clone());
        InnerLoop { header, body, after }
    }

    /// Opens the region that `recipes` start with, and gives its name.
    fn open_region(&mut self, dump: &Dump<'_>, recipes: &[RecipeId]) -> String {
        let plan = dump.plan;
        let members =
            recipes.iter().map(|&id| &plan[id]).take_while(|recipe| recipe.kind != RecipeKind::EndRegion);
        let guarded = members.filter_map(|recipe| match &recipe.kind {
            RecipeKind::Replicate(op) | RecipeKind::Op(op) if !op.effects().is_empty() => {
                Some(mnemonic(dump.module, op))
            }
            _ => None,
        });
        let is_replicated = plan[plan[recipes[0]].operands[0]].ty.is_vector();
        let (count, prefix) = if is_replicated { ("<xVFxUF>", "pred") } else { ("<x1>", "when") };
        let name = self.names.unique(&format!("{prefix}.{}", guarded.last().unwrap_or_default()));
        let [entry, then, next] = ["entry", "if", "continue"].map(|part| format!("{name}.{part}"));
        self.edge(Some(&name), &entry);
        self.items.push(Item::Open(format!("{count} {name}")));
        self.start(entry);
        self.line(self.printer.recipe(recipes[0]));
        self.edge(Some(&then), &then);
        self.taken_if(self.printer.value(plan[recipes[0]].operands[0]));
        self.edge(Some(&next), &next);
        self.start(then);
        name
    }

    fn start(&mut self, name: String) {
        self.items.push(Item::Block { name, lines: Vec::new(), successors: Vec::new(), targets: Vec::new() });
    }

    fn line(&mut self, line: String) {
        if let Some(Item::Block { lines, .. }) = self.items.last_mut() {
            lines.push(line);
        }
    }

    fn edge(&mut self, successor: Option<&String>, target: &str) {
        if let Some(Item::Block { successors, targets, .. }) = self.items.last_mut() {
            successors.extend(successor.filter(|name| !successors.contains(name)).cloned());
            targets.push(Branch { to: target.to_owned(), when: None });
        }
    }

    /// Gives the last edge its condition.
    fn taken_if(&mut self, condition: String) {
        if let Some(Item::Block { targets, .. }) = self.items.last_mut()
            && let Some(branch) = targets.last_mut()
        {
            branch.when = Some(condition);
        }
    }
}
