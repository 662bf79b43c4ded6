//! The natural loops of a function, and which of them a transform added. Block names play no part.

use std::hash::{Hash, Hasher};

use cranelift_entity::SecondaryMap;
use lanefold_ir::{BinaryOp, Block, Cfg, Dominators, Function, Inst, Module, Op, Value};
use rustc_hash::{FxHashSet, FxHasher};

/// The greatest step that is taken for VF×UF.
pub(crate) const MAX_STEP: u64 = 4096;

pub(crate) struct Loop {
    pub(crate) header: Block,
    /// The header first.
    pub(crate) blocks: Vec<Block>,
    members: FxHashSet<Block>,
}

impl Loop {
    /// The loops of `function`, one for each block that a backedge goes to.
    pub(crate) fn all(function: &Function, cfg: &Cfg) -> Vec<Loop> {
        let dominators = Dominators::new(function, cfg);
        let reachable =
            |block| cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from));
        let headed_by = |&header: &Block| {
            let mut pending: Vec<_> =
                reachable(header).filter(|&from| dominators.dominates(header, from)).collect();
            pending.first()?;
            let (mut blocks, mut members) = (vec![header], FxHashSet::from_iter([header]));
            while let Some(block) = pending.pop() {
                if members.insert(block) {
                    blocks.push(block);
                    pending.extend(reachable(block));
                }
            }
            Some(Loop { header, blocks, members })
        };
        cfg.reverse_postorder().iter().filter_map(headed_by).collect()
    }

    pub(crate) fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    /// Whether its hints ask for vectorization, which lets a vectorizer reorder its float arithmetic.
    pub(crate) fn may_reorder(&self, module: &Module, function: &Function) -> bool {
        let latches = self.blocks.iter().filter(|&&block| function.successors(block).contains(&self.header));
        latches
            .filter_map(|&latch| function.terminator(latch))
            .any(|branch| module.loop_hints(&function[branch].meta).allows_reordering())
    }

    fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Inst> + 'a {
        self.blocks.iter().flat_map(|&block| function.insts(block))
    }

    /// A hash of what the loop computes, the same for a copy of it in any order and in any module.
    fn fingerprint(&self, function: &Function) -> u64 {
        let hash = |inst: Inst| {
            let (data, mut hasher) = (&function[inst], FxHasher::default());
            (std::mem::discriminant(&data.op), data.ty.scalar(), data.ty.lanes()).hash(&mut hasher);
            hasher.finish()
        };
        self.insts(function).map(hash).fold(0, u64::wrapping_add)
    }

    /// The lanes of its widest vector, or 1.
    fn lanes(&self, function: &Function) -> u64 {
        let values = self
            .insts(function)
            .flat_map(|inst| function[inst].operands.iter().copied().chain([inst.into()]));
        values.map(|value| function.type_of(value).lanes()).max().unwrap_or(1).into()
    }

    /// The constants by which its scalar counters move.
    fn counter_steps(&self, function: &Function) -> Vec<u64> {
        let step_of = |phi: Inst, next: Value| match function.def(next)? {
            data if matches!(data.op, Op::Binary(BinaryOp::Add | BinaryOp::Sub))
                && data.operands[0] == phi.into() =>
            {
                u64::try_from(function.as_int(data.operands[1])?.signed().unsigned_abs()).ok()
            }
            _ => None,
        };
        let steps = |phi: Inst| function[phi].operands.iter().filter_map(move |&next| step_of(phi, next));
        function.phis(self.header).flat_map(steps).filter(|&step| step <= MAX_STEP).collect()
    }
}

/// How many of `loops` each block is in.
pub(crate) fn depths(loops: &[Loop]) -> SecondaryMap<Block, u32> {
    let mut depths = SecondaryMap::new();
    for &block in loops.iter().flat_map(|found| &found.blocks) {
        depths[block] += 1;
    }
    depths
}

/// For each block, the greatest step of a loop around it. A loop's step is that of its slowest counter.
fn enclosing_steps(function: &Function, loops: &[Loop]) -> SecondaryMap<Block, u64> {
    let mut steps = SecondaryMap::new();
    for found in loops {
        let step = found.counter_steps(function).into_iter().min().unwrap_or(1);
        for &block in &found.blocks[1..] {
            steps[block] = step.max(steps[block]);
        }
    }
    steps
}

/// An innermost loop of the new function that the old one lacks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AddedLoop {
    pub(crate) header: Block,
    /// How many of the old loop's iterations it seems to do at once.
    pub(crate) step: u64,
    /// Whether no other is wider, so that a check which misses it proves too little.
    pub(crate) is_widest: bool,
}

/// The vector loops that `new` has beyond `old_loops`; or, if there are none, the scalar ones.
pub(crate) fn added(old: &Function, old_loops: &[Loop], new: &Function) -> Vec<AddedLoop> {
    let loops = Loop::all(new, &Cfg::new(new));
    let headers: FxHashSet<Block> = loops.iter().map(|found| found.header).collect();
    let mut unmatched: Vec<u64> = old_loops.iter().map(|found| found.fingerprint(old)).collect();
    let enclosing = enclosing_steps(new, &loops);
    let mut fresh = Vec::new();
    for found in loops.iter().filter(|found| !found.blocks[1..].iter().any(|block| headers.contains(block))) {
        let fingerprint = found.fingerprint(new);
        if let Some(index) = unmatched.iter().position(|&old| old == fingerprint) {
            unmatched.swap_remove(index);
        } else {
            let lanes = found.lanes(new);
            let steps = found.counter_steps(new);
            // Where an outer loop has the lanes, an inner one still counts by one, and its other steps are rows.
            let has_outer_lanes = enclosing[found.header] > 1 && steps.contains(&1);
            let own = steps.into_iter().filter(|&step| step > 1 && !has_outer_lanes).min();
            let step = own.unwrap_or(lanes.min(MAX_STEP)).max(enclosing[found.header]);
            // Outer iterations that run together go before the loops in the nest that takes what they leave.
            fresh.push((found.header, (enclosing[found.header] > 1, step, lanes)));
        }
    }
    if loops.len() <= old_loops.len() || fresh.iter().any(|&(_, (.., lanes))| lanes > 1) {
        fresh.retain(|&(_, (.., lanes))| lanes > 1);
    }
    let widest = fresh.iter().map(|&(_, width)| width).max();
    let describe = |(header, width): (Block, (bool, u64, u64))| AddedLoop {
        header,
        step: width.1,
        is_widest: Some(width) == widest,
    };
    fresh.into_iter().map(describe).collect()
}
