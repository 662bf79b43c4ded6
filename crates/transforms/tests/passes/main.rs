//! The scalar passes, on small functions and on generated ones.

mod canonicalize;
mod chains;
mod editor;
mod fold;
mod properties;
mod rematerialize;
mod sink;
mod speculate;
mod support;
