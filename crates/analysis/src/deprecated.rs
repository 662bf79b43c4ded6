//! Interfaces that remain only because they were released.
//!
//! The vectorizer analyses a nest with [`LoopAnalysis`](crate::LoopAnalysis).

mod nest;

pub use nest::{Nest, NestError, NestInduction, Piece, PieceEnd};
