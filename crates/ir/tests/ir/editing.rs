//! Functions that were changed or built.

use std::hash::{BuildHasher, RandomState};

use itertools::Itertools;
use lanefold_ir::{
    Access, BinaryOp, Builder, Constant, Flags, Function, Module, Op, Param, Position, Type, Value,
};

use crate::{
    CARRIED, DEBUG, REGULAR, TYPED_POINTERS, assert_has, assert_valid, edit, first_function, named, parse,
};

#[test]
fn copies_get_unique_names_and_numbers_close_up() {
    let printed = edit(REGULAR, |function| {
        let (entry, original) = (function.entry().unwrap(), named(function, "neg"));
        let first = function.all_insts().next().unwrap();
        let copy = function.clone_inst(original);
        function.place(copy, entry, Some(original));
        let one = function.constant(Constant::number(Type::I32, 1));
        Builder::new(function, Position::Before(first)).op(
            Op::Alloca(Type::I8, 1),
            Type::PTR,
            Flags::empty(),
            &[one],
        );
        let never = function.blocks().find(|&block| function.block_name(block) == Some(b"never")).unwrap();
        function.remove_block(never);
    });
    assert_has(&printed, "%neg.1 = fneg float %nan\n  %neg = fneg");
    assert_has(&printed, "%2 = alloca i8, align 1\n  %3 = add");
    assert_has(&printed, "\n8:\n");
    assert!(!printed.contains("never"));
}

#[test]
fn an_opaque_instruction_takes_new_operands_and_successors() {
    let printed = edit(CARRIED, |function| {
        let (invoke, between) = (named(function, "got"), function.add_block("between"));
        let fine = std::mem::replace(&mut function[invoke].blocks[0], between);
        function[invoke].operands[1] = function.constant(Constant::number(Type::I32, 5));
        Builder::new(function, Position::End(between)).jump(fine);
    });
    assert_has(&printed, "%f(i32 signext 5, double");
    assert_has(&printed, "to label %between unwind label %caught");
}

#[test]
fn debug_records_follow_their_values_or_get_poison() {
    let removed = edit(DEBUG, |function| function.remove(named(function, "unused")));
    assert_has(
        &removed,
        "#dbg_value(i32 %sum, !5, !DIExpression(), !6)\n    #dbg_value(!DIArgList(i32 poison, i32 7)",
    );

    let replaced = edit(DEBUG, |function| {
        let (sum, unused) = (Value::from(named(function, "sum")), named(function, "unused").into());
        function.replace_uses(|value| {
            if value == sum {
                unused
            } else if value == unused {
                sum
            } else {
                value
            }
        });
    });
    assert_has(&replaced, "#dbg_value(i32 poison, ");
    assert_has(&replaced, "!DIArgList(i32 %sum, ");
}

#[test]
fn a_vectorized_loop_gets_a_fresh_node() {
    let printed = edit(REGULAR, |function| {
        let latch = function.next_inst(named(function, "next")).unwrap();
        function[latch].meta = function[latch].meta.vectorized();
    });
    assert_has(&printed, "], !llvm.loop !12\n");
    assert_has(&printed, "!10 = !{!\"llvm.loop.isvectorized\", i32 1}");
    assert_has(&printed, "!12 = distinct !{!12, !8, !10, !11}");
}

#[test]
fn a_fallback_loop_may_still_be_unrolled() {
    let printed = edit(REGULAR, |function| {
        let latch = function.next_inst(named(function, "next")).unwrap();
        function[latch].meta = function[latch].meta.fallback();
    });
    assert_has(&printed, "!12 = distinct !{!12, !8, !10}");
}

#[test]
fn no_flag_is_newer_than_the_input() {
    let flag_every_or = |function: &mut Function| {
        for inst in function.all_insts().collect::<Vec<_>>() {
            function[inst].flags |= Flags::DISJOINT | Flags::NUSW;
        }
    };
    assert_has(&edit(TYPED_POINTERS, flag_every_or), "= or i32");
    assert_has(
        &edit(&format!("{TYPED_POINTERS}define i8 @g() {{ or disjoint i8 1, 2  ret i8 0 }}"), flag_every_or),
        "%5 = or disjoint",
    );
}

#[test]
fn reading_ahead_takes_promises_from_the_function_and_its_callers() {
    let printed = edit(
        "define void @f(ptr noalias readonly captures(none) %p) #0 { ret void }
         define void @caller(ptr %p) nosync { call void @f(ptr readonly %p) #1 ret void }
         define void @outer() #0 { call void @caller(ptr null) ret void }
         define void @stranger(ptr readonly %p) #0 { ret void }
         attributes #0 = { nosync nounwind memory(argmem: read) \"memory\" }
         attributes #1 = { memory(read) }",
        Function::note_read_ahead,
    );
    assert_has(&printed, "@f(ptr noalias %p) #2 {");
    assert_has(&printed, "@caller(ptr %p) { call void @f(ptr %p) ret void }");
    assert_has(&printed, "@outer() #2 {");
    assert_has(&printed, "@stranger(ptr readonly %p) #0 {");
    assert_has(&printed, "attributes #2 = { nounwind \"memory\" }");
}

#[test]
fn a_built_function_prints_with_its_declarations_and_tables() {
    let (bytes, mask) = (Type::I8.vector(2), Type::I1.vector(2));
    let mut function =
        Function::new("built", bytes, [Param::new(Type::PTR, "").noalias(), Param::new(mask, "on")]);
    let (on, entry) = (Value::Arg(function.args().last().unwrap()), function.add_block(""));
    let table = function.constant(Constant::Table([1, b'"'].into()));
    let mut builder = Builder::new(&mut function, Position::End(entry));
    let whole = builder.load(bytes, table, 2);
    let some = builder.op(Op::MaskedLoad(Access::aligned(2)), bytes, Flags::empty(), &[table, on, whole]);
    builder.ret(Some(some));

    let mut module = Module::default();
    module.verify(&function).unwrap();
    assert_eq!(module.display_value(&function, whole), "%v0");
    module.add_function(function);
    let printed = String::from_utf8(module.print()).unwrap();
    assert_eq!(
        printed,
        r#"define <2 x i8> @built(ptr noalias %0, <2 x i1> %on) {
  %2 = load <2 x i8>, ptr @lanefold.table.0, align 2
  %3 = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr @lanefold.table.0, i32 2, <2 x i1> %on, <2 x i8> %2)
  ret <2 x i8> %3
}

@lanefold.table.0 = private unnamed_addr constant [2 x i8] c"\01\22", align 64

declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, i32, <2 x i1>, <2 x i8>)
"#
    );
    assert_valid(&printed);
}

#[test]
fn the_verifier_shows_a_broken_edit() {
    let module = parse(DEBUG);
    let fault = |change: fn(&mut Function)| {
        let mut function = first_function(&module).clone();
        change(&mut function);
        module.verify(&function).unwrap_err().to_string()
    };
    assert_eq!(
        fault(|function| function.remove(named(function, "sum"))),
        "in @twice: an operand is not in the function: `ret i32 %sum`"
    );
    assert_has(&fault(|function| _ = function.add_block("open")), "%open has no terminator");
    let mistyped = fault(|function| {
        let sum = named(function, "sum");
        let mut builder = Builder::new(function, Position::Before(sum));
        let (narrow, wide) = (builder.number(Type::I8, 1), builder.number(Type::I64, 2));
        builder.binary(BinaryOp::Add, narrow, wide);
    });
    assert_has(&mistyped, "two integers of one type: `%v3 = add i8 1, i64 2`");
}

#[test]
fn a_vector_constant_hashes_by_every_lane() {
    let state = RandomState::new();
    let one_at =
        |at| Constant::Vector((0..16).map(|lane| Constant::number(Type::I8, (lane == at).into())).collect());
    assert!((0..16).map(|at| state.hash_one(one_at(at))).all_unique());
}
