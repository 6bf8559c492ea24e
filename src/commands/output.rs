//! `tfdoctor fix --output`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::job::Job;
use super::printed;
use crate::commit::{Outcome, commit};
use crate::evidence::Revision;
use crate::files;
use crate::repair::{Proposal, Summary, Write};
use crate::report::{FixReport, StateReport, Survey};
use crate::state::{Damage, Document, State};
use crate::store::{Backend, BackupFiles, ERRORED_FILE, LocalFile};
use crate::terminal::Stream;

pub fn write(job: &Job<'_>, survey: &Survey, proposal: Proposal<'_>, path: &Path) -> Result<StateReport> {
    let is_source = job.source.file.as_deref().is_some_and(|file| files::is_same(file, path));
    ensure!(!is_source, "--output names the source; leave it out to repair in place");
    ensure!(
        !matches!(proposal.write, Write::Checksum),
        "--update-digest changes only the backend, so it has no output"
    );
    let bytes = proposal.bytes().unwrap_or(&proposal.from.bytes);
    // Engines would read an empty file as "no infrastructure".
    ensure!(!bytes.trim_ascii().is_empty(), "there is no state to write");

    ensure!(
        path == Path::new("-") || job.args.plaintext_backup || !job.source.backend.may_be_encrypted(),
        "the state may be encrypted, and --output writes it as plain text; add --plaintext-backup to allow that"
    );
    let context = || format!("--output {}", path.display());
    let file = LocalFile { path: path.to_owned(), may_be_absent: true };
    let is_stream = path == Path::new("-") || (path.exists() && !path.is_file());
    let present = if is_stream { Revision::absent() } else { file.read().with_context(context)? };
    if *present.bytes != *bytes {
        ensure_replaceable(path, &present, &proposal.after).with_context(context)?;
    }
    if job.args.dry_run {
        return Ok(job.preview(survey.clone(), proposal));
    }

    let changes_state = proposal.bytes().is_some();
    let (proposal, backup) = if is_stream {
        if path == Path::new("-") { Stream::Output.write(bytes) } else { std::fs::write(path, bytes) }
            .with_context(context)?;
        (proposal, None)
    } else {
        // A file that exists may be a live state, so it is written as one.
        let proposal = proposal.onto(&present);
        let receipt = commit(&proposal, &file, &BackupFiles::new(file.home()));
        if let Outcome::NotWritten(error) | Outcome::Unknown(error) = receipt.outcome {
            let backup = receipt.backup.map(|backup| format!("; what it held is in {backup}"));
            bail!("{}: {error}{}", context(), backup.unwrap_or_default());
        }
        (proposal, receipt.backup)
    };
    let (name, new_serial) =
        (files::source_name(path), changes_state.then(|| proposal.after.serial.unwrap_or(0)));
    let (findings, fix) = Job::unwritten(proposal);
    let commands = printed::commands_for_copy(job.session, if is_stream { "-" } else { &name });
    Ok(job.report(
        survey.clone(),
        findings,
        commands,
        Some(FixReport { output: Some(name), new_serial, backup, ..fix }),
    ))
}

/// Only nothing, an empty file or an earlier form of the same state may be replaced.
fn ensure_replaceable(path: &Path, present: &Revision, new: &Summary) -> Result<()> {
    const ADVICE: &str = "delete it, or choose another name";
    let name = files::file_name(path);
    ensure!(
        present.storage.absent || !(name == ERRORED_FILE || name.ends_with(".backup")),
        "that is a backup; {ADVICE}"
    );
    let document = Document::decode(&present.bytes);
    match State::read(&document) {
        Ok(state) if state.damage == Some(Damage::Empty) => {}
        Ok(state) if state.header.lineage.is_some() && state.header.lineage == new.lineage => {
            ensure!(
                state.header.serial <= new.serial,
                "that file holds a later form of this state; {ADVICE}"
            );
        }
        Ok(state) if state.header.lineage.is_some() => {
            bail!("that file holds a state of another lineage; {ADVICE}")
        }
        _ => bail!("that file holds something that is not known to be this state; {ADVICE}"),
    }
    Ok(())
}
