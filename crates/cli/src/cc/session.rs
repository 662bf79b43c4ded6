//! Runs the jobs of one command line, with lanefold between the halves of each that can be split.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Output};

use lanefold::{Detail, LoopReport, Report};
use serde_json::json;

use super::compilation::Compilation;
use super::diagnostics;
use super::driver::Driver;
use super::job::Listing;
use super::obstacle::{Obstacle, Stop};
use super::record::Record;
use super::remarks::{Remarks, Verdicts};
use crate::error::{Error, Result};
use crate::explain::advice::Audience;
use crate::input::Input;
use crate::options::Options;
use crate::output;

/// What jobs have printed.
#[derive(Default)]
pub(super) struct Transcript {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Transcript {
    fn append(&mut self, other: Transcript) {
        self.stdout.extend(other.stdout);
        self.stderr.extend(other.stderr);
    }

    fn say(&mut self, text: &str) {
        self.stderr.extend(text.as_bytes());
    }

    /// Prints it byte for byte, with clang's colours.
    pub(super) fn print(&self) -> Result<()> {
        // There is nowhere left to report that this failed.
        let _ = io::stderr().write_all(&self.stderr);
        output::write(None, &self.stdout)
    }
}

pub(super) struct Session<'a> {
    pub(super) driver: &'a Driver<'a>,
    pub(super) listing: &'a Listing,
    pub(super) options: &'a Options,
    pub(super) scratch: &'a Path,
}

impl Session<'_> {
    pub(super) fn run(&self) -> Result<Transcript, Stop> {
        let has_several = self.listing.compilations().count() > 1;
        let is_verbose = self.listing.is_verbose();
        let mut transcript = Transcript::default();
        transcript.say(&self.listing.messages());
        for job in &self.listing.jobs {
            if is_verbose {
                // CMake finds the implicit libraries by reading the linker's command from here.
                transcript.say(&format!("{job}\n"));
            }
            if let Some(compilation) = Compilation::of(job) {
                match self.split(&compilation) {
                    Ok(printed) => {
                        transcript.append(printed);
                        continue;
                    }
                    // The other sources can still have lanefold's loops.
                    Err(Stop::Obstacle(obstacle)) if has_several => {
                        transcript.say(&compilation.remarks().left_to_clang(&obstacle));
                    }
                    Err(stop) => return Err(stop),
                }
            }
            transcript.append(self.succeed(&mut job.command())?);
        }
        Ok(transcript)
    }

    fn succeed(&self, command: &mut Command) -> Result<Transcript, Obstacle> {
        let Output { status, stdout, stderr } = self.driver.capture(command)?;
        if !status.success() {
            return Err(Obstacle::Failed(command.get_program().display().to_string()));
        }
        Ok(Transcript { stdout, stderr })
    }

    fn split(&self, compilation: &Compilation<'_>) -> Result<Transcript, Stop> {
        compilation.check_flags(self.listing.version)?;
        let ir = self.scratch.join("lanefold.ll");
        let records = ["first.yaml", "second.yaml"].map(|name| self.scratch.join(name));
        let mut transcript =
            self.succeed(&mut compilation.source_to_ir(&ir, &records[0], self.listing.version))?;

        let text = fs::read(&ir).map_err(Error::io("read", &ir)).map_err(Obstacle::Io)?;
        compilation.check_fusion(&text)?;
        let module = module_name(&text);
        let (text, verdicts) = self.vectorize(compilation, text)?;
        let Some(text) = text else { return Ok(self.whole(compilation, &verdicts)?) };
        fs::write(&ir, text).map_err(Error::io("write", &ir)).map_err(Obstacle::Io)?;

        let overlay = self.scratch.join("overlay.json");
        write_overlay(&overlay, &module, &ir).map_err(Error::io("write", &overlay)).map_err(Obstacle::Io)?;
        let mut second_half = compilation.ir_to_output(&overlay, &module, &records[1], self.listing.version);
        let Output { status, stdout, stderr } = self.driver.capture(&mut second_half)?;
        let messages = String::from_utf8_lossy(&stderr);

        // The second half knows neither the source's lines nor its pragmas, so none of its warnings is shown.
        let (unmet_pragmas, others): (Vec<_>, Vec<_>) = messages
            .lines()
            .filter(|line| line.contains("warning: ") || line.contains("error: "))
            .partition(|line| line.contains("[-Wpass-failed"));
        if let Some(first) = others.first() {
            // Its words `warning:` and `error:` would make tools take the remark for one.
            let (_, message) =
                first.rsplit_once("warning: ").or(first.rsplit_once("error: ")).unwrap_or_default();
            return Err(Obstacle::BackEnd(anstream::adapter::strip_str(message).to_string()).into());
        }
        if !status.success() {
            return Err(Obstacle::BackEnd(status.to_string()).into());
        }
        let mut later = diagnostics::of_second_half(&stderr, &transcript.stderr);
        if unmet_pragmas.is_empty() {
            transcript.stderr = diagnostics::filter(&transcript.stderr, |it| !it.is_refusal());
        } else {
            // An unmet loop pragma is no fault of the code. The whole job says whether it is a warning, an error or
            // nothing, and then the second half writes over that job's output. Its remarks are about code that is not kept.
            let is_remark = |it: &diagnostics::Diagnostic| it.remark.is_some() && !it.is_refusal();
            let earlier = diagnostics::filter(&transcript.stderr, is_remark);
            let whole = self.succeed(&mut compilation.whole(None))?;
            transcript.stderr =
                [diagnostics::filter(&whole.stderr, |it| it.remark.is_none()), earlier].concat();
            later = diagnostics::filter(&later, is_remark);
            self.succeed(&mut second_half)?;
        }
        transcript.stdout.extend(stdout);
        self.account(&compilation.remarks(), &verdicts, &records, &mut transcript).map_err(Obstacle::Io)?;
        transcript.stderr.extend(later);
        Ok(transcript)
    }

    /// Runs a job in which lanefold vectorized nothing, and gives its verdicts in place of LLVM's refusals.
    fn whole(&self, compilation: &Compilation<'_>, verdicts: &Verdicts) -> Result<Transcript, Obstacle> {
        let remarks = compilation.remarks();
        if !remarks.needs_record() {
            return Err(Obstacle::NothingVectorized);
        }
        let record = self.scratch.join("whole.yaml");
        let Transcript { stdout, stderr } = self.succeed(&mut compilation.whole(Some(&record)))?;
        let mut transcript = Transcript { stdout, stderr: Vec::new() };
        // Without a loop, nothing is missed.
        if !verdicts.report.loops.is_empty() {
            transcript.say(&remarks.left_to_clang(&Obstacle::NothingVectorized));
        }
        self.account(&remarks, verdicts, &[record], &mut transcript).map_err(Obstacle::Io)?;
        transcript.stderr.extend(diagnostics::filter(&stderr, |it| !it.is_refusal()));
        Ok(transcript)
    }

    /// Prints the verdicts that are asked for, and makes the user's record from them and from the jobs' `records`.
    fn account(
        &self,
        remarks: &Remarks<'_>,
        verdicts: &Verdicts,
        records: &[PathBuf],
        transcript: &mut Transcript,
    ) -> Result<()> {
        let mut record = Record::default();
        for path in records.iter().filter(|_| remarks.needs_record()) {
            record.append(Record::read(path)?);
        }
        let ours = verdicts.remarks(&record.taken_loops());
        transcript.say(&remarks.print(&ours));
        let Some(path) = remarks.record_file() else { return Ok(()) };
        record.replace_refusals(remarks.records_verdicts().then_some(&ours));
        let bytes =
            if remarks.is_record_binary() { record.to_bitstream(self.scratch) } else { record.to_yaml() };
        if path == "-" || path == "/dev/stdout" {
            transcript.stdout.extend(bytes);
            return Ok(());
        }
        fs::write(path, bytes).map_err(Error::io("write", path))
    }

    /// Gives the verdicts, and the new text unless clang does as well alone.
    fn vectorize(
        &self,
        compilation: &Compilation<'_>,
        text: Vec<u8>,
    ) -> Result<(Option<Vec<u8>>, Verdicts), Stop> {
        let name = format!("{} (IR)", compilation.source().display());
        let mut input = match Input::parse(name, text) {
            Ok(input) => input,
            Err(error) => {
                // The user's program is fine, so their build goes on.
                output::warn(format!(
                    "lanefold cannot read this IR, and leaves it to LLVM's vectorizer: {error}"
                ));
                return Err(Obstacle::UnreadableIr.into());
            }
        };
        let audience = Audience::of(&input.module).in_build();
        let verdicts = |report| Verdicts { report, audience, is_before_lto: compilation.has(&["-flto=*"]) };
        if self.options.function.as_ref().is_some_and(|name| input.functions(name).is_err()) {
            return Ok((None, verdicts(Report::default())));
        }
        let advises = compilation.remarks().wants_advice();
        let options = Options { advises, ..compilation.options(self.options, self.driver) };
        let report = options.vectorize(&mut input, Detail::Verdicts)?;
        // In a whole job LLVM's vectorizer would take the loops that are known to be faster as they are.
        let keeps_scalar = !options.weigh_size
            && self.listing.version.can_disable_passes()
            && report.loops.iter().flat_map(|it| &it.reasons).any(|reason| reason.code == "not-profitable");
        let is_split = keeps_scalar || report.loops.iter().any(LoopReport::is_vectorized);
        Ok((is_split.then(|| input.module.print()), verdicts(report)))
    }
}

/// The name that clang gave the module, from its first line.
fn module_name(ir: &[u8]) -> String {
    let line = ir.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let name = line.strip_prefix(b"; ModuleID = '").and_then(|rest| rest.strip_suffix(b"'"));
    // No overlay can stand in for `-`.
    let name = name.filter(|&name| name != b"-").unwrap_or(b"<stdin>");
    String::from_utf8_lossy(name).into_owned()
}

/// Writes a virtual file system in which the file `module` holds the IR.
///
/// Clang names a module after the file that it read, and prints that name in IR text and in stack usage. This way it
/// is the source's name, and never that of a temporary file.
fn write_overlay(overlay: &Path, module: &str, ir: &Path) -> io::Result<()> {
    let file = json!({
        "type": "file",
        "name": path::absolute(module)?.to_string_lossy(),
        "external-contents": path::absolute(ir)?.to_string_lossy(),
    });
    fs::write(overlay, json!({ "version": 0, "use-external-names": false, "roots": [file] }).to_string())
}
