//! What each pointer is based on: a tree of parameters for each object.

use crate::error::Stop;
use crate::lane::Origin;

const MAX_ORIGINS: usize = 1 << 22;

#[derive(Clone, Copy, Debug)]
struct Entry {
    object: usize,
    parent: Origin,
    is_readonly: bool,
}

#[derive(Clone)]
pub(crate) struct Origins(Vec<Entry>);

impl Origins {
    pub(super) fn new() -> Origins {
        Origins(vec![Entry { object: usize::MAX, parent: Origin::NONE, is_readonly: false }])
    }

    /// The origin of a new object.
    pub(super) fn add(&mut self, object: usize) -> Origin {
        self.0.push(Entry { object, parent: Origin::NONE, is_readonly: false });
        Origin(self.0.len() as u32 - 1)
    }

    /// A new origin, for a pointer that passes through a parameter.
    pub(crate) fn derive(&mut self, parent: Origin, is_readonly: bool) -> Result<Origin, Stop> {
        if self.0.len() >= MAX_ORIGINS {
            return Err(Stop::MemoryLimit);
        }
        let entry = self.0[parent.0 as usize];
        self.0.push(Entry { parent, is_readonly: is_readonly || entry.is_readonly, ..entry });
        Ok(Origin(self.0.len() as u32 - 1))
    }

    /// The index of the object. No object has the index that [`Origin::NONE`] gives.
    #[inline]
    pub(crate) fn object(&self, origin: Origin) -> usize {
        self.0[origin.0 as usize].object
    }

    pub(super) fn is_readonly(&self, origin: Origin) -> bool {
        self.0[origin.0 as usize].is_readonly
    }

    pub(super) fn is_based_on(&self, mut origin: Origin, ancestor: Origin) -> bool {
        while origin.0 > ancestor.0 {
            origin = self.0[origin.0 as usize].parent;
        }
        origin == ancestor
    }
}
