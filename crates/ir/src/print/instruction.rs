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
        if let Op::Opaque(opaque) = &data.op {
            return self.opaque(opaque, data);
        }
        self.put(opcode(&data.op));
        if !data.flags.is_empty() {
            let flags = data.flags.printable(&data.op, data.ty, self.printer.module.dialect);
            flags.words().for_each(|word| self.word(word));
        }
        match &data.op {
            Op::ICmp(predicate) => self.word(predicate.keyword()),
            Op::FCmp(predicate) => self.word(predicate.keyword()),
            Op::Load(access) | Op::Store(access) if access.volatile => self.word("volatile"),
            Op::Unreachable => return,
            _ => {}
        }
        self.put(" ");
        self.operands(data);
        if let Op::Load(Access { align, .. }) | Op::Store(Access { align, .. }) | Op::Alloca(_, align) =
            data.op
        {
            self.put(", align ");
            self.printer.out.number(align.into());
        }
    }

    fn operands(&mut self, data: &InstData) {
        match (&data.op, &data.operands[..]) {
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.typed(left);
                self.put(", ");
                // Types that differ only get here in the verifier's message, which should show both.
                let is_same = self.function.type_of(left) == self.function.type_of(right);
                if is_same { self.value(right) } else { self.typed(right) }
            }
            (Op::Cast(_), &[value]) => {
                self.typed(value);
                self.put(" to ");
                self.printer.ty(data.ty);
            }
            (Op::Gep(gep), operands) => self.type_then(gep.source, operands),
            (Op::Load(_), operands) => self.type_then(data.ty, operands),
            (Op::Alloca(element, _), &[count]) => {
                let is_single = self.function.as_int(count) == Some(Int::new(32, 1));
                self.type_then(*element, if is_single { &[] } else { &data.operands });
            }
            (Op::Shuffle(picks), operands) => {
                self.typed_list(operands);
                self.put(", ");
                self.printer.picks(picks);
            }
            (Op::Phi, _) => {
                self.printer.ty(data.ty);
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
                for (index, (block, value)) in data.incoming().enumerate() {
                    self.put(if index > 0 { "\n    " } else { "" });
                    self.typed(value);
                    self.label(false, block);
                    self.put(if index > 0 { "" } else { " [" });
                }
                self.put("\n  ]");
            }
            (Op::Return, []) => self.put("void"),
            (Op::HideAddress, operands) => {
                self.put("ptr asm \"\", \"=r,0\"(");
                self.typed_list(operands);
                self.put(")");
            }
            (op, _) if opcode(op) == "call" => self.intrinsic_call(data),
            (_, operands) => {
                self.typed_list(operands);
                for (index, &block) in data.blocks.iter().enumerate() {
                    self.label(index + operands.len() == 0, block);
                }
            }
        }
    }

    fn word(&mut self, word: impl AsRef<[u8]>) {
        self.put(" ");
        self.put(word);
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
        self.printer.ty(data.ty);
        self.put(" @");
        self.put(&name);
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
        if declared.is_none() && self.printer.declarations.last().is_none_or(|last| last.name != name) {
            self.printer.declarations.push(Declaration { name, result: data.ty, params });
        }
    }

    fn opaque(&mut self, opaque: &Opaque, data: &InstData) {
        let (mut operands, mut blocks, mut copied) =
            (data.operands.iter(), data.blocks.iter(), opaque.text.start);
        let start = self.printer.out.0.len();
        for hole in &opaque.holes {
            let (Hole::Operand(span) | Hole::Block(span)) = hole;
            self.printer.copy(std::mem::replace(&mut copied, span.end), span.start);
            match hole {
                Hole::Operand(_) => operands.next().map(|&value| self.value(value)),
                Hole::Block(_) => blocks.next().map(|&block| self.block(block)),
            };
        }
        self.printer.copy(copied, opaque.text.end);
        self.printer.note_site(start, opaque.target);
    }
}

fn opcode(op: &Op) -> &'static str {
    match op {
        Op::Binary(op) => op.keyword(),
        Op::Cast(op) => op.keyword(),
        Op::FNeg => "fneg",
        Op::ICmp(_) => "icmp",
        Op::FCmp(_) => "fcmp",
        Op::Select => "select",
        Op::Freeze => "freeze",
        Op::Gep(_) => "getelementptr",
        Op::ExtractElement => "extractelement",
        Op::InsertElement => "insertelement",
        Op::Shuffle(_) => "shufflevector",
        Op::Alloca(..) => "alloca",
        Op::Load(_) => "load",
        Op::Store(_) => "store",
        Op::Phi => "phi",
        Op::Jump | Op::Branch => "br",
        Op::Switch => "switch",
        Op::Return => "ret",
        Op::Unreachable => "unreachable",
        Op::Intrinsic(_) | Op::Reduce(_) | Op::HideAddress | Op::Assume | Op::Opaque(_) => "call",
        Op::MaskedLoad(_) | Op::Gather(_) | Op::ExpandLoad => "call",
        Op::MaskedStore(_) | Op::Scatter(_) | Op::CompressStore => "call",
    }
}
