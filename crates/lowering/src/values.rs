//! Recipes that compute. A replicated value stays a list of scalars, and becomes a vector only if something needs one.

use itertools::Itertools;
use lanefold_ir::{Constant, Effects, Flags, InstData, Op, Type, Value};
use lanefold_vplan::{PhiKind, RecipeId, RecipeKind};
use smallvec::SmallVec;

use crate::Lowering;

#[derive(Clone, Default)]
pub(crate) struct Lowered {
    whole: Option<Value>,
    pub(crate) lanes: Vec<Value>,
}

impl Lowering<'_> {
    pub(crate) fn value(&mut self, id: RecipeId) {
        let recipe = &self.plan[id];
        let ty = recipe.ty;
        let lanes = ty.lanes();
        let operands: SmallVec<[Value; 3]> =
            recipe.operands.iter().map(|&operand| self.whole(operand)).collect();
        let value = match (&recipe.kind, &operands[..]) {
            (RecipeKind::Op(op), _) => {
                if let Op::HideAddress = op {
                    self.builder.function.note_read_ahead();
                }
                self.builder.op(op.clone(), ty, recipe.flags, &operands)
            }
            (&RecipeKind::Scratch(slot, align), _) => {
                let one = self.builder.number(Type::I32, 1);
                let function = &mut *self.builder.function;
                let slot = function.create(InstData::new(Op::Alloca(slot, align), ty, &[one]));
                let entry = function.entry().expect("a function with a loop has an entry");
                let first = function.insts(entry).next();
                function.place(slot, entry, first);
                slot.into()
            }
            (RecipeKind::Broadcast, _) if !self.whole.contains(id) => return,
            (RecipeKind::Broadcast, &[scalar]) => {
                let poison = self.builder.function.constant(Constant::Poison(ty));
                let first = self.insert_lane(poison, 0, scalar);
                self.shuffle(first, poison, (0..lanes).map(|_| Some(0)))
            }
            (&RecipeKind::Splice(distance), &[earlier, current]) => {
                self.shuffle(earlier, current, (lanes - distance..2 * lanes - distance).map(Some))
            }
            (RecipeKind::JoinParts, parts) => self.join(parts),
            (RecipeKind::Permute, &[vector, indices]) => {
                let scalars = (0..lanes).map(|lane| {
                    let index = self.extract_lane(indices, lane);
                    self.builder.op(Op::ExtractElement, ty.lane(), Flags::empty(), &[vector, index])
                });
                self.values[id].lanes = scalars.collect();
                self.pack(id)
            }
            (RecipeKind::Pack, lanes) => {
                self.values[id].lanes = lanes.to_vec();
                return self.pack_if_needed(id);
            }
            (kind, _) => unreachable!("{kind:?} has no lowering"),
        };
        self.define(id, value);
    }

    /// Gives new instructions the location of a recipe's origin, and an access its aliasing metadata too.
    pub(crate) fn locate(&mut self, id: RecipeId) {
        let recipe = &self.plan[id];
        let meta = &self.builder.function[recipe.origin.unwrap_or(self.latch)].meta;
        let is_plain_access = || matches!(&recipe.kind, RecipeKind::Op(op) | RecipeKind::Replicate(op) if op.effects().intersects(Effects::READS | Effects::WRITES));
        let keeps_tag = meta.tbaa().is_some() && recipe.is_named() && is_plain_access();
        self.builder.meta = if keeps_tag { meta.for_access() } else { meta.location() };
    }

    pub(crate) fn define(&mut self, id: RecipeId, value: Value) {
        self.values[id].whole = Some(value);
        let recipe = &self.plan[id];
        let function = &mut *self.builder.function;
        let own = recipe.origin.filter(|_| recipe.is_named()).and_then(|origin| function.inst_name(origin));
        let Value::Inst(inst) = value else { return };
        match (own, &recipe.kind) {
            _ if recipe.ty == Type::Void => {}
            (Some(own), _) => function.set_name(inst, [own, b".vec"].concat()),
            (_, RecipeKind::HeaderPhi { kind: PhiKind::Canonical, .. }) => function.set_name(inst, "index"),
            (_, RecipeKind::Splice(_)) => function.set_name(inst, "splice"),
            _ => {}
        }
    }

    pub(crate) fn whole(&mut self, id: RecipeId) -> Value {
        self.values[id].whole.unwrap_or_else(|| self.make_whole(id))
    }

    fn make_whole(&mut self, id: RecipeId) -> Value {
        let recipe = &self.plan[id];
        let value = match &recipe.kind {
            RecipeKind::LiveIn(value) => *value,
            RecipeKind::Constant(constant) if constant.ty() == recipe.ty => {
                self.builder.function.constant(constant.clone())
            }
            RecipeKind::Constant(constant) => {
                self.builder.function.constant(constant.clone().shaped_like(recipe.ty))
            }
            _ => return self.pack(id),
        };
        *self.values[id].whole.insert(value)
    }

    pub(crate) fn lane(&mut self, id: RecipeId, lane: u32) -> Value {
        let recipe = &self.plan[id];
        match (&recipe.kind, self.values[id].lanes.get(lane as usize)) {
            (_, Some(&scalar)) => scalar,
            _ if !recipe.ty.is_vector() => self.whole(id),
            (RecipeKind::Broadcast, _) => self.whole(recipe.operands[0]),
            (RecipeKind::Constant(Constant::Vector(lanes)), _) => {
                self.builder.function.constant(lanes[lane as usize].clone())
            }
            (RecipeKind::Constant(constant), _) if !constant.ty().is_vector() => {
                self.builder.function.constant(constant.clone())
            }
            _ => {
                let vector = self.whole(id);
                self.extract_lane(vector, lane)
            }
        }
    }

    /// Lowers the replicated recipes that open `recipes`, up to the first with an effect, and gives the rest. One lane
    /// goes through them all before the next, so that few scalars are live at once.
    pub(crate) fn replicate_run<'r>(&mut self, recipes: &'r [RecipeId]) -> &'r [RecipeId] {
        let plan = self.plan;
        let lanes_of = |id: RecipeId| {
            let lanes = plan[id].operands.iter().map(|&operand| plan[operand].ty.lanes());
            matches!(plan[id].kind, RecipeKind::Replicate(_))
                .then(|| lanes.fold(plan[id].ty.lanes(), u32::max))
        };
        let lanes = lanes_of(recipes[0]);
        let goes_on = |pair: &&[RecipeId]| plan[pair[0]].effects().is_empty() && lanes_of(pair[1]) == lanes;
        let (run, rest) = recipes.split_at(1 + recipes.windows(2).take_while(goes_on).count());
        for lane in 0..lanes.unwrap_or(1) {
            for &id in run {
                self.replicate(id, lane);
            }
        }
        for &id in run {
            self.pack_if_needed(id);
        }
        rest
    }

    /// Emits the next lane of a replicated recipe.
    pub(crate) fn replicate(&mut self, id: RecipeId, lane: u32) {
        let recipe = &self.plan[id];
        let RecipeKind::Replicate(op) = &recipe.kind else {
            unreachable!("a replicate region holds nothing else")
        };
        self.builder.meta = self.builder.meta.location();
        let operands: SmallVec<[Value; 3]> =
            recipe.operands.iter().map(|&operand| self.lane(operand, lane)).collect();
        self.locate(id);
        // A branch for each lane would be mispredicted as often as those of the scalar loop.
        if *op == Op::Select {
            self.builder.meta = self.builder.meta.unpredictable();
        }
        let value = self.builder.op(op.clone(), recipe.ty.lane(), recipe.flags, &operands);
        self.builder.meta = self.builder.meta.location();
        self.values[id].lanes.push(value);
    }

    pub(crate) fn pack_if_needed(&mut self, id: RecipeId) {
        if self.whole.contains(id) {
            let vector = self.pack(id);
            self.define(id, vector);
        }
    }

    fn pack(&mut self, id: RecipeId) -> Value {
        let poison = self.builder.function.constant(Constant::Poison(self.plan[id].ty));
        self.values[id]
            .lanes
            .clone()
            .into_iter()
            .zip(0..)
            .fold(poison, |vector, (scalar, lane)| self.insert_lane(vector, lane, scalar))
    }

    /// Joins vectors pairwise, so that a back end sees whole registers. A shuffle's operands must be equally long.
    fn join(&mut self, parts: &[Value]) -> Value {
        let mut parts = parts.to_vec();
        while parts.len() > 1 {
            let pairs = parts.chunks(2).map(|pair| {
                let &[left, mut right] = pair else { return pair[0] };
                let [long, short] = [left, right].map(|part| self.builder.function.type_of(part).lanes());
                if short < long {
                    right = self.shuffle(right, right, (0..long).map(|lane| (lane < short).then_some(lane)));
                }
                self.shuffle(left, right, (0..long + short).map(Some))
            });
            parts = pairs.collect_vec();
        }
        parts[0]
    }

    fn shuffle(
        &mut self,
        left: Value,
        right: Value,
        lanes: impl ExactSizeIterator<Item = Option<u32>>,
    ) -> Value {
        let ty = self.builder.function.type_of(left).vector(lanes.len() as u32);
        self.builder.op(Op::Shuffle(lanes.collect()), ty, Flags::empty(), &[left, right])
    }

    pub(crate) fn insert_lane(&mut self, vector: Value, lane: u32, scalar: Value) -> Value {
        let ty = self.builder.function.type_of(vector);
        let lane = self.builder.number(Type::I64, lane.into());
        self.builder.op(Op::InsertElement, ty, Flags::empty(), &[vector, scalar, lane])
    }

    fn extract_lane(&mut self, vector: Value, lane: u32) -> Value {
        let ty = self.builder.function.type_of(vector).lane();
        let lane = self.builder.number(Type::I64, lane.into());
        self.builder.op(Op::ExtractElement, ty, Flags::empty(), &[vector, lane])
    }
}
