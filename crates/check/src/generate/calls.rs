//! Calls that have vector variants, and intrinsics that give a pair.

use itertools::Itertools;

use super::body::Body;
use super::features::Features as F;
use super::value::{I1, Ty, Value};

impl Body {
    /// A call of a maths intrinsic or of an unknown pure function, perhaps under a guard.
    pub(super) fn vector_call(&mut self) {
        let ty = self.dice.pick(&[Ty::F32, Ty::F64]);
        let x = self.operand(ty);
        let result = if self.may(F::BRANCHES, 40) {
            let condition = self.condition();
            self.guarded(condition, x, |body| body.call_with_variants(x))
        } else {
            self.call_with_variants(x)
        };
        self.offer(result);
    }

    fn call_with_variants(&mut self, x: Value) -> Value {
        let ty = x.ty;
        let (callee, params) = match self.dice.below(4) {
            0 => (format!("llvm.{}.{ty:#}", self.dice.pick(&["sin", "exp", "log", "tanh"])), "v"),
            1 => (format!("llvm.pow.{ty:#}"), "vv"),
            2 => (format!("unary.{ty:#}"), "v"),
            _ => (format!("binary.{ty:#}"), "vu"),
        };
        let mut args = vec![x];
        if params.len() == 2 {
            args.push(if self.dice.chance(70) { self.argument(ty) } else { self.operand(ty) });
        }
        let types = args.iter().map(|arg| arg.ty).format(", ");
        self.w.declare(format!("declare {ty} @{callee}({types}) nounwind readnone willreturn"));
        let mut names = Vec::new();
        for _ in 0..self.dice.between(1, 2) {
            let (mask, lanes) = (self.dice.pick(&["N", "N", "M"]), self.dice.pick(&[2, 4, 8]));
            let symbol = format!("{mask}{lanes}.{callee}");
            let vector = format!("<{lanes} x {ty}>");
            let types =
                params.chars().map(|param| if param == 'v' { vector.clone() } else { ty.to_string() });
            let types = types.chain((mask == "M").then(|| format!("<{lanes} x i1>"))).format(", ");
            self.w.declare(format!("declare {vector} @{symbol}({types}) nounwind readnone willreturn"));
            names.push(format!("_ZGV_LLVM_{mask}{lanes}{params}_{callee}({symbol})"));
        }
        let group =
            self.w.attribute_group(&format!("\"vector-function-abi-variant\"=\"{}\"", names.join(",")));
        self.w.define(ty, &args, format_args!("call {ty} @{callee}({:#}) #{group}", args.iter().format(", ")))
    }

    /// Arithmetic with overflow, whose flag picks a value or is offered itself.
    pub(super) fn checked_arithmetic(&mut self) {
        let ty = self.int_type();
        let (x, y) = (self.operand(ty), self.second(ty));
        let op = self.dice.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
        let callee = format!("{{ {ty}, i1 }} @llvm.{op}.with.overflow.{ty}");
        self.w.declare(format!("declare {callee}({ty}, {ty})"));
        let pair = self.w.define(ty, &[x, y], format_args!("call {callee}({x:#}, {y:#})"));
        let [result, overflows] = [(ty, 0), (I1, 1)].map(|(member, at)| {
            self.w.define(member, &[pair], format_args!("extractvalue {{ {ty}, i1 }} {pair}, {at}"))
        });
        if self.dice.chance(30) {
            self.offer(overflows);
        }
        let chosen = self.w.select(overflows, x, result);
        self.offer(chosen);
    }
}
