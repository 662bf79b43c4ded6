//! Integers of 1 to 128 bits. The bits above the width are always zero.

use crate::Type;

/// An integer constant with its width. It has no sign: operations choose one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
// Without the padding that `u128` asks for, every constant, recipe and expression is a third smaller.
#[repr(Rust, packed(8))]
pub struct Int {
    value: u128,
    bits: u32,
}

impl Int {
    /// `value` wrapped to `bits` bits. The width is clamped to `1..=128`.
    pub fn new(bits: u32, value: i128) -> Int {
        let bits = bits.clamp(1, 128);
        Int { value: value as u128 & (u128::MAX >> (128 - bits)), bits }
    }

    /// The least signed value of a width.
    pub fn signed_min(bits: u32) -> Int {
        Int::new(bits, 1 << (bits.clamp(1, 128) - 1))
    }

    /// The greatest signed value of a width.
    pub fn signed_max(bits: u32) -> Int {
        Int::new(bits, !Int::signed_min(bits).signed())
    }

    /// The width.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The integer type of this width.
    pub fn ty(self) -> Type {
        Type::int(self.bits)
    }

    /// The value, zero-extended.
    pub fn unsigned(self) -> u128 {
        self.value
    }

    /// The value, sign-extended.
    pub fn signed(self) -> i128 {
        ((self.value << (128 - self.bits)) as i128) >> (128 - self.bits)
    }

    /// Whether no bit is set.
    pub fn is_zero(self) -> bool {
        self.value == 0
    }
}
