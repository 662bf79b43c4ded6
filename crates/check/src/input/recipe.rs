//! The search for inputs. It opens with a fixed tour, so that a few inputs already cover much, then goes on at
//! random. It learns which sizes of argument reach the new loops, and keeps mostly to those.

use lanefold_ir::Arg;

use super::profile::Profile;
use crate::lane::Lane;
use crate::random::Random;

/// A kind of array contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// 1 to 9: safe to divide by, to index with and to add up.
    Small,
    /// -8 to 8.
    Signed,
    /// Very few values, both zeros among them.
    Ties,
    /// Values whose products stay small.
    Units,
    /// Rising or falling.
    Ramp,
    /// One value everywhere.
    Uniform,
    /// One rare value among dull ones, as a search wants.
    Sparse,
    /// Around the constants that the function compares with.
    Compared,
    /// Large values of alternating sign.
    Alternating,
    /// The ends of each type's range, and NaN.
    Extreme,
    /// Random bits, and floats that round.
    Noise,
}

/// All that decides one input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub(super) seed: u64,
    /// The trip count aimed at.
    pub(crate) count: u64,
    /// VF×UF.
    pub(super) step: u64,
    /// Seeds the choice of which steering values are large. Zero is the likeliest choice.
    pub(super) shape: u64,
    pub(super) flavour: Flavour,
    /// How many elements apart two pointers are, if they share an object.
    pub(super) overlap: Option<i64>,
    /// Whether an output array and an input array have the same address, despite `noalias`.
    pub(super) is_in_place: bool,
    /// Whether counters start near the end of their range.
    pub(crate) is_at_edge: bool,
    /// Whether floats are small and exactly representable.
    pub(super) has_exact_floats: bool,
    /// An argument that has this value in every lane, whatever the rest says.
    pub(crate) probe: Option<(Arg, Lane)>,
    scale: u64,
}

impl Recipe {
    /// Whether objects should be moved to touch the edge of a page.
    pub(crate) fn hugs_pages(&self) -> bool {
        !self.seed.is_multiple_of(4)
    }
}

pub(crate) struct Search {
    random: Random,
    step: u64,
    has_exact_floats: bool,
    in_place: bool,
    /// The number of values of the narrowest counter, if a loop can go through them all.
    wrap: Option<u64>,
    attempts: u64,
    /// The first recipe that reached the new loops.
    good: Option<Recipe>,
}

impl Search {
    pub(crate) fn new(
        profile: &Profile,
        seed: u64,
        step: u64,
        has_exact_floats: bool,
        in_place: bool,
    ) -> Search {
        let wrap = profile.narrowest_counter.filter(|&bits| bits <= 16).map(|bits| 1 << bits);
        Search { random: Random::new(seed), step, has_exact_floats, in_place, wrap, attempts: 0, good: None }
    }

    /// Notes that `recipe` reached the new loops.
    pub(crate) fn reward(&mut self, recipe: Recipe) {
        self.good.get_or_insert(recipe);
    }

    pub(crate) fn next(&mut self) -> Recipe {
        use Flavour::*;
        let (attempt, step) = (self.attempts, self.step as i64);
        self.attempts += 1;
        let mut random = self.random.fork(attempt);
        let (rest, near, side) = (random.between(1, step), random.between(1, step), random.pick([-1, 1]));
        let any = random.pick([
            Small,
            Signed,
            Ties,
            Units,
            Ramp,
            Uniform,
            Sparse,
            Compared,
            Alternating,
            Extreme,
            Noise,
        ]);
        let tame = random.pick([Small, Signed, Ramp, Noise]);
        let (count, flavour, overlap) = match attempt {
            0 => (2 * step + rest, Small, None),
            1 => (2 * step, Ties, None),
            2 => (step + rest, Noise, None),
            3 => (2 * step + 1, Signed, Some(side * near)),
            4 => (3 * step - 1, Extreme, None),
            5 => (step + rest, tame, Some(random.pick([1, -1, step - 1, 1 - step]))),
            6 => (2 * step + rest, Sparse, None),
            7 => (random.between(0, step), any, None),
            _ => {
                let count = random.between(0, 3) * step + random.pick([-1, 0, 0, 1, rest, rest]);
                match random.below(9) {
                    0 => (count + step, tame, Some(random.between(-3, 3))),
                    1 => (count + step, tame, Some(side * near)),
                    2 => (
                        count + step,
                        any,
                        Some(side * (random.pick([1, 1, 1, 2]) * step + random.between(-1, 1))),
                    ),
                    3 if random.one_in(2) => (count, any, Some(side * (count + random.between(-2, 1)))),
                    _ => (count, any, None),
                }
            }
        };
        let (shape, scale) = match self.good {
            Some(good) if !random.one_in(3) => (good.shape, good.scale),
            Some(good) => (random.bits(), good.scale),
            None if attempt < 2 => (0, 1),
            // Counts in bytes, strided counters and cost thresholds all ask for more.
            None => {
                let scale = if attempt % 16 == 15 { 32 } else { random.pick([1, 1, 1, 2, 2, 4, 4, 8]) };
                (random.bits() * random.below(2), scale)
            }
        };
        let count = match self.wrap {
            Some(wrap) if attempt % 32 == 8 && wrap <= 256 || attempt == 40 => {
                wrap.saturating_add_signed(random.pick([-1, 0, 1, step + rest]))
            }
            _ => count.unsigned_abs() * scale + random.below(scale) * random.below(2),
        };
        Recipe {
            seed: random.bits(),
            count,
            step: self.step,
            shape,
            flavour,
            overlap,
            is_in_place: self.in_place && overlap.is_none() && attempt > 0 && attempt % 2 == 0,
            is_at_edge: attempt % 10 == 9,
            has_exact_floats: self.has_exact_floats,
            probe: None,
            scale,
        }
    }
}
