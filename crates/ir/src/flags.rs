//! How flags are spelled, and which an operation may have.

use crate::{BinaryOp, CastOp, Flags, Op, Type};

/// The versions of LLVM that brought new flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dialect {
    Llvm14,
    Llvm18,
    Llvm19,
    #[default]
    Llvm20,
}

macro_rules! spellings {
    ($($flag:ident = $word:literal),*) => {
        impl Flags {
            /// Every flag with its word, in the order that LLVM prints them.
            const SPELLINGS: &[(Flags, &[u8])] = &[$((Flags::$flag, $word)),*];

            pub(crate) fn spelled(word: &[u8]) -> Option<Flags> {
                match word { $($word => Some(Flags::$flag),)* _ => None }
            }
        }
    };
}

spellings! {
    INBOUNDS = b"inbounds", NUSW = b"nusw", NUW = b"nuw", NSW = b"nsw", EXACT = b"exact", DISJOINT = b"disjoint",
    NNEG = b"nneg", SAMESIGN = b"samesign", FAST = b"fast", REASSOC = b"reassoc", NNAN = b"nnan", NINF = b"ninf",
    NSZ = b"nsz", ARCP = b"arcp", CONTRACT = b"contract", AFN = b"afn"
}

impl Flags {
    /// The fewest words that spell these flags.
    pub(crate) fn words(mut self) -> impl Iterator<Item = &'static [u8]> {
        if self.contains(Flags::INBOUNDS) {
            self -= Flags::NUSW;
        }
        let mut spellings = Flags::SPELLINGS.iter();
        std::iter::from_fn(move || {
            if self.is_empty() {
                return None;
            }
            let &(flag, word) = spellings.find(|&&(flag, _)| self.contains(flag))?;
            self -= flag;
            Some(word)
        })
    }

    /// The first LLVM that reads these flags on an operation.
    pub(crate) fn dialect(self, op: &Op) -> Dialect {
        match op {
            _ if self.is_empty() => Dialect::Llvm14,
            Op::Binary(BinaryOp::Or) | Op::Cast(CastOp::ZExt) => Dialect::Llvm18,
            Op::Cast(CastOp::Trunc | CastOp::UiToFp) => Dialect::Llvm19,
            Op::Gep(_) if self != Flags::INBOUNDS => Dialect::Llvm19,
            Op::ICmp(_) | Op::Cast(_) => Dialect::Llvm20,
            _ => Dialect::Llvm14,
        }
    }

    /// Those of these flags that an operation may have in a dialect. Leaving one out only promises less.
    pub(crate) fn printable(self, op: &Op, ty: Type, dialect: Dialect) -> Flags {
        match self & Flags::allowed(op, ty) {
            allowed if allowed.dialect(op) <= dialect => allowed,
            allowed => allowed.iter().filter(|flag| flag.dialect(op) <= dialect).collect(),
        }
    }

    /// The flags that an operation with a result of type `ty` may have.
    pub(crate) fn allowed(op: &Op, ty: Type) -> Flags {
        use BinaryOp::*;
        match op {
            Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
            Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Op::Binary(Or) => Flags::DISJOINT,
            Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Flags::NNEG,
            Op::ICmp(_) => Flags::SAMESIGN,
            Op::Gep(_) => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            Op::Binary(FAdd | FSub | FMul | FDiv | FRem) | Op::FNeg | Op::FCmp(_) => Flags::FAST,
            Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => Flags::FAST,
            Op::Select | Op::Phi if matches!(ty, Type::Carried(_)) => Flags::FAST,
            Op::Select | Op::Phi | Op::Intrinsic(_) | Op::Reduce(_) if ty.is_float() => Flags::FAST,
            Op::MaskedLoad(_) | Op::Gather(_) | Op::ExpandLoad if ty.is_float() => Flags::FAST,
            _ => Flags::empty(),
        }
    }
}
