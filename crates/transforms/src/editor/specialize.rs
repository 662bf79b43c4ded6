//! Copies a loop for each of a few constants that a value from before it may be.
//!
//! ```text
//! %wide = sext %step                   if %step == 3:  loop, with 3 for %step and for %wide
//! loop, which reads %wide       =>     else:           loop
//! ```

use itertools::Itertools;
use lanefold_ir::{Block, Flags, Function, Inst, Int, IntPredicate, Op, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Copies, Editor, last, reopen, retarget};
use crate::{Check, dag};

impl Editor {
    /// Runs a copy of the loop if `value` is one of `guesses`, and the loop itself if not. Returns what each copy is made of,
    /// or `None` as [`version`](Self::version) does.
    pub(crate) fn specialize(&mut self, claim: &str, value: Value, guesses: &[Int]) -> Option<Vec<Copies>> {
        let copies = guesses.iter().map(|&guess| self.copy_for(value, guess)).collect::<Option<_>>()?;
        self.checks.push(Check::Stated(claim.to_owned()));
        Some(copies)
    }

    fn copy_for(&mut self, value: Value, guess: Int) -> Option<Copies> {
        let region = self.region()?;
        let mut copies = Copies::default();
        let entry = self.function.add_block_after(region.preheader, "guessed.ph");
        self.copy(&region, entry, "guessed", &mut copies);
        let header = copies.block(self.header);
        let otherwise = self.enter_from_new_block(&region, "guessed.else");
        let function = &mut self.function;
        for phi in function.phis(header).collect_vec() {
            retarget(function, phi, region.preheader, entry);
        }

        let mut builder = reopen(function, region.preheader, region.latch);
        let guess = builder.function.constant(guess);
        // A loop that ends at once may never use a stride that is poison.
        let frozen = builder.op(Op::Freeze, builder.function.type_of(value), Flags::empty(), &[value]);
        let holds = builder.icmp(IntPredicate::Eq, frozen, guess);
        builder.branch(holds, entry, otherwise);
        builder.position = Position::End(entry);
        builder.jump(header);

        let blocks = region.blocks.iter().map(|&block| copies.block(block));
        let body = blocks.flat_map(|block| function.insts(block)).collect_vec();
        substitute(function, &body, entry, (value, guess));
        Some(copies)
    }
}

/// Makes `body` read `guess` for `value`, also where it reads what earlier code has computed from that. Such code is
/// folded, or copied into `entry`.
fn substitute(function: &mut Function, body: &[Inst], entry: Block, (value, guess): (Value, Value)) {
    let in_body: FxHashSet<Inst> = body.iter().copied().collect();
    let may_be_copied = |inst: Inst| {
        let is_pure =
            function.effects(inst).is_empty() && !matches!(function[inst].op, Op::Phi | Op::Opaque(_));
        is_pure && function.is_repeatable(inst) && !in_body.contains(&inst) && Value::from(inst) != value
    };
    let read = body.iter().flat_map(|&inst| function[inst].operands.iter().copied());
    let earlier = dag::collect(function, read, may_be_copied);

    let mut known = FxHashMap::from_iter([(value, guess)]);
    let redirect = |function: &mut Function, known: &FxHashMap<Value, Value>, inst: Inst| {
        for operand in &mut function[inst].operands {
            *operand = known.get(operand).copied().unwrap_or(*operand);
        }
    };
    for inst in earlier {
        if !function[inst].operands.iter().any(|operand| known.contains_key(operand)) {
            continue;
        }
        let copy = function.clone_inst(inst);
        redirect(function, &known, copy);
        let data = &function[copy];
        let constants = data.operands.iter().map(|&operand| function.as_constant(operand)).collect_vec();
        let new = match data.op.fold(data.ty, data.flags, &constants) {
            Some(folded) => function.constant(folded),
            None => {
                function.place(copy, entry, Some(last(function, entry)));
                copy.into()
            }
        };
        known.insert(inst.into(), new);
    }
    for &inst in body {
        redirect(function, &known, inst);
    }
}
