//! Properties and native tests. They share one program, since linking takes longer than most of them do.

mod cases;
mod costs;
mod equivalence;
mod frequencies;
mod instructions;
mod interpreter;
mod native;
mod planted;
mod pragmas;
mod prices;
mod sinking;
mod sizes;
mod stability;
mod strategies;
mod targets;
