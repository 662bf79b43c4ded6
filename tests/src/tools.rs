//! Programs that a test may need. Without one the test says that it is skipped, unless `CI` is set.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;
use std::sync::Mutex;
use std::thread;

/// Whether a program is on the `PATH`.
pub fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

/// A command for a program. Without the program this says that the test is skipped, and gives nothing.
///
/// # Panics
///
/// If the program is absent and `CI` is set.
pub fn tool(program: &str) -> Option<Command> {
    if is_installed(program) {
        return Some(Command::new(program));
    }
    assert!(std::env::var_os("CI").is_none(), "{program} is needed when CI is set");
    say_skipped(program);
    None
}

/// Says that the running test leaves out what needs a `program`, once for each test and program.
pub fn say_skipped(program: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let line = format!("skipped: {} needs {program}\n", thread::current().name().unwrap_or("a file test"));
    if SAID.lock().unwrap().insert(line.clone()) {
        // The harness would hide `eprintln!` in a test that passes.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

/// The [`tool`] of LLVM 22 with this name, such as `clang`.
pub fn llvm_tool(name: &str) -> Option<Command> {
    tool(&format!("{name}-22"))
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

/// Runs LLVM's verifier on IR text, if it is installed.
///
/// # Panics
///
/// If the verifier complains. It only warns of broken debug information, so a warning counts.
pub fn assert_llvm_accepts(text: &[u8]) {
    let Some(mut opt) = llvm_tool("opt") else { return };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text).unwrap();
    let output = opt.args(["-passes=verify", "-disable-output"]).arg(file.path()).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && complaint.is_empty(),
        "{complaint}\n{}",
        String::from_utf8_lossy(text)
    );
}
