//! Processor files: how fast a processor is, apart from what it has.
//!
//! ```toml
//! version = 1
//! name = "mine"
//! source = "estimated"
//! method = "From the vendor's manual."
//! issue-width = 6
//!
//! [timings]
//! masked-store = { busy = 1, uops = 2 }
//! ```

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use serde::Deserialize;
use toml::Spanned;

use crate::Class;

/// The newest version of the format.
const VERSION: u32 = 1;
/// No instruction takes longer, or has more micro-operations. The bound keeps every sum of costs finite.
const MOST: f32 = 10_000.0;

/// The timings of one processor, as a processor file gives them. [`str::parse`] reads one.
#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    name: String,
    pub(crate) issue_width: f32,
    pub(crate) timings: Table,
    /// What differs with AVX-512's instructions, and then with its widest registers.
    pub(crate) avx512: Option<Table>,
    pub(crate) wide: Option<Table>,
}

pub(crate) type Table = Vec<(Class, Row)>;

/// What a file says of one class. What it leaves out stays as it was.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a row such as `{ busy = 0.5, latency = 3 }`")]
pub(crate) struct Row {
    pub(crate) busy: Amount,
    pub(crate) latency: Option<Amount>,
    pub(crate) uops: Option<Amount>,
}

/// A number of cycles or of micro-operations.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f32")]
pub(crate) struct Amount(pub(crate) f32);

impl TryFrom<f32> for Amount {
    type Error = String;
    fn try_from(number: f32) -> Result<Amount, String> {
        if (0.0..=MOST).contains(&number) {
            Ok(Amount(number))
        } else {
            Err(format!("{number} is not between 0 and {MOST}"))
        }
    }
}

/// Text that is no processor file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct InvalidProcessor {
    line: usize,
    span: Range<usize>,
    message: String,
}

impl InvalidProcessor {
    fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> InvalidProcessor {
        let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        InvalidProcessor { line, span, message: message.into() }
    }

    /// The bytes of the text that are wrong.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// What is wrong with them.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// What every version of the format begins with.
#[derive(Deserialize)]
struct Header {
    version: Spanned<u32>,
}

type Rows = BTreeMap<Spanned<String>, Row>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    name: String,
    // These two are for the reader.
    #[serde(rename = "source")]
    _source: Evidence,
    #[serde(rename = "method")]
    _method: String,
    issue_width: Spanned<Amount>,
    #[serde(default)]
    timings: Rows,
    timings_avx512: Option<Rows>,
    timings_512_bit: Option<Rows>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Evidence {
    Measured,
    Estimated,
}

impl Processor {
    /// The name that its file gives it.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl FromStr for Processor {
    type Err = InvalidProcessor;

    fn from_str(text: &str) -> Result<Processor, InvalidProcessor> {
        let invalid = |error: toml::de::Error| {
            InvalidProcessor::new(text, error.span().unwrap_or_default(), error.message())
        };
        let Header { version } = toml::from_str(text).map_err(invalid)?;
        if *version.get_ref() != VERSION {
            let message = format!("this lanefold reads version {VERSION} of the format, and not {version}");
            return Err(InvalidProcessor::new(text, version.span(), message));
        }
        let file: File = toml::from_str(text).map_err(invalid)?;
        let Amount(issue_width) = *file.issue_width.get_ref();
        if issue_width < 1.0 {
            return Err(InvalidProcessor::new(
                text,
                file.issue_width.span(),
                "the issue width is at least 1",
            ));
        }
        Ok(Processor {
            name: file.name,
            issue_width,
            timings: table(text, file.timings)?,
            avx512: file.timings_avx512.map(|rows| table(text, rows)).transpose()?,
            wide: file.timings_512_bit.map(|rows| table(text, rows)).transpose()?,
        })
    }
}

fn table(text: &str, rows: Rows) -> Result<Table, InvalidProcessor> {
    let mut table = Table::new();
    for (key, row) in rows {
        let Some(&class) = Class::ALL.iter().find(|class| class.key() == key.get_ref()) else {
            let known: Vec<_> = Class::ALL.iter().map(|class| class.key()).collect();
            let message = format!("unknown class `{key}`; the classes are {}", known.join(", "));
            return Err(InvalidProcessor::new(text, key.span(), message));
        };
        table.push((class, row));
    }
    Ok(table)
}
