//! Cycles that keep the last value that was offered: `x = c ? v : x`.
//!
//! If only the last value is used, the loop remembers the last vector with an offer. If every value is, that is the
//! scan of "the later offer wins".

use itertools::Itertools;
use lanefold_analysis::{Cycle, Operand};
use lanefold_ir::{Access, BinaryOp, CastOp, Constant, IntPredicate, Op, Type};
use lanefold_target::Features;
use rustc_hash::FxHashMap;

use super::carriers::Carrier;
use super::stage::Stage;
use crate::{PhiKind, RecipeId, RecipeKind, Role};

/// The 32-bit lanes that one permutation from a table moves.
const WORDS: u32 = 8;

impl<'a> Stage<'a, '_> {
    pub(super) fn keep_last(&mut self, cycle: &'a Cycle) {
        let (offers, value, is_invariant) = self.offers(cycle);
        let (node, vf) = (cycle.phi(), self.vf);
        // A poison offer is forgotten at the next good one, so it must not spread to other lanes.
        let offers = self.emit().freeze(offers);
        let offers = self.emit().spread(offers, vf);
        let lane = Type::int(self.body[node].ty.int_bits().unwrap_or(self.traits.widest_bits).max(8));
        if cycle.is_observed {
            let value = self.emit().spread(value, vf);
            let (ty, has_permute) = (self.body[node].ty, self.target.has(Features::PERMUTE));
            let fills_register = self.module.store_size(ty.vector(vf)) == Some(4 * u64::from(WORDS));
            let has_words =
                matches!(ty, Type::I32 | Type::F32 | Type::I64 | Type::F64) && self.module.is_little_endian();
            let has_table = has_words && fills_register && has_permute;
            return if has_table {
                self.fill_by_table(cycle, offers, value)
            } else {
                self.fill(cycle, offers, value, lane)
            };
        }
        let offers = self.header_mask.map_or(offers, |mask| self.emit().both(mask, offers));
        if is_invariant {
            let ty = Type::int(self.traits.narrowest_bits).vector(vf);
            let none = self.emit().number(ty, 0);
            let phi = self.phi(PhiKind::Reduction, true, none, ty);
            let emit = &mut self.emit_as(Role::FindLast);
            let hits = emit.cast(CastOp::SExt, offers, ty);
            let next = emit.binary(BinaryOp::Or, phi, hits);
            self.set_backedge(phi, next);
            return self.carriers.push(Carrier::AnyOf { node, phi, value });
        }
        let (hits, start) = (self.mask_bits(offers), self.start(node));
        let (one, start) = (self.emit().number(Type::int(vf), 1), self.before().spread(start, vf));
        let (bits, data) = (
            self.phi(PhiKind::Reduction, false, one, Type::int(vf)),
            self.named_phi(PhiKind::Reduction, false, start, node),
        );
        let any = self.emit_as(Role::FindLast).icmp_with(IntPredicate::Ne, hits, 0);
        for (phi, new) in [(bits, hits), (data, value)] {
            let next = self.emit_as(Role::FindLast).select(any, new, phi);
            self.set_backedge(phi, next);
        }
        self.carriers.push(Carrier::FindLast { node, bits, data });
    }

    /// The scan of `(offers, value)` under "the later offer wins". Offers travel as all-ones lanes of type `lane`.
    fn fill(&mut self, cycle: &'a Cycle, offers: RecipeId, mut value: RecipeId, lane: Type) {
        let (start, vf) = (self.start(cycle.phi()), self.vf);
        // Every iteration before the first offers the start.
        let (history, always) = (self.before().spread(start, vf), self.emit().number(lane.vector(vf), -1));
        let mut offers = self.emit().cast(CastOp::SExt, offers, lane);
        let prefer = |stage: &mut Self, offers, value, earlier| {
            let emit = &mut stage.emit_as(Role::Scan);
            let is_offered = emit.icmp_with(IntPredicate::Slt, offers, 0);
            emit.select(is_offered, value, earlier)
        };
        for distance in self.doublings() {
            let (earlier, earlier_offers) =
                (self.delayed(value, distance, history), self.delayed(offers, distance, always));
            value = prefer(self, offers, value, earlier);
            offers = self.emit_as(Role::Scan).binary(BinaryOp::Or, offers, earlier_offers);
        }
        self.finish_scan(cycle, history, None, |stage, previous| prefer(stage, offers, value, previous));
    }

    /// The same for a register of words: a table gives, for each word, that of the last lane up to it that has an
    /// offer, or -1.
    fn fill_by_table(&mut self, cycle: &'a Cycle, offers: RecipeId, value: RecipeId) {
        let (start, vf, ty) = (self.start(cycle.phi()), self.vf, self.plan[value].ty);
        let (split, words) = (WORDS / vf, Type::I32.vector(WORDS));
        let latest = move |bits: u32, word: u32| {
            let lane = (bits & ((2 << (word / split)) - 1)).checked_ilog2();
            lane.map_or(u32::MAX, |lane| lane * split + word % split).to_le_bytes()
        };
        // The last lane's entry gives what the next vector inherits. LLVM takes a broadcast pair apart, so that is spelled out.
        let tail = (WORDS - split..WORDS).cycle().take(if split == 1 { 0 } else { WORDS as usize });
        let row = (0..WORDS).chain(tail).collect_vec();
        let table =
            (0..1 << vf).flat_map(|bits| row.iter().map(move |&word| latest(bits, word))).collect_vec();
        let (row_bytes, indices) = (4 * row.len() as i128, Type::int(32 * split));
        let (last, last_type) =
            if split == 1 { (row_bytes - 4, indices) } else { (row_bytes / 2, indices.vector(vf)) };
        let table = self.plan.constant(Constant::Table(table.as_flattened().into()), Type::PTR);
        let (bits, history) = (self.mask_bits(offers), self.before().spread(start, vf));
        let earlier = self.phi(PhiKind::Scan, false, history, ty);
        let emit = &mut self.emit_as(Role::Scan);
        let (row, last) = (emit.resize(bits, Type::I32, false), emit.number(Type::I32, last));
        let row = emit.binary_by(BinaryOp::Mul, row, row_bytes);
        let row = emit.advance(table, row);
        let last = emit.advance(row, last);
        let source = if split == 1 { value } else { emit.reinterpret(value, words) };
        let [results, next] = [(row, indices.vector(vf)), (last, last_type)].map(|(address, loaded)| {
            let lanes = emit.op(Op::Load(Access::aligned(4)), loaded, &[address]);
            let lanes = emit.spread(lanes, vf);
            let (picks, is_none) =
                (emit.reinterpret(lanes, words), emit.icmp_with(IntPredicate::Slt, lanes, 0));
            let offered = emit.emit(RecipeKind::Permute, emit.ty(source), &[source, picks]);
            let offered = emit.reinterpret(offered, ty);
            emit.select(is_none, earlier, offered)
        });
        self.set_backedge(earlier, next);
        self.finish_scan(cycle, history, None, |_, _| results);
    }

    /// The mask of the iterations that offer a value, that value, and whether it is invariant.
    fn offers(&mut self, cycle: &Cycle) -> (RecipeId, RecipeId, bool) {
        let (never, always) = (self.emit().number(Type::I1, 0), self.emit().number(Type::I1, 1));
        let mut known = FxHashMap::from_iter([(Operand::Node(cycle.phi()), (never, None))]);
        for link in cycle.links() {
            let &[condition, if_true, if_false] = &self.body[link].operands[..] else { continue };
            let [(a_offers, a), (b_offers, b)] = [if_true, if_false].map(|arm| {
                known
                    .get(&arm)
                    .copied()
                    .unwrap_or_else(|| (always, Some((self.value(arm), self.body.is_invariant(arm)))))
            });
            let condition = self.value(condition);
            let value = match (a, b) {
                (Some(a), Some(b)) if a != b => Some((self.emit().select(condition, a.0, b.0), false)),
                _ => a.or(b),
            };
            known.insert(Operand::Node(link), (self.emit().select(condition, a_offers, b_offers), value));
        }
        let (offers, value) = known[&Operand::Node(cycle.result)];
        let (value, is_invariant) = value.unwrap_or((self.start(cycle.phi()), true));
        (offers, value, is_invariant)
    }
}
