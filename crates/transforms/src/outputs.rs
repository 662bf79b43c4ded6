//! Makes a filter of a loop that writes a varying number of elements in each iteration, as one that escapes text does.
//!
//! ```text
//! for i in 0..n:                       for each strip:
//!   if s[i] == '"': *out++ = '\\'        for i in strip:
//!   *out++ = s[i]                =>        value[2i] = '\\';     is_kept[2i] = s[i] == '"'
//!                                          value[2i + 1] = s[i];  is_kept[2i + 1] = true
//!                                        for t in 0..2 * len(strip):
//!                                          if is_kept[t]: *out++ = value[t]
//! ```
//!
//! Each store gets a slot of the buffers, which it shares with stores that never run with it. On every path through the
//! body, the stores that run must fill the elements that the cursor then passes, in order. The stores now follow a whole
//! strip's loads, so a check keeps the output apart from whatever else it may alias.

use itertools::Itertools;
use lanefold_analysis::{Affine, Aliasing, Evolution, MAX_CHECKS, Refusal};
use lanefold_ir::{
    BinaryOp, Block, Builder, CastOp, Constant, Flags, Function, Inst, Int, IntPredicate, Module, Op,
    Position, Type, Value,
};
use rustc_hash::FxHashSet;

use crate::accesses::{LoadOrStore, accesses};
use crate::editor::{self, Mined, incoming};
use crate::extents::Extents;
use crate::places::Place;
use crate::rewrite::Ends;
use crate::strips::{self, CountedLoop};
use crate::uses::LoopUses;
use crate::{Original, Proposal, Rewrite, insts};

const MAX_SLOTS: i128 = 4;
/// The most blocks in a body, which bounds the paths through it.
const MAX_BLOCKS: usize = 10;

pub(crate) struct StageOutputs;

/// A cursor, and the stores through it.
struct Output {
    /// A header phi that is a pointer or an index.
    cursor: Inst,
    /// The cursor and all that is computed from it.
    derived: FxHashSet<Inst>,
    stores: Vec<LoadOrStore>,
    /// The slot of each store.
    slots: Vec<i128>,
    /// Where an iteration's first store goes.
    first: Place,
}

impl Rewrite for StageOutputs {
    fn name(&self) -> &str {
        "stage-outputs"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let is_refused =
            original.is_refused_for(|it| matches!(it, Refusal::Overlap(..) | Refusal::MayAlias(..)));
        if !is_refused
            || !(2..=MAX_BLOCKS).contains(&info.loops.blocks(id).len())
            || module.pointer_bits() != 64
        {
            return None;
        }
        let ends = original.ends()?;
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let mut aliasing = Aliasing::new(module, function, info, id);
        let accesses = accesses(original, &mut evolution, &mut aliasing)?;
        let count = evolution.whole_count()?;
        let uses = LoopUses::new(original);
        let output =
            function.phis(ends.header).find_map(|phi| Output::of(original, &uses, &accesses, phi))?;
        let slots = output.slot_count();
        let most = slots * output.stores[0].size;
        let width = strips::fitting(module, function, (most + slots) as u64)?;

        let address = output.first_address(&mut evolution, function, ends, most)?;
        let whole = LoadOrStore {
            address: Some(address.clone()),
            size: most,
            is_certain: false,
            ..output.stores[0].clone()
        };
        let mut exprs = evolution.exprs;
        let mut extents = Extents::new(&mut exprs, 64, count)?;
        // A shorter loop would not earn back the set-up of two.
        extents.require_iterations(&mut exprs, width)?;
        for other in accesses.iter().filter(|other| output.stores.iter().all(|own| own.inst != other.inst)) {
            if output.stores.iter().any(|own| aliasing.may_alias(own.class, other.class)) {
                extents.keep_apart(&mut exprs, &whole, other)?;
            }
        }
        if extents.conditions() > MAX_CHECKS {
            return None;
        }

        let mut editor = original.edit();
        let claim = "the loop fills a strip, and nothing else touches its output";
        let mut mined = editor.strip_mine(claim, exprs, extents, width)?;
        let edited = editor.function();
        let buffers = [whole.ty, Type::I8].map(|ty| strips::allocate(edited, ty, width * slots));
        output.fill(original, edited, buffers, mined.lane);
        let (filter, written, done) = output.drain(module, edited, buffers, &mut mined, &address);
        output.retire(
            edited,
            &mut mined,
            [ends.latch, done],
            incoming(function, output.cursor, ends.preheader),
            written,
        );
        mined.close(edited, done);
        Some(Proposal { loops: vec![(ends.header, 1.0), (filter, slots as f64)], ..editor.finish() })
    }
}

impl Output {
    /// `None` unless `cursor` only places some stores, and only its next value is used after the loop.
    fn of(
        original: &Original<'_>,
        uses: &LoopUses,
        accesses: &[LoadOrStore],
        cursor: Inst,
    ) -> Option<Output> {
        let function = original.function;
        let ends = original.ends()?;
        if function[cursor].ty != Type::PTR && function[cursor].ty.int_bits().is_none_or(|bits| bits > 64) {
            return None;
        }
        let next = incoming(function, cursor, ends.latch);
        let mut derived = FxHashSet::from_iter([cursor]);
        let mut pending = vec![cursor];
        while let Some(inst) = pending.pop() {
            for &user in uses.users(inst) {
                let is_allowed = match function[user].op {
                    _ if !original.holds(user) => next == inst.into(),
                    Op::Store(_) => function[user].operands[0] != inst.into(),
                    Op::Phi if function.block_of(user) == Some(ends.header) => user == cursor,
                    Op::Phi | Op::Gep(_) | Op::Cast(_) | Op::Binary(_) => {
                        pending.extend(derived.insert(user).then_some(user));
                        true
                    }
                    _ => false,
                };
                if !is_allowed {
                    return None;
                }
            }
        }
        let is_own = |store: &&LoadOrStore| {
            insts::operand_insts(function, store.inst).any(|operand| derived.contains(&operand))
        };
        let stores = accesses.iter().filter(is_own).cloned().collect_vec();
        let ty = stores.iter().map(|store| store.ty).all_equal_value().ok()?;
        let is_dense =
            matches!(ty, Type::Scalar(_)) && original.module.alloc_size(ty) == original.module.store_size(ty);
        let paths = paths(original, ends);
        let slots = slots(function, &stores, &paths);
        if !is_dense || !(1..MAX_SLOTS).contains(slots.iter().max()?) {
            return None;
        }
        let firsts: Vec<_> =
            paths.iter().map(|path| first_place(original, cursor, &stores, path)).collect::<Option<_>>()?;
        let first = firsts.into_iter().flatten().all_equal_value().ok()?;
        let is_fixed =
            |value: Value| value == cursor.into() || value.inst().is_none_or(|it| !original.holds(it));
        let follows_cursor = if function[cursor].ty.is_ptr() {
            first.base == cursor.into()
        } else {
            i128::from(first.factor_of(cursor.into())) == stores[0].size
        };
        (follows_cursor && is_fixed(first.base) && first.terms.iter().all(|&(term, _)| is_fixed(term)))
            .then_some(Output { cursor, derived, stores, slots, first })
    }

    fn slot_count(&self) -> i128 {
        self.slots.iter().max().expect("there are stores") + 1
    }

    /// The address of the first element, with the step that it has if every store runs.
    fn first_address(
        &self,
        evolution: &mut Evolution<'_>,
        function: &Function,
        ends: Ends,
        step: i128,
    ) -> Option<Affine> {
        let start = incoming(function, self.cursor, ends.preheader);
        let at_start = |value: Value| if value == self.cursor.into() { start } else { value };
        let mut address = evolution.affine(at_start(self.first.base)).filter(|it| it.needs.is_empty())?;
        for &(term, factor) in &self.first.terms {
            let term = evolution.affine(at_start(term)).filter(|it| it.needs.is_empty())?.start;
            let exprs = &mut evolution.exprs;
            let wide = exprs.sext(term, 64);
            let bytes = exprs.scale(wide, factor.into());
            address.start = exprs.add(address.start, bytes);
        }
        address.start = evolution.exprs.offset(address.start, self.first.offset.into());
        address.step = evolution.exprs.int(Int::new(64, step));
        Some(address)
    }

    /// Makes each iteration write all its slots, in place of the stores.
    fn fill(&self, original: &Original<'_>, function: &mut Function, buffers: [Value; 2], lane: Value) {
        let Original { module, info, id, .. } = *original;
        let backedge = editor::last(function, info.loops.latches(id)[0]);
        let [no, yes] = [0, 1].map(|bit| function.constant(Int::new(1, bit)));
        let poison = function.constant(Constant::Poison(self.stores[0].ty));
        for slot in 0..self.slot_count() {
            let mut arms = Vec::new();
            for (store, _) in self.stores.iter().zip(&self.slots).filter(|&(_, &own)| own == slot) {
                let home = function.block_of(store.inst).expect("the store is in the loop");
                let choices = [(function[store.inst].operands[0], poison), (yes, no)];
                arms.push(
                    choices.map(|(new, old)| insts::merge_to_latch(function, info, id, (home, new), old)),
                );
                function.remove(store.inst);
            }
            let location = function[backedge].meta.location();
            let builder = &mut Builder::new(function, Position::Before(backedge));
            builder.meta = location;
            let [mut value, mut is_kept] = arms[0];
            for &[other, has_run] in &arms[1..] {
                value = builder.select(has_run, other, value);
                is_kept = builder.binary(BinaryOp::Or, is_kept, has_run);
            }
            let flag = builder.cast(CastOp::ZExt, is_kept, Type::I8);
            let [slots, slot] = [self.slot_count(), slot].map(|it| builder.number(Type::I64, it));
            let first = builder.binary(BinaryOp::Mul, lane, slots);
            let index = builder.binary(BinaryOp::Add, first, slot);
            for (buffer, value) in buffers.into_iter().zip([value, flag]) {
                let ty = builder.function.type_of(value);
                let (address, align) = strips::element(module, builder, buffer, ty, index);
                builder.store(value, address, align);
            }
        }
    }

    /// Adds the filter after a strip. Gives its header, the `i64` elements written so far, and the open block after it.
    fn drain(
        &self,
        module: &Module,
        function: &mut Function,
        buffers: [Value; 2],
        mined: &mut Mined,
        address: &Affine,
    ) -> (Block, Value, Block) {
        let LoadOrStore { inst, ty, size, .. } = self.stores[0];
        let aligns = self.stores.iter().filter_map(|store| match function[store.inst].op {
            Op::Store(access) => Some(access.align),
            _ => None,
        });
        let align = aligns.min().expect("there are stores");
        let zero = function.constant(Constant::number(Type::I64, 0));
        let before = mined.strips.carry(function, zero);
        let location = function[inst].meta.location();
        let builder = &mut Builder::new(function, Position::End(mined.end));
        builder.meta = location;
        let out = mined.expander.expand_from(builder, address.base, address.start);
        let [slots, one] = [self.slot_count(), 1].map(|it| builder.number(Type::I64, it));
        let length = builder.binary(BinaryOp::Add, mined.strips.last, one);
        let length = builder.binary(BinaryOp::Mul, length, slots);
        let last = builder.binary(BinaryOp::Sub, length, one);

        let filter = CountedLoop::open(builder, mined.end, "filter");
        let [done, latch, put] = ["filter.done", "filter.next", "filter.put"]
            .map(|it| builder.function.add_block_after(filter.header, it));
        let written = builder.phi(Type::I64, &[(mined.end, before)]);
        let [value, flag] = [(buffers[0], ty), (buffers[1], Type::I8)].map(|(buffer, ty)| {
            let (address, align) = strips::element(module, builder, buffer, ty, filter.phi.into());
            builder.load(ty, address, align)
        });
        let no = builder.number(Type::I8, 0);
        let is_kept = builder.icmp(IntPredicate::Ne, flag, no);
        builder.branch(is_kept, put, latch);
        builder.position = Position::End(put);
        let slot = builder.element(ty, size as u64, out, written.into());
        builder.store(value, slot, align);
        let more = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[written.into(), one]);
        builder.jump(latch);
        builder.position = Position::End(latch);
        let next = builder.phi(Type::I64, &[(put, more), (filter.header, written.into())]).into();
        filter.close(builder, latch, last, done);
        function[written].add_incoming(latch, next);
        mined.carried.push((before, next));
        (filter.header, next, done)
    }

    /// Removes the cursor. Its last value is `start`, moved by the elements that are `written`.
    fn retire(
        &self,
        function: &mut Function,
        mined: &mut Mined,
        [latch, done]: [Block; 2],
        start: Value,
        written: Value,
    ) {
        let ty = function[self.cursor].ty;
        let next = incoming(function, self.cursor, latch);
        let builder = &mut Builder::new(function, Position::End(done));
        let moved = match ty {
            // The cursor may start or end outside the array that the stores reach from it, so this is not `inbounds`.
            Type::PTR => {
                let index = Op::index(self.stores[0].ty, self.stores[0].size as u64);
                builder.op(index, Type::PTR, Flags::empty(), &[start, written])
            }
            Type::I64 => builder.binary(BinaryOp::Add, start, written),
            _ => {
                let narrow = builder.cast(CastOp::Trunc, written, ty);
                builder.binary(BinaryOp::Add, start, narrow)
            }
        };
        for (_, value) in mined.live_outs.iter_mut().filter(|(_, value)| *value == next) {
            *value = moved;
        }
        let carried = incoming(function, self.cursor, mined.strips.head);
        mined.carried.retain(|&(phi, _)| phi != carried);
        for inst in self.derived.iter().copied().chain(carried.inst()).sorted() {
            function.remove(inst);
        }
    }
}

/// Every way from the header to the latch.
fn paths(original: &Original<'_>, ends: Ends) -> Vec<Vec<Block>> {
    let mut pending = vec![vec![ends.header]];
    let mut paths = Vec::new();
    while let Some(path) = pending.pop() {
        let last = path[path.len() - 1];
        if last == ends.latch {
            paths.push(path);
            continue;
        }
        let onward = original.function.successors(last).iter().unique();
        pending.extend(onward.map(|&next| [&path[..], &[next]].concat()));
    }
    paths
}

/// Gives each store the first slot after those of the stores that may run before it.
fn slots(function: &Function, stores: &[LoadOrStore], paths: &[Vec<Block>]) -> Vec<i128> {
    let homes = stores.iter().filter_map(|store| function.block_of(store.inst)).collect_vec();
    let mut slots = Vec::new();
    for home in &homes {
        let shares_a_path = |other| paths.iter().any(|path| path.contains(home) && path.contains(other));
        let earlier = homes.iter().zip(&slots).filter(|&(other, _)| shares_a_path(other));
        slots.push(earlier.map(|(_, slot)| slot + 1).max().unwrap_or(0));
    }
    slots
}

/// Where the first store on a path goes, or `Some(None)` if it has none. Gives `None` unless its stores follow each other
/// in memory, and the cursor moves by as many elements.
fn first_place(
    original: &Original<'_>,
    cursor: Inst,
    stores: &[LoadOrStore],
    path: &[Block],
) -> Option<Option<Place>> {
    let function = original.function;
    let on_path = |mut value: Value| {
        while let Some(phi) = value.inst().filter(|&inst| function[inst].op == Op::Phi)
            && let Some(at @ 1..) = path.iter().position(|&block| function.block_of(phi) == Some(block))
        {
            value = incoming(function, phi, path[at - 1]);
        }
        value
    };
    let size = stores[0].size as i64;
    let run =
        stores.iter().filter(|store| function.block_of(store.inst).is_some_and(|it| path.contains(&it)));
    let places =
        run.map(|store| Place::reading(function, function[store.inst].operands[1], &on_path)).collect_vec();
    let is_in_order = places
        .iter()
        .tuple_windows()
        .all(|(a, b)| a.shares_row(b) && b.offset.wrapping_sub(a.offset) == size);

    let next = incoming(function, cursor, path[path.len() - 1]);
    let origin = Place::of(function, cursor.into());
    let (unit, [from, to]) = if function[cursor].ty.is_ptr() {
        (size, [origin, Place::reading(function, next, &on_path)])
    } else {
        (1, [cursor.into(), next].map(|index| origin.clone().plus(function, index, &on_path)))
    };
    let keeps_up = from.shares_row(&to) && to.offset == unit * places.len() as i64;
    (is_in_order && keeps_up).then(|| places.into_iter().next())
}
