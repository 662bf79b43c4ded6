//! The values that go into a run and come out of it, and their text.

use std::fmt::{self, Display};

use itertools::Itertools;
use lanefold_ir::{Int, Scalar};

use crate::lane::{Lane, mask};

/// One lane of a value, or one element of an array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// An integer. It prints as signed, and an `i1` as `true` or `false`.
    Int(Int),
    /// A `float`, a `half` or a `bfloat`.
    F32(f32),
    /// A `double`.
    F64(f64),
    /// A pointer, by its address.
    Address(u64),
    /// Poison.
    Poison,
}

/// An argument or a result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Datum {
    /// A scalar, such as `3` or `-1.5`.
    Scalar(Number),
    /// A vector, such as `<1, 2>`.
    Vector(Vec<Number>),
    /// A pointer to the start of an object that holds these elements, such as `[1, 2, 3]`.
    Array(Scalar, Vec<Number>),
    /// A pointer into the array of another argument, such as `@0+4`.
    Into {
        /// The position of that argument, from 0.
        argument: usize,
        /// The distance from the array's start, in bytes.
        offset: i64,
    },
}

impl Number {
    pub(crate) fn of(ty: Scalar, lane: Lane) -> Number {
        match ty {
            _ if lane.is_poison() => Number::Poison,
            Scalar::Int(bits) => Number::Int(Int::new(bits, lane.bits as i128)),
            Scalar::F32 => Number::F32(f32::from_bits(lane.bits as u32)),
            Scalar::F16 | Scalar::BF16 => Number::F32(lane.float(ty) as f32),
            Scalar::F64 => Number::F64(lane.float(ty)),
            _ => Number::Address(lane.address()),
        }
    }

    /// This number as a lane, if it has the type `ty`.
    pub(crate) fn lane(self, ty: Scalar) -> Option<Lane> {
        Some(match (self, ty) {
            (Number::Poison, _) => Lane::POISON,
            (Number::Int(int), Scalar::Int(bits)) if int.bits() == bits => Lane::new(int.unsigned()),
            (Number::F32(value), Scalar::F32) => Lane::new(value.to_bits().into()),
            (Number::F32(value), Scalar::F16 | Scalar::BF16) => Lane::from_float(ty, value.into()),
            (Number::F64(value), Scalar::F64) => Lane::new(value.to_bits().into()),
            (Number::Address(0), Scalar::Ptr) => Lane::new(0),
            _ => return None,
        })
    }

    /// Reads a number of type `ty`. An integer must fit it, as signed or as unsigned.
    pub(crate) fn parse(text: &str, ty: Scalar) -> Option<Number> {
        Some(match (text.trim(), ty) {
            ("poison", _) => Number::Poison,
            ("null", Scalar::Ptr) => Number::Address(0),
            (text @ ("true" | "false"), Scalar::Int(1)) => Number::Int(Int::new(1, (text == "true").into())),
            (text, Scalar::F16 | Scalar::BF16 | Scalar::F32) => Number::F32(text.parse().ok()?),
            (text, Scalar::F64) => Number::F64(text.parse().ok()?),
            (text, Scalar::Int(bits)) => {
                let digits = text.strip_prefix('-').unwrap_or(text);
                let size = digits
                    .strip_prefix("0x")
                    .map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16))
                    .ok()?;
                let (limit, value) =
                    if digits == text { (mask(bits), size) } else { (1 << (bits - 1), size.wrapping_neg()) };
                (size <= limit).then_some(Number::Int(Int::new(bits, value as i128)))?
            }
            _ => return None,
        })
    }
}

impl Datum {
    /// Reads a pointer argument. An array's elements have the type written before it, or else `element`,
    /// or else `i32` or `double`, as they are spelt.
    pub(crate) fn parse_pointer(text: &str, element: Option<Scalar>) -> Option<Datum> {
        if let Some(rest) = text.strip_prefix('@') {
            let (argument, offset) = rest.find(['+', '-']).map_or((rest, "0"), |sign| rest.split_at(sign));
            return Some(Datum::Into { argument: argument.parse().ok()?, offset: offset.parse().ok()? });
        }
        let Some((prefix, rest)) = text.split_once('[') else {
            return Number::parse(text, Scalar::Ptr).map(Datum::Scalar);
        };
        let list = rest.strip_suffix(']')?;
        let ty = match prefix.trim() {
            "" => element.unwrap_or(if list.contains('.') { Scalar::F64 } else { Scalar::Int(32) }),
            "half" => Scalar::F16,
            "bfloat" => Scalar::BF16,
            "float" => Scalar::F32,
            "double" => Scalar::F64,
            name => {
                Scalar::Int(name.strip_prefix('i')?.parse().ok().filter(|bits| (1..=128).contains(bits))?)
            }
        };
        Some(Datum::Array(ty, parse_list(list, ty)?))
    }

    pub(crate) fn parse_vector(text: &str, ty: Scalar) -> Option<Datum> {
        parse_list(text.strip_prefix(['<', '['])?.strip_suffix(['>', ']'])?, ty).map(Datum::Vector)
    }
}

fn parse_list(text: &str, ty: Scalar) -> Option<Vec<Number>> {
    text.trim().split_terminator(',').map(|item| Number::parse(item, ty)).collect()
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Int(int) if int.bits() == 1 => write!(f, "{}", !int.is_zero()),
            Number::Int(int) => write!(f, "{}", int.signed()),
            Number::F32(value) => write!(f, "{value:?}"),
            Number::F64(value) => write!(f, "{value:?}"),
            Number::Address(0) => f.write_str("null"),
            Number::Address(address) => write!(f, "{address:#x}"),
            Number::Poison => f.write_str("poison"),
        }
    }
}

impl Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Datum::Scalar(number) => number.fmt(f),
            Datum::Vector(lanes) => write!(f, "<{}>", lanes.iter().format(", ")),
            Datum::Array(_, elements) => write!(f, "[{}]", elements.iter().format(", ")),
            Datum::Into { argument, offset } => write!(f, "@{argument}{offset:+}"),
        }
    }
}
