//! An address as a pointer, plus multiples of some integers, plus a constant.

use lanefold_ir::{BinaryOp, CastOp, Flags, Function, GepStep, Op, Value};
use smallvec::SmallVec;

/// The most instructions that one address is followed through.
const MAX_STEPS: usize = 64;

/// `base + sum of factor * value + offset`, in bytes, wrapping.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) base: Value,
    /// Each value with its factor, in the order of the values. A narrow value counts as sign-extended.
    pub(crate) terms: SmallVec<[(Value, i64); 2]>,
    pub(crate) offset: i64,
}

impl Place {
    /// The place of an address, for 64-bit pointers.
    pub(crate) fn of(function: &Function, address: Value) -> Place {
        Place::reading(function, address, &|value| value)
    }

    /// The same, with each value on the way taken as what `read` makes of it.
    pub(crate) fn reading(function: &Function, address: Value, read: &dyn Fn(Value) -> Value) -> Place {
        let mut place = Place { base: read(address), terms: SmallVec::new(), offset: 0 };
        let mut steps = 0;
        while let Some(data) = function.def(place.base).filter(|_| steps < MAX_STEPS) {
            let Op::Gep(gep) = &data.op else { break };
            if data.operands[1..].iter().any(|&index| function.type_of(index).int_bits() > Some(64)) {
                break;
            }
            steps += 1;
            place.base = read(data.operands[0]);
            for (step, &index) in gep.steps.iter().zip(&data.operands[1..]) {
                match *step {
                    GepStep::Field(bytes) => place.offset = place.offset.wrapping_add(bytes as i64),
                    GepStep::Scale(bytes) => place.add(function, (index, bytes as i64), read, &mut steps),
                }
            }
        }
        place.terms.retain(|(_, factor)| *factor != 0);
        place.terms.sort();
        place
    }

    /// This place, `index` bytes on.
    pub(crate) fn plus(mut self, function: &Function, index: Value, read: &dyn Fn(Value) -> Value) -> Place {
        self.add(function, (index, 1), read, &mut 0);
        self.terms.retain(|(_, factor)| *factor != 0);
        self
    }

    /// Whether two places differ only in their offsets.
    pub(crate) fn shares_row(&self, other: &Place) -> bool {
        self.base == other.base && self.terms == other.terms
    }

    pub(crate) fn factor_of(&self, value: Value) -> i64 {
        self.terms.iter().find(|&&(term, _)| term == value).map_or(0, |&(_, factor)| factor)
    }

    fn add(
        &mut self,
        function: &Function,
        term: (Value, i64),
        read: &dyn Fn(Value) -> Value,
        steps: &mut usize,
    ) {
        let mut pending = vec![term];
        while let Some((value, factor)) = pending.pop() {
            let value = read(value);
            *steps += 1;
            if let Some(int) = function.as_int(value) {
                self.offset = self.offset.wrapping_add(factor.wrapping_mul(int.signed() as i64));
            } else if let Some(parts) = summands(function, value).filter(|_| *steps < MAX_STEPS) {
                pending.extend(parts.into_iter().map(|(part, times)| (part, factor.wrapping_mul(times))));
            } else if let Some((_, sum)) = self.terms.iter_mut().find(|(term, _)| *term == value) {
                *sum = sum.wrapping_add(factor);
            } else {
                self.terms.push((value, factor));
            }
        }
    }
}

/// The values that an integer is a sum of multiples of, once all are sign-extended to 64 bits.
fn summands(function: &Function, value: Value) -> Option<Vec<(Value, i64)>> {
    let data = function.def(value)?;
    let is_linear = data.ty.int_bits() == Some(64) || data.flags.contains(Flags::NSW);
    let constant = |value| function.as_int(value).map(|int| int.signed() as i64);
    Some(match (&data.op, &data.operands[..]) {
        (Op::Cast(CastOp::SExt), &[a]) => vec![(a, 1)],
        (Op::Cast(CastOp::ZExt), &[a]) if data.flags.contains(Flags::NNEG) => vec![(a, 1)],
        (Op::Binary(BinaryOp::Or), &[a, b]) if data.flags.contains(Flags::DISJOINT) => vec![(a, 1), (b, 1)],
        (Op::Binary(BinaryOp::Add), &[a, b]) if is_linear => vec![(a, 1), (b, 1)],
        (Op::Binary(BinaryOp::Sub), &[a, b]) if is_linear => vec![(a, 1), (b, -1)],
        (Op::Binary(BinaryOp::Mul), &[a, b]) if is_linear => vec![(a, constant(b)?)],
        (Op::Binary(BinaryOp::Shl), &[a, b]) if is_linear => {
            vec![(a, 1 << constant(b).filter(|amount| (0..63).contains(amount))?)]
        }
        _ => return None,
    })
}
