//! Gives a meaning to the opaque instructions that have a simple one: calls, mostly.

use lanefold_ir::{BinaryOp, Effects, Flags, InstData, Intrinsic, Op, Opaque, Scalar, Type, Value};

use super::{Action, Decoder, Slot, Step};
use crate::error::Stop;
use crate::lane::is_float;
use crate::random::Random;

/// What an opaque instruction turns out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    /// A function of the module, by its index in the program.
    Defined(usize),
    /// An unknown function of its arguments alone, by a hash of its name.
    Pure(u64),
    /// A function of the C library that has an intrinsic.
    Math(Intrinsic),
    Hint,
    /// The bundles of an `llvm.assume`. The operands come in threes: a pointer, a size and an alignment.
    Assume,
    /// `llvm.*.with.overflow`, with the flag that forbids the same overflow. Its two fields are two lanes.
    WithOverflow(BinaryOp, Flags),
    /// An `extractvalue` from that.
    Field(u32),
    /// `llvm.experimental.cttz.elts`.
    FirstSet,
    Malloc,
    Free,
    MemSet,
    MemMove,
}

impl Decoder<'_, '_> {
    pub(super) fn opaque(&mut self, data: &InstData, opaque: &Opaque, step: &mut Step) -> Result<(), Stop> {
        let call = if opaque.is_hint {
            self.bundles(data, step)
        } else if let Some((op, flag, ty)) = self.with_overflow(data) {
            step.result = self.pair(step.inst.into(), ty)?;
            step.operands =
                data.operands.iter().map(|&operand| self.slot(operand)).collect::<Result<_, _>>()?;
            Call::WithOverflow(op, flag)
        } else if let Some((field, ty)) = self.field(data, step) {
            step.result = self.slot(step.inst.into())?;
            step.operands.push(self.pair(data.operands[0], ty)?);
            Call::Field(field)
        } else {
            self.bind(data, step)?;
            self.call(data, opaque).ok_or(Stop::Unsupported)?
        };
        step.action = Action::Call(call);
        Ok(())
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

    fn with_overflow(&self, data: &InstData) -> Option<(BinaryOp, Flags, Type)> {
        let (Op::Opaque(opaque), &[left, right]) = (&data.op, &data.operands[..]) else { return None };
        let name = std::str::from_utf8(&self.module[opaque.callee?].name).ok()?.strip_prefix("llvm.")?;
        let (sign, op) = name.split_once(".with.overflow.")?.0.split_at_checked(1)?;
        let ty = self.function.type_of(left);
        let op = BinaryOp::from_keyword(op)
            .filter(|_| ty.is_int() && !ty.is_vector() && ty == self.function.type_of(right))?;
        Some((op, if sign == "s" { Flags::NSW } else { Flags::NUW }, ty))
    }

    fn field(&self, data: &InstData, step: &Step) -> Option<(u32, Type)> {
        let &[pair] = &data.operands[..] else { return None };
        let (_, _, ty) = self.with_overflow(self.function.def(pair)?)?;
        let text = self.module.display_inst(self.function, step.inst);
        let field = text.split_once("= extractvalue ")?.1.split(',').nth(2)?.trim().parse().ok()?;
        (data.ty == if field == 0 { ty } else { Type::I1 }).then_some((field, ty))
    }

    fn pair(&mut self, value: Value, ty: Type) -> Result<Slot, Stop> {
        if !self.pairs.contains_key(&value) {
            let slot = self.reserve(ty.vector(2))?;
            self.pairs.insert(value, slot);
        }
        Ok(self.pairs[&value])
    }

    fn call(&mut self, data: &InstData, opaque: &Opaque) -> Option<Call> {
        let callee = &self.module[opaque.callee?];
        let types: Vec<Type> = data.operands.iter().map(|&value| self.function.type_of(value)).collect();
        if let Some(id) = callee.function {
            let target = &self.module[id];
            if target.result() != data.ty || !target.args().map(|arg| target[arg].ty).eq(types) {
                return None;
            }
            let index = self.functions.iter().position(|&known| known == id).unwrap_or_else(|| {
                self.functions.push(id);
                self.functions.len() - 1
            });
            return Some(Call::Defined(index));
        }
        let name = String::from_utf8_lossy(&callee.name);
        let stem = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        match (stem.unwrap_or(&name), &types[..], data.ty) {
            ("malloc", [size], Type::PTR) if size.is_int() => Some(Call::Malloc),
            ("free", [Type::PTR], Type::Void) => Some(Call::Free),
            ("memset", [Type::PTR, Type::I8, _, Type::I1], Type::Void) => Some(Call::MemSet),
            ("memcpy" | "memmove", [Type::PTR, Type::PTR, _, Type::I1], Type::Void) => Some(Call::MemMove),
            (_, [_, _], Type::Scalar(Scalar::Int(_))) if name.starts_with("llvm.experimental.cttz.elts.") => {
                Some(Call::FirstSet)
            }
            _ if opaque.effects.intersects(Effects::WRITES | Effects::PINNED) => None,
            _ if types.iter().any(|ty| ty.is_vector()) || data.ty.is_vector() || data.ty.is_ptr() => None,
            _ => math(&name, data.ty, &types).map(Call::Math).or_else(|| {
                let mut hash = callee.name.iter().fold(Random::new(0), |hash, &byte| hash.fork(byte.into()));
                (!opaque.effects.contains(Effects::READS)).then(|| Call::Pure(hash.bits()))
            }),
        }
    }
}

/// The intrinsic for a function of the C library, such as `sinf`.
fn math(name: &str, result: Type, operands: &[Type]) -> Option<Intrinsic> {
    use Intrinsic::*;
    let ty =
        result.scalar().filter(|&ty| is_float(ty) && operands.iter().all(|&operand| operand == result))?;
    let intrinsic = match if ty == Scalar::F32 { name.strip_suffix('f')? } else { name } {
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
