//! Builds the one recipe that stands for a whole cycle through header phis, from the kind that the analysis gave it.

use lanefold_analysis::{Address, Cycle, CycleKind, Extremum, MemoryAccess, Operand, Wrap};

use super::Constructor;
use crate::outline::{
    ComposedRecipe, CounterRecipe, CycleRecipe, Definition, ExtremumRecipe, FoldRecipe, Follower,
    IdiomRecipe, LastStep, LinearRecipe, OutlineRecipe, SumOfSumsRecipe,
};

impl Constructor<'_> {
    pub(super) fn cycle(&mut self, found: &Cycle) -> OutlineRecipe {
        let last_step = found.wrap.map(|wrap| match wrap {
            Wrap::Narrow { bits, is_signed } => LastStep::Narrow { bits, is_signed },
            Wrap::Cap(cap) => LastStep::Cap(self.value(cap)),
            _ => unreachable!("{wrap:?} has no recipe"),
        });
        let cycle = CycleRecipe {
            phis: found.phis.iter().map(|&phi| self.phi(phi)).collect(),
            operations: found.nodes[found.phis.len()..].iter().map(|&node| self.operation(node)).collect(),
            result: self.result(found.result),
            last_step,
            is_observed: found.is_observed,
        };
        match &found.kind {
            &CycleKind::Fold(operator) if found.is_observed => {
                OutlineRecipe::Scan(FoldRecipe { cycle, operator })
            }
            &CycleKind::Fold(operator) => OutlineRecipe::Reduction(FoldRecipe { cycle, operator }),
            &CycleKind::SumOfSums(outer, user) => {
                let is_exclusive = self.body[user].operands.contains(&Operand::Node(found.phi()));
                let added = if is_exclusive { cycle.phi().value } else { cycle.result };
                OutlineRecipe::SumOfSums(SumOfSumsRecipe { cycle, outer: self.result(outer), added })
            }
            CycleKind::KeepLast if found.is_observed => OutlineRecipe::KeepLast(cycle),
            CycleKind::KeepLast => OutlineRecipe::FindLast(cycle),
            &CycleKind::Composed(maps) => OutlineRecipe::Composed(ComposedRecipe { cycle, maps }),
            &CycleKind::Linear(linear) => OutlineRecipe::Linear(LinearRecipe { cycle, linear }),
            CycleKind::Counter(counter) => {
                // The mask may be the negation of the cycle's own condition, and stand later.
                if let Operand::Node(mask) = counter.when {
                    self.step(mask);
                }
                let in_first_lane = self.value_like(found.phi(), Definition::Recipe);
                self.carried_as.insert(found.phi(), in_first_lane);
                let mask = self.value(counter.when);
                OutlineRecipe::Counter(CounterRecipe { cycle, mask, step: counter.step, in_first_lane })
            }
            CycleKind::Extremum(extremum) => OutlineRecipe::Extremum(self.extremum(cycle, found, extremum)),
            CycleKind::Ordered => OutlineRecipe::Ordered(cycle),
            CycleKind::Serial => OutlineRecipe::Serial(cycle),
            CycleKind::Idiom(idiom) => {
                let inputs = idiom.inputs.iter().map(|&input| self.value(input)).collect();
                OutlineRecipe::Idiom(IdiomRecipe { cycle, name: idiom.name, inputs })
            }
            kind => unreachable!("{kind:?} has no recipe"),
        }
    }

    fn extremum(&mut self, cycle: CycleRecipe, found: &Cycle, extremum: &Extremum) -> ExtremumRecipe {
        let mut followers = Vec::new();
        for &value in &extremum.values[1..] {
            let load = value.node().filter(|_| found.holds(value)).map(|load| self.memory_access(load));
            followers.push(match load {
                Some(MemoryAccess { address: Address::Affine(address), align, .. }) => {
                    Follower::Load { address: address.clone(), align: *align }
                }
                _ => Follower::Value(self.value(value)),
            });
        }
        ExtremumRecipe {
            cycle,
            operator: extremum.operator,
            candidate: self.value(extremum.values[0]),
            wins: extremum.wins.clone(),
            takes_ties: extremum.takes_ties,
            lets_nan_win: extremum.lets_nan_win,
            guards: extremum.guards.iter().map(|&(mask, sense)| (self.value(mask), sense)).collect(),
            followers,
        }
    }
}
