//! Attributes. Any word that opens nothing else is taken for one, so that those of a newer LLVM pass too.

use bitflags::bitflags;

use super::Parser;
use crate::syntax::{Cursor, Kind, Parsed, Span, unescape};
use crate::{Attributes, Effects, Flags, Int, Param, Type};

bitflags! {
    /// The attributes without a value that lanefold reads.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Facts: u32 {
        const NO_READS = 1;
        const NO_WRITES = 1 << 1;
        const NO_UNWIND = 1 << 2;
        const WILL_RETURN = 1 << 3;
        const SPECULATABLE = 1 << 4;
        /// The call may be neither moved nor copied.
        const IMMOVABLE = 1 << 5;
        const STRICT_FP = 1 << 6;
        const NO_RECURSE = 1 << 15;
        const NO_ALIAS = 1 << 7;
        const NON_NULL = 1 << 8;
        const SMALL = 1 << 9;
        const NO_OPTIMIZE = 1 << 10;
        const SANITIZED = 1 << 11;
        const NO_IMPLICIT_FLOAT = 1 << 12;
        const MUST_PROGRESS = 1 << 13;
        const SOFT_FLOAT = 1 << 14;
        const COLD = 1 << 16;
    }
}

impl Facts {
    fn of_word(word: &[u8]) -> Facts {
        match word {
            b"readnone" => Facts::NO_READS | Facts::NO_WRITES,
            b"readonly" => Facts::NO_WRITES,
            b"nounwind" => Facts::NO_UNWIND,
            b"willreturn" => Facts::WILL_RETURN | Facts::MUST_PROGRESS,
            b"speculatable" => Facts::SPECULATABLE,
            b"convergent" | b"noduplicate" | b"returns_twice" | b"noreturn" => Facts::IMMOVABLE,
            b"norecurse" => Facts::NO_RECURSE,
            b"strictfp" => Facts::STRICT_FP,
            b"noalias" => Facts::NO_ALIAS,
            b"nonnull" => Facts::NON_NULL,
            b"optsize" | b"minsize" => Facts::SMALL,
            b"cold" => Facts::COLD,
            b"optnone" => Facts::NO_OPTIMIZE,
            b"noimplicitfloat" => Facts::NO_IMPLICIT_FLOAT,
            b"mustprogress" => Facts::MUST_PROGRESS,
            _ if word.starts_with(b"sanitize_") => Facts::SANITIZED,
            _ => Facts::empty(),
        }
    }

    /// What a call with these attributes may do.
    pub(super) fn effects(self) -> Effects {
        let is_tame = self.contains(Facts::NO_WRITES | Facts::NO_UNWIND | Facts::WILL_RETURN)
            && !self.intersects(Facts::IMMOVABLE | Facts::STRICT_FP);
        match (is_tame, self.contains(Facts::NO_READS), self.contains(Facts::SPECULATABLE)) {
            (false, ..) => Effects::all(),
            (true, false, _) => Effects::READS | Effects::TRAPS,
            (true, true, false) => Effects::TRAPS,
            (true, true, true) => Effects::empty(),
        }
    }
}

/// A run of attributes, on a function, a call, a parameter or a result.
#[derive(Clone, Debug, Default)]
pub(super) struct AttributeSet {
    pub(super) facts: Facts,
    pub(super) align: Option<u32>,
    dereferenceable: u64,
    range: Option<(Int, Int)>,
    cpu: Option<Span>,
    features: Option<Span>,
    tuning: Option<Span>,
    preferred_width: Option<Span>,
    legal_width: Option<Span>,
    float_flags: Flags,
}

impl AttributeSet {
    pub(super) fn merge(&mut self, group: &AttributeSet) {
        self.facts |= group.facts;
        self.float_flags |= group.float_flags;
        self.cpu = group.cpu.or(self.cpu);
        self.features = group.features.or(self.features);
        self.tuning = group.tuning.or(self.tuning);
        self.preferred_width = group.preferred_width.or(self.preferred_width);
        self.legal_width = group.legal_width.or(self.legal_width);
    }

    pub(super) fn to_param(&self, ty: Type) -> Param {
        Param {
            noalias: self.facts.contains(Facts::NO_ALIAS),
            readonly: self.facts.contains(Facts::NO_WRITES),
            nonnull: self.facts.contains(Facts::NON_NULL),
            dereferenceable: self.dereferenceable,
            align: self.align.unwrap_or(1),
            range: self.range.filter(|(low, high)| Some(low.bits()) == ty.int_bits() && low != high),
            ..Param::new(ty, "")
        }
    }

    pub(super) fn to_function(&self, source: &[u8]) -> Attributes {
        let text = |span: Span| String::from_utf8_lossy(&unescape(span.of(source))).into_owned();
        Attributes {
            target_cpu: self.cpu.map(text),
            target_features: self.features.map(text),
            tune_cpu: self.tuning.map(text),
            prefer_vector_width: self.preferred_width.and_then(|bits| text(bits).parse().ok()),
            min_legal_vector_width: self.legal_width.and_then(|bits| text(bits).parse().ok()),
            soft_float: self.facts.contains(Facts::SOFT_FLOAT),
            optimize_for_size: self.facts.contains(Facts::SMALL),
            cold: self.facts.contains(Facts::COLD),
            no_optimize: self.facts.contains(Facts::NO_OPTIMIZE),
            sanitized: self.facts.contains(Facts::SANITIZED),
            no_recurse: self.facts.contains(Facts::NO_RECURSE),
            strict_fp: self.facts.contains(Facts::STRICT_FP),
            no_implicit_float: self.facts.contains(Facts::NO_IMPLICIT_FLOAT),
            must_progress: self.facts.contains(Facts::MUST_PROGRESS),
            float_flags: self.float_flags,
        }
    }
}

/// Whether the current word opens a type, a constant, an instruction, a clause of one, or an item.
#[rustfmt::skip]
fn ends_attributes(cursor: &Cursor<'_>) -> bool {
    cursor.at_type_word() || cursor.at_constant() || cursor.at_item() || matches!(
        cursor.word(),
        b"ret" | b"br" | b"switch" | b"indirectbr" | b"invoke" | b"callbr" | b"resume" | b"unreachable"
            | b"catchswitch" | b"catchret" | b"cleanupret" | b"catchpad" | b"cleanuppad" | b"landingpad"
            | b"alloca" | b"load" | b"store" | b"fence" | b"cmpxchg" | b"atomicrmw" | b"phi" | b"freeze"
            | b"call" | b"tail" | b"musttail" | b"notail" | b"va_arg" | b"to" | b"asm" | b"..."
    )
}

impl Parser<'_> {
    /// Reads attributes, and the linkage, calling convention and other words that stand among them.
    pub(super) fn attributes(&mut self) -> Parsed<AttributeSet> {
        let mut set = AttributeSet::default();
        loop {
            match self.cursor.kind() {
                Kind::Group => {
                    // LLVM takes a group that is not defined for an empty one.
                    if let Some(group) =
                        self.cursor.name().number().and_then(|number| self.groups.get(&number))
                    {
                        set.merge(group);
                    }
                    self.cursor.advance();
                }
                Kind::String => {
                    let key = self.cursor.advance().of(self.cursor.source);
                    if self.cursor.eat(b'=') {
                        let value = Some(self.cursor.take(Kind::String, "a string")?);
                        match key {
                            b"\"target-cpu\"" => set.cpu = value,
                            b"\"target-features\"" => set.features = value,
                            b"\"tune-cpu\"" => set.tuning = value,
                            b"\"prefer-vector-width\"" => set.preferred_width = value,
                            b"\"min-legal-vector-width\"" => set.legal_width = value,
                            // A variant could neither unwind nor stop for one of its lanes.
                            b"\"vector-function-abi-variant\"" => {
                                set.facts |= Facts::NO_UNWIND | Facts::WILL_RETURN
                            }
                            _ if value.is_none_or(|value| value.of(self.cursor.source) != b"\"true\"") => {}
                            b"\"use-soft-float\"" => set.facts |= Facts::SOFT_FLOAT,
                            b"\"no-nans-fp-math\"" => set.float_flags |= Flags::NNAN,
                            b"\"unsafe-fp-math\"" => set.float_flags |= Flags::ARCP,
                            b"\"no-infs-fp-math\"" => set.float_flags |= Flags::NINF,
                            b"\"no-signed-zeros-fp-math\"" => set.float_flags |= Flags::NSZ,
                            _ => {}
                        }
                    }
                }
                Kind::Word if !ends_attributes(&self.cursor) => {
                    if !self.skip_function_data()? {
                        self.word_attribute(&mut set)?;
                    }
                }
                _ => return Ok(set),
            }
        }
    }

    fn word_attribute(&mut self, set: &mut AttributeSet) -> Parsed<()> {
        let word = self.cursor.advance().of(self.cursor.source);
        if word == b"cc" || (word.starts_with(b"align") && self.cursor.eat(b'=')) {
            return self.cursor.unsigned().map(drop);
        }
        match word {
            b"align" => set.align = Some(self.cursor.alignment()?),
            b"dereferenceable" => set.dereferenceable = self.cursor.argument()?,
            b"range" => set.range = range(self.cursor.peek()),
            b"memory" if self.cursor.at(b'(') => set.facts |= memory(self.cursor),
            _ => set.facts |= Facts::of_word(word),
        }
        self.cursor.skip_arguments()
    }

    /// Skips `personality`, `prefix` or `prologue` with its constant, if one comes next.
    pub(super) fn skip_function_data(&mut self) -> Parsed<bool> {
        let found = matches!(self.cursor.word(), b"personality" | b"prefix" | b"prologue");
        if found {
            self.cursor.advance();
            self.cursor.skip_type()?;
            self.cursor.skip_constant()?;
        }
        Ok(found)
    }
}

/// Reads the `i32 0, 9` of a `range(...)`.
fn range(mut cursor: Cursor<'_>) -> Option<(Int, Int)> {
    let low = cursor.typed_int()?;
    Some((low, cursor.peek().literal(low.ty().scalar()?).ok()??.as_int()?))
}

/// Reads the `(read, argmem: none)` of a `memory(...)`.
fn memory(mut cursor: Cursor<'_>) -> Facts {
    let mut facts = Facts::NO_READS | Facts::NO_WRITES;
    loop {
        match (cursor.kind(), cursor.word()) {
            (Kind::Punct(b')'), _) => return facts,
            (_, b"read") => facts -= Facts::NO_READS,
            (Kind::Punct(b'(' | b',') | Kind::Label, _) | (_, b"none") => {}
            _ => return Facts::empty(),
        }
        cursor.advance();
    }
}
