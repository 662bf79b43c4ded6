//! Functions: arenas of instructions, blocks and constants, with their order kept apart in linked lists.
//!
//! An id stays valid for good, in the function and in its clones. A removed instruction only leaves its block.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::carried::Origin;
use crate::partition::Partitions;
use crate::store::{Constants, Spellings};
use crate::syntax::Span;
use crate::{
    Arg, Attributes, BinaryOp, Block, Const, Constant, Effects, Flags, Inst, InstData, Int, Op, Param, Text,
    Type, Value,
};

/// An instruction's place and name.
#[derive(Clone, Copy, Debug, Default)]
struct Link {
    block: PackedOption<Block>,
    prev: PackedOption<Inst>,
    next: PackedOption<Inst>,
    name: Span,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    name: Span,
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
    prev: PackedOption<Block>,
    next: PackedOption<Block>,
}

/// A function with a body. Its first block is the entry.
///
/// Names are hints: they need not be unique, and the printer makes them so. A parsed function prints its
/// `define` line from the source, so changing one of its [`Param`]s only changes what analyses see.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: Text,
    result: Type,
    params: PrimaryMap<Arg, Param>,
    insts: PrimaryMap<Inst, InstData>,
    links: PrimaryMap<Inst, Link>,
    blocks: PrimaryMap<Block, BlockData>,
    first_block: PackedOption<Block>,
    last_block: PackedOption<Block>,
    names: Spellings,
    pub(crate) constants: Constants,
    pub(crate) origin: Arc<Origin>,
    /// The values that debug records name.
    pub(crate) debug_values: Arc<Vec<Value>>,
    pub(crate) reads_ahead: bool,
    pub(crate) partitions: Partitions,
}

impl Function {
    /// A function with no block yet.
    pub fn new(name: &str, result: Type, params: impl IntoIterator<Item = Param>) -> Function {
        Function {
            name: name.as_bytes().into(),
            result,
            params: params.into_iter().collect(),
            insts: PrimaryMap::new(),
            links: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            first_block: None.into(),
            last_block: None.into(),
            names: Spellings::default(),
            constants: Constants::default(),
            origin: Arc::default(),
            debug_values: Arc::default(),
            reads_ahead: false,
            partitions: Partitions::default(),
        }
    }

    /// Its name, without `@` or quotes.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The type that it returns.
    pub fn result(&self) -> Type {
        self.result
    }

    /// The attributes that it was parsed with.
    pub fn attributes(&self) -> &Attributes {
        &self.origin.attributes
    }

    /// Its attributes, to change what analyses see. It still prints with those that it was parsed with.
    pub fn attributes_mut(&mut self) -> &mut Attributes {
        &mut Arc::make_mut(&mut self.origin).attributes
    }

    /// Records that it now has volatile loads through [`Op::HideAddress`]. Once it is put in a module, it and
    /// its callers lose the attributes that rule those out, such as `nosync`, `memory(...)` and `captures(none)`.
    pub fn note_read_ahead(&mut self) {
        self.reads_ahead = true;
    }

    /// Its parameters, in order.
    pub fn args(&self) -> impl ExactSizeIterator<Item = Arg> + use<> {
        self.params.keys()
    }

    /// The entry block, unless there is no block yet.
    pub fn entry(&self) -> Option<Block> {
        self.first_block.expand()
    }

    /// The blocks, in the order that they print.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(self.entry(), |&block| self.blocks[block].next.expand())
    }

    /// One more than the greatest block id, for sizing side tables.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// One more than the greatest instruction id, for sizing side tables.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// Adds an empty block at the end.
    pub fn add_block(&mut self, name: &str) -> Block {
        self.insert_block(self.last_block.expand(), name.as_bytes())
    }

    /// Adds an empty block that prints right after `after`.
    pub fn add_block_after(&mut self, after: Block, name: &str) -> Block {
        self.insert_block(
            if self.has_block(after) { Some(after) } else { self.last_block.expand() },
            name.as_bytes(),
        )
    }

    pub(crate) fn insert_block(&mut self, prev: Option<Block>, name: &[u8]) -> Block {
        let next = prev.and_then(|prev| self.blocks[prev].next.expand());
        let name = self.names.add(name);
        let block = self.blocks.push(BlockData { name, ..BlockData::default() });
        self.join_blocks(prev, Some(block));
        self.join_blocks(Some(block), next);
        block
    }

    /// Takes a block and its instructions out of the function. Edges to it, and the phis of its successors,
    /// are the caller's to mend.
    pub fn remove_block(&mut self, block: Block) {
        while let Some(inst) = self.blocks[block].first.expand() {
            self.remove(inst);
        }
        if self.has_block(block) {
            let prev = self.blocks[block].prev.take();
            let next = self.blocks[block].next.take();
            self.join_blocks(prev, next);
        }
    }

    pub(crate) fn has_block(&self, block: Block) -> bool {
        self.entry() == Some(block) || self.blocks.get(block).is_some_and(|data| data.prev.is_some())
    }

    fn join_blocks(&mut self, prev: Option<Block>, next: Option<Block>) {
        *prev.map_or(&mut self.first_block, |prev| &mut self.blocks[prev].next) = next.into();
        *next.map_or(&mut self.last_block, |next| &mut self.blocks[next].prev) = prev.into();
    }

    /// A block's name, unless it is numbered.
    pub fn block_name(&self, block: Block) -> Option<&[u8]> {
        self.names.get(self.blocks[block].name)
    }

    /// A block's instructions, in order.
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        std::iter::successors(self.blocks[block].first.expand(), |&inst| self.links[inst].next.expand())
    }

    /// Every instruction, block by block.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// The phis that open a block.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        self.insts(block).take_while(|&inst| matches!(self[inst].op, Op::Phi))
    }

    /// The instruction that ends a block, if it has one yet.
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand().filter(|&last| self[last].op.is_terminator())
    }

    /// The blocks that a block may branch to, once per edge.
    pub fn successors(&self, block: Block) -> &[Block] {
        self.terminator(block).map_or(&[], |last| &self[last].blocks)
    }

    /// The block that holds an instruction, unless it is in none.
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.links.get(inst)?.block.expand()
    }

    /// The instruction after this one in its block.
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.links.get(inst)?.next.expand()
    }

    /// Makes an instruction that is in no block yet.
    pub fn create(&mut self, data: InstData) -> Inst {
        self.links.push(Link::default());
        self.insts.push(data)
    }

    /// Makes a copy of an instruction, with its name, that is in no block yet.
    pub fn clone_inst(&mut self, inst: Inst) -> Inst {
        let copy = self.create(self[inst].clone());
        self.links[copy].name = self.links[inst].name;
        copy
    }

    /// Maps every operand of every instruction, in a block or not, and every value in a debug record.
    pub fn replace_uses(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for operand in self.insts.values_mut().flat_map(|data| &mut data.operands) {
            *operand = replace(*operand);
        }
        for index in 0..self.debug_values.len() {
            let value = replace(self.debug_values[index]);
            if value != self.debug_values[index] {
                Arc::make_mut(&mut self.debug_values)[index] = value;
            }
        }
    }

    /// Moves an instruction into `block`, before `before` or else at the end.
    pub fn place(&mut self, inst: Inst, block: Block, before: Option<Inst>) {
        if self.block_of(inst).is_some() {
            self.remove(inst);
        }
        let prev = before.map_or(self.blocks[block].last, |before| self.links[before].prev).expand();
        self.links[inst].block = block.into();
        self.join(block, prev, Some(inst));
        self.join(block, Some(inst), before);
    }

    /// Takes an instruction out of its block. Its users are the caller's to mend.
    pub fn remove(&mut self, inst: Inst) {
        let Some(link) = self.links.get_mut(inst) else { return };
        if let Some(block) = link.block.take() {
            let prev = link.prev.take();
            let next = link.next.take();
            self.join(block, prev, next);
        }
    }

    fn join(&mut self, block: Block, prev: Option<Inst>, next: Option<Inst>) {
        *prev.map_or(&mut self.blocks[block].first, |prev| &mut self.links[prev].next) = next.into();
        *next.map_or(&mut self.blocks[block].last, |next| &mut self.links[next].prev) = prev.into();
    }

    /// An instruction's name, unless it is numbered.
    pub fn inst_name(&self, inst: Inst) -> Option<&[u8]> {
        self.names.get(self.links.get(inst)?.name)
    }

    /// Names an instruction. An empty name leaves it numbered.
    pub fn set_name(&mut self, inst: Inst, name: impl AsRef<[u8]>) {
        if let Some(link) = self.links.get_mut(inst) {
            link.name = self.names.add(name.as_ref());
        }
    }

    /// A constant as an operand.
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        Value::Const(self.constants.intern(constant.into()))
    }

    /// The constant that a value is, if it is one.
    pub fn as_constant(&self, value: Value) -> Option<&Constant> {
        if let Value::Const(id) = value { Some(&self.constants[id]) } else { None }
    }

    /// The scalar integer constant that a value is, if it is one.
    pub fn as_int(&self, value: Value) -> Option<Int> {
        self.as_constant(value)?.as_int()
    }

    /// The instruction that computes a value, if one does.
    pub fn def(&self, value: Value) -> Option<&InstData> {
        value.inst().map(|inst| &self[inst])
    }

    /// Whether a value is a parameter, a constant, or an instruction in a block of this function.
    pub(crate) fn has_value(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => self.block_of(inst).is_some_and(|block| self.has_block(block)),
            Value::Arg(arg) => self.params.is_valid(arg),
            Value::Const(id) => self.constants.has(id),
        }
    }

    /// A value's type.
    pub fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Inst(inst) => self[inst].ty,
            Value::Arg(arg) => self[arg].ty,
            Value::Const(id) => self.constants.type_of(id),
        }
    }

    /// What an instruction may do, given its operands: a division by a harmless constant does not trap.
    pub fn effects(&self, inst: Inst) -> Effects {
        let data = &self[inst];
        if let (Op::Binary(op), [_, divisor]) = (&data.op, &data.operands[..])
            && let Some(divisor) =
                self.as_constant(*divisor).and_then(|constant| constant.splat_lane()?.as_int())
            && !divisor.is_zero()
            && (divisor.signed() != -1 || matches!(op, BinaryOp::UDiv | BinaryOp::URem))
        {
            return Effects::empty();
        }
        data.op.effects()
    }

    /// [`Op::is_repeatable`] for an instruction, under its own flags and those that the function grants to all.
    pub fn is_repeatable(&self, inst: Inst) -> bool {
        let data = &self[inst];
        let granted = self.attributes().float_flags & Flags::allowed(&data.op, data.ty);
        data.op.is_repeatable(data.flags | granted)
    }
}

impl Index<Inst> for Function {
    type Output = InstData;
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Index<Arg> for Function {
    type Output = Param;
    fn index(&self, arg: Arg) -> &Param {
        &self.params[arg]
    }
}

impl IndexMut<Arg> for Function {
    fn index_mut(&mut self, arg: Arg) -> &mut Param {
        &mut self.params[arg]
    }
}

impl Index<Const> for Function {
    type Output = Constant;
    fn index(&self, id: Const) -> &Constant {
        &self.constants[id]
    }
}
