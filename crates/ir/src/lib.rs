//! LLVM IR for lanefold: types, functions, builder, parser, printer, verifier, CFG and dominators.
//!
//! What is not understood is carried through as source text, and a function that nothing changed prints
//! byte for byte.

#[macro_use]
mod keywords;

mod builder;
mod constant;
mod function;
mod inst;
mod int;
mod intrinsic;
mod types;

pub use builder::{Builder, Position};
pub use constant::{Constant, Text};
pub use function::{Arg, Block, Const, Function, Global, Inst, Param, Value};
pub use inst::{
    Access, BinaryOp, CastOp, Effects, Flags, FloatPredicate, Gep, GepStep, InstData, IntPredicate, Meta, Op,
    Opaque,
};
pub use int::Int;
pub use intrinsic::{Intrinsic, Reduce};
pub use types::{CarriedType, Scalar, Type};
