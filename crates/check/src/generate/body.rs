//! What the families of code share: the values on offer, the header phis and the results.
//!
//! Families compose through the pool. One offers its result there, and the next prefers a value that nothing
//! uses yet. Every value in the pool dominates the current position and is exact: a result that reassociation
//! may round differently never enters it, so it reaches no compare, branch or conversion.

use super::features::{ALWAYS, Features as F};
use super::genome::Dice;
use super::level::Level;
use super::matrix::Matrix;
use super::value::{I8, I16, I32, I64, Name, Ty, Value};
use super::writer::{ENTRY, Label, Writer};

/// One of several alternatives: its weight, the switches it needs, and itself.
pub(super) type Choice<T> = (usize, F, T);

/// A family of code, which adds itself to the body.
pub(super) type Family = fn(&mut Body);

#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub(super) value: Value,
    pub(super) is_used: bool,
}

/// A header phi whose text waits for the latch.
pub(super) struct Carried {
    pub(super) phi: Value,
    pub(super) start: Value,
    pub(super) next: Next,
}

/// What a header phi receives on the backedge.
pub(super) enum Next {
    Value(Value),
    /// Itself plus this step, added in the latch.
    Step(Value),
    /// A previous value, which these dice choose once the rest of the body exists.
    Later(Box<Dice>),
}

/// A value used after the loop, and what stands for it at an exit that comes before its definition.
pub(super) struct LiveOut {
    pub(super) value: Value,
    pub(super) earlier: Value,
}

pub(super) struct Exit {
    pub(super) from: Label,
    pub(super) to: Label,
    /// How many live-outs are defined by then, or `None` on the edge that skips the loop.
    pub(super) defined: Option<usize>,
}

pub(super) struct Body {
    pub(super) w: Writer,
    pub(super) dice: Dice,
    pub(super) features: F,
    pub(super) pool: Vec<Offer>,
    /// The position in the pool of the latest operand, which the next avoids so that `x - x` stays rare.
    latest: Option<usize>,
    /// The arrays that any statement may use again, with their element type and whether one writes them.
    pub(super) arrays: Vec<(Value, Ty, bool)>,
    pub(super) may_alias: bool,
    /// The parameter `%n`.
    pub(super) n: Value,
    pub(super) header: Label,
    /// The loop's counter, until [`Body::index`] has widened it.
    pub(super) counter: Value,
    /// The trip count that the counter was made for, if it is a constant.
    pub(super) trips: Option<i64>,
    /// How far the index moves in one iteration.
    pub(super) step: i64,
    pub(super) carried: Vec<Carried>,
    pub(super) live_outs: Vec<LiveOut>,
    pub(super) exits: Vec<Exit>,
    /// The block that all exits lead to, unless each has its own.
    pub(super) shared_exit: Option<Label>,
    /// In a nest, the loops around the current position, outermost first.
    pub(super) levels: Vec<Level>,
    /// The arrays that have an element for each iteration of a nest.
    pub(super) matrices: Vec<Matrix>,
}

impl Body {
    /// An empty function. `%n` is not a parameter until its type is settled.
    pub(super) fn new(dice: Dice, features: F) -> Body {
        let mut body = Body {
            w: Writer::new(),
            dice,
            features,
            pool: Vec::new(),
            latest: None,
            arrays: Vec::new(),
            may_alias: false,
            n: Value::new(Name::Word("%n"), I64),
            header: ENTRY,
            counter: I64.constant(0),
            trips: None,
            step: 1,
            carried: Vec::new(),
            live_outs: Vec::new(),
            exits: Vec::new(),
            shared_exit: None,
            levels: Vec::new(),
            matrices: Vec::new(),
        };
        body.may_alias = body.may(F::ALIASING, 25);
        body
    }

    /// Whether to use `feature` here, which happens `percent` times in a hundred if it is on.
    pub(super) fn may(&mut self, feature: F, percent: usize) -> bool {
        self.dice.chance(percent) && self.features.contains(feature)
    }

    /// One of the choices whose switches are on. The first is the plainest, and is taken when none is open.
    pub(super) fn choose<T: Copy>(&mut self, choices: &[Choice<T>]) -> T {
        let mut open = choices.iter().filter(|choice| self.features.contains(choice.1));
        let (roll, mut passed) = (self.dice.below(open.clone().map(|choice| choice.0).sum()), 0);
        let chosen = open.find(|choice| {
            passed += choice.0;
            roll < passed
        });
        chosen.unwrap_or(&choices[0]).2
    }

    /// Adds one of the families.
    pub(super) fn add(&mut self, families: &[Choice<Family>]) {
        self.choose(families)(self);
    }

    fn newest_type(&mut self) -> Option<Ty> {
        let newest = self.pool.last().map(|offer| offer.value.ty).filter(|ty| ty.bits() > 1);
        newest.filter(|_| !self.dice.chance(30))
    }

    /// An integer type of at least five bits, most often the one last computed with.
    pub(super) fn int_type(&mut self) -> Ty {
        self.newest_type().filter(|ty| !ty.is_float()).unwrap_or_else(|| {
            let odd = Ty::Int(self.dice.pick(&[24, 5, 12, 33]));
            let mixed = F::MIXED_WIDTHS;
            self.choose(&[
                (16, ALWAYS, I32),
                (5, mixed, I64),
                (4, mixed, I16),
                (4, mixed, I8),
                (1, mixed, odd),
            ])
        })
    }

    pub(super) fn float_type(&mut self) -> Ty {
        self.newest_type().filter(|ty| ty.is_float()).unwrap_or_else(|| {
            let short = F::SHORT_FLOATS;
            self.choose(&[
                (10, ALWAYS, Ty::F32),
                (5, ALWAYS, Ty::F64),
                (1, short, Ty::F16),
                (1, short, Ty::BF16),
            ])
        })
    }

    pub(super) fn data_type(&mut self) -> Ty {
        match self.newest_type() {
            Some(ty) => ty,
            None if self.may(F::FLOATS, 22) => self.float_type(),
            None => self.int_type(),
        }
    }

    /// The type of an array's elements.
    pub(super) fn element_type(&mut self) -> Ty {
        self.data_type().in_memory()
    }

    /// Offers `value` to later code. If none takes it, it is stored or used after the loop.
    pub(super) fn offer(&mut self, value: Value) {
        self.pool.push(Offer { value, is_used: false });
    }

    /// Offers a value that already has a user.
    pub(super) fn share(&mut self, value: Value) -> Value {
        self.latest = Some(self.pool.len());
        self.pool.push(Offer { value, is_used: true });
        value
    }

    /// A value from the pool with a rank below `rank`, unless the dice ask for a new one.
    pub(super) fn take(&mut self, ty: Ty, rank: u32) -> Option<Value> {
        let allowed = |offer: &Offer| offer.value.rank < rank;
        let unused = self.pool.iter().rposition(|offer| allowed(offer) && !offer.is_used);
        let roll = self.dice.below(10);
        let position = match (roll, unused) {
            (0..=7, Some(position)) => position,
            (0..=4, None) => {
                let avoided = self.latest.filter(|_| roll > 0);
                let fits = |&at: &usize| {
                    allowed(&self.pool[at]) && self.pool[at].value.ty == ty && Some(at) != avoided
                };
                let mut fitting = (0..self.pool.len()).rev().filter(fits);
                fitting.nth(self.dice.below(fitting.clone().count()))?
            }
            _ => return None,
        };
        self.pool[position].is_used = true;
        self.latest = Some(position);
        Some(self.convert(self.pool[position].value, ty))
    }

    /// A varying value: one from the pool, or a new load.
    pub(super) fn operand(&mut self, ty: Ty) -> Value {
        self.take(ty, u32::MAX).unwrap_or_else(|| {
            let loaded = self.load(ty);
            self.share(loaded)
        })
    }

    pub(super) fn any_operand(&mut self) -> Value {
        let ty = self.data_type();
        self.operand(ty)
    }

    /// A constant, an argument or a varying value.
    pub(super) fn second(&mut self, ty: Ty) -> Value {
        if self.dice.chance(50) { self.operand(ty) } else { self.invariant(ty) }
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Value {
        if ty.is_float() {
            return ty.float(self.dice.pick(&[1.0, 2.0, 0.5, -1.0, 0.0, -0.0, 3.0, -2.5]));
        }
        let highest = i64::MAX >> (64 - ty.bits());
        ty.constant(self.dice.pick(&[1, 2, 3, 0, -1, 5, 7, 13, -8, 100, 255, highest, !highest]))
    }

    pub(super) fn argument(&mut self, ty: Ty) -> Value {
        let argument = self.w.name("%x", ty.in_memory());
        self.w.param(argument, "");
        self.w.within(ENTRY, |w| w.resize("zext", argument, ty))
    }

    /// A new argument, reduced in the entry block by `op` with `constant`.
    pub(super) fn small_argument(&mut self, ty: Ty, op: &str, constant: i64) -> Value {
        let argument = self.argument(ty);
        self.w.within(ENTRY, |w| w.op_by(op, argument, constant))
    }

    pub(super) fn invariant(&mut self, ty: Ty) -> Value {
        match self.dice.below(40) {
            0..24 => self.constant(ty),
            // Poison for about half of all arguments, which matters only if the loop comes to use it.
            39 if !ty.is_float() && self.features.contains(F::POISON_FLAGS) => {
                self.small_argument(ty, "add nsw", i64::MAX >> (64 - ty.bits()))
            }
            _ => self.argument(ty),
        }
    }

    /// `%n` as an `i64`.
    pub(super) fn length(&mut self) -> Value {
        self.w.within(ENTRY, |w| w.resize("zext", self.n, I64))
    }

    /// The `i64` that indexes consecutive accesses.
    pub(super) fn index(&mut self) -> Value {
        self.counter = match self.counter.ty {
            Ty::Ptr => self.induction(I64.constant(0), I64.constant(self.step)),
            _ => {
                self.w.within(self.header, |w| w.resize(self.dice.pick(&["sext", "zext"]), self.counter, I64))
            }
        };
        self.counter
    }

    /// A header phi, which keeps its value until [`Body::close`] gives it a next one.
    pub(super) fn carry(&mut self, stem: &'static str, start: Value) -> Value {
        let phi = self.w.name(stem, start.ty);
        self.carried.push(Carried { phi, start, next: Next::Value(phi) });
        phi
    }

    /// A constant, an argument, or in an inner loop a value of the loop around it.
    pub(super) fn start_value(&mut self, ty: Ty) -> Value {
        let inherited =
            if self.is_in_inner_loop() && self.dice.chance(50) { self.inherited(ty) } else { None };
        inherited.unwrap_or_else(|| self.invariant(ty))
    }

    /// A header phi that starts at any [`Body::start_value`].
    pub(super) fn carry_any(&mut self, stem: &'static str, ty: Ty) -> Value {
        let start = self.start_value(ty);
        self.carry(stem, start)
    }

    pub(super) fn close(&mut self, phi: Value, next: Next) {
        if let Some(carried) = self.carried.iter_mut().find(|carried| carried.phi.name == phi.name) {
            carried.next = next;
        }
    }

    /// Closes `phi` with `next`, and uses that after the loop.
    pub(super) fn close_as_result(&mut self, phi: Value, next: Value) {
        self.close(phi, Next::Value(next));
        self.live_outs.push(LiveOut { value: next, earlier: phi });
    }

    /// Closes `phi` with `next`, and offers the running value before or after this iteration.
    pub(super) fn close_as_running(&mut self, phi: Value, next: Value) {
        if self.dice.chance(30) {
            self.close_as_result(phi, next);
        } else {
            self.close(phi, Next::Value(next));
        }
        let running = self.dice.pick(&[next, next, phi.after(next)]);
        // Float flags are in force only while an inexact value is being computed.
        if self.w.math.is_empty() { self.offer(running) } else { self.store_apart(running) }
    }

    /// A phi that advances by `step`, in bytes for a pointer.
    pub(super) fn induction(&mut self, start: Value, step: Value) -> Value {
        let phi = self.carry("%j", start);
        self.close(phi, Next::Step(step));
        phi
    }

    /// Uses a header phi after the loop.
    pub(super) fn keep_phi(&mut self, phi: Value) {
        self.live_outs.push(LiveOut { value: phi, earlier: phi });
    }

    /// Uses any value after the loop.
    pub(super) fn keep(&mut self, value: Value) {
        self.live_outs.push(LiveOut { value, earlier: value.ty.constant(-1) });
    }

    /// Runs `write`, and withdraws what it offered, for code that does not dominate what follows.
    pub(super) fn scoped<T>(&mut self, write: impl FnOnce(&mut Body) -> T) -> T {
        let outer = self.pool.len();
        let result = write(self);
        self.store_unused(outer);
        self.pool.truncate(outer);
        result
    }

    /// Stores what nothing uses, from position `first` of the pool on.
    pub(super) fn store_unused(&mut self, first: usize) {
        while let Some(offer) = self.pool[first..].iter_mut().find(|offer| !offer.is_used) {
            offer.is_used = true;
            let value = offer.value;
            self.store(value);
        }
    }

    /// Returns the first of `results`, and stores the others through `out`.
    pub(super) fn deliver(&mut self, results: &[Value], out: &mut Option<Value>) {
        for (slot, &result) in (0..).zip(results.iter().skip(1)) {
            let base = *out.get_or_insert_with(|| self.private_array());
            let address = self.w.offset(base, 8 * slot);
            let stored = self.w.resize("zext", result, result.ty.in_memory());
            self.w.store(stored, address);
        }
        self.w.ret(results.first().copied());
    }
}
