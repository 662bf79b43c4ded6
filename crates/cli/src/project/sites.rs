//! Where a module's loops are written, and which lines each of them runs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanefold::analysis::FunctionInfo;
use lanefold::ir::{Block, Function, Inst, Module, Scalar, SourceLocation, Type};
use lanefold::{LoopReport, Report};

use super::attribution::{Frame, Trace};
use super::{Standing, canonical, profile};
use crate::explain::{Sources, path_of};
use crate::names;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum File {
    Source(PathBuf),
    /// The IR of the unit with this index, for a loop without a location.
    Ir(usize),
}

/// Where a loop is written.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) file: File,
    /// The file's name for a terminal.
    pub(crate) file_name: String,
    pub(crate) line: u32,
    pub(crate) column: u32,
    /// The function that it is written in, demangled. That may have been inlined into another.
    pub(crate) function: String,
}

/// The file, line and column of an instruction, and then those of the calls that it was inlined at.
pub(crate) type Origin = Vec<(String, u32, u32)>;

/// The loops of a report, as they stand in the module from before the run.
pub(crate) struct Layout<'a> {
    module: &'a Module,
    /// Each function with a reported loop.
    functions: HashMap<&'a [u8], FunctionInfo>,
    /// The function and the first block of each of the report's loops, if it was there before the run.
    headers: Vec<Option<(&'a Function, Block)>>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(module: &'a Module, report: &Report) -> Layout<'a> {
        let mut functions = HashMap::new();
        let mut headers = Vec::new();
        for loops in report.loops.chunk_by(|a, b| a.function == b.function) {
            let Some(id) = module.find_function(loops[0].function.as_bytes()) else {
                headers.extend(loops.iter().map(|_| None));
                continue;
            };
            let function = &module[id];
            functions.insert(function.name(), FunctionInfo::new(function));
            // Numbered blocks get other numbers as their function is edited, but an instruction keeps its bytes.
            let start = |inst: Inst| Some((function[inst].meta.span()?.start, function.block_of(inst)?));
            let by_start: HashMap<usize, Block> = function.all_insts().filter_map(start).collect();
            for each in loops {
                let is_named = |&block: &Block| module.display_block(function, block)[1..] == each.header;
                let header = each.place.span.as_ref().and_then(|span| by_start.get(&span.start).copied());
                headers
                    .push(header.or_else(|| function.blocks().find(is_named)).map(|block| (function, block)));
            }
        }
        Layout { module, functions, headers }
    }

    /// Moves each loop's location to its `for` or `while`. A header may end in any `if` of the body, and in another
    /// one in each copy.
    pub(super) fn locate(&self, report: &mut Report) {
        for (index, each) in report.loops.iter_mut().enumerate() {
            let Some((function, header)) = self.headers[index] else { continue };
            let loops = &self.functions[function.name()].loops;
            let Some(id) = loops.with_header(header) else { continue };
            let branches = || loops.latches(id).iter().filter_map(|&latch| function.terminator(latch));
            let stated = branches().find_map(|branch| self.module.loop_location(&function[branch].meta));
            // rustc states none, and tests at the latch whether the iterator is done.
            let tested = || {
                let tests = branches().filter(|&branch| !function[branch].operands.is_empty());
                tests.filter_map(|branch| self.module.source_location(&function[branch].meta)).next()
            };
            if let Some(location) = stated.or_else(tested).filter(|location| location.line > 0) {
                each.place.location = Some(location);
            }
            // A library's loop that was not inlined, such as that of `fold`, is best known by the closure that it runs.
            if each.place.location.as_ref().is_some_and(is_in_library) {
                let insts = self.blocks(index).flat_map(|(_, block)| function.insts(block));
                let mut calls =
                    insts.filter_map(|inst| self.module.inlined_locations(&function[inst].meta).pop());
                if let Some(location) = calls.find(|at| at.line > 0 && !is_in_library(at)) {
                    each.place.location = Some(location);
                }
            }
        }
    }

    /// The lines of every instruction of the module, each with the reported loop that runs it.
    pub(super) fn traces(&self) -> Vec<Trace> {
        let mut paths: HashMap<PathBuf, Arc<Path>> = HashMap::new();
        let mut frame = |at: SourceLocation| Frame {
            path: paths.entry(path_of(&at)).or_insert_with_key(|path| canonical(path).into()).clone(),
            line: at.line,
            column: at.column,
        };
        let reported = self.headers.iter().enumerate();
        let reported: HashMap<(&[u8], Block), usize> = reported
            .filter_map(|(index, it)| it.map(|(function, block)| ((function.name(), block), index)))
            .collect();

        let mut traces = Vec::new();
        for function in self.module.functions().map(|id| &self.module[id]) {
            let name: Arc<str> = profile::function_key(&String::from_utf8_lossy(function.name())).into();
            let mut seen = HashSet::new();
            for block in function.blocks() {
                let owner =
                    self.around(function, block).find_map(|it| reported.get(&(function.name(), it)).copied());
                for inst in function.insts(block) {
                    let locations = self.module.inlined_locations(&function[inst].meta);
                    let frames: Vec<Frame> = locations.into_iter().map(&mut frame).collect();
                    if frames.first().is_some_and(|it| it.line > 0) && seen.insert((frames.clone(), owner)) {
                        traces.push(Trace { function: name.clone(), frames, owner });
                    }
                }
            }
        }
        traces
    }

    /// The blocks of the report's loop with this index, with those of the loops inside it.
    fn blocks(&self, index: usize) -> impl Iterator<Item = (&Function, Block)> {
        self.headers[index].into_iter().flat_map(move |(function, header)| {
            let is_inside = move |&block: &Block| self.around(function, block).any(|it| it == header);
            function.blocks().filter(is_inside).map(move |block| (function, block))
        })
    }

    pub(super) fn standing(&self, index: usize, report: &LoopReport) -> Standing {
        let has = |code| report.reasons.iter().any(|reason| reason.code == code);
        // Calling conventions make such a pair of a complex number, or of a small struct.
        let is_vector = |ty: Type| ty.is_vector() && ty != Type::Vector(Scalar::F32, 2);
        let has_vectors = |(function, block): (&Function, Block)| {
            function.insts(block).any(|inst| is_vector(function[inst].ty))
        };
        if report.is_vectorized() {
            Standing::Vectorized
        } else if has("already-vectorized") || report.is_innermost && self.blocks(index).any(has_vectors) {
            Standing::AlreadyVector
        } else {
            Standing::Scalar
        }
    }

    /// Where the instructions of a loop come from.
    pub(crate) fn origins(&self, index: usize) -> HashSet<Origin> {
        let mut origins = HashSet::new();
        for (function, block) in self.blocks(index) {
            for inst in function.insts(block) {
                let locations = self.module.inlined_locations(&function[inst].meta);
                if locations.first().is_some_and(|at| at.line > 0) {
                    origins.insert(locations.into_iter().map(|at| (at.file, at.line, at.column)).collect());
                }
            }
        }
        origins
    }

    /// A block, whose statements may have been rolled up into a loop, and then the headers of the loops around it.
    fn around(&self, function: &Function, block: Block) -> impl Iterator<Item = Block> {
        let forest = self.functions.get(function.name()).map(|info| &info.loops);
        let headers = forest.into_iter().flat_map(move |loops| {
            std::iter::successors(loops.innermost(block), |&id| loops.parent(id)).map(|id| loops.header(id))
        });
        std::iter::once(block).chain(headers)
    }
}

fn is_in_library(at: &SourceLocation) -> bool {
    SourceLocation::is_in_standard_library(&path_of(at).to_string_lossy())
}

impl File {
    /// Whether it is the project's own, and no header of the system's or source of a standard library.
    pub(crate) fn is_own(&self) -> bool {
        let File::Source(path) = self else { return true };
        let is_system = path.starts_with("/usr/include") || path.starts_with("/usr/lib");
        !is_system && !SourceLocation::is_in_standard_library(&path.to_string_lossy())
    }
}

impl Site {
    pub(super) fn of(report: &LoopReport, unit: usize, sources: &Sources) -> Site {
        let own_function = names::short(&report.function);
        let Some(at) = report.place.location.as_ref().filter(|at| at.line > 0) else {
            let ir = sources.ir();
            let line = ir.line(&report.place).map_or(0, |line| line as u32);
            let file_name = ir.text.name().to_owned();
            return Site { file: File::Ir(unit), file_name, line, column: 0, function: own_function };
        };
        // Clang's line tables give a function without its class or namespace. Rust's library tests the end of every loop
        // in the same few functions.
        let is_own = at.function.is_empty()
            || names::fit(&at.function, &report.function).is_some()
            || is_in_library(at) && at.file.ends_with(".rs");
        Site {
            file: File::Source(canonical(&path_of(at))),
            file_name: Sources::file_name(at),
            line: at.line,
            column: at.column,
            function: if is_own { own_function } else { names::short(&at.function) },
        }
    }
}
