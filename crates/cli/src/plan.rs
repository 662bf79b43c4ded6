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
use crate::output;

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
    /// Graphviz, one graph per plan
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
    let text = report.loops.iter().flat_map(with_pieces).map(|each| args.show(each)).join("\n");
    if args.trace {
        output::print(&text)?
    } else {
        output::write(None, text.as_bytes())?
    }
    Ok(Status::Success)
}

impl Args {
    fn show(&self, report: &LoopReport) -> String {
        let mut comments = vec![format!("{}: {}", explain::title(report), explain::verdict(report))];
        comments.extend(report.reasons.iter().map(|reason| format!("{}: {}", reason.code, reason.message)));
        comments.extend(report.notes.iter().cloned());
        let body = match &self.after {
            _ if self.outline => {
                report.outline.as_ref().map(|outline| self.dump(outline)).unwrap_or_default()
            }
            _ if report.plans.is_empty() => String::new(),
            _ if self.trace => self.show_trace(&report.plans),
            None => report.plans.last().map(|plan| self.dump(plan)).unwrap_or_default(),
            Some(pass) => {
                let mut plans = report.plans.iter().filter(|plan| plan.pass == *pass).peekable();
                if plans.peek().is_none() {
                    comments.push(format!("`{pass}` did not run on this plan"));
                }
                plans.map(|plan| self.dump(plan)).collect()
            }
        };
        let marker = if self.format == Format::Dot { "//" } else { ";" };
        comments.iter().flat_map(|text| text.lines()).map(|line| format!("{marker} {line}\n")).join("")
            + &body
    }

    fn dump(&self, plan: &Snapshot) -> String {
        let text = match self.format {
            Format::Dot => &plan.dot,
            Format::Text if self.costs => &plan.text_with_costs,
            Format::Text => &plan.text,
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
