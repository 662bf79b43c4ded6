//! The lanefold program.
