//! The deprecated wrappers give what their replacements give.

#![allow(deprecated)]

use lanefold_ir::{Module, Printout, Threads};

use crate::{REGULAR, assert_has, parse};

#[test]
fn threads_change_nothing() {
    let threads = Threads::new(3);
    assert_eq!(Module::parse_on(REGULAR, threads).unwrap().print_on(threads), REGULAR.as_bytes());
    assert_eq!(threads.map(&[1, 3, 2], |&size| size, |item| item * 2), [2, 6, 4]);
}

#[test]
fn a_printout_weakens_callers_leaves_its_module_and_reports_a_full_disk() {
    let text =
        "define void @f() nosync { ret void }\ndefine void @caller() nosync { call void @f() ret void }";
    let module = parse(text);
    let id = module.find_function(b"f").unwrap();
    let mut function = module[id].clone_with_room();
    function.note_read_ahead();
    let printout = || Printout::new(&module, [(id, module.draft(&function))]);
    let whole = String::from_utf8(printout().into_bytes()).unwrap();
    assert_has(&whole, "@f() {\n");
    assert_has(&whole, "@caller() { call");
    assert_eq!(Printout::new(&module, []).into_bytes(), text.as_bytes());
    let error = printout().write_to(&mut vec![0; whole.len() - 1][..]).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::WriteZero);
}
