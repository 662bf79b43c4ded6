//! The intrinsics that lanefold understands. Their operands are LLVM's, in LLVM's order, unless noted.

keywords! {
    /// The operator of an `llvm.vector.reduce.*` call. `FAdd` and `FMul` take a start value first.
    Reduce {
        Add = "add", Mul = "mul", And = "and", Or = "or", Xor = "xor",
        SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
        FAdd = "fadd", FMul = "fmul", FMin = "fmin", FMax = "fmax",
        FMinimum = "fminimum", FMaximum = "fmaximum",
    }
}

keywords! {
    /// A pure intrinsic that works lane by lane, by its name after `llvm.`.
    Intrinsic {
        Abs = "abs", SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
        SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
        FShl = "fshl", FShr = "fshr", BSwap = "bswap", BitReverse = "bitreverse",
        CtPop = "ctpop", Ctlz = "ctlz", Cttz = "cttz", SCmp = "scmp", UCmp = "ucmp",
        FAbs = "fabs", CopySign = "copysign", Sqrt = "sqrt", Fma = "fma", FMulAdd = "fmuladd",
        MinNum = "minnum", MaxNum = "maxnum", Minimum = "minimum", Maximum = "maximum",
        MinimumNum = "minimumnum", MaximumNum = "maximumnum",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", Round = "round", RoundEven = "roundeven",
        Rint = "rint", NearbyInt = "nearbyint", LRint = "lrint", LLRint = "llrint",
        FpToSiSat = "fptosi.sat", FpToUiSat = "fptoui.sat", IsFpClass = "is.fpclass",
        Sin = "sin", Cos = "cos", Tan = "tan", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
        Log = "log", Log2 = "log2", Log10 = "log10", Pow = "pow", PowI = "powi",
    }
}

impl Intrinsic {
    /// Whether the operand at `index` stays a scalar when the others are vectors.
    pub fn is_scalar_operand(self, index: usize) -> bool {
        use Intrinsic::*;
        index == 1 && matches!(self, Abs | Ctlz | Cttz | IsFpClass | PowI)
    }
}
