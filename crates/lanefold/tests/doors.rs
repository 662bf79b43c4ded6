//! What a user can add through this crate alone: strategies, passes on the outline, and passes that see their loop.

use lanefold::check::Checker;
use lanefold::ir::{BinaryOp, Flags, Intrinsic, Module, Op, Type};
use lanefold::vplan::outline::{OpRecipe, Outline, OutlineRecipe};
use lanefold::vplan::{LoopBuilder, Needs, PhiKind, RecipeKind, Site, Strategy};
use lanefold::{Detail, Error, LoopReport, Target, Uf, Vectorizer, Vf};

const DELTA: &str = include_str!("../samples/delta.ll");

/// `out[i] = body(x = in[i])`, which returns the sum of the `x`.
fn kernel(ty: &str, body: &str) -> String {
    let add = if ty == "float" { "fadd reassoc" } else { "add" };
    format!(
        "define {ty} @f(ptr noalias %out, ptr noalias %in, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi {ty} [ zeroinitializer, %entry ], [ %sum.next, %loop ]
  %from = getelementptr {ty}, ptr %in, i64 %i
  %x = load {ty}, ptr %from
  %sum.next = {add} {ty} %sum, %x
  %y = {body}
  %to = getelementptr {ty}, ptr %out, i64 %i
  store {ty} %y, ptr %to
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret {ty} %sum.next
}}
declare float @llvm.exp.f32(float)\n"
    )
}

fn vectorizer() -> Vectorizer {
    Vectorizer::new()
        .target(Target::named("x86-64-v3").unwrap())
        .detail(Detail::Explanations)
        .verify_plans(true)
}

/// The output and the report. The output is checked too, unless it calls what the checker does not know.
fn run(vectorizer: Vectorizer, text: &str) -> (String, LoopReport) {
    let before = Module::parse(text).unwrap();
    let mut after = before.clone();
    let mut report = vectorizer.run(&mut after).unwrap();
    assert!(report.faults.is_empty(), "{:?}", report.faults);
    let output = String::from_utf8(after.print()).unwrap();
    let after = Module::parse(output.as_str()).unwrap();
    let id = before.functions().next().unwrap();
    if !output.contains("@_ZGV") {
        let verdict = Checker::new().check(&before, id, &after, id);
        assert!(verdict.is_pass(), "{verdict}");
    }
    (output, report.loops.remove(0))
}

struct VectorExp;

impl Strategy for VectorExp {
    fn name(&self) -> &'static str {
        "vector-exp"
    }

    fn applies(&self, recipe: &OutlineRecipe, site: &Site<'_>) -> bool {
        site.vf == 8 && recipe.operation().is_some_and(|it| it.op == Op::Intrinsic(Intrinsic::Exp))
    }

    fn expand(&self, recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        let exp = recipe.operation().unwrap();
        let argument = builder.vector(exp.operands[0]);
        let lanes = builder.emit().call("_ZGVdN8v_expf", exp.ty.vector(8), &[argument]);
        builder.define(exp.result, lanes);
        Needs::default()
    }
}

#[test]
fn a_strategy_that_calls_a_new_function_wins_by_its_cost() {
    let (output, report) =
        run(vectorizer().strategy(VectorExp), &kernel("float", "call float @llvm.exp.f32(float %x)"));
    let exp = report.strategies.iter().find(|it| it.recipe.contains("llvm.exp")).unwrap();
    assert_eq!(exp.costs.iter().map(|it| it.name).collect::<Vec<_>>(), ["vector-exp", "widen"]);
    assert!(exp.costs[0].cost < exp.costs[1].cost / 2.0);
    assert!(output.contains("call <8 x float> @_ZGVdN8v_expf(<8 x float> "), "{output}");
    assert_eq!(output.matches("declare <8 x float> @_ZGVdN8v_expf(<8 x float>) nounwind").count(), 1);
}

/// An integer sum in one scalar, to which each lane is added in turn. It is right, and slow.
struct AddEachLane;

impl Strategy for AddEachLane {
    fn name(&self) -> &'static str {
        "add-each-lane"
    }

    fn applies(&self, recipe: &OutlineRecipe, _: &Site<'_>) -> bool {
        matches!(recipe, OutlineRecipe::Reduction(_))
    }

    fn expand(&self, recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        let cycle = recipe.cycle().unwrap();
        let ty = builder.site().outline.ty(cycle.phi().value);
        let mut terms = builder.vector(cycle.inputs().next().unwrap());
        if let Some(counted) = builder.counted_lanes() {
            let zero = builder.emit().number(ty, 0);
            terms = builder.emit().select(counted, terms, zero);
        }
        let start = builder.start(cycle.phi());
        let phi = builder.emit().header_phi(PhiKind::Reduction, ty, start);
        let mut sum = phi;
        for lane in 0..builder.vf() {
            let term = builder.emit().lane(terms, lane);
            sum = builder.emit().binary(BinaryOp::Add, sum, term);
        }
        builder.emit().set_backedge(phi, sum);
        Needs::result(cycle.phi(), &[phi], |_, carried| carried[0])
    }
}

#[test]
fn a_dear_strategy_is_taken_only_if_it_is_preferred() {
    let text = kernel("i32", "mul i32 %x, 8");
    let taken = |vectorizer: Vectorizer| {
        let (_, report) = run(vectorizer.strategy(AddEachLane), &text);
        report.strategies.iter().find(|it| it.recipe.starts_with("REDUCTION")).unwrap().taken
    };
    assert_eq!(taken(vectorizer()), "reduce-after-loop");
    for tail in ["auto", "fold"] {
        assert_eq!(taken(vectorizer().prefer("add-each-lane").tail(tail.parse().unwrap())), "add-each-lane");
    }
    let unknown = vectorizer().prefer("add-each-lane").run(&mut Module::parse(text).unwrap());
    assert_eq!(unknown.unwrap_err(), Error::NoSuchStrategy("add-each-lane".to_owned()));
}

#[test]
fn a_pass_on_the_outline_replaces_an_operation_in_every_plan() {
    let to_shift = |outline: &mut Outline<'_>, _: lanefold::PassContext<'_>| {
        outline.rewrite(|editor, operation| {
            let factor = editor.outline().as_int(*operation.operands.get(1)?)?.unsigned();
            if operation.op != Op::Binary(BinaryOp::Mul) || !factor.is_power_of_two() {
                return None;
            }
            let amount = editor.number(operation.ty, factor.ilog2().into());
            Some(editor.add(
                Op::Binary(BinaryOp::Shl),
                operation.ty,
                Flags::empty(),
                &[operation.operands[0], amount],
            ))
        });
    };
    let (output, report) =
        run(vectorizer().outline_pass("to-shift", to_shift), &kernel("i32", "mul i32 %x, 8"));
    let outline = report.outline.unwrap().text;
    assert!(outline.contains("= shl %x, 3") && !outline.contains("mul"), "{outline}");
    assert!(output.contains("shl <8 x i32>") && !output.contains("mul <8 x i32>"));
}

#[test]
fn an_outline_that_reads_a_reduction_is_a_fault() {
    let reads_the_sum = |outline: &mut Outline<'_>, _: lanefold::PassContext<'_>| {
        let sum = outline.recipes().find_map(|(_, recipe)| recipe.cycle()).unwrap().phi().value;
        outline.rewrite(|_, _| Some(sum));
    };
    let mut module = Module::parse(kernel("i32", "mul i32 %x, 8")).unwrap();
    let report = vectorizer().outline_pass("mistake", reads_the_sum).run(&mut module).unwrap();
    assert!(report.faults[0].message.contains("after the pass `mistake`"), "{:?}", report.faults);
}

#[test]
fn a_plan_pass_sees_its_loop_and_can_add_a_header_phi() {
    let with_own_phi = vectorizer().vf(Vf::new(4).unwrap()).uf(Uf::new(2).unwrap());
    let with_own_phi = with_own_phi.plan_pass("build", "own-splice", |plan, context| {
        assert_eq!((context.target.name(), context.analysis.recurrences().count()), ("x86-64-v3", 1));
        plan.rewrite(|emit, id| {
            let recipe = &emit.plan()[id];
            let (RecipeKind::Splice(1), &[old_phi, current]) = (&recipe.kind, &recipe.operands[..]) else {
                return None;
            };
            let start = emit.plan()[old_phi].operands[0];
            let phi = emit.header_phi(PhiKind::Recurrence, emit.ty(current), start);
            emit.set_backedge(phi, current);
            Some(emit.shuffle(phi, Some(current), 3..7))
        });
    });
    let (_, report) = run(with_own_phi, DELTA);
    let plan = &report.plans[0].text;
    assert!(plan.contains("[3, 4, 5, 6]") && !plan.contains("splice"), "{plan}");
}

#[test]
fn the_parts_of_a_cost_tell_a_chain_from_a_busy_unit() {
    let parts = |body| {
        let shape = vectorizer().vf(Vf::new(8).unwrap()).uf(Uf::ONE);
        run(shape, &kernel("float", body)).1.cost_parts.unwrap()
    };
    let (copy, division) = (parts("fneg float %x"), parts("fdiv float 1.0, %x"));
    assert!(copy.carried_chain > copy.throughput && division.carried_chain < division.throughput);
    assert_eq!(division.busiest_unit, Some(lanefold::target::Unit::Divider));
    assert!(copy.set_up > 0.0 && copy.code_size > 4.0);
}

/// Expands a multiplication with a mistake.
struct Careless(fn(&mut LoopBuilder<'_>, &OpRecipe));

impl Strategy for Careless {
    fn name(&self) -> &'static str {
        "careless"
    }

    fn applies(&self, recipe: &OutlineRecipe, _: &Site<'_>) -> bool {
        recipe.operation().is_some_and(|it| it.op == Op::Binary(BinaryOp::Mul))
    }

    fn expand(&self, recipe: &OutlineRecipe, builder: &mut LoopBuilder<'_>) -> Needs {
        self.0(builder, recipe.operation().unwrap());
        Needs::default()
    }
}

#[test]
fn a_bad_expansion_is_a_fault_that_says_what_is_wrong() {
    let fault = |strategy| {
        let mut module = Module::parse(kernel("i32", "mul i32 %x, 8")).unwrap();
        Vectorizer::new().strategy(strategy).run(&mut module).unwrap().faults.remove(0).message
    };
    let message = fault(Careless(|_, _| {}));
    assert!(message.contains("`WIDEN %y = mul %x, 8` has not defined"), "{message}");

    let message = fault(Careless(|builder, product| {
        let x = builder.vector(product.operands[0]);
        let wide = builder.emit().number(Type::I64, 3);
        let shifted = builder.emit().binary(BinaryOp::Shl, x, wide);
        builder.define(product.result, shifted);
    }));
    assert!(message.contains("Shl") && message.contains("x i64>"), "{message}");
}
