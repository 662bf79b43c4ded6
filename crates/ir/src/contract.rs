//! What attributes and metadata promise about the values of a function, a call or a load. No transform needs all of
//! it, so it is read from the source on demand.

use crate::syntax::{Cursor, Kind, Span};
use crate::{Flags, Function, FunctionId, Inst, Int, Module, Op, Param};

/// A promise about one value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// `noundef`.
    NoUndef,
    /// `nonnull`.
    NonNull,
    /// `dereferenceable(N)`.
    Dereferenceable(u64),
    /// `dereferenceable_or_null(N)`.
    DereferenceableOrNull(u64),
    /// `align N`.
    Align(u32),
    /// `range(...)` or `!range`: it lies in one of these intervals, which wrap and leave out their ends.
    Range(Vec<(Int, Int)>),
    /// `nofpclass(...)`, as a mask of `llvm.is.fpclass`.
    NoFpClass(u32),
    /// `readonly`, `writeonly`, `readnone` or `byval`: the callee does not both read and write through it.
    LimitedAccess,
    /// `returned`.
    Returned,
}

/// The memory that a function may touch, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum MemoryUse {
    /// None.
    None,
    /// It only reads.
    Reads,
    /// It writes some, but is not free to both read and write through its arguments.
    Limited,
    /// It may read and write through its arguments, but not everywhere.
    Arguments,
    /// It may read and write anywhere.
    #[default]
    Any,
}

/// All that a function, a call or a load promises.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contract {
    /// The promises about its result.
    pub result: Vec<Promise>,
    /// The promises about each parameter or argument. The list may stop short.
    pub arguments: Vec<Vec<Promise>>,
    /// A call's fast-math flags.
    pub flags: Flags,
    /// The memory that it may touch.
    pub memory: MemoryUse,
    /// `noreturn`.
    pub no_return: bool,
    /// `nounwind`.
    pub no_unwind: bool,
    /// `"vector-function-abi-variant"`: a vector function may stand for several calls.
    pub has_vector_variant: bool,
}

impl Module {
    /// What the header of a function promises.
    pub fn function_contract(&self, function: &Function) -> Contract {
        let mut contract = Contract::default();
        match function.origin.header {
            Some(header) => self.read_signature(header, &mut contract),
            None => contract.arguments = function.args().map(|arg| promises_of(&function[arg])).collect(),
        }
        contract
    }

    /// What an instruction promises: by its metadata and, for a direct call, by its attributes and its callee's.
    pub fn inst_contract(&self, function: FunctionId, inst: Inst) -> Contract {
        let definition = &self.definitions[function];
        let data = &definition.function[inst];
        let mut contract = Contract { result: self.metadata_promises(&data.meta), ..Contract::default() };
        match &data.op {
            Op::Opaque(opaque) => {
                let Some(callee) = opaque.callee else { return contract };
                self.read_signature(opaque.text, &mut contract);
                if let Some(header) = self[callee].header {
                    self.read_signature(header, &mut contract);
                }
            }
            // A rewritten function prints its intrinsics without their attributes.
            _ if definition.is_rewritten => {}
            Op::Intrinsic(_) | Op::Reduce(_) => self.read_signature(data.meta.span, &mut contract),
            Op::MaskedLoad(_) | Op::Gather(_) | Op::ExpandLoad => {
                self.read_signature(data.meta.span, &mut contract);
                // The arguments differ from the operands, and `align` is already in the access.
                contract.arguments.clear();
            }
            _ => {}
        }
        contract
    }

    /// The calling convention that the module gives a function, which its calls have to repeat.
    pub(crate) fn calling_convention(&self, name: &str) -> Option<&[u8]> {
        let mut cursor = self.cursor_in(self[*self.global_ids.get(name.as_bytes())?].header?);
        while cursor.kind() != Kind::Global {
            let (word, start) = (cursor.word(), cursor.start());
            cursor.skip().ok()?;
            if word == b"cc" {
                cursor.advance();
            }
            if word.starts_with(b"cc") || word.ends_with(b"cc") || word.ends_with(b"_pcs") {
                return Some(cursor.since(start).of(&self.source));
            }
        }
        None
    }

    pub(crate) fn cursor_in(&self, text: Span) -> Cursor<'_> {
        Cursor::new(&self.source[..text.end as usize], text.start)
    }

    /// Adds the attributes of a header or a call, which both read `RESULT @name(ARGUMENTS) FUNCTION`.
    fn read_signature(&self, text: Span, contract: &mut Contract) {
        let mut cursor = self.cursor_in(text);
        while cursor.kind() != Kind::Global {
            contract.flags |= Flags::spelled(cursor.word()).unwrap_or_default();
            contract.result.extend(promise(cursor));
            if cursor.skip().is_err() {
                return;
            }
        }
        cursor.advance();
        cursor.eat(b'(');
        let mut position = 0;
        while !cursor.eat(b')') {
            position += usize::from(cursor.at(b','));
            if let Some(promise) = promise(cursor) {
                contract.arguments.resize(contract.arguments.len().max(position + 1), Vec::new());
                contract.arguments[position].push(promise);
            }
            if cursor.skip().is_err() {
                return;
            }
        }
        self.read_function_attributes(cursor, contract);
    }

    fn read_function_attributes(&self, mut cursor: Cursor<'_>, contract: &mut Contract) {
        loop {
            if cursor.kind() != Kind::Group {
                function_attribute(cursor, contract);
            } else if let Some(&group) = cursor.name().number().and_then(|number| self.groups.get(&number)) {
                let mut inside = self.cursor_in(group);
                while inside.kind() != Kind::End {
                    function_attribute(inside, contract);
                    inside.advance();
                }
            }
            if cursor.kind() == Kind::End || cursor.skip().is_err() {
                return;
            }
        }
    }
}

/// The promises of a parameter that was built and not parsed.
fn promises_of(param: &Param) -> Vec<Promise> {
    let mut promises = Vec::from_iter(param.range.map(|range| Promise::Range(vec![range])));
    if param.nonnull {
        promises.push(Promise::NonNull);
    }
    if param.align > 1 {
        promises.push(Promise::Align(param.align));
    }
    if param.dereferenceable > 0 {
        promises.push(Promise::Dereferenceable(param.dereferenceable));
    }
    promises
}

/// The promise that the attribute at `cursor` makes, if it makes one.
fn promise(mut cursor: Cursor<'_>) -> Option<Promise> {
    let word = cursor.word();
    cursor.advance();
    Some(match word {
        b"noundef" => Promise::NoUndef,
        b"nonnull" => Promise::NonNull,
        b"returned" => Promise::Returned,
        b"readonly" | b"writeonly" | b"readnone" | b"byval" => Promise::LimitedAccess,
        b"dereferenceable" => Promise::Dereferenceable(cursor.argument().ok()?),
        b"dereferenceable_or_null" => Promise::DereferenceableOrNull(cursor.argument().ok()?),
        b"align" => Promise::Align(cursor.alignment().ok()?),
        b"nofpclass" => Promise::NoFpClass(float_classes(cursor.peek())?),
        b"range" => {
            cursor.advance();
            let low = cursor.typed_int()?;
            let high = cursor.peek().literal(low.ty().scalar()?).ok()??.as_int()?;
            Promise::Range(vec![(low, high)])
        }
        _ => return None,
    })
}

/// Reads the `nan inf` or `519` of a `nofpclass(...)`.
fn float_classes(mut cursor: Cursor<'_>) -> Option<u32> {
    if cursor.kind() == Kind::Int {
        return cursor.unsigned().ok()?.try_into().ok();
    }
    let mut mask = 0;
    while !cursor.at(b')') {
        mask |= match cursor.word() {
            b"snan" => 0x001,
            b"qnan" => 0x002,
            b"ninf" => 0x004,
            b"nnorm" => 0x008,
            b"nsub" => 0x010,
            b"nzero" => 0x020,
            b"pzero" => 0x040,
            b"psub" => 0x080,
            b"pnorm" => 0x100,
            b"pinf" => 0x200,
            b"nan" => 0x003,
            b"inf" => 0x204,
            b"norm" => 0x108,
            b"sub" => 0x090,
            b"zero" => 0x060,
            b"all" => 0x3ff,
            _ => return None,
        };
        cursor.advance();
    }
    Some(mask)
}

fn function_attribute(cursor: Cursor<'_>, contract: &mut Contract) {
    contract.no_return |= cursor.word() == b"noreturn";
    contract.no_unwind |= cursor.word() == b"nounwind";
    contract.has_vector_variant |= cursor.text() == b"\"vector-function-abi-variant\"";
    contract.memory = contract.memory.min(match cursor.word() {
        b"readnone" => MemoryUse::None,
        b"readonly" => MemoryUse::Reads,
        b"writeonly" | b"inaccessiblememonly" => MemoryUse::Limited,
        b"argmemonly" | b"inaccessiblemem_or_argmemonly" => MemoryUse::Arguments,
        b"memory" => memory_use(cursor.peek()),
        _ => MemoryUse::Any,
    });
}

/// Reads the `(read, argmem: readwrite)` of a `memory(...)`.
fn memory_use(mut cursor: Cursor<'_>) -> MemoryUse {
    let mut most = MemoryUse::None;
    let mut location: &[u8] = b"";
    let mut elsewhere = false;
    let mut arguments = None;
    while !cursor.at(b')') && cursor.kind() != Kind::End {
        match (cursor.kind(), cursor.word()) {
            (Kind::Label, _) => location = cursor.text(),
            (Kind::Word, access) => {
                match location {
                    b"" => elsewhere = access == b"readwrite",
                    b"argmem:" => arguments = Some(access == b"readwrite"),
                    _ => {}
                }
                most = most.max(match access {
                    b"none" => MemoryUse::None,
                    b"read" => MemoryUse::Reads,
                    _ => MemoryUse::Limited,
                });
            }
            _ => location = b"",
        }
        cursor.advance();
    }
    match (arguments.unwrap_or(elsewhere), elsewhere) {
        (true, true) => MemoryUse::Any,
        (true, false) => MemoryUse::Arguments,
        (false, _) => most,
    }
}
