//! Loop interchange.

use itertools::Itertools;
use lanefold_analysis::{FunctionInfo, NestError};
use lanefold_check::generate::{self, Features};
use lanefold_ir::{Function, Module};
use lanefold_transforms::{InterchangeError, interchange};
use proptest::prelude::*;

use crate::{Output, run, run_on_all};

/// Whether it looked profitable, and how many innermost loops it made.
fn pass(module: &Module, function: &mut Function) -> Result<(bool, usize), InterchangeError> {
    let info = FunctionInfo::new(function);
    let outer = info.loops.loops().find(|&id| !info.loops.children(id).is_empty()).ok_or(NestError::Shape)?;
    let is_promising = lanefold_analysis::Nest::is_promising(module, function, &info, outer);
    let headers = interchange(module, function, info.loops.header(outer))?;
    let loops = FunctionInfo::new(function).loops;
    assert!(headers.iter().all(|&header| loops.children(loops.with_header(header).unwrap()).is_empty()));
    Ok((is_promising, headers.len()))
}

/// A nest whose inner loop takes `%sum` from `%first` to `%next`, which leaves it as `%last`.
#[derive(Clone)]
struct Nest {
    attribute: &'static str,
    outer_count: &'static str,
    inner_count: &'static str,
    before: String,
    guard: &'static str,
    inner: String,
    after: String,
    result: &'static str,
}

/// Defines `%name` as the address of element `i * outer + j * inner + offset`.
fn element(name: &str, base: &str, (outer, inner, offset): (&str, &str, &str)) -> String {
    let j = if inner == "0" { "0" } else { "%j" };
    format!(
        "%{name}.i = mul i64 %i, {outer}\n%{name}.j = mul i64 {j}, {inner}\n%{name}.k = add i64 %{name}.i, %{name}.j
        %{name}.at = add i64 %{name}.k, {offset}\n%{name} = getelementptr i32, ptr {base}, i64 %{name}.at\n"
    )
}

impl Nest {
    /// `b[i] = a[i] + a[i + 1] * 3 + ...`
    fn correlation() -> Nest {
        Nest {
            attribute: "noalias",
            outer_count: "%n",
            inner_count: "2",
            before: "%first = trunc i64 %i to i32".into(),
            guard: "true",
            inner: element("p", "%a", ("1", "1", "0"))
                + "%x = load i32, ptr %p\n%y = mul i32 %sum, 3\n%next = add i32 %y, %x",
            after: element("q", "%b", ("1", "0", "0")) + "store i32 %last, ptr %q",
            result: "%last",
        }
    }

    /// `a[j][i] = sum += a[j][i + offset]`, in rows of `row` elements.
    fn columns(row: &str, offset: &str) -> Nest {
        let accesses = element("p", "%a", ("1", row, offset)) + &element("r", "%a", ("1", row, "0"));
        let inner = accesses + "%x = load i32, ptr %p\n%next = add i32 %sum, %x\nstore i32 %next, ptr %r";
        Nest { outer_count: "8", inner, ..Nest::correlation() }
    }

    fn text(&self) -> String {
        let Nest { attribute, outer_count, inner_count, before, guard, inner, after, result } = self;
        let carried = if *result == "%more" { "%more" } else { "%total" };
        format!(
            "define i32 @f(ptr {attribute} %a, ptr {attribute} %b, i64 %n, i64 %m) {{
            entry:
              %any = icmp sgt i64 %m, 0
              br label %outer
            outer:
              %i = phi i64 [ 0, %entry ], [ %i.next, %outer.latch ]
              %total = phi i32 [ 5, %entry ], [ {carried}, %outer.latch ]
              %third = urem i64 %i, 3
              %some = icmp ne i64 %third, 0
              {before}
              br i1 {guard}, label %inner, label %latch
            inner:
              %j = phi i64 [ 0, %outer ], [ %j.next, %inner.latch ]
              %sum = phi i32 [ %first, %outer ], [ %next, %inner.latch ]
              {inner}
              br label %inner.latch
            inner.latch:
              %j.next = add nsw i64 %j, 1
              %again = icmp slt i64 %j.next, {inner_count}
              br i1 %again, label %inner, label %latch
            latch:
              %last = phi i32 [ -1, %outer ], [ %next, %inner.latch ]
              {after}
              br label %outer.latch
            outer.latch:
              %i.next = add nsw i64 %i, 1
              %go = icmp slt i64 %i.next, {outer_count}
              br i1 %go, label %outer, label %exit
            exit:
              ret i32 {result}
            }}"
        )
    }

    #[track_caller]
    fn accepted(&self) -> Output<(bool, usize)> {
        let output = run(&self.text(), pass).unwrap();
        assert!(output.is_compared, "{}", output.text);
        output
    }

    fn refusal(&self) -> InterchangeError {
        run(&self.text(), pass).err().expect("the nest was interchanged")
    }
}

fn has_fallback(output: &Output<(bool, usize)>) -> bool {
    output.text.contains("\nouter:")
}

#[test]
fn an_accumulator_lives_in_a_buffer_across_strips() {
    for (outer_count, widths) in [
        ("%n", &[1, 8, 32][..]),
        ("32", &[32]),
        ("64", &[32]),
        ("48", &[8, 32]),
        ("33", &[1, 32]),
        ("87", &[1, 8, 32]),
    ] {
        let output = Nest { outer_count, ..Nest::correlation() }.accepted();
        assert!(output.result.0 && !has_fallback(&output));
        let width = |line: &str| line.split_once("alloca i32, i64 ")?.1.split(',').next()?.parse().ok();
        assert_eq!(output.text.lines().filter_map(width).sorted().dedup().collect::<Vec<u32>>(), widths);
    }
}

#[test]
fn lanes_that_lie_far_apart_get_narrow_strips() {
    let inner = Nest::correlation().inner.replace("mul i64 %i, 1", "mul i64 %i, 3");
    let output = Nest { inner, outer_count: "40", ..Nest::correlation() }.accepted();
    assert!(!output.result.0 && output.text.contains("alloca i32, i64 16"), "{}", output.text);
}

#[test]
fn arms_of_an_invariant_branch_never_meet() {
    let store = element("q", "%a", ("-1", "0", "9")) + "store i32 0, ptr %q\nbr label %latch";
    let nest = Nest { outer_count: "8", after: String::new(), guard: "%any", ..Nest::correlation() };
    let text = nest.text().replace(
        "label %inner, label %latch\n            inner:",
        &format!("label %inner, label %else\nelse:\n{store}\ninner:"),
    );
    assert!(run(&text.replace("-1, %outer", "-1, %else"), pass).unwrap().is_compared);
}

#[test]
fn a_version_of_the_inner_loop_that_cannot_move_is_left_to_the_fallback() {
    let version = "label %inner, label %else
        else:
          %k = phi i64 [ 0, %outer ], [ %k.next, %else ]
          %k.next = add i64 %k, 1
          %at = add i64 %i, %k
          %to = getelementptr i32, ptr %a, i64 %at
          store i32 %first, ptr %to
          %z = getelementptr [2 x i32], ptr %b, i64 %k
          %unused = load i32, ptr %z
          %end = icmp eq i64 %k, 2
          br i1 %end, label %latch, label %else";
    let text = Nest { guard: "%any", ..Nest::correlation() }.text().replace("-1, %outer", "-1, %else");
    let output = run(&text.replacen("label %inner, label %latch", version, 1), pass).unwrap();
    assert!(has_fallback(&output) && output.text.contains("icmp sgt i64 %m, 0"), "{}", output.text);
}

#[test]
fn pointers_that_may_alias_keep_a_fallback() {
    assert!(has_fallback(&Nest { attribute: "", ..Nest::correlation() }.accepted()));
}

#[test]
fn columns_are_independent_only_if_rows_are_long_enough() {
    assert!(!has_fallback(&Nest::columns("8", "0").accepted()));
    assert!(has_fallback(&Nest::columns("%m", "0").accepted()));
    assert!(has_fallback(&Nest { outer_count: "%n", ..Nest::columns("40", "-40") }.accepted()));
    for nest in [Nest::columns("7", "0"), Nest::columns("16", "15")] {
        assert!(matches!(nest.refusal(), InterchangeError::Nest(NestError::Dependence { .. })));
    }
}

#[test]
fn guards() {
    Nest { guard: "%any", inner_count: "%m", ..Nest::correlation() }.accepted();
    Nest { guard: "%some", ..Nest::correlation() }.accepted();
    let unbounded = Nest { guard: "%some", inner_count: "%m", ..Nest::correlation() };
    assert!(matches!(unbounded.refusal(), InterchangeError::Nest(NestError::Divergent { .. })));
}

#[test]
fn the_outer_loop_may_carry_a_value_past_the_inner_loop_but_not_through_it() {
    let total =
        Nest { after: "%more = add i32 %total, %last".into(), result: "%more", ..Nest::correlation() };
    Nest { outer_count: "603", ..total.clone() }.accepted();
    let through = Nest { before: "%first = add i32 %total, 1".into(), ..total };
    assert!(matches!(through.refusal(), InterchangeError::Carried { .. }));
}

#[test]
fn a_second_inner_loop_that_is_already_consecutive_stays_whole() {
    let row = "br label %row\nrow:\n%k = phi i64 [ 0, %latch ], [ %k.next, %row ]
        %start = getelementptr [4 x i32], ptr %b, i64 %i, i64 %k\nstore i32 %last, ptr %start
        %k.next = add i64 %k, 1\n%done = icmp eq i64 %k, 3\nbr i1 %done, label %end, label %row\nend:";
    let output = Nest { after: row.into(), ..Nest::correlation() }.accepted();
    assert!(output.text.contains("icmp eq i64 %k, 3"), "{}", output.text);
}

#[test]
fn triangles_and_effects_are_refused() {
    let triangle = Nest { inner_count: "%i", ..Nest::correlation() };
    assert!(matches!(triangle.refusal(), InterchangeError::Nest(NestError::Uncountable { .. })));
    let volatile = Nest { after: "store volatile i32 %last, ptr %b".into(), ..Nest::correlation() };
    assert!(matches!(volatile.refusal(), InterchangeError::Nest(NestError::Effect { .. })));
}

#[test]
fn random_subscripts() {
    use prop::sample::select;
    let subscript = (
        select(&["1", "1", "1", "0", "-1", "2", "5"]),
        select(&["5", "5", "1", "0", "-5", "4", "9", "-9", "%m", "%m"]),
    );
    let offset = select(&["40", "41", "39", "45", "35", "44", "49", "%down"]);
    let access = (select(&["%a", "%a", "%b"]), prop::option::weighted(0.2, subscript.clone()), offset);
    let counts = (select(&["4", "5", "6", "%n"]), select(&["1", "3", "%m"]));
    let options =
        (select(&["noalias", "noalias", ""]), select(&["true", "%any", "%some"]), any::<[bool; 3]>());
    let nests = (subscript, prop::collection::vec(access, 4), counts, options);
    let sources =
        nests.prop_map(|(common, accesses, (outer_count, inner_count), (attribute, guard, switches))| {
            let address = |at: usize, name, is_inner| {
                let (base, own, offset) = accesses[at];
                let (outer, inner) = own.unwrap_or(common);
                element(name, base, (outer, if is_inner { inner } else { "0" }, offset))
            };
            let either =
                |switch: usize, yes: String, no: &str| if switches[switch] { yes } else { no.into() };
            let first = either(
                0,
                address(0, "o", false) + "%first = load i32, ptr %o",
                "%first = trunc i64 %i to i32",
            );
            let branch = either(
                1,
                "%odd = trunc i32 %x to i1\nbr i1 %odd, label %then, label %inner.latch\nthen:\n".into(),
                "",
            );
            let inner = address(1, "p", true)
                + &address(2, "r", true)
                + "%x = load i32, ptr %p\n%next = sub i32 %x, %sum\n";
            let nest = Nest {
                before: format!("%down = add i64 %m, 40\n{first}"),
                inner: inner + &branch + "store i32 %next, ptr %r",
                after: either(2, address(3, "q", false) + "store i32 %last, ptr %q", ""),
                attribute,
                outer_count,
                inner_count,
                guard,
                result: "%last",
            };
            nest.text()
        });
    run_on_all(sources, pass);
}

#[test]
fn generated_nests() {
    let features = Features::NESTS | Features::REDUCTIONS | Features::BRANCHES | Features::LIVE_OUTS;
    let more =
        Features::POINTER_INDUCTIONS | Features::NARROW_COUNTERS | Features::RECURRENCES | Features::STRIDES;
    run_on_all(generate::loops(features | more).prop_map(|sample| sample.text().to_string()), pass);
}
