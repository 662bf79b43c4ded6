//! Adds a plan pass that turns vector multiplications by 2^k + 1 into a shift and an addition.

use std::error::Error;

use lanefold::check::Checker;
use lanefold::ir::{BinaryOp, Module, Op};
use lanefold::vplan::Plan;
use lanefold::{Uf, Vectorizer, Vf};

/// `mul x, 3` becomes `add (shl x, 1), x`.
fn shift_and_add(plan: &mut Plan) {
    plan.rewrite(|emit, id| {
        let recipe = &emit.plan()[id];
        if recipe.op() != Some(&Op::Binary(BinaryOp::Mul)) || recipe.ty.lanes() == 1 {
            return None;
        }
        let (x, ty) = (recipe.operands[0], recipe.ty);
        let factor = emit.plan().as_int(recipe.operands[1])?.unsigned();
        let power = factor.checked_sub(1).filter(|power| power.is_power_of_two())?;
        let amount = emit.number(ty, power.ilog2().into());
        let shifted = emit.binary(BinaryOp::Shl, x, amount);
        Some(emit.binary(BinaryOp::Add, shifted, x))
    });
}

fn main() -> Result<(), Box<dyn Error>> {
    let before = Module::parse(include_str!("../samples/delta.ll"))?;
    let mut after = before.clone();
    let vectorizer = Vectorizer::new().vf(Vf::new(4)?).uf(Uf::ONE);
    vectorizer.pass_after("simplify", "shift-and-add", shift_and_add).run(&mut after)?;

    let text = String::from_utf8(after.print())?;
    println!("{text}");
    assert!(text.contains("shl <4 x i32>") && !text.contains("mul <4 x i32>"));

    let id = before.find_function(b"delta").ok_or("no such function")?;
    let verdict = Checker::new().check(&before, id, &after, id);
    println!("{verdict}");
    assert!(verdict.is_pass());
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
