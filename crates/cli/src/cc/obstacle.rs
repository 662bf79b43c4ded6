//! Why work goes to clang whole.

use crate::error::Error;

/// What keeps lanefold out of a job, or out of a whole command line. It displays as the end of a remark.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("lanefold vectorized none of its loops")]
    NothingVectorized,
    #[error("two halves would lose or repeat the effect of `{0}`")]
    Flag(String),
    #[error("only clang's driver can do what `{0}` asks")]
    DriverFlag(String),
    #[error("lanefold does not take part in `-x {0}`")]
    Language(String),
    #[error("`-ffp-contract=fast` fuses operations that the IR keeps apart")]
    Fusion,
    #[error("`{0}` is a pipe, which can be used only once")]
    Pipe(String),
    #[error("clang's driver does not show what its response files hold")]
    HiddenArguments,
    #[error("this clang is older than release 15")]
    OldClang,
    #[error("lanefold cannot read its IR")]
    UnreadableIr,
    /// The first diagnostic of the second half.
    #[error("only the source can settle what the back end reports ({0})")]
    BackEnd(String),
    /// The program that failed.
    #[error("`{0}` failed on the first attempt")]
    Failed(String),
    #[error(transparent)]
    Io(Error),
}

/// How an attempt ends early.
#[derive(Debug, thiserror::Error)]
pub(super) enum Stop {
    /// Clang takes over.
    #[error(transparent)]
    Obstacle(#[from] Obstacle),
    /// Clang cannot take over, or `LANEFOLD_FLAGS` is wrong.
    #[error(transparent)]
    Error(#[from] Error),
}
