//! Types and constants, in the spelling that every LLVM since 14 reads.

use super::Out;
use super::appendix::Appendix;
use crate::carried::Edit;
use crate::syntax::{Span, widen_float};
use crate::type_table::Shape;
use crate::{Constant, Global, Module, Type};

/// The text so far, and what it needs at the end of the module.
pub(super) struct Printer<'m> {
    pub(super) module: &'m Module,
    pub(super) out: Out,
    pub(super) appendix: Appendix<'m>,
}

impl<'m> Printer<'m> {
    pub(super) fn new(module: &'m Module) -> Printer<'m> {
        Printer { module, out: Out::default(), appendix: Appendix::new(module) }
    }

    /// Copies the source from `start` to `end`, as the module has edited it.
    pub(super) fn copy(&mut self, mut start: u32, end: u32) {
        let source = &self.module.source;
        for (span, edit) in self.module.edits.within(start, end) {
            self.out.put(Span { start, end: span.start }.of(source));
            match edit {
                Edit::Cut => {}
                Edit::Group(group) => write!(self.out, "#{}", self.appendix.group(group)),
            }
            start = span.end;
        }
        self.out.put(Span { start, end }.of(source));
    }

    /// Prints items with commas between them.
    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.put(", ");
            }
            print(self, item);
        }
    }

    pub(super) fn ty(&mut self, ty: Type) {
        match ty {
            Type::Void => self.out.put("void"),
            Type::Scalar(scalar) => self.out.scalar(scalar),
            Type::Vector(lane, lanes) => {
                write!(self.out, "<{lanes} x ");
                self.out.scalar(lane);
                self.out.put(">");
            }
            Type::Carried(id) => match self.module.types.shape(ty) {
                Some(shape) => self.shape(shape),
                None => write!(self.out, "%{id}"),
            },
        }
    }

    fn sequence(&mut self, open: &str, count: u64, element: Type, close: &str) {
        write!(self.out, "{open}{count} x ");
        self.ty(element);
        self.out.put(close);
    }

    fn shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Int(bits) => write!(self.out, "i{bits}"),
            Shape::Float(name, _) => self.out.put(name),
            Shape::Pointer(space) => write!(self.out, "ptr addrspace({space})"),
            Shape::Array(count, element) => self.sequence("[", *count, *element, "]"),
            Shape::Vector { lanes, lane, is_scalable } => {
                self.sequence(if *is_scalable { "<vscale x " } else { "<" }, (*lanes).into(), *lane, ">");
            }
            Shape::Struct { fields, is_packed } => {
                self.out.put(if *is_packed { "<{ " } else { "{ " });
                self.list(fields.iter().copied(), Self::ty);
                self.out.put(if *is_packed { " }>" } else { " }" });
            }
            Shape::Named(text) | Shape::Unsized(text) => self.out.put(text),
            // No value has a function type, so only messages show one.
            Shape::Function(_) => self.out.put("function"),
        }
    }

    pub(super) fn constant(&mut self, constant: &Constant) {
        match constant {
            Constant::Int(int) if int.bits() == 1 => {
                self.out.put(if int.is_zero() { "false" } else { "true" })
            }
            Constant::Int(int) => write!(self.out, "{}", int.signed()),
            Constant::F16(bits) => write!(self.out, "0xH{bits:04X}"),
            Constant::BF16(bits) => write!(self.out, "0xR{bits:04X}"),
            Constant::F32(bits) => self.float(widen_float(*bits)),
            Constant::F64(bits) => self.float(*bits),
            Constant::Null => self.out.put("null"),
            Constant::Poison(_) => self.out.put("poison"),
            Constant::Undef(_) => self.out.put("undef"),
            Constant::Vector(lanes) if lanes.iter().all(is_zero) => self.out.put("zeroinitializer"),
            Constant::Vector(lanes) => {
                self.out.put("<");
                self.list(lanes.iter(), |printer, lane| {
                    printer.ty(lane.ty());
                    printer.out.put(" ");
                    printer.constant(lane);
                });
                self.out.put(">");
            }
            Constant::Address(global, 0) => self.global(*global),
            Constant::Address(global, offset) => {
                self.out.put("getelementptr (i8, ptr ");
                self.global(*global);
                write!(self.out, ", i{} {offset})", self.module.pointer_bits());
            }
            Constant::Table(bytes) => write!(self.out, "@{}", self.appendix.table(bytes.clone())),
            Constant::Weak(name) => {
                self.out.put("@");
                self.out.name(name.as_bytes());
                if !self.module.global_ids.contains_key(name.as_bytes()) {
                    self.appendix.weak.insert(name.to_string());
                }
            }
            Constant::Carried(_, text) => self.out.put(text),
        }
    }

    /// The mask of a `shufflevector`.
    pub(super) fn picks(&mut self, picks: &[Option<u32>]) {
        self.ty(Type::I32.vector(picks.len() as u32));
        if picks.iter().all(|&pick| pick == Some(0)) {
            return self.out.put(" zeroinitializer");
        }
        self.out.put(" <");
        self.list(picks, |printer, pick| match pick {
            Some(lane) => write!(printer.out, "i32 {lane}"),
            None => printer.out.put("i32 poison"),
        });
        self.out.put(">");
    }

    fn global(&mut self, global: Global) {
        self.out.put("@");
        match self.module.globals.get(global) {
            Some(data) if data.is_numbered => self.out.put(&data.name),
            Some(data) => self.out.name(&data.name),
            None => write!(self.out, "{global}"),
        }
    }

    /// Prints a number as LLVM does: in decimal if six places give it exactly, and by its bits if not.
    fn float(&mut self, bits: u64) {
        let text = format!("{:.6e}", f64::from_bits(bits));
        let is_exact = text.parse().map(f64::to_bits) == Ok(bits);
        match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
            Some((digits, power)) if is_exact => write!(self.out, "{digits}e{power:+03}"),
            _ => write!(self.out, "0x{bits:016X}"),
        }
    }
}

fn is_zero(constant: &Constant) -> bool {
    matches!(
        constant,
        Constant::F16(0) | Constant::BF16(0) | Constant::F32(0) | Constant::F64(0) | Constant::Null
    ) || constant.as_int().is_some_and(|int| int.is_zero())
}
