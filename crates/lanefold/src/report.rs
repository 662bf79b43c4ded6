//! What the vectorizer did with each loop, and why.
//!
//! A report is plain owned data: it borrows nothing from the module, and its places describe the module as it was
//! before the run.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use lanefold_ir::SourceLocation;
use lanefold_vplan::CostParts;

/// The result of one run of the vectorizer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The loops that were considered, function by function.
    pub loops: Vec<LoopReport>,
    /// Bugs in lanefold that the run caught and contained.
    pub faults: Vec<Fault>,
}

/// A rewritten function that failed verification, and was kept as it was.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fault {
    /// The function's name, without `@`.
    pub function: String,
    /// What the verifier found.
    pub message: String,
}

/// One loop. The fields from `phis` on are empty unless the run asked for that much detail.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoopReport {
    /// The name of its function, without `@`.
    pub function: String,
    /// The name of its header block, without `%`.
    pub header: String,
    /// Whether it holds no other loop.
    pub is_innermost: bool,
    /// Where it is.
    pub place: Place,
    /// What became of it.
    pub outcome: Outcome,
    /// Everything that keeps it scalar.
    pub reasons: Vec<Reason>,
    /// Remarks that block nothing, such as a requested UF that had to be lowered.
    pub notes: Vec<String>,
    /// The names of the rewrites that made its vector code, in the order that they were applied. Its pieces have their own.
    pub rewrites: Vec<String>,
    /// If it is vectorized, how many times as fast as scalar code the cost model takes it to be, with all its pieces. This
    /// supposes that [its checks](Self::all_checks) pass, and holds no charge for size.
    pub speedup: Option<f64>,
    /// Changes that were tried and would make it much faster: single ones by their gain, and then sets that gain more.
    /// See [`Vectorizer::advise`](crate::Vectorizer::advise).
    pub advice: Vec<Advice>,
    /// Its header phis.
    pub phis: Vec<PhiReport>,
    /// What is checked at run time before the vector loop.
    pub checks: Vec<String>,
    /// The estimated cycles per iteration of the scalar loop.
    pub scalar_cost: Option<f64>,
    /// The shapes that were costed.
    pub candidates: Vec<Candidate>,
    /// Its dependence graph.
    pub graph: Option<GraphView>,
    /// What it does, as typed recipes.
    pub outline: Option<Snapshot>,
    /// The strategy for each recipe of the outline, in the best shape.
    pub strategies: Vec<StrategyReport>,
    /// What the built-in cost model says that the finished plan's cost is made of.
    pub cost_parts: Option<CostParts>,
    /// Its plan after each pass. The last is the finished plan.
    pub plans: Vec<Snapshot>,
}

impl LoopReport {
    /// Whether the loop, or any piece of it, became vector code.
    pub fn is_vectorized(&self) -> bool {
        matches!(self.outcome, Outcome::Vectorized(_)) || self.pieces().iter().any(LoopReport::is_vectorized)
    }

    /// What is checked at run time before its vector code and that of its pieces, each check once.
    pub fn all_checks(&self) -> Vec<String> {
        let pieces = self.pieces().iter().filter(|piece| piece.is_vectorized());
        self.checks.iter().cloned().chain(pieces.flat_map(LoopReport::all_checks)).unique().collect()
    }

    /// The loops that rewrites made of this one.
    pub fn pieces(&self) -> &[LoopReport] {
        match &self.outcome {
            Outcome::Distributed(pieces) | Outcome::Interchanged(pieces) => pieces,
            Outcome::Scalar | Outcome::Vectorized(_) => &[],
        }
    }
}

/// What became of a loop.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Outcome {
    /// It is as it was.
    #[default]
    Scalar,
    /// It was vectorized in this shape.
    Vectorized(Candidate),
    /// These loops do its work: parts of its body, ranges of its iterations, or versions of it. Its
    /// [`rewrites`](LoopReport::rewrites) say which.
    Distributed(Vec<LoopReport>),
    /// Its nest was vectorized as a whole, with outer iterations side by side. These are its loops now, the main one first.
    Interchanged(Vec<LoopReport>),
}

/// One shape of a vector loop, with its cost.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The lanes in each vector.
    pub vf: u32,
    /// The vectors in each iteration.
    pub uf: u32,
    /// Whether the last iterations run under a mask, and not in a remainder loop.
    pub folds_tail: bool,
    /// The estimated cycles per scalar iteration.
    pub cost: f64,
}

/// How one recipe of the outline is done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StrategyReport {
    /// The recipe's line in the outline.
    pub recipe: String,
    /// The instruction that it stands for.
    pub place: Place,
    /// The name of the strategy that is taken.
    pub taken: &'static str,
    /// If several apply, all of them, the one taken first.
    pub costs: Vec<StrategyCost>,
}

/// What the loop would cost with one strategy for a recipe, and for those like it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StrategyCost {
    /// The name of the strategy.
    pub name: &'static str,
    /// The estimated cycles per scalar iteration.
    pub cost: f64,
}

/// An instruction of the input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Place {
    /// Its result, such as `%x`.
    pub name: String,
    /// The whole instruction.
    pub text: String,
    /// Its bytes in the IR source.
    pub span: Option<Range<usize>>,
    /// Its position in the program that the IR was compiled from.
    pub location: Option<SourceLocation>,
}

/// One thing that keeps a loop scalar.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reason {
    /// A stable name in kebab case.
    pub code: &'static str,
    /// The cause, as a sentence.
    pub message: String,
    /// The instructions at fault. For a cycle, they are the cycle, value by value.
    pub places: Vec<Place>,
    /// A change that unblocks the loop.
    pub remedy: Option<Remedy>,
}

/// What some changes, made together, would do for a loop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Advice {
    /// The changes.
    pub remedies: Vec<Remedy>,
    /// How many times as fast as now the cost model takes the loop to be with them. It is vectorized then.
    pub gain: f64,
    /// What would be checked at run time. The gain supposes that all of it holds.
    pub checks: Vec<String>,
}

/// A change that unblocks a loop, or makes it faster. It displays as advice to one who writes C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Promise that the arrays do not overlap.
    Restrict,
    /// Allow floating-point operations to be reordered.
    Reassociate,
    /// Let the math library leave `errno` alone.
    NoMathErrno,
    /// Allow reads past an early exit.
    ReadAhead,
    /// Give `nsz` to the operations that have `reassoc`.
    NoSignedZeros,
    /// Call the vector maths functions of glibc 2.35 or newer.
    VectorLibrary,
    /// Compile for `x86-64-v3`.
    NewerProcessor,
    /// Do not make vector code earn its size.
    SpeedOverSize,
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Remedy::Restrict => "if the arrays never overlap, declare their pointers `restrict`",
            Remedy::Reassociate => "if the rounding may change, pass `--reassociate`",
            Remedy::NoMathErrno => "if nothing reads `errno`, compile with `-fno-math-errno`",
            Remedy::ReadAhead => "if the loop may read ahead within a page, leave out `--no-read-ahead`",
            Remedy::NoSignedZeros => {
                "if the sign of a zero does not matter, compile with `-fno-signed-zeros`, which gives `nsz`"
            }
            Remedy::VectorLibrary => {
                "if the rounding may change and glibc is 2.35 or newer, pass `--veclib libmvec` and link with `-lmvec`"
            }
            Remedy::NewerProcessor => "if every processor that runs it has AVX2, compile with `-march=x86-64-v3`",
            Remedy::SpeedOverSize => "if the code may grow, neither pass `--weigh-size` nor compile for size",
        })
    }
}

/// One header phi.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PhiReport {
    /// The phi.
    pub place: Place,
    /// What it is, such as an induction or a first-order recurrence.
    pub kind: String,
    /// For a recurrence, the value that it delays.
    pub previous: Option<Place>,
    /// The instructions that sank after `previous`, in order.
    pub sunk: Vec<Place>,
}

/// A loop's dependence graph, ready to draw.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GraphView {
    /// The loop's instructions, in order.
    pub nodes: Vec<GraphNode>,
    /// The dependences between them.
    pub edges: Vec<GraphEdge>,
}

/// One instruction in a [`GraphView`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GraphNode {
    /// The instruction.
    pub text: String,
    /// The cycle that it lies on. Nodes of one cycle share a number.
    pub cycle: Option<usize>,
}

/// One dependence in a [`GraphView`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphEdge {
    /// The index of the node that must run first.
    pub from: usize,
    /// The index of the node that waits for it.
    pub to: usize,
    /// Why it waits.
    pub kind: EdgeKind,
    /// The iterations between the two.
    pub distance: u64,
}

/// Why one instruction waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EdgeKind {
    /// It uses the other's result.
    Use,
    /// The other decides whether it runs.
    Control,
    /// They touch the same memory.
    Memory,
    /// It is a header phi, and takes the other's result in the next iteration.
    Carried,
}

/// An outline, or a plan as it stood after one pass.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// The name of the pass.
    pub pass: String,
    /// The dump.
    pub text: String,
    /// The dump, with a cost beside each recipe.
    pub text_with_costs: String,
    /// The plan in Graphviz's DOT language.
    pub dot: String,
}
