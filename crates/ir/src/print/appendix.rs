//! The items that rewritten functions need and the source lacks. They print last, in a fixed order.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Out;
use super::value::Printer;
use crate::{Meta, Module, Text, Type};

#[derive(Default)]
pub(super) struct Appendix {
    /// The result and parameters of each intrinsic to declare.
    pub(super) declarations: BTreeMap<String, (Type, Vec<Type>)>,
    /// For each attribute group that was weakened, the group to name instead, unless nothing is left.
    pub(super) weakened: FxHashMap<u32, Option<u64>>,
    pub(super) groups: Out,
    pub(super) next_group: Option<u64>,
    table_names: FxHashMap<Text, String>,
    tables: Out,
    next_table: usize,
    nodes: Out,
    /// The first of the two properties that vectorized loops share, and the last node so far.
    node_numbers: Option<(u64, u64)>,
}

impl Appendix {
    /// The name of the private global that holds these bytes.
    pub(super) fn table(&mut self, module: &Module, bytes: &Text) -> &str {
        self.table_names.entry(bytes.clone()).or_insert_with(|| {
            let name = loop {
                let name = format!("lanefold.table.{}", self.next_table);
                self.next_table += 1;
                if !module.global_ids.contains_key(name.as_bytes()) {
                    break name;
                }
            };
            write!(self.tables, "@{name} = private unnamed_addr constant [{} x i8] c", bytes.len());
            self.tables.quoted(bytes);
            self.tables.put(", align 64\n");
            name
        })
    }

    /// The number of a fresh `!llvm.loop` node for a vectorized loop.
    pub(super) fn vectorized_loop(&mut self, module: &Module, meta: &Meta) -> u64 {
        let (shared, last) = self.node_numbers.get_or_insert_with(|| {
            let first = module.nodes.keys().max().map_or(0, |&last| u64::from(last) + 1);
            writeln!(self.nodes, "!{first} = !{{!\"llvm.loop.isvectorized\", i32 1}}");
            writeln!(self.nodes, "!{} = !{{!\"llvm.loop.unroll.runtime.disable\"}}", first + 1);
            (first, first + 1)
        });
        *last += 1;
        write!(self.nodes, "!{last} = distinct !{{!{last}, ");
        for property in module.loop_properties(meta) {
            self.nodes.put(module.reference(property).of(&module.source));
            self.nodes.put(", ");
        }
        if meta.is_fallback {
            writeln!(self.nodes, "!{shared}}}");
        } else {
            writeln!(self.nodes, "!{shared}, !{}}}", *shared + 1);
        }
        *last
    }
}

impl Printer<'_> {
    pub(super) fn finish(mut self) -> Vec<u8> {
        let Appendix { declarations, tables, groups, nodes, .. } = std::mem::take(&mut self.appendix);
        let mut declared = Printer::new(self.module);
        for (name, (result, params)) in declarations {
            declared.out.put("declare ");
            declared.ty(result);
            write!(declared.out, " @{name}(");
            declared.list(params, Printer::ty);
            declared.out.put(")\n");
        }
        for section in [tables, declared.out, groups, nodes].iter().filter(|section| !section.0.is_empty()) {
            self.out.put(if self.out.0.ends_with(b"\n") { "\n" } else { "\n\n" });
            self.out.put(&section.0);
        }
        self.out.0
    }
}
