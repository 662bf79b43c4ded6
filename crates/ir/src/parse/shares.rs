//! Reads function bodies on several threads, a share at a time, each with a copy of the parser.
//!
//! Shares are taken back in order, so the module, its ids and its first error are those that one thread gives. A share
//! that failed, or that declared an intrinsic, is simply read again in its turn.

use std::sync::Arc;

use super::Parser;
use super::globals::Header;
use crate::module::Definition;
use crate::syntax::Parsed;
use crate::{Function, Gep, Module, Op, Threads, Type};

/// The least text that is worth a thread.
const MIN_SHARE_BYTES: usize = 64 << 10;

/// With several shares for each thread, a slow core simply takes fewer.
const SHARES_PER_THREAD: usize = 4;

/// A function's header, and where its body ends.
pub(super) type Unread = (Header, u32);

impl Parser<'_> {
    pub(super) fn define_all(&mut self, bodies: &[Unread], threads: Threads) -> Parsed<()> {
        let shares = shares(bodies, threads);
        let read_apart = |share: &&[Unread]| {
            let mut parser = self.clone();
            Some((parser.define_each(share).ok()?, parser.module))
        };
        let size =
            |share: &&[Unread]| share.iter().map(|(header, end)| (end - header.span.start) as usize).sum();
        let read = if shares.len() > 1 { threads.map(&shares, size, read_apart) } else { vec![None] };
        let mut definitions = Vec::with_capacity(bodies.len());
        for (share, read) in shares.into_iter().zip(read) {
            match read.filter(|(_, copy)| copy.globals == self.module.globals) {
                Some((read, copy)) => definitions.extend(self.adopt(read, &copy)),
                None => definitions.extend(self.define_each(share)?),
            }
        }
        self.module.definitions = definitions.into();
        for (id, definition) in &self.module.definitions {
            self.module.globals[definition.global].function = Some(id);
        }
        Ok(())
    }

    fn define_each(&mut self, bodies: &[Unread]) -> Parsed<Vec<Definition>> {
        bodies.iter().map(|(header, end)| self.define(header.clone(), *end)).collect()
    }

    /// Takes over the definitions that were read into a copy of the module, with the types that they brought.
    fn adopt(&mut self, mut definitions: Vec<Definition>, copy: &Module) -> Vec<Definition> {
        self.module.dialect = self.module.dialect.max(copy.dialect);
        let renumbering = self.module.types.merge(&copy.types);
        if !renumbering.is_identity() {
            for definition in &mut definitions {
                retype(&mut definition.function, |ty| renumbering.apply(ty));
            }
        }
        definitions
    }
}

/// Runs of bodies with about the same amount of text.
fn shares(bodies: &[Unread], threads: Threads) -> Vec<&[Unread]> {
    let (Some((first, _)), Some(&(_, end))) = (bodies.first(), bodies.last()) else { return Vec::new() };
    let count = if threads == Threads::ONE { 1 } else { threads.count().saturating_mul(SHARES_PER_THREAD) };
    let size = ((end - first.span.start) as usize).div_ceil(count).max(MIN_SHARE_BYTES);
    let share =
        |(header, end): &Unread| (header.span.start.midpoint(*end) - first.span.start) as usize / size;
    bodies.chunk_by(|a, b| share(a) == share(b)).collect()
}

/// Maps every type of a body. Those of its header were known before any body was read.
fn retype(function: &mut Function, new: impl Fn(Type) -> Type) {
    for data in function.insts_mut() {
        data.ty = new(data.ty);
        match &mut data.op {
            Op::Alloca(element, _) => *element = new(*element),
            Op::Gep(gep) if new(gep.source) != gep.source => {
                *gep = Arc::new(Gep { source: new(gep.source), steps: gep.steps.clone() });
            }
            _ => {}
        }
    }
    function.constants.retype(&new);
    Arc::make_mut(&mut function.origin).record_holes.iter_mut().for_each(|(_, ty)| *ty = new(*ty));
}
