//! Runs one function on arguments that the user gives.

use std::fmt::{self, Display};

use cranelift_entity::EntityRef;
use itertools::Itertools;
use lanefold_ir::{Arg, Block, Cfg, Function, FunctionId, Module, Scalar, Type, Value};

use crate::datum::{Datum, Number};
use crate::error::{ArgumentError, RunError, Stop};
use crate::input::{Profile, scalar_types};
use crate::lane::{Lane, Lanes};
use crate::loops::Loop;
use crate::machine::{Floats, Machine};
use crate::memory::{Content, Layout, Memory, Promises, Symbols};
use crate::program::{Program, Rules};

/// Runs a function, with poison and undefined behaviour as LLVM defines them.
///
/// ```
/// use lanefold_check::Interpreter;
/// use lanefold_ir::Module;
///
/// let module = Module::parse(
///     "define i32 @swap(ptr %p, i32 %new) {
///        %old = load i32, ptr %p
///        store i32 %new, ptr %p
///        ret i32 %old
///      }",
/// )?;
/// let interpreter = Interpreter::new(&module, module.find_function(b"swap").unwrap());
/// let outcome = interpreter.run(&interpreter.parse_arguments(&["[1,2]", "7"])?)?;
/// assert_eq!(outcome.to_string(), "result = 1\n%p = [7, 2]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Interpreter<'m> {
    module: &'m Module,
    function: FunctionId,
    fuel: u64,
    fuse: bool,
}

/// What a run gave.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The result, unless the function returns `void`. A struct or an array is a vector of its scalars.
    pub result: Option<Datum>,
    /// The arguments, with each array as the function left it.
    pub arguments: Vec<Datum>,
    /// The blocks that ran, in the function's order, and how often.
    pub blocks: Vec<(Block, u64)>,
    /// Whether LLVM allows no other outcome, but for the bits of a NaN and the fast-math flags. It is false if
    /// the run froze poison, took `minnum` of both zeros or of a signalling NaN, or read the bits of a NaN.
    pub is_determined: bool,
    names: Vec<String>,
}

impl<'m> Interpreter<'m> {
    /// An interpreter for one function of a module.
    pub fn new(module: &'m Module, function: FunctionId) -> Self {
        Interpreter { module, function, fuel: 100_000_000, fuse: false }
    }

    /// Ends a run after this many instructions, where each lane counts as one. The default is 100 million.
    #[must_use]
    pub fn fuel(self, fuel: u64) -> Self {
        Interpreter { fuel, ..self }
    }

    /// Whether `llvm.fmuladd` rounds once. By default it rounds twice.
    #[must_use]
    pub fn fuse(self, fuse: bool) -> Self {
        Interpreter { fuse, ..self }
    }

    /// The type of what the function reads or writes through each parameter, if it does.
    pub fn element_types(&self) -> Vec<Option<Scalar>> {
        let function = self.body();
        let cfg = Cfg::new(function);
        let profile = Profile::new(self.module, self.function, &cfg, &Loop::all(function, &cfg));
        function.args().map(|arg| profile.usage[arg].element).collect()
    }

    /// Reads one argument for each parameter: `3`, `0xff`, `-1.5`, `nan`, `true`, `poison`, `null`, the vector
    /// `<1,2>`, the array `[1,2,3]` or `i16[1,2,3]`, or `@0+4` for four bytes into the first argument's array.
    pub fn parse_arguments(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Datum>, ArgumentError> {
        self.check_count(texts.len())?;
        let (function, elements) = (self.body(), self.element_types());
        let parse = |(arg, text): (Arg, &str)| {
            let element = elements[arg.index()];
            let datum = match function[arg].ty {
                Type::PTR => Datum::parse_pointer(text, element),
                Type::Scalar(ty) => Number::parse(text, ty).map(Datum::Scalar),
                Type::Vector(ty, _) => Datum::parse_vector(text, ty),
                _ => None,
            };
            datum.ok_or_else(|| self.mismatch(arg, text))
        };
        function.args().zip(texts.iter().map(|text| text.as_ref().trim())).map(parse).collect()
    }

    /// Calls the function. Global variables hold their initial values.
    pub fn run(&self, arguments: &[Datum]) -> Result<Outcome, RunError> {
        self.check_count(arguments.len())?;
        let function = self.body();
        let mut symbols = Symbols::new(Layout::of(self.module), true);
        let program = Program::new(self.module, self.function, Rules::PLAIN, &mut symbols);
        let mut memory = Memory::new(&symbols).map_err(|_| RunError::MemoryLimit)?;
        let lanes = self.place(arguments, &mut memory)?;

        let mut machine =
            Machine::new(&program, memory, Floats { fuse: self.fuse, ..Floats::default() }, self.fuel);
        machine.promises = Some(Promises::new(Some(self.module)));
        let result = machine.run(&lanes).map_err(|stop| stop.at(machine.last_instruction()))?;

        let Machine { memory, floats, visits, froze_poison, .. } = machine;
        let after = |(datum, lanes): (&Datum, &Lanes)| match *datum {
            Datum::Array(ty, ref elements) => {
                let addresses = (lanes[0].address()..).step_by(self.stride(ty) as usize);
                let now =
                    |(address, &before)| memory.peek(address, ty).map_or(before, |lane| Number::of(ty, lane));
                Datum::Array(ty, addresses.zip(elements).map(now).collect())
            }
            _ => datum.clone(),
        };
        Ok(Outcome {
            result: result_datum(self.module, function.result(), &result, arguments, &lanes),
            arguments: arguments.iter().zip(&lanes).map(after).collect(),
            blocks: function
                .blocks()
                .map(|block| (block, visits[block]))
                .filter(|&(_, times)| times > 0)
                .collect(),
            is_determined: !(froze_poison
                || floats.loose_zeros
                || floats.signalling_picks > 0
                || floats.saw_open_bits
                || memory.saw_open_bits()),
            names: function.args().map(|arg| self.name(arg)).collect(),
        })
    }

    fn body(&self) -> &'m Function {
        &self.module[self.function]
    }

    fn name(&self, arg: Arg) -> String {
        self.module.display_value(self.body(), Value::Arg(arg))
    }

    fn stride(&self, element: Scalar) -> u64 {
        self.module.alloc_size(Type::Scalar(element)).unwrap_or(1).max(1)
    }

    fn check_count(&self, given: usize) -> Result<(), ArgumentError> {
        let expected = self.body().args().len();
        if given == expected { Ok(()) } else { Err(ArgumentError::Count { expected, given }) }
    }

    fn mismatch(&self, arg: Arg, given: impl ToString) -> ArgumentError {
        let expected = match (self.body()[arg].ty, self.element_types()[arg.index()]) {
            (Type::PTR, Some(element)) => {
                format!("an array of {}, such as [1,2,3]", self.module.display_type(Type::Scalar(element)))
            }
            (Type::PTR, None) => "an array, such as [1,2,3]".to_owned(),
            (ty, _) => self.module.display_type(ty),
        };
        ArgumentError::Mismatch { parameter: self.name(arg), expected, given: given.to_string() }
    }

    /// Puts the arrays in memory, and gives the lanes of every argument.
    fn place(&self, arguments: &[Datum], memory: &mut Memory) -> Result<Vec<Lanes>, RunError> {
        let function = self.body();
        let mut placed: Vec<Lanes> = Vec::new();
        for (arg, datum) in function.args().zip(arguments) {
            let lanes_of = |numbers: &[Number], ty| {
                numbers
                    .iter()
                    .map(|number| number.lane(ty))
                    .collect::<Option<Lanes>>()
                    .ok_or_else(|| self.mismatch(arg, datum))
            };
            placed.push(match (datum, function[arg].ty) {
                (&Datum::Scalar(number), Type::Scalar(ty)) => lanes_of(&[number], ty)?,
                (Datum::Vector(numbers), Type::Vector(ty, lanes)) if numbers.len() == lanes as usize => {
                    lanes_of(numbers, ty)?
                }
                (
                    &Datum::Array(
                        ty @ (Scalar::Int(1..=128)
                        | Scalar::F16
                        | Scalar::BF16
                        | Scalar::F32
                        | Scalar::F64
                        | Scalar::Ptr),
                        ref numbers,
                    ),
                    Type::PTR,
                ) => {
                    let array = self.array(ty, &lanes_of(numbers, ty)?, memory);
                    [array.map_err(|_| RunError::MemoryLimit)?].into()
                }
                (&Datum::Into { argument, .. }, Type::PTR)
                    if matches!(arguments.get(argument), Some(Datum::Array(..))) =>
                {
                    Lanes::new()
                }
                _ => return Err(self.mismatch(arg, datum).into()),
            });
        }
        for (index, datum) in arguments.iter().enumerate() {
            if let Datum::Into { argument, offset } = *datum {
                placed[index] = [memory.advance(placed[argument][0], offset as u64)].into();
            }
        }
        Ok(placed)
    }

    fn array(&self, ty: Scalar, elements: &[Lane], memory: &mut Memory) -> Result<Lane, Stop> {
        let stride = self.stride(ty);
        let base = memory.add(0, Some(stride * elements.len() as u64), Content::Uninitialized)?;
        for (index, &element) in (0..).zip(elements) {
            memory.store(memory.advance(base, index * stride), ty, element, false)?;
        }
        Ok(base)
    }
}

/// A result as the user would write it: a pointer into an array names that array.
fn result_datum(
    module: &Module,
    ty: Type,
    result: &[Lane],
    arguments: &[Datum],
    placed: &[Lanes],
) -> Option<Datum> {
    let numbers = scalar_types(module, ty)
        .into_iter()
        .zip(result)
        .map(|(ty, &lane)| Number::of(ty, lane))
        .collect_vec();
    if matches!(ty, Type::Vector(..) | Type::Carried(_)) {
        return Some(Datum::Vector(numbers));
    }
    let into = |address: u64| {
        let offsets = arguments
            .iter()
            .zip(placed)
            .enumerate()
            .filter(|(_, (datum, _))| matches!(datum, Datum::Array(..)));
        let offsets =
            offsets.map(|(argument, (_, lanes))| (argument, address.wrapping_sub(lanes[0].address()) as i64));
        let (argument, offset) = offsets.min_by_key(|(_, offset)| offset.unsigned_abs())?;
        (offset.unsigned_abs() < 1 << 23).then_some(Datum::Into { argument, offset })
    };
    match *numbers.first()? {
        number @ Number::Address(address) => Some(into(address).unwrap_or(Datum::Scalar(number))),
        number => Some(Datum::Scalar(number)),
    }
}

impl Display for Outcome {
    /// The result and the arrays, one to a line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = self.result.iter().map(|result| format!("result = {result}"));
        let arrays =
            self.names.iter().zip(&self.arguments).filter(|(_, datum)| matches!(datum, Datum::Array(..)));
        result.chain(arrays.map(|(name, datum)| format!("{name} = {datum}"))).format("\n").fmt(f)
    }
}
