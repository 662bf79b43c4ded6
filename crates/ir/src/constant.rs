//! Constants. They are plain values that belong to no function, so that plans can hold them too.

use std::sync::Arc;

use crate::short_float::{BFLOAT, HALF};
use crate::{Global, Int, Scalar, Type};

/// A piece of source. It is bytes, since names and comments may be in any encoding.
pub type Text = Arc<[u8]>;

/// A value known before the program runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// An integer.
    Int(Int),
    /// A `float`, by its bits.
    F32(u32),
    /// A `double`, by its bits.
    F64(u64),
    /// The null pointer.
    Null,
    /// `poison`.
    Poison(Type),
    /// `undef`.
    Undef(Type),
    /// One or more scalar constants of one type.
    Vector(Arc<[Constant]>),
    /// The address of a global, plus a number of bytes.
    Address(Global, i64),
    /// The address of read-only bytes, aligned to 64, which print as a private global.
    Table(Arc<[u8]>),
    /// A constant known only by its text, such as an aggregate or a constant expression.
    Carried(Type, Text),
    /// The address of the function of this name, or null if the program has none. Unless the module declares it, the
    /// printer does, as `extern_weak`.
    Weak(Arc<str>),
    /// A `half`, by its bits.
    F16(u16),
    /// A `bfloat`, by its bits.
    BF16(u16),
}

impl Constant {
    /// The number `value` in an integer or float type, in every lane of a vector. Any other type gives
    /// null if it is a pointer, and `zeroinitializer` if not.
    pub fn number(ty: Type, value: i128) -> Constant {
        let lane = match ty.scalar() {
            Some(Scalar::Int(bits)) => Constant::Int(Int::new(bits, value)),
            Some(Scalar::F16 | Scalar::BF16 | Scalar::F32 | Scalar::F64) => {
                return Constant::float(ty, value as f64);
            }
            Some(Scalar::Ptr) => Constant::Null,
            None => Constant::Carried(ty, b"zeroinitializer"[..].into()),
        };
        lane.shaped_like(ty)
    }

    /// `value` rounded to the lane type of `ty`, or as a `double` if that is no float, in every lane.
    pub fn float(ty: Type, value: f64) -> Constant {
        let lane = match ty.scalar() {
            Some(Scalar::F16) => Constant::F16(HALF.round(value)),
            Some(Scalar::BF16) => Constant::BF16(BFLOAT.round(value)),
            Some(Scalar::F32) => Constant::F32((value as f32).to_bits()),
            _ => Constant::F64(value.to_bits()),
        };
        lane.shaped_like(ty)
    }

    /// This scalar in every lane if `ty` is a vector, and as it is if not.
    pub fn shaped_like(self, ty: Type) -> Constant {
        match (ty, &self) {
            (Type::Vector(..), Constant::Poison(lane)) => Constant::Poison(lane.vector(ty.lanes())),
            (Type::Vector(_, lanes), _) => {
                Constant::Vector(std::iter::repeat_n(self, lanes as usize).collect())
            }
            _ => self,
        }
    }

    /// The constant's type.
    pub fn ty(&self) -> Type {
        match self {
            Constant::Int(int) => int.ty(),
            Constant::F16(_) => Type::F16,
            Constant::BF16(_) => Type::BF16,
            Constant::F32(_) => Type::F32,
            Constant::F64(_) => Type::F64,
            Constant::Null | Constant::Address(..) | Constant::Table(_) | Constant::Weak(_) => Type::PTR,
            Constant::Poison(ty) | Constant::Undef(ty) | Constant::Carried(ty, _) => *ty,
            Constant::Vector(lanes) => {
                lanes.first().map_or(Type::Void, |lane| lane.ty().vector(lanes.len() as u32))
            }
        }
    }

    /// The scalar itself, or the one that fills every lane of a vector.
    pub fn splat_lane(&self) -> Option<&Constant> {
        match self {
            Constant::Vector(lanes) => lanes.first().filter(|first| lanes.iter().all(|lane| lane == *first)),
            _ => (!self.ty().is_vector()).then_some(self),
        }
    }

    /// The value of a scalar integer.
    pub fn as_int(&self) -> Option<Int> {
        if let Constant::Int(int) = self { Some(*int) } else { None }
    }

    /// The value of a scalar float.
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Constant::F16(bits) => Some(HALF.value(bits)),
            Constant::BF16(bits) => Some(BFLOAT.value(bits)),
            Constant::F32(bits) => Some(f32::from_bits(bits).into()),
            Constant::F64(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }
}

impl From<Int> for Constant {
    fn from(int: Int) -> Constant {
        Constant::Int(int)
    }
}
