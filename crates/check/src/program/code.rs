//! A decoded function: every value has a fixed place in a flat file of lanes, and phis are moves on edges.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use itertools::Either;
use lanefold_ir::{
    Arg, BinaryOp, Block, Contract, Flags, Function, Inst, Int, Intrinsic, MemoryUse, Op, Promise, Scalar,
    Text,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::Stop;
use crate::lane::Lane;

/// Where a value lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(crate) at: u32,
    pub(crate) lanes: u32,
    pub(crate) ty: Scalar,
    /// The width of a lane in bits.
    pub(crate) width: u32,
    /// Whether it is a struct or an array. The types of its lanes are then in [`Code::aggregates`].
    pub(crate) is_aggregate: bool,
}

/// A struct or an array.
#[derive(Debug)]
pub(crate) struct Aggregate {
    /// Its size in memory.
    pub(crate) size: u64,
    /// Each scalar, with its offset in memory if that is a whole number of bytes.
    pub(crate) scalars: Vec<(Slot, Option<u64>)>,
}

/// A call of a function that has no body here, and may have effects.
#[derive(Debug)]
pub(crate) struct Unknown {
    pub(crate) name: Text,
    pub(crate) memory: MemoryUse,
    /// The operands that it may both read and write through.
    pub(crate) open: Vec<usize>,
    /// The operand that it gives back.
    pub(crate) returned: Option<usize>,
    pub(crate) may_give_null: bool,
    pub(crate) returns: bool,
    pub(crate) unwinds: bool,
}

impl Slot {
    /// The place of missing results and operands: one lane that is always zero.
    pub(crate) const ZERO: Slot = Slot { at: 0, lanes: 1, ty: Scalar::Int(1), width: 1, is_aggregate: false };

    /// The shape of one byte, for memory that is moved byte by byte.
    pub(crate) const BYTE: Slot = Slot { ty: Scalar::Int(8), width: 8, ..Slot::ZERO };

    /// The register of a lane. A scalar stands in every lane.
    #[inline]
    pub(crate) fn lane(self, lane: u32) -> usize {
        (self.at + lane.min(self.lanes - 1)) as usize
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.at as usize..(self.at + self.lanes) as usize
    }

    /// The size of a lane in memory.
    pub(crate) fn bytes(self) -> u64 {
        self.width.div_ceil(8).into()
    }
}

#[derive(Debug)]
pub(crate) enum Action<'m> {
    Op(&'m Op),
    Call(Call),
    Unknown(Box<Unknown>),
    /// Copies the operand to the result, and holds that to some promises.
    Hold(Box<[Promise]>),
    Stop(Stop),
}

/// One decoded instruction.
#[derive(Debug)]
pub(crate) struct Step<'m> {
    pub(crate) action: Action<'m>,
    pub(crate) inst: Inst,
    pub(crate) flags: Flags,
    pub(crate) result: Slot,
    /// The operands, padded to three with [`Slot::ZERO`].
    pub(crate) operands: SmallVec<[Slot; 3]>,
    /// The number of operands without the padding.
    pub(crate) arity: usize,
    /// A range that an invented result should lie in.
    pub(crate) range: Option<Box<(Int, Int)>>,
    /// A terminator's first edge.
    pub(crate) edges: usize,
}

/// A way into a block, with the copies that the block's phis make on it.
#[derive(Debug)]
pub(crate) struct Edge {
    pub(crate) block: Block,
    /// Registers, as `(to, from)`.
    pub(crate) moves: Vec<(u32, u32)>,
    /// Whether the block is a loop's header.
    pub(crate) begins_iteration: bool,
}

/// One decoded function.
pub(crate) struct Code<'m> {
    pub(crate) function: &'m Function,
    pub(crate) steps: Vec<Step<'m>>,
    pub(crate) edges: Vec<Edge>,
    /// Each block's first step, and the fuel that the block takes.
    pub(crate) blocks: SecondaryMap<Block, (usize, u64)>,
    pub(crate) params: Vec<Slot>,
    /// The registers at entry, with the constants in place.
    pub(crate) registers: Vec<Lane>,
    /// The structs and arrays, by their first register.
    pub(crate) aggregates: FxHashMap<u32, Aggregate>,
    pub(crate) contract: Contract,
}

impl Code<'_> {
    /// The lanes of a value, each as a value of its own.
    pub(crate) fn scalars(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        if slot.is_aggregate {
            return Either::Left(self.aggregates[&slot.at].scalars.iter().map(|&(scalar, _)| scalar));
        }
        let lanes = if slot.at == Slot::ZERO.at { 0 } else { slot.lanes };
        Either::Right((slot.at..slot.at + lanes).map(move |at| Slot { at, lanes: 1, ..slot }))
    }

    pub(crate) fn promises_of(&self, arg: Arg) -> &[Promise] {
        self.contract.arguments.get(arg.index()).map_or(&[], Vec::as_slice)
    }
}

/// What an opaque instruction turns out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    /// A function of the module, by its index in the program.
    Defined(usize),
    /// An unknown function of its arguments alone, by a hash of its name.
    Pure(u64),
    /// A function of the C library that has an intrinsic.
    Math(Intrinsic),
    /// A vector variant of one of those two: the intrinsic if there is one, the hash, and the form of its mask.
    Variant(Option<Intrinsic>, u64, Option<lanefold_ir::VariantMask>),
    /// `llvm.sincos`.
    SinCos,
    Hint,
    /// The bundles of an `llvm.assume`. The operands come in threes: a pointer, a size and an alignment.
    Assume,
    /// `llvm.*.with.overflow`, with the flag that forbids the same overflow.
    WithOverflow(BinaryOp, Flags),
    /// `extractvalue`, with the position of the member's first lane.
    Extract(u32),
    /// `insertvalue`, with the same.
    Insert(u32),
    /// `freeze` of a struct or an array.
    Freeze,
    LifetimeStart,
    LifetimeEnd,
    /// `llvm.experimental.cttz.elts`.
    FirstSet,
    Vendor(crate::machine::Vendor),
    Malloc,
    Free,
    MemSet,
    MemMove,
}
