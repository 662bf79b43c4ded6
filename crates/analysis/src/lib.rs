//! Loop analyses for lanefold: evolution, aliasing, dependences and recurrences.

mod alias;
mod evolution;
mod expr;
mod loops;
mod nest;
mod trip_count;

pub use alias::{AliasClass, Aliasing};
pub use evolution::{Affine, Evolution, NoWrap};
pub use expr::{Expr, Exprs, Node};
pub use loops::{FunctionInfo, Loop, LoopForest};
pub use nest::{Nest, NestError, NestInduction, Piece, PieceEnd};
pub use trip_count::ExitCount;
