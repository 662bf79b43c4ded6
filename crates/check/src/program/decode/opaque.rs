//! Gives a meaning to the opaque instructions that have a simple one: calls, mostly.

use lanefold_ir::{
    AggregateOp, BinaryOp, Contract, Effects, Flags, FunctionId, Inst, InstData, Intrinsic, MemoryUse, Op,
    Opaque, Promise, Scalar, Type, VariantMask, VariantParam, c_name,
};
use rustc_hash::FxHashSet;

use super::Decoder;
use crate::error::Stop;
use crate::machine::Vendor;
use crate::program::code::{Action, Call, Slot, Step, Unknown};
use crate::random::Random;

impl<'m> Decoder<'m, '_> {
    /// What an opaque instruction does, if that is known. Its step already has its operands.
    pub(super) fn opaque(
        &mut self,
        data: &InstData,
        opaque: &Opaque,
        contract: &Contract,
        step: &Step,
    ) -> Option<Action<'m>> {
        if opaque.callee.is_some() {
            return self.call(data, opaque, contract, step);
        }
        if !step.operands.first()?.is_aggregate {
            return None;
        }
        Some(Action::Call(match self.module.aggregate_op(data, self.function.type_of(data.operands[0]))? {
            AggregateOp::Extract(first) => Call::Extract(first),
            AggregateOp::Insert(first) => Call::Insert(first),
            AggregateOp::Freeze => Call::Freeze,
            _ => return None,
        }))
    }

    pub(super) fn hint(&mut self, data: &InstData, step: &mut Step) -> Result<Call, Stop> {
        let (Some(marker), Some(&pointer)) = (self.lifetime_marker(data), data.operands.last()) else {
            return Ok(self.bundles(data, step));
        };
        step.operands.push(self.slot(pointer)?);
        Ok(marker)
    }

    /// The `alloca`s that some `llvm.lifetime.start` names.
    pub(super) fn started_allocas(&self) -> FxHashSet<Inst> {
        let insts = self.function.all_insts().map(|inst| &self.function[inst]);
        let starts = insts.filter(|data| self.lifetime_marker(data) == Some(Call::LifetimeStart));
        let pointers = starts.filter_map(|data| data.operands.last()?.inst());
        pointers.filter(|&inst| matches!(self.function[inst].op, Op::Alloca(..))).collect()
    }

    fn lifetime_marker(&self, data: &InstData) -> Option<Call> {
        let Op::Opaque(opaque) = &data.op else { return None };
        let rest = self.module[opaque.callee?].name.strip_prefix(b"llvm.lifetime.")?;
        Some(if rest.starts_with(b"start") { Call::LifetimeStart } else { Call::LifetimeEnd })
    }

    /// Reads the `dereferenceable` and `align` bundles of a hint. The IR keeps their tags only as text.
    fn bundles(&mut self, data: &InstData, step: &mut Step) -> Call {
        let text = self.module.display_inst(self.function, step.inst);
        let mut operands = data.operands.get(1..).unwrap_or_default();
        for bundle in text.split_once(" [").map_or("", |(_, bundles)| bundles).split_inclusive(')') {
            let Some((tag, list)) = bundle.split_once("\"(") else { break };
            let count = if list.trim() == ")" { 0 } else { list.split(',').count() };
            let Some((own, rest)) = operands.split_at_checked(count) else { break };
            operands = rest;
            if let &[pointer, amount] = own
                && let (Ok(pointer), Ok(amount)) = (self.slot(pointer), self.slot(amount))
            {
                match tag.rsplit('"').next() {
                    Some("dereferenceable") => step.operands.extend([pointer, amount, Slot::ZERO]),
                    Some("align") => step.operands.extend([pointer, Slot::ZERO, amount]),
                    _ => {}
                }
            }
        }
        step.arity = step.operands.len();
        if step.arity == 0 { Call::Hint } else { Call::Assume }
    }

    /// What an [`Op::Call`] calls.
    pub(super) fn new_call(&mut self, name: &str, data: &InstData, step: &Step) -> Option<Call> {
        match self.module.find_function(name.as_bytes()) {
            Some(id) => self.defined(id, data),
            None => Vendor::named(name, step).map(Call::Vendor).or_else(|| self.variant(name, data)),
        }
    }

    fn defined(&mut self, id: FunctionId, data: &InstData) -> Option<Call> {
        let target = &self.module[id];
        let types = data.operands.iter().map(|&value| self.function.type_of(value));
        if target.result() != data.ty || !target.args().map(|arg| target[arg].ty).eq(types) {
            return None;
        }
        let index = self.functions.iter().position(|&known| known == id).unwrap_or_else(|| {
            self.functions.push(id);
            self.functions.len() - 1
        });
        Some(Call::Defined(index))
    }

    /// A call of a vector variant, if its types fit and its scalar function has no body.
    fn variant(&self, symbol: &str, data: &InstData) -> Option<Call> {
        if symbol.starts_with("llvm.") {
            return None;
        }
        let variant = self.module.variant_called(symbol)?;
        let mut types: Vec<Type> = data.operands.iter().map(|&value| self.function.type_of(value)).collect();
        if let Some(kind) = variant.mask {
            let lanes = if kind == VariantMask::Bits { 1 } else { variant.lanes };
            types.pop().filter(|mask| mask.lanes() == lanes)?;
        }
        let lanes =
            variant.params.iter().map(|&it| if it == VariantParam::Vector { variant.lanes } else { 1 });
        let fits = data.ty.lanes() == variant.lanes && types.iter().map(|ty| ty.lanes()).eq(lanes);
        if !fits || self.module.find_function(variant.scalar.as_bytes()).is_some() {
            return None;
        }
        let scalars: Vec<Type> = types.iter().map(|ty| ty.lane()).collect();
        Some(Call::Variant(
            math(&variant.scalar, data.ty.lane(), &scalars),
            hash(&variant.scalar),
            variant.mask,
        ))
    }

    fn call(
        &mut self,
        data: &InstData,
        opaque: &Opaque,
        contract: &Contract,
        step: &Step,
    ) -> Option<Action<'m>> {
        let callee = &self.module[opaque.callee?];
        let types: Vec<Type> = data.operands.iter().map(|&value| self.function.type_of(value)).collect();
        if let Some(id) = callee.function {
            return self.defined(id, data).map(Action::Call);
        }
        let name = String::from_utf8_lossy(&callee.name);
        if let Some(call) = builtin(&name, data.ty, &types, step) {
            return Some(Action::Call(call));
        }
        if types.iter().any(|ty| ty.is_vector()) || data.ty.is_vector() {
            return self.variant(&name, data).map(Action::Call);
        }
        let is_trap = matches!(&*name, "llvm.trap" | "llvm.ubsantrap");
        let next = self.function.next_inst(step.inst).map(|next| &self.function[next].op);
        let returns = !is_trap && !contract.no_return && next != Some(&Op::Unreachable);
        // A call that writes nothing may be merged with another, so it is no event.
        if returns && contract.memory == MemoryUse::None {
            let call = math(&name, data.ty, &types).map_or(Call::Pure(hash(&name)), Call::Math);
            return Some(Action::Call(call));
        }
        if returns && contract.memory == MemoryUse::Reads {
            let call = math(&name, data.ty, &types).filter(|_| !opaque.effects.contains(Effects::PINNED))?;
            return Some(Action::Call(Call::Math(call)));
        }
        // A vectorizer may take such calls to be independent, whatever memory they are said to touch.
        if contract.has_vector_variant {
            return None;
        }
        if name.starts_with("llvm.") && !is_trap && name != "llvm.debugtrap" {
            return None;
        }
        let has = |operand: usize, promise| {
            contract.arguments.get(operand).is_some_and(|all| all.contains(&promise))
        };
        let rules_out_null =
            |promise: &Promise| matches!(promise, Promise::NonNull | Promise::Dereferenceable(_));
        let most = if name.starts_with("llvm.") { MemoryUse::Limited } else { self.contract.memory };
        Some(Action::Unknown(Box::new(Unknown {
            name: callee.name.clone(),
            memory: contract.memory.min(most),
            open: (0..types.len())
                .filter(|&at| types[at] == Type::PTR && !has(at, Promise::LimitedAccess))
                .collect(),
            returned: (0..types.len()).find(|&at| types[at] == data.ty && has(at, Promise::Returned)),
            may_give_null: !contract.result.iter().any(rules_out_null),
            returns,
            unwinds: !is_trap && !contract.no_unwind && !self.contract.no_unwind,
        })))
    }
}

/// The intrinsics and library functions that the machine runs itself, but for math.
fn builtin(name: &str, result: Type, types: &[Type], step: &Step) -> Option<Call> {
    let stem = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
    match (stem.unwrap_or(name), types, result) {
        ("malloc", [size], Type::PTR) if size.is_int() => Some(Call::Malloc),
        ("free", [Type::PTR], Type::Void) => Some(Call::Free),
        ("memset", [Type::PTR, Type::I8, _, Type::I1], Type::Void) => Some(Call::MemSet),
        ("memcpy" | "memmove", [Type::PTR, Type::PTR, _, Type::I1], Type::Void) => Some(Call::MemMove),
        (_, [_, _], Type::Scalar(Scalar::Int(_))) if name.starts_with("llvm.experimental.cttz.elts.") => {
            Some(Call::FirstSet)
        }
        (stem, [left, right], _) if name.starts_with("llvm.") && name.contains(".with.overflow.") => {
            let (sign, op) = stem.split_at_checked(1)?;
            let is_well_typed = left.is_int() && left == right && step.result.lanes == 2 * left.lanes();
            let op = BinaryOp::from_keyword(op).filter(|_| is_well_typed)?;
            Some(Call::WithOverflow(op, if sign == "s" { Flags::NSW } else { Flags::NUW }))
        }
        ("sincos", [angle], _)
            if stem.is_some() && angle.is_float() && step.result.lanes == 2 * angle.lanes() =>
        {
            Some(Call::SinCos)
        }
        _ => Vendor::named(name, step).map(Call::Vendor),
    }
}

/// What stands for an unknown function. An intrinsic and the C function that it calls share it.
fn hash(name: &str) -> u64 {
    Random::of_text(&c_name(name)).bits()
}

/// The intrinsic for a function of the C library, such as `sinf`.
fn math(name: &str, result: Type, operands: &[Type]) -> Option<Intrinsic> {
    use Intrinsic::*;
    let ty = result.scalar().filter(|&ty| {
        matches!(ty, Scalar::F32 | Scalar::F64) && operands.iter().all(|&operand| operand == result)
    })?;
    let name = c_name(name);
    let intrinsic = match if ty == Scalar::F32 { name.strip_suffix('f')? } else { &name } {
        "fmin" => MinNum,
        "fmax" => MaxNum,
        name => Intrinsic::from_keyword(name)?,
    };
    let arity = match intrinsic {
        Fma => 3,
        MinNum | MaxNum | CopySign | Pow => 2,
        FAbs | Sqrt | Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt => 1,
        Sin | Cos | Tan | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => 1,
        _ => return None,
    };
    (operands.len() == arity).then_some(intrinsic)
}
