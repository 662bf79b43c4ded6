//! Finds bundles. They grow from [seeds](super::seeds) towards their operands. Operands that are not alike lane by lane go
//! into a pool, whose classes are the seeds of the next round. In a transform of rows and then columns, the pool is the
//! block between the two passes.

use std::cmp::Reverse;
use std::collections::VecDeque;

use itertools::Itertools;
use lanefold_analysis::MAX_LISTED;
use lanefold_ir::{Flags, Function, Inst, Op, Value};
use rustc_hash::FxHashSet;

use super::bundles::{Bundle, BundleId, Bundles, Sum};
use super::likeness::{Lane, Shapes, Spelling, in_classes};
use super::seeds::{self, MAX_LANES, MIN_LANES, MIN_TERMS};
use super::stretch::{Stretch, lane_bytes};
use crate::editor::incoming;

/// The instructions below a value that are searched for one with a lane.
const REACH: usize = 32;

/// Each way to bundle a stretch that is worth rolling, the most promising first.
pub(super) fn find(function: &Function, stretch: &Stretch, interleaving: Interleaving) -> Vec<Bundles> {
    let stores = seeds::adjacent_stores(function, stretch);
    let results = seeds::results(function, stretch);
    if stores.is_empty() && results.len() < MIN_LANES && !seeds::may_have_a_sum(function, stretch) {
        return Vec::new();
    }
    let shapes = &Shapes::new(function, stretch);
    let mut ways = Vec::new();
    for sorting in [Sorting::ByShape, Sorting::AsUnrolled(4), Sorting::AsUnrolled(8)] {
        let (found, pool, summed) = Default::default();
        let mut search =
            Search { function, stretch, shapes, sorting, interleaving, found, pool, summed, largest_pool: 0 };
        for seed in &stores {
            search.grow(seed);
        }
        search.drain_pool();
        search.find_sums();
        search.drain_pool();
        search.pool.clone_from(&results);
        search.drain_pool();
        let Search { mut found, largest_pool, .. } = search;
        found.keep_what_pays(function, stretch);
        if !found.is_empty() {
            ways.push(found);
        }
        if largest_pool < 4 {
            break;
        }
    }
    ways.sort_by_key(|way| Reverse(way.saving));
    ways
}

/// Whether a bundle of accesses may have an access of another array between its members, one of the two being a store.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interleaving {
    /// It may. If the two can overlap, the other must then be in a bundle of the same loop.
    Allowed,
    Forbidden,
}

/// How the pool is sorted into seeds.
#[derive(Clone, Copy)]
enum Sorting {
    ByShape,
    /// As a loop of so many iterations leaves its values: those of one iteration after those of the one before. It finds the
    /// lanes where shapes cannot tell two statements apart, or tell two iterations of one statement apart.
    AsUnrolled(usize),
}

struct Search<'a> {
    function: &'a Function,
    stretch: &'a Stretch,
    shapes: &'a Shapes,
    sorting: Sorting,
    interleaving: Interleaving,
    found: Bundles,
    /// The operands that no bundle gives yet.
    pool: Vec<Inst>,
    largest_pool: usize,
    /// The additions of the sums.
    summed: FxHashSet<Inst>,
}

impl Search<'_> {
    /// The instruction behind a lane, if it may still join a bundle.
    fn free(&self, lane: &Lane) -> Option<Inst> {
        let inst = self.stretch.holding(lane.value()?)?;
        (self.found.home(inst.into()).is_none() && !self.summed.contains(&inst)).then_some(inst)
    }

    /// Bundles these instructions, and then their operands for as long as those are alike.
    fn grow(&mut self, seed: &[Inst]) -> Option<BundleId> {
        let first = self.bundle(seed.iter().map(|&inst| Lane::Value(inst.into())).collect())?;
        let mut pending = VecDeque::from([first]);
        while let Some(id) = pending.pop_front() {
            for operand in self.found[id].operands.clone() {
                if operand.iter().all_equal() || self.found.giving(&operand).is_some() {
                    continue;
                }
                match self.bundle(operand.clone()) {
                    Some(next) => pending.push_back(next),
                    None => self.set_aside(&operand),
                }
            }
        }
        Some(first)
    }

    /// Puts unlike operands in the pool. Phis among them are a window that slides, and are carried together.
    fn set_aside(&mut self, operand: &[Lane]) {
        self.pool.extend(operand.iter().filter_map(|lane| self.stretch.holding(lane.value()?)));
        let window = operand.iter().filter(|lane| self.free_phi(lane).is_some()).cloned().collect_vec();
        if window.len() >= MIN_LANES {
            self.bundle_phis(&window);
        }
    }

    /// Makes a bundle that gives these values, if they are alike and have none yet.
    fn bundle(&mut self, lanes: Vec<Lane>) -> Option<BundleId> {
        let function = self.function;
        if !lanes.iter().all_unique() {
            return None;
        }
        if let Some(hands_on) = self.bundle_phis(&lanes) {
            return Some(hands_on);
        }
        let spelled =
            |lane| self.free(lane).and_then(|inst| Some((Some(inst), Spelling::of(function, inst)?)));
        let mut own = lanes.iter().map(spelled).collect_vec();
        self.pad(&lanes, &mut own);
        let (members, mut spellings): (Vec<_>, Vec<_>) = own.into_iter().collect::<Option<_>>()?;
        if !spellings.iter().map(|it| it.kind(function)).all_equal() || !self.are_in_one_array(&members) {
            return None;
        }
        if self.interleaving == Interleaving::Forbidden && self.is_interleaved(&members) {
            return None;
        }
        let (first, others) = spellings.split_first_mut()?;
        for (other, lane) in others.iter_mut().zip(1..) {
            if first.commutes() && self.is_better_swapped(first, other, lane) {
                other.operands.swap(0, 1);
            }
        }
        let Spelling { op, ty, ref operands, .. } = spellings[0].clone();
        let operands =
            (0..operands.len()).map(|at| spellings.iter().map(|it| it.operands[at].clone()).collect());
        let flags = spellings.iter().fold(Flags::all(), |flags, it| flags & it.flags);
        Some(self.found.add(
            Bundle { op, ty, flags, members, operands: operands.collect(), hands_on: None },
            Some(lanes),
        ))
    }

    /// Bundles phis, if these values are such. Gives the bundle that hands on their backedge values.
    fn bundle_phis(&mut self, lanes: &[Lane]) -> Option<BundleId> {
        let function = self.function;
        let phis: Vec<_> = lanes.iter().map(|lane| self.free_phi(lane)).collect::<Option<_>>()?;
        let ty = phis.iter().map(|&phi| function[phi].ty).all_equal_value().ok()?;
        if lane_bytes(ty).is_none() || !phis.iter().all_unique() {
            return None;
        }
        let backedges =
            phis.iter().map(|&phi| Lane::of(function, incoming(function, phi, self.stretch.block))).collect();
        let blank = |members| Bundle {
            op: Op::Phi,
            ty,
            flags: Flags::empty(),
            members,
            operands: Vec::new(),
            hands_on: None,
        };
        let carried = self.found.add(blank(phis.iter().copied().map(Some).collect()), Some(lanes.to_vec()));
        let next =
            Bundle { operands: vec![backedges], hands_on: Some(carried), ..blank(vec![None; phis.len()]) };
        Some(self.found.add(next, None))
    }

    fn free_phi(&self, lane: &Lane) -> Option<Inst> {
        let phi = lane.value()?.inst().filter(|inst| self.stretch.phis.contains(inst))?;
        self.found.home(phi.into()).is_none().then_some(phi)
    }

    /// Gives an operation to the lanes that lack it, if it changes nothing there. That is any addition of a constant, which
    /// reassociation moves about, and whatever nearly all lanes do.
    fn pad(&self, lanes: &[Lane], own: &mut [Option<(Option<Inst>, Spelling)>]) {
        let function = self.function;
        let kinds = in_classes(own.iter().flatten().map(|(_, it)| it), |it| it.kind(function));
        let is_usual = |kind: &&Vec<&Spelling>| 4 * kind.len() >= 3 * lanes.len();
        let model = kinds.iter().find(|kind| kind[0].adds_a_constant()).or(kinds.iter().find(is_usual));
        let Some(model) = model.map(|kind| kind[0].clone()) else { return };
        for (own, lane) in own.iter_mut().zip(lanes) {
            if own.as_ref().is_none_or(|(_, it)| it.kind(function) != model.kind(function)) {
                *own = model.as_identity(lane, self.shapes.range(function, lane)).map(|it| (None, it));
            }
        }
    }

    /// For accesses, whether their addresses differ only by constants and by multiples of one value, such as a pitch.
    fn are_in_one_array(&self, members: &[Option<Inst>]) -> bool {
        let places = members.iter().filter_map(|&inst| self.stretch.place(inst?)).collect_vec();
        let terms = places.iter().flat_map(|place| &place.terms).map(|&(value, _)| value).unique();
        let varying = terms.filter(|&value| !places.iter().map(|place| place.factor_of(value)).all_equal());
        varying.count() <= 1 && places.iter().map(|place| place.base).all_equal()
    }

    fn is_interleaved(&self, members: &[Option<Inst>]) -> bool {
        let Search { function, stretch, .. } = *self;
        let Some((first, own)) = members[0].and_then(|first| Some((first, stretch.place(first)?))) else {
            return false;
        };
        let positions = members.iter().flatten().map(|&inst| stretch.position(inst));
        let (from, to) = positions.minmax().into_option().expect("a bundle of accesses has members");
        let is_store = |inst: Inst| matches!(function[inst].op, Op::Store(_));
        let mut between = stretch.insts[from..to].iter().filter(|&&other| is_store(first) || is_store(other));
        between.any(|&other| stretch.place(other).is_some_and(|place| !place.shares_row(own)))
    }

    /// Whether the operands of one lane are more like the first lane's when they change places.
    fn is_better_swapped(&self, first: &Spelling, other: &Spelling, lane: usize) -> bool {
        let home = |it: &Lane| self.found.home(it.value()?);
        let operands =
            |it: &Lane| it.value().and_then(|it| self.function.def(it)).map_or(&[][..], |it| &it.operands);
        let score = |a: &Lane, b: &Lane| {
            let shares_a_bundle = home(a).zip(home(b)).is_some_and(|(a, b)| a == (b.0, 0) && b.1 == lane);
            let shared = operands(a).iter().filter(|it| it.inst().is_some() && operands(b).contains(it));
            (usize::from(a == b || shares_a_bundle) * 4 + shared.count()) * 32 + self.shapes.similarity(a, b)
        };
        let ([a, b, ..], [c, d, ..]) = (&first.operands[..], &other.operands[..]) else { return false };
        // `x[0] + x[2]` is like `x[8] + x[10]`, and not like `x[10] + x[8]`.
        let order = |a, b| self.shapes.lowest_load(a).cmp(&self.shapes.lowest_load(b));
        let kept = (score(a, c) + score(b, d), order(a, b) == order(c, d));
        let swapped = (score(a, d) + score(b, c), order(a, b) == order(d, c));
        swapped > kept
    }

    fn drain_pool(&mut self) {
        while !self.pool.is_empty() {
            let mut pool = std::mem::take(&mut self.pool);
            pool.sort_by_key(|&inst| self.stretch.position(inst));
            pool.dedup();
            pool.retain(|&inst| self.free(&Lane::Value(inst.into())).is_some());
            self.largest_pool = self.largest_pool.max(pool.len());
            let classes = match self.sorting {
                Sorting::AsUnrolled(lanes) if pool.len().is_multiple_of(lanes) => {
                    let period = pool.len() / lanes;
                    (0..period).map(|first| pool[first..].iter().copied().step_by(period).collect()).collect()
                }
                _ => self.shapes.fine_classes(&pool),
            };
            for mut class in classes {
                self.order_lanes(&mut class);
                for seed in class.chunks(MAX_LANES).filter(|seed| seed.len() >= MIN_LANES) {
                    self.grow(seed);
                }
            }
        }
    }

    /// Gives each instruction the lane of the bundled values that it comes from, or else follows the order of memory.
    fn order_lanes(&self, class: &mut [Inst]) {
        let lanes = class.iter().map(|&inst| self.lane_below(inst)).collect_vec();
        if lanes.iter().all(Option::is_some) && lanes.iter().all_unique() {
            class.sort_by_cached_key(|&inst| self.lane_below(inst));
            return;
        }
        let offset = |&inst: &Inst| self.shapes.lowest_load(&Lane::Value(inst.into()));
        if class.iter().map(offset).all_unique() {
            class.sort_by_key(offset);
        }
    }

    /// The lane of the nearest bundled value that an instruction comes from.
    fn lane_below(&self, inst: Inst) -> Option<usize> {
        let mut pending = VecDeque::from([inst]);
        for _ in 0..REACH {
            let inst = pending.pop_front()?;
            if let Some((_, lane)) = self.found.home(inst.into()) {
                return Some(lane);
            }
            pending.extend(self.function[inst].operands.iter().filter_map(|&it| self.stretch.holding(it)));
        }
        None
    }

    fn find_sums(&mut self) {
        let mut seen = FxHashSet::default();
        for &root in self.stretch.insts.iter().rev() {
            let is_free = |inst: Inst| self.free(&Lane::Value(inst.into())).is_some();
            if seen.contains(&root) || !is_free(root) {
                continue;
            }
            let Some((additions, terms)) = seeds::sum(self.function, self.stretch, root, is_free) else {
                continue;
            };
            seen.extend(additions.iter().copied());
            if terms.len() >= MIN_TERMS {
                self.bundle_terms(additions, terms);
            }
        }
    }

    fn bundle_terms(&mut self, additions: Vec<Inst>, mut other_terms: Vec<Value>) {
        let mut free = other_terms.iter().filter_map(|&term| self.free(&Lane::Value(term))).collect_vec();
        free.sort_by_key(|&inst| self.stretch.position(inst));
        free.dedup();
        let mut bundles = Vec::new();
        for mut class in self.shapes.coarse_classes(&free) {
            self.order_lanes(&mut class);
            for seed in class.chunks(MAX_LISTED).filter(|seed| seed.len() >= MIN_TERMS) {
                let Some(id) = self.grow(seed) else { continue };
                bundles.push(id);
                for &term in seed {
                    let at = other_terms.iter().position(|&it| it == term.into()).expect("it is a term");
                    other_terms.remove(at);
                }
            }
        }
        if !bundles.is_empty() {
            self.summed.extend(&additions);
            self.found.sums.push(Sum { additions, bundles, other_terms });
        }
    }
}
