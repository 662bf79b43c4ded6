//! The printer. It copies the source, puts each rewritten function in place of its old text, and appends the
//! declarations, tables, attribute groups and metadata that those functions need.

mod appendix;
mod function;
mod instruction;
mod names;
mod out;
mod value;

use self::function::FunctionPrinter;
use self::names::Names;
use self::out::Out;
use self::value::Printer;
use crate::syntax::Span;
use crate::{Block, Constant, Function, Inst, Module, Type, Value};

impl Module {
    /// The module as text. All that was not replaced is as in the source, less any byte-order mark, which
    /// LLVM does not read.
    pub fn print(&self) -> Vec<u8> {
        let mut printer = Printer::new(self);
        let end = self.source.len() as u32;
        let mut copied = self.text_start();
        for definition in self.definitions.values().filter(|definition| definition.is_rewritten) {
            // An added function goes after the source, on lines of its own.
            let span = definition.span.unwrap_or(Span { start: end, end });
            let gap = if definition.span.is_none() { "\n" } else { "" };
            printer.copy(copied, span.start);
            copied = span.end;
            if !printer.out.0.is_empty() {
                printer.out.put(gap);
            }
            let function = &definition.function;
            FunctionPrinter::new(&mut printer, function, Names::unique(function)).definition();
            printer.out.put(gap);
        }
        printer.copy(copied, end);
        printer.appendix.finish(&mut printer.out);
        printer.out.0
    }

    fn display(&self, print: impl FnOnce(&mut Printer<'_>)) -> String {
        let mut printer = Printer::new(self);
        print(&mut printer);
        String::from_utf8_lossy(&printer.out.0).into_owned()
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
