//! Loads and stores: wide, reversed, uniform, interleaved, gathered or replicated, whichever the address allows.

use itertools::Itertools;
use lanefold_analysis::{Address, Claim, DependenceKind, InterleaveGroup, MemoryAccess, NodeId, Speculation};
use lanefold_ir::{Access, Flags, Op, Type};
use lanefold_target::{Class, Features};

use super::invariants::Line;
use super::masked::Lanes;
use super::stage::Stage;
use crate::{PhiKind, RecipeId, RecipeKind, Role};

/// A store this many vectors back has reached the cache.
const STORE_QUEUE_VECTORS: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Uniform,
    Wide,
    Gathered,
    Replicated,
}

impl<'a> Stage<'a, '_> {
    pub(super) fn access(&mut self, id: NodeId) {
        let analysis = self.analysis;
        match analysis.exclusive_stores(id) {
            Some(group) if group.leader == id => return self.exclusive_stores(group),
            Some(group) if group.stores.contains(&id) => return,
            Some(group) => {
                self.single(id);
                return self.patch_load(id, group);
            }
            None => {}
        }
        match analysis.interleave_group(id) {
            Some(group) if group.leader != id => {}
            Some(group) if self.header_mask.is_none() && self.vf > 1 => self.interleaved(group),
            // The runtime checks count on the group's members running here.
            Some(group) => {
                group.members.iter().map(|&(node, _)| node).sorted().for_each(|node| self.single(node))
            }
            None => match analysis.access(id).and_then(|access| self.repeated_load(access)) {
                Some(loaded) => self.values[id] = Some(loaded),
                None => self.single(id),
            },
        }
    }

    pub(super) fn is_replicated(&self, access: &MemoryAccess) -> bool {
        !matches!(access.address, Address::Packed(_)) && self.way(access) == Way::Replicated
    }

    pub(super) fn is_masked(&self, access: &MemoryAccess) -> bool {
        self.header_mask.is_some()
            || self.body[access.node].guard.is_some() && access.speculation != Speculation::Readable
    }

    fn reads_ahead(&self, access: &MemoryAccess) -> bool {
        access.speculation == Speculation::WithinPage && self.vf > 1
    }

    fn way(&self, access: &MemoryAccess) -> Way {
        let (is_masked, target) = (self.is_masked(access), self.target);
        let may_mask = !self.options.replicates_predicated && target.has_masked(access.size * 8);
        let (feature, lane, scalar) = match access.is_store {
            true => (Features::SCATTER, Class::ScatterLane, Class::Store),
            false => (Features::GATHER, Class::GatherLane, Class::Load),
        };
        let by_hand = || target.timing(scalar) + target.timing(Class::Transfer) * 2.0;
        let is_quick = || target.throughput(target.timing(lane)) < target.throughput(by_hand()) * 0.6;
        let can_gather =
            target.has(feature) && access.is_regular && (4..=8).contains(&access.size) && self.vf > 2;
        if access.stride == Some(0) && !is_masked {
            Way::Uniform
        } else if self.reads_ahead(access)
            || access.is_consecutive()
                && (!is_masked || may_mask && access.size <= 8 || self.diverts_idle_lanes(access))
                && !self.per_lane.contains(access.node)
        {
            Way::Wide
        } else if can_gather && !access.is_consecutive() && if is_masked { may_mask } else { is_quick() } {
            Way::Gathered
        } else {
            Way::Replicated
        }
    }

    pub(super) fn single(&mut self, id: NodeId) {
        let Some(access) = self.analysis.access(id).filter(|access| !access.is_overwritten) else { return };
        let (node, vf, way) = (&self.body[id], self.vf, self.way(access));
        // A group runs all its members in one place, and each must keep its own aliasing metadata.
        self.origin = Some(node.inst);
        let mask = self.mask(node.guard.filter(|_| access.speculation != Speculation::Readable));
        let stored = node.operands.first().filter(|_| access.is_store).map(|&value| self.vector(value));
        let line = match &access.address {
            Address::Packed(packed) => return self.packed(access, packed, stored),
            Address::Affine(affine) => Some(self.line(affine)),
            _ => None,
        };
        let (ty, plain) = (node.ty.vector(vf), Access::aligned(access.align));
        let op = if access.is_store { Op::Store(plain) } else { Op::Load(plain) };
        let role = if access.is_stable { Role::StableLoad } else { Role::Instruction };
        self.values[id] = Some(match (way, line) {
            (Way::Wide, Some(line)) => {
                self.forwarded(access, line).unwrap_or_else(|| self.wide(access, line, mask, stored, role))
            }
            (Way::Uniform, Some(line)) => {
                let last = stored.map(|stored| self.emit().last_lane(stored));
                self.emit_as(Role::Instruction).op(
                    op,
                    node.ty,
                    &last.into_iter().chain([line.start]).collect_vec(),
                )
            }
            (Way::Gathered, _) => {
                let addresses = if let Some(line) = line { self.induction(line) } else { self.address(id) };
                let mask = mask.unwrap_or_else(|| self.emit().number(Type::I1.vector(vf), 1));
                let emit = &mut self.emit_as(role);
                let (addresses, idle) = (emit.spread(addresses, vf), emit.poison(access.ty.vector(vf)));
                match stored {
                    Some(stored) => emit.op(Op::Scatter(plain), ty, &[stored, addresses, mask]),
                    None => emit.op(Op::Gather(plain), ty, &[addresses, mask, idle]),
                }
            }
            _ => {
                let addresses = if let Some(line) = line { self.steps(line) } else { self.address(id) };
                let value = self.replicate(
                    node,
                    op,
                    Flags::empty(),
                    &stored.into_iter().chain([addresses]).collect_vec(),
                    mask,
                );
                self.plan[value].role = role;
                value
            }
        });
    }

    fn address(&mut self, id: NodeId) -> RecipeId {
        let operands = &self.body[id].operands;
        self.value(operands[operands.len() - 1])
    }

    /// The store of an invariant address's last value, after the loop.
    pub(super) fn store_once(&mut self, access: &MemoryAccess, value: RecipeId) {
        let Address::Affine(affine) = &access.address else { return };
        let (address, inst) = (self.line(affine).start, self.body[access.node].inst);
        let emit = &mut self.emit_as(Role::Instruction);
        emit.origin = Some(inst);
        emit.op(Op::Store(Access::aligned(access.align)), Type::Void, &[value, address]);
    }

    /// The lowest address that the lanes of an access touch, when lane 0 is at `iteration`.
    pub(super) fn lowest(&mut self, access: &MemoryAccess, line: Line, iteration: RecipeId) -> RecipeId {
        let back = access.stride.unwrap_or(0).min(0) * i128::from(self.vf - 1);
        let emit = &mut self.emit_as(Role::VectorPointer);
        let back = emit.number(emit.ty(line.step), back);
        let start = emit.advance(line.start, back);
        Line { start, ..line }.at(emit, iteration)
    }

    pub(super) fn in_memory_order(&mut self, access: &MemoryAccess, lanes: RecipeId) -> RecipeId {
        if access.stride < Some(0) { self.emit().reverse(lanes) } else { lanes }
    }

    fn wide(
        &mut self,
        access: &MemoryAccess,
        line: Line,
        mask: Option<RecipeId>,
        stored: Option<RecipeId>,
        role: Role,
    ) -> RecipeId {
        if self.reads_ahead(access) {
            return self.read_ahead(access, line, mask);
        }
        let (address, ty, aligned) =
            (self.lowest(access, line, self.iteration), access.ty.vector(self.vf), lane_alignment(access));
        let [mask, stored] =
            [mask, stored].map(|lanes| lanes.map(|lanes| self.in_memory_order(access, lanes)));
        let diverts = self.diverts_idle_lanes(access);
        let emit = &mut self.emit_as(role);
        let loaded = match (stored, mask) {
            (Some(stored), None) => return emit.op(Op::Store(aligned), Type::Void, &[stored, address]),
            (Some(stored), Some(mask)) => {
                return self.masked_store(Lanes { access, value: stored, address, mask });
            }
            (None, Some(mask)) if diverts => self.diverted_load(access, address, mask),
            (None, Some(mask)) => {
                let idle = emit.poison(ty);
                emit.op(Op::MaskedLoad(aligned), ty, &[address, mask, idle])
            }
            (None, None) => emit.op(Op::Load(aligned), ty, &[address]),
        };
        self.in_memory_order(access, loaded)
    }

    /// A load past an exit. Its page is readable only if some lane is active, so otherwise it reads a scratch slot.
    fn read_ahead(&mut self, access: &MemoryAccess, mut line: Line, mask: Option<RecipeId>) -> RecipeId {
        line.start = self.before().op(Op::HideAddress, Type::PTR, &[line.start]);
        let (mut address, ty) = (self.lowest(access, line, self.iteration), access.ty.vector(self.vf));
        let emit = &mut self.emit_as(Role::Search);
        if let Some(mask) = mask {
            let (mask, scratch) =
                (emit.freeze(mask), emit.emit(RecipeKind::Scratch(ty, access.size), Type::PTR, &[]));
            let any = emit.any(mask);
            address = emit.select(any, address, scratch);
        }
        let loaded = emit.op(Op::Load(lane_alignment(access).volatile()), ty, &[address]);
        let loaded = emit.freeze(loaded);
        self.in_memory_order(access, loaded)
    }

    /// A load of what a store wrote at most a vector ago, as a splice of the stored vectors. Through memory it would
    /// stall, and a load that cannot be served so is counted as a stall.
    fn forwarded(&mut self, load: &MemoryAccess, line: Line) -> Option<RecipeId> {
        let (analysis, vf) = (self.analysis, self.vf);
        let edges = analysis
            .graph()
            .incoming(load.node)
            .filter(|edge| edge.kind == DependenceKind::Memory && !load.is_store);
        let edges = edges.collect_vec();
        let is_plain = |access: &MemoryAccess| {
            !self.is_masked(access) && access.is_consecutive() && access.ty == load.ty
        };
        let is_in_step = |store: &MemoryAccess| (store.offset - load.offset) % i128::from(load.size) == 0;
        let is_alone = analysis.iterations().searches.is_empty()
            && !analysis.assumptions().iter().any(|assumed| matches!(assumed.claim(), Claim::Apart(..)));
        let source = edges
            .iter()
            .exactly_one()
            .ok()
            .filter(|edge| (1..=vf.into()).contains(&edge.distance) && is_alone && is_plain(load));
        let Some(edge) = source.filter(|edge| {
            analysis.access(edge.from).is_some_and(|store| is_plain(store) && is_in_step(store))
        }) else {
            let stalls = |distance: u64| {
                !distance.is_multiple_of(vf.into()) && distance < STORE_QUEUE_VECTORS * u64::from(vf)
            };
            let limit = analysis.max_width();
            self.round_trip =
                self.round_trip.or(edges.iter().any(|edge| edge.distance == limit.into()).then_some(limit));
            self.stalls += u32::from(edges.iter().any(|edge| stalls(edge.distance)));
            return None;
        };
        let (distance, stored, ty) =
            (edge.distance as u32, self.body[edge.from].operands[0], load.ty.vector(vf));
        (self.block, self.iteration) = (self.preheader, self.first);
        let first = self.wide(load, line, None, None, Role::Emit);
        let history = self.emit().shuffle(first, None, (0..vf).map(|lane| (lane + distance) % vf));
        (self.block, self.iteration) = (self.region, self.counter);
        let phi = self.phi(PhiKind::Recurrence, false, history, ty);
        self.delays.push((phi, stored));
        let current = if distance < vf { self.vector(stored) } else { phi };
        Some(self.emit().emit(RecipeKind::Splice(distance), ty, &[phi, current]))
    }

    fn interleaved(&mut self, group: &InterleaveGroup) {
        let Some(first) = self.analysis.access(group.members[0].0) else { return };
        let Address::Affine(affine) = &first.address else { return };
        let (line, vf, factor) = (self.line(affine), self.vf, group.factor);
        let (address, aligned) = (self.lowest(first, line, self.iteration), lane_alignment(first));
        // The back end knows the shuffles of records that ascend, and would take any other apart lane by lane.
        let in_order = |emit: &mut crate::Emitter<'_>, field| {
            if first.stride < Some(0) { emit.reverse(field) } else { field }
        };
        if first.is_store {
            let fields =
                group.members.iter().map(|&(node, _)| self.vector(self.body[node].operands[0])).collect_vec();
            let emit = &mut self.emit_as(Role::Interleave);
            let fields = fields.into_iter().map(|field| in_order(emit, field)).collect_vec();
            let joined = emit.emit(RecipeKind::JoinParts, first.ty.vector(vf * factor), &fields);
            let records =
                emit.shuffle(joined, None, (0..vf * factor).map(|at| at % factor * vf + at / factor));
            emit.op(Op::Store(aligned), Type::Void, &[records, address]);
            return;
        }
        // Two halves that overlap a little stop at the last field that is read, and not at the end of its record.
        let gap = factor - 1 - group.members[group.members.len() - 1].1;
        let half = if gap == 0 { vf * factor } else { vf * factor / 2 };
        let emit = &mut self.emit_as(Role::Interleave);
        let low = emit.op(Op::Load(aligned), first.ty.vector(half), &[address]);
        let high = (gap > 0).then(|| {
            let offset = emit.number(emit.ty(line.step), ((half - gap) * first.size).into());
            let address = emit.advance(address, offset);
            emit.op(Op::Load(aligned), first.ty.vector(half), &[address])
        });
        for &(node, field) in &group.members {
            let lanes =
                (0..vf).map(|lane| lane * factor + field).map(|at| if at < half { at } else { at + gap });
            let emit = &mut self.emit_as(Role::Interleave);
            let field = emit.shuffle(low, high, lanes);
            self.values[node] = Some(in_order(emit, field));
        }
    }
}

/// What holds for every lane's address, though only some lanes may run.
pub(super) fn lane_alignment(access: &MemoryAccess) -> Access {
    Access::aligned(access.align.min(access.size))
}
