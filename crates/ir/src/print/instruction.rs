//! One instruction, up to its metadata. One with too few operands or blocks prints what it has, so that the
//! verifier can show it.

use super::appendix::Declaration;
use super::function::FunctionPrinter;
use crate::carried::Hole;
use crate::{Access, Block, Inst, InstData, Int, Op, Opaque, Type, Value};

impl FunctionPrinter<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst) {
        let data = &self.function[inst];
        if data.ty != Type::Void {
            self.value(inst.into());
            self.put(" = ");
        }
        match (&data.op, &data.operands[..]) {
            (Op::Opaque(opaque), _) => self.opaque(opaque, data),
            (Op::Binary(op), operands) => self.opening(op.keyword(), data).pair(operands),
            (Op::ICmp(predicate), operands) => {
                self.opening("icmp", data).word(predicate.keyword()).pair(operands)
            }
            (Op::FCmp(predicate), operands) => {
                self.opening("fcmp", data).word(predicate.keyword()).pair(operands)
            }
            (Op::Cast(op), operands) => {
                self.opening(op.keyword(), data).typed_list(operands);
                self.put(" to ");
                self.printer.ty(data.ty);
            }
            (Op::Gep(gep), operands) => self.opening("getelementptr", data).type_then(gep.source, operands),
            (Op::Load(access), operands) => {
                self.opening("load", data).volatility(*access).type_then(data.ty, operands);
                self.alignment(access.align);
            }
            (Op::Store(access), operands) => {
                self.opening("store", data).volatility(*access).typed_list(operands);
                self.alignment(access.align);
            }
            (Op::Alloca(element, align), operands) => {
                let is_single =
                    matches!(*operands, [count] if self.function.as_int(count) == Some(Int::new(32, 1)));
                self.opening("alloca", data).type_then(*element, if is_single { &[] } else { operands });
                self.alignment(*align);
            }
            (Op::Shuffle(picks), operands) => {
                self.opening("shufflevector", data).typed_list(operands);
                self.put(", ");
                self.printer.picks(picks);
            }
            (Op::Phi, _) => {
                self.opening("phi", data).printer.ty(data.ty);
                for (index, (block, value)) in data.incoming().enumerate() {
                    if index > 0 {
                        self.put(",");
                    }
                    self.put(" [ ");
                    self.value(value);
                    self.put(", ");
                    self.block(block);
                    self.put(" ]");
                }
            }
            (Op::Switch, _) => {
                self.put("switch ");
                for (index, (block, value)) in data.incoming().enumerate() {
                    self.put(if index > 0 { "\n    " } else { "" });
                    self.typed(value);
                    self.label(false, block);
                    self.put(if index > 0 { "" } else { " [" });
                }
                self.put("\n  ]");
            }
            (Op::Jump | Op::Branch, operands) => {
                self.opening("br", data).typed_list(operands);
                for (index, &block) in data.blocks.iter().enumerate() {
                    self.label(index + operands.len() == 0, block);
                }
            }
            (Op::Return, []) => self.put("ret void"),
            (Op::Return, operands) => self.opening("ret", data).typed_list(operands),
            (Op::Unreachable, _) => self.put("unreachable"),
            (Op::FNeg, operands) => self.opening("fneg", data).typed_list(operands),
            (Op::Select, operands) => self.opening("select", data).typed_list(operands),
            (Op::Freeze, operands) => self.opening("freeze", data).typed_list(operands),
            (Op::ExtractElement, operands) => self.opening("extractelement", data).typed_list(operands),
            (Op::InsertElement, operands) => self.opening("insertelement", data).typed_list(operands),
            (Op::HideAddress, operands) => {
                self.put("call ptr asm \"\", \"=r,0\"(");
                self.typed_list(operands);
                self.put(")");
            }
            (
                Op::Intrinsic(_)
                | Op::Reduce(_)
                | Op::Call(_)
                | Op::Assume
                | Op::MaskedLoad(_)
                | Op::MaskedStore(_)
                | Op::Gather(_)
                | Op::Scatter(_)
                | Op::ExpandLoad
                | Op::CompressStore,
                _,
            ) => self.opening("call", data).intrinsic_call(data),
        }
    }

    /// The opcode and the flags.
    fn opening(&mut self, opcode: &str, data: &InstData) -> &mut Self {
        self.word(opcode);
        for word in data.flags.printable(&data.op, data.ty, self.printer.module.dialect).words() {
            self.word(word);
        }
        self
    }

    fn volatility(&mut self, access: Access) -> &mut Self {
        if access.volatile { self.word("volatile") } else { self }
    }

    fn alignment(&mut self, align: u32) {
        write!(self.printer.out, ", align {align}");
    }

    /// Two operands that share a type. Any others only get here in the verifier's message, which should show each type.
    fn pair(&mut self, operands: &[Value]) {
        match *operands {
            [left, right] if self.function.type_of(left) == self.function.type_of(right) => {
                self.typed(left);
                self.put(", ");
                self.value(right);
            }
            _ => self.typed_list(operands),
        }
    }

    fn word(&mut self, word: impl AsRef<[u8]>) -> &mut Self {
        self.put(word);
        self.put(" ");
        self
    }

    fn label(&mut self, is_first: bool, block: Block) {
        if !is_first {
            self.put(", ");
        }
        self.put("label ");
        self.block(block);
    }

    fn typed(&mut self, value: Value) {
        self.printer.ty(self.function.type_of(value));
        self.put(" ");
        self.value(value);
    }

    fn typed_list(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            if index > 0 {
                self.put(", ");
            }
            self.typed(value);
        }
    }

    fn type_then(&mut self, ty: Type, values: &[Value]) {
        self.printer.ty(ty);
        for &value in values {
            self.put(", ");
            self.typed(value);
        }
    }

    /// A masked access gives its alignment as an operand, which every LLVM reads, unless the module already
    /// declares that intrinsic in LLVM 22's form, with an attribute.
    fn intrinsic_call(&mut self, data: &InstData) {
        let module = self.printer.module;
        let mut params: Vec<_> = data.operands.iter().map(|&value| self.function.type_of(value)).collect();
        let name = data.op.intrinsic_name(data.ty, &params).unwrap_or_default();
        let declared = module.global_ids.get(name.as_bytes()).map(|&global| module[global].param_count);
        let masked = data.op.clone().masked_access().map(|(access, address)| (access.align, address));
        if let Op::Call(name) = &data.op
            && let Some(convention) = module.calling_convention(name)
        {
            self.word(convention);
        }
        self.printer.ty(data.ty);
        self.put(" @");
        self.printer.out.name(name.as_bytes());
        self.put("(");
        for (index, &value) in data.operands.iter().enumerate() {
            if index > 0 {
                self.put(", ");
            }
            match masked.filter(|&(_, address)| address == index) {
                None => self.typed(value),
                Some((align, _)) if declared == Some(data.operands.len()) => {
                    self.printer.ty(params[index]);
                    write!(self.printer.out, " align {align} ");
                    self.value(value);
                }
                Some((align, _)) => {
                    self.typed(value);
                    write!(self.printer.out, ", i32 {align}");
                    params.insert(index + 1, Type::I32);
                }
            }
        }
        self.put(")");
        if declared.is_none() {
            self.printer.appendix.declarations.insert(Declaration { name, result: data.ty, params });
        }
    }

    fn opaque(&mut self, opaque: &Opaque, data: &InstData) {
        let mut operands = data.operands.iter();
        let mut blocks = data.blocks.iter();
        let mut copied = opaque.text.start;
        for hole in &opaque.holes {
            let (Hole::Operand(span) | Hole::Block(span)) = hole;
            self.printer.copy(copied, span.start);
            copied = span.end;
            match hole {
                Hole::Operand(_) if let Some(&value) = operands.next() => self.value(value),
                Hole::Block(_) if let Some(&block) = blocks.next() => self.block(block),
                Hole::Operand(_) | Hole::Block(_) => {}
            }
        }
        self.printer.copy(copied, opaque.text.end);
    }
}
