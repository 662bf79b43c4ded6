//! Functions decoded for running: every value has a fixed place in a flat file of lanes, and phis are moves
//! on edges. Decoding never fails. What has no meaning here becomes a step that stops the run if reached.

mod opaque;

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use lanefold_ir::{
    Block, Cfg, Constant, Flags, Function, FunctionId, Inst, InstData, Int, Module, Op, Scalar, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use self::opaque::Call;
use crate::error::Stop;
use crate::lane::{Lane, mask, width};
use crate::loops::Loop;
use crate::memory::Symbols;
use crate::random::Random;

/// The most lanes that one function's values may have in all.
const MAX_REGISTERS: usize = 1 << 20;

/// What a run makes of a value that LLVM leaves open: `undef`, or frozen poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// Poison, which anything refines. No single pick would stand for all that the old function may do.
    Poison,
    /// Some unhelpful value.
    Arbitrary,
}

impl Choice {
    pub(crate) fn make(self, width: u32, key: u64) -> Lane {
        match self {
            Choice::Poison => Lane::POISON,
            Choice::Arbitrary => Lane::new(u128::from(Random::new(key).bits()) & mask(width)),
        }
    }
}

/// Where a value lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(crate) at: u32,
    pub(crate) lanes: u32,
    pub(crate) ty: Scalar,
    /// The width of a lane in bits.
    pub(crate) width: u32,
}

impl Slot {
    /// The place of missing results and operands: one lane that is always zero.
    pub(crate) const ZERO: Slot = Slot { at: 0, lanes: 1, ty: Scalar::Int(1), width: 1 };

    /// The register of a lane. A scalar stands in every lane.
    #[inline]
    pub(crate) fn lane(self, lane: u32) -> usize {
        (self.at + lane.min(self.lanes - 1)) as usize
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.at as usize..(self.at + self.lanes) as usize
    }

    /// The size of a lane in memory.
    pub(crate) fn bytes(self) -> u64 {
        self.width.div_ceil(8).into()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Action<'m> {
    Op(&'m Op),
    Call(Call),
    Stop(Stop),
}

/// One decoded instruction.
#[derive(Debug)]
pub(crate) struct Step<'m> {
    pub(crate) action: Action<'m>,
    pub(crate) inst: Inst,
    pub(crate) flags: Flags,
    pub(crate) result: Slot,
    /// The operands, padded to three with [`Slot::ZERO`].
    pub(crate) operands: SmallVec<[Slot; 3]>,
    /// The number of operands without the padding.
    pub(crate) arity: usize,
    /// The `!range` of the result.
    pub(crate) range: Option<Box<(Int, Int)>>,
    /// A terminator's first edge.
    pub(crate) edges: usize,
}

/// A way into a block, with the copies that the block's phis make on it.
#[derive(Debug)]
pub(crate) struct Edge {
    pub(crate) block: Block,
    /// Registers, as `(to, from)`.
    pub(crate) moves: Vec<(u32, u32)>,
    /// Whether the block is a loop's header.
    pub(crate) begins_iteration: bool,
}

/// One decoded function.
pub(crate) struct Code<'m> {
    pub(crate) function: &'m Function,
    pub(crate) steps: Vec<Step<'m>>,
    pub(crate) edges: Vec<Edge>,
    /// Each block's first step, and the fuel that the block takes.
    pub(crate) blocks: SecondaryMap<Block, (usize, u64)>,
    pub(crate) params: Vec<Slot>,
    /// The registers at entry, with the constants in place.
    pub(crate) registers: Vec<Lane>,
}

/// A function, which comes first, and all that it may call.
pub(crate) struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) codes: Vec<Code<'m>>,
    pub(crate) choice: Choice,
}

impl<'m> Program<'m> {
    pub(crate) fn new(module: &'m Module, root: FunctionId, choice: Choice, symbols: &mut Symbols) -> Self {
        let (mut functions, mut codes) = (vec![root], Vec::new());
        while let Some(&id) = functions.get(codes.len()) {
            let (function, functions) = (&module[id], &mut functions);
            let ((slots, pairs), registers) = (Default::default(), vec![Lane::new(0)]);
            codes.push(
                Decoder { module, function, choice, symbols, functions, slots, pairs, registers }.decode(),
            );
        }
        Program { module, codes, choice }
    }

    /// The fuel that it takes to run each block of the first function once.
    pub(crate) fn size(&self) -> u64 {
        self.codes[0].blocks.values().map(|&(_, fuel)| fuel).sum()
    }

    /// Every instruction of every function.
    pub(crate) fn insts(&self) -> impl Iterator<Item = &'m InstData> {
        self.codes.iter().flat_map(|code| code.function.all_insts().map(|inst| &code.function[inst]))
    }
}

struct Decoder<'m, 'a> {
    module: &'m Module,
    function: &'m Function,
    choice: Choice,
    symbols: &'a mut Symbols,
    functions: &'a mut Vec<FunctionId>,
    slots: FxHashMap<Value, Slot>,
    /// The two fields of each result of an `llvm.*.with.overflow` call.
    pairs: FxHashMap<Value, Slot>,
    registers: Vec<Lane>,
}

impl<'m> Decoder<'m, '_> {
    fn decode(mut self) -> Code<'m> {
        let function = self.function;
        // A parameter of an unknown type stops only the steps that use it.
        let params = function.args().map(|arg| self.slot(Value::Arg(arg)).unwrap_or(Slot::ZERO)).collect();
        let (mut steps, mut edges) = (Vec::with_capacity(function.inst_capacity()), Vec::new());
        let mut blocks = SecondaryMap::new();
        let loops = Loop::all(function, &Cfg::new(function));
        let headers: FxHashSet<Block> = loops.iter().map(|found| found.header).collect();
        for block in function.blocks() {
            let first = steps.len();
            for inst in function.insts(block) {
                let step = self.step(inst, edges.len());
                if !matches!(step.action, Action::Op(Op::Phi)) {
                    steps.push(step);
                }
            }
            edges.extend(
                function.successors(block).iter().map(|&to| self.edge(block, to, headers.contains(&to))),
            );
            let fuel =
                steps[first..].iter().map(|step| u64::from(step.result.lanes.max(step.operands[0].lanes)));
            blocks[block] = (first, fuel.sum());
        }
        Code { function, steps, edges, blocks, params, registers: self.registers }
    }

    fn step(&mut self, inst: Inst, edges: usize) -> Step<'m> {
        let data = &self.function[inst];
        // Fast-math attributes give a transform freedom, so they bear on the old function alone.
        let takes_attributes =
            self.choice == Choice::Poison && (matches!(data.op, Op::FCmp(_)) || data.ty.is_float());
        let mut step = Step {
            action: Action::Op(&data.op),
            inst,
            flags: if takes_attributes {
                data.flags | self.function.attributes().float_flags
            } else {
                data.flags
            },
            result: Slot::ZERO,
            operands: SmallVec::new(),
            arity: data.operands.len(),
            range: data.meta.range(self.module).map(Box::new),
            edges,
        };
        if let Err(stop) = self.resolve(data, &mut step) {
            step.action = Action::Stop(stop);
        }
        step.operands.resize(step.operands.len().max(3), Slot::ZERO);
        step
    }

    fn resolve(&mut self, data: &InstData, step: &mut Step<'m>) -> Result<(), Stop> {
        if let Op::Opaque(opaque) = &data.op {
            return self.opaque(data, opaque, step);
        }
        self.bind(data, step)
    }

    /// Gives a step the places of its result and operands.
    fn bind(&mut self, data: &InstData, step: &mut Step) -> Result<(), Stop> {
        if data.ty != Type::Void {
            step.result = self.slot(step.inst.into())?;
        }
        step.operands = data.operands.iter().map(|&operand| self.slot(operand)).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn edge(&mut self, from: Block, block: Block, begins_iteration: bool) -> Edge {
        let (function, mut moves) = (self.function, Vec::new());
        for phi in function.phis(block) {
            // A phi that cannot be decoded is a step of its own, which stops the run.
            if let Some(value) = function[phi].incoming_from(from)
                && let (Ok(to), Ok(from)) = (self.slot(phi.into()), self.slot(value))
            {
                moves.extend((0..to.lanes).map(|lane| (to.at + lane, from.lane(lane) as u32)));
            }
        }
        Edge { block, moves, begins_iteration }
    }

    fn slot(&mut self, value: Value) -> Result<Slot, Stop> {
        if let Some(&slot) = self.slots.get(&value) {
            return Ok(slot);
        }
        let slot = self.reserve(self.function.type_of(value))?;
        if let Some(constant) = self.function.as_constant(value) {
            for (index, register) in slot.range().enumerate() {
                let lane = if let Constant::Vector(lanes) = constant { &lanes[index] } else { constant };
                self.registers[register] = self.constant(lane, slot.width, register)?;
            }
        }
        self.slots.insert(value, slot);
        Ok(slot)
    }

    fn reserve(&mut self, ty: Type) -> Result<Slot, Stop> {
        let (lanes, ty) = (ty.lanes(), ty.scalar().filter(|_| ty.lanes() > 0).ok_or(Stop::Unsupported)?);
        let at = self.registers.len();
        if at + lanes as usize > MAX_REGISTERS {
            return Err(Stop::MemoryLimit);
        }
        let slot = Slot { at: at as u32, lanes, ty, width: width(ty, self.symbols.layout.pointer_bits) };
        self.registers.resize(at + lanes as usize, Lane::POISON);
        Ok(slot)
    }

    fn constant(&mut self, constant: &Constant, width: u32, register: usize) -> Result<Lane, Stop> {
        Ok(match constant {
            Constant::Int(int) => Lane::new(int.unsigned()),
            Constant::F32(bits) => Lane::new((*bits).into()),
            Constant::F64(bits) => Lane::new((*bits).into()),
            Constant::Null => Lane::new(0),
            Constant::Poison(_) => Lane::POISON,
            Constant::Undef(_) => self.choice.make(width, register as u64),
            Constant::Address(global, offset) => {
                let base = self.symbols.global(self.module, *global)?;
                Lane { bits: base.bits.wrapping_add(*offset as u128) & mask(width), ..base }
            }
            Constant::Carried(_, text) => {
                // LLVM's runtime checks have this one constant expression.
                let rest = text.strip_prefix(b"ptrtoint (ptr @").ok_or(Stop::Unsupported)?;
                let name = rest.split(|&byte| byte == b' ').next();
                let global = self.module.globals().find(|&global| Some(&*self.module[global].name) == name);
                Lane::new(
                    self.symbols.global(self.module, global.ok_or(Stop::Unsupported)?)?.bits & mask(width),
                )
            }
            Constant::Table(bytes) => self.symbols.table(Arc::clone(bytes))?,
            _ => return Err(Stop::Unsupported),
        })
    }
}
