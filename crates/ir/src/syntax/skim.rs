//! Steps over text that is carried through, without recursion and without building anything.

use super::lexer::{comment_end, string_end};
use super::{Cursor, Kind, Parsed, Span, fail};

impl Cursor<'_> {
    /// Skips a token, or everything up to the matching bracket if the token opens one.
    pub(crate) fn skip(&mut self) -> Parsed<()> {
        self.skip_noting(|_| ())
    }

    /// Skips as [`Cursor::skip`] does, and tells `note` where each `!` inside the brackets stands.
    pub(crate) fn skip_noting(&mut self, mut note: impl FnMut(usize)) -> Parsed<()> {
        let (open, close) = match self.kind() {
            Kind::Punct(b'(') => (b'(', b')'),
            Kind::Punct(open @ (b'[' | b'{' | b'<')) => (open, open + 2),
            Kind::End | Kind::Invalid | Kind::Punct(b')' | b']' | b'}' | b'>') => {
                return self.expected("the rest of this item");
            }
            _ => {
                self.advance();
                return Ok(());
            }
        };
        let source = self.source;
        let mut at = self.token.span.end as usize;
        let mut depth = 1u32;
        // Braces must match even inside other brackets, since they decide where a function ends.
        let mut braces = 0u32;
        while let Some(&byte) = source.get(at) {
            let stop = at;
            at += 1;
            match byte {
                b'"' => at = string_end(source, stop).unwrap_or(source.len()),
                b';' => at = comment_end(source, stop).unwrap_or(at),
                b'/' if source.get(at) == Some(&b'*') => {
                    at = comment_end(source, stop).unwrap_or(source.len())
                }
                b'!' => note(stop),
                byte if byte == open => depth += 1,
                byte if byte == close && depth > 1 => depth -= 1,
                b'{' => braces += 1,
                b'}' if braces > 0 => braces -= 1,
                byte if byte != close && byte != b'}' => {}
                byte if byte != close || braces > 0 => {
                    return fail(self.token.span, "the brackets that open here do not match");
                }
                _ => {
                    *self = Cursor::new(source, at as u32);
                    return Ok(());
                }
            }
        }
        fail(self.token.span, format!("the file ends before this `{}` is closed", open as char))
    }

    /// Skips parentheses and what is in them, if they come next.
    pub(crate) fn skip_arguments(&mut self) -> Parsed<()> {
        if self.at(b'(') { self.skip() } else { Ok(()) }
    }

    pub(crate) fn skip_type(&mut self) -> Parsed<()> {
        if !self.at_type_word() && !matches!(self.kind(), Kind::Local | Kind::Punct(b'[' | b'{' | b'<')) {
            return self.expected("a type");
        }
        self.skip()?;
        while self.at(b'*') || self.at(b'(') || self.word() == b"addrspace" {
            self.skip()?;
        }
        Ok(())
    }

    pub(crate) fn skip_constant(&mut self) -> Parsed<()> {
        if !self.at_constant() {
            return self.expected("a constant");
        }
        if self.eat_word("c") {
            return self.take(Kind::String, "a string").map(drop);
        } else if self.eat_word("dso_local_equivalent") || self.eat_word("no_cfi") {
            return self.take(Kind::Global, "a function's name").map(drop);
        } else if self.at_expression() {
            while self.kind() == Kind::Word {
                if self.advance().of(self.source) == b"inrange" {
                    self.skip()?;
                }
            }
            if !self.at(b'(') {
                return self.expected("`(`");
            }
        }
        self.skip()
    }

    /// Skips a reference to metadata, or a node or string written in place.
    pub(crate) fn skip_metadata(&mut self, note: impl FnMut(usize)) -> Parsed<Span> {
        let start = self.start();
        self.eat_word("distinct");
        if self.kind() == Kind::MetaNumber {
            self.advance();
            return Ok(self.since(start));
        }
        match (self.kind(), self.peek().kind()) {
            (Kind::MetaName, Kind::Punct(b'(')) | (Kind::Punct(b'!'), Kind::Punct(b'{') | Kind::String) => {
                self.advance();
            }
            _ => return self.expected("metadata"),
        }
        self.skip_noting(note)?;
        Ok(self.since(start))
    }

    pub(crate) fn at_metadata(&self) -> bool {
        matches!(self.kind(), Kind::MetaNumber | Kind::MetaName | Kind::Punct(b'!'))
            || self.word() == b"distinct"
    }

    /// Whether the current word opens a constant expression.
    #[rustfmt::skip]
    pub(crate) fn at_expression(&self) -> bool {
        matches!(
            self.word(),
            b"add" | b"sub" | b"mul" | b"udiv" | b"sdiv" | b"urem" | b"srem" | b"shl" | b"lshr" | b"ashr"
                | b"and" | b"or" | b"xor" | b"fadd" | b"fsub" | b"fmul" | b"fdiv" | b"frem" | b"fneg"
                | b"trunc" | b"zext" | b"sext" | b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi" | b"uitofp"
                | b"sitofp" | b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"bitcast" | b"addrspacecast"
                | b"icmp" | b"fcmp" | b"select" | b"getelementptr" | b"extractelement" | b"insertelement"
                | b"shufflevector" | b"extractvalue" | b"insertvalue" | b"blockaddress" | b"ptrauth" | b"splat"
        )
    }

    /// Whether the current token opens a constant.
    #[rustfmt::skip]
    pub(crate) fn at_constant(&self) -> bool {
        let is_plain = matches!(self.kind(), Kind::Int | Kind::Float | Kind::Global | Kind::Punct(b'[' | b'{' | b'<'));
        is_plain || self.at_expression() || matches!(
            self.word(),
            b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"c"
                | b"dso_local_equivalent" | b"no_cfi" | [b'u' | b's', b'0', b'x', ..]
        )
    }

    /// Whether the current word opens a type.
    #[rustfmt::skip]
    pub(crate) fn at_type_word(&self) -> bool {
        self.int_width().is_some() || matches!(
            self.word(),
            b"void" | b"ptr" | b"float" | b"double" | b"half" | b"bfloat" | b"fp128" | b"x86_fp80"
                | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"label" | b"metadata" | b"token" | b"target"
        )
    }

    /// Whether a top-level item starts here, or the file ends.
    pub(crate) fn at_item(&self) -> bool {
        match self.kind() {
            Kind::Local | Kind::Global | Kind::MetaName | Kind::MetaNumber | Kind::OtherName => {
                self.peek().at(b'=')
            }
            Kind::Word => match self.text() {
                b"define" | b"declare" | b"attributes" | b"source_filename" | b"module" => true,
                b"uselistorder" | b"uselistorder_bb" => true,
                b"target" => !self.peek().at(b'('),
                _ => false,
            },
            kind => kind == Kind::End,
        }
    }
}
