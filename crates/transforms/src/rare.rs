//! Takes what seldom happens out of a loop: a block that no vector can run, or the change of a state on a serial cycle. A copy
//! of the loop leaves where that would happen, and so is a search. The original then runs a few iterations, and hands back.
//!
//! ```text
//! for i in 0..n:                    loop:
//!   x = a[i] * b[i]                   for i in i..n:  x = a[i] * b[i];  if isnan(x): break;  out[i] = x
//!   if isnan(x): x = fix(i)    =>     for i in i..n, 16 times at most:
//!   out[i] = x                          x = a[i] * b[i];  if isnan(x): x = fix(i);  out[i] = x
//! ```
//!
//! The iteration that leaves is run again from its start, so it must not have stored anything by then. The scalar iterations
//! after it bound the loss when the event is not rare after all.

mod events;

use itertools::Itertools;
use lanefold_analysis::{Evolution, FunctionInfo, Loop};
use lanefold_ir::{
    BinaryOp, Block, Builder, Effects, Function, Inst, IntPredicate, Module, Op, Position, Type, Value,
};

use self::events::{Event, Events};
use crate::editor::{Copies, incoming, last, mark_as_fallback, retarget};
use crate::{Original, Proposal, Rewrite, canonicalize_loop, dead, insts};

/// The iterations that the original loop runs after each event.
const SCALAR_ITERATIONS: i128 = 16;
/// The share of all iterations that those are taken to be.
const SCALAR_SHARE: f64 = 0.2;
/// Functions of the compiler's own library, which return though their declarations do not say so.
const COMPLEX_HELPERS: [&[u8]; 4] = [b"__mulsc3", b"__muldc3", b"__divsc3", b"__divdc3"];

pub(crate) struct LeaveRarePaths;

impl Rewrite for LeaveRarePaths {
    fn name(&self) -> &str {
        "leave-rare-paths"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let Original { module, function, info, id, analysis, .. } = *original;
        Events::find(module, function, info, id, analysis)?;
        let mut editor = original.edit();
        let function = editor.function();
        canonicalize_loop(function, info, id).ok()?;
        let info = &FunctionInfo::new(function);
        let id = info.loops.with_header(original.header()).expect("a header stays a header");
        let events = Events::find(module, function, info, id, analysis)?;
        let readable = always_loaded(module, function, info, id);
        let header = rewrite(function, info, id, &events, &readable);
        let mut proposal = editor.finish();
        proposal.loops = vec![(header, 1.0)];
        proposal.scalar_share = SCALAR_SHARE;
        Some(proposal)
    }
}

/// The loads that the loop is sure to do in every iteration up to its count, at addresses that no event changes.
fn always_loaded(module: &Module, function: &Function, info: &FunctionInfo, id: Loop) -> Vec<Inst> {
    let latch = info.loops.latches(id)[0];
    let all = || info.loops.blocks(id).iter().flat_map(|&block| function.insts(block));
    let returns = |inst: Inst| match &function[inst].op {
        Op::Opaque(call) if call.effects.contains(Effects::PINNED) => {
            call.callee.is_some_and(|callee| COMPLEX_HELPERS.contains(&&module[callee].name[..]))
        }
        Op::Load(access) | Op::Store(access) => !access.volatile,
        _ => true,
    };
    let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
    let is_counted =
        evolution.exit_count(latch).is_some_and(|it| it.needs.is_empty() && it.requires.is_empty());
    if !is_counted || info.loops.exits(id).len() > 1 || !all().all(returns) {
        return Vec::new();
    }
    let always_runs =
        |inst| info.dominators.dominates(function.block_of(inst).expect("it is in the loop"), latch);
    let loads = all().filter(|&inst| matches!(function[inst].op, Op::Load(_)) && always_runs(inst));
    loads
        .filter(|&load| evolution.affine(function[load].operands[0]).is_some_and(|it| it.needs.is_empty()))
        .collect()
}

/// Puts the copy before the canonical loop, and gives its header.
fn rewrite(
    function: &mut Function,
    info: &FunctionInfo,
    id: Loop,
    events: &Events,
    readable: &[Inst],
) -> Block {
    let loops = &info.loops;
    let (header, latch) = (loops.header(id), loops.latches(id)[0]);
    let preheader = loops.preheader(id).expect("the loop is canonical");
    let phis = function.phis(header).collect_vec();
    let location = function[last(function, latch)].meta.location();
    let top = function.add_block_after(preheader, "usual.start");
    let mut copies = copy_usual_blocks(function, top, events, loops.exits(id));
    let usual = copies.block(header);
    let hit = function.add_block_after(copies.block(latch), "rare.start");
    let counting = function.add_block_after(latch, "rare.next");
    for load in readable.iter().filter_map(|&load| copies.get(load.into()).inst()) {
        function[load].meta = function[load].meta.readable();
    }
    let backedge = last(function, copies.block(latch));
    function[backedge].meta = function[backedge].meta.seldom_left();

    retarget(function, last(function, preheader), header, top);
    let old_backedge = last(function, latch);
    let hints = function[old_backedge].meta.take_loop().unwrap_or(location.clone());
    retarget(function, old_backedge, header, counting);
    for &phi in &phis {
        let starts =
            [(preheader, incoming(function, phi, preheader)), (counting, incoming(function, phi, latch))];
        let start = insts::add_phi(function, top, phi, ".resumed", starts);
        let copy = copies.get(phi.into()).inst().expect("a copy is an instruction");
        take_from(function, copy, preheader, (top, start.into()));
        take_from(function, phi, preheader, (hit, copy.into()));
        retarget(function, phi, latch, counting);
    }

    let builder = &mut Builder::new(function, Position::End(top));
    builder.meta = location;
    builder.jump(usual);
    builder.position = Position::End(hit);
    builder.jump(header);
    let [zero, one, all] = [0, 1, SCALAR_ITERATIONS].map(|number| builder.number(Type::I32, number));
    builder.position = Position::Before(builder.function.insts(header).next().expect("a block has an end"));
    let left = builder.phi(Type::I32, &[(hit, all)]);
    builder.position = Position::End(counting);
    let next = builder.binary(BinaryOp::Sub, left.into(), one);
    builder.function[left].add_incoming(counting, next);
    let is_over = builder.icmp(IntPredicate::Eq, next, zero);
    let branch = builder.branch(is_over, top, header);
    function[branch].meta = hints;
    mark_as_fallback(function, counting);

    let mut settled = Vec::new();
    for event in &events.all {
        leave_at(function, event, &events.rare, &mut copies, hit, &mut settled);
    }
    simplify(function, events, &copies, settled);
    usual
}

/// Copies the blocks that an iteration without an event runs. The copies leave for the loop's own exits.
fn copy_usual_blocks(
    function: &mut Function,
    mut after: Block,
    events: &Events,
    exits: &[(Block, Block)],
) -> Copies {
    let mut copies = Copies::default();
    for &block in &events.usual {
        after = function.add_block_after(after, "usual");
        copies.set_block(block, after);
    }
    let originals = events.usual.iter().flat_map(|&block| function.insts(block)).collect_vec();
    copies.copy_all(function, events.usual[0], &originals);
    for exit in exits.iter().map(|&(_, exit)| exit).unique() {
        for phi in function.phis(exit).collect_vec() {
            for (from, value) in
                function[phi].incoming().filter(|(from, _)| events.usual.contains(from)).collect_vec()
            {
                function[phi].add_incoming(copies.block(from), copies.get(value));
            }
        }
    }
    copies
}

/// Makes a phi take a value from another block, in place of what it took from `old`.
fn take_from(function: &mut Function, phi: Inst, old: Block, (new, value): (Block, Value)) {
    let data = &mut function[phi];
    let at = data.blocks.iter().position(|&from| from == old).expect("the phi has that edge");
    data.blocks[at] = new;
    data.operands[at] = value;
}

/// Splits the copy of an event's block after what its condition needs, and leaves from there. Adds each select that the
/// condition then settles to `settled`.
fn leave_at(
    function: &mut Function,
    event: &Event,
    rare: &[Block],
    copies: &mut Copies,
    hit: Block,
    settled: &mut Vec<(Inst, Value)>,
) {
    let block = copies.block(event.block);
    let condition = copies.get(event.condition);
    let needed = event.needed.iter().map(|&inst| copies.get(inst.into())).collect_vec();
    let rest = function.add_block_after(block, "usual");
    for inst in insts::body(function, block).filter(|&inst| !needed.contains(&inst.into())).collect_vec() {
        function.place(inst, rest, None);
        if function[inst].op == Op::Select && function[inst].operands[0] == condition {
            settled.push((inst, function[inst].operands[if event.happens_if { 2 } else { 1 }]));
        }
    }
    let end = last(function, rest);
    // A branch between two copied blocks stays, whatever its condition, since their phis count on its edges.
    if function.successors(rest).iter().any(|to| rare.contains(to)) {
        let usual_way = function[end].blocks[usize::from(event.happens_if)];
        let data = &mut function[end];
        (data.op, data.operands, data.blocks) =
            (Op::Jump, Default::default(), [usual_way].into_iter().collect());
        data.meta = data.meta.location();
    }
    for successor in function.successors(rest).to_vec() {
        for phi in function.phis(successor).collect_vec() {
            retarget(function, phi, block, rest);
        }
    }
    let builder = &mut Builder::new(function, Position::End(block));
    builder.meta = builder.function[end].meta.location();
    // The original may only select by a condition that is poison.
    let condition = builder.op(Op::Freeze, Type::I1, Default::default(), &[condition]);
    let (if_true, if_false) = if event.happens_if { (hit, rest) } else { (rest, hit) };
    builder.branch(condition, if_true, if_false);
}

/// Removes the selects that are settled, and then the phis of the copy that have only one value.
fn simplify(function: &mut Function, events: &Events, copies: &Copies, mut settled: Vec<(Inst, Value)>) {
    let mut phis = events.usual.iter().flat_map(|&block| function.phis(copies.block(block))).collect_vec();
    loop {
        for at in 0..settled.len() {
            let (old, new) = settled[at];
            for (_, later) in settled[at + 1..].iter_mut().filter(|(_, later)| *later == old.into()) {
                *later = new;
            }
        }
        dead::replace(function, &settled);
        phis.retain(|&phi| function.block_of(phi).is_some());
        let only_value = |&phi: &Inst| {
            let mut others = function[phi].operands.iter().filter(|&&value| value != phi.into());
            Some((phi, *others.all_equal_value().ok()?))
        };
        let Some(next) = phis.iter().find_map(only_value) else { return };
        phis.retain(|&phi| phi != next.0);
        settled = vec![next];
    }
}
