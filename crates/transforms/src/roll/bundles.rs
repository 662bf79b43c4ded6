//! Finds the bundles of a stretch. A bundle is one instruction of a loop to be: it has a like instruction for each lane.
//!
//! Bundles grow from seeds towards their operands. Operands that are not alike lane by lane go into a pool, whose classes
//! are the seeds of the next round. In a transform of rows and then columns, the pool is the block between the two passes.

use std::cmp::Reverse;
use std::collections::VecDeque;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use itertools::Itertools;
use lanefold_analysis::MAX_LISTED;
use lanefold_ir::{BinaryOp, Flags, Function, Inst, Op, Type, Value};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::likeness::{Lane, Shapes, Spelling};
use super::stretch::{Stretch, accessed_type, lane_bytes};

/// The fewest lanes that are worth a vector, and the most that one takes.
const MIN_LANES: usize = 3;
const MAX_LANES: usize = 64;
/// The fewest terms in a sum, which also has its lanes to add up.
const MIN_TERMS: usize = 8;
/// The arithmetic instructions that connected bundles must stand for, and how many more for each value that is moved into
/// a lane or out of one.
const MIN_WORK: usize = 12;
const WORK_PER_MOVE: usize = 3;
/// The instructions below a value that are searched for one with a lane.
const REACH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct BundleId(u32);
entity_impl!(BundleId, "bundle");

#[derive(Debug)]
pub(super) struct Bundle {
    pub(super) op: Op,
    /// The type that it gives, or stores.
    pub(super) ty: Type,
    pub(super) flags: Flags,
    /// The instruction that it stands for in each lane. A lane in which it changes nothing has none.
    pub(super) members: Vec<Option<Inst>>,
    /// Each operand, lane by lane.
    pub(super) operands: Vec<Vec<Lane>>,
}

impl Bundle {
    pub(super) fn lanes(&self) -> usize {
        self.members.len()
    }

    pub(super) fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.members.iter().flatten().copied()
    }
}

/// A tree of integer additions, some of whose terms are the lanes of bundles.
#[derive(Debug)]
pub(super) struct Sum {
    /// The root first.
    pub(super) additions: Vec<Inst>,
    pub(super) bundles: Vec<BundleId>,
    pub(super) other_terms: Vec<Value>,
}

#[derive(Debug, Default)]
pub(super) struct Bundles {
    all: PrimaryMap<BundleId, Bundle>,
    /// Those that are worth rolling.
    kept: Vec<BundleId>,
    /// About how many fewer instructions they take than scalar code.
    saving: isize,
    pub(super) sums: Vec<Sum>,
    /// The bundle and the lane of each member.
    homes: FxHashMap<Inst, (BundleId, usize)>,
    /// The bundle that gives these values, lane by lane.
    giving: FxHashMap<Vec<Lane>, BundleId>,
    /// The members whose values scalar code needs.
    pub(super) extracted: FxHashSet<Inst>,
}

impl Bundles {
    /// Each way to bundle the stretch that is worth rolling, the most promising first.
    pub(super) fn find(function: &Function, stretch: &Stretch) -> Vec<Bundles> {
        let stores = adjacent_stores(function, stretch);
        let is_addition = |&&inst: &&Inst| function[inst].op == Op::Binary(BinaryOp::Add);
        if stores.is_empty() && stretch.insts.iter().filter(is_addition).count() + 1 < MIN_TERMS {
            return Vec::new();
        }
        let shapes = &Shapes::new(function, stretch);
        let mut ways = Vec::new();
        for sorting in [Sorting::ByShape, Sorting::AsUnrolled(4), Sorting::AsUnrolled(8)] {
            let (found, pool, summed) = Default::default();
            let mut search =
                Search { function, stretch, shapes, sorting, found, pool, summed, largest_pool: 0 };
            for seed in &stores {
                search.grow(seed);
            }
            search.drain_pool();
            search.find_sums();
            search.drain_pool();
            let Search { mut found, largest_pool, .. } = search;
            found.keep_what_pays(function, stretch);
            if !found.kept.is_empty() {
                ways.push(found);
            }
            if largest_pool < 4 {
                break;
            }
        }
        ways.sort_by_key(|way| Reverse(way.saving));
        ways
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (BundleId, &Bundle)> + '_ {
        self.kept.iter().map(|&id| (id, &self.all[id]))
    }

    pub(super) fn home(&self, value: Value) -> Option<(BundleId, usize)> {
        self.homes.get(&value.inst()?).copied()
    }

    pub(super) fn giving(&self, lanes: &[Lane]) -> Option<BundleId> {
        self.giving.get(lanes).copied()
    }

    /// The bundles that an operand's lanes come from.
    pub(super) fn sources(&self, lanes: &[Lane]) -> Vec<BundleId> {
        match self.giving(lanes) {
            Some(bundle) => vec![bundle],
            None => lanes.iter().filter_map(|lane| Some(self.home(lane.value()?)?.0)).collect(),
        }
    }

    /// Drops each set of connected bundles that does too little work for the values that it moves.
    fn keep_what_pays(&mut self, function: &Function, stretch: &Stretch) {
        if self.all.is_empty() {
            return;
        }
        let mut connected = UnionFind::new(self.all.len());
        let mut work = SecondaryMap::<BundleId, usize>::new();
        let mut moves = SecondaryMap::<BundleId, usize>::new();
        let mut shuffles = SecondaryMap::<BundleId, usize>::new();
        for sum in &self.sums {
            for &id in &sum.bundles {
                connected.union(id.index(), sum.bundles[0].index());
                work[id] += self.all[id].lanes();
            }
        }
        self.extracted = self.find_extracted(function, stretch);
        for (id, bundle) in &self.all {
            if !matches!(bundle.op, Op::Load(_) | Op::Store(_) | Op::Cast(_)) {
                work[id] += bundle.insts().count();
            }
            moves[id] += bundle.insts().filter(|inst| self.extracted.contains(inst)).count();
            for operand in &bundle.operands {
                for source in self.sources(operand) {
                    connected.union(id.index(), source.index());
                }
                if self.giving(operand).is_none() && !operand.iter().all_equal() {
                    shuffles[id] += self.sources(operand).into_iter().unique().count();
                    let values = operand.iter().filter_map(Lane::value);
                    moves[id] += values.filter(|&value| self.home(value).is_none()).count();
                }
            }
        }
        let sets = self.all.keys().into_group_map_by(|id| connected.find(id.index()));
        let pays = |set: &Vec<BundleId>| {
            let total = |counts: &SecondaryMap<_, usize>| set.iter().map(|&id| counts[id]).sum::<usize>();
            total(&work) >= MIN_WORK + WORK_PER_MOVE * total(&moves)
        };
        self.kept = sets.into_values().filter(pays).flatten().sorted().collect();
        for &id in &self.kept {
            self.saving += self.all[id].insts().count() as isize - (1 + moves[id] + shuffles[id]) as isize;
        }
        let is_kept = |id: &BundleId| self.kept.binary_search(id).is_ok();
        self.homes.retain(|_, (id, _)| is_kept(id));
        self.giving.retain(|_, id| is_kept(id));
        self.sums.retain(|sum| is_kept(&sum.bundles[0]));
        if !self.kept.is_empty() {
            self.extracted = self.find_extracted(function, stretch);
        }
    }

    fn find_extracted(&self, function: &Function, stretch: &Stretch) -> FxHashSet<Inst> {
        let summed: FxHashSet<_> = self.sums.iter().flat_map(|sum| &sum.additions).collect();
        let mut needed = Vec::new();
        for user in function.all_insts().filter(|user| !summed.contains(user)) {
            let Some(&(id, _)) = self.homes.get(&user) else {
                needed.extend(&function[user].operands);
                continue;
            };
            needed.extend(stretch.place(user).into_iter().flat_map(|place| &place.terms).map(|term| term.0));
            let uniform = self.all[id].operands.iter().filter(|operand| operand.iter().all_equal());
            needed.extend(uniform.filter_map(|operand| operand[0].value()));
        }
        needed.extend(self.sums.iter().flat_map(|sum| &sum.other_terms));
        needed.into_iter().filter_map(Value::inst).filter(|inst| self.homes.contains_key(inst)).collect()
    }
}

impl std::ops::Index<BundleId> for Bundles {
    type Output = Bundle;
    fn index(&self, id: BundleId) -> &Bundle {
        &self.all[id]
    }
}

/// The stores that fill runs of adjacent elements. Runs of one length in one array are one seed, as the rows of a block are.
fn adjacent_stores(function: &Function, stretch: &Stretch) -> Vec<Vec<Inst>> {
    let stores = stretch.insts.iter().copied().filter(|&inst| matches!(function[inst].op, Op::Store(_)));
    let place = |inst: Inst| stretch.place(inst).expect("a store has a place");
    let mut seeds = Vec::new();
    for array in in_classes(stores, |&store| (place(store).base, accessed_type(function, store))) {
        let Some(size) = lane_bytes(accessed_type(function, array[0])) else { continue };
        let mut runs = Vec::new();
        for mut row in in_classes(array, |&store| &place(store).terms) {
            row.sort_by_key(|&store| place(store).offset);
            let are_adjacent =
                |&a: &Inst, &b: &Inst| place(b).offset.wrapping_sub(place(a).offset) == size.into();
            runs.extend(row.chunk_by(are_adjacent).filter(|run| run.len() > 1).map(<[_]>::to_vec));
        }
        for block in in_classes(runs, Vec::len) {
            seeds.extend(
                block.concat().chunks(MAX_LANES).filter(|it| it.len() >= MIN_LANES).map(<[_]>::to_vec),
            );
        }
    }
    seeds
}

/// Groups items by a key. Classes and their members keep the order in which they come.
fn in_classes<T, K: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut positions = FxHashMap::default();
    let mut classes = Vec::new();
    for item in items {
        let at = *positions.entry(key(&item)).or_insert(classes.len());
        if at == classes.len() {
            classes.push(Vec::new());
        }
        classes[at].push(item);
    }
    classes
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
        (!self.found.homes.contains_key(&inst) && !self.summed.contains(&inst)).then_some(inst)
    }

    /// Bundles these instructions, and then their operands for as long as those are alike.
    fn grow(&mut self, seed: &[Inst]) -> Option<BundleId> {
        let first = self.bundle(seed.iter().map(|&inst| Lane::Value(inst.into())).collect())?;
        let mut pending = VecDeque::from([first]);
        while let Some(id) = pending.pop_front() {
            for operand in self.found.all[id].operands.clone() {
                if operand.iter().all_equal() || self.found.giving(&operand).is_some() {
                    continue;
                }
                match self.bundle(operand.clone()) {
                    Some(next) => pending.push_back(next),
                    None => self
                        .pool
                        .extend(operand.iter().filter_map(|lane| self.stretch.holding(lane.value()?))),
                }
            }
        }
        Some(first)
    }

    /// Makes a bundle that gives these values, if they are alike and have none yet.
    fn bundle(&mut self, lanes: Vec<Lane>) -> Option<BundleId> {
        let function = self.function;
        if !lanes.iter().all_unique() {
            return None;
        }
        let spelled =
            |lane| self.free(lane).and_then(|inst| Some((Some(inst), Spelling::of(function, inst)?)));
        let mut own = lanes.iter().map(spelled).collect_vec();
        self.pad(&lanes, &mut own);
        let (members, mut spellings): (Vec<_>, Vec<_>) = own.into_iter().collect::<Option<_>>()?;
        if !spellings.iter().map(|it| it.kind(function)).all_equal() || !self.are_in_one_array(&members) {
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
        let id = self.found.all.next_key();
        self.found
            .homes
            .extend(members.iter().zip(0..).filter_map(|(&inst, lane)| Some((inst?, (id, lane)))));
        self.found.giving.insert(lanes, id);
        Some(self.found.all.push(Bundle { op, ty, flags, members, operands: operands.collect() }))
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

    /// Whether the operands of one lane are more like the first lane's when they change places.
    fn is_better_swapped(&self, first: &Spelling, other: &Spelling, lane: usize) -> bool {
        let home = |it: &Lane| self.found.home(it.value()?);
        let score = |a: &Lane, b: &Lane| {
            let shares_a_bundle = home(a).zip(home(b)).is_some_and(|(a, b)| a == (b.0, 0) && b.1 == lane);
            usize::from(a == b || shares_a_bundle) * 64 + self.shapes.similarity(a, b)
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
        let function = self.function;
        let is_addition = |inst: Inst| {
            let data = &function[inst];
            let is_disjoint = data.op == Op::Binary(BinaryOp::Or) && data.flags.contains(Flags::DISJOINT);
            (data.op == Op::Binary(BinaryOp::Add) || is_disjoint) && lane_bytes(data.ty).is_some()
        };
        let mut uses = None;
        let mut seen = FxHashSet::default();
        for &root in self.stretch.insts.iter().rev() {
            if !is_addition(root) || self.free(&Lane::Value(root.into())).is_none() || seen.contains(&root) {
                continue;
            }
            let uses = uses.get_or_insert_with(|| crate::dead::UseCounts::new(function));
            let mut additions = vec![root];
            let mut terms = Vec::new();
            let mut pending = function[root].operands.to_vec();
            while let Some(value) = pending.pop() {
                match self.free(&Lane::Value(value)).filter(|&inst| is_addition(inst) && uses.of(inst) == 1) {
                    Some(inst) => {
                        additions.push(inst);
                        pending.extend(&function[inst].operands);
                    }
                    None => terms.push(value),
                }
            }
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
