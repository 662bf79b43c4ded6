//! Flattens a loop inside the analysed one. All lanes run it in lockstep, for as long as any of them is live.
//!
//! ```text
//!                                      begin
//!                                      %live = phi [%entered], [%stays]
//! inner: %x = phi [%a], [%next]        %x    = phi [%a], [%next]
//!                                      %last = phi [poison], [%kept]
//!        %next = ...             =>    while any %live:
//!        br %c, inner, exit              %next  = ...
//! exit:  %last = phi [%next]             %stays = %live and %c
//!                                        %kept  = select (%live and not %c), %next, %last
//!                                      end
//! ```
//!
//! Whatever is read after the loop is one of its phis. Where all lanes enter and leave together, the loop is *uniform*:
//! its blocks need no mask for that, and the last iteration's values need no `select`.

use itertools::Itertools;
use lanefold_ir::{Block, Effects, Flags, Inst, Op, Type};

use super::flatten::{ALL, Flattener};
use super::{BodyNode, NodeId, Operand, Origin, Variance};
use crate::{Expr, InnerLoopId, Loop};

/// A loop inside the analysed one. Its nodes are those from `begin` to `end`, and its phis come first.
///
/// The last operand of each phi is its backedge value. One with no other starts as poison.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InnerLoop {
    /// Its header.
    pub header: Block,
    /// The node that opens it.
    pub begin: NodeId,
    /// The node that closes it.
    pub end: NodeId,
    /// The phi of the lanes that run an iteration.
    pub live: NodeId,
    /// How often it takes its backedge, if that is the same in every lane and known before the analysed loop.
    pub backedges: Option<Expr>,
    /// How often it is taken to run.
    pub likely_trip_count: u32,
}

/// The phis that hold what a lane takes to one exit block.
struct Exit {
    block: Block,
    /// The blocks that branch there.
    from: Vec<Block>,
    /// The mask of the lanes that have, unless there is no other way out.
    taken: Option<NodeId>,
    values: Vec<(Inst, NodeId)>,
}

impl Flattener<'_, '_> {
    pub(super) fn inner_loop(&mut self, id: Loop) {
        let function = self.scope.function;
        let loops = &self.scope.info.loops;
        let header = loops.header(id);
        let preheader = loops.preheader(id).expect("an inner loop is canonical");
        let latch = loops.latches(id)[0];
        let backedge = function.terminator(latch).expect("a block ends in a terminator");
        let level = self.levels.of(header).expect("each inner loop is a level");
        let entered = self.blocks[&preheader];

        let begin = self.marker(backedge, &[]);
        let live = self.inner_phi(backedge, Type::I1, Origin::Mask, Some(entered));
        let inner_loop = InnerLoop {
            header,
            begin,
            end: begin,
            live,
            backedges: self.levels.fixed_backedges(self.evolution, level),
            likely_trip_count: self.levels.likely_trip_count(level),
        };
        assert_eq!(
            self.body.inner_loops.push(inner_loop),
            level,
            "loops are flattened in the order of levels"
        );
        let mut phis = Vec::new();
        for phi in function.phis(header) {
            let start = function[phi].incoming_from(preheader).map(|start| self.body.operand(start));
            let node = self.inner_phi(phi, function[phi].ty, Origin::Inst, start);
            self.body.results.insert(phi, Operand::Node(node));
            phis.push((phi, node));
        }
        let exits = self.exits(id, backedge);

        let is_divergent = self.divergent.contains(level);
        self.blocks_of(id, if is_divergent { Operand::Node(live) } else { ALL });

        self.body.add_backedge(live, self.edges[&(latch, header)]);
        for &(phi, node) in &phis {
            let next = function[phi].incoming_from(latch).expect("a phi has a value for the backedge");
            self.body.add_backedge(node, self.body.operand(next));
        }
        for exit in exits {
            self.leave(exit, level, &phis, entered);
        }
        self.body.inner_loops[level].end = self.marker(backedge, &[Operand::Node(live)]);
    }

    fn exits(&mut self, id: Loop, backedge: Inst) -> Vec<Exit> {
        let function = self.scope.function;
        let edges = self.scope.info.loops.exits(id);
        let blocks = edges.iter().map(|&(_, block)| block).unique().collect_vec();
        let mut exits = Vec::new();
        for &block in &blocks {
            let from = edges.iter().filter(|&&(_, to)| to == block).map(|&(from, _)| from).collect();
            let none = Some(Operand::Bool(false));
            let taken = (blocks.len() > 1).then(|| self.inner_phi(backedge, Type::I1, Origin::Mask, none));
            let value = |phi: Inst| (phi, self.inner_phi(phi, function[phi].ty, Origin::Blend, None));
            exits.push(Exit { block, from, taken, values: function.phis(block).map(value).collect() });
        }
        exits
    }

    /// Gives the phis of an exit their backedges, and lets one edge with their mask stand for all that lead there.
    fn leave(&mut self, exit: Exit, level: InnerLoopId, header_phis: &[(Inst, NodeId)], entered: Operand) {
        let Exit { block, from, taken, values } = exit;
        let is_divergent = self.divergent.contains(level);
        let branch = self.scope.function.terminator(from[0]).expect("a block ends in a terminator");
        let leaves = self.any(branch, from.iter().map(|&from| self.edges[&(from, block)]).collect());
        // In a loop of fixed length, the last iteration is the last for every live lane.
        let inner = &self.body.inner_loops[level];
        let keeps = if inner.backedges.is_some() { Operand::Node(inner.live) } else { leaves };
        for (phi, node) in values {
            let mut next = self.blend(phi, block);
            if is_divergent {
                let operands = [keeps, next, Operand::Node(node)];
                next = self.derived(phi, Origin::Merge, Op::Select, self.body[node].ty, &operands);
            }
            self.body.add_backedge(node, next);
            let holds_it = |&&(_, own): &&(Inst, NodeId)| self.body[own].operands.last() == Some(&next);
            let holder = header_phis.iter().find(holds_it).map_or(node, |&(_, own)| own);
            self.body.results.insert(phi, Operand::Node(holder));
        }
        if let Some(taken) = taken {
            let next = self.any(branch, vec![Operand::Node(taken), leaves]);
            self.body.add_backedge(taken, next);
        }
        for &from in &from {
            self.edges.remove(&(from, block));
        }
        self.edges.insert((from[0], block), taken.map_or(entered, Operand::Node));
    }

    fn inner_phi(&mut self, inst: Inst, ty: Type, origin: Origin, start: Option<Operand>) -> NodeId {
        let node = BodyNode { op: Op::Phi, ty, origin, ..self.plain_node(inst, start.as_slice()) };
        self.body.push(self.scope.function, node)
    }

    fn marker(&mut self, backedge: Inst, operands: &[Operand]) -> NodeId {
        let node = BodyNode { effects: Effects::PINNED, ..self.plain_node(backedge, operands) };
        self.body.push(self.scope.function, node)
    }

    fn plain_node(&self, inst: Inst, operands: &[Operand]) -> BodyNode {
        BodyNode {
            op: Op::Jump,
            ty: Type::Void,
            flags: Flags::empty(),
            effects: Effects::empty(),
            variance: Variance::Varying,
            origin: Origin::Mask,
            ..self.node(inst, operands, ALL)
        }
    }
}
