//! Queries of metadata.

use lanefold_ir::{Int, MetaId, Op};

use crate::{DEBUG, REGULAR, first_function, named, parse};

#[test]
fn loop_hints_are_read_and_used_up() {
    let module = parse(REGULAR);
    let function = first_function(&module);
    let meta =
        &function.all_insts().map(|inst| &function[inst]).find(|data| data.op == Op::Switch).unwrap().meta;
    let hints = |meta| {
        let hints = module.loop_hints(meta);
        (hints.is_vectorized, hints.width, hints.interleave, hints.must_progress)
    };
    assert_eq!(hints(meta), (false, Some(8), Some(2), true));
    assert_eq!(hints(&meta.vectorized()), (true, None, None, true));
}

#[test]
fn a_speculated_load_promises_no_range() {
    let module = parse(REGULAR);
    let function = first_function(&module);
    let meta = &function[named(function, "old")].meta;
    assert_eq!(meta.range(&module), Some((Int::new(32, 0), Int::new(32, 5))));
    assert_eq!(meta.speculated().range(&module), None);
    assert!(meta.speculated().tbaa().is_some() && meta.location().tbaa().is_none());
    assert!(REGULAR[meta.span().unwrap()].starts_with("%old = load"));
}

#[test]
fn a_location_names_its_file() {
    let module = parse(DEBUG);
    let function = first_function(&module);
    let location = module.source_location(&function[named(function, "sum")].meta.location()).unwrap();
    assert_eq!(
        (&*location.file, &*location.directory, location.line, location.column),
        ("café (1).c", "/src", 2, 13)
    );
    assert_eq!(module.source_location(&function[named(function, "unused")].meta), None);
}

fn may_alias(a: &str, b: &str) -> bool {
    let module = parse(&format!(
        r#"define void @f(ptr %p) {{ store i8 0, ptr %p, !tbaa !{{{a}}}  store i8 0, ptr %p, !tbaa !{{{b}}}  ret void }}
        !0 = !{{!"root"}}
        !1 = !{{!"char", !0, i64 0}}
        !2 = !{{!"int", !1, i64 0}}
        !3 = !{{!"float", !1, i64 0}}
        !4 = !{{!"inner", !2, i64 0, !2, i64 4}}
        !5 = !{{!"outer", !3, i64 0, !4, i64 4}}
        !6 = !{{!"int", !1, i64 0}}
        !7 = !{{!"other root"}}
        !8 = !{{!"long", !7}}
        !9 = !{{!"cycle", !9, i64 0}}"#
    ));
    let function = first_function(&module);
    let tags: Vec<MetaId> = function.all_insts().filter_map(|inst| function[inst].meta.tbaa()).collect();
    assert_eq!(module.tbaa_may_alias(tags[0], tags[1]), module.tbaa_may_alias(tags[1], tags[0]));
    module.tbaa_may_alias(tags[0], tags[1])
}

#[test]
fn types_and_fields_tell_accesses_apart() {
    let (int, first, second) = ("!2, !2, i64 0", "!4, !2, i64 0", "!4, !2, i64 4");
    assert!(!may_alias(int, "!3, !3, i64 0"));
    assert!(!may_alias(first, second));
    assert!(!may_alias(first, "!5, !2, i64 8"));
    assert!(may_alias(second, "!5, !2, i64 8"));
    assert!(may_alias(int, second));
    assert!(may_alias(second, "!1, !1, i64 0"), "char aliases everything");
    assert!(may_alias(int, "!6, !6, i64 0"), "nodes spelled alike are one");
    assert!(may_alias(int, "!8, !8, i64 0"), "trees with different roots say nothing");
    assert!(may_alias(int, "!9, !9, i64 0"));
    assert!(may_alias(second, "!4, !4, i64 0"), "an access of a whole struct covers its fields");
}

#[test]
fn scopes_have_domains_and_declarations() {
    let module = parse(
        "define void @f(ptr %p) {
           call void @llvm.experimental.noalias.scope.decl(metadata !3)
           %x = load i8, ptr %p, !alias.scope !3, !noalias !{!2}
           ret void
         }
         !0 = distinct !{!0}  !1 = distinct !{!1, !0}  !2 = distinct !{!2, !0, !\"b\"}  !3 = !{!1}",
    );
    let function = first_function(&module);
    let meta = &function[named(function, "x")].meta;
    assert_eq!(module.declared_scopes(&function[function.all_insts().next().unwrap()]), meta.alias_scope());
    let [inside, outside] = [meta.alias_scope(), meta.noalias()].map(|list| module.scopes(list.unwrap())[0]);
    assert!(inside.id != outside.id && inside.domain == outside.domain);
}
