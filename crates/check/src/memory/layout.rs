//! Where objects go: each has a window of addresses to itself.

use lanefold_ir::{Module, Scalar};

use crate::error::Stop;
use crate::lane::width;

pub(super) const MAX_OBJECTS: usize = 1 << 16;

/// How a module lays values out, and so where objects go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) pointer_bits: u32,
    pub(crate) is_little_endian: bool,
}

impl Layout {
    pub(crate) fn of(module: &Module) -> Layout {
        Layout {
            pointer_bits: module.pointer_bits().clamp(8, 64),
            is_little_endian: module.is_little_endian(),
        }
    }

    pub(crate) fn size_of(self, ty: Scalar) -> u64 {
        width(ty, self.pointer_bits).div_ceil(8).into()
    }

    /// A 64-bit window has room for any 32-bit index, signed or not, of elements of up to 128 bytes.
    pub(super) fn window_bits(self) -> u32 {
        (self.pointer_bits - self.pointer_bits / 4).min(40)
    }

    /// How far an object may reach from the middle of its window.
    pub(crate) fn reach(self) -> u64 {
        (1 << (self.window_bits() - 1)) - 1
    }

    /// The middle of the window of the object with this index.
    pub(super) fn middle(self, object: usize) -> Result<u64, Stop> {
        let fits = object < MAX_OBJECTS && (object as u64) >> (self.pointer_bits - self.window_bits()) == 0;
        if fits {
            Ok(((object as u64) << self.window_bits()) + self.reach() + 1)
        } else {
            Err(Stop::MemoryLimit)
        }
    }
}
