//! Float arithmetic on one lane, and the record of where a run's result was not the only one allowed.
//!
//! Where reassociation is allowed, each lane carries a bound on its distance from what real arithmetic
//! gives. Reassociation keeps the real value, so two right answers differ by at most the sum of their
//! bounds, which is zero when neither run rounded.

use lanefold_ir::{BinaryOp, Flags, FloatPredicate, Intrinsic, Scalar};

use crate::error::Stop;
use crate::lane::{Lane, Marks, float_class, mask, sign_bit};

/// How a run treats floats, and what it has seen of them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Floats {
    /// Whether `llvm.fmuladd` rounds once.
    pub(crate) fuse: bool,
    /// Whether every operation counts as `reassoc`.
    pub(crate) reassociate: bool,
    /// Whether lanes carry error bounds.
    pub(crate) bound_errors: bool,
    /// Whether a zero may have either sign.
    pub(crate) loose_zeros: bool,
    /// Whether the run depends on bits that LLVM leaves open, such as the sign of a NaN.
    pub(crate) saw_open_bits: bool,
    /// Whether it gave a NaN or an infinity to an operation that was promised none.
    pub(crate) met_banned_value: bool,
    /// Whether it overflowed, or made a NaN, where another order might not.
    pub(crate) overflowed: bool,
    /// Whether a step that error bounds cannot follow, such as a comparison, took a relaxed value.
    pub(crate) decided_on_relaxed: bool,
    /// Whether such a step took a rounded value.
    pub(crate) decided_on_rounded: bool,
    /// Whether arithmetic took a signalling NaN, which it may or may not make quiet.
    pub(crate) quieted: bool,
    /// Whether `minnum` or `maxnum` took a NaN, so that it mattered whether that was quiet.
    pub(crate) picked_by_quietness: bool,
    /// How often one of them took a signalling NaN.
    pub(crate) signalling_picks: u32,
    /// A bit for each of those times, set if the NaN is to count as quiet. LLVM allows either.
    pub(crate) quiet_picks: u32,
}

impl Floats {
    /// Whether floats alone could make a right `new` run differ from this one.
    pub(crate) fn excuses(&self, new: &Floats) -> bool {
        self.saw_open_bits
            || self.met_banned_value
            || self.overflowed
            || new.overflowed
            || self.picked_by_quietness && (self.quieted || new.quieted)
            || self.decided_on_relaxed && (self.decided_on_rounded || new.decided_on_rounded)
    }

    /// Whether `new` may stand for `old`, a value of this run.
    pub(crate) fn allows(&self, ty: Scalar, old: Lane, new: Lane) -> bool {
        let (a, b) = (old.float(ty), new.float(ty));
        // The bounds are themselves rounded, and the factor of two covers that.
        let tolerance = if old.marks.contains(Marks::RELAXED) { 2.0 * (old.error + new.error) } else { 0.0 };
        old.bits == new.bits
            || a.is_nan() && b.is_nan()
            || self.loose_zeros && a == b
            || tolerance > 0.0 && (a - b).abs() <= tolerance
    }

    /// Whether other bits would be as right as those of `value`.
    pub(super) fn is_open(&self, ty: Scalar, value: Lane) -> bool {
        let float = value.float(ty);
        float.is_nan()
            || float == 0.0 && self.loose_zeros
            || value.marks.contains(Marks::RELAXED) && value.error > 0.0
    }

    /// Notes that the run depends on the exact value of a lane.
    pub(super) fn decide_on(&mut self, value: Lane) {
        if !value.is_poison() {
            self.decided_on_relaxed |= value.marks.contains(Marks::RELAXED);
            self.decided_on_rounded |= value.error > 0.0;
        }
    }

    /// Notes that the run depends on the very bits of a lane.
    pub(super) fn expose(&mut self, ty: Scalar, value: Lane) {
        self.decide_on(value);
        self.saw_open_bits |= !value.is_poison() && self.is_open(ty, value);
    }

    /// Notes the operands of arithmetic that gave `value`.
    #[inline]
    fn propagate(&mut self, ty: Scalar, value: f64, operands: &[Lane]) {
        self.quieted |= value.is_nan() && operands.iter().any(|&operand| is_signalling(ty, operand));
    }

    /// Whether `nnan` or `ninf` makes poison of `value`.
    #[inline]
    pub(super) fn bans(&mut self, flags: Flags, value: f64) -> bool {
        let is_banned =
            !value.is_finite() && flags.contains(if value.is_nan() { Flags::NNAN } else { Flags::NINF });
        self.met_banned_value |= is_banned;
        is_banned
    }

    #[inline]
    fn finish(&mut self, ty: Scalar, flags: Flags, value: f64) -> Lane {
        let result = Lane::from_float(ty, value);
        result.poison_if(self.bans(flags, result.float(ty)))
    }

    #[inline]
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Scalar, flags: Flags, x: Lane, y: Lane) -> Lane {
        // A double has over twice a float's digits, so rounding these twice is the same as rounding once.
        let (a, b) = (x.float(ty), y.float(ty));
        let wide = match op {
            BinaryOp::FAdd => a + b,
            BinaryOp::FSub => a - b,
            BinaryOp::FMul => a * b,
            BinaryOp::FDiv => a / b,
            _ => a % b,
        };
        self.propagate(ty, wide, &[x, y]);
        let is_banned = self.bans(flags, a) || self.bans(flags, b);
        let mut result = self.finish(ty, flags, wide).marked(x.marks | y.marks).poison_if(is_banned);
        if op == BinaryOp::FDiv && b == 0.0 {
            self.expose(ty, y);
        }
        if self.bound_errors && !is_banned && !x.is_poison() && !y.is_poison() {
            let underflow = if wide.abs() < 1e-290 && a != 0.0 && b != 0.0 { f64::MIN_POSITIVE } else { 0.0 };
            let error = match op {
                BinaryOp::FAdd => x.error + y.error + sum_residue(a, b),
                BinaryOp::FSub => x.error + y.error + sum_residue(a, -b),
                BinaryOp::FMul => {
                    product_error(a, x.error, b, y.error) + a.mul_add(b, -wide).abs() + underflow
                }
                BinaryOp::FDiv if b.abs() > 2.0 * y.error => {
                    (x.error + wide.abs() * y.error + wide.mul_add(b, -a).abs()) / (b.abs() - y.error)
                        + underflow
                }
                _ => {
                    [x, y].into_iter().for_each(|operand| self.decide_on(operand));
                    0.0
                }
            };
            result.error = error + (wide - result.float(ty)).abs();
            // A sum of zeros has the same sign in every order. No other zero does.
            let keeps_sign = op == BinaryOp::FAdd && a == 0.0;
            result = self.relax(ty, flags, result, keeps_sign, a.is_finite() && b.is_finite());
            // A counter that starts at -0 is rebuilt as `-0 + 0 * step`.
            self.loose_zeros |= result.marks.contains(Marks::RELAXED)
                && wide != 0.0
                && [x.bits, y.bits].contains(&sign_bit(ty));
        }
        result
    }

    fn relax(
        &mut self,
        ty: Scalar,
        flags: Flags,
        mut result: Lane,
        keeps_sign: bool,
        was_finite: bool,
    ) -> Lane {
        let value = result.float(ty);
        if self.reassociate || flags.contains(Flags::REASSOC) {
            result.marks |= Marks::RELAXED;
            self.loose_zeros |= value == 0.0 && !keeps_sign;
        }
        if !value.is_finite() || !result.error.is_finite() {
            self.overflowed |= was_finite || result.marks.contains(Marks::RELAXED);
            result.error = 0.0;
        }
        result
    }

    fn fma(&mut self, ty: Scalar, flags: Flags, operands @ [x, y, z]: [Lane; 3]) -> Lane {
        let values @ [a, b, c] = operands.map(|operand| operand.float(ty));
        let value =
            if ty == Scalar::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) };
        self.propagate(ty, value, &operands);
        let is_banned = values.iter().any(|&value| self.bans(flags, value));
        let mut result =
            self.finish(ty, flags, value).marked(x.marks | y.marks | z.marks).poison_if(is_banned);
        if self.bound_errors && !is_banned && !operands.iter().any(|operand| operand.is_poison()) {
            let rounding = a.mul_add(b, -(a * b)).abs() + sum_residue(a * b, c) + (a * b + c - value).abs();
            result.error = product_error(a, x.error, b, y.error) + z.error + rounding;
            result = self.relax(ty, flags, result, false, values.iter().all(|value| value.is_finite()));
        }
        result
    }

    pub(super) fn compare(
        &mut self,
        predicate: FloatPredicate,
        ty: Scalar,
        flags: Flags,
        x: Lane,
        y: Lane,
    ) -> Lane {
        self.decide_on(x);
        self.decide_on(y);
        let (a, b) = (x.float(ty), y.float(ty));
        let relation = [a == b, a > b, a < b].iter().position(|&holds| holds).unwrap_or(3);
        let is_poison = x.is_poison() || y.is_poison() || self.bans(flags, a) || self.bans(flags, b);
        Lane::new(predicate as u128 >> relation & 1).poison_if(is_poison)
    }

    /// `fptrunc` or `fpext`.
    pub(super) fn convert(&mut self, from: Scalar, to: Scalar, flags: Flags, x: Lane) -> Lane {
        let value = x.float(from);
        self.propagate(from, value, &[x]);
        let mut result = self.finish(to, flags, value).marked(x.marks);
        if self.bound_errors && result.float(to).is_finite() {
            result.error = x.error + (value - result.float(to)).abs();
        } else if value.is_finite() {
            self.overflowed |= x.marks.contains(Marks::RELAXED);
        }
        result
    }

    /// The integer part of `x` in `width` bits, clamped to their range, and whether it was in that range.
    pub(super) fn truncate(&mut self, ty: Scalar, width: u32, is_signed: bool, x: Lane) -> (Lane, bool) {
        self.decide_on(x);
        let value = x.float(ty).trunc();
        let limit = 2f64.powi((width - u32::from(is_signed)) as i32);
        let greatest = (mask(width) >> 1) as i128;
        let (bits, least) = if is_signed {
            ((value as i128).clamp(!greatest, greatest) as u128 & mask(width), -limit)
        } else {
            ((value as u128).min(mask(width)), 0.0)
        };
        (Lane::new(bits).poison_if(x.is_poison()), (least..limit).contains(&value))
    }

    /// An intrinsic whose first operand has the float type `ty`, and whose result has `width` bits.
    /// Operands that it lacks are zero.
    pub(super) fn intrinsic(
        &mut self,
        op: Intrinsic,
        ty: Scalar,
        width: u32,
        flags: Flags,
        operands @ [x, y, z]: [Lane; 3],
    ) -> Result<Lane, Stop> {
        use Intrinsic::*;
        let (a, b) = (x.float(ty), if op == PowI { f64::from(y.bits as i32) } else { y.float(ty) });
        let sign = sign_bit(ty);
        let result = match op {
            FMulAdd if !self.fuse => {
                let product = self.binary(BinaryOp::FMul, ty, flags, x, y);
                self.binary(BinaryOp::FAdd, ty, flags, product, z)
            }
            Fma | FMulAdd => self.fma(ty, flags, operands),
            FAbs => Lane { bits: x.bits & !sign, ..x },
            CopySign => {
                self.expose(ty, y);
                Lane { bits: x.bits & !sign | y.bits & sign, ..x }
            }
            MinNum | MaxNum if is_signalling(ty, x) || is_signalling(ty, y) => {
                let is_quiet = self.quiet_picks.unbounded_shr(self.signalling_picks) & 1 != 0;
                self.picked_by_quietness = true;
                self.signalling_picks = self.signalling_picks.saturating_add(1);
                let number = [x, y].into_iter().find(|operand| is_quiet && !operand.float(ty).is_nan());
                number.unwrap_or(Lane::from_float(ty, f64::NAN))
            }
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
                self.propagate(ty, a + b, &[x, y]);
                self.picked_by_quietness |= matches!(op, MinNum | MaxNum) && (a.is_nan() || b.is_nan());
                self.loose_zeros |= matches!(op, MinNum | MaxNum) && a == b && x.bits != y.bits;
                let takes_second = if a.is_nan() || b.is_nan() {
                    a.is_nan() != matches!(op, Minimum | Maximum)
                } else {
                    a.total_cmp(&b).is_gt() == matches!(op, MinNum | Minimum | MinimumNum)
                };
                Lane { error: x.error.max(y.error), ..if takes_second { y } else { x } }
            }
            FpToSiSat | FpToUiSat => self.truncate(ty, width, op == FpToSiSat, x).0,
            LRint | LLRint => {
                self.decide_on(x);
                let (result, fits) =
                    self.truncate(ty, width, true, Lane::from_float(ty, a.round_ties_even()));
                self.saw_open_bits |= !fits;
                result
            }
            IsFpClass => {
                self.expose(ty, x);
                Lane::new(y.bits >> float_class(ty, x) & 1)
            }
            _ => {
                operands.into_iter().for_each(|operand| self.decide_on(operand));
                self.propagate(ty, a + b, &[x, y]);
                self.saw_open_bits |= matches!(op, Pow | PowI) && a == 0.0 && self.loose_zeros;
                self.finish(ty, flags, elementary(op, a, b).ok_or(Stop::Unsupported)?)
            }
        };
        Ok(result.marked(x.marks | y.marks).poison_if(self.bans(flags, a) || self.bans(flags, b)))
    }
}

fn is_signalling(ty: Scalar, x: Lane) -> bool {
    !x.is_poison() && float_class(ty, x) == 0
}

/// What rounding takes from `a + b`, by Knuth's two-sum.
fn sum_residue(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let b_part = sum - a;
    ((a - (sum - b_part)) + (b - b_part)).abs()
}

fn product_error(a: f64, a_error: f64, b: f64, b_error: f64) -> f64 {
    a.abs() * b_error + b.abs() * a_error + a_error * b_error
}

fn elementary(op: Intrinsic, a: f64, b: f64) -> Option<f64> {
    use Intrinsic::*;
    Some(match op {
        Sqrt => a.sqrt(),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Trunc => a.trunc(),
        Round => a.round(),
        RoundEven | Rint | NearbyInt => a.round_ties_even(),
        Sin => a.sin(),
        Cos => a.cos(),
        Tan => a.tan(),
        Exp => a.exp(),
        Exp2 => a.exp2(),
        Exp10 => 10f64.powf(a),
        Log => a.ln(),
        Log2 => a.log2(),
        Log10 => a.log10(),
        Pow | PowI => a.powf(b),
        _ => return None,
    })
}
