//! The ids of what functions and modules hold, and the operands that are made of them.

use cranelift_entity::entity_impl;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

ids! {
    /// An instruction of a function.
    Inst "inst"
    /// A basic block of a function.
    Block "block"
    /// A parameter of a function.
    Arg "arg"
    /// A constant that a function uses. Equal constants have equal ids.
    Const "const"
    /// A variable, function or alias of a module.
    Global "global"
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// The result of an instruction.
    Inst(Inst),
    /// An argument.
    Arg(Arg),
    /// A constant, or the address of a global.
    Const(Const),
}

impl Value {
    /// The instruction that computes it, if one does.
    pub fn inst(self) -> Option<Inst> {
        if let Value::Inst(inst) = self { Some(inst) } else { None }
    }
}

impl From<Inst> for Value {
    fn from(inst: Inst) -> Value {
        Value::Inst(inst)
    }
}
