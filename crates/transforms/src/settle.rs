//! Simplifies code in which a rewrite has made some conditions constant.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, Block, Builder, Cfg, Function, Inst, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use crate::{dead, editor};

/// Replaces each instruction in `known` by its value, and folds what that decides among `insts`, which are in order.
pub(crate) fn fold(function: &mut Function, insts: &[Inst], known: &[(Inst, Value)]) {
    let known: FxHashMap<Inst, Value> = known.iter().copied().collect();
    let mut values = FxHashMap::<Inst, Value>::default();
    let mut replacements = Vec::new();
    for &inst in insts {
        let current = |value: Value| value.inst().and_then(|it| values.get(&it)).copied().unwrap_or(value);
        let operands = function[inst].operands.iter().map(|&operand| current(operand)).collect_vec();
        let is_touched = operands[..] != function[inst].operands[..];
        let value = match known.get(&inst) {
            Some(&value) => Some(current(value)),
            None if is_touched => folded(function, inst, &operands),
            None => None,
        };
        if let Some(value) = value {
            values.insert(inst, value);
            replacements.push((inst, value));
        }
    }
    dead::replace(function, &replacements);
}

/// What an instruction gives on these operands, if that is one of them or a constant.
fn folded(function: &mut Function, inst: Inst, operands: &[Value]) -> Option<Value> {
    let data = &function[inst];
    let truth = |value| function.as_int(value).filter(|int| int.ty() == Type::I1).map(|int| !int.is_zero());
    match (&data.op, operands) {
        (Op::Select, &[condition, yes, no]) => truth(condition).map(|holds| if holds { yes } else { no }),
        (&Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b]) if data.ty == Type::I1 => {
            let (holds, known, other) = truth(a).map(|it| (it, a, b)).or(truth(b).map(|it| (it, b, a)))?;
            Some(if holds == (op == BinaryOp::And) { other } else { known })
        }
        _ if data.ty.is_int() && !data.ty.is_vector() => {
            let constants = operands.iter().map(|&operand| function.as_constant(operand)).collect_vec();
            let constant = data.op.fold(data.ty, data.flags, &constants)?;
            Some(function.constant(constant))
        }
        _ => None,
    }
}

/// Turns each branch on a constant at the end of one of `blocks` into a jump.
pub(crate) fn prune(function: &mut Function, blocks: &[Block]) {
    let mut removed = Vec::new();
    for &block in blocks {
        if removed.contains(&block) {
            continue;
        }
        let branch = &function[editor::last(function, block)];
        if branch.op == Op::Branch
            && !branch.blocks.iter().all_equal()
            && let Some(condition) = function.as_int(branch.operands[0])
        {
            removed.extend(keep_side(function, block, condition.is_zero().into()));
        }
    }
}

/// Turns a branch into a jump to one of its sides, and removes and gives the blocks that only the other led to.
pub(crate) fn keep_side(function: &mut Function, fork: Block, side: usize) -> Vec<Block> {
    let was_reachable = Cfg::new(function).reverse_postorder().to_vec();
    let branch = editor::last(function, fork);
    let [kept, dropped] = [side, 1 - side].map(|side| function[branch].blocks[side]);
    let location = function[branch].meta.location();
    function.remove(branch);
    let mut builder = Builder::new(function, Position::End(fork));
    builder.meta = location;
    builder.jump(kept);
    forget_edge(function, fork, dropped);

    let cfg = Cfg::new(function);
    let dead = was_reachable.into_iter().filter(|&block| !cfg.is_reachable(block)).collect_vec();
    for &block in &dead {
        for successor in function.successors(block).to_vec() {
            forget_edge(function, block, successor);
        }
    }
    for &block in &dead {
        function.remove_block(block);
    }
    dead
}

fn forget_edge(function: &mut Function, from: Block, to: Block) {
    for phi in function.phis(to).collect_vec() {
        let kept: Vec<(Block, Value)> =
            function[phi].incoming().filter(|&(block, _)| block != from).collect();
        let data = &mut function[phi];
        (data.blocks, data.operands) = kept.into_iter().unzip();
    }
}
