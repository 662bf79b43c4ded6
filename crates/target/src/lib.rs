//! What a processor has, and what each operation costs on it.
