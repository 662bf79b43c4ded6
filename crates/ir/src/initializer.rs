//! Reads a global's initializer into bytes, on demand. Recursion follows the type, whose nesting is limited.

use crate::limits::MAX_INITIALIZER_BYTES;
use crate::syntax::{Cursor, Kind, Name};
use crate::type_table::Shape;
use crate::{Constant, Global, Module, Type};

impl Module {
    /// The bytes that a variable starts with, with zeros for padding and `undef`.
    ///
    /// There are none if it holds an address or a type that is only carried, if linking may replace it, or
    /// if it is larger than [`MAX_INITIALIZER_BYTES`].
    pub fn initializer(&self, global: Global) -> Option<Vec<u8>> {
        let (ty, at) = self[global].initializer?;
        let mut bytes = vec![0; self.alloc_size(ty).filter(|&size| size <= MAX_INITIALIZER_BYTES)? as usize];
        self.fill(&mut Cursor::new(&self.source, at), ty, &mut bytes)?;
        Some(bytes)
    }

    /// The variables whose addresses a variable starts with, if it is an array of nothing else. None of them is itself an
    /// array of pointers.
    pub fn address_table(&self, global: Global) -> Option<Vec<Global>> {
        let pointers_in = |global: Global| match self.types.structure(self[global].initializer?.0) {
            Some(&Shape::Array(count, Type::PTR)) => Some(count),
            _ => None,
        };
        let count = pointers_in(global)?;
        let mut cursor = Cursor::new(&self.source, self[global].initializer?.1);
        cursor.expect(b'[').ok()?;
        let mut entries = Vec::new();
        for _ in 0..count {
            cursor.eat(b',');
            cursor.expect_word("ptr").ok()?;
            let (Kind::Global, Name::Text(name)) = (cursor.kind(), cursor.name()) else { return None };
            let entry = *self.global_ids.get(&name[..])?;
            if !self[entry].is_distinct || pointers_in(entry).is_some() {
                return None;
            }
            entries.push(entry);
            cursor.advance();
        }
        Some(entries)
    }

    fn fill(&self, cursor: &mut Cursor<'_>, ty: Type, bytes: &mut [u8]) -> Option<()> {
        if cursor.eat_word("zeroinitializer") || cursor.eat_word("undef") || cursor.eat_word("poison") {
            return Some(());
        }
        if cursor.eat_word("c") {
            let text = cursor.string().ok()?;
            bytes.get_mut(..text.len())?.copy_from_slice(&text);
            return Some(());
        }
        let Type::Scalar(scalar) = ty else { return self.fill_parts(cursor, ty, bytes) };
        let value = match cursor.literal(scalar).ok()?? {
            Constant::Int(int) => int.unsigned(),
            Constant::F16(bits) | Constant::BF16(bits) => bits.into(),
            Constant::F32(bits) => bits.into(),
            Constant::F64(bits) => bits.into(),
            _ => 0,
        };
        let bytes = bytes.get_mut(..self.store_size(ty)? as usize)?;
        bytes.copy_from_slice(value.to_le_bytes().get(..bytes.len())?);
        if !self.is_little_endian() {
            bytes.reverse();
        }
        Some(())
    }

    fn fill_parts(&self, cursor: &mut Cursor<'_>, ty: Type, bytes: &mut [u8]) -> Option<()> {
        let (count, brackets): (u64, &[u8]) = match self.types.structure(ty) {
            Some(Shape::Array(count, _)) => (*count, b"[]"),
            Some(Shape::Struct { fields, is_packed }) => {
                (fields.len() as u64, if *is_packed { b"<{}>" } else { b"{}" })
            }
            // Lanes that do not fill their bytes are packed bit by bit.
            _ if ty.is_vector() && self.types.bits(ty.lane())? == 8 * self.alloc_size(ty.lane())? => {
                (ty.lanes().into(), b"<>")
            }
            _ => return None,
        };
        let (open, close) = brackets.split_at(brackets.len() / 2);
        for &bracket in open {
            cursor.expect(bracket).ok()?;
        }
        for index in 0..count {
            let (part, offset) = match self.types.element(ty) {
                Some(element) => (element, self.alloc_size(element)?.checked_mul(index)),
                None => self.types.field(ty, index as usize)?,
            };
            cursor.eat(b',');
            cursor.skip_type().ok()?;
            self.fill(cursor, part, bytes.get_mut(offset? as usize..)?)?;
        }
        for &bracket in close {
            cursor.expect(bracket).ok()?;
        }
        Some(())
    }
}
