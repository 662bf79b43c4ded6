//! The CFG, dominators, order and uses.

use lanefold_ir::{Block, Builder, Cfg, Dominators, Function, Order, Position, Type, Uses};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{DEBUG, first_function, named, parse};

/// A function whose block `i` branches to the two blocks at `edges[i]`.
fn graph(edges: &[(usize, usize)]) -> (Function, Vec<Block>) {
    let mut function = Function::new("f", Type::Void, []);
    let blocks: Vec<_> = edges.iter().map(|_| function.add_block("")).collect();
    for (&block, (left, right)) in blocks.iter().zip(edges) {
        let mut builder = Builder::new(&mut function, Position::End(block));
        let condition = builder.number(Type::I1, 0);
        builder.branch(condition, blocks[left % blocks.len()], blocks[right % blocks.len()]);
    }
    (function, blocks)
}

fn reachable_without(function: &Function, avoided: Block) -> Vec<Block> {
    let (mut seen, mut work) = (vec![], Vec::from_iter(function.entry()));
    while let Some(block) = work.pop() {
        if block != avoided && !seen.contains(&block) {
            seen.push(block);
            work.extend(function.successors(block));
        }
    }
    seen
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn a_block_dominates_those_that_its_removal_cuts_off(edges in prop::collection::vec((0..60usize, 0..60usize), 1..14)) {
        let (function, blocks) = graph(&edges);
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&function, &cfg);
        for &a in &blocks {
            let left = reachable_without(&function, a);
            for &b in &blocks {
                prop_assert_eq!(dominators.dominates(a, b), a == b || (cfg.is_reachable(b) && !left.contains(&b)));
                let is_strict = a != b && dominators.dominates(a, b);
                prop_assert_eq!(is_strict, dominators.immediate(b).is_some_and(|parent| dominators.dominates(a, parent)));
            }
        }
    }
}

#[test]
fn predecessors_count_every_edge() {
    let (function, blocks) = graph(&[(1, 2), (2, 2), (2, 2), (1, 3)]);
    let cfg = Cfg::new(&function);
    assert_eq!(cfg.reverse_postorder(), &blocks[..3]);
    assert_eq!(cfg.predecessors(blocks[1]), [blocks[0], blocks[3]]);
    assert_eq!(cfg.predecessors(blocks[2]).len(), 5);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let (function, blocks) = graph(&(1..=50_000).map(|next| (next, next)).collect::<Vec<_>>());
    assert!(Dominators::new(&function, &Cfg::new(&function)).dominates(blocks[1], blocks[49_999]));
}

#[test]
fn debug_records_are_not_uses() {
    let module = parse(DEBUG);
    let function = first_function(&module);
    let (sum, unused, uses) = (named(function, "sum"), named(function, "unused"), Uses::new(function));
    assert_eq!(uses.users(sum), [function.next_inst(unused).unwrap()]);
    assert_eq!(uses.users(unused), []);
    let order = Order::new(function);
    assert!(order.comes_before(sum, unused) && !order.comes_before(sum, sum));
}
