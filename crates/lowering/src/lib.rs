//! Turns a finished vectorization plan into SIMD-width LLVM IR.
