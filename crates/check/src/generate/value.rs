//! Types and values as the generator spells them.

use std::fmt;

use lanefold_ir::Scalar;

use crate::lane::Lane;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Int(u32),
    F16,
    BF16,
    F32,
    F64,
    Ptr,
    Vector { lanes: u32, bits: u32 },
}

pub(super) const I1: Ty = Ty::Int(1);
pub(super) const I8: Ty = Ty::Int(8);
pub(super) const I16: Ty = Ty::Int(16);
pub(super) const I32: Ty = Ty::Int(32);
pub(super) const I64: Ty = Ty::Int(64);

impl Ty {
    /// The width of a scalar, or of one lane.
    pub(super) fn bits(self) -> u32 {
        match self {
            Ty::Int(bits) | Ty::Vector { bits, .. } => bits,
            Ty::F16 | Ty::BF16 => 16,
            Ty::F32 => 32,
            Ty::F64 | Ty::Ptr => 64,
        }
    }

    pub(super) fn bytes(self) -> i64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Ty::F16 | Ty::BF16 | Ty::F32 | Ty::F64)
    }

    /// The type of the array elements that hold such values.
    pub(super) fn in_memory(self) -> Ty {
        if let Ty::Int(_) = self { Ty::Int(self.bytes() as u32 * 8) } else { self }
    }

    /// `number`, wrapped or converted to this type. The one pointer constant is `null`.
    pub(super) fn constant(self, number: i64) -> Value {
        let unused = 64 - self.bits();
        match self {
            _ if self.is_float() => self.float(number as f64),
            Ty::Ptr => Value::new(Name::Word("null"), self),
            _ => Value::new(Name::Int(number << unused >> unused), self),
        }
    }

    /// A float constant, which must be exact in a `float`. A narrower type rounds it.
    pub(super) fn float(self, number: f64) -> Value {
        let rounded = |ty| Lane::from_float(ty, number).float(ty);
        let number = match self {
            Ty::F16 => rounded(Scalar::F16),
            Ty::BF16 => rounded(Scalar::BF16),
            _ => number,
        };
        Value::new(Name::Float(number), self)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Int(bits) => write!(f, "i{bits}"),
            Ty::F16 => f.write_str(if f.alternate() { "f16" } else { "half" }),
            Ty::BF16 => f.write_str(if f.alternate() { "bf16" } else { "bfloat" }),
            Ty::F32 => f.write_str(if f.alternate() { "f32" } else { "float" }),
            Ty::F64 => f.write_str(if f.alternate() { "f64" } else { "double" }),
            Ty::Ptr => f.write_str("ptr"),
            Ty::Vector { lanes, bits } => write!(f, "<{lanes} x i{bits}>"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Name {
    Numbered(&'static str, u32),
    Word(&'static str),
    Int(i64),
    Float(f64),
}

/// An operand. `{}` prints its name, and `{:#}` its type and name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Value {
    pub(super) name: Name,
    pub(super) ty: Ty,
    /// The latest first-order recurrence that this depends on, counted from one. A recurrence whose previous
    /// value has a lower rank than its own closes no cycle.
    pub(super) rank: u32,
}

impl Value {
    pub(super) fn new(name: Name, ty: Ty) -> Value {
        Value { name, ty, rank: 0 }
    }

    /// The same value, known to depend on `other` by way of memory, control or a backedge.
    pub(super) fn after(self, other: Value) -> Value {
        Value { rank: self.rank.max(other.rank), ..self }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match (self.name, self.ty) {
            (Name::Numbered(stem, number), _) => write!(f, "{stem}{number}"),
            (Name::Word(word), _) => f.write_str(word),
            (Name::Int(number), I1) => write!(f, "{}", number != 0),
            (Name::Int(number), _) => write!(f, "{number}"),
            (Name::Float(number), _) if number.is_finite() => write!(f, "{number:?}"),
            (Name::Float(number), _) => write!(f, "0x{:016X}", number.to_bits()),
        }
    }
}
