//! The containers behind a function. They are made for being copied and then added to, which is how a function changes.

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::syntax::Span;
use crate::{Const, Constant, Type};

/// A copy of a list that mostly has at most `N` items. `SmallVec`'s own ways call `memcpy`, or go item by item.
#[inline(always)]
pub fn inline<T: Copy, const N: usize>(items: &[T]) -> SmallVec<[T; N]>
where
    [T; N]: smallvec::Array<Item = T>,
{
    match items.len() {
        0 => SmallVec::new(),
        count if count > N => SmallVec::from_slice(items),
        count => SmallVec::from_buf_and_len(std::array::from_fn(|at| items[at.min(count - 1)]), count),
    }
}

/// A copy of an arena that has room for as much again, and for `more`.
pub(crate) fn with_room<K: EntityRef, V: Clone>(arena: &PrimaryMap<K, V>, more: usize) -> PrimaryMap<K, V> {
    let mut items = Vec::with_capacity(2 * arena.len() + more);
    items.extend_from_slice(arena.values().as_slice());
    items.into()
}

/// The text of names, end to end. An empty span is no name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings(Vec<u8>);

impl Spellings {
    pub(crate) fn with_room(&self, more: usize) -> Spellings {
        let mut text = Vec::with_capacity(self.0.len() + more);
        text.extend_from_slice(&self.0);
        Spellings(text)
    }

    pub(crate) fn add(&mut self, name: &[u8]) -> Span {
        self.0.extend_from_slice(name);
        Span { start: (self.0.len() - name.len()) as u32, end: self.0.len() as u32 }
    }

    pub(crate) fn get(&self, name: Span) -> Option<&[u8]> {
        (name.start < name.end).then(|| name.of(&self.0))
    }
}

/// Constants, each once and with its type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Constants {
    all: PrimaryMap<Const, (Constant, Type)>,
    ids: FxHashMap<Constant, Const>,
}

impl Constants {
    pub(crate) fn with_room(&self, more: usize) -> Constants {
        Constants { all: with_room(&self.all, more), ids: self.ids.clone() }
    }

    pub(crate) fn reserve(&mut self, count: usize) {
        self.all.reserve(count);
        self.ids.reserve(count);
    }

    pub(crate) fn intern(&mut self, constant: Constant) -> Const {
        *self.ids.entry(constant).or_insert_with_key(|new| self.all.push((new.clone(), new.ty())))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Const, &Constant)> {
        self.all.iter().map(|(id, (constant, _))| (id, constant))
    }

    pub(crate) fn type_of(&self, id: Const) -> Type {
        self.all[id].1
    }

    pub(crate) fn has(&self, id: Const) -> bool {
        self.all.is_valid(id)
    }

    pub(crate) fn retype(&mut self, new: impl Fn(Type) -> Type) {
        for (constant, own) in self.all.values_mut() {
            if let Constant::Poison(ty) | Constant::Undef(ty) | Constant::Carried(ty, _) = constant {
                (*ty, *own) = (new(*ty), new(*ty));
            }
        }
        self.ids = self.iter().map(|(id, constant)| (constant.clone(), id)).collect();
    }
}

impl Index<Const> for Constants {
    type Output = Constant;
    fn index(&self, id: Const) -> &Constant {
        &self.all[id].0
    }
}
