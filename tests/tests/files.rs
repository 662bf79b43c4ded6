//! One test for each `.ll` file under `files`. Its opening comment says what to do, as `docs/testing.md` describes.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use lanefold::analysis::LoopAnalysis;
use lanefold::ir::{Function, Module};
use lanefold::vplan::{CostModel, Plan};
use lanefold::{Detail, LoopReport, Outcome, ScalarPass, Target};
use lanefold_tests::{Options, assert_llvm_accepts, llvm_tool, stdout_of};
use libtest_mimic::{Arguments, Trial};

/// A file is run under these if it names no flags.
const USUAL_FLAGS: [&str; 4] = [
    "",
    "--vf 4 --uf 1 --tail epilogue",
    "--vf 2 --uf 3 --tail fold",
    "--vf 8 --uf 2 --replicate-predicated",
];

/// Prices every plan at a fixed multiple of the scalar loop, so that no verdict depends on the real model's tuning.
struct Ratio(f64);

impl CostModel for Ratio {
    fn plan_cost(&self, _: &Plan, _: &Target, scalar: f64) -> f64 {
        self.0 * scalar
    }

    fn scalar_cost(&self, _: &Function, analysis: &LoopAnalysis, _: &Target) -> f64 {
        analysis.schedule().len() as f64
    }
}

/// One run that a header asks for.
#[derive(Default)]
struct Request<'a> {
    flags: &'a str,
    cost: Option<f64>,
    verdict: Option<&'a str>,
    phrases: Vec<&'a str>,
    has_snapshot: bool,
}

/// The lines of the opening comment that have the form `; key: value`, for a key of one word.
fn directives(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = text.lines().map_while(|line| line.strip_prefix(';')).filter_map(|line| line.split_once(':'));
    let pairs = pairs.map(|(key, value)| (key.trim(), value.trim()));
    pairs.filter(|(key, _)| key.bytes().all(|byte| byte.is_ascii_lowercase()))
}

fn requests(text: &str) -> Vec<Request<'_>> {
    let mut requests = Vec::new();
    for (key, value) in directives(text) {
        match (key, requests.last_mut()) {
            ("flags", _) => requests.push(Request { flags: value, ..Request::default() }),
            ("cost", Some(request)) => request.cost = Some(value.parse().unwrap()),
            ("expect", Some(request)) => request.verdict = Some(value),
            ("says", Some(request)) => request.phrases.push(value),
            ("snapshot", Some(request)) => request.has_snapshot = value == "yes",
            _ => panic!("`{key}:` is unknown, or stands before `flags:`"),
        }
    }
    if requests.is_empty() {
        requests.extend(USUAL_FLAGS.map(|flags| Request { flags, ..Request::default() }));
    }
    requests
}

fn verdict(report: &LoopReport) -> String {
    let pieces = report.pieces().iter().map(verdict).dedup().join("; ");
    match &report.outcome {
        Outcome::Vectorized(shape) => {
            format!("VF {}, UF {}{}", shape.vf, shape.uf, if shape.folds_tail { ", folded" } else { "" })
        }
        Outcome::Distributed(_) => format!("distributed ({pieces})"),
        Outcome::Interchanged(_) => format!("interchanged ({pieces})"),
        _ => report.reasons.iter().map(|reason| reason.code).unique().join(", "),
    }
}

/// What the report says of a loop, apart from costs.
fn explanation(report: &LoopReport) -> String {
    let phis = report.phis.iter().map(|phi| {
        let sunk = phi.sunk.iter().map(|place| if place.name.is_empty() { "store" } else { &place.name });
        let sinks = if phi.sunk.is_empty() { "" } else { ", sinks " };
        format!("{}: {}{sinks}{}", phi.place.name, phi.kind, sunk.format(" "))
    });
    let reasons = report.reasons.iter().map(|reason| {
        let remedy = reason.remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
        format!("{}: {}{remedy}", reason.code, reason.places.iter().map(|place| &place.name).format(" "))
    });
    let checks = report.checks.iter().map(|check| format!("check: {check}"));
    let strategies =
        report.strategies.iter().map(|strategy| format!("{}: {}", strategy.taken, strategy.recipe));
    let plan = report.plans.last().map(|plan| format!("\n{}", plan.text));
    let pieces = report.pieces().iter().map(explanation);
    phis.chain(reasons)
        .chain(checks)
        .chain(report.notes.clone())
        .chain(strategies)
        .chain(plan)
        .chain(pieces)
        .join("\n")
}

fn vectorize(path: &Path, text: &str, request: &Request<'_>) {
    let Options { mut vectorizer, checker } = Options::new(request.flags);
    if let Some(ratio) = request.cost {
        vectorizer = vectorizer.cost_model(Ratio(ratio));
    }
    let options = Options {
        vectorizer: vectorizer.detail(Detail::Explanations),
        checker: checker.inputs(48).in_place(true),
    };
    let (run, flags) = (options.run(text), request.flags);
    let (explanation, output) = (run.loops.iter().map(explanation).join("\n"), run.after.print());

    let is_conclusive = run.is_shown_equivalent();
    if let Some(expected) = request.verdict {
        assert_eq!(run.loops.iter().map(verdict).join("; "), expected, "under `{flags}`");
        assert!(is_conclusive, "the checker did not reach the vector loop under `{flags}`");
    }
    for phrase in &request.phrases {
        assert!(explanation.contains(phrase), "`{phrase}` is missing under `{flags}` from:\n{explanation}");
    }
    if run.is_vectorized() {
        assert_llvm_accepts(&output);
        assert!(!options.run(&output[..]).is_vectorized(), "a second run vectorizes again under `{flags}`");
    } else {
        assert_eq!(output, text.as_bytes());
    }
    if request.has_snapshot {
        let output = String::from_utf8(output).unwrap();
        let code = output.lines().skip_while(|line| line.starts_with(';')).join("\n");
        let name = path.file_stem().unwrap().to_str().unwrap();
        insta::with_settings!(
            { snapshot_path => path.parent().unwrap(), prepend_module_to_snapshot => false, omit_expression => true },
            { insta::assert_snapshot!(name, format!("{}\n{code}", explanation.trim_end())) }
        );
    }
}

/// Runs one scalar pass, and matches its output against the file's `CHECK` lines.
fn run_pass(path: &Path, text: &str, pass: &str) {
    let before = Module::parse(text).unwrap();
    let mut after = before.clone();
    assert!(pass.parse::<ScalarPass>().unwrap().run(&mut after, None).unwrap(), "nothing changed");
    for id in before.functions() {
        let verdict = Options::new("").checker.inputs(48).check(&before, id, &after, id);
        assert!(verdict.is_pass(), "{}: {verdict}", String::from_utf8_lossy(before[id].name()));
    }
    assert_llvm_accepts(&after.print());

    let Some(mut file_check) = llvm_tool("FileCheck") else { return };
    // Comments are carried through, and a pattern must not match itself.
    let output = String::from_utf8(after.print()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, output.lines().filter(|line| !line.trim_start().starts_with(';')).join("\n")).unwrap();
    stdout_of(file_check.arg(path).arg("--input-file").arg(file.path()));
}

fn test(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    match directives(&text).next() {
        Some(("pass", pass)) => run_pass(path, &text, pass),
        _ => requests(&text).iter().for_each(|request| vectorize(path, &text, request)),
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted()
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let files =
        entries(root.clone()).flat_map(entries).filter(|path| path.extension() == Some("ll".as_ref()));
    let trials = files.map(|path| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        Trial::test(name, move || {
            test(&path);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
