//! `alloca`, `load`, `store` and `getelementptr`.

use std::sync::Arc;

use super::Parser;
use super::body::Body;
use super::instructions::Reading;
use crate::syntax::{Parsed, fail};
use crate::type_table::Shape;
use crate::{Access, Effects, Gep, Int, Op, Type};

impl Parser<'_> {
    /// A module has few shapes of `getelementptr`, so equal ones share an allocation.
    fn shared(&mut self, gep: Gep) -> Arc<Gep> {
        self.geps.get(&gep).cloned().unwrap_or_else(|| {
            let gep = Arc::new(gep);
            self.geps.insert(gep.clone());
            gep
        })
    }
}

impl Body<'_, '_> {
    pub(super) fn alloca(&mut self) -> Parsed<Reading> {
        let is_special = self.parser.cursor.eat_word("inalloca") | self.parser.cursor.eat_word("swifterror");
        let element = self.parser.ty()?;
        let mut align = self.parser.module.align_of(element);
        let mut ty = Type::PTR;
        while self.eat_comma_before_more() {
            match self.parser.cursor.word() {
                b"align" => {
                    self.parser.cursor.advance();
                    align = Some(self.parser.cursor.alignment()?);
                }
                b"addrspace" => ty = self.parser.pointer_type()?,
                _ => _ = self.typed_operand()?,
            }
        }
        let Some(align) = align.filter(|_| !is_special && ty == Type::PTR) else {
            return Ok(Reading::opaque(Effects::PINNED, ty));
        };
        if self.inst.operands.is_empty() {
            self.inst.operands.push(self.function.constant(Int::new(32, 1)));
        }
        Ok(Reading::Regular(Op::Alloca(element, align), ty))
    }

    pub(super) fn load(&mut self) -> Parsed<Reading> {
        let is_atomic = self.parser.cursor.eat_word("atomic");
        let volatile = self.parser.cursor.eat_word("volatile");
        let ty = self.parser.ty()?;
        self.access(is_atomic, volatile, ty, Op::Load, ty)
    }

    pub(super) fn store(&mut self) -> Parsed<Reading> {
        let is_atomic = self.parser.cursor.eat_word("atomic");
        let volatile = self.parser.cursor.eat_word("volatile");
        let ty = self.typed_operand()?;
        self.access(is_atomic, volatile, ty, Op::Store, Type::Void)
    }

    /// Reads an access of type `ty` from its address on.
    fn access(
        &mut self,
        is_atomic: bool,
        volatile: bool,
        ty: Type,
        op: fn(Access) -> Op,
        result: Type,
    ) -> Parsed<Reading> {
        let address = self.further_operand()?;
        if is_atomic {
            self.orderings()?;
        }
        let align = self.alignment()?.or_else(|| self.implicit_alignment(ty));
        let op = op(Access { align: align.unwrap_or(1), volatile });
        let is_elsewhere = matches!(self.parser.module.types.shape(address), Some(Shape::Pointer(_)));
        Ok(if is_atomic {
            Reading::opaque(Effects::all(), result)
        } else if is_elsewhere || align.is_none() {
            Reading::opaque(op.effects(), result)
        } else {
            Reading::Regular(op, result)
        })
    }

    /// What an access without `align` promises. With no datalayout, LLVM aligns no integer to more than 4.
    fn implicit_alignment(&self, ty: Type) -> Option<u32> {
        let module = &self.parser.module;
        let is_capped = module.types.target.is_assumed && ty.is_int() && !ty.is_vector();
        module.align_of(ty).map(|align| if is_capped { align.min(4) } else { align })
    }

    pub(super) fn alignment(&mut self) -> Parsed<Option<u32>> {
        let cursor = &mut self.parser.cursor;
        cursor.eat_option("align").then(|| cursor.alignment()).transpose()
    }

    pub(super) fn gep(&mut self) -> Parsed<Reading> {
        let start = self.parser.cursor.start();
        let source = self.parser.ty()?;
        let base = self.further_operand()?;
        while self.eat_comma_before_more() {
            self.typed_operand()?;
        }
        let types = &mut self.parser.module.types;
        let lanes = self.types.iter().find_map(|&ty| types.lanes(ty));
        let ty = if types.lanes(base).is_some() { base } else { types.vector(base, lanes) };
        let indices = self.inst.operands[1..]
            .iter()
            .map(|&index| self.function.as_constant(index)?.splat_lane()?.as_int());
        match self.parser.gep_steps(source, indices) {
            Ok(Some(steps)) => Ok(Reading::Typed(Op::Gep(self.parser.shared(Gep { source, steps })), ty)),
            Ok(None) => Ok(Reading::opaque(Effects::empty(), ty)),
            Err(message) => fail(self.parser.cursor.since(start), message),
        }
    }
}
