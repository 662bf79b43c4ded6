//! The operands, blocks and result that each operation needs.

use itertools::Itertools;

use crate::carried::Hole;
use crate::type_table::Shape;
use crate::{BinaryOp, CastOp, Constant, Function, GepStep, InstData, Intrinsic, Module, Op, Reduce, Type};

/// Whether [`check_constants`] could fail for any instruction. Each constant is looked at once, and not once per use.
pub(super) fn has_broken_constant(function: &Function) -> bool {
    function.constants.iter().any(|(_, constant)| broken_constant(constant).is_some())
}

pub(super) fn check_constants(function: &Function, data: &InstData) -> Result<(), &'static str> {
    let mut constants = data.operands.iter().filter_map(|&value| function.as_constant(value));
    constants.find_map(broken_constant).map_or(Ok(()), Err)
}

/// Checks one instruction, whose operands have `types`, and gives the rule that it breaks.
pub(super) fn check(
    module: &Module,
    function: &Function,
    data: &InstData,
    types: &[Type],
) -> Result<(), &'static str> {
    let ty = data.ty;
    let is_void = data.ty == Type::Void;
    let mask = |ty: Type| ty.with_lane(Type::I1);
    let is_index = |ty: Type| ty.is_int() && !ty.is_vector();
    let is_data = |ty: Type| is_data(module, ty);
    if types.contains(&Type::Void) {
        return Err("an operand has no value");
    }
    if data.blocks.len() != block_count(data) {
        return Err("it has the wrong number of blocks");
    }
    if let Op::Load(access)
    | Op::Store(access)
    | Op::MaskedLoad(access)
    | Op::MaskedStore(access)
    | Op::Gather(access)
    | Op::Scatter(access) = data.op
        && !access.align.is_power_of_two()
    {
        return Err("an alignment must be a power of two");
    }
    let (holds, rule) = match (&data.op, types) {
        (Op::Binary(op), &[a, b]) if *op >= BinaryOp::FAdd => {
            (a == ty && b == ty && ty.is_float(), "this operator needs two floats of one type")
        }
        (Op::Binary(_), &[a, b]) => {
            (a == ty && b == ty && ty.is_int(), "this operator needs two integers of one type")
        }
        (Op::FNeg, &[a]) => (a == ty && ty.is_float(), "fneg needs a float"),
        (Op::Cast(op), &[from]) => {
            (cast(module, *op, from, ty), "this cast cannot convert between these types")
        }
        (Op::ICmp(_), &[a, b]) => (
            a == b && (a.is_int() || a.is_ptr()) && ty == mask(a),
            "icmp needs two integers or pointers of one type",
        ),
        (Op::FCmp(_), &[a, b]) => {
            (a == b && a.is_float() && ty == mask(a), "fcmp needs two floats of one type")
        }
        (Op::Select, &[condition, a, b]) => {
            let lanes = module.types.lanes(ty).filter(|(_, is_scalable)| !is_scalable);
            let fits =
                condition == Type::I1 || lanes.is_some_and(|(lanes, _)| condition == Type::I1.vector(lanes));
            (
                fits && a == ty && b == ty && is_data(ty),
                "select needs an i1 condition and two values of one type",
            )
        }
        (Op::Freeze, &[a]) => (a == ty && is_data(ty), "freeze keeps its operand's type"),
        (Op::Gep(gep), [base, indices @ ..]) => {
            let shape = types.iter().find(|ty| ty.is_vector()).unwrap_or(base);
            let is_field = |(step, &index): (&GepStep, _)| {
                matches!(step, GepStep::Scale(_)) || function.as_constant(index).is_some()
            };
            let holds = base.is_ptr()
                && ty == shape.with_lane(Type::PTR)
                && indices.len() == gep.steps.len()
                && indices
                    .iter()
                    .all(|index| index.is_int() && (!index.is_vector() || index.lanes() == ty.lanes()))
                && gep.steps.iter().zip(&data.operands[1..]).all(is_field);
            (holds, "getelementptr needs a pointer and integer indices, whose vectors are of one length")
        }
        (Op::Intrinsic(op), types) => {
            let is_immediate = |index| op.is_scalar_operand(index) && *op != Intrinsic::PowI;
            let mut operands = data.operands.iter().enumerate();
            let is_constant =
                operands.all(|(index, &value)| !is_immediate(index) || function.as_int(value).is_some());
            (intrinsic(*op, types, ty) && is_constant, "the operands do not fit this intrinsic")
        }
        (Op::Reduce(Reduce::FAdd | Reduce::FMul), types) => (
            matches!(*types, [start, vector] if start == ty && is_vector_of(vector, ty) && ty.is_float()),
            "this reduction needs a start value and a vector of floats",
        ),
        (Op::Reduce(op), &[vector]) => (
            is_vector_of(vector, ty) && if *op >= Reduce::FAdd { ty.is_float() } else { ty.is_int() },
            "a reduction needs a vector of its result's type",
        ),
        (Op::ExtractElement, &[vector, index]) => {
            (is_vector_of(vector, ty) && is_index(index), "extractelement needs a vector and an index")
        }
        (Op::InsertElement, &[vector, lane, index]) => (
            vector == ty && is_vector_of(ty, lane) && is_index(index),
            "insertelement needs a vector, a value of its lane type and an index",
        ),
        (Op::Shuffle(lanes), &[a, b]) => (
            a == b
                && a.is_vector()
                && !lanes.is_empty()
                && ty == a.vector(lanes.len() as u32)
                && lanes.iter().flatten().all(|&lane| lane / 2 < a.lanes()),
            "shufflevector needs two vectors of one type, and picks among their lanes",
        ),
        (Op::Alloca(element, align), &[count]) => (
            is_data(*element) && align.is_power_of_two() && is_index(count) && ty == Type::PTR,
            "alloca needs a sized type and an integer count",
        ),
        (Op::Load(_), &[address]) => {
            (address == Type::PTR && is_data(ty), "load needs a sized type and a pointer")
        }
        (Op::Store(_), &[value, address]) => {
            (address == Type::PTR && is_data(value) && is_void, "store needs a value and a pointer")
        }
        (Op::MaskedLoad(_) | Op::Gather(_) | Op::ExpandLoad, &[address, on, other]) => (
            ty.is_vector() && address == address_type(&data.op, ty) && on == mask(ty) && other == ty,
            "a masked load needs an address, a mask and a pass-through vector that fit its result",
        ),
        (Op::MaskedStore(_) | Op::Scatter(_) | Op::CompressStore, &[value, address, on]) => (
            value.is_vector() && address == address_type(&data.op, value) && on == mask(value) && is_void,
            "a masked store needs a vector, and an address and a mask that fit it",
        ),
        (Op::Call(name), _) => (!name.is_empty(), "a call needs a name"),
        (Op::HideAddress, &[address]) => {
            (address == Type::PTR && ty == Type::PTR, "only a pointer can be hidden")
        }
        (Op::Assume | Op::Branch, &[condition]) => {
            (condition == Type::I1 && is_void, "the condition must be an i1")
        }
        (Op::Phi, types) => {
            (is_data(ty) && types.iter().all(|&from| from == ty), "a phi's values must have its type")
        }
        (Op::Jump | Op::Unreachable, []) => (is_void, "a terminator has no result"),
        (Op::Switch, &[value, ref cases @ ..]) => (
            is_index(value)
                && is_void
                && cases.iter().all(|&case| case == value)
                && data.operands[1..].iter().all(|&case| function.as_int(case).is_some())
                && data.operands[1..].iter().all_unique(),
            "switch needs an integer, and cases that are distinct constants of its type",
        ),
        (Op::Return, [] | [_]) => (
            is_void && *types.first().unwrap_or(&Type::Void) == function.result(),
            "ret needs a value of the function's result type",
        ),
        (Op::Opaque(opaque), types) => (
            opaque.holes.iter().filter(|hole| matches!(hole, Hole::Operand(_))).count() == types.len(),
            "it has the wrong number of operands",
        ),
        _ => (false, "it has the wrong number of operands"),
    };
    if holds { Ok(()) } else { Err(rule) }
}

fn block_count(data: &InstData) -> usize {
    match &data.op {
        Op::Phi | Op::Switch => data.operands.len(),
        Op::Jump => 1,
        Op::Branch => 2,
        Op::Opaque(opaque) => opaque.holes.iter().filter(|hole| matches!(hole, Hole::Block(_))).count(),
        _ => 0,
    }
}

fn broken_constant(constant: &Constant) -> Option<&'static str> {
    let Constant::Vector(lanes) = constant else { return None };
    let lane = lanes.first().map(Constant::ty);
    let holds = matches!(lane, Some(Type::Scalar(_))) && lanes.iter().all(|other| Some(other.ty()) == lane);
    (!holds).then_some("a vector constant needs scalars of one type")
}

/// Whether values of a type can be stored and merged, unlike tokens, labels and functions.
fn is_data(module: &Module, ty: Type) -> bool {
    match module.types.shape(ty) {
        Some(Shape::Unsized(name)) => !matches!(&name[..], b"token" | b"label" | b"metadata"),
        Some(Shape::Function(_)) => false,
        _ => ty != Type::Void,
    }
}

fn is_vector_of(vector: Type, lane: Type) -> bool {
    vector.is_vector() && vector.lane() == lane
}

fn address_type(op: &Op, data: Type) -> Type {
    if matches!(op, Op::Gather(_) | Op::Scatter(_)) { data.with_lane(Type::PTR) } else { Type::PTR }
}

fn cast(module: &Module, op: CastOp, from: Type, to: Type) -> bool {
    let narrow = module.types.bits(from);
    let wide = module.types.bits(to);
    let ints = from.is_int() && to.is_int();
    let floats = from.is_float() && to.is_float();
    let kinds = match op {
        CastOp::Trunc => ints && narrow > wide,
        CastOp::ZExt | CastOp::SExt => ints && narrow < wide,
        CastOp::FpTrunc => floats && narrow > wide,
        CastOp::FpExt => floats && narrow < wide,
        CastOp::FpToUi | CastOp::FpToSi => from.is_float() && to.is_int(),
        CastOp::UiToFp | CastOp::SiToFp => from.is_int() && to.is_float(),
        CastOp::PtrToInt => from.is_ptr() && to.is_int(),
        CastOp::IntToPtr => from.is_int() && to.is_ptr(),
        CastOp::BitCast => return narrow.is_some() && narrow == wide && from.is_ptr() == to.is_ptr(),
    };
    kinds && from.with_lane(to) == to
}

fn intrinsic(op: Intrinsic, types: &[Type], result: Type) -> bool {
    use Intrinsic::*;
    let uniform = |count| types.len() == count && types.iter().all(|&ty| ty == result);
    let gives_int = |from: Type| result.is_int() && from.with_lane(result) == result;
    match op {
        Abs | Ctlz | Cttz => result.is_int() && types == [result, Type::I1],
        BSwap => uniform(1) && result.int_bits().is_some_and(|bits| bits % 16 == 0),
        BitReverse | CtPop => result.is_int() && uniform(1),
        SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat => result.is_int() && uniform(2),
        FShl | FShr => result.is_int() && uniform(3),
        SCmp | UCmp => {
            matches!(*types, [a, b] if a == b && a.is_int() && gives_int(a) && result.int_bits() > Some(1))
        }
        LRint | LLRint | FpToSiSat | FpToUiSat => matches!(*types, [a] if a.is_float() && gives_int(a)),
        IsFpClass => matches!(*types, [a, Type::I32] if a.is_float() && result == a.with_lane(Type::I1)),
        PowI => {
            matches!(*types, [a, power] if a == result && a.is_float() && power.is_int() && !power.is_vector())
        }
        Fma | FMulAdd => result.is_float() && uniform(3),
        CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | Pow => {
            result.is_float() && uniform(2)
        }
        FAbs | Sqrt | Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt => {
            result.is_float() && uniform(1)
        }
        Sin | Cos | Tan | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => result.is_float() && uniform(1),
    }
}
