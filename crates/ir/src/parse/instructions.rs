//! Arithmetic, vector and branch instructions, and the choice between a regular and an opaque operation.

use std::sync::Arc;

use super::body::Body;
use crate::syntax::{Cursor, Kind, Parsed, fail};
use crate::type_table::Shape;
use crate::{BinaryOp, CastOp, Constant, Effects, Flags, FloatPredicate, IntPredicate, Op, Opaque, Type};

/// What an instruction's text says, besides its operands, blocks and flags.
pub(super) enum Reading {
    /// An operation, which stays regular whatever its types.
    Regular(Op, Type),
    /// An operation, which is opaque if it has a carried type.
    Typed(Op, Type),
    /// An instruction outside our set. Its text and holes are still to be filled in.
    Opaque(Opaque, Type),
    /// A debug record.
    Debug,
}

impl Reading {
    pub(super) fn opaque(effects: Effects, ty: Type) -> Reading {
        Reading::Opaque(Opaque { effects, ..Opaque::default() }, ty)
    }
}

impl Body<'_, '_> {
    /// Reads an instruction up to its metadata, and gives its operation and type. A debug record has neither.
    pub(super) fn operation(&mut self) -> Parsed<Option<(Op, Type)>> {
        let start = self.parser.cursor.start();
        let is_carried = |ty: &Type| matches!(ty, Type::Carried(_));
        let (opaque, ty) = match self.reading()? {
            Reading::Debug => return Ok(None),
            Reading::Typed(op, ty) if is_carried(&ty) || self.types.iter().any(is_carried) => {
                (Opaque { effects: op.effects(), is_terminator: op.is_terminator(), ..Opaque::default() }, ty)
            }
            Reading::Regular(op, ty) | Reading::Typed(op, ty) => return Ok(Some((op, ty))),
            Reading::Opaque(opaque, ty) => (opaque, ty),
        };
        // The flags stay in the text.
        self.inst.flags = Flags::empty();
        let text = self.parser.cursor.since(start);
        let holes = std::mem::take(&mut self.holes);
        let gives_token =
            matches!(self.parser.module.types.shape(ty), Some(Shape::Unsized(name)) if name[..] == *b"token");
        Ok(Some((Op::Opaque(Arc::new(Opaque { gives_token, text, holes, ..opaque })), ty)))
    }

    fn reading(&mut self) -> Parsed<Reading> {
        let cursor = &mut self.parser.cursor;
        let kind = cursor.kind();
        let opcode = str::from_utf8(cursor.word()).unwrap_or_default();
        let start = cursor.advance().start;
        if kind == Kind::Record {
            return self.debug_arguments(true).map(|()| Reading::Debug);
        }
        self.flags();
        match opcode {
            "load" => self.load(),
            "store" => self.store(),
            "getelementptr" => self.gep(),
            "alloca" => self.alloca(),
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => self.call(opcode),
            "br" => self.branch(),
            "phi" => self.phi(),
            "switch" => self.switch(),
            "icmp" => self.compare(|word| IntPredicate::from_keyword(word).map(Op::ICmp)),
            "fcmp" => self.compare(|word| FloatPredicate::from_keyword(word).map(Op::FCmp)),
            "select" => self.select(),
            "fneg" => Ok(Reading::Typed(Op::FNeg, self.typed_operand()?)),
            "freeze" => Ok(Reading::Typed(Op::Freeze, self.typed_operand()?)),
            "extractelement" | "insertelement" | "shufflevector" => self.vector_operation(opcode),
            "unreachable" => Ok(Reading::Regular(Op::Unreachable, Type::Void)),
            "ret" => {
                match self.parser.ty()? {
                    Type::Void => {}
                    ty => self.operand(ty)?,
                }
                Ok(Reading::Regular(Op::Return, Type::Void))
            }
            "addrspacecast" | "ptrtoaddr" => Ok(Reading::opaque(Effects::empty(), self.conversion()?)),
            _ if let Some(op) = CastOp::from_keyword(opcode) => {
                Ok(Reading::Typed(Op::Cast(op), self.conversion()?))
            }
            _ if let Some(op) = BinaryOp::from_keyword(opcode) => {
                Ok(Reading::Typed(Op::Binary(op), self.pair()?))
            }
            _ => self
                .rare(opcode)?
                .map_or_else(|| Cursor::new(self.parser.cursor.source, start).expected("an instruction"), Ok),
        }
    }

    pub(super) fn flags(&mut self) {
        while let Some(flag) = Flags::spelled(self.parser.cursor.word()) {
            self.inst.flags |= flag;
            self.parser.cursor.advance();
        }
    }

    /// Reads two operands of one type.
    fn pair(&mut self) -> Parsed<Type> {
        let ty = self.typed_operand()?;
        self.parser.cursor.expect(b',')?;
        self.operand(ty).map(|()| ty)
    }

    fn conversion(&mut self) -> Parsed<Type> {
        self.typed_operand()?;
        self.parser.cursor.expect_word("to")?;
        self.parser.ty()
    }

    fn compare(&mut self, predicate: impl Fn(&str) -> Option<Op>) -> Parsed<Reading> {
        let Some(op) = self.parser.cursor.keyword(predicate) else {
            return self.parser.cursor.expected("a predicate");
        };
        let ty = self.pair()?;
        let types = &mut self.parser.module.types;
        Ok(Reading::Typed(op, types.vector(Type::I1, types.lanes(ty))))
    }

    fn select(&mut self) -> Parsed<Reading> {
        let condition = self.typed_operand()?;
        let ty = self.further_operand()?;
        self.further_operand()?;
        Ok(if condition.is_int() { Reading::Regular(Op::Select, ty) } else { Reading::Typed(Op::Select, ty) })
    }

    fn vector_operation(&mut self, opcode: &str) -> Parsed<Reading> {
        let span = self.parser.cursor.token.span;
        let vector = self.typed_operand()?;
        let types = &self.parser.module.types;
        let Some(lane) = types.lanes(vector).and(types.element(vector)) else {
            return fail(span, format!("{opcode} needs a vector"));
        };
        self.further_operand()?;
        match opcode {
            "extractelement" => Ok(Reading::Typed(Op::ExtractElement, lane)),
            "insertelement" => self.further_operand().map(|_| Reading::Typed(Op::InsertElement, vector)),
            _ => self.shuffle_mask(lane),
        }
    }

    fn shuffle_mask(&mut self, lane: Type) -> Parsed<Reading> {
        self.parser.cursor.expect(b',')?;
        let start = self.parser.cursor.start();
        let mask = self.parser.ty()?;
        let pick = |constant: &Constant| match constant {
            Constant::Int(int) => Some(Some(int.unsigned() as u32)),
            _ => matches!(constant, Constant::Poison(_) | Constant::Undef(_)).then_some(None),
        };
        let picks = match self.parser.constant(mask)? {
            Constant::Vector(lanes) => lanes.iter().map(pick).collect(),
            whole if mask.is_vector() => pick(&whole).map(|pick| vec![pick; mask.lanes() as usize].into()),
            _ => Some([].into()),
        };
        let types = &mut self.parser.module.types;
        match (picks, types.lanes(mask)) {
            (Some(picks), lanes @ Some(_)) if types.element(mask) == Some(Type::I32) => {
                Ok(Reading::Typed(Op::Shuffle(picks), types.vector(lane, lanes)))
            }
            _ => fail(self.parser.cursor.since(start), "a shuffle's mask must be a constant vector of `i32`"),
        }
    }

    fn phi(&mut self) -> Parsed<Reading> {
        let ty = self.parser.ty()?;
        while self.parser.cursor.eat(b'[') {
            self.operand(ty)?;
            self.parser.cursor.expect(b',')?;
            self.block_name()?;
            self.parser.cursor.expect(b']')?;
            if !self.eat_comma_before_more() {
                break;
            }
        }
        Ok(Reading::Regular(Op::Phi, ty))
    }

    /// Consumes a comma, unless it opens the instruction's metadata.
    pub(super) fn eat_comma_before_more(&mut self) -> bool {
        self.parser.cursor.eat_comma_if(|next| next.kind() != Kind::MetaName)
    }

    fn branch(&mut self) -> Parsed<Reading> {
        if self.parser.cursor.word() == b"label" {
            return self.label().map(|()| Reading::Regular(Op::Jump, Type::Void));
        }
        self.typed_operand()?;
        self.further_label()?;
        self.further_label()?;
        Ok(Reading::Regular(Op::Branch, Type::Void))
    }

    fn further_label(&mut self) -> Parsed<()> {
        self.parser.cursor.expect(b',')?;
        self.label()
    }

    fn switch(&mut self) -> Parsed<Reading> {
        self.typed_operand()?;
        self.further_label()?;
        self.parser.cursor.expect(b'[')?;
        while !self.parser.cursor.eat(b']') {
            self.typed_operand()?;
            self.further_label()?;
        }
        Ok(Reading::Typed(Op::Switch, Type::Void))
    }
}
