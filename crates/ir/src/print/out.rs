//! Text as it is written.

use std::fmt;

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

    /// Writes a number in decimal. Most of vector code is numbers, and `write!` takes several times as long.
    pub(crate) fn number(&mut self, number: u64) {
        let digit = |place: u64| b'0' + (number / place % 10) as u8;
        match number {
            0..10 => self.put([digit(1)]),
            10..100 => self.put([digit(10), digit(1)]),
            100..1000 => self.put([digit(100), digit(10), digit(1)]),
            _ => {
                self.number(number / 1000);
                self.put([digit(100), digit(10), digit(1)]);
            }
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
