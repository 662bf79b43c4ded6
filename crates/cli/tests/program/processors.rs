//! Processor files: `calibrate` writes one, and `--target-file` reads it.

use lanefold::Target;

use crate::sandbox::{Sandbox, assert_contains, has};

const HEADER: &str = "version = 1\nname = 'mine'\nsource = 'estimated'\nmethod = ''\nissue-width = 4\n";

#[test]
fn the_timings_of_a_file_decide() {
    let sandbox = Sandbox::new();
    let explain = "explain delta.ll --target x86-64-v3 --target-file mine.toml";
    sandbox.write("mine.toml", HEADER);
    assert_contains(&sandbox.run(0, explain).out, &["1 of 1 loop vectorized"]);
    sandbox.write("mine.toml", format!("{HEADER}[timings]\nvector-store = {{ busy = 900 }}\n"));
    assert_contains(&sandbox.run(0, explain).out, &["not-profitable"]);
}

#[test]
fn a_bad_file_is_shown_at_its_line() {
    let sandbox = Sandbox::new();
    let vectorize = "vectorize delta.ll --target-file mine.toml";
    assert_contains(&sandbox.run(2, vectorize).err, &["cannot read `mine.toml`"]);
    sandbox.write("mine.toml", "");
    assert_contains(&sandbox.run(2, vectorize).err, &["missing field `version`"]);
    sandbox.write("mine.toml", format!("{HEADER}[timings]\nstores = {{ busy = 1 }}\n"));
    assert_contains(&sandbox.run(2, vectorize).err, &["mine.toml:7:1", "unknown class `stores`"]);
}

#[test]
fn calibrating_writes_a_file_that_can_be_used() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.run(0, "calibrate -o host.toml");
    assert_contains(&sandbox.read("host.toml"), &["source = \"measured\"", "vector-multiply = { busy = "]);
    sandbox.run(0, "check delta.ll --vf 4 --target-file host.toml");
}

#[test]
fn source_is_compiled_for_every_named_target() {
    if !has("clang-22") {
        return;
    }
    let sandbox = Sandbox::new();
    for name in Target::NAMES {
        let explained = sandbox.run(0, &format!("explain scale.c --target {name}"));
        assert_contains(&explained.out, &["1 of 1 loop vectorized"]);
    }
}
