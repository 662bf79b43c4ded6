//! Adds a rewrite that peels the first iteration off a loop whose accesses overlap.
//!
//! In `a[k] = a[i] + b[i]`, the iteration that reads `a[k]` sees what those before it wrote, so lanefold refuses the loop.
//! If that iteration is the first, the rest are independent once it has run.

use std::error::Error;

use lanefold::analysis::Refusal;
use lanefold::check::Checker;
use lanefold::check::proptest::prelude::*;
use lanefold::check::proptest::sample::select;
use lanefold::check::proptest::test_runner::{Config, RngSeed, TestRunner};
use lanefold::ir::Module;
use lanefold::transforms::{Original, Proposal, Rewrite};
use lanefold::{Target, Vectorizer};

struct PeelFirst;

impl Rewrite for PeelFirst {
    fn name(&self) -> &str {
        "peel-first"
    }

    /// Peeling is right for any loop, and the vectorizer finds out whether it helps. The test only saves it the work.
    fn propose(&self, original: &Original<'_>) -> Option<Proposal> {
        let refusals = original.analysis?.refusals();
        if !refusals.iter().any(|refusal| matches!(refusal, Refusal::Overlap(..))) {
            return None;
        }
        let mut editor = original.edit();
        editor.peel()?;
        Some(editor.finish())
    }
}

/// `for (i = start; i < n; i++) a[start] = last = a[i] op b[i]; return last;`
fn kernel(ty: &str, op: &str, start: u32) -> String {
    format!(
        "define {ty} @f(ptr noalias %a, ptr noalias %b, i64 %n) {{
         entry:
           %first.at = getelementptr inbounds {ty}, ptr %a, i64 {start}
           br label %loop
         loop:
           %i = phi i64 [ {start}, %entry ], [ %next, %loop ]
           %at = getelementptr inbounds {ty}, ptr %a, i64 %i
           %old = load {ty}, ptr %at
           %from = getelementptr inbounds {ty}, ptr %b, i64 %i
           %x = load {ty}, ptr %from
           %y = {op} {ty} %old, %x
           store {ty} %y, ptr %first.at
           %next = add nuw nsw i64 %i, 1
           %more = icmp slt i64 %next, %n
           br i1 %more, label %loop, label %exit
         exit:
           ret {ty} %y
         }}"
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let plain = Vectorizer::new().target(Target::named("x86-64-v3")?);
    let peeling = plain.clone().rewrite(PeelFirst);

    let kernels = (select(&["i8", "i16", "i32", "i64"]), select(&["add", "sub", "xor"]), 0..4u32);
    let config =
        Config { cases: 24, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&kernels, |(ty, op, start)| {
        let before = Module::parse(kernel(ty, op, start))?;
        let refused = plain.run(&mut before.clone())?;
        prop_assert_eq!(refused.loops[0].reasons[0].code, "overlap");

        let mut after = before.clone();
        let report = peeling.run(&mut after)?;
        prop_assert!(report.loops[0].is_vectorized());
        prop_assert_eq!(&report.loops[0].notes, &["rewritten by `peel-first`"]);

        let id = before.find_function(b"f").expect("the kernel defines @f");
        let verdict = Checker::new().inputs(24).check(&before, id, &after, id);
        prop_assert!(verdict.is_pass(), "{}", verdict);
        Ok(())
    })?;
    println!("each kernel is refused as it stands, and vectorized once it is peeled");
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
