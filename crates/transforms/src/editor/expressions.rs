//! Emits the steps of an expression, as [`Exprs::steps`] lists them, as instructions.

use lanefold_analysis::{Expr, Exprs, Node};
use lanefold_ir::{Builder, CastOp, Flags, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Copies;

/// Computes each expression once, so every position that it is given must dominate the later ones.
pub(crate) struct Expander {
    pub(crate) exprs: Exprs,
    /// What stands for the leaves that are out of reach.
    pub(crate) leaves: Copies,
    values: FxHashMap<Expr, Value>,
}

impl Expander {
    pub(crate) fn new(exprs: Exprs) -> Expander {
        Expander { exprs, leaves: Copies::default(), values: FxHashMap::default() }
    }

    pub(crate) fn expand(&mut self, builder: &mut Builder<'_>, root: Expr) -> Value {
        for (e, step) in self.exprs.steps(root, |e| self.values.contains_key(&e)) {
            let value = match step {
                Node::Int(int) => builder.function.constant(int),
                Node::Value(value) if builder.function.type_of(value).is_ptr() => {
                    builder.cast(CastOp::PtrToInt, self.leaves.get(value), Type::int(self.exprs.bits(e)))
                }
                Node::Value(value) => self.leaves.get(value),
                Node::Op(op, ty, operands) => {
                    let operands: Vec<_> = operands.iter().map(|operand| self.values[operand]).collect();
                    builder.op(op, ty, Flags::empty(), &operands)
                }
            };
            self.values.insert(e, value);
        }
        self.values[&root]
    }

    /// `offset` bytes from `base`, or `offset` itself if there is no base.
    pub(crate) fn expand_from(
        &mut self,
        builder: &mut Builder<'_>,
        base: Option<Value>,
        offset: Expr,
    ) -> Value {
        let offset = self.expand(builder, offset);
        match base {
            Some(base) if builder.function.as_int(offset).is_some_and(|int| int.is_zero()) => base,
            Some(base) => builder.op(Op::byte_offset(), Type::PTR, Flags::empty(), &[base, offset]),
            None => offset,
        }
    }
}
