//! Function bodies: blocks, local names and debug records.
//!
//! A name may be used before it is defined. Until the body ends, such an operand or block is a stand-in: an id
//! that counts down from the greatest, by the index of its mention.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Parser;
use super::globals::Header;
use super::locals::{Local, Locals};
use crate::carried::{Hole, Origin, Record};
use crate::metadata::Attachment;
use crate::module::Definition;
use crate::syntax::{Kind, Name, Parsed, Span, fail};
use crate::{Arg, Block, Flags, Function, Inst, InstData, Meta, Op, Text, Type, Value};

/// The id of the first stand-in.
const STAND_INS: usize = u32::MAX as usize - 1;

/// The parser inside a function.
pub(super) struct Body<'p, 'a> {
    pub(super) parser: &'p mut Parser<'a>,
    pub(super) function: Function,
    /// The instruction so far, and where its operands and blocks stand in the text.
    pub(super) inst: InstData,
    pub(super) types: SmallVec<[Type; 4]>,
    pub(super) holes: SmallVec<[Hole; 4]>,
    locals: Locals<'a>,
    /// Each use of a name that was not yet defined, with the type that it was given, if any.
    mentions: Vec<(Span, Option<Type>)>,
    pub(super) origin: Origin,
    debug_values: Vec<Value>,
}

impl<'a> Parser<'a> {
    /// Reads and verifies the body that follows a header, and that the first pass found to stop at `end`.
    pub(super) fn define(&mut self, header: Header, end: u32) -> Parsed<Definition> {
        let Header { global, span, result, params, attributes } = header;
        let (params, names): (Vec<_>, Vec<_>) = params.into_iter().unzip();
        let mut function = Function::new("", result, params);
        function.name = self.module[global].name.clone();
        self.seek(span.end);
        let body = Body {
            parser: self,
            function,
            inst: blank(),
            types: SmallVec::new(),
            holes: SmallVec::new(),
            locals: Locals::default(),
            mentions: Vec::new(),
            origin: Origin { attributes, header: Some(span), ..Origin::default() },
            debug_values: Vec::new(),
        };
        let function = body.run(&names)?;
        if self.cursor.consumed != end {
            return fail(span, "the brackets in this function do not match");
        }
        if let Err(error) = self.module.verify(&function) {
            return fail(error.inst().map_or(span, |inst| function[inst].meta.span), error.message());
        }
        let span = Some(self.cursor.since(span.start));
        Ok(Definition { function, global, span, is_rewritten: false })
    }
}

fn blank() -> InstData {
    InstData::new(Op::Unreachable, Type::Void, &[])
}

fn text_of(name: Name<'_>) -> Option<Text> {
    if let Name::Text(text) = name { Some(text[..].into()) } else { None }
}

impl<'a> Body<'_, 'a> {
    fn run(mut self, param_names: &[Option<Span>]) -> Parsed<Function> {
        for (index, &span) in param_names.iter().enumerate() {
            let arg = Arg::new(index);
            let name = self.bind(span, Local::Value(Value::Arg(arg)))?;
            self.origin.arg_numbers[arg] = name.number();
            self.function[arg].name = text_of(name);
        }
        let mut last = None;
        while last.is_none() || !self.parser.cursor.eat(b'}') {
            if last.is_some() && self.parser.cursor.word() == b"uselistorder" {
                self.skip_use_order()?;
            } else {
                last = Some(self.block(last)?);
            }
        }
        self.resolve()?;
        self.function.origin = Arc::new(self.origin);
        self.function.debug_values = Arc::new(self.debug_values);
        Ok(self.function)
    }

    fn skip_use_order(&mut self) -> Parsed<()> {
        let cursor = &mut self.parser.cursor;
        while !cursor.eat(b',') {
            cursor.skip()?;
        }
        cursor.skip()
    }

    /// Defines the name at `span`, or else the next number.
    fn bind(&mut self, span: Option<Span>, local: Local) -> Parsed<Name<'a>> {
        let cursor = &self.parser.cursor;
        let next = self.locals.next_number();
        let name = span.map(|span| Name::new(span.of(cursor.source)));
        let name = name
            .filter(|name| !matches!(name, Name::Text(text) if text.is_empty()))
            .unwrap_or(Name::Number(next));
        let span = span.unwrap_or(cursor.token.span);
        if self.locals.define(&name, local) {
            Ok(name)
        } else if self.locals.get(&name).is_some() {
            self.parser.redefined(span)
        } else {
            fail(span, format!("numbers must rise: expected `%{next}`"))
        }
    }

    fn block(&mut self, previous: Option<Block>) -> Parsed<Block> {
        let label = (self.parser.cursor.kind() == Kind::Label).then(|| self.parser.cursor.advance());
        let block = Block::new(self.function.block_capacity());
        let name = self.bind(label, Local::Block(block))?;
        self.origin.block_numbers[block] = name.number();
        self.function.insert_block(previous, if let Name::Text(text) = &name { text } else { b"" });
        loop {
            if let Some(inst) = self.statement(block)?
                && self.function[inst].op.is_terminator()
            {
                self.origin.terminators[block] = Some(inst);
                return Ok(block);
            }
        }
    }

    /// Reads an instruction, or a debug record, which gives none.
    fn statement(&mut self, block: Block) -> Parsed<Option<Inst>> {
        let cursor = &mut self.parser.cursor;
        let start = cursor.start();
        let inst = Inst::new(self.function.inst_capacity());
        if matches!(cursor.kind(), Kind::Label | Kind::Punct(b'}')) {
            return cursor.expected("an instruction that ends the block, such as `br` or `ret`");
        }
        let name = (cursor.kind() == Kind::Local).then(|| cursor.advance());
        if name.is_some() {
            cursor.expect(b'=')?;
        }
        self.types.clear();
        self.holes.clear();
        let first_hole = self.debug_values.len() as u32;
        let operation = self.operation()?;
        let mut meta = self.attachments()?;
        meta.span = self.parser.cursor.since(start);
        let (op, ty) = match (operation, name) {
            (None | Some((_, Type::Void)), Some(name)) => {
                return fail(name, "an instruction with no result cannot have a name");
            }
            (Some(operation), _) => operation,
            (None, None) => {
                let holes = first_hole..self.debug_values.len() as u32;
                self.origin.records.push(Record { text: meta.span, anchor: inst, block, holes });
                return Ok(None);
            }
        };
        if !matches!(op, Op::Opaque(_)) && !Flags::allowed(&op, ty).contains(self.inst.flags) {
            return fail(meta.span, "this instruction cannot have these flags");
        }
        let dialect = &mut self.parser.module.dialect;
        *dialect = self.inst.flags.dialect(&op).max(*dialect);
        self.function.create(InstData { op, ty, meta, ..std::mem::replace(&mut self.inst, blank()) });
        self.function.place(inst, block, None);
        if ty != Type::Void {
            match self.bind(name, Local::Value(inst.into()))? {
                Name::Number(number) => self.origin.inst_numbers[inst] = Some(number),
                Name::Text(text) => self.function.set_name(inst, text),
            }
        }
        Ok(Some(inst))
    }

    fn attachments(&mut self) -> Parsed<Meta> {
        let mut meta = Meta::default();
        while self.parser.cursor.eat(b',') {
            let name = self.parser.cursor.take(Kind::MetaName, "metadata, such as `!dbg`")?;
            meta.attach(Attachment::named(name, self.parser.cursor.source), self.parser.node()?);
        }
        Ok(meta)
    }

    /// Consumes a local name, and gives the id that stands in for it.
    fn mention(&mut self, ty: Option<Type>) -> usize {
        self.mentions.push((self.parser.cursor.advance(), ty));
        STAND_INS - (self.mentions.len() - 1)
    }

    fn local_value(&mut self, ty: Option<Type>) -> Value {
        match self.locals.get(&self.parser.cursor.name()) {
            Some(Local::Value(value)) if Some(self.function.type_of(value)) == ty => {
                self.parser.cursor.advance();
                value
            }
            _ => Inst::new(self.mention(ty)).into(),
        }
    }

    /// Reads the next operand, whose type is known.
    pub(super) fn operand(&mut self, ty: Type) -> Parsed<()> {
        self.operand_or_any(ty, Some(ty))
    }

    /// Reads the next operand: a constant of type `ty`, or a name whose type is `expected`, if that is known.
    pub(super) fn operand_or_any(&mut self, ty: Type, expected: Option<Type>) -> Parsed<()> {
        let start = self.parser.cursor.start();
        let value = match self.parser.cursor.kind() {
            Kind::Local => self.local_value(expected),
            _ => self.function.constant(self.parser.constant(ty)?),
        };
        self.push_operand(value, ty, start);
        Ok(())
    }

    pub(super) fn push_operand(&mut self, value: Value, ty: Type, start: u32) {
        self.inst.operands.push(value);
        self.types.push(ty);
        self.holes.push(Hole::Operand(self.parser.cursor.since(start)));
    }

    /// Reads a type and the next operand.
    pub(super) fn typed_operand(&mut self) -> Parsed<Type> {
        let ty = self.parser.ty()?;
        self.operand(ty).map(|()| ty)
    }

    /// Reads a comma, a type and the next operand.
    pub(super) fn further_operand(&mut self) -> Parsed<Type> {
        self.parser.cursor.expect(b',')?;
        self.typed_operand()
    }

    pub(super) fn block_name(&mut self) -> Parsed<()> {
        if self.parser.cursor.kind() != Kind::Local {
            return self.parser.cursor.expected("a block's name");
        }
        self.holes.push(Hole::Block(self.parser.cursor.token.span));
        let block = Block::new(self.mention(None));
        self.inst.blocks.push(block);
        Ok(())
    }

    pub(super) fn label(&mut self) -> Parsed<()> {
        self.parser.cursor.expect_word("label")?;
        self.block_name()
    }

    /// Reads the parentheses of a debug record, of a call of `llvm.dbg.*`, or of a `!DIArgList` in either.
    pub(super) fn debug_arguments(&mut self, may_hold_list: bool) -> Parsed<()> {
        self.parser.cursor.expect(b'(')?;
        let mut is_first = true;
        while self.parser.cursor.next_item(std::mem::take(&mut is_first), b')')? {
            let cursor = &mut self.parser.cursor;
            cursor.eat_word("metadata");
            if may_hold_list && cursor.text() == b"!DIArgList" {
                cursor.advance();
                self.debug_arguments(false)?;
            } else if cursor.kind() == Kind::MetaNumber {
                cursor.advance();
            } else if cursor.at_metadata() {
                cursor.skip_metadata(|_| ())?;
            } else {
                let ty = self.parser.ty()?;
                if self.parser.cursor.kind() == Kind::Local {
                    self.origin.record_holes.push((self.parser.cursor.token.span, ty));
                    let value = self.local_value(Some(ty));
                    self.debug_values.push(value);
                } else {
                    self.parser.cursor.skip_constant()?;
                }
            }
        }
        Ok(())
    }

    /// Puts definitions in place of the stand-ins.
    fn resolve(&mut self) -> Parsed<()> {
        let mut found = Vec::new();
        for &(span, ty) in &self.mentions {
            found.push((self.look_up(span, ty)?, span));
        }
        let cursor = &self.parser.cursor;
        let misused = |span, what| fail(span, format!("{} is not a {what}", cursor.quote(span)));
        let mend = |value: &mut Value| {
            match value.inst().and_then(|inst| found.get(STAND_INS - inst.index())) {
                Some(&(Local::Value(defined), _)) => *value = defined,
                Some(&(Local::Block(_), span)) => return misused(span, "value"),
                None => {}
            }
            Ok(())
        };
        for inst in (0..self.function.inst_capacity()).map(Inst::new) {
            let data = &mut self.function[inst];
            for operand in &mut data.operands {
                mend(operand)?;
            }
            for block in &mut data.blocks {
                match found[STAND_INS - block.index()] {
                    (Local::Block(defined), _) => *block = defined,
                    (Local::Value(_), span) => return misused(span, "block"),
                }
            }
        }
        for value in &mut self.debug_values {
            mend(value)?;
        }
        Ok(())
    }

    fn look_up(&self, span: Span, expected: Option<Type>) -> Parsed<Local> {
        let Parser { cursor, module, .. } = &*self.parser;
        let Some(local) = self.locals.get(&Name::new(span.of(cursor.source))) else {
            return self.parser.undefined(span);
        };
        if let (Local::Value(value), Some(expected)) = (local, expected)
            && self.function.type_of(value) != expected
        {
            let [found, expected] =
                [self.function.type_of(value), expected].map(|ty| module.display_type(ty));
            return fail(
                span,
                format!("{} has type `{found}`, but is used as `{expected}`", cursor.quote(span)),
            );
        }
        Ok(local)
    }
}
