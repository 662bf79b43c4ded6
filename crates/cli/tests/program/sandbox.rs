//! A folder to run the program in, and the samples that the tests share.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

/// `out[i] = in[i] - 3 * in[i - 1]`: a recurrence whose user, `%scaled`, has to sink.
pub(crate) const DELTA: &str = "\
define void @delta(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %x, %loop ]
  %scaled = mul i32 %old, 3
  %in.at = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %in.at, align 4
  %y = sub i32 %x, %scaled
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %out.at, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
";

/// A loop that cannot vectorize: each address is loaded through the one before.
pub(crate) const CHASE: &str = "\
define ptr @chase(ptr %first, i64 %n) {
entry:
  br label %walk

walk:
  %i = phi i64 [ 0, %entry ], [ %i.next, %walk ]
  %node = phi ptr [ %first, %entry ], [ %next, %walk ]
  %next = load ptr, ptr %node, align 8
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %walk

exit:
  ret ptr %next
}
";

pub(crate) const SCALE_C: &str = "\
void scale(int *restrict out, const int *restrict in, int k, long n) {
  for (long i = 0; i < n; i++) out[i] = k * in[i] + 1;
}
";

/// Whether a tool is installed. Without it a test is skipped, unless `CI` is set.
pub(crate) fn has(tool: &str) -> bool {
    is_there(tool, Command::new(tool).arg("--version").output().is_ok())
}

/// Gives back whether a tool was `found`. Without it a test is skipped, unless `CI` is set.
pub(crate) fn is_there(tool: &str, found: bool) -> bool {
    assert!(found || env::var_os("CI").is_none(), "{tool} is not installed");
    needs(tool, found)
}

/// Gives back whether the test's need `is_met`, and says that the test is skipped if not.
pub(crate) fn needs(what: &str, is_met: bool) -> bool {
    if !is_met {
        let line = format!("skipped: {} needs {what}\n", std::thread::current().name().unwrap_or("a test"));
        // Straight to the stream, past the capture that would hide it in a passing test.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }
    is_met
}

pub(crate) struct Sandbox(TempDir);

pub(crate) struct Printed {
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Sandbox {
    /// A folder with `delta.ll`, `chase.ll`, `both.ll` and `scale.c`.
    pub(crate) fn new() -> Sandbox {
        let sandbox = Sandbox(TempDir::with_prefix("lanefold test ").unwrap());
        sandbox.write("delta.ll", DELTA);
        sandbox.write("chase.ll", CHASE);
        sandbox.write("both.ll", [DELTA, CHASE].concat());
        sandbox.write("scale.c", SCALE_C);
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command whose arguments are the words of `line`.
    pub(crate) fn tool(&self, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        for variable in ["CLANG", "LANEFOLD_FLAGS", "CLICOLOR_FORCE", "NO_COLOR"] {
            command.env_remove(variable);
        }
        command
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        self.tool(env!("CARGO_BIN_EXE_lanefold"), line)
    }

    /// Runs lanefold, which must exit with `status`.
    #[track_caller]
    pub(crate) fn run(&self, status: i32, line: &str) -> Printed {
        finish(status, &mut self.command(line))
    }
}

#[track_caller]
pub(crate) fn finish(status: i32, command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{err}");
    Printed { out, err }
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected `{part}` in:\n{text}");
    }
}
