//! The arguments that a function is timed on, made from its IR and its directives, and the comparison of what two
//! builds left in them.

use itertools::{Itertools, izip};
use lanefold::check::Interpreter;
use lanefold::ir::{Flags, Function, FunctionId, Module, Scalar, Type};

use super::directives::Directives;
use crate::error::{Error, Result};

const DEFAULT_N: u32 = 2000;
const MAX_ARRAY_BYTES: f64 = (1u64 << 28) as f64;
/// The relative error allowed in floats that may be reassociated.
const REASSOCIATION_TOLERANCE: f64 = 1e-3;

/// A type of number that C can pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Int { bytes: usize },
    Float,
    Double,
}

impl Number {
    fn of(ty: Type) -> Option<Number> {
        match ty {
            Type::Scalar(Scalar::Int(bits @ (1 | 8 | 16 | 32 | 64))) => {
                Some(Number::Int { bytes: bits.div_ceil(8) as usize })
            }
            Type::F32 => Some(Number::Float),
            Type::F64 => Some(Number::Double),
            _ => None,
        }
    }

    pub(super) fn bytes(self) -> usize {
        match self {
            Number::Int { bytes } => bytes,
            Number::Float => 4,
            Number::Double => 8,
        }
    }

    fn encode(self, value: f64) -> Vec<u8> {
        match self {
            Number::Int { bytes } => (value.floor() as i128).to_le_bytes()[..bytes].to_vec(),
            Number::Float => (value as f32).to_le_bytes().to_vec(),
            Number::Double => value.to_le_bytes().to_vec(),
        }
    }

    /// How `found` differs from `expected`, if it does.
    fn difference(self, expected: &[u8], found: &[u8], tolerance: f64) -> Option<String> {
        let [a, b] = [expected, found]
            .map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        let [a, b] = match self {
            _ if a == b => return None,
            Number::Int { .. } => return Some(format!("{b:#x}, not {a:#x}")),
            Number::Float => [a, b].map(|bits| f64::from(f32::from_bits(bits as u32))),
            Number::Double => [a, b].map(f64::from_bits),
        };
        let is_close = tolerance > 0.0 && a.is_finite() && (a - b).abs() <= tolerance * a.abs().max(1.0);
        (!(is_close || a.is_nan() && b.is_nan())).then(|| format!("{b:?}, not {a:?}"))
    }
}

/// An argument: one number, or a pointer to an array of them.
pub(super) struct Argument {
    name: String,
    pub(super) number: Number,
    pub(super) is_array: bool,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Workload {
    pub(super) function: String,
    pub(super) n: u32,
    pub(super) arguments: Vec<Argument>,
    pub(super) result: Option<Number>,
    pub(super) tolerance: f64,
}

impl Workload {
    pub(super) fn new(
        module: &Module,
        id: FunctionId,
        directives: &Directives,
        reassociate: bool,
    ) -> Result<Workload> {
        let function = &module[id];
        let title = String::from_utf8_lossy(function.name()).into_owned();
        let unsupported = |what: &str| {
            Error::usage(format!(
                "cannot call `{title}`: {what} is not an integer, a float or an array of them"
            ))
        };
        let names = function.args().enumerate().map(|(index, arg)| match &function[arg].name {
            Some(name) => String::from_utf8_lossy(name).into_owned(),
            None => index.to_string(),
        });
        let names = names.collect_vec();
        if let Some(unknown) =
            directives.sizes.keys().chain(directives.fills.keys()).find(|name| !names.contains(name))
        {
            return Err(Error::usage(format!(
                "`{title}` has no parameter `{unknown}`; it has {}",
                names.join(", ")
            )));
        }

        let n = directives.n.unwrap_or(DEFAULT_N);
        let is_size = size_parameters(function, &names);
        let elements = Interpreter::new(module, id).element_types();
        let mut random = Random(0);
        let mut arguments = Vec::new();
        for (arg, name, is_size, element) in izip!(function.args(), names, is_size, elements) {
            let is_array = function[arg].ty == Type::PTR;
            let ty = if is_array { element.map_or(Type::I8, Type::Scalar) } else { function[arg].ty };
            let number = Number::of(ty).ok_or_else(|| unsupported(&format!("its parameter `{name}`")))?;
            let count = match directives.sizes.get(&name) {
                _ if !is_array => 1.0,
                Some(count) => count.evaluate(n)?.ceil(),
                // Room for most strides and offsets. What the function does not touch costs it nothing.
                None => 8.0 * f64::from(n) + 256.0,
            };
            if !(0.0..=MAX_ARRAY_BYTES).contains(&(count * number.bytes() as f64)) {
                return Err(Error::usage(format!(
                    "`{name}` would have {count} elements; an array holds 0 to 256 MiB"
                )));
            }
            let (low, high) = match (directives.fills.get(&name), number) {
                (Some((low, high)), _) => (low.evaluate(n)?, high.evaluate(n)?),
                _ if is_size => (n.into(), n.into()),
                _ if ty == Type::I1 => (0.0, 1.0),
                (_, Number::Float | Number::Double) => (-1.0, 1.0),
                (_, Number::Int { bytes: 1 | 2 }) if is_array => (0.0, 65535.0),
                // The same whether the callee expects it signed or unsigned.
                (_, Number::Int { bytes: 1 | 2 }) => (1.0, 127.0),
                _ => (-1000.0, 1000.0),
            };
            let width = high - low + if let Number::Int { .. } = number { 1.0 } else { 0.0 };
            // C passes a narrow integer as an `int`.
            let number = if !is_array && number.bytes() < 4 { Number::Int { bytes: 4 } } else { number };
            let bytes =
                (0..count as usize).flat_map(|_| number.encode(low + width * random.fraction())).collect();
            arguments.push(Argument { name, number, is_array, bytes });
        }

        let result = match function.result() {
            Type::Void => None,
            // Every build gets its arrays at the same addresses.
            Type::PTR => Some(Number::Int { bytes: size_of::<usize>() }),
            ty => Some(Number::of(ty).ok_or_else(|| unsupported("its result"))?),
        };
        let may_reassociate =
            reassociate || function.all_insts().any(|inst| function[inst].flags.contains(Flags::REASSOC));
        let tolerance =
            directives.tolerance.unwrap_or(if may_reassociate { REASSOCIATION_TOLERANCE } else { 0.0 });
        Ok(Workload { function: title, n, arguments, result, tolerance })
    }

    /// The first difference between two images, each of which is the arguments after a call and then its result.
    pub(super) fn first_difference(&self, expected: &[u8], found: &[u8], tolerance: f64) -> Option<String> {
        let arguments = self.arguments.iter().map(|each| (Some(&each.name), each.number, each.bytes.len()));
        let mut start = 0;
        for (name, number, length) in
            arguments.chain(self.result.map(|number| (None, number, number.bytes())))
        {
            let [expected, found] =
                [expected, found].map(|image| image[start..start + length].chunks(number.bytes()));
            for (index, (expected, found)) in expected.zip(found).enumerate() {
                if let Some(difference) = number.difference(expected, found, tolerance) {
                    let place = name.map_or("the result".to_owned(), |name| format!("{name}[{index}]"));
                    return Some(format!("{place} is {difference}"));
                }
            }
            start += length;
        }
        None
    }

    pub(super) fn image_bytes(&self) -> usize {
        self.arguments.iter().map(|each| each.bytes.len()).sum::<usize>()
            + self.result.map_or(0, Number::bytes)
    }
}

/// Which parameters give the size: the one called `n`, else the lengths of Rust's slices, else the last integer.
fn size_parameters(function: &Function, names: &[String]) -> Vec<bool> {
    let is_int = function.args().map(|arg| function[arg].ty.is_int()).collect_vec();
    let last_int = is_int.iter().rposition(|&is_int| is_int);
    let rules: [&dyn Fn(usize) -> bool; 3] =
        [&|index| names[index] == "n", &|index| names[index].ends_with(".1"), &|index| {
            Some(index) == last_int
        }];
    let mut choices =
        rules.iter().map(|rule| (0..names.len()).map(|index| is_int[index] && rule(index)).collect_vec());
    choices.find(|choice| choice.contains(&true)).unwrap_or(vec![false; names.len()])
}

/// SplitMix64. A sequence of our own keeps the inputs, and so the figures, the same from release to release.
struct Random(u64);

impl Random {
    /// A number in `0.0..1.0`, with few enough bits that scaling it never rounds up to the end of a range.
    fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        f64::from((mixed >> 32) as u32) / (f64::from(u32::MAX) + 1.0)
    }
}
