//! Builds a recurrence loop, prints its plan, lowers it and runs it.

use std::error::Error;

use lanefold::analysis::Permissions;
use lanefold::check::Interpreter;
use lanefold::ir::{BinaryOp, Builder, Function, IntPredicate, Module, Param, Position, Type, Value};
use lanefold::vplan::PlanOptions;
use lanefold::{AnalysedLoop, Target, Uf, Vf};

/// `old = 0; for i in 0..n { scaled = 3 * old; old = values[i]; values[i] = old - scaled }`
fn delta() -> Function {
    let params = [Param::new(Type::PTR, "values"), Param::new(Type::I64, "n")];
    let mut function = Function::new("delta", Type::Void, params);
    let args: Vec<_> = function.args().map(Value::Arg).collect();
    let [entry, body, exit] = ["entry", "loop", "exit"].map(|name| function.add_block(name));

    let mut b = Builder::new(&mut function, Position::End(entry));
    let [first, one] = [0, 1].map(|number| b.number(Type::I64, number));
    let [zero, three] = [0, 3].map(|number| b.number(Type::I32, number));
    b.jump(body);

    b.position = Position::End(body);
    let i = b.phi(Type::I64, &[(entry, first)]);
    let old = b.phi(Type::I32, &[(entry, zero)]);
    let scaled = b.binary(BinaryOp::Mul, old.into(), three);
    let address = b.element(Type::I32, 4, args[0], i.into());
    let x = b.load(Type::I32, address, 4);
    let step = b.binary(BinaryOp::Sub, x, scaled);
    b.store(step, address, 4);
    let next = b.binary(BinaryOp::Add, i.into(), one);
    let done = b.icmp(IntPredicate::Eq, next, args[1]);
    b.branch(done, exit, body);

    b.position = Position::End(exit);
    b.ret(None);

    function[i].add_incoming(body, next);
    function[old].add_incoming(body, x);
    function.set_name(old, "old");
    function
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut module = Module::default();
    let id = module.add_function(delta());
    let header = AnalysedLoop::headers(&module[id])[0];
    let analysed = AnalysedLoop::new(&module, &module[id], header, Permissions::empty())?;

    // The multiplication stands before the load that gives the next `old`, so it has to sink.
    let recurrence = analysed.analysis().recurrences().next().ok_or("no recurrence")?;
    assert_eq!(recurrence.sink_after.len(), 1);
    println!("sinks: {}\n", module.display_inst(analysed.function(), recurrence.sink_after[0]));

    let plan = analysed.plan(&Target::named("neon")?, PlanOptions::new(Vf::new(4)?, Uf::ONE))?;
    println!("{}", plan.dump(&module, analysed.function()));

    let vectorized = analysed.lower(&plan)?;
    module.replace_function(id, vectorized);
    let text = String::from_utf8(module.print())?;
    println!("{text}");
    assert!(text.contains("mul <4 x i32>"));

    let interpreter = Interpreter::new(&module, id);
    let outcome = interpreter.run(&interpreter.parse_arguments(&["[1,2,4,8,16,32]", "6"])?)?;
    println!("{outcome}");
    assert_eq!(outcome.arguments[0].to_string(), "[1, -1, -2, -4, -8, -16]");
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
