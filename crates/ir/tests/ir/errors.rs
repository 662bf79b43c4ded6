//! Bad input names its cause and its place.

use lanefold_ir::Module;
use lanefold_ir::limits::{MAX_NESTING, MAX_VECTOR_LANES};

use crate::{DEBUG, assert_has, parse, round_trip};

/// Checks that the error points at text that starts with `place`.
#[track_caller]
fn check(text: &str, place: &str, message: &str) {
    let error = Module::parse(text).unwrap_err();
    assert_has(error.message(), message);
    assert!(error.text()[error.span().start..].starts_with(place.as_bytes()), "{error}");
    assert_eq!(error.text(), text.as_bytes());
}

#[track_caller]
fn check_body(body: &str, place: &str, message: &str) {
    check(&format!("define void @f(i32 %n, i1 %c, ptr %p) {{\nentry:\n{body}\n}}"), place, message);
}

#[test]
fn an_error_counts_lines_and_characters() {
    let error = Module::parse("\u{feff}; é\r\n@\"é\" = global what 0").unwrap_err();
    assert_eq!(error.to_string(), "2:15: expected a type, found `what`");
    assert_eq!((error.line(), error.column(), error.span()), (2, 15, 24..28));
}

#[test]
fn files_that_are_not_text() {
    let message = |bytes: &[u8]| Module::parse(bytes).unwrap_err().message().to_owned();
    assert_has(&message(b"BC\xC0\xDE5\x14"), "bitcode");
    assert_has(&message(b"\x7FELF\x02\x01\x01\0"), "binary");
    assert_has(&message(b"\xFF\xFEd\0e\0"), "UTF-16");
    check("declare void @f(ptr noalias = nocapture)", "= no", "expected `,` or `)`");
    check("int main() {}", "int", "expected a function, global");
}

#[test]
fn files_that_are_cut_short() {
    check("define void @f() {\n  ret void\n", "{", "the file ends before");
    check("@s = global [2 x i8] c\"a", "\"a", "never closed");
    check("@s = global i8", "", "expected an initializer");
    check(DEBUG.rsplit_once("!6 =").unwrap().0, "!6", "`!6` is not defined");
    check("!0 = !{!1}", "!1", "`!1` is not defined");
}

#[test]
fn a_body_cannot_run_on_into_the_next() {
    check("define i8 @f() { ret i8 add (} define i8 @g() { ret i8 0 ) }", "(} define", "brackets");
    check("define i8 @f() { ret i8 add ({) } }", "({)", "brackets");
}

#[test]
fn a_malformed_datalayout() {
    check("target datalayout = \"e-p:64\"", "\"e-", "`p:64` is not valid");
    check("target datalayout = \"e-i8:16\"", "\"e-", "`i8:16` is not valid");
}

#[test]
fn names_that_are_missing_or_taken() {
    check_body("%a = add i32 %m, 1  ret void", "%m", "`%m` is not defined");
    check_body("br label %gone", "%gone", "not defined");
    check_body("call void @g()  ret void", "@g", "not defined");
    check_body("br label %n", "%n\n", "is not a block");
    check_body("%n = add i32 1, 1  ret void", "%n =", "defined twice");
    check_body("%3 = add i32 1, 1  %2 = add i32 1, 1  ret void", "%2", "expected `%4`");
    check("declare void @f()\n@f = global i8 0", "@f =", "defined twice");
}

#[test]
fn values_of_the_wrong_type() {
    check_body("%a = add i64 %n, 1  ret void", "%n, 1", "has type `i32`, but is used as `i64`");
    check_body("%a = add i32 %n, 1.0  ret void", "1.0", "a value of type `i32`");
    check_body("%a = fadd float 0.1, 1.0  ret void", "0.1", "not exactly a `float`");
    check_body("%a = fadd i32 %n, 1  ret void", "%a", "two floats");
    check_body("%a = zext i32 %n to i8  ret void", "%a", "cannot convert");
    check_body("%a = xor nsw i32 %n, 1  ret void", "%a", "cannot have these flags");
    check_body("%a = call i32 @llvm.abs.i32(i32 %n, i1 %c)  ret void", "%a", "do not fit");
    check_body("%a = getelementptr { i8 }, ptr %p, i32 0, i32 1  ret void", "{ i8 }", "names a field");
    check_body("store i32 0, ptr %p, align 3  ret void", "3 ", "power of two");
    check_body("ret i32 %n", "ret", "result type");
}

#[test]
fn broken_control_flow() {
    check_body("%a = add i32 1, 1\nnext: ret void", "next:", "ends the block");
    check_body("br label %entry", "br", "entry block");
    check_body("%a = add i32 %a, 1  ret void", "%a =", "%a does not dominate");
    let diamond = "br i1 %c, label %l, label %r\nl: %a = add i32 1, 1  br label %r\nr:";
    check_body(&format!("{diamond} %b = add i32 %a, 1  ret void"), "%b", "%a does not dominate");
    check_body(
        &format!("{diamond} %b = phi i32 [ %a, %l ]  ret void"),
        "%b",
        "no value for an edge from %entry",
    );
    check_body(
        &format!("{diamond} %b = phi i32 [ 0, %l ], [ %a, %entry ]  ret void"),
        "%b",
        "does not dominate",
    );
    check_body(&format!("{diamond} %b = phi i32 [ 0, %r ]  ret void"), "%b", "from %r that does not exist");
    check_body("br label %pad\npad: %e = landingpad i8 cleanup  ret void", "br", "exception pad");
}

#[test]
fn limits_give_quick_errors() {
    let nest = |depth: usize| format!("{}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
    let deepest = format!("define void @f() {{ alloca {} ret void }}", nest(MAX_NESTING));
    parse(&deepest);
    round_trip::check(deepest.as_bytes());
    check(&format!("@g = external global {}", nest(100_000)), "[", "nests deeper");
    check("%a = type { i8, %b }\n%b = type { [2 x %a] }", "%a", "contains itself");
    let chain: String = (0..10_000).map(|link| format!("%t{link} = type {{ %t{} }}\n", link + 1)).collect();
    check(&format!("{chain}%t10000 = type {{}}"), "%t0", "nests deeper");
    let casts = format!("{}null{}", "bitcast (ptr ".repeat(100_000), " to ptr)".repeat(100_000));
    check_body(&format!("store i8 0, ptr {casts}  ret void"), "bitcast", "nests deeper");
    check(&format!("declare <{} x i8> @f()", MAX_VECTOR_LANES + 1), "4097", "limit of 4096 lanes");
}
