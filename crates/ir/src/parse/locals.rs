//! The local names of a function.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::syntax::Name;
use crate::{Block, Value};

#[derive(Clone, Copy)]
pub(super) enum Local {
    Value(Value),
    Block(Block),
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    named: FxHashMap<Cow<'a, [u8]>, Local>,
    /// In rising order. Unless numbers were skipped, each is at its own index.
    numbered: Vec<(u32, Local)>,
}

impl<'a> Locals<'a> {
    pub(super) fn next_number(&self) -> u32 {
        self.numbered.last().map_or(0, |(last, _)| last + 1)
    }

    /// Defines a name, unless it is taken or is a number out of order.
    pub(super) fn define(&mut self, name: &Name<'a>, local: Local) -> bool {
        match name {
            Name::Text(text) => self.named.insert(text.clone(), local).is_none(),
            Name::Number(number) => {
                let rises = (self.next_number()..1 << 31).contains(number);
                if rises {
                    self.numbered.push((*number, local));
                }
                rises
            }
        }
    }

    pub(super) fn get(&self, name: &Name<'_>) -> Option<Local> {
        match name {
            Name::Text(text) => self.named.get(&text[..]).copied(),
            Name::Number(number) => match self.numbered.get(*number as usize) {
                Some(&(found, local)) if found == *number => Some(local),
                _ => Some(self.numbered[self.numbered.binary_search_by_key(number, |entry| entry.0).ok()?].1),
            },
        }
    }
}
