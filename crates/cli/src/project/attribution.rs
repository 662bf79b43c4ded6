//! Gives each sample of a profile to the loop that ran it.
//!
//! The profiled binary may come from another compiler, which inlined other calls. So samples and instructions are
//! matched by their lines alone, from the innermost frame outwards, and the longest agreement wins.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::profile::Sample;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub(super) path: Arc<Path>,
    pub(super) line: u32,
    pub(super) column: u32,
}

/// Where some instructions of the IR come from.
pub(super) struct Trace {
    /// The [key](super::profile::function_key) of their function.
    pub(super) function: Arc<str>,
    /// Their line, and then those of the calls that they were inlined at.
    pub(super) frames: Vec<Frame>,
    /// The index of their loop, if they are in one.
    pub(super) owner: Option<usize>,
}

/// Shares of the time, from 0 to 1.
#[derive(Default)]
pub(crate) struct Shares {
    /// That of each loop.
    pub(super) loops: BTreeMap<usize, f64>,
    /// That of each function whose samples have no lines.
    pub(super) functions: BTreeMap<String, f64>,
    /// That of each line of each file, with the code that is inlined there.
    pub(crate) lines: BTreeMap<Arc<Path>, BTreeMap<u32, f64>>,
}

/// A file's name without its folder, and a line.
type Line<'a> = (Option<&'a OsStr>, u32);

/// The frames of all traces by their line, each as a trace and a depth in it.
struct Index<'a>(HashMap<Line<'a>, Vec<(&'a Trace, usize)>>);

pub(super) fn attribute(samples: &[Sample], traces: &[Trace]) -> Shares {
    let frames = traces.iter().flat_map(|trace| {
        trace
            .frames
            .iter()
            .enumerate()
            .map(move |(depth, it)| ((it.path.file_name(), it.line), (trace, depth)))
    });
    let index = Index(frames.into_group_map());
    let with_lines: HashSet<&str> =
        samples.iter().filter(|it| !it.frames.is_empty()).map(|it| it.function.as_str()).collect();

    let mut shares = Shares::default();
    for sample in samples {
        if !with_lines.contains(sample.function.as_str()) {
            *shares.functions.entry(sample.function.clone()).or_default() += sample.share;
        }
        for (path, line) in sample.frames.iter().map(|it| (&it.path, it.line)).unique() {
            *shares.lines.entry(path.clone()).or_default().entry(line).or_default() += sample.share;
        }
        // Versions of one loop have the same lines, so they share alike.
        let owners = index.owners(sample);
        for &owner in &owners {
            *shares.loops.entry(owner).or_default() += sample.share / owners.len() as f64;
        }
    }
    shares
}

impl Index<'_> {
    /// The loops that fit a sample best.
    fn owners(&self, sample: &Sample) -> Vec<usize> {
        let mut frames = &sample.frames[..];
        while let [innermost, outer @ ..] = frames {
            let candidates = self.0.get(&(innermost.path.file_name(), innermost.line));
            // The binary may have been built elsewhere, or under `-ffile-prefix-map`.
            let is_elsewhere = !innermost.path.exists();
            let fits = candidates.into_iter().flatten().filter_map(|&(trace, depth)| {
                let own = &trace.frames[depth..];
                let is_same_function = *trace.function == sample.function;
                if own[0].path != innermost.path && !is_same_function && !is_elsewhere {
                    return None;
                }
                let is_alike =
                    |(a, b): &(&Frame, &Frame)| a.line == b.line && a.path.file_name() == b.path.file_name();
                let agreed = own.iter().zip(frames).take_while(is_alike).count();
                let columns = own.iter().zip(&frames[..agreed]).filter(|(a, b)| a.column == b.column).count();
                // A loop's test stands before it too, and runs there only once.
                Some(((agreed, is_same_function, depth == 0, columns, trace.owner.is_some()), trace.owner))
            });
            let best = fits.max_set_by_key(|&(fit, _)| fit);
            match best.first() {
                Some((_, Some(_))) => {
                    return best.into_iter().filter_map(|(_, owner)| owner).unique().collect();
                }
                // The call of this code may be in a loop.
                Some(((agreed, ..), None)) => frames = &frames[*agreed..],
                None => frames = outer,
            }
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(lines: &[u32]) -> Vec<Frame> {
        lines.iter().map(|&line| Frame { path: Path::new("/nowhere/a.c").into(), line, column: 0 }).collect()
    }

    #[test]
    fn a_sample_finds_its_copy_whatever_was_inlined() {
        // `helper` has a loop on line 3, and `f` and `g` inline it. `leaf` has none, and a loop of `g` calls it.
        let traces = [
            ("f", &[3, 10][..], Some(0)),
            ("g", &[3, 20], Some(1)),
            ("g", &[21], None),
            ("g", &[21], Some(2)),
            ("g", &[22], Some(2)),
            ("leaf", &[6], None),
        ]
        .map(|(function, lines, owner)| Trace {
            function: function.into(),
            frames: frames(lines),
            owner,
        });
        let loops = |function: &str, lines: &[u32]| {
            let sample = Sample { function: function.to_owned(), share: 1.0, frames: frames(lines) };
            attribute(&[sample], &traces).loops.into_iter().collect_vec()
        };
        assert_eq!(loops("g", &[3, 20]), [(1, 1.0)]);
        assert_eq!(loops("main", &[3, 10, 40]), [(0, 1.0)]);
        assert_eq!(loops("helper", &[3]), [(0, 0.5), (1, 0.5)]);
        assert_eq!(loops("g", &[21]), [(2, 1.0)]);
        assert_eq!(loops("g", &[6, 22]), [(2, 1.0)]);
        assert_eq!(loops("leaf", &[6]), []);
    }
}
