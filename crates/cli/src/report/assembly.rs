//! A loop's machine code from clang, without lanefold and with it.
//!
//! Clang's comments say which machine loop each block is in, and where each instruction comes from. A machine loop is
//! shown if most of its instructions come from where the loop's IR does. Without locations, the whole function is.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::sync::LazyLock;

use itertools::Itertools;
use lanefold::LoopReport;
use lanefold::ir::Module;
use regex_lite::Regex;

use super::html::{escape, fold, sentence};
use crate::error::{Error, Result};
use crate::input::clang_flags_for;
use crate::options::Options;
use crate::project::{Origin, Revisited, count};
use crate::tools::{self, CLANG, ClangVersion};
use crate::{names, output};

/// The most lines of one listing.
const MAX_LINES: usize = 400;

/// The assembly of a unit.
pub(super) enum Assemblies {
    Made { scalar: String, vector: Option<String> },
    Failed(Error),
    NoClang,
}

/// A basic block.
#[derive(Default)]
struct Block<'a> {
    label: &'a str,
    /// The header of the innermost loop around it, as comments name it.
    header: Option<&'a str>,
    instructions: Vec<(&'a str, Origin)>,
}

impl Assemblies {
    pub(super) fn of(unit: &Revisited) -> Assemblies {
        if CLANG.command().is_err() {
            return Assemblies::NoClang;
        }
        let both = || {
            let scalar = compile(&unit.scalar.module, &unit.options, "-fno-slp-vectorize")?;
            let is_wanted = unit.loops.values().any(|(report, _)| report.is_vectorized());
            let vector = is_wanted.then(|| compile(&unit.vector.module, &unit.options, "-fslp-vectorize"));
            Ok(Assemblies::Made { scalar, vector: vector.transpose()? })
        };
        both().unwrap_or_else(Assemblies::Failed)
    }

    /// The scalar code of a loop, and beside it any vector code.
    pub(super) fn beside(&self, report: &LoopReport, origins: &HashSet<Origin>) -> String {
        let (scalar, vector) = match self {
            Assemblies::Made { scalar, vector } => {
                (scalar, vector.as_ref().filter(|_| report.is_vectorized()))
            }
            Assemblies::Failed(error) => {
                let why = sentence(&format!("there is no assembly: {}", error.gist()));
                return format!("<p class=\"idle\">{why}</p>");
            }
            Assemblies::NoClang => return String::new(),
        };
        let column = |title: &str, text: &str| {
            let blocks = blocks(text, &report.function);
            let (scope, own) = match select(&blocks, origins) {
                own if own.is_empty() => ("the whole function", blocks.iter().collect()),
                own => ("the loop", own),
            };
            format!("<div><h4>{title} <small>{scope}</small></h4><pre>{}</pre></div>", render(&own))
        };
        match vector {
            Some(vector) => format!(
                "<div class=\"assembly\">{}{}</div>\n",
                column("Scalar", scalar),
                column("Vector", vector)
            ),
            None => fold("Assembly", &format!("<div class=\"assembly\">{}</div>", column("Scalar", scalar))),
        }
    }
}

/// Runs what follows the loop vectorizer. Loops are not unrolled further, so that they read as they were planned.
fn compile(module: &Module, options: &Options, slp: &str) -> Result<String> {
    let scratch = output::scratch_folder()?;
    let path = scratch.path().join("module.ll");
    fs::write(&path, module.print()).map_err(Error::io("write", &path))?;
    let mut clang = CLANG.command()?;
    clang.args(["-S", "-O2", "-fverbose-asm", "-fno-vectorize", "-fno-unroll-loops", slp, "-w", "-o", "-"]);
    clang.args(ClangVersion::installed()?.flags_of_second_half());
    // A function's own attributes override these.
    match (&options.target, module.triple()) {
        (Some(target), _) => clang.args(clang_flags_for(target)),
        (None, Some(triple)) => clang.arg(format!("--target={triple}")),
        (None, None) => clang.args(clang_flags_for("native")),
    };
    Ok(String::from_utf8_lossy(&tools::run(clang.arg(path))?).into_owned())
}

/// The blocks of one function.
fn blocks<'a>(assembly: &'a str, function: &str) -> Vec<Block<'a>> {
    let start = format!("-- Begin function {function}");
    let lines = assembly.lines().skip_while(|line| !line.ends_with(&start)).skip(1);
    let mut blocks = vec![Block::default()];
    let mut origin = Origin::new();
    for line in lines.take_while(|line| !line.ends_with("-- End function")) {
        let (code, comment) = split_comment(line);
        let label =
            code.strip_suffix(':').filter(|label| label.contains("BB") && label.starts_with(['.', 'L']));
        if label.is_some() || comment.starts_with("%bb.") {
            blocks.push(Block { label: label.unwrap_or_default(), ..Block::default() });
        }
        let block = blocks.last_mut().expect("there is a first block");
        if let Some((_, rest)) = comment.split_once("in Loop: Header=") {
            block.header = rest.split(' ').next();
        } else if comment.contains("Loop Header: ") {
            block.header = Some(block.label.trim_start_matches(['.', 'L']));
        }
        if code.starts_with(".loc\t") {
            origin = read_origin(comment);
        } else if !code.is_empty() && !code.starts_with('.') && !code.ends_with(':') {
            block.instructions.push((code, origin.clone()));
        }
    }
    blocks
}

/// A comment starts with `# ` on x86, and with `// ` or `; ` on Arm, where `#` marks a constant.
fn split_comment(line: &str) -> (&str, &str) {
    let markers = ["## ", "# ", "// ", "; ", "#DEBUG_", "//DEBUG_"];
    let splits = markers.into_iter().filter_map(|marker| line.split_once(marker));
    let (code, comment) = splits.min_by_key(|(code, _)| code.len()).unwrap_or((line, ""));
    (code.trim(), comment.trim_start())
}

/// Reads `a.c:1:37 @[ a.c:3:42 ]`.
fn read_origin(comment: &str) -> Origin {
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(.*?):(\d+)(?::(\d+))?[ \]]*$").expect("the pattern is valid"));
    let frame = |text| {
        let found = FRAME.captures(text)?;
        let number = |group| found.get(group).and_then(|it| it.as_str().parse().ok()).unwrap_or(0);
        Some((found[1].to_owned(), number(2), number(3)))
    };
    comment.split(" @[ ").filter_map(frame).collect()
}

/// The machine loops that come from `origins`. If there are none, the loop became straight-line code, and it is those
/// blocks.
fn select<'a>(blocks: &'a [Block<'a>], origins: &HashSet<Origin>) -> Vec<&'a Block<'a>> {
    // `origins` leave out the frames in standard libraries.
    let files: HashSet<&String> = origins.iter().flatten().map(|(file, ..)| file).collect();
    let is_known = |origin: &Origin| {
        let own = origin.iter().filter(|(file, ..)| files.contains(file)).cloned().collect_vec();
        // An older clang does not say where code was inlined.
        !own.is_empty() && origins.iter().any(|known| known.starts_with(&own) || own.starts_with(known))
    };
    let is_own = |blocks: &[&Block<'_>]| {
        let origins = blocks.iter().flat_map(|block| &block.instructions).map(|(_, origin)| origin);
        let located = origins.filter(|origin| origin.first().is_some_and(|&(_, line, _)| line > 0));
        2 * located.clone().filter(|origin| is_known(origin)).count() > located.count()
    };
    let loops = blocks.iter().filter_map(|block| Some((block.header?, block))).into_group_map();
    let headers: HashSet<&str> =
        loops.iter().filter(|(_, blocks)| is_own(blocks)).map(|(&header, _)| header).collect();
    let is_selected = |block: &&Block<'_>| match headers.is_empty() {
        true => is_own(&[block]),
        false => block.header.is_some_and(|header| headers.contains(header)),
    };
    // The main vector loop comes first, wherever it was laid out, and any scalar remainder last.
    let rank = |block: &&Block<'a>| block.header.map(|header| (Reverse(vector_work(&loops[header])), header));
    blocks.iter().filter(is_selected).sorted_by_cached_key(rank).collect()
}

/// How many bytes the widest vector operands of some blocks' instructions hold, in all.
fn vector_work(blocks: &[&Block<'_>]) -> usize {
    const WIDTHS: [(&str, usize); 7] =
        [("%zmm", 64), ("%ymm", 32), ("%xmm", 16), (".16b", 16), (".8h", 16), (".4s", 16), (".2d", 16)];
    let bytes = |(text, _): &(&str, Origin)| {
        let is_scalar = text.contains("ss\t") || text.contains("sd\t");
        WIDTHS.iter().find(|(name, _)| text.contains(name) && !is_scalar).map_or(0, |&(_, bytes)| bytes)
    };
    blocks.iter().flat_map(|block| &block.instructions).map(bytes).sum()
}

fn render(blocks: &[&Block<'_>]) -> String {
    static SYMBOL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b_[ZR][\w$.]+").expect("the pattern is valid"));
    let mut lines = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 && blocks[index - 1].header != block.header {
            lines.push(String::new());
        }
        if !block.label.is_empty() {
            lines.push(format!("<i>{}:</i>", escape(block.label)));
        }
        for (instruction, _) in &block.instructions {
            let (mnemonic, operands) = instruction.split_once('\t').unwrap_or((instruction, ""));
            let operands =
                SYMBOL.replace_all(operands, |found: &regex_lite::Captures<'_>| names::brief(&found[0]));
            lines.push(escape(format!("  {mnemonic:11} {operands}").trim_end()));
        }
    }
    if lines.len() > MAX_LINES {
        let hidden = lines.drain(MAX_LINES..).count();
        lines.push(format!("<i>and {}</i>", count(hidden, "more line")));
    }
    if lines.is_empty() { "<i>Clang kept no code under this name.</i>".to_owned() } else { lines.join("\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_LOOPS: &str = "\
\t.globl\tf // -- Begin function f
f: // @f
// %bb.0:
\t.loc\t0 3 2 // /src/a.c:3:2
\tcmp\tx2, #1
.LBB0_1: // =>This Inner Loop Header: Depth=1
\t.loc\t0 1 37 // /src/a.c:1:37 @[ /src/a.c:3:42 ]
\tmul\tw8, w8, w8
// %bb.2: //   in Loop: Header=BB0_1 Depth=1
\t.loc\t0 9 1 // library/core/src/cmp.rs:9:1 @[ /src/a.c:3:2 ]
\tsubs\tx2, x2, #1
.LBB0_3: // %again
    // =>This Inner Loop Header: Depth=1
\t.loc\t0 1 37 // /src/a.c:1:37 @[ /src/a.c:4:42 ]
\tbl\t_ZN3dsp5scaleIfEEvPT_i
    // -- End function
\tret
";

    #[test]
    fn a_loop_is_told_from_another_that_inlines_the_same_code() {
        let blocks = blocks(TWO_LOOPS, "f");
        let origin = |frames: &&[(u32, u32)]| {
            frames.iter().map(|&(line, column)| ("/src/a.c".to_owned(), line, column)).collect()
        };
        let shown =
            |origins: &[&[(u32, u32)]]| render(&select(&blocks, &origins.iter().map(origin).collect()));
        assert_eq!(
            shown(&[&[(1, 37), (3, 42)], &[(3, 2)]]),
            "<i>.LBB0_1:</i>\n  mul         w8, w8, w8\n  subs        x2, x2, #1"
        );
        assert_eq!(shown(&[&[(1, 37), (4, 42)]]), "<i>.LBB0_3:</i>\n  bl          dsp::scale&lt;float&gt;");
    }
}
