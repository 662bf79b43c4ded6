//! What a call of an unknown function does to memory: it reads some objects, and leaves new values in them.
//!
//! Such an object moves to a fresh *shelf*: a window of locations past those of all objects. Its addresses stay, but
//! its bytes are kept on the shelf from then on. What the call saw stays behind, so the comparison at the end of the
//! two runs covers memory as it was at every call.

use super::layout::MAX_OBJECTS;
use super::{Lifetime, Memory};
use crate::error::Stop;
use crate::lane::Lane;

const MAX_SHELVES: usize = 1 << 20;

impl Memory<'_> {
    /// Notes that an unknown function can reach the object of `pointer` only if it is given a pointer to it.
    pub(crate) fn make_private(&mut self, pointer: Lane) {
        if let Some(object) = self.objects.get_mut(self.origins.object(pointer.origin)) {
            object.is_private = true;
        }
    }

    /// The objects that a callee may both read and write: those of `pointers` and, if it `roams`, all shared ones.
    pub(crate) fn within_reach(&self, pointers: &[Lane], roams: bool) -> Vec<usize> {
        let is_given = |index| {
            let mut origins = pointers.iter().map(|pointer| pointer.origin);
            origins.any(|origin| self.origins.object(origin) == index && !self.origins.is_readonly(origin))
        };
        let is_reached = |&index: &usize| {
            let object = &self.objects[index];
            let is_shared = object.lifetime == Lifetime::Outer && !object.is_private;
            object.is_live && !object.is_constant && (roams && is_shared || is_given(index))
        };
        (0..self.objects.len()).filter(is_reached).collect()
    }

    pub(crate) fn clobber(&mut self, index: usize) -> Result<(), Stop> {
        if self.shelves.len() >= MAX_SHELVES {
            return Err(Stop::MemoryLimit);
        }
        let object = &mut self.objects[index];
        object.window = MAX_OBJECTS + self.shelves.len();
        object.is_dirty = true;
        self.shelves.push(index);
        Ok(())
    }

    /// Where the byte at `address`, in the object with this index, is kept now.
    #[inline]
    pub(super) fn location(&self, index: usize, address: u64) -> u64 {
        address + (((self.objects[index].window - index) as u64) << self.layout.window_bits())
    }

    /// The address whose byte is kept at `location`, and whether a call has clobbered it since.
    pub(crate) fn address_of(&self, location: u64) -> (u64, bool) {
        let window = (location >> self.layout.window_bits()) as usize;
        let index = window.checked_sub(MAX_OBJECTS).map_or(window, |shelf| self.shelves[shelf]);
        let address = location - (((window - index) as u64) << self.layout.window_bits());
        (address, self.objects[index].window != window)
    }
}
