//! Classifies the addresses that are not affine.
//!
//! Such an address may follow a filter's counter, as `out[count]` does, or stay inside a small table whose extent can be
//! checked at run time.

use lanefold_ir::{BinaryOp, CastOp, Flags, Function, GepStep, Int, Op};

use super::{Address, MemoryAccess, Packed};
use crate::scope::Scope;
use crate::{Affine, Body, BodyNode, Counter, Cycle, CycleKind, Evolution, Iterations, NodeId, Operand};

/// The longest chain of instructions that an address is followed through.
const MAX_DEPTH: usize = 8;
/// The largest table whose whole extent is worth a runtime check.
const MAX_TABLE: i128 = 1 << 20;

pub(crate) fn refine_indirect(
    scope: Scope<'_>,
    body: &Body,
    cycles: &[Cycle],
    iterations: &mut Iterations,
    evolution: &mut Evolution<'_>,
    access: &mut MemoryAccess,
) {
    let (Address::Unknown, Some(&address)) = (&access.address, body[access.node].operands.last()) else {
        return;
    };
    let mut walk =
        Walk { function: scope.function, body, evolution, pointer_bits: scope.module.pointer_bits() };
    let guard = body[access.node].guard;
    let is_exact = iterations.is_exact;
    let runs_in_step =
        |packed: &Packed| guard == Some(packed.when) || guard.is_none() && access.is_store && is_exact;
    let packed = walk.packed(access, address, cycles).filter(runs_in_step);
    if let Some(packed) =
        packed.filter(|packed| iterations.accept(walk.evolution, packed.first.clone()).is_some())
    {
        access.address = Address::Packed(packed);
    } else if let Some((first, length)) = walk.within(address) {
        access.address = Address::Within(first, length);
    }
}

struct Walk<'a, 'b> {
    function: &'a Function,
    body: &'a Body,
    evolution: &'a mut Evolution<'b>,
    pointer_bits: u32,
}

impl<'a> Walk<'a, '_> {
    fn packed(&mut self, access: &MemoryAccess, address: Operand, cycles: &[Cycle]) -> Option<Packed> {
        let body = self.body;
        let inward = std::iter::successors(address.node(), |&node| {
            self.varying(&body[node]).filter(|_| body[node].op != Op::Phi)?.1.node()
        });
        let path: Vec<NodeId> = inward.take(MAX_DEPTH).collect();
        let (&phi, path) = path.split_last()?;
        let counter = cycles.iter().find_map(|cycle| match cycle.kind {
            CycleKind::Counter(counter) if cycle.phi() == phi => Some(counter),
            _ => None,
        })?;
        let Counter { when, step, mut no_wrap } = counter;
        let mut first = self.invariant(*body[phi].operands.first()?)?;
        let start = first.clone();
        let mut scale = 1;
        let mut is_signed = true;
        let mut needs = Vec::new();
        for node in path.iter().rev().map(|&node| &body[node]) {
            let (at, varying) = self.varying(node)?;
            let is_narrow =
                first.base.is_none() && body.type_of(self.function, varying).int_bits()? < self.pointer_bits;
            match &node.op {
                Op::Binary(BinaryOp::Add) if scale == 1 => {
                    let addend = self.invariant(node.operands[1 - at])?.start;
                    first.start = self.evolution.exprs.add(first.start, addend);
                    no_wrap &= node.flags;
                }
                Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt))
                    if node.ty.int_bits() == Some(self.pointer_bits) =>
                {
                    is_signed = *cast == CastOp::SExt
                        || node.flags.contains(Flags::NNEG) && no_wrap.contains(Flags::NSW);
                    if !no_wrap.contains(if is_signed { Flags::NSW } else { Flags::NUW }) {
                        // It cannot wrap unless it would by stepping in every iteration.
                        let step = self.evolution.exprs.number(self.evolution.exprs.bits(first.start), step);
                        for line in [&start, &first].map(|from| Affine { step, ..from.clone() }) {
                            needs
                                .extend(self.evolution.cast_line(&line, self.pointer_bits, is_signed)?.needs);
                        }
                    }
                    let exprs = &mut self.evolution.exprs;
                    let bits = node.ty.int_bits()?;
                    first.start =
                        if is_signed { exprs.sext(first.start, bits) } else { exprs.zext(first.start, bits) };
                }
                Op::Gep(_) if !is_narrow || no_wrap.contains(Flags::NSW) => {
                    let (moved, factor) = self.gep(node, at, first)?;
                    (first, scale) = (moved, scale * factor);
                }
                _ => return None,
            }
        }
        let is_packed = scale.checked_mul(step) == Some(access.size.into());
        (is_packed && access.is_regular && first.base.is_some()).then_some(Packed {
            counter: phi,
            when,
            first: first.needing(&needs),
            scale,
            is_signed,
        })
    }

    fn within(&mut self, address: Operand) -> Option<(Affine, u64)> {
        let gep = self.body.def(address).filter(|node| matches!(node.op, Op::Gep(_)))?;
        let (at, index) = self.varying(gep).filter(|&(at, _)| at > 0)?;
        let interval = self.body.interval(self.function, index);
        let bits = self.body.type_of(self.function, index).int_bits()?;
        let lowest = self.evolution.exprs.int(Int::new(bits, interval.low));
        let (first, scale) =
            self.gep(gep, at, Affine { base: None, start: lowest, step: lowest, needs: Default::default() })?;
        let length = interval
            .high
            .checked_sub(interval.low)?
            .checked_mul(scale)
            .filter(|&length| length <= MAX_TABLE)?;
        Some((first, length as u64))
    }

    /// The address of a `getelementptr` when operand `at` is `value`, and the bytes per unit of that operand.
    fn gep(&mut self, node: &BodyNode, at: usize, value: Affine) -> Option<(Affine, i128)> {
        let Op::Gep(gep) = &node.op else { return None };
        let mut address = if at == 0 { value.clone() } else { self.invariant(node.operands[0])? };
        let bits = self.evolution.exprs.bits(address.start);
        let mut factor = 1;
        for (position, step) in (1..).zip(&gep.steps) {
            let offset = match *step {
                GepStep::Field(bytes) => self.evolution.exprs.int(Int::new(bits, bytes.into())),
                GepStep::Scale(bytes) => {
                    let index = if position == at {
                        value.start
                    } else {
                        self.invariant(node.operands[position])?.start
                    };
                    factor = if position == at { bytes.into() } else { factor };
                    let exprs = &mut self.evolution.exprs;
                    let index = (exprs.bits(index) <= bits).then(|| exprs.sext(index, bits))?;
                    exprs.scale(index, bytes.into())
                }
            };
            address.start = self.evolution.exprs.add(address.start, offset);
        }
        Some((address, factor))
    }

    /// A node's one operand that is not invariant, with its position.
    fn varying(&self, node: &BodyNode) -> Option<(usize, Operand)> {
        use itertools::Itertools;
        node.operands
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, operand)| !self.body.is_invariant(operand))
            .exactly_one()
            .ok()
    }

    fn invariant(&mut self, operand: Operand) -> Option<Affine> {
        let value = match operand {
            Operand::Outside(value) => value,
            Operand::Node(node) => self.body[node].inst.into(),
            Operand::Bool(_) => return None,
        };
        let affine = self.evolution.affine(value)?;
        (affine.needs.is_empty() && self.evolution.exprs.as_int(affine.step)?.is_zero()).then_some(affine)
    }
}
