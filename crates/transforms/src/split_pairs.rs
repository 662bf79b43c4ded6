//! Computes apart the two results of an intrinsic that gives a pair, which no lane can hold.
//!
//! ```text
//! %pair = llvm.uadd.with.overflow %a, %b          %sum = add %a, %b
//! %sum = extractvalue %pair, 0              =>    %over = icmp ult %sum, %a
//! %over = extractvalue %pair, 1
//! ```
//!
//! `llvm.sincos` becomes a sine and a cosine in the same way.

use itertools::Itertools;
use lanefold_ir::{
    AggregateOp, BinaryOp, Builder, CastOp, Flags, Inst, IntPredicate, Intrinsic, Op, Position, Type, Uses,
    Value,
};

use crate::{Original, Proposal, Rewrite};

pub(crate) struct SplitPairs;

#[derive(Clone, Copy)]
enum Pair {
    Overflow { op: BinaryOp, is_signed: bool },
    SinCos,
}

impl Rewrite for SplitPairs {
    fn name(&self) -> &str {
        "split-pairs"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let pairs = original.insts().filter_map(|inst| Some((inst, pair_of(original, inst)?))).collect_vec();
        if pairs.is_empty() || !info.loops.children(id).is_empty() {
            return None;
        }
        let uses = Uses::new(function);
        let mut members = Vec::new();
        for &(call, _) in &pairs {
            let member = |&user: &Inst| match module.aggregate_op(&function[user], function[call].ty) {
                Some(AggregateOp::Extract(at @ 0..2)) => Some((user, at as usize)),
                _ => None,
            };
            members.push(uses.users(call).iter().map(member).collect::<Option<Vec<_>>>()?);
        }
        // The proposal is of no use to a loop that holds something else that is never widened.
        let is_split = |inst: Inst| {
            pairs.iter().any(|it| it.0 == inst) || members.iter().flatten().any(|it| it.0 == inst)
        };
        let is_blocked = lanefold_analysis::blockers(function, info.loops.blocks(id))
            .any(|refusal| matches!(refusal, lanefold_analysis::Refusal::Type(inst) if !is_split(inst)));
        if is_blocked {
            return None;
        }

        let mut editor = original.edit();
        let mut replacements = Vec::new();
        for (&(call, pair), members) in pairs.iter().zip(members) {
            let data = &function[call];
            let mut builder = Builder::new(editor.function(), Position::Before(call));
            builder.meta = data.meta.location();
            let results = match pair {
                Pair::Overflow { op, is_signed } => {
                    with_overflow(&mut builder, op, is_signed, data.operands[0], data.operands[1])
                }
                Pair::SinCos => [Intrinsic::Sin, Intrinsic::Cos].map(|intrinsic| {
                    let ty = function.type_of(data.operands[0]);
                    builder.op(Op::Intrinsic(intrinsic), ty, Flags::empty(), &data.operands)
                }),
            };
            replacements.extend(members.into_iter().map(|(user, at)| (user, results[at])));
        }
        editor.replace(&replacements);
        // The editor keeps what it only carries, even if that is dead.
        for inst in replacements.iter().map(|it| it.0).chain(pairs.iter().map(|it| it.0)) {
            if editor.function().block_of(inst).is_some() {
                editor.function().remove(inst);
            }
        }
        Some(editor.finish())
    }
}

fn pair_of(original: &Original<'_>, inst: Inst) -> Option<Pair> {
    let Original { module, function, .. } = *original;
    let data = &function[inst];
    let Op::Opaque(opaque) = &data.op else { return None };
    let name = str::from_utf8(module[opaque.callee?].name.strip_prefix(b"llvm.")?).ok()?;
    let types = data.operands.iter().map(|&value| function.type_of(value)).collect_vec();
    let (pair, results) = match (name.split_once(".with.overflow."), &types[..]) {
        (Some((stem, _)), &[ty, other]) if ty == other && matches!(ty.int_bits(), Some(2..=64)) => {
            let (sign, op) = stem.split_at_checked(1)?;
            let op = BinaryOp::from_keyword(op)
                .filter(|op| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul))?;
            (Pair::Overflow { op, is_signed: sign == "s" }, [ty, Type::I1])
        }
        (None, &[ty]) if name.starts_with("sincos.") && ty.is_float() => (Pair::SinCos, [ty, ty]),
        _ => return None,
    };
    module.scalars(data.ty)?.into_iter().map(|(scalar, _)| Type::Scalar(scalar)).eq(results).then_some(pair)
}

/// The wrapped result, and whether it differs from the true one.
fn with_overflow(builder: &mut Builder<'_>, op: BinaryOp, is_signed: bool, a: Value, b: Value) -> [Value; 2] {
    let ty = builder.function.type_of(a);
    let result = builder.binary(op, a, b);
    let overflows = match (op, is_signed) {
        (BinaryOp::Add, false) => builder.icmp(IntPredicate::Ult, result, a),
        (BinaryOp::Sub, false) => builder.icmp(IntPredicate::Ult, a, b),
        // The result lies on the wrong side of `a` for the sign of `b`.
        (BinaryOp::Add | BinaryOp::Sub, true) => {
            let zero = builder.number(ty, 0);
            let side = if op == BinaryOp::Add { IntPredicate::Slt } else { IntPredicate::Sgt };
            let has_moved = builder.icmp(side, result, a);
            let is_negative = builder.icmp(IntPredicate::Slt, b, zero);
            builder.binary(BinaryOp::Xor, has_moved, is_negative)
        }
        _ => {
            let wide = Type::int(2 * ty.int_bits().expect("the operands are integers"));
            let extend = if is_signed { CastOp::SExt } else { CastOp::ZExt };
            let [a, b, wrapped] = [a, b, result].map(|value| builder.cast(extend, value, wide));
            let product = builder.binary(BinaryOp::Mul, a, b);
            builder.icmp(IntPredicate::Ne, product, wrapped)
        }
    };
    [result, overflows]
}
