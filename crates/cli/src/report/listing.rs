//! Source text, with line numbers, the time of each line, and the verdicts in its margin.
//!
//! A run of lines with nothing to mark is one row of the table, which keeps a large project's page quick to open.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::Page;
use super::html::{badge, escape, fold, heat_bar};
use super::summary::{gist, short_badge};
use crate::excerpt::SourceText;
use crate::explain::read_source;
use crate::project::{File, Heat, Standing, Survey};

/// Of a longer file, which most likely was generated, only the lines near loops are shown.
const MAX_LINES: usize = 10_000;
/// How many lines count as near.
const NEAR: usize = 40;

/// A file on the page.
pub(super) struct Listed {
    pub(super) number: usize,
    pub(super) text: SourceText,
}

/// What sets one line apart. The fields that hold text hold markup.
#[derive(Default)]
pub(super) struct Marks {
    id: Option<String>,
    margin: String,
    heat: String,
    /// What is said under the line.
    remarks: String,
    pub(super) is_mentioned: bool,
}

pub(super) fn read_files(survey: &Survey) -> BTreeMap<&File, Listed> {
    let sites = survey.loops.iter().map(|each| &each.site).unique_by(|site| &site.file);
    let texts = sites.sorted_by_key(|site| &site.file).filter_map(|site| {
        let name = site.file_name.clone();
        let text = match &site.file {
            File::Source(path) => read_source(path, name)?,
            File::Ir(unit) => SourceText::new(name, survey.input(*unit)?.module.source()),
        };
        Some((&site.file, text))
    });
    texts.enumerate().map(|(number, (file, text))| (file, Listed { number, text })).collect()
}

/// Every file with a loop, the hottest first.
pub(super) fn all(page: &Page<'_>) -> String {
    if page.files.is_empty() {
        return String::new();
    }
    let mut by_file = (0..page.survey.groups.len()).into_group_map_by(|&index| &page.get(index).1.site.file);
    let mut files = Vec::new();
    for (&file, listed) in &page.files {
        let loops = by_file.remove(file).unwrap_or_default();
        files.push((page.survey.time_of(&loops), file, listed, loops));
    }
    files.sort_by(|a, b| b.0.share.total_cmp(&a.0.share));
    let hottest = files[0].0.share;

    let mut html = "<section class=\"files\"><h2>Source</h2>\n".to_owned();
    for (heat, file, listed, loops) in files {
        let mut summary = format!("<code>{}</code>", escape(&page.file_name(&page.get(loops[0]).1.site)));
        let counts = loops.iter().map(|&index| page.get(index).0.standing).sorted().dedup_with_count();
        for (count, standing) in counts {
            let words = match standing {
                Standing::Scalar => "scalar",
                Standing::Vectorized => "vectorized",
                Standing::AlreadyVector => "vector already",
            };
            summary += &badge(standing, &format!("{count} {words}"));
        }
        summary += &heat_bar(heat, hottest);
        let listing = fold(&summary, &whole_file(page, file, listed, &loops));
        let is_alone = page.files.len() == 1 && listed.text.line_count() <= MAX_LINES;
        html += &if is_alone { listing.replacen("<details>", "<details open>", 1) } else { listing };
    }
    html + "</section>\n"
}

fn whole_file(page: &Page<'_>, file: &File, listed: &Listed, loops: &[usize]) -> String {
    let mut marks = heat_marks(page, file);
    for &index in loops.iter().sorted_by_key(|&&index| page.get(index).1.site.column) {
        let first = page.get(index).1;
        let line = marks.entry(first.site.line as usize).or_default();
        line.id = Some(format!("f{}-{}", listed.number, first.site.line));
        line.margin += &page.to_card(index, short_badge(first));
        let class = super::html::class(first.standing);
        line.remarks += &format!("<div class=\"remark {class}\">{}</div>", gist(first));
    }
    let last = listed.text.line_count();
    if last <= MAX_LINES && file.is_own() {
        return table(&listed.text, &[1..=last], &marks);
    }
    let lines = loops.iter().map(|&index| page.get(index).1.site.line as usize);
    let near = lines.map(|line| line.saturating_sub(NEAR / 4)..=line + NEAR);
    table(&listed.text, &merged(near), &marks)
}

/// The time of each line of a file.
pub(super) fn heat_marks(page: &Page<'_>, file: &File) -> BTreeMap<usize, Marks> {
    let lines = match (file, &page.survey.shares) {
        (File::Source(path), Some(shares)) => shares.lines.get(path.as_path()),
        _ => None,
    };
    let mark = |(&line, &share): (&u32, &f64)| {
        let heat = heat_bar(Heat { share, is_bound: false }, page.hottest);
        (line as usize, Marks { heat, ..Marks::default() })
    };
    lines.into_iter().flatten().filter(|&(_, &share)| share >= 0.0005).map(mark).collect()
}

/// The ranges in order, with those that touch or nearly do made one.
pub(super) fn merged(ranges: impl Iterator<Item = RangeInclusive<usize>>) -> Vec<RangeInclusive<usize>> {
    let join = |a: RangeInclusive<usize>, b: RangeInclusive<usize>| match *b.start() <= a.end() + 2 {
        true => Ok(*a.start()..=*a.end().max(b.end())),
        false => Err((a, b)),
    };
    ranges.sorted_by_key(|range| *range.start()).coalesce(join).collect()
}

/// Some ranges of a text's lines.
pub(super) fn table(
    text: &SourceText,
    ranges: &[RangeInclusive<usize>],
    marks: &BTreeMap<usize, Marks>,
) -> String {
    const START: &str = "<td class=\"margin\"><td><td class=\"number\">";
    let rows = |range: &RangeInclusive<usize>| {
        let lines = text.lines(*range.start()..=text.line_count().min(*range.end())).collect_vec();
        let mut html = String::new();
        for run in lines.chunk_by(|a, b| !marks.contains_key(&a.0) && !marks.contains_key(&b.0)) {
            let numbers = run.iter().map(|(number, _)| number).join("\n");
            let code = escape(&run.iter().map(|(_, line)| line.trim_start_matches('\u{feff}')).join("\n"));
            let Some(Marks { id, margin, heat, remarks, is_mentioned }) = marks.get(&run[0].0) else {
                html += &format!("<tr>{START}{numbers}<td class=\"code\">{code}</tr>\n");
                continue;
            };
            html += &format!(
                "<tr{}{}><td class=\"margin\">{margin}<td>{heat}<td class=\"number\">{numbers}\
                 <td class=\"code\">{code}{remarks}</tr>\n",
                id.as_ref().map(|id| format!(" id=\"{id}\"")).unwrap_or_default(),
                if *is_mentioned { " class=\"mentioned\"" } else { "" },
            );
        }
        html
    };
    let gap = format!("<tr>{START}⋮<td></tr>\n");
    format!("<div class=\"source\"><table>{}</table></div>", ranges.iter().map(rows).join(&gap))
}
