//! Sinking agrees with an oracle that tries every order of a small body.
//!
//! An order is valid if each instruction follows its operands, where a phi stands for its previous value. The oracle
//! reads the IR. From the analysis it takes only which values are affine, since those are computed from the counter.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lanefold::AnalysedLoop;
use lanefold::analysis::Permissions;
use lanefold::check::generate::{self, Sample};
use lanefold::ir::{Function, Inst, Op};

use crate::cases::share_of;

struct Oracle<'a> {
    function: &'a Function,
    /// The phis that are not affine, with their previous values.
    phis: BTreeMap<Inst, Inst>,
    /// The instructions that are not phis, in the order of the source.
    insts: Vec<Inst>,
    /// Those of them that wait for nothing.
    affine: Vec<Inst>,
}

impl<'a> Oracle<'a> {
    fn new(analysed: &'a AnalysedLoop<'_>) -> Oracle<'a> {
        let (function, body) = (analysed.function(), analysed.analysis().body());
        let header = analysed.analysis().frame().header;
        let is_wired = |inst| matches!(function.inst_name(inst), Some([b'r' | b'v', ..]));
        let is_affine = |inst: Inst| body.def(body.operand(inst.into())).unwrap().formula.is_some();
        let (phis, insts): (Vec<_>, Vec<_>) = function
            .insts(header)
            .filter(|&inst| is_wired(inst))
            .partition(|&inst| function[inst].op == Op::Phi);
        let previous = |phi: Inst| function[phi].incoming_from(header).unwrap().inst().unwrap();
        let phis = phis.into_iter().filter(|&phi| !is_affine(phi)).map(|phi| (phi, previous(phi))).collect();
        let affine = insts.iter().copied().filter(|&inst| is_affine(inst)).collect();
        Oracle { function, phis, insts, affine }
    }

    /// The instruction that a value waits for, unless it is one of a ring of phis.
    fn source(&self, value: Inst) -> Option<Inst> {
        let chain = std::iter::successors(Some(value), |phi| self.phis.get(phi).copied());
        chain.take(self.phis.len() + 1).find(|inst| !self.phis.contains_key(inst))
    }

    /// Every valid order, from the one that is closest to the source's.
    fn orders(&self) -> Vec<Vec<Inst>> {
        if self.phis.keys().any(|&phi| self.source(phi).is_none()) {
            return Vec::new();
        }
        let operands = |inst: Inst| self.function[inst].operands.iter().filter_map(|value| value.inst());
        let is_valid = |order: &Vec<Inst>| {
            order.iter().enumerate().filter(|(_, inst)| !self.affine.contains(inst)).all(|(at, &inst)| {
                operands(inst).filter_map(|used| self.source(used)).all(|used| !order[at..].contains(&used))
            })
        };
        self.insts.iter().copied().permutations(self.insts.len()).filter(is_valid).collect()
    }

    /// The instructions that all of `orders` put after one that followed them in the source.
    fn must_move(&self, orders: &[Vec<Inst>]) -> BTreeSet<Inst> {
        let pairs = self.insts.iter().copied().array_combinations().map(|[a, b]| (a, b));
        let swapped = pairs.filter(|&(a, b)| orders.iter().all(|order| holds_in_order(order, &[b, a])));
        swapped.map(|(a, _)| a).collect()
    }
}

fn holds_in_order(whole: &[Inst], part: &[Inst]) -> bool {
    whole.iter().filter(|inst| part.contains(inst)).eq(part)
}

/// Compares one body, and says whether anything in it sinks.
fn agrees(sample: Sample) -> bool {
    let module = sample.module().unwrap();
    let function = &module[module.find_function(b"f").unwrap()];
    let header = AnalysedLoop::headers(function)[0];
    let analysed = AnalysedLoop::new(&module, function, header, Permissions::empty()).unwrap();
    let (analysis, oracle) = (analysed.analysis(), Oracle::new(&analysed));

    // A cycle need not be refused, since it may be a reduction or a scan.
    let orders = oracle.orders();
    let only_sinks = analysis.refusals().is_empty() && analysis.cycles().is_empty();
    assert_eq!(only_sinks, !orders.is_empty(), "sinking succeeds exactly when some order is valid");
    let Some(closest) = orders.first() else { return false };

    let schedule = analysis.schedule().iter().map(|&node| analysis.body()[node].inst).collect_vec();
    assert!(holds_in_order(&schedule, closest), "the schedule is {schedule:?}, and should hold {closest:?}");

    let recurrences = analysis.recurrences().collect_vec();
    let found = recurrences.iter().map(|found| (found.phi, found.previous.inst().unwrap()));
    assert_eq!(found.collect::<BTreeMap<_, _>>(), oracle.phis);
    for recurrence in &recurrences {
        let previous = recurrence.previous.inst().filter(|previous| schedule.contains(previous));
        let order = previous.into_iter().chain(recurrence.sink_after.iter().copied()).collect_vec();
        assert!(holds_in_order(&schedule, &order), "{recurrence:?} is out of order");
    }
    let sunk: BTreeSet<_> = recurrences.into_iter().flat_map(|recurrence| recurrence.sink_after).collect();
    assert_eq!(sunk, oracle.must_move(&orders), "what must move sinks, and nothing else");
    !sunk.is_empty()
}

#[test]
fn sinking_agrees_with_brute_force() {
    let sinking = share_of(500, generate::recurrence_bodies(), agrees);
    assert!(sinking >= 0.1, "only a share of {sinking} had anything to sink");
}
