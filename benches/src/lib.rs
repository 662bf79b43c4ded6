//! Benchmarks of lanefold and of the code that it generates.
