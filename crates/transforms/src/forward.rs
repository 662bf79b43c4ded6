//! Turns a load of what the previous iteration stored into a header phi, so that a cycle through memory
//! becomes a cycle of values.
//!
//! ```text
//! loop:                          %first = load a[-1]
//!   %old = load a[i - 1]       loop:
//!   %new = add %old, %x          %old = phi [%first], [%new]
//!   store %new, a[i]             %new = add %old, %x
//!                                store %new, a[i]
//! ```
//!
//! An invariant address, as in `*sum += x`, is the case of a step of zero. Every store stays where it is, so
//! other loads see what they saw before. A guarded store counts too, if the loop has loaded what it may replace.
//! A store that only may alias the load is ruled out by a check before the loop.

use lanefold_analysis::{Affine, Aliasing, Evolution, Exprs, FunctionInfo, Loop, MAX_CHECKS, Refusal};
use lanefold_ir::{Block, Builder, Function, Inst, Module, Position, Value};

use crate::accesses::{LoadOrStore, accesses};
use crate::editor::{self, Expander};
use crate::extents::Extents;
use crate::rewrite::{self, Ends};
use crate::{Original, Proposal, Rewrite, insts};

/// Each load is compared with every store, so a loop with more is left alone.
const MAX_STORES: usize = 64;

/// Forwards stores to the next iteration's loads in the canonical innermost loop at `header`, where nothing
/// else may write in between. Returns whether anything changed. The control flow never does.
pub fn forward_stores(module: &Module, function: &mut Function, header: Block) -> bool {
    let info = FunctionInfo::new(function);
    rewrite::apply(module, function, &info, header, forwarded)
}

/// A cycle through memory may be a scan in disguise.
pub(crate) struct ForwardStores;

impl Rewrite for ForwardStores {
    fn name(&self) -> &str {
        "forward-stores"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        if original.is_refused_for(|refusal| matches!(refusal, Refusal::DependenceCycle(_))) {
            with_checks(original, true)
        } else {
            None
        }
    }
}

/// Forwards what needs no check, which leaves the control flow as it is.
pub(crate) fn forwarded(original: &Original<'_>) -> Option<Proposal> {
    with_checks(original, false)
}

fn with_checks(original: &Original<'_>, may_check: bool) -> Option<Proposal> {
    let Original { module, function, info, id, .. } = *original;
    let Ends { mut preheader, header, latch } = original.ends()?;
    let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
    let mut aliasing = Aliasing::new(module, function, info, id);
    let accesses = accesses(original, &mut evolution, &mut aliasing)?;
    let (stores, loads): (Vec<_>, Vec<_>) = accesses.into_iter().partition(|access| access.stored.is_some());
    if stores.len() > MAX_STORES {
        return None;
    }
    let count = evolution.whole_count();
    let mut exprs = evolution.exprs;
    let counted = count.and_then(|count| Extents::new(&mut exprs, module.pointer_bits(), count));
    let most_checks = if may_check { MAX_CHECKS } else { 0 };
    let mut checks: Option<Extents> = None;
    let mut forwarded = Vec::new();
    for load in &loads {
        let Some((address, source, doubts)) = source(&mut exprs, &aliasing, load, (&loads, &stores)) else {
            continue;
        };
        if !doubts.is_empty() {
            let Some(mut more) = checks.as_ref().or(counted.as_ref()).cloned() else { continue };
            let are_apart = doubts.iter().all(|store| more.keep_apart(&mut exprs, load, store).is_some());
            if !are_apart || more.conditions() > most_checks {
                continue;
            }
            checks = Some(more);
        }
        forwarded.push((load, address, source));
    }
    if forwarded.is_empty() {
        return None;
    }

    let mut editor = original.edit();
    let all = checks.and_then(|checks| checks.all_hold(&mut exprs));
    let mut expander = Expander::new(exprs);
    if let Some(all) = all {
        let claim = "no other store writes what is forwarded";
        editor.version(claim, |builder| expander.expand(builder, all))?;
        preheader = editor.preheader()?;
    }
    let mut phis = Vec::new();
    let end_of_preheader = Position::Before(editor::last(editor.function(), preheader));
    for (load, address, source) in forwarded {
        let stored = source.value_at_latch(editor.function(), info, id);
        let data = &function[load.inst];
        let mut builder = Builder::new(editor.function(), end_of_preheader);
        builder.meta = data.meta.location();
        let address = expander.expand_from(&mut builder, address.base, address.start);
        builder.meta = data.meta.for_access();
        let first = builder.op(data.op.clone(), load.ty, Default::default(), &[address]);
        let incoming = [(preheader, first), (latch, stored)];
        phis.push((
            load.inst,
            insts::add_phi(editor.function(), header, load.inst, ".forwarded", incoming).into(),
        ));
    }
    editor.replace(&phis);
    Some(editor.finish())
}

/// What an iteration leaves in an element.
#[derive(Clone, Copy)]
struct LastStore {
    store: Inst,
    /// For a guarded store, the load of what is there if it does not run.
    old: Option<Inst>,
}

impl LastStore {
    /// Adds the phis that merge the stored value with the old one.
    fn value_at_latch(self, function: &mut Function, info: &FunctionInfo, id: Loop) -> Value {
        let home = function.block_of(self.store).expect("the store is in the loop");
        let stored = function[self.store].operands[0];
        self.old.map_or(stored, |old| insts::merge_to_latch(function, info, id, (home, stored), old.into()))
    }
}

/// The address of a load, the value that it finds there from the previous iteration, and the stores that must miss it
/// for that to be sure.
fn source<'l>(
    exprs: &mut Exprs,
    aliasing: &Aliasing<'_>,
    load: &'l LoadOrStore,
    (loads, stores): (&[LoadOrStore], &'l [LoadOrStore]),
) -> Option<(&'l Affine, LastStore, Vec<&'l LoadOrStore>)> {
    let read = load.address.as_ref().filter(|_| load.is_certain)?;
    // How far past the load's bytes a store lands, in the load's own iteration or one before it.
    let mut distance = |store: &LoadOrStore, iterations_back: i128| {
        let written = store
            .address
            .as_ref()
            .filter(|written| (written.base, written.step) == (read.base, read.step))?;
        let gap = exprs.sub(written.start, read.start);
        let back = exprs.scale(read.step, iterations_back);
        let distance = exprs.sub(gap, back);
        exprs.as_int(distance).map(|distance| distance.signed())
    };
    let mut writes_there = |access: &LoadOrStore| access.ty == load.ty && distance(access, 1) == Some(0);
    let source = stores.iter().rfind(|store| writes_there(store))?;
    let old = if source.is_certain {
        None
    } else {
        Some(loads.iter().find(|old| old.is_certain && old.position < source.position && writes_there(old))?)
    };
    // From here on, nothing but the source may write the element.
    let since = old.unwrap_or(source).position;
    let mut is_harmless = |store: &LoadOrStore| {
        let mut misses = |back| distance(store, back).is_some_and(|at| at >= load.size || at <= -store.size);
        !aliasing.may_alias(store.class, load.class)
            || (store.position <= since || store.inst == source.inst || misses(1))
                && (store.position > load.position || misses(0))
    };
    let doubts = stores.iter().filter(|store| !is_harmless(store)).collect();
    Some((read, LastStore { store: source.inst, old: old.map(|old| old.inst) }, doubts))
}
