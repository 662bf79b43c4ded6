//! Proptest strategies for LLVM IR functions, to test a transform with.
//!
//! A sample is grown from a short list of genes, each a row of dice that one family of code reads to make
//! its choices. Any dice give a valid function, and a zero is always the plainest choice, so a failure
//! shrinks by dropping genes and zeroing dice. The function is `@f`, its trip count is `%n`, and its
//! signature has only integers, floats and pointers.
//!
//! ```
//! use lanefold_check::generate::{self, Features};
//! use proptest::prelude::*;
//!
//! proptest!(|(sample in generate::loops(Features::RECURRENCES | Features::BRANCHES))| {
//!     prop_assert!(sample.module()?.find_function(b"f").is_some());
//! });
//! ```

mod arithmetic;
mod body;
mod calls;
mod composed;
mod control;
mod counter;
mod features;
mod fields;
mod filter;
mod flow;
mod genome;
mod level;
mod like;
mod linear;
mod loops;
mod matrix;
mod memory;
mod nest;
mod pixels;
mod product;
mod ranges;
mod rare;
mod recurrence;
mod reduction;
mod rows;
mod sample;
mod selection;
mod small_blocks;
mod tables;
#[cfg(test)]
mod tests;
mod value;
mod vector;
mod widening;
mod wiring;
mod writer;

use proptest::strategy::Strategy;

pub use features::Features;
use genome::Samples;
pub use sample::Sample;

/// Functions of one loop or one nest, which may or may not be legal to vectorize.
pub fn loops(features: Features) -> impl Strategy<Value = Sample> + Clone {
    Samples { render: loops::render, features, genes: &[1, 1, 1, 2, 2, 2, 2, 3, 3, 4] }
}

/// Loops that are legal to vectorize at VF 4 and UF 1, so that a vectorizer that refuses everything fails.
///
/// These are the [`loops`] that use only the [`Features::LEGAL`] part of `features`. Leave out the families,
/// such as [`Features::SCANS`], that the vectorizer under test is not meant to know.
pub fn legal_loops(features: Features) -> impl Strategy<Value = Sample> + Clone {
    loops(features & Features::LEGAL)
}

/// Functions for scalar passes: branches, switches, phis of constants, critical edges, loops that are not
/// canonical, and vector operands defined in one block and used in another.
///
/// The switches that name a cycle of a loop, such as [`Features::SCANS`], have no effect here.
pub fn functions(features: Features) -> impl Strategy<Value = Sample> + Clone {
    Samples { render: flow::render, features, genes: &[1, 2, 2, 3, 3, 4] }
}

/// Single-block loops, small enough for a brute-force search over orders.
///
/// Besides the counter `%i`, the block `%loop` has one to three `i32` phis `%r0`, `%r1`, `%r2`, and one to
/// seven pure instructions or loads `%v0`, `%v1`, ..., wired at random, with or without cycles. A load `%vK`
/// comes with an address `%pK` that depends on `%i` alone. The loop stores nothing.
pub fn recurrence_bodies() -> impl Strategy<Value = Sample> + Clone {
    Samples { render: wiring::render, features: Features::empty(), genes: &[2, 3, 4, 5, 6, 7] }
}
