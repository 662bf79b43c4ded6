//! Checks what a function promises about aliasing: `noalias` parameters, `!tbaa` and alias scopes.
//!
//! Each byte keeps the distinct ways in which it was touched, and a new touch is tried against them all.

use std::ops::Range;

use lanefold_ir::{InstData, Meta, MetaId, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::in_place::InPlace;
use super::origins::Origins;
use crate::error::{Stop, Undefined};
use crate::lane::Origin;

/// The most bytes that are tracked.
const MAX_BYTES: usize = 1 << 20;

/// One way of accessing a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    origin: Origin,
    tbaa: Option<MetaId>,
    scopes: Option<MetaId>,
    noalias: Option<MetaId>,
    writes: bool,
}

impl Touch {
    pub(crate) fn new(origin: Origin, meta: &Meta, writes: bool) -> Touch {
        Touch { origin, tbaa: meta.tbaa(), scopes: meta.alias_scope(), noalias: meta.noalias(), writes }
    }
}

/// A `noalias` parameter of a function that has not returned.
struct Restriction {
    origin: Origin,
    since: u64,
    depth: usize,
}

pub(crate) struct Promises<'m> {
    /// The module, if its metadata counts.
    module: Option<&'m Module>,
    now: u64,
    /// For each byte, its touches and when each last happened.
    touches: FxHashMap<u64, SmallVec<[(Touch, u64); 1]>>,
    restrictions: Vec<Restriction>,
    /// When each scope was last declared. It says nothing of earlier accesses.
    declared: FxHashMap<MetaId, u64>,
    /// Two pointers that may alias despite `noalias`, so long as the run is element-wise.
    pub(crate) in_place: Option<InPlace>,
}

impl<'m> Promises<'m> {
    pub(crate) fn new(module: Option<&'m Module>) -> Self {
        let (touches, restrictions, declared) = Default::default();
        Promises { module, now: 0, touches, restrictions, declared, in_place: None }
    }

    pub(crate) fn restrict(&mut self, origin: Origin, depth: usize) {
        self.restrictions.push(Restriction { origin, since: self.now, depth });
    }

    /// Ends the restrictions of the function at `depth`.
    pub(crate) fn leave(&mut self, depth: usize) {
        self.restrictions.retain(|restriction| restriction.depth < depth);
    }

    /// Notes the scopes that a hint declares, if it declares any.
    pub(crate) fn declare(&mut self, hint: &InstData) {
        if let Some(module) = self.module
            && let Some(list) = module.declared_scopes(hint)
        {
            self.declared.extend(module.scopes(list).iter().map(|scope| (scope.id, self.now)));
        }
    }

    pub(crate) fn touch(&mut self, origins: &Origins, bytes: Range<u64>, touch: Touch) -> Result<(), Stop> {
        if self.touches.len() > MAX_BYTES {
            return Err(Stop::MemoryLimit);
        }
        if let Some(in_place) = &mut self.in_place
            && let Some(twin) = in_place.twin(origins, touch.origin)
        {
            in_place.touch(twin, bytes.clone(), touch.writes)?;
        }
        self.now += 1;
        for byte in bytes {
            for &(earlier, time) in self.touches.get(&byte).into_iter().flatten() {
                if earlier.writes || touch.writes {
                    self.allow_overlap(origins, earlier, time, touch)?;
                }
            }
            let touches = self.touches.entry(byte).or_default();
            touches.retain(|&mut (earlier, _)| earlier != touch);
            // Each call brings new origins, so a long run keeps only the latest.
            if touches.len() >= 64 {
                touches.remove(0);
            }
            touches.push((touch, self.now));
        }
        Ok(())
    }

    fn allow_overlap(
        &self,
        origins: &Origins,
        earlier: Touch,
        time: u64,
        later: Touch,
    ) -> Result<(), Undefined> {
        let separates = |&Restriction { origin, since, .. }: &Restriction| {
            time > since
                && origins.is_based_on(earlier.origin, origin) != origins.is_based_on(later.origin, origin)
        };
        let are_twins = self.in_place.as_ref().is_some_and(|in_place| {
            let twins = [earlier, later].map(|touch| in_place.twin(origins, touch.origin));
            matches!(twins, [Some(first), Some(second)] if first != second)
        });
        if !are_twins && self.restrictions.iter().any(separates) {
            return Err(Undefined::NoAlias);
        }
        let Some(module) = self.module else { return Ok(()) };
        let types_differ =
            earlier.tbaa.zip(later.tbaa).is_some_and(|(a, b)| a != b && !module.tbaa_may_alias(a, b));
        if types_differ
            || self.excludes(module, earlier, later, time)
            || self.excludes(module, later, earlier, time)
        {
            return Err(Undefined::AliasMetadata);
        }
        Ok(())
    }

    /// Whether, in some domain, every scope of `a` is one that `b` does not alias, and has been since `time`.
    fn excludes(&self, module: &Module, a: Touch, b: Touch, time: u64) -> bool {
        let Some((scopes, noalias)) = a.scopes.zip(b.noalias) else { return false };
        let (scopes, noalias) = (module.scopes(scopes), module.scopes(noalias));
        let is_excluded = |id| {
            noalias.iter().any(|scope| scope.id == id)
                && self.declared.get(&id).is_none_or(|&since| time > since)
        };
        scopes.iter().any(|first| {
            scopes.iter().filter(|scope| scope.domain == first.domain).all(|scope| is_excluded(scope.id))
        })
    }
}
