//! A call as calls of a vector variant, which its attributes or the target's library offer.
//!
//! ```text
//! %y = llvm.log.f32 %x if %m    =>    <%y> = _ZGVdN8v_logf (select <%m>, <%x>, 0.5)
//! ```
//!
//! A maths library takes a slow path for an argument outside the function's domain, which is often what the guard is there
//! to keep out. So idle lanes get an ordinary number. Any other function that must stay under its guard needs a variant with a mask.

use std::sync::Arc;

use itertools::Itertools;
use lanefold_ir::{Access, CastOp, Constant, Op, Type, Variant, VariantMask, VariantParam};
use lanefold_target::{Family, Features, Target, VectorLibrary};

use crate::outline::{OpRecipe, Outline};
use crate::{Emitter, LoopBuilder, Needs, RecipeId, RecipeKind, Site};

const CACHE_LINE: u32 = 64;

pub(super) fn applies(recipe: &OpRecipe, site: &Site<'_>) -> bool {
    // What is the same in all lanes needs only one scalar call.
    let body = site.outline.analysis.body();
    choose(recipe, site).is_some() && !body.is_uniform(body.operand(recipe.origin.into()))
}

pub(super) fn expand(recipe: &OpRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
    let Site { outline, vf, .. } = builder.site();
    let variant = choose(recipe, &builder.site()).expect("the strategy applies");
    if matches!(variant.isa, Some('d' | 'e')) {
        align_stack(&mut builder.before());
    }
    let filler = ordinary_argument(recipe, outline);
    let mask = if filler.is_some() || variant.mask.is_some() { builder.mask(recipe.mask) } else { None };
    let mut arguments = Vec::new();
    for (&operand, &param) in recipe.operands.iter().zip(&variant.params) {
        let is_vector = param == VariantParam::Vector;
        let mut value = if is_vector { builder.vector(operand) } else { builder.value(operand) };
        let emit = &mut builder.emit();
        if let (Some(mask), Some(filler)) = (mask, filler)
            && is_vector
        {
            let filler = emit.plan.constant(Constant::float(recipe.ty, filler), recipe.ty);
            value = emit.select(mask, value, filler);
        }
        // One poison lane would spoil the others, and a parameter may be `noundef`.
        arguments.push(emit.freeze(value));
    }

    let emit = &mut builder.emit();
    if variant.mask.is_some() {
        let all = emit.number(Type::I1.vector(vf), 1);
        arguments.push(mask.map_or(all, |mask| emit.freeze(mask)));
    }
    let ty = recipe.ty.vector(variant.lanes);
    let mut results = Vec::new();
    for first in (0..vf).step_by(variant.lanes as usize) {
        let mut own = arguments.iter().map(|&value| piece(emit, value, first, variant.lanes)).collect_vec();
        if let (Some(kind), Some(mask)) = (variant.mask, own.last_mut()) {
            *mask = encoded(emit, *mask, kind, ty);
        }
        results.push(emit.call(&variant.symbol, ty, &own));
    }
    let lanes = match results[..] {
        [only] => piece(emit, only, 0, vf),
        _ => emit.emit(RecipeKind::JoinParts, recipe.ty.vector(vf), &results),
    };
    builder.define(recipe.result, lanes);
    Needs::default()
}

/// Makes the function align its frame to a cache line, by a slot that cannot be optimized away.
///
/// Every vector that lives across a call is spilled. LLVM does not align a frame for spills alone, and one that straddles
/// two lines can halve the speed of the loop.
fn align_stack(emit: &mut Emitter<'_>) {
    let slot = emit.emit(RecipeKind::Scratch(Type::I8, CACHE_LINE), Type::PTR, &[]);
    emit.op(Op::Load(Access::aligned(1).volatile()), Type::I8, &[slot]);
}

/// The symbols that a plan may call and that the program may lack. It has to check for them before its loops.
pub(crate) fn doubtful_symbols<'a>(
    recipes: impl Iterator<Item = &'a OpRecipe>,
    outline: &Outline<'_>,
    target: &Target,
) -> Vec<Arc<str>> {
    let variants = recipes.flat_map(|recipe| callable(recipe, outline, target));
    variants.filter(|variant| variant.may_be_absent).map(|variant| variant.symbol).unique().collect()
}

/// The variant that takes the fewest calls, then the narrowest, then one with no mask.
fn choose(recipe: &OpRecipe, site: &Site<'_>) -> Option<Variant> {
    if site.vf == 1 || !site.vf.is_power_of_two() {
        return None;
    }
    let mut variants = callable(recipe, site.outline, site.target);
    if recipe.may_trap && site.is_masked(recipe.mask) && ordinary_argument(recipe, site.outline).is_none() {
        variants.retain(|variant| variant.mask.is_some());
    }
    variants.into_iter().min_by_key(|it| (site.vf.div_ceil(it.lanes), it.lanes, it.mask.is_some()))
}

/// The variants that fit a call's arguments and its function's instruction set.
fn callable(recipe: &OpRecipe, outline: &Outline<'_>, target: &Target) -> Vec<Variant> {
    let Outline { module, function, .. } = *outline;
    let is_call = recipe.op.is_library_call() || matches!(recipe.op, Op::Opaque(_));
    if !is_call || recipe.ty == Type::Void || function[recipe.origin].op != recipe.op {
        return Vec::new();
    }
    let mut variants = module.variants(&function[recipe.origin]);
    if let (Some(library), Some(name)) = (target.vector_library(), maths_name(recipe, outline))
        && module.pointer_bits() == 64
    {
        variants.splice(0..0, library.variants(target.family(), &name, recipe.ty));
    }
    let fits = |variant: &Variant| {
        let takes = |(&operand, &param): (_, &VariantParam)| {
            param == VariantParam::Vector || outline.is_invariant(operand)
        };
        variant.lanes.is_power_of_two()
            && variant.lanes <= lanefold_analysis::MAX_WIDTH
            && variant.params.len() == recipe.operands.len()
            && recipe.operands.iter().zip(&variant.params).all(takes)
            // A variant may itself be written as a loop over its scalar function.
            && variant.symbol.as_bytes() != function.name()
            && is_passed_rightly(variant, recipe, outline, target)
    };
    variants.into_iter().filter(fits).unique_by(|variant| variant.symbol.clone()).collect()
}

/// Whether the function has the variant's instruction set, and so passes each vector in the one register where the variant
/// looks for it. Clang offers a library's variants whatever the function has.
fn is_passed_rightly(variant: &Variant, recipe: &OpRecipe, outline: &Outline<'_>, target: &Target) -> bool {
    let module = outline.module;
    let declared = Target::declared_by(module, outline.function);
    let vectors =
        recipe.operands.iter().zip(&variant.params).filter(|(_, param)| **param == VariantParam::Vector);
    let types = vectors.map(|(&operand, _)| outline.ty(operand)).chain([recipe.ty]);
    let sizes = types.map(|ty| 8 * module.store_size(ty).unwrap_or(0) as u32).collect_vec();
    let widest = sizes.iter().max().map_or(0, |bits| bits * variant.lanes);
    let Some(isa) = variant.isa else {
        let is_in_module = module.find_function(variant.symbol.as_bytes()).is_some();
        return is_in_module
            || declared.is_none_or(|it| it.family() != Family::X86 || widest <= it.vector_bits());
    };
    let (family, needs, bits) = match isa {
        'b' => (Family::X86, Features::empty(), 128),
        'd' => (Family::X86, Features::PERMUTE | Features::FMA, 256),
        'e' => (Family::X86, Features::MASK_REGISTERS, 512),
        'n' => (Family::Neon, Features::empty(), 128),
        _ => return false,
    };
    let has_set = match declared {
        Some(it) => it.family() == family && it.has(needs) && bits <= it.vector_bits(),
        None => module.triple().is_none() && target.family() == family && bits == 128,
    };
    // Compilers disagree on how narrower lanes are passed.
    has_set
        && bits <= target.vector_bits()
        && widest <= bits
        && sizes.iter().all(|bits| matches!(bits, 32 | 64))
}

/// The C name of what a call calls, if its types are those of a maths function.
fn maths_name(recipe: &OpRecipe, outline: &Outline<'_>) -> Option<String> {
    let has_one_type = recipe.operands.iter().all(|&operand| outline.ty(operand) == recipe.ty);
    outline.module.external_callee(&recipe.op, recipe.ty).filter(|_| has_one_type)
}

/// An argument that is well inside the domain of the function, if that is one of the maths library's.
fn ordinary_argument(recipe: &OpRecipe, outline: &Outline<'_>) -> Option<f64> {
    let name = maths_name(recipe, outline).filter(|name| VectorLibrary::knows(name, recipe.ty))?;
    Some(if name.starts_with("acosh") { 1.5 } else { 0.5 })
}

/// `lanes` lanes of a vector from `first` on, which start again if it is too short. A scalar stays as it is.
fn piece(emit: &mut Emitter<'_>, value: RecipeId, first: u32, lanes: u32) -> RecipeId {
    let ty = emit.ty(value);
    if !ty.is_vector() || ty.lanes() == lanes {
        return value;
    }
    emit.shuffle(value, None, (first..first + lanes).map(|lane| lane % ty.lanes()))
}

/// A mask in the form that a variant with this result takes.
fn encoded(emit: &mut Emitter<'_>, mask: RecipeId, kind: VariantMask, result: Type) -> RecipeId {
    match kind {
        VariantMask::Lanes => {
            let word = if matches!(result.lane(), Type::I32 | Type::F32) { Type::I32 } else { Type::I64 };
            emit.cast(CastOp::SExt, mask, word)
        }
        VariantMask::Bits => {
            let bits = emit.mask_bits(mask);
            emit.resize(bits, Type::I32, false)
        }
        _ => mask,
    }
}
