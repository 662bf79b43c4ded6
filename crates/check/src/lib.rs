//! An LLVM IR interpreter, a refinement checker and proptest strategies for loops.
