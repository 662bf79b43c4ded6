//! What the first release offered only for speed. Each item still works, through what took its place.

#![allow(deprecated)]

use std::marker::PhantomData;
use std::{fmt, io};

use smallvec::SmallVec;

use crate::{Function, FunctionId, Module, ParseError};

/// How many threads may work at once. This crate only ever uses the caller's.
#[deprecated(note = "parsing and printing use one thread; see `Vectorizer::threads` for the rest")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads(usize);

impl Threads {
    /// The caller's thread alone.
    pub const ONE: Threads = Threads(1);

    /// At most `count` threads, and at least one.
    pub fn new(count: usize) -> Threads {
        Threads(count.max(1))
    }

    /// Does `work` to every item, in order.
    pub fn map<'a, T: Sync, R: Send>(
        self,
        items: &'a [T],
        _size: impl Fn(&T) -> usize,
        work: impl Fn(&'a T) -> R + Sync,
    ) -> Vec<R> {
        items.iter().map(work).collect()
    }
}

impl Module {
    /// The same as [`parse`](Self::parse).
    #[deprecated(note = "use `Module::parse`")]
    pub fn parse_on(source: impl Into<Vec<u8>>, _threads: Threads) -> Result<Module, ParseError> {
        Module::parse(source)
    }

    /// The same as [`print`](Self::print).
    #[deprecated(note = "use `Module::print`")]
    pub fn print_on(&self, _threads: Threads) -> Vec<u8> {
        self.print()
    }

    /// A copy of a function of this module, or of one meant for it, for a [`Printout`].
    #[deprecated(note = "use `Module::replace_function`")]
    pub fn draft(&self, function: &Function) -> Draft<'_> {
        Draft(function.clone(), PhantomData)
    }
}

impl Function {
    /// The same as `clone`.
    #[deprecated(note = "use `clone`")]
    pub fn clone_with_room(&self) -> Function {
        self.clone()
    }
}

/// A function for a [`Printout`], from [`Module::draft`].
#[deprecated(note = "use `Module::replace_function`")]
pub struct Draft<'m>(Function, PhantomData<&'m Module>);

/// What a module would print, had some of its functions been replaced.
#[deprecated(note = "use `Module::print`")]
pub struct Printout<'m>(Vec<u8>, PhantomData<&'m Module>);

impl<'m> Printout<'m> {
    /// The text of `module`, with each draft in place of the function that it is paired with. Both must be of this module.
    pub fn new(module: &'m Module, new: impl IntoIterator<Item = (FunctionId, Draft<'m>)>) -> Printout<'m> {
        let mut module = module.clone();
        for (id, draft) in new {
            module.replace_function(id, draft.0);
        }
        Printout(module.print(), PhantomData)
    }

    /// The whole text.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    /// Writes the text.
    pub fn write_to(self, mut sink: impl io::Write) -> io::Result<()> {
        sink.write_all(&self.0)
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

/// The same as `SmallVec::from_slice`.
#[deprecated(note = "use `SmallVec::from_slice`")]
pub fn inline<T: Copy, const N: usize>(items: &[T]) -> SmallVec<[T; N]>
where
    [T; N]: smallvec::Array<Item = T>,
{
    SmallVec::from_slice(items)
}
