//! The names that a function's values and blocks print with.

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Out;
use crate::syntax::Name;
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

#[derive(Default)]
pub(super) struct Table<'f> {
    args: SecondaryMap<Arg, Option<Name<'f>>>,
    blocks: SecondaryMap<Block, Option<Name<'f>>>,
    insts: SecondaryMap<Inst, Option<Name<'f>>>,
}

impl<'f> Table<'f> {
    fn get(&self, local: Local) -> Option<&Name<'f>> {
        match local {
            Local::Arg(arg) => self.args[arg].as_ref(),
            Local::Block(block) => self.blocks[block].as_ref(),
            Local::Inst(inst) => self.insts[inst].as_ref(),
        }
    }

    fn set(&mut self, local: Local, name: Name<'f>) {
        match local {
            Local::Arg(arg) => self.args[arg] = Some(name),
            Local::Block(block) => self.blocks[block] = Some(name),
            Local::Inst(inst) => self.insts[inst] = Some(name),
        }
    }
}

pub(super) enum Names<'f> {
    /// As in the source, for messages. They need not be unique.
    AsParsed,
    /// Unique names and consecutive numbers, as LLVM requires.
    Unique(Table<'f>),
}

impl<'f> Names<'f> {
    pub(super) fn unique(function: &'f Function) -> Names<'f> {
        let body = function.blocks().flat_map(|block| {
            let values = function.insts(block).filter(|&inst| function[inst].ty != Type::Void);
            std::iter::once(Local::Block(block)).chain(values.map(Local::Inst))
        });
        let (mut table, mut named, mut next) = (Table::default(), vec![], 0);
        for local in function.args().map(Local::Arg).chain(body) {
            if let Some(hint) = local.hint(function).filter(|hint| !hint.is_empty()) {
                named.push((local, hint));
                continue;
            }
            // The header is copied, so parameters keep their numbers.
            if let (Local::Arg(_), Some(number)) = (local, local.parsed_number(function)) {
                next = number;
            }
            table.set(local, Name::Number(next));
            next += 1;
        }
        // What was parsed claims its name before any copy of it does.
        named.sort_by_key(|(local, _)| !local.is_parsed(function));
        let mut suffixes = FxHashMap::<Cow<'_, [u8]>, u32>::default();
        named.retain(|&(local, hint)| {
            let is_taken = suffixes.insert(hint.into(), 0).is_some();
            if !is_taken {
                table.set(local, Name::Text(hint.into()));
            }
            is_taken
        });
        for (local, hint) in named {
            let name = loop {
                let suffix = suffixes.entry(hint.into()).or_default();
                *suffix += 1;
                let name = [hint, format!(".{suffix}").as_bytes()].concat();
                if !suffixes.contains_key(&name[..]) {
                    break name;
                }
            };
            suffixes.insert(name.clone().into(), 0);
            table.set(local, Name::Text(name.into()));
        }
        Names::Unique(table)
    }

    /// Writes a name without its `%`.
    pub(super) fn write(&self, out: &mut Out, function: &Function, local: Local) {
        let (text, number) = match self {
            Names::Unique(table) => match table.get(local) {
                Some(Name::Text(text)) => (Some(&text[..]), None),
                name => (None, name.and_then(Name::number)),
            },
            Names::AsParsed => (local.hint(function), local.parsed_number(function)),
        };
        match (text, number, local) {
            (Some(text), ..) => out.name(text),
            (_, Some(number), _) => out.number(number.into()),
            (.., Local::Arg(arg)) => write!(out, "{arg}"),
            (.., Local::Block(block)) => write!(out, "b{}", block.as_u32()),
            (.., Local::Inst(inst)) => write!(out, "v{}", inst.as_u32()),
        }
    }
}
