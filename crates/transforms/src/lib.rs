//! IR-to-IR passes around the lanefold vectorizer.
//!
//! Each pass edits one function in place and returns whether it changed it. Given a function that verifies, it
//! leaves one that verifies and refines the old.

mod accesses;
mod canonicalize;
mod carry;
mod dag;
mod dead;
mod distribute;
mod edges;
mod edit;
mod expand;
mod forward;
mod interchange;
mod narrow_index;
mod rematerialize;
mod rotate;
mod sink;
mod speculate;
mod strips;

pub use canonicalize::{CanonicalizeError, canonicalize_loop, canonicalize_loops, canonicalize_loops_at};
pub use carry::{carry_loads, carry_loads_in};
pub use distribute::{DistributeError, distribute, distributed};
pub use forward::{forward_stores, forward_stores_in};
pub use interchange::{InterchangeError, interchange, may_profit_from_interchange};
pub use narrow_index::version_narrow_indices;
pub use rematerialize::rematerialize;
pub use rotate::rotate_narrowings;
pub use sink::sink_operands;
pub use speculate::{speculate_phis, speculate_recurrence_phis};
