//! What the vectorizer makes of a pass that it does not know: it folds after it, and contains its faults.

use lanefold::ir::{BinaryOp, Int, Module, Op};
use lanefold::vplan::{Plan, RecipeId, RecipeKind};
use lanefold::{Vectorizer, Vf};

type Change = fn(&mut Plan, RecipeId);

/// Functions `@f2`, `@f3` and so on, small enough for one batch. Each multiplies an array by its number.
fn module() -> Module {
    let function = |factor| {
        format!(
            "define void @f{factor}(ptr %p) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %at
  %y = mul i32 %x, {factor}
  store i32 %y, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop
exit:
  ret void
}}\n"
        )
    };
    Module::parse((2..6).map(function).collect::<String>()).unwrap()
}

/// Runs `change` on the vector multiplication by three, right after its plan is built.
fn run(change: Change) -> (String, Vec<String>) {
    let pass = move |plan: &mut Plan| {
        let triples = |&id: &RecipeId| {
            plan[id].op() == Some(&Op::Binary(BinaryOp::Mul))
                && plan.as_int(plan[id].operands[1]).is_some_and(|factor| factor.unsigned() == 3)
        };
        let found = plan.all_recipes().find(triples);
        found.into_iter().for_each(|id| change(plan, id));
    };
    let mut module = module();
    let vectorizer = Vectorizer::new().vf(Vf::new(4).unwrap()).threads(2);
    let report = vectorizer.pass_after("build", "own", pass).run(&mut module).unwrap();
    let faults = report.faults.iter().map(|fault| format!("{}: {}", fault.function, fault.message));
    (String::from_utf8(module.print()).unwrap(), faults.collect())
}

fn vector_multiplications(text: &str) -> Vec<bool> {
    text.split("define").skip(1).map(|function| function.contains("mul <4 x i32>")).collect()
}

#[test]
fn what_a_pass_makes_trivial_is_folded() {
    let (text, faults) = run(|plan, id| {
        let (one, ty) = (Int::new(32, 1), plan[id].ty);
        plan[id].operands[1] = plan.constant(one.into(), ty);
    });
    assert_eq!((vector_multiplications(&text), faults), (vec![true, false, true, true], vec![]));
}

#[test]
fn a_fault_spoils_only_its_own_function() {
    let changes: [(Change, &str); 4] = [
        (|_, _| panic!("on purpose"), "f3: the vectorizer panicked: on purpose"),
        (|plan, id| assert_eq!(plan[id].operands.len(), 3, "too few"), "failed: too few"),
        (|plan, id| _ = plan[id].operands.pop(), "has the wrong operands"),
        (|plan, id| plan[id].kind = RecipeKind::Op(Op::Binary(BinaryOp::FMul)), "needs two floats"),
    ];
    for (change, message) in changes {
        let (text, faults) = run(change);
        assert!(
            matches!(&faults[..], [only] if only.starts_with("f3") && only.contains(message)),
            "{faults:?}"
        );
        assert_eq!(vector_multiplications(&text), [true, false, true, true]);
        assert!(text.contains("%y = mul i32 %x, 3\n  store i32 %y, ptr %at\n"), "{text}");
    }
}
