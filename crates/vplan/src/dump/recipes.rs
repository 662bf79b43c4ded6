//! Prints each recipe of a plan as one line of a dump.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lanefold_ir::{Flags, Module, Op, Type};

use super::Dump;
use super::layout::Names;
use crate::cost::Prices;
use crate::{PhiKind, Recipe, RecipeId, RecipeKind, Role, VpBlock};

pub(super) struct Printer<'a> {
    dump: Dump<'a>,
    pub(super) blocks: SecondaryMap<VpBlock, String>,
    values: SecondaryMap<RecipeId, String>,
    /// The edges into each block, with the block that they leave.
    edges: SecondaryMap<VpBlock, Vec<(VpBlock, RecipeId)>>,
    prices: Option<Prices<'a>>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(dump: Dump<'a>, blocks: SecondaryMap<VpBlock, String>) -> Printer<'a> {
        let plan = dump.plan;
        let mut names = Names::default();
        let mut numbers = 0..;
        let mut values = SecondaryMap::new();
        let mut edges = SecondaryMap::<_, Vec<_>>::new();
        for (block, id) in
            plan.blocks().iter().flat_map(|&block| plan.contents(block).map(move |id| (block, id)))
        {
            if let Some((to, _)) = plan[id].edge() {
                edges[to].push((block, id));
            }
            values[id] = match plan[id].origin.filter(|_| plan[id].is_named()) {
                _ if plan[id].ty == Type::Void => continue,
                Some(inst) => {
                    let name = dump.module.display_value(dump.function, inst.into());
                    format!("ir<{name}>{}", names.suffix(&name))
                }
                None => format!("vp<%{}>", numbers.next().unwrap_or(0)),
            };
        }
        Printer { dump, blocks, values, edges, prices: dump.costs.map(|target| Prices::new(plan, target)) }
    }

    pub(super) fn value(&self, id: RecipeId) -> String {
        let Dump { plan, module, function, .. } = self.dump;
        match &plan[id].kind {
            RecipeKind::LiveIn(value) => format!("ir<{}>", module.display_value(function, *value)),
            RecipeKind::Constant(lanefold_ir::Constant::Table(bytes)) => {
                format!("ir<table of {} bytes>", bytes.len())
            }
            RecipeKind::Constant(lanefold_ir::Constant::Vector(lanes)) => {
                format!("ir<[{}]>", lanes.iter().map(|lane| module.display_constant(lane)).join(", "))
            }
            RecipeKind::Constant(constant) => format!("ir<{}>", module.display_constant(constant)),
            _ => self.values[id].clone(),
        }
    }

    pub(super) fn parameter(&self, block: VpBlock, at: usize, id: RecipeId) -> String {
        let plan = self.dump.plan;
        if plan[id].kind != RecipeKind::Parameter {
            return self.recipe(id);
        }
        let incoming = self.edges[block].iter().filter_map(|&(from, edge)| {
            Some(format!("[ {}, {} ]", self.value(*plan[edge].edge()?.1.get(at)?), self.blocks[from]))
        });
        format!("EMIT-SCALAR {} = phi {}", self.value(id), incoming.format(", "))
    }

    pub(super) fn recipe(&self, id: RecipeId) -> String {
        let Dump { plan, module, function, .. } = self.dump;
        let recipe = &plan[id];
        let mut operands = recipe.operands.iter().map(|&operand| self.value(operand)).collect_vec();
        let action = match &recipe.kind {
            RecipeKind::HeaderPhi { .. } | RecipeKind::InnerPhi => "phi".to_owned(),
            RecipeKind::Op(op) | RecipeKind::Replicate(op) | RecipeKind::MaskedReplicate(op) => {
                self.operation(op, recipe, &mut operands)
            }
            RecipeKind::Splice(1) => "first-order splice".to_owned(),
            RecipeKind::Splice(distance) => format!("splice by {distance}"),
            RecipeKind::BranchOnCond(to) => {
                operands.truncate(1);
                operands.push(self.blocks[*to].clone());
                "branch-on-cond".to_owned()
            }
            RecipeKind::Resume | RecipeKind::Exit => {
                let is_exit = recipe.kind == RecipeKind::Exit;
                let phis =
                    function.phis(plan.frame().exit.filter(|_| is_exit).unwrap_or(plan.frame().header));
                for (phi, value) in phis.zip(&mut operands) {
                    *value = format!("{} = {value}", module.display_value(function, phi.into()));
                }
                if is_exit { "exit" } else { "resume" }.to_owned()
            }
            RecipeKind::While => "while".to_owned(),
            RecipeKind::Scratch(..) => "scratch".to_owned(),
            RecipeKind::Broadcast => "broadcast".to_owned(),
            RecipeKind::Pack => "buildvector".to_owned(),
            RecipeKind::Permute => "permute".to_owned(),
            RecipeKind::JoinParts => "join-parts".to_owned(),
            RecipeKind::SplitParts => "split-parts".to_owned(),
            RecipeKind::BranchOnCount(_) => "branch-on-count".to_owned(),
            _ => String::new(),
        };
        let result = if recipe.ty == Type::Void { String::new() } else { format!("{} =", self.value(id)) };
        let line = [self.title(recipe), &result, &action, &operands.join(", ")]
            .into_iter()
            .filter(|part| !part.is_empty())
            .join(" ");
        match self.prices.as_ref().map(|prices| prices.target.throughput(prices.of(id))) {
            Some(cycles) if cycles > 0.0 => format!("{line}  ; cost {cycles:.2}"),
            _ => line,
        }
    }

    fn operation(&self, op: &Op, recipe: &Recipe, operands: &mut Vec<String>) -> String {
        let plan = self.dump.plan;
        let from_end = recipe
            .operands
            .get(1)
            .and_then(|&lane| plan.as_int(lane))
            .map(|lane| i128::from(plan[recipe.operands[0]].ty.lanes()) - lane.signed());
        match (op, from_end, operands.last_mut()) {
            (Op::ExtractElement, Some(back @ 1..=2), _)
                if recipe.kind == RecipeKind::Op(Op::ExtractElement) =>
            {
                operands.pop();
                return if back == 1 { "extract-last-element" } else { "extract-penultimate-element" }
                    .to_owned();
            }
            (Op::Cast(_), _, Some(last)) => {
                *last += &format!(" to {}", self.dump.module.display_type(recipe.ty.lane()))
            }
            (Op::Shuffle(lanes), ..) => {
                operands.push(format!("[{}]", lanes.iter().map(|lane| lane.map_or(-1, i64::from)).join(", ")))
            }
            (Op::Store(_) | Op::MaskedStore(_) | Op::Scatter(_) | Op::CompressStore, ..) => {
                operands.swap(0, 1)
            }
            _ => {}
        }
        let flags = if recipe.flags.contains(Flags::FAST) {
            vec!["fast".to_owned()]
        } else {
            recipe.flags.iter_names().map(|(name, _)| name.to_lowercase()).collect()
        };
        [mnemonic(self.dump.module, op)].into_iter().chain(flags).join(" ")
    }

    fn title(&self, recipe: &Recipe) -> &'static str {
        let is_vector = recipe.ty.is_vector()
            || recipe.operands.iter().any(|&operand| self.dump.plan[operand].ty.is_vector());
        match (&recipe.kind, recipe.role) {
            (RecipeKind::HeaderPhi { kind, .. }, _) => match kind {
                PhiKind::Canonical => "CANONICAL-INDUCTION",
                PhiKind::Induction => "WIDEN-INDUCTION",
                PhiKind::Recurrence => "FIRST-ORDER-RECURRENCE-PHI",
                PhiKind::Reduction => "WIDEN-REDUCTION-PHI",
                PhiKind::Scan => "SCAN-PHI",
            },
            (RecipeKind::InnerPhi, _) if is_vector => "WIDEN-PHI",
            (RecipeKind::InnerPhi, _) => "EMIT-SCALAR",
            (RecipeKind::BranchOnMask, _) => "BRANCH-ON-MASK",
            (RecipeKind::PredicatedPhi, _) => "PHI-PREDICATED-INSTRUCTION",
            (_, Role::ScalarSteps) => "SCALAR-STEPS",
            (RecipeKind::Replicate(_) | RecipeKind::MaskedReplicate(_), _) => "REPLICATE",
            (_, Role::Instruction | Role::StableLoad) if is_vector => "WIDEN",
            (_, Role::Instruction | Role::StableLoad) => "CLONE",
            (_, Role::Blend) => "BLEND",
            (_, Role::Emit) => "EMIT",
            (_, Role::VectorPointer) => "VECTOR-POINTER",
            (_, Role::Interleave) => "INTERLEAVE-GROUP",
            (_, Role::Reduce) => "REDUCE",
            (_, Role::PartialReduce) => "PARTIAL-REDUCE",
            (_, Role::Result) => "COMPUTE-RESULT",
            (_, Role::Scan) => "SCAN",
            (_, Role::Linear) => "LINEAR-RECURRENCE",
            (_, Role::Extremum) => "EXTREMUM",
            (_, Role::FindLast) => "FIND-LAST",
            (_, Role::Compress) => "COMPRESS",
            (_, Role::Search) => "SEARCH",
            (_, Role::Serial) => "SERIAL",
            (_, Role::Transpose) => "TRANSPOSE",
        }
    }
}

pub(crate) fn mnemonic(module: &Module, op: &Op) -> String {
    let word = match op {
        Op::Binary(op) => op.keyword(),
        Op::Cast(op) => op.keyword(),
        Op::ICmp(predicate) => return format!("icmp {predicate}"),
        Op::FCmp(predicate) => return format!("fcmp {predicate}"),
        Op::Intrinsic(intrinsic) => return format!("call llvm.{intrinsic}"),
        Op::Reduce(reduce) => return format!("reduce.{reduce}"),
        Op::FNeg => "fneg",
        Op::Select => "select",
        Op::Freeze => "freeze",
        Op::Gep(_) => "getelementptr",
        Op::ExtractElement => "extractelement",
        Op::InsertElement => "insertelement",
        Op::Shuffle(_) => "shufflevector",
        Op::Load(_) | Op::MaskedLoad(_) => "load",
        Op::Store(_) | Op::MaskedStore(_) => "store",
        Op::Gather(_) => "gather",
        Op::Scatter(_) => "scatter",
        Op::ExpandLoad => "expandload",
        Op::CompressStore => "compressstore",
        Op::HideAddress => "hide-address",
        Op::Call(name) => return format!("call @{name}"),
        Op::Opaque(opaque) if let Some(callee) = opaque.callee => {
            return format!("call @{}", String::from_utf8_lossy(&module[callee].name));
        }
        _ => "call",
    };
    word.to_owned()
}
