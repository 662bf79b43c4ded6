//! The printer. It copies the source, puts each rewritten function in place of its old text, and appends the
//! declarations, tables, attribute groups and metadata that those functions need.
//!
//! Each function is drafted alone. Whatever is numbered across the module is left as a gap, and filled in order.

mod appendix;
mod function;
mod instruction;
mod names;
mod out;
mod printout;
mod read_ahead;
mod value;

use itertools::Itertools;

use self::appendix::Appendix;
use self::function::FunctionPrinter;
use self::names::Names;
pub(crate) use self::out::Out;
pub use self::printout::{Draft, Printout};
use self::value::Printer;
use crate::{Block, Constant, Function, Inst, Module, Threads, Type, Value};

impl Module {
    /// The module as text. All that was not replaced is as in the source, less any byte-order mark, which
    /// LLVM does not read.
    pub fn print(&self) -> Vec<u8> {
        self.print_on(Threads::ONE)
    }

    /// Does what [`print`](Self::print) does, on several threads.
    pub fn print_on(&self, threads: Threads) -> Vec<u8> {
        let rewritten = self.functions().filter(|&id| self.definitions[id].is_rewritten).collect_vec();
        let drafts = threads.map(&rewritten, |&id| self[id].inst_capacity(), |&id| self.draft(&self[id]));
        Printout::new(self, rewritten.into_iter().zip(drafts)).into_bytes()
    }

    /// The text of a function of this module, or of one meant for it, for a [`Printout`].
    pub fn draft(&self, function: &Function) -> Draft<'_> {
        let mut printer = Printer::new(self);
        FunctionPrinter::new(&mut printer, function, Names::unique(function)).definition();
        Draft(printer)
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
