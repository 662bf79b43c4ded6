//! The instructions that are always opaque: aggregates, atomics and exception handling.

use super::body::Body;
use super::instructions::Reading;
use crate::syntax::{Kind, Parsed, fail};
use crate::type_table::Shape;
use crate::{Effects, Opaque, Type};

impl Body<'_, '_> {
    /// Reads the rest of an instruction, unless no such opcode exists.
    pub(super) fn rare(&mut self, opcode: &str) -> Parsed<Option<Reading>> {
        let mut opaque = Opaque {
            effects: if matches!(opcode, "extractvalue" | "insertvalue") {
                Effects::empty()
            } else {
                Effects::all()
            },
            is_terminator: matches!(
                opcode,
                "resume" | "indirectbr" | "catchswitch" | "catchret" | "cleanupret"
            ),
            is_pad: matches!(opcode, "landingpad" | "catchswitch" | "catchpad" | "cleanuppad"),
            ..Opaque::default()
        };
        let ty = match opcode {
            "extractvalue" => {
                let aggregate = self.typed_operand()?;
                self.member(aggregate)?
            }
            "insertvalue" => {
                let aggregate = self.typed_operand()?;
                self.further_operand()?;
                self.member(aggregate).map(|_| aggregate)?
            }
            "fence" => self.orderings().map(|()| Type::Void)?,
            "atomicrmw" | "cmpxchg" => self.atomic_update(opcode == "cmpxchg")?,
            "va_arg" => {
                self.typed_operand()?;
                self.parser.cursor.expect(b',')?;
                self.parser.ty()?
            }
            "resume" => self.typed_operand().map(|_| Type::Void)?,
            "indirectbr" => {
                self.typed_operand()?;
                self.parser.cursor.expect(b',')?;
                self.labels().map(|()| Type::Void)?
            }
            "landingpad" => self.landing_pad()?,
            "catchswitch" | "catchpad" | "cleanuppad" | "catchret" | "cleanupret" => {
                opaque.unwinds = opcode == "cleanupret";
                self.funclet(opcode)?
            }
            _ => return Ok(None),
        };
        Ok(Some(Reading::Opaque(opaque, ty)))
    }

    /// Reads the indices into an aggregate, and gives the type that they lead to.
    fn member(&mut self, mut ty: Type) -> Parsed<Type> {
        self.parser.cursor.expect(b',')?;
        loop {
            let span = self.parser.cursor.token.span;
            let index = self.parser.cursor.unsigned()?;
            let types = &self.parser.module.types;
            ty = match (types.shape(ty), types.field(ty, index as usize)) {
                (Some(&Shape::Array(count, element)), _) if index < count => element,
                (_, Some((field, _))) => field,
                _ => return fail(span, "the aggregate has no member with this index"),
            };
            if !self.eat_comma_before_more() {
                return Ok(ty);
            }
        }
    }

    /// Reads a `syncscope`, if there is one, and one or more orderings.
    pub(super) fn orderings(&mut self) -> Parsed<()> {
        let cursor = &mut self.parser.cursor;
        if cursor.eat_word("syncscope") {
            cursor.skip_arguments()?;
        }
        let start = cursor.start();
        while matches!(
            cursor.word(),
            b"unordered" | b"monotonic" | b"acquire" | b"release" | b"acq_rel" | b"seq_cst"
        ) {
            cursor.advance();
        }
        if cursor.start() == start { cursor.expected("an ordering, such as `seq_cst`") } else { Ok(()) }
    }

    fn atomic_update(&mut self, compares: bool) -> Parsed<Type> {
        while self.parser.cursor.kind() == Kind::Word && !self.parser.cursor.at_type_word() {
            self.parser.cursor.advance();
        }
        self.typed_operand()?;
        let mut ty = self.further_operand()?;
        if compares {
            self.further_operand()?;
            ty = self
                .parser
                .module
                .types
                .intern(Shape::Struct { fields: [ty, Type::I1].into(), is_packed: false });
        }
        self.orderings()?;
        self.alignment().map(|_| ty)
    }

    /// Reads a list of labels in brackets.
    pub(super) fn labels(&mut self) -> Parsed<()> {
        let mut is_first = true;
        self.parser.cursor.expect(b'[')?;
        while self.parser.cursor.next_item(std::mem::take(&mut is_first), b']')? {
            self.label()?;
        }
        Ok(())
    }

    fn landing_pad(&mut self) -> Parsed<Type> {
        let ty = self.parser.ty()?;
        self.parser.cursor.eat_word("cleanup");
        while self.parser.cursor.eat_word("catch") || self.parser.cursor.eat_word("filter") {
            self.typed_operand()?;
        }
        Ok(ty)
    }

    /// Reads an instruction of Windows' and WebAssembly's exception handling.
    fn funclet(&mut self, opcode: &str) -> Parsed<Type> {
        let token = self.parser.module.types.intern(Shape::Unsized(b"token"[..].into()));
        let returns = opcode.ends_with("ret");
        self.parser.cursor.expect_word(if returns { "from" } else { "within" })?;
        self.operand(token)?;
        match opcode {
            "catchpad" | "cleanuppad" => self.pad_arguments()?,
            "catchret" => self.parser.cursor.expect_word("to").and_then(|()| self.label())?,
            _ => {
                if opcode == "catchswitch" {
                    self.labels()?;
                }
                self.parser.cursor.expect_word("unwind")?;
                if self.parser.cursor.eat_word("to") {
                    self.parser.cursor.expect_word("caller")?;
                } else {
                    self.label()?;
                }
            }
        }
        Ok(if returns { Type::Void } else { token })
    }
}
