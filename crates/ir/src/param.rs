//! Parameters of functions.

use crate::{Int, Text, Type};

/// A parameter, with the attributes that lanefold reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its type.
    pub ty: Type,
    /// Its name, unless it is numbered.
    pub name: Option<Text>,
    /// `noalias`.
    pub noalias: bool,
    /// `readonly` or `readnone`.
    pub readonly: bool,
    /// `nonnull`.
    pub nonnull: bool,
    /// `dereferenceable(N)`, or 0.
    pub dereferenceable: u64,
    /// `align N`, or 1.
    pub align: u32,
    /// `range(...)`: from the first, wrapping, up to but not including the second.
    pub range: Option<(Int, Int)>,
}

impl Param {
    /// A parameter with a name and no attribute.
    pub fn new(ty: Type, name: &str) -> Param {
        let name = (!name.is_empty()).then(|| name.as_bytes().into());
        Param {
            ty,
            name,
            noalias: false,
            readonly: false,
            nonnull: false,
            dereferenceable: 0,
            align: 1,
            range: None,
        }
    }

    /// The same parameter, `noalias`.
    pub fn noalias(self) -> Param {
        Param { noalias: true, ..self }
    }
}
