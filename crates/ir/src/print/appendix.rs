//! The items that rewritten functions need and the source lacks. They print last, in a fixed order.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Out;
use super::value::Printer;
use crate::carried::NewGroup;
use crate::{Meta, Module, Text, Type};

/// An intrinsic that the source does not declare.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Declaration {
    pub(super) name: String,
    pub(super) result: Type,
    pub(super) params: Vec<Type>,
}

pub(super) struct Appendix<'m> {
    module: &'m Module,
    pub(super) declarations: BTreeSet<Declaration>,
    /// The functions that the program may lack.
    pub(super) weak: BTreeSet<String>,
    group_numbers: FxHashMap<NewGroup, u64>,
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
        Appendix {
            module,
            declarations: BTreeSet::new(),
            weak: BTreeSet::new(),
            group_numbers: FxHashMap::default(),
            groups: Out::default(),
            next_group: None,
            table_names: FxHashMap::default(),
            tables: Out::default(),
            next_table: 0,
            nodes: Out::default(),
            node_numbers: None,
        }
    }

    pub(super) fn finish(mut self, out: &mut Out) {
        for name in &self.weak {
            if !self.declarations.iter().any(|it| it.name == *name) {
                self.declarations.insert(Declaration {
                    name: name.clone(),
                    result: Type::Void,
                    params: Vec::new(),
                });
            }
        }
        let mut declared = Printer::new(self.module);
        for Declaration { name, result, params } in
            self.declarations.into_iter().dedup_by(|a, b| a.name == b.name)
        {
            declared.out.put(if self.weak.contains(&name) { "declare extern_weak " } else { "declare " });
            declared.ty(result);
            declared.out.put(" @");
            declared.out.name(name.as_bytes());
            declared.out.put("(");
            declared.list(params, Printer::ty);
            // LLVM knows the attributes of its own intrinsics.
            declared.out.put(if name.starts_with("llvm.") {
                ")\n"
            } else {
                ") nounwind readnone willreturn\n"
            });
        }
        for section in [self.tables, declared.out, self.groups, self.nodes]
            .iter()
            .filter(|section| !section.0.is_empty())
        {
            out.put(if out.0.ends_with(b"\n") { "\n" } else { "\n\n" });
            out.put(&section.0);
        }
    }

    /// The name of the private global that holds these bytes.
    pub(super) fn table(&mut self, bytes: Text) -> &str {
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

    /// The number of a new attribute group.
    pub(super) fn group(&mut self, group: NewGroup) -> u64 {
        *self.group_numbers.entry(group).or_insert_with(|| {
            let number = self.next_group.unwrap_or_else(|| first_free(self.module.groups.keys()));
            self.next_group = Some(number + 1);
            write!(self.groups, "attributes #{number} = {{ ");
            self.groups.put(&self.module.edits.groups[group]);
            self.groups.put(" }\n");
            number
        })
    }

    /// The number of a fresh `!llvm.loop` node for the latch of a vectorized loop.
    pub(super) fn vectorized_loop(&mut self, latch: &Meta) -> u64 {
        let module = self.module;
        let out = &mut self.nodes;
        let (shared, last) = self.node_numbers.get_or_insert_with(|| {
            let first = first_free(module.nodes.keys());
            writeln!(out, "!{first} = !{{!\"llvm.loop.isvectorized\", i32 1}}");
            writeln!(out, "!{} = !{{!\"llvm.loop.unroll.runtime.disable\"}}", first + 1);
            (first, first + 1)
        });
        *last += 1;
        write!(out, "!{last} = distinct !{{!{last}");
        for property in module.loop_properties(latch) {
            out.put(", ");
            out.put(module.reference(property).of(&module.source));
        }
        write!(out, ", !{shared}");
        if !latch.is_fallback && module.follow_ups(latch).is_empty() {
            write!(out, ", !{}", *shared + 1);
        }
        out.put("}\n");
        *last
    }
}

fn first_free<'a>(taken: impl Iterator<Item = &'a u32>) -> u64 {
    taken.max().map_or(0, |&last| u64::from(last) + 1)
}
