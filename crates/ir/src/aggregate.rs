//! Struct and array values, seen as flat lists of scalars. Transforms only carry them, so this is read on demand.
//! Recursion follows the type, whose nesting is limited.

use crate::syntax::{Cursor, Kind};
use crate::type_table::Shape;
use crate::{Constant, InstData, Module, Op, Scalar, Type};

/// The most scalars in a value that is flattened.
const MAX_SCALARS: usize = 1 << 16;

/// An opaque instruction on a struct or an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AggregateOp {
    /// `extractvalue`, with the position of the member's first scalar.
    Extract(u32),
    /// `insertvalue`, with the position of the member's first scalar.
    Insert(u32),
    /// `freeze`.
    Freeze,
}

impl Module {
    /// The scalars of a type in order, each with its offset in memory unless it is packed bit by bit.
    ///
    /// There are none if there would be more than 65,536, or if any part is empty or is a type such as `fp128`.
    pub fn scalars(&self, ty: Type) -> Option<Vec<(Scalar, Option<u64>)>> {
        let mut scalars = Vec::new();
        self.flatten(ty, Some(0), &mut scalars)?;
        Some(scalars)
    }

    /// The scalars of a [`Constant::Carried`] struct or array, if each is a literal, `undef` or `poison`.
    pub fn constant_scalars(&self, ty: Type, text: &[u8]) -> Option<Vec<Constant>> {
        let scalars = self.scalars(ty)?;
        let mut constants = Vec::with_capacity(scalars.len());
        self.flatten_constant(&mut Cursor::new(text, 0), ty, &mut constants)?;
        Some(constants)
    }

    /// What an instruction does to its first operand, of type `ty`, if it is one of the operations on aggregates.
    pub fn aggregate_op(&self, data: &InstData, mut ty: Type) -> Option<AggregateOp> {
        let Op::Opaque(opaque) = &data.op else { return None };
        let mut cursor = Cursor::new(&self.source[..opaque.text.end as usize], opaque.text.start);
        let op = match cursor.word() {
            b"extractvalue" => AggregateOp::Extract,
            b"insertvalue" => AggregateOp::Insert,
            b"freeze" => return Some(AggregateOp::Freeze),
            _ => return None,
        };
        self.scalars(ty)?;
        let mut first = 0;
        while cursor.kind() != Kind::End {
            if !cursor.eat(b',') || cursor.kind() != Kind::Int {
                cursor.skip().ok()?;
                continue;
            }
            let index = cursor.unsigned().ok()?;
            for earlier in 0..index {
                first += self.scalars(self.member(ty, earlier)?.0)?.len() as u32;
            }
            ty = self.member(ty, index)?.0;
        }
        Some(op(first))
    }

    /// The number of fields, elements or lanes, unless there are none.
    fn member_count(&self, ty: Type) -> Option<u64> {
        let count = match self.types.structure(ty) {
            Some(Shape::Array(count, _)) => *count,
            Some(Shape::Struct { fields, .. }) => fields.len() as u64,
            _ if ty.is_vector() => ty.lanes().into(),
            _ => 0,
        };
        (count > 0).then_some(count)
    }

    /// The type and the offset of a field, an element or a lane.
    fn member(&self, ty: Type, index: u64) -> Option<(Type, Option<u64>)> {
        let Some(element) = self.types.element(ty) else { return self.types.field(ty, index as usize) };
        let stride = self.alloc_size(element)?;
        let is_packed = ty.is_vector() && self.types.bits(element) != Some(8 * stride);
        Some((element, stride.checked_mul(index).filter(|_| !is_packed)))
    }

    fn flatten(&self, ty: Type, at: Option<u64>, scalars: &mut Vec<(Scalar, Option<u64>)>) -> Option<()> {
        if scalars.len() == MAX_SCALARS {
            return None;
        }
        if let Type::Scalar(scalar) = ty {
            scalars.push((scalar, at));
            return Some(());
        }
        for index in 0..self.member_count(ty)? {
            let (member, offset) = self.member(ty, index)?;
            self.flatten(member, at.zip(offset).and_then(|(at, offset)| at.checked_add(offset)), scalars)?;
        }
        Some(())
    }

    fn flatten_constant(
        &self,
        cursor: &mut Cursor<'_>,
        ty: Type,
        constants: &mut Vec<Constant>,
    ) -> Option<()> {
        let fill: Option<fn(Type) -> Constant> = match cursor.word() {
            b"zeroinitializer" => Some(|ty| Constant::number(ty, 0)),
            b"undef" => Some(Constant::Undef),
            b"poison" => Some(Constant::Poison),
            _ => None,
        };
        if let Some(fill) = fill {
            cursor.advance();
            constants.extend(self.scalars(ty)?.into_iter().map(|(scalar, _)| fill(Type::Scalar(scalar))));
            return Some(());
        }
        if let Type::Scalar(scalar) = ty {
            constants.push(cursor.literal(scalar).ok()??);
            return Some(());
        }
        let mut inside = cursor.peek();
        if matches!(self.types.structure(ty), Some(Shape::Struct { is_packed: true, .. })) {
            inside.advance();
        }
        if !matches!(cursor.kind(), Kind::Punct(b'{' | b'[' | b'<')) {
            return None;
        }
        for index in 0..self.member_count(ty)? {
            inside.eat(b',');
            inside.skip_type().ok()?;
            self.flatten_constant(&mut inside, self.member(ty, index)?.0, constants)?;
        }
        cursor.skip().ok()
    }
}
