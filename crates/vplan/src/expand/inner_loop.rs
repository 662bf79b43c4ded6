//! Builds the inner loops of a vector loop.
//!
//! Where a strategy works on tiles, a loop that runs a tile's worth of iterations at once goes first, and the plain loop
//! takes what that leaves:
//!
//! ```text
//! while %live: body    =>    while %j != count & -T:  body; body; ...; body
//!                            while %live:             body
//! ```

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use itertools::Itertools;
use lanefold_analysis::{Expr, InnerLoopId, NodeId};
use lanefold_ir::{BinaryOp, IntPredicate, Type};
use rustc_hash::FxHashMap;

use super::LoopBuilder;
use crate::outline::{InnerLoopRecipe, InnerPhi, OutlineId, ValueId};
use crate::{Emitter, Recipe, RecipeId, RecipeKind, Role, Strategy};

/// The inner loops around the recipe that is being expanded.
#[derive(Default)]
pub(crate) struct InnerLoops {
    open: Vec<OpenLoop>,
    /// What a loop over tiles hands to the plain loop after it.
    handed_on: Option<Carried>,
    pub(crate) tile: Option<Tile>,
}

/// The iterations that run at once.
pub(crate) struct Tile {
    pub(crate) steps: u32,
    /// The one that is being expanded.
    pub(crate) step: u32,
    /// The vector of each step, for each access that works on the tile as a whole.
    pub(crate) columns: FxHashMap<NodeId, Vec<RecipeId>>,
}

/// The number of iterations done, and a value for each phi of the recipe.
#[derive(Clone)]
struct Carried {
    counter: RecipeId,
    values: Vec<RecipeId>,
}

struct OpenLoop {
    recipe: InnerLoopRecipe,
    phis: Carried,
    /// The counter, unless the iteration is a later step of a tile.
    iteration: RecipeId,
    /// What can be read after the loop.
    outside: SecondaryMap<ValueId, PackedOption<RecipeId>>,
}

impl LoopBuilder<'_> {
    /// The number of the current iteration of a loop, if it is open.
    pub(crate) fn inner_iteration(&self, id: InnerLoopId) -> Option<RecipeId> {
        self.inner.open.iter().find(|open| open.recipe.id == id).map(|open| open.iteration)
    }

    /// Opens a loop that runs while any lane is live.
    pub(crate) fn begin_loop(&mut self, recipe: &InnerLoopRecipe) {
        let likely = self.outline().analysis.body()[recipe.id].likely_trip_count;
        let counted = self.counted_backedges(recipe);
        let trip_count = match self.inner.tile.take() {
            Some(tile) if self.is_count_constant(recipe) => likely % tile.steps,
            Some(tile) => tile.steps / 2,
            None if recipe.live().is_uniform || counted.is_some() => likely,
            // It waits for its slowest lane, which with skewed trip counts runs about 1 + ln VF times as long as the mean.
            // One more is for the scalar code, whose short loops overlap each other.
            None => (likely as f32 * (2.0 + (self.vf() as f32).ln())) as u32,
        };
        let starts = self.inner.handed_on.take().unwrap_or_else(|| self.starts(recipe));
        let any = |emit: &mut Emitter<'_>, live| if recipe.live().is_uniform { live } else { emit.any(live) };
        let goes_on = if let Some(backedges) = counted {
            let backedges = self.outer.expand(self.outline(), backedges);
            let emit = &mut self.emit();
            let is_entered = any(emit, starts.values[0]);
            let count = emit.binary_by(BinaryOp::Add, backedges, 1);
            let end = emit.select(is_entered, count, starts.counter);
            let phis = self.open_loop(recipe, &starts, trip_count);
            self.emit().icmp(IntPredicate::Ne, phis.counter, end)
        } else {
            self.open_loop(recipe, &starts, trip_count);
            let live = self.value(recipe.live().phi.value);
            any(&mut self.emit(), live)
        };
        self.emit().emit(RecipeKind::While, Type::Void, &[goes_on]);
    }

    /// The backedges of a loop of fixed length whose own test would take a vector. The lanes that enter it stay live, and
    /// the counter ends it.
    fn counted_backedges(&self, recipe: &InnerLoopRecipe) -> Option<Expr> {
        let body = self.outline().analysis.body();
        let inner = &body[recipe.id];
        let &stays = body[inner.live].operands.last().expect("a phi has a backedge");
        inner.backedges.filter(|_| !body.is_uniform(stays))
    }

    /// Runs all the whole tiles of a uniform loop, whose count is known and whose `body` holds no other.
    pub(super) fn run_tiles(
        &mut self,
        recipe: &InnerLoopRecipe,
        body: &[(OutlineId, &dyn Strategy)],
        steps: u32,
    ) {
        let outline = self.outline();
        let inner = &outline.analysis.body()[recipe.id];
        let backedges = self.outer.expand(outline, inner.backedges.expect("only a counted loop has tiles"));
        let starts = self.starts(recipe);
        let emit = &mut self.emit();
        let count = emit.binary_by(BinaryOp::Add, backedges, 1);
        let whole = emit.binary_by(BinaryOp::And, count, -i128::from(steps));
        let end = emit.select(starts.values[0], whole, starts.counter);
        let phis = self.open_loop(recipe, &starts, inner.likely_trip_count / steps);
        let emit = &mut self.emit();
        let goes_on = emit.icmp(IntPredicate::Ne, phis.counter, end);
        emit.emit(RecipeKind::While, Type::Void, &[goes_on]);

        self.inner.tile = Some(Tile { steps, step: 0, columns: FxHashMap::default() });
        for step in 0..steps {
            if step > 0 {
                self.next_step(recipe);
            }
            for &(id, strategy) in body {
                self.serve(outline[id].origin());
                // Whatever a recipe needs from the vector loop, it says again in the plain loop.
                _ = strategy.expand(&outline[id], self);
            }
        }
        self.end_loop();
        self.inner.handed_on = Some(phis);
    }

    fn is_count_constant(&self, recipe: &InnerLoopRecipe) -> bool {
        let analysis = self.outline().analysis;
        analysis.body()[recipe.id].backedges.is_some_and(|count| analysis.exprs().as_int(count).is_some())
    }

    fn starts(&mut self, recipe: &InnerLoopRecipe) -> Carried {
        let mut values = recipe.phis.iter().map(|&it| self.shaped_for(it, it.phi.start)).collect_vec();
        let live = recipe.live();
        if !live.is_uniform {
            // A lane past the end might never leave.
            values[0] = self.mask(Some(live.phi.start)).expect("there is a mask");
        }
        let index = self.index();
        Carried { counter: self.emit().number(index, 0), values }
    }

    /// A value as a scalar for a uniform phi, and as a vector for any other.
    fn shaped_for(&mut self, phi: InnerPhi, value: ValueId) -> RecipeId {
        let value = self.value(value);
        if phi.is_uniform { self.emit().lane(value, 0) } else { self.spread(value) }
    }

    fn open_loop(&mut self, recipe: &InnerLoopRecipe, starts: &Carried, trip_count: u32) -> Carried {
        let outline = self.outline();
        self.serve(recipe.live().phi.origin);
        self.emit().emit(RecipeKind::BeginLoop(trip_count), Type::Void, &[]);
        let index = self.index();
        let counter = self.emit().emit(RecipeKind::InnerPhi, index, &[starts.counter]);
        let mut values = Vec::new();
        for (&InnerPhi { phi, .. }, &start) in recipe.phis.iter().zip_eq(&starts.values) {
            let name = outline.values[phi.value].inst;
            let role = if name.is_some() { Role::Instruction } else { Role::Emit };
            let plain = Recipe::new(RecipeKind::InnerPhi, self.ty(start), &[start]);
            let value = self.emit().insert(Recipe { role, origin: name.or(Some(phi.origin)), ..plain });
            self.define(phi.value, value);
            values.push(value);
        }
        let phis = Carried { counter, values };
        let outside = self.values.clone();
        self.inner.open.push(OpenLoop {
            recipe: recipe.clone(),
            phis: phis.clone(),
            iteration: counter,
            outside,
        });
        phis
    }

    /// What the innermost open loop carries into its next iteration.
    fn backedges(&mut self, recipe: &InnerLoopRecipe) -> Carried {
        let mut values = recipe.phis.iter().map(|&it| self.shaped_for(it, it.phi.backedge)).collect_vec();
        if self.counted_backedges(recipe).is_some() {
            values[0] = self.value(recipe.live().phi.value);
        }
        let done = self.inner.tile.as_ref().map_or(1, |tile| tile.step + 1);
        let counter = self.inner.open.last().expect("a loop is open").phis.counter;
        Carried { counter: self.emit().binary_by(BinaryOp::Add, counter, done.into()), values }
    }

    fn next_step(&mut self, recipe: &InnerLoopRecipe) {
        let next = self.backedges(recipe);
        for (it, value) in recipe.phis.iter().zip_eq(next.values) {
            self.define(it.phi.value, value);
        }
        self.inner.open.last_mut().expect("a loop is open").iteration = next.counter;
        self.inner.tile.as_mut().expect("a tile is open").step += 1;
    }

    /// Closes the innermost open loop.
    pub(crate) fn end_loop(&mut self) {
        let recipe = self.inner.open.last().expect("a loop is open").recipe.clone();
        self.serve(recipe.live().phi.origin);
        let next = self.backedges(&recipe);
        let OpenLoop { phis, outside, .. } = self.inner.open.pop().expect("a loop is open");
        self.values = outside;
        let emit = &mut self.emit();
        emit.set_backedge(phis.counter, next.counter);
        for (phi, value) in phis.values.into_iter().zip_eq(next.values) {
            emit.set_backedge(phi, value);
        }
        emit.emit(RecipeKind::EndLoop, Type::Void, &[]);
    }
}
