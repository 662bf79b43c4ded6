//! Loads a pivot once, after a check that the iteration which writes it stores what is already there.
//!
//! ```text
//! for j in 0..n:                          p = d[k]
//!   d[j] = min(d[j], d[k] + e[j])         if min(d[k], p + e[k]) == p:
//!                                           for j in 0..n: d[j] = min(d[j], p + e[j])
//!                                         else:
//!                                           the loop as it was
//! ```
//!
//! The check computes that iteration's value ahead of time, so it also asks that no earlier store touch what it reads.
//! It is worth making for a relaxation, whose store seldom changes anything: in a closure or a search for shortest
//! paths, going through the pivot never improves the pivot.

use itertools::Itertools;
use lanefold_analysis::{Affine, Aliasing, Evolution, Expr, Exprs, MAX_CHECKS};
use lanefold_ir::{
    BinaryOp, Builder, CastOp, Flags, Function, Inst, Int, IntPredicate, Intrinsic, Op, Type, Value,
};

use super::Pivot;
use crate::accesses::{LoadOrStore, accesses};
use crate::editor::{Copies, Expander};
use crate::extents::Extents;
use crate::{Original, Proposal, Rewrite, dag};

/// The most instructions that the check computes ahead.
const MAX_STEPS: usize = 32;

/// A relaxation leaves its pivot as it is.
pub(crate) struct HoistUnchanged;

/// The condition of a store's block, and the value that it has when the store runs.
type Guard = (Value, bool);

/// One step towards the stored value, in the iteration that is computed ahead.
enum Step {
    Pivot(Affine),
    Load(Affine),
    Induction(Affine),
    Compute,
}

/// All that the check is made of.
pub(super) struct Hoist {
    exprs: Exprs,
    pivot: Inst,
    store: LoadOrStore,
    guard: Option<Guard>,
    steps: Vec<(Inst, Step)>,
    /// The iteration that the steps compute.
    ahead: Expr,
    /// Whether the store never reaches the pivot.
    misses: Expr,
    /// Whether the steps give what the loop will.
    all_hold: Expr,
}

impl Rewrite for HoistUnchanged {
    fn name(&self) -> &str {
        "hoist-unchanged"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Hoist { exprs, pivot, store, guard, steps, ahead, misses, all_hold } = Hoist::new(original)?;
        let mut expander = Expander::new(exprs);
        let mut editor = original.edit();
        let mut hoisted = None;
        editor.version(
            "the store to the element that every iteration reads leaves it as it is",
            |builder| {
                let copies = compute_ahead(builder, &mut expander, &steps, ahead);
                let old = *hoisted.insert(copies.get(pivot.into()));
                let is_same = leaves_alone(builder, &copies, old, &store, guard);
                let misses = expander.expand(builder, misses);
                let is_kept = builder.binary(BinaryOp::Or, is_same, misses);
                let all_hold = expander.expand(builder, all_hold);
                builder.binary(BinaryOp::And, all_hold, is_kept)
            },
        )?;
        editor.replace(&[(pivot, hoisted?)]);
        Some(Proposal { rivals_scalar_loop: true, ..editor.finish() })
    }
}

impl Hoist {
    pub(super) fn new(original: &Original<'_>) -> Option<Hoist> {
        let Original { module, function, info, id, .. } = *original;
        let (pivot, mut evolution) = Pivot::find(original)?;
        let mut aliasing = Aliasing::new(module, function, info, id);
        let accesses = accesses(original, &mut evolution, &mut aliasing)?;
        let access_of = |inst: Inst| accesses.iter().find(|access| access.inst == inst);
        let load = access_of(pivot.load)?;
        let store = access_of(pivot.store)?;
        let guard = if store.is_certain { None } else { Some(guard_of(original, store.inst)?) };
        let is_relaxation = guard.is_some() || is_choice(function, store.stored?);
        if !is_relaxation || !load.is_certain || load.ty != store.ty || load.ty.is_ptr() {
            return None;
        }
        let roots = [load.inst.into(), store.stored?].into_iter().chain(guard.map(|(test, _)| test));
        let steps = steps(original, &mut evolution, &accesses, load.inst, roots)?;

        let count = evolution.whole_count()?;
        let mut exprs = evolution.exprs;
        let extents = Extents::new(&mut exprs, module.pointer_bits(), count)?;
        let mut checks = Checks { exprs, extents, aliasing: &aliasing, accesses: &accesses };
        let ahead = checks.iteration_ahead(pivot.index);
        let loads = steps.iter().filter_map(|(inst, _)| access_of(*inst));
        let misses = checks.require_undisturbed(load, store, loads, ahead)?;
        let Checks { mut exprs, extents, .. } = checks;
        let all_hold = extents.all_hold(&mut exprs).unwrap_or_else(|| exprs.int(Int::new(1, 1)));
        Some(Hoist { exprs, pivot: load.inst, store: store.clone(), guard, steps, ahead, misses, all_hold })
    }
}

/// Whether a value is one of two others, or one with some bits set or cleared.
fn is_choice(function: &Function, value: Value) -> bool {
    use Intrinsic::{Maximum, Minimum, SMax, SMin, UMax, UMin};
    function.def(value).is_some_and(|data| {
        matches!(
            data.op,
            Op::Select
                | Op::Binary(BinaryOp::And | BinaryOp::Or)
                | Op::Intrinsic(SMin | SMax | UMin | UMax | Minimum | Maximum)
        )
    })
}

/// The guard of a store that one branch decides, which every iteration runs.
fn guard_of(original: &Original<'_>, store: Inst) -> Option<Guard> {
    let Original { function, info, .. } = *original;
    let block = function.block_of(store)?;
    let &[from] = info.cfg.predecessors(block) else { return None };
    let branch = &function[function.terminator(from)?];
    if branch.op != Op::Branch || !info.dominators.dominates(from, original.ends()?.latch) {
        return None;
    }
    Some((branch.operands[0], branch.blocks[0] == block))
}

/// How to compute `roots` in any one iteration, each step after its operands, if that can be done before the loop.
fn steps(
    original: &Original<'_>,
    evolution: &mut Evolution<'_>,
    accesses: &[LoadOrStore],
    pivot: Inst,
    roots: impl Iterator<Item = Value> + Clone,
) -> Option<Vec<(Inst, Step)>> {
    let function = original.function;
    let is_input = |inst: Inst| matches!(function[inst].op, Op::Phi | Op::Load(_));
    let computed = dag::collect(function, roots.clone(), |inst| original.holds(inst) && !is_input(inst));
    if computed.len() > MAX_STEPS {
        return None;
    }
    let operands = computed.iter().flat_map(|&inst| function[inst].operands.iter().copied());
    let inputs = roots.chain(operands).filter_map(Value::inst);
    let mut steps = Vec::new();
    for inst in inputs.filter(|&inst| original.holds(inst) && is_input(inst)).unique() {
        let step = match accesses.iter().find(|access| access.inst == inst) {
            Some(load) if load.is_certain => {
                let address = load.address.clone()?;
                if inst == pivot { Step::Pivot(address) } else { Step::Load(address) }
            }
            Some(_) => return None,
            None => Step::Induction(evolution.affine(inst.into()).filter(|line| line.needs.is_empty())?),
        };
        steps.push((inst, step));
    }
    for inst in computed {
        if !function.effects(inst).is_empty() || !function.is_repeatable(inst) {
            return None;
        }
        steps.push((inst, Step::Compute));
    }
    Some(steps)
}

/// Gathers the conditions under which the iteration that is computed ahead reads what it will read in its turn.
struct Checks<'a> {
    exprs: Exprs,
    extents: Extents,
    aliasing: &'a Aliasing<'a>,
    accesses: &'a [LoadOrStore],
}

impl Checks<'_> {
    /// The iteration `index` if the loop reaches it, and in any case one that it does reach.
    fn iteration_ahead(&mut self, index: Expr) -> Expr {
        let reached = self.exprs.umin(index, self.extents.last);
        let Some(is_counted) = self.extents.all_hold(&mut self.exprs) else { return reached };
        let zero = self.exprs.int(Int::new(self.exprs.bits(index), 0));
        self.exprs.select(is_counted, reached, zero)
    }

    /// Requires that only `store` write the pivot, whole and in the iteration `ahead`, and that nothing write what
    /// `loads` read before they do so. Gives the condition under which `store` misses the pivot altogether.
    fn require_undisturbed<'l>(
        &mut self,
        pivot: &LoadOrStore,
        store: &LoadOrStore,
        loads: impl Iterator<Item = &'l LoadOrStore>,
        ahead: Expr,
    ) -> Option<Expr> {
        let Checks { exprs, extents, aliasing, accesses } = self;
        if exprs.as_int(store.address.as_ref()?.step)?.signed().abs() < store.size {
            return None;
        }
        let element = extents.whole(exprs, pivot)?;
        let row = extents.whole(exprs, store)?;
        let misses = exprs.are_disjoint(element, row);
        let [written, _] = extents.between(exprs, store, [ahead, ahead])?;
        let hits = exprs.icmp(IntPredicate::Eq, written, element[0]);
        let is_clean = exprs.or(hits, misses);
        extents.require(exprs, is_clean)?;

        let zero = exprs.int(Int::new(exprs.bits(ahead), 0));
        let previous = exprs.offset(ahead, -1);
        let is_first = exprs.icmp(IntPredicate::Eq, ahead, zero);
        for load in loads {
            let may_write =
                |it: &&LoadOrStore| it.stored.is_some() && aliasing.may_alias(it.class, load.class);
            for other in accesses.iter().filter(may_write) {
                if other.position < load.position || extents.conditions() > MAX_CHECKS {
                    return None;
                }
                if load.inst == pivot.inst {
                    if other.inst != store.inst {
                        extents.keep_apart(exprs, pivot, other)?;
                    }
                    continue;
                }
                let read = extents.between(exprs, load, [ahead, ahead])?;
                let written = extents.between(exprs, other, [zero, previous])?;
                let is_apart = exprs.are_disjoint(read, written);
                if exprs.as_int(is_apart).is_none_or(Int::is_zero) {
                    let is_unwritten = exprs.or(is_apart, is_first);
                    extents.require(exprs, is_unwritten)?;
                }
            }
        }
        Some(exprs.freeze(misses))
    }
}

/// Emits the steps for the iteration `ahead`.
fn compute_ahead(
    builder: &mut Builder<'_>,
    expander: &mut Expander,
    steps: &[(Inst, Step)],
    ahead: Expr,
) -> Copies {
    let mut copies = Copies::default();
    for (inst, step) in steps {
        let mut data = builder.function[*inst].clone();
        // A load may see memory that a store would have changed first, and so makes no promise about its value.
        data.meta = data.meta.location();
        let mut at = |line: &Affine| {
            let iteration = expander.exprs.resize(ahead, expander.exprs.bits(line.step));
            let travel = expander.exprs.mul(line.step, iteration);
            let offset = expander.exprs.add(line.start, travel);
            expander.expand_from(builder, line.base, offset)
        };
        let value = match step {
            Step::Induction(line) => at(line),
            Step::Load(address) | Step::Pivot(address) => {
                data.operands[0] = at(address);
                builder.insert(data).into()
            }
            Step::Compute => {
                let copy = builder.insert(data);
                copies.redirect(builder.function, copy);
                copy.into()
            }
        };
        // The check and the loop must agree on a pivot that was never written.
        let is_pivot = matches!(step, Step::Pivot(_));
        copies.set(*inst, if is_pivot { freeze(builder, value) } else { value });
    }
    copies
}

/// An `i1` that is true if the store, as `copies` has computed it, is skipped or writes the bits of `old`.
fn leaves_alone(
    builder: &mut Builder<'_>,
    copies: &Copies,
    old: Value,
    store: &LoadOrStore,
    guard: Option<Guard>,
) -> Value {
    let mut new = copies.get(builder.function[store.inst].operands[0]);
    if let Some((test, runs_if)) = guard {
        let [yes, no] = if runs_if { [new, old] } else { [old, new] };
        new = builder.select(copies.get(test), yes, no);
    }
    let bits = Type::int(8 * store.size as u32);
    let [old, new] = [old, new]
        .map(|value| if store.ty.is_int() { value } else { builder.cast(CastOp::BitCast, value, bits) });
    let is_same = builder.icmp(IntPredicate::Eq, old, new);
    freeze(builder, is_same)
}

fn freeze(builder: &mut Builder<'_>, value: Value) -> Value {
    builder.op(Op::Freeze, builder.function.type_of(value), Flags::empty(), &[value])
}
