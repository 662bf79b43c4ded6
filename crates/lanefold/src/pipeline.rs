//! Takes a function's loops through the search, outer loops first, and applies what it finds.

use std::cmp::Reverse;

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lanefold_analysis::{Permissions, Refusal, blockers};
use lanefold_ir::{Block, Flags, Function, InstData, Intrinsic, LoopHints, Module, Op, Type};
use lanefold_lowering::LowerError;
use lanefold_target::{Family, Features, Target};
use lanefold_vplan::Plan;

use crate::describe::Obstacle;
use crate::search::{Attempt, Budget, Search};
use crate::version::{Change, Version};
use crate::{AnalysedLoop, LoopReport, Vectorizer};

/// The strategy that, if the user prefers it, asks for like statements as lanes.
const SHUFFLE_RUNS: &str = "shuffle-runs";

/// The report of each loop, with its header.
pub(crate) type Reports = Vec<(Block, LoopReport)>;

pub(crate) struct Pipeline<'a> {
    pub(crate) options: &'a Vectorizer,
    pub(crate) module: &'a Module,
    pub(crate) target: Target,
    pub(crate) budget: Budget,
    /// What every loop of the function is allowed.
    permissions: Permissions,
    flushes_subnormals: bool,
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(options: &'a Vectorizer, module: &'a Module, function: &Function) -> Pipeline<'a> {
        // Another target steers the choices, but the code still runs on the function's own.
        let own = Target::for_function(module, function);
        let mut target = options.target.clone().unwrap_or_else(|| own.clone());
        if let Some(processor) = &options.processor {
            target = target.tuned_for(processor);
        }
        if let Some(library) = options.library {
            target = target.with_vector_library(library);
        }
        if own.family() == Family::Neon && !own.has(Features::READ_AHEAD) {
            target = target.with_features(Features::READ_AHEAD, false);
        }
        let flushes_subnormals = own.flushes_subnormals() || target.flushes_subnormals();
        let mut permissions = Permissions::empty();
        permissions.set(Permissions::REASSOCIATE, options.reassociates);
        permissions.set(Permissions::READ_AHEAD, options.reads_ahead && may_read_ahead(&target, function));
        Pipeline { options, module, target, budget: Budget::new(function), permissions, flushes_subnormals }
    }

    pub(crate) fn permissions(&self, hints: &LoopHints) -> Permissions {
        let mut permissions = self.permissions;
        permissions.set(Permissions::REORDER_REDUCTIONS, hints.allows_reordering());
        permissions
    }

    /// Every loop that the pipeline analyses comes through here.
    pub(crate) fn analyse<'v>(
        &self,
        current: &'v Version,
        header: Block,
        permissions: Permissions,
    ) -> Result<AnalysedLoop<'v>, Refusal>
    where
        'a: 'v,
    {
        AnalysedLoop::in_version(self.module, current, header, permissions, &self.options.idioms)
    }

    /// Searches every loop of the function. The plans that it gives are still to be lowered.
    pub(crate) fn loops(
        &self,
        first: Version,
        reports: &mut Reports,
    ) -> Result<(Version, Vec<Plan>), LowerError> {
        let (mut current, headers) = self.nests(first, reports)?;
        self.prepare(&mut current, &headers);
        self.innermost_loops(current, &headers, reports)
    }

    /// Vectorizes as a whole the nests that gain by it, and gives the headers of the innermost loops that it left alone.
    fn nests(
        &self,
        mut current: Version,
        reports: &mut Reports,
    ) -> Result<(Version, Vec<Block>), LowerError> {
        let loops = &current.info.loops;
        let headers = loops.loops().map(|id| loops.header(id));
        let (mut innermost, mut outer): (Vec<_>, Vec<_>) =
            headers.partition(|&header| current.is_innermost(header));
        let mut rewritten = EntitySet::new();
        outer.retain(|&header| current.is_small_nest(header));
        // A loop has more blocks than any inside it.
        outer.sort_by_key(|&header| Reverse(current.blocks(header).len()));
        self.prepare(&mut current, &outer);
        for (at, &header) in outer.iter().enumerate() {
            if rewritten.contains(header) || current.info.loops.with_header(header).is_none() {
                continue;
            }
            if let Attempt { report, change: Some(change), .. } = Search::run(self, &current, header)? {
                reports.push((header, report));
                rewritten.extend(current.blocks(header).iter().copied());
                current = current.after(change)?;
                let rest = outer[at..].iter().copied().filter(|&header| !rewritten.contains(header));
                self.prepare(&mut current, &rest.collect_vec());
            }
        }
        innermost.retain(|&header| !rewritten.contains(header));
        Ok((current, innermost))
    }

    /// Plans the prepared loops at `headers`. The plans wait to be lowered together, until a loop needs an edit.
    fn innermost_loops(
        &self,
        mut current: Version,
        mut headers: &[Block],
        reports: &mut Reports,
    ) -> Result<(Version, Vec<Plan>), LowerError> {
        let mut plans = Vec::new();
        while let [header, rest @ ..] = headers {
            if current.info.loops.with_header(*header).is_none() {
                headers = rest;
                continue;
            }
            let Attempt { report, change, .. } = Search::run(self, &current, *header)?;
            match change {
                None => {}
                Some(Change::Plan(plan)) => plans.push(*plan),
                Some(edit) if plans.is_empty() => {
                    current = current.after(edit)?;
                    self.prepare(&mut current, rest);
                }
                // The waiting plans do not know of this edit, so they go first and the loop is tried again.
                Some(_) => {
                    current = Version::new(current.lower(plans.drain(..))?);
                    self.prepare(&mut current, headers);
                    continue;
                }
            }
            reports.push((*header, report));
            headers = rest;
        }
        Ok((current, plans))
    }

    /// Whether like statements are rolled up whatever that costs.
    pub(crate) fn prefers_rolling(&self) -> bool {
        self.options.preferred.iter().any(|name| name == SHUFFLE_RUNS)
    }

    /// Makes canonical, all at once, those of the loops that stand a chance, with the loops inside them.
    pub(crate) fn prepare(&self, current: &mut Version, headers: &[Block]) {
        let has_chance = |&header: &Block| match current.info.loops.with_header(header) {
            None => false,
            Some(_) if !current.is_innermost(header) => self.may_have_outer_lanes(current, header),
            Some(_) => self.obstacle(current, header).is_none() && !has_blocker(current, header),
        };
        let all = headers.iter().copied().filter(has_chance).flat_map(|header| current.headers_in(header));
        current.canonicalize(&all.unique().collect_vec());
    }

    /// Whether a nest is small, and no hint or attribute asks for any of its loops as it is written.
    pub(crate) fn is_open_nest(&self, current: &Version, header: Block) -> bool {
        let is_open = |level| {
            let hints = self.hints(current, level);
            let has_shape = hints.width.is_some() && level != header || hints.interleave.is_some();
            !hints.only_forced && !has_shape && self.obstacle(current, level).is_none()
        };
        current.is_small_nest(header) && current.headers_in(header).all(is_open)
    }

    pub(crate) fn may_have_outer_lanes(&self, current: &Version, header: Block) -> bool {
        self.is_open_nest(current, header) && !has_blocker(current, header)
    }

    pub(crate) fn hints(&self, current: &Version, header: Block) -> LoopHints {
        current.original(self.module, header).hints()
    }

    /// Why the loop must be left alone, whatever its dependences.
    pub(crate) fn obstacle(&self, current: &Version, header: Block) -> Option<Obstacle> {
        let function = &current.function;
        let hints = self.hints(current, header);
        let attributes = function.attributes();
        let forbids_interleaving = hints.interleave.is_none_or(|count| count <= 1);
        if hints.is_vectorized {
            return Some(Obstacle::AlreadyVectorized);
        }
        if hints.enable == Some(false) || hints.width == Some(1) && forbids_interleaving {
            return Some(Obstacle::Disabled);
        }
        if attributes.no_optimize || attributes.no_implicit_float || attributes.strict_fp {
            return Some(Obstacle::Attributes);
        }
        if !self.target.has_vectors_of(Type::I32) && self.options.vf.is_none() {
            return Some(Obstacle::NoVectorUnit);
        }
        if self.flushes_subnormals && hints.enable != Some(true) {
            let mut insts = current.blocks(header).iter().flat_map(|&block| function.insts(block));
            if insts.any(|inst| needs_subnormals(function, &function[inst])) {
                return Some(Obstacle::FlushesSubnormals);
            }
        }
        None
    }
}

fn has_blocker(current: &Version, header: Block) -> bool {
    blockers(&current.function, current.blocks(header)).next().is_some()
}

fn may_read_ahead(target: &Target, function: &Function) -> bool {
    target.has(Features::READ_AHEAD) && !function.attributes().sanitized
}

/// Whether an instruction computes with a `float`, and has to be exact. Moves and changes of sign keep any bits.
fn needs_subnormals(function: &Function, data: &InstData) -> bool {
    let computes = match data.op {
        Op::Intrinsic(intrinsic) => !matches!(intrinsic, Intrinsic::FAbs | Intrinsic::CopySign),
        _ => matches!(data.op, Op::Binary(_) | Op::FCmp(_)),
    };
    computes
        && matches!(function.type_of(data.operands[0]), Type::F32 | Type::BF16)
        && !data.flags.contains(Flags::REASSOC | Flags::AFN)
}
