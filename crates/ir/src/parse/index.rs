//! The first pass: finds every top-level item and gives it an id, reading as little of it as it can.

use cranelift_entity::EntitySet;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::Parser;
use crate::layout::DataLayout;
use crate::syntax::{Cursor, Kind, Name, Parsed, fail};
use crate::type_table::Shape;
use crate::{Global, GlobalData, MetaId, Text};

/// Where the items stand that the second pass reads.
#[derive(Default)]
pub(super) struct Index {
    pub(super) types: Vec<u32>,
    pub(super) globals: Vec<(Global, u32)>,
    pub(super) body_ends: Vec<u32>,
    pub(super) orders_uses: bool,
    nodes: FxHashMap<u32, MetaId>,
    layout: Option<DataLayout>,
    highest: HighestNode,
}

/// The highest metadata number in use, and where. If a file is cut short, that node is missing.
#[derive(Default)]
struct HighestNode(Option<(u64, usize)>);

impl HighestNode {
    fn note(&mut self, source: &[u8], at: usize) {
        let digits = source[at + 1..].iter().take(12).take_while(|byte| byte.is_ascii_digit());
        let number = digits.fold(None, |sum, digit| Some(sum.unwrap_or(0) * 10 + u64::from(digit - b'0')));
        if number > self.0.map(|(highest, _)| highest) {
            self.0 = number.zip(Some(at));
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn index(&mut self) -> Parsed<Index> {
        let mut index = Index::default();
        while self.cursor.kind() != Kind::End {
            self.item(&mut index)?;
        }
        self.module.nodes = std::mem::take(&mut index.nodes).into();
        let implied = || DataLayout::implied_by(self.module.triple().unwrap_or_default());
        self.module.types.target = index.layout.take().unwrap_or_else(implied);
        Ok(index)
    }

    fn item(&mut self, index: &mut Index) -> Parsed<()> {
        let first = self.cursor;
        let source = self.cursor.source;
        match (first.kind(), first.word()) {
            (Kind::MetaNumber | Kind::MetaName, _) => {
                self.cursor.advance();
                self.cursor.expect(b'=')?;
                self.cursor.skip_metadata(|at| index.highest.note(source, at))?;
                let node = MetaId::from_u32(first.start());
                match first.name().number().and_then(|number| index.nodes.insert(number, node)) {
                    Some(_) => self.redefined(first.token.span),
                    None => Ok(()),
                }
            }
            (Kind::Local, _) => {
                let named = self.module.types.intern(Shape::Named(first.text().into()));
                if self.named_types.insert(first.name(), named).is_some() {
                    return self.redefined(first.token.span);
                }
                index.types.push(first.start());
                self.cursor.advance();
                self.cursor.expect(b'=')?;
                self.cursor.expect_word("type")?;
                if self.cursor.eat_word("opaque") { Ok(()) } else { self.cursor.skip_type() }
            }
            (Kind::Global | Kind::OtherName, _) => {
                if first.kind() == Kind::Global {
                    index.globals.push((self.add_global()?, first.start()));
                }
                self.cursor.advance();
                self.cursor.expect(b'=')?;
                self.skim_rest(index)
            }
            (_, b"define" | b"declare") => self.skim_function(index),
            (_, b"attributes") => self.attribute_group(),
            (_, b"target") => self.target(index),
            (_, b"source_filename" | b"module") => {
                self.cursor.advance();
                if !self.cursor.eat_word("asm") {
                    self.cursor.expect(b'=')?;
                }
                self.cursor.string().map(drop)
            }
            (_, b"uselistorder" | b"uselistorder_bb") => {
                index.orders_uses = true;
                self.cursor.advance();
                self.skim_rest(index)
            }
            _ => first.expected("a function, global, type, attribute group or metadata node"),
        }
    }

    fn skim_rest(&mut self, index: &mut Index) -> Parsed<()> {
        while !self.cursor.at_item() {
            if self.cursor.kind() == Kind::MetaNumber {
                index.highest.note(self.cursor.source, self.cursor.start() as usize);
            }
            self.cursor.skip()?;
        }
        Ok(())
    }

    fn skim_function(&mut self, index: &mut Index) -> Parsed<()> {
        let first = self.cursor.advance();
        let source = self.cursor.source;
        while self.cursor.kind() != Kind::Global {
            if self.cursor.at_item() {
                return self.cursor.expected("the function's name");
            }
            self.cursor.skip()?;
        }
        index.globals.push((self.add_global()?, first.start));
        self.cursor.advance();
        if first.of(source) == b"declare" {
            return self.skim_rest(index);
        }
        while !self.cursor.at(b'{') {
            if self.cursor.at_item() {
                return self.cursor.expected("`{`");
            }
            if !self.skip_function_data()? {
                self.cursor.skip()?;
            }
        }
        let start = self.cursor.start();
        self.cursor.skip_noting(|at| index.highest.note(source, at))?;
        index.body_ends.push(self.cursor.consumed);
        index.orders_uses |= self.mentions_word(start, b"uselistorder");
        Ok(())
    }

    /// Whether a token since `start` is `word`. The tokens are only read if the bytes occur at all.
    fn mentions_word(&self, start: u32, word: &[u8]) -> bool {
        let text = self.cursor.since(start).of(self.cursor.source);
        let mut tokens = std::iter::successors(Some(Cursor::new(text, 0)), |cursor| {
            (cursor.kind() != Kind::End).then(|| cursor.peek())
        });
        memmem::find(text, word).is_some() && tokens.any(|cursor| cursor.word() == word)
    }

    /// Gives an id to the global that the current token names.
    pub(super) fn add_global(&mut self) -> Parsed<Global> {
        let name = self.cursor.name();
        let global = self.module.globals.next_key();
        self.module.globals.push(match &name {
            Name::Number(number) => {
                GlobalData { is_numbered: true, ..GlobalData::new(number.to_string().as_bytes().into()) }
            }
            Name::Text(text) => {
                let text = Text::from(&text[..]);
                self.module.global_ids.insert(text.clone(), global);
                GlobalData::new(text)
            }
        });
        if self.globals.insert(name, global).is_some() {
            self.redefined(self.cursor.token.span)
        } else {
            Ok(global)
        }
    }

    fn target(&mut self, index: &mut Index) -> Parsed<()> {
        self.cursor.advance();
        let is_triple = self.cursor.eat_word("triple");
        if !is_triple && !self.cursor.eat_word("datalayout") {
            return self.cursor.expected("`triple` or `datalayout`");
        }
        self.cursor.expect(b'=')?;
        let span = self.cursor.token.span;
        let text = String::from_utf8_lossy(&self.cursor.string()?).into_owned();
        if is_triple {
            self.module.triple = Some(text).filter(|text| !text.is_empty());
        } else if !text.is_empty() {
            let malformed =
                |part: &str| fail(span, format!("`{}` is not valid in a datalayout", part.escape_debug()));
            index.layout = Some(DataLayout::parse(&text).or_else(malformed)?);
        }
        Ok(())
    }

    fn attribute_group(&mut self) -> Parsed<()> {
        self.cursor.advance();
        let Some(number) = self.cursor.name().number().filter(|_| self.cursor.kind() == Kind::Group) else {
            return self.cursor.expected("a group's number, such as `#0`");
        };
        self.cursor.advance();
        self.cursor.expect(b'=')?;
        self.cursor.expect(b'{')?;
        let start = self.cursor.start();
        let set = self.attributes()?;
        self.module.groups.insert(number, self.cursor.since(start));
        self.groups.entry(number).or_default().merge(&set);
        self.cursor.expect(b'}')
    }

    /// The functions that a `blockaddress` names. A match in a comment only costs that function its rewrite.
    pub(super) fn functions_with_block_addresses(&self) -> EntitySet<Global> {
        let source = self.cursor.source;
        let mut functions = EntitySet::new();
        let mut scanned = 0;
        for at in memmem::find_iter(source, b"blockaddress") {
            if at >= scanned {
                let open = Cursor::new(source, at as u32).peek();
                scanned = open.consumed as usize;
                if open.at(b'(') && open.peek().kind() == Kind::Global {
                    functions.extend(self.globals.get(&open.peek().name()).copied());
                }
            }
        }
        functions
    }

    pub(super) fn check_is_complete(&self, index: &Index) -> Parsed<()> {
        let Some((_, at)) = index.highest.0 else { return Ok(()) };
        let cursor = Cursor::new(self.cursor.source, at as u32);
        self.module.node_at(&cursor).map_or_else(|| self.undefined(cursor.token.span), |_| Ok(()))
    }
}
