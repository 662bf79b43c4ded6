//! Sorts what a job printed into its diagnostics, so that some remarks can be left out.

use std::collections::HashSet;
use std::sync::LazyLock;

use anstream::adapter::strip_bytes;
use regex_lite::Regex;

/// Ends a colour. Clang prints it at the start of the next line.
const RESET: &[u8] = b"\x1b[0m";

/// How LLVM's loop vectorizer opens a remark on anything but vector code. `-fno-diagnostics-show-option` leaves no other sign.
const REFUSALS: &[&str] = &["loop not ", "the cost-model ", "interleaved loop "];

/// One diagnostic with its includes, source line and notes, or else text that belongs to none.
#[derive(Default)]
pub(super) struct Diagnostic {
    bytes: Vec<u8>,
    /// Its first line without colours, if it is a remark.
    pub(super) remark: Option<String>,
}

impl Diagnostic {
    /// Whether it is a remark of LLVM's loop vectorizer on a loop that it did not vectorize.
    pub(super) fn is_refusal(&self) -> bool {
        let Some((_, message)) = self.remark.as_ref().and_then(|line| line.split_once("remark: ")) else {
            return false;
        };
        let is_tagged =
            ["-missed=loop-vectorize", "-analysis=loop-vectorize"].iter().any(|it| message.contains(it));
        is_tagged || REFUSALS.iter().any(|start| message.starts_with(start))
    }
}

pub(super) fn parse(text: &[u8]) -> Vec<Diagnostic> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?:\S.*?: )??(remark|warning|error|fatal error): |^\d+ \w+ generated\.";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mut diagnostics = vec![Diagnostic::default()];
    let mut includes = Vec::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let plain = String::from_utf8_lossy(&strip_bytes(line).into_vec()).into_owned();
        if plain.starts_with("In file included from ") {
            includes.extend(line);
            continue;
        }
        if let Some(opening) = OPENING.captures(&plain) {
            let is_remark = opening.get(1).is_some_and(|kind| kind.as_str() == "remark");
            diagnostics.push(Diagnostic { bytes: Vec::new(), remark: is_remark.then_some(plain) });
        }
        let last = diagnostics.last_mut().expect("the list starts with one");
        last.bytes.append(&mut includes);
        last.bytes.extend(line);
    }
    diagnostics.push(Diagnostic { bytes: includes, remark: None });
    diagnostics
}

/// The text without the diagnostics that `is_kept` rejects.
pub(super) fn filter(text: &[u8], is_kept: impl Fn(&Diagnostic) -> bool) -> Vec<u8> {
    let mut kept = Vec::new();
    for diagnostic in parse(text) {
        if is_kept(&diagnostic) {
            kept.extend(diagnostic.bytes);
        } else if diagnostic.bytes.starts_with(RESET) && !kept.is_empty() && !kept.ends_with(RESET) {
            kept.extend(RESET);
        }
    }
    kept
}

/// What a second half adds to the messages of the `first`, with its remarks as clang words them when it has the source.
pub(super) fn of_second_half(text: &[u8], first: &[u8]) -> Vec<u8> {
    if text.is_empty() {
        return Vec::new();
    }
    let place_last = Regex::new(r"(?m)^(.*?remark: )(.+?:\d+:\d+: )").expect("the pattern is valid");
    let said: HashSet<_> = parse(first).into_iter().filter_map(|it| it.remark).collect();
    let is_new = |it: &Diagnostic| it.remark.as_ref().is_none_or(|remark| !said.contains(remark));
    let text = String::from_utf8_lossy(text);
    filter(place_last.replace_all(&text, "$2$1").as_bytes(), |it| is_new(it) && !it.is_refusal())
}
