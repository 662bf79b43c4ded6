//! Loop distribution, judged by the checker.

use std::cell::Cell;

use lanefold_analysis::{FunctionInfo, LoopAnalysis, Permissions, Refusal};
use lanefold_check::generate::{self, Features};
use lanefold_check::{Checker, Verdict};
use lanefold_ir::{Block, Function, Module};
use lanefold_transforms::{DistributeError, canonicalize_loops, distribute};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// The iterations in a strip. With this step, the checker's inputs run for up to three.
const STRIP: u32 = 256;

struct Output {
    text: String,
    /// A letter for each piece: `P` if it may be vectorized, and otherwise `S`.
    pieces: String,
    is_compared: bool,
}

impl Output {
    /// The matches outside the original loop, which may stay as the fallback.
    fn count(&self, pattern: &str) -> usize {
        let fallback = self.text.split_once("\nloop:").and_then(|(_, rest)| rest.split_once("\nexit:"));
        self.text.matches(pattern).count() - fallback.map_or(0, |(text, _)| text.matches(pattern).count())
    }
}

fn parse(text: &str) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn innermost(function: &Function) -> Vec<Block> {
    let loops = FunctionInfo::new(function).loops;
    loops.loops().filter(|&id| loops.children(id).is_empty()).map(|id| loops.header(id)).collect()
}

/// Distributes the innermost loops of `@f`. If any is split, the output must parse, verify and refine the input.
fn run(source: &str, checker: Checker) -> Result<Output, DistributeError> {
    let old = parse(source);
    let id = old.find_function(b"f").unwrap();
    let (mut function, mut new) = (old[id].clone(), old.clone());
    let results = innermost(&function).into_iter().map(|header| distribute(&old, &mut function, header));
    let headers = results.reduce(Result::or).unwrap_or(Err(DistributeError::Shape))?;
    new.replace_function(id, function.clone());
    let text = String::from_utf8(new.print()).unwrap();
    let verdict = checker.inputs(12).fuel(100_000).check(&old, id, &parse(&text), id);
    assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}\n{source}\n{text}");

    canonicalize_loops(&mut function);
    let info = FunctionInfo::new(&function);
    let letter = |&header: &Block| {
        let id = info.loops.with_header(header).unwrap();
        let analysis = LoopAnalysis::new(&old, &function, &info, id, Permissions::empty()).unwrap();
        if analysis.refusals().is_empty() { 'P' } else { 'S' }
    };
    Ok(Output { text, pieces: headers.iter().map(letter).collect(), is_compared: verdict.is_pass() })
}

/// A loop that loads `%x` from `%a[i]`, and takes `%h` to `%next`. `%pa`, `%pb` and `%pc` point at element `i`.
fn kernel(attribute: &str, body: &str) -> String {
    format!(
        "define i32 @f(ptr {attribute} %a, ptr {attribute} %b, ptr {attribute} %c, i32 %start, i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%i.next, %latch]
          %h = phi i32 [%start, %entry], [%next, %latch]
          %pa = getelementptr inbounds i32, ptr %a, i64 %i
          %pb = getelementptr inbounds i32, ptr %b, i64 %i
          %pc = getelementptr inbounds i32, ptr %c, i64 %i
          %x = load i32, ptr %pa
          {body}
          br label %latch
        latch:
          %i.next = add nuw nsw i64 %i, 1
          %done = icmp eq i64 %i.next, %n
          br i1 %done, label %exit, label %loop
        exit:
          ret i32 %next
        }}"
    )
}

/// A serial cycle that reads `input`.
fn hash(input: &str) -> String {
    format!("%high = lshr i32 %h, 3\n %mixed = xor i32 %h, %high\n %next = add i32 %mixed, {input}\n")
}

/// Parallel work that stores a function of `input` in `%b[i]`.
fn work(input: &str) -> String {
    format!("%y = udiv i32 {input}, 7\n store i32 %y, ptr %pb\n")
}

#[track_caller]
fn split(source: &str) -> Output {
    let output = run(source, Checker::new().step(STRIP)).unwrap();
    assert!(output.is_compared, "{}", output.text);
    output
}

fn refusal(source: &str) -> DistributeError {
    run(source, Checker::new()).err().unwrap()
}

#[test]
fn a_cheap_shared_scalar_is_recomputed() {
    let output = split(&kernel("noalias", &format!("%t = mul i32 %x, 3\n{}{}", hash("%t"), work("%t"))));
    assert_eq!((&*output.pieces, output.count(" = mul "), output.count("alloca")), ("PS", 2, 0));
}

#[test]
fn costly_work_and_serial_values_pass_through_buffers() {
    for (body, pieces) in [(work("%x") + &hash("%y"), "PS"), (hash("%x") + &work("%next"), "SP")] {
        let output = split(&kernel("noalias", &body));
        assert_eq!((&*output.pieces, output.count("udiv"), output.count("alloca")), (pieces, 1, 1));
    }
}

#[test]
fn an_overwritten_load_and_a_freeze_are_not_repeated() {
    let overwritten = format!("%y = add i32 %x, 1\n store i32 %y, ptr %pa\n{}", hash("%x"));
    let frozen = format!("%t = freeze i32 %x\n{}{}", hash("%t"), work("%t"));
    for body in [overwritten, frozen] {
        let output = split(&kernel("noalias", &body));
        assert_eq!((output.count("load i32, ptr %pa"), output.count("alloca")), (1, 1), "{}", output.text);
    }
}

#[test]
fn independent_work_joins_a_later_piece() {
    let output = split(&kernel("noalias", &format!("store i32 %x, ptr %pc\n{}{}", hash("%x"), work("%h"))));
    assert_eq!(output.pieces, "SP");
}

#[test]
fn a_cycle_through_memory_is_serial() {
    let cycle = "%next = add i32 %h, %x\n %old = load i32, ptr %pc\n %new = mul i32 %old, %old
        %ahead = getelementptr inbounds i32, ptr %pc, i64 1\n store i32 %new, ptr %ahead\n";
    assert_eq!(split(&kernel("noalias", &(work("%x") + cycle))).pieces, "PS");
}

#[test]
fn a_piece_keeps_only_the_branches_that_it_needs() {
    let guarded =
        format!("%big = icmp sgt i32 %x, 2\n br i1 %big, label %then, label %latch\n then:\n{}", work("%x"));
    let output = split(&kernel("noalias", &(hash("%x") + &guarded)));
    assert_eq!((&*output.pieces, output.count("br i1 %big")), ("PS", 1));
}

#[test]
fn arrays_that_may_overlap_keep_a_fallback_that_is_not_split_again() {
    let output = split(&kernel("", &(hash("%x") + &work("%x"))));
    assert_eq!((&*output.pieces, output.count("udiv"), output.count("isvectorized")), ("PS", 1, 1));
    assert_eq!(output.text.matches("udiv").count(), 2);
    let module = parse(&output.text);
    let mut function = module[module.find_function(b"f").unwrap()].clone();
    let fallback = function.blocks().find(|&block| function.block_name(block) == Some(b"loop")).unwrap();
    assert_eq!(distribute(&module, &mut function, fallback), Err(DistributeError::Finished));
}

#[test]
fn scopes_of_one_iteration_do_not_outlive_their_declaration() {
    let body = "call void @llvm.experimental.noalias.scope.decl(metadata !0)
        %z = load i32, ptr %pc, !alias.scope !0\n store i32 %z, ptr %pb, !noalias !0\n";
    let scopes = "\ndeclare void @llvm.experimental.noalias.scope.decl(metadata)
        !0 = !{!1}\n!1 = distinct !{!1, !2}\n!2 = distinct !{!2}";
    let output = split(&(kernel("noalias", &(hash("%x") + body)) + scopes));
    assert_eq!((output.count("!alias.scope"), output.count("!noalias")), (0, 0));
}

#[test]
fn loops_with_one_kind_of_work_stay_whole() {
    let parallel = work("%x") + "%next = add i32 %h, %x";
    for body in [parallel, hash("%x"), hash("%x") + "store i32 %next, ptr %pb"] {
        assert_eq!(refusal(&kernel("noalias", &body)), DistributeError::OnePiece);
    }
}

#[test]
fn unknown_dependences_and_early_exits_are_refused() {
    let indexed = "%bin = getelementptr i32, ptr %b, i32 %x\n %old = load i32, ptr %bin
        %new = add i32 %old, 1\n store i32 %new, ptr %pb";
    let error = refusal(&kernel("noalias", &(hash("%x") + indexed)));
    assert!(matches!(error, DistributeError::Refused(Refusal::MayAlias(..))), "{error}");
    let leaves = "%far = icmp eq i64 %i, 99\n br i1 %far, label %exit, label %on\n on:\n";
    assert_eq!(refusal(&kernel("noalias", &(hash("%x") + leaves + &work("%x")))), DistributeError::Shape);
}

#[test]
fn a_long_chain_of_alternating_work_makes_few_pieces() {
    let (mut phis, mut body) = (String::new(), "%w0 = add i32 %x, 1\n".to_owned());
    for (k, next) in (0..2_000).zip(1..) {
        phis += &format!("%h{k} = phi i32 [1, %entry], [%s{k}, %latch]\n");
        body += &format!(
            "%m{k} = mul i32 %h{k}, %h{k}\n %s{k} = add i32 %m{k}, %w{k}\n %w{next} = udiv i32 %s{k}, 3\n"
        );
    }
    let source = kernel("noalias", &(body + &hash("%w2000"))).replacen("%h = phi", &(phis + "%h = phi"), 1);
    let module = parse(&source);
    let mut function = module[module.find_function(b"f").unwrap()].clone();
    let header = innermost(&function)[0];
    assert_eq!(distribute(&module, &mut function, header).unwrap().len(), 8);
    module.verify(&function).unwrap();
}

/// A pass that changes nothing is always right, so `percent` of the samples must also be split and compared.
fn refines(samples: impl Strategy<Value = String>, cases: u32, percent: u32) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    let (changed, compared, buffered) = (Cell::new(0), Cell::new(0), Cell::new(0));
    let steps = select(&[4, 4, 4, STRIP]);
    let outcome =
        TestRunner::new(config).run(&(samples, any::<u64>().no_shrink(), steps), |(source, seed, step)| {
            if let Ok(output) = run(&source, Checker::new().seed(seed).step(step)) {
                changed.set(changed.get() + 1);
                compared.set(compared.get() + u32::from(output.is_compared));
                buffered.set(buffered.get() + u32::from(output.text.contains("alloca")));
            }
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    let [changed, compared, buffered] = [changed, compared, buffered].map(Cell::into_inner);
    let summary = format!("{cases} cases, {changed} changed, {compared} compared, {buffered} with buffers");
    println!("{summary}");
    assert!(compared >= cases * percent / 100, "{summary}");
}

/// Loops whose statements read each other's values and arrays, some of them under one or two branches.
fn tangles() -> impl Strategy<Value = String> {
    let statement = (0..6u8, 0..4u8, any::<[Index; 3]>(), select(&["a", "b", "c"]), 0..3u8);
    (select(&["noalias", "noalias", ""]), prop::collection::vec(statement, 2..8), any::<Index>()).prop_map(
        |(attribute, statements, fed)| {
            let (mut body, mut values) = (String::new(), ["%x", "%h", "%x"].map(String::from).to_vec());
            for (k, (kind, depth, picks, array, offset)) in statements.into_iter().enumerate() {
                let [x, y, z] = picks.map(|pick| pick.get(&values).clone());
                let address = format!("%at{k} = getelementptr i32, ptr %p{array}, i64 {offset}\n");
                let code = match kind {
                    0 => format!("{address} %r{k} = load i32, ptr %at{k}\n"),
                    1 | 2 => format!("{address} %r{k} = add i32 {x}, 1\n store i32 %r{k}, ptr %at{k}\n"),
                    3 => format!("%r{k} = udiv i32 {x}, 3\n"),
                    4 => format!("%r{k} = freeze i32 {x}\n"),
                    _ => format!("%r{k} = xor i32 {x}, {y}\n"),
                };
                let test = |name: &str, value: &str, yes: &str| {
                    format!(
                        "br label %{name}{k}\n{name}{k}:\n %{name}{k}.odd = trunc i32 {value} to i1
                        br i1 %{name}{k}.odd, label %{yes}{k}, label %join{k}\n{yes}{k}:\n"
                    )
                };
                let (tests, skipped) = match depth {
                    0 => (test("if", &z, "then"), format!("[{y}, %if{k}]")),
                    1 => (test("if", &z, "more") + &test("and", &y, "then"), format!("[{y}, %if{k}], [5, %and{k}]")),
                    _ => {
                        body += &code;
                        values.push(format!("%r{k}"));
                        continue;
                    }
                };
                body += &format!("{tests}{code} br label %join{k}\njoin{k}:\n %v{k} = phi i32 [%r{k}, %then{k}], {skipped}\n");
                values.push(format!("%v{k}"));
            }
            kernel(attribute, &(body + &hash(fed.get::<String>(&values))))
        },
    )
}

#[test]
fn tangled_loops_are_refined() {
    refines(tangles(), 60, 30);
}

#[test]
fn generated_loops_are_refined() {
    let serial = Features::CYCLES | Features::BACKWARD_DEPENDENCES | Features::BRANCHES | Features::LIVE_OUTS;
    let uncountable =
        Features::SEARCHES | Features::HEADER_EXITS | Features::COUNTABLE_EXITS | Features::NESTS;
    let features =
        any::<u64>().prop_map(move |bits| (Features::from_bits_truncate(bits) - uncountable) | serial);
    refines(features.prop_flat_map(generate::loops).prop_map(|sample| sample.to_string()), 400, 5);
}

#[test]
fn generated_functions_are_refined() {
    refines(generate::functions(Features::all()).prop_map(|sample| sample.to_string()), 600, 2);
}
