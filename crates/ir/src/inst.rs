//! Instructions. Every one has the same shape: an operation, a type, operands, blocks and flags. An [`Op`]
//! holds no operand, so that plans reuse it over their own values.

use std::sync::Arc;

use bitflags::bitflags;
use smallvec::{SmallVec, smallvec};

use crate::carried::Hole;
use crate::syntax::Span;
use crate::{Block, Global, Intrinsic, Meta, MetaId, Reduce, Type, Value};

keywords! {
    /// An operator on two values of one type.
    BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

keywords! {
    /// A conversion.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", IntToPtr = "inttoptr", BitCast = "bitcast",
    }
}

keywords! {
    /// The predicate of an `icmp`.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

keywords! {
    /// The predicate of an `fcmp`. Its position in `ALL` has the bits equal, greater, less and unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one",
        Ord = "ord", Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Une = "une", True = "true",
    }
}

impl BinaryOp {
    /// Whether this is an integer division or remainder, which is undefined for some operands.
    pub fn is_division(self) -> bool {
        matches!(self, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem)
    }
}

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// Whether it orders its operands as signed numbers.
    pub fn is_signed(self) -> bool {
        self >= IntPredicate::Sgt
    }
}

impl FloatPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> FloatPredicate {
        Self::ALL[self as usize ^ 0b1111]
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> FloatPredicate {
        let bits = self as usize;
        Self::ALL[bits & 0b1001 | (bits & 0b0010) << 1 | (bits & 0b0100) >> 1]
    }
}

bitflags! {
    /// The flags of an instruction, fast-math flags included.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// `nuw`.
        const NUW = 1;
        /// `nsw`.
        const NSW = 1 << 1;
        /// `exact`.
        const EXACT = 1 << 2;
        /// `disjoint`.
        const DISJOINT = 1 << 3;
        /// `nneg`.
        const NNEG = 1 << 4;
        /// `samesign`.
        const SAMESIGN = 1 << 5;
        /// `inbounds`.
        const INBOUNDS = 1 << 6;
        /// `nusw`.
        const NUSW = 1 << 7;
        /// `reassoc`.
        const REASSOC = 1 << 8;
        /// `nnan`.
        const NNAN = 1 << 9;
        /// `ninf`.
        const NINF = 1 << 10;
        /// `nsz`.
        const NSZ = 1 << 11;
        /// `arcp`.
        const ARCP = 1 << 12;
        /// `contract`.
        const CONTRACT = 1 << 13;
        /// `afn`.
        const AFN = 1 << 14;
        /// `fast`: every fast-math flag.
        const FAST = 0x7f << 8;
        /// The flags that turn some results into poison.
        const POISONING = 0xff | Self::NNAN.bits() | Self::NINF.bits();
    }
}

bitflags! {
    /// What an instruction may do besides giving a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// It reads memory.
        const READS = 1;
        /// It writes memory.
        const WRITES = 1 << 1;
        /// It is undefined for some operands, so it must stay under its guard.
        const TRAPS = 1 << 2;
        /// It may unwind, never return, synchronize or otherwise be observed: it stays where it is.
        const PINNED = 1 << 3;
    }
}

/// How a load or store touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The promised alignment, in bytes.
    pub align: u32,
    /// Whether it is `volatile`.
    pub volatile: bool,
}

impl Access {
    /// A plain access with this alignment.
    pub fn aligned(align: u32) -> Access {
        Access { align, volatile: false }
    }

    /// The same access, `volatile`.
    pub fn volatile(self) -> Access {
        Access { volatile: true, ..self }
    }
}

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GepStep {
    /// The index, sign-extended, times this many bytes.
    Scale(u64),
    /// This many bytes: the index is a constant that names a struct's field.
    Field(u64),
}

/// The shape of a `getelementptr`, already laid out in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Gep {
    /// The source element type.
    pub source: Type,
    /// One step per index.
    pub steps: SmallVec<[GepStep; 2]>,
}

/// An instruction outside our set, kept as text with holes for its operands and blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Opaque {
    /// The worst that it may do.
    pub effects: Effects,
    /// Whether it ends a block.
    pub is_terminator: bool,
    /// For a direct `call`, the function called. The operands are then exactly its arguments.
    pub callee: Option<Global>,
    /// Whether it only informs the optimizer, as `llvm.lifetime.*`, `llvm.sideeffect` and
    /// `llvm.experimental.noalias.scope.decl` do, so that a copy of the code may leave it out.
    pub is_hint: bool,
    /// Whether it opens a block that only unwinding may enter.
    pub is_pad: bool,
    /// Whether its last block is entered by unwinding.
    pub unwinds: bool,
    /// Whether its result is a `token`, which no phi or `select` may carry.
    pub gives_token: bool,
    /// The function that any kind of call names.
    pub(crate) target: Option<Global>,
    pub(crate) declared_scopes: Option<MetaId>,
    pub(crate) text: Span,
    pub(crate) holes: SmallVec<[Hole; 4]>,
}

/// What an instruction does. Operands are listed in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `[left, right]`.
    Binary(BinaryOp),
    /// `[value]`.
    FNeg,
    /// `[value]`.
    Cast(CastOp),
    /// `[left, right]`.
    ICmp(IntPredicate),
    /// `[left, right]`.
    FCmp(FloatPredicate),
    /// `[condition, if true, if false]`.
    Select,
    /// `[value]`.
    Freeze,
    /// `[base, indices...]`.
    Gep(Arc<Gep>),
    /// A call of a lane-wise intrinsic.
    Intrinsic(Intrinsic),
    /// `[vector]`, or `[start, vector]` for a float sum or product.
    Reduce(Reduce),
    /// `[vector, index]`.
    ExtractElement,
    /// `[vector, lane value, index]`.
    InsertElement,
    /// `[left, right]`. `None` is a poison lane.
    Shuffle(Arc<[Option<u32>]>),
    /// `[count]` elements of a type, with an alignment.
    Alloca(Type, u32),
    /// `[address]`.
    Load(Access),
    /// `[value, address]`.
    Store(Access),
    /// `[address, mask, pass-through]`.
    MaskedLoad(Access),
    /// `[value, address, mask]`.
    MaskedStore(Access),
    /// `[addresses, mask, pass-through]`.
    Gather(Access),
    /// `[value, addresses, mask]`.
    Scatter(Access),
    /// `[address, mask, pass-through]`.
    ExpandLoad,
    /// `[value, address, mask]`.
    CompressStore,
    /// `[address]`: `call ptr asm "", "=r,0"(ptr)`, the same address with its object hidden from LLVM.
    HideAddress,
    /// `[arguments...]`: a call of the function of this name, which touches no memory and is safe for all arguments. The
    /// printer declares it unless the module has. Only new code has this: a call that is read is [`Op::Opaque`].
    Call(Arc<str>),
    /// `[condition]`: `llvm.assume`. With operand bundles it is an opaque hint.
    Assume,
    /// One operand for each of the instruction's blocks, which are the incoming edges.
    Phi,
    /// No operand, and one block.
    Jump,
    /// `[condition]`, and the blocks for true and false.
    Branch,
    /// `[value, cases...]`, and the default block followed by one for each case.
    Switch,
    /// `[]` or `[value]`.
    Return,
    /// `unreachable`.
    Unreachable,
    /// Anything else.
    Opaque(Arc<Opaque>),
}

impl Op {
    /// `getelementptr i8`: `[base, offset in bytes]`.
    pub fn byte_offset() -> Op {
        Op::index(Type::I8, 1)
    }

    /// `getelementptr` with one index over elements of `size` bytes: `[base, index]`.
    pub fn index(element: Type, size: u64) -> Op {
        Op::Gep(Arc::new(Gep { source: element, steps: smallvec![GepStep::Scale(size)] }))
    }

    /// A shuffle with no poison lane.
    pub fn shuffle(lanes: impl IntoIterator<Item = u32>) -> Op {
        Op::Shuffle(lanes.into_iter().map(Some).collect())
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        match self {
            Op::Jump | Op::Branch | Op::Switch | Op::Return | Op::Unreachable => true,
            Op::Opaque(opaque) => opaque.is_terminator,
            _ => false,
        }
    }

    /// Whether it is an intrinsic that back ends turn into a call of the maths library.
    pub fn is_library_call(&self) -> bool {
        use Intrinsic::*;
        matches!(self, Op::Intrinsic(Sin | Cos | Tan | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Pow | PowI))
    }

    /// Whether two copies of it, with these flags and the same operands, always give the same value. Whatever copies
    /// code must ask, since a back end may fuse or approximate one copy of a float operation and not the other.
    pub fn is_repeatable(&self, flags: Flags) -> bool {
        use Intrinsic::*;
        let latitude = Flags::FAST - Flags::NNAN - Flags::NINF;
        match self {
            Op::Freeze | Op::Opaque(_) | Op::Call(_) | Op::Intrinsic(FMulAdd) => false,
            // Either zero, and either answer to a signalling NaN, will do.
            Op::Intrinsic(MinNum | MaxNum) | Op::Reduce(Reduce::FMin | Reduce::FMax) => false,
            // A library's scalar and vector functions, and a constant folder, all round in their own way.
            _ if self.is_library_call() => false,
            Op::FCmp(_) => true,
            _ => !flags.intersects(latitude),
        }
    }

    /// The worst that it may do, whatever its operands.
    pub fn effects(&self) -> Effects {
        let reads = Effects::READS | Effects::TRAPS;
        let writes = Effects::WRITES | Effects::TRAPS;
        match self {
            Op::Binary(op) if op.is_division() => Effects::TRAPS,
            Op::Load(access) | Op::Store(access) if access.volatile => Effects::all(),
            Op::Load(_) | Op::MaskedLoad(_) | Op::Gather(_) | Op::ExpandLoad => reads,
            Op::Store(_) | Op::MaskedStore(_) | Op::Scatter(_) | Op::CompressStore => writes,
            Op::Assume => Effects::TRAPS,
            Op::Opaque(opaque) => opaque.effects,
            Op::Alloca(..) | Op::Phi => Effects::PINNED,
            _ if self.is_terminator() => Effects::PINNED,
            _ => Effects::empty(),
        }
    }
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its operands, in the order that [`Op`] gives.
    pub operands: SmallVec<[Value; 3]>,
    /// A terminator's successors, or a phi's incoming blocks.
    pub blocks: SmallVec<[Block; 2]>,
    /// Its flags.
    pub flags: Flags,
    /// Its metadata.
    pub meta: Meta,
}

impl InstData {
    /// An instruction with no blocks, flags or metadata.
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> InstData {
        InstData {
            op,
            ty,
            operands: operands.into(),
            blocks: SmallVec::new(),
            flags: Flags::empty(),
            meta: Meta::default(),
        }
    }

    /// A phi's incoming edges.
    pub fn incoming(&self) -> impl Iterator<Item = (Block, Value)> + '_ {
        self.blocks.iter().copied().zip(self.operands.iter().copied())
    }

    /// The value that a phi takes from `block`.
    pub fn incoming_from(&self, block: Block) -> Option<Value> {
        self.incoming().find_map(|(from, value)| (from == block).then_some(value))
    }

    /// Gives a phi one more incoming edge.
    pub fn add_incoming(&mut self, block: Block, value: Value) {
        self.blocks.push(block);
        self.operands.push(value);
    }
}
