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
use rustc_hash::FxHashSet;

use super::appendix::Gap;
use super::value::Printer;
use crate::carried::Site;
use crate::module::Definition;
use crate::syntax::{Cursor, Kind, Span};
use crate::tables::Lists;
use crate::{Global, Module};

/// Weakens the draft of each function that is affected. One that had no draft gets a copy of its source.
pub(super) fn weaken<'m>(module: &'m Module, drafts: &mut [Option<Printer<'m>>]) {
    if !drafts.iter().flatten().any(|draft| draft.reads_ahead) {
        return;
    }
    let affected = affected(module, drafts);
    let has_anything_left = |&group: &u32| Cursor::new(&weakened_group(module, group), 0).kind() != Kind::End;
    let kept: FxHashSet<u32> = module.groups.keys().copied().filter(has_anything_left).collect();
    for (definition, draft) in module.definitions.values().zip(drafts) {
        if affected.contains(definition.global) {
            let draft = draft.get_or_insert_with(|| copy(module, definition));
            let cuts = draft.sites.iter().flat_map(|site| cuts(&draft.out.0, site.text, &kept));
            let gaps = std::mem::take(&mut draft.gaps).into_iter();
            draft.gaps = gaps.merge_by(cuts, |(a, _), (b, _)| a.start <= b.start).collect();
        }
    }
}

/// The functions that read ahead, and those that call one.
fn affected(module: &Module, drafts: &[Option<Printer<'_>>]) -> EntitySet<Global> {
    let functions = || module.definitions.values().zip(drafts.iter().map(Option::as_ref));
    let calls = functions().flat_map(|(caller, draft)| {
        let sites = draft.map_or(&caller.function.origin.calls, |draft| &draft.sites);
        sites.iter().filter_map(|site| Some((site.target?, caller.global)))
    });
    let callers = Lists::new(module.globals.len(), calls);
    let readers = functions().filter(|(_, draft)| draft.is_some_and(|draft| draft.reads_ahead));
    let (mut work, mut affected) = (readers.map(|(reader, _)| reader.global).collect_vec(), EntitySet::new());
    while let Some(global) = work.pop() {
        if affected.insert(global) {
            work.extend(callers.get(global));
        }
    }
    affected
}

/// The draft of a function that prints from its source.
fn copy<'m>(module: &'m Module, definition: &Definition) -> Printer<'m> {
    let (mut draft, origin) = (Printer::new(module), &definition.function.origin);
    let (whole, header) = (definition.span.unwrap_or_default(), origin.header);
    draft.copy(whole.start, whole.end);
    let sites =
        header.map(|text| Site { text, target: None }).into_iter().chain(origin.calls.iter().copied());
    let moved = |text: Span| Span { start: text.start - whole.start, end: text.end - whole.start };
    draft.sites = sites.map(|site| Site { text: moved(site.text), ..site }).collect();
    draft
}

#[rustfmt::skip]
fn is_broken(word: &[u8]) -> bool {
    matches!(
        word,
        b"nosync" | b"memory" | b"speculatable" | b"readnone" | b"readonly" | b"writeonly" | b"argmemonly"
            | b"inaccessiblememonly" | b"inaccessiblemem_or_argmemonly" | b"captures" | b"nocapture" | b"initializes"
    )
}

/// The gaps that take the broken attributes out of a part of `text`, and each attribute group that is not `kept`.
fn cuts(text: &[u8], part: Span, kept: &FxHashSet<u32>) -> Vec<(Range<usize>, Gap)> {
    let (mut cursor, mut cuts) = (Cursor::new(text, part.start), Vec::new());
    while cursor.kind() != Kind::End && cursor.start() < part.end {
        let (start, word) = (cursor.start() as usize, cursor.word());
        let group = if cursor.kind() == Kind::Group { cursor.name().number() } else { None };
        cursor.advance();
        if group.is_some() || (is_broken(word) && cursor.skip_arguments().is_ok()) {
            let (end, group) = (cursor.consumed as usize, group.filter(|group| kept.contains(group)));
            let leaves_two_spaces = group.is_none()
                && text[..start].ends_with(b" ")
                && text.get(end).is_none_or(u8::is_ascii_whitespace);
            cuts.push((
                start - usize::from(leaves_two_spaces)..end,
                group.map_or(Gap::Cut, Gap::WeakenedGroup),
            ));
        }
    }
    cuts
}

/// The text of an attribute group, without what is broken.
pub(super) fn weakened_group(module: &Module, group: u32) -> Vec<u8> {
    let text = module.groups.get(&group).map_or(&[][..], |span| span.of(&module.source));
    let whole = Span { start: 0, end: text.len() as u32 };
    let (mut left, mut copied) = (Vec::new(), 0);
    for (cut, _) in cuts(text, whole, &FxHashSet::default()) {
        left.extend(&text[std::mem::replace(&mut copied, cut.end)..cut.start]);
    }
    [&left, &text[copied..]].concat()
}
