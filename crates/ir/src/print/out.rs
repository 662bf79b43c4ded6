//! Text as it is written.

use std::fmt;
use std::ops::Range;

use crate::Scalar;
use crate::syntax::Span;

/// A short piece is copied as this many bytes and then cut to size, which takes no call and no branch on its length.
pub(super) const SHORT: usize = 16;

/// Output text. Writing to it cannot fail, so `write!` gives nothing to handle.
#[derive(Default)]
pub(crate) struct Out(pub(crate) Vec<u8>);

impl Out {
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
    #[inline]
    pub(crate) fn number(&mut self, number: u64) {
        let Ok(small @ 0..10_000) = u32::try_from(number) else { return self.long_number(number) };
        let digits = four_digits(small);
        let zeros = (digits | 1 << 24).trailing_zeros() / 8;
        self.put_first(&((digits | ZEROS) >> (8 * zeros)).to_le_bytes(), 4 - zeros as usize);
    }

    fn long_number(&mut self, number: u64) {
        self.number(number / 10_000);
        self.put((four_digits((number % 10_000) as u32) | ZEROS).to_le_bytes());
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
        self.put("\"");
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.0.push(byte),
                _ => write!(self, "\\{byte:02X}"),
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

const ZEROS: u32 = u32::from_le_bytes(*b"0000");

/// The digits of a number below 10,000, one to a byte, with the thousands in the lowest.
fn four_digits(number: u32) -> u32 {
    (number / 1000) | (number / 100 % 10) << 8 | (number / 10 % 10) << 16 | (number % 10) << 24
}
