//! What the first release offered only for speed. Each item still works, through what took its place.

#![allow(deprecated)]

use lanefold_ir::{Module, Printout};

use crate::{Error, Report, Vectorizer};

impl Vectorizer {
    /// Gives what the module would print after [`run`](Self::run), and the same report, but leaves the module as it is.
    #[deprecated(note = "use `Vectorizer::run`, and then `Module::print`")]
    pub fn print<'m>(&self, module: &'m Module) -> Result<(Printout<'m>, Report), Error> {
        let (functions, report) = self.process(module)?;
        let drafts = functions.iter().map(|(id, function)| (*id, module.draft(function)));
        Ok((Printout::new(module, drafts), report))
    }
}
