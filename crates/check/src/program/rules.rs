//! The ways in which the same IR is read differently in the old function and in the new.

use lanefold_ir::Flags;

use crate::lane::{Lane, mask};
use crate::random::Random;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) choice: Choice,
    /// The fast-math flags that function attributes, such as `"no-nans-fp-math"`, may put on every operation.
    pub(crate) attribute_flags: Flags,
    /// Whether arithmetic is `reassoc` in a loop whose hints ask for vectorization.
    pub(crate) hints_reorder: bool,
    /// Whether to ignore the promises that compiled scalar code does not rest on: alignment, `readonly`,
    /// `llvm.assume`, and the attributes and metadata of values.
    pub(crate) is_lenient: bool,
}

impl Rules {
    /// The rules of a function that runs alone.
    pub(crate) const PLAIN: Rules = Rules {
        choice: Choice::Arbitrary,
        attribute_flags: Flags::empty(),
        hints_reorder: false,
        is_lenient: false,
    };
}

/// What a run makes of a value that LLVM leaves open: `undef`, or frozen poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// Poison, which anything refines. No single pick would stand for all that the old function may do.
    Poison,
    /// Some unhelpful value.
    Arbitrary,
}

impl Choice {
    pub(crate) fn make(self, width: u32, key: u64) -> Lane {
        match self {
            Choice::Poison => Lane::POISON,
            Choice::Arbitrary => Lane::new(u128::from(Random::new(key).bits()) & mask(width)),
        }
    }
}
