//! Masks as truth tables over a few conditions. That sees through the blocks where several edges meet, as the `else` of
//! `if (a && b && c)` does.

use lanefold_ir::{BinaryOp, Op};

use super::{Body, Operand, Origin};

/// A table has a bit for each way that this many conditions can turn out.
const MAX_CONDITIONS: usize = u128::BITS.ilog2() as usize;
/// The most masks that are looked at for one question. It bounds the recursion too.
const MAX_STEPS: u32 = 128;

/// Tables over the same conditions, which are taken to be independent.
pub(super) struct Tables<'a> {
    body: &'a Body,
    conditions: Vec<Operand>,
    steps: u32,
}

impl<'a> Tables<'a> {
    pub(super) fn new(body: &'a Body) -> Tables<'a> {
        Tables { body, conditions: Vec::new(), steps: 0 }
    }

    /// The outcomes in which a mask holds, unless it is too involved.
    pub(super) fn of(&mut self, mask: Operand) -> Option<u128> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return None;
        }
        if let Operand::Bool(holds) = mask {
            return Some(if holds { u128::MAX } else { 0 });
        }
        let node = self.body.def(mask).filter(|node| node.origin == Origin::Mask);
        Some(match node.map(|node| (&node.op, &node.operands[..])) {
            Some((Op::Binary(BinaryOp::Or), &[a, b])) => self.of(a)? | self.of(b)?,
            Some((Op::Binary(BinaryOp::Xor), &[a, b])) => self.of(a)? ^ self.of(b)?,
            Some((Op::Select, &[condition, yes, no])) => {
                let condition = self.of(condition)?;
                condition & self.of(yes)? | !condition & self.of(no)?
            }
            _ => self.of_condition(mask)?,
        })
    }

    fn of_condition(&mut self, condition: Operand) -> Option<u128> {
        let at = self.conditions.iter().position(|&known| known == condition).unwrap_or_else(|| {
            self.conditions.push(condition);
            self.conditions.len() - 1
        });
        // The outcomes whose number has bit `at` clear.
        (at < MAX_CONDITIONS).then(|| u128::MAX / ((1 << (1 << at)) + 1))
    }
}
