use lanefold_analysis::{FunctionInfo, Loop};
use lanefold_ir::{Function, Module, Op};
use lanefold_transforms::{CanonicalizeError, canonicalize_loop, canonicalize_loops};

use crate::support::{assert_unchanged, is_same, parse, run, try_run};

pub(crate) fn all_loops(_: &Module, function: &mut Function) -> bool {
    let changed = canonicalize_loops(function);
    let info = FunctionInfo::new(function);
    info.loops.loops().for_each(|l| assert_canonical(function, &info, l));
    changed
}

/// Treats only the loop whose header prints last.
pub(crate) fn last_loop(_: &Module, function: &mut Function) -> bool {
    let info = FunctionInfo::new(function);
    let Some(l) = function.blocks().filter_map(|block| info.loops.with_header(block)).last() else {
        return false;
    };
    let changed = canonicalize_loop(function, &info, l).unwrap();
    let after = FunctionInfo::new(function);
    assert_canonical(function, &after, after.loops.with_header(info.loops.header(l)).unwrap());
    changed
}

fn assert_canonical(function: &Function, info: &FunctionInfo, l: Loop) {
    let inside = |block| info.loops.contains(l, block);
    let &[first, second] = info.cfg.predecessors(info.loops.header(l)) else { panic!("not two edges") };
    let (preheader, latch) = if inside(first) { (second, first) } else { (first, second) };
    assert_eq!(function[function.terminator(preheader).unwrap()].op, Op::Jump);
    assert_eq!(info.loops.innermost(latch), Some(l));
    for &(_, exit) in info.loops.exits(l) {
        assert!(info.cfg.predecessors(exit).iter().all(|&from| inside(from)), "{exit} is shared");
    }
    for user in function.all_insts() {
        for (index, operand) in function[user].operands.iter().enumerate() {
            let at = function[user].blocks.get(index).filter(|_| function[user].op == Op::Phi);
            let at = at.copied().or(function.block_of(user));
            let home = operand.inst().and_then(|inst| function.block_of(inst));
            assert!(!home.is_some_and(inside) || at.is_some_and(inside), "{user} reaches into the loop");
        }
    }
}

fn refusal(source: &str) -> CanonicalizeError {
    let (module, id) = parse(source);
    let mut function = module[id].clone();
    let info = FunctionInfo::new(&function);
    let error = canonicalize_loop(&mut function, &info, info.loops.loops().next().unwrap()).unwrap_err();
    assert!(!canonicalize_loops(&mut function));
    assert!(is_same(&function, &module[id]));
    error
}

#[test]
fn guarded_loop_gets_a_preheader_and_its_own_exit() {
    let out = run(
        last_loop,
        "define i8 @f(i8 %n) {
        entry:
          %empty = icmp eq i8 %n, 0
          br i1 %empty, label %done, label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %next, %loop ]
          %next = add i8 %i, 1
          %more = icmp ult i8 %next, %n
          br i1 %more, label %loop, label %done
        done:
          %last = phi i8 [ -1, %entry ], [ %i, %loop ]
          ret i8 %last
        }",
    );
    out.assert_block("loop.preheader", &["br label %loop"]);
    out.assert_block("done.exit", &["%i.out = phi i8 [ %i, %loop ]", "br label %done"]);
    out.assert_block("done", &["[ %i.out, %done.exit ]", "ret"]);
    assert_unchanged(all_loops, &out.text);
}

#[test]
fn merged_latch_takes_the_loop_metadata() {
    let out = run(
        last_loop,
        "define i8 @f(i8 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %one, %loop ], [ %two, %skip ]
          %one = add i8 %i, 1
          %small = icmp ult i8 %i, 5
          br i1 %small, label %loop, label %skip, !llvm.loop !0
        skip:
          %two = add i8 %i, 2
          %more = icmp ult i8 %i, 20
          br i1 %more, label %loop, label %done, !llvm.loop !0
        done:
          ret i8 %n
        }
        !0 = distinct !{!0, !1}
        !1 = !{!\"llvm.loop.mustprogress\"}",
    );
    out.assert_block(
        "loop.latch",
        &["phi i8 [ %one, %loop ], [ %two, %skip ]", "br label %loop, !llvm.loop !0"],
    );
    assert_eq!(out.text.matches("!llvm.loop !").count(), 1);
}

#[test]
fn value_is_merged_where_two_exits_meet() {
    let out = run(
        last_loop,
        "define i8 @f(i8 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %next, %latch ]
          %found = icmp eq i8 %i, %n
          br i1 %found, label %early, label %latch
        latch:
          %next = add i8 %i, 1
          %more = icmp ult i8 %next, 9
          br i1 %more, label %loop, label %late
        early:
          br label %done
        late:
          br label %done
        nowhere:
          %never = add i8 %i, 1
          br label %done
        done:
          ret i8 %i
        }",
    );
    out.assert_block("early", &["phi i8 [ %i, %loop ]", "br"]);
    out.assert_block("late", &["phi i8 [ %i, %latch ]", "br"]);
    out.assert_block("nowhere", &["add i8 poison, 1", "br"]);
    out.assert_block("done", &["[ poison, %nowhere ]", "ret i8 %i.out"]);
}

#[test]
fn inner_loop_that_repeats_and_leaves_its_parent() {
    let source = "define i8 @f(i8 %n) {
        entry:
          br label %outer
        outer:
          %i = phi i8 [ 0, %entry ], [ %next, %inner ], [ %next, %inner ]
          %full = icmp ugt i8 %i, 30
          br i1 %full, label %done, label %inner
        inner:
          %j = phi i8 [ %i, %outer ], [ %next, %inner ]
          %next = add i8 %j, 1
          %key = and i8 %next, 15
          switch i8 %key, label %inner [ i8 3, label %outer
                                         i8 7, label %outer
                                         i8 12, label %done ]
        done:
          %last = phi i8 [ %i, %outer ], [ %j, %inner ]
          ret i8 %last
        }";
    run(all_loops, source);
    run(last_loop, source);
}

#[test]
fn indirect_branch_is_refused() {
    let error = refusal(
        "define void @f(ptr %to, i1 %c) {
        entry:
          indirectbr ptr %to, [label %loop, label %done]
        loop:
          br i1 %c, label %loop, label %done
        done:
          ret void
        }",
    );
    assert!(matches!(error, CanonicalizeError::IndirectEdge { .. }), "{error}");
}

#[test]
fn unwinding_out_of_the_loop_is_refused() {
    let error = refusal(
        "declare void @g()
        declare i32 @personality(...)
        define void @f() personality ptr @personality {
        entry:
          br label %loop
        loop:
          invoke void @g() to label %loop unwind label %pad
        pad:
          %e = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %e
        }",
    );
    assert!(matches!(error, CanonicalizeError::ExceptionEdge { .. }), "{error}");
}

#[test]
fn loop_entered_by_an_invoke_gets_a_preheader() {
    let out = try_run(
        last_loop,
        "declare i8 @g()
        declare i32 @personality(...)
        define void @f() personality ptr @personality {
        entry:
          %n = invoke i8 @g() to label %loop unwind label %pad
        loop:
          %i = phi i8 [ %n, %entry ], [ %next, %loop ]
          %next = add i8 %i, 1
          %more = icmp ne i8 %next, 0
          br i1 %more, label %loop, label %done
        done:
          ret void
        pad:
          %e = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %e
        }",
    );
    assert!(out.unwrap().text.contains("to label %loop.preheader"));
}

#[test]
fn token_is_refused() {
    let error = refusal(
        "declare token @llvm.coro.save(ptr)
        declare i8 @llvm.coro.suspend(token, i1)
        define i8 @f(i1 %c) {
        entry:
          br label %loop
        loop:
          %saved = call token @llvm.coro.save(ptr null)
          br i1 %c, label %loop, label %done
        done:
          %how = call i8 @llvm.coro.suspend(token %saved, i1 false)
          ret i8 %how
        }",
    );
    assert!(matches!(error, CanonicalizeError::Token { .. }), "{error}");
}
