//! The values of one input. Each is a function of the seed and of where it is asked for, so the two runs of
//! an input agree without sharing any state.

use cranelift_entity::EntityRef;
use lanefold_ir::{Inst, Int, Scalar, Value};

use super::profile::{Profile, Role};
use super::recipe::{Flavour, Recipe};
use crate::lane::{Lane, fit, is_float, mask, signalling_nan, width};
use crate::memory::Source;
use crate::random::Random;

/// Makes up arguments and the contents of memory.
pub(crate) struct Data<'p> {
    pub(super) profile: &'p Profile,
    pub(super) recipe: Recipe,
    pub(super) pointer_bits: u32,
    /// The addresses that pointers in memory may hold.
    pub(super) targets: Vec<u64>,
}

impl Source for Data<'_> {
    fn scalar(&self, ty: Scalar, key: u64) -> Lane {
        let mut random = Random::new(self.recipe.seed).fork(key);
        let flavour = match self.recipe.flavour {
            // A search then finds its key everywhere, seldom or never.
            Flavour::Uniform | Flavour::Sparse => match random.below(3) {
                0 => return Lane::new(self.landmark(ty, 0)),
                1 => return Lane::new(self.landmark(ty, 1)),
                _ => Flavour::Signed,
            },
            Flavour::Extreme | Flavour::Noise | Flavour::Alternating if random.one_in(2) => Flavour::Ties,
            flavour => flavour,
        };
        Lane::new(self.draw(flavour, ty, random.between(0, 8), random))
    }

    fn element(
        &self,
        ty: Scalar,
        array: usize,
        position: i64,
        reader: Option<Inst>,
        range: Option<(Int, Int)>,
    ) -> u128 {
        let mut random = Random::new(self.recipe.seed).fork(!(array as u64)).fork(position as u64);
        let role = reader.and_then(|reader| Some((reader, *self.profile.roles.get(&Value::Inst(reader))?)));
        let bits = match (ty, role) {
            (Scalar::Ptr, Some((_, role))) if role != Role::Index => {
                let elements = if role == Role::Bound { self.recipe.count } else { 0 };
                self.targets
                    .first()
                    .map_or(0, |first| first + elements * u64::from(self.profile.align))
                    .into()
            }
            (Scalar::Ptr, _) if matches!(self.recipe.flavour, Flavour::Sparse) && self.is_odd_one(random) => {
                0
            }
            (Scalar::Ptr, _) => random.choose(&self.targets).unwrap_or(0).into(),
            (Scalar::Int(bits), Some((reader, _))) => {
                self.steer(reader.into(), bits, !(reader.index() as u64))
            }
            _ if is_float(ty) && self.has_signalling_nans() && self.is_odd_one(random.fork(1)) => {
                signalling_nan(ty).bits
            }
            _ => self.draw(self.recipe.flavour, ty, position, random),
        };
        fit(bits, range)
    }

    fn is_rare(&self, key: u64) -> bool {
        Random::new(self.recipe.seed).fork(key).one_in(8)
    }
}

impl Data<'_> {
    /// An integer that steers loops. `key` tells it from the others.
    pub(super) fn steer(&self, steering: Value, bits: u32, key: u64) -> u128 {
        let role = self.profile.roles[&steering];
        let (Recipe { count, step, shape, .. }, profile) = (self.recipe, self.profile);
        let (mut random, mut kind) = (Random::new(self.recipe.seed).fork(key), Random::new(shape).fork(key));
        let (count, step, small) = (count as i64, step as i64, random.between(0, 3));
        let drivers = || profile.roles.values().filter(|&&role| role > Role::Index).count();
        let value = match role {
            Role::Bound | Role::Start if drivers() == 1 => count,
            // Short inner loops leave fuel for the outer ones, and unequal bounds tell rows from columns.
            Role::Bound if shape == 0 && !profile.outer_bounds.contains(&steering) => {
                let short = random.between(1, 9);
                random.pick([count, count + small, count + small, short])
            }
            Role::Bound if shape == 0 => count,
            // It may be the length of a row, and rows that overlap keep a nest from its vector code.
            Role::Index if shape == 0 && profile.depth > 1 && self.recipe.seed & 16 == 0 => count + 3 + small,
            Role::Start if shape == 0 && !profile.has(Role::Bound) => count,
            Role::Start if shape == 0 => small,
            Role::Stride | Role::Index if shape == 0 => 1,
            Role::Bound => kind.pick([count, count, count, count + small, small + 1, 0]),
            Role::Start => kind.pick([count, count, small, 0, -small]),
            Role::Stride => kind.pick([1, 1, 1, small + 1, -1]),
            Role::Index => {
                let near = random.between(-step - 1, step + 1);
                kind.pick([1, 0, small, near, near, near.abs(), -1, count + small])
            }
        };
        // Moving both ends of a range by the same amount keeps its length, and brings it to where it wraps.
        let mut edge = Random::new(self.recipe.seed);
        let start = if self.recipe.is_at_edge && role != Role::Stride {
            let limit =
                edge.pick([0, 0, 1 << (bits - 1), 1 << (bits - 1), 1 << 8, 1 << 16, 1 << 31, 1 << 32]);
            let before = edge.between(0, count);
            i128::wrapping_sub(limit, edge.pick([count + 1, count, before]).into())
        } else {
            0
        };
        start.wrapping_add(value.into()) as u128 & mask(bits)
    }

    /// Whether an odd element is a signalling NaN. One among ordinary numbers shows the most.
    fn has_signalling_nans(&self) -> bool {
        self.profile.minds_signalling && !self.recipe.has_exact_floats && self.recipe.seed % 3 == 1
    }

    fn is_odd_one(&self, mut random: Random) -> bool {
        random.one_in(self.recipe.count + 2)
    }

    /// One of a few values that the whole input shares, and that a loop is likely to treat apart.
    fn landmark(&self, ty: Scalar, index: u64) -> u128 {
        let mut random = Random::new(self.recipe.seed).fork(index).fork(0);
        match random.below(5) {
            0 | 1 => self.number(ty, 0, if self.recipe.seed & 3 == 0 { 0.0 } else { -0.0 }),
            2 => self.draw(Flavour::Compared, ty, 0, random),
            3 => self.draw(Flavour::Extreme, ty, 0, random),
            _ => self.draw(Flavour::Signed, ty, 0, random),
        }
    }

    fn number(&self, ty: Scalar, int: i128, float: f64) -> u128 {
        if is_float(ty) {
            Lane::from_float(ty, float).bits
        } else {
            int as u128 & mask(width(ty, self.pointer_bits))
        }
    }

    fn draw(&self, flavour: Flavour, ty: Scalar, position: i64, mut random: Random) -> u128 {
        let whole = |value: i64| self.number(ty, value.into(), value as f64);
        let greatest = (mask(width(ty, self.pointer_bits)) >> 1) as i128;
        let is_exact = self.recipe.has_exact_floats && is_float(ty);
        let mut style = Random::new(self.recipe.seed);
        match flavour {
            Flavour::Small => whole(random.between(1, 9)),
            Flavour::Signed => whole(random.between(-8, 8)),
            Flavour::Ties => self.number(
                ty,
                random.between(-1, 2).into(),
                random.pick([-1.0, -0.0, 0.0, 0.5, 1.0, 1.0, 2.0]),
            ),
            Flavour::Units => {
                self.number(ty, random.pick([1, 1, 1, 2, -1]), random.pick([1.0, 1.0, -1.0, 2.0, 0.5]))
            }
            Flavour::Ramp if style.one_in(2) => whole(position + random.between(0, 1)),
            Flavour::Ramp => whole(self.recipe.count as i64 - position + random.between(0, 1)),
            Flavour::Uniform => self.landmark(ty, 0),
            Flavour::Sparse if self.is_odd_one(random) => self.landmark(ty, 1),
            Flavour::Sparse if style.one_in(2) => self.landmark(ty, 0),
            Flavour::Sparse => whole(random.fork(0).between(1, 100)),
            Flavour::Compared => {
                let (int, float) =
                    (random.choose(&self.profile.integers), random.choose(&self.profile.floats));
                let (float, beside) = (float.filter(|_| !is_exact).unwrap_or(0.0), random.between(-1, 1));
                self.number(ty, int.unwrap_or(0).wrapping_add(beside.into()), float + beside as f64)
            }
            Flavour::Alternating => {
                // The running sum stays in range, while the sum of every other element does not.
                let sign = 1 - 2 * (position & 1);
                self.number(ty, (greatest - greatest / 4) * i128::from(sign), (1024 * sign) as f64)
            }
            Flavour::Extreme | Flavour::Noise if is_exact => {
                self.number(ty, 0, random.between(-16, 16) as f64 / 4.0)
            }
            Flavour::Extreme if random.one_in(3) => whole(random.between(-8, 8)),
            Flavour::Extreme => {
                let [huge, tiny] =
                    [Lane::from_float(ty, f64::INFINITY).bits - 1, 1].map(|bits| Lane::new(bits).float(ty));
                let float = random.pick([f64::NAN, f64::INFINITY, 0.0, 0.0, 1.0, huge, tiny]);
                let int = random.pick([0, 1, -1, greatest, greatest - 1, !greatest, -greatest]);
                self.number(ty, int, if random.one_in(2) { float } else { -float })
            }
            Flavour::Noise => {
                let int = (u128::from(random.bits()) << 64 | u128::from(random.bits())) as i128;
                let unused = 128 - (width(ty, self.pointer_bits) >> style.below(3)).max(1);
                let fraction = random.bits() as i64 as f64 / i64::MAX as f64;
                self.number(ty, int >> unused, fraction * random.pick([1.0, 2.0, 300.0]))
            }
        }
    }
}
