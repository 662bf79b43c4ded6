//! Judges whether a run is element-wise, when an output array and an input array have the same address.
//!
//! It is if each byte that is written through one pointer is never written through the other, and is read through
//! the other only earlier in the same iteration. An iteration that has read writes only what it has read.
//! `out[i] = in[i] + 1` is element-wise. `out[i] = in[i + 1]`, `out[i] = in[i - 1]` and `out[i] = in[i + n]` are not.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::origins::Origins;
use crate::error::Undefined;
use crate::lane::Origin;

/// How one pointer has been used on one byte.
#[derive(Clone, Copy, Default)]
struct History {
    /// The iteration of the first read.
    first_read: Option<u64>,
    is_written: bool,
}

pub(crate) struct InPlace {
    /// The two pointers that are equal.
    twins: [Origin; 2],
    /// How many times a loop's header has been entered.
    iteration: u64,
    /// Whether this iteration has read through each pointer.
    has_read: [bool; 2],
    bytes: FxHashMap<u64, [History; 2]>,
}

impl InPlace {
    pub(crate) fn new(twins: [Origin; 2]) -> InPlace {
        InPlace { twins, iteration: 0, has_read: [false; 2], bytes: FxHashMap::default() }
    }

    pub(crate) fn begin_iteration(&mut self) {
        self.iteration += 1;
        self.has_read = [false; 2];
    }

    /// Which of the two pointers `origin` is based on.
    pub(super) fn twin(&self, origins: &Origins, origin: Origin) -> Option<usize> {
        self.twins.iter().position(|&twin| origins.is_based_on(origin, twin))
    }

    pub(super) fn touch(&mut self, twin: usize, bytes: Range<u64>, writes: bool) -> Result<(), Undefined> {
        self.has_read[twin] |= !writes;
        let in_step = self.has_read[1 - twin].then_some(self.iteration);
        for byte in bytes {
            let histories = self.bytes.entry(byte).or_default();
            let other = histories[1 - twin];
            if other.is_written || writes && other.first_read != in_step {
                return Err(Undefined::NoAlias);
            }
            if writes {
                histories[twin].is_written = true;
            } else {
                histories[twin].first_read.get_or_insert(self.iteration);
            }
        }
        Ok(())
    }
}
