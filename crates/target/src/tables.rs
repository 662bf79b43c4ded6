//! The built-in targets. `x86-64-v3` was tuned against measurements on Zen 3; the others are estimates that
//! start from its table.

use crate::{Class, Family, Features, Lanes, Target, Timing, Unit};

fn baseline(class: Class) -> Timing {
    let (uops, unit, busy, latency) = match class {
        Class::Alu => (1.0, Unit::Scalar, 0.25, 1.0),
        Class::Multiply => (1.0, Unit::Scalar, 1.0, 3.0),
        Class::Divide => (2.0, Unit::Divider, 6.0, 12.0),
        Class::Branch => (1.0, Unit::Scalar, 0.5, 0.0),
        Class::Call => (60.0, Unit::Scalar, 15.0, 30.0),
        Class::Load => (1.0, Unit::Load, 0.4, 4.0),
        Class::Store => (1.0, Unit::Store, 0.8, 1.0),
        Class::VectorAlu => (1.0, Unit::Vector, 0.25, 1.0),
        Class::VectorMultiply => (1.0, Unit::Vector, 0.5, 3.0),
        Class::Blend => (1.0, Unit::Vector, 0.5, 1.0),
        Class::Shuffle => (1.0, Unit::Shuffle, 0.5, 1.0),
        Class::CrossShuffle => (1.0, Unit::Shuffle, 1.0, 3.0),
        Class::Transfer => (1.5, Unit::Shuffle, 0.7, 3.0),
        Class::FloatAdd => (1.0, Unit::Vector, 0.35, 3.0),
        Class::FloatMultiply => (1.0, Unit::Vector, 0.4, 4.0),
        Class::FloatDivide => (1.0, Unit::Divider, 4.0, 11.0),
        Class::VectorLoad => (1.0, Unit::Load, 0.5, 7.0),
        Class::VectorStore => (1.0, Unit::Store, 1.0, 1.0),
        Class::MaskedLoad => (1.0, Unit::Load, 0.7, 8.0),
        Class::MaskedStore => (42.0, Unit::Store, 12.0, 1.0),
        Class::GatherLane => (5.0, Unit::Load, 1.1, 20.0),
        Class::ScatterLane => (4.0, Unit::Store, 1.5, 1.0),
        Class::ForwardingStall => (1.0, Unit::Load, 12.0, 18.0),
    };
    Timing::new(uops, unit, busy, latency)
}

impl Target {
    pub(crate) fn generic() -> Target {
        Target {
            name: "generic",
            family: Family::Other,
            vector_bits: 128,
            splits_wide_vectors: true,
            lanes: Lanes::Doubles,
            flushes_subnormals: false,
            registers: 16,
            issue_width: 5.0,
            features: Features::empty(),
            timings: std::array::from_fn(|class| baseline(Class::ALL[class])),
        }
    }

    pub(crate) fn scalar() -> Target {
        Target { name: "scalar", lanes: Lanes::None, ..Target::generic() }
    }

    pub(crate) fn x86_64() -> Target {
        Target { name: "x86-64", family: Family::X86, features: Features::READ_AHEAD, ..Target::generic() }
    }

    pub(crate) fn x86_64_v2() -> Target {
        Target::x86_64().with_name("x86-64-v2").with_features(Features::BLEND, true)
    }

    pub(crate) fn x86_64_v3() -> Target {
        use Features as F;
        let features = F::LANE_SHIFT | F::PERMUTE | F::MASKED_WORDS | F::GATHER | F::FMA;
        Target::x86_64_v2().with_name("x86-64-v3").with_registers(16, 256).with_features(features, true)
    }

    /// AVX-512's instructions on 256-bit registers.
    pub(crate) fn x86_64_v4_256() -> Target {
        Target::x86_64_v3()
            .with_name("x86-64-v4")
            .with_registers(32, 256)
            .with_features(Features::all(), true)
            .with_timing(Class::MaskedStore, Timing::new(2.0, Unit::Store, 1.5, 1.0))
            .with_timing(Class::GatherLane, Timing::new(1.0, Unit::Load, 0.7, 22.0))
    }

    pub(crate) fn x86_64_v4() -> Target {
        Target::x86_64_v4_256()
            .with_registers(32, 512)
            .with_timing(Class::VectorAlu, Timing::new(1.0, Unit::Vector, 0.5, 1.0))
            .with_timing(Class::VectorMultiply, Timing::new(2.0, Unit::Vector, 1.0, 6.0))
            .with_timing(Class::FloatAdd, Timing::new(1.0, Unit::Vector, 0.6, 4.0))
            .with_timing(Class::FloatMultiply, Timing::new(1.0, Unit::Vector, 0.6, 4.0))
            .with_timing(Class::FloatDivide, Timing::new(1.0, Unit::Divider, 8.0, 16.0))
    }

    pub(crate) fn neon() -> Target {
        let features = Features::BLEND | Features::LANE_SHIFT | Features::FMA | Features::READ_AHEAD;
        Target { name: "neon", family: Family::Neon, registers: 32, features, ..Target::generic() }
            .with_timing(Class::VectorAlu, Timing::new(1.0, Unit::Vector, 0.35, 2.0))
            .with_timing(Class::CrossShuffle, Timing::new(1.0, Unit::Shuffle, 0.5, 2.0))
    }
}
