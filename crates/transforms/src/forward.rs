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

use itertools::{AllEqualValueError, Itertools};
use lanefold_analysis::{Affine, Aliasing, Evolution, Exprs, FunctionInfo, Loop};
use lanefold_ir::{Block, Builder, Function, Inst, Module, Position, Value};
use rustc_hash::FxHashMap;

use crate::accesses::{Access, accesses};
use crate::dead::UseCounts;
use crate::edit;
use crate::expand::Expander;

/// Each load is compared with every store, so a loop with more is left alone.
const MAX_STORES: usize = 64;

/// Forwards stores to the next iteration's loads in the canonical innermost loop at `header`, where nothing
/// else may write in between. Returns whether anything changed. The control flow never does.
pub fn forward_stores(module: &Module, function: &mut Function, header: Block) -> bool {
    let info = FunctionInfo::new(function);
    forward_stores_in(module, function, &info, header)
}

/// [`forward_stores`], for a caller that has analysed the function already.
pub fn forward_stores_in(
    module: &Module,
    function: &mut Function,
    info: &FunctionInfo,
    header: Block,
) -> bool {
    info.loops.with_header(header).and_then(|id| forward(module, function, info, id)).is_some()
}

fn forward(module: &Module, function: &mut Function, info: &FunctionInfo, id: Loop) -> Option<()> {
    let (header, preheader) = (info.loops.header(id), info.loops.preheader(id)?);
    let (&[latch], []) = (info.loops.latches(id), info.loops.children(id)) else { return None };
    let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
    let mut aliasing = Aliasing::new(module, function, info, id);
    let accesses = accesses(module, function, info, id, &mut evolution, &mut aliasing)?;
    let (stores, loads): (Vec<_>, Vec<_>) = accesses.into_iter().partition(|access| access.stored.is_some());
    let mut exprs = evolution.exprs;
    (stores.len() <= MAX_STORES).then_some(())?;
    let forwarded = loads
        .iter()
        .filter_map(|load| Some((load, source(&mut exprs, &aliasing, load, (&loads, &stores))?)))
        .collect_vec();
    (!forwarded.is_empty()).then_some(())?;

    let (mut expander, mut phis) = (Expander::new(exprs), FxHashMap::default());
    let end_of_preheader = Position::Before(function.terminator(preheader)?);
    for &(load, (address, source)) in &forwarded {
        let stored = source.value_at_latch(function, info, id)?;
        let mut builder = Builder::new(function, end_of_preheader);
        let (op, meta) = (builder.function[load.inst].op.clone(), builder.function[load.inst].meta.clone());
        builder.meta = meta.location();
        let address = expander.expand_from(&mut builder, address.base, address.start);
        builder.meta = meta.for_access();
        let first = builder.op(op, load.ty, Default::default(), &[address]);
        let phi =
            edit::add_phi(function, header, load.inst, ".forwarded", [(preheader, first), (latch, stored)]);
        phis.insert(Value::Inst(load.inst), Value::Inst(phi));
    }
    function.replace_uses(|value| phis.get(&value).copied().unwrap_or(value));
    UseCounts::new(function).remove_dead(function, forwarded.iter().map(|(load, _)| load.inst).collect());
    Some(())
}

/// What an iteration leaves in an element.
#[derive(Clone, Copy)]
struct Source {
    store: Inst,
    /// For a guarded store, the load of what is there if it does not run.
    old: Option<Inst>,
}

impl Source {
    /// Adds the phis that merge the stored value with the old one.
    fn value_at_latch(self, function: &mut Function, info: &FunctionInfo, id: Loop) -> Option<Value> {
        let (home, stored) = (function.block_of(self.store)?, function[self.store].operands[0]);
        let Some(old) = self.old else { return Some(stored) };
        let mut after = FxHashMap::<Block, Value>::default();
        for &block in info.loops.blocks(id) {
            let edges = info.cfg.predecessors(block).iter().filter(|_| block != info.loops.header(id));
            let incoming =
                edges.map(|&from| (from, after.get(&from).copied().unwrap_or(old.into()))).collect_vec();
            let value = match incoming.iter().map(|&(_, value)| value).all_equal_value() {
                _ if block == home => stored,
                Ok(value) => value,
                Err(AllEqualValueError(None)) => old.into(),
                Err(_) => edit::add_phi(function, block, old, ".kept", incoming).into(),
            };
            after.insert(block, value);
        }
        after.get(info.loops.latches(id).first()?).copied()
    }
}

/// The address of a load, and the value that it is sure to find there from the previous iteration.
fn source<'l>(
    exprs: &mut Exprs,
    aliasing: &Aliasing<'_>,
    load: &'l Access,
    (loads, stores): (&[Access], &[Access]),
) -> Option<(&'l Affine, Source)> {
    let read = load.address.as_ref().filter(|_| load.is_certain)?;
    // How far past the load's bytes a store lands, in the load's own iteration or one before it.
    let mut distance = |store: &Access, iterations_back: i128| {
        let written = store
            .address
            .as_ref()
            .filter(|written| (written.base, written.step) == (read.base, read.step))?;
        let (gap, back) = (exprs.sub(written.start, read.start), exprs.scale(read.step, iterations_back));
        let distance = exprs.sub(gap, back);
        exprs.as_int(distance).map(|distance| distance.signed())
    };
    let mut writes_there = |access: &Access| access.ty == load.ty && distance(access, 1) == Some(0);
    let source = stores.iter().rfind(|store| writes_there(store))?;
    let old = match source.is_certain {
        true => None,
        false => Some(
            loads.iter().find(|old| old.is_certain && old.position < source.position && writes_there(old))?,
        ),
    };
    // From here on, nothing but the source may write the element.
    let since = old.unwrap_or(source).position;
    let is_harmless = |store: &Access| {
        let mut misses = |back| distance(store, back).is_some_and(|at| at >= load.size || at <= -store.size);
        !aliasing.may_alias(store.class, load.class)
            || (store.position <= since || store.inst == source.inst || misses(1))
                && (store.position > load.position || misses(0))
    };
    stores
        .iter()
        .all(is_harmless)
        .then_some((read, Source { store: source.inst, old: old.map(|old| old.inst) }))
}
