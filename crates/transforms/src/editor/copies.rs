//! Copies instructions, singly or as the body of a loop, and knows what stands for each original.

use itertools::Itertools;
use lanefold_ir::{Block, Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

/// What stands for each original instruction and block at one place in the function.
#[derive(Debug, Default)]
pub(crate) struct Copies {
    stand_ins: FxHashMap<Inst, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Copies {
    /// Lets `value` stand for `original` in the copies to come.
    pub(crate) fn set(&mut self, original: Inst, value: Value) {
        self.stand_ins.insert(original, value);
    }

    /// Whether something stands for `original`.
    pub(crate) fn has(&self, original: Inst) -> bool {
        self.stand_ins.contains_key(&original)
    }

    /// What stands for `value`, or else the value itself. A stand-in is never looked up in turn: along a
    /// backedge it belongs to the iteration before.
    pub(crate) fn get(&self, value: Value) -> Value {
        value.inst().and_then(|inst| self.stand_ins.get(&inst)).copied().unwrap_or(value)
    }

    /// Puts a copy of `original` before `before`, reading the stand-ins of its operands.
    pub(crate) fn copy(&mut self, function: &mut Function, original: Inst, before: Inst) -> Inst {
        let copy = function.clone_inst(original);
        self.redirect(function, copy);
        let block = function.block_of(before).expect("a copy goes before an instruction that is in a block");
        function.place(copy, block, Some(before));
        self.set(original, copy.into());
        copy
    }

    /// Lets `block` stand for `original` in the copies to come. It may stand for several.
    pub(crate) fn set_block(&mut self, original: Block, block: Block) {
        self.blocks.insert(original, block);
    }

    /// What stands for `block`, or else the block itself.
    pub(crate) fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Appends a copy of each instruction to the stand-in of its block. The copies name the stand-ins of their operands
    /// and blocks, so a phi may name a later one. The copy is entered only at the stand-in of `header`, so any other phi
    /// loses its edges from blocks that are not copied, such as unreachable ones.
    pub(crate) fn copy_all(
        &mut self,
        function: &mut Function,
        header: Block,
        originals: &[Inst],
    ) -> Vec<Inst> {
        let copies = originals.iter().map(|&original| function.clone_inst(original)).collect_vec();
        for (&original, &copy) in originals.iter().zip(&copies) {
            self.set(original, copy.into());
        }
        for (&original, &copy) in originals.iter().zip(&copies) {
            let home = function.block_of(original).expect("only an instruction in a block is copied");
            function.place(copy, self.blocks[&home], None);
            if function[copy].op == Op::Phi && home != header {
                let edges = function[copy].incoming().filter(|(from, _)| self.blocks.contains_key(from));
                (function[copy].blocks, function[copy].operands) = edges.unzip();
            }
            self.redirect(function, copy);
            for block in &mut function[copy].blocks {
                *block = self.block(*block);
            }
        }
        copies
    }

    /// Makes `user` read the stand-ins of its operands.
    pub(crate) fn redirect(&self, function: &mut Function, user: Inst) {
        for operand in &mut function[user].operands {
            *operand = self.get(*operand);
        }
    }
}
