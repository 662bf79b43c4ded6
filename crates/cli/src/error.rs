//! How the program ends: exit statuses, and the errors that stop a command.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level};

use crate::excerpt::{self, Mark, SourceText};

/// The exit status of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Success,
    /// The command ran, and the answer is no: results differ, or a required loop stays scalar.
    Failure,
    BadInput,
    Inconclusive,
    /// The status of the compiler that the program stands in for.
    Forwarded(u8),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(match status {
            Status::Success => 0,
            Status::Failure => 1,
            Status::BadInput => 2,
            Status::Inconclusive => 3,
            Status::Forwarded(code) => code,
        })
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What stops a command. It displays as a message for the user.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot {action} `{path}`: {source}")]
    Io { action: &'static str, path: String, source: io::Error },
    /// `diagnostic` is the message with its line and caret.
    #[error("{message}")]
    Parse { message: String, diagnostic: String },
    #[error("{0}")]
    Usage(String),
    #[error("cannot find {tool}: {advice}")]
    MissingTool { tool: String, advice: &'static str },
    #[error("`{tool}` failed ({status}){}{messages}", if messages.is_empty() { "" } else { ":\n" })]
    ToolFailed { tool: String, status: std::process::ExitStatus, messages: String },
    /// The input was fine, but running it went wrong.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Vectorizer(lanefold::Error),
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Error {
        Error(Box::new(cause))
    }
}

impl From<lanefold::Error> for Error {
    fn from(error: lanefold::Error) -> Error {
        Cause::Vectorizer(error).into()
    }
}

impl Error {
    pub(crate) fn usage(message: impl Display) -> Error {
        Cause::Usage(message.to_string()).into()
    }

    /// An adapter for `map_err` that says what was being done to which file.
    pub(crate) fn io(action: &'static str, path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
        move |source| Cause::Io { action, path: path.as_ref().display().to_string(), source }.into()
    }

    /// A fault in a file, shown as `cause` over a caret at `span`. `message` says it all in one line.
    pub(crate) fn in_text(source: &SourceText, message: String, span: Range<usize>, cause: &str) -> Error {
        let caret = Mark { kind: AnnotationKind::Primary, span, label: None };
        let group = Level::ERROR.primary_title(cause).element(source.snippet(vec![caret]));
        Cause::Parse { message, diagnostic: excerpt::render(&[group]) }.into()
    }

    pub(crate) fn status(&self) -> Status {
        if matches!(*self.0, Cause::Failed(_)) { Status::Failure } else { Status::BadInput }
    }

    /// The line of its message that says most: a compiler's first complaint, if it has one.
    pub(crate) fn gist(&self) -> String {
        let message = self.to_string();
        let complaint = message.lines().find(|line| line.contains("error: ") || line.starts_with("error["));
        complaint.or(message.lines().next()).unwrap_or_default().to_owned()
    }

    /// The diagnostic, in colour.
    pub(crate) fn render(&self) -> String {
        match &*self.0 {
            Cause::Parse { diagnostic, .. } => diagnostic.clone(),
            cause => excerpt::render(&[Group::with_title(Level::ERROR.secondary_title(cause.to_string()))]),
        }
    }
}
