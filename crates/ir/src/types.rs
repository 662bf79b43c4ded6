//! Types. Those that lanefold computes with are plain values; the rest are ids into the module's table.

use cranelift_entity::entity_impl;

/// A type that can be a vector's lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scalar {
    /// An integer of 1 to 128 bits.
    Int(u32),
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// A pointer in address space 0.
    Ptr,
    /// `half`.
    F16,
    /// `bfloat`.
    BF16,
}

/// An array, a struct, or any other type that the module knows by its text and layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CarriedType(u32);
entity_impl!(CarriedType, "type");

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Type {
    /// No value.
    Void,
    /// One integer, float or pointer.
    Scalar(Scalar),
    /// A fixed number of lanes.
    Vector(Scalar, u32),
    /// Anything else.
    Carried(CarriedType),
}

impl Type {
    /// `i1`.
    pub const I1: Type = Type::int(1);
    /// `i8`.
    pub const I8: Type = Type::int(8);
    /// `i16`.
    pub const I16: Type = Type::int(16);
    /// `i32`.
    pub const I32: Type = Type::int(32);
    /// `i64`.
    pub const I64: Type = Type::int(64);
    /// `half`.
    pub const F16: Type = Type::Scalar(Scalar::F16);
    /// `bfloat`.
    pub const BF16: Type = Type::Scalar(Scalar::BF16);
    /// `float`.
    pub const F32: Type = Type::Scalar(Scalar::F32);
    /// `double`.
    pub const F64: Type = Type::Scalar(Scalar::F64);
    /// `ptr`.
    pub const PTR: Type = Type::Scalar(Scalar::Ptr);

    /// The integer type of `bits` bits.
    pub const fn int(bits: u32) -> Type {
        Type::Scalar(Scalar::Int(bits))
    }

    /// The scalar itself, or a vector's lane type.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(scalar),
            Type::Void | Type::Carried(_) => None,
        }
    }

    /// A vector's lane type; any other type is its own.
    pub fn lane(self) -> Type {
        self.scalar().map_or(self, Type::Scalar)
    }

    /// The number of lanes, which is 1 for anything but a vector.
    pub fn lanes(self) -> u32 {
        if let Type::Vector(_, lanes) = self { lanes } else { 1 }
    }

    /// A vector of `lanes` of this type's lane. A type with no lane is returned as it is.
    pub fn vector(self, lanes: u32) -> Type {
        self.scalar().map_or(self, |scalar| Type::Vector(scalar, lanes))
    }

    /// The same shape, scalar or vector, with the lane type of `lane`.
    pub fn with_lane(self, lane: Type) -> Type {
        if self.is_vector() { lane.vector(self.lanes()) } else { lane.lane() }
    }

    /// The width of an integer, or of each lane of an integer vector.
    pub fn int_bits(self) -> Option<u32> {
        if let Some(Scalar::Int(bits)) = self.scalar() { Some(bits) } else { None }
    }

    /// The width of a float, or of each lane of a float vector.
    pub fn float_bits(self) -> Option<u32> {
        match self.scalar()? {
            Scalar::F16 | Scalar::BF16 => Some(16),
            Scalar::F32 => Some(32),
            Scalar::F64 => Some(64),
            Scalar::Int(_) | Scalar::Ptr => None,
        }
    }

    /// Whether this is a vector.
    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector(..))
    }

    /// Whether this is an integer or a vector of them.
    pub fn is_int(self) -> bool {
        self.int_bits().is_some()
    }

    /// Whether this is `half`, `bfloat`, `float`, `double` or a vector of them.
    pub fn is_float(self) -> bool {
        self.float_bits().is_some()
    }

    /// Whether this is a pointer or a vector of them.
    pub fn is_ptr(self) -> bool {
        self.scalar() == Some(Scalar::Ptr)
    }
}
