//! Takes every unit of a project through the vectorizer, on all cores, and keeps what is known of each loop.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use lanefold::{Detail, Fault, LoopReport, Report, Target};
use rayon::prelude::*;

use super::attribution::{self, Shares, Trace};
use super::profile::{self, Profile};
use super::ranking::{self, Group, Heat};
use super::sites::{Layout, Origin, Site};
use super::{Departure, Focus, Project, Standing, threads_per_task};
use crate::error::{Error, Result};
use crate::explain::{self, Sources};
use crate::input::Input;
use crate::options::{Options, thread_count};
use crate::output;

/// All that is known of a project's loops.
#[derive(Default)]
pub(crate) struct Survey {
    /// Unit by unit, and function by function.
    pub(crate) loops: Vec<Loop>,
    /// In the order in which they are shown.
    pub(crate) groups: Vec<Group>,
    pub(crate) faults: Vec<Fault>,
    /// One for each unit, unless it was passed over.
    visits: Vec<Option<Visit>>,
    /// The name of each unit that could not be loaded, and why.
    pub(crate) skipped: Vec<(String, String)>,
    /// What limits these results, as sentences.
    pub(crate) notes: Vec<String>,
    /// Where the time went, if there is a profile.
    pub(crate) shares: Option<Shares>,
}

/// One loop of the IR.
pub(crate) struct Loop {
    /// The index of its unit.
    pub(crate) unit: usize,
    /// Its report, without graphs and plans.
    pub(crate) report: LoopReport,
    pub(crate) site: Site,
    pub(crate) standing: Standing,
    /// What it is vectorized for.
    pub(crate) target: String,
    /// The gain of each piece of advice, with its sentence. The first is the one to try first.
    pub(crate) advice: Vec<(f64, String)>,
    pub(crate) heat: Heat,
    /// What a profile calls its function.
    pub(super) key: String,
}

/// How a unit was vectorized.
struct Visit {
    options: Options,
    /// Its module, if the user named it. A build's modules are too many to keep, and standard input can be read only once.
    input: Option<Input>,
}

/// Some functions of a unit, vectorized again with every detail kept.
pub(crate) struct Revisited {
    pub(crate) scalar: Input,
    pub(crate) vector: Input,
    pub(crate) options: Options,
    pub(crate) sources: Sources,
    /// By their indexes in the survey, the loops that were asked for, with the origins of their instructions.
    pub(crate) loops: BTreeMap<usize, (LoopReport, HashSet<Origin>)>,
}

/// What came of one unit.
enum Finding<T> {
    Done(Box<Done<T>>),
    NotLoaded(Error),
    /// It lacks the function that was asked for.
    PassedOver(Error),
}

struct Done<T> {
    loops: Vec<Loop>,
    views: Vec<T>,
    faults: Vec<Fault>,
    traces: Vec<Trace>,
    visit: Visit,
    departures: Vec<Departure>,
}

impl Loop {
    pub(crate) fn verdict(&self) -> String {
        match self.standing {
            Standing::AlreadyVector => "is vector code already".to_owned(),
            Standing::Scalar | Standing::Vectorized => explain::verdict(&self.report),
        }
    }

    pub(crate) fn best_gain(&self) -> f64 {
        self.advice.iter().map(|&(gain, _)| gain).fold(0.0, f64::max)
    }
}

impl Project {
    /// The survey, and what `view` makes of each of its loops. Modules are too large to keep, so `view` sees each
    /// loop in passing.
    pub(crate) fn survey<T: Send>(
        &self,
        focus: &Focus,
        options: &Options,
        view: impl Fn(&LoopReport, &Sources) -> T + Sync,
    ) -> Result<(Survey, Vec<T>)> {
        let profile = focus.profile.as_deref().map(Profile::read).transpose()?;
        let threads = thread_count(options.threads);
        let options = Options { threads: threads_per_task(threads, self.units.len()), ..options.advising() };
        let indexes = (0..self.units.len()).collect_vec();
        let findings = self.in_parallel("Examining", &indexes, threads, |unit| {
            self.examine(unit, &options, profile.is_some(), &view)
        })?;

        let mut survey = Survey::default();
        let (mut views, mut traces, mut departures, mut errors) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (finding, unit) in findings.into_iter().zip(&self.units) {
            let mut visit = None;
            match finding {
                Finding::Done(done) => {
                    let offset = survey.loops.len();
                    let shifted = |it: Trace| Trace { owner: it.owner.map(|index| index + offset), ..it };
                    traces.extend(done.traces.into_iter().map(shifted));
                    survey.loops.extend(done.loops);
                    survey.faults.extend(done.faults);
                    views.extend(done.views);
                    departures.extend(done.departures);
                    visit = Some(done.visit);
                }
                Finding::NotLoaded(error) | Finding::PassedOver(error) if self.units.len() == 1 => {
                    return Err(error);
                }
                Finding::NotLoaded(error) => survey.skipped.push((unit.name.clone(), error.gist())),
                Finding::PassedOver(error) => errors.push(error),
            }
            survey.visits.push(visit);
        }
        for (name, why) in survey.skipped.iter().unique() {
            output::warn(format!("skipped `{name}`: {why}"));
        }
        if survey.visits.iter().all(Option::is_none) {
            return Err(Error::usage(match &options.function {
                Some(name) if !errors.is_empty() => {
                    format!("no file of `{}` defines a function `{name}`", self.title)
                }
                _ => format!("no file of `{}` could be examined", self.title),
            }));
        }

        survey.notes = notes(&departures);
        if let Some(profile) = profile {
            survey.measure(profile, &traces);
        }
        survey.groups = ranking::group(&survey.loops);
        if focus.limit(self, 0).is_some() {
            ranking::rank(&mut survey.groups, &survey.loops);
        }
        survey.notes.iter().for_each(output::warn);
        Ok((survey, views))
    }

    /// Does `work` for each of some units, and shows the progress on a terminal.
    pub(crate) fn in_parallel<T: Send>(
        &self,
        verb: &'static str,
        units: &[usize],
        threads: usize,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let style = ProgressStyle::with_template("{prefix:.bold} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
        let progress =
            ProgressBar::new(units.len() as u64).with_style(style.expect("it is valid")).with_prefix(verb);
        progress.enable_steady_tick(Duration::from_millis(250));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(units.len()).max(1)).build();
        let step = |&unit: &usize| {
            progress.set_message(self.units[unit].name.clone());
            work(unit).inspect(|_| progress.inc(1))
        };
        let results =
            pool.map_err(Error::usage)?.install(|| units.par_iter().with_max_len(1).map(step).collect());
        progress.finish_and_clear();
        results
    }

    fn examine<T>(
        &self,
        unit: usize,
        options: &Options,
        is_profiled: bool,
        view: impl Fn(&LoopReport, &Sources) -> T,
    ) -> Result<Finding<T>> {
        let (input, options, departures) = match self.units[unit].load(options) {
            Ok(loaded) => loaded,
            Err(error) => return Ok(Finding::NotLoaded(error)),
        };
        if let Some(Err(error)) = options.function.as_ref().map(|name| input.functions_holding(name)) {
            return Ok(Finding::PassedOver(error));
        }
        let mut report = options.vectorize(&mut input.clone(), Detail::Explanations)?;
        let layout = Layout::new(&input.module, &report);
        layout.locate(&mut report);
        let traces = if is_profiled { layout.traces() } else { Vec::new() };

        let sources = self.sources(&input, &report);
        let (mut loops, mut views) = (Vec::new(), Vec::new());
        for (index, mut each) in report.loops.into_iter().enumerate() {
            views.push(view(&each, &sources));
            lighten(&mut each);
            loops.push(Loop {
                unit,
                site: Site::of(&each, unit, &sources),
                standing: layout.standing(index, &each),
                target: target_name(&input, &each, &options),
                advice: sources
                    .audience
                    .advice(&each)
                    .into_iter()
                    .map(|(it, text)| (it.gain, text))
                    .collect(),
                heat: Heat::default(),
                key: profile::function_key(&each.function),
                report: each,
            });
        }
        let visit = Visit { options, input: self.is_selection.then_some(input) };
        Ok(Finding::Done(Box::new(Done { loops, views, faults: report.faults, traces, visit, departures })))
    }

    /// Vectorizes again the functions that hold the `wanted` loops of the survey, which are all of one unit.
    pub(crate) fn revisit(&self, survey: &Survey, wanted: &[usize]) -> Result<Revisited> {
        let unit = survey.loops[wanted[0]].unit;
        let Visit { options, input } = survey.visits[unit].as_ref().expect("a unit with loops was visited");
        let scalar = match input {
            Some(input) => input.clone(),
            None => self.units[unit].load(options)?.0,
        };
        let mut vector = scalar.clone();
        let vectorizer = options.vectorizer()?.detail(Detail::Trace);
        let mut report = Report::default();
        // The survey's index of each loop of the report.
        let mut indexes = Vec::new();
        for function in wanted.iter().map(|&index| &survey.loops[index].report.function).unique() {
            let own = vectorizer.clone().function(function).run(&mut vector.module)?;
            indexes.extend(
                survey.loops.iter().positions(|it| it.unit == unit && it.report.function == *function),
            );
            report.loops.extend(own.loops);
            if indexes.len() != report.loops.len() {
                return Err(Error::usage("it has changed since it was examined"));
            }
        }
        let layout = Layout::new(&scalar.module, &report);
        layout.locate(&mut report);
        let sources = self.sources(&scalar, &report);
        let found = indexes
            .into_iter()
            .zip(report.loops)
            .enumerate()
            .filter(|(_, (index, _))| wanted.contains(index));
        let loops =
            found.map(|(position, (index, each))| (index, (each, layout.origins(position)))).collect();
        Ok(Revisited { scalar, vector, options: options.clone(), sources, loops })
    }

    fn sources(&self, input: &Input, report: &Report) -> Sources {
        let mut sources = Sources::new(input, report);
        if self.is_built {
            sources.audience = sources.audience.in_build();
        }
        sources
    }
}

impl Survey {
    fn measure(&mut self, profile: Profile, traces: &[Trace]) {
        let functions =
            traces.iter().map(|it| &*it.function).chain(self.loops.iter().map(|it| it.key.as_str()));
        let samples = profile.samples(&functions.collect::<HashSet<_>>(), &mut self.notes);
        let mut shares = attribution::attribute(&samples, traces);
        // IR without locations cannot be matched by lines, even if the samples have some.
        let located: HashSet<&str> = traces.iter().map(|it| &*it.function).collect();
        for sample in
            samples.iter().filter(|it| !it.frames.is_empty() && !located.contains(it.function.as_str()))
        {
            *shares.functions.entry(sample.function.clone()).or_default() += sample.share;
        }
        for (index, each) in self.loops.iter_mut().enumerate() {
            each.heat = match (shares.loops.get(&index), shares.functions.get(&each.key)) {
                (Some(&share), _) => Heat { share, is_bound: false },
                (None, Some(&share)) => Heat { share, is_bound: true },
                (None, None) => Heat::default(),
            };
        }
        if self.loops.iter().any(|each| each.heat.is_bound) {
            self.notes.push(
                "Some profiled code has no line tables, so a loop marked ≤ has the share of its whole function. \
                 To tell its loops apart, build it with `-g` (in Rust, `debug = \"line-tables-only\"`) and record again."
                    .to_owned(),
            );
        } else if self.loops.iter().all(|each| each.heat.share == 0.0) {
            self.notes.push(
                "No sample of the profile is in any of these loops. It may be of another program, or of a stripped one."
                    .to_owned(),
            );
        }
        self.shares = Some(shares);
    }

    /// The time in the loops of one standing.
    pub(crate) fn time(&self, standing: Standing) -> Heat {
        ranking::total(self.loops.iter().filter(|it| it.standing == standing))
    }

    /// The time in all copies of the groups with these indexes.
    pub(crate) fn time_of(&self, groups: &[usize]) -> Heat {
        ranking::total(
            groups.iter().flat_map(|&group| &self.groups[group].copies).map(|&index| &self.loops[index]),
        )
    }

    /// How many units it covers.
    pub(crate) fn examined(&self) -> usize {
        self.visits.iter().flatten().count()
    }

    /// How many copies of a group have its standing.
    pub(crate) fn alike(&self, group: &Group) -> usize {
        group.copies.iter().filter(|&&index| self.loops[index].standing == group.standing).count()
    }

    /// The module of a unit that the user named.
    pub(crate) fn input(&self, unit: usize) -> Option<&Input> {
        self.visits[unit].as_ref()?.input.as_ref()
    }

    /// What became of a group's copies, in a few words.
    pub(crate) fn verdict(&self, group: &Group) -> String {
        let verdict = self.loops[group.first()].verdict();
        let alike = self.alike(group);
        match group.copies.len() {
            all if all == alike => verdict,
            all => format!("{verdict} in {alike} of {all} copies"),
        }
    }

    /// How many loops were vectorized. An outer loop counts only if it was, since few are candidates at all.
    pub(crate) fn tally(&self) -> String {
        let counted =
            self.loops.iter().map(|it| &it.report).filter(|it| it.is_innermost || it.is_vectorized());
        let vectorized = counted.clone().filter(|it| it.is_vectorized()).count();
        let mut tally = format!("{vectorized} of {} vectorized", count(counted.count(), "loop"));
        if self.groups.len() < self.loops.len() {
            tally += &format!(", counting each copy of {} in the source", count(self.groups.len(), "loop"));
        }
        if !self.skipped.is_empty() {
            tally += &format!("; {} skipped", count(self.skipped.iter().unique().count(), "file"));
        }
        tally
    }
}

/// A number with its noun.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Drops the bulk of a report.
fn lighten(report: &mut LoopReport) {
    use lanefold::Outcome::{Distributed, Interchanged};
    (report.graph, report.outline, report.plans, report.strategies) = Default::default();
    if let Distributed(pieces) | Interchanged(pieces) = &mut report.outcome {
        pieces.iter_mut().for_each(lighten);
    }
}

/// The instruction set, and the processor if the function names one.
fn target_name(input: &Input, report: &LoopReport, options: &Options) -> String {
    if let Some(target) = options.target.as_deref().and_then(|name| Target::named(name).ok()) {
        return target.name().to_owned();
    }
    let Some(id) = input.module.find_function(report.function.as_bytes()) else { return String::new() };
    let level = Target::for_function(&input.module, &input.module[id]).name();
    match input.module[id].attributes().target_cpu.as_deref() {
        Some(cpu) if !cpu.starts_with("x86-64") && cpu != "generic" => format!("{level} ({cpu})"),
        _ => level.to_owned(),
    }
}

fn notes(departures: &[Departure]) -> Vec<String> {
    let (mut added, mut rejected) = (Vec::new(), Vec::new());
    for departure in departures {
        match departure {
            Departure::Added(flag) => added.push(*flag),
            Departure::Rejected(flag) => rejected.push(format!("`{}`", flag.display())),
        }
    }
    let unvectorized = added.into_iter().sorted().dedup_with_count().map(|(files, flag)| {
        format!(
            "The build compiles {} without vectorizing, as a Debug build does. These are the verdicts with `{flag}`.",
            count(files, "file")
        )
    });
    let unknown = (!rejected.is_empty()).then(|| {
        format!(
            "These flags were left out, since clang rejects them: {}.",
            rejected.iter().unique().join(", ")
        )
    });
    unvectorized.chain(unknown).collect()
}
