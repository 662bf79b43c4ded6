//! The machine that runs a [`Program`]. This file has its control flow; its calls use no native stack.

mod access;
mod call;
mod compute;
mod contract;
mod events;
mod float;
mod int;
mod vendor;

use cranelift_entity::SecondaryMap;
use lanefold_ir::{Block, Inst, Meta, Op};
use smallvec::SmallVec;

pub(crate) use self::events::Event;
pub(crate) use self::float::Floats;
pub(crate) use self::vendor::Vendor;
use crate::error::{Stop, Undefined};
use crate::lane::{Lane, Lanes};
use crate::memory::{Memory, Promises, Scope};
use crate::program::{Action, Call, Code, Program, Step};

/// The deepest nesting of calls.
const MAX_DEPTH: usize = 256;
/// The most lanes in all the frames of a run.
const MAX_STACK: usize = 1 << 21;

/// One run of a program.
pub(crate) struct Machine<'p, 'm> {
    program: &'p Program<'m>,
    pub(crate) memory: Memory<'p>,
    pub(crate) floats: Floats,
    /// Present if aliasing promises are being checked, which is slow.
    pub(crate) promises: Option<Promises<'m>>,
    pub(crate) fuel: u64,
    /// How often each block of the first function ran.
    pub(crate) visits: SecondaryMap<Block, u64>,
    /// Whether poison was frozen.
    pub(crate) froze_poison: bool,
    /// The calls of unknown functions so far.
    pub(crate) events: Vec<Event>,
    /// Those of the old run, if this is the new one.
    pub(crate) script: Option<&'p [Event]>,
    frame: Frame,
    callers: Vec<Frame>,
    scratch: Vec<Lane>,
}

#[derive(Default)]
struct Frame {
    code: usize,
    /// The step after the one that is running.
    next: usize,
    registers: Vec<Lane>,
    /// What to release on return.
    scope: Scope,
}

impl<'p, 'm> Machine<'p, 'm> {
    pub(crate) fn new(program: &'p Program<'m>, memory: Memory<'p>, floats: Floats, fuel: u64) -> Self {
        let (frame, callers, scratch, visits) = Default::default();
        Machine {
            program,
            memory,
            floats,
            promises: None,
            fuel,
            visits,
            froze_poison: false,
            events: Vec::new(),
            script: None,
            frame,
            callers,
            scratch,
        }
    }

    /// Runs the first function, and gives the lanes of its result.
    pub(crate) fn run(&mut self, arguments: &[Lanes]) -> Result<Lanes, Stop> {
        self.open_frame(0, arguments)?;
        loop {
            let code = self.code();
            let step = code.steps.get(self.frame.next).ok_or(Stop::Unsupported)?;
            self.frame.next += 1;
            match step.action {
                Action::Op(Op::Jump) => self.follow(code, step.edges)?,
                Action::Op(Op::Branch) => {
                    self.follow(code, step.edges + usize::from(self.condition(step)? == 0))?
                }
                Action::Op(Op::Switch) => {
                    let value = self.condition(step)?;
                    let case = (1..step.arity).find(|&case| self.operand(step, case, 0).bits == value);
                    self.follow(code, step.edges + case.unwrap_or(0))?;
                }
                Action::Op(Op::Return) => {
                    let result = if step.arity == 0 { Lanes::new() } else { self.lanes(step, 0) };
                    if !self.close_frame(&result) {
                        return Ok(result);
                    }
                }
                Action::Op(op) => self.compute(op, step)?,
                Action::Call(Call::Defined(callee)) => {
                    let arguments: SmallVec<[Lanes; 4]> =
                        (0..step.arity).map(|at| self.lanes(step, at)).collect();
                    let stack: usize = self.callers.iter().map(|frame| frame.registers.len()).sum();
                    if self.callers.len() >= MAX_DEPTH || stack > MAX_STACK {
                        return Err(Stop::MemoryLimit);
                    }
                    self.callers.push(std::mem::take(&mut self.frame));
                    self.open_frame(callee, &arguments)?;
                }
                Action::Call(call) => self.call(call, step)?,
                Action::Unknown(ref unknown) => self.event(unknown, step)?,
                Action::Hold(ref promises) => {
                    self.frame.registers.copy_within(step.operands[0].range(), step.result.at as usize);
                    self.hold(step.result, promises)?;
                }
                Action::Stop(stop) => return Err(stop),
            }
        }
    }

    /// The instruction that ran last, as text.
    pub(crate) fn last_instruction(&self) -> String {
        let code = self.code();
        match self.frame.next.checked_sub(1).and_then(|last| code.steps.get(last)) {
            Some(step) => self.program.module.display_inst(code.function, step.inst).trim().to_owned(),
            None => format!("the entry of @{}", String::from_utf8_lossy(code.function.name())),
        }
    }

    fn code(&self) -> &'p Code<'m> {
        &self.program.codes[self.frame.code]
    }

    fn meta(&self, inst: Inst) -> &'m Meta {
        &self.code().function[inst].meta
    }

    #[inline]
    fn operand(&self, step: &Step, operand: usize, lane: u32) -> Lane {
        self.frame.registers[step.operands[operand].lane(lane)]
    }

    fn lanes(&self, step: &Step, operand: usize) -> Lanes {
        self.frame.registers[step.operands[operand].range()].into()
    }

    #[inline]
    fn set(&mut self, step: &Step, lane: u32, value: Lane) {
        self.frame.registers[(step.result.at + lane) as usize] = value;
    }

    fn set_all(&mut self, step: &Step, lanes: &[Lane]) {
        self.frame.registers[step.result.at as usize..][..lanes.len()].copy_from_slice(lanes);
    }

    fn condition(&self, step: &Step) -> Result<u128, Undefined> {
        let condition = self.operand(step, 0, 0);
        if condition.is_poison() { Err(Undefined::BranchOnPoison) } else { Ok(condition.bits) }
    }

    fn burn(&mut self, fuel: u64) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }

    fn follow(&mut self, code: &Code, edge: usize) -> Result<(), Stop> {
        let edge = &code.edges[edge];
        // Phis read all their operands before any of them changes.
        let registers = &mut self.frame.registers;
        self.scratch.clear();
        self.scratch.extend(edge.moves.iter().map(|&(_, from)| registers[from as usize]));
        for (&(to, _), &lane) in edge.moves.iter().zip(&self.scratch) {
            registers[to as usize] = lane;
        }
        if edge.begins_iteration
            && let Some(Promises { in_place: Some(in_place), .. }) = &mut self.promises
        {
            in_place.begin_iteration();
        }
        self.enter(code, edge.block)
    }

    fn enter(&mut self, code: &Code, block: Block) -> Result<(), Stop> {
        let (first, fuel) = code.blocks[block];
        self.burn(fuel)?;
        self.frame.next = first;
        if self.callers.is_empty() {
            self.visits[block] += 1;
        }
        Ok(())
    }

    fn open_frame(&mut self, index: usize, arguments: &[Lanes]) -> Result<(), Stop> {
        let code = &self.program.codes[index];
        let scope = self.memory.open_scope();
        self.frame = Frame { code: index, next: 0, registers: code.registers.clone(), scope };
        if index != 0 {
            self.burn(code.registers.len() as u64 / 8)?;
        }
        for ((arg, slot), argument) in code.function.args().zip(&code.params).zip(arguments) {
            for (register, &lane) in slot.range().zip(argument).filter(|&(register, _)| register != 0) {
                self.frame.registers[register] = self.pass(&code.function[arg], lane)?;
            }
            self.hold(*slot, code.promises_of(arg))?;
        }
        self.enter(code, code.function.entry().ok_or(Stop::Unsupported)?)
    }

    /// Hands `result` to the caller, if there is one.
    fn close_frame(&mut self, result: &[Lane]) -> bool {
        self.memory.close_scope(self.frame.scope);
        if let Some(promises) = &mut self.promises {
            promises.leave(self.callers.len());
        }
        let Some(caller) = self.callers.pop() else { return false };
        self.frame = caller;
        let call = &self.code().steps[self.frame.next - 1];
        self.set_all(call, result);
        true
    }
}
