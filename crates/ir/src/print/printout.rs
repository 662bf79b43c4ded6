//! A module's text, as its source and the drafts that take the place of some functions.
//!
//! It is written a piece at a time, and never has to be put together in one buffer.

use std::{fmt, io};

use super::appendix::Appendix;
use super::value::Printer;
use super::{Out, read_ahead};
use crate::{FunctionId, Module};

/// About how much is written at once: few calls, and little enough to stay in the cache.
const PIECE_BYTES: usize = 64 << 10;

/// The text of one function, from [`Module::draft`]. It does not need the function any more.
pub struct Draft<'m>(pub(super) Printer<'m>);

/// What a module would print, had some of its functions been replaced.
pub struct Printout<'m> {
    module: &'m Module,
    /// For each function, its draft unless it prints from the source.
    drafts: Vec<Option<Printer<'m>>>,
}

impl<'m> Printout<'m> {
    /// The text of `module`, with each draft in place of the function that it is paired with. Both must be of this module.
    pub fn new(module: &'m Module, new: impl IntoIterator<Item = (FunctionId, Draft<'m>)>) -> Printout<'m> {
        let mut drafts: Vec<_> = module.functions().map(|_| None).collect();
        new.into_iter().for_each(|(id, draft)| drafts[id.as_u32() as usize] = Some(draft.0));
        for (definition, draft) in module.definitions.values().zip(&mut drafts) {
            if definition.is_rewritten && draft.is_none() {
                *draft = Some(module.draft(&definition.function).0);
            }
        }
        read_ahead::weaken(module, &mut drafts);
        Printout { module, drafts }
    }

    /// The whole text.
    pub fn into_bytes(self) -> Vec<u8> {
        let drafted: usize = self.drafts.iter().flatten().map(|draft| draft.out.0.len()).sum();
        let mut bytes = Vec::with_capacity(self.module.source.len() + drafted * 9 / 8);
        // Writing to memory cannot fail.
        _ = self.write_to(&mut bytes);
        bytes
    }

    /// Writes the text, in pieces that need no further buffer.
    pub fn write_to(self, sink: impl io::Write) -> io::Result<()> {
        let (module, source) = (self.module, &self.module.source[..]);
        let mut pieces = Pieces { out: Out(Vec::with_capacity(source.len().min(2 * PIECE_BYTES))), sink };
        let (mut appendix, mut copied) = (Appendix::new(module), module.text_start() as usize);
        for (definition, draft) in module.definitions.values().zip(self.drafts) {
            let Some(draft) = draft else { continue };
            let span = definition.span.map_or(source.len()..source.len(), |span| span.range());
            pieces.copy(&source[std::mem::replace(&mut copied, span.end)..span.start])?;
            let (out, gap) = (&mut pieces.out, if definition.span.is_none() { "\n" } else { "" });
            out.put(if out.0.is_empty() { "" } else { gap });
            appendix.fill(draft, out);
            out.put(gap);
        }
        pieces.copy(&source[copied..])?;
        appendix.finish(&mut pieces.out);
        pieces.sink.write_all(&pieces.out.0)
    }
}

struct Pieces<W> {
    /// What is not written yet. It always holds the last byte, which decides the spacing of what follows.
    out: Out,
    sink: W,
}

impl<W: io::Write> Pieces<W> {
    fn copy(&mut self, text: &[u8]) -> io::Result<()> {
        for piece in text.chunks(PIECE_BYTES) {
            if self.out.0.len() >= PIECE_BYTES {
                self.sink.write_all(&self.out.0)?;
                self.out.0.clear();
            }
            self.out.put(piece);
        }
        Ok(())
    }
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").finish_non_exhaustive()
    }
}

impl fmt::Debug for Printout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Printout").finish_non_exhaustive()
    }
}
