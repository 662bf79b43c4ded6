//! Any bytes are either refused with an error, or parse, reprint and parse again.

#![no_main]

#[path = "../../crates/ir/tests/ir/round_trip.rs"]
mod round_trip;

libfuzzer_sys::fuzz_target!(|source: &[u8]| round_trip::check(source));
