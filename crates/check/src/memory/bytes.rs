//! The bytes of memory, kept sparsely so that a far index costs no more than a near one.

use bitflags::bitflags;
use lanefold_ir::Scalar;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use crate::error::Stop;
use crate::lane::{Lane, Marks, is_float, mask, width};

const CHUNK: u64 = 64;
/// The most bytes that a run may touch, counted in whole chunks.
const MAX_BYTES: usize = 16 << 20;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct State: u8 {
        /// Its value before the call has been chosen.
        const CHOSEN = 1;
        const WRITTEN = 1 << 1;
        /// The old run wrote it, so the new one may.
        const WRITABLE = 1 << 2;
        const POISON = 1 << 3;
        /// It is part of a float.
        const FLOAT = 1 << 4;
        /// It is part of a float whose bits LLVM leaves open.
        const OPEN = 1 << 5;
        /// It is part of a lane that has a copy in `Bytes::whole`.
        const WHOLE = 1 << 6;
        /// The float is a `bfloat`, which its size does not tell from a `half`.
        const BFLOAT = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    value: u8,
    /// The value before the call.
    first: u8,
    state: State,
    /// The size of the lane that was written here, and this byte's place in it.
    size: u8,
    part: u8,
}

/// A lane of memory, by where its bytes are kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slice {
    pub(crate) location: u64,
    pub(crate) ty: Scalar,
}

#[derive(Clone)]
pub(super) struct Bytes {
    layout: Layout,
    cells: Vec<Cell>,
    /// The number of each chunk, in the order of `cells`.
    chunks: Vec<u64>,
    starts: FxHashMap<u64, usize>,
    /// The lanes that are more than their bits: pointers, and floats with an error bound.
    whole: FxHashMap<u64, Lane>,
    pub(super) saw_open_bits: bool,
}

impl Bytes {
    pub(super) fn new(layout: Layout) -> Bytes {
        let (chunks, starts, whole) = Default::default();
        Bytes {
            layout,
            cells: Vec::with_capacity(16 * CHUNK as usize),
            chunks,
            starts,
            whole,
            saw_open_bits: false,
        }
    }

    /// The indices of the cells of `size` bytes at `address`, which lie in at most two chunks.
    #[inline]
    fn cells_of(&mut self, address: u64, size: u64) -> Result<impl Fn(u64) -> usize + use<>, Stop> {
        let (chunk, offset) = (address / CHUNK, address % CHUNK);
        let first = self.start(chunk)?;
        let second = if offset + size > CHUNK { self.start(chunk + 1)? } else { first };
        Ok(move |part| if offset + part < CHUNK { first } else { second } + ((offset + part) % CHUNK) as usize)
    }

    #[inline]
    fn start(&mut self, chunk: u64) -> Result<usize, Stop> {
        if let Some(&start) = self.starts.get(&chunk) {
            return Ok(start);
        }
        let start = self.cells.len();
        if start >= MAX_BYTES {
            return Err(Stop::MemoryLimit);
        }
        self.cells.resize(start + CHUNK as usize, Cell::default());
        self.chunks.push(chunk);
        self.starts.insert(chunk, start);
        Ok(start)
    }

    fn cell(&self, address: u64) -> Option<Cell> {
        Some(self.cells[self.starts.get(&(address / CHUNK))? + (address % CHUNK) as usize])
    }

    /// How far up a lane of `size` bytes the byte at `part` lies, in bits.
    #[inline]
    fn shift(&self, part: u64, size: u64) -> u64 {
        8 * if self.layout.is_little_endian { part } else { size - 1 - part }
    }

    /// Reads a lane. Bytes that have no value yet take theirs from `initial`, or are poison without one.
    #[inline]
    pub(super) fn read(
        &mut self,
        address: u64,
        ty: Scalar,
        initial: impl FnOnce() -> Option<u128>,
    ) -> Result<Lane, Stop> {
        let size = self.layout.size_of(ty);
        let index = self.cells_of(address, size)?;
        let is_blank = |cell: Cell| !cell.state.intersects(State::CHOSEN | State::WRITTEN);
        if (0..size).any(|part| is_blank(self.cells[index(part)])) {
            let Some(bits) = initial() else { return Ok(Lane::POISON) };
            for part in 0..size {
                let value = (bits >> self.shift(part, size)) as u8;
                let cell = &mut self.cells[index(part)];
                if is_blank(*cell) {
                    *cell = Cell { value, first: value, state: cell.state | State::CHOSEN, ..*cell };
                }
            }
        }
        let (lane, splits_open_bits) = self.assemble(address, ty, |part| self.cells[index(part)]);
        self.saw_open_bits |= splits_open_bits;
        Ok(lane)
    }

    /// The lane that some cells make up, and whether it reads an open float as something else.
    #[inline]
    fn assemble(&self, address: u64, ty: Scalar, cell: impl Fn(u64) -> Cell) -> (Lane, bool) {
        let size = self.layout.size_of(ty);
        let (mut bits, mut state) = (0, State::empty());
        for part in 0..size {
            bits |= u128::from(cell(part).value) << self.shift(part, size);
            state |= cell(part).state;
        }
        let lane = Lane::new(bits & mask(width(ty, self.layout.pointer_bits)))
            .poison_if(state.contains(State::POISON));
        if !state.intersects(State::WHOLE | State::OPEN) {
            return (lane, false);
        }
        let is_as_written = state.contains(State::FLOAT) == is_float(ty) && is_intact(size, &cell);
        let whole = self.whole.get(&address).filter(|_| is_as_written && state.contains(State::WHOLE));
        (whole.copied().unwrap_or(lane), state.contains(State::OPEN) && !is_as_written)
    }

    pub(super) fn peek(&self, address: u64, ty: Scalar) -> Option<Lane> {
        let cell = |part| self.cell(address + part).unwrap_or_default();
        let has_value = |part| cell(part).state.intersects(State::CHOSEN | State::WRITTEN);
        (0..self.layout.size_of(ty)).all(has_value).then(|| self.assemble(address, ty, cell).0)
    }

    /// Writes a lane. If the write `is_guarded`, the old run must have written each of its bytes.
    #[inline]
    pub(super) fn write(
        &mut self,
        address: u64,
        ty: Scalar,
        lane: Lane,
        is_open: bool,
        is_guarded: bool,
    ) -> Result<(), Stop> {
        let size = self.layout.size_of(ty);
        let index = self.cells_of(address, size)?;
        let is_whole =
            ty == Scalar::Ptr || is_float(ty) && (lane.error > 0.0 || lane.marks.contains(Marks::RELAXED));
        if is_whole {
            self.whole.insert(address, lane);
        }
        let mut state = State::WRITTEN;
        state.set(State::POISON, lane.is_poison());
        state.set(State::FLOAT, is_float(ty));
        state.set(State::BFLOAT, ty == Scalar::BF16);
        state.set(State::OPEN, is_open);
        state.set(State::WHOLE, is_whole);
        for part in 0..size {
            let value = (lane.bits >> self.shift(part, size)) as u8;
            let cell = &mut self.cells[index(part)];
            if is_guarded && !cell.state.contains(State::WRITABLE) {
                return Err(Stop::StrayWrite(address + part));
            }
            let state = state | cell.state & (State::CHOSEN | State::WRITABLE);
            *cell = Cell { value, first: cell.first, state, size: size as u8, part: part as u8 };
        }
        Ok(())
    }

    /// Undoes every write, and remembers where they were.
    pub(super) fn rewind(&mut self) {
        for cell in self.cells.iter_mut().filter(|cell| cell.state.contains(State::WRITTEN)) {
            let state = cell.state & State::CHOSEN | State::WRITABLE;
            *cell = Cell { value: cell.first, first: cell.first, state, size: 0, part: 0 };
        }
        self.whole.clear();
    }

    /// The lanes written here that have a byte which is not the same in `new`, a rewound copy.
    pub(super) fn mismatches<'a>(&'a self, new: &'a Bytes) -> impl Iterator<Item = Slice> + 'a {
        let differs = |old: &Cell, new: &Cell| {
            old.state & (State::WRITTEN | State::POISON) == State::WRITTEN
                && (old.value != new.value
                    || new.state.contains(State::POISON)
                    || !new.state.intersects(State::CHOSEN | State::WRITTEN))
        };
        let pairs = self.cells.iter().zip(&new.cells).enumerate();
        pairs.filter(move |(_, (old, new))| differs(old, new)).filter_map(|(index, (cell, _))| {
            let address = self.chunks[index / CHUNK as usize] * CHUNK + index as u64 % CHUNK;
            let start = address - u64::from(cell.part);
            let part_of = |part| self.cell(start + part).unwrap_or_default();
            if !is_intact(cell.size.into(), &part_of) {
                // What is left of a partly overwritten lane is compared byte by byte, unless it is open.
                return (!cell.state.contains(State::OPEN))
                    .then_some(Slice { location: address, ty: Scalar::Int(8) });
            }
            let ty = match (cell.state.contains(State::FLOAT), cell.size) {
                (true, 2) if cell.state.contains(State::BFLOAT) => Scalar::BF16,
                (true, 2) => Scalar::F16,
                (true, 4) => Scalar::F32,
                (true, _) => Scalar::F64,
                (false, size) => Scalar::Int(8 * u32::from(size)),
            };
            Some(Slice { location: start, ty })
        })
    }
}

/// Whether some cells are one written lane of `size` bytes, none of it overwritten since.
fn is_intact(size: u64, cell: &impl Fn(u64) -> Cell) -> bool {
    (0..size).all(|part| u64::from(cell(part).part) == part && u64::from(cell(part).size) == size)
}
