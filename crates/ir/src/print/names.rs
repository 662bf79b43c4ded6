//! The names that a function's values and blocks print with.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Out;
use crate::syntax::Span;
use crate::{Arg, Block, Function, Inst, Type};

/// Something that has a local name.
#[derive(Clone, Copy)]
pub(super) enum Local {
    Arg(Arg),
    Block(Block),
    Inst(Inst),
}

impl Local {
    fn hint(self, function: &Function) -> Option<&[u8]> {
        match self {
            Local::Arg(arg) => function[arg].name.as_deref(),
            Local::Block(block) => function.block_name(block),
            Local::Inst(inst) => function.inst_name(inst),
        }
    }

    fn is_parsed(self, function: &Function) -> bool {
        let terminators = &function.origin.terminators;
        match self {
            Local::Arg(_) => true,
            Local::Block(block) => terminators[block].is_some(),
            Local::Inst(inst) => terminators.values().next_back().is_some_and(|&last| Some(inst) <= last),
        }
    }

    fn parsed_number(self, function: &Function) -> Option<u32> {
        match self {
            Local::Arg(arg) => function.origin.arg_numbers[arg],
            Local::Block(block) => function.origin.block_numbers[block],
            Local::Inst(inst) => function.origin.inst_numbers[inst],
        }
    }
}

/// Every name, spelled once and with its `%`.
pub(super) struct Table {
    text: Out,
    /// Parameters, then blocks, then instructions.
    spans: Vec<Span>,
    first_block: usize,
    first_inst: usize,
}

impl Table {
    fn new(function: &Function) -> Table {
        let first_block = function.args().len();
        let first_inst = first_block + function.block_capacity();
        let spans = vec![Span::default(); first_inst + function.inst_capacity()];
        Table { text: Out::default(), spans, first_block, first_inst }
    }

    fn slot(&self, local: Local) -> usize {
        match local {
            Local::Arg(arg) => arg.index(),
            Local::Block(block) => self.first_block + block.index(),
            Local::Inst(inst) => self.first_inst + inst.index(),
        }
    }

    fn get(&self, local: Local) -> Option<Span> {
        self.spans.get(self.slot(local)).copied().filter(|span| span.end > span.start)
    }

    fn set(&mut self, local: Local, spell: impl FnOnce(&mut Out)) {
        let slot = self.slot(local);
        let start = self.text.0.len() as u32;
        self.text.put("%");
        spell(&mut self.text);
        self.spans[slot] = Span { start, end: self.text.0.len() as u32 };
    }
}

pub(super) enum Names {
    /// As in the source, for messages. They need not be unique.
    AsParsed,
    /// Unique names and consecutive numbers, as LLVM requires.
    Unique(Table),
}

impl Names {
    pub(super) fn unique(function: &Function) -> Names {
        let mut table = Table::new(function);
        let mut next = 0;
        let mut named = Vec::new();
        let mut visit = |local: Local| {
            if let Some(hint) = local.hint(function).filter(|hint| !hint.is_empty()) {
                return named.push((local, hint));
            }
            // The header is copied, so parameters keep their numbers.
            if let (Local::Arg(_), Some(number)) = (local, local.parsed_number(function)) {
                next = number;
            }
            table.set(local, |out| write!(out, "{next}"));
            next += 1;
        };
        for arg in function.args() {
            visit(Local::Arg(arg));
        }
        for block in function.blocks() {
            visit(Local::Block(block));
            for inst in function.insts(block).filter(|&inst| function[inst].ty != Type::Void) {
                visit(Local::Inst(inst));
            }
        }
        // What was parsed claims its name before any copy of it does.
        named.sort_by_key(|(local, _)| !local.is_parsed(function));
        // For each hint, the last suffix that it was given.
        let mut suffixes = FxHashMap::default();
        named.retain(|&(local, hint)| {
            let is_taken = suffixes.insert(hint, 0).is_some();
            if !is_taken {
                table.set(local, |out| out.name(hint));
            }
            is_taken
        });
        // Two hints never give one name, since what stands before the last dot is the hint.
        let has_number = |hint: &&[u8]| hint.last().is_some_and(u8::is_ascii_digit);
        let numbered: FxHashSet<&[u8]> = suffixes.keys().copied().filter(has_number).collect();
        let mut name = Out::default();
        for (local, hint) in named {
            let suffix = suffixes.entry(hint).or_default();
            while name.0.is_empty() || numbered.contains(&name.0[..]) {
                *suffix += 1;
                name.0.clear();
                name.put(hint);
                write!(name, ".{suffix}");
            }
            table.set(local, |out| out.name(&name.0));
            name.0.clear();
        }
        Names::Unique(table)
    }

    /// Writes a name, with its `%` unless it is a label.
    pub(super) fn write(&self, out: &mut Out, function: &Function, local: Local, is_label: bool) {
        match self {
            Names::Unique(table) if let Some(name) = table.get(local) => {
                out.put(&name.of(&table.text.0)[usize::from(is_label)..])
            }
            _ => {
                out.put(if is_label { "" } else { "%" });
                self.spell(out, function, local)
            }
        }
    }

    fn spell(&self, out: &mut Out, function: &Function, local: Local) {
        let (text, number) = match self {
            Names::Unique(_) => (None, None),
            Names::AsParsed => (local.hint(function), local.parsed_number(function)),
        };
        match (text, number, local) {
            (Some(text), ..) => out.name(text),
            (_, Some(number), _) => write!(out, "{number}"),
            (.., Local::Arg(arg)) => write!(out, "{arg}"),
            (.., Local::Block(block)) => write!(out, "b{}", block.as_u32()),
            (.., Local::Inst(inst)) => write!(out, "v{}", inst.as_u32()),
        }
    }
}
