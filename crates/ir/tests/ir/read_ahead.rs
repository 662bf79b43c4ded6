//! The attributes that reading ahead takes away, however the functions come into their module.

use itertools::Itertools;
use lanefold_ir::{Builder, Function, Module, Param, Position, Type};

use crate::{assert_has, assert_valid, parse};

const CHAIN: &str = "
define void @reader(ptr readonly %p) #0 { call void @leaf(ptr readonly %p) #0  ret void }
define void @caller(ptr readonly %p) #0 { call void @reader(ptr captures(none) %p) #0  ret void }
define void @outer(ptr readonly %p) #0 { call void @outer(ptr %p) #0  call void @caller(ptr %p) nosync  ret void }
define void @leaf(ptr readonly %p) #0 { ret void }
attributes #0 = { nosync nounwind memory(argmem: read) }
";

fn printed(module: &Module) -> String {
    let text = String::from_utf8(module.print()).unwrap();
    assert_valid(&text);
    text
}

fn replace(module: &mut Module, name: &str, function: Function) {
    module.replace_function(module.find_function(name.as_bytes()).unwrap(), function);
}

fn copy(module: &Module, name: &str) -> Function {
    let mut function = module[module.find_function(name.as_bytes()).unwrap()].clone();
    if name == "reader" {
        function.note_read_ahead();
    }
    function
}

#[test]
fn clones_that_were_taken_earlier_are_weakened_in_any_order() {
    let original = parse(CHAIN);
    let texts = ["reader", "caller", "outer"].into_iter().permutations(3).map(|order| {
        let mut module = original.clone();
        for name in order {
            replace(&mut module, name, copy(&original, name));
        }
        printed(&module)
    });
    let text = texts.dedup().exactly_one().unwrap();
    let (weakened, rest) = text.split_once("define void @leaf").unwrap();
    for word in ["readonly", "captures", "nosync", "#0"] {
        assert!(!weakened.contains(word), "{word} in {text}");
    }
    assert_has(rest, "(ptr readonly %p) #0 {");
    assert_has(rest, "attributes #1 = { nounwind }");
}

#[test]
fn a_function_that_starts_to_call_a_reader_is_weakened() {
    let mut module = parse(CHAIN);
    let reader = copy(&module, "reader");
    replace(&mut module, "reader", reader);
    let caller = copy(&module, "caller");
    let call = caller[caller.all_insts().next().unwrap()].clone();
    let mut leaf = copy(&module, "leaf");
    let ret = leaf.all_insts().next().unwrap();
    Builder::new(&mut leaf, Position::Before(ret)).insert(call);
    replace(&mut module, "leaf", leaf);
    assert_has(&printed(&module), "define void @leaf(ptr %p) #1 {");
}

#[test]
fn a_built_function_loses_readonly() {
    let mut param = Param::new(Type::PTR, "p").noalias();
    param.readonly = true;
    let mut function = Function::new("built", Type::Void, [param]);
    let entry = function.add_block("");
    Builder::new(&mut function, Position::End(entry)).ret(None);
    function.note_read_ahead();
    let mut module = Module::default();
    module.add_function(function);
    assert_has(&printed(&module), "@built(ptr noalias %p) {");
}
