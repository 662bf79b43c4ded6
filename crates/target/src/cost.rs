//! The currency of costs: micro-operations, cycles on each execution unit, and latency.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

/// A group of execution ports that instructions compete for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Scalar integer arithmetic and branches.
    Scalar,
    /// Vector and floating-point arithmetic.
    Vector,
    /// Shuffles, shifts and moves between register files.
    Shuffle,
    /// Division and square root.
    Divider,
    /// Loads.
    Load,
    /// Stores.
    Store,
}

const ALL_UNITS: [Unit; 6] =
    [Unit::Scalar, Unit::Vector, Unit::Shuffle, Unit::Divider, Unit::Load, Unit::Store];
const UNITS: usize = ALL_UNITS.len();

macro_rules! classes {
    ($($(#[$doc:meta])* $variant:ident $key:literal on $unit:ident)*) => {
        /// Machine instructions that cost about the same. A vector class is for one register.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Class { $($(#[$doc])* $variant),* }

        impl Class {
            /// Every class.
            pub const ALL: &[Class] = &[$(Class::$variant),*];

            /// What a processor file calls it.
            pub(crate) fn key(self) -> &'static str {
                match self { $(Class::$variant => $key),* }
            }

            pub(crate) fn unit(self) -> Unit {
                match self { $(Class::$variant => Unit::$unit),* }
            }
        }
    };
}

classes! {
    /// Scalar addition, logic, shift, compare or select.
    Alu "alu" on Scalar
    /// Scalar multiplication.
    Multiply "multiply" on Scalar
    /// Scalar division.
    Divide "divide" on Divider
    /// A predicted branch.
    Branch "branch" on Scalar
    /// A call into the maths library.
    Call "call" on Scalar
    /// A scalar load.
    Load "load" on Load
    /// A scalar store.
    Store "store" on Store
    /// Vector addition, logic, compare, minimum or maximum.
    VectorAlu "vector-alu" on Vector
    /// Vector integer multiplication.
    VectorMultiply "vector-multiply" on Vector
    /// A blend by a mask.
    Blend "blend" on Vector
    /// A shift, or a shuffle within 128 bits.
    Shuffle "shuffle" on Shuffle
    /// A shuffle across the 128-bit parts of a register.
    CrossShuffle "cross-shuffle" on Shuffle
    /// A move of one lane, or of a mask's bits, to or from a scalar register.
    Transfer "transfer" on Shuffle
    /// Float addition or conversion.
    FloatAdd "float-add" on Vector
    /// Float multiplication, fused or not.
    FloatMultiply "float-multiply" on Vector
    /// `float` division or square root. A `double` takes half as long again.
    FloatDivide "float-divide" on Divider
    /// A vector load.
    VectorLoad "vector-load" on Load
    /// A vector store.
    VectorStore "vector-store" on Store
    /// A masked load.
    MaskedLoad "masked-load" on Load
    /// A masked store.
    MaskedStore "masked-store" on Store
    /// One lane of a gather.
    GatherLane "gather-lane" on Load
    /// One lane of a scatter.
    ScatterLane "scatter-lane" on Store
    /// A load that needs bytes of several stores still in flight, and waits for them to reach the cache.
    ForwardingStall "forwarding-stall" on Load
    /// A store of the active lanes to consecutive elements.
    CompressStore "compress-store" on Store
}

/// One row of a target's table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub(crate) uops: f32,
    pub(crate) unit: Unit,
    pub(crate) busy: f32,
    pub(crate) latency: f32,
}

impl Timing {
    /// An instruction of `uops` micro-operations that keeps `unit` busy for `busy` cycles, and whose result
    /// is ready after `latency` cycles.
    pub const fn new(uops: f32, unit: Unit, busy: f32, latency: f32) -> Timing {
        Timing { uops, unit, busy, latency }
    }
}

/// The cost of some code. `a + b` runs one after the other; `a * n` runs `n` copies side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    uops: f32,
    busy: [f32; UNITS],
    latency: f32,
}

impl Cost {
    /// Its micro-operations.
    pub fn uops(self) -> f32 {
        self.uops
    }

    /// The cycles from its operands to its result.
    pub fn latency(self) -> f32 {
        self.latency
    }

    /// The same work, with the latency of `other`.
    pub(crate) fn as_late_as(self, other: Cost) -> Cost {
        Cost { latency: other.latency, ..self }
    }

    /// The unit that it keeps busy the longest, and for how many cycles.
    pub(crate) fn busiest_unit(self) -> (Unit, f32) {
        // Shuffles run on some of the vector ports, at half the rate, so they count against those too.
        let shared = self.busy[Unit::Vector as usize] + self.busy[Unit::Shuffle as usize] / 2.0;
        let mut busiest = (Unit::Vector, shared);
        for (unit, cycles) in ALL_UNITS.into_iter().zip(self.busy) {
            if cycles > busiest.1 {
                busiest = (unit, cycles);
            }
        }
        busiest
    }
}

impl From<Timing> for Cost {
    fn from(timing: Timing) -> Cost {
        let mut busy = [0.0; UNITS];
        busy[timing.unit as usize] = timing.busy;
        Cost { uops: timing.uops, busy, latency: timing.latency }
    }
}

impl Add for Cost {
    type Output = Cost;
    fn add(self, other: Cost) -> Cost {
        let busy = std::array::from_fn(|unit| self.busy[unit] + other.busy[unit]);
        Cost { uops: self.uops + other.uops, busy, latency: self.latency + other.latency }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        *self = *self + other;
    }
}

impl Mul<f32> for Cost {
    type Output = Cost;
    fn mul(self, copies: f32) -> Cost {
        let latency = if copies > 0.0 { self.latency } else { 0.0 };
        Cost { uops: self.uops * copies, busy: self.busy.map(|busy| busy * copies), latency }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), Add::add)
    }
}
