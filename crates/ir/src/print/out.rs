//! Text as it is written.

use std::fmt;
use std::ops::Range;

use crate::Scalar;
use crate::syntax::Span;

/// A short piece is copied as this many bytes and then cut to size, which takes no call and no branch on its length.
pub(super) const SHORT: usize = 16;

/// Each number below 1,000: its digits, and last how many they are.
static SMALL: [[u8; 4]; 1000] = {
    let (mut table, mut number) = ([[0; 4]; 1000], 0);
    while number < table.len() {
        let mut text = if number < 10 { [0; 4] } else { table[number / 10] };
        text[text[3] as usize] = b'0' + (number % 10) as u8;
        text[3] += 1;
        table[number] = text;
        number += 1;
    }
    table
};

/// Output text. Writing to it cannot fail, so `write!` gives nothing to handle.
#[derive(Default)]
pub(crate) struct Out(pub(crate) Vec<u8>);

impl Out {
    #[inline(always)]
    pub(crate) fn put(&mut self, text: impl AsRef<[u8]>) {
        self.0.extend_from_slice(text.as_ref());
    }

    pub(crate) fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        _ = std::io::Write::write_fmt(&mut self.0, arguments);
    }

    /// Writes a part of `text`, or nothing if it has no such part.
    #[inline]
    pub(crate) fn put_part(&mut self, text: &[u8], part: Span) {
        let length = part.end.wrapping_sub(part.start) as usize;
        match text.get(part.start as usize..).and_then(<[u8]>::first_chunk::<SHORT>) {
            Some(chunk) if length <= SHORT => self.put_first(chunk, length),
            _ => self.put(part.of(text)),
        }
    }

    fn put_first<const N: usize>(&mut self, bytes: &[u8; N], count: usize) {
        let end = self.0.len() + count;
        self.put(bytes);
        self.0.truncate(end);
    }

    /// Writes again what was written.
    pub(crate) fn repeat(&mut self, text: Range<usize>) {
        match self.0[text.start..].first_chunk::<SHORT>() {
            Some(&chunk) if text.len() <= SHORT => self.put_first(&chunk, text.len()),
            _ => self.0.extend_from_within(text),
        }
    }

    /// Writes a number in decimal. Most of vector code is numbers, and `write!` takes several times as long.
    #[inline(always)]
    pub(crate) fn number(&mut self, number: u64) {
        match usize::try_from(number).ok().and_then(|number| SMALL.get(number)) {
            Some(text) => self.put_first(text, text[3].into()),
            None => self.large_number(number),
        }
    }

    #[inline(never)]
    fn large_number(&mut self, number: u64) {
        self.number(number / 1000);
        self.put([100, 10, 1].map(|place| b'0' + (number / place % 10) as u8));
    }

    #[inline]
    pub(crate) fn scalar(&mut self, scalar: Scalar) {
        match scalar {
            Scalar::Int(bits) => {
                self.put("i");
                self.number(bits.into());
            }
            Scalar::F32 => self.put("float"),
            Scalar::F64 => self.put("double"),
            Scalar::Ptr => self.put("ptr"),
        }
    }

    /// Writes bytes in quotes, with escapes.
    pub(crate) fn quoted(&mut self, bytes: &[u8]) {
        const HEX: &[u8; 16] = b"0123456789ABCDEF";
        self.put("\"");
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.0.push(byte),
                _ => self.put([b'\\', HEX[usize::from(byte / 16)], HEX[usize::from(byte % 16)]]),
            }
        }
        self.put("\"");
    }

    /// Writes a name, in quotes if it needs them.
    pub(crate) fn name(&mut self, name: &[u8]) {
        let is_bare = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| crate::syntax::is_name_byte(byte));
        if is_bare { self.put(name) } else { self.quoted(name) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_as_the_formatter_writes_them() {
        let powers = (3..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power), 10u64.pow(power) + 7]);
        for number in (0..2100).chain(powers).chain([u64::MAX]) {
            let mut out = Out::default();
            out.number(number);
            assert_eq!(out.0, number.to_string().as_bytes());
        }
    }
}
