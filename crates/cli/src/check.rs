//! `lanefold check`: whether each function of a new module refines its namesake in the old.

use std::path::PathBuf;

use annotate_snippets::renderer::{DEFAULT_ADDITION_STYLE, DEFAULT_ERROR_STYLE, DEFAULT_WARNING_STYLE};
use lanefold::check::{Checker, Verdict};
use lanefold::ir::{FunctionId, Module};
use lanefold::{Detail, ScalarPass};

use crate::error::{Error, Result, Status};
use crate::input::{Input, Kind, Locations, Source};
use crate::options::Options;
use crate::{names, opt, output};

/// The options that only steer the vectorizer, and so mean nothing when it does not run.
pub(crate) const VECTORIZER_ONLY: [&str; 5] = ["vf", "uf", "tail", "replicate_predicated", "no_read_ahead"];

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// Check this module against the input, and not lanefold's own output
    #[arg(long, value_name = "FILE", conflicts_with = "passes", conflicts_with_all = VECTORIZER_ONLY)]
    against: Option<PathBuf>,

    /// Check these scalar passes, and not the vectorizer
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', value_parser = opt::pass_names())]
    #[arg(conflicts_with_all = VECTORIZER_ONLY)]
    passes: Vec<ScalarPass>,

    /// The inputs to compare for each function
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    inputs: u32,

    /// The seed that decides the inputs
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Let `llvm.fmuladd` round once, on both sides
    #[arg(long)]
    fuse: bool,

    /// Also call element-wise loops with an output array at the address of an input array, despite `restrict`
    #[arg(long)]
    in_place: bool,

    #[command(flatten)]
    options: Options,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    different: usize,
    inconclusive: usize,
    unchanged: usize,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let old = args.source.load(&args.options, Locations::Unwanted)?;
    let functions = match &args.options.function {
        Some(name) => old.functions(name)?,
        None => old.module.functions().collect(),
    };
    if functions.is_empty() {
        return Err(Error::usage(format!("`{}` defines no function", old.name)));
    }
    let mut tally = Tally::default();
    let new = args.new_module(&old, &mut tally)?;
    let checker = Checker::new()
        .inputs(args.inputs)
        .seed(args.seed)
        .fuse(args.fuse)
        .in_place(args.in_place)
        .reassociate(args.options.reassociate);

    for old_fn in functions {
        let name = names::demangle(&old.function_name(old_fn));
        let Some(new_fn) = new.module.find_function(old.module[old_fn].name()) else {
            tally.inconclusive += 1;
            output::print(&format!("@{name}: inconclusive: `{}` does not define it\n", new.name))?;
            continue;
        };
        // In another module, the same instructions may meet other globals and attributes, so they are run too.
        let is_same = has_same_body(&old.module, old_fn, &new.module, new_fn);
        let verdict = (!is_same || args.against.is_some())
            .then(|| checker.check(&old.module, old_fn, &new.module, new_fn));
        let Some(verdict) =
            verdict.filter(|verdict| !(is_same && matches!(verdict, Verdict::Inconclusive(_))))
        else {
            tally.unchanged += 1;
            continue;
        };
        let (count, style) = match verdict {
            Verdict::Pass(_) => (&mut tally.passed, DEFAULT_ADDITION_STYLE),
            Verdict::Differs(_) => (&mut tally.different, DEFAULT_ERROR_STYLE),
            Verdict::Inconclusive(_) => (&mut tally.inconclusive, DEFAULT_WARNING_STYLE),
        };
        *count += 1;
        output::print(&format!("{style}@{name}{style:#}: {verdict}\n"))?;
    }

    let Tally { passed, different, inconclusive, unchanged } = tally;
    output::print(&format!(
        "{passed} passed, {different} different, {inconclusive} inconclusive, {unchanged} unchanged\n"
    ))?;
    Ok(match (different, inconclusive) {
        (0, 0) => Status::Success,
        (0, _) => Status::Inconclusive,
        _ => Status::Failure,
    })
}

impl Args {
    /// The module to check. Lanefold's own output is printed and read back, since the text is what users get.
    fn new_module(&self, old: &Input, tally: &mut Tally) -> Result<Input> {
        let target = self.options.target.as_deref();
        if let Some(path) = &self.against {
            let mut other = Source::new(path);
            if !matches!(other.kind(), Kind::Ir | Kind::Bitcode) {
                other.flags.clone_from(&self.source.flags);
            }
            return other.load(&self.options, Locations::Unwanted);
        }
        let mut new = old.clone();
        if self.passes.is_empty() {
            tally.different += self.options.vectorize(&mut new, Detail::Verdicts)?.faults.len();
        } else {
            opt::run_passes(&self.passes, &mut new.module, target)?;
        }
        Input::parse(format!("{} (output)", old.name), new.module.print())
    }
}

fn has_same_body(old: &Module, old_fn: FunctionId, new: &Module, new_fn: FunctionId) -> bool {
    fn body(module: &Module, id: FunctionId) -> impl Iterator<Item = String> {
        let function = &module[id];
        function.blocks().flat_map(move |block| {
            let insts = function.insts(block).map(move |inst| module.display_inst(function, inst));
            std::iter::once(module.display_block(function, block)).chain(insts)
        })
    }
    body(old, old_fn).eq(body(new, new_fn))
}
