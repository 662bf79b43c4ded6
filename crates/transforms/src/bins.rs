//! Counts a histogram of few bins in registers, one sum for each.
//!
//! ```text
//! for i in 0..n:                      for i in 0..n:
//!   count[code[i] & 3] += 1    =>       for b in 0..4: sum[b] += (code[i] & 3) == b
//!                                     for b in 0..4: if sum[b] != 0: count[b] += sum[b]
//! ```
//!
//! A bin that the loop never touches may not exist, and its sum is zero. Any other access that may alias the bins is
//! ruled out by a check before the loop.

use itertools::Itertools;
use lanefold_analysis::{Affine, Aliasing, Evolution, Interval, MAX_CHECKS, Refusal};
use lanefold_ir::{
    BinaryOp, Builder, CastOp, Effects, Flags, Function, GepStep, Inst, Int, IntPredicate, Op, Position,
    Type, Value,
};

use crate::accesses::{LoadOrStore, accesses};
use crate::defer::block_on_exit;
use crate::editor;
use crate::extents::Extents;
use crate::rewrite::Ends;
use crate::uses::LoopUses;
use crate::{Original, Proposal, Rewrite, insts};

/// The most sums in one loop. More would not fit in registers.
const MAX_SUMS: i128 = 16;
/// The most terms that an index is followed through.
const MAX_TERMS: usize = 16;
/// Each histogram is compared with every other access, so a loop with more is left alone.
const MAX_ACCESSES: usize = 64;

/// A histogram of few bins is as many reductions.
pub(crate) struct CountBins;

/// `bins[index] += weight`, or `-=`, in one block.
struct Histogram {
    load: Inst,
    update: Inst,
    weight: Value,
    /// The `getelementptr` of a bin, whose last operand is an index.
    address: Inst,
    /// The address of bin zero.
    base: Value,
    /// What the `i64` index is the sum of.
    terms: Vec<Value>,
    /// The least and the greatest index.
    indices: [i128; 2],
    /// The store, as if it wrote all bins.
    whole: LoadOrStore,
}

impl Rewrite for CountBins {
    fn name(&self) -> &str {
        "count-bins"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        if !original.is_refused_for(|refusal| matches!(refusal, Refusal::Overlap(..) | Refusal::MayAlias(..)))
        {
            return None;
        }
        let ends = original.ends()?;
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let mut aliasing = Aliasing::new(module, function, info, id);
        let accesses = accesses(original, &mut evolution, &mut aliasing)?;
        let count = evolution.whole_count().filter(|_| accesses.len() <= MAX_ACCESSES)?;
        let uses = LoopUses::new(original);
        let histograms = accesses.iter().filter_map(|it| Histogram::of(original, &mut evolution, &uses, it));
        let histograms = histograms.collect_vec();
        let sums: i128 = histograms.iter().map(|it| it.indices[1] - it.indices[0] + 1).sum();
        if !(1..=MAX_SUMS).contains(&sums) {
            return None;
        }

        let mut exprs = evolution.exprs;
        let mut extents = Extents::new(&mut exprs, module.pointer_bits(), count)?;
        let owner = |inst| histograms.iter().find(|it| [it.load, it.whole.inst].contains(&inst));
        for histogram in &histograms {
            let own = accesses.iter().filter(|it| [histogram.load, histogram.whole.inst].contains(&it.inst));
            for other in &accesses {
                let may_alias = own.clone().any(|it| aliasing.may_alias(it.class, other.class));
                let other = match owner(other.inst) {
                    // Sums into the same bins commute.
                    Some(other) if other.has_bins_of(histogram, function) => continue,
                    Some(other) => &other.whole,
                    None => other,
                };
                if may_alias {
                    extents.keep_apart(&mut exprs, &histogram.whole, other)?;
                }
            }
        }
        if extents.conditions() > MAX_CHECKS {
            return None;
        }

        let mut editor = original.edit();
        editor.version_on("nothing else touches the bins", exprs, &extents)?;
        let ends = Ends { preheader: editor.preheader()?, ..ends };
        let mut totals = Vec::new();
        for histogram in &histograms {
            for bin in histogram.indices[0]..=histogram.indices[1] {
                totals.push((histogram, bin, histogram.sum(editor.function(), original, ends, bin)));
            }
        }
        let function = editor.function();
        for (histogram, bin, total) in totals {
            histogram.flush(function, ends, bin, total);
        }
        for histogram in &histograms {
            for inst in [histogram.whole.inst, histogram.update, histogram.load] {
                function.remove(inst);
            }
        }
        Some(editor.finish())
    }
}

impl Histogram {
    /// The histogram that `store` ends, if nothing but its update reads a bin.
    fn of(
        original: &Original<'_>,
        evolution: &mut Evolution<'_>,
        uses: &LoopUses,
        store: &LoadOrStore,
    ) -> Option<Histogram> {
        let function = original.function;
        let update =
            store.stored?.inst().filter(|_| store.address.is_none() && store.ty.int_bits() > Some(1))?;
        let address = function[store.inst].operands[1].inst()?;
        let is_old_value = |value: Value| {
            function
                .def(value)
                .is_some_and(|it| matches!(it.op, Op::Load(_)) && it.operands[0] == address.into())
        };
        let (load, weight) = match (&function[update].op, &function[update].operands[..]) {
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub), &[a, b]) if is_old_value(a) => (a.inst()?, b),
            (Op::Binary(BinaryOp::Add), &[a, b]) if is_old_value(b) => (b.inst()?, a),
            _ => return None,
        };
        let is_private = uses.users(load) == [update] && uses.users(update) == [store.inst];
        if !is_private || store.ty.is_vector() || function.block_of(load) != function.block_of(store.inst) {
            return None;
        }
        // The store would undo an update of the same bin that came after the load.
        let after_load = function.insts(function.block_of(load)?).skip_while(|&inst| inst != load);
        let mut writes = after_load.filter(|&inst| function.effects(inst).contains(Effects::WRITES));
        if writes.next() != Some(store.inst) {
            return None;
        }

        let op = &function[address].op;
        let Op::Gep(gep) = op else { return None };
        let &GepStep::Scale(scale) = gep.steps.last()? else { return None };
        let body = original.analysis?.body();
        let (mut base, mut terms) = (Value::from(address), Vec::new());
        let mut reach = Interval::exactly(Int::new(64, 0));
        // LLVM gives each term of a sum of indices a `getelementptr` of its own.
        while let Some(link) = base.inst().filter(|&inst| original.holds(inst)) {
            let &[inner, ref zeros @ .., index] = &function[link].operands[..] else { return None };
            let is_plain = zeros.iter().all(|&it| function.as_int(it).is_some_and(|int| int.is_zero()));
            if function[link].op != *op
                || !is_plain
                || function.type_of(index) != Type::I64
                || terms.len() == MAX_TERMS
            {
                return None;
            }
            let term = body.interval(function, body.operand(index));
            reach = Interval::of(&Op::Binary(BinaryOp::Add), Type::I64, Type::I64, &[reach, term]);
            terms.push(index);
            base = inner;
        }
        let span = reach.high.checked_sub(reach.low).filter(|&span| span < MAX_SUMS && !terms.is_empty())?;
        let scale = Some(i128::from(scale)).filter(|&scale| scale >= store.size)?;
        let origin = evolution.affine(base)?;
        let first =
            Affine { start: evolution.exprs.offset(origin.start, reach.low.checked_mul(scale)?), ..origin };
        let whole = LoadOrStore { address: Some(first), size: span * scale + store.size, ..store.clone() };
        Some(Histogram {
            load,
            update,
            weight,
            address,
            base,
            terms,
            indices: [reach.low, reach.high],
            whole,
        })
    }

    /// Whether each of its bins is either one of the other's, or apart from them all.
    fn has_bins_of(&self, other: &Histogram, function: &Function) -> bool {
        let key = |it: &Histogram| (&function[it.address].op, it.base, it.whole.ty);
        key(self) == key(other)
    }

    /// Adds a phi that sums one bin, and gives its value at the latch.
    fn sum(&self, function: &mut Function, original: &Original<'_>, ends: Ends, bin: i128) -> Value {
        let (ty, store) = (self.whole.ty, self.whole.inst);
        let home = function.block_of(store).expect("the store is in the loop");
        let location = function[store].meta.location();
        let mut builder = Builder::new(function, Position::Before(store));
        builder.meta = location;
        let zero = builder.number(ty, 0);
        let index = self.terms.iter().copied().reduce(|a, b| builder.binary(BinaryOp::Add, a, b));
        let index = index.expect("a bin has an index");
        let bin = builder.number(Type::I64, bin);
        let is_hit = builder.icmp(IntPredicate::Eq, index, bin);
        let term = if builder.function.as_int(self.weight).is_some_and(|weight| weight.unsigned() == 1) {
            builder.cast(CastOp::ZExt, is_hit, ty)
        } else {
            builder.select(is_hit, self.weight, zero)
        };
        let partial =
            insts::add_phi(builder.function, ends.header, self.load, ".sum", [(ends.preheader, zero)]);
        let new = builder.binary(BinaryOp::Add, partial.into(), term);
        let next = insts::merge_to_latch(function, original.info, original.id, (home, new), partial.into());
        function[partial].add_incoming(ends.latch, next);
        next
    }

    /// Updates one bin after the loop, unless its total is zero.
    fn flush(&self, function: &mut Function, ends: Ends, bin: i128, total: Value) {
        let ty = self.whole.ty;
        let mut frozen = total;
        let block = block_on_exit(function, ends, |builder| {
            // A weight may be poison.
            frozen = builder.op(Op::Freeze, ty, Flags::empty(), &[total]);
            let zero = builder.number(ty, 0);
            builder.icmp(IntPredicate::Ne, frozen, zero)
        });
        let end = editor::last(function, block);
        let copies =
            [self.address, self.load, self.update, self.whole.inst].map(|inst| function.clone_inst(inst));
        let [address, load, update, store] = copies;
        let at = function[address].operands.len() - 1;
        function[address].operands[0] = self.base;
        function[address].operands[at] = function.constant(Int::new(64, bin));
        function[load].operands[0] = address.into();
        function[update].operands.copy_from_slice(&[load.into(), frozen]);
        function[store].operands.copy_from_slice(&[update.into(), address.into()]);
        for inst in copies {
            function[inst].flags = Flags::empty();
            function[inst].meta = function[inst].meta.location();
            function.place(inst, block, Some(end));
        }
    }
}
