//! Sums over bytes by a processor's own instructions, which add neighbouring lanes as they go.
//!
//! ```text
//! s += abs(%a - %b)    =>    <s> += psadbw <%a>, <%b>         eight lanes to each sum
//! s += %a              =>    <s> += psadbw <%a>, 0
//! s += %a * %b         =>    <s> = vpdpbusd <s>, <%a>, <%b>   four lanes to each sum; sdot or udot on AArch64
//! ```
//!
//! A factor of the wrong signedness for the instruction has its top bit flipped. That adds what the byte `0x80` is worth to
//! the instruction, so a second sum of products with `0x80` is subtracted after the loop.

use itertools::Itertools;
use lanefold_analysis::Operator;
use lanefold_ir::{BinaryOp, Op, Type};
use lanefold_target::{Family, Features};

use super::algebra;
use super::instructions::{Instructions, slices};
use super::narrow_sum::{is_of_bytes, partial_sum, subtracted_bytes};
use super::reduction::{counted_terms, cycle_results};
use crate::outline::{FoldRecipe, Outline, ValueId};
use crate::recipe::Fusion;
use crate::{LoopBuilder, Needs, PhiKind, RecipeId, Role, Site};

/// The bytes in the narrowest register.
const LEAST_LANES: u32 = 16;

pub(super) fn has_distances(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    site.vf >= LEAST_LANES
        && (is_of_bytes(recipe, site) || subtracted_bytes(recipe, site.outline).is_some())
        && is_x86(site)
}

pub(super) fn distances(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let site = builder.site();
    let lanes = Instructions::of(&site).expect("the strategy applies").lanes(Type::I8);
    let [a, b] = match subtracted_bytes(recipe, site.outline) {
        Some(bytes) => bytes.map(|byte| counted_bytes(builder, byte)),
        None => {
            [counted_terms(recipe, builder, Type::I8), builder.emit().number(Type::I8.vector(site.vf), 0)]
        }
    };
    let name = match lanes {
        16 => "llvm.x86.sse2.psad.bw",
        32 => "llvm.x86.avx2.psad.bw",
        _ => "llvm.x86.avx512.psad.bw.512",
    };
    let [a, b] = [a, b].map(|bytes| slices(&mut builder.emit(), bytes, lanes));
    sum_of_calls(recipe, builder, name, Type::I64.vector(lanes / 8), a, b)
}

/// A factor that fits in a byte.
#[derive(Clone, Copy)]
struct Factor {
    value: ValueId,
    is_signed: bool,
}

pub(super) fn has_dot(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    if site.vf < LEAST_LANES || byte_factors(recipe, site.outline).is_none() {
        return false;
    }
    // LLVM 22 changed the operands of `vpdpbusd`. It still reads the old ones, but not beside a declaration of the new.
    let module = site.outline.module;
    let is_declared = || module.globals().any(|it| module[it].name.starts_with(b"llvm.x86.avx512.vpdpbusd."));
    Instructions::of(site).is_some_and(|it| it.declared.has(Features::BYTE_DOT)) && !is_declared()
}

/// The factors in `s += a * b`, if the sum has 32 bits. An unsigned one comes first.
fn byte_factors(recipe: &FoldRecipe, outline: &Outline<'_>) -> Option<[Factor; 2]> {
    let term = recipe.cycle.only_term().filter(|_| recipe.operator == Operator::Add)?;
    let product =
        outline.operation(term).filter(|it| it.op == Op::Binary(BinaryOp::Mul) && it.ty == Type::I32)?;
    let factor = |value| {
        let interval = outline.interval(value);
        let is_signed = interval.unsigned_bits().is_none_or(|bits| bits > 8);
        (!is_signed || interval.signed_bits() <= 8).then_some(Factor { value, is_signed })
    };
    let mut factors = [factor(product.operands[0])?, factor(product.operands[1])?];
    factors.sort_by_key(|factor| factor.is_signed);
    Some(factors)
}

pub(super) fn dot(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let site = builder.site();
    let factors = byte_factors(recipe, site.outline).expect("the strategy applies");
    let instructions = Instructions::of(&site).expect("the strategy applies");
    let lanes = instructions.lanes(Type::I8);
    let sums = Type::I32.vector(lanes / 4);
    // The intrinsic, the type that it takes bytes as, and whether each of its factors is signed.
    let (name, operand, signs) = match (instructions.declared.family(), factors[1].is_signed) {
        (Family::X86, _) => (format!("llvm.x86.avx512.vpdpbusd.{}", 8 * lanes), sums, [false, true]),
        (_, true) => ("llvm.aarch64.neon.sdot.v4i32.v16i8".to_owned(), Type::I8.vector(lanes), [true; 2]),
        (_, false) => ("llvm.aarch64.neon.udot.v4i32.v16i8".to_owned(), Type::I8.vector(lanes), [false; 2]),
    };
    let bytes = factors.map(|factor| counted_bytes(builder, factor.value));
    let mut products = vec![bytes];
    if let Some(flipped) = (0..2).find(|&at| factors[at].is_signed != signs[at]) {
        let top = builder.emit().number(Type::I8.vector(site.vf), 0x80);
        products.push(bytes);
        products[0][flipped] = builder.emit().binary(BinaryOp::Xor, bytes[flipped], top);
        products[1][flipped] = top;
    }
    let mut phis = Vec::new();
    for [a, b] in products {
        let zero = builder.emit().number(sums, 0);
        let phi = builder.emit().header_phi(PhiKind::Reduction, sums, zero);
        phis.push(builder.per_part(phi));
        let emit = &mut builder.emit_as(Role::PartialReduce).fused(Fusion::Multiply);
        let mut next = phi;
        for (a, b) in slices(emit, a, lanes).into_iter().zip(slices(emit, b, lanes)) {
            let [a, b] = [a, b].map(|bytes| emit.reinterpret(bytes, operand));
            next = emit.call(&name, sums, &[next, a, b]);
        }
        emit.set_backedge(phi, next);
    }
    cycle_results(&recipe.cycle, phis, |builder, start, carried| {
        let emit = &mut builder.emit_as(Role::Result);
        let lanes =
            carried[1..].iter().fold(carried[0], |sum, &excess| emit.binary(BinaryOp::Sub, sum, excess));
        algebra::fold_lanes(emit, Operator::Add, start, lanes)
    })
}

pub(super) fn can_split(recipe: &FoldRecipe, site: &Site<'_>) -> bool {
    site.vf >= LEAST_LANES && byte_factors(recipe, site.outline).is_some() && is_x86(site)
}

/// Without such an instruction, shifts extend the even and the odd bytes where they lie, for `pmaddwd`.
pub(super) fn split(recipe: &FoldRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let site = builder.site();
    let factors = byte_factors(recipe, site.outline).expect("the strategy applies");
    let lanes = Instructions::of(&site).expect("the strategy applies").lanes(Type::I8) / 2;
    let name = match lanes {
        8 => "llvm.x86.sse2.pmadd.wd",
        16 => "llvm.x86.avx2.pmadd.wd",
        _ => "llvm.x86.avx512.pmaddw.d.512",
    };
    let [a, b] = factors.map(|Factor { value, is_signed }| {
        let bytes = counted_bytes(builder, value);
        let emit = &mut builder.emit_as(Role::PartialReduce);
        let both = emit.reinterpret(bytes, Type::I16.vector(site.vf / 2));
        let (even, odd) = if is_signed {
            let raised = emit.binary_by(BinaryOp::Shl, both, 8);
            (emit.binary_by(BinaryOp::AShr, raised, 8), emit.binary_by(BinaryOp::AShr, both, 8))
        } else {
            (emit.binary_by(BinaryOp::And, both, 0xff), emit.binary_by(BinaryOp::LShr, both, 8))
        };
        [slices(emit, even, lanes), slices(emit, odd, lanes)].concat()
    });
    sum_of_calls(recipe, builder, name, Type::I32.vector(lanes / 2), a, b)
}

fn is_x86(site: &Site<'_>) -> bool {
    Instructions::of(site).is_some_and(|it| it.declared.family() == Family::X86)
}

/// Adds up what an intrinsic makes of each pair of registers.
fn sum_of_calls(
    recipe: &FoldRecipe,
    builder: &mut LoopBuilder<'_>,
    name: &str,
    ty: Type,
    a: Vec<RecipeId>,
    b: Vec<RecipeId>,
) -> Needs {
    let emit = &mut builder.emit_as(Role::PartialReduce).fused(Fusion::Multiply);
    let sums = a.into_iter().zip_eq(b).map(|(a, b)| emit.call(name, ty, &[a, b])).collect_vec();
    let sum = sums.into_iter().tree_reduce(|a, b| emit.binary(BinaryOp::Add, a, b));
    partial_sum(recipe, builder, sum.expect("a vector has a slice"))
}

/// A value's low bytes, with zero in the lanes that do not count.
fn counted_bytes(builder: &mut LoopBuilder<'_>, value: ValueId) -> RecipeId {
    let lanes = builder.vector(value);
    let counted = builder.counted_lanes();
    let emit = &mut builder.emit();
    let bytes = emit.resize(lanes, Type::I8, false);
    let zero = emit.number(Type::I8, 0);
    counted.map_or(bytes, |counted| emit.select(counted, bytes, zero))
}
