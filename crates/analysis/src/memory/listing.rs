//! In a short loop of constant length, works out the address of every iteration. That sees through constant tables of
//! indices, and through the quotient and remainder that make rows of one counter.
//!
//! ```text
//! for k in 0..4: a[order[k]]            a + 0, 8, 4, 12
//! for k in 0..4: a[k / 2 * n + k % 2]   a + 0, 4, 4n, 4n + 4
//! ```

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use lanefold_ir::{BinaryOp, CastOp, Constant, Flags, GepStep, Global, Int, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::groups::Group;
use super::{Address, MemoryAccess, Speculation};
use crate::scope::Scope;
use crate::{
    Affine, Aliasing, Body, Dependence, DependenceKind, Evolution, Expr, Exprs, Iterations, NodeId, Operand,
};

/// The most iterations that are listed.
pub const MAX_LISTED: usize = 256;
/// The most addresses that are worked out for one loop.
const MAX_PLACES: usize = 4096;
/// The longest chain of instructions that an address is followed through.
const MAX_DEPTH: usize = 12;

/// The address of an access in each iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// A pointer from before the loop.
    pub base: Value,
    /// The bytes from there: a part that is known only at run time, which names a row, and a constant.
    pub places: Vec<(Expr, i128)>,
    /// The least power of two of iterations after which the pattern repeats, or the loop has ended.
    pub period: u32,
    /// The bytes that the pattern moves by when it repeats.
    pub advance: Expr,
}

impl Listing {
    /// The row that all places lie in, and their lowest and highest offsets.
    pub(super) fn only_row(&self) -> Option<(Expr, i128, i128)> {
        let row = self.places.iter().map(|&(row, _)| row).all_equal_value().ok()?;
        let (low, high) = self.places.iter().map(|&(_, offset)| offset).minmax().into_option()?;
        Some((row, low, high))
    }
}

/// Lists the accesses that can be. One that has no formula and stays in one row is then known to lie within that.
pub(crate) fn list(
    scope: Scope<'_>,
    body: &Body,
    iterations: &Iterations,
    evolution: &mut Evolution<'_>,
    accesses: &mut [MemoryAccess],
) {
    let Some(backedges) = evolution.exprs.as_int(iterations.backedges) else { return };
    let count = backedges.unsigned().saturating_add(1).try_into().unwrap_or(usize::MAX);
    if !iterations.is_exact || count > MAX_LISTED || count * accesses.len() > MAX_PLACES {
        return;
    }
    let (tables, known) = Default::default();
    let mut evaluator = Evaluator { scope, body, accesses, evolution, tables, known };
    let listings = accesses.iter().map(|access| evaluator.listing(access, count)).collect_vec();
    let exprs = &mut evolution.exprs;
    for (access, listing) in accesses.iter_mut().zip(listings) {
        let Some(listing) = listing else { continue };
        if let (Address::Unknown, Some((row, low, high))) = (&access.address, listing.only_row()) {
            let step = exprs.number(exprs.bits(row), 0);
            let start = exprs.offset(row, low);
            let first = Affine { base: Some(listing.base), start, step, needs: SmallVec::new() };
            access.address = Address::Within(first, (high - low) as u64);
        }
        access.listing = Some(Arc::new(listing));
    }
}

/// An integer, or a pointer and the bytes from there.
#[derive(Clone, Copy)]
struct Term {
    base: Option<Value>,
    bytes: Expr,
}

struct Evaluator<'a, 'b> {
    scope: Scope<'a>,
    body: &'a Body,
    accesses: &'a [MemoryAccess],
    evolution: &'a mut Evolution<'b>,
    tables: FxHashMap<Global, Option<Arc<[u8]>>>,
    /// Each node's value in an iteration.
    known: FxHashMap<(NodeId, usize), Option<Term>>,
}

impl Evaluator<'_, '_> {
    fn listing(&mut self, access: &MemoryAccess, count: usize) -> Option<Listing> {
        let addresses: Vec<_> =
            (0..count).map(|k| self.address(access, k, MAX_DEPTH)).collect::<Option<_>>()?;
        let base = addresses.iter().map(|address| address.base).all_equal_value().ok()??;
        let exprs = &mut self.evolution.exprs;
        let places = addresses.iter().map(|address| exprs.split_constant(address.bytes)).collect_vec();
        // Differences of such offsets cannot wrap.
        if places.iter().any(|&(_, offset)| offset.abs() > i32::MAX.into()) {
            return None;
        }
        let mut period = 1;
        while period < count {
            let pairs = addresses.iter().zip(&addresses[period..]);
            if let Ok(advance) = pairs.map(|(from, to)| exprs.sub(to.bytes, from.bytes)).all_equal_value() {
                return Some(Listing { base, places, period: period as u32, advance });
            }
            period *= 2;
        }
        let advance = exprs.number(self.scope.module.pointer_bits(), 0);
        Some(Listing { base, places, period: period as u32, advance })
    }

    fn address(&mut self, access: &MemoryAccess, iteration: usize, depth: usize) -> Option<Term> {
        match &access.address {
            Address::Affine(formula) => Some(self.formula(formula, iteration)),
            _ => self.value(*self.body[access.node].operands.last()?, iteration, depth),
        }
    }

    fn formula(&mut self, formula: &Affine, iteration: usize) -> Term {
        let exprs = &mut self.evolution.exprs;
        let travel = exprs.scale(formula.step, iteration as i128);
        Term { base: formula.base, bytes: exprs.add(formula.start, travel) }
    }

    fn value(&mut self, operand: Operand, iteration: usize, depth: usize) -> Option<Term> {
        let node = match operand {
            Operand::Outside(value) => return self.invariant(value),
            Operand::Node(node) => node,
            Operand::Bool(_) => return None,
        };
        let data = &self.body[node];
        if self.body.is_invariant(operand) {
            return self.invariant(data.inst.into()).filter(|_| data.origin == crate::Origin::Inst);
        }
        if let Some(formula) = &data.formula {
            return Some(self.formula(formula, iteration));
        }
        if let Some(&known) = self.known.get(&(node, iteration)) {
            return known;
        }
        let found = self.operation(node, iteration, depth.checked_sub(1)?);
        self.known.insert((node, iteration), found);
        found
    }

    fn invariant(&mut self, value: Value) -> Option<Term> {
        let ty = self.scope.function.type_of(value);
        if ty.is_vector() || !(ty.is_int() || ty.is_ptr()) {
            return None;
        }
        let formula = self.evolution.affine(value)?;
        let is_fixed = formula.needs.is_empty() && self.evolution.exprs.is_zero(formula.step);
        is_fixed.then_some(Term { base: formula.base, bytes: formula.start })
    }

    fn operation(&mut self, node: NodeId, iteration: usize, depth: usize) -> Option<Term> {
        let data = &self.body[node];
        match data.op {
            Op::Load(_) => {
                let load = &self.accesses[MemoryAccess::position(self.accesses, node)?];
                let address = self.address(load, iteration, depth)?;
                let entry = self.table_entry(address, load)?;
                return Some(Term { base: None, bytes: self.evolution.exprs.int(entry) });
            }
            Op::Gep(_) | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select | Op::Intrinsic(_) => {}
            _ => return None,
        }
        let operands = data.operands.iter().map(|&operand| self.value(operand, iteration, depth));
        let operands: SmallVec<[_; 3]> = operands.collect::<Option<_>>()?;
        let exprs = &mut self.evolution.exprs;
        if let Op::Gep(gep) = &data.op {
            let mut address = operands[0];
            let bits = exprs.bits(address.bytes);
            for (step, index) in gep.steps.iter().zip(&operands[1..]) {
                let offset = match *step {
                    GepStep::Field(bytes) => exprs.number(bits, bytes.into()),
                    GepStep::Scale(_) if exprs.bits(index.bytes) > bits => return None,
                    GepStep::Scale(bytes) => {
                        let index = exprs.sext(index.bytes, bits);
                        exprs.scale(index, bytes.into())
                    }
                };
                address.bytes = exprs.add(address.bytes, offset);
            }
            return Some(address);
        }
        if operands.iter().any(|operand| operand.base.is_some()) {
            return None;
        }
        let operands = operands.iter().map(|operand| operand.bytes).collect_vec();
        Some(Term { base: None, bytes: arithmetic(exprs, &data.op, data.ty, &operands)? })
    }

    /// What a load of an integer gives, if it reads a constant.
    fn table_entry(&mut self, address: Term, load: &MemoryAccess) -> Option<Int> {
        let Scope { module, function, .. } = self.scope;
        let (table, start) = match function.as_constant(address.base?)? {
            Constant::Table(bytes) => (bytes.clone(), 0),
            &Constant::Address(global, start) if module[global].is_constant => {
                let table = self.tables.entry(global);
                (table.or_insert_with(|| module.initializer(global).map(Arc::from)).clone()?, start)
            }
            _ => return None,
        };
        let offset = self.evolution.exprs.as_int(address.bytes)?.signed() + i128::from(start);
        let mut bytes = table.get(usize::try_from(offset).ok()?..)?.get(..load.size as usize)?.to_vec();
        if module.is_little_endian() {
            bytes.reverse();
        }
        let entry = bytes.into_iter().fold(0, |high: i128, low| high << 8 | i128::from(low));
        Some(Int::new(load.ty.int_bits().filter(|_| load.is_regular)?, entry))
    }
}

/// The result of an integer operation, if its operands are constants or it is one that formulas have.
fn arithmetic(exprs: &mut Exprs, op: &Op, ty: Type, operands: &[Expr]) -> Option<Expr> {
    let bits = ty.int_bits()?;
    let constants = operands.iter().map(|&it| exprs.as_int(it).map(Constant::Int)).collect_vec();
    if let Some(folded) = op.fold(ty, Flags::empty(), &constants.iter().map(Option::as_ref).collect_vec()) {
        return Some(exprs.int(folded.as_int()?));
    }
    Some(match (op, operands) {
        (Op::Binary(BinaryOp::Add), &[a, b]) => exprs.add(a, b),
        (Op::Binary(BinaryOp::Sub), &[a, b]) => exprs.sub(a, b),
        (Op::Binary(BinaryOp::Mul), &[a, b]) => exprs.mul(a, b),
        (Op::Cast(CastOp::SExt), &[a]) => exprs.sext(a, bits),
        (Op::Cast(CastOp::ZExt), &[a]) => exprs.zext(a, bits),
        (Op::Cast(CastOp::Trunc), &[a]) => exprs.trunc(a, bits),
        _ => return None,
    })
}

/// The dependences within a group of listed accesses: the shortest from each access to each other. Loads that a store
/// touches lose their stability.
pub(crate) fn dependences(group: &Group, accesses: &mut [MemoryAccess]) -> Vec<Dependence> {
    if !group.is_listed() || !group.has_store() {
        return Vec::new();
    }
    let mut touches = Vec::new();
    for member in &group.members {
        let access = &accesses[member.access];
        let places = &access.listing.as_ref().expect("the group is listed").places;
        for (iteration, &(_, offset)) in places.iter().enumerate() {
            touches.push((offset..offset + i128::from(access.size), iteration as u64, member));
        }
    }
    touches.sort_by_key(|(bytes, ..)| bytes.start);
    let mut shortest = FxHashMap::default();
    for (at, (bytes, iteration, member)) in touches.iter().enumerate() {
        for (_, other_iteration, other) in touches[at + 1..].iter().take_while(|it| it.0.start < bytes.end) {
            // A store that is alone keeps its order lane by lane.
            if member.node == other.node || !(member.is_store || other.is_store) {
                continue;
            }
            let mut pair = [(*iteration, member.node), (*other_iteration, other.node)];
            pair.sort();
            let [(earlier, from), (later, to)] = pair;
            let distance = shortest.entry((from, to)).or_insert(u64::MAX);
            *distance = (later - earlier).min(*distance);
            for touched in [member.access, other.access] {
                accesses[touched].is_stable = false;
                accesses[touched].is_unchanged = false;
            }
        }
    }
    let edges = shortest.into_iter().sorted();
    edges.map(|((from, to), distance)| Dependence::new(from, to, DependenceKind::Memory, distance)).collect()
}

/// Marks the loads of a listed group that are safe in every iteration: those within an object of known size, or between
/// bytes of one object that the loop is sure to touch.
pub(crate) fn find_readable(
    scope: Scope<'_>,
    group: &Group,
    body: &mut Body,
    accesses: &mut [MemoryAccess],
    exprs: &Exprs,
    aliasing: &Aliasing<'_>,
) {
    let Some(line) = group.bound().filter(|_| group.is_listed()) else { return };
    let starts_at_base = exprs.is_zero(line.start);
    let mut certain = Vec::new();
    for member in group.members.iter().filter(|member| body[member.node].guard.is_none()) {
        certain.extend([member.offset, member.end]);
        if starts_at_base && stays_in_bounds(scope, body, member.node, line.base) {
            certain.push(0);
        }
    }
    let touched = certain.into_iter().minmax().into_option().map(|(low, high)| low..high);
    let object = aliasing.readable(line.base).filter(|_| starts_at_base);
    let object = object.map(|bytes| bytes.start.into()..bytes.end.into());
    for member in group.members.iter().filter(|it| !it.is_store) {
        let holds = |bytes: &Range<i128>| bytes.start <= member.offset && member.end <= bytes.end;
        if body[member.node].guard.is_some()
            && touched.iter().chain(&object).any(holds)
            && let Some(steps) = unguarded_steps(body, accesses, member.node)
        {
            // A guard may be all that keeps the address from being poison, and the load aligned.
            for step in steps {
                body.drop_flags(step);
            }
            accesses[member.access].align = 1;
            accesses[member.access].speculation = Speculation::Readable;
        }
    }
}

/// The nodes that compute a load's address, if all run in every iteration. Under a mask, a division or a load from a table
/// would not give what was listed.
fn unguarded_steps(body: &Body, accesses: &[MemoryAccess], load: NodeId) -> Option<FxHashSet<NodeId>> {
    let inputs = |node: NodeId| body[node].operands.iter().filter_map(|operand| operand.node());
    let mut steps = FxHashSet::default();
    let mut pending = inputs(load).collect_vec();
    while let Some(node) = pending.pop() {
        let access = MemoryAccess::position(accesses, node).map(|at| &accesses[at]);
        if body[node].guard.is_some() && !access.is_some_and(|it| it.speculation.ignores_guard()) {
            return None;
        }
        if body[node].formula.is_none() && steps.insert(node) {
            pending.extend(inputs(node));
        }
    }
    Some(steps)
}

/// Whether an access's address comes from `base` by steps that are all `inbounds`, so that `base` is in its object.
fn stays_in_bounds(scope: Scope<'_>, body: &Body, access: NodeId, base: Value) -> bool {
    let function = scope.function;
    let mut pointer = *function[body[access].inst].operands.last().expect("an access has an address");
    while pointer != base {
        match function.def(pointer) {
            Some(gep) if matches!(gep.op, Op::Gep(_)) && gep.flags.contains(Flags::INBOUNDS) => {
                pointer = gep.operands[0];
            }
            _ => return false,
        }
    }
    true
}
