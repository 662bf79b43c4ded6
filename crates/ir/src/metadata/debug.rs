//! Source locations from `!dbg`.

use std::path::Path;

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
    /// The function that it is written in, as a symbol or else as a bare name. It is empty if unknown.
    pub function: String,
}

impl SourceLocation {
    /// Whether a path is that of a file in the standard library of Rust or C++.
    pub fn is_in_standard_library(path: &str) -> bool {
        ["/rustc/", "/rust/deps/"].iter().any(|start| path.starts_with(start))
            || ["/include/c++/", "/rustlib/src/rust/"].iter().any(|part| path.contains(part))
    }
}

impl Module {
    /// Where `!dbg` says that an instruction comes from. Code that was inlined from the standard library of Rust or
    /// C++, such as an iterator, counts as coming from its call.
    pub fn source_location(&self, meta: &Meta) -> Option<SourceLocation> {
        self.user_locations(meta.get(Attachment::Dbg)?).next()
    }

    /// An instruction's [location](Self::source_location), and then that of each call that it was inlined at.
    pub fn inlined_locations(&self, meta: &Meta) -> Vec<SourceLocation> {
        meta.get(Attachment::Dbg).into_iter().flat_map(|node| self.user_locations(node)).collect()
    }

    /// Where the statement of a loop starts, if the `!llvm.loop` of its latch's branch says so.
    pub fn loop_location(&self, meta: &Meta) -> Option<SourceLocation> {
        let properties = self.operands(meta.get(Attachment::Loop)?).filter_map(|item| item.node());
        properties.skip(1).find_map(|node| self.user_locations(node).next())
    }

    /// A location and those of its calls, less any in a standard library. If all are in one, it is the first alone.
    fn user_locations(&self, innermost: MetaId) -> impl Iterator<Item = SourceLocation> {
        let calls =
            std::iter::successors(Some(innermost), |&inner| self.node_at(&self.field(inner, "inlinedAt:")?));
        let is_library = |at: &SourceLocation| {
            let path = Path::new(&at.directory).join(&at.file);
            SourceLocation::is_in_standard_library(&path.to_string_lossy())
        };
        let locations = calls.take(MAX_NESTING).map_while(|call| self.read_location(call));
        let mut own = locations.filter(move |at| !is_library(at));
        own.next().or_else(|| self.read_location(innermost)).into_iter().chain(own)
    }

    fn read_location(&self, location: MetaId) -> Option<SourceLocation> {
        let node = |node, name| self.node_at(&self.field(node, name)?);
        let scopes =
            || std::iter::successors(Some(location), |&inner| node(inner, "scope:")).take(MAX_NESTING);
        let file = scopes().find_map(|scope| node(scope, "file:"))?;
        let text =
            |node, name| Some(String::from_utf8_lossy(&self.field(node, name)?.string().ok()?).into_owned());
        let number = |name| self.field(location, name)?.unsigned().ok()?.try_into().ok();
        // Blocks have no name, so the first scope with one is the function.
        let function =
            scopes().find_map(|scope| text(scope, "linkageName:").or_else(|| text(scope, "name:")));
        Some(SourceLocation {
            file: text(file, "filename:")?,
            directory: text(file, "directory:").unwrap_or_default(),
            line: number("line:").unwrap_or(0),
            column: number("column:").unwrap_or(0),
            function: function.unwrap_or_default(),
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
