//! A loop vectorizer for LLVM IR text, built on VPlan-style recipes.
