//! The meaning of names, strings and numbers.

use std::borrow::Cow;

use super::{Cursor, Kind, Parsed, fail};
use crate::{Constant, Int, Scalar, Type};

/// A name without its sigil. `%1` and `%"1"` differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl<'a> Name<'a> {
    pub(crate) fn new(token: &'a [u8]) -> Name<'a> {
        let ([text @ .., b':'] | [_, text @ ..] | text) = token;
        match decimal(text).and_then(|number| u32::try_from(number).ok()) {
            Some(number) => Name::Number(number),
            None => Name::Text(unescape(text)),
        }
    }

    pub(crate) fn number(&self) -> Option<u32> {
        if let Name::Number(number) = self { Some(*number) } else { None }
    }
}

pub(super) fn decimal(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits
        .iter()
        .try_fold(0u64, |sum, &digit| sum.checked_mul(10)?.checked_add(digit_value(digit, 10)?.into()))
}

fn digit_value(digit: u8, radix: u32) -> Option<u32> {
    char::from(digit).to_digit(radix)
}

/// The bytes that a name or string stands for, with or without its quotes.
pub(crate) fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', inner @ .., b'"'] = text else { return text.into() };
    if !inner.contains(&b'\\') {
        return inner.into();
    }
    let mut bytes = Vec::new();
    let mut rest = inner;
    loop {
        let (byte, tail) = match rest {
            [] => return bytes.into(),
            [b'\\', b'\\', tail @ ..] => (b'\\', tail),
            [b'\\', high, low, tail @ ..]
                if let (Some(high), Some(low)) = (digit_value(*high, 16), digit_value(*low, 16)) =>
            {
                ((high << 4 | low) as u8, tail)
            }
            [byte, tail @ ..] => (*byte, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
}

/// The `double` that spells a `float`. A NaN keeps its payload and stays signalling, as a cast would not.
pub(crate) fn widen_float(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    let wide = u64::from(bits);
    if value.is_nan() {
        wide >> 31 << 63 | 0x7ff << 52 | (wide & 0x7f_ffff) << 29
    } else {
        f64::from(value).to_bits()
    }
}

/// The `float` that a `double` spells, if it is exactly one.
fn narrow_float(bits: u64) -> Option<u32> {
    let value = f64::from_bits(bits);
    let nan = (bits >> 63 << 31 | 0xff << 23 | bits >> 29 & 0x7f_ffff) as u32;
    let narrow = if value.is_nan() { nan } else { (value as f32).to_bits() };
    (widen_float(narrow) == bits).then_some(narrow)
}

/// Digits as a number, wrapped as LLVM wraps a constant that is too wide for its type.
fn wrapping(digits: &[u8], radix: u32) -> Option<i128> {
    digits.iter().try_fold(0i128, |sum, &digit| {
        Some(sum.wrapping_mul(radix.into()).wrapping_add(digit_value(digit, radix)?.into()))
    })
}

fn float_bits(text: &[u8]) -> Option<u64> {
    let text = str::from_utf8(text).ok()?;
    match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => text.parse().ok().map(f64::to_bits),
    }
}

/// A `half` or a `bfloat`, spelt by its own bits or as a `double`.
fn short_float(ty: Scalar, text: &[u8]) -> Option<Constant> {
    let bits = |digits| u16::try_from(wrapping(digits, 16)?).ok();
    match (ty, text) {
        (Scalar::F16, [b'0', b'x', b'H', digits @ ..]) => bits(digits).map(Constant::F16),
        (Scalar::BF16, [b'0', b'x', b'R', digits @ ..]) => bits(digits).map(Constant::BF16),
        _ => {
            let value = f64::from_bits(float_bits(text)?);
            let constant = Constant::float(Type::Scalar(ty), value);
            (value.is_nan() || constant.as_float() == Some(value)).then_some(constant)
        }
    }
}

impl Cursor<'_> {
    /// Consumes a literal of a scalar type, if one comes next.
    pub(crate) fn literal(&mut self, ty: Scalar) -> Parsed<Option<Constant>> {
        let int = |bits, value: Option<i128>| value.map(|value| Int::new(bits, value).into());
        let constant = match (ty, self.kind(), self.text()) {
            (Scalar::Int(bits), Kind::Int, [b'-', digits @ ..]) => {
                int(bits, wrapping(digits, 10).map(i128::wrapping_neg))
            }
            (Scalar::Int(bits), Kind::Int, digits) => int(bits, wrapping(digits, 10)),
            (Scalar::Int(bits), Kind::Word, [b'u', b'0', b'x', digits @ ..]) => {
                int(bits, wrapping(digits, 16))
            }
            (Scalar::Int(1), Kind::Word, b"true") => int(1, Some(1)),
            (Scalar::Int(1), Kind::Word, b"false") => int(1, Some(0)),
            (Scalar::F64, Kind::Float, text) => float_bits(text).map(Constant::F64),
            (Scalar::F32, Kind::Float, text) => match float_bits(text).and_then(narrow_float) {
                Some(bits) => Some(Constant::F32(bits)),
                None => return fail(self.token.span, "this number is not exactly a `float`"),
            },
            (Scalar::F16 | Scalar::BF16, Kind::Float, text) => match short_float(ty, text) {
                Some(constant) => Some(constant),
                None => return fail(self.token.span, "this number is not exactly one of its 16-bit type"),
            },
            (Scalar::Ptr, Kind::Word, b"null") => Some(Constant::Null),
            _ => None,
        };
        if constant.is_some() {
            self.advance();
        }
        Ok(constant)
    }

    /// Consumes an integer with its type, such as `i32 7`, if one comes next.
    pub(crate) fn typed_int(&mut self) -> Option<Int> {
        let bits = self.int_width().filter(|bits| (1..=128).contains(bits))?;
        let mut after = self.peek();
        let int = after.literal(Scalar::Int(bits as u32)).ok()??.as_int()?;
        *self = after;
        Some(int)
    }

    /// The width, if the current token is an integer type.
    pub(crate) fn int_width(&self) -> Option<u64> {
        decimal(self.word().strip_prefix(b"i")?)
    }
}
