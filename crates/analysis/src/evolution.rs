//! How integers and pointers change from one iteration of a loop to the next.
//!
//! A value is *affine* if, in every iteration `k` that computes it and in which it is not poison, it equals
//! `base + start + k * step`, wrapping. The flags of an instruction therefore speak for its own value and the
//! values made from it, and for nothing else: not for iteration 0, and not for its operands. `start` and `step`
//! can be computed before the loop whatever guards the value.

mod guards;
mod induction;
mod lift;
mod line;
mod no_wrap;
mod transfer;

use lanefold_ir::{Block, Constant, Function, Global, Inst, Int, Module, Op, Scalar, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::expr::Range;
use crate::{Expr, Exprs, FunctionInfo, Loop};
pub use guards::conjuncts;
pub use line::Affine;
use line::Form;
pub use no_wrap::NoWrap;

/// How many instructions deep to look into a value from outside the loop.
const MAX_OUTSIDE_DEPTH: u32 = 12;

type Forms = FxHashMap<Value, Option<Form>>;

/// How to read the phis and selects of the loop.
#[derive(Clone, Copy)]
enum View<'c> {
    /// As they are.
    Plain,
    /// Each header phi as an unknown constant, which shows what one iteration does to it.
    OneIteration,
    /// Some as one of their operands.
    Chosen(&'c [(Inst, Value)]),
}

/// The affine values and the trip counts of one loop, which must have a preheader and one latch.
#[derive(Debug)]
pub struct Evolution<'a> {
    /// The arena of every expression that the analysis gives or takes.
    pub exprs: Exprs,
    module: &'a Module,
    pub(crate) function: &'a Function,
    pub(crate) info: &'a FunctionInfo,
    pub(crate) id: Loop,
    invariant: FxHashSet<Inst>,
    assumed: Vec<(Value, Int)>,
    /// The backedge is taken no more often than any of these.
    bounds: Vec<Expr>,
    /// The constant that serves as the base for each global, and its own offset.
    globals: FxHashMap<Global, (Value, i64)>,
    outside: Forms,
    plain: Forms,
    one_iteration: Forms,
}

impl<'a> Evolution<'a> {
    /// Analyses a loop. The instructions in `invariant` count as values from outside, and the caller hoists
    /// them. The values in `assumed` count as constants, and the caller checks that they are.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        id: Loop,
        invariant: FxHashSet<Inst>,
        assumed: Vec<(Value, Int)>,
    ) -> Evolution<'a> {
        let (bounds, globals) = Default::default();
        let [outside, plain, one_iteration] = Default::default();
        let mut evolution = Evolution {
            exprs: Exprs::default(),
            module,
            function,
            info,
            id,
            invariant,
            assumed,
            bounds,
            globals,
            outside,
            plain,
            one_iteration,
        };
        evolution.learn_from_guards();
        evolution.bounds = evolution.certain_counts();
        // With the bounds, some values need fewer assumptions than they did without.
        evolution.plain.clear();
        evolution
    }

    /// The formula for an integer or pointer, if it is affine.
    pub fn affine(&mut self, value: Value) -> Option<Affine> {
        self.form(value, View::Plain).map(|form| form.wrapping)
    }

    /// The formula for a value if each select or phi in `choices` were the operand given with it.
    pub fn affine_with(&mut self, value: Value, choices: &[(Inst, Value)]) -> Option<Affine> {
        self.form(value, View::Chosen(choices)).map(|form| form.wrapping)
    }

    /// The one invariant value that `step` is a constant multiple of, if it is worth assuming to be 1.
    pub fn symbolic_stride(&self, step: Expr) -> Option<Value> {
        let casts = |&e: &Expr| self.exprs.as_cast(e).map(|(from, _)| from);
        let stride = std::iter::successors(self.exprs.sole_term(step), casts).last()?;
        let value = self.exprs.as_leaf(stride).filter(|&value| self.function.type_of(value).is_int())?;
        // A loop that runs as often as its stride is long would be left with one iteration.
        let decides_count = self.bounds.iter().any(|&bound| self.exprs.leaves(bound) == [value]);
        (self.exprs.range(stride).contains(1) && !decides_count).then_some(value)
    }

    /// The loop's one latch.
    pub(crate) fn latch(&self) -> Option<Block> {
        if let [latch] = self.info.loops.latches(self.id) { Some(*latch) } else { None }
    }

    /// The values that a header phi starts with and takes from the backedge.
    pub(crate) fn header_phi(&self, inst: Inst) -> Option<(Value, Value)> {
        let data = &self.function[inst];
        let loops = &self.info.loops;
        if !matches!(data.op, Op::Phi) || self.function.block_of(inst) != Some(loops.header(self.id)) {
            return None;
        }
        let latch = self.latch()?;
        let mut starts = data.incoming().filter(|&(from, _)| from != latch).map(|(_, value)| value);
        let start = starts.next()?;
        starts.all(|other| other == start).then_some((start, data.incoming_from(latch)?))
    }

    /// The instruction that computes a value anew in each iteration.
    fn varying(&self, value: Value) -> Option<Inst> {
        let inst = value.inst().filter(|inst| !self.invariant.contains(inst))?;
        let is_assumed = self.assumed.iter().any(|&(assumed, _)| assumed == value);
        (self.info.loops.contains(self.id, self.function.block_of(inst)?) && !is_assumed).then_some(inst)
    }

    /// The width of an integer, or of a pointer's offsets.
    fn bits_of(&self, ty: Type) -> Option<u32> {
        match ty {
            Type::Scalar(Scalar::Int(bits)) => Some(bits),
            Type::PTR => Some(self.module.pointer_bits()),
            _ => None,
        }
    }

    fn form(&mut self, value: Value, view: View<'_>) -> Option<Form> {
        if let Some(known) = self.memo(view).and_then(|forms| forms.get(&value)) {
            return known.clone();
        }
        let mut forms = self.memo(view).map(std::mem::take).unwrap_or_default();
        self.walk(value, view, &mut forms);
        let form = forms.get(&value).cloned().flatten();
        if let Some(memo) = self.memo(view) {
            *memo = forms;
        }
        form
    }

    fn memo(&mut self, view: View<'_>) -> Option<&mut Forms> {
        match view {
            View::Plain => Some(&mut self.plain),
            View::OneIteration => Some(&mut self.one_iteration),
            View::Chosen(_) => None,
        }
    }

    /// Fills `forms` for `root` and what it is made from, operands first. A value counts as not affine while it
    /// waits for its operands, which ends every cycle.
    fn walk(&mut self, root: Value, view: View<'_>, forms: &mut Forms) {
        let mut pending = vec![(root, None::<SmallVec<[Value; 3]>>)];
        while let Some((value, inputs)) = pending.pop() {
            let form = match (self.varying(value), inputs) {
                (_, None) if forms.contains_key(&value) => continue,
                (None, _) => self.outside(value, 0),
                (Some(inst), None) => self.known_at_once(inst, view).or_else(|| {
                    let inputs = self.inputs(inst, view)?;
                    pending.push((value, Some(inputs.clone())));
                    pending.extend(inputs.into_iter().map(|input| (input, None)));
                    None
                }),
                (Some(inst), Some(inputs)) => {
                    let known: SmallVec<[_; 3]> =
                        inputs.iter().map(|input| forms.get(input)?.as_ref()).collect();
                    self.combine(inst, view, &known).filter(|form| !self.is_large(form))
                }
            };
            forms.insert(value, form);
        }
    }

    /// The form of a header phi that does not wait for its backedge value.
    fn known_at_once(&mut self, inst: Inst, view: View<'_>) -> Option<Form> {
        let (start, next) = self.header_phi(inst).filter(|_| chosen(inst, view).is_none())?;
        match view {
            View::Plain => self.induction(inst, start, next),
            View::OneIteration => self.leaf(inst.into()),
            View::Chosen(_) => self.form(inst.into(), View::Plain),
        }
    }

    fn inputs(&self, inst: Inst, view: View<'_>) -> Option<SmallVec<[Value; 3]>> {
        let data = &self.function[inst];
        self.bits_of(data.ty)?;
        if let Some(operand) = chosen(inst, view) {
            return Some([operand][..].into());
        }
        let is_phi = matches!(data.op, Op::Phi);
        if is_phi && self.function.block_of(inst) == Some(self.info.loops.header(self.id)) {
            let (start, next) = self.header_phi(inst).filter(|_| matches!(view, View::Plain))?;
            return Some([start, next][..].into());
        }
        (is_phi || transfer::understands(&data.op)).then(|| data.operands.clone())
    }

    fn combine(&mut self, inst: Inst, view: View<'_>, inputs: &[Option<&Form>]) -> Option<Form> {
        match inputs {
            [start, next] if self.header_phi(inst).is_some() => self.trailing((*start)?, (*next)?),
            [operand] if chosen(inst, view).is_some() => operand.cloned(),
            _ => self.transfer(&self.function[inst], inputs),
        }
    }

    /// The form of a value that is the same in every iteration.
    fn outside(&mut self, value: Value, depth: u32) -> Option<Form> {
        if let Some(form) = self.outside.get(&value) {
            return form.clone();
        }
        let assumed = self.assumed.iter().find(|&&(assumed, _)| assumed == value).map(|&(_, int)| int);
        let form = match (assumed.or(self.function.as_int(value)), self.function.as_constant(value)) {
            (Some(int), _) => {
                let start = self.exprs.int(int);
                Some(self.fixed(None, start).into())
            }
            (_, Some(Constant::Poison(_) | Constant::Undef(_))) => None,
            (_, Some(&Constant::Address(global, offset))) => {
                let (base, own) = *self.globals.entry(global).or_insert((value, offset));
                let start =
                    self.exprs.number(self.module.pointer_bits(), i128::from(offset) - i128::from(own));
                Some(self.fixed(Some(base), start).into())
            }
            _ => self.look_through(value, depth),
        };
        self.outside.insert(value, form.clone());
        form
    }

    /// An invariant value in terms of its operands where that is linear, and otherwise as a leaf with a range.
    fn look_through(&mut self, value: Value, depth: u32) -> Option<Form> {
        self.bits_of(self.function.type_of(value))?;
        let data = self
            .function
            .def(value)
            .filter(|data| depth < MAX_OUTSIDE_DEPTH && transfer::understands(&data.op));
        let form = data.and_then(|data| {
            let forms: SmallVec<[_; 3]> =
                data.operands.iter().map(|&operand| self.outside(operand, depth + 1)).collect();
            let operands: SmallVec<[_; 3]> = forms.iter().map(Option::as_ref).collect();
            self.transfer(data, &operands).filter(|form| !self.is_large(form))
        });
        let range = match form {
            Some(form) if data.is_some_and(transfer::is_linear) => return Some(form),
            Some(form) => Some(self.exprs.range(form.wrapping.start)),
            None => self.declared_range(value).map(|(first, end)| Range::until(first, end)),
        };
        let leaf = self.leaf(value)?;
        if let (Some(range), None) = (range, leaf.wrapping.base) {
            self.exprs.restrict(leaf.wrapping.start, range);
        }
        self.leaf(value)
    }

    fn declared_range(&self, value: Value) -> Option<(Int, Int)> {
        let range = match value {
            Value::Arg(arg) => self.function[arg].range,
            // A hoisted load may lose its metadata.
            Value::Inst(inst) if !self.invariant.contains(&inst) => {
                self.function[inst].meta.range(self.module)
            }
            _ => None,
        };
        range.filter(|(first, end)| first.ty() == end.ty() && first.ty() == self.function.type_of(value))
    }

    /// A value as an unknown constant.
    fn leaf(&mut self, value: Value) -> Option<Form> {
        let ty = self.function.type_of(value);
        let bits = self.bits_of(ty)?;
        let start = if ty.is_ptr() { self.exprs.number(bits, 0) } else { self.exprs.value(value, ty) };
        Some(self.fixed(ty.is_ptr().then_some(value), start).into())
    }
}

fn chosen(inst: Inst, view: View<'_>) -> Option<Value> {
    let View::Chosen(choices) = view else { return None };
    choices.iter().find(|&&(choice, _)| choice == inst).map(|&(_, operand)| operand)
}
