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

use cranelift_entity::EntitySet;

use super::Out;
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

/// Copies `text` without the broken attributes, and with each group that `regroup` names replaced or left out.
fn weaken(text: &[u8], out: &mut Out, mut regroup: impl FnMut(u32) -> Option<u64>) {
    let (mut cursor, mut copied) = (Cursor::new(text, 0), 0);
    while cursor.kind() != Kind::End {
        let first = cursor;
        cursor.advance();
        let group = if first.kind() == Kind::Group { first.name().number() } else { None };
        if group.is_some() || (is_broken(first.word()) && cursor.skip_arguments().is_ok()) {
            let before = &text[copied..first.start() as usize];
            match group.and_then(&mut regroup) {
                Some(group) => {
                    out.put(before);
                    write!(out, "#{group}");
                }
                None if text.get(cursor.consumed as usize).is_none_or(u8::is_ascii_whitespace) => {
                    out.put(before.strip_suffix(b" ").unwrap_or(before));
                }
                None => out.put(before),
            }
            copied = cursor.consumed as usize;
        }
    }
    out.put(&text[copied..]);
}

impl Printer<'_> {
    /// Weakens the function that was printed from `start` on.
    pub(super) fn weaken_from(&mut self, start: usize) {
        let (text, module, appendix) = (self.out.0.split_off(start), self.module, &mut self.appendix);
        weaken(&text, &mut self.out, |group| {
            *appendix.weakened.entry(group).or_insert_with(|| {
                let (old, mut new) = (module.groups.get(&group)?.of(&module.source), Out::default());
                weaken(old, &mut new, |_| None);
                if new.0 == old {
                    return Some(group.into());
                }
                if Cursor::new(&new.0, 0).kind() == Kind::End {
                    return None;
                }
                let first = || module.groups.keys().max().map_or(0, |&last| u64::from(last) + 1);
                let number = appendix.next_group.unwrap_or_else(first);
                appendix.next_group = Some(number + 1);
                write!(appendix.groups, "attributes #{number} = {{ ");
                appendix.groups.put(new.0.trim_ascii_start());
                appendix.groups.put(" }\n");
                Some(number)
            })
        });
    }
}
