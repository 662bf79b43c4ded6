//! Finds the instructions that keep a loop scalar whatever surrounds them, such as a call with side effects.
//!
//! Each instruction is judged alone, so the test is cheap and the loop need not be canonical.

use lanefold_ir::{Block, Effects, Function, Inst, Op, Type};

use crate::Refusal;

/// The instructions of `blocks` that no plan can hold.
pub fn blockers<'a>(function: &'a Function, blocks: &'a [Block]) -> impl Iterator<Item = Refusal> + 'a {
    blocks.iter().flat_map(|&block| function.insts(block)).filter_map(|inst| blocker(function, inst))
}

/// Whether a vector loop may simply leave the instruction out.
pub(crate) fn is_droppable(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    // Without its lifetime markers a stack slot would stay dead while the vector loop uses it.
    let is_slot = |&value| function.def(value).is_some_and(|def| matches!(def.op, Op::Alloca(..)));
    match &data.op {
        Op::Assume => true,
        Op::Opaque(opaque) => opaque.is_hint && !data.operands.iter().any(is_slot),
        _ => false,
    }
}

fn blocker(function: &Function, inst: Inst) -> Option<Refusal> {
    let data = &function[inst];
    let is_lane = |ty| matches!(ty, Type::Scalar(_) | Type::Void);
    match &data.op {
        _ if is_droppable(function, inst) => None,
        Op::Opaque(opaque) if opaque.is_terminator => Some(Refusal::ControlFlow(inst)),
        Op::Opaque(opaque) if opaque.callee.is_some() && !Effects::TRAPS.contains(opaque.effects) => {
            Some(Refusal::Call(inst))
        }
        _ if !is_lane(data.ty) || data.operands.iter().any(|&value| !is_lane(function.type_of(value))) => {
            Some(Refusal::Type(inst))
        }
        Op::Opaque(opaque) if opaque.callee.is_none() || opaque.is_hint => Some(Refusal::Instruction(inst)),
        Op::Load(access) | Op::Store(access) if access.volatile => Some(Refusal::Instruction(inst)),
        Op::Alloca(..) | Op::HideAddress => Some(Refusal::Instruction(inst)),
        _ => None,
    }
}
