//! Objects, their bounds, and the pointers based on them.
//!
//! Each object has a window of addresses to itself. While the old function runs, an object of unknown size
//! grows to hold whatever is touched or addressed `inbounds`, and a byte gets its first value when it is
//! first read. [`Memory::rewound`] then gives the new function those objects and values, and no more.

mod bytes;
mod in_place;
mod promises;
mod symbols;

use std::ops::Range;
use std::sync::Arc;

use lanefold_ir::{Inst, Int, Module, Scalar};

use self::bytes::Bytes;
pub(crate) use self::bytes::Slice;
pub(crate) use self::in_place::InPlace;
pub(crate) use self::promises::{Promises, Touch};
pub(crate) use self::symbols::Symbols;
use crate::error::{Stop, Undefined};
use crate::input::Data;
use crate::lane::{Lane, mask, width};

/// The size of a page, for reading ahead.
pub(crate) const PAGE: u64 = 4096;
const MAX_OBJECTS: usize = 1 << 16;
const MAX_ORIGINS: usize = 1 << 22;

/// How a module lays values out, and so where objects go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) pointer_bits: u32,
    pub(crate) is_little_endian: bool,
}

impl Layout {
    pub(crate) fn of(module: &Module) -> Layout {
        Layout {
            pointer_bits: module.pointer_bits().clamp(8, 64),
            is_little_endian: module.is_little_endian(),
        }
    }

    pub(crate) fn size_of(self, ty: Scalar) -> u64 {
        width(ty, self.pointer_bits).div_ceil(8).into()
    }

    /// A 64-bit window has room for any 32-bit index, signed or not, of elements of up to 128 bytes.
    fn window_bits(self) -> u32 {
        (self.pointer_bits - self.pointer_bits / 4).min(40)
    }

    /// How far an object may reach from the middle of its window.
    pub(crate) fn reach(self) -> u64 {
        (1 << (self.window_bits() - 1)) - 1
    }

    /// The middle of the window of the object with this index.
    fn middle(self, object: usize) -> Result<u64, Stop> {
        let fits = object < MAX_OBJECTS && (object as u64) >> (self.pointer_bits - self.window_bits()) == 0;
        if fits {
            Ok(((object as u64) << self.window_bits()) + self.reach() + 1)
        } else {
            Err(Stop::MemoryLimit)
        }
    }
}

/// What a pointer is based on: an object, and perhaps a parameter that it came through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin(u32);

impl Origin {
    /// The origin of a pointer into no object.
    pub(crate) const NONE: Origin = Origin(0);
}

#[derive(Clone, Copy, Debug)]
struct OriginData {
    object: usize,
    parent: Origin,
    is_readonly: bool,
}

/// Who made an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Stack,
    Heap,
    /// It was there before the call.
    Outer,
}

/// What an object holds before it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Whatever the input's [`Data`] says.
    Invented,
    Bytes(Arc<[u8]>),
    Uninitialized,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    /// The address that offsets count from.
    pub(crate) base: u64,
    pub(crate) extent: Range<u64>,
    /// The type of the first read, for showing its contents.
    pub(crate) first_read: Option<Scalar>,
    origin: Origin,
    content: Content,
    lifetime: Lifetime,
    grows: bool,
    is_constant: bool,
    is_live: bool,
}

/// The stack objects that were live when a function was entered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scope(usize);

/// The memory of one run.
#[derive(Clone)]
pub(crate) struct Memory<'d> {
    pub(crate) layout: Layout,
    /// The source of invented values, if this run may invent any.
    pub(crate) data: Option<&'d Data<'d>>,
    objects: Vec<Object>,
    origins: Vec<OriginData>,
    bytes: Bytes,
    stack: Vec<usize>,
    /// For the stack and the heap, the objects that the old run allocated, last first. The new run takes
    /// them again, so that it sees the same addresses.
    spare: [Vec<usize>; 2],
    is_replay: bool,
}

impl<'d> Memory<'d> {
    /// Memory that holds only the globals, at the addresses that `symbols` gave them.
    pub(crate) fn new(symbols: &Symbols) -> Result<Self, Stop> {
        let layout = symbols.layout;
        let none = OriginData { object: usize::MAX, parent: Origin::NONE, is_readonly: false };
        let (objects, stack, spare) = Default::default();
        let (origins, bytes) = (vec![none], Bytes::new(layout));
        let mut memory =
            Memory { layout, data: None, objects, origins, bytes, stack, spare, is_replay: false };
        for (index, symbol) in symbols.iter().enumerate() {
            memory.add(0, symbol.size, symbol.content.clone())?;
            memory.objects[index].is_constant = symbol.is_constant;
        }
        Ok(memory)
    }

    /// Adds an object `shift` bytes past a page's edge, and points to it. With no size, it grows.
    pub(crate) fn add(&mut self, shift: u64, size: Option<u64>, content: Content) -> Result<Lane, Stop> {
        let object = self.objects.len();
        let base = self.layout.middle(object)? + shift % (self.layout.reach() + 1).div_ceil(2);
        let origin = Origin(self.origins.len() as u32);
        self.origins.push(OriginData { object, parent: Origin::NONE, is_readonly: false });
        self.objects.push(Object {
            base,
            extent: self.sized(base, size.unwrap_or(0))?,
            first_read: None,
            origin,
            content,
            lifetime: Lifetime::Outer,
            grows: size.is_none(),
            is_constant: false,
            is_live: true,
        });
        Ok(Lane::pointer(base, origin))
    }

    fn sized(&self, base: u64, size: u64) -> Result<Range<u64>, Stop> {
        let room = (base | self.layout.reach()) - base;
        if size <= room { Ok(base..base + size) } else { Err(Stop::MemoryLimit) }
    }

    pub(crate) fn allocate(&mut self, lifetime: Lifetime, size: u64) -> Result<Lane, Stop> {
        let index = self.spare[lifetime as usize].pop().unwrap_or(self.objects.len());
        if index == self.objects.len() {
            self.add(0, Some(0), Content::Uninitialized)?;
        }
        let extent = self.sized(self.objects[index].base, size)?;
        let object = &mut self.objects[index];
        (object.extent, object.lifetime, object.is_live) = (extent, lifetime, true);
        self.stack.extend((lifetime == Lifetime::Stack).then_some(index));
        Ok(Lane::pointer(object.base, object.origin))
    }

    pub(crate) fn free(&mut self, pointer: Lane) -> Result<(), Stop> {
        match self.objects.get_mut(self.origins[pointer.origin.0 as usize].object) {
            _ if pointer.bits == 0 => {}
            Some(object)
                if object.is_live
                    && object.lifetime != Lifetime::Stack
                    && object.base == pointer.address() =>
            {
                object.is_live = false;
            }
            _ => return Err(Undefined::BadFree.into()),
        }
        Ok(())
    }

    pub(crate) fn open_scope(&self) -> Scope {
        Scope(self.stack.len())
    }

    pub(crate) fn close_scope(&mut self, scope: Scope) {
        self.stack.drain(scope.0..).for_each(|object| self.objects[object].is_live = false);
    }

    /// The memory as it was before this run, with every object's size now fixed, and with only the bytes
    /// that this run wrote open to writes.
    pub(crate) fn rewound(&self) -> Memory<'d> {
        let mut memory = Memory { is_replay: true, ..self.clone() };
        memory.bytes.rewind();
        for (index, object) in memory.objects.iter_mut().enumerate().rev() {
            (object.grows, object.is_live) = (false, object.lifetime == Lifetime::Outer);
            if let Some(spare) = memory.spare.get_mut(object.lifetime as usize) {
                spare.push(index);
            }
        }
        memory
    }

    pub(crate) fn is_growing(&self) -> bool {
        self.data.is_some() && !self.is_replay
    }

    /// Whether the bits of a float that LLVM leaves open were read as something else.
    pub(crate) fn saw_open_bits(&self) -> bool {
        self.bytes.saw_open_bits
    }

    pub(crate) fn object(&self, index: usize) -> Option<&Object> {
        self.objects.get(index)
    }

    pub(crate) fn object_count(&self) -> usize {
        self.objects.len()
    }

    /// The object whose window holds `address`, and its index.
    pub(crate) fn object_at(&self, address: u64) -> Option<(usize, &Object)> {
        let index = usize::try_from(address >> self.layout.window_bits()).ok()?;
        Some((index, self.objects.get(index)?))
    }

    /// A pointer made from a bare address.
    pub(crate) fn pointer_to(&self, address: u64) -> Lane {
        Lane::pointer(address, self.object_at(address).map_or(Origin::NONE, |(_, object)| object.origin))
    }

    #[inline]
    pub(crate) fn advance(&self, pointer: Lane, bytes: u64) -> Lane {
        let bits = u128::from(pointer.address().wrapping_add(bytes)) & mask(self.layout.pointer_bits);
        Lane { bits, ..pointer }
    }

    /// A new origin, for a pointer that passes through a parameter.
    pub(crate) fn derive(&mut self, parent: Origin, is_readonly: bool) -> Result<Origin, Stop> {
        if self.origins.len() >= MAX_ORIGINS {
            return Err(Stop::MemoryLimit);
        }
        let data = self.origins[parent.0 as usize];
        self.origins.push(OriginData { parent, is_readonly: is_readonly || data.is_readonly, ..data });
        Ok(Origin(self.origins.len() as u32 - 1))
    }

    fn is_based_on(&self, mut origin: Origin, ancestor: Origin) -> bool {
        while origin.0 > ancestor.0 {
            origin = self.origins[origin.0 as usize].parent;
        }
        origin == ancestor
    }

    /// Whether the object of `origin` holds all from `low` up to `high`, after growing if it can.
    #[inline]
    pub(crate) fn spans(&mut self, origin: Origin, low: u64, high: u64) -> bool {
        let index = self.origins[origin.0 as usize].object;
        let Some(Object { extent, grows, .. }) = self.objects.get_mut(index) else { return false };
        let is_near = |address: u64| address >> self.layout.window_bits() == index as u64;
        if extent.start <= low && high <= extent.end {
            true
        } else if *grows && low != 0 && is_near(low) && is_near(high) {
            *extent = extent.start.min(low)..extent.end.max(high);
            true
        } else {
            false
        }
    }

    /// Whether each page under `size` bytes at `pointer` holds a byte of the pointer's object.
    pub(crate) fn is_mapped(&self, pointer: Lane, size: u64) -> bool {
        let (first, last) = (pointer.address(), pointer.address().saturating_add(size - 1));
        self.objects.get(self.origins[pointer.origin.0 as usize].object).is_some_and(|object| {
            let Range { start, end } = object.extent;
            object.is_live && start < end && start / PAGE <= first / PAGE && last / PAGE <= (end - 1) / PAGE
        })
    }

    /// The index of the object that an access goes to.
    #[inline]
    fn locate(&mut self, pointer: Lane, ty: Scalar) -> Result<usize, Undefined> {
        let end = pointer.address().saturating_add(self.layout.size_of(ty));
        let object = self.origins[pointer.origin.0 as usize].object;
        let is_inside = self.spans(pointer.origin, pointer.address(), end) && self.objects[object].is_live;
        if is_inside { Ok(object) } else { Err(Undefined::OutOfBounds) }
    }

    /// Reads one lane. If it has no value yet, it gets one that suits `reader` and lies in `range`.
    pub(crate) fn load(
        &mut self,
        pointer: Lane,
        ty: Scalar,
        reader: Option<Inst>,
        range: Option<(Int, Int)>,
    ) -> Result<Lane, Stop> {
        let index = self.locate(pointer, ty)?;
        self.objects[index].first_read.get_or_insert(ty);
        let (object, layout, data) = (&self.objects[index], self.layout, self.data);
        let offset = pointer.address().wrapping_sub(object.base) as i64;
        let value = self.bytes.read(pointer.address(), ty, || match (&object.content, data) {
            (Content::Invented, Some(data)) => {
                let position = offset.div_euclid(layout.size_of(ty) as i64);
                Some(data.element(ty, index, position, reader, range))
            }
            (Content::Bytes(bytes), _) => {
                let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..layout.size_of(ty) as usize)?;
                let push = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
                Some(if layout.is_little_endian {
                    bytes.iter().rfold(0, push)
                } else {
                    bytes.iter().fold(0, push)
                })
            }
            _ => None,
        })?;
        let is_bare = ty == Scalar::Ptr && value.origin == Origin::NONE;
        Ok(if is_bare { self.pointer_to(value.address()).marked(value.marks) } else { value })
    }

    /// Writes one lane, which `is_open` if other bits would have been as right.
    pub(crate) fn store(
        &mut self,
        pointer: Lane,
        ty: Scalar,
        value: Lane,
        is_open: bool,
    ) -> Result<(), Stop> {
        let index = self.locate(pointer, ty)?;
        let object = &self.objects[index];
        if object.is_constant || self.origins[pointer.origin.0 as usize].is_readonly {
            return Err(Undefined::ReadOnly.into());
        }
        let is_guarded = self.is_replay && object.lifetime == Lifetime::Outer;
        self.bytes.write(pointer.address(), ty, value, is_open, is_guarded)
    }

    /// The lanes that this run left in memory that outlives it, and whose bytes `new` does not match.
    pub(crate) fn mismatches<'a>(&'a self, new: &'a Memory) -> impl Iterator<Item = Slice> + 'a {
        let is_live = |slice: &Slice| self.object_at(slice.address).is_some_and(|(_, object)| object.is_live);
        self.bytes.mismatches(&new.bytes).filter(is_live)
    }

    /// What is at `address` now, unless it was never read or written.
    pub(crate) fn peek(&self, address: u64, ty: Scalar) -> Option<Lane> {
        self.bytes.peek(address, ty)
    }
}
