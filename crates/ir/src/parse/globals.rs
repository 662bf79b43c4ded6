//! Global variables, aliases, and the signatures of functions.

use super::attributes::Facts;
use super::{Callee, Parser};
use crate::builtin::Builtin;
use crate::syntax::{Kind, Parsed, Span, fail};
use crate::{Attributes, Global, Param, Type};

/// A `define` up to its opening brace.
pub(super) struct Header {
    pub(super) global: Global,
    pub(super) span: Span,
    pub(super) result: Type,
    /// Each parameter, and its name if it has one.
    pub(super) params: Vec<(Param, Option<Span>)>,
    pub(super) attributes: Attributes,
}

impl Parser<'_> {
    /// Reads the item that defines a global, and gives its header if a body follows.
    pub(super) fn global(&mut self, global: Global) -> Parsed<Option<Header>> {
        if self.cursor.kind() == Kind::Global {
            self.variable(global).map(|()| None)
        } else {
            self.signature(global)
        }
    }

    fn variable(&mut self, global: Global) -> Parsed<()> {
        self.cursor = self.cursor.peek().peek();
        let mut is_external = false;
        let mut may_be_absent = false;
        let mut may_change = false;
        let is_constant = loop {
            let word = self.cursor.word();
            self.cursor.take(Kind::Word, "`global`, `constant` or `alias`")?;
            match word {
                b"global" | b"constant" => break word == b"constant",
                b"alias" | b"ifunc" => return Ok(()),
                b"external" => is_external = true,
                b"extern_weak" => (is_external, may_be_absent) = (true, true),
                b"weak" | b"linkonce" | b"common" | b"appending" | b"externally_initialized" => {
                    may_change = true
                }
                _ => self.cursor.skip_arguments()?,
            }
        };
        let ty = self.ty()?;
        let initializer = (!is_external && !may_change).then_some((ty, self.cursor.start()));
        if !is_external {
            if self.cursor.at_item() {
                return self.cursor.expected("an initializer");
            }
            self.cursor.skip_constant()?;
        }
        let mut align = self.module.align_of(ty).unwrap_or(1);
        while !self.cursor.at_item() {
            if self.cursor.eat_option("align") {
                align = self.cursor.alignment()?;
            } else {
                self.cursor.skip()?;
            }
        }
        // `extern int table[];` is declared with no elements.
        let size = self.module.alloc_size(ty).filter(|&size| !may_be_absent && (size > 0 || !is_external));
        let data = &mut self.module.globals[global];
        data.size = size;
        data.align = align;
        data.initializer = initializer;
        data.is_constant = is_constant;
        data.is_distinct = !may_be_absent;
        Ok(())
    }

    fn signature(&mut self, global: Global) -> Parsed<Option<Header>> {
        let keyword = self.cursor.advance();
        self.function_attachments()?;
        let returns_noalias = self.attributes()?.facts.contains(Facts::NO_ALIAS);
        let result = self.ty()?;
        self.cursor.take(Kind::Global, "the function's name")?;
        let params = self.params()?;
        let set = self.attributes()?;
        let data = &mut self.module.globals[global];
        data.returns_noalias = returns_noalias;
        data.param_count = params.len();
        data.header = Some(self.cursor.since(keyword.start));
        self.callees[global] = Callee { facts: set.facts, builtin: Builtin::named(&data.name) };
        if keyword.of(self.cursor.source) == b"declare" {
            return if self.cursor.at_item() { Ok(None) } else { self.cursor.expected("an attribute") };
        }
        self.function_attachments()?;
        self.cursor.expect(b'{')?;
        let span = self.cursor.since(keyword.start);
        let attributes = set.to_function(self.cursor.source);
        Ok(Some(Header { global, span, result, params, attributes }))
    }

    /// Declares the global that the current token names if it is a new intrinsic, as LLVM does since 19.
    pub(super) fn declare_if_intrinsic(&mut self) -> Parsed<()> {
        if !self.cursor.text().starts_with(b"@llvm.") || self.globals.contains_key(&self.cursor.name()) {
            return Ok(());
        }
        let global = self.add_global()?;
        self.callees[global].builtin = Builtin::named(&self.module[global].name);
        Ok(())
    }

    fn params(&mut self) -> Parsed<Vec<(Param, Option<Span>)>> {
        let mut params = vec![];
        self.cursor.expect(b'(')?;
        while self.cursor.next_item(params.is_empty(), b')')? {
            if self.cursor.eat_word("...") {
                self.cursor.expect(b')')?;
                break;
            }
            let span = self.cursor.token.span;
            let ty = self.ty()?;
            if ty == Type::Void {
                return fail(span, "a parameter cannot be `void`");
            }
            let param = self.attributes()?.to_param(ty);
            params.push((param, (self.cursor.kind() == Kind::Local).then(|| self.cursor.advance())));
        }
        Ok(params)
    }

    fn function_attachments(&mut self) -> Parsed<()> {
        while self.cursor.kind() == Kind::MetaName {
            self.cursor.advance();
            self.node()?;
        }
        Ok(())
    }
}
