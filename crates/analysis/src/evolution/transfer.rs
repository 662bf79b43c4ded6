//! The transfer functions of scalar evolution: each gives an instruction's affine formula from those of its operands.

use lanefold_ir::{BinaryOp, CastOp, Flags, Gep, GepStep, InstData, Int, Intrinsic, Op};

use super::line::{Form, WIDE};
use super::{Affine, Evolution};
use crate::Expr;

/// Whether an operation other than a phi can give an affine value.
pub(super) fn understands(op: &Op) -> bool {
    use Intrinsic::{SMax, SMin, UMax, UMin};
    matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select | Op::Gep(_))
        || matches!(op, Op::Intrinsic(SMin | SMax | UMin | UMax))
}

/// Whether knowing an invariant instruction's operands can show it to be a constant away from another.
pub(super) fn is_linear(data: &InstData) -> bool {
    use BinaryOp::{Add, Mul, Or, Shl, Sub, Xor};
    match data.op {
        Op::Binary(Or) => data.flags.contains(Flags::DISJOINT),
        Op::Binary(Add | Sub | Mul | Shl | Xor) | Op::Cast(_) | Op::Gep(_) => true,
        _ => false,
    }
}

/// The flag that rules out unsigned wrap, then the one for signed wrap, as `Form::extended` orders them.
const NO_WRAP: [(bool, Flags); 2] = [(false, Flags::NUW), (true, Flags::NSW)];

impl Evolution<'_> {
    pub(super) fn transfer(&mut self, data: &InstData, operands: &[Option<&Form>]) -> Option<Form> {
        let bits = self.bits_of(data.ty)?;
        let linear = match (&data.op, operands) {
            (Op::Phi, arms) | (Op::Select, [_, arms @ ..]) => self.merge(arms),
            (Op::Binary(op), &[a, b]) => self.binary(*op, data.flags, a?, b?),
            (Op::Cast(op), &[a]) => self.conversion(*op, data.flags, a?, bits),
            (Op::Gep(gep), &[base, ref indices @ ..]) => self.address(gep, base?, indices).map(Form::from),
            _ => None,
        };
        linear.or_else(|| {
            let operands: Option<Vec<_>> =
                operands.iter().map(|&form| self.as_fixed(&form?.wrapping)).collect();
            let value = self.nonlinear(&data.op, &operands?)?;
            Some(self.fixed(None, value).into())
        })
    }

    /// An operation that is affine only because its operands never change.
    pub(super) fn nonlinear(&mut self, op: &Op, operands: &[Expr]) -> Option<Expr> {
        let exprs = &mut self.exprs;
        Some(match (op, operands) {
            (Op::Binary(BinaryOp::And), &[a, b]) => exprs.and(a, b),
            (Op::Binary(BinaryOp::Or), &[a, b]) => exprs.or(a, b),
            (Op::Binary(BinaryOp::UDiv), &[a, b]) => exprs.udiv(a, b),
            (Op::Intrinsic(Intrinsic::SMin), &[a, b]) => exprs.smin(a, b),
            (Op::Intrinsic(Intrinsic::SMax), &[a, b]) => exprs.smax(a, b),
            (Op::Intrinsic(Intrinsic::UMin), &[a, b]) => exprs.umin(a, b),
            (Op::Intrinsic(Intrinsic::UMax), &[a, b]) => exprs.umax(a, b),
            (Op::ICmp(predicate), &[a, b]) => exprs.icmp(*predicate, a, b),
            (Op::Select, &[condition, a, b]) => exprs.select(condition, a, b),
            _ => return None,
        })
    }

    /// The form of a value that is one of `arms`, if they agree.
    pub(super) fn merge(&self, arms: &[Option<&Form>]) -> Option<Form> {
        let (first, rest) = arms.split_first()?;
        rest.iter().try_fold((*first)?.clone(), |all, &arm| {
            let arm = arm?;
            let extended =
                [0, 1].map(|view| all.extended[view].as_ref()?.merge(arm.extended[view].as_ref()?));
            Some(Form { wrapping: all.wrapping.merge(&arm.wrapping)?, extended })
        })
    }

    fn binary(&mut self, op: BinaryOp, flags: Flags, a: &Form, b: &Form) -> Option<Form> {
        use BinaryOp::*;
        let is_constant = |form: &Form| self.as_fixed(&form.wrapping).and_then(|e| self.exprs.as_int(e));
        let commutes = matches!(op, And | Or | Xor) && is_constant(a).is_some();
        let (a, b) = if commutes { (b, a) } else { (a, b) };
        let line = &a.wrapping;
        let constant = is_constant(b);
        let length = |int: Int| u128::BITS - int.unsigned().leading_zeros();
        match op {
            Add | Sub | Mul | Shl => self.arithmetic(op, flags, a, b),
            Or if flags.contains(Flags::DISJOINT) || self.is_aligned(line, length(constant?)) => {
                self.arithmetic(Add, Flags::NUW | Flags::NSW, a, b)
            }
            Xor if constant?.signed() == -1 => self.arithmetic(Sub, Flags::NUW | Flags::NSW, b, a),
            And if !self.exprs.is_zero(line.step)
                || matches!(constant?.unsigned(), 0xff | 0xffff | 0xffff_ffff) =>
            {
                // A mask may leave out low bits that are known to be zero.
                let mask = constant.filter(|mask| !mask.is_zero())?.unsigned();
                let zeros = mask.trailing_zeros();
                let ones = mask.count_ones();
                if !(zeros + ones == length(constant?) && self.is_aligned(line, zeros)) {
                    return None;
                }
                self.extend_in_place(line, zeros + ones, false).map(Form::from)
            }
            LShr | AShr => {
                let amount = constant.filter(|amount| amount.unsigned() < amount.bits().into())?;
                self.quotient(line, Int::new(amount.bits(), 1 << amount.unsigned()), op == AShr)
                    .map(Form::from)
            }
            UDiv => self.quotient(line, constant?, false).map(Form::from),
            SDiv if flags.contains(Flags::EXACT) => {
                let divisor = constant.filter(|int| int.signed() > 0 && int.unsigned().is_power_of_two())?;
                self.quotient(line, divisor, true).map(Form::from)
            }
            _ => None,
        }
    }

    /// An operation that, where a flag says that it does not wrap, commutes with that extension.
    fn arithmetic(&mut self, op: BinaryOp, flags: Flags, a: &Form, b: &Form) -> Option<Form> {
        let wrapping = self.apply(op, &a.wrapping, &b.wrapping)?;
        let is_narrow = self.exprs.bits(wrapping.start) < WIDE;
        let extended = NO_WRAP.map(|(signed, flag)| {
            if !(is_narrow && flags.contains(flag)) {
                return None;
            }
            let a = self.cast(a, WIDE, &[signed])?;
            let b = self.cast(b, WIDE, &[signed && op != BinaryOp::Shl])?;
            self.apply(op, &a, &b)
        });
        Some(Form { wrapping, extended })
    }

    pub(super) fn apply(&mut self, op: BinaryOp, a: &Affine, b: &Affine) -> Option<Affine> {
        match op {
            BinaryOp::Add => Some(self.plus(a, b)),
            BinaryOp::Sub => Some(self.minus(a, b)),
            BinaryOp::Mul => self.times(a, b),
            _ => {
                let factor = self.exprs.power_of_two(self.as_fixed(b)?);
                Some(self.map(a, |exprs, e| exprs.mul(e, factor)))
            }
        }
    }

    fn conversion(&mut self, op: CastOp, flags: Flags, a: &Form, bits: u32) -> Option<Form> {
        let views: &[bool] = match op {
            CastOp::Trunc => {
                let extended = NO_WRAP
                    .map(|(signed, flag)| flags.contains(flag).then(|| self.cast(a, WIDE, &[signed]))?);
                return Some(Form { wrapping: self.truncated(&a.wrapping, bits), extended });
            }
            CastOp::PtrToInt => {
                let address = self.numeric(&a.wrapping);
                return self.cast_line(&address, bits, false).map(Form::from);
            }
            CastOp::BitCast => return Some(a.clone()),
            // Under a guard such as `i >= 0` the value wraps as unsigned but not as signed.
            CastOp::ZExt if flags.contains(Flags::NNEG) && !self.exprs.is_zero(a.wrapping.step) => {
                &[true, false]
            }
            CastOp::ZExt if flags.contains(Flags::NNEG) => &[false, true],
            CastOp::ZExt => &[false],
            CastOp::SExt => &[true],
            _ => return None,
        };
        let wide = (bits < WIDE).then(|| self.cast(a, WIDE, views)).flatten();
        let unsigned = wide.clone().filter(|_| op == CastOp::ZExt);
        Some(Form { wrapping: self.cast(a, bits, views)?, extended: [unsigned, wide] })
    }

    fn address(&mut self, gep: &Gep, base: &Form, indices: &[Option<&Form>]) -> Option<Affine> {
        let bits = self.exprs.bits(base.wrapping.start);
        gep.steps.iter().zip(indices).try_fold(base.wrapping.clone(), |address, (step, &index)| match *step {
            GepStep::Field(bytes) => {
                Some(Affine { start: self.exprs.offset(address.start, bytes.into()), ..address })
            }
            GepStep::Scale(bytes) => {
                let index = self.cast(index?, bits, &[true])?;
                let offset = self.map(&index, |exprs, e| exprs.scale(e, bytes.into()));
                Some(self.plus(&address, &offset))
            }
        })
    }
}
