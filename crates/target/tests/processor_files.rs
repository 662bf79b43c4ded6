//! Reading processor files, and tuning targets by them.

use lanefold_target::{Class, Processor, Target};

const VERSION_1: &str = include_str!("version-1.toml");

/// The cycles in a stream, the latency and the micro-operations of a class.
fn timing(target: &Target, class: Class) -> [f32; 3] {
    let cost = target.timing(class);
    [target.throughput(cost), cost.latency(), cost.uops()]
}

fn tuned(name: &str, text: &str) -> Target {
    Target::named(name).unwrap().tuned_for(&text.parse().unwrap())
}

#[test]
fn version_1_is_read_whole() {
    assert_eq!(VERSION_1.parse::<Processor>().unwrap().name(), "sample");
    let avx2 = tuned("x86-64-v3", VERSION_1);
    assert_eq!(timing(&avx2, Class::Alu), [0.5, 2.0, 1.0]);
    assert_eq!(timing(&avx2, Class::MaskedStore), [30.0, 3.0, 50.0]);
    assert_eq!(timing(&tuned("icelake-server", VERSION_1), Class::MaskedStore), [2.0, 3.0, 8.0]);
    assert_eq!(timing(&tuned("x86-64-v4", VERSION_1), Class::MaskedStore), [4.0, 3.0, 5.0]);
}

#[test]
fn what_a_file_lacks_is_as_on_zen_3_and_with_avx512_as_for_any_x86() {
    let bare = "version = 1\nname = 'bare'\nsource = 'estimated'\nmethod = ''\nissue-width = 5";
    for name in ["znver3", "x86-64-v4"] {
        assert_eq!(tuned(name, bare), Target::named(name).unwrap());
    }
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let saved = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(saved.parse::<Processor>(), VERSION_1.parse());
}

#[test]
fn a_bad_file_gets_its_line_and_the_cause() {
    for (old, new, line, cause) in [
        ("version = 1", "version = 2\nnew-key = 1", 2, "reads version 1 of the format, and not 2"),
        ("name = \"sample\"", "name = sample", 3, "quoted"),
        ("\"estimated\"", "\"guessed\"", 4, "`measured` or `estimated`"),
        ("issue-width = 4", "issue-width = 0", 6, "at least 1"),
        ("divide = { busy = 7 }", "division = { busy = 7 }", 11, "unknown class `division`"),
        ("{ busy = 7 }", "{ busy = -7 }", 11, "-7 is not between"),
        ("{ busy = 7 }", "{ busy = nan }", 11, "NaN is not between"),
        ("{ busy = 7 }", "{ cycles = 7 }", 11, "unknown field `cycles`"),
        ("{ busy = 7 }", "7", 11, "a row such as"),
        ("[timings-avx512]", "[timings-avx2]", 34, "unknown field `timings-avx2`"),
    ] {
        let message = VERSION_1.replace(old, new).parse::<Processor>().unwrap_err().to_string();
        assert!(message.starts_with(&format!("line {line}: ")) && message.contains(cause), "{message}");
    }
}
