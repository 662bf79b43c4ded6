//! The command lines and JSON of the first release. The script is never edited to make it pass.

use crate::sandbox::{Sandbox, assert_contains, finish, has};

#[test]
fn released_command_lines_still_work() {
    if has("clang-22") && has("python3") {
        let sandbox = Sandbox::new();
        let mut script = sandbox.tool("bash", "");
        script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/promise/released/commands"));
        script.env("LANEFOLD", env!("CARGO_BIN_EXE_lanefold"));
        assert_contains(&finish(0, &mut script).out, &["every command line still works"]);
    }
}
