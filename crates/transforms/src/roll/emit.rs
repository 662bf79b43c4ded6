//! Rebuilds a stretch in its new order, with a loop for each stage.
//!
//! This module lays out the loops and the scalar code between them. [`instructions`] fills in each loop's body, and
//! [`buffer`] holds the values that pass from one to another.

mod buffer;
mod instructions;

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Block, Builder, Function, Inst, Int, Module, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use self::buffer::offsets;
use super::Rollable;
use super::bundles::{Bundle, BundleId, Bundles, Sum};
use super::likeness::Lane;
use super::stages::Step;
use super::stretch::{Around, Stretch};
use crate::dead::UseCounts;
use crate::editor::{incoming, last, retarget};
use crate::insts::{body, operand_insts};
use crate::strips::{CountedLoop, allocate};

/// Rebuilds a stretch, and gives the header and the trip count of each new loop.
pub(super) fn emit(module: &Module, function: &mut Function, rollable: &Rollable) -> Vec<(Block, f64)> {
    let Rollable { stretch, bundles, steps } = rollable;
    let first = function.block_of(stretch.insts[0]).expect("a stretch stands in a block");
    let rest = std::iter::successors(Some(stretch.insts[0]), |&inst| function.next_inst(inst)).collect_vec();
    for &inst in &rest {
        function.remove(inst);
    }
    let buffer = allocate(function, Type::I8, 0);
    let mut emitter = Emitter {
        module,
        builder: Builder::new(function, Position::End(first)),
        block: first,
        stretch,
        bundles,
        replacements: FxHashMap::default(),
        buffer,
        buffer_bytes: 0,
        rows: FxHashMap::default(),
        slots: FxHashMap::default(),
        carried: FxHashMap::default(),
        totals: FxHashMap::default(),
    };
    emitter.start_phis();
    let mut loops = Vec::new();
    for step in steps {
        match step {
            Step::Scalar(inst) => emitter.scalar(*inst),
            Step::Stage(stage) => loops.push(emitter.stage(stage)),
        }
    }
    emitter.leave_the_loop();
    let Emitter { block: end, buffer_bytes, replacements, .. } = emitter;
    let slot = buffer.inst().expect("a buffer is an instruction");
    function[slot].operands[0] = function.constant(Int::new(64, buffer_bytes.into()));
    if buffer_bytes == 0 {
        function.remove(slot);
    }
    for &inst in &rest[stretch.insts.len()..] {
        function.place(inst, end, None);
    }
    for successor in function.successors(end).to_vec() {
        for phi in function.phis(successor).collect_vec() {
            retarget(function, phi, first, end);
        }
    }
    function.replace_uses(|value| replacements.get(&value).copied().unwrap_or(value));
    let gone = stretch.phis.iter().chain(&stretch.insts).filter(|&&inst| function.block_of(inst).is_none());
    let suspects = gone.flat_map(|&inst| operand_insts(function, inst)).collect();
    UseCounts::new(function).remove_dead(function, suspects);
    loops
}

struct Emitter<'a> {
    module: &'a Module,
    builder: Builder<'a>,
    /// The block between the loops that is being filled.
    block: Block,
    stretch: &'a Stretch,
    bundles: &'a Bundles,
    /// What takes the place of each sum, and of each member that scalar code needs.
    replacements: FxHashMap<Value, Value>,
    buffer: Value,
    buffer_bytes: i64,
    /// The offsets in the buffer of the bundles, and of the scalar operands, that are there.
    rows: FxHashMap<BundleId, i64>,
    slots: FxHashMap<Lane, i64>,
    /// For a bundle of phis, the row that takes them from one iteration to the next.
    carried: FxHashMap<BundleId, i64>,
    /// For the terms of a sum, what their loop adds up.
    totals: FxHashMap<BundleId, Value>,
}

impl Emitter<'_> {
    /// Stores the starts of the bundled phis before their loop, in place of those phis.
    fn start_phis(&mut self) {
        let Some(Around { preheader, .. }) = self.stretch.around else { return };
        self.builder.position = Position::Before(last(self.builder.function, preheader));
        for (id, phis) in self.bundles.iter().filter(|(_, it)| it.op == Op::Phi && it.hands_on.is_none()) {
            self.locate(phis);
            let row = self.add_row(phis.ty, phis.lanes());
            self.carried.insert(id, row);
            for (phi, offset) in phis.insts().zip(offsets(row, phis.ty)) {
                let address = self.in_buffer(offset);
                self.store(incoming(self.builder.function, phi, preheader), address);
                self.builder.function.remove(phi);
            }
        }
        self.builder.position = Position::End(self.block);
    }

    /// The phis of the loop's exit that take a member.
    fn live_outs(&self) -> Vec<(Inst, Value)> {
        let function = &*self.builder.function;
        let phis = self.stretch.around.into_iter().flat_map(|around| function.phis(around.exit));
        let taken = phis.map(|phi| (phi, function[phi].operands[0]));
        taken.filter(|&(_, value)| self.bundles.home(value).is_some()).collect()
    }

    /// Takes such members out of the buffer once, after the loop.
    fn leave_the_loop(&mut self) {
        for (phi, value) in self.live_outs() {
            let function = &*self.builder.function;
            let ty = function[phi].ty;
            let exit = function.block_of(phi).expect("the phi is in the exit");
            self.builder.position =
                Position::Before(body(function, exit).next().expect("a block has an end"));
            let address = self.in_buffer(self.offset_of(&Lane::Value(value), ty));
            let loaded = self.load(ty, address);
            self.replacements.insert(phi.into(), loaded);
            self.builder.function.remove(phi);
        }
    }

    fn scalar(&mut self, inst: Inst) {
        let Some(sum) = self.bundles.sums.iter().find(|sum| sum.additions.contains(&inst)) else {
            return self.builder.function.place(inst, self.block, None);
        };
        if inst == sum.additions[0] {
            self.builder.meta = self.builder.function[inst].meta.location();
            let others = if self.start_of(sum).is_some() { &[][..] } else { &sum.other_terms };
            let terms = sum.bundles.iter().map(|id| self.totals[id]).chain(others.iter().copied());
            let total = terms.reduce(|a, b| self.builder.binary(BinaryOp::Add, a, b));
            self.replacements.insert(inst.into(), total.expect("a sum has a bundle"));
        }
    }

    /// The one other term of a sum, if its loop can start from that, as an inner loop does from an outer sum.
    fn start_of(&self, sum: &Sum) -> Option<Value> {
        let (&[start], [_]) = (&sum.other_terms[..], &sum.bundles[..]) else { return None };
        // A bundled phi may leave its lane only after this loop.
        (self.stretch.holding(start).is_none() && self.bundles.home(start).is_none()).then_some(start)
    }

    fn stage(&mut self, stage: &[BundleId]) -> (Block, f64) {
        let bundles = self.bundles;
        let lanes = bundles[stage[0]].lanes();
        self.locate(&bundles[stage[0]]);
        for operand in stage.iter().flat_map(|&id| &bundles[id].operands) {
            self.gather(operand);
        }
        let counted = CountedLoop::open(&mut self.builder, self.block, "rolled");
        let lane = Value::from(counted.phi);
        let mut accumulators = Vec::new();
        for sum in &bundles.sums {
            for &id in sum.bundles.iter().filter(|id| stage.contains(id)) {
                let start = self.start_of(sum).unwrap_or_else(|| self.builder.number(bundles[id].ty, 0));
                accumulators.push((id, self.builder.phi(bundles[id].ty, &[(self.block, start)])));
            }
        }

        let mut values = FxHashMap::default();
        let mut operands_by_lanes = FxHashMap::default();
        for &id in stage {
            self.locate(&bundles[id]);
            let mut operands = Vec::new();
            for operand in &bundles[id].operands {
                let own = bundles.giving(operand).and_then(|source| values.get(&source).copied());
                let value = || own.unwrap_or_else(|| self.operand(operand, lane));
                operands.push(*operands_by_lanes.entry(operand).or_insert_with(value));
            }
            values.insert(id, self.instruction(id, operands, lane));
        }
        for &id in stage.iter().filter(|&&id| self.leaves(id, stage)).collect_vec() {
            let row = self.add_row(bundles[id].ty, lanes);
            self.rows.insert(id, row);
            let address = self.in_row(row, bundles[id].ty, lanes, lane);
            self.store(values[&id], address);
        }
        for (id, phi) in accumulators {
            let total = self.builder.binary(BinaryOp::Add, phi.into(), values[&id]);
            self.builder.function[phi].add_incoming(counted.header, total);
            self.totals.insert(id, total);
        }

        self.block = self.builder.function.add_block_after(counted.header, "rolled.end");
        let last = self.builder.number(Type::I64, lanes as i128 - 1);
        counted.close(&mut self.builder, counted.header, last, self.block);
        self.builder.position = Position::End(self.block);
        self.extract(stage);
        (counted.header, lanes as f64)
    }

    /// Gives what follows the source location of a bundle.
    fn locate(&mut self, bundle: &Bundle) {
        let own = bundle.hands_on.map_or(bundle, |phis| &self.bundles[phis]);
        let first = own.insts().next().expect("a bundle has a member");
        self.builder.meta = self.builder.function[first].meta.location();
    }

    /// Whether anything outside a bundle's loop needs its values.
    fn leaves(&self, id: BundleId, stage: &[BundleId]) -> bool {
        let bundles = self.bundles;
        let others = bundles.iter().filter(|(other, _)| !stage.contains(other));
        bundles[id].insts().any(|inst| bundles.extracted.contains(&inst))
            || self.live_outs().iter().any(|&(_, value)| bundles[id].members.contains(&value.inst()))
            || others.flat_map(|(_, it)| &it.operands).any(|operand| bundles.sources(operand).contains(&id))
    }

    fn extract(&mut self, stage: &[BundleId]) {
        let bundles = self.bundles;
        for &id in stage {
            for inst in bundles[id].insts().filter(|inst| bundles.extracted.contains(inst)) {
                let address = self.in_buffer(self.offset_of(&Lane::Value(inst.into()), bundles[id].ty));
                let value = self.load(bundles[id].ty, address);
                self.replacements.insert(inst.into(), value);
            }
        }
    }

    /// Stores the lanes of an operand that neither a bundle nor a table can give.
    fn gather(&mut self, operand: &[Lane]) {
        let is_constant = operand.iter().all(|lane| lane.value().is_none());
        if operand.iter().all_equal() || is_constant || self.bundles.giving(operand).is_some() {
            return;
        }
        let is_bundled = |lane: &Lane| lane.value().and_then(|value| self.bundles.home(value)).is_some();
        let missing = operand.iter().filter(|&lane| !is_bundled(lane) && !self.slots.contains_key(lane));
        let missing = missing.unique().collect_vec();
        let Some(first) = missing.first() else { return };
        let ty = first.ty(self.builder.function);
        let row = self.add_row(ty, missing.len());
        for (lane, offset) in missing.into_iter().zip(offsets(row, ty)) {
            self.slots.insert(lane.clone(), offset);
            let value = self.value(lane);
            let address = self.in_buffer(offset);
            self.store(value, address);
        }
    }
}
