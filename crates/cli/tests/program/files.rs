//! Input, output, exit statuses and the terminal.

use std::fs;

use crate::sandbox::{CHASE, DELTA, Sandbox, assert_contains, finish};

#[test]
fn a_file_and_standard_input_give_the_same_ir() {
    let sandbox = Sandbox::new();
    let from_file = sandbox.run(0, "vectorize delta.ll --vf 4").out;
    assert_contains(&from_file, &["<4 x i32>", "shufflevector"]);
    let stdin = fs::File::open(sandbox.path("delta.ll")).unwrap();
    assert_eq!(finish(0, sandbox.command("vectorize - --vf 4 -o -").stdin(stdin)).out, from_file);
}

#[test]
fn a_loop_left_scalar_is_no_error() {
    let printed = Sandbox::new().run(0, "vectorize chase.ll");
    assert_eq!((printed.out.as_str(), printed.err.as_str()), (CHASE, ""));
}

#[test]
#[cfg(unix)]
fn the_output_may_be_the_input_behind_a_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    fs::set_permissions(sandbox.path("delta.ll"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("delta.ll", sandbox.path("link.ll")).unwrap();
    let files = || fs::read_dir(sandbox.path("")).unwrap().count();
    let before = files();
    sandbox.run(0, "vectorize link.ll --vf 4 -o link.ll");
    assert_contains(&sandbox.read("delta.ll"), &["<4 x i32>"]);
    assert!(sandbox.path("link.ll").is_symlink());
    assert_eq!(fs::metadata(sandbox.path("delta.ll")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(files(), before);
}

#[test]
fn bad_ir_shows_its_place_and_leaves_the_output_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.ll", DELTA.replace("%x, %scaled", "%x, %missing"));
    sandbox.write("out.ll", "precious");
    let printed = sandbox.run(2, "vectorize bad.ll -o out.ll");
    assert_contains(&printed.err, &["bad.ll:11:", "%y = sub i32 %x, %missing", "^"]);
    assert_eq!(sandbox.read("out.ll"), "precious");
}

#[test]
fn bad_usage_names_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("binary.ll", b"\x7fELF\x02\xff\xfe\0\0\x1b[2J");
    sandbox.write("short.ll", &DELTA[..DELTA.find("  %y").unwrap()]);
    for (line, cause) in [
        ("vectorize absent.ll", "cannot read `absent.ll`"),
        ("vectorize .", "directory"),
        ("vectorize binary.ll", "binary.ll:1:"),
        ("vectorize short.ll", "short.ll:"),
        ("vectorize delta.ll --vf 3", "power of two"),
        ("vectorize delta.ll --uf 0", "--uf"),
        ("vectorize delta.ll --target z80", "x86-64-v3"),
        ("vectorize delta.ll --function delt", "did you mean `delta`?"),
        ("vectorize delta.ll --require other", "no function `other`"),
        ("vectorize both.ll --function delta --require chase", "cannot hold"),
        ("vectorize delta.ll -o absent/out.ll", "cannot write `absent/out.ll`"),
        ("vectorize delta.ll -- -O3", "already IR"),
        ("plan delta.ll --after nothing", "possible values"),
        ("opt delta.ll --passes nothing", "rematerialize"),
    ] {
        let printed = sandbox.run(2, line);
        assert_contains(&printed.err, &[cause]);
        assert_eq!(printed.out, "", "{line}");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_plan() {
    let sandbox = Sandbox::new();
    let clean = sandbox.run(0, "plan delta.ll --vf 4").out;
    for text in [
        DELTA.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{DELTA}").into_bytes(),
        DELTA.replace(' ', "\t").trim_end().into(),
        [b"; caf\xe9\n", DELTA.as_bytes()].concat(),
    ] {
        sandbox.write("saved.ll", text);
        assert_eq!(sandbox.run(0, "plan saved.ll --vf 4").out, clean);
        assert_contains(&sandbox.run(0, "explain saved.ll --vf 4").out, &["1 of 1 loop vectorized"]);
    }
}

#[test]
fn require_guards_one_function() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "vectorize both.ll --vf 4 --require delta");
    let printed = sandbox.run(1, "vectorize both.ll --vf 4 --require delta --require chase -o out.ll");
    assert_contains(&printed.err, &["`chase` is required", "%next = load"]);
    assert!(!sandbox.path("out.ll").exists());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    for line in ["vectorize delta.ll", "explain delta.ll", "plan delta.ll --trace", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(0, sandbox.command(line).stdout(writer)).err, "");
    }
}

#[test]
fn colour_stays_out_of_pipes_and_yields_to_no_color() {
    let sandbox = Sandbox::new();
    let is_coloured = |variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        finish(0, sandbox.command("explain both.ll").envs(variables)).out.contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let help = sandbox.run(0, "--help").out;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"c++"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        assert_contains(&sandbox.run(0, &format!("help {command}")).out, &["Examples:"]);
    }
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(&sandbox.run(0, &format!("completions {shell}")).out, &["vectorize", "x86-64-v3"]);
    }
}

#[test]
fn the_log_names_each_function_only_when_asked() {
    let sandbox = Sandbox::new();
    let quiet = finish(0, sandbox.command("vectorize both.ll").env_remove("LANEFOLD_LOG"));
    let logged = finish(0, sandbox.command("vectorize both.ll").env("LANEFOLD_LOG", "debug"));
    assert_contains(&logged.err, &["function delta", "function chase"]);
    assert_eq!((quiet.err, quiet.out), (String::new(), logged.out));
}
