//! Limits on input, set well above real use. Past one, parsing stops at once with an error that names it.

/// The most bytes that a module's text may have.
pub const MAX_SOURCE_BYTES: usize = 1 << 31;

/// How deeply types, and constant expressions, may nest.
pub const MAX_NESTING: usize = 256;

/// The most lanes that a vector may have.
pub const MAX_VECTOR_LANES: u32 = 4096;

/// The largest global whose bytes [`Module::initializer`](crate::Module::initializer) gives.
pub const MAX_INITIALIZER_BYTES: u64 = 64 << 20;
