//! The built-in strategies. Each module holds one idiom, and this table says which recipe each of its ways is for.
//!
//! The cost model chooses among those that apply. Their order settles only ties.

mod access;
mod algebra;
mod byte_sums;
mod clamp;
mod composed;
mod compress;
mod counter;
mod division;
mod extremum;
mod forward;
mod high_multiply;
mod inner_loop;
mod instructions;
mod interleave;
mod keep_last;
mod linear;
mod load_rows;
mod look_up;
mod masked;
mod narrow_sum;
mod overwritten;
mod packed_bits;
mod recurrence_fix_up;
mod reduction;
mod repeated_load;
mod replicate_region;
mod round_to_bfloat;
mod saturating_cast;
mod scan;
mod search;
mod serial;
mod shuffle_runs;
mod store_rows;
mod sum_of_sums;
mod transpose;
mod vector_call;
mod widen;
mod widen_phi;

pub(crate) use compress::TABLE_LANES;
pub(crate) use transpose::tile_steps;
pub(crate) use vector_call::doubtful_symbols;

use crate::outline::OutlineRecipe;
use crate::{LoopBuilder, Needs, Prerequisite, Site, Strategy};

pub(crate) const MASKED: &str = "masked";
pub(crate) const REPLICATE_REGION: &str = "replicate-region";
pub(crate) const REDUCE_IN_LOOP: &str = "reduce-in-loop";

/// A strategy made of two functions.
pub(crate) struct BuiltIn {
    name: &'static str,
    applies: fn(&OutlineRecipe, &Site<'_>) -> bool,
    expand: fn(&OutlineRecipe, &mut LoopBuilder<'_>) -> Needs,
    prerequisite: Prerequisite,
}

impl Strategy for BuiltIn {
    fn name(&self) -> &'static str {
        self.name
    }

    fn applies(&self, recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
        (self.applies)(recipe, site)
    }

    fn expand(&self, recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        (self.expand)(recipe, builder)
    }

    fn prerequisite(&self) -> Prerequisite {
        self.prerequisite
    }
}

/// Each row is `name: pattern if applies => expand`. Both functions get what the pattern binds to `it`.
macro_rules! strategies {
    ($it:ident; $($name:tt: $pattern:pat, if $applies:path => $expand:path $(, after $prerequisite:ident)?;)*) => {
        #[allow(unreachable_patterns, reason = "some strategies are for several kinds of recipe")]
        pub(crate) static BUILT_IN: &[BuiltIn] = {
            use OutlineRecipe::*;
            &[$(BuiltIn {
                name: $name,
                applies: |recipe, site| match recipe {
                    $pattern => $applies($it, site),
                    _ => false,
                },
                expand: |recipe, builder| match recipe {
                    $pattern => $expand($it, builder),
                    _ => unreachable!("a strategy is expanded only where it applies"),
                },
                prerequisite: [$(Prerequisite::$prerequisite,)? Prerequisite::None][0],
            }),*]
        };

        /// The names of the built-in strategies.
        pub fn strategy_names() -> &'static [&'static str] {
            &[$($name),*]
        }
    };
}

strategies! { it;
    "periodic": Widen(it), if widen::is_periodic => widen::periodic;
    "divide-as-doubles": Widen(it), if division::applies => division::as_doubles;
    "min-and-max": Widen(it), if clamp::applies => clamp::min_and_max;
    "high-multiply": Widen(it), if high_multiply::applies => high_multiply::expand;
    "vector-call": Widen(it) | Call(it), if vector_call::applies => vector_call::expand;
    "widen": Widen(it), if always => widen::expand;
    "round-by-bits": Widen(it), if round_to_bfloat::applies => round_to_bfloat::expand;
    "clamp-and-convert": Widen(it), if saturating_cast::applies => saturating_cast::clamp_and_convert;

    "widen-phi": WidenPhi(it), if always => widen_phi::expand;
    "splice": Splice(it), if always => recurrence_fix_up::splice;
    "splice-before-extending": Splice(it), if recurrence_fix_up::is_extended => recurrence_fix_up::splice_narrow;

    "read-ahead": Access(it), if search::is_ahead => search::read_ahead;
    "uniform": Access(it), if access::is_uniform => access::uniform;
    "uniform-if-any": Access(it), if access::is_guarded_uniform => access::uniform_if_any;
    "splice-stored": Access(it), if forward::is_near => forward::splice_stored;
    "wide": Access(it), if access::is_wide => access::wide;
    "store-last-lane": Access(it), if overwritten::applies => overwritten::store_last_lane;
    "repeat-elements": Access(it), if repeated_load::applies => repeated_load::expand;
    "interleave": Interleave(it), if interleave::applies => interleave::expand;
    "load-rows": it, if load_rows::applies => load_rows::expand;
    "store-rows": Interleave(it), if store_rows::applies => store_rows::expand;
    "transpose": Access(it), if transpose::applies => transpose::expand, after Tiles;
    "shuffle-runs": it, if shuffle_runs::applies => shuffle_runs::expand;
    "shuffle-table": Access(it), if look_up::applies => look_up::by_shuffles;
    "test-bitmap": Access(it), if look_up::is_set => look_up::by_bitmap;
    MASKED: it, if masked::has_intrinsic => masked::by_intrinsic;
    "test-mask": it, if masked::can_test => masked::tested;
    "divert-idle-lanes": it, if masked::can_divert => masked::diverted;
    "lane-by-lane": it, if replicate_region::is_unmasked => replicate_region::expand, after AddressLanes;
    "masked-interleave": it, if interleave::can_mask => interleave::masked;
    "gather-scatter": it, if access::can_gather => access::gather_scatter;
    REPLICATE_REGION: it, if replicate_region::is_masked => replicate_region::expand, after AddressLanes;
    "blend-stored": Forward(it), if always => forward::blend_stored;
    "store-once": FinalStore(it), if always => access::store_once;

    "count-mask": Counter(it), if always => counter::expand;
    "compress-in-memory": Compress(it) | Expand(it), if always => compress::in_memory;
    "compress-in-register": Compress(it), if compress::has_instruction => compress::in_register;
    "compress-and-spill": Compress(it), if compress::can_spill => compress::spilling, after LookBack;
    "compress-by-table": Compress(it) | Expand(it), if compress::has_table => compress::by_table;

    "lockstep": it, if inner_loop::applies => inner_loop::expand;

    "test-exit": Search(it), if always => search::test_exit;

    "pack-bits": Reduction(it), if packed_bits::applies => packed_bits::expand;
    "sum-by-distances": Reduction(it), if byte_sums::has_distances => byte_sums::distances;
    "dot-bytes": Reduction(it), if byte_sums::has_dot => byte_sums::dot;
    "sum-differences": Reduction(it), if narrow_sum::is_of_differences => narrow_sum::absolute_differences;
    "narrow-counters": Reduction(it), if narrow_sum::is_count => narrow_sum::narrow_counters;
    "sum-bytes": Reduction(it), if narrow_sum::is_of_bytes => narrow_sum::bytes;
    "sum-pairs": Reduction(it), if narrow_sum::is_of_products => narrow_sum::paired_products;
    "sum-split-bytes": Reduction(it), if byte_sums::can_split => byte_sums::split;
    "reduce-after-loop": Reduction(it), if always => reduction::after_loop;
    REDUCE_IN_LOOP: Reduction(it), if always => reduction::in_loop;
    "weigh-lanes": SumOfSums(it), if sum_of_sums::can_weigh => sum_of_sums::weighted;
    "scan-inner-sum": SumOfSums(it), if always => sum_of_sums::scanned;

    "scan-by-halves": Scan(it), if scan::has_halves => scan::by_halves;
    "scan-by-doubling": Scan(it), if always => scan::by_doubling;

    "any-of": FindLast(it), if keep_last::offers_an_invariant => keep_last::any_of;
    "find-last": FindLast(it), if keep_last::offers_a_variable => keep_last::find_last;
    "find-last-iteration": FindLast(it), if keep_last::offers_a_formula => keep_last::find_last_iteration;
    "fill-by-table": KeepLast(it), if keep_last::has_table => keep_last::fill_by_table;
    "fill-by-doubling": KeepLast(it), if always => keep_last::fill_by_doubling;

    "jump-ahead": Linear(it), if linear::can_jump => linear::jump_ahead;
    "horner": Linear(it), if linear::is_hash => linear::horner;
    "segmented-sum": Linear(it), if linear::only_resets => linear::segmented_sum;
    "linear-scan": Linear(it), if always => linear::scan;
    "compose-maps": Composed(it), if always => composed::by_doubling;
    "compose-by-halves": Composed(it), if composed::has_halves => composed::by_halves;

    "stamp-lanes": Extremum(it), if always => extremum::expand;
    "stamp-vectors": Extremum(it), if extremum::can_read_again => extremum::by_vectors;

    "reduce-in-order": Ordered(it), if serial::is_one_addition => serial::in_order;
    "serial": Ordered(it) | Serial(it), if always => serial::lane_by_lane;
}

fn always<R>(_: &R, _: &Site<'_>) -> bool {
    true
}
