//! Inputs for any function, made with no hint from the user. This file places the objects that pointer
//! arguments point into.

mod data;
mod profile;
mod recipe;

use cranelift_entity::EntityRef;
use itertools::Itertools;
use lanefold_ir::{Arg, Function, Scalar, Value};

use self::data::Data;
pub(crate) use self::profile::{Profile, scalar_types};
pub(crate) use self::recipe::{Recipe, Search};
use crate::error::Stop;
use crate::lane::{Lane, Lanes, Origin, fit};
use crate::memory::{Content, Memory, PAGE, Source, Symbols};
use crate::random::Random;

/// The number of objects that pointers in memory may point to.
const POINTEES: usize = 4;

/// The arguments of a call, and the memory before it.
pub(crate) struct Input<'p> {
    pub(crate) arguments: Vec<Lanes>,
    /// Whether two pointers were put into one object.
    pub(crate) overlaps: bool,
    /// The two arguments that are equal despite `noalias`, if there are such.
    pub(crate) twins: Option<[Origin; 2]>,
    data: Data<'p>,
    memory: Memory<'p>,
}

impl<'p> Input<'p> {
    /// The input that `recipe` describes. Given the memory that a run of it left, objects are moved so that
    /// they start or end at the edge of a page.
    pub(crate) fn new(
        function: &Function,
        profile: &'p Profile,
        symbols: &Symbols,
        recipe: Recipe,
        earlier: Option<&Memory>,
    ) -> Result<Self, Stop> {
        let mut data =
            Data { profile, recipe, pointer_bits: symbols.layout.pointer_bits, targets: Vec::new() };
        let (memory, random) = (Memory::new(symbols)?, Random::new(recipe.seed).fork(1));
        let mut placer = Placer { function, profile, symbols, recipe, earlier, memory, random, twins: None };
        let (pointers, overlaps) = placer.pointers()?;
        data.targets = placer.targets(&pointers)?;
        let argument = |arg: Arg| -> Lanes {
            let (param, key) = (&function[arg], (arg.index() as u64) << 32);
            let lane = |(&ty, lane): (&Scalar, u64)| match (ty, profile.roles.contains_key(&Value::Arg(arg)))
            {
                _ if let Some((probed, lane)) = recipe.probe
                    && probed == arg =>
                {
                    lane
                }
                (Scalar::Ptr, _) => pointers[arg.index()].unwrap_or_else(|| {
                    let target = Random::new(recipe.seed).fork(key + lane).choose(&data.targets);
                    placer.memory.pointer_to(target.unwrap_or(0))
                }),
                (Scalar::Int(bits), true) if bits > 1 => {
                    Lane::new(fit(data.steer(Value::Arg(arg), bits, key), param.range))
                }
                _ => Lane::new(fit(data.scalar(ty, key + lane).bits, param.range)),
            };
            profile.params[arg].iter().zip(0..).map(lane).collect()
        };
        let arguments = function.args().map(argument).collect();
        let overlaps = overlaps || recipe.overlap.is_some() && profile.loads_pointers;
        Ok(Input { arguments, overlaps, twins: placer.twins, data, memory: placer.memory })
    }

    /// The memory before the call.
    pub(crate) fn memory(&self) -> Memory<'_> {
        let mut memory: Memory = self.memory.clone();
        memory.source = Some(&self.data);
        memory
    }
}

struct Placer<'a, 'p> {
    function: &'a Function,
    profile: &'a Profile,
    symbols: &'a Symbols,
    recipe: Recipe,
    earlier: Option<&'a Memory<'a>>,
    memory: Memory<'p>,
    random: Random,
    twins: Option<[Origin; 2]>,
}

impl Placer<'_, '_> {
    /// The least alignment that an argument is known to need. More would hide a false promise of it.
    fn align(&self, arg: Arg) -> u64 {
        let usage = self.profile.usage[arg];
        let align = if usage.element.is_some() && !self.recipe.seed.is_multiple_of(8) {
            usage.align
        } else {
            self.profile.align
        };
        align.max(self.function[arg].align).max(1).into()
    }

    fn element_size(&self, arg: Arg) -> Option<u64> {
        self.profile.usage[arg].element.map(|ty| self.memory.layout.size_of(ty))
    }

    fn object(&mut self, align: u64) -> Result<Lane, Stop> {
        let (anywhere, at_start) = (self.random.below(PAGE), self.random.one_in(3));
        let shift = match self.earlier.and_then(|earlier| earlier.object(self.memory.object_count())) {
            Some(object) if at_start => {
                object.base.wrapping_sub(object.extent.start).wrapping_add(align - 1) % PAGE
            }
            Some(object) => object.base.wrapping_sub(object.extent.end) % PAGE,
            None => anywhere,
        };
        self.memory.add(shift / align * align, None, Content::Invented)
    }

    /// A pointer `bytes` from `base` in the same object, which grows to hold it if it can.
    fn beside(&mut self, base: Lane, bytes: i64, align: u64) -> Lane {
        let align = align as i64;
        let pointer =
            self.memory.advance(base, (bytes.signum() * (bytes.abs() + align - 1) / align * align) as u64);
        if self.memory.spans(base.origin, pointer.address(), pointer.address()) { pointer } else { base }
    }

    /// The value of each pointer argument, and whether two were made to overlap.
    fn pointers(&mut self) -> Result<(Vec<Option<Lane>>, bool), Stop> {
        let (function, profile) = (self.function, self.profile);
        let mut args = function.args().filter(|&arg| function[arg].ty.is_ptr()).collect_vec();
        if self.random.one_in(2) {
            args.reverse();
        }
        let mut pointers = vec![None; function.args().len()];
        for &arg in &args {
            pointers[arg.index()] = Some(self.object(self.align(arg))?);
        }
        args.retain(|&arg| profile.spans.iter().all(|&(_, end)| end != arg));
        if self.recipe.is_in_place {
            self.put_in_place(&args, &mut pointers)?;
        }
        args.retain(|&arg| !function[arg].noalias);
        let overlaps = self
            .recipe
            .overlap
            .is_some_and(|distance| self.overlap(&args, &mut pointers, distance).is_some());
        for &(begin, end) in &profile.spans {
            let size = self.element_size(begin).or(self.element_size(end)).unwrap_or(profile.align.into());
            let sign = if self.recipe.shape % 3 == 1 { -1 } else { 1 };
            let bytes = sign * (self.recipe.count * size) as i64;
            pointers[end.index()] = pointers[begin.index()].map(|begin| self.beside(begin, bytes, 1));
        }
        Ok((pointers, overlaps))
    }

    /// Gives an output and an input the same address, if their elements have one size and either is `noalias`.
    fn put_in_place(&mut self, args: &[Arg], pointers: &mut [Option<Lane>]) -> Result<(), Stop> {
        let is_fair = |&[output, input]: &[Arg; 2]| {
            output != input
                && self.profile.usage[output].is_written
                && self.profile.usage[input].is_read
                && (self.function[output].noalias || self.function[input].noalias)
                && self.element_size(output) == self.element_size(input)
        };
        let pairs = args.iter().cartesian_product(args).map(|(&output, &input)| [output, input]);
        let pairs = pairs.filter(is_fair).collect_vec();
        let Some(pair @ [output, input]) = self.random.choose(&pairs) else { return Ok(()) };
        let stricter = if self.align(output) > self.align(input) { output } else { input };
        let shared = pointers[stricter.index()].expect("each pointer argument has an object");
        let twins = [
            self.memory.origins.derive(shared.origin, false)?,
            self.memory.origins.derive(shared.origin, false)?,
        ];
        for (arg, origin) in pair.into_iter().zip(twins) {
            pointers[arg.index()] = Some(Lane { origin, ..shared });
        }
        self.twins = Some(twins);
        Ok(())
    }

    /// Moves one of `args` to `distance` elements from another, or from a global. One of the two is written,
    /// where that is known.
    fn overlap(&mut self, args: &[Arg], pointers: &mut [Option<Lane>], distance: i64) -> Option<()> {
        let written = args.iter().copied().filter(|&arg| self.profile.usage[arg].is_written).collect_vec();
        let moved = self.random.choose(if written.is_empty() { args } else { &written })?;
        let others = args
            .iter()
            .filter(|&&arg| arg != moved)
            .filter_map(|&arg| Some((pointers[arg.index()]?, self.element_size(arg))));
        let globals = self.symbols.variables().map(|pointer| (pointer, None));
        let (base, size) = self.random.choose(&others.chain(globals).collect_vec())?;
        let (own, align) = (self.element_size(moved).unwrap_or(1), self.align(moved));
        let bytes = distance * self.random.pick([own, size.unwrap_or(own)]) as i64;
        let base = self.memory.advance(base, base.address().wrapping_neg() % align);
        pointers[moved.index()] = Some(self.beside(base, bytes, align));
        Some(())
    }

    /// The addresses that pointers in memory may hold.
    fn targets(&mut self, pointers: &[Option<Lane>]) -> Result<Vec<u64>, Stop> {
        if !self.profile.loads_pointers {
            return Ok(Vec::new());
        }
        let align = u64::from(self.profile.align);
        let mut targets: Vec<Lane> = (0..POINTEES).map(|_| self.object(align)).try_collect()?;
        if let Some(distance) = self.recipe.overlap {
            let shared = self
                .function
                .args()
                .filter(|&arg| !self.function[arg].noalias)
                .filter_map(|arg| pointers[arg.index()]);
            let base = self.random.choose(&shared.chain([targets[0]]).collect_vec()).unwrap_or(targets[0]);
            let bytes = distance * self.random.pick([1, 4, 8]);
            targets = vec![self.beside(base, bytes, align.min(4)), targets[0]];
        }
        Ok(targets.iter().map(|target| target.address()).collect())
    }
}
