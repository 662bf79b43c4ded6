//! From a loop's analysis to a finished vectorization plan.
//!
//! ```text
//! analysis -> outline -> planner -> expansion -> passes -> finished plan
//!             what the   which      the code of  narrowing,
//!             loop does  strategy   each recipe  unrolling...
//! ```
//!
//! A plan holds all that is emitted for its loop, from the runtime checks to the scalar loop's resume values, so lowering
//! makes no decision. Planning never touches the IR.

mod cost;
mod dump;
mod emit;
mod expand;
mod fold;
pub mod outline;
mod passes;
mod plan;
mod planner;
mod recipe;
mod shape;
mod strategies;
mod strategy;
mod traits;
mod verify;

pub use cost::{CostModel, CostParts, TableCostModel};
pub use dump::Dump;
pub use emit::Emitter;
pub use expand::{LoopBuilder, Needs};
pub use passes::{PASSES, Pass, pass_names};
pub use plan::{LoopRegion, Pace, Plan, Users, VpBlock};
pub use planner::{Choices, PlanError, Planner};
pub use recipe::{PhiKind, Recipe, RecipeId, RecipeKind, Role};
pub use shape::{PlanOptions, ShapeError, Tail, Uf, Vf};
pub use strategies::strategy_names;
pub use strategy::{Idiom, Prerequisite, Site, Strategy};
pub use traits::Traits;
pub use verify::InvalidPlan;
