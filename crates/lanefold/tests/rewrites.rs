//! The search over rewrites, with built-in ones and a user's.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lanefold::analysis::{FunctionInfo, LoopAnalysis, Permissions};
use lanefold::check::generate::{self, Features};
use lanefold::check::proptest::test_runner::{Config, RngSeed, TestRunner};
use lanefold::check::{Checker, Verdict};
use lanefold::ir::{BinaryOp, Builder, Function, IntPredicate, Intrinsic, Module, Op, Type, Value};
use lanefold::transforms::{Editor, Original, Proposal, REWRITES, Rewrite};
use lanefold::vplan::{CostModel, Plan};
use lanefold::{AnalysedLoop, Detail, LoopReport, Outcome, Report, Target, Vectorizer};

/// Proposes what an edit makes of every loop.
struct Always<F>(F);

impl<F: Fn(&mut Editor) -> Option<()> + Send + Sync> Rewrite for Always<F> {
    fn name(&self) -> &str {
        "mine"
    }

    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let mut editor = original.edit();
        self.0(&mut editor)?;
        Some(editor.finish())
    }
}

fn always(edit: impl Fn(&mut Editor) -> Option<()> + Send + Sync + 'static) -> Vectorizer {
    vectorizer().rewrite(Always(edit))
}

fn vectorizer() -> Vectorizer {
    Vectorizer::new().target(Target::named("x86-64-v3").unwrap()).detail(Detail::Explanations)
}

/// A loop of `count` iterations that stores to `a[i]` what `work` makes of `b[i]`.
fn kernel(count: &str, work: &str) -> String {
    format!(
        "declare i32 @magnitude(i32)
         define void @f(ptr noalias %a, ptr noalias %b, i64 %n, i32 %k) {{
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %from = getelementptr inbounds i32, ptr %b, i64 %i
           %to = getelementptr inbounds i32, ptr %a, i64 %i
           %x = load i32, ptr %from
           {work}
           store i32 %y, ptr %to
           %next = add nuw nsw i64 %i, 1
           %done = icmp eq i64 %next, {count}
           br i1 %done, label %exit, label %loop
         exit:
           ret void
         }}"
    )
}

fn run(vectorizer: &Vectorizer, text: &str) -> (Report, Module) {
    let mut module = Module::parse(text).unwrap();
    (vectorizer.run(&mut module).unwrap(), module)
}

/// The report on the one loop, whose vector code must pass the checker.
fn checked(vectorizer: &Vectorizer, text: &str) -> LoopReport {
    let (mut report, after) = run(vectorizer, text);
    assert!(report.faults.is_empty(), "{:?}", report.faults);
    let before = Module::parse(text).unwrap();
    let id = before.find_function(b"f").unwrap();
    let verdict = Checker::new().inputs(16).check(&before, id, &after, id);
    assert!(verdict.is_pass(), "{verdict}");
    report.loops.remove(0)
}

/// Versions the loop on `%k == 1`, with `padding` more divisions in the check, and drops the division by `%k`.
fn guess_divisor(padding: usize) -> Vectorizer {
    always(move |editor| {
        let function = editor.function();
        let division = function.all_insts().find(|&inst| function[inst].op == Op::Binary(BinaryOp::UDiv))?;
        let [dividend, divisor] = function[division].operands[..] else { return None };
        let is_one = |builder: &mut Builder<'_>| -> Value {
            let one = builder.number(builder.function.type_of(divisor), 1);
            let same = (0..padding).fold(divisor, |value, _| builder.binary(BinaryOp::SDiv, value, one));
            builder.icmp(IntPredicate::Eq, same, one)
        };
        editor.version("the divisor is 1", is_one)?;
        editor.replace(&[(division, dividend)]);
        Some(())
    })
}

#[test]
fn a_cheaper_proposal_is_taken_and_reported_with_its_check() {
    let report = checked(&guess_divisor(0), &kernel("%n", "%y = udiv i32 %x, %k"));
    assert_eq!(report.notes, ["rewritten by `mine`"]);
    assert_eq!(report.checks[0], "the divisor is 1");
    assert!(matches!(report.outcome, Outcome::Vectorized(_)));
}

#[test]
fn a_check_counts_towards_the_cost() {
    let text = kernel("32", "%y = udiv i32 %x, %k");
    assert_eq!(checked(&guess_divisor(0), &text).notes, ["rewritten by `mine`"]);
    assert!(checked(&guess_divisor(400), &text).notes.is_empty());
}

#[test]
fn a_proposal_that_gains_nothing_leaves_no_trace() {
    for work in ["%y = add i32 %x, 1", "%old = load i32, ptr %a\n %y = mul i32 %old, %old"] {
        let text = kernel("%n", work);
        let (_, plain) = run(&vectorizer(), &text);
        let (_, idle) =
            run(&always(|editor| editor.version("", |builder| builder.number(Type::I1, 1)).map(drop)), &text);
        assert_eq!(plain.print(), idle.print());
    }
}

#[test]
fn a_loop_with_a_call_is_offered_too() {
    let vectorizer = always(|editor| {
        let function = editor.function();
        let call = function.all_insts().find(|&inst| matches!(function[inst].op, Op::Opaque(_)))?;
        function[call].op = Op::Intrinsic(Intrinsic::CtPop);
        Some(())
    });
    for detail in [Detail::Verdicts, Detail::Explanations] {
        let (report, _) =
            run(&vectorizer.clone().detail(detail), &kernel("%n", "%y = call i32 @magnitude(i32 %x)"));
        assert!(report.loops[0].is_vectorized(), "{report:?}");
    }
}

#[test]
fn an_invalid_proposal_is_a_fault_that_names_its_rewrite() {
    let vectorizer = always(|editor| {
        let function = editor.function();
        let load = function.all_insts().find(|&inst| matches!(function[inst].op, Op::Load(_)))?;
        function.remove(load);
        Some(())
    });
    let text = kernel("%n", "%y = add i32 %x, 1");
    let (report, module) = run(&vectorizer, &text);
    assert!(report.faults[0].message.contains("`mine`"), "{:?}", report.faults);
    assert_eq!(module.print(), text.as_bytes());
}

#[test]
fn the_budget_ends_a_search_that_would_try_every_order() {
    let calls = Arc::new(AtomicUsize::new(0));
    let mut vectorizer = vectorizer().detail(Detail::Verdicts);
    for _ in 0..8 {
        let calls = Arc::clone(&calls);
        vectorizer = vectorizer.rewrite(Always(move |_: &mut Editor| {
            calls.fetch_add(1, Ordering::Relaxed);
            Some(())
        }));
    }
    let report = checked(&vectorizer, &kernel("%n", "%y = add i32 %x, 1"));
    assert_eq!(calls.load(Ordering::Relaxed), 64);
    assert!(report.is_vectorized() && report.notes[0].contains("budget"));
}

#[test]
fn a_built_in_rewrite_copies_the_function_only_if_it_applies() {
    let scan = "%back = getelementptr inbounds i32, ptr %to, i64 -1\n %old = load i32, ptr %back\n %y = add i32 %old, %x";
    for (work, expected) in [("%y = add i32 %x, 1", &[][..]), (scan, &["forward-stores"])] {
        let module = Module::parse(kernel("%n", work)).unwrap();
        let function = &module[module.find_function(b"f").unwrap()];
        let header = AnalysedLoop::headers(function)[0];
        let analysed = AnalysedLoop::new(&module, function, header, Permissions::empty()).unwrap();
        let info = FunctionInfo::new(analysed.function());
        let id = info.loops.with_header(header).unwrap();
        let original = Original::new(&module, analysed.function(), &info, id, Some(analysed.analysis()));
        let proposing = REWRITES.iter().filter(|rewrite| rewrite.propose(&original).is_some());
        assert_eq!(proposing.map(|rewrite| rewrite.name()).collect::<Vec<_>>(), expected);
        assert_eq!(original.copies(), expected.len());
    }
    assert_eq!(checked(&vectorizer(), &kernel("%n", scan)).notes, ["rewritten by `forward-stores`"]);
}

/// Makes the search take every proposal that it may: a plan is the cheaper, the later it is priced.
struct EverCheaper(AtomicUsize);

impl CostModel for EverCheaper {
    fn plan_cost(&self, _: &Plan, _: &Target, _: f64) -> f64 {
        100.0 * 0.8f64.powi(self.0.fetch_add(1, Ordering::Relaxed) as i32)
    }

    fn scalar_cost(&self, _: &Function, _: &LoopAnalysis, _: &Target) -> f64 {
        1000.0
    }
}

#[test]
fn an_index_that_trails_the_counter_becomes_consecutive() {
    let phis =
        "%j = phi i64 [ %n, %entry ], [ %i, %loop ]\n %h = phi i64 [ 1, %entry ], [ %j, %loop ]\n %from =";
    for index in ["%j", "%h"] {
        let work = format!(
            "%at = getelementptr inbounds i32, ptr %b, i64 {index}\n %old = load i32, ptr %at\n %y = add i32 %old, %x"
        );
        let report = checked(&vectorizer(), &kernel("%n", &work).replace("%from =", phis));
        assert_eq!(report.notes, ["rewritten by `peel-trailing-indices`"]);
    }
}

#[test]
fn loops_with_trailing_indices_are_equivalent_when_peeled() {
    let config =
        Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let counters = Features::STEPS | Features::NEGATIVE_STEPS | Features::NARROW_COUNTERS;
    let features = Features::RECURRENCES | Features::GATHERS | Features::LIVE_OUTS | counters;
    let peeled = AtomicUsize::new(0);
    let outcome = TestRunner::new(config).run(&generate::loops(features), |sample| {
        let (report, after) = run(&vectorizer().detail(Detail::Verdicts), sample.text());
        assert!(report.faults.is_empty(), "{:?}", report.faults);
        if report.loops.iter().flat_map(|each| &each.notes).any(|note| note.contains("by `peel-trailing")) {
            let before = sample.module()?;
            let id = before.find_function(b"f").unwrap();
            let verdict = Checker::new().inputs(8).check(&before, id, &after, id);
            assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}");
            peeled.fetch_add(usize::from(verdict.is_pass()), Ordering::Relaxed);
        }
        Ok(())
    });
    outcome.unwrap();
    println!("{peeled:?} loops were peeled and compared");
    assert!(peeled.load(Ordering::Relaxed) >= 5, "{peeled:?}");
}

#[test]
fn peeled_loops_and_nests_come_through_the_search_unharmed() {
    let config =
        Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let peeled = AtomicUsize::new(0);
    let outcome = TestRunner::new(config).run(&generate::functions(Features::all()), |sample| {
        let vectorizer = always(|editor| editor.peel().map(drop)).detail(Detail::Verdicts);
        let (report, after) = run(&vectorizer.cost_model(EverCheaper(AtomicUsize::new(0))), sample.text());
        assert!(report.faults.is_empty(), "{:?}", report.faults);
        let before = sample.module()?;
        let id = before.find_function(b"f").unwrap();
        let verdict = Checker::new().inputs(8).check(&before, id, &after, id);
        assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}");
        let is_peeled =
            report.loops.iter().flat_map(|each| &each.notes).any(|note| note == "rewritten by `mine`");
        peeled.fetch_add(usize::from(is_peeled && verdict.is_pass()), Ordering::Relaxed);
        Ok(())
    });
    outcome.unwrap();
    println!("{peeled:?} functions were peeled and compared");
    assert!(peeled.load(Ordering::Relaxed) >= 10, "{peeled:?}");
}
