//! Loop analyses for lanefold: evolution, aliasing, dependences and recurrences.
