//! The names and the constants of a function.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::syntax::Span;
use crate::{Const, Constant, Type};

/// The text of names, end to end. An empty span is no name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings(Vec<u8>);

impl Spellings {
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
}

impl Index<Const> for Constants {
    type Output = Constant;
    fn index(&self, id: Const) -> &Constant {
        &self.all[id].0
    }
}
