//! The shape of a vector loop: its lanes, its unrolled parts and its tail.

use std::fmt;
use std::str::FromStr;

use lanefold_analysis::MAX_WIDTH;

/// A shape that cannot be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// A bad vectorization factor.
    #[error("VF must be a power of two from 1 to {}", Vf::MAX)]
    Vf,
    /// A bad unroll factor.
    #[error("UF must be from 1 to {}", Uf::MAX)]
    Uf,
    /// Two factors that are too large together.
    #[error("VF×UF must be at most {MAX_WIDTH}")]
    Width,
    /// A bad name for a tail.
    #[error("the tail must be `auto`, `epilogue` or `fold`")]
    Tail,
}

macro_rules! factor {
    ($(#[$doc:meta])* $name:ident, up to $max:literal, if $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            /// The least.
            pub const ONE: $name = $name(1);
            /// The greatest.
            pub const MAX: $name = $name($max);

            /// The factor, if it is valid.
            pub fn new(factor: u32) -> Result<$name, ShapeError> {
                ((1..=$max).contains(&factor) && $is_valid(factor)).then_some($name(factor)).ok_or(ShapeError::$name)
            }

            /// The factor as a number.
            pub fn get(self) -> u32 {
                self.0
            }
        }

        impl FromStr for $name {
            type Err = ShapeError;
            fn from_str(text: &str) -> Result<$name, ShapeError> {
                $name::new(text.parse().map_err(|_| ShapeError::$name)?)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

factor! {
    /// The vectorization factor: the lanes in a vector.
    Vf, up to 128, if u32::is_power_of_two
}

impl Vf {
    /// A few lanes that are no power of two, as for the three channels of a pixel.
    pub(crate) fn odd(lanes: u32) -> Option<Vf> {
        (lanes < 8 && !lanes.is_power_of_two()).then_some(Vf(lanes))
    }
}

factor! {
    /// The unroll factor: the vectors in one pass of the loop.
    Uf, up to 64, if |_| true
}

/// What happens to the iterations that do not fill a whole pass of the vector loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tail {
    /// Whichever is cheaper. Functions that are optimized for size fold.
    #[default]
    Auto,
    /// They run in narrower loops, the last of which is the scalar one.
    Epilogue,
    /// They run in the vector loop, under a mask. A loop with several exits falls back to an epilogue.
    Fold,
}

const TAILS: [(Tail, &str); 3] = [(Tail::Auto, "auto"), (Tail::Epilogue, "epilogue"), (Tail::Fold, "fold")];

impl FromStr for Tail {
    type Err = ShapeError;
    fn from_str(text: &str) -> Result<Tail, ShapeError> {
        TAILS.into_iter().find_map(|(tail, name)| (name == text).then_some(tail)).ok_or(ShapeError::Tail)
    }
}

impl fmt::Display for Tail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TAILS[*self as usize].1)
    }
}

/// Which plan to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlanOptions {
    pub(crate) vf: Vf,
    pub(crate) uf: Uf,
    pub(crate) folds_tail: bool,
    pub(crate) has_epilogues: bool,
    pub(crate) replicates_predicated: bool,
    pub(crate) reduces_in_loop: bool,
}

impl PlanOptions {
    /// One vector loop of this shape, followed by the scalar loop.
    pub fn new(vf: Vf, uf: Uf) -> PlanOptions {
        PlanOptions {
            vf,
            uf,
            folds_tail: false,
            has_epilogues: false,
            replicates_predicated: false,
            reduces_in_loop: false,
        }
    }

    /// Whether the last pass runs under a mask. It is ignored unless [`Traits::can_fold_tail`](crate::Traits::can_fold_tail).
    pub fn fold_tail(self, folds_tail: bool) -> PlanOptions {
        PlanOptions { folds_tail, ..self }
    }

    /// Whether narrower vector loops take what the main one leaves.
    pub fn vector_epilogues(self, has_epilogues: bool) -> PlanOptions {
        PlanOptions { has_epilogues, ..self }
    }

    /// Whether the strategy `replicate-region` is preferred, to masked intrinsics and safe divisors.
    pub fn replicate_predicated(self, replicates_predicated: bool) -> PlanOptions {
        PlanOptions { replicates_predicated, ..self }
    }

    /// Whether the strategy `reduce-in-loop` is preferred, which folds each vector of a reduction into a scalar.
    pub fn reduce_in_loop(self, reduces_in_loop: bool) -> PlanOptions {
        PlanOptions { reduces_in_loop, ..self }
    }
}
