//! What the file tests, properties and native tests of lanefold share.

use std::process::Command;

/// A command for one of LLVM 22's tools, such as `clang`. Without the tool this says that the test is skipped,
/// and gives nothing.
///
/// # Panics
///
/// If the tool is absent and `CI` is set.
pub fn llvm_tool(name: &str) -> Option<Command> {
    let program = format!("{name}-22");
    if Command::new(&program).arg("--version").output().is_ok_and(|output| output.status.success()) {
        return Some(Command::new(program));
    }
    assert!(std::env::var_os("CI").is_none(), "{program} is needed when CI is set");
    eprintln!("skipped: {program} is not installed");
    None
}

/// Runs a command, and gives what it printed.
///
/// # Panics
///
/// If the command fails.
pub fn stdout_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}
