//! One lane of a value at run time. The bits above its type's width are always zero.

use bitflags::bitflags;
use lanefold_ir::Scalar;

use crate::memory::Origin;

bitflags! {
    /// What is known of a lane besides its bits. A result inherits the marks of its operands.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Marks: u8 {
        const POISON = 1;
        /// An address that went through `Op::HideAddress`.
        const HIDDEN = 1 << 1;
        /// A float that went through an operation that may be reassociated.
        const RELAXED = 1 << 2;
    }
}

/// An integer, a float or a pointer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lane {
    pub(crate) bits: u128,
    /// For a float, a bound on its distance from the value that real arithmetic gives.
    pub(crate) error: f64,
    /// For a pointer, what it is based on.
    pub(crate) origin: Origin,
    pub(crate) marks: Marks,
}

impl Lane {
    pub(crate) const POISON: Lane = Lane { marks: Marks::POISON, ..Lane::new(0) };

    pub(crate) const fn new(bits: u128) -> Lane {
        Lane { bits, error: 0.0, origin: Origin::NONE, marks: Marks::empty() }
    }

    pub(crate) fn pointer(address: u64, origin: Origin) -> Lane {
        Lane { origin, ..Lane::new(address.into()) }
    }

    /// `value`, rounded to the float type `ty`.
    pub(crate) fn from_float(ty: Scalar, value: f64) -> Lane {
        Lane::new(if ty == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits().into() })
    }

    /// The value of a lane of the float type `ty`.
    pub(crate) fn float(self, ty: Scalar) -> f64 {
        if ty == Scalar::F32 {
            f32::from_bits(self.bits as u32).into()
        } else {
            f64::from_bits(self.bits as u64)
        }
    }

    pub(crate) fn address(self) -> u64 {
        self.bits as u64
    }

    pub(crate) fn is_poison(self) -> bool {
        self.marks.contains(Marks::POISON)
    }

    pub(crate) fn marked(self, marks: Marks) -> Lane {
        Lane { marks: self.marks | marks, ..self }
    }

    pub(crate) fn poison_if(self, condition: bool) -> Lane {
        if condition { self.marked(Marks::POISON) } else { self }
    }
}

/// The lowest `width` bits, for a width of 1 to 128.
pub(crate) fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// The lowest `width` bits of `bits`, sign-extended.
pub(crate) fn signed(bits: u128, width: u32) -> i128 {
    ((bits << (128 - width)) as i128) >> (128 - width)
}

pub(crate) fn is_float(ty: Scalar) -> bool {
    matches!(ty, Scalar::F32 | Scalar::F64)
}

/// The width of a lane in bits.
pub(crate) fn width(ty: Scalar, pointer_bits: u32) -> u32 {
    match ty {
        Scalar::Int(bits) => bits,
        Scalar::F32 => 32,
        Scalar::F64 => 64,
        _ => pointer_bits,
    }
}
