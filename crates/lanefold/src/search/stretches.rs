//! The search for straight-line code: a block's like statements are rolled up into loops, and each of those is searched as
//! any loop is. Costs are cycles for one run of the block.

use cranelift_entity::EntityRef;
use itertools::Itertools;
use lanefold_ir::{Block, Inst};
use lanefold_lowering::LowerError;
use lanefold_transforms::Rollable;
use log::debug;

use super::{Attempt, Pieces, Search, setup};
use crate::pipeline::Pipeline;
use crate::version::{Change, Version};
use crate::{LoopReport, Outcome, describe};

/// The share of the statements' scalar cost that their loops have to get under. It is low because LLVM's own vectorizer of
/// straight-line code may still take what is left alone.
const ROLLED_WORTHWHILE: f64 = 0.75;

impl<'a> Search<'a> {
    /// The stretch at `start` with its like statements as vector code, if it has any and that pays.
    pub(crate) fn stretch(
        pipeline: &'a Pipeline<'a>,
        current: &Version,
        start: Inst,
    ) -> Result<Option<Attempt>, LowerError> {
        let Pipeline { module, target, budget, .. } = pipeline;
        let old = &current.function;
        budget.start_loop();
        if budget.is_spent() {
            return Ok(None);
        }
        let Some(rollable) = Rollable::find(module, old, &current.info, start) else { return Ok(None) };
        let block = old.block_of(start).expect("a stretch stands in a block");
        budget.charge(1, old);
        let mut function = old.clone();
        let loops = rollable.roll(module, &mut function);

        let gone = old.insts(block).filter(|&inst| function.block_of(inst).is_none());
        let scalar = setup::cycles(old, gone, target);
        let is_rolled = |block: &Block| loops.iter().any(|(header, _)| header == block);
        let between =
            function.blocks().filter(|block| !is_rolled(block)).flat_map(|block| function.insts(block));
        let is_new = |inst: &Inst| inst.index() >= old.inst_capacity() && !function[*inst].op.is_terminator();
        let moves = setup::cycles(&function, between.filter(is_new), target);

        let mut search = Search::new(pipeline, false);
        let Pieces { function, mut reports, cost, charge, .. } =
            search.pieces(Version::new(function), &loops)?;
        let cost = cost.map(|cost| cost + moves);
        debug!(
            "the like statements of {block} cost {cost:.2?} as {} loops, against {scalar:.2}",
            loops.len()
        );
        let pays = cost.is_some_and(|cost| cost < ROLLED_WORTHWHILE * scalar);
        if !reports.iter().all(LoopReport::is_vectorized) || !(pays || pipeline.prefers_rolling()) {
            return Ok(None);
        }
        let blank = describe::blank(module, old, &current.info, block);
        let mut report = match reports.len() {
            1 => LoopReport { header: blank.header, ..reports.remove(0) },
            _ => LoopReport {
                place: reports[0].place.clone(),
                outcome: Outcome::Distributed(reports),
                ..blank
            },
        };
        report.rewrites.insert(0, "roll".to_owned());
        let lanes = loops.iter().map(|(_, lanes)| lanes).join(", ");
        report.notes.insert(
            0,
            format!("this was straight-line code, whose like statements were rolled up by {lanes}"),
        );
        let change = Some(Change::Function(function.into()));
        Ok(Some(Attempt { change, charge, ..Attempt::scalar(report, cost) }.against(Some(scalar))))
    }
}
