//! Text as it is written.

use std::fmt;

use crate::Scalar;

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

    pub(crate) fn scalar(&mut self, scalar: Scalar) {
        match scalar {
            Scalar::Int(bits) => write!(self, "i{bits}"),
            Scalar::F16 => self.put("half"),
            Scalar::BF16 => self.put("bfloat"),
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
