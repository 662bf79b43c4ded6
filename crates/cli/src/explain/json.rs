//! A report as JSON. Within one `version`, fields are only ever added.

use lanefold::{Candidate, LoopReport, Outcome, PhiReport, Place, Reason, Report};
use serde_json::{Value, json};

use super::{Sources, chosen_shape};

pub(super) fn render(report: &Report, sources: &Sources) -> String {
    let faults =
        array(&report.faults, |fault| json!({ "function": fault.function, "message": fault.message }));
    let loops = array(&report.loops, |each| a_loop(each, sources));
    format!("{:#}\n", json!({ "version": 1, "loops": loops, "faults": faults }))
}

fn array<T>(items: &[T], convert: impl Fn(&T) -> Value) -> Value {
    items.iter().map(convert).collect()
}

fn a_loop(report: &LoopReport, sources: &Sources) -> Value {
    let shape = chosen_shape(report);
    let outcome = match report.outcome {
        Outcome::Vectorized(_) => "vectorized",
        Outcome::Distributed(_) => "distributed",
        Outcome::Interchanged(_) => "interchanged",
        _ => "scalar",
    };
    json!({
        "function": report.function,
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
        "notes": report.notes,
        "phis": array(&report.phis, |each| phi(each, sources)),
        "checks": report.checks,
        "candidates": array(&report.candidates, candidate),
        "pieces": array(report.pieces(), |each| a_loop(each, sources)),
    })
}

fn reason(reason: &Reason, sources: &Sources) -> Value {
    json!({
        "code": reason.code,
        "message": reason.message,
        "places": array(&reason.places, |each| place(each, sources)),
        "remedy": reason.remedy.map(|remedy| remedy.to_string()),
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

fn candidate(candidate: &Candidate) -> Value {
    json!({ "vf": candidate.vf, "uf": candidate.uf, "folds_tail": candidate.folds_tail, "cost": candidate.cost })
}

fn place(place: &Place, sources: &Sources) -> Value {
    let location =
        place.location.as_ref().map(|at| json!({ "file": at.file, "line": at.line, "column": at.column }));
    json!({ "name": place.name, "text": place.text, "ir_line": sources.ir().line(place), "location": location })
}
