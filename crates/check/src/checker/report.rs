//! Puts a difference into words: the input that shows it, and places by the names of their objects.

use itertools::Itertools;
use lanefold_ir::{Scalar, Type, Value};

use super::compare::Finding;
use super::pair::Pair;
use crate::datum::Number;
use crate::error::Stop;
use crate::input::Input;
use crate::lane::Lane;
use crate::machine::{Event, Machine};
use crate::memory::{Memory, Slice};
use crate::verdict::{Difference, Mismatch};

/// The most elements of an array that are shown on each side of its pointer.
const MAX_SHOWN: u64 = 100;

/// An address with a name.
struct Landmark {
    name: String,
    address: u64,
    object: usize,
    element: Option<Scalar>,
}

pub(super) struct Report<'a> {
    pair: &'a Pair<'a>,
    input: &'a Input<'a>,
    old: &'a Machine<'a, 'a>,
    new: &'a Machine<'a, 'a>,
    /// The memory before the call, as far as the old function read it.
    initial: Memory<'a>,
    /// The pointer arguments, then the globals, then the other objects.
    landmarks: Vec<Landmark>,
}

impl<'a> Report<'a> {
    pub(super) fn new(pair: &'a Pair, input: &'a Input, old: &'a Machine, new: &'a Machine) -> Self {
        let (function, memory) = (pair.old.codes[0].function, &old.memory);
        let pointers =
            function.args().zip(&input.arguments).filter(|&(arg, _)| function[arg].ty == Type::PTR);
        let arguments = pointers.filter_map(|(arg, lanes)| {
            let (name, address) =
                (pair.old.module.display_value(function, Value::Arg(arg)), lanes[0].address());
            let (object, _) = memory.object_at(address)?;
            Some(Landmark { name, address, object, element: pair.profile.usage[arg].element })
        });
        let mut landmarks = arguments.collect_vec();
        let mut globals =
            pair.symbols.iter().map(|symbol| format!("@{}", String::from_utf8_lossy(&symbol.name)));
        for (object, found) in (0..).map_while(|index| Some((index, memory.object(index)?))) {
            let name = globals.next();
            if name.is_some()
                || !found.extent.is_empty() && landmarks.iter().all(|known| known.object != object)
            {
                let name = name.unwrap_or_else(|| format!("object{object}"));
                landmarks.push(Landmark { name, address: found.base, object, element: None });
            }
        }
        Report { pair, input, old, new, initial: memory.rewound(), landmarks }
    }

    pub(super) fn describe(&self, finding: Finding) -> Difference {
        let function = self.pair.old.codes[0].function;
        let mismatch = match finding {
            Finding::Result(old, new) => Mismatch::Result {
                old: self.value(&self.pair.profile.result, &old),
                new: self.value(&self.pair.profile.result, &new),
            },
            Finding::Memory(Slice { location, ty }) => {
                let [old, new] = [self.old, self.new].map(|run| {
                    run.memory
                        .peek(location, ty)
                        .map_or("not written".to_owned(), |lane| Number::of(ty, lane).to_string())
                });
                let (address, is_clobbered) = self.old.memory.address_of(location);
                let when = if is_clobbered { " at a call" } else { "" };
                Mismatch::Memory { place: self.place(address, Some(ty)) + when, old, new }
            }
            Finding::Call(position) => {
                let [old, new] = [self.old, self.new].map(|run| self.call(run.events.get(position)));
                Mismatch::Call { number: position + 1, old, new }
            }
            Finding::Stop(Stop::StrayWrite(location)) => Mismatch::StrayWrite {
                place: self.place(self.new.memory.address_of(location).0, None),
                instruction: self.new.last_instruction(),
            },
            Finding::Stop(stop) => Mismatch::Fails(stop.at(self.new.last_instruction())),
        };
        let scalars =
            function.args().zip(&self.input.arguments).filter(|&(arg, _)| function[arg].ty != Type::PTR);
        let scalars = scalars.map(|(arg, lanes)| {
            (
                self.pair.old.module.display_value(function, Value::Arg(arg)),
                self.value(&self.pair.profile.params[arg], lanes),
            )
        });
        let arrays = self.landmarks.iter().enumerate().map(|(index, landmark)| {
            let first = self.landmarks[..index].iter().find(|other| other.object == landmark.object);
            let alias = first.map(|first| format!("{} = ", offset_from(first, landmark.address)));
            (landmark.name.clone(), alias.unwrap_or_default() + &self.contents(landmark))
        });
        Difference { arguments: scalars.chain(arrays).collect(), mismatch }
    }

    fn landmark(&self, address: u64) -> Option<&Landmark> {
        let (object, _) = self.initial.object_at(address)?;
        self.landmarks.iter().find(|landmark| landmark.object == object)
    }

    fn lane(&self, ty: Scalar, lane: Lane) -> String {
        match self.landmark(lane.address()) {
            Some(landmark) if ty == Scalar::Ptr && !lane.is_poison() && lane.bits != 0 => {
                offset_from(landmark, lane.address())
            }
            _ => Number::of(ty, lane).to_string(),
        }
    }

    fn value(&self, types: &[Scalar], lanes: &[Lane]) -> String {
        let scalars = types.iter().zip(lanes).map(|(&ty, &lane)| self.lane(ty, lane)).join(", ");
        match types.len() {
            0 => "_".to_owned(),
            1 => scalars,
            _ => format!("<{scalars}>"),
        }
    }

    fn call(&self, event: Option<&Event>) -> String {
        let Some(Event { callee, arguments, .. }) = event else { return "absent".to_owned() };
        let arguments = arguments.iter().map(|&(ty, lane)| self.lane(ty, lane)).join(", ");
        format!("@{}({arguments})", String::from_utf8_lossy(callee))
    }

    /// An address as an element of an array, if it is one.
    fn place(&self, address: u64, ty: Option<Scalar>) -> String {
        let Some(landmark) = self.landmark(address) else { return format!("{address:#x}") };
        let size = ty.or(landmark.element).map(|ty| self.initial.layout.size_of(ty) as i64);
        match (address.wrapping_sub(landmark.address) as i64, size) {
            (offset, Some(size)) if offset % size == 0 => format!("{}[{}]", landmark.name, offset / size),
            _ => offset_from(landmark, address),
        }
    }

    fn contents(&self, landmark: &Landmark) -> String {
        let Some(object) = self.initial.object(landmark.object) else { return "[]".to_owned() };
        let ty = landmark.element.or(object.first_read).unwrap_or(Scalar::Int(8));
        let (size, extent) = (self.initial.layout.size_of(ty), &object.extent);
        let before = landmark.address.saturating_sub(extent.start) / size;
        let after = extent.end.saturating_sub(landmark.address) / size;
        let list = |start: u64, count: u64| {
            let element = |index| {
                self.initial.peek(start + index * size, ty).map_or("_".to_owned(), |lane| self.lane(ty, lane))
            };
            (0..count.min(MAX_SHOWN)).map(element).join(", ")
        };
        let more = |count, text| if count > MAX_SHOWN { text } else { "" };
        let head = list(landmark.address - before.min(MAX_SHOWN) * size, before);
        let bar = if before > 0 { " | " } else { "" };
        format!(
            "[{}{head}{bar}{}{}]",
            more(before, "..., "),
            list(landmark.address, after),
            more(after, ", ...")
        )
    }
}

fn offset_from(landmark: &Landmark, address: u64) -> String {
    match address.wrapping_sub(landmark.address) as i64 {
        0 => landmark.name.clone(),
        offset => format!("{}{offset:+} bytes", landmark.name),
    }
}
