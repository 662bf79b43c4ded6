//! The interpreter agrees with compiled code. Generated functions go into one module, with a `main` that calls
//! each on the inputs where the interpreter finds it defined, and writes out every result and array.

use std::fmt::Write;
use std::process::Command;

use itertools::Itertools;
use lanefold::check::generate::{self, Features};
use lanefold::check::{Datum, Interpreter, Number, Outcome};
use lanefold::ir::{Arg, Constant, Int, Module, Scalar, Type, Value};
use lanefold_tests::{llvm_tool, stdout_of};
use proptest::prelude::{Rng, Strategy, prop_oneof};
use proptest::strategy::ValueTree;
use proptest::test_runner::{TestRng, TestRunner};

const FUNCTIONS: usize = 400;
const ELEMENTS: usize = 96;

/// Shows whether the compiler fuses.
const PROBE: &str = "define float @f(float %a, float %b, float %c) {
  %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
  ret float %r
}
declare float @llvm.fmuladd.f32(float, float, float)
";

/// A function, an input on which it is defined, and the interpreter's outcome.
struct Case {
    module: Module,
    arguments: Vec<Datum>,
    outcome: Outcome,
}

impl Case {
    fn new(module: Module, arguments: Vec<Datum>, fuse: bool) -> Option<Case> {
        let interpreter = Interpreter::new(&module, module.find_function(b"f")?).fuse(fuse).fuel(20_000);
        let outcome = interpreter.run(&arguments).ok().filter(|outcome| outcome.is_determined)?;
        Some(Case { module, arguments, outcome })
    }

    fn random(text: &str, fuse: bool, rng: &mut TestRng) -> Option<Case> {
        // An address that is stored differs between the two.
        if text.contains("store ptr ") {
            return None;
        }
        // A library rounds in its own way, a processor may flush a `bfloat`, and a product of halves is fused or not.
        if ["vector-function-abi-variant", "bfloat", "fmuladd.f16"].iter().any(|word| text.contains(word)) {
            return None;
        }
        // These flags allow more than one answer.
        let module =
            Module::parse(text.replace(" fast ", " nnan ninf ").replace(" reassoc", "").replace(" nsz", ""))
                .unwrap();
        let id = module.find_function(b"f")?;
        let (function, elements) = (&module[id], Interpreter::new(&module, id).element_types());
        (0..6).find_map(|attempt| {
            let is_wild = attempt < 2;
            let argument = |(arg, element): (Arg, &Option<Scalar>)| match function[arg].ty.scalar().unwrap() {
                Scalar::Ptr => {
                    let ty = element.unwrap_or(Scalar::Int(32));
                    Datum::Array(ty, (0..ELEMENTS).map(|_| number(ty, is_wild, rng)).collect())
                }
                Scalar::Int(bits) if module.display_value(function, Value::Arg(arg)) == "%n" => {
                    Datum::Scalar(Number::Int(Int::new(bits, (4 + rng.next_u32() % 12).into())))
                }
                ty => Datum::Scalar(number(ty, attempt == 0, rng)),
            };
            Case::new(module.clone(), function.args().zip(&elements).map(argument).collect(), fuse)
        })
    }

    fn result_type(&self) -> Type {
        self.module[self.module.find_function(b"f").unwrap()].result()
    }

    /// The module's text with its names made unique, and a function `@caseN` that calls it and writes what it left.
    fn emit(&self, index: usize) -> String {
        let module = &self.module;
        let source = String::from_utf8_lossy(module.source());
        let mut text = source.replace("@f(", &format!("@f{index}(")).replace("@g", &format!("@g{index}."));
        let function = &module[module.find_function(b"f").unwrap()];
        let (mut operands, mut writes) = (Vec::new(), String::new());
        for (position, (arg, datum)) in function.args().zip(&self.arguments).enumerate() {
            match datum {
                Datum::Array(ty, elements) => {
                    let (name, lane) =
                        (format!("@array{index}.{position}"), module.display_type(Type::Scalar(*ty)));
                    let list =
                        elements.iter().map(|element| format!("{lane} {}", literal(element))).join(", ");
                    writeln!(text, "{name} = global [{ELEMENTS} x {lane}] [{list}], align 64").unwrap();
                    let size = ELEMENTS * self.size(*ty);
                    writeln!(writes, "  call i64 @write(i32 1, ptr {name}, i64 {size})").unwrap();
                    operands.push(format!("ptr {name}"));
                }
                Datum::Scalar(value) => {
                    operands.push(format!("{} {}", module.display_type(function[arg].ty), literal(value)))
                }
                _ => unreachable!("only scalars and arrays are made"),
            }
        }
        let result = module.display_type(self.result_type());
        let mut call = format!("call {result} @f{index}({})", operands.join(", "));
        if let Some(ty) = self.result_type().scalar() {
            call = format!(
                "%result = {call}\n  %slot = alloca {result}\n  store {result} %result, ptr %slot\n  \
                 call i64 @write(i32 1, ptr %slot, i64 {})",
                self.size(ty)
            );
        }
        text + &format!("define void @case{index}() {{\n  {call}\n{writes}  ret void\n}}\n")
    }

    fn size(&self, ty: Scalar) -> usize {
        self.module.alloc_size(Type::Scalar(ty)).unwrap() as usize
    }

    /// Takes this case's part of the program's output, and says whether it is what the interpreter gave.
    fn agrees(&self, output: &mut &[u8]) -> Result<(), String> {
        let result = self.result_type().scalar().map(|ty| match self.outcome.result {
            Some(Datum::Scalar(number)) if ty != Scalar::Ptr => (ty, number),
            _ => (ty, Number::Poison),
        });
        let arrays = self.outcome.arguments.iter().flat_map(|datum| match datum {
            Datum::Array(ty, elements) => elements.iter().map(|&element| (*ty, element)).collect(),
            _ => Vec::new(),
        });
        for (position, (ty, expected)) in result.into_iter().chain(arrays).enumerate() {
            let bytes = output.split_off(..self.size(ty)).ok_or("the output ends early")?;
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
            let is_equal = match expected {
                Number::Int(int) => int == Int::new(int.bits(), bits as i128),
                Number::F32(value) if ty == Scalar::F16 => {
                    let half = Constant::F16(bits as u16);
                    half == Constant::float(Type::F16, value.into())
                        || value.is_nan() && half.as_float().unwrap().is_nan()
                }
                Number::F32(value) => {
                    value.to_bits() == bits as u32 || value.is_nan() && f32::from_bits(bits as u32).is_nan()
                }
                Number::F64(value) => {
                    value.to_bits() == bits as u64 || value.is_nan() && f64::from_bits(bits as u64).is_nan()
                }
                _ => true,
            };
            if !is_equal {
                return Err(format!(
                    "value {position} has the bits {bits:#x}, and the interpreter gave {expected}"
                ));
            }
        }
        Ok(())
    }
}

fn number(ty: Scalar, is_wild: bool, rng: &mut TestRng) -> Number {
    let (bits, dice) = (rng.next_u64(), rng.next_u32() as usize % 64);
    let rare = [f64::NAN, f64::INFINITY, 0.0, -0.0].get(dice).filter(|_| is_wild);
    let float = rare.copied().unwrap_or(f64::from(bits as i16) / 1000.0);
    match ty {
        Scalar::Int(width) if is_wild => Number::Int(Int::new(width, (bits as i64 >> dice).into())),
        Scalar::Int(width) => Number::Int(Int::new(width, (1 + bits % 5).into())),
        Scalar::F16 => Number::F32(Constant::float(Type::F16, float).as_float().unwrap() as f32),
        Scalar::F32 => Number::F32(float as f32),
        Scalar::F64 => Number::F64(float),
        _ => Number::Address(0),
    }
}

fn literal(number: &Number) -> String {
    match *number {
        Number::F32(value) => literal(&Number::F64(value.into())),
        Number::F64(value) => format!("0x{:016X}", value.to_bits()),
        _ => number.to_string(),
    }
}

/// Compiles and runs `cases` as one program, and gives its output.
fn run_compiled(cases: &[Case], flags: &[&str]) -> Option<Vec<u8>> {
    let texts = cases.iter().enumerate().map(|(index, case)| case.emit(index)).join("");
    let (declarations, rest): (Vec<_>, Vec<_>) = texts.lines().partition(|line| line.starts_with("declare"));
    let calls = (0..cases.len()).map(|index| format!("  call void @case{index}()\n")).join("");
    let main = format!("declare i64 @write(i32, ptr, i64)\ndefine i32 @main() {{\n{calls}  ret i32 0\n}}\n");
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("cases.ll"), folder.path().join("cases"));
    std::fs::write(
        &source,
        rest.into_iter().chain(declarations.into_iter().unique()).chain([&*main]).join("\n"),
    )
    .unwrap();
    stdout_of(llvm_tool("clang")?.args(flags).arg(&source).args(["-w", "-lm", "-o"]).arg(&program));
    Some(stdout_of(&mut Command::new(program)))
}

/// Whether the compiler fuses `llvm.fmuladd` under these flags.
fn fuses(flags: &[&str]) -> Option<bool> {
    let arguments = [4097.0, 4097.0, -16_785_408.0].map(|value| Datum::Scalar(Number::F32(value)));
    let fused = [Case::new(Module::parse(PROBE).unwrap(), arguments.into(), true).unwrap()];
    let output = run_compiled(&fused, flags)?;
    Some(fused[0].agrees(&mut &output[..]).is_ok())
}

fn agrees_with_clang(flags: &[&str]) {
    let Some(fuse) = fuses(flags) else { return };
    let floats = Features::FLOATS | Features::INTRINSICS | Features::REDUCTIONS | Features::RECURRENCES;
    let samples = prop_oneof![
        generate::loops(Features::all()),
        generate::loops(floats),
        generate::functions(Features::all())
    ];
    let mut runner = TestRunner::deterministic();
    let case = |_| Case::random(samples.new_tree(&mut runner).unwrap().current().text(), fuse, runner.rng());
    let cases = (0..FUNCTIONS).filter_map(case).collect_vec();
    println!("{} of {FUNCTIONS} functions had a defined input; fused: {fuse}", cases.len());
    assert!(cases.len() > FUNCTIONS / 2);

    let output = run_compiled(&cases, flags).unwrap();
    let mut rest = &output[..];
    for case in &cases {
        if let Err(problem) = case.agrees(&mut rest) {
            let source = String::from_utf8_lossy(case.module.source());
            panic!("{problem}\n{source}\narguments:\n{}\n{}", case.arguments.iter().join("\n"), case.outcome);
        }
    }
    assert!(rest.is_empty());
}

/// The baseline of x86-64 has no fused multiply-add.
#[test]
fn the_interpreter_agrees_with_baseline_code() {
    agrees_with_clang(&["-O0"]);
}

/// Any recent processor has one.
#[test]
fn the_interpreter_agrees_with_code_for_this_processor() {
    agrees_with_clang(&["-O0", if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" }]);
}
