//! The operations that LLVM spells as calls of intrinsics, from name to [`Op`] and back.

use crate::{Access, Intrinsic, Op, Reduce, Scalar, Type};

/// What a call of an intrinsic means to lanefold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    /// An operation. A masked access still lacks its alignment.
    Op(Op),
    /// `llvm.dbg.*`.
    Debug,
    /// `llvm.experimental.noalias.scope.decl`.
    ScopeDeclaration,
    /// Any other call that only informs the optimizer.
    Hint,
}

impl Builtin {
    pub(crate) fn named(name: &[u8]) -> Option<Builtin> {
        let mut name = str::from_utf8(name.strip_prefix(b"llvm.")?).ok()?;
        loop {
            if let Some(builtin) = Builtin::with_stem(name) {
                return Some(builtin);
            }
            // Every mangled type has a digit.
            (name, _) =
                name.rsplit_once('.').filter(|(_, last)| last.contains(|c: char| c.is_ascii_digit()))?;
        }
    }

    fn with_stem(stem: &str) -> Option<Builtin> {
        let access = Access::aligned(1);
        Some(Builtin::Op(match stem {
            "dbg.value" | "dbg.declare" | "dbg.assign" | "dbg.addr" | "dbg.label" => {
                return Some(Builtin::Debug);
            }
            "lifetime.start" | "lifetime.end" | "sideeffect" | "pseudoprobe" => return Some(Builtin::Hint),
            "experimental.noalias.scope.decl" => return Some(Builtin::ScopeDeclaration),
            "assume" => Op::Assume,
            "masked.load" => Op::MaskedLoad(access),
            "masked.store" => Op::MaskedStore(access),
            "masked.gather" => Op::Gather(access),
            "masked.scatter" => Op::Scatter(access),
            "masked.expandload" => Op::ExpandLoad,
            "masked.compressstore" => Op::CompressStore,
            _ => match stem.strip_prefix("vector.reduce.") {
                Some(operator) => Op::Reduce(Reduce::from_keyword(operator)?),
                None => Op::Intrinsic(Intrinsic::from_keyword(stem)?),
            },
        }))
    }
}

impl Op {
    /// The access of a masked load, store, gather or scatter, and the index of its address.
    pub(crate) fn masked_access(&mut self) -> Option<(&mut Access, usize)> {
        match self {
            Op::MaskedLoad(access) | Op::Gather(access) => Some((access, 0)),
            Op::MaskedStore(access) | Op::Scatter(access) => Some((access, 1)),
            _ => None,
        }
    }

    /// The full name of the intrinsic that does this for these types, if one does.
    pub(crate) fn intrinsic_name(&self, result: Type, operands: &[Type]) -> Option<String> {
        use Intrinsic::*;
        let first = operands.first().copied();
        let second = operands.get(1).copied();
        let (family, stem, overloads) = match self {
            Op::Intrinsic(op @ (SCmp | UCmp | LRint | LLRint | FpToSiSat | FpToUiSat)) => {
                ("", op.keyword(), [Some(result), first])
            }
            Op::Intrinsic(PowI) => ("", PowI.keyword(), [first, second]),
            Op::Intrinsic(op) => ("", op.keyword(), [first, None]),
            Op::Reduce(op) => ("vector.reduce.", op.keyword(), [operands.last().copied(), None]),
            Op::MaskedLoad(_) => ("masked.", "load", [Some(result), first]),
            Op::Gather(_) => ("masked.", "gather", [Some(result), first]),
            Op::ExpandLoad => ("masked.", "expandload", [Some(result), None]),
            Op::MaskedStore(_) => ("masked.", "store", [first, second]),
            Op::Scatter(_) => ("masked.", "scatter", [first, second]),
            Op::CompressStore => ("masked.", "compressstore", [first, None]),
            Op::Assume => ("", "assume", [None, None]),
            Op::Call(name) => return Some(name.to_string()),
            _ => return None,
        };
        let mut name = format!("llvm.{family}{stem}");
        for ty in overloads.into_iter().flatten() {
            name += ".";
            if let Type::Vector(_, lanes) = ty {
                name += &format!("v{lanes}");
            }
            match ty.scalar()? {
                Scalar::Int(bits) => name += &format!("i{bits}"),
                Scalar::F16 => name += "f16",
                Scalar::BF16 => name += "bf16",
                Scalar::F32 => name += "f32",
                Scalar::F64 => name += "f64",
                Scalar::Ptr => name += "p0",
            }
        }
        Some(name)
    }
}
