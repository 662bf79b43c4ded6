//! A loop vectorizer for LLVM IR text, built on VPlan-style recipes.

pub use lanefold_check as check;
pub use lanefold_ir as ir;
