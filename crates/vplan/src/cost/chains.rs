//! The longest chain of latencies from each phi to its own backedge value, in one pass over a loop's body.

use cranelift_entity::{EntityRef, SecondaryMap};

/// A value remembers only the last few phis that feed it, which keeps the pass linear.
const REMEMBERED: usize = 4;

/// The latency since each of some phis, latest phi first. A phi goes by its index plus one, and zero is none.
#[derive(Clone, Copy, Default)]
struct Since([(u32, f32); REMEMBERED]);

impl Since {
    fn chains(self) -> impl Iterator<Item = (u32, f32)> {
        self.0.into_iter().take_while(|&(phi, _)| phi > 0)
    }

    fn note(&mut self, phi: u32, length: f32) {
        let Some(at) = self.0.iter().position(|&(known, _)| known <= phi) else { return };
        if self.0[at].0 < phi {
            self.0 = std::array::from_fn(|to| if to > at { self.0[to - 1] } else { self.0[to] });
            self.0[at] = (phi, length);
        }
        self.0[at].1 = self.0[at].1.max(length);
    }
}

/// `carried` pairs each phi with its backedge value, and `steps` gives each value's latency and operands, in order.
pub(super) fn lengths<Id: EntityRef, Operands: Iterator<Item = Id>>(
    carried: impl Iterator<Item = (Id, Id)> + Clone,
    steps: impl Iterator<Item = (Id, f32, Operands)>,
) -> impl Iterator<Item = (Id, f32)> {
    let mut since = SecondaryMap::<Id, Since>::new();
    let key = |phi: Id| phi.index() as u32 + 1;
    for (phi, _) in carried.clone() {
        since[phi].note(key(phi), 0.0);
    }
    for (id, latency, operands) in steps {
        let mut own = since[id];
        for (phi, length) in operands.flat_map(|operand| since[operand].chains()) {
            own.note(phi, length + latency);
        }
        if own.chains().next().is_some() {
            since[id] = own;
        }
    }
    carried.filter_map(move |(phi, next)| {
        Some((phi, since[next].chains().find(|&(from, _)| from == key(phi))?.1))
    })
}
