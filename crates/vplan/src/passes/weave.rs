//! Computes on records as they lie in memory, when every field of an interleaved store does the same work.
//!
//! ```text
//! store interleave(add (even %a) (even %b), add (odd %a) (odd %b))    =>    store add %a, %b
//! ```
//!
//! Interleaving commutes with lane-wise operations, so it moves up until it meets the shuffles of interleaved loads.
//! There it cancels, or leaves a cheap shuffle within each record. If it meets anything else, nothing changes.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_ir::{BinaryOp, CastOp, Constant, Flags, Int, Intrinsic, Op};
use lanefold_target::Target;
use rustc_hash::FxHashMap;

use crate::{Emitter, Plan, Recipe, RecipeId, RecipeKind, Role};

/// The deepest expression that is followed.
const MAX_DEPTH: u32 = 24;

pub(super) fn weave(plan: &mut Plan, _: &Target) {
    let is_join = |recipe: &Recipe| recipe.role == Role::Interleave && recipe.kind == RecipeKind::JoinParts;
    if !plan.has(is_join) {
        return;
    }
    let shared = computed_for_several(plan);
    plan.rewrite(|emit, id| {
        let (Some(Op::Shuffle(lanes)), &[joined, _]) = (emit.plan[id].op(), &emit.plan[id].operands[..])
        else {
            return None;
        };
        let fields = is_join(&emit.plan[joined]).then(|| emit.plan[joined].operands.to_vec())?;
        let order = lanes.iter().copied().collect::<Option<Vec<u32>>>()?;
        Weaver { emit, order, shared: &shared, woven: FxHashMap::default() }.woven(fields, MAX_DEPTH)
    });
}

/// The values that may have to stay as they are beside a woven copy, because more than one use leads from them.
fn computed_for_several(plan: &Plan) -> EntitySet<RecipeId> {
    let mut used = EntitySet::new();
    let mut shared = EntitySet::new();
    // Users come first, but for the phis that take a backedge value.
    let phis = plan.loops().flat_map(|(block, _)| plan.parameters(block));
    shared.extend(phis.map(|&phi| plan[phi].operands[1]));
    for user in plan.all_recipes().rev() {
        for &operand in plan[user].operands.iter().unique() {
            if !used.insert(operand) || shared.contains(user) {
                shared.insert(operand);
            }
        }
    }
    shared
}

struct Weaver<'a, 'b> {
    shared: &'a EntitySet<RecipeId>,
    emit: &'a mut Emitter<'b>,
    /// For each lane of the records, its place in the fields laid end to end.
    order: Vec<u32>,
    woven: FxHashMap<Vec<RecipeId>, Option<RecipeId>>,
}

impl Weaver<'_, '_> {
    /// The records with these fields, if that takes no real interleaving.
    fn woven(&mut self, fields: Vec<RecipeId>, depth: u32) -> Option<RecipeId> {
        if let Some(&known) = self.woven.get(&fields) {
            return known;
        }
        let woven = self.leaf(&fields).or_else(|| self.operation(&fields, depth.checked_sub(1)?));
        self.woven.insert(fields, woven);
        woven
    }

    /// The field of each lane of the records, and its lane there.
    fn places(&self, fields: usize) -> impl ExactSizeIterator<Item = (usize, u32)> + use<> {
        let vf = (self.order.len() / fields) as u32;
        self.order.clone().into_iter().map(move |at| ((at / vf) as usize, at % vf))
    }

    fn leaf(&mut self, fields: &[RecipeId]) -> Option<RecipeId> {
        let plan = self.emit.plan();
        let places = self.places(fields.len());
        let ty = Some(plan[fields[0]].ty).filter(|ty| ty.is_vector())?.vector(self.order.len() as u32);
        let loaded = fields.iter().map(|&field| match plan[field].op() {
            Some(Op::Shuffle(lanes)) if plan[field].role == Role::Interleave => Some(lanes.clone()),
            _ => None,
        });
        let loaded = loaded
            .collect::<Option<Vec<_>>>()
            .filter(|_| fields.iter().map(|&field| &plan[field].operands).all_equal());
        if let Some(masks) = loaded {
            let lanes = places.map(|(field, lane)| masks[field][lane as usize]).collect();
            return Some(self.emit.op(Op::Shuffle(lanes), ty, &plan[fields[0]].operands.clone()));
        }
        let is_uniform = |&field: &RecipeId| plan.is_leaf(field) || plan[field].kind == RecipeKind::Broadcast;
        if fields.iter().all(is_uniform) {
            let joined = self.emit.emit(RecipeKind::JoinParts, ty, fields);
            return Some(self.emit.shuffle(joined, None, self.order.iter().copied()));
        }
        fields.iter().all_equal().then(|| self.emit.shuffle(fields[0], None, places.map(|(_, lane)| lane)))
    }

    fn operation(&mut self, fields: &[RecipeId], depth: u32) -> Option<RecipeId> {
        let plan = self.emit.plan();
        let may_be_copied = |&field: &RecipeId| {
            !self.shared.contains(field)
                || plan[field].op().is_some_and(|op| op.is_repeatable(plan[field].flags))
        };
        if !fields.iter().all(may_be_copied) {
            return None;
        }
        let negates = fields.iter().map(|&field| plan[field].op() == Some(&Op::FNeg)).collect_vec();
        if negates.contains(&true) {
            let inner = fields
                .iter()
                .zip(&negates)
                .map(|(&field, &negates)| if negates { plan[field].operands[0] } else { field });
            let inner = self.woven(inner.collect(), depth)?;
            return Some(self.negate(inner, &negates));
        }
        let ops = fields
            .iter()
            .map(|&field| plan[field].op().filter(|op| is_lanewise(op)).cloned())
            .collect::<Option<Vec<_>>>()?;
        let flags = fields.iter().fold(Flags::all(), |flags, &field| flags & plan[field].flags);
        let mut rows = fields.iter().map(|&field| plan[field].operands.to_vec()).collect_vec();
        // `a - b` is exactly `a + -b`.
        let subtracts = ops.iter().map(|op| *op == Op::Binary(BinaryOp::FSub)).collect_vec();
        let is_mixed = !ops.iter().all_equal();
        let op = if is_mixed { Op::Binary(BinaryOp::FAdd) } else { ops[0].clone() };
        let has_one_type = rows.iter().map(|row| row.first().map(|&first| plan[first].ty)).all_equal();
        if !has_one_type || !ops.iter().zip(&subtracts).all(|(own, &subtracts)| *own == op || subtracts) {
            return None;
        }
        let model = subtracts.iter().position(|&subtracts| subtracts).unwrap_or(0);
        let wanted = source(plan, rows[model][0]);
        for (row, _) in rows.iter_mut().zip(&ops).filter(|(_, op)| commutes(op)) {
            if source(plan, row[0]) != wanted && source(plan, row[1]) == wanted {
                row.swap(0, 1);
            }
        }
        let ty = plan[fields[0]].ty;
        let mut operands = Vec::new();
        for column in (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at]).collect_vec()) {
            let is_shared_scalar = column.iter().all_equal() && !self.emit.ty(column[0]).is_vector();
            operands.push(if is_shared_scalar { column[0] } else { self.woven(column, depth)? });
        }
        if is_mixed {
            operands[1] = self.negate(operands[1], &subtracts);
        }
        Some(self.emit.lanewise(op, ty, flags, &operands))
    }

    /// Flips the sign bit of some fields.
    fn negate(&mut self, records: RecipeId, fields: &[bool]) -> RecipeId {
        let ty = self.emit.ty(records);
        let bits = ty.float_bits().expect("only a float is negated");
        let sign = |(field, _): (usize, u32)| {
            if fields[field] { Int::signed_min(bits) } else { Int::new(bits, 0) }.into()
        };
        let signs = Constant::Vector(self.places(fields.len()).map(sign).collect());
        let raw = self.emit.cast(CastOp::BitCast, records, signs.ty());
        let signs = self.emit.plan.constant(signs.clone(), signs.ty());
        let flipped = self.emit.binary(BinaryOp::Xor, raw, signs);
        self.emit.cast(CastOp::BitCast, flipped, ty)
    }
}

fn is_lanewise(op: &Op) -> bool {
    matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Intrinsic(_))
}

fn commutes(op: &Op) -> bool {
    use BinaryOp::*;
    matches!(
        op,
        Op::Binary(Add | Mul | And | Or | Xor | FAdd | FMul)
            | Op::Intrinsic(Intrinsic::FMulAdd | Intrinsic::Fma)
    )
}

/// The load, or other leaf, that a value's first operands lead to.
fn source(plan: &Plan, value: RecipeId) -> Option<RecipeId> {
    let inward = |&id: &RecipeId| {
        plan[id].operands.first().copied().filter(|_| plan[id].op().is_some_and(|op| op.effects().is_empty()))
    };
    std::iter::successors(Some(value), inward).take(MAX_DEPTH as usize).last()
}
