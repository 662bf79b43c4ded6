//! What happens in few iterations: a change of state, or a block that keeps a loop scalar.

use super::body::Body;
use super::features::Features as F;
use super::value::Value;

impl Body {
    /// A record that falls when a product with it is beaten, and a value that travels with it.
    pub(super) fn rare_change(&mut self) {
        let ty = self.int_type();
        let [record, follower] = ["%record", "%follower"].map(|stem| self.carry_any(stem, ty));
        let (x, y) = (self.operand(ty), self.second(ty));
        let bar = self.w.op(self.dice.pick(&["or", "mul", "add"]), record, y);
        let wins = self.w.compare(self.dice.pick(&["ugt", "eq", "slt"]), x, bar);
        let (next, followed) = if self.may(F::BRANCHES, 40) {
            (self.either(wins, record, |body| body.w.plus(x, 1)), self.w.select(wins, y, follower))
        } else {
            (self.w.select(wins, x, record), self.w.select(wins, y, follower))
        };
        self.close_as_result(follower, followed);
        if self.dice.chance(40) {
            self.close_as_running(record, next)
        } else {
            self.close_as_result(record, next)
        }
    }

    /// A value that a block with a vector of its own now and then mends. That block may also write what the loop reads.
    pub(super) fn rare_block(&mut self) {
        let ty = self.int_type().in_memory();
        let array = self.new_array();
        let x = self.load_ahead(ty, array, 0);
        let low = self.w.op_by("and", x, self.dice.pick(&[15, 3, 63]));
        let is_rare = self.w.compare("eq", low, ty.constant(1));
        let mended = self.either(is_rare, x, |body| {
            let y = body.through_a_vector(x);
            if body.dice.chance(40) {
                body.store_ahead(y, array, 1);
            }
            y
        });
        self.offer(mended);
    }

    fn through_a_vector(&mut self, x: Value) -> Value {
        let ty = x.ty;
        let lanes =
            self.w.define(ty, &[x], format_args!("insertelement <2 x {ty}> zeroinitializer, {x:#}, i32 1"));
        let lane = self.w.define(ty, &[lanes], format_args!("extractelement <2 x {ty}> {lanes}, i32 1"));
        self.w.plus(lane, 7)
    }
}
