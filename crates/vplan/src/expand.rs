//! Expands an outline into a plan, with one strategy for each recipe.
//!
//! ```text
//! entry -> checks -> main loop -> narrower loops -> scalar.ph -> the scalar loop
//!                        \______________\_________> exit
//! ```
//!
//! Each loop is a *stage*. It takes the number of iterations done and the scalar value of every phi, and hands the
//! same on, so stages compose freely. Inductions are never handed on: each is a formula of that number.

mod address_lanes;
mod inner_loop;
mod look_back;
mod loop_builder;
mod needs;
mod plan_builder;
mod skeleton;
mod stage;

pub(crate) use look_back::can_look_back;
pub use loop_builder::LoopBuilder;
pub use needs::Needs;
pub(crate) use needs::{Carrier, Results};
pub(crate) use plan_builder::Line;
pub(crate) use skeleton::plan;
