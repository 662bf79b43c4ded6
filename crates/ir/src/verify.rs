//! The verifier. With one walk of a function and its dominator tree, it checks that:
//!
//! - there is a block, and no edge leads to the entry;
//! - every block has its phis first, then at most one exception pad, and one terminator, which is last;
//! - exactly the edges that unwind lead to exception pads;
//! - every operand and block that an instruction names is in the function;
//! - every operation has the number and types of operands and blocks that it needs;
//! - a phi has one value for each incoming edge, and the same one for edges from the same block;
//! - in reachable code, a definition dominates its uses, a phi's use being at the end of the incoming block.

mod typing;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::{Block, Cfg, Dominators, Function, Inst, Module, Op, Order, Type, Value};

/// A rule of the IR that a function breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in @{function}: {message}{}", .text.as_ref().map(|text| format!(": `{text}`")).unwrap_or_default())]
pub struct VerifyError {
    function: String,
    message: String,
    inst: Option<Inst>,
    text: Option<String>,
}

impl VerifyError {
    /// The rule that is broken.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The instruction at fault, if one is.
    pub fn inst(&self) -> Option<Inst> {
        self.inst
    }
}

type Verdict = Result<(), (Option<Inst>, String)>;

fn require(holds: bool, inst: impl Into<Option<Inst>>, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err((inst.into(), message())) }
}

impl Module {
    /// Checks that a function of this module, or one meant for it, is well formed.
    pub fn verify(&self, function: &Function) -> Result<(), VerifyError> {
        let verifier = Verifier { module: self, function };
        verifier.run().map_err(|(inst, message)| VerifyError {
            function: String::from_utf8_lossy(function.name()).into_owned(),
            message,
            inst,
            text: inst.filter(|&inst| verifier.can_show(inst)).map(|inst| self.display_inst(function, inst)),
        })
    }
}

/// Answers whether a value can be used at a place.
pub(crate) struct Availability<'a> {
    function: &'a Function,
    cfg: Cfg,
    dominators: Dominators,
    order: Order,
}

impl Availability<'_> {
    pub(crate) fn new(function: &Function) -> Availability<'_> {
        let cfg = Cfg::new(function);
        Availability {
            function,
            dominators: Dominators::new(function, &cfg),
            order: Order::new(function),
            cfg,
        }
    }

    /// Whether `value` is defined in `block` before `before`, or else by the block's end.
    pub(crate) fn holds(&self, value: Value, block: Block, before: Option<Inst>) -> bool {
        let Value::Inst(def) = value else { return true };
        let Some(home) = self.function.block_of(def) else { return false };
        let is_in_order = home != block || before.is_none_or(|user| self.order.comes_before(def, user));
        (is_in_order && self.dominators.dominates(home, block)) || !self.cfg.is_reachable(block)
    }
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Verifier<'_> {
    fn run(&self) -> Verdict {
        let function = self.function;
        require(function.entry().is_some(), None, || "a function needs at least one block".into())?;
        let mut pads = EntitySet::new();
        let is_any_broken = typing::has_broken_constant(function);
        for block in function.blocks() {
            self.structure(block, &mut pads, is_any_broken)?;
        }
        let availability = Availability::new(function);
        let mut edges = SecondaryMap::new();
        for block in function.blocks() {
            self.successors(block, &pads)?;
            for inst in function.insts(block) {
                let data = &function[inst];
                if matches!(data.op, Op::Phi) {
                    self.phi(inst, availability.cfg.predecessors(block), &mut edges)?;
                    for (from, value) in data.incoming() {
                        self.dominance(inst, value, availability.holds(value, from, None))?;
                    }
                } else {
                    for &value in &data.operands {
                        self.dominance(inst, value, availability.holds(value, block, Some(inst)))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn can_show(&self, inst: Inst) -> bool {
        let function = self.function;
        let data = &self.function[inst];
        let exists = |value: Value| match value {
            Value::Inst(def) => (def.as_u32() as usize) < function.inst_capacity(),
            _ => function.has_value(value),
        };
        data.operands.iter().all(|&value| exists(value))
            && data.blocks.iter().all(|block| (block.as_u32() as usize) < function.block_capacity())
    }

    fn label(&self, block: Block) -> String {
        self.module.display_block(self.function, block)
    }

    fn is_pad(&self, inst: Inst) -> bool {
        matches!(&self.function[inst].op, Op::Opaque(opaque) if opaque.is_pad)
    }

    fn structure(&self, block: Block, pads: &mut EntitySet<Block>, checks_constants: bool) -> Verdict {
        let function = self.function;
        let last = self.function.terminator(block);
        let mut only_phis = true;
        let mut types = SmallVec::<[Type; 8]>::new();
        for inst in function.insts(block) {
            let data = &function[inst];
            let is_pad = self.is_pad(inst);
            let is_phi = matches!(data.op, Op::Phi);
            require(only_phis || !(is_phi || is_pad), inst, || {
                "only phis may stand before a phi or an exception pad".into()
            })?;
            if is_pad {
                pads.insert(block);
            }
            only_phis &= is_phi;
            require(!data.op.is_terminator() || Some(inst) == last, inst, || {
                "a terminator must be the last instruction of its block".into()
            })?;
            types.clear();
            for &value in &data.operands {
                require(function.has_value(value), inst, || "an operand is not in the function".into())?;
                types.push(function.type_of(value));
            }
            require(data.blocks.iter().all(|&block| function.has_block(block)), inst, || {
                "it names a block that is not in the function".into()
            })?;
            let constants = if checks_constants { typing::check_constants(function, data) } else { Ok(()) };
            (constants.and_then(|()| typing::check(self.module, function, data, &types)))
                .map_err(|rule| (Some(inst), rule.into()))?;
        }
        require(last.is_some(), None, || format!("{} has no terminator", self.label(block)))
    }

    fn successors(&self, block: Block, pads: &EntitySet<Block>) -> Verdict {
        let function = self.function;
        let Some(last) = function.terminator(block) else { return Ok(()) };
        let data = &function[last];
        for (index, &next) in data.blocks.iter().enumerate() {
            require(Some(next) != function.entry(), last, || "no branch may lead to the entry block".into())?;
            let unwinds = matches!(&data.op, Op::Opaque(opaque)
                if opaque.is_pad || (opaque.unwinds && index + 1 == data.blocks.len()));
            require(unwinds == pads.contains(next), last, || {
                format!("{} must open with an exception pad exactly if this edge unwinds", self.label(next))
            })?;
        }
        Ok(())
    }

    /// `edges` is scratch space: for each block, the edges that still lack a value, and the value so far.
    fn phi(
        &self,
        phi: Inst,
        predecessors: &[Block],
        edges: &mut SecondaryMap<Block, (u32, Option<Value>)>,
    ) -> Verdict {
        for &from in predecessors {
            edges[from] = (edges[from].0 + 1, None);
        }
        for (from, value) in self.function[phi].incoming() {
            let (left, earlier) = edges[from];
            require(left > 0, phi, || {
                format!("the phi has a value for an edge from {} that does not exist", self.label(from))
            })?;
            require(earlier.is_none_or(|earlier| earlier == value), phi, || {
                format!("the phi has different values for {}", self.label(from))
            })?;
            edges[from] = (left - 1, Some(value));
        }
        for &from in predecessors {
            require(edges[from].0 == 0, phi, || {
                format!("the phi has no value for an edge from {}", self.label(from))
            })?;
        }
        Ok(())
    }

    fn dominance(&self, user: Inst, value: Value, holds: bool) -> Verdict {
        require(holds, user, || {
            let value = self.module.display_value(self.function, value);
            format!("the definition of {value} does not dominate this use")
        })
    }
}
