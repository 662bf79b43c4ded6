//! Matrix products, `c[i][j] += a[i][k] * b[k][j]`, with the three loops in any order.

use super::body::Body;
use super::features::Features as F;
use super::level::Extent;
use super::matrix::{MAX_DEPTH, Matrix};
use super::value::{Ty, Value};

/// The levels of `i`, `j` and `k`.
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [2, 0, 1], [1, 2, 0], [2, 1, 0]];

impl Body {
    pub(super) fn product(&mut self) {
        if self.is_in_inner_loop() {
            return self.statement();
        }
        self.in_nest(Body::product_loops);
    }

    fn product_loops(&mut self) {
        let [i, j, k] = self.dice.pick(&ORDERS);
        let (long, short) = (self.dice.pick(&[7, 15, 31]), self.dice.pick(&[3, 3, 7]));
        let (middle, inner) = if j == 2 { (short, long) } else { (long, short) };
        let (middle, inner) = (self.rectangle(middle), self.rectangle(inner));
        let extents = [self.level().extent, middle.extent, inner.extent];
        let (ty, semiring) = (self.element_type(), self.dice.below(5));
        let [c, a, b] = [[i, j], [i, k], [k, j]].map(|levels| self.factor(ty, levels, extents));
        let is_triangular = self.may(F::TRIANGLES, 10) && j != 2;
        let middle = if is_triangular { self.triangle() } else { middle };

        self.in_loop(middle, |body| {
            let [x, y] = [a, b].map(|matrix| body.hoisted(matrix));
            let step = |body: &mut Body, sum: Value| {
                let x = x.unwrap_or_else(|| body.load_element(a));
                let y = y.unwrap_or_else(|| body.load_element(b));
                body.multiply_add(semiring, sum, x, y)
            };
            if k == 2 && !body.dice.chance(30) {
                let address = body.element_of(c, [0; MAX_DEPTH]);
                let start = if body.dice.chance(50) { body.w.load(ty, address) } else { ty.constant(0) };
                let results = body.in_loop(inner, |body| {
                    let sum = body.carry("%sum", start);
                    let next = step(body, sum);
                    body.close_as_result(sum, next);
                });
                let result = if body.dice.chance(25) { body.compute(results[0]) } else { results[0] };
                body.w.store(result, address);
            } else {
                body.in_loop(inner, |body| {
                    let address = body.element_of(c, [0; MAX_DEPTH]);
                    let sum = body.w.load(ty, address);
                    let next = step(body, sum);
                    body.w.store(next, address);
                });
            }
        });
    }

    /// A matrix that is stored by rows, or now and then by columns.
    fn factor(&mut self, ty: Ty, [row, column]: [usize; 2], extents: [Extent; MAX_DEPTH]) -> Matrix {
        let levels = if self.dice.chance(20) { [row, column] } else { [column, row] };
        let array = self.new_array();
        self.dense(array, ty, &levels.map(|level| (level, extents[level])))
    }

    /// The element of `matrix`, if the innermost loop does not move it and the dice load it before that loop.
    fn hoisted(&mut self, matrix: Matrix) -> Option<Value> {
        (matrix.steps[2].is_none() && self.dice.chance(60)).then(|| self.load_element(matrix))
    }
}
