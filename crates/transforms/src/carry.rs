//! Carries a loaded value beside the index that it is loaded at, so that the load leaves the index's cycle.
//!
//! ```text
//! loop:                                  %first = load a[0]
//!   %k = phi [0], [%k.next]            loop:
//!   %x = load a[%i]                      %k = phi [0], [%k.next]
//!   %best = load a[%k]                   %best = phi [%first], [%best.next]
//!   %wins = icmp slt %x, %best           %x = load a[%i]
//!   %k.next = select %wins, %i, %k       %wins = icmp slt %x, %best
//!                                        %best.next = select %wins, %x, %best
//!                                        %k.next = select %wins, %i, %k
//! ```
//!
//! The new phi always holds what the load would give. No store of the loop may change that, and whenever the index
//! moves, another load has just read the element that it moves to. A key such as `abs(best)` is carried beside `best`
//! in the same way.

use itertools::Itertools;
use lanefold_analysis::{Aliasing, Evolution, FunctionInfo};
use lanefold_ir::{Block, Function, Inst, Module, Op, Value};

use crate::accesses::{LoadOrStore, accesses};
use crate::editor::{self, Copies};
use crate::rewrite::{self, Ends};
use crate::uses::LoopUses;
use crate::{Original, Proposal, Rewrite, dag, insts};

/// Accesses are compared in pairs, so a loop with more is left alone.
const MAX_ACCESSES: usize = 64;
/// The most selects and phis in an index's update, and the most operations carried along with a load.
const MAX_STEPS: usize = 8;

/// An operand of a select or phi, by its position.
type Arm = (Inst, usize);

/// A value to carry, which is a function of one header phi.
struct Carry {
    /// The load, or an operation on it.
    value: Inst,
    index: Inst,
    /// The selects and phis that make the index's next value, that value first.
    merges: Vec<Inst>,
    /// Each arm that moves the index, and the load that reads where it moves to, or for a key its own value.
    moves: Vec<(Arm, Inst)>,
    /// For each of those arms, what `value` will be once the index has moved.
    twins: Vec<Inst>,
    /// Whether `value` comes from a load, and is not a key.
    is_loaded: bool,
}

struct Finder<'a> {
    function: &'a Function,
    original: &'a Original<'a>,
    latch: Block,
    uses: LoopUses,
}

/// In the canonical innermost loop at `header`, turns each load at an index that the loop selects into a header
/// phi, where the loop has loaded that element before, and likewise each key of a value that it selects.
/// Returns whether anything changed. The control flow never does.
pub fn carry_loads(module: &Module, function: &mut Function, header: Block) -> bool {
    let info = FunctionInfo::new(function);
    rewrite::apply(module, function, &info, header, carried)
}

/// A cycle through a load or a key may be an argmin that does not keep its best value.
pub(crate) struct CarryLoads;

impl Rewrite for CarryLoads {
    fn name(&self) -> &str {
        "carry-loads"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        if original.has_serial_cycle() { carried(original) } else { None }
    }
}

pub(crate) fn carried(original: &Original<'_>) -> Option<Proposal> {
    let Ends { preheader, header, latch } = original.ends()?;
    let carries = find_carries(original, latch)?;
    if carries.is_empty() {
        return None;
    }
    let mut editor = original.edit();
    let function = editor.function();
    let end_of_preheader = editor::last(function, preheader);
    let mut phis = Vec::new();
    for carry in &carries {
        let mut copies = Copies::default();
        copies.set(carry.index, editor::incoming(function, carry.index, preheader));
        let is_copied = |inst| inst != carry.index && original.holds(inst);
        for inst in dag::collect(original.function, [carry.value.into()], is_copied) {
            let copy = copies.copy(function, inst, end_of_preheader);
            function[copy].meta = function[inst].meta.for_access();
        }
        let first = copies.get(carry.value.into());
        let phi = insts::add_phi(function, header, carry.value, ".carried", [(preheader, first)]);
        let next = carry.copy_merges(function, phi);
        function[phi].add_incoming(latch, next);
        phis.push((carry.value, phi.into()));
    }
    editor.replace(&phis);
    Some(editor.finish())
}

fn find_carries(original: &Original<'_>, latch: Block) -> Option<Vec<Carry>> {
    let Original { module, function, info, id, .. } = *original;
    let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
    let mut aliasing = Aliasing::new(module, function, info, id);
    let accesses = accesses(original, &mut evolution, &mut aliasing)?;
    if accesses.len() > MAX_ACCESSES {
        return None;
    }
    let (stores, loads): (Vec<_>, Vec<_>) = accesses.into_iter().partition(|access| access.stored.is_some());
    let is_undisturbed =
        |load: &LoadOrStore| !stores.iter().any(|store| aliasing.may_alias(store.class, load.class));
    let suspects =
        loads.iter().filter(|load| load.is_certain && load.address.is_none() && is_undisturbed(load));
    let finder = Finder { function, original, latch, uses: LoopUses::new(original) };
    let mut carries = suspects.filter_map(|load| finder.find(&mut evolution, load, &loads)).collect_vec();
    let others =
        function.phis(original.header()).filter(|&phi| carries.iter().all(|carry| carry.index != phi));
    carries.extend(others.filter_map(|phi| finder.find_key(phi)).collect_vec());
    Some(carries)
}

/// The operands that a select or phi chooses between, with their positions.
fn arms(function: &Function, merge: Inst) -> impl Iterator<Item = (usize, Value)> + '_ {
    let data = &function[merge];
    data.operands.iter().copied().enumerate().skip(usize::from(data.op == Op::Select))
}

/// Whether an instruction may run elsewhere, on the same operands, in place of where it does.
fn is_pure(function: &Function, inst: Inst) -> bool {
    function.effects(inst).is_empty() && !matches!(function[inst].op, Op::Phi | Op::Freeze | Op::Opaque(_))
}

impl Carry {
    /// Makes the next value of `phi` by the choices that make the index's.
    fn copy_merges(&self, function: &mut Function, phi: Inst) -> Value {
        let mut copies = Copies::default();
        copies.set(self.index, phi.into());
        let merges = self.merges.iter().map(|&merge| (merge, function.clone_inst(merge))).collect_vec();
        for &(merge, copy) in &merges {
            copies.set(merge, copy.into());
        }
        for (merge, copy) in merges {
            for (position, value) in arms(function, merge).collect_vec() {
                let moves = self.moves.iter().position(|&(arm, _)| arm == (merge, position));
                function[copy].operands[position] =
                    moves.map_or(copies.get(value), |at| self.twins[at].into());
            }
            function[copy].ty = function[phi].ty;
            function[copy].flags = Default::default();
            let block = function.block_of(merge).expect("a merge is in the loop");
            function.place(copy, block, Some(merge));
        }
        // What a load promises of its value, the carried load may not have.
        for &(_, load) in self.moves.iter().filter(|_| self.is_loaded) {
            function[load].meta = function[load].meta.speculated();
        }
        copies.get(self.merges[0].into())
    }
}

impl Finder<'_> {
    fn find(
        &self,
        evolution: &mut Evolution<'_>,
        load: &LoadOrStore,
        loads: &[LoadOrStore],
    ) -> Option<Carry> {
        let address = self.function[load.inst].operands[0];
        let index = self.sole_phi(address)?;
        self.follow(index, load.inst, |arm, value| {
            // An index that is poison or wraps is one at which the old loop could not have loaded.
            let target = evolution.affine_with(address, &[(index, value)]);
            let reads_there = |other: &&LoadOrStore| {
                other.address.is_some() && other.address == target && other.ty == load.ty
            };
            loads.iter().filter(reads_there).map(|other| other.inst).find(|&other| self.is_ready(other, arm))
        })
    }

    /// A function of a phi that the loop also takes of every value that the phi may move to.
    fn find_key(&self, phi: Inst) -> Option<Carry> {
        let is_new = |value: &Inst| self.as_merge((*value).into()).is_none() && self.original.holds(*value);
        self.follow(phi, phi, |_, value| value.inst().filter(is_new)).filter(|carry| carry.value != phi)
    }

    /// Carries `value` through the choices that update `index`. `twin` gives what it becomes by an arm, if that is known.
    fn follow(
        &self,
        index: Inst,
        value: Inst,
        mut twin: impl FnMut(Arm, Value) -> Option<Inst>,
    ) -> Option<Carry> {
        let function = self.function;
        let next = self.as_merge(function[index].incoming_from(self.latch)?)?;
        let mut merges = vec![next];
        let mut moves = Vec::new();
        let mut pending = vec![next];
        while let Some(merge) = pending.pop() {
            for (position, value) in arms(function, merge).filter(|&(_, value)| value != index.into()) {
                if let Some(twin) = twin((merge, position), value) {
                    moves.push(((merge, position), twin));
                    continue;
                }
                let inner = self.as_merge(value).filter(|_| merges.len() < MAX_STEPS)?;
                if !merges.contains(&inner) {
                    merges.push(inner);
                    pending.push(inner);
                }
            }
        }
        let twins = moves.iter().map(|&(_, twin)| twin).collect();
        let mut carry = Carry { value, index, merges, moves, twins, is_loaded: value != index };
        for _ in 0..MAX_STEPS {
            let Some(further) = self.further(&carry) else { break };
            (carry.value, carry.twins) = further;
        }
        Some(carry)
    }

    /// The one header phi from which, with invariants, the loop computes `address`.
    fn sole_phi(&self, address: Value) -> Option<Inst> {
        let function = self.function;
        let is_inside = |inst| self.original.holds(inst);
        // The preheader gets a copy of these steps, and the loop may keep its own.
        let is_step = |inst| is_pure(function, inst) && function.is_repeatable(inst);
        let steps = dag::collect(function, [address], |inst| is_inside(inst) && is_step(inst));
        let inputs =
            steps.iter().flat_map(|&step| insts::operand_insts(function, step)).chain(address.inst());
        let phi = inputs.filter(|&inst| is_inside(inst) && !is_step(inst)).all_equal_value().ok()?;
        self.is_header_phi(phi).then_some(phi)
    }

    fn is_header_phi(&self, inst: Inst) -> bool {
        self.function[inst].op == Op::Phi && self.function.block_of(inst) == Some(self.original.header())
    }

    /// `value`, if it is a choice that one iteration makes.
    fn as_merge(&self, value: Value) -> Option<Inst> {
        value.inst().filter(|&inst| {
            matches!(self.function[inst].op, Op::Select | Op::Phi)
                && self.original.holds(inst)
                && !self.is_header_phi(inst)
        })
    }

    /// Whether `inst` has run in this iteration whenever `arm` is chosen.
    fn is_ready(&self, inst: Inst, (merge, position): Arm) -> bool {
        let function = self.function;
        let edge = function[merge].blocks.get(position).copied();
        let Some((home, user)) = function.block_of(inst).zip(edge.or(function.block_of(merge))) else {
            return false;
        };
        self.original.info.dominators.dominates(home, user)
            && (home != user || edge.is_some() || self.uses.comes_before(inst, merge))
    }

    /// The one user of the carried value and its twins, if the loop does the same to each, as in
    /// `abs(a[i]) > abs(a[k])`. Carrying that instead leaves a plain comparison.
    fn further(&self, carry: &Carry) -> Option<(Inst, Vec<Inst>)> {
        let function = self.function;
        let is_inside = |inst| self.original.holds(inst);
        let mut users =
            self.uses.users(carry.value).iter().filter(|&&user| {
                carry.value != carry.index || is_inside(user) && !carry.merges.contains(&user)
            });
        let user = *users.all_equal_value().ok()?;
        let is_known = |operand| operand == carry.value || !is_inside(operand);
        if !(is_inside(user) && is_pure(function, user) && insts::operand_insts(function, user).all(is_known))
        {
            return None;
        }
        let wanted = &function[user];
        let twin_of = |(&(arm, _), &twin): (&(Arm, Inst), &Inst)| {
            let swapped =
                |&operand: &Value| if operand == carry.value.into() { twin.into() } else { operand };
            self.uses.users(twin).iter().copied().find(|&other| {
                let data = &function[other];
                (&data.op, data.ty, data.flags) == (&wanted.op, wanted.ty, wanted.flags)
                    && data.operands.iter().copied().eq(wanted.operands.iter().map(swapped))
                    && self.is_ready(other, arm)
            })
        };
        Some((user, carry.moves.iter().zip(&carry.twins).map(twin_of).collect::<Option<_>>()?))
    }
}
