//! The interpreter against the LangRef: each flag's poison, each kind of undefined behaviour, and the limits.

use lanefold_check::{Interpreter, Outcome, RunError, Undefined};
use lanefold_ir::Module;

const DECLARATIONS: &str = r#"
@limit = constant i32 7
@count = global i32 5
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @unknown()
declare void @llvm.assume(i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare { i8, i1 } @llvm.umul.with.overflow.i8(i8, i8)
declare <2 x i32> @llvm.masked.load.v2i32.p0(ptr, i32, <2 x i1>, <2 x i32>)
declare void @llvm.masked.scatter.v2i32.v2p0(<2 x i32>, <2 x ptr>, i32, <2 x i1>)
declare void @llvm.masked.compressstore.v2i32(<2 x i32>, ptr, <2 x i1>)
declare <2 x i32> @llvm.masked.expandload.v2i32(ptr, <2 x i1>, <2 x i32>)
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{i32 0, i32 2}
!6 = distinct !{!6}
!7 = distinct !{!7, !6}
!8 = !{!7}"#;

/// Runs a function whose instructions are separated by `;`.
fn run(result: &str, params: &str, body: &str, arguments: &[&str]) -> Result<Outcome, RunError> {
    let text = format!("define {result} @f({params}) {{\n{}\n}}{DECLARATIONS}", body.replace(';', "\n"));
    let module = Module::parse(text).unwrap_or_else(|error| panic!("{error} in `{body}`"));
    let interpreter = Interpreter::new(&module, module.find_function(b"f").unwrap()).fuel(10_000);
    interpreter.run(&interpreter.parse_arguments(arguments)?)
}

/// Checks a table of instructions and their results. `%p` points to `[1, 2]`.
#[track_caller]
fn evaluate(ty: &str, table: &[(&str, &str)]) {
    for (code, expected) in table {
        let (before, last) = code.rsplit_once(';').unwrap_or(("", code));
        let outcome = run(ty, "ptr %p", &format!("{before}; %r = {last}; ret {ty} %r"), &["i32[1,2]"]);
        let result = outcome.unwrap_or_else(|error| panic!("{code}: {error}")).result.unwrap();
        assert_eq!(result.to_string(), *expected, "{code}");
    }
}

#[test]
fn integer_flags_make_poison_exactly_when_broken() {
    let table = [
        ("add nsw i8 127, 1", "poison"),
        ("add nuw i8 127, 1", "-128"),
        ("add nuw i8 -1, 1", "poison"),
        ("add nsw i8 -1, 1", "0"),
        ("sub nuw i8 0, 1", "poison"),
        ("sub nsw i8 0, -128", "poison"),
        ("mul nsw i8 16, 8", "poison"),
        ("mul nuw i8 16, 8", "-128"),
        ("mul nuw i8 16, 16", "poison"),
        ("shl i8 1, 8", "poison"),
        ("shl nsw i8 64, 1", "poison"),
        ("shl nsw i8 -1, 7", "-128"),
        ("shl nuw i8 -1, 1", "poison"),
        ("lshr exact i8 3, 1", "poison"),
        ("ashr exact i8 -4, 2", "-1"),
        ("ashr exact i8 -3, 1", "poison"),
        ("udiv exact i8 7, 2", "poison"),
        ("sdiv exact i8 -8, 2", "-4"),
        ("srem i8 -7, 2", "-1"),
        ("or disjoint i8 3, 1", "poison"),
        ("or disjoint i8 2, 1", "3"),
        ("and i8 poison, 0", "poison"),
        ("trunc nuw i16 256 to i8", "poison"),
        ("trunc nsw i16 128 to i8", "poison"),
        ("trunc nuw i16 128 to i8", "-128"),
        ("zext nneg i4 -1 to i8", "poison"),
        ("select i1 true, i8 1, i8 poison", "1"),
        ("select i1 poison, i8 1, i8 1", "poison"),
        ("%x = freeze i8 poison; sub i8 %x, %x", "0"),
    ];
    evaluate("i8", &table);
    evaluate("i1", &[("icmp samesign ult i8 1, -1", "poison"), ("icmp samesign ult i8 -2, -1", "true")]);
    evaluate("i128", &[("add nuw i128 -1, 1", "poison"), ("mul nsw i128 -1, -1", "1")]);
}

#[test]
fn integer_intrinsics() {
    let table = [
        ("call i8 @llvm.abs.i8(i8 -128, i1 true)", "poison"),
        ("call i8 @llvm.abs.i8(i8 -128, i1 false)", "-128"),
        ("call i8 @llvm.ctlz.i8(i8 0, i1 true)", "poison"),
        ("call i8 @llvm.cttz.i8(i8 0, i1 false)", "8"),
        ("call i8 @llvm.sadd.sat.i8(i8 100, i8 100)", "127"),
        ("call i8 @llvm.uadd.sat.i8(i8 200, i8 100)", "-1"),
        ("call i8 @llvm.fshl.i8(i8 1, i8 -128, i8 9)", "3"),
        ("call i8 @llvm.fshr.i8(i8 1, i8 2, i8 8)", "2"),
        ("call i8 @llvm.scmp.i8.i32(i32 -1, i32 0)", "-1"),
        ("call i8 @llvm.vector.reduce.umax.v2i8(<2 x i8> <i8 1, i8 -2>)", "-2"),
        ("call i8 @llvm.vector.reduce.or.v2i8(<2 x i8> <i8 -1, i8 poison>)", "poison"),
    ];
    evaluate("i8", &table);
    let overflow =
        "%s = call { i8, i1 } @llvm.umul.with.overflow.i8(i8 16, i8 17); extractvalue { i8, i1 } %s";
    evaluate("i8", &[(&format!("{overflow}, 0"), "16")]);
    evaluate("i1", &[(&format!("{overflow}, 1"), "true")]);
}

#[test]
fn floats() {
    let table = [
        ("fdiv float 0.0, 0.0", "NaN"),
        ("fdiv nnan float 0.0, 0.0", "poison"),
        ("fdiv nnan float 1.0, 0.0", "inf"),
        ("fdiv ninf float 1.0, 0.0", "poison"),
        ("fneg nnan float 0x7FF8000000000000", "poison"),
        ("select nnan i1 true, float 0x7FF8000000000000, float 0.0", "poison"),
        ("fptrunc ninf double 1.0e300 to float", "poison"),
        ("uitofp nneg i8 -1 to float", "poison"),
        ("call float @llvm.minnum.f32(float 0x7FF8000000000000, float 1.0)", "1.0"),
        ("call float @llvm.minimum.f32(float 0x7FF8000000000000, float 1.0)", "NaN"),
        ("call float @llvm.minimum.f32(float 0.0, float -0.0)", "-0.0"),
        ("call float @llvm.fma.f32(float 4097.0, float 4097.0, float -16785408.0)", "1.0"),
        ("call float @llvm.fmuladd.f32(float 4097.0, float 4097.0, float -16785408.0)", "0.0"),
    ];
    evaluate("float", &table);
    let table = [
        ("fptosi float 128.0 to i8", "poison"),
        ("fptosi float -128.5 to i8", "-128"),
        ("fptoui float -0.5 to i8", "0"),
        ("fptoui float -1.0 to i8", "poison"),
        ("call i8 @llvm.fptosi.sat.i8.f32(float 300.0)", "127"),
    ];
    evaluate("i8", &table);
    let table = [
        ("fcmp ult float 0x7FF8000000000000, 0.0", "true"),
        ("fcmp nnan ult float 0x7FF8000000000000, 0.0", "poison"),
        ("call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)", "true"),
    ];
    evaluate("i1", &table);
}

#[test]
fn addresses() {
    let table = [
        ("getelementptr inbounds i32, ptr %p, i64 2", "@0+8"),
        ("getelementptr inbounds i32, ptr %p, i64 3", "poison"),
        ("getelementptr i32, ptr %p, i64 3", "@0+12"),
        ("getelementptr inbounds [2 x i32], ptr %p, i64 2, i64 -4", "poison"),
        ("getelementptr nusw i32, ptr %p, i64 -1", "@0-4"),
        ("getelementptr nuw i32, ptr %p, i64 -1", "poison"),
        ("getelementptr nusw i32, ptr %p, i64 4611686018427387904", "poison"),
        ("getelementptr inbounds i32, ptr null, i64 0", "null"),
    ];
    evaluate("ptr", &table);
}

#[test]
fn poison_keeps_to_its_lane() {
    let table = [
        ("add nsw <2 x i32> <i32 2147483647, i32 1>, <i32 1, i32 1>", "<poison, 2>"),
        ("shufflevector <2 x i32> <i32 1, i32 2>, <2 x i32> poison, <2 x i32> <i32 1, i32 2>", "<2, poison>"),
        ("insertelement <2 x i32> zeroinitializer, i32 1, i32 2", "<poison, poison>"),
        ("bitcast <4 x i16> <i16 1, i16 1, i16 poison, i16 0> to <2 x i32>", "<65537, poison>"),
        ("store i8 poison, ptr %p; load <2 x i32>, ptr %p", "<poison, 2>"),
        ("%a = alloca i64; store i32 3, ptr %a; load <2 x i32>, ptr %a", "<3, poison>"),
        ("load <2 x i32>, ptr %p, !range !5", "<1, poison>"),
    ];
    evaluate("<2 x i32>", &table);
    evaluate("i4", &[("bitcast <4 x i1> <i1 1, i1 0, i1 1, i1 0> to i4", "5")]);
}

#[test]
fn structs_and_arrays() {
    let table = [
        ("extractvalue { i8, [2 x i32] } { i8 1, [2 x i32] [i32 2, i32 3] }, 1, 1", "3"),
        ("extractvalue <{ i8, i32 }> <{ i8 1, i32 poison }>, 1", "poison"),
        ("%s = insertvalue [2 x i32] zeroinitializer, i32 5, 1; extractvalue [2 x i32] %s, 0", "0"),
        ("%s = load { i8, i32 }, ptr %p; extractvalue { i8, i32 } %s, 1", "2"),
        ("store { i8, i32 } { i8 1, i32 2 }, ptr %p; load i32, ptr %p", "poison"),
        ("%s = select i1 false, { i32 } { i32 1 }, { i32 } { i32 2 }; extractvalue { i32 } %s, 0", "2"),
        (
            "%s = freeze { i8, i32 } poison; %x = extractvalue { i8, i32 } %s, 0; %y = zext i8 %x to i32; lshr i32 %y, 8",
            "0",
        ),
    ];
    evaluate("i32", &table);
    let sums = "call { <2 x i8>, <2 x i1> } @llvm.uadd.with.overflow.v2i8(<2 x i8> <i8 1, i8 -1>, <2 x i8> <i8 1, i8 1>)";
    evaluate("{ <2 x i8>, <2 x i1> }", &[(sums, "<2, 0, false, true>")]);
}

#[test]
fn minnum_ignores_only_a_quiet_nan() {
    let is_nan = |call| format!("%x = call float @llvm.{call}; fcmp uno float %x, %x");
    let table = [
        (is_nan("minnum.f32(float 0x7FF8000000000000, float 1.0)"), "false"),
        (is_nan("minnum.f32(float 0x7FF4000000000000, float 1.0)"), "true"),
        (is_nan("maxnum.f32(float 1.0, float 0x7FF4000000000000)"), "true"),
        (is_nan("maximumnum.f32(float 1.0, float 0x7FF4000000000000)"), "false"),
    ];
    for (code, expected) in &table {
        evaluate("i1", &[(code, expected)]);
    }
}

#[test]
fn memory_and_masks() {
    let table = [
        (
            "call <2 x i32> @llvm.masked.load.v2i32.p0(ptr poison, i32 4, <2 x i1> zeroinitializer, <2 x i32> <i32 8, i32 9>)",
            "<8, 9>",
        ),
        (
            "%q = getelementptr i32, ptr %p, i64 -1;
             call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %q, i32 4, <2 x i1> <i1 0, i1 1>, <2 x i32> poison)",
            "<poison, 1>",
        ),
        ("call <2 x i32> @llvm.masked.expandload.v2i32(ptr %p, <2 x i1> <i1 0, i1 1>, <2 x i32> zeroinitializer)", "<0, 1>"),
        (
            "call void @llvm.masked.compressstore.v2i32(<2 x i32> <i32 8, i32 9>, ptr %p, <2 x i1> <i1 0, i1 1>);
             load <2 x i32>, ptr %p",
            "<9, 2>",
        ),
        (
            "%q = getelementptr i32, ptr %p, <2 x i64> zeroinitializer;
             call void @llvm.masked.scatter.v2i32.v2p0(<2 x i32> <i32 8, i32 9>, <2 x ptr> %q, i32 4, <2 x i1> <i1 1, i1 1>);
             load <2 x i32>, ptr %p",
            "<9, 2>",
        ),
        ("call void @llvm.memmove.p0.p0.i64(ptr %p, ptr @count, i64 4, i1 false); load <2 x i32>, ptr %p", "<5, 2>"),
        (
            r#"%q = getelementptr i32, ptr %p, i64 1; %h = call ptr asm "", "=r,0"(ptr %q);
               load volatile <2 x i32>, ptr %h, align 4"#,
            "<2, poison>",
        ),
    ];
    evaluate("<2 x i32>", &table);
}

#[test]
fn undefined_behaviour_is_reported_with_its_instruction() {
    use Undefined::*;
    let table = [
        ("%x = urem i8 1, 0", DivisionByZero),
        ("%x = udiv i8 1, poison", DivisionByZero),
        ("%x = sdiv i8 -128, -1", DivisionOverflow),
        ("%x = srem i8 poison, -1", DivisionOverflow),
        ("br i1 poison, label %on, label %on", BranchOnPoison),
        ("switch i8 poison, label %on [ ]", BranchOnPoison),
        ("%x = load i8, ptr poison", PoisonAddress),
        ("%x = load i8, ptr null", OutOfBounds),
        ("%x = load i64, ptr %b, align 4", OutOfBounds),
        ("%m = call ptr @malloc(i64 4); call void @free(ptr %m); store i8 0, ptr %m", OutOfBounds),
        ("call void @free(ptr %b)", BadFree),
        ("%x = load i32, ptr %b, align 8", Misaligned),
        ("store i32 0, ptr @limit", ReadOnly),
        ("store i32 0, ptr %fixed", ReadOnly),
        ("%x = load i32, ptr %only; store i32 0, ptr %b", NoAlias),
        ("store i32 0, ptr %b, !tbaa !3; %x = load float, ptr %b, !tbaa !4", AliasMetadata),
        ("store i32 0, ptr %b, !alias.scope !8; %x = load i32, ptr %b, !noalias !8", AliasMetadata),
        (
            "%x = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %a, i32 4, <2 x i1> poison, <2 x i32> poison)",
            PoisonMask,
        ),
        (
            r#"%q = getelementptr i8, ptr %a, i64 -1; %h = call ptr asm "", "=r,0"(ptr %q); %x = load volatile i8, ptr %h"#,
            PageFault,
        ),
        ("call void @llvm.assume(i1 false)", FalseAssumption),
        (
            r#"call void @llvm.assume(i1 true) [ "align"(ptr %a, i64 4), "dereferenceable"(ptr %a, i64 9) ]"#,
            FalseAssumption,
        ),
        ("unreachable", Unreachable),
    ];
    for (code, cause) in table {
        // The printer adds `align` before any metadata.
        let last = code.rsplit(';').next().unwrap().split(", !").next().unwrap().trim();
        let body = format!("{code}; br label %on; on: ret void");
        let params = "ptr %a, ptr %b, ptr readonly %fixed, ptr noalias %only";
        let outcome = run("void", params, &body, &["i32[1,2]", "@0+4", "@0", "@0+4"]);
        let Err(RunError::Undefined { cause: found, instruction }) = outcome else {
            panic!("{code}: {outcome:?}")
        };
        assert_eq!(found, cause, "{code}");
        assert!(instruction.starts_with(last), "{code}: {instruction}");
    }
}

#[test]
fn noalias_allows_shared_reads() {
    let outcome = run(
        "i8",
        "ptr %a, ptr noalias %b",
        "%x = load i8, ptr %a; %y = load i8, ptr %b; ret i8 %y",
        &["[4]", "@0"],
    );
    assert_eq!(outcome.unwrap().to_string(), "result = 4\n%a = [4]");
}

#[test]
fn runs_are_bounded() {
    assert_eq!(run("void", "", "br label %loop; loop: br label %loop", &[]), Err(RunError::OutOfFuel));
    assert_eq!(run("void", "", "call void @f(); ret void", &[]), Err(RunError::MemoryLimit));
    assert_eq!(run("void", "", "%a = alloca i64, i64 -1; ret void", &[]), Err(RunError::MemoryLimit));
    let instruction = "call void @unknown()".to_owned();
    assert_eq!(
        run("void", "", "call void @unknown(); ret void", &[]),
        Err(RunError::Unsupported { instruction })
    );
}

#[test]
fn phis_swap_and_blocks_are_counted() {
    let body = "entry: br label %loop;
        loop: %a = phi i8 [ 1, %entry ], [ %b, %loop ]; %b = phi i8 [ 0, %entry ], [ %a, %loop ];
          %more = trunc i8 %a to i1; br i1 %more, label %loop, label %exit;
        dead: unreachable; exit: ret i8 %b";
    let outcome = run("i8", "", body, &[]).unwrap();
    assert_eq!(outcome.to_string(), "result = 1");
    assert_eq!(outcome.blocks.iter().map(|&(_, times)| times).collect::<Vec<_>>(), [1, 2, 1]);
}

#[test]
fn arguments_take_their_types_from_the_function() {
    let body = "store float %x, ptr %p; ret i8 %n";
    let call = |arguments: &[&str]| match run("i8", "ptr %p, float %x, i8 %n", body, arguments) {
        Ok(outcome) => outcome.to_string(),
        Err(error) => error.to_string(),
    };
    assert_eq!(call(&["[1, 2]", "-1.5", "0xff"]), "result = -1\n%p = [-1.5, 2.0]");
    assert_eq!(call(&["[1]"]), "the function takes 3 arguments, but was given 1");
    assert_eq!(call(&["[1]", "0", "256"]), "`256` does not suit parameter %n, which takes i8");
    assert_eq!(
        call(&["@1", "0", "0"]),
        "`@1+0` does not suit parameter %p, which takes an array of float, such as [1,2,3]"
    );
}
