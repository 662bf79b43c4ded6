//! Function bodies: blocks, local names and debug records.
//!
//! A name may be used before it is defined. So while a body is read, an operand or a block is only the index
//! of its mention, and one pass at the end puts the definitions in their place.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::globals::Header;
use crate::carried::{Hole, Origin, Record};
use crate::metadata::Attachment;
use crate::module::Definition;
use crate::syntax::{Kind, Name, Parsed, Span, fail};
use crate::{Arg, Block, Flags, Function, Inst, InstData, Meta, Op, Text, Type, Value};

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(Block),
}

/// The local names of a function.
#[derive(Default)]
struct Locals<'a> {
    defined: FxHashMap<Name<'a>, Local>,
    next_number: u32,
    /// Each use of a name, with the type that it was given, if any.
    mentions: Vec<(Span, Option<Type>)>,
}

/// The parser inside a function.
pub(super) struct Body<'p, 'a> {
    pub(super) parser: &'p mut Parser<'a>,
    pub(super) function: Function,
    /// The instruction so far, and where its operands and blocks stand in the text.
    pub(super) inst: InstData,
    pub(super) types: SmallVec<[Type; 4]>,
    pub(super) holes: SmallVec<[Hole; 4]>,
    locals: Locals<'a>,
    origin: Origin,
    debug_values: Vec<Value>,
}

impl<'a> Parser<'a> {
    /// Reads and verifies the body that follows a header.
    pub(super) fn define(&mut self, header: Header) -> Parsed<()> {
        let Header { global, span, result, params, attributes } = header;
        let (params, names): (Vec<_>, Vec<_>) = params.into_iter().unzip();
        let mut function = Function::new("", result, params);
        function.name = self.module[global].name.clone();
        self.seek(span.end);
        let (types, holes, locals, debug_values) = Default::default();
        let origin = Origin { attributes, header: Some(span), ..Origin::default() };
        let body = Body { parser: self, function, inst: blank(), types, holes, locals, origin, debug_values };
        let function = body.run(&names)?;
        if let Err(error) = self.module.verify(&function) {
            return fail(error.inst().map_or(span, |inst| function[inst].meta.span), error.message());
        }
        let span = Some(self.cursor.since(span.start));
        let id = self.module.definitions.push(Definition { function, global, span, is_rewritten: false });
        self.module.globals[global].function = Some(id);
        Ok(())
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
            (self.origin.arg_numbers[arg], self.function[arg].name) = (name.number(), text_of(name));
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
        (self.function.origin, self.function.debug_values) =
            (Arc::new(self.origin), Arc::new(self.debug_values));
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
        let name = match span.map(|span| Name::new(span.of(cursor.source))) {
            Some(Name::Text(text)) if text.is_empty() => Name::Number(self.locals.next_number),
            name => name.unwrap_or(Name::Number(self.locals.next_number)),
        };
        let span = span.unwrap_or(cursor.token.span);
        if self.locals.defined.insert(name.clone(), local).is_some() {
            return self.parser.redefined(span);
        }
        if let Name::Number(number) = name {
            if !(self.locals.next_number..1 << 31).contains(&number) {
                return fail(span, format!("numbers must rise: expected `%{}`", self.locals.next_number));
            }
            self.locals.next_number = number + 1;
        }
        Ok(name)
    }

    fn block(&mut self, previous: Option<Block>) -> Parsed<Block> {
        let label = (self.parser.cursor.kind() == Kind::Label).then(|| self.parser.cursor.advance());
        let block = Block::new(self.function.block_capacity());
        let name = self.bind(label, Local::Block(block))?;
        self.origin.block_numbers[block] = name.number();
        self.function.insert_block(previous, text_of(name));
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
        let (start, inst) = (cursor.start(), Inst::new(self.function.inst_capacity()));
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

    fn mention(&mut self, ty: Option<Type>) -> usize {
        self.locals.mentions.push((self.parser.cursor.advance(), ty));
        self.locals.mentions.len() - 1
    }

    /// Reads the next operand, whose type is known.
    pub(super) fn operand(&mut self, ty: Type) -> Parsed<()> {
        self.operand_or_any(ty, Some(ty))
    }

    /// Reads the next operand: a constant of type `ty`, or a name whose type is `expected`, if that is known.
    pub(super) fn operand_or_any(&mut self, ty: Type, expected: Option<Type>) -> Parsed<()> {
        let start = self.parser.cursor.start();
        let value = match self.parser.cursor.kind() {
            Kind::Local => Inst::new(self.mention(expected)).into(),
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
                    let value = Inst::new(self.mention(Some(ty))).into();
                    self.debug_values.push(value);
                } else {
                    self.parser.cursor.skip_constant()?;
                }
            }
        }
        Ok(())
    }

    fn resolve(&mut self) -> Parsed<()> {
        let found = self
            .locals
            .mentions
            .iter()
            .map(|&(span, ty)| self.look_up(span, ty))
            .collect::<Parsed<Vec<_>>>()?;
        let (cursor, mentions) = (&self.parser.cursor, &self.locals.mentions);
        let misused = |index: usize, what| {
            let span = mentions[index].0;
            fail(span, format!("{} is not a {what}", cursor.quote(span)))
        };
        let mend = |value: &mut Value| {
            let Value::Inst(mention) = *value else { return Ok(()) };
            let Local::Value(defined) = found[mention.index()] else {
                return misused(mention.index(), "value");
            };
            *value = defined;
            Ok(())
        };
        for inst in (0..self.function.inst_capacity()).map(Inst::new) {
            let data = &mut self.function[inst];
            data.operands.iter_mut().try_for_each(mend)?;
            for block in &mut data.blocks {
                let Local::Block(defined) = found[block.index()] else {
                    return misused(block.index(), "block");
                };
                *block = defined;
            }
        }
        self.debug_values.iter_mut().try_for_each(mend)
    }

    fn look_up(&self, span: Span, expected: Option<Type>) -> Parsed<Local> {
        let Parser { cursor, module, .. } = &*self.parser;
        let Some(&local) = self.locals.defined.get(&Name::new(span.of(cursor.source))) else {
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
