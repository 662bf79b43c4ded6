//! `cargo lanefold`, on a small workspace. LLVM leaves its search scalar, so a vector comparison in it is lanefold's.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::sandbox::{Sandbox, assert_contains, finish, has};

const KERNELS: &str = r#"
/// ```
/// assert_eq!(kernels::find(&[5, 6], 6), 1);
/// ```
#[unsafe(no_mangle)]
#[inline(never)]
pub fn find(values: &[u32], key: u32) -> usize {
    values.iter().position(|&value| value == key).unwrap_or(values.len())
}

#[test]
fn finds_each() {
    let values: Vec<u32> = (0..300).collect();
    assert!((0..=300).all(|key| find(&values, key) == key as usize));
}
"#;

const APP: &str = r#"
/// It is compiled as a part of the program, where `find` comes from an archive.
#[unsafe(no_mangle)]
#[inline(never)]
fn find_byte(bytes: &[u8], key: u8) -> Option<usize> {
    bytes.iter().position(|&byte| byte == key)
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let values: Vec<u32> = (0..1000 + args.len() as u32).collect();
    let dash = find_byte(args.concat().as_bytes(), b'-');
    let found = kernels::find(&values, macros::key!());
    println!("{found} {dash:?} {} {} {args:?}", env!("GREETING"), cfg!(debug_assertions));
    assert!(std::panic::catch_unwind(|| values[2000]).is_err());
    std::process::exit(args.len() as i32);
}
"#;

const BARE: &str = r#"
#![no_std]
#![no_main]
use core::hint::black_box;

#[link(name = "c")]
unsafe extern "C" {}

#[unsafe(no_mangle)]
extern "C" fn main(count: u32) -> usize {
    let values: [u32; 200] = core::array::from_fn(|i| i as u32);
    kernels::find(black_box(&values[..]), 99 + count)
}
"#;

const RIVALS: &str = r#"
#[inline(never)]
pub fn by_field(records: &[[u8; 4]]) -> [u32; 4] {
    records.iter().fold([0; 4], |sums, record| std::array::from_fn(|i| sums[i] + u32::from(record[i])))
}

#[inline(never)]
pub fn in_all(records: &[[u8; 4]]) -> u32 {
    records.iter().fold(0, |sum, &[a, b, c, d]| sum + u32::from(a) + u32::from(b) + u32::from(c) + u32::from(d))
}
"#;

const MACROS: &str = r#"
#[proc_macro]
pub fn key(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    "777".parse().unwrap()
}
"#;

struct Workspace(Sandbox);

impl Workspace {
    /// `crate_types` are those of the library `kernels`.
    fn new(crate_types: &str) -> Option<Workspace> {
        if !has("clang-22") || !has("llvm-objdump-22") {
            return None;
        }
        let workspace = Workspace(Sandbox::new());
        let package = |name: &str, rest: &str| {
            let head = format!("[package]\nname = '{name}'\nedition = '2024'\n");
            workspace.write(&format!("{name}/Cargo.toml"), &(head + rest));
        };
        workspace.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['app']");
        package("app", "[dependencies]\nkernels.path = '../kernels'\nmacros.path = '../macros'");
        workspace.write("app/src/main.rs", APP);
        workspace.write("app/build.rs", r#"fn main() { println!("cargo::rustc-env=GREETING=hello"); }"#);
        package("kernels", &format!("[lib]\ncrate-type = [{crate_types}]"));
        workspace.write("kernels/src/lib.rs", KERNELS);
        package("macros", "[lib]\nproc-macro = true");
        workspace.write("macros/src/lib.rs", MACROS);
        Some(workspace)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.0.path(name).parent().unwrap()).unwrap();
        self.0.write(name, text);
    }

    fn script(&self, name: &str, body: &str) {
        self.write(name, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.0.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// `cargo lanefold LINE`, without the settings of the cargo that runs these tests.
    fn command(&self, line: &str) -> Command {
        let mut cargo = self.0.tool(env!("CARGO"), &format!("lanefold {line}"));
        for (name, _) in env::vars_os() {
            if ["CARGO_", "RUSTFLAGS", "RUSTC_"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
                cargo.env_remove(name);
            }
        }
        let ours = Path::new(env!("CARGO_BIN_EXE_cargo-lanefold")).parent().unwrap().to_owned();
        let others = env::var_os("PATH").unwrap();
        cargo.env("PATH", env::join_paths([ours].into_iter().chain(env::split_paths(&others))).unwrap());
        cargo.env("CARGO_HOME", self.0.path("home"));
        cargo
    }

    fn is_vectorized(&self, file: &str, function: &str) -> bool {
        let mut objdump = self.0.tool("llvm-objdump-22", &format!("--disassemble-symbols={function}"));
        let code = finish(0, objdump.arg(file)).out;
        assert_contains(&code, &[&format!("<{function}>:")]);
        code.contains("pcmpeq") || code.contains("cmeq")
    }
}

#[test]
fn a_workspace_is_built_run_tested_and_cached() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    let ran = finish(3, &mut workspace.command("run --release -- a b --target-dir"));
    assert_eq!(ran.out, "777 Some(2) hello false [\"a\", \"b\", \"--target-dir\"]\n");
    assert!(!ran.err.contains("warning"), "{}", ran.err);
    let app = "target/lanefold/release/app";
    assert!(workspace.is_vectorized(app, "find") && workspace.is_vectorized(app, "find_byte"));
    assert!(!workspace.0.path("target/release").exists());
    for entry in fs::read_dir(workspace.0.path("target/lanefold/release/deps")).unwrap() {
        let path = entry.unwrap().path();
        assert!(path.is_file() && !path.to_string_lossy().contains(".rcgu."), "{path:?} was left behind");
    }

    let again = finish(0, &mut workspace.command("--color never --offline build --release")).err;
    assert!(!again.contains("Compiling"), "{again}");

    let tested = finish(0, &mut workspace.command("test --release -p kernels")).out;
    assert_contains(&tested, &["test finds_each ... ok", "find (line 2) ... ok"]);

    let mut other_flags = workspace.command("build --release");
    let rebuilt = finish(0, other_flags.env("LANEFOLD_FLAGS", "--function find_byte")).err;
    assert!(!workspace.is_vectorized(app, "find") && workspace.is_vectorized(app, "find_byte"));
    assert!(!rebuilt.contains("Compiling macros"), "{rebuilt}");

    finish(0, &mut workspace.command("clean"));
    assert!(!workspace.0.path("target/lanefold").exists());
}

#[test]
fn flags_in_cargos_configuration_are_followed_as_they_change() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    let is_vectorized = |cargo: &mut Command| {
        finish(0, cargo);
        workspace.is_vectorized("target/lanefold/release/libkernels.rlib", "find")
    };
    let build = || workspace.command("build -r -p kernels");
    workspace.write(".cargo/config.toml", "[env]\nLANEFOLD_FLAGS = '--function other'");
    assert!(!is_vectorized(&mut build()));
    workspace.write(".cargo/config.toml", "[env]\nLANEFOLD_FLAGS = { value = '--vf 8', force = true }");
    assert!(is_vectorized(build().env("LANEFOLD_FLAGS", "--function other")));
    assert_contains(&finish(0, &mut workspace.command("explain -p kernels")).out, &["with VF 8"]);
}

#[test]
fn a_program_finds_its_dylib_by_its_rpath() {
    let Some(workspace) = Workspace::new("'dylib'") else { return };
    workspace.write("kernels/src/bin/user.rs", "fn main() { print!(\"{}\", kernels::find(&[5, 6], 6)) }");
    finish(0, workspace.command("build -r -p kernels").env("RUSTFLAGS", "-Crpath -Cprefer-dynamic"));
    let mut program = Command::new(workspace.0.path("target/lanefold/release/user"));
    assert_eq!(finish(0, program.env_remove("LD_LIBRARY_PATH")).out, "1");
}

#[test]
fn the_users_configuration_is_kept() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    let log = |word: &str| format!("echo {word} >> \"$(dirname \"$0\")/log\"");
    // Like a cache that has the library, this wrapper leaves none of its temporary files.
    let cache = "\"$@\" || exit\n[ \"$3\" != kernels ] || find . -ignore_readdir_race -name 'kernels*.rcgu.*' -delete";
    workspace.script("tools/wrapper", &format!("{}\n{cache}", log("wrapped $3")));
    workspace.script("tools/linker", &format!("{}\nexec cc \"$@\"", log("linked $CARGO_CRATE_NAME")));
    workspace.script("tools/runner", &format!("{}\nexec \"$@\"", log("ran")));
    workspace.write(
        ".cargo/config.toml",
        "[build]\nrustc-wrapper = 'tools/wrapper'\ntarget = 'host-tuple'\n\
         target-dir = 'out put'\nbuild-dir = 'work'\nincremental = true\n\
         rustflags = ['-Cdebug-assertions', '-Crelocation-model=static']\n\
         [target.'cfg(unix)']\nlinker = 'tools/linker'\nrunner = 'tools/runner'",
    );
    let mut run = workspace.command("run -r --manifest-path ../app/Cargo.toml");
    run.current_dir(workspace.0.path("kernels"));
    assert_eq!(finish(0, &mut run).out, "777 None hello true []\n");
    assert_contains(&workspace.0.read("tools/log"), &["wrapped kernels", "wrapped app", "linked app", "ran"]);
    let app = format!("out put/lanefold/{}-unknown-linux-gnu/release/app", env::consts::ARCH);
    assert!(workspace.is_vectorized(&app, "find") && workspace.is_vectorized(&app, "find_byte"));
    assert!(workspace.0.path("work/lanefold").exists() && !workspace.0.path("work/release").exists());
}

/// Builds the library and the example `name` with LTO, and checks the example. Without `std`, LTO is quick.
fn build_with_lto(workspace: &Workspace, lto: &str, name: &str) {
    let handler = "#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    workspace.write("kernels/src/lib.rs", &format!("#![no_std]\n{KERNELS}\n{handler}"));
    workspace.write(&format!("kernels/examples/{name}.rs"), BARE);
    let mut cargo = workspace.command("build -r -p kernels --lib --examples --target-dir elsewhere");
    cargo.env("CARGO_PROFILE_RELEASE_LTO", lto).env("CARGO_PROFILE_RELEASE_PANIC", "abort");
    let built = finish(0, &mut cargo).err;
    assert!(!built.contains("warning"), "{built}");
    let example = format!("elsewhere/lanefold/release/examples/{name}");
    assert!(workspace.is_vectorized(&example, "find"));
    finish(100, &mut Command::new(workspace.0.path(&example)));
}

#[test]
fn libraries_of_each_kind_hold_vector_code_and_serve_fat_lto() {
    let Some(workspace) = Workspace::new("'lib', 'staticlib', 'cdylib'") else { return };
    build_with_lto(&workspace, "fat", "bare");
    for file in ["libkernels.a", "libkernels.so", "libkernels.rlib"] {
        assert!(workspace.is_vectorized(&format!("elsewhere/lanefold/release/{file}"), "find"), "{file}");
    }
}

#[test]
fn files_whose_names_rustc_cuts_short_are_found_under_thin_lto() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    build_with_lto(&workspace, "thin", &("long_".repeat(14) + "name"));
}

#[test]
fn the_workspaces_own_loops_are_explained() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    let json = finish(0, &mut workspace.command("explain -p kernels --vf 8 --format json")).out;
    assert_contains(&json, &["\"function\": \"find\"", "\"vf\": 8", "\"file\": \""]);
    // Nothing has changed, and the IR must still be made again.
    finish(0, &mut workspace.command("report -p kernels -o loops.html"));
    assert_contains(&workspace.0.read("loops.html"), &["find", "vectorized with VF"]);
}

#[test]
fn a_dependency_is_explained_on_request() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    workspace.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['app']\nexclude = ['kernels']");
    for (line, has_dependency) in [("", false), ("--dependencies", true), ("-p kernels", true)] {
        let text = finish(0, &mut workspace.command(&format!("explain {line}"))).out;
        assert_eq!(text.contains("kernels/src/lib.rs"), has_dependency, "{line}: {text}");
    }
}

#[test]
fn a_plan_has_to_beat_the_code_that_llvm_would_make() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    workspace.write("kernels/src/lib.rs", RIVALS);
    let alone = workspace.0.run(0, "explain kernels/src/lib.rs --target x86-64 --function by_field").out;
    assert_contains(&alone, &["1 of 1 loop vectorized"]);
    let in_build = finish(0, &mut workspace.command("explain -p kernels --target x86-64")).out;
    assert_contains(&in_build, &["by_field`: stays scalar", "in_all`: vectorized"]);
}

#[test]
fn what_cannot_be_done_is_refused_with_the_reason() {
    let Some(workspace) = Workspace::new("'lib'") else { return };
    let refusal = |cargo: &mut Command| finish(2, cargo).err;
    for (line, reason) in [
        ("check", "makes no machine code"),
        ("install --path app", "copy the program"),
        ("+nightly build", "`cargo +nightly lanefold"),
        ("biuld", "not by `biuld`"),
        ("build --target wasm32-wasip1", "cannot build for `wasm32-wasip1`"),
    ] {
        assert_contains(&refusal(&mut workspace.command(line)), &[reason]);
    }
    workspace.script("old-clang", "echo 'clang version 19.1.7'");
    workspace.script("old-rustc", "rustc \"$@\" | sed 's/^LLVM version: .*/LLVM version: 21.1.8/'");
    for (variable, value, reason) in [
        ("CLANG", "./old-clang", "is older: install it (`apt-get install clang-2"),
        ("CLANG", "./no-clang", "names no program: install it"),
        ("RUSTC", "./old-rustc", "rustup update"),
        ("LANEFOLD_FLAGS", "--vf 3", "--vf"),
    ] {
        assert_contains(&refusal(workspace.command("build -r").env(variable, value)), &[reason]);
    }

    let debug = finish(0, &mut workspace.command("build -p kernels")).err;
    assert_contains(&debug, &["nothing at opt-level 0: pass `--release`"]);
    workspace.write("kernels/src/lib.rs", "fn broken() -> u32 {}");
    assert_contains(&finish(101, &mut workspace.command("build -r -p kernels")).err, &["mismatched types"]);
    assert_contains(
        &finish(101, &mut workspace.command("build --manifest-path none/Cargo.toml")).err,
        &["none"],
    );
}
