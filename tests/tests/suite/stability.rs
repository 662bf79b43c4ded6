//! What must not change the output: a refusal, a round trip through text, a second run, explanations, threads and
//! debug records.

use itertools::Itertools;
use lanefold::Detail;
use lanefold::check::generate::{self, Features, Sample};
use lanefold::ir::{Module, Op, Type};
use lanefold_tests::{Options, Run};
use proptest::collection::vec;

use crate::cases::{any_case, share_of};

const CASES: u32 = 120;

const DEBUG_INFO: &str = r#"
!llvm.dbg.cu = !{!900}
!llvm.module.flags = !{!901}
!900 = distinct !DICompileUnit(language: DW_LANG_C11, file: !902, emissionKind: FullDebug)
!901 = !{i32 2, !"Debug Info Version", i32 3}
!902 = !DIFile(filename: "f.c", directory: "/")
!903 = distinct !DISubprogram(name: "f", file: !902, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !900)
!904 = !DILocalVariable(name: "x", scope: !903)
!905 = !DILocation(line: 1, scope: !903)
"#;

fn text_of(module: &Module) -> String {
    String::from_utf8(module.print()).unwrap()
}

/// The operations of `@f`, without names, metadata or places in the text.
fn operations(module: &Module) -> Vec<(String, Type)> {
    let function = &module[module.find_function(b"f").unwrap()];
    let describe = |op: &Op| match op {
        Op::Opaque(call) => format!("{:?}", call.callee),
        op => format!("{op:?}"),
    };
    function.all_insts().map(|inst| (describe(&function[inst].op), function[inst].ty)).collect()
}

/// The sample with a location on every instruction, and a debug record for every value but a phi's.
fn with_debug_records(sample: &Sample) -> String {
    let (module, mut text) = (sample.module().unwrap(), sample.text().to_owned());
    let function = &module[module.find_function(b"f").unwrap()];
    for inst in function.all_insts().collect_vec().into_iter().rev() {
        let (data, mut addition) = (&function[inst], ", !dbg !905".to_owned());
        if data.ty != Type::Void && data.op != Op::Phi {
            let (ty, name) = (module.display_type(data.ty), module.display_value(function, inst.into()));
            addition += &format!("\n    #dbg_value({ty} {name}, !904, !DIExpression(), !905)");
        }
        text.insert_str(data.meta.span().unwrap().end, &addition);
    }
    text.replacen(" {\n", " !dbg !903 {\n", 1) + DEBUG_INFO
}

#[test]
fn a_refusal_leaves_every_byte() {
    let refused = share_of(2 * CASES, any_case(), |case| {
        let run = case.options().run(case.sample.text());
        assert_eq!(text_of(&run.after) != case.sample.text(), run.is_vectorized());
        !run.is_vectorized()
    });
    assert!(refused >= 0.05);
}

#[test]
fn parsing_what_was_printed_gives_the_same_function() {
    let vectorized = share_of(CASES, any_case(), |case| {
        let mut module = case.sample.module().unwrap();
        let report = case.options().vectorizer.run(&mut module).unwrap();
        let mut parsed = Module::parse(module.print()).unwrap();
        // A function that was never replaced would be copied from the source, and not printed.
        let id = parsed.find_function(b"f").unwrap();
        parsed.replace_function(id, parsed[id].clone());
        let is_vectorized = report.loops.iter().any(|report| report.is_vectorized());
        if is_vectorized {
            assert_eq!(text_of(&parsed), text_of(&module));
        }
        is_vectorized
    });
    assert!(vectorized >= 0.4);
}

#[test]
fn no_loop_is_vectorized_twice() {
    let vectorized = share_of(CASES, any_case(), |case| {
        let once = case.options().run(case.sample.text());
        let twice = case.options().run(once.after.print());
        // What the first run hoisted out of a loop is straight-line code to the second.
        for report in twice.loops.iter().filter(|report| report.is_vectorized()) {
            assert!(report.notes.iter().any(|note| note.contains("straight-line code")));
        }
        assert_eq!(text_of(&twice.after) != text_of(&once.after), twice.is_vectorized());
        once.is_vectorized()
    });
    assert!(vectorized >= 0.4);
}

/// An explanation prices strategies that preferences have ruled out.
#[test]
fn explaining_does_not_change_the_output() {
    let vectorized = share_of(CASES, any_case(), |case| {
        let [brief, explained] = [Detail::Verdicts, Detail::Explanations].map(|detail| {
            let options = case.options();
            Options { vectorizer: options.vectorizer.detail(detail), ..options }.run(case.sample.text())
        });
        assert_eq!(text_of(&explained.after), text_of(&brief.after));
        brief.is_vectorized()
    });
    assert!(vectorized >= 0.4);
}

#[test]
#[allow(deprecated)]
fn threads_and_printing_at_once_do_not_change_the_output() {
    let vectorized = share_of(CASES / 16, vec(generate::loops(Features::all()), 8), |samples| {
        let renamed = |(index, sample): (usize, &Sample)| {
            sample.text().replace("@f(", &format!("@f{index}(")).replace("@g", &format!("@g{index}."))
        };
        let text = samples.iter().enumerate().map(renamed).join("");
        let (declarations, rest): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.starts_with("declare"));
        let text = rest.into_iter().chain(declarations.into_iter().unique()).join("\n");
        let [alone, together] = [1, 4].map(|threads| {
            let options = Options::new("--vf 4");
            Options { vectorizer: options.vectorizer.threads(threads), ..options }.run(text.as_str())
        });
        assert_eq!(together.after.print(), alone.after.print());
        assert_eq!(format!("{:?}", together.loops), format!("{:?}", alone.loops));
        let (vectorizer, module) =
            (Options::new("--vf 4").vectorizer.threads(3), Module::parse(text).unwrap());
        let (printout, report) = vectorizer.print(&module).unwrap();
        assert_eq!(printout.into_bytes(), alone.after.print());
        assert_eq!(format!("{:?}", report.loops), format!("{:?}", alone.loops));
        alone.is_vectorized()
    });
    assert!(vectorized >= 0.9);
}

#[test]
fn debug_records_do_not_change_the_code() {
    let vectorized = share_of(CASES, any_case(), |case| {
        let [plain, debug]: [Run; 2] =
            [case.sample.to_string(), with_debug_records(&case.sample)].map(|text| case.options().run(text));
        assert_eq!(operations(&debug.after), operations(&plain.after));
        // The records go with a scalar loop that has no iteration left.
        plain.is_vectorized() && text_of(&debug.after).contains("#dbg_value")
    });
    assert!(vectorized >= 0.4);
}
