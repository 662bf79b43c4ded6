//! Sums up the facts about a loop that decide which plans are worth building, such as the widths of its types and
//! whether its tail can run under a mask. They are computed once, and hold for every VF and target.

use itertools::Itertools;
use lanefold_analysis::{Address, CycleKind, LoopAnalysis, NodeId, Operand, PhiClass, Speculation};
use lanefold_ir::{Module, Op, Scalar, Type};
use rustc_hash::FxHashSet;

use crate::Vf;

/// What a loop's plans have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traits {
    /// The bits in the narrowest type that it loads, stores or carries.
    pub narrowest_bits: u32,
    /// The bits in the widest.
    pub widest_bits: u32,
    /// Whether its tail can run under a mask.
    pub can_fold_tail: bool,
    /// Whether it pays a fixed price for each vector, however long: a test, a stall, a count, a sum across the lanes or an
    /// inner loop.
    pub likes_long_vectors: bool,
    /// Whether it reads past an exit, within a page.
    pub reads_ahead: bool,
    /// A VF that is no power of two, if a recurrence through memory allows just so many lanes and plans can have them.
    pub odd_vf: Option<Vf>,
    /// The lanes after which every listed address repeats its pattern. A shorter vector takes its lanes one by one.
    pub period: u32,
    /// Whether an iteration that runs a second time can be made to do no harm.
    pub(crate) can_repeat: bool,
}

impl Traits {
    /// The traits of a loop.
    pub fn new(module: &Module, analysis: &LoopAnalysis) -> Traits {
        let body = analysis.body();
        let searches = !analysis.iterations().searches.is_empty();
        let bits = |ty: Type| match ty.scalar()? {
            Scalar::Int(1) => None,
            Scalar::Int(bits) => Some(bits.next_power_of_two().max(8)),
            _ => Some(module.store_size(ty)? as u32 * 8),
        };
        let carried =
            || body.phis().filter(|&phi| !matches!(analysis.phi_class(phi), PhiClass::Induction(_)));
        let is_wide = |node: NodeId| !body.is_uniform(Operand::Node(node));
        let moving = analysis.accesses().iter().filter(|access| is_wide(access.node));
        let inner_phis = body
            .nodes()
            .filter(|&node| body[node].op == Op::Phi && body.within(node).is_some() && is_wide(node));
        let phis = carried().chain(inner_phis).map(|phi| body[phi].ty);
        let widths = moving.map(|access| access.ty).chain(phis).filter_map(bits);
        let (narrowest_bits, widest_bits) = widths.minmax().into_option().unwrap_or((32, 32));
        let is_reduction = |phi| {
            analysis
                .cycle_of(phi)
                .is_some_and(|cycle| matches!(cycle.kind, CycleKind::Fold(_)) && !cycle.is_observed)
        };
        let finds_last =
            analysis.cycles().iter().any(|cycle| cycle.kind == CycleKind::KeepLast && !cycle.is_observed);
        let picks_an_integer = analysis
            .cycles()
            .iter()
            .any(|cycle| matches!(cycle.kind, CycleKind::Extremum(_)) && body[cycle.phi()].ty.is_int());
        let mut guarded_stores = FxHashSet::default();
        let mut stalls = false;
        for access in analysis.accesses() {
            let Address::Affine(address) = &access.address else { continue };
            if !access.is_store {
                stalls |=
                    analysis.exclusive_stores(access.node).is_some() || guarded_stores.contains(address);
            } else if body[access.node].guard.is_some() {
                guarded_stores.insert(address);
            }
        }
        Traits {
            narrowest_bits,
            widest_bits,
            can_fold_tail: analysis.frame().exit.is_some(),
            likes_long_vectors: searches
                || finds_last
                || analysis.cycles().iter().any(|cycle| matches!(cycle.kind, CycleKind::Composed(_)))
                || picks_an_integer
                || stalls
                || analysis.is_nest()
                || narrowest_bits == 8 && carried().any(is_reduction),
            reads_ahead: analysis
                .accesses()
                .iter()
                .any(|access| access.speculation == Speculation::WithinPage),
            odd_vf: Vf::odd(analysis.max_width())
                .filter(|_| carried().next().is_none() && is_plain(analysis)),
            period: analysis
                .accesses()
                .iter()
                .filter_map(|it| Some(it.listing.as_ref()?.period))
                .max()
                .unwrap_or(1),
            can_repeat: !searches
                && analysis.assumptions_for_repeating().is_some()
                && carried().all(is_reduction),
        }
    }
}

/// Whether a loop only loads, computes and stores consecutive elements, which no strategy does by halves of a vector.
fn is_plain(analysis: &LoopAnalysis) -> bool {
    let body = analysis.body();
    let is_plain_node = |node| {
        let is_whole =
            analysis.access(node).is_none_or(|access| access.is_consecutive() || access.stride == Some(0));
        is_whole && body[node].guard.is_none() && !matches!(body[node].op, Op::Call(_) | Op::Opaque(_))
    };
    !analysis.is_nest() && analysis.iterations().searches.is_empty() && body.nodes().all(is_plain_node)
}
