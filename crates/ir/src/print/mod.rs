//! The printer. It copies the source, puts each rewritten function in place of its old text, and appends the
//! declarations, tables, attribute groups and metadata that those functions need.
//!
//! Each function is drafted alone. Whatever is numbered across the module is left as a gap, and filled in order.

mod appendix;
mod function;
mod instruction;
mod names;
mod out;
mod read_ahead;
mod value;

use itertools::Itertools;

use self::appendix::Appendix;
use self::function::FunctionPrinter;
use self::names::Names;
pub(crate) use self::out::Out;
use self::value::Printer;
use crate::{Block, Constant, Function, FunctionId, Inst, Module, Threads, Type, Value};

impl Module {
    /// The module as text. All that was not replaced is as in the source, less any byte-order mark, which
    /// LLVM does not read.
    pub fn print(&self) -> Vec<u8> {
        self.print_on(Threads::ONE)
    }

    /// Does what [`print`](Self::print) does, on several threads.
    pub fn print_on(&self, threads: Threads) -> Vec<u8> {
        self.print_with(threads, |_| (None, ())).0
    }

    /// Prints the module as if each function that `rewrite` gives had replaced the one that it was asked about, and
    /// passes on what else it gave, in order. A new function is dropped as soon as it is text, so this takes less time
    /// and memory than replacing them all first.
    pub fn print_with<R: Send>(
        &self,
        threads: Threads,
        rewrite: impl Fn(FunctionId) -> (Option<Function>, R) + Sync,
    ) -> (Vec<u8>, Vec<R>) {
        let draft = |&id: &FunctionId| {
            let ((new, other), old) = (rewrite(id), &self.definitions[id]);
            let function = new.as_ref().or(old.is_rewritten.then_some(&old.function));
            (function.map(|function| self.draft(function)), other)
        };
        let ids = self.functions().collect_vec();
        let (mut drafts, others): (Vec<_>, _) =
            threads.map(&ids, |&id| self[id].inst_capacity(), draft).into_iter().unzip();
        read_ahead::weaken(self, &mut drafts);
        (self.assemble(drafts), others)
    }

    fn draft(&self, function: &Function) -> Printer<'_> {
        let mut printer = Printer::new(self);
        FunctionPrinter::new(&mut printer, function, Names::unique(function)).definition();
        printer
    }

    /// The source, with the draft of each function that has one in its place.
    fn assemble(&self, drafts: Vec<Option<Printer<'_>>>) -> Vec<u8> {
        let drafted: usize = drafts.iter().flatten().map(|draft| draft.out.0.len()).sum();
        let mut out = Out(Vec::with_capacity(self.source.len() + drafted * 9 / 8));
        let (mut appendix, mut copied) = (Appendix::new(self), self.text_start() as usize);
        for (definition, draft) in self.definitions.values().zip(drafts) {
            let Some(draft) = draft else { continue };
            let span = definition.span.map_or(self.source.len()..self.source.len(), |span| span.range());
            out.put(&self.source[std::mem::replace(&mut copied, span.end)..span.start]);
            let gap = if definition.span.is_none() { "\n" } else { "" };
            out.put(if out.0.is_empty() { "" } else { gap });
            appendix.fill(draft, &mut out);
            out.put(gap);
        }
        out.put(&self.source[copied..]);
        appendix.finish(&mut out);
        out.0
    }

    fn display(&self, print: impl FnOnce(&mut Printer<'_>)) -> String {
        let (mut printer, mut out) = (Printer::new(self), Out::default());
        print(&mut printer);
        Appendix::new(self).fill(printer, &mut out);
        String::from_utf8_lossy(&out.0).into_owned()
    }

    fn display_in(&self, function: &Function, print: impl FnOnce(&mut FunctionPrinter<'_, '_>)) -> String {
        self.display(|printer| print(&mut FunctionPrinter::new(printer, function, Names::AsParsed)))
    }

    /// A value without its type: `%x`, `%7` or `42`. A parsed value keeps the number that it had in the source,
    /// and a new one without a name shows its id, as `%v12`.
    pub fn display_value(&self, function: &Function, value: Value) -> String {
        self.display_in(function, |printer| printer.value(value))
    }

    /// A block as a branch names it: `%loop`, `%7`, or `%b3` if it is new and has no name.
    pub fn display_block(&self, function: &Function, block: Block) -> String {
        self.display_in(function, |printer| printer.block(block))
    }

    /// An instruction on one line, without its metadata.
    pub fn display_inst(&self, function: &Function, inst: Inst) -> String {
        let text = self.display_in(function, |printer| printer.instruction(inst));
        text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// A type as LLVM spells it.
    pub fn display_type(&self, ty: Type) -> String {
        self.display(|printer| printer.ty(ty))
    }

    /// A constant without its type.
    pub fn display_constant(&self, constant: &Constant) -> String {
        self.display(|printer| printer.constant(constant))
    }
}
