//! Addresses in a nest, with a step for each level.

use itertools::Itertools;

use super::body::Body;
use super::features::{ALWAYS, Features as F};
use super::level::Extent;
use super::value::{I32, I64, Ty, Value};
use super::writer::ENTRY;

/// The most loops that lie one in another.
pub(super) const MAX_DEPTH: usize = 3;

/// What is added to the index of each level, as in `a[i - 1][j + 1]`.
pub(super) type Offsets = [i64; MAX_DEPTH];

/// An array, and how the levels walk it.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub(super) array: Value,
    pub(super) ty: Ty,
    /// The elements that one index of each level moves by. The entry block knows them.
    pub(super) steps: [Option<Value>; MAX_DEPTH],
    /// The levels that walk from the far end, each with its extent.
    pub(super) mirrors: [Option<Value>; MAX_DEPTH],
}

impl Matrix {
    /// One element for the whole nest.
    pub(super) fn cell(array: Value, ty: Ty) -> Matrix {
        Matrix { array, ty, steps: [None; MAX_DEPTH], mirrors: [None; MAX_DEPTH] }
    }
}

impl Body {
    /// A matrix with a dimension for each of the levels `axes`. The first is consecutive in memory.
    pub(super) fn dense(&mut self, array: Value, ty: Ty, axes: &[(usize, Extent)]) -> Matrix {
        let mut matrix = Matrix::cell(array, ty);
        let mut step = I64.constant(if self.may(F::STRIDES, 8) { self.dice.between(2, 3) } else { 1 });
        for (position, &(level, extent)) in axes.iter().enumerate() {
            matrix.steps[level] = Some(step);
            matrix.mirrors[level] = self.may(F::REVERSED, 8).then_some(extent.exact);
            if position + 1 < axes.len() {
                let length = self.row_length(extent);
                step = self.w.within(ENTRY, |w| w.product(step, length));
            }
        }
        matrix
    }

    /// The distance between rows of `extent` elements. Rows that are too short overlap.
    pub(super) fn row_length(&mut self, extent: Extent) -> Value {
        self.choose::<fn(&mut Body, Extent) -> Value>(&[
            (10, ALWAYS, |body, extent| I64.constant(extent.ample + body.dice.pick(&[0, 0, 2, 3]))),
            (10, ALWAYS, |_, extent| extent.exact),
            (3, ALWAYS, |body, extent| {
                let padding = body.small_argument(I64, "and", 3);
                body.w.within(ENTRY, |w| w.op("add nsw", extent.exact, padding))
            }),
            (1, F::NEST_DEPENDENCES, |body, _| I64.constant(body.dice.pick(&[3, 1, 2, 7, 16]))),
            (1, F::NEST_DEPENDENCES, |body, extent| body.w.within(ENTRY, |w| w.plus(extent.exact, -1))),
            (2, F::NEST_DEPENDENCES, |body, _| body.small_argument(I64, "srem", 200)),
        ])(self, extent)
    }

    /// A matrix with a dimension for each of `levels`, in any order.
    pub(super) fn matrix_over(&mut self, array: Value, ty: Ty, levels: &[usize]) -> Matrix {
        let mut axes = levels.iter().map(|&level| (level, self.levels[level].extent)).collect_vec();
        for position in 1..axes.len() {
            axes.swap(position, position - self.dice.below(position + 1));
        }
        self.dense(array, ty, &axes)
    }

    /// A matrix with an element for each iteration of the nest. An array keeps its layout from loop to loop.
    pub(super) fn full_matrix(&mut self, array: Value, ty: Ty) -> Matrix {
        let depth = self.levels.len();
        let known =
            self.matrices.iter().find(|matrix| matrix.array == array && matrix.steps[depth - 1].is_some());
        if let Some(&matrix) = known {
            return Matrix { ty, ..matrix };
        }
        let matrix = self.matrix_over(array, ty, &(0..depth).collect_vec());
        self.matrices.push(matrix);
        matrix
    }

    /// A matrix whose elements several iterations share: a window `a[i + j]`, or one that ignores a level.
    pub(super) fn shared_matrix(&mut self, array: Value, ty: Ty) -> Matrix {
        let depth = self.levels.len();
        let ignored = self.dice.pick(&[0, 0, 0, 1, depth - 1]);
        let mut levels = (0..depth).filter(|&level| level != ignored).collect_vec();
        if self.dice.chance(8) {
            levels.pop();
        }
        let mut matrix = self.matrix_over(array, ty, &levels);
        if let Some(&along) = levels.last()
            && self.dice.chance(35)
        {
            matrix.steps[ignored] = matrix.steps[along];
            matrix.mirrors[ignored] = self.may(F::REVERSED, 25).then_some(self.levels[ignored].extent.exact);
        }
        matrix
    }

    /// The address of the current iteration's element, or of a neighbour.
    pub(super) fn element_of(&mut self, matrix: Matrix, offsets: Offsets) -> Value {
        let ty = if self.may(F::NARROW_COUNTERS, 15) { I32 } else { I64 };
        let (add, mul) = if self.may(F::WRAPPING, 8) { ("add", "mul") } else { ("add nsw", "mul nsw") };
        let (is_hoisted, has_row_pointers) = (self.dice.chance(60), self.dice.chance(50));
        let (mut address, mut subscript) = (matrix.array, None);
        for (depth, level) in self.levels.iter().enumerate() {
            let Some(step) = matrix.steps[depth] else { continue };
            self.w.within(if is_hoisted { level.header } else { self.w.at }, |w| {
                let mut index = w.resize("sext", level.index, ty);
                if let Some(extent) = matrix.mirrors[depth] {
                    let extent = w.resize("sext", extent, ty);
                    index = w.op("sub nsw", extent, index);
                }
                if offsets[depth] != 0 {
                    index = w.op_by(add, index, offsets[depth]);
                }
                if step != I64.constant(1) {
                    let step = w.resize("sext", step, ty);
                    index = w.op(mul, index, step);
                }
                if has_row_pointers {
                    let index = w.resize("sext", index, I64);
                    address = w.element(matrix.ty, address, index);
                } else {
                    subscript = Some(subscript.map_or(index, |sum| w.op(add, sum, index)));
                }
            });
        }
        let Some(subscript) = subscript else { return address };
        let subscript = self.w.resize("sext", subscript, I64);
        self.w.element(matrix.ty, address, subscript)
    }

    pub(super) fn load_element(&mut self, matrix: Matrix) -> Value {
        let address = self.element_of(matrix, [0; MAX_DEPTH]);
        self.w.load(matrix.ty, address)
    }

    /// The element that the innermost loop reaches `distance` iterations from now.
    pub(super) fn ahead_in_nest(&mut self, ty: Ty, array: Value, distance: i64) -> Value {
        let mut offsets = [0; MAX_DEPTH];
        offsets[self.levels.len() - 1] = distance * self.step;
        let matrix = self.full_matrix(array, ty);
        self.element_of(matrix, offsets)
    }
}
