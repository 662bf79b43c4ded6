//! The options that steer the vectorizer, which most commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanefold::target::{Family, InvalidProcessor, Processor};
use lanefold::{Detail, Report, Tail, Target, Uf, UnknownLibrary, VectorLibrary, Vectorizer, Vf, vplan};

use crate::error::{Error, Result};
use crate::excerpt::SourceText;
use crate::input::Input;
use crate::packing::BeforeSlp;
use crate::{names, output};

/// The file of glibc's vector maths library.
pub(crate) const LIBMVEC: &str = "libmvec.so.1";

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Vectorizer options")]
pub(crate) struct Options {
    /// Lanes per vector, a power of two [default: the cost model's choice]
    #[arg(long, value_name = "N")]
    pub(crate) vf: Option<Vf>,

    /// Vectors per iteration [default: the cost model's choice]
    #[arg(long, value_name = "N")]
    pub(crate) uf: Option<Uf>,

    /// Whether the last iterations run in a remainder loop or under a mask [default: auto]
    #[arg(long, value_name = "MODE", value_parser = tail_modes())]
    pub(crate) tail: Option<Tail>,

    /// The processor [default: from the function's attributes, the module's triple or the host]
    #[arg(long, value_name = "NAME", value_parser = target_names())]
    pub(crate) target: Option<String>,

    /// A processor file with the timings to use, as `lanefold calibrate` writes; the instruction set stays the target's
    #[arg(long, value_name = "FILE")]
    pub(crate) target_file: Option<PathBuf>,

    /// Call the vector maths functions of libmvec (as installed), libmvec-2.N (of glibc 2.N), sleef or sleef-gnuabi
    #[arg(long, value_name = "NAME", value_parser = vector_library)]
    pub(crate) veclib: Option<VectorLibrary>,

    /// Work on this function alone, by its symbol or by its name in the source
    #[arg(long, value_name = "NAME")]
    pub(crate) function: Option<String>,

    /// Let floating-point operations be reordered, as if they had `reassoc`
    #[arg(long)]
    pub(crate) reassociate: bool,

    /// Use replicate regions in place of masked intrinsics and safe divisors
    #[arg(long)]
    pub(crate) replicate_predicated: bool,

    /// Take this strategy wherever it applies, whatever it costs; the first that is given goes first
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(vplan::strategy_names()))]
    pub(crate) strategy: Vec<String>,

    /// Never read past an early exit, or a field under a false guard, unless the memory is provably readable
    #[arg(long)]
    pub(crate) no_read_ahead: bool,

    /// Use UF 1 in a loop that is marked against unrolling, as `cc` does; -fno-unroll-loops marks every loop
    #[arg(long)]
    pub(crate) obey_nounroll: bool,

    /// Make vector code earn its size, as `cc` does below -O3
    #[arg(long)]
    pub(crate) weigh_size: bool,

    /// Threads to work with; the output is the same [default: one per core]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroUsize>,

    /// Whether to try out advice, which a command asks for if it shows any.
    #[arg(skip)]
    pub(crate) advises: bool,

    /// Whether LLVM's SLP vectorizer takes the loops that stay scalar, so that vector code must beat its work.
    #[arg(skip)]
    pub(crate) precedes_slp: bool,
}

#[derive(Parser)]
#[command(name = "LANEFOLD_FLAGS", no_binary_name = true, disable_help_flag = true)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

fn tail_modes() -> impl TypedValueParser<Value = Tail> {
    PossibleValuesParser::new(["auto", "epilogue", "fold"]).try_map(|name| name.parse::<Tail>())
}

/// A library by name. What libmvec has depends on its release, so `libmvec` is the host's if that can be found.
fn vector_library(name: &str) -> Result<VectorLibrary, UnknownLibrary> {
    if name.eq_ignore_ascii_case("libmvec") {
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let folders = [multiarch.as_str(), "/usr/lib64", "/usr/lib"];
        if let Some(file) = folders.iter().find_map(|it| std::fs::read(Path::new(it).join(LIBMVEC)).ok()) {
            return Ok(VectorLibrary::libmvec_in(&file));
        }
    }
    name.parse()
}

pub(crate) fn target_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Target::NAMES.iter().copied())
}

pub(crate) fn named_target(name: Option<&str>) -> Result<Option<Target>> {
    name.map(Target::named).transpose().map_err(Error::usage)
}

pub(crate) fn is_arm(target: &str) -> bool {
    Target::named(target).is_ok_and(|target| target.family() == Family::Neon)
}

fn read_processor(path: &Path) -> Result<Processor> {
    let text = std::fs::read_to_string(path).map_err(Error::io("read", path))?;
    text.parse().map_err(|error: InvalidProcessor| {
        let source = SourceText::new(path.display().to_string(), text.as_bytes());
        Error::in_text(&source, format!("{}: {error}", source.name()), error.span(), error.message())
    })
}

/// The number of threads that was asked for, or else one per core.
pub(crate) fn thread_count(asked: Option<NonZeroUsize>) -> usize {
    // Counting them reads several files.
    static CORES: LazyLock<Option<NonZeroUsize>> =
        LazyLock::new(|| std::thread::available_parallelism().ok());
    asked.or_else(|| *CORES).map_or(1, NonZeroUsize::get)
}

impl Options {
    /// The options of a build, which has them from the variable `LANEFOLD_FLAGS`.
    pub(crate) fn of_build() -> Result<Options, clap::Error> {
        Options::of_flags(&std::env::var("LANEFOLD_FLAGS").unwrap_or_default())
    }

    /// The options of a build in which that variable has this value.
    pub(crate) fn of_flags(flags: &str) -> Result<Options, clap::Error> {
        Ok(Options { obey_nounroll: true, ..Flags::try_parse_from(flags.split_whitespace())?.options })
    }

    /// These options, and `other`'s where these say nothing.
    pub(crate) fn or(self, other: Options) -> Options {
        Options {
            vf: self.vf.or(other.vf),
            uf: self.uf.or(other.uf),
            tail: self.tail.or(other.tail),
            target: self.target.or(other.target),
            target_file: self.target_file.or(other.target_file),
            veclib: self.veclib.or(other.veclib),
            function: self.function.or(other.function),
            reassociate: self.reassociate || other.reassociate,
            replicate_predicated: self.replicate_predicated || other.replicate_predicated,
            strategy: [self.strategy, other.strategy].concat(),
            no_read_ahead: self.no_read_ahead || other.no_read_ahead,
            obey_nounroll: self.obey_nounroll || other.obey_nounroll,
            weigh_size: self.weigh_size || other.weigh_size,
            threads: self.threads.or(other.threads),
            advises: self.advises || other.advises,
            precedes_slp: self.precedes_slp || other.precedes_slp,
        }
    }

    pub(crate) fn vectorizer(&self) -> Result<Vectorizer> {
        self.vectorizer_with(self.processor()?)
    }

    /// The same options, for a report with advice.
    pub(crate) fn advising(&self) -> Options {
        Options { advises: true, ..self.clone() }
    }

    /// Reads the processor file, if there is one.
    pub(crate) fn processor(&self) -> Result<Option<Processor>> {
        self.target_file.as_deref().map(read_processor).transpose()
    }

    /// The vectorizer, with a [`processor`](Self::processor) that has been read already.
    pub(crate) fn vectorizer_with(&self, processor: Option<Processor>) -> Result<Vectorizer> {
        let mut vectorizer = Vectorizer::new()
            .tail(self.tail.unwrap_or_default())
            .reassociate(self.reassociate)
            .replicate_predicated(self.replicate_predicated)
            .read_ahead(!self.no_read_ahead)
            .obey_nounroll(self.obey_nounroll)
            .weigh_size(self.weigh_size)
            .advise(self.advises)
            .threads(thread_count(self.threads));
        if self.precedes_slp {
            vectorizer = vectorizer.cost_model(BeforeSlp::default());
        }
        if let Some(vf) = self.vf {
            vectorizer = vectorizer.vf(vf);
        }
        if let Some(uf) = self.uf {
            vectorizer = vectorizer.uf(uf);
        }
        if let Some(target) = named_target(self.target.as_deref())? {
            vectorizer = vectorizer.target(target);
        }
        if let Some(processor) = processor {
            vectorizer = vectorizer.processor(processor);
        }
        if let Some(library) = self.veclib {
            vectorizer = vectorizer.vector_library(library);
        }
        if let Some(function) = &self.function {
            vectorizer = vectorizer.function(function);
        }
        for name in &self.strategy {
            vectorizer = vectorizer.prefer(name);
        }
        Ok(vectorizer)
    }

    /// Vectorizes the input in place, and warns of any fault.
    pub(crate) fn vectorize(&self, input: &mut Input, detail: Detail) -> Result<Report> {
        let vectorizer = self.vectorizer()?.detail(detail);
        let mut report = Report::default();
        match &self.function {
            None => report = vectorizer.run(&mut input.module)?,
            Some(name) => {
                for function in input.functions_holding(name)? {
                    let symbol = input.function_name(function);
                    let own = vectorizer.clone().function(&symbol).run(&mut input.module)?;
                    report.loops.extend(own.loops);
                    report.faults.extend(own.faults);
                }
            }
        }
        warn_of_faults(&report, input);
        Ok(report)
    }
}

fn warn_of_faults(report: &Report, input: &Input) {
    for fault in &report.faults {
        output::warn(format!(
            "`{}` was left as it was, because of a fault: {}\n\
             This is a bug in lanefold. Please report it, with `{}`.",
            names::demangle(&fault.function),
            fault.message,
            input.name
        ));
    }
}
