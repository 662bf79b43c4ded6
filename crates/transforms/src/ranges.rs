//! Splits a loop's range where conditions on its counter change, so that the long stretches have none.
//!
//! ```text
//! for x in 0..n:                                   for x in 0..1:     the body as it was
//!   out[x] = a[max(x - 1, 0)]              =>      for x in 1..n - 1: out[x] = a[x - 1] + a[x + 1]
//!          + a[min(x + 1, n - 1)]                  for x in n - 1..n: the body as it was
//! ```
//!
//! A clamp, or a test that changes near an end, marks an *edge*, which keeps the body as it was. One test that changes anywhere
//! else gives each of its sides a stretch.

mod turn;

use itertools::Itertools;
use lanefold_analysis::{Evolution, Expr, Exprs, Frame};
use lanefold_ir::{
    BinaryOp, Block, Builder, Constant, Function, Inst, InstData, Int, IntPredicate, Intrinsic, Op, Position,
    Type, Value,
};

use self::turn::{Side, Turn};
use crate::editor::{self, Copies, Expander};
use crate::uses::LoopUses;
use crate::{Original, Proposal, Rewrite, settle};

/// Each test is worked out through the clamps before it, so a loop with more instructions is left alone.
const MAX_INSTS: usize = 512;
/// The most iterations in an edge, and in a loop that is too short to have any.
const EDGE: i128 = 32;

/// A condition on the counter is constant over a stretch of iterations.
pub(crate) struct SplitRange;

/// What an instruction gives on one side of a turn.
#[derive(Clone, Copy)]
enum Outcome {
    Truth(bool),
    Operand(usize),
    Zero,
    /// Its first operand less its second.
    Difference,
}

/// Iterations in which some instructions are decided.
#[derive(Clone)]
struct Stretch {
    /// The `i64` numbers of the first, and of the one after the last.
    bounds: [Expr; 2],
    decided: Vec<(Inst, Outcome)>,
}

impl Rewrite for SplitRange {
    fn name(&self) -> &str {
        "split-range"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, .. } = *original;
        let analysis = original.analysis.filter(|it| !it.is_nest())?;
        let is_short = analysis.exprs().unsigned_range(analysis.iterations().backedges).1 < EDGE as u128;
        if is_short || original.insts().count() > MAX_INSTS {
            return None;
        }
        let has_formula = |value: &Value| {
            analysis.body().def(analysis.body().operand(*value)).is_some_and(|it| it.formula.is_some())
        };
        let exits = info.loops.exits(id).iter().map(|&(from, _)| editor::last(function, from)).collect_vec();
        let uses = LoopUses::new(original);
        let only_exits = |inst| uses.users(inst).iter().all(|user| exits.contains(user));
        let tests =
            original.insts().filter(|&inst| is_test(&function[inst].op) && !only_exits(inst)).collect_vec();
        if !tests.iter().any(|&test| function[test].operands.iter().any(has_formula)) {
            return None;
        }
        let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
        let count = evolution.exit_count(analysis.frame().latch)?.count;
        let (stretches, has_long_edges) = stretches(function, &uses, &mut evolution, count, &tests)?;

        let mut expander = Expander::new(evolution.exprs);
        let mut editor = original.edit();
        let mut done = editor.function().constant(Int::new(64, 0));
        let mut loops = Vec::new();
        let mut head = None;
        for Stretch { bounds: [from, to], decided } in &stretches {
            if loops.is_empty() && expander.exprs.as_int(*from).is_none_or(|from| !from.is_zero()) {
                let (copies, count) = editor.split_off(module, |builder| expander.expand(builder, *from))?;
                (head, done) = (Some(copies), count);
            }
            let (copies, count) = editor.split_off(module, |builder| {
                let [from, to] = [from, to].map(|&bound| expander.expand(builder, bound));
                length(builder, done, [from, to])
            })?;
            let preheader = editor.preheader()?;
            let edited = editor.function();
            let end = Position::Before(editor::last(edited, preheader));
            done = Builder::new(edited, end).binary(BinaryOp::Add, done, count);
            decide(edited, original, &copies, decided);
            loops.push((copies.block(original.header()), 1.0 / stretches.len() as f64));
        }
        let Frame { header, latch, .. } = analysis.frame();
        if has_long_edges {
            loops.splice(..0, head.map(|head| (head.block(header), 0.0)));
            loops.push((header, 0.0));
        } else {
            for latch in head.map(|head| head.block(latch)).into_iter().chain([latch]) {
                editor::mark_as_fallback(editor.function(), latch);
            }
        }
        Some(Proposal { loops, ..editor.finish() })
    }
}

fn is_test(op: &Op) -> bool {
    use Intrinsic::{SMax, SMin, UMax, UMin, USubSat};
    matches!(op, Op::ICmp(_) | Op::Binary(BinaryOp::URem | BinaryOp::SRem))
        || matches!(op, Op::Intrinsic(SMin | SMax | UMin | UMax | USubSat))
}

/// The stretch between all edges, or its two parts if a test changes in the middle, and whether an edge may be long.
fn stretches(
    function: &Function,
    uses: &LoopUses,
    evolution: &mut Evolution<'_>,
    count: Expr,
    tests: &[Inst],
) -> Option<(Vec<Stretch>, bool)> {
    let bounds = [0, -1].map(|bound| evolution.exprs.int(Int::new(64, bound)));
    let mut inside = Stretch { bounds, decided: Vec::new() };
    let mut middle: Vec<(Inst, Turn)> = Vec::new();
    let mut choices = Vec::new();
    let mut has_long_edges = false;
    for &test in tests {
        let InstData { op, operands, .. } = &function[test];
        let Some((turn, moving)) = Turn::of(evolution, op, [operands[0], operands[1]], &choices) else {
            continue;
        };
        let is_select =
            |user: &Inst| function[*user].op == Op::Select && function[*user].operands[0] == test.into();
        let selects = uses.users(test).iter().copied().filter(is_select).collect_vec();
        let usual = turn.usual_truth(&mut evolution.exprs, count);
        let unclamped = match op {
            Op::ICmp(_) if turn.is_momentary() && usual.is_none() => continue,
            Op::ICmp(_) => selects.iter().find_map(|&select| moving_arm(function, evolution, select)),
            Op::Binary(_) if usual != Some(true) && !turn.wraps_once(&mut evolution.exprs, count) => continue,
            Op::Binary(_) => None,
            _ => Some(moving == 0),
        };
        let Some(truth) = usual.or(unclamped) else {
            let is_remainder = matches!(op, Op::Binary(_));
            let is_first = middle.first().is_none_or(|(_, first)| first.is_with(&turn));
            if is_first && (is_remainder || !turn.may_start_below_zero) {
                has_long_edges |= is_remainder;
                middle.push((test, turn));
            }
            continue;
        };
        has_long_edges |= usual.is_none();
        let outcome = Outcome::of(op, truth);
        if let Outcome::Operand(at) = outcome {
            choices.push((test, operands[at]));
        } else if let Outcome::Truth(_) = outcome {
            choices.extend(selects.iter().map(|&it| (it, function[it].operands[if truth { 1 } else { 2 }])));
        }
        let side = turn.side_where(truth, &evolution.exprs);
        inside.narrow(&mut evolution.exprs, function, (test, &turn), side);
    }
    if middle.is_empty() {
        return (!inside.decided.is_empty()).then(|| (vec![inside], has_long_edges));
    }
    let on = |side: Side| {
        let mut stretch = inside.clone();
        for (test, turn) in &middle {
            stretch.narrow(&mut evolution.exprs, function, (*test, turn), side);
        }
        stretch
    };
    Some(([Side::Before, Side::After].map(on).into(), has_long_edges))
}

impl Outcome {
    /// What an operation gives where the comparison of its [`Turn`] gives `truth`.
    fn of(op: &Op, truth: bool) -> Outcome {
        match (op, truth) {
            (Op::ICmp(_), _) => Outcome::Truth(truth),
            (Op::Intrinsic(Intrinsic::USubSat), true) | (Op::Binary(_), false) => Outcome::Difference,
            (Op::Intrinsic(Intrinsic::USubSat), false) => Outcome::Zero,
            _ => Outcome::Operand((!truth).into()),
        }
    }
}

/// If a select chooses between an induction and an invariant, the truth for which it takes the induction.
fn moving_arm(function: &Function, evolution: &mut Evolution<'_>, select: Inst) -> Option<bool> {
    let &[_, yes, no] = &function[select].operands[..] else { return None };
    let [yes, no] = [yes, no].map(|arm| {
        let step = evolution.affine(arm)?.step;
        Some(evolution.exprs.as_int(step).is_none_or(|step| !step.is_zero()))
    });
    (yes? != no?).then_some(yes?)
}

impl Stretch {
    /// Leaves out the iterations that are not on this side of a turn.
    fn narrow(&mut self, exprs: &mut Exprs, function: &Function, (test, turn): (Inst, &Turn), side: Side) {
        let [from, to] = turn.bounds(exprs, side);
        self.bounds = [exprs.umax(self.bounds[0], from), exprs.umin(self.bounds[1], to)];
        self.decided.push((test, Outcome::of(&function[test].op, turn.truth_on(side))));
    }
}

/// The iterations from number `done` on that lie in `from..to`. There are none unless that one does.
fn length(builder: &mut Builder<'_>, done: Value, [from, to]: [Value; 2]) -> Value {
    let has_begun = builder.icmp(IntPredicate::Uge, done, from);
    let left = builder.op(Op::Intrinsic(Intrinsic::USubSat), Type::I64, Default::default(), &[to, done]);
    let zero = builder.number(Type::I64, 0);
    builder.select(has_begun, left, zero)
}

/// Puts the outcomes in place of their instructions, in a copy of the loop.
fn decide(function: &mut Function, original: &Original<'_>, copies: &Copies, decided: &[(Inst, Outcome)]) {
    let copy = |inst: Inst| copies.get(inst.into()).inst().expect("the copy of an instruction is one");
    let mut known = Vec::new();
    for &(inst, outcome) in decided {
        let inst = copy(inst);
        match outcome {
            // The copy has an exit test of its own.
            _ if function.block_of(inst).is_none() => {}
            Outcome::Truth(truth) => known.push((inst, function.constant(Int::new(1, truth.into())))),
            Outcome::Operand(at) => known.push((inst, function[inst].operands[at])),
            Outcome::Zero => known.push((inst, function.constant(Constant::number(function[inst].ty, 0)))),
            Outcome::Difference => function[inst].op = Op::Binary(BinaryOp::Sub),
        }
    }
    let blocks =
        original.info.loops.blocks(original.id).iter().map(|&block| copies.block(block)).collect_vec();
    let insts = blocks.iter().flat_map(|&block| function.insts(block)).collect_vec();
    settle::fold(function, &insts, &known);
    let stays = |&block: &Block| function.successors(block).iter().all(|to| blocks.contains(to));
    let forks = blocks.iter().copied().filter(stays).collect_vec();
    settle::prune(function, &forks);
}
