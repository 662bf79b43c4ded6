//! `call`, `invoke` and `callbr`. A plain call of a known intrinsic becomes its operation, and loses its
//! call-site attributes, which only promise more.

use super::Callee;
use super::attributes::Facts;
use super::body::Body;
use super::instructions::Reading;
use crate::builtin::Builtin;
use crate::syntax::{Kind, Parsed};
use crate::type_table::Shape;
use crate::{Constant, Effects, Global, MetaId, Op, Opaque, Type};

/// What is called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Function(Global),
    /// `asm "", "=r,0"`.
    Identity,
    Other,
}

/// What arguments say besides their values.
#[derive(Default)]
struct Arguments {
    /// The last `align` attribute.
    align: Option<u32>,
    /// The last metadata node.
    node: Option<MetaId>,
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, opcode: &str) -> Parsed<Reading> {
        let start = self.parser.cursor.start();
        if opcode.ends_with("tail") {
            self.parser.cursor.expect_word("call")?;
            self.flags();
        }
        self.parser.attributes()?;
        let mut ty = self.parser.ty()?;
        if let Some(&Shape::Function(result)) = self.parser.module.types.shape(ty) {
            ty = result;
        }
        let called = self.target()?;
        let target = if let Target::Function(global) = called { Some(global) } else { None };
        let Callee { facts, builtin } =
            target.map(|global| self.parser.callees[global].clone()).unwrap_or_default();
        let is_terminator = matches!(opcode, "invoke" | "callbr");
        if builtin == Some(Builtin::Debug) && !is_terminator {
            self.debug_arguments(true)?;
            return self.parser.attributes().map(|_| Reading::Debug);
        }
        let arguments = self.arguments(b'(', b')')?;
        if let Some(global) = target.filter(|_| builtin.is_some()) {
            self.parser.module.globals[global].param_count = self.types.len();
        }
        let facts = facts | self.parser.attributes()?.facts;
        let has_bundles = self.bundles()?;
        if is_terminator {
            self.destinations(opcode)?;
        }
        self.origin.calls.push(self.parser.cursor.since(start));
        let is_plain = !is_terminator && !has_bundles && opcode != "musttail";
        let is_understood = is_plain
            && !facts.contains(Facts::STRICT_FP)
            && !self.types.iter().chain([&ty]).any(|ty| matches!(ty, Type::Carried(_)));
        let mut effects = if is_plain { facts.effects() } else { Effects::all() };
        match &builtin {
            Some(Builtin::Op(op)) if is_understood => {
                return Ok(Reading::Regular(self.aligned(op.clone(), &arguments), ty));
            }
            Some(Builtin::Op(op)) if is_plain && !facts.contains(Facts::STRICT_FP) => effects = op.effects(),
            None if is_understood
                && called == Target::Identity
                && ty == Type::PTR
                && self.types[..] == [ty] =>
            {
                return Ok(Reading::Regular(Op::HideAddress, ty));
            }
            _ => {}
        }
        let opaque = Opaque {
            effects,
            is_terminator,
            callee: target.filter(|_| !is_terminator && !has_bundles),
            is_hint: !is_terminator
                && matches!(
                    builtin,
                    Some(Builtin::Hint | Builtin::ScopeDeclaration | Builtin::Op(Op::Assume))
                ),
            target,
            declared_scopes: arguments.node.filter(|_| builtin == Some(Builtin::ScopeDeclaration)),
            unwinds: opcode == "invoke",
            ..Opaque::default()
        };
        Ok(Reading::Opaque(opaque, ty))
    }

    fn target(&mut self) -> Parsed<Target> {
        if self.parser.cursor.kind() == Kind::Global {
            self.parser.declare_if_intrinsic()?;
            return self.parser.global_name().map(Target::Function);
        }
        let cursor = &mut self.parser.cursor;
        if !cursor.eat_word("asm") {
            // The pointer may be in any address space.
            return self.operand_or_any(Type::PTR, None).map(|()| Target::Other);
        }
        let is_bare = cursor.kind() == Kind::String;
        while cursor.kind() == Kind::Word {
            cursor.advance();
        }
        let code = cursor.string()?;
        cursor.expect(b',')?;
        let is_identity = cursor.string()?[..] == *b"=r,0" && code.is_empty() && is_bare;
        Ok(if is_identity { Target::Identity } else { Target::Other })
    }

    /// Reads the arguments of an exception pad.
    pub(super) fn pad_arguments(&mut self) -> Parsed<()> {
        self.arguments(b'[', b']').map(drop)
    }

    fn arguments(&mut self, open: u8, close: u8) -> Parsed<Arguments> {
        let mut arguments = Arguments::default();
        let mut is_first = true;
        self.parser.cursor.expect(open)?;
        while self.parser.cursor.next_item(std::mem::take(&mut is_first), close)? {
            if self.parser.cursor.eat_word("...") {
                continue;
            }
            let is_metadata = self.parser.cursor.word() == b"metadata";
            let ty = self.parser.ty()?;
            if !is_metadata {
                arguments.align = self.parser.attributes()?.align.or(arguments.align);
                self.operand(ty)?;
            } else if self.parser.cursor.at_metadata() {
                let start = self.parser.cursor.start();
                arguments.node = Some(self.parser.node()?);
                let text = self.parser.cursor.since(start).of(self.parser.cursor.source);
                let value = self.function.constant(Constant::Carried(ty, text.into()));
                self.push_operand(value, ty, start);
            } else {
                self.typed_operand()?;
            }
        }
        Ok(arguments)
    }

    fn bundles(&mut self) -> Parsed<bool> {
        let found = self.parser.cursor.eat(b'[');
        let mut is_first = true;
        while found && self.parser.cursor.next_item(std::mem::take(&mut is_first), b']')? {
            self.parser.cursor.string()?;
            self.arguments(b'(', b')')?;
        }
        Ok(found)
    }

    fn destinations(&mut self, opcode: &str) -> Parsed<()> {
        self.parser.cursor.expect_word("to")?;
        self.label()?;
        if opcode == "callbr" {
            return self.labels();
        }
        self.parser.cursor.expect_word("unwind")?;
        self.label()
    }

    /// Gives a masked access its alignment: an operand after the address until LLVM 21, an attribute since.
    fn aligned(&mut self, mut op: Op, arguments: &Arguments) -> Op {
        if let Some((access, address)) = op.masked_access() {
            access.align = arguments.align.unwrap_or(1);
            if self.inst.operands.len() == 4
                && let Some(align) = self.function.as_int(self.inst.operands[address + 1])
            {
                self.inst.operands.remove(address + 1);
                access.align = (align.unsigned() as u32).max(1);
            }
        }
        op
    }
}
