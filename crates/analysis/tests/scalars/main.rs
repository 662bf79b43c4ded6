//! Tests of loops, evolution, trip counts and aliasing, on IR text.

mod aliasing;
mod formulas;
mod nesting;
mod simulation;

use lanefold_analysis::{Evolution, FunctionInfo, Loop};
use lanefold_ir::{Block, Function, Module, Value};

/// A module whose first function is under test.
struct Subject {
    module: Module,
    function: Function,
    info: FunctionInfo,
}

impl Subject {
    fn new(text: &str) -> Subject {
        let module = Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let function = module[module.functions().next().unwrap()].clone();
        Subject { info: FunctionInfo::new(&function), module, function }
    }

    fn block(&self, name: &str) -> Block {
        self.function
            .blocks()
            .find(|&block| self.function.block_name(block) == Some(name.as_bytes()))
            .unwrap()
    }

    fn value(&self, name: &str) -> Value {
        let mut values =
            self.function.args().map(Value::Arg).chain(self.function.all_insts().map(Value::Inst));
        values.find(|&value| self.name(value) == name).unwrap()
    }

    fn name(&self, value: Value) -> String {
        self.module.display_value(&self.function, value).replace('%', "")
    }

    fn loop_at(&self, header: &str) -> Loop {
        self.info.loops.with_header(self.block(header)).unwrap()
    }

    fn evolution(&self) -> Evolution<'_> {
        Evolution::new(
            &self.module,
            &self.function,
            &self.info,
            self.loop_at("loop"),
            Default::default(),
            vec![],
        )
    }
}
