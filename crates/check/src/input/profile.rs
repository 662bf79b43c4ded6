//! What a function seems to do with its arguments. These are guesses that steer the search for good inputs:
//! a wrong one costs coverage, and never gives a wrong verdict.

use cranelift_entity::{EntitySet, SecondaryMap};
use itertools::Itertools;
use lanefold_ir::{
    Arg, Block, CastOp, Cfg, Constant, Contract, Function, FunctionId, Inst, InstData, Intrinsic, Module, Op,
    Promise, Reduce, Scalar, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::{self, Loop};

/// How an argument, or a value loaded from a fixed address, steers loops. The greatest role wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// It goes into addresses.
    Index,
    /// A counter starts from it.
    Start,
    /// A counter moves by it.
    Stride,
    /// A counter is compared with it.
    Bound,
}

/// How memory is accessed through a pointer argument.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// The type of the first access, or of the first in a loop if there is one.
    pub(crate) element: Option<Scalar>,
    /// The greatest alignment that an access promises.
    pub(crate) align: u32,
    pub(crate) is_read: bool,
    pub(crate) is_written: bool,
    is_in_loop: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Profile {
    /// The types of the scalars in each parameter, and in the result.
    pub(crate) params: SecondaryMap<Arg, Vec<Scalar>>,
    pub(crate) result: Vec<Scalar>,
    pub(crate) roles: FxHashMap<Value, Role>,
    pub(crate) usage: SecondaryMap<Arg, Usage>,
    /// Pairs of pointer arguments that a loop runs between.
    pub(crate) spans: Vec<(Arg, Arg)>,
    /// The constants that values are compared with.
    pub(crate) integers: Vec<i128>,
    pub(crate) floats: Vec<f64>,
    /// The most loops that lie one in another.
    pub(crate) depth: u32,
    /// The values that bound an outermost loop.
    pub(crate) outer_bounds: FxHashSet<Value>,
    /// The width of the narrowest counter.
    pub(crate) narrowest_counter: Option<u32>,
    /// The greatest alignment that any access promises.
    pub(crate) align: u32,
    /// Whether it, or a function that it calls, may load a pointer.
    pub(crate) loads_pointers: bool,
    /// Whether it may take `minnum` or `maxnum`, for which a signalling NaN differs from a quiet one.
    pub(crate) minds_signalling: bool,
}

impl Profile {
    pub(crate) fn new(module: &Module, id: FunctionId, cfg: &Cfg, loops: &[Loop]) -> Profile {
        let function = &module[id];
        let order = cfg.reverse_postorder().iter().flat_map(|&block| function.insts(block)).collect_vec();
        let mut survey = Survey {
            function,
            headers: loops.iter().map(|found| (found.header, found)).collect(),
            varies: EntitySet::new(),
            is_data: EntitySet::new(),
            profile: Profile { align: 1, ..Profile::default() },
        };
        // The second round sees what comes around a backedge.
        order.iter().chain(&order).for_each(|&inst| survey.classify(inst));
        survey.accesses(&order, |inst| module.inst_contract(id, inst));
        order.iter().for_each(|&inst| survey.constants(&function[inst]));
        let depths = loops::depths(loops);
        survey.profile.depth = loops.iter().map(|found| depths[found.header]).max().unwrap_or(0);
        let (outermost, inner): (Vec<_>, Vec<_>) = loops.iter().partition(|found| depths[found.header] == 1);
        for found in outermost {
            survey.exits(found);
        }
        let bounds = survey.profile.roles.iter().filter(|&(_, &role)| role == Role::Bound);
        survey.profile.outer_bounds = bounds.map(|(&value, _)| value).collect();
        for found in inner {
            survey.exits(found);
        }
        survey.profile.result = scalar_types(module, function.result());
        for arg in function.args() {
            survey.profile.params[arg] = scalar_types(module, function[arg].ty);
        }
        survey.profile
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.roles.values().any(|&found| found == role)
    }
}

struct Survey<'a> {
    function: &'a Function,
    headers: FxHashMap<Block, &'a Loop>,
    /// What changes from one iteration to the next.
    varies: EntitySet<Inst>,
    /// What depends on the contents of arrays.
    is_data: EntitySet<Inst>,
    profile: Profile,
}

impl<'a> Survey<'a> {
    fn loop_of_phi(&self, inst: Inst) -> Option<&'a Loop> {
        let block = self.function.block_of(inst).filter(|_| self.function[inst].op == Op::Phi)?;
        self.headers.get(&block).copied()
    }

    fn classify(&mut self, inst: Inst) {
        let data = &self.function[inst];
        let takes = |set: &EntitySet<Inst>| {
            data.operands.iter().filter_map(|value| value.inst()).any(|inst| set.contains(inst))
        };
        let varies = self.loop_of_phi(inst).is_some() || takes(&self.varies);
        if takes(&self.is_data) || varies && access(data).is_some() {
            self.is_data.insert(inst);
        }
        if varies {
            self.varies.insert(inst);
        }
        let is_counter =
            varies && !self.is_data.contains(inst) && matches!(data.op, Op::Phi | Op::Cast(CastOp::Trunc));
        if let Some(bits) = data.ty.int_bits().filter(|&bits| is_counter && bits > 1) {
            self.profile.narrowest_counter =
                Some(self.profile.narrowest_counter.map_or(bits, |least| least.min(bits)));
        }
    }

    fn accesses(&mut self, order: &[Inst], contract_of: impl Fn(Inst) -> Contract) {
        let function = self.function;
        let mut bases: FxHashMap<Value, Arg> = function.args().map(|arg| (Value::Arg(arg), arg)).collect();
        let mut addresses = Vec::new();
        for &inst in order {
            let data = &function[inst];
            self.profile.loads_pointers |=
                matches!(data.op, Op::Opaque(_)) || data.ty.is_ptr() && access(data).is_some();
            if matches!(data.op, Op::Opaque(_)) || data.ty.is_ptr() {
                let contract = contract_of(inst);
                self.profile.align = self.profile.align.max(promised_align(&contract.result));
                for (operand, promises) in data.operands.iter().zip(&contract.arguments) {
                    self.profile.align = self.profile.align.max(promised_align(promises));
                    if let Some(&arg) = bases.get(operand) {
                        let usage = &mut self.profile.usage[arg];
                        usage.align = usage.align.max(promised_align(promises));
                    }
                }
            }
            if let Some((address, align)) = access(data) {
                addresses.push((address, Role::Index));
                self.profile.align = self.profile.align.max(align);
                let Some(&arg) = bases.get(&address) else { continue };
                let (usage, writes) = (&mut self.profile.usage[arg], data.ty == Type::Void);
                let is_in_loop = self.varies.contains(inst);
                if usage.element.is_none() || is_in_loop && !usage.is_in_loop {
                    let ty = if writes { function.type_of(data.operands[0]) } else { data.ty };
                    (usage.element, usage.is_in_loop) = (ty.scalar(), is_in_loop);
                }
                usage.align = usage.align.max(align);
                usage.is_read |= !writes;
                usage.is_written |= writes;
            } else if data.ty.is_ptr() {
                let mut pointers = data.operands.iter().filter(|&&value| function.type_of(value).is_ptr());
                bases.extend(pointers.find_map(|value| bases.get(value)).map(|&arg| (inst.into(), arg)));
            }
        }
        self.trace(addresses);
    }

    fn constants(&mut self, data: &InstData) {
        self.profile.minds_signalling |= matches!(
            data.op,
            Op::Intrinsic(Intrinsic::MinNum | Intrinsic::MaxNum)
                | Op::Reduce(Reduce::FMin | Reduce::FMax)
                | Op::Opaque(_)
        );
        if matches!(data.op, Op::ICmp(_) | Op::FCmp(_) | Op::Switch) {
            for constant in data.operands.iter().filter_map(|&value| self.function.as_constant(value)) {
                self.profile
                    .integers
                    .extend(constant.splat_lane().and_then(Constant::as_int).map(|int| int.signed()));
                self.profile.floats.extend(constant.splat_lane().and_then(Constant::as_float));
            }
        }
    }

    /// Finds what the counted exits of a loop depend on.
    fn exits(&mut self, found: &Loop) {
        let function = self.function;
        let exits = found
            .blocks
            .iter()
            .filter(|&&block| function.successors(block).iter().any(|&to| !found.contains(to)));
        let mut pending = exits
            .filter_map(|&block| function[function.terminator(block)?].operands.first().copied())
            .collect_vec();
        let mut seen = FxHashSet::default();
        while let Some(condition) = pending.pop() {
            let Some(inst) = condition.inst().filter(|&inst| seen.insert(inst)) else { continue };
            let data = &function[inst];
            if data.ty == Type::I1 && matches!(data.op, Op::Binary(_) | Op::Select | Op::Phi | Op::Freeze) {
                pending.extend(&data.operands);
            } else if !self.is_data.contains(inst) {
                let pointers = self.trace(vec![(condition, Role::Bound)]);
                if let [first, second] = pointers[..]
                    && !self.profile.spans.contains(&(first, second))
                {
                    self.profile.spans.push((first, second));
                }
            }
        }
    }

    /// Hands roles back to the arguments and fixed loads that some values come from, and gives the pointer
    /// arguments among them.
    fn trace(&mut self, mut pending: Vec<(Value, Role)>) -> Vec<Arg> {
        let (function, mut pointers, mut seen) = (self.function, Vec::new(), FxHashSet::default());
        while let Some((value, role)) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            match value {
                Value::Const(_) => continue,
                Value::Arg(arg) if function[arg].ty.is_ptr() => pointers.push(arg),
                Value::Arg(_) => {}
                Value::Inst(inst) if access(&function[inst]).is_some() => {
                    if self.varies.contains(inst) {
                        continue;
                    }
                }
                Value::Inst(inst) => {
                    if let Some(found) = self.loop_of_phi(inst).filter(|_| role != Role::Index) {
                        let role_on = |from| if found.contains(from) { Role::Stride } else { Role::Start };
                        pending.extend(function[inst].incoming().map(|(from, value)| (value, role_on(from))));
                    } else {
                        let role =
                            if role == Role::Bound && self.feeds_own_phi(inst) { Role::Stride } else { role };
                        pending.extend(function[inst].operands.iter().map(|&value| (value, role)));
                    }
                    continue;
                }
            }
            self.profile.roles.entry(value).and_modify(|known| *known = role.max(*known)).or_insert(role);
        }
        pointers.sort();
        pointers
    }

    /// Whether `inst` is the next value of a counter that is one of its operands.
    fn feeds_own_phi(&self, inst: Inst) -> bool {
        let mut operands = self.function[inst].operands.iter().filter_map(|value| value.inst());
        operands
            .any(|phi| self.loop_of_phi(phi).is_some() && self.function[phi].operands.contains(&inst.into()))
    }
}

/// The types of the scalars that make up a value. There are none if the interpreter cannot hold it.
pub(crate) fn scalar_types(module: &Module, ty: Type) -> Vec<Scalar> {
    module.scalars(ty).unwrap_or_default().into_iter().map(|(scalar, _)| scalar).collect()
}

fn promised_align(promises: &[Promise]) -> u32 {
    let aligns = promises.iter().map(|promise| if let Promise::Align(align) = promise { *align } else { 1 });
    aligns.max().unwrap_or(1)
}

/// The address and alignment of a load or store of any kind.
fn access(data: &InstData) -> Option<(Value, u32)> {
    match data.op {
        Op::Load(access) | Op::MaskedLoad(access) | Op::Gather(access) => {
            Some((data.operands[0], access.align))
        }
        Op::Store(access) | Op::MaskedStore(access) | Op::Scatter(access) => {
            Some((data.operands[1], access.align))
        }
        Op::ExpandLoad => Some((data.operands[0], 1)),
        Op::CompressStore => Some((data.operands[1], 1)),
        _ => None,
    }
}
