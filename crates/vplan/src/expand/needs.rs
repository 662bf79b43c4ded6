//! What an expansion needs from the loop around it. A strategy returns this, and changes nothing outside its own code.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::outline::{ValueId, WidenPhi};
use crate::{Emitter, LoopBuilder, RecipeId, Role};

/// What an expansion needs from its loop. The default is nothing.
#[derive(Default)]
#[must_use]
pub struct Needs {
    pub(crate) carriers: Vec<Carrier>,
    /// Whether its cycle has a true value in every lane, even if the loop reads none.
    pub(crate) has_lanes: bool,
    /// Header phis, each with a backedge value that the body may give only later.
    pub(crate) backedges: Vec<(RecipeId, ValueId)>,
    /// The most passes before an accumulator could overflow. The loop then empties it, and starts again.
    pub(crate) max_passes: Option<u128>,
    /// A mask. If any lane is set, the scalar loop takes over from this vector's first iteration.
    pub(crate) leaves_if: Option<RecipeId>,
    /// Vectors. If any lane is negative after the loop, the scalar loop does all of its iterations again.
    pub(crate) restarts_if: Vec<RecipeId>,
    /// Work after the loop, on what a value was in the last iteration.
    pub(crate) last_values: Vec<(ValueId, AfterLoop)>,
    /// The loads that have to wait for a recent store to reach the cache.
    pub(crate) stalls: u32,
    /// The iterations after which a value that is stored comes back through a load to feed itself.
    pub(crate) round_trip: Option<u32>,
}

type AfterLoop = Box<dyn Fn(&mut LoopBuilder<'_>, RecipeId)>;
type Read = Box<dyn Fn(&mut LoopBuilder<'_>, &[RecipeId], &mut Results)>;

/// Header phis of the plan that stand for phis of the scalar loop.
pub(crate) struct Carrier {
    pub(crate) phis: Vec<RecipeId>,
    /// Given the values of `phis` where the loop is left, adds the scalar values to the results.
    pub(crate) read: Read,
    /// Whether it corrects the result of another, and so is read last.
    pub(crate) corrects: bool,
}

/// The scalar value of each phi where a vector loop is left.
pub(crate) struct Results {
    pub(crate) values: FxHashMap<ValueId, RecipeId>,
    /// At an early exit, the iterations that are done.
    pub(crate) done_early: Option<RecipeId>,
}

impl Carrier {
    pub(crate) fn new(
        phis: Vec<RecipeId>,
        read: impl Fn(&mut LoopBuilder<'_>, &[RecipeId], &mut Results) + 'static,
    ) -> Carrier {
        Carrier { phis, read: Box::new(read), corrects: false }
    }
}

impl From<Carrier> for Needs {
    fn from(carrier: Carrier) -> Needs {
        Needs { carriers: vec![carrier], ..Needs::default() }
    }
}

impl Needs {
    /// The need to have the scalar value of `phi` wherever the loop is left. `read` makes it from what `header_phis`
    /// hold there, which must be the iterations so far and no others: see [`LoopBuilder::counted_lanes`].
    pub fn result(
        phi: WidenPhi,
        header_phis: &[RecipeId],
        read: impl Fn(&mut Emitter<'_>, &[RecipeId]) -> RecipeId + 'static,
    ) -> Needs {
        Needs::from(Carrier::new(header_phis.to_vec(), move |builder, carried, results| {
            results.values.insert(phi.value, read(&mut builder.emit_as(Role::Result), carried));
        }))
    }

    /// The same, for a header phi whose last lane is the scalar value.
    pub(crate) fn last_lane(phi: WidenPhi, header_phi: RecipeId) -> Needs {
        let carrier = Carrier::new(vec![header_phi], move |builder, carried, results| {
            results.values.insert(phi.value, builder.emit().last_lane(carried[0]));
        });
        Needs { has_lanes: true, ..Needs::from(carrier) }
    }

    /// Both needs.
    pub fn and(mut self, other: Needs) -> Needs {
        assert!(self.leaves_if.is_none() || other.leaves_if.is_none(), "a recipe has one exit at most");
        self.carriers.extend(other.carriers);
        self.has_lanes |= other.has_lanes;
        self.backedges.extend(other.backedges);
        self.max_passes = self.max_passes.into_iter().chain(other.max_passes).min();
        self.leaves_if = self.leaves_if.or(other.leaves_if);
        self.restarts_if.extend(other.restarts_if);
        self.last_values.extend(other.last_values);
        self.stalls += other.stalls;
        self.round_trip = self.round_trip.or(other.round_trip);
        self
    }
}

impl fmt::Debug for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Needs").field("max_passes", &self.max_passes).finish_non_exhaustive()
    }
}
