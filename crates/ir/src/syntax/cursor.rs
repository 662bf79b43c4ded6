//! A position in the source with one token of lookahead. It is `Copy`: to look further, advance a copy.

use std::borrow::Cow;
use std::fmt::Display;

use super::lexer::lex;
use super::literal::decimal;
use super::{Kind, Name, Parsed, Span, Token, fail, unescape};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    pub(crate) source: &'a [u8],
    pub(crate) token: Token,
    /// Where the last token that was consumed ends.
    pub(crate) consumed: u32,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(source: &'a [u8], at: u32) -> Cursor<'a> {
        Cursor { source, token: lex(source, at as usize), consumed: at }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.token.kind
    }

    pub(crate) fn start(&self) -> u32 {
        self.token.span.start
    }

    pub(crate) fn text(&self) -> &'a [u8] {
        self.token.span.of(self.source)
    }

    /// The current token if it is a word, and nothing if not.
    pub(crate) fn word(&self) -> &'a [u8] {
        if self.kind() == Kind::Word { self.text() } else { &[] }
    }

    /// What was consumed since `start`.
    pub(crate) fn since(&self, start: u32) -> Span {
        Span { start, end: self.consumed.max(start) }
    }

    /// The cursor one token later.
    pub(crate) fn peek(&self) -> Cursor<'a> {
        Cursor::new(self.source, self.token.span.end)
    }

    pub(crate) fn advance(&mut self) -> Span {
        let span = self.token.span;
        *self = self.peek();
        span
    }

    pub(crate) fn at(&self, punct: u8) -> bool {
        self.kind() == Kind::Punct(punct)
    }

    fn advance_if(&mut self, found: bool) -> bool {
        if found {
            self.advance();
        }
        found
    }

    pub(crate) fn eat(&mut self, punct: u8) -> bool {
        self.advance_if(self.at(punct))
    }

    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        self.advance_if(self.word() == word.as_bytes())
    }

    /// Consumes a comma and `word` if both come next.
    pub(crate) fn eat_option(&mut self, word: &str) -> bool {
        self.eat_comma_if(|next| next.word() == word.as_bytes()) && self.advance_if(true)
    }

    /// Consumes a comma, if one comes next and what follows it passes a test.
    pub(crate) fn eat_comma_if(&mut self, test: impl FnOnce(&Cursor<'a>) -> bool) -> bool {
        if !self.at(b',') {
            return false;
        }
        let next = self.peek();
        let passes = test(&next);
        if passes {
            *self = next;
        }
        passes
    }

    pub(crate) fn expect(&mut self, punct: u8) -> Parsed<()> {
        if self.eat(punct) { Ok(()) } else { self.expected(format_args!("`{}`", punct as char)) }
    }

    pub(crate) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(format_args!("`{word}`")) }
    }

    pub(crate) fn take(&mut self, kind: Kind, what: &str) -> Parsed<Span> {
        if self.kind() == kind { Ok(self.advance()) } else { self.expected(what) }
    }

    /// Consumes a word that `lookup` knows.
    pub(crate) fn keyword<T>(&mut self, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
        let found = lookup(str::from_utf8(self.word()).ok()?)?;
        self.advance();
        Some(found)
    }

    /// Steps to the next item of a list with commas, or past `close` if there is none.
    pub(crate) fn next_item(&mut self, is_first: bool, close: u8) -> Parsed<bool> {
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(b',') {
            Ok(true)
        } else {
            self.expected(format_args!("`,` or `{}`", close as char))
        }
    }

    pub(crate) fn unsigned(&mut self) -> Parsed<u64> {
        let Some(value) = decimal(self.text()) else { return self.expected("a number from 0 to 2^64 - 1") };
        self.advance();
        Ok(value)
    }

    /// A number in parentheses.
    pub(crate) fn argument(&mut self) -> Parsed<u64> {
        self.expect(b'(')?;
        let value = self.unsigned()?;
        self.expect(b')')?;
        Ok(value)
    }

    /// The number after `align`.
    pub(crate) fn alignment(&mut self) -> Parsed<u32> {
        let span = self.token.span;
        match if self.at(b'(') { self.argument()? } else { self.unsigned()? } {
            align if align.is_power_of_two() => Ok(align.min(1 << 31) as u32),
            _ => fail(span, "an alignment must be a power of two"),
        }
    }

    pub(crate) fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        Ok(unescape(self.take(Kind::String, "a string")?.of(self.source)))
    }

    /// The name in the current token, which has a sigil or is a label.
    pub(crate) fn name(&self) -> Name<'a> {
        Name::new(self.text())
    }

    /// Fails at the current token.
    pub(crate) fn expected<T>(&self, what: impl Display) -> Parsed<T> {
        let found = match (self.kind(), self.text()) {
            (Kind::End, _) => "the end of the file".into(),
            (Kind::Invalid, b"\"") => "a string that is never closed".into(),
            (Kind::Invalid, [byte]) if !byte.is_ascii_graphic() => format!("the byte 0x{byte:02X}"),
            _ => self.quote(self.token.span),
        };
        fail(self.token.span, format!("expected {what}, found {found}"))
    }

    /// A short piece of the source, safe to show in a message.
    pub(crate) fn quote(&self, span: Span) -> String {
        let text = String::from_utf8_lossy(span.of(self.source));
        let shown: String = text.chars().take_while(|c| !c.is_control()).take(80).collect();
        format!("`{shown}{}`", if shown.len() < text.len() { "..." } else { "" })
    }
}
