//! A function and all that it may call, decoded for running.

mod code;
mod decode;
mod rules;

use lanefold_ir::{Block, FunctionId, Module};

pub(crate) use self::code::{Action, Call, Code, Slot, Step, Unknown};
pub(crate) use self::rules::{Choice, Rules};
use crate::memory::Symbols;

/// A function, which comes first, and all that it may call.
pub(crate) struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) codes: Vec<Code<'m>>,
    pub(crate) rules: Rules,
}

impl<'m> Program<'m> {
    pub(crate) fn new(module: &'m Module, root: FunctionId, rules: Rules, symbols: &mut Symbols) -> Self {
        let (mut functions, mut codes) = (vec![root], Vec::new());
        while let Some(&id) = functions.get(codes.len()) {
            codes.push(decode::decode(module, id, rules, symbols, &mut functions));
        }
        Program { module, codes, rules }
    }

    /// The fuel that it takes to run each block of the first function once.
    pub(crate) fn size(&self) -> u64 {
        self.codes[0].blocks.values().map(|&(_, fuel)| fuel).sum()
    }

    /// The same for some of those blocks.
    pub(crate) fn size_of(&self, blocks: &[Block]) -> u64 {
        blocks.iter().map(|&block| self.codes[0].blocks[block].1).sum()
    }

    /// Every step of every function.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step<'m>> {
        self.codes.iter().flat_map(|code| &code.steps)
    }
}
