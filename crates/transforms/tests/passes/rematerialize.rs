use lanefold_transforms::rematerialize;

use crate::support::{assert_unchanged, run};

/// A loop of two statements. The first defines `%shared`, and the second stores it.
fn two_statements(first: &str) -> String {
    format!(
        "define void @f(ptr %a, ptr %b, i32 %k) {{
        entry:
          %outside = xor i32 %k, 5
          br label %first
        first:
          %i = phi i32 [ 0, %entry ], [ %next, %second ]
          %sum = phi i32 [ 0, %entry ], [ %sum.next, %second ]
          {first}
          br label %second
        second:
          store i32 %shared, ptr %b
          %sum.next = add i32 %sum, %i
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, 4
          br i1 %more, label %first, label %done
        done:
          ret void
        }}"
    )
}

const TAIL: [&str; 5] = ["store", "%sum.next", "%next", "%more", "br"];

#[test]
fn shared_node_is_copied_once_and_dead_originals_go() {
    let first = "%base = add i32 %i, %outside
                 %twice = shl i32 %base, 1
                 %shared = mul i32 %twice, %base";
    let out = run(rematerialize, &two_statements(first));
    out.assert_block("entry", &["xor", "br"]);
    out.assert_block("first", &["phi", "phi", "br"]);
    out.assert_block("second", &[&["add i32 %i, %outside", "shl", "mul"], &TAIL[..]].concat());
}

#[test]
fn original_with_another_user_stays() {
    let out = run(rematerialize, &two_statements("%shared = udiv i32 %i, %k\n store i32 %shared, ptr %a"));
    out.assert_block("first", &["phi", "phi", "udiv", "store", "br"]);
    out.assert_block("second", &[&["udiv"], &TAIL[..]].concat());
}

#[test]
fn load_is_repeated_when_no_write_follows_it() {
    let out = run(rematerialize, &two_statements("store i32 %i, ptr %b\n %shared = load i32, ptr %a"));
    out.assert_block("second", &[&["load"], &TAIL[..]].concat());
}

#[test]
fn scalar_that_cannot_be_recomputed_whole_stays_shared() {
    for source in [
        "%x = load i32, ptr %a\n store i32 %i, ptr %b",
        "%x = load volatile i32, ptr %a",
        "%x = freeze i32 %i",
        "%slot = alloca i32\n %x = ptrtoint ptr %slot to i32",
        "%x = add i32 %sum, 1",
    ] {
        assert_unchanged(rematerialize, &two_statements(&format!("{source}\n %shared = mul i32 %x, 3")));
    }
}

#[test]
fn write_on_one_path_keeps_a_load_shared() {
    let source = "define void @f(ptr %a, ptr %b, i1 %c) {
        entry:
          br label %first
        first:
          %x = load i32, ptr %a
          br i1 %c, label %write, label %second
        write:
          store i32 0, ptr %a
          br label %second
        second:
          store i32 %x, ptr %b
          br label %first
        }";
    assert_unchanged(rematerialize, source);
}

#[test]
fn growth_is_bounded_when_every_block_extends_and_uses_a_chain() {
    let link = |n: usize| {
        format!("%x{} = mul i32 %x{n}, 3\n store i32 %x{n}, ptr %a\n br label %b{n}\n b{n}:\n", n + 1)
    };
    let chain: String = (0..200).map(link).collect();
    let source = two_statements(&format!("%x0 = add i32 %i, 1\n {chain} %shared = add i32 %x200, 1"));
    assert!(run(rematerialize, &source).text.lines().count() < 5 * source.lines().count());
}
