//! `tfdoctor check`.

use std::mem::ManuallyDrop;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget};
use rayon::prelude::*;

use super::deliver::{self, Exit};
use super::printed;
use super::session::{Examined, Purpose, Session};
use crate::analysis::runs::{Exclusions, assign_runs};
use crate::cli::Check;
use crate::evidence::Revision;
use crate::files;
use crate::finding::Finding;
use crate::parallel::{Budget, map_waiting};
use crate::report::{Commands, Identity, StateReport, Survey};
use crate::rules::{Remains, run_across};
use crate::store::{self, Found, Skipped, Unresolved};
use crate::terminal::Stream;

/// A shorter run shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(700);

/// How many remote states are read at once, and how many of their bytes are held at once.
const MOST_DOWNLOADS: usize = 100;
const MOST_DOWNLOADED: u64 = 64 << 20;

/// What is kept of a state once it is dropped, so that memory follows the largest states and not their sum.
struct Checked {
    identity: Identity,
    survey: Survey,
    findings: Result<Vec<Finding>>,
    commands: Commands,
    remains: Remains,
    /// Kept if the state has used a run of the log, in case it must be checked again without that.
    input: Option<CheckInput>,
}

struct CheckInput {
    source: Found,
    /// Kept from the first check where the source cannot cheaply be read twice, as a pipe cannot.
    revision: Option<Revision>,
    exclusions: Exclusions,
}

impl CheckInput {
    fn new(source: Found) -> Self {
        Self { source, revision: None, exclusions: Exclusions::default() }
    }
}

pub fn run(args: &Check) -> Result<Exit> {
    files::ensure_one_pipe(args.sources.iter().chain(&args.examining.log))?;
    ensure!(
        args.sources.len() == 1 || args.examining.plan.is_none(),
        "a plan belongs to one state, so --plan takes one SOURCE"
    );
    // The process ends with the check, and freeing a large plan would only delay that.
    let session = ManuallyDrop::new(Session::new(&args.examining, Some(&args.reporting), &args.sources[0]));
    let mut skipped = Vec::new();
    let sources: Vec<_> = match &*session {
        Ok(session) => {
            args.sources.iter().flat_map(|path| resolve(path, args, session, &mut skipped)).collect()
        }
        Err(_) => Vec::new(),
    };
    let files = sources.iter().flatten().filter_map(|source| source.file.as_deref());
    deliver::reserve_copies(&args.reporting, files.chain(args.sources.iter().map(|path| &**path)))?;
    let states = match &*session {
        Ok(session) => {
            check_all(session, sources).into_iter().map(|checked| checked.into_report(session)).collect()
        }
        Err(error) => {
            let failed = |path: &Path| {
                printed::failed(
                    Identity::unresolved(files::source_name(path)),
                    Survey::default(),
                    error,
                    None,
                )
            };
            args.sources.iter().map(|path| failed(path)).collect()
        }
    };
    let settings = session.as_ref().ok().map(|session| &session.settings);
    deliver::deliver(
        printed::report(&args.sources, states, settings, &args.reporting, args.recursive.then_some(skipped)),
        &args.reporting,
        Stream::Output,
    )
}

fn resolve(path: &Path, args: &Check, session: &Session<'_>, skipped: &mut Vec<Skipped>) -> Vec<Found> {
    let unresolved = |error| Unresolved { name: files::source_name(path), error };
    match args.recursive.then(|| store::resolve_all(path, &session.access)).flatten() {
        None => vec![store::resolve(path, &session.access).map_err(unresolved)],
        Some(Err(error)) => vec![Err(unresolved(error))],
        Some(Ok((found, left_out))) => {
            skipped.extend(left_out);
            match found.is_empty() {
                true => vec![Err(unresolved(anyhow!("no state or working directory lies beneath it")))],
                false => found,
            }
        }
    }
}

/// Downloads get many threads, since they mostly wait. All else gets one for each core.
fn check_each(session: &Session<'_>, sources: Vec<CheckInput>) -> Vec<Checked> {
    let progress = ProgressBar::with_draw_target(Some(sources.len() as u64), ProgressDrawTarget::hidden());
    let download = |input: &CheckInput| input.source.as_ref().ok().and_then(|source| source.download);
    let memory = Budget::new(MOST_DOWNLOADED);
    let check = |(index, input): (usize, CheckInput)| {
        let _share = download(&input).map(|size| memory.take(size));
        let checked = check_one(session, input, true);
        if progress.is_hidden() && progress.elapsed() > PATIENCE {
            // This target stays hidden unless it is a terminal.
            progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        progress.inc(1);
        (index, checked)
    };
    let (downloads, others): (Vec<_>, Vec<_>) =
        sources.into_iter().enumerate().partition(|(_, input)| download(input).is_some());
    let mut checked = map_waiting(downloads, MOST_DOWNLOADS, check);
    checked.par_extend(others.into_par_iter().with_max_len(1).map(check));
    progress.finish_and_clear();
    checked.sort_unstable_by_key(|(index, _)| *index);
    checked.into_iter().map(|(_, checked)| checked).collect()
}

/// Checks again each state that has used a run of the log which fits another state at least as well.
fn assign_log_runs(session: &Session<'_>, checked: &mut [Checked]) {
    let claims: Vec<_> = checked.iter().map(|checked| &*checked.survey.run_claims).collect();
    let mut indexes = Vec::new();
    let mut inputs = Vec::new();
    for (index, exclusions) in assign_runs(&claims).into_iter().enumerate() {
        if let Some(input) = checked[index].input.take()
            && !exclusions.is_empty()
        {
            indexes.push(index);
            inputs.push(CheckInput { exclusions, ..input });
        }
    }
    for (index, result) in indexes.into_iter().zip(check_each(session, inputs)) {
        checked[index] = result;
    }
}

fn check_all(session: &Session<'_>, mut sources: Vec<Found>) -> Vec<Checked> {
    if sources.len() == 1 {
        return vec![session.beside_plan(|| check_one(session, CheckInput::new(sources.remove(0)), false))];
    }
    // Reading it takes the pool's threads, so those must not be the ones that wait for it.
    session.beside_plan(|| ());
    let mut checked = check_each(session, sources.into_iter().map(CheckInput::new).collect());
    assign_log_runs(session, &mut checked);
    let examined =
        checked.iter_mut().filter_map(|checked| Some((&checked.remains, checked.findings.as_mut().ok()?)));
    run_across(&mut examined.collect::<Vec<_>>());
    checked
}

fn check_one(session: &Session<'_>, input: CheckInput, is_among_others: bool) -> Checked {
    let purpose = if is_among_others { Purpose::CheckAmongOthers(&input.exclusions) } else { Purpose::Check };
    let failed = |identity, survey, error| Checked {
        identity,
        survey,
        findings: Err(error),
        commands: Commands::default(),
        remains: Remains::default(),
        input: None,
    };
    let source = match input.source {
        Ok(source) => source,
        Err(Unresolved { name, error }) => {
            return failed(Identity::unresolved(name), session.blank_survey(), error);
        }
    };
    let identity = Identity::of(&source);
    let revision = match input.revision.map_or_else(|| source.backend.read(), Ok) {
        Ok(revision) => revision,
        Err(error) => return failed(identity, session.blank_survey(), error),
    };
    let (survey, examined) =
        session.examine(&source, &revision, purpose, |Examined { subject, findings, .. }| {
            let remains = is_among_others.then(|| {
                Remains::of(
                    subject,
                    identity.title(),
                    source.place(),
                    source.file.is_none() && source.home.is_some(),
                )
            });
            Ok((findings, remains))
        });
    match examined {
        Ok((findings, remains)) => {
            let is_commanded = !findings.is_empty() || remains.is_some();
            let commands = is_commanded
                .then(|| printed::commands(session, &source, &survey, printed::needs_engine(&findings)));
            let is_rereadable =
                source.download.is_some() || source.file.as_deref().is_some_and(Path::is_file);
            let input = (is_among_others && !survey.run_claims.is_empty()).then(|| CheckInput {
                revision: (!is_rereadable).then_some(revision),
                ..CheckInput::new(Ok(source))
            });
            Checked {
                identity,
                survey,
                input,
                findings: Ok(findings),
                commands: commands.unwrap_or_default(),
                remains: remains.unwrap_or_default(),
            }
        }
        Err(error) => failed(identity, survey, error),
    }
}

impl Checked {
    fn into_report(self, session: &Session<'_>) -> StateReport {
        match self.findings {
            Ok(findings) => {
                printed::state_report(session, self.identity, self.survey, findings, self.commands, None)
            }
            Err(error) => printed::failed(self.identity, self.survey, &error, None),
        }
    }
}
