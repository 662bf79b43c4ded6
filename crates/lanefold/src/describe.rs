//! Turns analyses and refusals into the plain data of a report.

use itertools::Itertools;
use lanefold_analysis::{Claim, DependenceKind, FunctionInfo, NodeId, Origin, PhiClass, Refusal};
use lanefold_ir::{Block, Flags, Function, Inst, Module, Op, Value};
use lanefold_vplan::outline::Outline;
use lanefold_vplan::{Choices, Planner};
use rustc_hash::FxHashMap;

use crate::{
    AnalysedLoop, Detail, EdgeKind, GraphEdge, GraphNode, GraphView, LoopReport, PassContext, PhiReport,
    Place, Reason, Snapshot, StrategyCost, StrategyReport, Vectorizer,
};

/// Why a loop stays scalar, though no instruction is at fault.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("the loop is vector code already, or the remainder of such a loop")]
    AlreadyVectorized,
    #[error("a hint or an option turns vectorization off for this loop")]
    Disabled,
    #[error("the function's attributes rule out vector code")]
    Attributes,
    #[error("the function's processor has no vector unit")]
    NoVectorUnit,
    #[error(
        "this processor's vector unit flushes subnormal floats to zero, and the loop's floats are strict"
    )]
    FlushesSubnormals,
    #[error("the loop would never fill a vector")]
    TooShort,
    #[error("the scalar loop is about as fast as any vector loop")]
    NotProfitable,
    #[error("a bug in lanefold or in an extension spoiled this function, so it is kept as it was")]
    Fault,
}

impl Obstacle {
    pub(crate) fn code(self) -> &'static str {
        match self {
            Obstacle::AlreadyVectorized => "already-vectorized",
            Obstacle::Disabled => "disabled",
            Obstacle::Attributes => "function-attributes",
            Obstacle::NoVectorUnit => "no-vector-unit",
            Obstacle::FlushesSubnormals => "flushes-subnormals",
            Obstacle::TooShort => "too-short",
            Obstacle::NotProfitable => "not-profitable",
            Obstacle::Fault => "internal-fault",
        }
    }

    pub(crate) fn reason(self, place: &Place) -> Reason {
        Reason { code: self.code(), message: self.to_string(), places: vec![place.clone()], remedy: None }
    }
}

fn place(module: &Module, function: &Function, inst: Inst) -> Place {
    let meta = &function[inst].meta;
    let has_value = function[inst].ty != lanefold_ir::Type::Void;
    let name = if has_value { module.display_value(function, inst.into()) } else { String::new() };
    Place {
        name,
        text: module.display_inst(function, inst),
        span: meta.span(),
        location: module.source_location(meta),
    }
}

/// A report that says only which loop it is about.
pub(crate) fn blank(module: &Module, function: &Function, info: &FunctionInfo, header: Block) -> LoopReport {
    let first = function.insts(header).next().map(|first| place(module, function, first)).unwrap_or_default();
    let latches = info.loops.with_header(header).into_iter().flat_map(|id| info.loops.latches(id));
    let start =
        latches.filter_map(|&latch| module.loop_location(&function[function.terminator(latch)?].meta));
    // Failing that, phis have no line of their own, and a branch usually has that of the `for`.
    let insts = function.terminator(header).into_iter().chain(function.insts(header));
    let location = start
        .chain(insts.filter_map(|inst| module.source_location(&function[inst].meta)))
        .find(|location| location.line > 0);
    LoopReport {
        function: String::from_utf8_lossy(function.name()).into_owned(),
        header: module.display_block(function, header).trim_start_matches('%').to_owned(),
        is_innermost: true,
        place: Place { location, ..first },
        ..LoopReport::default()
    }
}

pub(crate) fn left_alone(
    module: &Module,
    function: &Function,
    info: &FunctionInfo,
    header: Block,
    obstacle: Obstacle,
) -> LoopReport {
    let report = blank(module, function, info, header);
    LoopReport { reasons: vec![obstacle.reason(&report.place)], ..report }
}

pub(crate) fn refused(
    module: &Module,
    function: &Function,
    info: &FunctionInfo,
    header: Block,
    refusals: &[Refusal],
) -> LoopReport {
    let reasons = refusals.iter().map(|refusal| {
        let places = refusal.instructions().into_iter().map(|inst| place(module, function, inst)).collect();
        Reason { code: refusal.code(), message: message(function, refusal), places, remedy: None }
    });
    LoopReport { reasons: reasons.collect(), ..blank(module, function, info, header) }
}

fn message(function: &Function, refusal: &Refusal) -> String {
    let is_arithmetic = |inst: &&Inst| matches!(function[**inst].op, Op::Binary(_) | Op::Intrinsic(_));
    match refusal {
        Refusal::StrictFloat(path)
            if path
                .iter()
                .filter(is_arithmetic)
                .all(|&inst| function[inst].flags.contains(Flags::REASSOC)) =>
        {
            "the cycle is parallel only if the sign of a zero may change: it has `reassoc`, but not `nsz`"
                .to_owned()
        }
        _ => refusal.to_string(),
    }
}

pub(crate) fn analysed(analysed: &AnalysedLoop<'_>, options: &Vectorizer) -> LoopReport {
    let mut report = refused(
        analysed.module,
        &analysed.function,
        &analysed.info,
        analysed.header(),
        analysed.analysis.refusals(),
    );
    if options.lists_checks() {
        let assumptions = analysed.analysis.assumptions().iter();
        report.checks = assumptions.map(|assumption| claim(analysed, assumption.claim())).unique().collect();
    }
    if options.detail == Detail::Verdicts {
        return report;
    }
    let phis = analysed.analysis.body().phis().map(|id| phi(analysed, id)).collect();
    LoopReport { phis, graph: Some(graph(analysed)), ..report }
}

pub(crate) fn outline(outline: &Outline<'_>) -> Snapshot {
    let text = outline.to_string();
    Snapshot { pass: "outline".to_owned(), text_with_costs: text.clone(), text, dot: outline.dot() }
}

pub(crate) fn strategies(
    context: PassContext<'_>,
    outline: &Outline<'_>,
    planner: &Planner<'_>,
    choices: &Choices,
) -> Vec<StrategyReport> {
    let mut reports = Vec::new();
    for (id, recipe) in outline.recipes() {
        let ranking = planner.ranking(choices, id);
        reports.push(StrategyReport {
            recipe: outline.line(id),
            place: place(context.module, context.function, recipe.origin()),
            taken: ranking[0].0,
            costs: ranking
                .into_iter()
                .filter_map(|(name, cost)| Some(StrategyCost { name, cost: cost? }))
                .collect(),
        });
    }
    reports
}

fn phi(AnalysedLoop { module, function, analysis, .. }: &AnalysedLoop<'_>, id: NodeId) -> PhiReport {
    let node = &analysis.body()[id];
    let recurrence = analysis.recurrence(id);
    let kind = match analysis.phi_class(id) {
        PhiClass::Induction(_) => "induction",
        PhiClass::Recurrence(_) => "first-order recurrence",
        PhiClass::Cycle(cycle) => cycle.name(),
    };
    let previous = recurrence
        .as_ref()
        .and_then(|recurrence| recurrence.previous.inst())
        .map(|inst| place(module, function, inst));
    let sunk = recurrence
        .into_iter()
        .flat_map(|recurrence| recurrence.sink_after)
        .map(|inst| place(module, function, inst));
    PhiReport {
        place: place(module, function, node.inst),
        kind: kind.to_owned(),
        previous,
        sunk: sunk.collect(),
    }
}

pub(crate) fn claim(AnalysedLoop { module, function, .. }: &AnalysedLoop<'_>, claim: Claim) -> String {
    let address = |inst: Inst| *function[inst].operands.last().expect("an access has an address");
    let array = |inst: Inst| base_pointer(function, address(inst));
    let named = |inst: Inst, pointer: Value| {
        let verb = if function[inst].operands.len() > 1 { "store to" } else { "load from" };
        format!("the {verb} {}", module.display_value(function, pointer))
    };
    // The source names its arrays and not their elements, but two accesses of one array differ only in their addresses.
    let access = |inst: Inst| named(inst, array(inst));
    let both = |a: Inst, b: Inst| {
        if array(a) == array(b) {
            format!("{} and {}", named(a, address(a)), named(b, address(b)))
        } else {
            format!("{} and {}", access(a), access(b))
        }
    };
    match claim {
        Claim::Disjoint(a, b) => format!("{} never overlap", both(a, b)),
        Claim::Apart(a, b) => {
            format!("{} are not within a vector of each other in the wrong order", both(a, b))
        }
        Claim::NotInPlace(a, b) => format!("{} are not in one array", both(a, b)),
        Claim::InLockstep(a, b) if a == b => format!("{} goes to other bytes in each lane", access(a)),
        Claim::InLockstep(a, b) => format!("{} meet only where they keep their order", both(a, b)),
        Claim::UnitStride(stride) => format!("the stride {} is 1", module.display_value(function, stride)),
        Claim::WithinPage(inst) => format!("the first and the last record of {} cross no page", access(inst)),
        Claim::Moves(inst) => format!("{} moves clear of itself in each iteration", access(inst)),
        _ => "no counter or index wraps around".to_owned(),
    }
}

/// The pointer that an address is an offset from.
fn base_pointer(function: &Function, mut address: Value) -> Value {
    while let Some(inst) = address.inst()
        && matches!(function[inst].op, Op::Gep(_))
    {
        address = function[inst].operands[0];
    }
    address
}

fn graph(AnalysedLoop { module, function, analysis, .. }: &AnalysedLoop<'_>) -> GraphView {
    let body = analysis.body();
    let graph = analysis.graph();
    let index: FxHashMap<NodeId, usize> = body.nodes().zip(0..).collect();
    let mut nodes = body
        .nodes()
        .map(|id| {
            let text = module.display_inst(function, body[id].inst);
            GraphNode {
                text: if body[id].origin == Origin::Mask { format!("mask of {text}") } else { text },
                cycle: None,
            }
        })
        .collect_vec();
    for (cycle, members) in graph.cycles(analysis.max_width().saturating_add(1)).into_iter().enumerate() {
        for id in members.iter() {
            nodes[index[id]].cycle = Some(cycle);
        }
    }
    let edges = graph.edges().map(|edge| {
        let kind = match edge.kind {
            DependenceKind::Control => EdgeKind::Control,
            DependenceKind::Memory => EdgeKind::Memory,
            DependenceKind::Carried => EdgeKind::Carried,
            _ => EdgeKind::Use,
        };
        GraphEdge { from: index[&edge.from], to: index[&edge.to], kind, distance: edge.distance }
    });
    GraphView { nodes, edges: edges.dedup().collect() }
}
