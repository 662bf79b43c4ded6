//! The longest chain of latencies from a phi to its own backedge value, in one pass over a loop's body.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

/// A value remembers only the last few phis that feed it, which keeps the pass linear.
const REMEMBERED: usize = 4;

/// `carried` pairs each phi with its backedge value, and `steps` gives each value's latency and operands, in order.
pub(super) fn longest<Id: EntityRef, Operands: Iterator<Item = Id>>(
    carried: impl Iterator<Item = (Id, Id)> + Clone,
    steps: impl Iterator<Item = (Id, f32, Operands)>,
) -> f32 {
    let mut since = SecondaryMap::<Id, SmallVec<[(u32, f32); REMEMBERED]>>::new();
    carried.clone().for_each(|(phi, _)| since[phi].push((phi.index() as u32, 0.0)));
    for (id, latency, operands) in steps {
        let mut chains: SmallVec<[(u32, f32); REMEMBERED]> = SmallVec::new();
        for &(phi, length) in operands.flat_map(|operand| since.get(operand).into_iter().flatten()) {
            match chains.iter_mut().find(|(known, _)| *known == phi) {
                Some((_, longest)) => *longest = longest.max(length + latency),
                None => chains.push((phi, length + latency)),
            }
        }
        if chains.is_empty() {
            continue;
        }
        chains.sort_unstable_by_key(|&(phi, _)| std::cmp::Reverse(phi));
        chains.truncate(REMEMBERED);
        since[id] = chains;
    }
    let own = |(phi, next): (Id, Id)| {
        since[next].iter().find(|(from, _)| *from as usize == phi.index()).map(|&(_, length)| length)
    };
    carried.filter_map(own).fold(0.0, f32::max)
}
