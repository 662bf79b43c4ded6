//! The frame around loops that replace another: runtime checks, a loop over strips of its iterations, and buffers
//! with one element for each iteration of a strip.
//!
//! ```text
//! if checks:
//!   for first in (0..=count).step_by(width):
//!     last = min(count - first, width - 1)
//!     for lane in 0..=last: ...
//!     for lane in 0..=last: ...
//! else:
//!   the old loop
//! ```

use lanefold_ir::{
    BinaryOp, Block, Builder, Flags, Function, Inst, IntPredicate, Intrinsic, Module, Op, Position, Type,
    Value,
};

/// The iterations in a strip: enough to hide the cost of starting a vector loop, and few enough that the buffers
/// stay in the first-level cache.
pub(crate) const WIDTH: i128 = 256;
/// Narrower strips spend their time starting and ending.
const LEAST_WIDTH: i128 = 16;
/// The bytes of buffers in a function that may recurse, where every level pays for them.
const RECURSIVE_FRAME_BYTES: u64 = 256;
/// The most buffers that one loop may put on the stack.
const MAX_BUFFERS: usize = 16;
const BUFFER_ALIGNMENT: u32 = 32;

/// The most iterations that a strip may have if each of these values gets a buffer. The error is the first that is no
/// scalar, or that there is no room for.
pub(crate) fn widest(
    module: &Module,
    function: &Function,
    buffered: impl Iterator<Item = Inst>,
) -> Result<i128, Inst> {
    let mut width = WIDTH;
    let mut bytes_per_lane = 0;
    for (count, inst) in buffered.enumerate() {
        let ty = function[inst].ty;
        let (Type::Scalar(_), Some(bytes)) = (ty, module.alloc_size(ty)) else { return Err(inst) };
        bytes_per_lane += bytes;
        width = fitting(module, function, bytes_per_lane).filter(|_| count < MAX_BUFFERS).ok_or(inst)?;
    }
    Ok(width)
}

/// The most iterations that a strip may have if each takes so many bytes of the stack.
pub(crate) fn fitting(module: &Module, function: &Function, bytes_per_lane: u64) -> Option<i128> {
    let room = stack_room(module, function);
    let widths = std::iter::successors(Some(WIDTH), |width| Some(width / 2));
    widths.take_while(|&width| width >= LEAST_WIDTH).find(|&width| bytes_per_lane * width as u64 <= room)
}

/// The bytes of buffers that may still be added to the function's frame.
fn stack_room(module: &Module, function: &Function) -> u64 {
    if !module.may_recurse(function) {
        return u64::MAX;
    }
    let mut room = RECURSIVE_FRAME_BYTES;
    for inst in function.entry().into_iter().flat_map(|entry| function.insts(entry)) {
        let data = &function[inst];
        // A slot with no place in the source is a buffer of an earlier loop.
        if let (&Op::Alloca(ty, _), None) = (&data.op, data.meta.span()) {
            let count = function.as_int(data.operands[0]).map_or(1, |count| count.unsigned() as u64);
            room = room.saturating_sub(count.saturating_mul(module.alloc_size(ty).unwrap_or(0)));
        }
    }
    room
}

/// Puts a buffer of `width` elements in the entry block.
pub(crate) fn allocate(function: &mut Function, ty: Type, width: i128) -> Value {
    let entry = function.entry().expect("a function with a loop has blocks");
    let mut builder = at_start(function, entry);
    let count = builder.number(Type::I64, width);
    builder.op(Op::Alloca(ty, BUFFER_ALIGNMENT), Type::PTR, Flags::empty(), &[count])
}

/// The address and alignment of one lane's element of a buffer.
pub(crate) fn element(
    module: &Module,
    builder: &mut Builder<'_>,
    buffer: Value,
    ty: Type,
    lane: Value,
) -> (Value, u32) {
    let address = builder.element(ty, module.alloc_size(ty).unwrap_or(1), buffer, lane);
    (address, module.align_of(ty).unwrap_or(1))
}

fn at_start(function: &mut Function, block: Block) -> Builder<'_> {
    let first = function.insts(block).next();
    Builder::new(function, first.map_or(Position::End(block), Position::Before))
}

/// The loop over strips. With no width, all iterations are one strip, and it is no loop.
#[derive(Clone, Copy)]
pub(crate) struct Strips {
    preheader: Block,
    pub(crate) head: Block,
    /// The `i64` number of the strip's first iteration.
    pub(crate) first: Value,
    /// The `i64` position of its last iteration within it.
    pub(crate) last: Value,
    /// The `i64` backedges that the old loop has left at `first`.
    left: Value,
    width: Option<i128>,
    /// Whether other code leads to the exit too: the old loop, or wider strips.
    shares_exit: bool,
}

impl Strips {
    /// Ends the preheader, where the builder is, and leaves the builder in the head. `count` is the old loop's
    /// backedge count, as an `i64`.
    pub(crate) fn open(
        builder: &mut Builder<'_>,
        preheader: Block,
        old_header: Block,
        checks: Option<Value>,
        count: Value,
        width: Option<i128>,
    ) -> Strips {
        let head = builder.function.add_block_after(preheader, "strip");
        match checks {
            Some(checks) => builder.branch(checks, head, old_header),
            None => builder.jump(head),
        };
        let first = builder.number(Type::I64, 0);
        let shares_exit = checks.is_some();
        Strips { preheader, head, first, last: count, left: count, width, shares_exit }.begin(builder, count)
    }

    /// Fills the head, where it leaves the builder.
    fn begin(mut self, builder: &mut Builder<'_>, count: Value) -> Strips {
        builder.position = Position::End(self.head);
        if let Some(width) = self.width {
            self.first = self.carry(builder.function, self.first);
            self.left = builder.binary(BinaryOp::Sub, count, self.first);
            let operands = [self.left, builder.number(Type::I64, width - 1)];
            self.last = builder.op(Op::Intrinsic(Intrinsic::UMin), Type::I64, Flags::empty(), &operands);
        }
        self
    }

    /// Ends the head with a branch that leaves what does not fill a strip to `narrower` strips. Returns the open
    /// block for a full strip, and those strips, which must be closed after these.
    pub(crate) fn hand_over(
        &self,
        builder: &mut Builder<'_>,
        count: Value,
        narrower: i128,
    ) -> (Block, Strips) {
        let [head, full] =
            ["strip", "strip.full"].map(|name| builder.function.add_block_after(self.head, name));
        builder.position = Position::End(self.head);
        let last_lane = builder.number(Type::I64, self.width.unwrap_or(0) - 1);
        let is_full = builder.icmp(IntPredicate::Uge, self.left, last_lane);
        builder.branch(is_full, full, head);
        let rest = Strips { preheader: self.head, head, width: Some(narrower), shares_exit: true, ..*self };
        (full, rest.begin(builder, count))
    }

    /// A value that is `start` in the first strip, and in each other what [`close`](Self::close) pairs it with.
    pub(crate) fn carry(&self, function: &mut Function, start: Value) -> Value {
        let ty = function.type_of(start);
        self.width.map_or(start, |_| at_start(function, self.head).phi(ty, &[(self.preheader, start)]).into())
    }

    /// Ends the builder's block with the way to the next strip or to `exit`, whose phis get `live_outs`. The old
    /// loop's blocks are removed unless they are the fallback.
    pub(crate) fn close(
        &self,
        builder: &mut Builder<'_>,
        carried: impl IntoIterator<Item = (Value, Value)>,
        exit: Block,
        live_outs: &[(Inst, Value)],
        old_blocks: impl IntoIterator<Item = Block>,
    ) {
        let Position::End(tail) = builder.position else { unreachable!("a strip ends in an open block") };
        if let Some(width) = self.width {
            let width = builder.number(Type::I64, width);
            let more = builder.icmp(IntPredicate::Uge, self.left, width);
            let next = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[self.first, width]);
            builder.branch(more, self.head, exit);
            for (phi, next) in carried.into_iter().chain([(self.first, next)]) {
                let phi = phi.inst().expect("what strips carry is a phi");
                builder.function[phi].add_incoming(tail, next);
            }
        } else {
            builder.jump(exit);
        }
        for &(phi, value) in live_outs {
            let phi = &mut builder.function[phi];
            if !self.shares_exit {
                phi.blocks.clear();
                phi.operands.clear();
            }
            phi.add_incoming(tail, value);
        }
        if !self.shares_exit {
            for block in old_blocks {
                builder.function.remove_block(block);
            }
        }
    }
}

/// A loop that counts from zero in an `i64`.
pub(crate) struct CountedLoop {
    pub(crate) header: Block,
    pub(crate) phi: Inst,
}

impl CountedLoop {
    /// Ends `preheader`, and leaves the builder in the new header.
    pub(crate) fn open(builder: &mut Builder<'_>, preheader: Block, name: &str) -> CountedLoop {
        let header = builder.function.add_block_after(preheader, name);
        builder.position = Position::End(preheader);
        builder.jump(header);
        builder.position = Position::End(header);
        let zero = builder.number(Type::I64, 0);
        CountedLoop { header, phi: builder.phi(Type::I64, &[(preheader, zero)]) }
    }

    /// Ends `latch` with a branch that leaves for `exit` after the iteration numbered `last`, and returns it.
    pub(crate) fn close(&self, builder: &mut Builder<'_>, latch: Block, last: Value, exit: Block) -> Inst {
        builder.position = Position::End(latch);
        let one = builder.number(Type::I64, 1);
        let next = builder.op(Op::Binary(BinaryOp::Add), Type::I64, Flags::NUW, &[self.phi.into(), one]);
        let done = builder.icmp(IntPredicate::Eq, self.phi.into(), last);
        builder.function[self.phi].add_incoming(latch, next);
        builder.branch(done, exit, self.header)
    }
}
