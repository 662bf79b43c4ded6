//! A whole function: its header, blocks, metadata and debug records.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::names::{Local, Names};
use super::value::Printer;
use crate::carried::Record;
use crate::metadata::Attachment;
use crate::verify::Availability;
use crate::{Arg, Block, Effects, Function, Inst, InstData, Op, Value};

pub(super) struct FunctionPrinter<'p, 'm> {
    pub(super) printer: &'p mut Printer<'m>,
    pub(super) function: &'p Function,
    names: Names,
}

impl<'p, 'm> FunctionPrinter<'p, 'm> {
    pub(super) fn new(printer: &'p mut Printer<'m>, function: &'p Function, names: Names) -> Self {
        FunctionPrinter { printer, function, names }
    }

    pub(super) fn put(&mut self, text: impl AsRef<[u8]>) {
        self.printer.out.put(text);
    }

    fn local(&mut self, local: Local) {
        self.names.write(&mut self.printer.out, self.function, local, false);
    }

    pub(super) fn block(&mut self, block: Block) {
        self.local(Local::Block(block));
    }

    pub(super) fn value(&mut self, value: Value) {
        match value {
            Value::Inst(inst) => self.local(Local::Inst(inst)),
            Value::Arg(arg) => self.local(Local::Arg(arg)),
            Value::Const(id) => self.printer.constant(&self.function[id]),
        }
    }

    pub(super) fn definition(&mut self) {
        let function = self.function;
        match function.origin.header {
            Some(header) => self.printer.copy(header.start, header.end),
            None => self.header(),
        }
        let records = anchored_records(function);
        let availability = (!records.is_empty()).then(|| Availability::new(function));
        for block in function.blocks() {
            // As LLVM does, leave out the number of an entry block.
            if Some(block) != function.entry() || function.block_name(block).is_some() {
                if Some(block) == function.entry() {
                    self.put("\n")
                } else {
                    self.put("\n\n")
                }
                self.names.write(&mut self.printer.out, function, Local::Block(block), true);
                self.put(":");
            }
            for inst in function.insts(block) {
                if let Some(availability) = &availability {
                    for record in records.get(&inst).into_iter().flatten() {
                        self.record(record, |value| availability.holds(value, block, Some(inst)));
                    }
                }
                self.put("\n  ");
                self.instruction(inst);
                self.attachments(&function[inst]);
            }
        }
        self.put("\n}");
    }

    fn header(&mut self) {
        self.put("define ");
        self.printer.ty(self.function.result());
        self.put(" @");
        self.printer.out.name(self.function.name());
        self.put("(");
        for arg in self.function.args() {
            self.put(if arg.index() > 0 { ", " } else { "" });
            self.param(arg);
        }
        self.put(") {");
    }

    fn param(&mut self, arg: Arg) {
        let param = &self.function[arg];
        self.printer.ty(param.ty);
        let out = &mut self.printer.out;
        for (is_set, word) in
            [(param.noalias, " noalias"), (param.nonnull, " nonnull"), (param.readonly, " readonly")]
        {
            out.put(if is_set { word } else { "" });
        }
        if param.align > 1 {
            write!(out, " align {}", param.align);
        }
        if param.dereferenceable > 0 {
            write!(out, " dereferenceable({})", param.dereferenceable);
        }
        if let Some((low, high)) = param.range {
            write!(out, " range(i{} {}, {})", low.bits(), low.signed(), high.signed());
        }
        self.put(" ");
        self.local(Local::Arg(arg));
    }

    fn attachments(&mut self, data: &InstData) {
        let module = self.printer.module;
        let is_vectorized = data.meta.is_vectorized && data.op.is_terminator();
        for (kind, node) in data.meta.attachments() {
            if fits(kind, &data.op) && !(is_vectorized && kind == Attachment::Loop) {
                self.put(", ");
                self.put(kind.name(&module.source));
                self.put(" ");
                self.put(module.reference(node).of(&module.source));
            }
        }
        if data.meta.is_unpredictable && data.op == Op::Select {
            self.put(", !unpredictable !{}");
        }
        if is_vectorized {
            let node = self.printer.appendix.vectorized_loop(&data.meta);
            write!(self.printer.out, ", !llvm.loop !{node}");
        }
    }

    /// Prints a debug record, with `poison` for each value that no longer reaches it.
    fn record(&mut self, record: &Record, reaches: impl Fn(Value) -> bool) {
        let function = self.function;
        let mut copied = record.text.start;
        self.put("\n    ");
        for index in record.holes.clone() {
            let (span, ty) = function.origin.record_holes[index as usize];
            let value = function.debug_values[index as usize];
            self.printer.copy(copied, span.start);
            copied = span.end;
            // A variable may be declared before its `alloca`.
            let is_slot = function.has_value(value)
                && matches!(function.def(value), Some(InstData { op: Op::Alloca(..), .. }));
            if (is_slot || reaches(value)) && function.type_of(value) == ty {
                self.value(value)
            } else {
                self.put("poison")
            }
        }
        self.printer.copy(copied, record.text.end);
    }
}

/// Whether LLVM takes an attachment on an operation, which may not be the one that it was parsed with.
fn fits(kind: Attachment, op: &Op) -> bool {
    match kind {
        Attachment::Tbaa | Attachment::AliasScope | Attachment::NoAlias => {
            matches!(op, Op::Opaque(_)) || op.effects().intersects(Effects::READS | Effects::WRITES)
        }
        Attachment::Range => matches!(op, Op::Load(_) | Op::Intrinsic(_) | Op::Reduce(_) | Op::Opaque(_)),
        Attachment::Prof => matches!(op, Op::Branch | Op::Switch | Op::Select | Op::Opaque(_)),
        Attachment::Dbg | Attachment::Loop | Attachment::Other(_) => true,
    }
}

/// The debug records that print before each instruction. When a record's own instruction is gone, it goes
/// before the next of its block that is left, or else before the block's new terminator.
fn anchored_records(function: &Function) -> FxHashMap<Inst, Vec<&Record>> {
    let can_anchor = |inst: Inst| function.has_value(inst.into()) && function[inst].op != Op::Phi;
    let mut anchored = FxHashMap::<_, Vec<_>>::default();
    let mut next = 0;
    for record in &function.origin.records {
        let end = function.origin.terminators[record.block].map_or(0, |last| last.index() + 1);
        next =
            (next.max(record.anchor.index())..end).find(|&index| can_anchor(Inst::new(index))).unwrap_or(end);
        if let Some(anchor) =
            if next < end { Some(Inst::new(next)) } else { function.terminator(record.block) }
        {
            anchored.entry(anchor).or_default().push(record);
        }
    }
    anchored
}
