//! Tests of the `lanefold` program as a user meets it: arguments and files in, text and exit status out.

mod advice;
mod bench;
mod cargo;
mod cc;
mod cc_like_clang;
mod checking;
mod explaining;
mod files;
mod maths;
mod processors;
mod projects;
mod promise;
mod remarks;
mod report;
mod sandbox;
mod sources;
