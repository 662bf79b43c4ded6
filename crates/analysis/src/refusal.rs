//! Why a loop stays scalar. Every refusal names the instructions at fault.

use lanefold_ir::Inst;

/// One reason that a loop cannot be vectorized.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A call that may touch memory, unwind or never return.
    #[error("the loop calls a function that has side effects")]
    Call(Inst),
    /// A volatile access, an atomic, an `alloca`, or another instruction that must run as written.
    #[error("this instruction must run once per iteration, in order")]
    Instruction(Inst),
    /// A value that cannot be a vector's lane.
    #[error("this instruction works on a type that cannot be a vector's lane")]
    Type(Inst),
    /// A branch that closes a cycle inside the body, or a loop that is not canonical.
    #[error("the loop's control flow cannot be flattened")]
    ControlFlow(Inst),
    /// A phi that reaches its own previous value, in no way that has a parallel form. The path is the cycle.
    #[error("each iteration needs the result of the one before")]
    SerialCycle(Vec<Inst>),
    /// A cycle that has a parallel form only if its float operations may be reordered.
    #[error("the cycle is parallel only if floating-point operations may be reassociated")]
    StrictFloat(Vec<Inst>),
    /// A cycle through memory or through an exit, closer than two iterations. The path is the cycle.
    #[error("no order of the instructions lets two iterations run side by side")]
    DependenceCycle(Vec<Inst>),
    /// Two accesses that may touch the same bytes, where no check before the loop can tell.
    #[error("these accesses may touch the same memory, and no check before the loop can rule it out")]
    MayAlias(Inst, Inst),
    /// Two accesses that cover the same bytes at different paces.
    #[error("these accesses overlap at no fixed distance")]
    Overlap(Inst, Inst),
    /// More pairs of arrays to check than [`MAX_CHECKS`](crate::MAX_CHECKS). The accesses are the first pair too many.
    #[error("the loop needs more than {} runtime alias checks", crate::MAX_CHECKS)]
    TooManyChecks(Inst, Inst),
    /// An exit depends on this instruction, which may trap in the iterations after the last.
    #[error("an exit depends on this instruction, which is unsafe to run past the last iteration")]
    UnsafeSpeculation(Inst),
    /// The loop's counter is known to wrap, or the loop never ends. The instruction is the latch's branch.
    #[error("the number of iterations cannot be computed")]
    TripCount(Inst),
}

impl Refusal {
    /// A stable name for the kind of refusal.
    pub fn code(&self) -> &'static str {
        match self {
            Refusal::Call(_) => "call",
            Refusal::Instruction(_) => "unsupported-instruction",
            Refusal::Type(_) => "unsupported-type",
            Refusal::ControlFlow(_) => "control-flow",
            Refusal::SerialCycle(_) => "serial-cycle",
            Refusal::StrictFloat(_) => "strict-float",
            Refusal::DependenceCycle(_) => "dependence-cycle",
            Refusal::MayAlias(..) => "may-alias",
            Refusal::Overlap(..) => "overlap",
            Refusal::TooManyChecks(..) => "too-many-checks",
            Refusal::UnsafeSpeculation(_) => "unsafe-speculation",
            Refusal::TripCount(_) => "trip-count",
        }
    }

    /// The instructions at fault. For a cycle, each feeds the next and the last feeds the first.
    pub fn instructions(&self) -> Vec<Inst> {
        use Refusal::*;
        match self {
            Call(inst) | Instruction(inst) | Type(inst) | ControlFlow(inst) => vec![*inst],
            UnsafeSpeculation(inst) | TripCount(inst) => vec![*inst],
            SerialCycle(path) | StrictFloat(path) | DependenceCycle(path) => path.clone(),
            MayAlias(a, b) | Overlap(a, b) | TooManyChecks(a, b) => vec![*a, *b],
        }
    }
}
