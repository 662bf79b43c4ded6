//! Metadata. Parsing a module only notes where each node stands; a query reads the nodes that it needs.

mod alias;
mod attachments;
mod debug;
mod loops;
mod promises;

use std::borrow::Cow;

pub use alias::Scope;
pub(crate) use attachments::Attachment;
pub use attachments::Meta;
use cranelift_entity::entity_impl;
pub use debug::SourceLocation;
pub use loops::LoopHints;

use crate::syntax::{Cursor, Kind, Span};
use crate::{Int, Module};

/// A metadata node of a module.
// It is the offset of the node's definition, or of the node itself where it is written in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MetaId(u32);
entity_impl!(MetaId, "node");

/// An operand of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Item<'a> {
    Node(MetaId),
    Text(Cow<'a, [u8]>),
    Int(Int),
    Other,
}

impl Item<'_> {
    fn node(&self) -> Option<MetaId> {
        if let Item::Node(node) = self { Some(*node) } else { None }
    }

    fn text(&self) -> Option<&[u8]> {
        if let Item::Text(text) = self { Some(text) } else { None }
    }

    fn int(&self) -> Option<Int> {
        if let Item::Int(int) = self { Some(*int) } else { None }
    }
}

impl Module {
    /// The node that the metadata at `cursor` names or spells.
    pub(crate) fn node_at(&self, cursor: &Cursor<'_>) -> Option<MetaId> {
        match cursor.kind() {
            Kind::MetaNumber => self.nodes.get(&cursor.name().number()?).copied(),
            _ => cursor.at_metadata().then_some(MetaId(cursor.start())),
        }
    }

    /// The text that refers to a node.
    pub(crate) fn reference(&self, node: MetaId) -> Span {
        match Cursor::new(&self.source, node.0) {
            cursor if cursor.kind() == Kind::MetaNumber => cursor.token.span,
            mut cursor => cursor.skip_metadata(|_| ()).unwrap_or_default(),
        }
    }

    /// A cursor at a node's `!{` or `!Name(`.
    fn open(&self, node: MetaId) -> Cursor<'_> {
        let mut cursor = Cursor::new(&self.source, node.0);
        if cursor.kind() == Kind::MetaNumber {
            cursor.advance();
            cursor.advance();
        }
        cursor.eat_word("distinct");
        cursor
    }

    /// The operands of a tuple, read as they are asked for. Any other node has none.
    fn operands(&self, node: MetaId) -> impl Iterator<Item = Item<'_>> {
        let mut cursor = self.open(node);
        let has_any = cursor.eat(b'!') && cursor.eat(b'{') && !cursor.at(b'}');
        let mut is_first = true;
        std::iter::from_fn(move || {
            let is_there = has_any && (std::mem::take(&mut is_first) || skip_past_comma(&mut cursor));
            is_there.then(|| self.item(cursor))
        })
        .fuse()
    }

    fn items(&self, node: MetaId) -> Vec<Item<'_>> {
        self.operands(node).collect()
    }

    fn item<'a>(&self, mut cursor: Cursor<'a>) -> Item<'a> {
        if let Some(mut text) =
            cursor.at(b'!').then(|| cursor.peek()).filter(|next| next.kind() == Kind::String)
        {
            return text.string().map_or(Item::Other, Item::Text);
        }
        self.node_at(&cursor)
            .map(Item::Node)
            .or_else(|| cursor.typed_int().map(Item::Int))
            .unwrap_or(Item::Other)
    }
}

/// Moves to the next operand of a node, if there is one.
fn skip_past_comma(cursor: &mut Cursor<'_>) -> bool {
    while !cursor.eat(b',') {
        if cursor.at(b'}') || cursor.skip().is_err() {
            return false;
        }
    }
    true
}
