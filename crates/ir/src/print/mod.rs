//! The printer. It copies the source, puts each rewritten function in place of its old text, and appends the
//! declarations, tables, attribute groups and metadata that those functions need.

mod appendix;
mod function;
mod instruction;
mod names;
mod read_ahead;
mod value;

use std::fmt;

use self::function::FunctionPrinter;
use self::names::Names;
use self::value::Printer;
use crate::{Block, Constant, Function, Inst, Module, Type, Value};

/// Output text. Writing to it cannot fail, so `write!` gives nothing to handle.
#[derive(Default)]
struct Out(Vec<u8>);

impl Out {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.0.extend_from_slice(text.as_ref());
    }

    fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        _ = std::io::Write::write_fmt(&mut self.0, arguments);
    }

    /// Writes a number in decimal. Most of vector code is numbers, and `write!` takes several times as long.
    fn number(&mut self, mut number: u64) {
        let (mut digits, mut first) = ([0; 20], 20);
        while first == digits.len() || number > 0 {
            first -= 1;
            digits[first] = b'0' + (number % 10) as u8;
            number /= 10;
        }
        self.0.extend_from_slice(&digits[first..]);
    }

    /// Writes bytes in quotes, with escapes.
    fn quoted(&mut self, bytes: &[u8]) {
        self.put("\"");
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.0.push(byte),
                _ => write!(self, "\\{byte:02X}"),
            }
        }
        self.put("\"");
    }

    /// Writes a name, in quotes if it needs them.
    fn name(&mut self, name: &[u8]) {
        let is_bare = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| crate::syntax::is_name_byte(byte));
        if is_bare { self.put(name) } else { self.quoted(name) }
    }
}

impl Module {
    /// The module as text. All that was not replaced is as in the source, less any byte-order mark, which
    /// LLVM does not read.
    pub fn print(&self) -> Vec<u8> {
        let mut printer = Printer::new(self);
        printer.out.0.reserve(self.source.len() + self.source.len() / 8);
        let weakened = read_ahead::affected(self);
        let mut copied = self.text_start() as usize;
        for definition in self.definitions.values() {
            let is_weakened = weakened.contains(definition.global);
            if !definition.is_rewritten && !is_weakened {
                continue;
            }
            let span = definition.span.map_or(self.source.len()..self.source.len(), |span| span.range());
            printer.out.put(&self.source[copied..span.start]);
            copied = span.end;
            if definition.span.is_none() && !printer.out.0.is_empty() {
                printer.out.put("\n");
            }
            let start = printer.out.0.len();
            if definition.is_rewritten {
                FunctionPrinter::new(&mut printer, &definition.function, Names::unique(&definition.function))
                    .definition();
            } else {
                printer.out.put(&self.source[span]);
            }
            if is_weakened {
                printer.weaken_from(start);
            }
            if definition.span.is_none() {
                printer.out.put("\n");
            }
        }
        printer.out.put(&self.source[copied..]);
        printer.finish()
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
