//! The bundles of a stretch. A bundle is one instruction of a loop to be: it has a like instruction for each lane.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use itertools::Itertools;
use lanefold_ir::{Flags, Function, Inst, Op, Type, Value};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::likeness::Lane;
use super::stretch::Stretch;

/// The arithmetic instructions that connected bundles must stand for, and how many more for each value that is moved into
/// a lane or out of one.
const MIN_WORK: usize = 12;
const WORK_PER_MOVE: usize = 3;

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
    /// A bundle of phis has no operand. Another, with no member, takes their backedge values and names it here.
    pub(super) hands_on: Option<BundleId>,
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
    pub(super) saving: isize,
    pub(super) sums: Vec<Sum>,
    /// The bundle and the lane of each member.
    homes: FxHashMap<Inst, (BundleId, usize)>,
    /// The bundle that gives these values, lane by lane.
    giving: FxHashMap<Vec<Lane>, BundleId>,
    /// The members whose values scalar code needs.
    pub(super) extracted: FxHashSet<Inst>,
}

impl Bundles {
    pub(super) fn add(&mut self, bundle: Bundle, gives: Option<Vec<Lane>>) -> BundleId {
        let id = self.all.next_key();
        self.homes
            .extend(bundle.members.iter().zip(0..).filter_map(|(&inst, lane)| Some((inst?, (id, lane)))));
        self.giving.extend(gives.map(|lanes| (lanes, id)));
        self.all.push(bundle)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (BundleId, &Bundle)> + '_ {
        self.kept.iter().map(|&id| (id, &self.all[id]))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty()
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
    pub(super) fn keep_what_pays(&mut self, function: &Function, stretch: &Stretch) {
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
        self.kept = self.all.keys().collect();
        self.extracted = self.find_extracted(function, stretch);
        for (id, bundle) in &self.all {
            if !matches!(bundle.op, Op::Load(_) | Op::Store(_) | Op::Cast(_) | Op::Phi) {
                work[id] += bundle.insts().count();
            }
            moves[id] += bundle.insts().filter(|inst| self.extracted.contains(inst)).count();
            connected.union(id.index(), bundle.hands_on.unwrap_or(id).index());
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
        for &user in stretch.phis.iter().chain(&stretch.insts) {
            if stretch.is_used_elsewhere(user) {
                needed.push(user.into());
            }
            match stretch.place(user) {
                _ if summed.contains(&user) => {}
                _ if !self.homes.contains_key(&user) => needed.extend(&function[user].operands),
                Some(place) => needed.extend(place.terms.iter().map(|&(term, _)| term)),
                None => {}
            }
        }
        for (_, bundle) in self.iter() {
            let uniform = bundle.operands.iter().filter(|operand| operand.iter().all_equal());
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
