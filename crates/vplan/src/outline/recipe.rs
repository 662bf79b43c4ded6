//! The recipes of an outline, and the values that each reads and gives.

use itertools::Itertools;
use lanefold_analysis::{Affine, InnerLoopId, Listing, MemoryAccess, Speculation};
use lanefold_ir::{Flags, Inst, Op, Type};
use smallvec::SmallVec;

use super::{
    ComposedRecipe, CounterRecipe, CycleRecipe, ExtremumRecipe, FoldRecipe, Follower, IdiomRecipe, LastStep,
    LinearRecipe, SumOfSumsRecipe, ValueId,
};
use crate::Role;

/// One thing that a loop does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum OutlineRecipe {
    /// An operation that has a vector form.
    Widen(OpRecipe),
    /// An operation that has none. It runs once for each lane, in a replicate region if it has a mask.
    Replicate(OpRecipe),
    /// A call of a function without side effects.
    Call(OpRecipe),
    /// The phi of a first-order recurrence. It holds its backedge value's previous vector.
    WidenPhi(WidenPhi),
    /// The fix-up of a first-order recurrence, which gives each iteration the value of the one before.
    Splice(SpliceRecipe),
    /// A load or a store.
    Access(AccessRecipe),
    /// Loads, or stores, of neighbouring fields of the records in an array.
    Interleave(InterleaveRecipe),
    /// Stores of which an iteration runs one at most.
    ExclusiveStores(ExclusiveRecipe),
    /// The lanes that a load takes from a store that has moved below it.
    Forward(ForwardRecipe),
    /// A store to an invariant address, which only the last iteration need do.
    FinalStore(AccessRecipe),
    /// A store of the active lanes to consecutive elements, as in a filter.
    Compress(CompressRecipe),
    /// A load of consecutive elements into the active lanes.
    Expand(CompressRecipe),
    /// An exit that depends on data.
    Search(SearchRecipe),
    /// A fold of which only the last value is used.
    Reduction(FoldRecipe),
    /// A fold whose running value is used.
    Scan(FoldRecipe),
    /// A sum whose running value is only added to another sum.
    SumOfSums(SumOfSumsRecipe),
    /// `x = c ? v : x`, of which only the last value is used.
    FindLast(CycleRecipe),
    /// `x = c ? v : x`, whose running value is used.
    KeepLast(CycleRecipe),
    /// `x = a * x + b`.
    Linear(LinearRecipe),
    /// `x = f(x)`, for other maps that compose: linear ones of several phis, and clamped sums.
    Composed(ComposedRecipe),
    /// An induction that steps only in some iterations.
    Counter(CounterRecipe),
    /// A minimum or maximum, with the values that travel with it.
    Extremum(ExtremumRecipe),
    /// A float sum or product that must keep its order.
    Ordered(CycleRecipe),
    /// A cycle with no parallel form.
    Serial(CycleRecipe),
    /// A cycle that an [`Idiom`](crate::Idiom) has recognized.
    Idiom(IdiomRecipe),
    /// Opens an inner loop, which holds the recipes up to its end. Only its phis can be read after that.
    BeginLoop(InnerLoopRecipe),
    /// Closes the innermost open loop, whose backward branch this is.
    EndLoop(Inst),
}

/// One operation, in every iteration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpRecipe {
    /// The value that it gives.
    pub result: ValueId,
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its operands.
    pub operands: SmallVec<[ValueId; 3]>,
    /// Its flags.
    pub flags: Flags,
    /// For a call or one that may trap, the iterations that run it, unless all do.
    pub mask: Option<ValueId>,
    pub(crate) may_trap: bool,
    pub(crate) is_repeatable: bool,
    pub(crate) role: Role,
    pub(crate) origin: Inst,
}

/// A phi of the loop's header that is no induction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WidenPhi {
    /// The phi itself.
    pub value: ValueId,
    /// What it is in the first iteration.
    pub start: ValueId,
    /// What it is in the next iteration.
    pub backedge: ValueId,
    pub(crate) origin: Inst,
}

/// See [`OutlineRecipe::Splice`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SpliceRecipe {
    /// What the scalar phi is in each iteration.
    pub result: ValueId,
    /// The recurrence.
    pub phi: WidenPhi,
}

/// A load or a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AccessRecipe {
    /// Its type, and the pattern of its addresses.
    pub access: MemoryAccess,
    /// What a load gives, or a store writes.
    pub value: ValueId,
    /// Its address, if that has no formula.
    pub address: Option<ValueId>,
    /// The iterations that run it, unless all may.
    pub mask: Option<ValueId>,
    /// For a load from a table, the index that its address is made of.
    pub(crate) index: Option<ValueId>,
    /// For a load, how many iterations earlier each store ran that may feed it.
    pub(crate) distances: Vec<u64>,
    /// For a load that always reads what one plain store wrote, the value that this stores.
    pub(crate) stored_earlier: Option<ValueId>,
    pub(crate) origin: Inst,
}

/// See [`OutlineRecipe::Interleave`].
#[derive(Clone, Debug)]
pub struct InterleaveRecipe {
    /// In the order of the source.
    pub(crate) members: Vec<AccessRecipe>,
    /// The field of each member. The lowest is zero, and no field is stored twice.
    pub(crate) fields: Vec<u32>,
    /// The fields in a record, or a bound on them if the records lie far apart.
    pub(crate) factor: u32,
}

/// See [`OutlineRecipe::ExclusiveStores`].
#[derive(Clone, Debug)]
pub struct ExclusiveRecipe {
    /// Consecutive, of one type, and in the order of the source.
    pub(crate) stores: Vec<AccessRecipe>,
    /// Whether every iteration runs one.
    pub(crate) is_total: bool,
}

/// See [`OutlineRecipe::Forward`].
#[derive(Clone, Debug)]
pub struct ForwardRecipe {
    pub(crate) result: ValueId,
    pub(crate) loaded: ValueId,
    pub(crate) stored: ValueId,
    /// The store's mask.
    pub(crate) mask: ValueId,
    /// How many iterations after the store the load reads its element.
    pub(crate) distance: u64,
    pub(crate) origin: Inst,
}

/// An access at `first + (count - start) * scale`, which moves on by one element whenever it runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompressRecipe {
    /// Its type and alignment.
    pub access: MemoryAccess,
    /// What it loads or stores.
    pub value: ValueId,
    /// The iterations that run it.
    pub mask: ValueId,
    /// The counter that it follows, as it is in a vector's first lane.
    pub(crate) count: ValueId,
    pub(crate) start: ValueId,
    pub(crate) first: Affine,
    pub(crate) scale: i128,
    /// Whether a narrow counter is sign-extended.
    pub(crate) is_signed: bool,
    pub(crate) origin: Inst,
}

/// See [`OutlineRecipe::Search`].
#[derive(Clone, Debug)]
pub struct SearchRecipe {
    /// The iterations that leave.
    pub(crate) leaves: ValueId,
    pub(crate) origin: Inst,
}

/// See [`OutlineRecipe::BeginLoop`].
#[derive(Clone, Debug)]
pub struct InnerLoopRecipe {
    pub(crate) id: InnerLoopId,
    /// The first is the mask of the lanes that run an iteration. The loop ends when none does.
    pub(crate) phis: Vec<InnerPhi>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct InnerPhi {
    pub(crate) phi: WidenPhi,
    /// Whether it is the same in all lanes.
    pub(crate) is_uniform: bool,
}

impl InnerLoopRecipe {
    pub(crate) fn live(&self) -> InnerPhi {
        self.phis[0]
    }
}

type Values = SmallVec<[ValueId; 4]>;

impl OutlineRecipe {
    /// The operation, if the recipe is just one.
    pub fn operation(&self) -> Option<&OpRecipe> {
        match self {
            Self::Widen(operation) | Self::Replicate(operation) | Self::Call(operation) => Some(operation),
            _ => None,
        }
    }

    /// The cycle, if the recipe is one.
    pub fn cycle(&self) -> Option<&CycleRecipe> {
        match self {
            Self::Reduction(FoldRecipe { cycle, .. })
            | Self::Scan(FoldRecipe { cycle, .. })
            | Self::SumOfSums(SumOfSumsRecipe { cycle, .. })
            | Self::Linear(LinearRecipe { cycle, .. })
            | Self::Composed(ComposedRecipe { cycle, .. })
            | Self::Counter(CounterRecipe { cycle, .. })
            | Self::Extremum(ExtremumRecipe { cycle, .. })
            | Self::Idiom(IdiomRecipe { cycle, .. })
            | Self::FindLast(cycle)
            | Self::KeepLast(cycle)
            | Self::Ordered(cycle)
            | Self::Serial(cycle) => Some(cycle),
            _ => None,
        }
    }

    /// The loads or stores of an access or a group, in the order of the source.
    pub(crate) fn accesses(&self) -> &[AccessRecipe] {
        match self {
            Self::Access(access) => std::slice::from_ref(access),
            Self::Interleave(group) => &group.members,
            Self::ExclusiveStores(group) => &group.stores,
            _ => &[],
        }
    }

    /// The recipe's own operation, or those of its cycle.
    pub(crate) fn operations(&self) -> &[OpRecipe] {
        match self.cycle() {
            Some(cycle) => &cycle.operations,
            None => self.operation().map_or(&[], std::slice::from_ref),
        }
    }

    /// The header phis that it carries.
    pub(crate) fn phis(&self) -> &[WidenPhi] {
        match self {
            Self::WidenPhi(phi) => std::slice::from_ref(phi),
            _ => self.cycle().map_or(&[], |cycle| &cycle.phis),
        }
    }

    /// The phis that it opens an inner loop with.
    pub(crate) fn inner_phis(&self) -> impl Iterator<Item = WidenPhi> + '_ {
        let phis = if let Self::BeginLoop(inner) = self { &inner.phis[..] } else { &[] };
        phis.iter().map(|it| it.phi)
    }

    /// Whether it must run even if nothing reads what it gives.
    pub(crate) fn is_root(&self) -> bool {
        let stores = self.accesses().iter().any(AccessRecipe::is_store);
        stores
            || !self.phis().is_empty()
            || matches!(self, Self::FinalStore(_) | Self::Compress(_) | Self::Search(_))
            || matches!(self, Self::BeginLoop(_) | Self::EndLoop(_))
    }

    /// The instruction that it stands for. For a group or a cycle, that is the first.
    pub fn origin(&self) -> Inst {
        match self {
            Self::Splice(splice) => splice.phi.origin,
            Self::Forward(forward) => forward.origin,
            Self::FinalStore(store) => store.origin,
            Self::Compress(access) | Self::Expand(access) => access.origin,
            Self::Search(search) => search.origin,
            Self::BeginLoop(inner) => inner.live().phi.origin,
            Self::EndLoop(backedge) => *backedge,
            _ => match (self.phis(), self.accesses(), self.operations()) {
                ([phi, ..], ..) => phi.origin,
                (_, [access, ..], _) => access.origin,
                (.., operations) => operations[0].origin,
            },
        }
    }

    /// The values that it gives.
    pub(crate) fn results(&self) -> Values {
        let mut results = Values::new();
        results.extend(self.phis().iter().map(|phi| phi.value));
        results.extend(self.inner_phis().map(|phi| phi.value));
        results.extend(self.operations().iter().map(|operation| operation.result));
        results.extend(self.accesses().iter().filter(|access| !access.is_store()).map(|load| load.value));
        match self {
            Self::Splice(splice) => results.push(splice.result),
            Self::Forward(forward) => results.push(forward.result),
            Self::Expand(load) => results.push(load.value),
            Self::Counter(counter) => results.push(counter.in_first_lane),
            _ => {}
        }
        results
    }

    /// The values that it reads from outside itself.
    pub(crate) fn operands(&self) -> Values {
        let mut operands = Values::new();
        self.clone().visit_operands(&mut |operand| operands.push(*operand));
        if self.cycle().is_some() {
            let own = self.results();
            let own: rustc_hash::FxHashSet<_> = own.into_iter().collect();
            operands.retain(|operand| !own.contains(operand));
        }
        operands
    }

    /// Visits every operand, those inside a cycle included.
    pub(super) fn visit_operands(&mut self, visit: &mut impl FnMut(&mut ValueId)) {
        let mut operands: Vec<&mut ValueId> = Vec::new();
        match self {
            Self::Widen(operation) | Self::Replicate(operation) | Self::Call(operation) => {
                operands.extend(operation.operands.iter_mut().chain(&mut operation.mask));
            }
            Self::WidenPhi(phi) => operands.extend([&mut phi.start, &mut phi.backedge]),
            Self::Splice(splice) => operands.extend([&mut splice.phi.value, &mut splice.phi.backedge]),
            Self::Access(access) | Self::FinalStore(access) => operands.extend(access.operands_mut()),
            Self::Interleave(InterleaveRecipe { members: accesses, .. })
            | Self::ExclusiveStores(ExclusiveRecipe { stores: accesses, .. }) => {
                operands.extend(accesses.iter_mut().flat_map(AccessRecipe::operands_mut));
            }
            Self::Forward(ForwardRecipe { loaded, stored, mask, .. }) => {
                operands.extend([loaded, stored, mask])
            }
            Self::Compress(CompressRecipe { value, mask, count, .. }) => {
                operands.extend([value, mask, count])
            }
            Self::Expand(CompressRecipe { mask, count, .. }) => operands.extend([mask, count]),
            Self::Search(search) => operands.push(&mut search.leaves),
            Self::BeginLoop(inner) => operands
                .extend(inner.phis.iter_mut().flat_map(|it| [&mut it.phi.start, &mut it.phi.backedge])),
            Self::EndLoop(_) => {}
            Self::Reduction(FoldRecipe { cycle, .. })
            | Self::Scan(FoldRecipe { cycle, .. })
            | Self::SumOfSums(SumOfSumsRecipe { cycle, .. })
            | Self::Linear(LinearRecipe { cycle, .. })
            | Self::Composed(ComposedRecipe { cycle, .. })
            | Self::FindLast(cycle)
            | Self::KeepLast(cycle)
            | Self::Ordered(cycle)
            | Self::Serial(cycle) => operands.extend(cycle.operands_mut()),
            Self::Counter(CounterRecipe { cycle, mask, .. }) => {
                operands.extend(cycle.operands_mut().chain([mask]))
            }
            Self::Idiom(IdiomRecipe { cycle, inputs, .. }) => {
                operands.extend(cycle.operands_mut().chain(inputs))
            }
            Self::Extremum(ExtremumRecipe { cycle, candidate, guards, followers, .. }) => {
                operands.extend(cycle.operands_mut().chain([candidate]));
                operands.extend(guards.iter_mut().map(|(mask, _)| mask));
                for follower in followers {
                    if let Follower::Value(value) = follower {
                        operands.push(value);
                    }
                }
            }
        }
        for operand in operands {
            visit(operand);
        }
    }
}

impl InterleaveRecipe {
    /// Each member with its field, from the lowest address up.
    pub(crate) fn by_field(&self) -> Vec<(&AccessRecipe, u32)> {
        self.members.iter().zip(self.fields.iter().copied()).sorted_by_key(|&(_, field)| field).collect()
    }
}

impl AccessRecipe {
    /// Whether it is a load that may reach outside its object, to read a record whole.
    pub(crate) fn may_overreach(&self) -> bool {
        self.access.speculation == Speculation::WithinRecord
    }

    pub(crate) fn is_store(&self) -> bool {
        self.access.is_store
    }

    /// The formula of its address.
    pub(crate) fn formula(&self) -> Option<&Affine> {
        let lanefold_analysis::Address::Affine(formula) = &self.access.address else { return None };
        Some(formula)
    }

    /// The listing of an address with no formula, if it gives each iteration an element of its own in one row.
    pub(crate) fn permuted(&self) -> Option<&Listing> {
        let listing = self.access.listing.as_deref().filter(|_| self.formula().is_none())?;
        let mut pairs = listing.places.iter().sorted_by_key(|(_, offset)| offset).tuple_windows();
        pairs.all(|(a, b)| a.0 == b.0 && b.1 - a.1 >= self.access.size.into()).then_some(listing)
    }

    fn operands_mut(&mut self) -> impl Iterator<Item = &mut ValueId> {
        let stored = self.access.is_store.then_some(&mut self.value);
        let others = [&mut self.address, &mut self.index, &mut self.mask, &mut self.stored_earlier];
        stored.into_iter().chain(others.into_iter().flatten())
    }
}

impl CycleRecipe {
    fn operands_mut(&mut self) -> impl Iterator<Item = &mut ValueId> {
        let cap = if let Some(LastStep::Cap(cap)) = &mut self.last_step { Some(cap) } else { None };
        let inner = self.operations.iter_mut().flat_map(|operation| &mut operation.operands);
        self.phis.iter_mut().map(|phi| &mut phi.start).chain(inner).chain(cap)
    }
}
