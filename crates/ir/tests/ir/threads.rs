//! Parsing and printing on several threads give what one thread gives.

use itertools::Itertools;
use lanefold_ir::{Module, Printout, Threads};

/// Enough functions for several shares. Each brings types of its own, and `line` gives it one more instruction.
fn source(line: impl Fn(usize) -> &'static str) -> String {
    let function = |at: usize| {
        let (ty, shared) = (format!("{{ [{at} x i8], half }}"), format!("[{} x i200]", at % 7));
        format!(
            "define void @f{at}(ptr %p, i32 %x) {{
               %slot = alloca {ty}
               %field = getelementptr {ty}, ptr %slot, i64 0, i32 1
               store {shared} zeroinitializer, ptr %p
               store {ty} poison, ptr %field
               %whole = load {ty}, ptr %p
                 #dbg_value({ty} %whole, !0, !DIExpression(), !0)
               {}
               ret void
             }}\n",
            line(at)
        )
    };
    (0..600).map(function).join("") + "!0 = !{}\n"
}

/// Every instruction with its ids, and the text that the functions print as.
fn contents(text: &str, threads: usize) -> Result<(String, String), String> {
    let mut module = Module::parse_on(text, Threads::new(threads)).map_err(|error| error.to_string())?;
    let insts =
        module.functions().map(|id| module[id].all_insts().map(|inst| &module[id][inst]).collect_vec());
    let insts = format!("{:?}", insts.collect_vec());
    module.functions().for_each(|id| module.replace_function(id, module[id].clone()));
    Ok((insts, String::from_utf8(module.print_on(Threads::new(threads))).unwrap()))
}

#[track_caller]
fn alone_and_together(text: &str) -> Result<(String, String), String> {
    let alone = contents(text, 1);
    assert!([2, 5].into_iter().all(|threads| contents(text, threads) == alone));
    alone
}

#[test]
fn types_get_the_same_ids() {
    assert!(alone_and_together(&source(|_| "")).unwrap().1.contains("({ [599 x i8], half } %whole"));
}

#[test]
fn a_new_flag_in_any_share_counts_for_the_module() {
    let text = source(|at| if at == 590 { "%y = or disjoint i32 %x, 1" } else { "" });
    assert!(alone_and_together(&text).unwrap().1.contains("or disjoint"));
}

#[test]
fn intrinsics_may_be_undeclared_in_any_share() {
    let calls = ["call void @llvm.sideeffect()", "call void @llvm.donothing()", ""];
    alone_and_together(&source(|at| calls[at / 250])).unwrap();
}

#[test]
fn the_first_error_is_the_one_reported() {
    let lines = ["", "%y = add i32 %first, 1", "%y = add i32 %second, 1"];
    assert!(alone_and_together(&source(|at| lines[at / 250])).unwrap_err().contains("%first"));
}

#[test]
fn a_printout_is_the_same_in_pieces_and_reports_a_full_disk() {
    let text = source(|_| "");
    let (module, mut replaced) =
        (Module::parse(text.as_str()).unwrap(), Module::parse(text.as_str()).unwrap());
    let chosen = || module.functions().step_by(250);
    chosen().for_each(|id| replaced.replace_function(id, module[id].clone()));
    let printout = || Printout::new(&module, chosen().map(|id| (id, module.draft(&module[id]))));
    let whole = printout().into_bytes();
    assert!(whole == replaced.print() && whole != text.as_bytes());
    assert_eq!(whole.split(u8::is_ascii_whitespace).filter(|word| word == b"define").count(), 600);
    assert!(Printout::new(&module, []).into_bytes() == text.as_bytes());
    for room in [0, whole.len() / 2, whole.len() - 1] {
        let error = printout().write_to(&mut vec![0; room][..]).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::WriteZero);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_helper_may_still_run_on_every_core_that_its_parent_may() {
    let (all_have_started, allowed) =
        (std::sync::Barrier::new(4), || rustix::thread::sched_getaffinity(None).unwrap());
    let before = allowed();
    let during = Threads::new(4).map(&[(); 4], |()| 0, |()| (all_have_started.wait(), allowed()).1);
    assert_eq!(during, [before; 4]);
}
