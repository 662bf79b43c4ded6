//! Vector operands that a target can fold into their user, defined away from it.

use super::body::Body;
use super::value::{I32, Ty, Value};

/// A vector whose last steps are still to be written, in whichever block.
#[derive(Clone, Copy)]
struct Chain {
    value: Value,
    /// Whether a splat or a high half is still to be taken.
    shuffle: Option<Shuffle>,
    extend: Option<&'static str>,
}

#[derive(Clone, Copy)]
enum Shuffle {
    Splat,
    HighHalf,
}

impl Body {
    /// Two chains that end in one user in a later block. Their steps interleave, and may stand in either block.
    pub(super) fn vector_operands(&mut self) {
        let (lanes, bits) = self.dice.pick(&[(4, 16), (8, 8), (2, 32), (4, 32)]);
        let extend = self.dice.pick(&[None, Some("zext"), Some("sext"), Some("sext")]);
        let op = self.dice.pick(&["mul", "mul", "add", "sub", "shl", "lshr", "ashr"]);
        let is_shift = op.contains("sh");
        let mut chains = [self.chain(lanes, bits, extend, false), self.chain(lanes, bits, extend, is_shift)];
        if self.dice.chance(10) && !is_shift {
            chains[1].extend = extend.map(|_| "zext");
        }
        let early = self.dice.pick(&[4, 4, 4, 3, 2, 1]);
        self.write_steps(&mut chains, lanes, early);
        if self.dice.chance(25) {
            let other_user = self.dice.pick(&chains).value;
            self.store_vector(other_user);
        }
        for _ in 0..self.dice.between(1, 2) {
            let (condition, mut chains) = (self.condition(), chains);
            self.when(condition, |body| {
                body.write_steps(&mut chains, lanes, 4);
                let right = if !is_shift && body.dice.chance(10) { chains[0].value } else { chains[1].value };
                let result = body.w.op(op, chains[0].value, right);
                body.store_vector(result);
            });
        }
    }

    fn chain(&mut self, lanes: u32, bits: u32, extend: Option<&'static str>, is_amount: bool) -> Chain {
        let shuffle =
            self.dice.pick(&[None, Some(Shuffle::Splat), Some(Shuffle::HighHalf), Some(Shuffle::HighHalf)]);
        if is_amount || matches!(shuffle, Some(Shuffle::Splat)) {
            let (ty, mut lane) = (Ty::Vector { lanes, bits }, self.operand(Ty::Int(bits)));
            if is_amount {
                lane = self.w.op_by("and", lane, 7);
            }
            let text = format_args!("insertelement {ty} poison, {lane:#}, {:#}", I32.constant(0));
            return Chain { value: self.w.define(ty, &[lane], text), shuffle: Some(Shuffle::Splat), extend };
        }
        let (array, lanes) = (self.new_array(), if shuffle.is_some() { 2 * lanes } else { lanes });
        Chain { value: self.w.load_aligned(Ty::Vector { lanes, bits }, array, 1), shuffle, extend }
    }

    /// Writes up to `count` further steps, of either chain.
    fn write_steps(&mut self, chains: &mut [Chain; 2], lanes: u32, count: u32) {
        for _ in 0..count {
            let first = self.dice.below(2);
            let is_open = |&at: &usize| chains[at].shuffle.is_some() || chains[at].extend.is_some();
            let Some(at) = [first, 1 - first].into_iter().find(is_open) else { return };
            let Chain { value, shuffle, extend } = &mut chains[at];
            *value = match shuffle.take() {
                Some(Shuffle::Splat) => self.w.shuffle(*value, lanes, 0, 0),
                Some(Shuffle::HighHalf) => self.w.shuffle(*value, lanes, lanes, 1),
                None => {
                    let wide = Ty::Vector { lanes, bits: 2 * value.ty.bits() };
                    extend.take().map_or(*value, |extend| self.w.cast(extend, *value, wide))
                }
            };
        }
    }

    fn store_vector(&mut self, vector: Value) {
        let array = self.new_array();
        self.w.store_aligned(vector, array, 1);
    }
}
