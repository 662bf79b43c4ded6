//! The levels of each instruction set. They say what a target has, and leave its timings to [`Target::tuned_for`].

use crate::{Class, Family, Features, Lanes, Target, Timing};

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
            issue_width: 1.0,
            features: Features::empty(),
            library: None,
            timings: std::array::from_fn(|class| Timing::new(0.0, Class::ALL[class].unit(), 0.0, 0.0)),
            narrow: None,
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
        Target::x86_64_v3().with_name("x86-64-v4").with_registers(32, 256).with_features(
            Features::all()
                - Features::BFLOAT
                - Features::BYTE_DOT
                - Features::COMPRESS_BYTES
                - Features::PERMUTE_BYTES,
            true,
        )
    }

    pub(crate) fn x86_64_v4() -> Target {
        Target::x86_64_v4_256().with_registers(32, 512)
    }

    pub(crate) fn neon() -> Target {
        let features = Features::BLEND | Features::LANE_SHIFT | Features::FMA | Features::READ_AHEAD;
        Target { name: "neon", family: Family::Neon, registers: 32, features, ..Target::generic() }
    }
}
