//! What a strategy gives.

use std::fmt;

use lanefold_ir::{Module, ParseError};

/// A generated module that defines `@f`. Both `Display` and `Debug` print its IR.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    pub(super) text: String,
}

impl Sample {
    /// The IR.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The IR, parsed and verified. An error is a fault of the generator or of the parser.
    pub fn module(&self) -> Result<Module, ParseError> {
        Module::parse(self.text.as_str())
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
