//! The scalar passes, on small functions and on generated ones.

mod canonicalize;
mod rematerialize;
mod speculate;
mod support;
