//! Assembles a loop: the guard, the counter, one family of code for each gene, the latch and the exits.
//!
//! The weights here set the mix of families.

use itertools::Itertools;

use super::body::{Body, Carried, Choice, Exit, Family, Next};
use super::features::{ALWAYS, Features as F};
use super::genome::Genome;
use super::value::{I8, I32, Ty, Value};
use super::writer::{ENTRY, Label};

pub(super) const FAMILIES: &[Choice<Family>] = &[
    (16, ALWAYS, Body::arithmetic),
    (4, ALWAYS, Body::statement),
    (30, F::RECURRENCES, Body::recurrence),
    (18, F::REDUCTIONS, Body::reduction),
    (13, F::BRANCHES, Body::branches),
    (3, F::SWITCHES, Body::switch),
    (5, F::DIVISION, Body::division),
    (8, F::NARROWING, Body::narrowing),
    (4, F::CALLS.union(F::FLOATS), Body::vector_call),
    (2, F::CALLS, Body::checked_arithmetic),
    (5, F::INDUCTIONS, Body::data_induction),
    (6, F::FORWARD_DEPENDENCES, Body::forward_dependence),
    (7, F::BACKWARD_DEPENDENCES, Body::backward_dependence),
    (2, F::MIXED_ACCESSES, Body::mixed_accesses),
    (6, F::STRIDES, Body::interleaved_group),
    (4, F::STRIDES, Body::fieldwise),
    (2, F::STRIDES.union(F::CONFLICTING_STORES), Body::overlapping_records),
    (4, F::STRIDES.union(F::BRANCHES), Body::guarded_fields),
    (2, F::RUNTIME_STRIDES.union(F::BACKWARD_DEPENDENCES), Body::pixel_back),
    (3, F::NARROWING, Body::fixed_point),
    (2, F::BRANCHES, Body::shortcut),
    (2, F::CONFLICTING_STORES, Body::update_in_place),
    (7, F::WIDENING_REDUCTIONS, Body::widening_reduction),
    (11, F::SCANS, Body::scan),
    (9, F::LINEAR_RECURRENCES, Body::linear_recurrence),
    (4, F::SUMS_OF_SUMS, Body::sums_of_sums),
    (11, F::SELECTIONS, Body::selection),
    (3, F::COUNTABLE_EXITS, Body::countable_exit),
    (7, F::SEARCHES, Body::search),
    (9, F::FILTERS, Body::filter),
    (16, F::NESTS, Body::inner_loop),
    (3, F::NESTS.union(F::TRIANGLES), |body| body.loops_over(Body::triangle)),
    (5, F::NESTS.union(F::DIVERGENT_LOOPS), Body::divergent_loop),
    (2, F::NESTS.union(F::POINTER_INDUCTIONS), Body::running_cursor),
    (4, F::NESTS.union(F::PRODUCTS), Body::product),
    (5, F::TABLES, Body::look_up),
    (4, F::TABLES.union(F::CONFLICTING_STORES), Body::histogram),
    (3, F::RANGES, Body::clamped_neighbour),
    (4, F::RANGES, Body::turning_condition),
    (2, F::RANGES, Body::mirrored_row),
    (4, F::SHARED_ROWS, Body::shared_row),
    (4, F::LIKE_STATEMENTS, Body::like_statements),
    (2, F::LIKE_STATEMENTS, Body::like_accumulators),
    (4, F::COMPOSED_MAPS, Body::clamped_sum),
    (3, F::COMPOSED_MAPS, Body::higher_order),
    (3, F::RARE_PATHS, Body::rare_change),
    (2, F::RARE_PATHS, Body::rare_block),
    (4, F::CYCLES, Body::serial_cycle),
];

pub(super) fn render(genome: &Genome, features: F) -> String {
    let mut body = Body::new(genome.frame, features);
    let is_repeated = body.may(F::NESTS, 2);
    let guard = if is_repeated { body.w.label("outer") } else { ENTRY };
    if is_repeated {
        body.w.jump(guard);
        body.w.enter(guard);
    }
    body.shared_exit = (!body.dice.chance(40) || is_repeated).then(|| body.w.label("exit"));
    let preheader = body.dice.chance(50).then(|| body.w.label("preheader"));
    body.header = body.w.label("loop");
    if let Some(preheader) = preheader {
        body.w.enter(preheader);
        body.w.jump(body.header);
    }
    body.w.enter(body.header);

    let counter = body.start_counter();
    let tests_first = body.may(F::HEADER_EXITS, 6);
    if tests_first {
        let (condition, stays) = body.test(counter, counter.phi);
        body.leave(condition, stays, None);
    }
    if body.may(F::LIVE_OUTS, 8) {
        body.keep_phi(counter.phi);
    }

    let frame = body.dice;
    for &gene in &genome.genes {
        body.dice = gene;
        // Packing flags into one word takes a constant trip count, which is rare.
        let fills_word = body.trips.is_some_and(|trips| trips <= 64) && body.may(F::WIDENING_REDUCTIONS, 15);
        let few_trips = body.trips.filter(|&trips| trips <= 64);
        match few_trips {
            _ if fills_word => body.packed_word(),
            Some(trips) if body.may(F::SMALL_BLOCKS, 40) => body.small_block(trips),
            _ => body.add(FAMILIES),
        }
    }
    body.choose_previous_values();
    body.dice = frame;
    if !tests_first {
        body.keep_some();
    }
    body.store_unused(0);

    let inclusive = if tests_first { None } else { body.end_inclusively(counter) };
    let tested = inclusive.map_or_else(|| body.advance(counter), |_| counter.phi);
    let backedge_values = body.backedge_values();
    let latch = body.w.at;
    if tests_first {
        body.w.jump(body.header);
    } else {
        if body.may(F::LIVE_OUTS, 4) {
            body.keep(tested);
        }
        let (condition, stays) = inclusive.unwrap_or_else(|| body.test(counter, tested));
        body.leave(condition, stays, Some(body.header));
    }
    for (Carried { phi, start, .. }, next) in body.carried.iter().zip(backedge_values) {
        body.w.define_phi(body.header, *phi, &[(*start, preheader.unwrap_or(guard)), (next, latch)]);
    }

    body.skip_if_empty(guard, preheader.unwrap_or(body.header));
    body.write_exits(is_repeated.then_some(guard));
    body.w.finish()
}

impl Body {
    fn exit_block(&mut self) -> Label {
        self.shared_exit.unwrap_or_else(|| self.w.label("exit"))
    }

    /// Leaves the loop unless `condition` equals `stays`. It goes on at `next`, or else in a new block.
    pub(super) fn leave(&mut self, condition: Value, stays: bool, next: Option<Label>) {
        let (inside, to) = (next.unwrap_or_else(|| self.w.label("body")), self.exit_block());
        self.exits.push(Exit { from: self.w.at, to, defined: Some(self.live_outs.len()) });
        let (then, otherwise) = if stays { (inside, to) } else { (to, inside) };
        self.w.branch(condition, then, otherwise);
        if next.is_none() {
            self.w.enter(inside);
        }
    }

    fn skip_if_empty(&mut self, guard: Label, first: Label) {
        let to = self.exit_block();
        self.exits.push(Exit { from: guard, to, defined: None });
        self.w.within(guard, |w| {
            let has_work = w.compare("sgt", self.n, self.n.ty.constant(0));
            w.branch(has_work, first, to);
        });
    }

    /// Uses some inner values after the loop.
    fn keep_some(&mut self) {
        for position in 0..self.pool.len() {
            let offer = self.pool[position];
            if self.may(F::LIVE_OUTS, if offer.is_used { 5 } else { 12 }) {
                self.pool[position].is_used = true;
                self.keep(offer.value);
            }
        }
    }

    pub(super) fn backedge_values(&mut self) -> Vec<Value> {
        let next = |Carried { phi, next, .. }: &Carried| match *next {
            Next::Value(value) => value,
            Next::Step(bytes) if phi.ty == Ty::Ptr => self.w.element(I8, *phi, bytes),
            Next::Step(step) => self.w.op("add", *phi, step),
            Next::Later(_) => *phi,
        };
        self.carried.iter().map(next).collect()
    }

    /// Writes each exit block. With `outer`, the one exit block is the latch of a loop that runs twice.
    fn write_exits(&mut self, outer: Option<Label>) {
        let (exits, mut out) = (std::mem::take(&mut self.exits), None);
        let always_has_phis = self.dice.chance(50);
        for edges in exits.chunk_by(|a, b| a.to == b.to) {
            self.w.enter(edges[0].to);
            let mut results = Vec::new();
            for (position, live) in self.live_outs.iter().enumerate() {
                let on = |exit: &Exit| match exit.defined {
                    None => live.value.ty.constant(0),
                    Some(defined) if position < defined => live.value,
                    Some(_) => live.earlier,
                };
                let incoming = edges.iter().map(|exit| (on(exit), exit.from)).collect_vec();
                results.push(if always_has_phis || edges.len() > 1 {
                    self.w.phi(&incoming)
                } else {
                    incoming[0].0
                });
            }
            if let Some(outer) = outer {
                let (round, done) = (self.w.name("%round", I32), self.w.label("done"));
                let next = self.w.plus(round, 1);
                self.w.define_phi(outer, round, &[(I32.constant(0), ENTRY), (next, self.w.at)]);
                let is_last = self.w.compare("eq", next, I32.constant(2));
                self.w.branch(is_last, done, outer);
                self.w.enter(done);
            }
            self.deliver(&results, &mut out);
        }
    }
}
