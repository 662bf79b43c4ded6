//! Loads and stores as one access each: wide, uniform, gathered or scattered, or once after the loop.
//!
//! ```text
//! %x = load a[i]        =>    <%x> = load <VF> a[i]
//! %x = load a[n - i]    =>    <%x> = reverse (load <VF> a[n - i - VF + 1])
//! %x = load a[%k]       =>    <%x> = gather a + <%k>
//! ```

use lanefold_analysis::MemoryAccess;
use lanefold_ir::{Access, Op, Type};

use super::replicate_region::replicate_access;
use super::search::is_ahead;
use crate::expand::Line;
use crate::outline::{AccessRecipe, OutlineRecipe};
use crate::{Emitter, LoopBuilder, Needs, Pace, RecipeId, RecipeKind, Role, Site};

/// A store this many vectors back has reached the cache.
const STORE_QUEUE_VECTORS: u64 = 8;

pub(super) fn is_wide(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    recipe.access.is_consecutive() && !site.is_masked(recipe.mask) && !is_ahead(recipe, site)
}

pub(super) fn wide(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    if !recipe.is_store() && builder.is_address_lane(recipe.value) {
        replicate_access(recipe, builder);
        return Needs::default();
    }
    let stored = recipe.stored(builder);
    let address = recipe.lowest_address(builder);
    let ty = recipe.vector_type(builder);
    if let Some(stored) = stored {
        let stored = recipe.in_memory_order(&mut builder.emit(), stored);
        builder.emit_as(recipe.role()).op(Op::Store(recipe.lane_alignment()), Type::Void, &[stored, address]);
        return Needs::default();
    }
    let loaded = builder.emit_as(recipe.role()).op(Op::Load(recipe.lane_alignment()), ty, &[address]);
    recipe.define_loaded(builder, loaded)
}

/// The first lane is never past the end, so a load needs no mask for that.
pub(super) fn is_uniform(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    let is_masked = if recipe.is_store() { site.is_masked(recipe.mask) } else { recipe.mask.is_some() };
    recipe.access.stride == Some(0) && !is_masked
}

/// One scalar access. Of the lanes of a store, the last one wins.
pub(super) fn uniform(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let stored = recipe.stored(builder);
    let address = recipe.uniform_address(builder);
    let plain = Access::aligned(recipe.access.align);
    if let Some(stored) = stored {
        let last = builder.emit().last_lane(stored);
        builder.emit_as(Role::Instruction).op(Op::Store(plain), Type::Void, &[last, address]);
    } else {
        let loaded = builder.emit_as(Role::Instruction).op(Op::Load(plain), recipe.access.ty, &[address]);
        builder.define(recipe.value, loaded);
    }
    Needs::default()
}

/// After the lane that leaves a search, a mask may be poison.
pub(super) fn is_guarded_uniform(recipe: &AccessRecipe, site: &Site<'_>) -> bool {
    recipe.access.stride == Some(0)
        && !recipe.is_store()
        && recipe.mask.is_some()
        && recipe.formula().is_some()
        && !site.outline.has_search()
}

/// One scalar load for all lanes. It reads a scratch slot if none is active.
pub(super) fn uniform_if_any(recipe: &AccessRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let mask = builder.mask(recipe.mask).expect("the load has a mask");
    let address = recipe.uniform_address(builder);
    let MemoryAccess { ty, align, .. } = recipe.access;
    let emit = &mut builder.emit();
    let scratch = emit.emit(RecipeKind::Scratch(ty, align), Type::PTR, &[]);
    let any = emit.any(mask);
    let address = emit.select(any, address, scratch);
    let mut loaded = emit.op(Op::Load(Access::aligned(align)), ty, &[address]);
    // A part that lies past the end reads the slot, so the last value has to be picked by its lane.
    if builder.site.pace == Pace::Folded && builder.uf > 1 {
        loaded = builder.spread(loaded);
    }
    builder.define(recipe.value, loaded);
    Needs::default()
}

pub(super) fn store_once(recipe: &AccessRecipe, _: &mut LoopBuilder<'_>) -> Needs {
    let store = recipe.clone();
    let after_loop = move |builder: &mut LoopBuilder<'_>, value| {
        let address = store.line(builder).start;
        let emit = &mut builder.emit_as(Role::Instruction);
        emit.origin = Some(store.origin);
        emit.op(Op::Store(Access::aligned(store.access.align)), Type::Void, &[value, address]);
    };
    Needs { last_values: vec![(recipe.value, Box::new(after_loop))], ..Needs::default() }
}

pub(super) fn can_gather(recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
    let Some(first) = recipe.accesses().first() else { return false };
    let access = &first.access;
    let is_scattered = !access.is_consecutive() && !is_uniform(first, site);
    is_scattered
        && !first.may_overreach()
        && access.is_regular
        && (4..=8).contains(&access.size)
        && site.vf > 2
}

pub(super) fn gather_scatter(recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let vf = builder.vf();
    for recipe in recipe.accesses() {
        builder.serve(recipe.origin);
        let mask = builder.mask(recipe.mask).unwrap_or_else(|| builder.emit().number(Type::I1.vector(vf), 1));
        let stored = recipe.stored(builder);
        let addresses = match recipe.address {
            Some(address) => builder.value(address),
            None => {
                let line = recipe.line(builder);
                builder.induction(line)
            }
        };
        let addresses = builder.spread(addresses);
        let plain = Access::aligned(recipe.access.align);
        let ty = recipe.vector_type(builder);
        let emit = &mut builder.emit_as(recipe.role());
        if let Some(stored) = stored {
            emit.op(Op::Scatter(plain), Type::Void, &[stored, addresses, mask]);
        } else {
            let idle = emit.poison(ty);
            let loaded = emit.op(Op::Gather(plain), ty, &[addresses, mask, idle]);
            builder.define(recipe.value, loaded);
        }
    }
    Needs::default()
}

/// What the strategies for memory share.
impl AccessRecipe {
    pub(super) fn role(&self) -> Role {
        // An instruction's metadata says nothing of what lies outside its object.
        if self.may_overreach() {
            return Role::Emit;
        }
        if self.access.is_stable { Role::StableLoad } else { Role::Instruction }
    }

    pub(super) fn vector_type(&self, builder: &LoopBuilder<'_>) -> Type {
        self.access.ty.vector(builder.vf())
    }

    /// What holds for every lane's address, though only some lanes may run.
    pub(super) fn lane_alignment(&self) -> Access {
        self.aligned(self.access.align.min(self.access.size))
    }

    /// Only a volatile load through a [hidden](Self::line) address may reach outside its object.
    pub(super) fn aligned(&self, align: u32) -> Access {
        if self.may_overreach() { Access::aligned(align).volatile() } else { Access::aligned(align) }
    }

    pub(super) fn is_reversed(&self) -> bool {
        self.access.stride < Some(0)
    }

    /// The vector that it stores, if it is a store.
    pub(super) fn stored(&self, builder: &mut LoopBuilder<'_>) -> Option<RecipeId> {
        self.is_store().then(|| builder.vector(self.value))
    }

    pub(super) fn line(&self, builder: &mut LoopBuilder<'_>) -> Line {
        let mut line = builder.line(self.formula().expect("an access has a formula or an address"));
        if self.may_overreach() {
            line.start = builder.before().op(Op::HideAddress, Type::PTR, &[line.start]);
        }
        builder.moved(line, self.access.inner_steps())
    }

    fn uniform_address(&self, builder: &mut LoopBuilder<'_>) -> RecipeId {
        let address = match self.address {
            Some(address) => builder.value(address),
            None => self.line(builder).start,
        };
        builder.emit().lane(address, 0)
    }

    /// The lowest address that the lanes of this vector touch.
    pub(super) fn lowest_address(&self, builder: &mut LoopBuilder<'_>) -> RecipeId {
        let line = self.line(builder);
        let LoopBuilder { iteration, site: Site { vf, .. }, .. } = *builder;
        self.lowest_at(builder.emit(), line, iteration, vf)
    }

    /// The same for any line, when the first of `vf` lanes is at `iteration`.
    pub(super) fn lowest_at(&self, emit: Emitter<'_>, line: Line, iteration: RecipeId, vf: u32) -> RecipeId {
        let stride = self.access.stride.expect("only an access with a known stride is wide");
        let emit = &mut emit.with_role(Role::VectorPointer);
        let back = emit.number(emit.ty(line.step), stride.min(0) * i128::from(vf - 1));
        let start = emit.advance(line.start, back);
        Line { start, ..line }.at(emit, iteration)
    }

    /// Turns lanes from the order of their iterations into that of their addresses, or back.
    pub(super) fn in_memory_order(&self, emit: &mut Emitter<'_>, lanes: RecipeId) -> RecipeId {
        if self.is_reversed() { emit.reverse(lanes) } else { lanes }
    }

    /// Ends a consecutive load. It waits if it straddles vectors that are still on their way to the cache.
    pub(super) fn define_loaded(&self, builder: &mut LoopBuilder<'_>, loaded: RecipeId) -> Needs {
        let lanes = self.in_memory_order(&mut builder.emit(), loaded);
        builder.define(self.value, lanes);
        // The dependence that limits the width is on a cycle.
        let limit = builder.outline().analysis.max_width();
        let round_trip = self.distances.contains(&limit.into()).then_some(limit);
        builder.emit().plan.round_trips.extend(round_trip.map(|_| loaded));
        Needs { stalls: self.stalls(&builder.site()).into(), round_trip, ..Needs::default() }
    }

    /// Whether a load's vector lies across two that were stored a short while ago, or on one that had a mask.
    pub(super) fn stalls(&self, site: &Site<'_>) -> bool {
        let vf = u64::from(site.vf);
        site.outline.waiting.contains(self.value)
            || self
                .distances
                .iter()
                .any(|&distance| !distance.is_multiple_of(vf) && distance < STORE_QUEUE_VECTORS * vf)
    }
}
