//! Arguments that ordinary inputs seldom or never hold, aimed at the promises that only the new function makes.

use lanefold_ir::{Arg, Flags, Promise, Scalar, Type};

use crate::lane::{Lane, float_class, is_float, mask, signalling_nan};
use crate::program::{Action, Program};

/// The masks of `llvm.is.fpclass` that `nnan` and `ninf` rule out.
const BANNED_CLASSES: [(Flags, u32); 2] = [(Flags::NNAN, 0x003), (Flags::NINF, 0x204)];

pub(super) fn find(old: &Program, new: &Program) -> Vec<(Arg, Lane)> {
    // Any argument may flow to a result, a call or an operation.
    let known = promises_in_body(old);
    let mut anywhere = promises_in_body(new);
    anywhere.retain(|promise| !known.contains(promise));

    let (before, after) = (&old.codes[0], &new.codes[0]);
    let mut probes = Vec::new();
    for arg in after.function.args() {
        let own = after.promises_of(arg).iter().filter(|promise| !before.promises_of(arg).contains(promise));
        for promise in own.chain(&anywhere) {
            probes.extend(breaches(promise, after.function[arg].ty).into_iter().map(|lane| (arg, lane)));
        }
    }
    probes
}

/// The distinct promises that instructions make.
fn promises_in_body(program: &Program) -> Vec<Promise> {
    let mut distinct = Vec::new();
    for step in program.steps() {
        let held = if let Action::Hold(promises) = &step.action { &promises[..] } else { &[] };
        let banned = BANNED_CLASSES.iter().filter(|&&(flag, _)| step.flags.contains(flag));
        for promise in banned.map(|&(_, classes)| Promise::NoFpClass(classes)).chain(held.iter().cloned()) {
            if !distinct.contains(&promise) {
                distinct.push(promise);
            }
        }
    }
    distinct
}

/// Some values for a lane of `ty` that break a promise.
fn breaches(promise: &Promise, ty: Type) -> Vec<Lane> {
    match (promise, ty.scalar()) {
        (Promise::NoUndef, _) => vec![Lane::POISON],
        (Promise::NonNull | Promise::Dereferenceable(_), Some(Scalar::Ptr)) => vec![Lane::new(0)],
        (Promise::Range(ranges), Some(Scalar::Int(bits))) => {
            let outside =
                ranges.iter().flat_map(|(low, high)| [low.unsigned().wrapping_sub(1), high.unsigned()]);
            outside.map(|value| Lane::new(value & mask(bits))).collect()
        }
        (&Promise::NoFpClass(classes), Some(ty)) if is_float(ty) => {
            one_of_each_class(ty).filter(|&lane| classes >> float_class(ty, lane) & 1 != 0).collect()
        }
        _ => Vec::new(),
    }
}

fn one_of_each_class(ty: Scalar) -> impl Iterator<Item = Lane> {
    let subnormal = Lane::new(1).float(ty);
    let numbers = [0.0, subnormal, 1.0, f64::INFINITY].into_iter().flat_map(|value| [value, -value]);
    numbers.chain([f64::NAN]).map(move |value| Lane::from_float(ty, value)).chain([signalling_nan(ty)])
}
