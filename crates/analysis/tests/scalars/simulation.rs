//! Formulas, counts and ranges against brute force, on random loops over bytes with every flag and predicate.

use std::cell::Cell;

use itertools::iproduct;
use lanefold_analysis::{Evolution, Expr, NoWrap, Node};
use lanefold_ir::{BinaryOp, CastOp, Flags, Int, IntPredicate, Intrinsic, Op, Value};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rustc_hash::FxHashMap;

use crate::Subject;

const MAX_ITERATIONS: usize = 300;

/// `None` is poison.
type Values = FxHashMap<Value, Option<Int>>;

fn compare(predicate: IntPredicate, a: Int, b: Int) -> bool {
    use IntPredicate::*;
    let order =
        if predicate.is_signed() { a.signed().cmp(&b.signed()) } else { a.unsigned().cmp(&b.unsigned()) };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
        Ugt | Sgt => order.is_gt(),
        _ => order.is_ge(),
    }
}

/// One operation on integers of up to 64 bits.
fn execute(op: &Op, flags: Flags, bits: u32, operands: &[Option<Int>]) -> Option<Int> {
    match op {
        Op::Select => return operands[if operands[0]?.is_zero() { 2 } else { 1 }],
        Op::Freeze => return operands[0],
        _ => {}
    }
    let (a, b) = (operands[0]?, operands[operands.len() - 1]?);
    let (ua, ub, sa, sb) = (a.unsigned() as i128, b.unsigned() as i128, a.signed(), b.signed());
    let same = |value| (value, value);
    let (unsigned, signed) = match op {
        Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) if ub >= bits.into() => return None,
        Op::Binary(BinaryOp::Or) if flags.contains(Flags::DISJOINT) && ua & ub != 0 => return None,
        Op::Binary(BinaryOp::SDiv) if flags.contains(Flags::EXACT) && sa % sb != 0 => return None,
        Op::Cast(CastOp::ZExt) if flags.contains(Flags::NNEG) && sa < 0 => return None,
        Op::ICmp(_) if flags.contains(Flags::SAMESIGN) && (sa < 0) != (sb < 0) => return None,
        Op::Binary(BinaryOp::Add) => (ua + ub, sa + sb),
        Op::Binary(BinaryOp::Sub) => (ua - ub, sa - sb),
        Op::Binary(BinaryOp::Mul) => (ua.wrapping_mul(ub), sa * sb),
        Op::Binary(BinaryOp::Shl) => (ua << ub, sa << ub),
        Op::Binary(BinaryOp::LShr) => same(ua >> ub),
        Op::Binary(BinaryOp::AShr) => same(sa >> ub),
        Op::Binary(BinaryOp::UDiv) => same(ua / ub),
        Op::Binary(BinaryOp::SDiv) => same(sa / sb),
        Op::Binary(BinaryOp::And) => same(ua & ub),
        Op::Binary(BinaryOp::Or) => same(ua | ub),
        Op::Binary(BinaryOp::Xor) => same(ua ^ ub),
        Op::Cast(CastOp::Trunc) => (ua, sa),
        Op::Cast(CastOp::ZExt) => same(ua),
        Op::Cast(CastOp::SExt) => same(sa),
        Op::ICmp(predicate) => same(compare(*predicate, a, b).into()),
        Op::Intrinsic(Intrinsic::UMin) => same(ua.min(ub)),
        Op::Intrinsic(Intrinsic::UMax) => same(ua.max(ub)),
        Op::Intrinsic(Intrinsic::SMin) => same(sa.min(sb)),
        Op::Intrinsic(Intrinsic::SMax) => same(sa.max(sb)),
        _ => panic!("unexpected {op:?}"),
    };
    let result = Int::new(bits, unsigned);
    let wraps = flags.contains(Flags::NUW) && result.unsigned() as i128 != unsigned
        || flags.contains(Flags::NSW) && result.signed() != signed;
    (!wraps).then_some(result)
}

/// The values of each iteration, and the block that left the loop if one did.
struct Run {
    iterations: Vec<Values>,
    left_from: Option<&'static str>,
}

/// Runs the function. `None` if it is undefined or never enters the loop.
fn simulate(subject: &Subject, arguments: &[i8]) -> Option<Run> {
    let function = &subject.function;
    let arguments = arguments.iter().map(|&value| Some(Int::new(8, value.into())));
    let mut values: Values = function.args().map(Value::Arg).zip(arguments).collect();
    let [start, entry, header, latch, exit] =
        ["start", "entry", "loop", "latch", "exit"].map(|name| subject.block(name));
    let (mut from, mut block, mut iterations) = (start, start, Vec::new());
    while block != exit && iterations.len() < MAX_ITERATIONS {
        let (before, mut next) = (values.clone(), exit);
        let read = |values: &Values, value| function.as_int(value).or_else(|| values[&value]);
        for inst in function.insts(block) {
            let data = &function[inst];
            let operands = || data.operands.iter().map(|&value| read(&values, value)).collect::<Vec<_>>();
            match data.op {
                Op::Jump => next = data.blocks[0],
                Op::Branch => next = data.blocks[usize::from(operands()[0]?.is_zero())],
                Op::Phi => _ = values.insert(inst.into(), read(&before, data.incoming_from(from)?)),
                _ => {
                    _ = values
                        .insert(inst.into(), execute(&data.op, data.flags, data.ty.int_bits()?, &operands()))
                }
            }
        }
        if block == header {
            iterations.push(values.clone());
        }
        (from, block) = (block, next);
    }
    let left_from = (block == exit).then_some(if from == latch { "latch" } else { "loop" });
    (from != start && from != entry).then_some(Run { iterations, left_from })
}

/// The value of an expression's expansion, which is poison only if a leaf is, and lies in its range.
fn evaluate(evolution: &mut Evolution<'_>, values: &Values, e: Expr) -> Option<Int> {
    let result = match evolution.exprs.node(e) {
        Node::Int(int) => int,
        Node::Value(value) => values[&value]?,
        Node::Op(op, ty, operands) => {
            let operands: Option<Vec<_>> =
                operands.iter().map(|&e| evaluate(evolution, values, e).map(Some)).collect();
            execute(&op, Flags::empty(), ty.int_bits().unwrap(), &operands?)
                .expect("an expansion made poison")
        }
    };
    let (unsigned, signed) = (evolution.exprs.unsigned_range(e), evolution.exprs.signed_range(e));
    assert!(
        (unsigned.0..=unsigned.1).contains(&result.unsigned())
            && (signed.0..=signed.1).contains(&result.signed())
    );
    Some(result)
}

fn hold(evolution: &mut Evolution<'_>, values: &Values, needs: &[NoWrap], backedges: usize) -> bool {
    let backedges = evolution.exprs.int(Int::new(16, backedges as i128));
    needs.iter().all(|&need| {
        let holds = evolution.holds(need, backedges);
        evaluate(evolution, values, holds).is_some_and(|holds| !holds.is_zero())
    })
}

/// Checks every claim about one run, and returns how many counts it confirmed.
fn check(subject: &Subject, evolution: &mut Evolution<'_>, run: &Run) -> usize {
    let (values, last) = (&run.iterations[0], run.iterations.len() - 1);
    for value in subject.function.insts(subject.block("loop")).map(Value::Inst) {
        let Some(affine) = evolution.affine(value) else { continue };
        let [Some(start), Some(step)] = [affine.start, affine.step].map(|e| evaluate(evolution, values, e))
        else {
            continue;
        };
        let end = (0..=last).rev().step_by(7).find(|&k| hold(evolution, values, &affine.needs, k));
        for (k, actual) in
            run.iterations.iter().map(|values| values[&value]).enumerate().take(end.map_or(0, |end| end + 1))
        {
            let expected = Int::new(start.bits(), start.signed() + k as i128 * step.signed());
            assert!(
                actual.is_none_or(|actual| actual == expected),
                "%{} in iteration {k}",
                subject.name(value)
            );
        }
    }
    let confirms = |exiting: &str| {
        // An endless run may be undefined later on, and its last iteration is cut short.
        let left_from = run.left_from?;
        let exit = evolution.exit_count(subject.block(exiting))?;
        exit.requires
            .iter()
            .try_for_each(|&e| evaluate(evolution, values, e).filter(|met| !met.is_zero()).map(drop))?;
        let count = usize::try_from(evaluate(evolution, values, exit.count)?.unsigned()).ok()?;
        hold(evolution, values, &exit.needs, count.min(last)).then_some(())?;
        let least = last + usize::from(exiting == "loop" && left_from == "latch");
        assert!(
            if exiting == left_from { count == last } else { count >= least },
            "{exiting}: {count}, not {last}"
        );
        Some(())
    };
    ["loop", "latch"].into_iter().filter_map(confirms).count()
}

/// Writes a function from a list of random choices.
struct Writer {
    choices: std::vec::IntoIter<u16>,
    values: Vec<(String, u32)>,
    text: String,
}

impl Writer {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[usize::from(self.choices.next().unwrap_or(0)) % options.len()].clone()
    }

    fn flags(&mut self) -> &'static str {
        self.pick(&["", "", "nsw", "nuw", "nuw nsw"])
    }

    fn operand(&mut self, bits: u32) -> String {
        let names = self.values.iter().filter(|value| value.1 == bits).map(|value| value.0.clone());
        let constant = self.choices.next().map_or(1, |choice| choice as i8);
        let small = [1, -1, 2, 0, 3, -4, constant].map(|number| number.to_string());
        self.pick(&names.chain(small).collect::<Vec<_>>())
    }

    fn recent(&mut self) -> (String, u32) {
        let recent: Vec<_> = self.values.iter().rev().take(5).cloned().collect();
        self.pick(&recent)
    }

    fn define(&mut self, bits: u32, text: String) -> String {
        let name = format!("%v{}", self.values.len());
        self.text += &format!("  {name} = {text}\n");
        self.values.push((name.clone(), bits));
        name
    }

    fn instruction(&mut self) {
        let ((a, bits), flags) = (self.recent(), self.flags());
        let (b, to) = (self.operand(bits), self.pick(&[8, 16, 32, 64]));
        let extension = self.pick(&["sext", "zext", "zext nneg"]);
        let op = self.pick(&["add", "add", "sub", "mul", "shl"]);
        let other = ["or disjoint", "or", "and", "xor"];
        let by_constant =
            [("lshr", 1), ("ashr", 1), ("udiv", 3), ("sdiv exact", 2), ("and", 127), ("and", -2)];
        let by_width = [("shl", bits - 8), ("ashr", bits - 8), ("and", 255 >> u32::from(bits == 8))];
        let (text, bits) = match self.pick(&[0, 0, 0, 1, 1, 1, 2, 3, 4, 5]) {
            1 if to > bits => (format!("{extension} i{bits} {a} to i{to}"), to),
            1 if to < bits => (format!("trunc {flags} i{bits} {a} to i{to}"), to),
            2 => (format!("{} i{bits} {a}, {b}", self.pick(&other)), bits),
            3 => {
                let (op, constant) = self.pick(&by_constant);
                (format!("{op} i{bits} {a}, {constant}"), bits)
            }
            4 => {
                let (op, constant) = self.pick(&by_width);
                (format!("{op} i{bits} {a}, {constant}"), bits)
            }
            5 => (
                format!(
                    "call i{bits} @llvm.{}.i{bits}(i{bits} {a}, i{bits} {b})",
                    self.pick(&["smax", "umin"])
                ),
                bits,
            ),
            _ => (format!("{op} {flags} i{bits} {a}, {b}"), bits),
        };
        self.define(bits, text);
    }

    fn test(&mut self, name: &str) {
        let (a, bits) = self.recent();
        let (b, predicate, flag) =
            (self.operand(bits), self.pick(IntPredicate::ALL), self.pick(&["", "", "", "samesign"]));
        self.text += &format!("  {name} = icmp {flag} {predicate} i{bits} {a}, {b}\n");
    }

    fn instructions(&mut self) {
        (0..self.pick(&[0, 0, 1, 2, 3, 6])).for_each(|_| self.instruction());
    }

    fn function(mut self) -> String {
        self.text += "define void @f(i8 %a, i8 %b, i8 %c) {\nstart:\n";
        self.instructions();
        self.test("%go");
        let go = self.pick(&["true", "%go"]);
        self.text += &format!("  br i1 {go}, label %entry, label %exit\nentry:\n  br label %loop\nloop:\n");
        let bits = self.pick(&[8, 8, 8, 16]);
        let counters = ["i", "j"].map(|name| (name, self.operand(bits), self.operand(bits)));
        for (name, start, _) in &counters {
            self.define(bits, format!("phi i{bits} [ {start}, %entry ], [ %{name}, %latch ]"));
        }
        let phis = self.values[self.values.len() - 2..].to_vec();
        for ((name, _, step), (mut value, _)) in counters.into_iter().zip(phis) {
            if self.pick(&[false, false, false, true]) {
                self.instructions();
                value = self.values.iter().rfind(|value| value.1 == bits).unwrap().0.clone();
            }
            let (op, flags) = (self.pick(&["add", "add", "sub"]), self.flags());
            self.text += &format!("  %{name} = {op} {flags} i{bits} {value}, {step}\n");
            self.values.push((format!("%{name}"), bits));
        }
        self.instructions();
        self.test("%one");
        self.test("%two");
        self.text += "  %both = select i1 %one, i1 %two, i1 false\n  %any = or i1 %one, %two\n";
        let early = self.pick(&["label %latch", "label %latch", "i1 %two, label %exit, label %latch"]);
        let (test, targets) = (
            self.pick(&["%one", "%one", "%both", "%any"]),
            self.pick(&["%loop, label %exit", "%exit, label %loop"]),
        );
        self.text + &format!("  br {early}\nlatch:\n  br i1 {test}, label {targets}\nexit:\n  ret void\n}}\n")
    }
}

#[test]
fn claims_agree_with_brute_force() {
    let program = prop::collection::vec(any::<u16>(), 300).prop_map(|choices| {
        let values = ["%a", "%b", "%c"].map(|name| (name.to_string(), 8)).into();
        Writer { choices: choices.into_iter(), values, text: String::new() }.function()
    });
    let byte = prop_oneof![any::<i8>(), -4i8..9, 124i8..=127, -128i8..-124];
    let confirmed = Cell::new(0);
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let outcome =
        TestRunner::new(config).run(&(program, prop::collection::vec(byte, 12)), |(text, arguments)| {
            let subject = Subject::new(&text);
            let mut evolution = subject.evolution();
            for run in arguments.chunks(3).filter_map(|arguments| simulate(&subject, arguments)) {
                confirmed.set(confirmed.get() + check(&subject, &mut evolution, &run));
            }
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{}", failure.to_string().replace("\\n", "\n")));
    println!("{} counts confirmed", confirmed.get());
    assert!(confirmed.get() > 0);
}

/// Random loops seldom end near the ends of the numbers, where counts go wrong.
#[test]
fn counters_near_the_ends() {
    const NEAR_ENDS: [i8; 8] = [0, 2, 124, 126, 127, -128, -126, -1];
    let steps = [("1", 0), ("-1", 0), ("3", 0), ("-4", 0), ("%c", 0), ("2", -1)];
    let variants =
        [("", "%next", "true"), ("nsw", "%next", "%go"), ("nuw", "%i", "true"), ("", "%next", "%go")];
    let mut confirmed = 0;
    for (predicate, (step, limit_step), (flags, tested, go)) in iproduct!(IntPredicate::ALL, steps, variants)
    {
        let subject = Subject::new(&format!(
            "define void @f(i8 %a, i8 %b, i8 %c) {{
            start:
              %go = icmp {predicate} i8 %a, %b
              br i1 {go}, label %entry, label %exit
            entry: br label %loop
            loop:
              %i = phi i8 [ %a, %entry ], [ %next, %latch ]
              %limit = phi i8 [ %b, %entry ], [ %moved, %latch ]
              %next = add {flags} i8 %i, {step}
              %moved = add i8 %limit, {limit_step}
              %more = icmp {predicate} i8 {tested}, %limit
              br label %latch
            latch: br i1 %more, label %loop, label %exit
            exit: ret void
            }}"
        ));
        let mut evolution = subject.evolution();
        for (limit, (before, step)) in iproduct!(NEAR_ENDS, [(0, 5), (7, 5), (-6, -5)]) {
            let run = simulate(&subject, &[limit.wrapping_sub(before), limit, step]);
            confirmed += run.map_or(0, |run| check(&subject, &mut evolution, &run));
        }
    }
    assert!(confirmed > 1000, "{confirmed}");
}
