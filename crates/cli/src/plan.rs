//! `lanefold plan`: the outline of each loop, or its plan, finished or pass by pass.

use annotate_snippets::renderer::{DEFAULT_ADDITION_STYLE, DEFAULT_EMPHASIS_STYLE, DEFAULT_REMOVAL_STYLE};
use clap::builder::PossibleValuesParser;
use itertools::Itertools;
use lanefold::{Detail, LoopReport, Snapshot, vplan};

use crate::diff::{self, Line};
use crate::error::{Error, Result, Status};
use crate::explain::{self, with_pieces};
use crate::input::{Locations, Source};
use crate::options::Options;
use crate::{dot, names, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// Print the plan as it stands after this pass
    #[arg(long, value_name = "PASS", value_parser = PossibleValuesParser::new(vplan::pass_names()))]
    after: Option<String>,

    /// Print the first plan, and then what each pass changes in it
    #[arg(long, conflicts_with = "after")]
    trace: bool,

    /// Print what the loop does, as typed recipes with no width, in place of its plan
    #[arg(long, conflicts_with_all = ["after", "trace", "costs"])]
    outline: bool,

    /// Print the cost of each recipe beside it
    #[arg(long)]
    costs: bool,

    /// How to print the plans
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

#[derive(clap::ValueEnum, Clone, Copy, Default, PartialEq, Eq)]
enum Format {
    /// The dump, in LLVM's vocabulary
    #[default]
    Text,
    /// Graphviz: one picture, with a box for each plan
    Dot,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    if args.format == Format::Dot && (args.trace || args.costs) {
        return Err(Error::usage("`--trace` and `--costs` are for text, and do not go with `--format dot`"));
    }
    let mut input = args.source.load(&args.options, Locations::Unwanted)?;
    let detail = if args.trace || args.after.is_some() { Detail::Trace } else { Detail::Explanations };
    let report = args.options.vectorize(&mut input, detail)?;
    if report.loops.is_empty() {
        output::warn(format!("found no loop in `{}`", input.name));
    }
    let loops = report.loops.iter().flat_map(with_pieces);
    let text = match args.format {
        Format::Text => loops.map(|each| args.comments(each, ";") + &args.text(each)).join("\n"),
        Format::Dot => {
            let (comments, plans): (String, Vec<_>) =
                loops.map(|each| (args.comments(each, "//"), args.snapshots(each))).unzip();
            comments + &dot::combine(&plans.concat().into_iter().map(|plan| args.dump(plan)).collect_vec())
        }
    };
    if args.trace {
        output::print(&text)?
    } else {
        output::write(None, text.as_bytes())?
    }
    Ok(Status::Success)
}

impl Args {
    /// The verdict on a loop, in lines that start with `marker`.
    fn comments(&self, report: &LoopReport, marker: &str) -> String {
        let mut comments = vec![format!("{}: {}", explain::title(report), explain::verdict(report))];
        comments.extend(report.reasons.iter().map(|reason| format!("{}: {}", reason.code, reason.message)));
        comments.extend(report.notes.iter().cloned());
        if let Some(pass) = &self.after
            && !report.plans.is_empty()
            && self.snapshots(report).is_empty()
        {
            comments.push(format!("`{pass}` did not run on this plan"));
        }
        comments.iter().flat_map(|text| text.lines()).map(|line| format!("{marker} {line}\n")).collect()
    }

    /// The outline or the plans that were asked for.
    fn snapshots<'a>(&self, report: &'a LoopReport) -> Vec<&'a Snapshot> {
        match &self.after {
            _ if self.outline => report.outline.iter().collect(),
            None => report.plans.last().into_iter().collect(),
            Some(pass) => report.plans.iter().filter(|plan| plan.pass == *pass).collect(),
        }
    }

    fn text(&self, report: &LoopReport) -> String {
        if self.trace {
            return self.show_trace(&report.plans);
        }
        self.snapshots(report).into_iter().map(|plan| self.dump(plan)).collect()
    }

    fn dump(&self, plan: &Snapshot) -> String {
        let text = match self.format {
            Format::Dot => names::demangle_in(&plan.dot, dot::escape),
            Format::Text if self.costs => names::demangle_in(&plan.text_with_costs, str::to_owned),
            Format::Text => names::demangle_in(&plan.text, str::to_owned),
        };
        format!("{}\n", text.trim_end())
    }

    fn show_trace(&self, plans: &[Snapshot]) -> String {
        let (bold, red, green) = (DEFAULT_EMPHASIS_STYLE, DEFAULT_REMOVAL_STYLE, DEFAULT_ADDITION_STYLE);
        let mut text = String::new();
        let mut before: Option<String> = None;
        for plan in plans {
            let after = self.dump(plan);
            let remark = if before.as_ref() == Some(&after) { ": no change" } else { "" };
            text += &format!("{bold}*** after {}{remark}{bold:#}\n", plan.pass);
            match &before {
                None => text += &after,
                Some(before) => {
                    text.extend(diff::changes(before, &after).into_iter().map(|line| match line {
                        Line::Kept(line) => format!(" {line}\n"),
                        Line::Removed(line) => format!("{red}-{line}{red:#}\n"),
                        Line::Added(line) => format!("{green}+{line}{green:#}\n"),
                        Line::Gap => "...\n".to_owned(),
                    }))
                }
            }
            before = Some(after);
        }
        text
    }
}
