//! The edits that rewrites are made of.
//!
//! ```text
//! version:   if condition: loop              peel:   the body, once
//!            else:         copy of loop              if it goes on: loop
//! ```
//!
//! These and `split` copy a canonical loop. Its values leave only through the phis of its exits, so a copy needs no more than one
//! more operand in each of those. The editor remembers only the loop's header and finds the rest anew for each edit, so
//! edits combine in any order, with each other and with a rewrite's own changes to the function.

mod copies;
mod expressions;
mod specialize;
mod split;
mod strip_mine;

use itertools::Itertools;
use lanefold_analysis::{Exprs, FunctionInfo};
use lanefold_ir::{Block, Builder, Function, Inst, Op, Position, Value};

pub(crate) use self::copies::Copies;
pub(crate) use self::expressions::Expander;
pub(crate) use self::strip_mine::Mined;
use crate::extents::Extents;
use crate::{Check, Proposal, canonicalize_loop, dead};

/// A copy of a function, in which one loop is being rewritten. [`Original::edit`](crate::Original::edit) makes it.
#[derive(Debug)]
pub struct Editor {
    function: Function,
    header: Block,
    checks: Vec<Check>,
}

/// The parts of a canonical loop, with any loops inside it.
struct Region {
    preheader: Block,
    latch: Block,
    /// The header first.
    blocks: Vec<Block>,
    exits: Vec<Block>,
    /// The latches of the loop and of those inside it.
    all_latches: Vec<Block>,
}

impl Editor {
    pub(crate) fn new(function: Function, header: Block) -> Editor {
        Editor { function, header, checks: Vec::new() }
    }

    /// The function, for edits of your own. The ids of the original hold in it.
    pub fn function(&mut self) -> &mut Function {
        &mut self.function
    }

    /// Makes the users of each instruction use the value beside it, and removes what that leaves dead.
    pub fn replace(&mut self, replacements: &[(Inst, Value)]) {
        dead::replace(&mut self.function, replacements);
    }

    /// Runs the loop only if a condition holds, and otherwise a copy that is never vectorized. `condition` emits an `i1`
    /// before the loop, which must not be poison, and `claim` is what the report says of it.
    ///
    /// Returns the copy's header, or `None` if the loop cannot be made canonical or holds a call or another instruction
    /// that lanefold only carries.
    pub fn version(
        &mut self,
        claim: &str,
        condition: impl FnOnce(&mut Builder<'_>) -> Value,
    ) -> Option<Block> {
        let region = self.region()?;
        let mut copies = Copies::default();
        self.copy(&region, region.blocks[region.blocks.len() - 1], "fallback", &mut copies);
        for &latch in &region.all_latches {
            mark_as_fallback(&mut self.function, copies.block(latch));
        }
        let entry = self.enter_from_new_block(&region, "versioned");
        let fallback = copies.block(self.header);
        let mut builder = reopen(&mut self.function, region.preheader, region.latch);
        let holds = condition(&mut builder);
        builder.branch(holds, entry, fallback);
        self.checks.push(Check::Stated(claim.to_owned()));
        Some(fallback)
    }

    /// Versions the loop on the conditions of `extents`, if it has any. Gives the expander that has emitted them.
    pub(crate) fn version_on(
        &mut self,
        claim: &str,
        mut exprs: Exprs,
        extents: &Extents,
    ) -> Option<Expander> {
        let all_hold = extents.all_hold(&mut exprs);
        let mut expander = Expander::new(exprs);
        if let Some(all_hold) = all_hold {
            self.version(claim, |builder| expander.expand(builder, all_hold))?;
        }
        Some(expander)
    }

    /// Runs the first iteration before the loop, which then starts at the second.
    ///
    /// Returns the first block of that iteration, or `None` as [`version`](Self::version) does.
    pub fn peel(&mut self) -> Option<Block> {
        let region = self.region()?;
        let phis = self.function.phis(self.header).collect_vec();
        let mut copies = Copies::default();
        for &phi in &phis {
            copies.set(phi, incoming(&self.function, phi, region.preheader));
        }
        self.copy(&region, region.preheader, "peeled", &mut copies);
        let first = copies.block(self.header);
        reopen(&mut self.function, region.preheader, region.latch).jump(first);

        let entry = self.enter_from_new_block(&region, "peeled.next");
        let backedge = last(&self.function, copies.block(region.latch));
        self.function[backedge].meta.take_loop();
        retarget(&mut self.function, backedge, first, entry);
        for phi in phis {
            let second = copies.get(incoming(&self.function, phi, region.latch));
            let data = &mut self.function[phi];
            let at =
                data.blocks.iter().position(|&from| from == entry).expect("the new block enters the loop");
            data.operands[at] = second;
        }
        Some(first)
    }

    /// The proposal, with the edited loop as its one loop. A rewrite that made others lists them in
    /// [`Proposal::loops`].
    pub fn finish(self) -> Proposal {
        let loops = vec![(self.header, 1.0)];
        Proposal {
            function: self.function,
            loops,
            checks: self.checks,
            rivals_scalar_loop: false,
            scalar_share: 0.0,
        }
    }

    /// Makes another loop of the function the one that is edited.
    pub(crate) fn turn_to(&mut self, header: Block) {
        self.header = header;
    }

    /// The one block that enters the loop, if the loop can be copied.
    pub(crate) fn preheader(&mut self) -> Option<Block> {
        Some(self.region()?.preheader)
    }

    /// Makes the loop canonical, if it can be copied.
    fn region(&mut self) -> Option<Region> {
        let mut info = FunctionInfo::new(&self.function);
        let id = info.loops.with_header(self.header)?;
        let is_opaque = |inst: Inst| matches!(self.function[inst].op, Op::Opaque(_));
        // A call may forbid copies, and one that declares alias scopes would need new scopes.
        if info.loops.blocks(id).iter().any(|&block| self.function.insts(block).any(is_opaque)) {
            return None;
        }
        if canonicalize_loop(&mut self.function, &info, id).ok()? {
            info = FunctionInfo::new(&self.function);
        }
        let loops = &info.loops;
        let id = loops.with_header(self.header).expect("a header stays a header");
        let nest = loops.blocks(id).iter().filter_map(|&block| loops.with_header(block));
        Some(Region {
            preheader: loops.preheader(id)?,
            latch: loops.latches(id)[0],
            blocks: loops.blocks(id).to_vec(),
            exits: loops.exits(id).iter().map(|&(_, exit)| exit).unique().collect(),
            all_latches: nest.flat_map(|id| loops.latches(id)).copied().unique().collect(),
        })
    }

    /// Adds a copy of the region's blocks, less the instructions that have a stand-in already, and gives the first.
    fn copy_blocks(&mut self, region: &Region, mut after: Block, name: &str, copies: &mut Copies) -> Block {
        let function = &mut self.function;
        for &block in &region.blocks {
            after = function.add_block_after(after, name);
            copies.set_block(block, after);
        }
        let insts = region.blocks.iter().flat_map(|&block| function.insts(block));
        let insts = insts.filter(|&inst| !copies.has(inst)).collect_vec();
        copies.copy_all(function, self.header, &insts);
        copies.block(self.header)
    }

    /// Adds such a copy, which leaves for the same exits.
    fn copy(&mut self, region: &Region, after: Block, name: &str, copies: &mut Copies) {
        self.copy_blocks(region, after, name, copies);
        let function = &mut self.function;
        for &exit in &region.exits {
            for phi in function.phis(exit).collect_vec() {
                for (from, value) in function[phi].incoming().collect_vec() {
                    if copies.block(from) != from {
                        function[phi].add_incoming(copies.block(from), copies.get(value));
                    }
                }
            }
        }
    }

    /// Adds a block that takes the preheader's place as the way into the loop.
    fn enter_from_new_block(&mut self, region: &Region, name: &str) -> Block {
        let entry = self.function.add_block_after(region.preheader, name);
        for phi in self.function.phis(self.header).collect_vec() {
            retarget(&mut self.function, phi, region.preheader, entry);
        }
        let location = self.function[last(&self.function, region.latch)].meta.location();
        let mut builder = Builder::new(&mut self.function, Position::End(entry));
        builder.meta = location;
        builder.jump(self.header);
        entry
    }
}

/// Takes the jump off a preheader, and gives a builder there with the location of the loop's latch.
pub(crate) fn reopen(function: &mut Function, preheader: Block, latch: Block) -> Builder<'_> {
    let location = function[last(function, latch)].meta.location();
    function.remove(last(function, preheader));
    let mut builder = Builder::new(function, Position::End(preheader));
    builder.meta = location;
    builder
}

/// Keeps every later run away from the loop that `latch` closes, which runs only when a check fails.
pub(crate) fn mark_as_fallback(function: &mut Function, latch: Block) {
    let backedge = last(function, latch);
    function[backedge].meta = function[backedge].meta.fallback();
}

/// Makes a branch or a phi name the block `to` wherever it names `from`.
pub(crate) fn retarget(function: &mut Function, inst: Inst, from: Block, to: Block) {
    for block in &mut function[inst].blocks {
        if *block == from {
            *block = to;
        }
    }
}

/// The terminator of a finished block.
pub(crate) fn last(function: &Function, block: Block) -> Inst {
    function.terminator(block).expect("a finished block has a terminator")
}

/// What a phi takes from one of its block's predecessors.
pub(crate) fn incoming(function: &Function, phi: Inst, from: Block) -> Value {
    function[phi].incoming_from(from).expect("a phi has an operand for each predecessor")
}
