//! Text in, text out: clean files, files as people save them, and mutated files.

use lanefold_ir::Module;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{
    CANONICAL, CARRIED, DEBUG, REGULAR, TYPED_POINTERS, assert_has, assert_valid, reprint, round_trip,
};

#[test]
fn canonical_text_reprints_as_it_is() {
    for text in CANONICAL {
        let printed = reprint(text);
        assert!(printed.starts_with(text), "{printed}");
        assert_valid(&printed);
    }
}

#[test]
fn typed_pointers_print_as_ptr() {
    let printed = reprint(TYPED_POINTERS);
    assert_has(&printed, "%4 = load i32, ptr %2, align 4");
    assert_has(&printed, "store i8 1, ptr getelementptr (i8, ptr @values, i64 12)");
    assert_valid(&printed);
}

#[test]
fn newer_and_looser_spellings_print_in_the_common_one() {
    let printed = reprint(
        "define <2 x i8> @f(<2 x i8>, ptr %p) {
           add <2 x i8> %0, splat (i8 255)
           %7 = tail call noundef <2 x i8> @llvm.umin.v2i8(<2 x i8> %2, <2 x i8> <i8 u0x10, i8 undef>) nounwind
           store i64 0, ptr %p
           br label %9
           9: ret <2 x i8> %7
         }",
    );
    assert_has(&printed, "%2 = add <2 x i8> %0, <i8 -1, i8 -1>");
    assert_has(&printed, "%3 = call <2 x i8> @llvm.umin.v2i8(<2 x i8> %2, <2 x i8> <i8 16, i8 undef>)\n");
    assert_has(&printed, "store i64 0, ptr %p, align 4\n  br label %4\n\n4:\n");
    assert_valid(&printed);
}

/// Every instruction of a module, without spaces.
fn instructions(source: &[u8]) -> Vec<String> {
    let module = Module::parse(source).unwrap_or_else(|error| panic!("{error}\n{}", source.escape_ascii()));
    let functions = module.functions().map(|id| &module[id]);
    let texts =
        functions.flat_map(|function| function.all_insts().map(|inst| module.display_inst(function, inst)));
    texts.map(|text| text.split_whitespace().collect()).collect()
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for text in [REGULAR, DEBUG] {
        let body = text.split_once('\n').unwrap().1;
        let variants: [Vec<u8>; 8] = [
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            format!("\u{feff}{text}").into(),
            text.replace("  ", "\t").trim_end().into(),
            body.replace('\n', " ").into(),
            body.replace(", ", ",").replace(" = ", "=").into(),
            body.replace(", ", " /* \" } */ ,\n").into(),
            body.split(", ").map(str::as_bytes).collect::<Vec<_>>().join(&b" ; caf\xE9 } \" !99 \xFF\n,"[..]),
        ];
        for variant in variants {
            assert_eq!(instructions(&variant), instructions(text.as_bytes()));
            round_trip::check(&variant);
        }
    }
}

#[test]
fn names_may_be_in_any_script() {
    let printed = reprint("define i8 @\"和\"(i8 %\"α\") {\n\"вход\":\n  ret i8 %\"\\CE\\B1\"\n}");
    assert!(Module::parse(&*printed).unwrap().find_function("和".as_bytes()).is_some());
    assert_valid(&printed);
}

#[test]
fn every_truncation_is_read_or_refused() {
    for end in 0..CARRIED.len() {
        round_trip::check(&CARRIED.as_bytes()[..end]);
    }
}

#[derive(Clone, Debug)]
enum Mutation {
    Delete,
    CopyWord(Index),
    InsertByte(u8),
}

fn mutation() -> impl Strategy<Value = (Index, Mutation)> {
    let kinds = prop_oneof![
        Just(Mutation::Delete),
        any::<Index>().prop_map(Mutation::CopyWord),
        any::<u8>().prop_map(Mutation::InsertByte),
    ];
    (any::<Index>(), kinds)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_file_is_refused_or_reprints_stably(
        text in select(&[REGULAR, CARRIED, DEBUG, TYPED_POINTERS][..]),
        mutations in prop::collection::vec(mutation(), 1..3),
    ) {
        let mut words: Vec<Vec<u8>> = text.split_inclusive([' ', '\n']).map(Vec::from).collect();
        for (at, mutation) in mutations {
            let at = at.index(words.len());
            match mutation {
                Mutation::Delete => words[at].clear(),
                Mutation::CopyWord(from) => words[at] = from.get(&words).clone(),
                Mutation::InsertByte(byte) => words[at].insert(0, byte),
            }
        }
        round_trip::check(&words.concat());
    }
}
