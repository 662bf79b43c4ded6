//! Takes back the promises that reading ahead breaks.
//!
//! A volatile load through a hidden address counts as synchronizing, as touching any memory, and as capturing
//! the pointer. LLVM infers a caller's attributes from its callees', so the function and all that call it,
//! directly or not, lose those attributes, in their headers and at their call sites. Dropping one is always
//! sound.
//!
//! ```text
//! define i64 @find(ptr readonly captures(none) %p) nounwind nosync memory(argmem: read)
//! define i64 @find(ptr %p) nounwind
//! ```

use std::ops::Range;

use cranelift_entity::EntitySet;
use itertools::Itertools;

use super::appendix::Gap;
use super::value::Printer;
use crate::syntax::{Cursor, Kind};
use crate::tables::Lists;
use crate::{Global, Module, Op};

/// The functions that read ahead, and those that call one.
pub(super) fn affected(module: &Module) -> EntitySet<Global> {
    let definitions = || module.definitions.values();
    let mut work: Vec<_> = definitions().filter(|it| it.function.reads_ahead).map(|it| it.global).collect();
    let mut affected = EntitySet::new();
    if work.is_empty() {
        return affected;
    }
    let calls = definitions().flat_map(|caller| {
        caller.function.all_insts().filter_map(|inst| match &caller.function[inst].op {
            Op::Opaque(call) => Some((call.target?, caller.global)),
            _ => None,
        })
    });
    let callers = Lists::new(module.globals.len(), calls);
    while let Some(global) = work.pop() {
        if affected.insert(global) {
            work.extend(callers.get(global));
        }
    }
    affected
}

#[rustfmt::skip]
fn is_broken(word: &[u8]) -> bool {
    matches!(
        word,
        b"nosync" | b"memory" | b"speculatable" | b"readnone" | b"readonly" | b"writeonly" | b"argmemonly"
            | b"inaccessiblememonly" | b"inaccessiblemem_or_argmemonly" | b"captures" | b"nocapture" | b"initializes"
    )
}

/// The edits that take the broken attributes out of `text`, and that `regroup` makes of its attribute groups.
fn edits(text: &[u8], regroup: impl Fn(u32) -> Option<Gap>) -> Vec<(Range<usize>, Option<Gap>)> {
    let (mut cursor, mut edits) = (Cursor::new(text, 0), Vec::new());
    while cursor.kind() != Kind::End {
        let first = cursor;
        cursor.advance();
        let group = if first.kind() == Kind::Group { first.name().number() } else { None };
        if group.is_some() || (is_broken(first.word()) && cursor.skip_arguments().is_ok()) {
            let (start, end, gap) =
                (first.start() as usize, cursor.consumed as usize, group.and_then(&regroup));
            let leaves_two_spaces = gap.is_none()
                && text[..start].ends_with(b" ")
                && text.get(end).is_none_or(u8::is_ascii_whitespace);
            edits.push((start - usize::from(leaves_two_spaces)..end, gap));
        }
    }
    edits
}

/// The text of an attribute group, without what is broken.
pub(super) fn weakened_group(module: &Module, group: u32) -> Vec<u8> {
    let mut printer = Printer::new(module);
    printer.out.put(module.groups.get(&group).map_or(&[][..], |span| span.of(&module.source)));
    printer.edit(edits(&printer.out.0, |_| None));
    printer.out.0
}

impl Printer<'_> {
    /// Weakens the function that this draft holds.
    pub(super) fn weaken(&mut self) {
        let has_anything_left =
            |&group: &u32| Cursor::new(&weakened_group(self.module, group), 0).kind() != Kind::End;
        self.edit(edits(&self.out.0, |group| Some(group).filter(has_anything_left).map(Gap::WeakenedGroup)));
    }

    /// Cuts out ranges of the text, in order, and leaves a gap in place of some.
    fn edit(&mut self, edits: Vec<(Range<usize>, Option<Gap>)>) {
        let (text, gaps) = (std::mem::take(&mut self.out.0), std::mem::take(&mut self.gaps));
        let gaps = gaps.into_iter().map(|(at, gap)| (at..at, Some(gap)));
        let mut copied = 0;
        for (cut, gap) in gaps.merge_by(edits, |(a, _), (b, _)| a.start <= b.start) {
            self.out.put(&text[copied..cut.start.max(copied)]);
            copied = cut.end.max(copied);
            gap.into_iter().for_each(|gap| self.leave_gap(gap));
        }
        self.out.put(&text[copied..]);
    }
}
