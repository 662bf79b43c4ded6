//! Edits that may turn a refused loop into one that can be widened as it stands. Each works on a copy, and is kept
//! only if it removes the refusals that it is for.

use lanefold_analysis::{Address, Permissions, Refusal};
use lanefold_ir::Function;
use lanefold_transforms::{carry_loads_in, forward_stores_in, rotate_narrowings, version_narrow_indices};

use crate::AnalysedLoop;
use crate::pipeline::Pipeline;

impl Pipeline<'_> {
    pub(crate) fn unblocked<'m>(
        &self,
        analysed: AnalysedLoop<'m>,
        permissions: Permissions,
    ) -> AnalysedLoop<'m> {
        let analysed = self.with_stores_forwarded(&analysed, permissions).unwrap_or(analysed);
        if !is_refused_for(&analysed, |refusal| {
            matches!(refusal, Refusal::SerialCycle(_) | Refusal::StrictFloat(_))
        }) {
            return analysed;
        }
        None.or_else(|| self.with_values_carried(&analysed, permissions))
            .or_else(|| self.with_narrowings_rotated(&analysed, permissions))
            .or_else(|| {
                self.with_values_carried(&self.with_indices_versioned(&analysed, permissions)?, permissions)
            })
            .unwrap_or(analysed)
    }

    /// A cycle through memory may be a scan in disguise.
    fn with_stores_forwarded<'m>(
        &self,
        analysed: &AnalysedLoop<'m>,
        permissions: Permissions,
    ) -> Option<AnalysedLoop<'m>> {
        let is_in_memory = |analysed: &AnalysedLoop<'_>| {
            is_refused_for(analysed, |refusal| matches!(refusal, Refusal::DependenceCycle(_)))
        };
        is_in_memory(analysed).then_some(())?;
        let forward = |function: &mut Function| {
            forward_stores_in(self.module, function, &analysed.info, analysed.header())
        };
        analysed.edited(permissions, forward).filter(|new| !is_in_memory(new))
    }

    /// A cycle through a load or a key may be an argmin that does not keep its best value.
    fn with_values_carried<'m>(
        &self,
        analysed: &AnalysedLoop<'m>,
        permissions: Permissions,
    ) -> Option<AnalysedLoop<'m>> {
        let carry = |function: &mut Function| {
            carry_loads_in(self.module, function, &analysed.info, analysed.header())
        };
        analysed.edited(permissions, carry).filter(is_accepted)
    }

    /// A cycle that opens with a narrowing may be a sum in a narrow type.
    fn with_narrowings_rotated<'m>(
        &self,
        analysed: &AnalysedLoop<'m>,
        permissions: Permissions,
    ) -> Option<AnalysedLoop<'m>> {
        let rotate = |function: &mut Function| rotate_narrowings(function, &analysed.info, analysed.header());
        analysed.edited(permissions, rotate).filter(is_accepted)
    }

    /// A load at an index that may wrap cannot be carried.
    fn with_indices_versioned<'m>(
        &self,
        analysed: &AnalysedLoop<'m>,
        permissions: Permissions,
    ) -> Option<AnalysedLoop<'m>> {
        analysed.analysis.accesses().iter().find(|access| !matches!(access.address, Address::Affine(_)))?;
        let mut function = analysed.function().clone();
        version_narrow_indices(self.module, &mut function, &analysed.info, analysed.header()).then_some(())?;
        AnalysedLoop::new(analysed.module, &function, analysed.header(), permissions).ok()
    }
}

fn is_refused_for(analysed: &AnalysedLoop<'_>, is_cause: impl Fn(&Refusal) -> bool) -> bool {
    analysed.analysis.refusals().iter().any(is_cause)
}

fn is_accepted(analysed: &AnalysedLoop<'_>) -> bool {
    analysed.analysis.refusals().is_empty()
}
