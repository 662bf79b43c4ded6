//! The loops inside the one that is analysed, and formulas with a step for each.
//!
//! Each inner loop has an [`Evolution`] of its own. A value that is affine there starts, each time that the loop is
//! entered, from one that may be affine in the loop around it, and so on outwards:
//!
//! ```text
//! a[i * n + j]    =>    in j: (a + 4 * i * n) + 4 * j    =>    in i: a + (4 * n) * i + 4 * j
//! ```

use cranelift_entity::{PrimaryMap, entity_impl};
use lanefold_ir::{Block, Function, Module, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::iterations::is_false;
use crate::scope::Scope;
use crate::{Affine, Claim, Evolution, Expr, FunctionInfo, Iterations, Loop};

/// The iterations of an inner loop that is not known to be shorter. Rows and windows are often short.
const LIKELY_TRIP_COUNT: u32 = 32;

/// A loop inside the analysed one. Each comes after the loop around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InnerLoopId(u32);
entity_impl!(InnerLoopId, "inner");

/// What one iteration of each inner loop around a value adds to it, outermost first.
pub(crate) type InnerSteps = SmallVec<[(InnerLoopId, Expr); 2]>;

/// A value that is affine at every level.
pub(crate) struct Formula {
    /// Its value when every inner loop is in its first iteration.
    pub(crate) line: Affine,
    pub(crate) steps: InnerSteps,
    /// The `i1` conditions that it rests on, besides the line's own.
    pub(crate) conditions: Vec<Expr>,
}

struct Level<'a> {
    evolution: Evolution<'a>,
    parent: Option<InnerLoopId>,
    /// Its backedges and the conditions that they rest on, in its own arena.
    count: Option<(Expr, Vec<Expr>)>,
}

pub(crate) struct Levels<'a> {
    scope: Scope<'a>,
    levels: PrimaryMap<InnerLoopId, Level<'a>>,
    ids: FxHashMap<Loop, InnerLoopId>,
}

impl<'a> Levels<'a> {
    pub(crate) fn new(scope: Scope<'a>) -> Levels<'a> {
        let Scope { module, function, info, .. } = scope;
        let mut found = Levels { scope, levels: PrimaryMap::new(), ids: FxHashMap::default() };
        for id in scope.inner_loops() {
            let mut evolution = Evolution::new(module, function, info, id, Default::default(), Vec::new());
            let count = evolution.whole_count();
            let parent = info.loops.parent(id).and_then(|parent| found.ids.get(&parent)).copied();
            found.ids.insert(id, found.levels.push(Level { evolution, parent, count }));
        }
        found
    }

    /// The innermost of the inner loops that holds a block.
    pub(crate) fn of(&self, block: Block) -> Option<InnerLoopId> {
        self.ids.get(&self.scope.info.loops.innermost(block)?).copied()
    }

    pub(crate) fn likely_trip_count(&mut self, id: InnerLoopId) -> u32 {
        self.levels[id].evolution.likely_trip_count()
    }

    /// The header of an inner loop that may run for ever in a program that is defined.
    pub(crate) fn endless(&mut self) -> Option<Block> {
        let Scope { module, function, info, .. } = self.scope;
        for Level { evolution, .. } in self.levels.values_mut() {
            let backedge = function.terminator(evolution.latch()?)?;
            let must_end = function.attributes().must_progress
                || module.loop_hints(&function[backedge].meta).must_progress;
            if !must_end && !evolution.is_bounded() {
                return Some(info.loops.header(evolution.id));
            }
        }
        None
    }

    /// The formula of an address in `block`. What it rests on is assumed.
    pub(crate) fn address(
        &mut self,
        outer: &mut Evolution<'a>,
        iterations: &mut Iterations,
        block: Block,
        pointer: Value,
    ) -> Option<(Affine, InnerSteps)> {
        let Some(id) = self.of(block) else {
            let line = outer.affine(pointer)?;
            return Some((iterations.accept_address(outer, line)?, InnerSteps::new()));
        };
        let line = self.levels[id].evolution.affine(pointer)?;
        let formula = self.lift(outer, id, line, Vec::new())?;
        accept(formula, outer, iterations)
    }

    /// An inner loop's backedges, as wide as a pointer, by the iterations of the loops around it.
    pub(crate) fn backedges(&mut self, outer: &mut Evolution<'a>, id: InnerLoopId) -> Option<Formula> {
        let bits = self.scope.module.pointer_bits();
        let Level { evolution, count, .. } = &mut self.levels[id];
        let (count, conditions) = count.clone().filter(|(count, _)| evolution.exprs.bits(*count) <= bits)?;
        let count = evolution.exprs.zext(count, bits);
        let line = evolution.fixed(None, count);
        self.lift(outer, id, line, conditions)
    }

    /// The same, if they are alike wherever the loop is entered, and rest on nothing.
    pub(crate) fn fixed_backedges(&mut self, outer: &mut Evolution<'a>, id: InnerLoopId) -> Option<Expr> {
        let Formula { line, steps, conditions } = self.backedges(outer, id)?;
        let is_true = |&holds: &Expr| outer.exprs.as_int(holds).is_some_and(|int| !int.is_zero());
        if conditions.iter().all(is_true) && steps.iter().all(|&(_, step)| outer.exprs.is_zero(step)) {
            outer.as_fixed(&line)
        } else {
            None
        }
    }

    /// A constant that an inner loop's backedges never exceed.
    pub(crate) fn most_backedges(&mut self, id: InnerLoopId) -> u128 {
        self.levels[id].evolution.most_backedges()
    }

    /// Carries a line and some conditions from the arena of an inner loop out to that of `outer`.
    fn lift(
        &mut self,
        outer: &mut Evolution<'a>,
        mut id: InnerLoopId,
        line: Affine,
        conditions: Vec<Expr>,
    ) -> Option<Formula> {
        let mut formula = Formula { line, steps: InnerSteps::new(), conditions };
        loop {
            let Some(parent) = self.levels[id].parent else {
                return self.levels[id].lift(id, formula, outer);
            };
            let [inner, around] = self.levels.get_disjoint_mut([id, parent]).expect("no loop holds itself");
            formula = inner.lift(id, formula, &mut around.evolution)?;
            id = parent;
        }
    }
}

impl Level<'_> {
    fn lift(&mut self, id: InnerLoopId, formula: Formula, around: &mut Evolution<'_>) -> Option<Formula> {
        let Formula { line, mut steps, mut conditions } = formula;
        for &need in &line.needs {
            let (count, for_count) = self.count.as_ref()?;
            conditions.extend(for_count);
            conditions.push(self.evolution.holds(need, *count));
        }
        steps.insert(0, (id, line.step));
        let exprs = &mut self.evolution.exprs;
        for e in steps.iter_mut().map(|(_, step)| step).chain(&mut conditions) {
            *e = around.lift_fixed(exprs, *e)?;
        }
        let mut start = around.lift(exprs, line.start)?;
        if let Some(base) = line.base {
            let base = around.affine(base)?;
            start = around.plus(&base, &start);
        }
        Some(Formula { line: start, steps, conditions })
    }
}

/// Takes on what a formula rests on, unless that is known to be false.
fn accept(
    Formula { line, steps, conditions }: Formula,
    outer: &mut Evolution<'_>,
    iterations: &mut Iterations,
) -> Option<(Affine, InnerSteps)> {
    if conditions.iter().any(|&holds| is_false(&outer.exprs, holds)) {
        return None;
    }
    let line = iterations.accept(outer, line)?;
    for holds in conditions {
        iterations.assume(&outer.exprs, Claim::NoWrap, holds);
    }
    Some((line, steps))
}

/// How often a loop inside another is taken to run each time that it is entered.
pub fn likely_inner_trip_count(module: &Module, function: &Function, info: &FunctionInfo, id: Loop) -> u32 {
    Evolution::new(module, function, info, id, Default::default(), Vec::new()).likely_trip_count()
}

impl Evolution<'_> {
    fn is_bounded(&mut self) -> bool {
        !self.certain_counts().is_empty()
    }

    fn most_backedges(&mut self) -> u128 {
        let counts = self.certain_counts();
        counts.into_iter().map(|count| self.exprs.unsigned_range(count).1).min().unwrap_or(u128::MAX)
    }

    fn likely_trip_count(&mut self) -> u32 {
        let exact = self.whole_count().and_then(|(count, _)| self.exprs.as_int(count));
        let backedges = match exact {
            Some(count) => count.unsigned().min(u16::MAX.into()),
            None => self.most_backedges().min((LIKELY_TRIP_COUNT - 1).into()),
        };
        backedges as u32 + 1
    }
}
