//! Describes each load and store of a loop: how its address moves, and whether it may run in iterations that the scalar
//! loop would skip.
//!
//! The submodules group the accesses, find the dependences within each group, and derive the runtime checks between groups.

mod checks;
mod distances;
mod exclusive;
mod groups;
mod in_place;
mod indirect;
mod interleave;
pub(crate) mod listing;
mod lockstep;
mod records;
mod speculation;
mod table;

use std::sync::Arc;

use lanefold_ir::{Function, Module, Op, Scalar, Type};

pub(crate) use checks::Checks;
pub(crate) use distances::dependences;
pub use exclusive::ExclusiveStores;
pub(crate) use exclusive::exclusive_stores;
pub(crate) use groups::Group;
pub(crate) use in_place::InPlace;
pub(crate) use indirect::refine_indirect;
pub use interleave::InterleaveGroup;
pub(crate) use interleave::interleave_groups;
pub use listing::{Listing, MAX_LISTED};
pub(crate) use lockstep::Separator;
pub(crate) use records::read_whole_records;
pub(crate) use speculation::{find_readable, order_exits};
pub use table::Table;

use crate::body::Addressed;
use crate::levels::InnerSteps;
use crate::{Affine, AliasClass, Body, Expr, Exprs, InnerLoopId, NodeId, Operand};

/// Where an access goes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Address {
    /// It moves by a fixed number of bytes in every iteration.
    Affine(Affine),
    /// It moves on by its own size each time that it runs, as the output of a filter does.
    Packed(Packed),
    /// Its node computes it, and it lies within this many bytes after an invariant address.
    Within(Affine, u64),
    /// Its node computes it, and nothing more is known.
    Unknown,
}

/// The address `first + (counter - counter's start) * scale`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// The phi of the conditional induction that the address follows.
    pub counter: NodeId,
    /// The mask of the iterations that step the counter. A store may run in the others too, since the next iteration
    /// overwrites it; the last iteration is then the scalar loop's.
    pub when: Operand,
    /// The address of the first access.
    pub first: Affine,
    /// The bytes per unit of the counter.
    pub scale: i128,
    /// Whether a narrow counter is sign-extended.
    pub is_signed: bool,
}

/// Whether a load may run in iterations that the scalar loop would not give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Speculation {
    /// It may not.
    Never,
    /// Its memory is readable in every iteration, whatever its guard.
    Readable,
    /// It must run past an exit, and may as far as the end of the page that its first active lane lies in.
    WithinPage,
    /// It runs in every iteration, whatever its guard. Its memory is mapped, but may lie outside its object.
    WithinRecord,
    /// It must run past an exit, and may once its index is clamped to its [`Table`].
    WithinTable,
}

impl Speculation {
    /// Whether the load needs no mask for its guard.
    pub fn ignores_guard(self) -> bool {
        matches!(self, Speculation::Readable | Speculation::WithinRecord | Speculation::WithinTable)
    }
}

/// A load or store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// Its node.
    pub node: NodeId,
    /// Whether it writes.
    pub is_store: bool,
    /// The type that it reads or writes.
    pub ty: Type,
    /// The bytes that it touches.
    pub size: u32,
    /// Its alignment.
    pub align: u32,
    /// Where it goes.
    pub address: Address,
    /// In a short loop of constant length, its address in each iteration, if that can be worked out.
    pub listing: Option<Arc<Listing>>,
    /// For a load at a computed index of an object of known size, the entries that it may read.
    pub table: Option<Table>,
    /// The bytes that it moves per iteration, if that is a known constant.
    pub stride: Option<i128>,
    /// The constant part of its address, in bytes. Accesses with a dependence between them differ by no more.
    pub offset: i128,
    /// Whether a vector of its type lies in memory as an array does. Not so for `i1` or `i24`.
    pub is_regular: bool,
    /// For a load, whether it may run early.
    pub speculation: Speculation,
    /// For a load, whether no store of the loop touches its memory, once the runtime checks have passed.
    pub is_stable: bool,
    /// For a load, whether it reads what was there before the loop. A store may follow.
    pub is_unchanged: bool,
    /// For a store, whether only the last iteration's need happen.
    pub is_overwritten: bool,
    /// Whether it may run for several iterations of its inner loop at once: a load at the first, a store at the last.
    pub may_be_tiled: bool,
    /// In a nest, a number that differs between two accesses only if neither writes what the other touches, once the
    /// runtime checks have passed.
    pub partition: u32,
    inner_steps: InnerSteps,
    class: AliasClass,
}

impl MemoryAccess {
    /// Where a node's access stands among a loop's, which are in the order of their nodes.
    pub(crate) fn position(accesses: &[MemoryAccess], node: NodeId) -> Option<usize> {
        accesses.binary_search_by_key(&node, |access| access.node).ok()
    }

    pub(crate) fn new(
        (module, function, body): (&Module, &Function, &Body),
        exprs: &mut Exprs,
        Addressed { node, line: affine, inner_steps, .. }: Addressed,
        class: AliasClass,
    ) -> Option<MemoryAccess> {
        let (is_store, ty, access) = match body[node].op {
            Op::Load(access) => (false, body[node].ty, access),
            Op::Store(access) => (true, body.type_of(function, *body[node].operands.first()?), access),
            _ => return None,
        };
        let stride = match &affine {
            Some(affine) => exprs.as_int(affine.step).map(|step| step.signed()),
            None if body.within(node).is_some() && !is_store && body.is_uniform(body[node].operands[0]) => {
                Some(0)
            }
            None => None,
        };
        Some(MemoryAccess {
            node,
            is_store,
            ty,
            size: module.store_size(ty)?.try_into().ok().filter(|_| matches!(ty, Type::Scalar(_)))?,
            align: access.align,
            listing: None,
            table: None,
            stride,
            offset: affine.as_ref().map_or(0, |affine| exprs.split_constant(affine.start).1),
            address: affine.map_or(Address::Unknown, Address::Affine),
            is_regular: !matches!(ty.scalar(), Some(Scalar::Int(bits)) if bits < 8 || !bits.is_power_of_two()),
            speculation: Speculation::Never,
            is_stable: !is_store,
            is_unchanged: !is_store,
            is_overwritten: false,
            may_be_tiled: !inner_steps.is_empty(),
            partition: 0,
            inner_steps,
            class,
        })
    }

    /// For an affine address, the bytes that an iteration of each inner loop around it adds, outermost first.
    pub fn inner_steps(&self) -> &[(InnerLoopId, Expr)] {
        &self.inner_steps
    }

    /// Whether its lanes lie side by side in memory, in either direction.
    pub fn is_consecutive(&self) -> bool {
        self.is_regular && self.stride.is_some_and(|stride| stride.abs() == self.size.into())
    }
}
