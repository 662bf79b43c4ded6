//! A loop vectorizer for LLVM IR text, built on VPlan-style recipes.
//!
//! ```
//! # let text = include_str!("../samples/delta.ll");
//! use lanefold::{Vectorizer, ir::Module};
//!
//! let mut module = Module::parse(text)?;
//! let report = Vectorizer::new().run(&mut module)?;
//! assert!(report.loops[0].is_vectorized());
//! let output: Vec<u8> = module.print();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`AnalysedLoop`] takes the same steps one at a time. Each stage is a crate of its own, re-exported here.

mod analysed;
mod choose;
mod deprecated;
mod describe;
mod job;
mod pipeline;
mod planning;
mod remedies;
mod report;
mod scalar_pass;
mod search;
mod size;
mod straight_line;
mod vectorizer;
mod version;

pub use lanefold_analysis as analysis;
pub use lanefold_check as check;
pub use lanefold_ir as ir;
pub use lanefold_lowering as lowering;
pub use lanefold_target as target;
pub use lanefold_transforms as transforms;
pub use lanefold_vplan as vplan;

pub use analysed::AnalysedLoop;
pub use lanefold_target::{Target, UnknownLibrary, UnknownTarget, VectorLibrary};
pub use lanefold_vplan::{ShapeError, Tail, Uf, Vf};
pub use planning::PassContext;
pub use report::{
    Advice, Candidate, EdgeKind, Fault, GraphEdge, GraphNode, GraphView, LoopReport, Outcome, PhiReport,
    Place, Reason, Remedy, Report, Snapshot, StrategyCost, StrategyReport,
};
pub use scalar_pass::ScalarPass;
pub use vectorizer::{Detail, Vectorizer};

/// A request that cannot be met. A loop that stays scalar is not one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module defines no function of the name asked for.
    #[error("the module defines no function named `{0}`")]
    NoSuchFunction(String),
    /// VF and UF are too large together.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// A plan pass was to run after one that does not exist.
    #[error("there is no plan pass `{0}`; the passes are {names}", names = vplan::pass_names().join(", "))]
    NoSuchPlanPass(String),
    /// A strategy that does not exist was preferred.
    #[error("there is no strategy `{0}`; the built-in ones are {names}", names = vplan::strategy_names().join(", "))]
    NoSuchStrategy(String),
    /// A scalar pass does not exist.
    #[error("there is no pass `{0}`; the passes are {names}", names = ScalarPass::ALL.iter().map(|pass| pass.name()).collect::<Vec<_>>().join(", "))]
    NoSuchScalarPass(String),
    /// A scalar pass gave IR that does not verify, which is a bug in lanefold. The module is as it was.
    #[error("a bug in lanefold broke `{function}`: {message}")]
    Fault {
        /// The function's name.
        function: String,
        /// What the verifier found.
        message: String,
    },
}
