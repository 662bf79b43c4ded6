//! Vectorization plans: recipes, their construction from a loop's analysis, passes, the cost model and dumps.
//!
//! A plan holds everything that will be emitted, from the runtime checks to the scalar loop's resume values, so a
//! dump tells the whole truth and lowering makes no decision. Planning never touches the IR.

mod build;
mod cost;
mod dump;
mod emit;
mod fold;
mod passes;
mod plan;
mod recipe;
mod shape;
mod verify;

pub use build::{PlanError, PlanOptions, Traits};
pub use cost::{CostModel, TableCostModel};
pub use dump::Dump;
pub use emit::Emitter;
pub use passes::{PASSES, Pass, pass_names};
pub use plan::{LoopRegion, Pace, Plan, Users, VpBlock};
pub use recipe::{PhiKind, Recipe, RecipeId, RecipeKind, Role};
pub use shape::{ShapeError, Tail, Uf, Vf};
pub use verify::InvalidPlan;
