//! File tests, properties and native tests of lanefold.
