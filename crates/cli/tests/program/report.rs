//! `report`, in a real browser.

use crate::sandbox::{CHASE, DELTA, Sandbox, assert_contains, finish, has};

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir=profile";

#[test]
#[cfg(unix)]
fn the_page_has_every_part_and_names_stay_text() {
    use std::os::unix::fs::MetadataExt;
    if !has("chromium") {
        return;
    }
    let sandbox = Sandbox::new();
    let marked_up =
        DELTA.replace("@delta", "@\"<img id=f>\"").replace("%scaled", "%\"</text></svg></pre><b id=v>\"");
    sandbox.write("in.ll", marked_up + CHASE);
    sandbox.run(0, "report in.ll --vf 4 -o report.html");

    let mut chromium = sandbox.tool("chromium", CHROMIUM_FLAGS);
    let is_root = sandbox.path("in.ll").metadata().unwrap().uid() == 0;
    chromium.args(is_root.then_some("--no-sandbox")).arg("--dump-dom").arg(sandbox.path("report.html"));
    let dom = finish(0, &mut chromium).out;

    assert_contains(
        &dom,
        &["badge vectorized", "badge scalar", "<svg class=\"chart\"", "node cycle-", "VPlan '"],
    );
    assert_contains(&dom, &["&lt;img id=f&gt;", "&lt;b id=v&gt;", "&lt;4 x i32&gt;", "ret ptr %next"]);
    assert_eq!(dom.matches("<svg class=\"graph\"").count(), 2);
    for foreign in ["<img", "<b ", "<script", "<link", "src=", "://"] {
        assert!(!dom.contains(foreign), "`{foreign}` in:\n{dom}");
    }
}
