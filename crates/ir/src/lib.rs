//! LLVM IR for lanefold: types, functions, builder, parser, printer, verifier, CFG and dominators.
//!
//! What is not understood is carried through as source text, and a function that nothing changed prints
//! byte for byte.

#[macro_use]
mod keywords;

mod builder;
mod builtin;
mod carried;
mod cfg;
mod constant;
mod flags;
mod function;
mod initializer;
mod inst;
mod int;
mod intrinsic;
mod layout;
mod metadata;
mod module;
mod parse;
mod print;
mod syntax;
mod tables;
mod type_table;
mod types;
mod verify;

pub mod limits;

pub use builder::{Builder, Position};
pub use carried::Attributes;
pub use cfg::{Cfg, Dominators};
pub use constant::{Constant, Text};
pub use function::{Arg, Block, Const, Function, Global, Inst, Param, Value};
pub use inst::{
    Access, BinaryOp, CastOp, Effects, Flags, FloatPredicate, Gep, GepStep, InstData, IntPredicate, Op,
    Opaque,
};
pub use int::Int;
pub use intrinsic::{Intrinsic, Reduce};
pub use metadata::{LoopHints, Meta, MetaId, Scope, SourceLocation};
pub use module::{FunctionId, GlobalData, Module};
pub use syntax::ParseError;
pub use tables::{Order, Uses};
pub use types::{CarriedType, Scalar, Type};
pub use verify::VerifyError;
