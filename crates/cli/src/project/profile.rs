//! Reads what `perf record` wrote: `perf script` lists the samples, and `llvm-symbolizer` finds their lines.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::abi::PT_LOAD;
use elf::endian::AnyEndian;
use itertools::Itertools;
use lanefold::ir::SourceLocation;
use regex_lite::Regex;
use serde::Deserialize;

use super::attribution::Frame;
use super::canonical;
use crate::error::{Error, Result};
use crate::names;
use crate::tools::{self, LLVM_SYMBOLIZER, PERF};

/// The addresses that one run of the symbolizer is given.
const BATCH: usize = 20_000;

/// Where a program spent its time.
pub(super) struct Profile {
    /// The samples of each binary, by their offset in its file.
    binaries: BTreeMap<PathBuf, BTreeMap<u64, Sample>>,
    recorded: PathBuf,
}

/// The time at one address.
#[derive(Default)]
pub(super) struct Sample {
    /// The [key](function_key) of its function.
    pub(super) function: String,
    /// Its part of the whole, from 0 to 1.
    pub(super) share: f64,
    /// Its line, and then those of the calls that it was inlined at. There are none without line tables.
    pub(super) frames: Vec<Frame>,
}

struct Mapping {
    addresses: Range<u64>,
    offset: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Symbolized {
    #[serde(default)]
    symbol: Vec<Line>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Line {
    file_name: String,
    line: u32,
    column: u32,
}

/// A function's name without what differs between builds: Rust's hashes, and suffixes such as `.constprop.0`.
pub(super) fn function_key(symbol: &str) -> String {
    // Rust's older symbols have `..` for `::`.
    match rustc_demangle::try_demangle(symbol) {
        Ok(_) => names::demangle(symbol).split('.').next().unwrap_or_default().to_owned(),
        Err(_) => names::demangle(symbol.split(['.', '@']).next().unwrap_or_default()),
    }
}

impl Profile {
    pub(super) fn read(path: &Path) -> Result<Profile> {
        fs::File::open(path).map_err(Error::io("read", path))?;
        let mut perf = PERF.command()?;
        perf.args(["script", "--fields=event,period,ip,sym,dso", "--hide-call-graph", "--no-demangle"]);
        let script = tools::run(perf.args(["--show-mmap-events", "--input"]).arg(canonical(path)))?;
        let binaries = parse(&String::from_utf8_lossy(&script));
        if binaries.is_empty() {
            return Err(Error::usage(format!("`{}` holds no samples", path.display())));
        }
        Ok(Profile { binaries, recorded: path.to_owned() })
    }

    /// Every sample, with lines in the binaries that run one of `functions`. What hinders that goes into `notes`.
    pub(super) fn samples(self, functions: &HashSet<&str>, notes: &mut Vec<String>) -> Vec<Sample> {
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let mut all = Vec::new();
        for (binary, mut samples) in self.binaries {
            if samples.values().any(|sample| functions.contains(sample.function.as_str())) {
                let name = binary.display();
                match find_lines(&binary, &mut samples) {
                    Err(error) => notes.push(format!("The lines of `{name}` are unknown: {error}.")),
                    Ok(()) if modified(&binary) > modified(&self.recorded) => notes.push(format!(
                        "`{name}` is newer than the profile. If it has changed, record the profile again."
                    )),
                    Ok(()) => {}
                }
            }
            all.extend(samples.into_values());
        }
        all
    }
}

/// The samples of the first event that `perf script` lists.
fn parse(script: &str) -> BTreeMap<PathBuf, BTreeMap<u64, Sample>> {
    // PERF_RECORD_MMAP2 7/7: [0x55b7d9e33000(0x13000) @ 0x4000 fe:00 247076 0]: r-xp /usr/bin/dash
    let mapping =
        Regex::new(r"PERF_RECORD_MMAP.*?\[(\w+)\((\w+)\) @ (\w+).*?\]: \S+ (.*)").expect("it is valid");
    let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap_or(0);
    let mut mappings: BTreeMap<&str, Vec<Mapping>> = BTreeMap::new();
    let mut periods: BTreeMap<(&str, u64, &str), f64> = BTreeMap::new();
    let mut first_event = None;
    for line in script.lines() {
        if let Some(found) = line.contains("PERF_RECORD_MMAP").then(|| mapping.captures(line)).flatten() {
            let (_, [start, length, offset, binary]) = found.extract();
            let addresses = hex(start)..hex(start).saturating_add(hex(length));
            mappings.entry(binary).or_default().push(Mapping { addresses, offset: hex(offset) });
            continue;
        }
        //     250000 cpu-clock:      7f28a77b04d8 strcmp (/usr/lib/ld.so)
        let Some((head, binary)) = line.trim_end().strip_suffix(')').and_then(|it| it.split_once(" ("))
        else {
            continue;
        };
        let Some((period, event, address, symbol)) = head.split_whitespace().next_tuple() else { continue };
        let Ok(period) = period.parse::<u64>() else { continue };
        // A processor with two kinds of core counts `cpu_core/cycles/` and `cpu_atom/cycles/`.
        let event = event.trim_start_matches("cpu_core").trim_start_matches("cpu_atom");
        if period == 0 || event != *first_event.get_or_insert(event) {
            continue;
        }
        let address = hex(address);
        let mapping =
            mappings.get(binary).and_then(|all| all.iter().rfind(|it| it.addresses.contains(&address)));
        let offset = mapping.map_or(address, |it| (address - it.addresses.start).wrapping_add(it.offset));
        *periods.entry((binary, offset, symbol)).or_default() += period as f64;
    }

    let total: f64 = periods.values().sum();
    let mut binaries: BTreeMap<PathBuf, BTreeMap<u64, Sample>> = BTreeMap::new();
    for ((binary, offset, symbol), period) in periods {
        let sample = binaries.entry(binary.into()).or_default().entry(offset).or_default();
        sample.function = function_key(symbol);
        sample.share += period / total;
    }
    binaries
}

fn find_lines(binary: &Path, samples: &mut BTreeMap<u64, Sample>) -> Result<()> {
    let file = fs::File::open(binary).map_err(Error::io("read", binary))?;
    let elf = ElfStream::<AnyEndian, _>::open_stream(file).map_err(Error::usage)?;
    let address = |offset: u64| {
        let mut loaded = elf.segments().iter().filter(|it| it.p_type == PT_LOAD && it.p_offset <= offset);
        loaded
            .find(|it| offset - it.p_offset < it.p_filesz)
            .map(|it| it.p_vaddr.wrapping_add(offset - it.p_offset))
    };
    let mut wanted =
        samples.iter_mut().filter_map(|(&offset, sample)| Some((address(offset)?, sample))).collect_vec();
    for batch in wanted.chunks_mut(BATCH) {
        let mut symbolizer = LLVM_SYMBOLIZER.command()?;
        symbolizer.args(["--output-style=JSON", "--inlines", "--no-debuginfod", "--obj"]).arg(binary);
        let printed = tools::run(symbolizer.args(batch.iter().map(|(address, _)| format!("{address:#x}"))))?;
        let answers: Vec<Symbolized> = serde_json::from_slice(&printed).map_err(Error::usage)?;
        for ((_, sample), answer) in batch.iter_mut().zip(answers) {
            sample.frames = frames(&answer.symbol);
        }
    }
    // Code that was merged from several lines has none, and most likely belongs with what comes before it.
    for index in 1..wanted.len() {
        let (before, here) = (&wanted[index - 1].1, &wanted[index].1);
        if here.function == before.function && here.frames.first().is_none_or(|frame| frame.line == 0) {
            wanted[index].1.frames = before.frames.clone();
        }
    }
    Ok(())
}

/// The frames of an address, by the rule of [`Module::inlined_locations`](lanefold::ir::Module::inlined_locations).
fn frames(lines: &[Line]) -> Vec<Frame> {
    // A symbol table alone gives a static function's file, and no line.
    if lines.iter().all(|it| it.line == 0) {
        return Vec::new();
    }
    let own = lines.iter().filter(|it| !SourceLocation::is_in_standard_library(&it.file_name)).collect_vec();
    let frame =
        |it: &Line| Frame { path: canonical(it.file_name.as_ref()).into(), line: it.line, column: it.column };
    if own.is_empty() { vec![frame(&lines[0])] } else { own.into_iter().map(frame).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_event_counts_wherever_each_process_has_the_binary() {
        let binaries = parse(
            "PERF_RECORD_MMAP2 1/1: [0x5000(0x1000) @ 0x2000 fe:00 1 0]: r-xp /a (b)/app\n\
             PERF_RECORD_MMAP2 2/2: [0x9000(0x1000) @ 0x2000 fe:00 1 0]: r-xp /a (b)/app\n\
             1 cpu_core/cycles/:  5010 scale.constprop.0 (/a (b)/app)\n\
             2 cpu_atom/cycles/:  9010 scale.constprop.0 (/a (b)/app)\n\
             9 branch-misses:  5020 scale.constprop.0 (/a (b)/app)\n\
             1 cpu_core/cycles/:  ffffffff816da4b2 unmap_vmas ([kernel.kallsyms])\n",
        );
        let samples = binaries[Path::new("/a (b)/app")].iter();
        let samples = samples.map(|(&offset, it)| (offset, it.function.as_str(), it.share)).collect_vec();
        assert_eq!(samples, [(0x2010, "scale", 0.75)]);
    }
}
