//! Splits bytes into tokens. It copies nothing and never fails: what is no token is [`Kind::Invalid`].

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

/// A range of bytes of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn of(self, source: &[u8]) -> &[u8] {
        source.get(self.range()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, a type such as `i32`, or `...`.
    Word,
    /// `%x`, `%"x"` or `%1`.
    Local,
    /// `@x`, `@"x"` or `@1`.
    Global,
    /// `x:`, `"x":` or `1:`.
    Label,
    /// `$x` or `^1`: a comdat or a summary entry.
    OtherName,
    /// `!x`.
    MetaName,
    /// `!1`.
    MetaNumber,
    /// `#1`.
    Group,
    /// `#dbg_value` and its like.
    Record,
    Int,
    Float,
    String,
    Punct(u8),
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

/// Whether a name may hold this byte without quotes.
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}

fn skip_while(source: &[u8], mut at: usize, accept: impl Fn(u8) -> bool) -> usize {
    while source.get(at).is_some_and(|&byte| accept(byte)) {
        at += 1;
    }
    at
}

fn digits_end(source: &[u8], at: usize) -> usize {
    skip_while(source, at, |byte| byte.is_ascii_digit())
}

fn name_end(source: &[u8], at: usize) -> usize {
    skip_while(source, at, is_name_byte)
}

/// The end of the comment that starts at `at`, if a complete one does.
pub(super) fn comment_end(source: &[u8], at: usize) -> Option<usize> {
    match &source[at..] {
        [b';', rest @ ..] => Some(at + 1 + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
        [b'/', b'*', rest @ ..] => Some(at + 4 + memmem::find(rest, b"*/")?),
        _ => None,
    }
}

/// The end of the string whose opening quote is at `at`, if it is closed.
pub(super) fn string_end(source: &[u8], at: usize) -> Option<usize> {
    Some(at + 2 + memchr(b'"', &source[at + 1..])?)
}

/// The first token at or after `start`.
pub(super) fn lex(source: &[u8], mut start: usize) -> Token {
    let (kind, end) = loop {
        let Some(&first) = source.get(start) else {
            start = source.len();
            break (Kind::End, start);
        };
        let next = start + 1;
        match first {
            b' ' | b'\t' | b'\n' | b'\r' => start = next,
            b';' | b'/' => match comment_end(source, start) {
                Some(end) => start = end,
                None => break (Kind::Invalid, next),
            },
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' | b':' => {
                break (Kind::Punct(first), next);
            }
            b'%' => break name(source, next, Kind::Local),
            b'@' => break name(source, next, Kind::Global),
            b'^' => break name(source, next, Kind::OtherName),
            b'!' | b'#' => break marked(source, first, next),
            b'"' => match string_end(source, start) {
                Some(end) if source.get(end) == Some(&b':') => break (Kind::Label, end + 1),
                Some(end) => break (Kind::String, end),
                None => break (Kind::Invalid, next),
            },
            _ => break bare(source, first, start),
        }
    };
    Token { kind, span: Span { start: start as u32, end: end as u32 } }
}

fn name(source: &[u8], at: usize, kind: Kind) -> (Kind, usize) {
    let end = match source.get(at) {
        Some(b'"') => string_end(source, at).unwrap_or(at),
        Some(b'0'..=b'9') => digits_end(source, at),
        _ => name_end(source, at),
    };
    (if end == at { Kind::Invalid } else { kind }, end)
}

fn marked(source: &[u8], mark: u8, at: usize) -> (Kind, usize) {
    let (numbered, named) =
        if mark == b'!' { (Kind::MetaNumber, Kind::MetaName) } else { (Kind::Group, Kind::Record) };
    let end = digits_end(source, at);
    if end > at {
        return (numbered, end);
    }
    let end = skip_while(source, at, |byte| is_name_byte(byte) || byte == b'\\');
    (if end > at { named } else { Kind::Punct(mark) }, end)
}

fn bare(source: &[u8], first: u8, start: usize) -> (Kind, usize) {
    let end = name_end(source, start);
    match first {
        _ if end > start && source.get(end) == Some(&b':') => (Kind::Label, end + 1),
        b'0'..=b'9' | b'-' | b'+' => number(source, start),
        b'$' => name(source, start + 1, Kind::OtherName),
        _ if end > start => (Kind::Word, end),
        _ => (Kind::Invalid, start + 1),
    }
}

fn number(source: &[u8], start: usize) -> (Kind, usize) {
    if source[start..].starts_with(b"0x") {
        return (Kind::Float, skip_while(source, start, |byte| byte.is_ascii_alphanumeric()));
    }
    let after_sign = |at: usize| at + usize::from(matches!(source.get(at), Some(b'-' | b'+')));
    let end = digits_end(source, after_sign(start));
    if end == after_sign(start) {
        return (Kind::Invalid, end);
    }
    if source.get(end) != Some(&b'.') {
        return (Kind::Int, end);
    }
    let end = digits_end(source, end + 1);
    let has_exponent = matches!(source.get(end), Some(b'e' | b'E'));
    (Kind::Float, if has_exponent { digits_end(source, after_sign(end + 1)) } else { end })
}
