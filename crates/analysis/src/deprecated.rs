//! What stays because it was released. The vectorizer analyses a nest with [`LoopAnalysis`](crate::LoopAnalysis).

mod nest;

pub use nest::{Nest, NestError, NestInduction, Piece, PieceEnd};
