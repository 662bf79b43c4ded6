//! The price of each operation on each level, against what `llc` emits for it and llvm-mca says of that.
//!
//! Both the micro-operations and the cycles must be within a factor. It is wide, since the files are measured and llvm-mca's
//! models are not, but far less than what separates one instruction from an expansion, or that from single lanes.

use std::fmt::Write as _;
use std::fs;

use itertools::Itertools;
use lanefold::Target;
use lanefold::ir::{Function, Module, Type};
use lanefold::target::{Cost, Features, Operation};
use lanefold_tests::{llvm_tool, stdout_of};

const FACTOR: f32 = 2.5;
/// What may be missed besides, in micro-operations and in cycles.
const SLACK: [f32; 2] = [1.0, 0.5];

/// One operation on whole registers. In its lines `T` is the operands' type, and `R` the result's.
struct Case {
    lines: String,
    operand: &'static str,
    result: &'static str,
}

fn bits(lane: &str) -> u32 {
    match lane {
        "float" => 32,
        "double" => 64,
        integer => integer[1..].parse().unwrap(),
    }
}

fn cases() -> Vec<Case> {
    const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
    const FLOATS: [&str; 2] = ["float", "double"];
    let mut cases = Vec::new();
    let mut add = |operand, result, lines: String| cases.push(Case { lines, operand, result });
    let call = |name: &str, arguments: &str| format!("%r = call R @llvm.{name}({arguments})");
    for ty in INTEGERS {
        for op in ["add", "and", "mul", "shl", "lshr", "ashr", "udiv"] {
            add(ty, ty, format!("%r = {op} T %a, %b"));
        }
        for op in ["shl", "lshr", "ashr", "udiv", "sdiv", "urem"] {
            add(ty, ty, format!("%r = {op} T %a, splat ({ty} 7)"));
        }
        for name in ["smax", "umin", "uadd.sat", "sadd.sat", "usub.sat"] {
            add(ty, ty, call(name, "T %a, T %b"));
        }
        for name in ["abs", "ctlz", "cttz"] {
            add(ty, ty, call(name, "T %a, i1 false"));
        }
        for name in ["ctpop", "bitreverse", "bswap"].into_iter().filter(|&name| (name, ty) != ("bswap", "i8"))
        {
            add(ty, ty, call(name, "T %a"));
        }
        add(ty, ty, call("fshl", &format!("T %a, T %a, T splat ({ty} 3)")));
        for predicate in ["eq", "sgt", "ult"] {
            add(ty, ty, format!("%m = icmp {predicate} T %a, %b\n%r = select M %m, T %c, T %b"));
        }
        for to in INTEGERS {
            let casts: &[&str] = if bits(to) > bits(ty) { &["zext", "sext"] } else { &["trunc"] };
            for cast in casts.iter().filter(|_| to != ty) {
                add(ty, to, format!("%r = {cast} T %a to R"));
            }
        }
    }
    for ty in FLOATS {
        for op in ["fadd", "fmul", "fdiv"] {
            add(ty, ty, format!("%r = {op} T %a, %b"));
        }
        for name in ["sqrt", "fabs", "floor", "round"] {
            add(ty, ty, call(name, "T %a"));
        }
        for name in ["minnum", "maximum", "copysign"] {
            add(ty, ty, call(name, "T %a, T %b"));
        }
        add(ty, ty, call("fmuladd", "T %a, T %b, T %c"));
        add(ty, ty, "%m = fcmp olt T %a, %b\n%r = select M %m, T %c, T %b".to_owned());
        for integer in ["i8", "i32", "i64"] {
            for sign in ["s", "u"] {
                add(integer, ty, format!("%r = {sign}itofp T %a to R"));
                add(ty, integer, format!("%r = fpto{sign}i T %a to R"));
            }
        }
        add(ty, "i32", call("fptosi.sat", "T %a"));
    }
    add("float", "double", "%r = fpext T %a to R".to_owned());
    add("double", "float", "%r = fptrunc T %a to R".to_owned());
    cases
}

/// A function for each case, in which the wider type fills one register.
fn module_text(cases: &[Case], target: &Target) -> String {
    let mut text = String::new();
    let mut declarations = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        let lanes = target.vector_bits() / bits(case.operand).max(bits(case.result));
        let [operand, result, mask] =
            [case.operand, case.result, "i1"].map(|lane| format!("<{lanes} x {lane}>"));
        let mangled =
            |lane: &str| format!(".v{lanes}{}{}", if lane.starts_with('i') { 'i' } else { 'f' }, bits(lane));
        let overloads = [case.result, case.operand].into_iter().dedup().map(mangled).join("");
        let mut lines = case.lines.replace('T', &operand).replace('R', &result).replace('M', &mask);
        if let Some((callee, arguments)) = lines.strip_prefix("%r = call ").and_then(|it| it.split_once('('))
        {
            let types =
                arguments.split(", ").map(|it| if it.starts_with('<') { &operand } else { "i1" }).join(", ");
            declarations.push(format!("declare {callee}{overloads}({types})\n"));
            lines = format!("%r = call {callee}{overloads}({arguments}");
        }
        let header = format!("define {result} @f{at}({operand} %a, {operand} %b, {operand} %c)");
        writeln!(text, "{header} nounwind {{\n{lines}\nret {result} %r\n}}").unwrap();
    }
    text + &declarations.into_iter().unique().join("")
}

fn price(function: &Function, case: &Case, target: &Target) -> Cost {
    let mask = if target.has(Features::MASK_REGISTERS) { 8 } else { bits(case.operand) };
    let physical = |ty: Type| if ty.lane() == Type::I1 { Type::int(mask).vector(ty.lanes()) } else { ty };
    let insts = function.all_insts().map(|inst| &function[inst]).filter(|data| !data.op.is_terminator());
    let costs = insts.map(|data| {
        let mut operation =
            Operation::new(&data.op, physical(data.ty), physical(function.type_of(data.operands[0])));
        operation.by_constant =
            data.operands.last().is_some_and(|&last| function.as_constant(last).is_some());
        operation.by_uniform = operation.by_constant;
        target.cost(operation)
    });
    costs.sum()
}

/// Whether a loop would run this line: no directive, no copy of a register, and nothing that only makes a constant.
fn is_work(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let Some(mnemonic) =
        words.next().filter(|word| line.starts_with('\t') && !word.starts_with(['.', '#', '/']))
    else {
        return false;
    };
    let moves = mnemonic.contains("mov") || mnemonic.contains("broadcast") || mnemonic == "ldr";
    let is_copy =
        ["movdqa", "movaps", "movapd"].iter().any(|it| mnemonic.contains(it)) && !line.contains(['(', '{']);
    let is_constant = moves && line.contains("CPI") || ["adrp", "movi"].contains(&mnemonic);
    !(is_copy || is_constant || ["ret", "retq", "vzeroupper"].contains(&mnemonic))
}

/// The cases that are priced wrongly on a target, which `llc` knows by `cpu` and llvm-mca by `model`.
fn mispriced(name: &str, triple: &str, cpu: &str, model: &str) -> Option<Vec<String>> {
    let target = Target::named(name).unwrap();
    let cases = cases();
    let text = module_text(&cases, &target);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cases");
    fs::write(&path, &text).unwrap();
    let mut llc = llvm_tool("llc")?;
    let assembly = stdout_of(llc.arg(&path).args(["-mtriple", triple, "-mcpu", cpu, "-o", "-"]));
    let assembly = String::from_utf8(assembly).unwrap();

    let bodies =
        assembly.split("-- Begin function").skip(1).map(|it| it.lines().filter(|it| is_work(it)).join("\n"));
    // llvm-mca does not follow a call, and takes no empty region.
    let bodies =
        bodies.enumerate().filter(|(_, body)| !body.is_empty() && !body.contains("call")).collect_vec();
    assert!(bodies.len() > cases.len() * 9 / 10, "{name} has only {} bodies", bodies.len());
    let regions = bodies.iter().map(|(_, body)| format!("# LLVM-MCA-BEGIN\n{body}\n# LLVM-MCA-END\n"));
    fs::write(&path, regions.collect::<String>()).unwrap();
    let mut mca = llvm_tool("llvm-mca")?;
    mca.arg(&path).args([
        "-mtriple",
        triple,
        "-mcpu",
        model,
        "-iterations=1",
        "-all-views=0",
        "-summary-view",
    ]);
    let report = String::from_utf8(stdout_of(&mut mca)).unwrap();
    let figures =
        |key| report.lines().filter_map(move |line| line.strip_prefix(key)?.trim().parse::<f32>().ok());
    let emitted = figures("Total uOps:").zip_eq(figures("Block RThroughput:"));

    let module = Module::parse(text).unwrap();
    let functions = module.functions().collect_vec();
    let mut wrong = Vec::new();
    for (&(at, _), (uops, cycles)) in bodies.iter().zip_eq(emitted) {
        let case = &cases[at];
        let cost = price(&module[functions[at]], case, &target);
        let priced = [cost.uops(), target.throughput(cost)];
        let is_near = |a: f32, b: f32, slack| a.max(b) <= FACTOR * a.min(b) + slack;
        if !is_near(priced[0], uops, SLACK[0]) || !is_near(priced[1], cycles, SLACK[1]) {
            let Case { lines, operand, result } = case;
            let what = format!("{name}: {} ({operand} to {result})", lines.lines().next().unwrap());
            wrong.push(format!("{what} is priced at {priced:.1?} and takes [{uops}, {cycles}]"));
        }
    }
    Some(wrong)
}

#[test]
fn prices_are_near_what_the_back_end_emits() {
    let mut wrong = Vec::new();
    for (name, triple, cpu, model) in [
        ("x86-64", "x86_64", "x86-64", "znver3"),
        ("x86-64-v2", "x86_64", "x86-64-v2", "znver3"),
        ("x86-64-v3", "x86_64", "x86-64-v3", "znver3"),
        ("x86-64-v4", "x86_64", "x86-64-v4", "znver4"),
        ("skylake", "x86_64", "skylake", "skylake"),
        ("neon", "aarch64", "generic", "neoverse-v2"),
    ] {
        let Some(found) = mispriced(name, triple, cpu, model) else { return };
        wrong.extend(found);
    }
    assert!(wrong.is_empty(), "[micro-operations, cycles]:\n{}", wrong.join("\n"));
}
