//! A stretch is a part of a block that holds only arithmetic and plain loads and stores. Its instructions may run in any
//! order that keeps their dependences.

use itertools::Itertools;
use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Block, Effects, Function, Inst, Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::last;
use crate::insts::body;
use crate::places::Place;

/// A shorter stretch cannot hold enough like statements.
const MIN_INSTS: usize = 24;
/// A longer one is cut, since its accesses are compared in pairs.
const MAX_INSTS: usize = 4096;

#[derive(Debug)]
pub(super) struct Stretch {
    pub(super) block: Block,
    /// The loop that it is the whole body of, if there is one, and that loop's phis.
    pub(super) around: Option<Around>,
    pub(super) phis: Vec<Inst>,
    pub(super) insts: Vec<Inst>,
    positions: FxHashMap<Inst, usize>,
    /// The address of each load and store.
    places: FxHashMap<Inst, Place>,
    /// What is used by anything but the stretch, its loop's phis, and the phis of that loop's exit.
    used_elsewhere: FxHashSet<Inst>,
    used_once: FxHashSet<Inst>,
}

/// The blocks on either side of a loop of one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Around {
    pub(super) preheader: Block,
    /// Only the loop leads there.
    pub(super) exit: Block,
}

impl Around {
    fn new(function: &Function, info: &FunctionInfo, block: Block, insts: &[Inst]) -> Option<Around> {
        let id = info.loops.with_header(block)?;
        let (&[_], &[(_, exit)]) = (info.loops.blocks(id), info.loops.exits(id)) else { return None };
        let is_whole = body(function, block).count() == insts.len() + 1;
        let preheader = info.loops.preheader(id).filter(|&it| function[last(function, it)].op == Op::Jump)?;
        let is_plain = function[last(function, block)].op == Op::Branch;
        (is_whole && is_plain && info.cfg.predecessors(exit) == [block]).then_some(Around { preheader, exit })
    }
}

pub(super) fn starts(function: &Function, block: Block) -> Vec<Inst> {
    if function.insts(block).nth(MIN_INSTS).is_none() {
        return Vec::new();
    }
    let mut insts = function.insts(block).collect_vec();
    // An `alloca` must not leave the entry block.
    if let Some(last) = insts.iter().rposition(|&inst| matches!(function[inst].op, Op::Alloca(..))) {
        insts.drain(..last);
    }
    let stretches = insts.split(|&inst| !can_move(function, inst)).flat_map(|insts| insts.chunks(MAX_INSTS));
    stretches.filter(|insts| insts.len() >= MIN_INSTS).map(|insts| insts[0]).collect()
}

impl Stretch {
    pub(super) fn new(
        module: &Module,
        function: &Function,
        info: &FunctionInfo,
        start: Inst,
    ) -> Option<Stretch> {
        // An instruction that is never reached may use itself.
        let block = function.block_of(start).filter(|&block| info.cfg.is_reachable(block))?;
        if module.pointer_bits() != 64 {
            return None;
        }
        let following = std::iter::successors(Some(start), |&inst| function.next_inst(inst));
        let insts = following.take_while(|&inst| can_move(function, inst)).take(MAX_INSTS).collect_vec();
        let mut places = FxHashMap::default();
        for &inst in &insts {
            if let (Op::Load(_) | Op::Store(_), [.., address]) =
                (&function[inst].op, &function[inst].operands[..])
            {
                places.insert(inst, Place::of(function, *address));
            }
        }
        let positions: FxHashMap<_, _> = insts.iter().copied().zip(0..).collect();
        let around = Around::new(function, info, block, &insts);
        let phis = if around.is_some() { function.phis(block).collect() } else { Vec::new() };
        let is_own_phi = |user: Inst| {
            let is_here = |it: Around| [Some(block), Some(it.exit)].contains(&function.block_of(user));
            function[user].op == Op::Phi && around.is_some_and(is_here)
        };
        let uses = info.uses(function);
        let is_elsewhere = |&user: &Inst| !positions.contains_key(&user) && !is_own_phi(user);
        let all = phis.iter().chain(&insts).copied();
        let used_elsewhere = all.filter(|&inst| uses.users(inst).iter().any(is_elsewhere)).collect();
        let used_once = insts.iter().copied().filter(|&inst| uses.users(inst).len() == 1).collect();
        Some(Stretch { block, around, phis, insts, positions, places, used_elsewhere, used_once })
    }

    pub(super) fn is_used_elsewhere(&self, inst: Inst) -> bool {
        self.used_elsewhere.contains(&inst)
    }

    pub(super) fn has_one_use(&self, inst: Inst) -> bool {
        self.used_once.contains(&inst)
    }

    /// The instruction that gives a value, if it is one of these.
    pub(super) fn holding(&self, value: Value) -> Option<Inst> {
        value.inst().filter(|inst| self.positions.contains_key(inst))
    }

    pub(super) fn position(&self, inst: Inst) -> usize {
        self.positions[&inst]
    }

    pub(super) fn place(&self, inst: Inst) -> Option<&Place> {
        self.places.get(&inst)
    }
}

fn can_move(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    match &data.op {
        Op::Load(access) | Op::Store(access) => {
            !access.volatile && matches!(accessed_type(function, inst), Type::Scalar(_))
        }
        Op::Opaque(_) | Op::HideAddress => false,
        _ => Effects::TRAPS.contains(data.op.effects()),
    }
}

/// The type that an instruction gives, or stores.
pub(super) fn accessed_type(function: &Function, inst: Inst) -> Type {
    let data = &function[inst];
    if let Op::Store(_) = data.op { function.type_of(data.operands[0]) } else { data.ty }
}

/// The bytes that a lane of this type takes in a buffer or a table, if it can be a lane.
pub(super) fn lane_bytes(ty: Type) -> Option<u32> {
    match ty {
        Type::I1 | Type::I8 => Some(1),
        Type::I16 => Some(2),
        Type::I32 | Type::F32 => Some(4),
        Type::I64 | Type::F64 => Some(8),
        _ => None,
    }
}
