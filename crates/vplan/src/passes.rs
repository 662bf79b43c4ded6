//! The passes that finish a plan. Each is a named function from a valid plan to a valid plan.

mod cleanup;
mod form_regions;
mod hoist;
mod join_masks;
mod narrow;
mod reload;
mod simplify;
mod skip;
mod unroll;
mod weave;

use lanefold_target::Target;

pub(crate) use reload::{may_reload, reloadable_bits, splices_at_once};

use crate::Plan;

/// A built-in pass.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    name: &'static str,
    run: fn(&mut Plan, &Target),
}

impl Pass {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs it. Passes expect the order of [`PASSES`].
    pub fn run(&self, plan: &mut Plan, target: &Target) {
        (self.run)(plan, target);
    }
}

macro_rules! passes {
    ($($name:literal => $run:path,)*) => {
        /// The passes, in the order that they run. A plan can be lowered once all have.
        pub const PASSES: &[Pass] = &[$(Pass { name: $name, run: $run }),*];

        /// The points at which a plan can be seen or changed: `build`, then the name of each pass.
        pub fn pass_names() -> &'static [&'static str] {
            &["build", $($name),*]
        }
    };
}

passes! {
    "simplify" => simplify::simplify,
    "weave" => weave::weave,
    "remove-dead" => cleanup::remove_dead,
    "narrow" => narrow::narrow,
    "hoist" => hoist::hoist,
    "merge-common" => cleanup::merge_common,
    "form-regions" => form_regions::form_regions,
    "skip-idle" => skip::skip_idle,
    "join-masks" => join_masks::join_masks,
    "unroll" => unroll::unroll,
    "reload-splices" => reload::reload_splices,
    "clean-up" => cleanup::remove_dead,
}
