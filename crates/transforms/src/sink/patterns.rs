//! Which operands each family of processors folds into a vector instruction. Every chain is a few pure
//! instructions long.

use itertools::Itertools;
use lanefold_ir::{BinaryOp, CastOp, Function, Inst, Intrinsic, Op, Value};
use lanefold_target::Family;
use smallvec::{SmallVec, smallvec};

type Chain = SmallVec<[Inst; 8]>;

/// The instructions that become part of `user` when they share its block.
pub(super) fn folded_into(function: &Function, family: Family, user: Inst) -> Chain {
    use BinaryOp::{AShr, Add, FMul, LShr, Mul, Shl, Sub};
    use Intrinsic::{FMulAdd, FShl, FShr, Fma};

    let data = &function[user];
    if !data.ty.is_vector() {
        return Chain::new();
    }
    let matcher = Matcher { function, family };
    match (family, &data.op, &data.operands[..]) {
        // `mul`, `fmul` and `fmla` by element, and `umull`.
        (Family::Neon, Op::Binary(Mul | FMul) | Op::Intrinsic(Fma | FMulAdd), &[left, right, ..]) => {
            let splats = [left, right].into_iter().filter_map(|factor| matcher.splat(factor));
            splats.chain(matcher.widening_product(left, right)).flatten().collect()
        }
        // `uaddl` and `usubl` extend both operands, `uaddw` and `usubw` the second.
        (Family::Neon, Op::Binary(op @ (Add | Sub)), &[left, right]) => {
            match (matcher.extend(left), matcher.extend(right)) {
                (Some(left), Some(right)) if left.kind == right.kind => left.join(right),
                (_, Some(right)) => right.chain,
                (Some(left), None) if *op == Add => left.chain,
                _ => Chain::new(),
            }
        }
        // `pslld` and its kin take one amount for all lanes.
        (Family::X86, Op::Binary(Shl | LShr | AShr) | Op::Intrinsic(FShl | FShr), &[.., amount]) => {
            matcher.splat(amount).unwrap_or_default()
        }
        // `pmuludq`, `pmuldq`, `pmaddwd` and `pmulhw`.
        (Family::X86, Op::Binary(Mul), &[left, right]) => {
            matcher.widening_product(left, right).unwrap_or_default()
        }
        _ => Chain::new(),
    }
}

/// A value whose lanes are extended from half their width or less.
struct Extend {
    kind: CastOp,
    chain: Chain,
}

impl Extend {
    fn join(self, other: Extend) -> Chain {
        self.chain.into_iter().chain(other.chain).collect()
    }
}

struct Matcher<'a> {
    function: &'a Function,
    family: Family,
}

impl Matcher<'_> {
    fn parts(&self, value: Value) -> Option<(Inst, &Op, &[Value])> {
        let inst = value.inst()?;
        Some((inst, &self.function[inst].op, &self.function[inst].operands))
    }

    /// A shuffle that repeats one lane, and the `insertelement` that fills that lane if there is one.
    fn splat(&self, value: Value) -> Option<Chain> {
        let (shuffle, Op::Shuffle(mask), &[source, _]) = self.parts(value)? else { return None };
        let lane = *mask.iter().flatten().all_equal_value().ok()?;
        let mut chain = smallvec![shuffle];
        if let Some((insert, Op::InsertElement, &[_, _, index])) = self.parts(source)
            && self.function.as_int(index).is_some_and(|index| index.unsigned() == lane.into())
        {
            chain.push(insert);
        }
        Some(chain)
    }

    /// A shuffle that takes the upper half of a vector, as the NEON instructions that end in `2` do.
    fn high_half(&self, value: Value) -> Option<Inst> {
        let (shuffle, Op::Shuffle(mask), &[source, _]) = self.parts(value)? else { return None };
        let lanes = self.function.type_of(source).lanes();
        let is_upper =
            mask.len() * 2 == lanes as usize && mask.iter().copied().eq((lanes / 2..lanes).map(Some));
        is_upper.then_some(shuffle)
    }

    /// A `zext` or `sext`, and on NEON the high-half extract below it.
    fn extend(&self, value: Value) -> Option<Extend> {
        let (cast, &Op::Cast(kind @ (CastOp::ZExt | CastOp::SExt)), &[source]) = self.parts(value)? else {
            return None;
        };
        let from = self.function.type_of(source).int_bits()?;
        let to = self.function[cast].ty.int_bits()?;
        let half = self.high_half(source).filter(|_| self.family == Family::Neon);
        (from >= 8 && from * 2 <= to)
            .then(|| Extend { kind, chain: half.into_iter().chain([cast]).collect() })
    }

    /// The low halves of 64-bit lanes, extended in place: `and x, 0xffffffff` or `ashr (shl x, 32), 32`.
    fn extend_in_place(&self, value: Value) -> Option<Extend> {
        let with_constant = |value, op, expected: u32| {
            let (inst, &Op::Binary(found), &[source, constant]) = self.parts(value)? else { return None };
            let constant = self.function.as_constant(constant)?.splat_lane()?.as_int()?;
            (found == op && constant.bits() == 64 && constant.unsigned() == expected.into())
                .then_some((inst, source))
        };
        if let Some((and, _)) = with_constant(value, BinaryOp::And, u32::MAX) {
            return Some(Extend { kind: CastOp::ZExt, chain: smallvec![and] });
        }
        let (down, raised) = with_constant(value, BinaryOp::AShr, 32)?;
        let (up, _) = with_constant(raised, BinaryOp::Shl, 32)?;
        Some(Extend { kind: CastOp::SExt, chain: smallvec![up, down] })
    }

    /// A narrow factor: an extend, an extend of a splat, or a splat of an extend.
    fn narrow_factor(&self, value: Value) -> Option<Extend> {
        if let Some(mut extend) = self.extend(value) {
            extend.chain.extend(self.splat(self.function.def(value)?.operands[0]).into_iter().flatten());
            return Some(extend);
        }
        if let Some(&[shuffle, insert]) = self.splat(value).as_deref() {
            let mut extend = self.extend(self.function[insert].operands[1])?;
            extend.chain.extend([shuffle, insert]);
            return Some(extend);
        }
        self.extend_in_place(value).filter(|_| self.family == Family::X86)
    }

    /// Two factors that are extended alike, or one and a constant.
    fn widening_product(&self, left: Value, right: Value) -> Option<Chain> {
        let is_constant = |value| self.function.as_constant(value).is_some();
        match (self.narrow_factor(left), self.narrow_factor(right)) {
            (Some(left), Some(right)) if left.kind == right.kind => Some(left.join(right)),
            (Some(only), None) | (None, Some(only)) if is_constant(left) || is_constant(right) => {
                Some(only.chain)
            }
            _ => None,
        }
    }
}
