//! The module's carried types and the layout of every type. Equal types have equal ids, so `==` compares
//! types.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::layout::{DataLayout, Layout};
use crate::limits::MAX_NESTING;
use crate::{CarriedType, Scalar, Text, Type};

/// What a carried type is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// An integer of more than 128 bits.
    Int(u64),
    /// A float other than `float` and `double`, by its keyword and width.
    Float(&'static str, u64),
    /// A pointer in an address space other than 0.
    Pointer(u64),
    Array(u64, Type),
    Vector {
        lanes: u32,
        lane: Type,
        is_scalable: bool,
    },
    Struct {
        fields: Arc<[Type]>,
        is_packed: bool,
    },
    /// A named struct, by its spelling.
    Named(Text),
    /// A function type, by its result.
    Function(Type),
    /// A type with no layout, such as `token`, by its spelling.
    Unsized(Text),
}

#[derive(Clone, Debug)]
struct Entry {
    shape: Shape,
    /// The literal struct that a named one stands for.
    body: Option<Type>,
    /// How deeply it nests, once it is laid out.
    height: Option<usize>,
    layout: Option<Layout>,
    offsets: Vec<u64>,
}

/// A type nests past the limit, or contains itself.
pub(crate) struct TooDeep;

#[derive(Clone, Debug, Default)]
pub(crate) struct TypeTable {
    pub(crate) target: DataLayout,
    entries: PrimaryMap<CarriedType, Entry>,
    ids: FxHashMap<Shape, CarriedType>,
}

impl TypeTable {
    pub(crate) fn intern(&mut self, shape: Shape) -> Type {
        Type::Carried(*self.ids.entry(shape).or_insert_with_key(|shape| {
            self.entries.push(Entry {
                shape: shape.clone(),
                body: None,
                height: None,
                layout: None,
                offsets: vec![],
            })
        }))
    }

    pub(crate) fn define(&mut self, named: Type, body: Type) {
        if let Type::Carried(id) = named {
            self.entries[id].body = Some(body);
        }
    }

    fn entry(&self, ty: Type) -> Option<&Entry> {
        if let Type::Carried(id) = ty { self.entries.get(id) } else { None }
    }

    fn body(&self, ty: Type) -> Type {
        self.entry(ty).and_then(|entry| entry.body).unwrap_or(ty)
    }

    pub(crate) fn shape(&self, ty: Type) -> Option<&Shape> {
        Some(&self.entry(ty)?.shape)
    }

    /// The shape, looking through a struct's name.
    pub(crate) fn structure(&self, ty: Type) -> Option<&Shape> {
        self.shape(self.body(ty))
    }

    /// The type and, if the struct has a layout, the offset of a field.
    pub(crate) fn field(&self, ty: Type, index: usize) -> Option<(Type, Option<u64>)> {
        let entry = self.entry(self.body(ty))?;
        let Shape::Struct { fields, .. } = &entry.shape else { return None };
        Some((*fields.get(index)?, entry.offsets.get(index).copied()))
    }

    /// The element type of an array or of any vector.
    pub(crate) fn element(&self, ty: Type) -> Option<Type> {
        match self.shape(ty) {
            Some(Shape::Array(_, element) | Shape::Vector { lane: element, .. }) => Some(*element),
            _ => ty.is_vector().then(|| ty.lane()),
        }
    }

    /// The lanes of any vector, and whether they scale.
    pub(crate) fn lanes(&self, ty: Type) -> Option<(u32, bool)> {
        match self.shape(ty) {
            Some(&Shape::Vector { lanes, is_scalable, .. }) => Some((lanes, is_scalable)),
            _ => ty.is_vector().then(|| (ty.lanes(), false)),
        }
    }

    /// A vector of `lane`, or `lane` itself when there are no lanes.
    pub(crate) fn vector(&mut self, lane: Type, lanes: Option<(u32, bool)>) -> Type {
        match (lane, lanes) {
            (_, None) => lane,
            (Type::Scalar(scalar), Some((lanes, false))) => Type::Vector(scalar, lanes),
            (_, Some((lanes, is_scalable))) => self.intern(Shape::Vector { lanes, lane, is_scalable }),
        }
    }

    /// The width of a scalar, or of a fixed vector of them.
    pub(crate) fn bits(&self, ty: Type) -> Option<u64> {
        match (ty, self.shape(ty)) {
            (Type::Scalar(Scalar::Int(bits)), _) => Some(bits.into()),
            (Type::F16 | Type::BF16, _) => Some(16),
            (Type::Scalar(Scalar::F32), _) => Some(32),
            (Type::Scalar(Scalar::F64), _) => Some(64),
            (Type::Scalar(Scalar::Ptr), _) => Some(self.target.pointer(0).bits.into()),
            (Type::Vector(_, lanes), _) => self.bits(ty.lane())?.checked_mul(lanes.into()),
            (_, Some(&Shape::Vector { lanes, lane, is_scalable: false })) => {
                self.bits(lane)?.checked_mul(lanes.into())
            }
            (_, Some(Shape::Int(bits) | Shape::Float(_, bits))) => Some(*bits),
            (_, Some(Shape::Pointer(space))) => Some(self.target.pointer(*space).bits.into()),
            _ => None,
        }
    }

    pub(crate) fn layout(&self, ty: Type) -> Option<Layout> {
        match ty {
            Type::Void => None,
            Type::Scalar(Scalar::Int(bits)) => Some(self.target.int(bits.into())),
            Type::F16 | Type::BF16 | Type::F32 | Type::F64 => Some(self.target.float(self.bits(ty)?)),
            Type::Scalar(Scalar::Ptr) => Some(self.pointer(0)),
            Type::Vector(..) => Some(self.target.vector(self.bits(ty)?)),
            Type::Carried(_) => self.entry(ty)?.layout,
        }
    }

    pub(crate) fn stride(&self, ty: Type) -> Option<u64> {
        self.layout(ty)?.stride()
    }

    fn pointer(&self, space: u64) -> Layout {
        let pointer = self.target.pointer(space);
        Layout { size: pointer.bits.div_ceil(8).into(), align: pointer.align }
    }

    /// Lays out a type and its parts, and gives how deeply it nests. Every named struct must have its body.
    pub(crate) fn lay_out(&mut self, ty: Type, depth: usize) -> Result<usize, TooDeep> {
        let Type::Carried(id) = ty else { return Ok(0) };
        let known = self.entries[id].height;
        if depth + known.unwrap_or(0) > MAX_NESTING {
            return Err(TooDeep);
        }
        if let Some(height) = known {
            return Ok(height);
        }
        let shape = self.entries[id].shape.clone();
        let body = self.entries[id].body;
        let parts = match &shape {
            Shape::Array(_, part) | Shape::Vector { lane: part, .. } => std::slice::from_ref(part),
            Shape::Struct { fields, .. } => fields,
            _ => body.as_slice(),
        };
        let step = usize::from(body.is_none());
        let height =
            parts.iter().try_fold(0, |most, &part| Ok(most.max(self.lay_out(part, depth + step)? + step)))?;
        let mut offsets = vec![];
        let layout = self.measure(ty, &shape, &mut offsets);
        self.entries[id] = Entry { shape, body, height: Some(height), layout, offsets };
        Ok(height)
    }

    fn measure(&self, ty: Type, shape: &Shape, offsets: &mut Vec<u64>) -> Option<Layout> {
        match shape {
            Shape::Int(bits) => Some(self.target.int(*bits)),
            Shape::Float(_, bits) => Some(self.target.float(*bits)),
            Shape::Pointer(space) => Some(self.pointer(*space)),
            Shape::Vector { .. } => Some(self.target.vector(self.bits(ty)?)),
            Shape::Array(count, element) => {
                let element = self.layout(*element)?;
                Some(Layout { size: element.stride()?.checked_mul(*count)?, ..element })
            }
            Shape::Struct { fields, is_packed } => {
                let mut whole = Layout { size: 0, align: 1 };
                for &field in fields.iter() {
                    let field = self.layout(field)?;
                    let align = if *is_packed { 1 } else { field.align };
                    let offset = whole.size.checked_next_multiple_of(align.into())?;
                    offsets.push(offset);
                    whole =
                        Layout { size: offset.checked_add(field.stride()?)?, align: whole.align.max(align) };
                }
                let least = if *is_packed { 1 } else { self.target.aggregate_align };
                Some(Layout { size: whole.stride()?, align: whole.align.max(least) })
            }
            Shape::Named(_) => self.layout(self.entry(ty)?.body?),
            Shape::Function(_) | Shape::Unsized(_) => None,
        }
    }
}
