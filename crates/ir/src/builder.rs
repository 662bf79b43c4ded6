//! Adds instructions to a function at a position. It folds nothing and checks nothing: the verifier does.

use crate::{
    Access, BinaryOp, Block, CastOp, Constant, Flags, Function, Inst, InstData, IntPredicate, Meta, Op, Type,
    Value,
};

/// Where a [`Builder`] puts instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// At the very end of a block.
    End(Block),
    /// Before an instruction.
    Before(Inst),
}

/// A cursor that adds instructions to a function.
#[derive(Debug)]
#[non_exhaustive]
pub struct Builder<'a> {
    /// The function being built.
    pub function: &'a mut Function,
    /// Where the next instruction goes.
    pub position: Position,
    /// The metadata that new instructions get.
    pub meta: Meta,
}

impl<'a> Builder<'a> {
    /// A builder at `position`.
    pub fn new(function: &'a mut Function, position: Position) -> Builder<'a> {
        Builder { function, position, meta: Meta::default() }
    }

    /// Adds an instruction as it is.
    pub fn insert(&mut self, data: InstData) -> Inst {
        let inst = self.function.create(data);
        let (block, before) = match self.position {
            Position::End(block) => (Some(block), None),
            Position::Before(before) => (self.function.block_of(before), Some(before)),
        };
        if let Some(block) = block {
            self.function.place(inst, block, before);
        }
        inst
    }

    /// Adds any operation that has no blocks.
    pub fn op(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        self.insert(InstData { flags, meta: self.meta.clone(), ..InstData::new(op, ty, operands) }).into()
    }

    /// The number `value` in an integer or float type.
    pub fn number(&mut self, ty: Type, value: i128) -> Value {
        self.function.constant(Constant::number(ty, value))
    }

    /// Adds a binary operator with no flags.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.op(Op::Binary(op), self.function.type_of(left), Flags::empty(), &[left, right])
    }

    /// Adds a conversion.
    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        self.op(Op::Cast(op), to, Flags::empty(), &[value])
    }

    /// Adds an `icmp`.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.function.type_of(left).with_lane(Type::I1);
        self.op(Op::ICmp(predicate), ty, Flags::empty(), &[left, right])
    }

    /// Adds a `select`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, self.function.type_of(if_true), Flags::empty(), &[condition, if_true, if_false])
    }

    /// Adds `getelementptr inbounds` over elements of `size` bytes.
    pub fn element(&mut self, element: Type, size: u64, base: Value, index: Value) -> Value {
        self.op(Op::index(element, size), Type::PTR, Flags::INBOUNDS, &[base, index])
    }

    /// Adds a load.
    pub fn load(&mut self, ty: Type, address: Value, align: u32) -> Value {
        self.op(Op::Load(Access::aligned(align)), ty, Flags::empty(), &[address])
    }

    /// Adds a store.
    pub fn store(&mut self, value: Value, address: Value, align: u32) {
        self.op(Op::Store(Access::aligned(align)), Type::Void, Flags::empty(), &[value, address]);
    }

    /// Adds a phi. More edges can follow with [`InstData::add_incoming`].
    pub fn phi(&mut self, ty: Type, incoming: &[(Block, Value)]) -> Inst {
        let phi = self.insert(InstData { meta: self.meta.clone(), ..InstData::new(Op::Phi, ty, &[]) });
        for &(block, value) in incoming {
            self.function[phi].add_incoming(block, value);
        }
        phi
    }

    /// Adds an unconditional branch.
    pub fn jump(&mut self, to: Block) -> Inst {
        self.terminate(Op::Jump, &[], &[to])
    }

    /// Adds a conditional branch.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        self.terminate(Op::Branch, &[condition], &[if_true, if_false])
    }

    /// Adds a `ret`.
    pub fn ret(&mut self, value: Option<Value>) -> Inst {
        self.terminate(Op::Return, value.as_slice(), &[])
    }

    /// Adds any terminator.
    pub fn terminate(&mut self, op: Op, operands: &[Value], blocks: &[Block]) -> Inst {
        let data = InstData::new(op, Type::Void, operands);
        self.insert(InstData { blocks: blocks.into(), meta: self.meta.clone(), ..data })
    }
}
