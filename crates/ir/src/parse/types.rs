//! Types. A typed pointer, such as `i32*`, reads as `ptr`.

use super::Parser;
use crate::Type;
use crate::limits::MAX_VECTOR_LANES;
use crate::syntax::{Kind, Parsed, fail};
use crate::type_table::Shape;

/// The widest integer that LLVM has.
const MAX_INT_BITS: u64 = 1 << 23;

const OTHER_FLOATS: [(&str, u64); 3] = [("x86_fp80", 80), ("fp128", 128), ("ppc_fp128", 128)];

impl Parser<'_> {
    /// Reads the bodies of the named types that stand at `places`, then lays them out.
    pub(super) fn named_types(&mut self, places: &[u32]) -> Parsed<()> {
        let mut defined = Vec::new();
        for &at in places {
            self.seek(at);
            let name = self.cursor.name();
            let span = self.cursor.token.span;
            let named = self.leading_type()?;
            self.cursor = self.cursor.peek().peek();
            if !self.cursor.eat_word("opaque") {
                let body = self.unmeasured_type()?;
                match self.module.types.shape(body) {
                    Some(Shape::Struct { .. }) => self.module.types.define(named, body),
                    _ => _ = self.named_types.insert(name, body),
                }
            }
            defined.push((named, span));
        }
        for (ty, span) in defined {
            if self.module.types.lay_out(ty, 0).is_err() {
                return self.too_deep(span);
            }
        }
        Ok(())
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let span = self.cursor.token.span;
        let ty = self.unmeasured_type()?;
        if matches!(ty, Type::Carried(_)) && self.module.types.lay_out(ty, 0).is_err() {
            return self.too_deep(span);
        }
        Ok(ty)
    }

    fn unmeasured_type(&mut self) -> Parsed<Type> {
        let mut ty = self.leading_type()?;
        loop {
            ty = match self.cursor.kind() {
                Kind::Punct(b'*') => {
                    self.cursor.advance();
                    Type::PTR
                }
                Kind::Punct(b'(') => {
                    self.cursor.skip()?;
                    self.module.types.intern(Shape::Function(ty))
                }
                Kind::Word if self.cursor.text() == b"addrspace" => {
                    let pointer = self.pointer_type()?;
                    self.cursor.eat(b'*');
                    pointer
                }
                _ => return Ok(ty),
            };
        }
    }

    /// The pointer type for the `addrspace(N)` that may come next.
    pub(super) fn pointer_type(&mut self) -> Parsed<Type> {
        let space = if self.cursor.eat_word("addrspace") { self.cursor.argument()? } else { 0 };
        Ok(self.pointer_in(space))
    }

    pub(super) fn pointer_in(&mut self, space: u64) -> Type {
        if space == 0 { Type::PTR } else { self.module.types.intern(Shape::Pointer(space)) }
    }

    /// A type without the suffixes that make pointers and functions of it.
    fn leading_type(&mut self) -> Parsed<Type> {
        let span = self.cursor.token.span;
        let ty = match (self.cursor.kind(), self.cursor.word()) {
            (_, b"ptr") => Type::PTR,
            (_, b"void") => Type::Void,
            (_, b"half") => Type::F16,
            (_, b"bfloat") => Type::BF16,
            (_, b"float") => Type::F32,
            (_, b"double") => Type::F64,
            _ if let Some(bits) = self.cursor.int_width() => match bits {
                1..=128 => Type::int(bits as u32),
                129..=MAX_INT_BITS => self.module.types.intern(Shape::Int(bits)),
                _ => return fail(span, format!("an integer type has from 1 to {MAX_INT_BITS} bits")),
            },
            (Kind::Local, _) => match self.named_types.get(&self.cursor.name()) {
                Some(&ty) => ty,
                None => {
                    return fail(
                        span,
                        format!("expected a type, but no type is named {}", self.cursor.quote(span)),
                    );
                }
            },
            (Kind::Punct(b'[' | b'{' | b'<'), _) => return self.nested(Self::composite_type),
            (_, b"target") => {
                self.cursor.advance();
                self.cursor.skip_arguments()?;
                let text = self.cursor.since(span.start).of(self.cursor.source);
                return Ok(self.module.types.intern(Shape::Unsized(text.into())));
            }
            (_, word) if self.cursor.at_type_word() => {
                let float = OTHER_FLOATS.iter().find(|(name, _)| name.as_bytes() == word);
                let shape = float
                    .map_or_else(|| Shape::Unsized(word.into()), |&(name, bits)| Shape::Float(name, bits));
                self.module.types.intern(shape)
            }
            _ => return self.cursor.expected("a type"),
        };
        self.cursor.advance();
        Ok(ty)
    }

    fn composite_type(&mut self) -> Parsed<Type> {
        if self.cursor.eat(b'[') {
            let count = self.cursor.unsigned()?;
            self.cursor.expect_word("x")?;
            let element = self.member_type()?;
            self.cursor.expect(b']')?;
            return Ok(self.module.types.intern(Shape::Array(count, element)));
        }
        let is_packed = self.cursor.eat(b'<');
        if !self.cursor.eat(b'{') {
            return self.vector_type();
        }
        let mut fields = vec![];
        while self.cursor.next_item(fields.is_empty(), b'}')? {
            fields.push(self.member_type()?);
        }
        if is_packed {
            self.cursor.expect(b'>')?;
        }
        Ok(self.module.types.intern(Shape::Struct { fields: fields.into(), is_packed }))
    }

    fn member_type(&mut self) -> Parsed<Type> {
        let start = self.cursor.start();
        let ty = self.unmeasured_type()?;
        if ty == Type::Void || matches!(self.module.types.shape(ty), Some(Shape::Function(_))) {
            return fail(self.cursor.since(start), "this type cannot be part of another");
        }
        Ok(ty)
    }

    fn vector_type(&mut self) -> Parsed<Type> {
        let is_scalable = self.cursor.eat_word("vscale");
        if is_scalable {
            self.cursor.expect_word("x")?;
        }
        let span = self.cursor.token.span;
        let Ok(lanes @ 1..=MAX_VECTOR_LANES) = u32::try_from(self.cursor.unsigned()?) else {
            return fail(span, format!("a vector has from 1 to the limit of {MAX_VECTOR_LANES} lanes"));
        };
        self.cursor.expect_word("x")?;
        let start = self.cursor.start();
        let lane = self.unmeasured_type()?;
        if self.module.types.lanes(lane).is_some() || self.module.types.bits(lane).is_none() {
            return fail(self.cursor.since(start), "a vector's lanes must be integers, floats or pointers");
        }
        self.cursor.expect(b'>')?;
        Ok(self.module.types.vector(lane, Some((lanes, is_scalable))))
    }
}
