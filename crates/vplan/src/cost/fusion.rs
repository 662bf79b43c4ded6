//! Prices the recipes that a back end fuses into one instruction, such as `pmaddwd`.
//!
//! The strategy that emits such a pattern marks its recipes, so nothing here matches it again. Where the target lacks the
//! instruction, each recipe costs what it would alone.

use lanefold_ir::{BinaryOp, CastOp, Intrinsic, Op, Type};
use lanefold_target::{Class, Cost, Family, Target};

use crate::recipe::Fusion;
use crate::{Plan, Recipe};

/// `None` if the recipe costs what it would alone, as all do where the target lacks the instruction.
pub(super) fn price(plan: &Plan, target: &Target, recipe: &Recipe) -> Option<Cost> {
    let fusion = recipe.fusion?;
    match (fusion, recipe.op()?) {
        (Fusion::Multiply, Op::Call(_)) => return Some(target.timing(Class::VectorMultiply)),
        (Fusion::Compress, Op::Call(_)) => return Some(target.timing(Class::CrossShuffle) * 2.0),
        (Fusion::ByteShuffle | Fusion::BytePermutation, Op::Call(_)) => {
            let class = if fusion == Fusion::ByteShuffle { Class::Shuffle } else { Class::CrossShuffle };
            // All operands but the index are registers of the table.
            return Some(target.timing(class) * (recipe.operands.len() - 1) as f32);
        }
        (Fusion::Promoted, Op::Load(_) | Op::Store(_)) => return Some(Cost::default()),
        _ => {}
    }
    let has_instruction = match target.family() {
        Family::X86 => true,
        Family::Neon => fusion == Fusion::ByteSum,
        _ => false,
    };
    if !has_instruction {
        return None;
    }
    let lanes = plan[recipe.operands[0]].ty.lanes();
    let for_each_register =
        |class, lane: Type| target.timing(class) * target.registers_for(lane.vector(lanes)) as f32;
    Some(match (fusion, recipe.op()?) {
        (Fusion::ByteSum | Fusion::AbsoluteDifferences, Op::Cast(CastOp::ZExt))
        | (Fusion::AbsoluteDifferences, Op::Binary(BinaryOp::Sub))
        | (Fusion::PairedProducts, Op::Shuffle(_)) => Cost::default(),
        (Fusion::ByteSum, Op::Reduce(_)) => {
            let sums = for_each_register(Class::VectorMultiply, Type::I8)
                + for_each_register(Class::VectorAlu, Type::I8);
            sums + target.timing(Class::Transfer) * 4.0
        }
        (Fusion::AbsoluteDifferences, Op::Intrinsic(Intrinsic::Abs)) => {
            for_each_register(Class::VectorMultiply, Type::I8)
        }
        (Fusion::AbsoluteDifferences, Op::Binary(BinaryOp::Add)) => {
            for_each_register(Class::VectorAlu, Type::I8)
        }
        (Fusion::PairedProducts, Op::Binary(BinaryOp::Mul)) => {
            for_each_register(Class::VectorMultiply, Type::I16)
        }
        _ => return None,
    })
}
