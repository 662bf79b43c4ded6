//! Objects, their bounds, and the pointers based on them.
//!
//! Each object has a window of addresses to itself. While the old function runs, an object of unknown size
//! grows to hold whatever is touched or addressed `inbounds`, and a byte gets its first value when it is
//! first read. [`Memory::rewound`] then gives the new function those objects and values, and no more.

mod bytes;
mod clobber;
mod in_place;
mod layout;
mod origins;
mod promises;
mod symbols;

use std::ops::Range;

use lanefold_ir::{Inst, Int, Scalar};

use self::bytes::Bytes;
pub(crate) use self::bytes::Slice;
pub(crate) use self::in_place::InPlace;
pub(crate) use self::layout::Layout;
use self::origins::Origins;
pub(crate) use self::promises::{Promises, Touch};
pub(crate) use self::symbols::{Content, Symbols};
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, Origin, mask};

/// The size of a page, for reading ahead.
pub(crate) const PAGE: u64 = 4096;

/// Makes up the values that a function finds and does not compute. The same question always gets the same answer.
pub(crate) trait Source {
    /// A value that no array holds, such as an argument.
    fn scalar(&self, ty: Scalar, key: u64) -> Lane;

    /// The bits of the element at `position` in an array. They suit `reader`, and lie in `range`.
    fn element(
        &self,
        ty: Scalar,
        array: usize,
        position: i64,
        reader: Option<Inst>,
        range: Option<(Int, Int)>,
    ) -> u128;

    /// Whether something uncommon happens, such as an allocation that fails.
    fn is_rare(&self, key: u64) -> bool;
}

/// Who made an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Stack,
    Heap,
    /// It was there before the call.
    Outer,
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
    /// Whether it is a stack object outside its `llvm.lifetime` markers.
    is_dormant: bool,
    /// Whether anything has been written to it.
    is_dirty: bool,
    /// Whether an unknown function can reach it only through an argument.
    is_private: bool,
    /// The window that holds its bytes: its own index, until an unknown call moves it to a shelf.
    window: usize,
}

/// The stack objects that were live when a function was entered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scope(usize);

/// The memory of one run.
#[derive(Clone)]
pub(crate) struct Memory<'d> {
    pub(crate) layout: Layout,
    /// The source of invented values, if this run may invent any.
    pub(crate) source: Option<&'d dyn Source>,
    objects: Vec<Object>,
    pub(crate) origins: Origins,
    /// The object that each shelf belongs to.
    shelves: Vec<usize>,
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
        let mut memory = Memory {
            layout: symbols.layout,
            source: None,
            objects: Vec::new(),
            origins: Origins::new(),
            shelves: Vec::new(),
            bytes: Bytes::new(symbols.layout),
            stack: Vec::new(),
            spare: Default::default(),
            is_replay: false,
        };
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
        let origin = self.origins.add(object);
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
            is_dormant: false,
            is_dirty: false,
            is_private: false,
            window: object,
        });
        Ok(Lane::pointer(base, origin))
    }

    fn sized(&self, base: u64, size: u64) -> Result<Range<u64>, Stop> {
        let room = (base | self.layout.reach()) - base;
        if size <= room { Ok(base..base + size) } else { Err(Stop::MemoryLimit) }
    }

    pub(crate) fn allocate(&mut self, lifetime: Lifetime, size: u64) -> Result<Lane, Stop> {
        // The new function may have stack buffers of its own among those of the old.
        let suits = |&index: &usize| {
            let Range { start, end } = self.objects[index].extent;
            lifetime == Lifetime::Heap || end - start == size
        };
        let found = self.spare[lifetime as usize].iter().rposition(suits);
        let index = found.map_or(self.objects.len(), |found| self.spare[lifetime as usize].remove(found));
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
        match self.objects.get_mut(self.origins.object(pointer.origin)) {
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

    /// `llvm.lifetime.end`, or else `llvm.lifetime.start`. Gives the bytes whose contents are now to be forgotten.
    pub(crate) fn set_dormant(&mut self, pointer: Lane, is_dormant: bool) -> Range<u64> {
        match self.objects.get_mut(self.origins.object(pointer.origin)) {
            Some(object) if object.lifetime == Lifetime::Stack && !pointer.is_poison() => {
                object.is_dormant = is_dormant;
                if object.is_dirty && !is_dormant { object.extent.clone() } else { 0..0 }
            }
            _ => 0..0,
        }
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
        memory.shelves.clear();
        for (index, object) in memory.objects.iter_mut().enumerate().rev() {
            (object.grows, object.is_live) = (false, object.lifetime == Lifetime::Outer);
            object.is_dormant = false;
            object.is_dirty = false;
            object.window = index;
            if let Some(spare) = memory.spare.get_mut(object.lifetime as usize) {
                spare.push(index);
            }
        }
        memory
    }

    pub(crate) fn is_growing(&self) -> bool {
        self.source.is_some() && !self.is_replay
    }

    /// Whether the bits of a float that LLVM leaves open were read as something else.
    pub(crate) fn saw_open_bits(&self) -> bool {
        self.bytes.saw_open_bits
    }

    pub(crate) fn object(&self, index: usize) -> Option<&Object> {
        self.objects.get(index)
    }

    pub(crate) fn is_on_stack(&self, pointer: Lane) -> bool {
        self.object(self.origins.object(pointer.origin))
            .is_some_and(|object| object.lifetime == Lifetime::Stack)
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

    /// Whether the object of `origin` holds all from `low` up to `high`, after growing if it can.
    #[inline]
    pub(crate) fn spans(&mut self, origin: Origin, low: u64, high: u64) -> bool {
        let index = self.origins.object(origin);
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
        self.objects.get(self.origins.object(pointer.origin)).is_some_and(|object| {
            let Range { start, end } = object.extent;
            object.is_live && start < end && start / PAGE <= first / PAGE && last / PAGE <= (end - 1) / PAGE
        })
    }

    /// The index of the object that an access goes to.
    #[inline]
    fn locate(&mut self, pointer: Lane, ty: Scalar) -> Result<usize, Undefined> {
        let end = pointer.address().saturating_add(self.layout.size_of(ty));
        let object = self.origins.object(pointer.origin);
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
        if self.objects[index].is_dormant {
            return Ok(Lane::POISON);
        }
        self.objects[index].first_read.get_or_insert(ty);
        let location = self.location(index, pointer.address());
        let (object, layout, source) = (&self.objects[index], self.layout, self.source);
        let content = if object.window == index { &object.content } else { &Content::Invented };
        let offset = pointer.address().wrapping_sub(object.base) as i64;
        let value = self.bytes.read(location, ty, || match (content, source) {
            (Content::Invented, Some(source)) => {
                let position = offset.div_euclid(layout.size_of(ty) as i64);
                Some(source.element(ty, object.window, position, reader, range))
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
        let location = self.location(index, pointer.address());
        let object = &mut self.objects[index];
        if object.is_dormant {
            return Err(Undefined::OutOfBounds.into());
        }
        object.is_dirty = true;
        if object.is_constant || self.origins.is_readonly(pointer.origin) {
            return Err(Undefined::ReadOnly.into());
        }
        let is_guarded = self.is_replay && object.lifetime == Lifetime::Outer;
        self.bytes.write(location, ty, value, is_open, is_guarded)
    }

    /// The lanes that this run wrote, that others could see, and whose bytes `new` does not match. An unknown call sees
    /// what it clobbers. If the end `is_seen`, so is all that outlives the run.
    pub(crate) fn mismatches<'a>(
        &'a self,
        new: &'a Memory,
        is_seen: bool,
    ) -> impl Iterator<Item = Slice> + 'a {
        self.bytes.mismatches(&new.bytes).filter(move |slice| {
            let (address, is_clobbered) = self.address_of(slice.location);
            let outlives =
                |(_, object): (usize, &Object)| object.is_live && object.lifetime != Lifetime::Stack;
            is_clobbered || is_seen && self.object_at(address).is_some_and(outlives)
        })
    }

    /// What is kept at `location`, unless it was never read or written. Before any unknown call, that is the address.
    pub(crate) fn peek(&self, location: u64, ty: Scalar) -> Option<Lane> {
        self.bytes.peek(location, ty)
    }
}
