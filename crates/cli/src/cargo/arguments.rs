//! The user's arguments for cargo. Lanefold reads a few of them, and passes on all but `--target-dir`.

use std::ffi::{OsStr, OsString};

/// Cargo's long flags whose value may be the next word.
const WITH_VALUE: &[&str] = &[
    "--bench",
    "--bin",
    "--color",
    "--config",
    "--example",
    "--exclude",
    "--features",
    "--jobs",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
    "--test",
];

/// The same for short flags, which may follow others in one word, as in `-rp codec`.
const SHORT_WITH_VALUE: &[char] = &['F', 'Z', 'j', 'm', 'p'];

pub(super) struct Arguments<'a> {
    own: Vec<Argument<'a>>,
    /// What cargo hands to the program or the tests.
    rest: &'a [OsString],
}

struct Argument<'a> {
    flag: String,
    value: Option<OsString>,
    /// How the user spelled it.
    words: &'a [OsString],
}

impl<'a> Arguments<'a> {
    pub(super) fn parse(command: &str, mut rest: &'a [OsString]) -> Arguments<'a> {
        let mut own = Vec::new();
        while let Some(word) = rest.first() {
            let word = word.to_string_lossy();
            // `cargo run` needs no `--` before the program's first argument.
            if word == "--" || (matches!(command, "run" | "r") && !word.starts_with('-')) {
                break;
            }
            let (flag, attached) = split(&word);
            let takes_value = WITH_VALUE.contains(&&*flag)
                || SHORT_WITH_VALUE.iter().any(|short| flag == format!("-{short}"));
            // A negative number of jobs is the only value that starts with a dash.
            let next = rest.get(1).filter(|next| {
                let is_flag =
                    matches!(next.as_encoded_bytes(), [b'-', second, ..] if !second.is_ascii_digit());
                takes_value && attached.is_none() && !is_flag
            });
            let (words, after) = rest.split_at(if next.is_some() { 2 } else { 1 });
            own.push(Argument { flag, value: attached.map(OsString::from).or(next.cloned()), words });
            rest = after;
        }
        Arguments { own, rest }
    }

    pub(super) fn has(&self, flags: &[&str]) -> bool {
        self.own.iter().any(|argument| flags.contains(&&*argument.flag))
    }

    /// The values of these flags, in order.
    pub(super) fn values(&self, flags: &[&str]) -> Vec<&OsStr> {
        let found = self.own.iter().filter(|argument| flags.contains(&&*argument.flag));
        found.filter_map(|argument| argument.value.as_deref()).collect()
    }

    /// All of the arguments, with `ours` after cargo's own so that they win.
    pub(super) fn with(&self, ours: Vec<OsString>) -> Vec<OsString> {
        let kept = self.own.iter().filter(|it| it.flag != "--target-dir" || it.value.is_none());
        kept.flat_map(|argument| argument.words).chain(&ours).chain(self.rest).cloned().collect()
    }
}

/// A command line with its command moved ahead of any flags, which cargo takes on either side of it.
pub(super) fn command_first(args: &[OsString]) -> Vec<OsString> {
    // As under `run`, the flags end at the first other word.
    let (flags, rest) = args.split_at(args.len() - Arguments::parse("run", args).rest.len());
    match rest.split_first() {
        Some((command, after)) => [command].into_iter().chain(flags).chain(after).cloned().collect(),
        None => args.to_vec(),
    }
}

/// A word's flag, and the value that is in the same word.
fn split(word: &str) -> (String, Option<&str>) {
    if word.starts_with("--") {
        if let Some((flag, value)) = word.split_once('=') {
            return (flag.to_owned(), Some(value));
        }
    } else if word.starts_with('-')
        && let Some(index) = word.find(SHORT_WITH_VALUE)
    {
        let (short, value) = word[index..].split_at(1);
        let value = value.trim_start_matches('=');
        return (format!("-{short}"), Some(value).filter(|value| !value.is_empty()));
    }
    (word.to_owned(), None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn the_arguments_of_the_program_are_not_cargos() {
        let line = words("-rp app --target-dir=a -j -1 --target-dir b input --target-dir c");
        let run = Arguments::parse("run", &line);
        assert_eq!(run.values(&["--target-dir"]), ["a", "b"]);
        assert_eq!(run.values(&["-j"]), ["-1"]);
        assert_eq!(run.with(words("OURS")), words("-rp app -j -1 OURS input --target-dir c"));

        let line = words("filter --target-dir a --bin -j2 -- --target-dir b");
        let test = Arguments::parse("test", &line);
        assert_eq!(test.values(&["-j"]), ["2"]);
        assert_eq!(test.with(words("OURS")), words("filter --bin -j2 OURS -- --target-dir b"));
    }
}
