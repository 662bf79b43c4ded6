//! Constants. An address within a global folds to [`Constant::Address`]; any other expression is carried.

use smallvec::SmallVec;

use super::Parser;
use crate::syntax::{Kind, Parsed, fail};
use crate::type_table::Shape;
use crate::{Constant, GepStep, Global, Int, MetaId, Type};

impl Parser<'_> {
    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Constant> {
        if let Type::Scalar(scalar) = ty
            && let Some(literal) = self.cursor.literal(scalar)?
        {
            return Ok(literal);
        }
        let first = self.cursor;
        let known = match (first.kind(), first.word(), ty) {
            (.., Type::Void) => return first.expected("a type that has values"),
            (_, b"poison" | b"undef" | b"zeroinitializer", _) => {
                Some(match self.cursor.advance().of(first.source) {
                    b"poison" => Constant::Poison(ty),
                    b"undef" => Constant::Undef(ty),
                    _ => Constant::number(ty, 0),
                })
            }
            (Kind::Global, _, Type::PTR) => Some(Constant::Address(self.global_name()?, 0)),
            (Kind::Punct(b'<'), _, Type::Vector(..)) | (_, b"splat", Type::Vector(..)) => {
                Some(self.nested(|parser| parser.vector(ty))?)
            }
            (_, b"getelementptr" | b"bitcast", Type::PTR) => self.nested(Self::address)?,
            _ if self.may_carry(ty) => None,
            _ => return first.expected(format_args!("a value of type `{}`", self.module.display_type(ty))),
        };
        if let Some(constant) = known {
            return Ok(constant);
        }
        self.cursor = first;
        self.cursor.skip_constant()?;
        Ok(Constant::Carried(ty, self.cursor.since(first.start()).of(first.source).into()))
    }

    /// Whether the current token may open a constant of this type that is known only by its text.
    fn may_carry(&self, ty: Type) -> bool {
        let cursor = &self.cursor;
        match ty {
            Type::Carried(_) => cursor.at_constant(),
            Type::PTR if matches!(cursor.word(), b"dso_local_equivalent" | b"no_cfi") => true,
            _ => cursor.at_expression() || (ty.is_int() && cursor.word().starts_with(b"s0x")),
        }
    }

    pub(super) fn global_name(&mut self) -> Parsed<Global> {
        let global = self.globals.get(&self.cursor.name()).copied();
        let span = self.cursor.advance();
        global.map_or_else(|| self.undefined(span), Ok)
    }

    /// Reads a reference to a metadata node, or a node written in place.
    pub(super) fn node(&mut self) -> Parsed<MetaId> {
        let node = self.module.node_at(&self.cursor);
        let span = self.cursor.skip_metadata(|_| ())?;
        node.map_or_else(|| self.undefined(span), Ok)
    }

    fn typed_constant(&mut self) -> Parsed<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    fn vector(&mut self, ty: Type) -> Parsed<Constant> {
        let start = self.cursor.start();
        let is_splat = self.cursor.eat_word("splat");
        let (open, close, count) = if is_splat { (b'(', b')', 1) } else { (b'<', b'>', ty.lanes()) };
        let mut lanes = vec![];
        self.cursor.expect(open)?;
        while self.cursor.next_item(lanes.is_empty(), close)? && lanes.len() <= count as usize {
            lanes.push(self.typed_constant()?);
        }
        if lanes.len() != count as usize || lanes.iter().any(|lane| lane.ty() != ty.lane()) {
            return fail(
                self.cursor.since(start),
                format!("this constant is not a `{}`", self.module.display_type(ty)),
            );
        }
        Ok(if is_splat { lanes.remove(0).shaped_like(ty) } else { Constant::Vector(lanes.into()) })
    }

    /// Folds a `bitcast` or `getelementptr` of a global's address.
    fn address(&mut self) -> Parsed<Option<Constant>> {
        let is_cast = self.cursor.advance().of(self.cursor.source) == b"bitcast";
        while self.cursor.kind() == Kind::Word {
            if self.cursor.advance().of(self.cursor.source) == b"inrange" {
                self.cursor.skip()?;
            }
        }
        self.cursor.expect(b'(')?;
        let source = if is_cast {
            Type::I8
        } else {
            self.ty().and_then(|ty| self.cursor.expect(b',').map(|()| ty))?
        };
        let Constant::Address(global, mut offset) = self.typed_constant()? else { return Ok(None) };
        if is_cast {
            self.cursor.expect_word("to")?;
            self.ty()?;
        }
        let mut indices = vec![];
        while self.cursor.next_item(false, b')')? {
            self.cursor.eat_word("inrange");
            let Constant::Int(index) = self.typed_constant()? else { return Ok(None) };
            indices.push(index);
        }
        let Ok(Some(steps)) = self.gep_steps(source, indices.iter().copied().map(Some)) else {
            return Ok(None);
        };
        for (step, index) in steps.into_iter().zip(indices) {
            offset = offset.wrapping_add(match step {
                GepStep::Scale(size) => (size as i64).wrapping_mul(index.signed() as i64),
                GepStep::Field(bytes) => bytes as i64,
            });
        }
        Ok(Some(Constant::Address(
            global,
            Int::new(self.module.pointer_bits(), offset.into()).signed() as i64,
        )))
    }

    /// What each index of a `getelementptr` adds, given those that are constant. There are no steps if a type
    /// on the way has no fixed size.
    pub(super) fn gep_steps(
        &self,
        source: Type,
        indices: impl Iterator<Item = Option<Int>>,
    ) -> Result<Option<SmallVec<[GepStep; 2]>>, &'static str> {
        let types = &self.module.types;
        let mut ty = source;
        let mut steps = SmallVec::new();
        for index in indices {
            let step = if !steps.is_empty() && matches!(types.structure(ty), Some(Shape::Struct { .. })) {
                let field = index.and_then(|index| types.field(ty, usize::try_from(index.unsigned()).ok()?));
                let (field, offset) =
                    field.ok_or("a struct's index must be a constant that names a field")?;
                ty = field;
                offset.map(GepStep::Field)
            } else {
                if !steps.is_empty() {
                    ty = types.element(ty).ok_or("there are more indices than the type has levels")?;
                }
                types.stride(ty).map(GepStep::Scale)
            };
            let Some(step) = step else { return Ok(None) };
            steps.push(step);
        }
        Ok(Some(steps))
    }
}
