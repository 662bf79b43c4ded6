//! Small questions about instructions, and small edits, that several passes share.

use itertools::{AllEqualValueError, Itertools};
use lanefold_analysis::{FunctionInfo, Loop};
use lanefold_ir::{Block, Builder, Effects, Function, Inst, InstData, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

/// The operands of `user` that are instructions, once per use.
pub(crate) fn operand_insts(function: &Function, user: Inst) -> impl Iterator<Item = Inst> + '_ {
    function[user].operands.iter().filter_map(|operand| operand.inst())
}

/// The instructions of a block after its phis.
pub(crate) fn body(function: &Function, block: Block) -> impl Iterator<Item = Inst> + '_ {
    function.insts(block).skip_while(|&inst| function[inst].op == Op::Phi)
}

/// Whether an instruction does nothing but give a value. It may still read memory or trap.
pub(crate) fn only_computes(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    data.ty != Type::Void
        && !matches!(data.op, Op::Opaque(_))
        && !data.op.effects().intersects(Effects::WRITES | Effects::PINNED)
}

/// Opens `block` with a phi that stands for `like`: it has that type, and that name with a suffix.
pub(crate) fn add_phi(
    function: &mut Function,
    block: Block,
    like: Inst,
    suffix: &str,
    incoming: impl IntoIterator<Item = (Block, Value)>,
) -> Inst {
    let mut data = InstData::new(Op::Phi, function[like].ty, &[]);
    data.meta = function[like].meta.location();
    (data.blocks, data.operands) = incoming.into_iter().unzip();
    let phi = function.create(data);
    if let Some(name) = function.inst_name(like) {
        function.set_name(phi, [name, suffix.as_bytes()].concat());
    }
    let first = function.insts(block).next();
    function.place(phi, block, first);
    phi
}

/// Adds the phis for a value at the latch of an innermost loop: `new` if the iteration passed `home`, and `old` if not.
pub(crate) fn merge_to_latch(
    function: &mut Function,
    info: &FunctionInfo,
    id: Loop,
    (home, new): (Block, Value),
    old: Value,
) -> Value {
    let mut after = FxHashMap::<Block, Value>::default();
    for &block in info.loops.blocks(id) {
        let edges = info.cfg.predecessors(block).iter().filter(|_| block != info.loops.header(id));
        let incoming = edges.map(|&from| (from, after.get(&from).copied().unwrap_or(old))).collect_vec();
        let value = match incoming.iter().map(|&(_, value)| value).all_equal_value() {
            _ if block == home => new,
            Ok(value) => value,
            Err(AllEqualValueError(None)) => old,
            Err(_) => match old.inst() {
                Some(old) => add_phi(function, block, old, ".kept", incoming).into(),
                None => {
                    let (ty, first) = (function.type_of(old), function.insts(block).next());
                    let top = Position::Before(first.expect("a block has an end"));
                    Builder::new(function, top).phi(ty, &incoming).into()
                }
            },
        };
        after.insert(block, value);
    }
    after[&info.loops.latches(id)[0]]
}
