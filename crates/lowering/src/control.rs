//! Blocks, edges, loops and regions. A parameter becomes a phi, and each edge adds to it as the edge is made.

use itertools::Itertools;
use lanefold_ir::{Block, Constant, Inst, IntPredicate, Position, Value};
use lanefold_vplan::{RecipeId, RecipeKind, VpBlock};

use crate::Lowering;

impl Lowering<'_> {
    /// Makes every block with its phis, so that edges can go forward.
    pub(crate) fn create_blocks(&mut self) {
        let plan = self.plan;
        let preheader = self.current;
        for (&block, at) in plan.blocks().iter().zip(0..) {
            if at > 0 {
                self.continue_in(plan.name(block));
            }
            self.blocks[block] = Some(self.current);
            for &id in plan.parameters(block) {
                let phi = self.builder.phi(plan[id].ty, &[]);
                self.define(id, phi.into());
            }
        }
        self.enter(preheader);
    }

    pub(crate) fn block(&mut self, block: VpBlock) {
        self.enter(self.start_of(block));
        let mut rest = self.plan.recipes(block);
        let mut open = Vec::new();
        let mut inner_loops = Vec::new();
        while let [id, after @ ..] = rest {
            let recipe = &self.plan[*id];
            self.locate(*id);
            let from_here = std::mem::replace(&mut rest, after);
            match recipe.kind {
                RecipeKind::Replicate(_) => rest = self.replicate_run(from_here),
                RecipeKind::BranchOnMask if self.plan[recipe.operands[0]].ty.is_vector() => {
                    rest = self.replicate_region(recipe.operands[0], after)
                }
                RecipeKind::BranchOnMask => {
                    let condition = self.whole(recipe.operands[0]);
                    open.push(self.open_if(condition, ["when.if", "when.continue"]));
                }
                RecipeKind::EndRegion => self.close_if(open.pop().expect("a region is open")),
                RecipeKind::BeginLoop(_) => {
                    let is_phi = |id: &&RecipeId| self.plan[**id].kind == RecipeKind::InnerPhi;
                    let phis;
                    (phis, rest) = after.split_at(after.iter().take_while(is_phi).count());
                    inner_loops.push((self.begin_inner_loop(phis), phis));
                }
                RecipeKind::While => {
                    let condition = self.whole(recipe.operands[0]);
                    open.push(self.open_if(condition, ["inner.body", "inner.exit"]));
                }
                RecipeKind::EndLoop => {
                    let (header, phis) = inner_loops.pop().expect("a loop is open");
                    self.end_inner_loop(header, phis, recipe.origin.unwrap_or(self.latch));
                    self.enter(open.pop().expect("a loop has a test"));
                }
                RecipeKind::BranchOnCond(to) => rest = self.branch(block, to, &recipe.operands, after),
                RecipeKind::Jump(to) => {
                    self.pass(to, &recipe.operands);
                    self.builder.jump(self.start_of(to));
                }
                RecipeKind::BranchOnCount(middle) => self.latch(block, middle, &recipe.operands),
                RecipeKind::Resume => self.leave(self.plan.frame().header, &recipe.operands),
                RecipeKind::Exit => {
                    let exit = self.plan.frame().exit.expect("only a loop with an exit goes there");
                    self.leave(exit, &recipe.operands);
                }
                _ => self.value(*id),
            }
        }
    }

    /// Lowers a branch out of `block`, and gives what is left of the recipes `after` it.
    fn branch<'r>(
        &mut self,
        block: VpBlock,
        to: VpBlock,
        operands: &[RecipeId],
        after: &'r [RecipeId],
    ) -> &'r [RecipeId] {
        let plan = self.plan;
        let condition = self.whole(operands[0]);
        self.pass(to, &operands[1..]);
        // A jump needs no block of its own, unless that is to be a preheader or tells two edges apart.
        if let [jump] = *after
            && let RecipeKind::Jump(other) = plan[jump].kind
            && other != to
            && plan.region(other).is_none()
        {
            self.pass(other, &plan[jump].operands);
            self.builder.branch(condition, self.start_of(to), self.start_of(other));
            return &[];
        }
        let next = self.builder.function.add_block_after(self.current, plan.name(block));
        self.builder.branch(condition, self.start_of(to), next);
        self.enter(next);
        after
    }

    /// Feeds the phis of `to` from here. A loop's phis take their starts.
    fn pass(&mut self, to: VpBlock, arguments: &[RecipeId]) {
        for (at, &parameter) in self.plan.parameters(to).iter().enumerate() {
            let value = match arguments.get(at) {
                Some(&argument) => self.whole(argument),
                None => self.start(parameter),
            };
            self.feed(parameter, value);
        }
    }

    fn start(&mut self, phi: RecipeId) -> Value {
        let ty = self.plan[phi].ty;
        let start = self.plan[phi].operands[0];
        let value = self.whole(start);
        if self.plan[start].ty == ty {
            return value;
        }
        let poison = self.builder.function.constant(Constant::Poison(ty));
        let vector = self.insert_lane(poison, ty.lanes() - 1, value);
        self.builder
            .function
            .set_name(vector.inst().expect("the builder folds nothing"), "vector.recur.init");
        vector
    }

    fn feed(&mut self, parameter: RecipeId, value: Value) {
        let phi = self.whole(parameter).inst().expect("a parameter is a phi");
        self.builder.function[phi].add_incoming(self.current, value);
    }

    fn latch(&mut self, block: VpBlock, middle: VpBlock, operands: &[RecipeId]) {
        self.feed_backedges(self.plan.parameters(block));
        let [index, end] = [0, 1].map(|at| self.whole(operands[at]));
        let is_done = self.builder.icmp(IntPredicate::Eq, index, end);
        let branch = self.builder.branch(is_done, self.start_of(middle), self.start_of(block));
        self.builder.function[branch].meta = self.builder.function[self.latch].meta.vectorized();
    }

    /// Goes on in the header of a new loop, and gives that.
    fn begin_inner_loop(&mut self, phis: &[RecipeId]) -> Block {
        let starts = phis.iter().map(|&phi| self.whole(self.plan[phi].operands[0])).collect_vec();
        let preheader = self.current;
        let header = self.builder.function.add_block_after(preheader, "inner.header");
        self.builder.jump(header);
        self.enter(header);
        for (&id, start) in phis.iter().zip(starts) {
            let phi = self.builder.phi(self.plan[id].ty, &[(preheader, start)]);
            self.define(id, phi.into());
        }
        header
    }

    /// `origin` is the scalar loop's backward branch.
    fn end_inner_loop(&mut self, header: Block, phis: &[RecipeId], origin: Inst) {
        self.feed_backedges(phis);
        let jump = self.builder.jump(header);
        // The branch's weights are for two successors.
        let mut meta = self.builder.function[origin].meta.vectorized();
        self.builder.function[jump].meta = meta.take_loop().expect("a vectorized loop has properties");
    }

    fn feed_backedges(&mut self, phis: &[RecipeId]) {
        for &phi in phis {
            let next = self.whole(self.plan[phi].operands[1]);
            self.feed(phi, next);
        }
    }

    /// Goes to a block of the scalar code, with a value for each of its phis.
    fn leave(&mut self, to: Block, values: &[RecipeId]) {
        let phis = self.builder.function.phis(to).collect_vec();
        let preheader = self.plan.frame().preheader;
        for (phi, &value) in phis.into_iter().zip_eq(values) {
            let value = self.whole(value);
            let data = &mut self.builder.function[phi];
            (data.blocks, data.operands) = data.incoming().filter(|&(from, _)| from != preheader).unzip();
            data.add_incoming(self.current, value);
        }
        self.builder.jump(to);
    }

    /// Lowers the region whose members start `recipes`, once per lane, and gives the recipes after its phis.
    fn replicate_region<'r>(&mut self, mask: RecipeId, recipes: &'r [RecipeId]) -> &'r [RecipeId] {
        let plan = self.plan;
        let (members, after) = recipes
            .split_at(recipes.iter().take_while(|&&id| plan[id].kind != RecipeKind::EndRegion).count());
        let (phis, after) = after[1..].split_at(
            after[1..].iter().take_while(|&&id| plan[id].kind == RecipeKind::PredicatedPhi).count(),
        );
        for lane in 0..plan[mask].ty.lanes() {
            let condition = self.lane(mask, lane);
            let skipped = self.current;
            let next = self.open_if(condition, ["pred.if", "pred.continue"]);
            for &member in members {
                self.replicate(member, lane);
            }
            let ran = self.current;
            self.close_if(next);
            for &phi in phis {
                let ty = plan[phi].ty.lane();
                let value = self.lane(plan[phi].operands[0], lane);
                let poison = self.builder.function.constant(Constant::Poison(ty));
                self.values[phi].lanes.push(self.builder.phi(ty, &[(skipped, poison), (ran, value)]).into());
            }
        }
        for &phi in phis {
            self.pack_if_needed(phi);
        }
        after
    }

    /// Goes on in a block that runs if `condition` holds, and gives the block where both ways meet.
    fn open_if(&mut self, condition: Value, [then, next]: [&str; 2]) -> Block {
        let then = self.builder.function.add_block_after(self.current, then);
        let next = self.builder.function.add_block_after(then, next);
        self.builder.branch(condition, then, next);
        self.enter(then);
        next
    }

    fn close_if(&mut self, next: Block) {
        self.builder.jump(next);
        self.enter(next);
    }

    fn start_of(&self, block: VpBlock) -> Block {
        self.blocks[block].expect("every block is made before any edge")
    }

    fn continue_in(&mut self, name: &str) {
        let block = self.builder.function.add_block_after(self.current, name);
        self.enter(block);
    }

    fn enter(&mut self, block: Block) {
        self.current = block;
        self.builder.position = Position::End(block);
    }
}
