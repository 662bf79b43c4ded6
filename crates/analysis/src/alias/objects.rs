//! The objects that a pointer may point into, and which of them are known only to this function.

use lanefold_ir::{CastOp, Constant, Function, Global, InstData, Module, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

/// How many pointers to follow back from one address.
const MAX_VISITS: usize = 256;
/// How many objects to tell apart for one address.
const MAX_OBJECTS: usize = 8;

/// Where a pointer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Object {
    /// Memory that nothing writes.
    Constant,
    /// A global variable.
    Global(Global),
    /// An `alloca`, a fresh allocation or a `noalias` argument.
    Local(Value),
    /// Another argument or constant, which existed before any local object did.
    Caller,
    /// Memory, a call or an integer, which know a local object only if it has escaped.
    Indirect,
    /// Anywhere.
    Unknown,
}

pub(super) type Objects = SmallVec<[Object; 2]>;

/// The pointers that an instruction's result is one of, or an offset from.
pub(crate) fn sources(data: &InstData) -> Option<&[Value]> {
    match data.op {
        Op::Gep(_) | Op::Freeze | Op::HideAddress | Op::Cast(CastOp::BitCast) => data.operands.get(..1),
        Op::Select => data.operands.get(1..),
        Op::Phi => Some(&data.operands),
        _ => None,
    }
}

/// The objects that `address` may point into, sorted.
pub(super) fn underlying(module: &Module, function: &Function, address: Value) -> Objects {
    let mut objects = Objects::new();
    let mut pending = SmallVec::<[Value; 8]>::from_slice(&[address]);
    let mut seen = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        match function.def(pointer).and_then(sources) {
            Some(sources) => pending.extend(sources.iter().copied().filter(|&source| seen.insert(source))),
            None => objects.push(origin(module, function, pointer)),
        }
        if seen.len() > MAX_VISITS {
            return smallvec![Object::Unknown];
        }
    }
    objects.sort_unstable();
    objects.dedup();
    if (1..=MAX_OBJECTS).contains(&objects.len()) { objects } else { smallvec![Object::Unknown] }
}

fn origin(module: &Module, function: &Function, pointer: Value) -> Object {
    match pointer {
        Value::Arg(arg) if function[arg].noalias => Object::Local(pointer),
        Value::Arg(_) => Object::Caller,
        Value::Const(id) => match function[id] {
            Constant::Table(_) => Object::Constant,
            Constant::Address(global, _) if !module[global].is_distinct => Object::Caller,
            Constant::Address(global, _) if module[global].is_constant => Object::Constant,
            Constant::Address(global, _) => Object::Global(global),
            _ => Object::Indirect,
        },
        Value::Inst(inst) => match &function[inst].op {
            Op::Alloca(..) => Object::Local(pointer),
            Op::Opaque(call) if call.callee.is_some_and(|callee| module[callee].returns_noalias) => {
                Object::Local(pointer)
            }
            _ => Object::Indirect,
        },
    }
}

/// The pointers of a function that are only ever offset, compared and accessed.
#[derive(Clone, Debug)]
pub(crate) struct Escapes {
    confined: FxHashSet<Value>,
}

impl Escapes {
    pub(super) fn new(module: &Module, function: &Function) -> Escapes {
        let pointers = function.args().map(Value::Arg).chain(function.all_insts().map(Value::Inst));
        let mut confined: FxHashSet<_> = pointers.filter(|&value| function.type_of(value).is_ptr()).collect();
        let mut pending: Vec<Value> =
            function.all_insts().flat_map(|inst| leaked(module, &function[inst])).copied().collect();
        while let Some(pointer) = pending.pop() {
            if confined.remove(&pointer) {
                pending.extend(function.def(pointer).and_then(sources).unwrap_or_default());
            }
        }
        Escapes { confined }
    }

    pub(super) fn has_escaped(&self, pointer: Value) -> bool {
        !self.confined.contains(&pointer)
    }
}

/// The operands that an instruction may pass on in a way that `sources` cannot follow.
fn leaked<'f>(module: &Module, data: &'f InstData) -> &'f [Value] {
    let only_accesses = |callee: Global| {
        ["llvm.memcpy.", "llvm.memmove.", "llvm.memset."]
            .iter()
            .any(|name| module[callee].name.starts_with(name.as_bytes()))
    };
    match &data.op {
        Op::Load(_) | Op::MaskedLoad(_) | Op::ICmp(_) | Op::Return => &[],
        Op::Store(_) | Op::MaskedStore(_) => &data.operands[..1],
        Op::Opaque(call) if call.is_hint || call.callee.is_some_and(only_accesses) => &[],
        _ if sources(data).is_some() => &[],
        _ => &data.operands,
    }
}
