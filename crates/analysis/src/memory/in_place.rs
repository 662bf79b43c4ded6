//! Checks for a loop that is called in place, though its output is `restrict`.
//!
//! ```text
//! void add(const int *in, int *restrict out, int n);    add(a, a, n);
//! ```
//!
//! That call is undefined, but programs make it, and other compilers get it right because their vector loops load each
//! element once, before they store it. Wherever ours would load an element again, or late, it checks the pointers first.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_ir::{Function, Int, IntPredicate, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::MemoryAccess;
use super::groups::{Group, Line, Member};
use crate::alias::sources;
use crate::assumption::{Condition, Window};
use crate::scope::Scope;
use crate::{Aliasing, Assumption, Body, Claim, Expr, Exprs, NodeId, Operand};

/// The most pairs of an output and an input that are looked at. An element-wise function has far fewer.
const MAX_PAIRS: usize = 256;
/// The most arrays that one access may choose among.
const MAX_BASES: usize = 5;

/// The assumptions that no output is an input.
#[derive(Default)]
pub(crate) struct InPlace {
    /// For code that loads an element a second time.
    pub(crate) for_rereading: Vec<Assumption>,
    /// For every vector loop, because the schedule has moved a load below a store.
    pub(crate) for_the_schedule: Vec<Assumption>,
    /// Whether some pairs have no assumption: there are too many, or an array is not known before the loop.
    pub(crate) is_partial: bool,
}

impl InPlace {
    pub(crate) fn new(
        Scope { module, function, .. }: Scope<'_>,
        groups: &[Group],
        body: &Body,
        accesses: &[MemoryAccess],
        position: &SecondaryMap<NodeId, u32>,
        aliasing: &Aliasing<'_>,
        exprs: &mut Exprs,
    ) -> InPlace {
        let first_of_each = |is_store: bool| {
            let mut found = Vec::new();
            for group in groups {
                let member = group.members.iter().find(|member| member.is_store == is_store);
                found.extend(member.map(|member| (group, &accesses[member.access])));
            }
            found
        };
        let outputs = first_of_each(true);
        let inputs = first_of_each(false);
        if outputs.len() * inputs.len() > MAX_PAIRS {
            return InPlace { is_partial: true, ..InPlace::default() };
        }
        let mut found = InPlace::default();
        for &(output, store) in &outputs {
            for &(input, load) in &inputs {
                if !aliasing.are_only_promised_apart(store.class, load.class) {
                    continue;
                }
                let claim = Claim::NotInPlace(body[store.node].inst, body[load.node].inst);
                let both_move = store.stride != Some(0) && load.stride != Some(0);
                let lines = output.exact().zip(input.exact()).filter(|_| both_move);
                let [for_rereading, for_the_schedule] = match lines {
                    Some((output_line, input_line)) => [store.stride.unwrap_or(0), 0].map(|step| {
                        Assumption::new(claim, apart(exprs, (output, output_line), (input, input_line), step))
                    }),
                    // A filter, a lookup or a fixed address may meet the other in any iteration, so the arrays are compared.
                    None => {
                        let [Some(to), Some(from)] = [output, input].map(|it| bases(function, body, it))
                        else {
                            found.is_partial = true;
                            continue;
                        };
                        let ty = Type::int(module.pointer_bits());
                        [Assumption::always(claim, differ(exprs, ty, &to, &from)); 2]
                    }
                };
                // Pointers that are known to be the same break their promise in every call.
                let holds = for_the_schedule.condition(exprs, 1);
                if exprs.as_int(holds).is_some_and(Int::is_zero) {
                    continue;
                }
                found.for_rereading.push(for_rereading);
                if is_overtaken(input, output, position) {
                    found.for_the_schedule.push(for_the_schedule);
                }
            }
        }
        found
    }
}

/// The pointers from before the loop that a group's addresses are offsets from, through any cursor or choice.
fn bases(function: &Function, body: &Body, group: &Group) -> Option<Vec<Value>> {
    if let Some(line) = group.bound() {
        return Some(vec![line.base]);
    }
    let address = |member: &Member| {
        *function[body[member.node].inst].operands.last().expect("an access has an address")
    };
    let mut pending = group.members.iter().map(address).collect_vec();
    let mut seen = FxHashSet::default();
    let mut bases = Vec::new();
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        let is_outside = matches!(body.operand(pointer), Operand::Outside(outside) if outside == pointer);
        let def = function.def(pointer);
        let is_offset = def.is_some_and(|def| matches!(def.op, Op::Gep(_)));
        if is_outside && !is_offset {
            bases.push(pointer);
        } else {
            pending.extend(sources(def?)?);
        }
    }
    (bases.len() <= MAX_BASES).then_some(bases)
}

/// The condition that no pointer of one list is in the other.
fn differ(exprs: &mut Exprs, ty: Type, first: &[Value], second: &[Value]) -> Expr {
    let mut all = exprs.int(Int::new(1, 1));
    for (&a, &b) in first.iter().cartesian_product(second) {
        let [a, b] = [a, b].map(|base| exprs.value(base, ty));
        let holds = exprs.icmp(IntPredicate::Ne, a, b);
        all = exprs.and(all, holds);
    }
    all
}

/// The condition that two groups share no byte in the first iteration, nor within `step` for each further lane.
fn apart(
    exprs: &mut Exprs,
    (a, a_line): (&Group, Line),
    (b, b_line): (&Group, Line),
    step: i128,
) -> Condition {
    let [from, to] = [a_line, b_line].map(|line| {
        let base = exprs.value(line.base, Type::int(exprs.bits(line.start)));
        exprs.add(base, line.start)
    });
    let (a_low, a_high) = a.span();
    let (b_low, b_high) = b.span();
    let window = |growth| Some(Window { low: a_low - b_high + 1, high: a_high - b_low - 1, growth });
    Condition::Outside { difference: exprs.sub(to, from), windows: [window(step), window(-step)] }
}

/// Whether some store of `output` runs before a load of `input` that precedes it in the source.
fn is_overtaken(input: &Group, output: &Group, position: &SecondaryMap<NodeId, u32>) -> bool {
    let mut loads = input.members.iter().filter(|member| !member.is_store).peekable();
    let mut latest_load = None;
    for store in output.members.iter().filter(|member| member.is_store) {
        while let Some(load) = loads.next_if(|load| load.node < store.node) {
            latest_load = latest_load.max(Some(position[load.node]));
        }
        if latest_load > Some(position[store.node]) {
            return true;
        }
    }
    false
}
