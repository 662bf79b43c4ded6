//! `lanefold report`: one HTML page about every loop of a project.
//!
//! The page has a summary, a row for each loop, a card for each of the first loops, and every file that has a loop,
//! with the verdicts in its margin. It has no script and fetches nothing. Text from the input reaches it only through
//! [`html::escape`].
//!
//! A card is large and takes a compiler's time, so only some loops have one, and their units are vectorized a second
//! time for it. All else grows with the number of loops, and not with that of lines.

mod assembly;
mod card;
mod chart;
mod graph;
mod html;
mod internals;
mod listing;
mod summary;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;

use self::html::escape;
use crate::error::{Result, Status};
use crate::options::{Options, thread_count};
use crate::output;
use crate::project::{self, File, Focus, Group, Inputs, Loop, Project, Site, Standing, Survey};

/// How many scalar loops of a ranking have a card, and how many vectorized ones, unless `--top` says.
const TOP: usize = 20;
/// The same for files that the user names, whose loops are not ranked.
const TOP_OF_SELECTION: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    settings: Settings,
}

/// All that steers a page, apart from what it is about.
#[derive(clap::Args)]
pub(crate) struct Settings {
    /// Where to write the page [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,

    #[command(flatten)]
    focus: Focus,

    #[command(flatten)]
    pub(crate) options: Options,
}

/// What the parts of the page share. A loop of the source is known by the index of its group in the survey.
struct Page<'a> {
    project: &'a Project,
    survey: &'a Survey,
    is_ranked: bool,
    /// The loops with a card, in order.
    featured: Vec<usize>,
    /// The files whose text is at hand, each with its number on the page.
    files: BTreeMap<&'a File, listing::Listed>,
    /// The folder that holds all of the source files.
    root: PathBuf,
    /// The largest share of the time that a loop has.
    hottest: f64,
}

pub(crate) fn run(Args { inputs, mut settings }: Args) -> Result<Status> {
    run_on(&inputs.project(&mut settings.options)?, &settings)
}

pub(crate) fn run_on(project: &Project, Settings { output, focus, options }: &Settings) -> Result<Status> {
    let (survey, _) = project.survey(focus, options, |_, _| ())?;
    let page = Page::new(project, &survey, focus.limit(project, TOP));
    let cards = card::all(&page, thread_count(options.threads))?;
    let html = format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>lanefold: {title}</title>\n<style>\n{style}</style></head>\n\
         <body>{}{cards}{}</body></html>\n",
        summary::render(&page),
        listing::all(&page),
        title = escape(&project.title),
        style = include_str!("report/style.css"),
    );
    output::write(output.as_deref(), html.as_bytes())?;
    Ok(Status::Success)
}

impl<'a> Page<'a> {
    fn new(project: &'a Project, survey: &'a Survey, limit: Option<usize>) -> Page<'a> {
        let hottest = survey.groups.iter().map(|group| group.heat.share).fold(0.0, f64::max);
        let first = |standing: Standing| {
            let is_wanted =
                move |it: &Group| it.standing == standing && (it.heat.share > 0.0 || hottest == 0.0);
            survey.groups.iter().positions(is_wanted).take(limit.unwrap_or(TOP_OF_SELECTION))
        };
        let mut featured = first(Standing::Scalar).chain(first(Standing::Vectorized)).collect_vec();
        if limit.is_none() {
            featured.extend(first(Standing::AlreadyVector));
            featured.sort();
        }
        let files = listing::read_files(survey);
        let paths = files.keys().filter_map(|file| match file {
            File::Source(path) if file.is_own() => Some(path.as_path()),
            _ => None,
        });
        let root = project::common_folder(paths);
        Page { project, survey, is_ranked: limit.is_some(), featured, files, root, hottest }
    }

    /// A loop of the source, and the copy that speaks for it.
    fn get(&self, index: usize) -> (&'a Group, &'a Loop) {
        let group = &self.survey.groups[index];
        (group, &self.survey.loops[group.first()])
    }

    fn file_name(&self, site: &Site) -> String {
        let below_root = match &site.file {
            File::Source(path) if self.files.contains_key(&site.file) => path.strip_prefix(&self.root).ok(),
            _ => None,
        };
        below_root.map_or_else(|| site.file_name.clone(), |path| path.display().to_string())
    }

    /// `file:line`, as a link to the loop in its file.
    fn place(&self, index: usize) -> String {
        let site = &self.get(index).1.site;
        let name = escape(&self.file_name(site)).replace('/', "/<wbr>");
        match self.files.get(&site.file) {
            _ if site.line == 0 => name,
            Some(file) if site.line as usize <= file.text.line_count() => {
                format!("<a href=\"#f{}-{1}\">{name}:{1}</a>", file.number, site.line)
            }
            _ => format!("{name}:{}", site.line),
        }
    }

    /// `html` as a link to a loop's card, if it has one.
    fn to_card(&self, index: usize, html: String) -> String {
        if self.featured.contains(&index) { format!("<a href=\"#loop-{index}\">{html}</a>") } else { html }
    }
}
