//! The items that rewritten functions need and the source lacks. They print last, in a fixed order.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Out;
use super::read_ahead::weakened_group;
use super::value::Printer;
use crate::syntax::Span;
use crate::{Module, Text, Type};

/// The references to the properties that a loop keeps.
pub(super) type Properties = SmallVec<[Span; 4]>;

/// A reference that a draft leaves out, because its number depends on the functions before it.
pub(super) enum Gap {
    /// To the private global that holds these bytes.
    Table(Text),
    /// To a fresh `!llvm.loop` node for a vectorized loop.
    Loop { properties: Properties, may_unroll: bool },
    /// To what is left of an attribute group in a function that reads ahead.
    WeakenedGroup(u32),
    /// To nothing: what stood there is cut.
    Cut,
}

/// An intrinsic that the source does not declare.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Declaration {
    pub(super) name: String,
    pub(super) result: Type,
    pub(super) params: Vec<Type>,
}

pub(super) struct Appendix<'m> {
    module: &'m Module,
    declarations: BTreeSet<Declaration>,
    /// For each attribute group that was weakened, the group to name instead.
    weakened: FxHashMap<u32, u64>,
    groups: Out,
    next_group: Option<u64>,
    table_names: FxHashMap<Text, String>,
    tables: Out,
    next_table: usize,
    nodes: Out,
    /// The first of the two properties that vectorized loops share, and the last node so far.
    node_numbers: Option<(u64, u64)>,
}

impl<'m> Appendix<'m> {
    pub(super) fn new(module: &'m Module) -> Appendix<'m> {
        let (declarations, weakened, groups, table_names, tables, nodes) = Default::default();
        let (next_group, next_table, node_numbers) = (None, 0, None);
        Appendix {
            module,
            declarations,
            weakened,
            groups,
            next_group,
            table_names,
            tables,
            next_table,
            nodes,
            node_numbers,
        }
    }

    /// Writes a draft with its gaps filled.
    pub(super) fn fill(&mut self, draft: Printer<'_>, out: &mut Out) {
        self.declarations.extend(draft.declarations);
        let mut copied = 0;
        for (text, gap) in draft.gaps {
            out.put(&draft.out.0[copied..text.start.max(copied)]);
            copied = text.end.max(copied);
            match gap {
                Gap::Table(bytes) => write!(out, "@{}", self.table(bytes)),
                Gap::Loop { properties, may_unroll } => {
                    node(out, self.vectorized_loop(&properties, may_unroll))
                }
                Gap::WeakenedGroup(group) => write!(out, "#{}", self.group(group)),
                Gap::Cut => {}
            }
        }
        out.put(&draft.out.0[copied..]);
    }

    pub(super) fn finish(self, out: &mut Out) {
        let mut declared = Printer::new(self.module);
        for Declaration { name, result, params } in
            self.declarations.into_iter().dedup_by(|a, b| a.name == b.name)
        {
            declared.out.put("declare ");
            declared.ty(result);
            write!(declared.out, " @{name}(");
            declared.list(params, Printer::ty);
            declared.out.put(")\n");
        }
        for section in [self.tables, declared.out, self.groups, self.nodes]
            .iter()
            .filter(|section| !section.0.is_empty())
        {
            out.put(if out.0.ends_with(b"\n") { "\n" } else { "\n\n" });
            out.put(&section.0);
        }
    }

    fn table(&mut self, bytes: Text) -> &str {
        self.table_names.entry(bytes).or_insert_with_key(|bytes| {
            let name = loop {
                let name = format!("lanefold.table.{}", self.next_table);
                self.next_table += 1;
                if !self.module.global_ids.contains_key(name.as_bytes()) {
                    break name;
                }
            };
            write!(self.tables, "@{name} = private unnamed_addr constant [{} x i8] c", bytes.len());
            self.tables.quoted(bytes);
            self.tables.put(", align 64\n");
            name
        })
    }

    fn group(&mut self, group: u32) -> u64 {
        *self.weakened.entry(group).or_insert_with(|| {
            let (module, text) = (self.module, weakened_group(self.module, group));
            if module.groups.get(&group).is_some_and(|old| old.of(&module.source) == text) {
                return group.into();
            }
            let number = self.next_group.unwrap_or_else(|| first_free(module.groups.keys()));
            self.next_group = Some(number + 1);
            write!(self.groups, "attributes #{number} = {{ ");
            self.groups.put(text.trim_ascii_start());
            self.groups.put(" }\n");
            number
        })
    }

    fn vectorized_loop(&mut self, properties: &[Span], may_unroll: bool) -> u64 {
        let (module, out) = (self.module, &mut self.nodes);
        let (shared, last) = self.node_numbers.get_or_insert_with(|| {
            let first = first_free(module.nodes.keys());
            writeln!(out, "!{first} = !{{!\"llvm.loop.isvectorized\", i32 1}}");
            writeln!(out, "!{} = !{{!\"llvm.loop.unroll.runtime.disable\"}}", first + 1);
            (first, first + 1)
        });
        *last += 1;
        node(out, *last);
        out.put(" = distinct !{");
        node(out, *last);
        for property in properties {
            out.put(", ");
            out.put_part(&module.source, *property);
        }
        for property in *shared..=*shared + u64::from(!may_unroll) {
            out.put(", ");
            node(out, property);
        }
        out.put("}\n");
        *last
    }
}

fn node(out: &mut Out, number: u64) {
    out.put("!");
    out.number(number);
}

fn first_free<'a>(taken: impl Iterator<Item = &'a u32>) -> u64 {
    taken.max().map_or(0, |&last| u64::from(last) + 1)
}
