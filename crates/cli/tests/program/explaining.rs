//! `plan` and `explain`.

use itertools::Itertools;
use serde_json::Value;

use crate::sandbox::{CHASE, DELTA, Sandbox, assert_contains, finish, has};

#[test]
fn plan_prints_the_dump_and_says_why_there_is_none() {
    let printed = Sandbox::new().run(0, "plan both.ll --vf 4 --uf 1");
    assert_contains(
        &printed.out,
        &["VPlan '", "FIRST-ORDER-RECURRENCE-PHI", "; loop %walk of `chase`: stays scalar"],
    );
}

#[test]
fn a_trace_shows_each_pass_as_a_diff() {
    let sandbox = Sandbox::new();
    let trace = sandbox.run(0, "plan delta.ll --vf 4 --uf 2 --trace").out;
    assert!(trace.lines().any(|line| line.starts_with('+')), "{trace}");
    let first_pass = trace.lines().find_map(|line| line.strip_prefix("*** after ")).unwrap();
    let first = sandbox.run(0, &format!("plan delta.ll --vf 4 --uf 2 --after {first_pass}")).out;
    assert_contains(&trace, &[&first[first.find("VPlan").unwrap()..]]);
    assert_ne!(first, sandbox.run(0, "plan delta.ll --vf 4 --uf 2").out);
}

#[test]
fn plans_come_with_costs_and_as_pictures() {
    let sandbox = Sandbox::new();
    let plain = sandbox.run(0, "plan delta.ll --vf 4").out;
    assert!(sandbox.run(0, "plan delta.ll --vf 4 --costs").out.len() > plain.len());
    assert_contains(&sandbox.run(0, "plan delta.ll --vf 4 --format dot").out, &["digraph", "subgraph"]);
}

#[test]
fn explain_tells_what_sank_and_what_blocks() {
    let printed = Sandbox::new().run(0, "explain both.ll --vf 4 --uf 2");
    assert_contains(
        &printed.out,
        &[
            "vectorized: loop %loop of `delta`: VF 4, UF 2",
            "sunk after %x:",
            "%scaled = mul i32 %old, 3",
            "cycles per scalar iteration",
            "scalar[",
            "%next = load ptr, ptr %node",
            "1 of 2 loops vectorized",
        ],
    );
}

#[test]
fn json_has_its_documented_fields() {
    let printed = Sandbox::new().run(0, "explain both.ll --vf 4 --uf 2 --format json");
    let json: Value = serde_json::from_str(&printed.out).unwrap();
    assert_eq!(json["version"], 1);
    let [delta, chase] = &json["loops"].as_array().unwrap()[..] else {
        panic!("expected two loops in {json}")
    };
    let summary =
        |each: &Value| ["function", "header", "vectorized", "vf", "uf"].map(|key| each[key].to_string());
    assert_eq!(summary(delta), ["\"delta\"", "\"loop\"", "true", "4", "2"]);
    assert_eq!(summary(chase), ["\"chase\"", "\"walk\"", "false", "null", "null"]);
    assert_eq!(delta["reasons"], Value::Array(Vec::new()));
    assert!(chase["reasons"][0]["code"].is_string());
}

#[test]
fn names_stay_text_in_json_and_dot() {
    let sandbox = Sandbox::new();
    sandbox.write("odd.ll", CHASE.replace("@chase", r#"@"a\22]; b\5CN""#));
    let json: Value = serde_json::from_str(&sandbox.run(0, "explain odd.ll --format json").out).unwrap();
    assert_eq!(json["loops"][0]["function"], r#"a"]; b\N"#);
    assert_contains(
        &sandbox.run(0, "explain odd.ll --format dot").out,
        &[r#"a\"]; b\\N"#, "subgraph cluster_"],
    );
}

#[test]
fn no_two_blocks_of_a_plan_share_a_name() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "clip.c",
        "void clip(float *a, long n) { for (long i = 0; i < n; i++) if (a[i] > 1) a[i] = 1; }",
    );
    let plan = sandbox.run(0, "plan clip.c --target znver3").out;
    let labels = plan.lines().map(str::trim).filter(|line| line.ends_with(':')).collect_vec();
    assert!(labels.contains(&"vector.body.1.1:") && labels.iter().all_unique(), "{plan}");
}

#[test]
fn several_loops_are_one_picture_with_labelled_branches() {
    if !has("dot") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("two.ll", DELTA.to_owned() + &DELTA.replace("@delta", "@again"));
    for (command, label) in
        [("plan", "else</text>"), ("plan --outline", "</text>"), ("explain", "%scaled = mul")]
    {
        sandbox.write("two.dot", sandbox.run(0, &format!("{command} two.ll --vf 4 --format dot")).out);
        let svg = finish(0, &mut sandbox.tool("dot", "-Tsvg two.dot")).out;
        assert_eq!(svg.matches("<svg").count(), 1);
        assert_contains(&svg, &["delta", "again", label]);
    }
}
