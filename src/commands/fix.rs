//! `tfdoctor fix`.

use std::path::Path;

use anyhow::Result;

use super::deliver::{self, Exit};
use super::job::Job;
use super::session::Session;
use super::{interactive, output, printed};
use crate::cli::Fix;
use crate::commit::commit;
use crate::edit::Guard;
use crate::engine::interrupt::Deferral;
use crate::evidence::Revision;
use crate::files;
use crate::report::{FixReport, Identity, StateReport, Survey};
use crate::store::{self, BackupFiles, WriteError};
use crate::terminal::Stream;

pub fn run(args: &Fix) -> Result<Exit> {
    let mut session = Session::new(&args.examining, Some(&args.reporting), &args.source);
    let stream = if args.output.as_deref() == Some(Path::new("-")) { Stream::Error } else { Stream::Output };
    if let Ok(session) = &mut session {
        (session.access.plaintext_backup, session.tells_progress) =
            (args.plaintext_backup, stream == Stream::Output);
        session.accepts_missing = args.asked.0.guards.contains(&Guard::AcceptMissing);
    }
    let source = session.as_ref().map(|session| (session, store::resolve(&args.source, &session.access)));
    let file = source.iter().flat_map(|(_, source)| source).filter_map(|source| source.file.as_deref());
    deliver::reserve_copies(&args.reporting, file.chain([&*args.source]).chain(args.output.as_deref()))?;

    let failed = |survey, error| {
        let fix = FixReport { dry_run: args.dry_run, ..FixReport::default() };
        printed::failed(Identity::unresolved(files::source_name(&args.source)), survey, error, Some(fix))
    };
    let state = match &source {
        Ok((session, Ok(source))) => session.beside_plan(|| repair(&Job { args, session, source })),
        Ok((session, Err(error))) => failed(session.blank_survey(), error),
        Err(error) => failed(Survey::default(), error),
    };
    let settings = session.as_ref().ok().map(|session| &session.settings);
    let report =
        printed::report(std::slice::from_ref(&args.source), vec![state], settings, &args.reporting, None);
    deliver::deliver(report, &args.reporting, stream)
}

fn repair(job: &Job<'_>) -> StateReport {
    let (args, request) = (job.args, &job.args.asked.0);
    let in_place = !args.dry_run && args.output.is_none();
    let revision = match read(job, in_place) {
        Ok(revision) => revision,
        Err(error) => return job.failed(job.session.blank_survey(), &error),
    };
    let backups = BackupFiles::new(job.source.home.clone().unwrap_or_default());
    // The disk takes the backup while the repair is worked out, and a signal must not leave half of it.
    let is_quick = !args.interactive && !args.examining.live;
    let is_staged = in_place && is_quick && !request.is_plain() && job.source.is_file();
    let staging = is_staged.then(Deferral::begin).and_then(Result::ok);
    let (survey, proposal) = std::thread::scope(|scope| {
        if staging.is_some() {
            scope.spawn(|| backups.stage(&revision.bytes));
        }
        job.examine(&revision, |repairer, survey| {
            if args.interactive {
                interactive::decide(job, repairer, survey)
            } else {
                repairer.propose(request)
            }
        })
    });
    match (proposal, &args.output) {
        (Err(error), _) => job.failed(survey, &error),
        (Ok(proposal), Some(path)) => {
            output::write(job, &survey, proposal, path).unwrap_or_else(|error| job.failed(survey, &error))
        }
        (Ok(proposal), None) if args.dry_run => job.preview(survey, proposal),
        (Ok(proposal), None) => {
            let receipt = commit(&proposal, &*job.source.backend, &backups);
            job.committed(survey, proposal, receipt)
        }
    }
}

/// Fails at once where a write would fail later.
fn read(job: &Job<'_>, in_place: bool) -> Result<Revision> {
    if job.args.interactive {
        interactive::ensure_terminal(job)?;
    }
    anyhow::ensure!(
        !in_place || job.source.home.is_some(),
        "{} cannot be repaired in place; add --output FILE or --dry-run",
        Identity::of(job.source).title()
    );
    let revision = job.source.backend.read()?;
    match revision.storage.lock.clone().filter(|_| in_place) {
        Some(holder) => Err(WriteError::Locked(holder).into()),
        None => Ok(revision),
    }
}
