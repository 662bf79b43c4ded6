//! What the parser makes of layouts, globals, attributes and calls.

use lanefold_ir::{Effects, GepStep, Int, Op, Type};

use crate::{CARRIED, REGULAR, first_function, named, parse};

#[test]
fn the_datalayout_decides_sizes() {
    let layouts = |header: &str| {
        let module = parse(&format!(
            "{header}\ndefine void @f({{ i8, i64 }}, <{{ i8, ptr }}>, [3 x i24], <3 x float>, x86_fp80) {{ ret void }}"
        ));
        let function = first_function(&module);
        let layout = |ty| {
            (module.store_size(ty).unwrap(), module.alloc_size(ty).unwrap(), module.align_of(ty).unwrap())
        };
        function.args().map(|arg| layout(function[arg].ty)).collect::<Vec<_>>()
    };
    assert_eq!(layouts(""), [(16, 16, 8), (9, 9, 1), (12, 12, 4), (12, 16, 16), (10, 16, 16)]);
    let narrow = [(12, 12, 4), (5, 5, 1), (12, 12, 4), (12, 16, 16), (10, 12, 4)];
    assert_eq!(layouts("target datalayout = \"e-p:32:32-f80:32\""), narrow);
    assert_eq!(layouts("target triple = \"i686-linux\""), narrow);
}

#[test]
fn a_gep_is_laid_out_in_bytes() {
    let module = parse(REGULAR);
    let function = first_function(&module);
    let Op::Gep(gep) = &function[named(function, "field")].op else { panic!("not a gep") };
    assert_eq!(gep.steps[..], [GepStep::Scale(32), GepStep::Field(8), GepStep::Scale(8)]);
}

#[test]
fn globals_have_sizes_and_bytes() {
    let module = parse(REGULAR);
    let globals: Vec<_> = module
        .globals()
        .take(3)
        .map(|id| (module[id].size, module[id].align, module.initializer(id)))
        .collect();
    let table = [[2, 1, 0, 0, 0, 0, 0x80, 0x3F], [0; 8]].concat();
    assert_eq!(globals, [(Some(16), 16, Some(table)), (Some(3), 1, Some(b"a\n\\".into())), (None, 4, None)]);

    let module = parse(CARRIED);
    let globals = module.globals().take(4).map(|id| (module[id].is_distinct, module.initializer(id)));
    assert!(globals.eq([(true, None), (false, None), (true, None), (true, None)]));

    let module = parse("target datalayout = \"E\"\n@g = constant <2 x i16> <i16 1, i16 -2>");
    assert_eq!(module.initializer(module.globals().next().unwrap()), Some(vec![0, 1, 0xFF, 0xFE]));
}

#[test]
fn attributes_of_functions_and_parameters() {
    let module = parse(REGULAR);
    let function = first_function(&module);
    let attributes = function.attributes();
    assert_eq!(attributes.target_cpu.as_deref(), Some("znver3"));
    assert!(attributes.optimize_for_size && attributes.must_progress && !attributes.no_optimize);
    let [pointer, count, _] = function.args().map(|arg| &function[arg]).collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert!(pointer.noalias && pointer.readonly && pointer.nonnull);
    assert_eq!((pointer.align, pointer.dereferenceable), (8, 64));
    assert_eq!(count.range, Some((Int::new(32, 1), Int::new(32, 9))));
}

#[test]
fn functions_whose_numbering_matters_are_not_to_be_rewritten() {
    let pinned = |text| {
        let module = parse(text);
        module.functions().map(|id| module[id].attributes().no_optimize).collect::<Vec<_>>()
    };
    assert_eq!(pinned(CARRIED), [false, false, true]);
    assert_eq!(
        pinned("define i8 @f(i8 %x) { %y = add i8 %x, %x  ret i8 %y  uselistorder i8 %x, { 1, 0 } }"),
        [true]
    );
}

/// The operation of a call, made where `@g` has these attributes.
fn call(call: &str, attributes: &str) -> Op {
    let module =
        parse(&format!("define void @f(ptr %p) {{ {call} ret void }} declare float @g() {attributes}"));
    let function = first_function(&module);
    function[function.all_insts().next().unwrap()].op.clone()
}

#[test]
fn attributes_decide_the_effects_of_a_call() {
    let reads = Effects::READS | Effects::TRAPS;
    for (site, declared, effects) in [
        ("", "", Effects::all()),
        ("", "nounwind willreturn memory(none)", Effects::TRAPS),
        ("readnone", "nounwind willreturn speculatable", Effects::empty()),
        ("willreturn", "nounwind memory(argmem: read)", reads),
        ("", "nounwind willreturn readonly", reads),
        ("", "nounwind willreturn memory(read, errnomem: write)", Effects::all()),
        ("", "nounwind memory(none)", Effects::all()),
        ("", "willreturn memory(none)", Effects::all()),
        ("convergent", "nounwind willreturn memory(none)", Effects::all()),
        ("[ \"deopt\"() ]", "nounwind willreturn memory(none)", Effects::all()),
    ] {
        assert_eq!(
            call(&format!("call float @g() {site}"), declared).effects(),
            effects,
            "{site} / {declared}"
        );
    }
}

#[test]
fn intrinsics_are_operations_hints_or_opaque() {
    let is_hint = |text| if let Op::Opaque(opaque) = call(text, "") { Some(opaque.is_hint) } else { None };
    assert_eq!(is_hint("call float @llvm.exp2.f32(float 1.0)"), None);
    assert_eq!(is_hint("call float @llvm.sqrt.f32(float 1.0) strictfp"), Some(false));
    assert_eq!(is_hint("call fp128 @llvm.sqrt.f128(fp128 poison)"), Some(false));
    assert_eq!(is_hint("call void @llvm.lifetime.end.p0(ptr %p)"), Some(true));
    assert_eq!(is_hint("call void @llvm.assume(i1 true) [ \"align\"(ptr %p, i64 8) ]"), Some(true));
}

#[test]
fn opaque_instructions_have_operands_types_and_successors() {
    let module = parse(CARRIED);
    let function = first_function(&module);
    let invoke = &function[named(function, "got")];
    assert_eq!((invoke.ty, invoke.operands.len(), invoke.blocks.len()), (Type::I32, 4, 2));
    assert_eq!(function[named(function, "pair")].ty, function.result());
    assert_eq!(function[named(function, "either")].op, Op::Select);
    assert_eq!(module.display_type(function[named(function, "mask")].ty), "<vscale x 2 x i1>");
    assert_eq!(function.effects(named(function, "seen")), Effects::all());
    assert_eq!(function.effects(named(function, "twice")), Effects::empty());
}
