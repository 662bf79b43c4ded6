//! Loop analyses for lanefold: evolution, aliasing, dependences and recurrences. They only read the IR.
//!
//! [`LoopAnalysis`] puts them together, and says whether a loop may be vectorized.

mod alias;
mod assumption;
mod blockers;
mod body;
mod cycle;
mod deprecated;
mod evolution;
mod expr;
mod frequency;
mod graph;
mod interval;
mod iterations;
mod legality;
mod levels;
mod loops;
mod memory;
mod recurrence;
mod refusal;
mod scope;
mod strides;
mod trip_count;

pub use alias::{AliasClass, Aliasing};
pub use assumption::{Assumption, Claim, MAX_CHECKS};
pub use blockers::blockers;
pub use body::{Body, BodyNode, InnerLoop, NodeId, Operand, Origin, Variance};
pub use cycle::{Counter, Cycle, CycleKind, Extremum, IdiomMatch, Linear, Maps, Operator, Wrap};
pub use deprecated::{Nest, NestError, NestInduction, Piece, PieceEnd};
pub use evolution::{Affine, Evolution, NoWrap, conjuncts};
pub use expr::{Expr, Exprs, Node};
pub use frequency::Frequencies;
pub use graph::{Dependence, DependenceGraph, DependenceKind, MAX_WIDTH};
pub use interval::Interval;
pub use iterations::Iterations;
pub use legality::{Frame, LoopAnalysis, Permissions};
pub use levels::{InnerLoopId, likely_inner_trip_count};
pub use loops::{FunctionInfo, Loop, LoopForest};
pub use memory::{
    Address, ExclusiveStores, InterleaveGroup, Listing, MAX_LISTED, MemoryAccess, Packed, Speculation, Table,
};
pub use recurrence::{PhiClass, Recurrence};
pub use refusal::Refusal;
pub use scope::is_small_nest;
pub use trip_count::ExitCount;

fn set_of<K: cranelift_entity::EntityRef>(
    keys: impl IntoIterator<Item = K>,
) -> cranelift_entity::EntitySet<K> {
    let mut set = cranelift_entity::EntitySet::new();
    set.extend(keys);
    set
}
