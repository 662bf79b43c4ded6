//! LLVM IR for lanefold: types, functions, builder, parser, printer, verifier, CFG and dominators.
//!
//! What is not understood is carried through as source text, and a function that nothing changed prints
//! byte for byte. To change a function, edit a clone and put it back:
//!
//! ```
//! use lanefold_ir::{BinaryOp, Module, Op};
//!
//! let mut module = Module::parse("define i8 @f(i8 %x) { %y = add i8 %x, 1  ret i8 %y }")?;
//! for id in module.functions() {
//!     let mut function = module[id].clone();
//!     for inst in module[id].all_insts() {
//!         if function[inst].op == Op::Binary(BinaryOp::Add) {
//!             function[inst].op = Op::Binary(BinaryOp::Sub);
//!         }
//!     }
//!     module.verify(&function)?;
//!     module.replace_function(id, function);
//! }
//! assert_eq!(module.print(), b"define i8 @f(i8 %x) {\n  %y = sub i8 %x, 1\n  ret i8 %y\n}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[macro_use]
mod keywords;

mod aggregate;
mod builder;
mod builtin;
mod carried;
mod cfg;
mod constant;
mod contract;
mod deprecated;
mod flags;
mod fold;
mod function;
mod ids;
mod initializer;
mod inst;
mod int;
mod intrinsic;
mod layout;
mod metadata;
mod module;
mod param;
mod parse;
mod partition;
mod print;
mod read_ahead;
mod short_float;
mod store;
mod syntax;
mod tables;
mod type_table;
mod types;
mod variant;
mod verify;

pub mod limits;

pub use aggregate::AggregateOp;
pub use builder::{Builder, Position};
pub use carried::Attributes;
pub use cfg::{Cfg, Dominators};
pub use constant::{Constant, Text};
pub use contract::{Contract, MemoryUse, Promise};
#[doc(hidden)]
#[allow(deprecated)]
pub use deprecated::inline;
#[allow(deprecated)]
pub use deprecated::{Draft, Printout, Threads};
pub use function::Function;
pub use ids::{Arg, Block, Const, Global, Inst, Value};
pub use inst::{
    Access, BinaryOp, CastOp, Effects, Flags, FloatPredicate, Gep, GepStep, InstData, IntPredicate, Op,
    Opaque,
};
pub use int::Int;
pub use intrinsic::{Intrinsic, Reduce};
pub use metadata::{LoopHints, Meta, MetaId, Scope, SourceLocation};
pub use module::{FunctionId, GlobalData, Module};
pub use param::Param;
pub use partition::Partition;
pub use syntax::ParseError;
pub use tables::{Order, Uses};
pub use types::{CarriedType, Scalar, Type};
pub use variant::{Variant, VariantMask, VariantParam, c_name};
pub use verify::VerifyError;
