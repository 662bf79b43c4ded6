//! Decodes one function. That never fails: what has no meaning here becomes a step that stops the run if reached.

mod opaque;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use lanefold_ir::{
    Block, Cfg, Constant, Contract, Flags, Function, FunctionId, Inst, InstData, Module, Op, Promise, Scalar,
    Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::code::{Action, Aggregate, Call, Code, Edge, Slot, Step};
use super::rules::Rules;
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, mask, width};
use crate::loops::Loop;
use crate::memory::Symbols;

/// The most lanes that one function's values may have in all.
const MAX_REGISTERS: usize = 1 << 20;

/// Decodes a function, and adds those that it calls to `functions`.
pub(super) fn decode<'m>(
    module: &'m Module,
    id: FunctionId,
    rules: Rules,
    symbols: &mut Symbols,
    functions: &mut Vec<FunctionId>,
) -> Code<'m> {
    let mut contract = module.function_contract(&module[id]);
    if rules.is_lenient {
        contract.result.clear();
        for promises in &mut contract.arguments {
            promises.retain(|promise| matches!(promise, Promise::Dereferenceable(_)));
        }
    }
    let decoder = Decoder {
        module,
        id,
        function: &module[id],
        contract,
        rules,
        symbols,
        functions,
        slots: FxHashMap::default(),
        aggregates: FxHashMap::default(),
        registers: vec![Lane::new(0)],
        steps: Vec::new(),
    };
    decoder.run()
}

struct Decoder<'m, 'a> {
    module: &'m Module,
    id: FunctionId,
    function: &'m Function,
    contract: Contract,
    rules: Rules,
    symbols: &'a mut Symbols,
    functions: &'a mut Vec<FunctionId>,
    slots: FxHashMap<Value, Slot>,
    aggregates: FxHashMap<u32, Aggregate>,
    registers: Vec<Lane>,
    steps: Vec<Step<'m>>,
}

impl<'m> Decoder<'m, '_> {
    fn run(mut self) -> Code<'m> {
        let function = self.function;
        // A parameter of an unknown type stops only the steps that use it.
        let params = function.args().map(|arg| self.slot(Value::Arg(arg)).unwrap_or(Slot::ZERO)).collect();
        let loops = Loop::all(function, &Cfg::new(function));
        let headers: FxHashSet<Block> = loops.iter().map(|found| found.header).collect();
        let hinted =
            loops.iter().filter(|found| self.rules.hints_reorder && found.may_reorder(self.module, function));
        let reordered: FxHashSet<Block> = hinted.flat_map(|found| &found.blocks).copied().collect();
        let started = self.started_allocas();
        let mut edges = Vec::new();
        let mut blocks = SecondaryMap::new();
        for block in function.blocks() {
            let first = self.steps.len();
            let mut granted = function.attributes().float_flags & self.rules.attribute_flags;
            if reordered.contains(&block) {
                granted |= Flags::REASSOC;
            }
            for inst in function.insts(block) {
                self.instruction(inst, granted, edges.len());
                // An object that some `llvm.lifetime.start` names is dead until then.
                if started.contains(&inst)
                    && let Ok(pointer) = self.slot(inst.into())
                {
                    self.aside(inst, Action::Call(Call::LifetimeEnd), Slot::ZERO, pointer);
                }
            }
            edges.extend(
                function.successors(block).iter().map(|&to| self.edge(block, to, headers.contains(&to))),
            );
            let steps = self.steps[first..].iter().filter(|step| !matches!(step.action, Action::Hold(_)));
            blocks[block] =
                (first, steps.map(|step| u64::from(step.result.lanes.max(step.operands[0].lanes))).sum());
        }
        let Decoder { steps, registers, aggregates, contract, .. } = self;
        Code { function, steps, edges, blocks, params, registers, aggregates, contract }
    }

    /// Adds the step of an instruction, between those that hold its operands and its result to their promises.
    fn instruction(&mut self, inst: Inst, granted: Flags, edges: usize) {
        let data = &self.function[inst];
        let contract = self.module.inst_contract(self.id, inst);
        let mut flags = data.flags | contract.flags;
        if matches!(data.op, Op::FCmp(_)) || data.ty.is_float() {
            flags |= granted;
        }
        let range = contract.result.iter().find_map(|promise| match promise {
            Promise::Range(ranges) => ranges.first().copied().map(Box::new),
            _ => None,
        });
        let mut step = Step {
            action: Action::Op(&data.op),
            inst,
            flags,
            result: Slot::ZERO,
            operands: SmallVec::new(),
            arity: data.operands.len(),
            range,
            edges,
        };
        if let Err(stop) = self.resolve(data, &contract, &mut step) {
            step.action = Action::Stop(stop);
        }
        step.operands.resize(step.operands.len().max(3), Slot::ZERO);
        let result = step.result;
        if !matches!(step.action, Action::Op(Op::Phi)) {
            self.steps.push(step);
        }
        if !contract.result.is_empty() && !self.rules.is_lenient {
            self.aside(inst, Action::Hold(contract.result.into()), result, result);
        }
    }

    fn resolve(&mut self, data: &InstData, contract: &Contract, step: &mut Step<'m>) -> Result<(), Stop> {
        match &data.op {
            Op::Opaque(opaque) if opaque.is_hint => {
                step.action = Action::Call(self.hint(data, step)?);
                return Ok(());
            }
            Op::Opaque(opaque) => {
                self.bind(data, step)?;
                step.action = self.opaque(data, opaque, contract, step).ok_or(Stop::Unsupported)?;
            }
            Op::Call(name) => {
                self.bind(data, step)?;
                step.action = Action::Call(self.new_call(name, data, step).ok_or(Stop::Unsupported)?);
            }
            Op::Return if self.contract.no_return => return Err(Undefined::NoReturn.into()),
            _ => self.bind(data, step)?,
        }
        let returned = [self.contract.result.clone()];
        let promised = if data.op == Op::Return { &returned[..] } else { &contract.arguments };
        for ((slot, &operand), promises) in step.operands.iter_mut().zip(&data.operands).zip(promised) {
            if !promises.is_empty() && !self.rules.is_lenient {
                // Only this use of the value may turn to poison, so it gets a copy.
                let copy = self.reserve(self.function.type_of(operand))?;
                self.aside(step.inst, Action::Hold(promises[..].into()), copy, *slot);
                *slot = copy;
            }
        }
        Ok(())
    }

    /// Adds a step that is only a part of what `inst` means.
    fn aside(&mut self, inst: Inst, action: Action<'m>, result: Slot, operand: Slot) {
        let operands = smallvec![operand, Slot::ZERO, Slot::ZERO];
        self.steps.push(Step {
            action,
            inst,
            flags: Flags::empty(),
            result,
            operands,
            arity: 1,
            range: None,
            edges: 0,
        });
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
            self.fill(slot, constant)?;
        }
        self.slots.insert(value, slot);
        Ok(slot)
    }

    fn fill(&mut self, slot: Slot, constant: &Constant) -> Result<(), Stop> {
        let members = match constant {
            Constant::Carried(ty, text) if slot.is_aggregate => {
                self.module.constant_scalars(*ty, text).ok_or(Stop::Unsupported)?.into()
            }
            Constant::Vector(lanes) => Arc::clone(lanes),
            _ => Arc::default(),
        };
        for (index, register) in slot.range().enumerate() {
            let scalar = if slot.is_aggregate { self.aggregates[&slot.at].scalars[index].0 } else { slot };
            self.registers[register] =
                self.constant(members.get(index).unwrap_or(constant), scalar.width, register)?;
        }
        Ok(())
    }

    fn reserve(&mut self, ty: Type) -> Result<Slot, Stop> {
        let pointer_bits = self.symbols.layout.pointer_bits;
        let plain =
            |at, lanes, ty| Slot { at, lanes, ty, width: width(ty, pointer_bits), is_aggregate: false };
        let at = self.registers.len() as u32;
        if let Some(scalar) = ty.scalar().filter(|_| ty.lanes() > 0) {
            return self.claim(plain(at, ty.lanes(), scalar));
        }
        let scalars = self.module.scalars(ty).ok_or(Stop::Unsupported)?;
        let size = self.module.store_size(ty).ok_or(Stop::Unsupported)?;
        let slot =
            self.claim(Slot { is_aggregate: true, ..plain(at, scalars.len() as u32, Scalar::Int(128)) })?;
        let scalars = (at..).zip(scalars).map(|(at, (scalar, offset))| (plain(at, 1, scalar), offset));
        self.aggregates.insert(at, Aggregate { size, scalars: scalars.collect() });
        Ok(slot)
    }

    fn claim(&mut self, slot: Slot) -> Result<Slot, Stop> {
        let end = slot.at as usize + slot.lanes as usize;
        if end > MAX_REGISTERS {
            return Err(Stop::MemoryLimit);
        }
        self.registers.resize(end, Lane::POISON);
        Ok(slot)
    }

    fn constant(&mut self, constant: &Constant, width: u32, register: usize) -> Result<Lane, Stop> {
        Ok(match constant {
            Constant::Int(int) => Lane::new(int.unsigned()),
            Constant::F16(bits) | Constant::BF16(bits) => Lane::new((*bits).into()),
            Constant::F32(bits) => Lane::new((*bits).into()),
            Constant::F64(bits) => Lane::new((*bits).into()),
            Constant::Null => Lane::new(0),
            Constant::Poison(_) => Lane::POISON,
            Constant::Undef(_) => self.rules.choice.make(width, register as u64),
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
            // The function is taken to be there, so that the code which calls it runs.
            Constant::Weak(_) => self.symbols.table(Arc::from([0]))?,
            Constant::Table(bytes) => self.symbols.table(Arc::clone(bytes))?,
            _ => return Err(Stop::Unsupported),
        })
    }
}
