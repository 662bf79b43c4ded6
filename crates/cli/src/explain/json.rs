//! A report as JSON. Within one `version`, fields are only ever added.

use lanefold::vplan::CostParts;
use lanefold::{Candidate, LoopReport, Outcome, PhiReport, Place, Reason, StrategyReport};
use serde_json::{Value, json};

use super::{Sources, busiest_unit, chosen_shape};
use crate::names;
use crate::project::{Heat, Project, Standing, Survey};

/// `loops` has [the object](a_loop) of each of the survey's loops.
pub(super) fn render(project: &Project, survey: &Survey, mut loops: Vec<Value>) -> String {
    let share = |heat: Heat| survey.shares.as_ref().map(|_| heat.share);
    for (object, each) in loops.iter_mut().zip(&survey.loops) {
        object["unit"] = json!(project.units[each.unit].name);
        object["already_vector"] = json!(each.standing == Standing::AlreadyVector);
        object["target"] = json!(each.target);
        object["share"] = json!(share(each.heat));
        object["share_is_of_function"] = json!(each.heat.is_bound);
    }
    let groups = array(&survey.groups, |group| {
        let site = &survey.loops[group.first()].site;
        json!({
            "file": site.file_name,
            "line": site.line,
            "column": site.column,
            "function": site.function,
            "verdict": survey.verdict(group),
            "share": share(group.heat),
            "share_is_of_function": group.heat.is_bound,
            "loops": group.copies,
        })
    });
    let whole = json!({
        "version": 1,
        "loops": loops,
        "faults": array(&survey.faults, |fault| json!({ "function": fault.function, "message": fault.message })),
        "groups": groups,
        "skipped": array(&survey.skipped, |(unit, message)| json!({ "unit": unit, "message": message })),
        "notes": survey.notes,
    });
    format!("{whole:#}\n")
}

fn array<T>(items: &[T], convert: impl Fn(&T) -> Value) -> Value {
    items.iter().map(convert).collect()
}

pub(super) fn a_loop(report: &LoopReport, sources: &Sources) -> Value {
    let shape = chosen_shape(report);
    let outcome = match report.outcome {
        Outcome::Vectorized(_) => "vectorized",
        Outcome::Distributed(_) => "distributed",
        Outcome::Interchanged(_) => "interchanged",
        _ => "scalar",
    };
    json!({
        "function": report.function,
        "demangled": names::demangle(&report.function),
        "header": report.header,
        "vectorized": report.is_vectorized(),
        "vf": shape.map(|shape| shape.vf),
        "uf": shape.map(|shape| shape.uf),
        "reasons": array(&report.reasons, |each| reason(each, sources)),
        "outcome": outcome,
        "innermost": report.is_innermost,
        "place": place(&report.place, sources),
        "folds_tail": shape.map(|shape| shape.folds_tail),
        "cost": shape.map(|shape| shape.cost),
        "scalar_cost": report.scalar_cost,
        "speedup": report.speedup,
        "verdict": super::verdict(report),
        "rewrites": report.rewrites,
        "advice": array(&sources.audience.advice(report), |(advice, text)| {
            let changes = array(&advice.remedies, |&remedy| json!(sources.audience.remedy(remedy)));
            json!({ "text": text, "changes": changes, "gain": advice.gain, "checks": advice.checks })
        }),
        "notes": report.notes,
        "phis": array(&report.phis, |each| phi(each, sources)),
        "checks": report.checks,
        "candidates": array(&report.candidates, candidate),
        "strategies": array(&report.strategies, |each| strategy(each, sources)),
        "cost_parts": report.cost_parts.map(cost_parts),
        "pieces": array(report.pieces(), |each| a_loop(each, sources)),
    })
}

fn reason(reason: &Reason, sources: &Sources) -> Value {
    json!({
        "code": reason.code,
        "message": reason.message,
        "places": array(&reason.places, |each| place(each, sources)),
        "remedy": reason.remedy.and_then(|remedy| sources.audience.remedy(remedy)),
    })
}

fn phi(phi: &PhiReport, sources: &Sources) -> Value {
    json!({
        "kind": phi.kind,
        "place": place(&phi.place, sources),
        "previous": phi.previous.as_ref().map(|previous| place(previous, sources)),
        "sunk": array(&phi.sunk, |each| place(each, sources)),
    })
}

fn strategy(strategy: &StrategyReport, sources: &Sources) -> Value {
    json!({
        "recipe": strategy.recipe,
        "place": place(&strategy.place, sources),
        "taken": strategy.taken,
        "costs": array(&strategy.costs, |each| json!({ "name": each.name, "cost": each.cost })),
    })
}

fn cost_parts(parts: CostParts) -> Value {
    json!({
        "throughput": parts.throughput,
        "busiest_unit": busiest_unit(parts),
        "carried_chain": parts.carried_chain,
        "set_up": parts.set_up,
        "code_size": parts.code_size,
    })
}

fn candidate(candidate: &Candidate) -> Value {
    json!({ "vf": candidate.vf, "uf": candidate.uf, "folds_tail": candidate.folds_tail, "cost": candidate.cost })
}

fn place(place: &Place, sources: &Sources) -> Value {
    let location = place.location.as_ref().map(
        |at| json!({ "file": at.file, "line": at.line, "column": at.column, "directory": at.directory }),
    );
    json!({ "name": place.name, "text": place.text, "ir_line": sources.ir().line(place), "location": location })
}
