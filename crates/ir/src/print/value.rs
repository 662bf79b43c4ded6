//! Types and constants, in the spelling that every LLVM since 14 reads.

use std::ops::Range;

use super::Out;
use super::appendix::{Declaration, Gap};
use crate::carried::Site;
use crate::syntax::{Span, widen_float};
use crate::type_table::Shape;
use crate::{Constant, Global, Module, Type};

/// A draft of some text, and what it needs of the module's appendix.
pub(super) struct Printer<'m> {
    pub(super) module: &'m Module,
    pub(super) out: Out,
    /// In order, each with the text that it takes the place of.
    pub(super) gaps: Vec<(Range<usize>, Gap)>,
    pub(super) declarations: Vec<Declaration>,
    pub(super) sites: Vec<Site>,
    pub(super) reads_ahead: bool,
}

impl<'m> Printer<'m> {
    pub(super) fn new(module: &'m Module) -> Printer<'m> {
        let (out, gaps, declarations, sites) = Default::default();
        Printer { module, out, gaps, declarations, sites, reads_ahead: false }
    }

    pub(super) fn leave_gap(&mut self, gap: Gap) {
        self.gaps.push((self.out.0.len()..self.out.0.len(), gap));
    }

    /// Notes that the text since `start` may hold attributes.
    pub(super) fn note_site(&mut self, start: usize, target: Option<Global>) {
        self.sites.push(Site { text: Span { start: start as u32, end: self.out.0.len() as u32 }, target });
    }

    /// Copies the source from `start` to `end`.
    pub(super) fn copy(&mut self, start: u32, end: u32) {
        self.out.put_part(&self.module.source, Span { start, end });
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
                self.out.put("<");
                self.out.number(lanes.into());
                self.out.put(" x ");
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
        self.out.put(open);
        self.out.number(count);
        self.out.put(" x ");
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
            Constant::Int(int) => match u64::try_from(int.signed().unsigned_abs()) {
                Ok(size) if int.signed() >= 0 => self.out.number(size),
                Ok(size) => {
                    self.out.put("-");
                    self.out.number(size);
                }
                Err(_) => write!(self.out, "{}", int.signed()),
            },
            Constant::F32(bits) => self.float(widen_float(*bits)),
            Constant::F64(bits) => self.float(*bits),
            Constant::Null => self.out.put("null"),
            Constant::Poison(_) => self.out.put("poison"),
            Constant::Undef(_) => self.out.put("undef"),
            Constant::Vector(lanes) if lanes.iter().all(is_zero) => self.out.put("zeroinitializer"),
            Constant::Vector(lanes) => {
                self.out.put("<");
                let mut last: Option<(&Constant, Range<usize>)> = None;
                self.list(lanes.iter(), |printer, lane| match &last {
                    Some((same, text))
                        if *same == lane
                            && printer.gaps.last().is_none_or(|gap| gap.0.start < text.start) =>
                    {
                        printer.out.repeat(text.clone());
                    }
                    _ => {
                        let start = printer.out.0.len();
                        printer.ty(lane.ty());
                        printer.out.put(" ");
                        printer.constant(lane);
                        last = Some((lane, start..printer.out.0.len()));
                    }
                });
                self.out.put(">");
            }
            Constant::Address(global, 0) => self.global(*global),
            Constant::Address(global, offset) => {
                self.out.put("getelementptr (i8, ptr ");
                self.global(*global);
                write!(self.out, ", i{} {offset})", self.module.pointer_bits());
            }
            Constant::Table(bytes) => self.leave_gap(Gap::Table(bytes.clone())),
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
            Some(lane) => {
                printer.out.put("i32 ");
                printer.out.number((*lane).into());
            }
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
    matches!(constant, Constant::F32(0) | Constant::F64(0) | Constant::Null)
        || constant.as_int().is_some_and(|int| int.is_zero())
}
