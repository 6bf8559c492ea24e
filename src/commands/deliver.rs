//! Gets a report to its readers, and turns it into an exit code.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::cli::Reporting;
use crate::files;
use crate::report::{Ending, Format, Report, StateReport, hcl, is_report};
use crate::terminal::{self, Stream};

/// Engines read files with these endings, and an empty one is no better than a wrong one.
const ENGINES_OWN: [&str; 8] =
    [".tfstate", ".backup", ".tf", ".tf.json", ".tofu", ".tofu.json", ".tfvars", ".hcl"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
    Failed = 2,
}

pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<Exit> {
    Stream::Output.write(text.as_ref()).context("cannot write to standard output")?;
    Ok(Exit::Clean)
}

/// Finds out, before any state is touched, whether each `--report` can be written and replaces
/// only nothing, an empty file or an earlier report. `states` may be empty or absent, too.
pub fn reserve_copies<'p>(
    reporting: &'p Reporting,
    states: impl Iterator<Item = &'p Path> + Clone,
) -> Result<()> {
    let copies = || reporting.report.iter().filter(|(_, path)| path.is_file() || !path.exists());
    let paths = || copies().map(|(_, path)| &**path);
    for (index, (format, path)) in copies().enumerate() {
        let name = files::file_name(path);
        // Blocks may start a file of the configuration, but never replace one.
        let starts_configuration = *format == Format::Hcl
            && [".tf", ".tofu"].iter().any(|ending| name.ends_with(ending))
            && path.metadata().ok().is_none_or(|file| file.len() == 0);
        let is_taken = (ENGINES_OWN.iter().any(|ending| name.ends_with(ending)) && !starts_configuration)
            || states.clone().chain(paths().take(index)).any(|other| files::is_same(path, other));
        ensure!(
            !is_taken,
            "--report would overwrite {}, which is not for reports; choose another name",
            path.display()
        );
        ensure_replaceable(path)?;
    }
    for (_, path) in
        reporting.report.iter().filter(|(_, path)| path.is_file() || path.is_dir() || !path.exists())
    {
        File::options()
            .create(true)
            .append(true)
            .open(path)
            .with_context(|| format!("cannot write the report {}", path.display()))?;
    }
    Ok(())
}

fn ensure_replaceable(path: &Path) -> Result<()> {
    let is_free = !path.is_file() || is_report(&files::text(&files::read(path)?));
    ensure!(
        is_free,
        "--report would overwrite {}, which is no report of tfdoctor's; delete it, or choose another name",
        path.display()
    );
    Ok(())
}

/// Prints a report, writes its copies, and gives the exit code that it calls for.
pub fn deliver(report: Report, reporting: &Reporting, stream: Stream) -> Result<Exit> {
    // The process ends here, and freeing each finding would take as long as printing it.
    let report = std::mem::ManuallyDrop::new(report);
    let is_seen_anyway =
        reporting.format == Format::Text && (stream == Stream::Error || terminal::streams_are_one());
    for (state, _) in report.failures().filter(|_| !is_seen_anyway) {
        let remarks = state.fix.iter().flat_map(|fix| &fix.log.remarks).map(|remark| format!(" {remark}"));
        terminal::error(&(state.titled_failure() + &remarks.collect::<String>()));
    }
    report.warnings.iter().for_each(|warning| terminal::warn(warning));

    hcl::omission(&report)
        .filter(|_| reporting.format == Format::Hcl)
        .iter()
        .for_each(|omission| terminal::warn(omission));
    let printed = reporting
        .format
        .render(&report, stream.has_colour())
        .and_then(|text| stream.write(text.as_bytes()).context("cannot write the report"));
    let copies = reporting.report.iter().map(|(format, path)| {
        std::fs::write(path, format.render(&report, false)?)
            .with_context(|| format!("cannot write the report {}", path.display()))
    });
    let undelivered: Vec<_> = [printed].into_iter().chain(copies).filter_map(Result::err).collect();
    undelivered.iter().for_each(|error| terminal::error(&format!("{error:#}")));
    let written = report
        .states
        .iter()
        .find(|state| state.fix.as_ref().is_some_and(|fix| fix.ending == Ending::Written));
    written.filter(|_| !undelivered.is_empty()).into_iter().for_each(tell_of_write);

    let would_change =
        |state: &StateReport| state.fix.as_ref().is_some_and(|fix| fix.dry_run && fix.changes_anything());
    let fails = report.findings().any(|finding| finding.severity >= report.threshold)
        || report.states.iter().any(would_change);
    // Scripts take 2 to mean that the job was not done, so a repair that was made never gives it.
    Ok(if report.failures().next().is_some() || (!undelivered.is_empty() && written.is_none()) {
        Exit::Failed
    } else if !undelivered.is_empty() || (fails && !reporting.exit_zero) {
        Exit::Findings
    } else {
        Exit::Clean
    })
}

/// What must not be lost with a report.
fn tell_of_write(state: &StateReport) {
    let Some(fix) = &state.fix else { return };
    let backup = fix.backup.as_ref().map(|backup| format!(" The old state is in {backup}."));
    let remarks: String = fix.log.remarks.iter().map(|remark| format!(" {remark}")).collect();
    let undo =
        fix.undo.as_ref().map(|undo| format!(" To undo: {}", state.commands.without_evidence().fix(undo)));
    terminal::warn(&format!(
        "the state was written.{}{remarks}{}",
        backup.unwrap_or_default(),
        undo.unwrap_or_default()
    ));
}
