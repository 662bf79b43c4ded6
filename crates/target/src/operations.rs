//! Prices an IR operation as the machine instructions that a back end makes of it.

use lanefold_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Op, Scalar, Type};

use crate::{Class, Cost, Family, Features, Target};

/// An operation, with what its price depends on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operation<'a> {
    /// What it does.
    pub op: &'a Op,
    /// The type of its result. For a mask, the lanes should be as wide as those that it was computed from.
    pub result: Type,
    /// The type of its first operand, with masks widened likewise.
    pub operand: Type,
    /// Whether its last operand is a constant.
    pub by_constant: bool,
    /// Whether its last operand is the same in every lane.
    pub by_uniform: bool,
}

impl<'a> Operation<'a> {
    /// An operation about whose operands nothing is known but the type of the first.
    pub fn new(op: &'a Op, result: Type, operand: Type) -> Operation<'a> {
        Operation { op, result, operand, by_constant: false, by_uniform: false }
    }
}

/// The width that a lane has in a register.
fn lane_bits(ty: Type) -> u32 {
    match ty.scalar() {
        Some(Scalar::Int(bits)) => bits.next_power_of_two().max(8),
        _ => ty.float_bits().unwrap_or(64),
    }
}

impl Target {
    /// The number of vector registers that a value of this type fills.
    pub fn registers_for(&self, ty: Type) -> u32 {
        (lane_bits(ty) * ty.lanes()).div_ceil(self.vector_bits)
    }

    /// The cost of taking one lane out of a mask and branching on it. Like any branch on data, it is often taken and at times mispredicted.
    pub fn lane_test(&self) -> Cost {
        self.timing(Class::Alu) * 2.0 + self.timing(Class::Branch) * 3.0
    }

    /// The cost of an operation.
    pub fn cost(&self, operation: Operation<'_>) -> Cost {
        let Operation { result, operand, .. } = operation;
        if let Some(cost) = self.short_float_cost(operation) {
            return cost;
        }
        if let Some(narrow) = &self.narrow
            && [result, operand]
                .iter()
                .all(|&ty| ty.lanes() == 1 || lane_bits(ty) * ty.lanes() <= narrow.vector_bits)
        {
            return narrow.cost(operation);
        }
        if result.lanes() == 1 && operand.lanes() == 1 {
            return self.scalar_cost(operation);
        }
        let only_moves = matches!(operation.op, Op::Load(_) | Op::Store(_) | Op::Shuffle(_) | Op::Select);
        let has_lanes = only_moves || self.has_vectors_of(result) && self.has_vectors_of(operand);
        let is_native = has_lanes && lane_bits(result).max(lane_bits(operand)) <= 64;
        let native = if is_native { self.vector_cost(operation) } else { None };
        native.unwrap_or_else(|| {
            let lane = Operation { result: result.lane(), operand: operand.lane(), ..operation };
            // Two operands come out of their vectors and the result goes in. A conversion makes one of these moves itself.
            let transfers = if matches!(operation.op, Op::Cast(_)) { 1.0 } else { 3.0 };
            (self.scalar_cost(lane) + self.timing(Class::Transfer) * transfers)
                * result.lanes().max(operand.lanes()) as f32
        })
    }

    fn scalar_cost(&self, operation: Operation<'_>) -> Cost {
        use {BinaryOp::*, Intrinsic as I};
        let Operation { op, result, operand, by_constant, .. } = operation;
        let is_float = result.is_float() || operand.is_float();
        let of = |class| self.timing(class);
        match op {
            Op::Binary(Mul) if by_constant => of(Class::Alu) + of(Class::Alu),
            Op::Binary(Mul) => of(Class::Multiply),
            Op::Binary(UDiv | SDiv | URem | SRem) if by_constant => {
                of(Class::Multiply) + of(Class::Alu) * 3.0
            }
            Op::Binary(UDiv | SDiv | URem | SRem) => match lane_bits(result) {
                ..=32 => of(Class::Divide),
                _ => of(Class::Divide) * 1.5,
            },
            Op::Binary(FAdd | FSub) => of(Class::FloatAdd),
            Op::Binary(FMul) | Op::Intrinsic(I::Fma) => of(Class::FloatMultiply),
            Op::Intrinsic(I::FMulAdd) => self.multiply_add(),
            Op::Binary(FDiv) | Op::Intrinsic(I::Sqrt) => self.float_divide(result),
            Op::Binary(FRem) => of(Class::Call),
            _ if op.is_library_call() => of(Class::Call),
            Op::Intrinsic(I::SMin | I::SMax | I::UMin | I::UMax | I::Abs | I::UAddSat | I::USubSat) => {
                of(Class::Alu) + of(Class::Alu)
            }
            Op::Intrinsic(I::SAddSat | I::SSubSat | I::BitReverse) => of(Class::Alu) * 4.0 + of(Class::Alu),
            Op::Intrinsic(I::FpToSiSat | I::FpToUiSat) if self.family != Family::Neon => {
                of(Class::FloatAdd) * 3.0 + of(Class::Transfer) + of(Class::Alu)
            }
            Op::Load(_) | Op::MaskedLoad(_) | Op::Gather(_) | Op::ExpandLoad => of(Class::Load),
            Op::Store(_) | Op::MaskedStore(_) | Op::Scatter(_) | Op::CompressStore => of(Class::Store),
            Op::Opaque(_) | Op::Call(_) => of(Class::Call),
            // These fold into an address, a load or a register's name.
            Op::Gep(_) | Op::Freeze | Op::Phi | Op::HideAddress | Op::Assume | Op::Shuffle(_) => {
                Cost::default()
            }
            Op::Cast(_) if !is_float => of(Class::Alu) * 0.25,
            // x86 converts twice, for each value of the top bit.
            Op::Cast(CastOp::FpToUi | CastOp::UiToFp)
                if self.is_old_x86() && [result, operand].contains(&Type::I64) =>
            {
                (of(Class::FloatAdd) + of(Class::Transfer)) * 2.0 + of(Class::Alu) * 3.0
            }
            Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => of(Class::FloatAdd),
            Op::Cast(_) => of(Class::FloatAdd) + of(Class::Transfer),
            Op::Select if is_float => of(Class::Blend),
            _ if is_float => of(Class::VectorAlu),
            _ => of(Class::Alu),
        }
    }

    /// `None` if the back end would run the lanes one by one.
    fn vector_cost(&self, operation: Operation<'_>) -> Option<Cost> {
        let Operation { op, result, operand, .. } = operation;
        let bits = lane_bits(result);
        let lanes = result.lanes().max(operand.lanes()) as f32;
        let registers = self.registers_for(result).max(self.registers_for(operand)) as f32;
        let results = self.registers_for(result) as f32;
        let of = |class| self.timing(class);
        let alu = of(Class::VectorAlu);
        Some(match op {
            Op::Binary(binary) => self.binary_cost(*binary, operation)? * registers,
            Op::Intrinsic(intrinsic) => self.intrinsic_cost(*intrinsic, result, operand)? * registers,
            Op::Cast(cast) => self.cast_cost(*cast, result, operand)?,
            Op::ICmp(predicate) => self.compare_cost(*predicate, lane_bits(operand)) * registers,
            Op::Select if !operand.is_vector() => of(Class::Branch) + alu * registers,
            Op::Select => self.blend() * results + self.resize(result, operand),
            Op::Gep(_) => (of(Class::Shuffle) + alu) * registers,
            Op::Freeze => Cost::default(),
            Op::Reduce(_) => {
                let steps = (self.vector_bits / bits).min(lanes as u32).ilog2();
                alu * (registers - 1.0)
                    + (0..steps).map(|_| of(Class::Shuffle) + alu).sum()
                    + of(Class::Transfer)
            }
            Op::ExtractElement | Op::InsertElement => of(Class::Transfer),
            Op::Shuffle(mask) => self.shuffle_cost(mask, result, operand),
            // A few lanes that are no power of two move in two pieces, by way of scalar registers.
            Op::Load(_) | Op::Store(_) if lanes < 8.0 && !(lanes as u32).is_power_of_two() => {
                (self.scalar_cost(operation) + of(Class::Transfer)) * 2.0
            }
            Op::Load(_) => of(Class::VectorLoad) * results,
            Op::Store(_) => of(Class::VectorStore) * self.registers_for(operand) as f32,
            _ if self.is_emulated(operation) => {
                // Unlike a replicate region it never skips an empty mask, and its lanes stay in a vector.
                let transfers = of(Class::Transfer) * 2.0 + of(Class::Branch);
                (self.scalar_cost(operation) + transfers + self.lane_test()) * lanes
            }
            Op::MaskedLoad(_) => of(Class::MaskedLoad) * results,
            Op::MaskedStore(_) => of(Class::MaskedStore) * self.registers_for(operand) as f32,
            Op::CompressStore => of(Class::CompressStore) * self.registers_for(operand) as f32,
            Op::ExpandLoad => (of(Class::MaskedLoad) + of(Class::CrossShuffle)) * results,
            Op::Gather(_) => of(Class::GatherLane) * lanes,
            Op::Scatter(_) => of(Class::ScatterLane) * lanes,
            Op::Call(_) => of(Class::Call) * registers,
            Op::Opaque(_) => return None,
            _ => alu * registers,
        })
    }

    /// Whether an access under a mask has no instruction, so that the back end tests each lane and branches around it.
    fn is_emulated(&self, Operation { op, result, operand, .. }: Operation<'_>) -> bool {
        let bits = lane_bits(if result == Type::Void { operand } else { result });
        match op {
            Op::MaskedLoad(_) | Op::MaskedStore(_) => !self.has_masked(bits),
            Op::Gather(_) => !self.has(Features::GATHER) || bits < 32,
            Op::Scatter(_) => !self.has(Features::SCATTER) || bits < 32,
            Op::ExpandLoad | Op::CompressStore => !self.has(Features::COMPRESS) || bits < 32,
            _ => false,
        }
    }

    /// Whether it is an x86 from before AVX-512.
    fn is_old_x86(&self) -> bool {
        self.family == Family::X86 && !self.has(Features::WIDE_LANES)
    }

    fn is_sse2(&self) -> bool {
        self.family == Family::X86 && !self.has(Features::BLEND)
    }

    fn blend(&self) -> Cost {
        let alu = self.timing(Class::VectorAlu);
        if self.has(Features::BLEND) { self.timing(Class::Blend) } else { alu * 2.0 + alu }
    }

    fn compare_cost(&self, predicate: IntPredicate, bits: u32) -> Cost {
        use IntPredicate::*;
        let [alu, shuffle] = [Class::VectorAlu, Class::Shuffle].map(|class| self.timing(class));
        match predicate {
            // SSE2 compares the halves of 64 bits, and joins the answers.
            Eq | Ne if bits == 64 && self.is_sse2() => alu + shuffle + alu,
            _ if bits == 64 && self.is_sse2() => alu * 2.0 + alu * 2.0 + shuffle * 3.0 + alu + alu,
            // A mask register is as far away as a scalar one.
            _ if self.has(Features::MASK_REGISTERS) => alu.as_late_as(self.timing(Class::Transfer)),
            Eq | Ne | Sgt | Slt => alu,
            _ if self.family == Family::Neon => alu,
            _ => alu + alu,
        }
    }

    fn binary_cost(&self, op: BinaryOp, operation: Operation<'_>) -> Option<Cost> {
        use BinaryOp::*;
        let Operation { result, by_constant, by_uniform, .. } = operation;
        let bits = lane_bits(result);
        let is_x86 = self.family == Family::X86;
        let [alu, shift, multiply] =
            [Class::VectorAlu, Class::Shuffle, Class::VectorMultiply].map(|c| self.timing(c));
        Some(match op {
            Mul if bits == 8 && is_x86 => shift * 3.0 + multiply * 2.0 + alu * 2.0,
            Mul if bits == 64 && !self.has(Features::WIDE_LANES) => shift * 3.0 + multiply * 3.0 + alu * 2.0,
            Mul if bits == 32 && !self.has(Features::BLEND) => shift * 4.0 + multiply * 2.0,
            Mul => multiply,
            UDiv | SDiv if by_constant && bits == 16 && is_x86 => multiply + shift * 2.0 + alu * 2.0,
            UDiv | SDiv | URem | SRem if by_constant && bits < 64 => multiply * 2.0 + shift * 4.0 + alu * 2.0,
            UDiv | SDiv | URem | SRem | FRem => return None,
            Shl | LShr | AShr if !is_x86 => shift,
            AShr if bits == 64 && !by_uniform && !self.has(Features::LANE_SHIFT) => shift * 6.0 + alu * 3.0,
            AShr if bits == 64 && !self.has(Features::WIDE_LANES) => shift * 2.0 + alu * 2.0,
            Shl | LShr | AShr if by_uniform && bits == 8 => shift + alu,
            Shl | LShr | AShr if by_uniform || bits >= 32 && self.has(Features::LANE_SHIFT) => shift,
            Shl | LShr | AShr if bits == 16 && self.has(Features::MASKED_BYTES) => shift,
            // A multiplication by a power of two, which is made in the exponent of a float.
            Shl if bits == 32 && self.has(Features::BLEND) => shift + alu * 2.0 + multiply,
            // The bytes are shifted as two vectors of words, by each bit of the amount in turn.
            AShr if bits == 8 => shift * 12.0 + alu * 14.0,
            Shl | LShr | AShr => shift * 6.0 + alu * 4.0,
            FAdd | FSub => self.timing(Class::FloatAdd),
            FMul => self.timing(Class::FloatMultiply),
            FDiv => self.float_divide(result),
            _ => alu,
        })
    }

    fn intrinsic_cost(&self, intrinsic: Intrinsic, ty: Type, operand: Type) -> Option<Cost> {
        use Intrinsic::*;
        let bits = lane_bits(ty);
        let [alu, shift, blend] =
            [Class::VectorAlu, Class::Shuffle, Class::Blend].map(|class| self.timing(class));
        let is_neon = self.family == Family::Neon;
        let has_extremes = self.has(if bits == 64 { Features::WIDE_LANES } else { Features::BLEND });
        Some(match intrinsic {
            SMin | SMax | UMin | UMax | Abs if has_extremes => alu,
            Abs => alu + blend,
            SMin | SMax | UMin | UMax if bits == 64 => {
                self.compare_cost(IntPredicate::Sgt, bits) + self.blend()
            }
            SMin | SMax | UMin | UMax => alu + blend,
            SAddSat | UAddSat | SSubSat | USubSat if bits <= 16 || self.family == Family::Neon => alu,
            UAddSat | USubSat => alu + self.compare_cost(IntPredicate::Ult, bits) + alu,
            SAddSat | SSubSat => alu * 4.0 + self.compare_cost(IntPredicate::Sgt, bits) + self.blend(),
            FAbs => alu,
            BSwap if self.is_sse2() && bits > 16 => shift * 7.0 + alu,
            BSwap => shift,
            FShl | FShr => shift * 2.0 + alu,
            Ctlz | BitReverse if is_neon && bits < 64 => alu * if bits == 8 { 1.0 } else { 2.0 },
            CtPop | BitReverse if is_neon => alu * (bits / 4).ilog2() as f32,
            Cttz if is_neon => alu * 4.0,
            Ctlz if bits >= 32 && self.has(Features::MASK_REGISTERS) => self.timing(Class::FloatAdd),
            CtPop | Ctlz | Cttz | BitReverse if self.is_sse2() => shift * 7.0 + alu * 12.0,
            CtPop | Ctlz | Cttz | BitReverse => shift * 4.0 + alu * 6.0,
            Sqrt => self.float_divide(ty),
            FMulAdd => self.multiply_add(),
            Fma if self.has(Features::FMA) => self.timing(Class::FloatMultiply),
            // x86 adds a half with the operand's sign, and truncates.
            Round if !is_neon && self.has(Features::BLEND) => alu * 2.0 + self.timing(Class::FloatAdd) * 2.0,
            Minimum | Maximum if self.is_sse2() => alu * 4.0 + self.blend() * 3.0,
            Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt if self.has(Features::BLEND) => {
                self.timing(Class::FloatAdd)
            }
            Fma | Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt | LRint | LLRint => {
                return None;
            }
            FpToSiSat | FpToUiSat if is_neon && bits == lane_bits(operand) => self.timing(Class::FloatAdd),
            FpToSiSat | FpToUiSat if is_neon => self.timing(Class::FloatAdd) + alu * 4.0 + shift,
            FpToSiSat | FpToUiSat => return None,
            _ if Op::Intrinsic(intrinsic).is_library_call() => return None,
            _ => alu * 2.0 + blend,
        })
    }

    fn cast_cost(&self, cast: CastOp, to: Type, from: Type) -> Option<Cost> {
        use CastOp::*;
        let registers = self.registers_for(to).max(self.registers_for(from)) as f32;
        let integer = if to.is_int() { to } else { from };
        let widens = lane_bits(to) > lane_bits(from);
        let is_old_x86 = self.is_old_x86();
        let by_halves = || {
            (self.timing(Class::VectorAlu) * 3.0 + self.timing(Class::FloatAdd) * 2.0) * registers
                + self.resize(to, from)
        };
        Some(match cast {
            BitCast if to.is_vector() == from.is_vector() => Cost::default(),
            BitCast => self.timing(Class::Transfer) * registers + self.timing(Class::Alu) * (registers - 1.0),
            // A register is first brought down to 128 bits, unless one instruction does it all.
            Trunc
                if is_old_x86
                    && self.vector_bits > 128
                    && lane_bits(from) >= 4 * lane_bits(to)
                    && registers == 1.0 =>
            {
                self.resize(to, from) + self.timing(Class::Shuffle) * 2.0
            }
            Trunc => self.resize(to, from) + self.timing(Class::VectorAlu) * registers,
            // SSE2 and Neon double the width at each step, and SSE2 then shifts the sign in.
            ZExt | SExt if widens && (self.is_sse2() || self.family == Family::Neon) => {
                let steps = (lane_bits(to) / lane_bits(from)).ilog2();
                let signs = if cast == SExt && self.is_sse2() { registers } else { 0.0 };
                // Each step makes half as many registers as the next.
                let made: f32 = (0..steps).map(|back| (registers / (1 << back) as f32).max(1.0)).sum();
                self.timing(Class::Shuffle) * (made + signs)
            }
            ZExt | SExt | PtrToInt | IntToPtr => self.resize(to, from),
            // Without a conversion of unsigned lanes, x86 converts two halves and joins them.
            UiToFp if is_old_x86 && lane_bits(integer) >= 32 && lane_bits(integer) == lane_bits(to) => {
                by_halves()
            }
            FpToUi if is_old_x86 && lane_bits(integer) == 32 => by_halves(),
            FpToSi | FpToUi | SiToFp | UiToFp if is_old_x86 && lane_bits(integer) == 64 => return None,
            FpToSi | FpToUi | SiToFp | UiToFp if self.family == Family::X86 && lane_bits(integer) == 64 => {
                self.timing(Class::FloatAdd) * (2.0 * registers) + self.resize(to, from)
            }
            // Going through `double` would round twice.
            SiToFp | UiToFp if self.family == Family::Neon && lane_bits(from) > lane_bits(to) => return None,
            _ => self.timing(Class::FloatAdd) * registers + self.resize(to, from),
        })
    }

    /// The shuffles that change the width of every lane.
    fn resize(&self, to: Type, from: Type) -> Cost {
        let to_registers = self.registers_for(to) as f32;
        let from_registers = self.registers_for(from) as f32;
        match lane_bits(to).cmp(&lane_bits(from)) {
            std::cmp::Ordering::Equal => Cost::default(),
            _ if lane_bits(to).max(lane_bits(from)) * to.lanes() <= 128 => self.timing(Class::Shuffle),
            std::cmp::Ordering::Greater => self.timing(Class::CrossShuffle) * to_registers * 0.75,
            std::cmp::Ordering::Less => {
                self.timing(Class::Shuffle) * (from_registers - to_registers)
                    + self.timing(Class::CrossShuffle) * to_registers
            }
        }
    }

    /// Each register of the result takes one shuffle for every source register that it draws on.
    fn shuffle_cost(&self, mask: &[Option<u32>], result: Type, operand: Type) -> Cost {
        let per_register = (self.vector_bits / lane_bits(result)).min(operand.lanes());
        // Without a shuffle of bytes, narrow lanes are packed and unpacked. Records of three bytes suit that worst.
        let steps = match lane_bits(result) {
            _ if self.has(Features::BLEND) => 1,
            8 if !result.lanes().is_power_of_two() => 10,
            8 | 16 => 3,
            _ => 1,
        };
        let shuffles = mask.chunks(per_register as usize).map(|lanes| {
            let is_copy =
                lanes.iter().zip(0..).all(|(lane, at)| lane.is_none_or(|lane| lane % per_register == at));
            let sources =
                lanes.iter().flatten().fold(0u64, |set, lane| set | 1 << (lane / per_register % 64));
            let per_part = (128 / lane_bits(result)).max(1);
            let stays = lanes
                .iter()
                .zip(0..)
                .all(|(lane, at)| lane.is_none_or(|lane| lane % per_register / per_part == at / per_part));
            let count = if is_copy && sources.count_ones() < 2 { 0 } else { sources.count_ones() * steps };
            (if stays { self.timing(Class::Shuffle) } else { self.timing(Class::CrossShuffle) * 0.75 })
                * count as f32
        });
        shuffles.reduce(|all, one| all + one).unwrap_or_default()
    }

    fn multiply_add(&self) -> Cost {
        let multiply = self.timing(Class::FloatMultiply);
        if self.has(Features::FMA) { multiply } else { multiply + self.timing(Class::FloatAdd) }
    }

    fn float_divide(&self, ty: Type) -> Cost {
        self.timing(Class::FloatDivide) * if lane_bits(ty) == 64 { 1.5 } else { 1.0 }
    }
}
