//! Clones cheap operands next to the instruction that the target folds them into, since instruction selection
//! sees one block at a time.
//!
//! ```text
//! entry: %lane = insertelement poison, %k, 0     entry:
//! loop:  %ks = shufflevector %lane, zeros   =>   loop:  %lane = insertelement poison, %k, 0
//!        %y = mul %x, %ks                               %ks = shufflevector %lane, zeros
//!                                                       %y = mul %x, %ks
//! ```
//!
//! A block's chains are all found first, and then mended from the top down. So a clone lands before the first
//! instruction of any chain that needs it, whatever part of the chain was there already, and is made once.

mod patterns;

use itertools::Itertools;
use lanefold_ir::{Cfg, Function, Inst};
use lanefold_target::Target;
use rustc_hash::FxHashSet;

use crate::dag;
use crate::dead::UseCounts;
use crate::editor::Copies;

/// Clones the splats, extends and high-half extracts that `target` folds into a vector instruction into that
/// instruction's block, and removes the originals that this leaves dead. Returns whether anything changed.
pub fn sink_operands(function: &mut Function, target: &Target) -> bool {
    let lacks_any = |user| {
        let folded = patterns::folded_into(function, target.family(), user);
        folded.iter().any(|&inst| function.block_of(inst) != function.block_of(user))
    };
    if !function.all_insts().filter(|&inst| function[inst].ty.is_vector()).any(lacks_any) {
        return false;
    }
    let mut sunk = Vec::new();
    for &block in Cfg::new(function).reverse_postorder() {
        let mut chains = FxHashSet::<Inst>::default();
        for user in function.insts(block) {
            let folded = patterns::folded_into(function, target.family(), user);
            if !folded.is_empty() {
                chains.extend(folded.into_iter().chain([user]));
            }
        }
        if chains.is_empty() {
            continue;
        }
        let mut copies = Copies::default();
        for user in function.insts(block).filter(|inst| chains.contains(inst)).collect_vec() {
            let is_missing =
                |inst| chains.contains(&inst) && function.block_of(inst) != Some(block) && !copies.has(inst);
            for original in dag::collect(function, function[user].operands.iter().copied(), is_missing) {
                copies.copy(function, original, user);
                sunk.push(original);
            }
            copies.redirect(function, user);
        }
    }
    if sunk.is_empty() {
        return false;
    }
    UseCounts::new(function).remove_dead(function, sunk);
    true
}
