//! Side tables over instructions. Each is a snapshot: build it again after changing the function.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Function, Inst};

/// A list for each id, all in one allocation.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: EntityRef> Lists<T> {
    /// Groups `(key, item)` pairs by key, keeping their order. Keys from `keys` on are left out.
    pub(crate) fn new(keys: usize, pairs: impl Iterator<Item = (T, T)>) -> Lists<T> {
        let kept: Vec<_> = pairs.filter(|(key, _)| key.index() < keys).collect();
        let mut starts = vec![0u32; keys + 1];
        for (key, _) in &kept {
            starts[key.index()] += 1;
        }
        for key in 0..keys {
            starts[key + 1] += starts[key];
        }
        let mut items = vec![T::new(0); kept.len()];
        for &(key, item) in kept.iter().rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Lists { starts, items }
    }

    pub(crate) fn get(&self, key: T) -> &[T] {
        match self.starts.get(key.index()..) {
            Some(&[start, end, ..]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// The position of every instruction.
#[derive(Clone, Debug)]
pub struct Order(SecondaryMap<Inst, u32>);

impl Order {
    /// Numbers the instructions of a function.
    pub fn new(function: &Function) -> Order {
        let mut positions = SecondaryMap::new();
        positions.resize(function.inst_capacity());
        for (inst, position) in function.all_insts().zip(0..) {
            positions[inst] = position;
        }
        Order(positions)
    }

    /// Whether `a` stands strictly before `b`, for two instructions of one block.
    pub fn comes_before(&self, a: Inst, b: Inst) -> bool {
        self.0[a] < self.0[b]
    }
}

/// The users of every instruction. Debug records are not users.
#[derive(Clone, Debug)]
pub struct Uses(Lists<Inst>);

impl Uses {
    /// Finds the uses in the instructions that are in a block.
    pub fn new(function: &Function) -> Uses {
        let uses = function.all_insts().flat_map(|user| {
            function[user].operands.iter().filter_map(move |operand| Some((operand.inst()?, user)))
        });
        Uses(Lists::new(function.inst_capacity(), uses))
    }

    /// The instructions that use a result, once per use, in the order that they print.
    pub fn users(&self, inst: Inst) -> &[Inst] {
        self.0.get(inst)
    }
}
