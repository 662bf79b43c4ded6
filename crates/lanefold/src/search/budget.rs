//! Bounds the work of the search, in the copies of the function that rewrites make.
//!
//! A rewrite that does not apply reads only its loop, and is free. One that does copies the function, so a function
//! with a great many such loops would take quadratic time. Its allowance is linear in its size.

use std::cell::Cell;

use lanefold_ir::Function;

/// The copies for one loop of the input and all that comes of it. It bounds the orders in which rewrites combine.
const COPIES_PER_LOOP: usize = 64;
/// The instructions that any function may copy besides: enough for several hundred rewritten loops.
const SPARE_INSTS: usize = 1 << 25;

pub(crate) struct Budget {
    copies_left: Cell<usize>,
    insts_left: Cell<usize>,
}

impl Budget {
    pub(crate) fn new(function: &Function) -> Budget {
        let insts = SPARE_INSTS + COPIES_PER_LOOP * function.inst_capacity();
        Budget { copies_left: Cell::new(0), insts_left: Cell::new(insts) }
    }

    pub(super) fn start_loop(&self) {
        self.copies_left.set(COPIES_PER_LOOP);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.copies_left.get() == 0 || self.insts_left.get() == 0
    }

    pub(super) fn charge(&self, copies: usize, function: &Function) {
        self.copies_left.update(|left| left.saturating_sub(copies));
        self.insts_left.update(|left| left.saturating_sub(copies * function.inst_capacity()));
    }
}
