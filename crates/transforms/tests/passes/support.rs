//! Runs a pass on IR text, and checks what comes out.

use lanefold_check::{Checker, Verdict};
use lanefold_ir::{Function, FunctionId, Module};

pub(crate) type Pass = fn(&Module, &mut Function) -> bool;

/// A module and its function `@f`.
pub(crate) fn parse(source: &str) -> (Module, FunctionId) {
    let module = Module::parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let id = module.find_function(b"f").unwrap();
    (module, id)
}

/// What a pass printed.
pub(crate) struct Output {
    pub(crate) text: String,
    /// Whether the checker could run both functions.
    pub(crate) is_compared: bool,
}

/// Runs a pass on `@f`. If that changes it, the output must parse, verify and refine the input.
pub(crate) fn try_run(pass: Pass, source: &str) -> Option<Output> {
    let (old, id) = parse(source);
    let mut function = old[id].clone();
    if !pass(&old, &mut function) {
        assert!(is_same(&function, &old[id]), "the pass hid a change");
        return None;
    }
    let mut new = old.clone();
    new.replace_function(id, function);
    let text = String::from_utf8(new.print()).unwrap();
    let (new, new_id) = parse(&text);
    let verdict = Checker::new().inputs(16).check(&old, id, &new, new_id);
    assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}\n{text}");
    Some(Output { text, is_compared: verdict.is_pass() })
}

#[track_caller]
pub(crate) fn run(pass: Pass, source: &str) -> Output {
    let output = try_run(pass, source).expect("the pass changed nothing");
    assert!(output.is_compared, "the checker could not run\n{}", output.text);
    output
}

#[track_caller]
pub(crate) fn assert_unchanged(pass: Pass, source: &str) {
    if let Some(output) = try_run(pass, source) {
        panic!("the pass changed the function:\n{}", output.text);
    }
}

pub(crate) fn is_same(a: &Function, b: &Function) -> bool {
    a.all_insts().map(|inst| &a[inst]).eq(b.all_insts().map(|inst| &b[inst]))
}

impl Output {
    /// Asserts that a block has one line for each pattern, which contains it.
    #[track_caller]
    pub(crate) fn assert_block(&self, label: &str, patterns: &[&str]) {
        let rest = self.text.lines().skip_while(|line| line.strip_suffix(':') != Some(label)).skip(1);
        let lines: Vec<&str> = rest.take_while(|line| line.starts_with(' ')).collect();
        let fits =
            lines.len() == patterns.len() && lines.iter().zip(patterns).all(|(line, p)| line.contains(p));
        assert!(fits, "%{label} is not {patterns:?} in\n{}", self.text);
    }
}
