//! Source locations from `!dbg`.

use super::{Attachment, skip_past_comma};
use crate::limits::MAX_NESTING;
use crate::syntax::{Cursor, Kind};
use crate::{Meta, MetaId, Module};

/// A place in the program that the IR was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The directory that a relative `file` is in.
    pub directory: String,
    /// The line, from 1, or 0 if the code belongs to no line.
    pub line: u32,
    /// The column, from 1, or 0 if it is unknown.
    pub column: u32,
}

impl Module {
    /// Where `!dbg` says that an instruction comes from. Code that was inlined from the standard library of Rust or
    /// C++, such as an iterator, counts as coming from its call.
    pub fn source_location(&self, meta: &Meta) -> Option<SourceLocation> {
        let innermost = meta.get(Attachment::Dbg)?;
        let calls =
            std::iter::successors(Some(innermost), |&inner| self.node_at(&self.field(inner, "inlinedAt:")?));
        let is_library = |at: &SourceLocation| {
            [&at.directory, &at.file].iter().any(|path| path.starts_with("/rustc/"))
                || at.file.contains("/include/c++/")
        };
        let mut locations = calls.take(MAX_NESTING).map_while(|call| self.read_location(call));
        locations.find(|at| !is_library(at)).or_else(|| self.read_location(innermost))
    }

    fn read_location(&self, location: MetaId) -> Option<SourceLocation> {
        let node = |node, name| self.node_at(&self.field(node, name)?);
        let scopes = std::iter::successors(Some(location), |&inner| node(inner, "scope:"));
        let file = scopes.take(MAX_NESTING).find_map(|scope| node(scope, "file:"))?;
        let text = |name| Some(String::from_utf8_lossy(&self.field(file, name)?.string().ok()?).into_owned());
        let number = |name| self.field(location, name)?.unsigned().ok()?.try_into().ok();
        Some(SourceLocation {
            file: text("filename:")?,
            directory: text("directory:").unwrap_or_default(),
            line: number("line:").unwrap_or(0),
            column: number("column:").unwrap_or(0),
        })
    }

    /// A cursor at the value of a field of a node such as `!DILocation(line: 3)`.
    fn field(&self, node: MetaId, name: &str) -> Option<Cursor<'_>> {
        let mut cursor = self.open(node);
        cursor.take(Kind::MetaName, "a node").and_then(|_| cursor.expect(b'(')).ok()?;
        while cursor.text() != name.as_bytes() {
            if !skip_past_comma(&mut cursor) {
                return None;
            }
        }
        Some(cursor.peek())
    }
}
