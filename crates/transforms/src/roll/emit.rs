//! Rebuilds a stretch in its new order, with a loop for each stage.
//!
//! The buffer has a row for each bundle whose values leave its loop, and one for each operand that is gathered from scalar
//! code. A loop stores whole rows, and loads a row or any elements that a table names.

use itertools::Itertools;
use lanefold_ir::{
    Access, BinaryOp, Block, Builder, CastOp, Constant, Flags, Function, Inst, Int, Meta, Module, Op,
    Position, Type, Value,
};
use rustc_hash::FxHashMap;

use super::Rollable;
use super::bundles::{Bundle, BundleId, Bundles, Sum};
use super::likeness::Lane;
use super::stages::Step;
use super::stretch::{Around, Stretch, lane_bytes};
use crate::dead::UseCounts;
use crate::editor::{incoming, last, retarget};
use crate::insts::{body, operand_insts};
use crate::strips::{CountedLoop, allocate};

/// What rows are aligned to, and the least gap between two, which keeps a vector load within one.
const ROW_GAP: i64 = 16;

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

impl<'a> Emitter<'a> {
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

    /// An operand that comes from outside the loop.
    fn operand(&mut self, operand: &[Lane], lane: Value) -> Value {
        if let Ok(uniform) = operand.iter().all_equal_value() {
            return self.value(uniform);
        }
        let ty = operand[0].ty(self.builder.function);
        let numbers =
            operand.iter().map(|it| if let Lane::Number(number) = it { Some(number) } else { None });
        if let Some(numbers) = numbers.collect::<Option<Vec<_>>>() {
            return self.table(ty, numbers.into_iter().map(bits_of).collect(), lane);
        }
        let elements = match self.bundles.giving(operand) {
            Some(source) => offsets(self.rows[&source], ty).take(operand.len()).collect(),
            None => operand.iter().map(|it| self.offset_of(it, ty)).collect_vec(),
        };
        let address = if elements.iter().copied().eq(offsets(elements[0], ty).take(elements.len())) {
            self.in_row(elements[0], ty, elements.len(), lane)
        } else {
            let offset = self.table(Type::I64, elements.into_iter().map(i128::from).collect(), lane);
            self.advance(self.buffer, offset)
        };
        self.load(ty, address)
    }

    fn instruction(&mut self, id: BundleId, mut operands: Vec<Value>, lane: Value) -> Value {
        let bundle = &self.bundles[id];
        if bundle.op == Op::Phi {
            let address =
                self.in_row(self.carried[&bundle.hands_on.unwrap_or(id)], bundle.ty, bundle.lanes(), lane);
            let Some(&next) = operands.first() else { return self.load(bundle.ty, address) };
            self.store(next, address);
            return next;
        }
        let function = &*self.builder.function;
        let aligns = bundle.insts().filter_map(|inst| match function[inst].op {
            Op::Load(access) | Op::Store(access) => Some(access.align),
            _ => None,
        });
        let Some(align) = aligns.min() else {
            return self.builder.op(bundle.op.clone(), bundle.ty, bundle.flags, &operands);
        };
        let meta = common_meta(function, bundle);
        operands.push(self.address(bundle, lane));
        self.builder.meta = meta;
        let access = match bundle.op {
            Op::Load(_) => {
                self.builder.op(Op::Load(Access::aligned(align)), bundle.ty, Flags::empty(), &operands)
            }
            _ => self.builder.op(Op::Store(Access::aligned(align)), Type::Void, Flags::empty(), &operands),
        };
        self.locate(bundle);
        access
    }

    fn address(&mut self, bundle: &Bundle, lane: Value) -> Value {
        let stretch = self.stretch;
        let places =
            bundle.insts().map(|inst| stretch.place(inst).expect("an access has a place")).collect_vec();
        let mut offset = self.by_lane(places.iter().map(|place| place.offset).collect(), lane);
        for term in places.iter().flat_map(|place| &place.terms).map(|&(term, _)| term).unique() {
            let factor = self.by_lane(places.iter().map(|place| place.factor_of(term)).collect(), lane);
            let is_wide = self.builder.function.type_of(term) == Type::I64;
            let term = if is_wide { term } else { self.builder.cast(CastOp::SExt, term, Type::I64) };
            let product = self.builder.binary(BinaryOp::Mul, term, factor);
            offset = self.builder.binary(BinaryOp::Add, offset, product);
        }
        self.advance(places[0].base, offset)
    }

    /// The number for each lane: a formula if they are evenly spaced, and an entry of a table if not.
    fn by_lane(&mut self, numbers: Vec<i64>, lane: Value) -> Value {
        let mut steps = numbers.iter().tuple_windows().map(|(a, b)| b.wrapping_sub(*a));
        let Ok(step) = steps.all_equal_value() else {
            return self.table(Type::I64, numbers.into_iter().map(i128::from).collect(), lane);
        };
        let first = self.builder.number(Type::I64, numbers[0].into());
        if step == 0 {
            return first;
        }
        let step = self.builder.number(Type::I64, step.into());
        let travel = self.builder.binary(BinaryOp::Mul, lane, step);
        self.builder.binary(BinaryOp::Add, travel, first)
    }

    /// Loads a lane's entry of a constant table. Integers are kept narrow, which tells the vectorizer their range.
    fn table(&mut self, ty: Type, entries: Vec<i128>, lane: Value) -> Value {
        let fits =
            |narrow: &Type| entries.iter().all(|&it| Int::new(8 * size_of(*narrow), it).signed() == it);
        let is_narrower = |narrow: &Type| ty.is_int() && size_of(*narrow) < size_of(ty);
        let stored = Some(Type::I16).filter(is_narrower).filter(fits).unwrap_or(ty);
        let mut bytes = Vec::new();
        for entry in &entries {
            let mut own = entry.to_le_bytes()[..size_of(stored) as usize].to_vec();
            if !self.module.is_little_endian() {
                own.reverse();
            }
            bytes.extend(own);
        }
        let table = self.builder.function.constant(Constant::Table(bytes.into()));
        let offset = self.by_lane(offsets(0, stored).take(entries.len()).collect(), lane);
        let address = self.advance(table, offset);
        let entry = self.load(stored, address);
        if stored == ty { entry } else { self.builder.cast(CastOp::SExt, entry, ty) }
    }

    fn value(&mut self, lane: &Lane) -> Value {
        match lane {
            Lane::Value(value) => *value,
            Lane::Number(number) => self.builder.function.constant(number.clone()),
        }
    }

    fn add_row(&mut self, ty: Type, lanes: usize) -> i64 {
        let row = self.buffer_bytes;
        let bytes = lanes as i64 * i64::from(size_of(ty));
        self.buffer_bytes += bytes + ROW_GAP + (-bytes).rem_euclid(ROW_GAP);
        row
    }

    /// Where a value lies in the buffer.
    fn offset_of(&self, value: &Lane, ty: Type) -> i64 {
        match value.value().and_then(|value| self.bundles.home(value)) {
            Some((id, lane)) => self.rows[&id] + lane as i64 * i64::from(size_of(ty)),
            None => self.slots[value],
        }
    }

    fn in_row(&mut self, row: i64, ty: Type, lanes: usize, lane: Value) -> Value {
        let offset = self.by_lane(offsets(row, ty).take(lanes).collect(), lane);
        self.advance(self.buffer, offset)
    }

    fn in_buffer(&mut self, offset: i64) -> Value {
        let offset = self.builder.number(Type::I64, offset.into());
        self.advance(self.buffer, offset)
    }

    fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        self.builder.op(Op::byte_offset(), Type::PTR, Flags::empty(), &[pointer, bytes])
    }

    /// Loads from the buffer or a table, where an `i1` takes a byte.
    fn load(&mut self, ty: Type, address: Value) -> Value {
        if ty != Type::I1 {
            return self.builder.load(ty, address, size_of(ty));
        }
        let byte = self.builder.load(Type::I8, address, 1);
        self.builder.cast(CastOp::Trunc, byte, ty)
    }

    fn store(&mut self, mut value: Value, address: Value) {
        let ty = self.builder.function.type_of(value);
        if ty == Type::I1 {
            value = self.builder.cast(CastOp::SExt, value, Type::I8);
        }
        self.builder.store(value, address, size_of(ty));
    }
}

fn size_of(ty: Type) -> u32 {
    lane_bytes(ty).expect("only such types are bundled")
}

/// The offsets of adjacent elements.
fn offsets(first: i64, ty: Type) -> impl Iterator<Item = i64> {
    (first..).step_by(size_of(ty) as usize)
}

fn bits_of(number: &Constant) -> i128 {
    match *number {
        Constant::Int(int) => int.signed(),
        Constant::F32(bits) => bits.into(),
        Constant::F64(bits) => bits.into(),
        _ => unreachable!("a lane's number is an integer or a float"),
    }
}

/// What a rolled access may say of aliasing: that which all its members say.
fn common_meta(function: &Function, bundle: &Bundle) -> Meta {
    let metas = bundle.insts().map(|inst| &function[inst].meta).collect_vec();
    if metas.iter().map(|meta| [meta.tbaa(), meta.alias_scope(), meta.noalias()]).all_equal() {
        metas[0].speculated()
    } else {
        metas[0].location()
    }
}
