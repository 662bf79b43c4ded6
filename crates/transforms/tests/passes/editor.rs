//! The editor's edits, as passes for the properties.

use lanefold_analysis::FunctionInfo;
use lanefold_ir::{Builder, Function, IntPredicate, Module, Type, Value};
use lanefold_transforms::{Editor, Original};

/// Edits each loop that allows it, outer ones too.
fn in_each_loop(module: &Module, function: &mut Function, edit: impl Fn(&mut Editor) -> bool) -> bool {
    let loops = FunctionInfo::new(function).loops;
    let mut is_changed = false;
    for header in loops.loops().map(|id| loops.header(id)).take(4) {
        let info = FunctionInfo::new(function);
        let id = info.loops.with_header(header).unwrap();
        let mut editor = Original::new(module, function, &info, id, None).edit();
        if edit(&mut editor) {
            *function = editor.finish().function;
            is_changed = true;
        }
    }
    is_changed
}

/// A condition that some inputs meet and others do not, if the function has an integer parameter.
fn either_way(builder: &mut Builder<'_>) -> Value {
    let function = &*builder.function;
    let Some(arg) = function.args().find(|&arg| function[arg].ty.is_int()) else {
        return builder.number(Type::I1, 0);
    };
    let limit = builder.number(builder.function[arg].ty, 9);
    builder.icmp(IntPredicate::Ult, Value::Arg(arg), limit)
}

pub(crate) fn peel(module: &Module, function: &mut Function) -> bool {
    in_each_loop(module, function, |editor| editor.peel().is_some())
}

pub(crate) fn version(module: &Module, function: &mut Function) -> bool {
    in_each_loop(module, function, |editor| editor.version("", either_way).is_some())
}

pub(crate) fn split(module: &Module, function: &mut Function) -> bool {
    let index = |builder: &mut Builder<'_>| {
        let is_short = either_way(builder);
        let [few, many] = [0, 10].map(|index| builder.number(Type::I64, index));
        builder.select(is_short, few, many)
    };
    in_each_loop(module, function, |editor| editor.split(module, index).is_some() && editor.peel().is_some())
}

pub(crate) fn combined(module: &Module, function: &mut Function) -> bool {
    in_each_loop(module, function, |editor| {
        editor.peel().is_some() && editor.version("", either_way).is_some() && editor.peel().is_some()
    })
}
