//! Tests of `lanefold-ir`, through its public API.

mod deprecated;
mod editing;
mod errors;
mod graphs;
mod metadata;
mod printing;
mod read_ahead;
mod reading;
mod round_trip;

use lanefold_ir::{Function, Inst, Module};

/// Modules whose functions are spelled as the printer spells them.
const CANONICAL: [&str; 3] = [REGULAR, CARRIED, DEBUG];
const REGULAR: &str = include_str!("samples/regular.ll");
const CARRIED: &str = include_str!("samples/carried.ll");
const DEBUG: &str = include_str!("samples/debug.ll");
const TYPED_POINTERS: &str = include_str!("samples/typed_pointers.ll");

fn parse(text: &str) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn first_function(module: &Module) -> &Function {
    &module[module.functions().next().unwrap()]
}

fn named(function: &Function, name: &str) -> Inst {
    function.all_insts().find(|&inst| function.inst_name(inst) == Some(name.as_bytes())).unwrap()
}

fn reprint(text: &str) -> String {
    String::from_utf8(round_trip::reprint(&parse(text))).unwrap()
}

/// The text of a module after `change` to its first function.
fn edit(text: &str, change: impl FnOnce(&mut Function)) -> String {
    let mut module = parse(text);
    let mut function = first_function(&module).clone();
    change(&mut function);
    module.verify(&function).unwrap();
    module.replace_function(module.functions().next().unwrap(), function);
    let printed = String::from_utf8(module.print()).unwrap();
    assert_valid(&printed);
    printed
}

/// Checks that both our parser and LLVM's take a text.
fn assert_valid(text: &str) {
    use std::io::Write;
    use std::process::{Command, Stdio};

    parse(text);
    let mut opt = Command::new("opt-22");
    opt.args(["-passes=verify", "-disable-output"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let Ok(mut child) = opt.spawn() else {
        assert!(std::env::var_os("CI").is_none(), "opt-22 is needed when CI is set");
        // Written past the test harness, which hides what a passing test prints.
        let line = format!("skipped: {} needs opt-22\n", std::thread::current().name().unwrap_or("a test"));
        return std::io::stderr().write_all(line.as_bytes()).unwrap();
    };
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}\n{text}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "no `{expected}` in\n{text}");
}
