//! What a processor has, and what each operation costs on it.
//!
//! A target only steers choices. Lanefold's output is right wherever its input is, with two exceptions that a target
//! states: [`Features::READ_AHEAD`] and [`Target::flushes_subnormals`]. It calls a processor's own intrinsics only in a
//! function that [declares](Target::declared_by) them.

mod cost;
mod detect;
mod levels;
mod library;
mod operations;
mod processor;
mod short_floats;
mod tuning;

use bitflags::bitflags;
use lanefold_ir::{Scalar, Type};

pub use cost::{Class, Cost, Timing, Unit};
pub use library::{UnknownLibrary, VectorLibrary};
pub use operations::Operation;
pub use processor::{InvalidProcessor, Processor};

/// The instruction set, as far as the shape of good IR depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// SSE2 and its successors.
    X86,
    /// AArch64's Advanced SIMD.
    Neon,
    /// Anything else.
    Other,
}

bitflags! {
    /// What a target does in one instruction, or nearly so.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u32 {
        /// Blends, byte shuffles, 32-bit multiplies, rounding, and minima and maxima up to 32 bits.
        const BLEND = 1;
        /// Shifts of 32- and 64-bit lanes by a different amount each.
        const LANE_SHIFT = 1 << 1;
        /// Permutation of 32-bit lanes by a vector of indices.
        const PERMUTE = 1 << 2;
        /// Masked loads and stores of 32- and 64-bit lanes.
        const MASKED_WORDS = 1 << 3;
        /// Masked loads and stores of 8- and 16-bit lanes.
        const MASKED_BYTES = 1 << 4;
        /// Gathers of 32- and 64-bit lanes.
        const GATHER = 1 << 5;
        /// Scatters of 32- and 64-bit lanes.
        const SCATTER = 1 << 6;
        /// Compressing stores and expanding loads of 32- and 64-bit lanes.
        const COMPRESS = 1 << 7;
        /// Masks live in registers of their own, one bit per lane.
        const MASK_REGISTERS = 1 << 8;
        /// Multiplies, minima, maxima and float conversions of 64-bit lanes.
        const WIDE_LANES = 1 << 9;
        /// Fused multiply-add.
        const FMA = 1 << 10;
        /// Memory is readable in whole pages of 4,096 bytes or more, so a search may read past its end.
        const READ_AHEAD = 1 << 11;
        /// Sums of four products of bytes: `vpdpbusd`, or `sdot` and `udot`. Only [`Target::declared_by`] finds it.
        const BYTE_DOT = 1 << 12;
        /// Compression and permutation of 8- and 16-bit lanes. Only [`Target::declared_by`] finds it.
        const COMPRESS_BYTES = 1 << 13;
        /// Conversion from `float` to `bfloat`.
        const BFLOAT = 1 << 16;
        /// Permutation of bytes across one register or two. Only [`Target::declared_by`] finds it.
        const PERMUTE_BYTES = 1 << 17;
    }
}

/// The lanes that a vector unit computes with. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Lanes {
    None,
    Integers,
    Singles,
    Doubles,
}

/// A name that is not among [`Target::NAMES`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{0}`; the targets are {names}", names = Target::NAMES.join(", "))]
pub struct UnknownTarget(String);

/// An instruction set with its timings. To describe one of your own, start from the nearest and change what differs, or
/// take the timings from a [`Processor`] file.
///
/// ```
/// use lanefold_target::{Class, Features, Target, Timing, Unit};
///
/// let mine = Target::named("x86-64-v3")?
///     .with_name("fast-masks")
///     .with_timing(Class::MaskedStore, Timing::new(3.0, Unit::Store, 1.0, 1.0));
/// assert!(mine.has(Features::MASKED_WORDS));
/// # Ok::<(), lanefold_target::UnknownTarget>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    name: &'static str,
    family: Family,
    vector_bits: u32,
    splits_wide_vectors: bool,
    lanes: Lanes,
    flushes_subnormals: bool,
    registers: u32,
    issue_width: f32,
    features: Features,
    library: Option<VectorLibrary>,
    timings: [Timing; Class::ALL.len()],
    /// With 512-bit registers, the same target at 256 bits. It prices scalars and shorter vectors, which may run faster.
    narrow: Option<Box<Target>>,
}

impl Target {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its instruction set.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The width of a vector register, or the narrower width that the function prefers.
    pub fn vector_bits(&self) -> u32 {
        self.vector_bits
    }

    /// Whether the back end splits a vector that is wider than [`vector_bits`](Self::vector_bits). If not, it takes a
    /// wider register than the function prefers.
    pub fn splits_wide_vectors(&self) -> bool {
        self.splits_wide_vectors
    }

    /// Whether it computes with vectors whose lanes have this type. A target with no vector unit has none.
    pub fn has_vectors_of(&self, lane: Type) -> bool {
        self.lanes
            >= match lane.scalar() {
                Some(Scalar::F64) => Lanes::Doubles,
                Some(Scalar::F16 | Scalar::BF16 | Scalar::F32) => Lanes::Singles,
                _ => Lanes::Integers,
            }
    }

    /// Whether its vector unit takes a subnormal `float` for zero, where its scalar unit does not.
    pub fn flushes_subnormals(&self) -> bool {
        self.flushes_subnormals
    }

    /// The number of vector registers.
    pub fn registers(&self) -> u32 {
        self.registers
    }

    /// Whether it has all of `features`.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Whether it has masked loads and stores for lanes of this many bits.
    pub fn has_masked(&self, lane_bits: u32) -> bool {
        self.has(if lane_bits >= 32 { Features::MASKED_WORDS } else { Features::MASKED_BYTES })
    }

    /// The library whose vector maths functions it may call.
    pub fn vector_library(&self) -> Option<VectorLibrary> {
        self.library
    }

    /// The same target, for a program that is linked with `library`.
    pub fn with_vector_library(self, library: VectorLibrary) -> Target {
        Target { library: Some(library), ..self }
    }

    /// The same target under another name.
    pub fn with_name(self, name: &'static str) -> Target {
        Target { name, ..self }
    }

    /// The same target with `count` vector registers of `bits` bits, rounded up to a power of two in 64..=2048.
    pub fn with_registers(self, count: u32, bits: u32) -> Target {
        let vector_bits = bits.clamp(64, 2048).next_power_of_two();
        let narrow = self.narrow.filter(|narrow| narrow.vector_bits < vector_bits);
        Target { registers: count, vector_bits, narrow, ..self }
    }

    /// The same target with `features` present or absent.
    pub fn with_features(mut self, features: Features, present: bool) -> Target {
        self.features.set(features, present);
        self.narrow = self.narrow.map(|narrow| Box::new(narrow.with_features(features, present)));
        self
    }

    /// The same target with another timing for one class of instructions.
    pub fn with_timing(mut self, class: Class, timing: Timing) -> Target {
        self.timings[class as usize] = timing;
        self.narrow = self.narrow.map(|narrow| Box::new(narrow.with_timing(class, timing)));
        self
    }

    /// The cost of one instruction of a class.
    pub fn timing(&self, class: Class) -> Cost {
        self.timings[class as usize].into()
    }

    /// The cycles that code of this cost needs when nothing waits for a result.
    pub fn throughput(&self, cost: Cost) -> f32 {
        cost.busiest_unit().1.max(cost.uops() / self.issue_width)
    }

    /// The unit that sets the [`throughput`](Self::throughput), unless the rate of issue does.
    pub fn bottleneck(&self, cost: Cost) -> Option<Unit> {
        let (unit, cycles) = cost.busiest_unit();
        (cycles >= cost.uops() / self.issue_width).then_some(unit)
    }
}
