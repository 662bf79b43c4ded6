//! One lane of a value at run time. The bits above its type's width are always zero.

use bitflags::bitflags;
use lanefold_ir::{Constant, Int, Scalar, Type};
use smallvec::SmallVec;

/// The lanes of one value.
pub(crate) type Lanes = SmallVec<[Lane; 1]>;

/// What a pointer is based on: an object, and perhaps a parameter that it came through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin(pub(crate) u32);

impl Origin {
    /// The origin of a pointer into no object.
    pub(crate) const NONE: Origin = Origin(0);
}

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
        Lane::new(match ty {
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::F16 | Scalar::BF16
                if let Constant::F16(bits) | Constant::BF16(bits) =
                    Constant::float(Type::Scalar(ty), value) =>
            {
                bits.into()
            }
            _ => value.to_bits().into(),
        })
    }

    /// The value of a lane of the float type `ty`.
    pub(crate) fn float(self, ty: Scalar) -> f64 {
        let short = |constant: Constant| constant.as_float().expect("the constant is a float");
        match ty {
            Scalar::F16 => short(Constant::F16(self.bits as u16)),
            Scalar::BF16 => short(Constant::BF16(self.bits as u16)),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits as u64),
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
    matches!(ty, Scalar::F16 | Scalar::BF16 | Scalar::F32 | Scalar::F64)
}

/// The width of a lane in bits.
pub(crate) fn width(ty: Scalar, pointer_bits: u32) -> u32 {
    match ty {
        Scalar::Int(bits) => bits,
        Scalar::F16 | Scalar::BF16 => 16,
        Scalar::F32 => 32,
        Scalar::F64 => 64,
        _ => pointer_bits,
    }
}

/// `bits` itself if it lies in a wrapping range, and otherwise some value that does.
pub(crate) fn fit(bits: u128, range: Option<(Int, Int)>) -> u128 {
    let Some((low, high)) = range else { return bits };
    let past_low = |bits: u128| bits.wrapping_sub(low.unsigned()) & mask(low.bits());
    let offset = past_low(bits).checked_rem(past_low(high.unsigned())).unwrap_or(0);
    low.unsigned().wrapping_add(offset) & mask(low.bits())
}

/// Whether `bits` lie in a wrapping range.
pub(crate) fn is_in_range(bits: u128, range: (Int, Int)) -> bool {
    range.0 != range.1 && fit(bits, Some(range)) == bits
}

pub(crate) fn signalling_nan(ty: Scalar) -> Lane {
    Lane::new(Lane::from_float(ty, f64::INFINITY).bits | 1)
}

pub(crate) fn sign_bit(ty: Scalar) -> u128 {
    Lane::from_float(ty, -0.0).bits
}

/// The bit of `llvm.is.fpclass` that stands for `x`.
pub(crate) fn float_class(ty: Scalar, x: Lane) -> u32 {
    let infinity = Lane::from_float(ty, f64::INFINITY).bits;
    let fraction_bits = infinity.trailing_zeros();
    let rank = match x.bits & !sign_bit(ty) {
        nan if nan > infinity => return (nan >> (fraction_bits - 1) & 1) as u32,
        0 => 0,
        subnormal if subnormal >> fraction_bits == 0 => 1,
        normal if normal < infinity => 2,
        _ => 3,
    };
    if x.bits & sign_bit(ty) == 0 { 6 + rank } else { 5 - rank }
}
