//! What a rewrite has checked before a loop about the accesses inside it. It is never printed, and a copy of an
//! instruction does not inherit it.

use rustc_hash::FxHashMap;

use crate::{Block, Function, Inst};

pub(crate) type Partitions = FxHashMap<Inst, Partition>;

/// A set of loads and stores. From when a loop is entered until it is left, no access writes a byte that one in another
/// of its partitions touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Partition {
    /// The loop's header.
    pub header: Block,
    /// What tells it from the loop's other partitions.
    pub number: u32,
}

impl Partition {
    /// One of the partitions of the loop at `header`.
    pub fn new(header: Block, number: u32) -> Partition {
        Partition { header, number }
    }
}

impl Function {
    /// The partition of a load or a store, if it has one.
    pub fn partition(&self, access: Inst) -> Option<Partition> {
        self.partitions.get(&access).copied()
    }

    /// Puts a load or a store in a partition.
    pub fn set_partition(&mut self, access: Inst, partition: Partition) {
        self.partitions.insert(access, partition);
    }
}
