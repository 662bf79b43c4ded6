//! Writes the text of one function, making no choice of its own.
//!
//! A block keeps its phis and its terminator apart from its code, so each can be added at any time.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::value::{I1, I8, I32, I64, Name, Ty, Value};
use crate::random::Random;

/// Appends to a `String`, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{ let _ = write!($text, $($format)*); }};
}

/// A block's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(&'static str, usize);

pub(super) const ENTRY: Label = Label("entry", 0);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == ENTRY { f.write_str(self.0) } else { write!(f, "{}.{}", self.0, self.1) }
    }
}

#[derive(Default)]
struct Block {
    phis: String,
    code: String,
    terminator: String,
}

pub(super) struct Writer {
    /// Where instructions go.
    pub(super) at: Label,
    /// The fast-math flags of every float operation, each followed by a space.
    pub(super) math: &'static str,
    blocks: Vec<Block>,
    layout: Vec<Label>,
    params: Vec<String>,
    declarations: Vec<String>,
    returns: Option<Ty>,
    names: u32,
}

impl Writer {
    pub(super) fn new() -> Writer {
        Writer {
            at: ENTRY,
            math: "",
            blocks: vec![Block::default()],
            layout: vec![ENTRY],
            params: Vec::new(),
            declarations: Vec::new(),
            returns: None,
            names: 0,
        }
    }

    pub(super) fn finish(self) -> String {
        let mut text = String::with_capacity(2048);
        let returns = self.returns.map_or_else(|| "void".to_owned(), |ty| ty.to_string());
        put!(text, "define {returns} @f({}) {{\n", self.params.iter().format(", "));
        for label in &self.layout {
            let Block { phis, code, terminator } = &self.blocks[label.1];
            put!(text, "{label}:\n{phis}{code}  {terminator}\n");
        }
        text.push_str("}\n");
        self.declarations.iter().unique().for_each(|line| put!(text, "{line}\n"));
        text
    }

    /// A new name that starts with `stem`, sigil included.
    pub(super) fn name(&mut self, stem: &'static str, ty: Ty) -> Value {
        self.names += 1;
        Value::new(Name::Numbered(stem, self.names), ty)
    }

    /// Makes `value` the next parameter. Each of the `attributes` is followed by a space.
    pub(super) fn param(&mut self, value: Value, attributes: &str) -> Value {
        self.params.push(format!("{} {attributes}{value}", value.ty));
        value
    }

    pub(super) fn global(&mut self, ty: Ty, length: i64) -> Value {
        let global = self.name("@g", Ty::Ptr);
        self.declarations.push(format!("{global} = global [{length} x {ty}] zeroinitializer, align 16"));
        global
    }

    pub(super) fn constant_table(&mut self, entries: &[Value]) -> Value {
        let global = self.name("@g", Ty::Ptr);
        let (length, ty) = (entries.len(), entries[0].ty);
        self.declarations
            .push(format!("{global} = constant [{length} x {ty}] [{:#}]", entries.iter().format(", ")));
        global
    }

    /// Adds a line after the function, unless it is there already.
    pub(super) fn declare(&mut self, line: String) {
        self.declarations.push(line);
    }

    /// The number of an attribute group. It follows from the attributes, so that samples can share a module.
    pub(super) fn attribute_group(&mut self, attributes: &str) -> u32 {
        let number = (Random::of_text(attributes).bits() >> 34) as u32;
        self.declare(format!("attributes #{number} = {{ {attributes} }}"));
        number
    }

    pub(super) fn label(&mut self, stem: &'static str) -> Label {
        self.blocks.push(Block::default());
        Label(stem, self.blocks.len() - 1)
    }

    /// Lays out `label` next, and writes there.
    pub(super) fn enter(&mut self, label: Label) {
        self.layout.push(label);
        self.at = label;
    }

    /// Adds to the code of an earlier block.
    pub(super) fn within<T>(&mut self, label: Label, write: impl FnOnce(&mut Writer) -> T) -> T {
        let outer = std::mem::replace(&mut self.at, label);
        let result = write(self);
        self.at = outer;
        result
    }

    /// Any instruction with a result.
    pub(super) fn define(&mut self, ty: Ty, operands: &[Value], text: fmt::Arguments<'_>) -> Value {
        let result = self.name("%v", ty);
        put!(self.blocks[self.at.1].code, "  {result} = {text}\n");
        operands.iter().copied().fold(result, Value::after)
    }

    /// A binary operator with its flags, such as `add nsw`, or an intrinsic, such as `@smax`.
    pub(super) fn op(&mut self, op: &str, x: Value, y: Value) -> Value {
        if let Some(intrinsic) = op.strip_prefix('@') {
            return self.call(intrinsic, &[x, y]);
        }
        let math = self.math_for(x.ty);
        self.define(x.ty, &[x, y], format_args!("{op} {math}{x:#}, {y}"))
    }

    pub(super) fn op_by(&mut self, op: &str, x: Value, constant: i64) -> Value {
        self.op(op, x, x.ty.constant(constant))
    }

    /// `x + constant`, which is `x` itself for zero.
    pub(super) fn plus(&mut self, x: Value, constant: i64) -> Value {
        if constant == 0 { x } else { self.op_by("add", x, constant) }
    }

    /// `x * constant`, which is `x` itself for one.
    pub(super) fn times(&mut self, x: Value, constant: i64) -> Value {
        if constant == 1 { x } else { self.op_by("mul", x, constant) }
    }

    /// `x * y`, which is a constant if both are.
    pub(super) fn product(&mut self, x: Value, y: Value) -> Value {
        match (x.name, y.name) {
            (Name::Int(first), Name::Int(second)) => x.ty.constant(first * second),
            (Name::Int(1), _) => y,
            _ => self.op("mul nsw", x, y),
        }
    }

    /// An intrinsic whose result has the type of its first argument.
    pub(super) fn call(&mut self, intrinsic: &str, args: &[Value]) -> Value {
        let ty = args[0].ty;
        self.call_as(ty, &format!("{intrinsic}.{ty:#}"), args)
    }

    pub(super) fn call_as(&mut self, ty: Ty, name: &str, args: &[Value]) -> Value {
        let types = args.iter().map(|arg| arg.ty).format(", ");
        self.declarations.push(format!("declare {ty} @llvm.{name}({types})"));
        let math = self.math_for(ty);
        self.define(ty, args, format_args!("call {math}{ty} @llvm.{name}({:#})", args.iter().format(", ")))
    }

    fn math_for(&self, ty: Ty) -> &'static str {
        if ty.is_float() { self.math } else { "" }
    }

    pub(super) fn unary(&mut self, op: &str, x: Value) -> Value {
        self.define(x.ty, &[x], format_args!("{op} {x:#}"))
    }

    pub(super) fn compare(&mut self, predicate: &str, x: Value, y: Value) -> Value {
        let op = if x.ty.is_float() { "fcmp" } else { "icmp" };
        self.define(I1, &[x, y], format_args!("{op} {predicate} {x:#}, {y}"))
    }

    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.define(x.ty, &[condition, x, y], format_args!("select {condition:#}, {x:#}, {y:#}"))
    }

    pub(super) fn cast(&mut self, op: &str, x: Value, ty: Ty) -> Value {
        self.define(ty, &[x], format_args!("{op} {x:#} to {ty}"))
    }

    /// The integer `x` as a `ty`: itself, truncated, or widened by `extend`.
    pub(super) fn resize(&mut self, extend: &str, x: Value, ty: Ty) -> Value {
        if x.ty == ty { x } else { self.cast(if x.ty.bits() > ty.bits() { "trunc" } else { extend }, x, ty) }
    }

    pub(super) fn element(&mut self, ty: Ty, base: Value, index: Value) -> Value {
        self.define(Ty::Ptr, &[base, index], format_args!("getelementptr inbounds {ty}, {base:#}, {index:#}"))
    }

    pub(super) fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 { base } else { self.element(I8, base, I64.constant(bytes)) }
    }

    pub(super) fn load(&mut self, ty: Ty, address: Value) -> Value {
        self.load_aligned(ty, address, ty.bytes())
    }

    pub(super) fn load_aligned(&mut self, ty: Ty, address: Value, align: i64) -> Value {
        self.define(ty, &[address], format_args!("load {ty}, {address:#}, align {align}"))
    }

    pub(super) fn store(&mut self, value: Value, address: Value) {
        self.store_aligned(value, address, value.ty.bytes());
    }

    pub(super) fn store_aligned(&mut self, value: Value, address: Value, align: i64) {
        put!(self.blocks[self.at.1].code, "  store {value:#}, {address:#}, align {align}\n");
    }

    /// Lanes `first`, `first + step`, ... of `x`.
    pub(super) fn shuffle(&mut self, x: Value, lanes: u32, first: u32, step: u32) -> Value {
        let mask = (0..lanes).map(|lane| I32.constant((first + lane * step).into())).format(", ");
        let text = format_args!("shufflevector {x:#}, {} poison, <{lanes} x i32> <{mask:#}>", x.ty);
        self.define(Ty::Vector { lanes, bits: x.ty.bits() }, &[x], text)
    }

    /// A phi of the current block.
    pub(super) fn phi(&mut self, incoming: &[(Value, Label)]) -> Value {
        let phi = self.name("%phi", incoming[0].0.ty);
        self.define_phi(self.at, phi, incoming);
        incoming.iter().fold(phi, |phi, &(value, _)| phi.after(value))
    }

    /// Defines a name that is already in use as a phi of `block`.
    pub(super) fn define_phi(&mut self, block: Label, phi: Value, incoming: &[(Value, Label)]) {
        let edges =
            incoming.iter().format_with(", ", |(value, from), f| f(&format_args!("[ {value}, %{from} ]")));
        put!(self.blocks[block.1].phis, "  {phi} = phi {} {edges}\n", phi.ty);
    }

    pub(super) fn jump(&mut self, to: Label) {
        self.blocks[self.at.1].terminator = format!("br label %{to}");
    }

    pub(super) fn branch(&mut self, condition: Value, then: Label, otherwise: Label) {
        self.blocks[self.at.1].terminator = format!("br {condition:#}, label %{then}, label %{otherwise}");
    }

    /// Sends each number from zero to the case at that position.
    pub(super) fn switch(&mut self, x: Value, default: Label, cases: &[Label]) {
        let cases = cases.iter().zip(0..).map(|(to, case)| format!("{:#}, label %{to}", x.ty.constant(case)));
        self.blocks[self.at.1].terminator =
            format!("switch {x:#}, label %{default} [ {} ]", cases.format(" "));
    }

    pub(super) fn ret(&mut self, value: Option<Value>) {
        self.returns = value.map(|value| value.ty);
        self.blocks[self.at.1].terminator =
            value.map_or_else(|| "ret void".to_owned(), |x| format!("ret {x:#}"));
    }
}
