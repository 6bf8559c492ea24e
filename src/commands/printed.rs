//! Builds reports, with commands that run under the settings of this run.

use std::path::{Path, PathBuf};

use super::session::Session;
use crate::cli::{DEFAULT_TIMEOUT, Reporting};
use crate::files;
use crate::finding::{Action, Finding};
use crate::report::{Commands, FixReport, Identity, Report, StateReport, Survey, Triage};
use crate::settings::{self, Settings};
use crate::store::{Skipped, Source};

/// The commands for a source. Looking for its engine is left out unless `needs_engine`.
pub fn commands(session: &Session<'_>, source: &Source, survey: &Survey, needs_engine: bool) -> Commands {
    let workspace = source.get_pinned_workspace();
    let by_opentofu = survey.facts.as_ref().is_some_and(|facts| facts.by_opentofu);
    let mut flags = Vec::from_iter(workspace.map(|name| vec!["--workspace".to_owned(), name.to_owned()]));
    flags.extend(session.access.through_engine.then(|| vec!["--through-engine".to_owned()]));
    let locks: Vec<_> = session.access.locking.iter().map(ToString::to_string).collect();
    flags.extend((!locks.is_empty()).then(|| vec!["--lock".to_owned(), locks.join(",")]));
    flags.extend(session.options.live.then(|| vec!["--live".to_owned()]));
    flags.extend(session.access.plaintext_backup.then(|| vec!["--plaintext-backup".to_owned()]));
    flags.extend(session.accepts_missing.then(|| vec!["--accept-missing".to_owned()]));
    flags.extend(settings_flags(session, source.name.as_ref()));
    flags.extend(
        session
            .plan_file
            .as_ref()
            .map(|file| &file.path)
            .filter(|path| path.is_file())
            .map(|path| vec!["--plan".to_owned(), files::argument(path)]),
    );
    // A pipe cannot be read again.
    let logs = session.options.log.iter().filter(|path| path.is_file());
    flags.extend(logs.map(|path| vec!["--log".to_owned(), files::argument(path)]));
    Commands {
        source: source.name.clone(),
        needs_output: source.home.is_none(),
        flags,
        inputs: survey.inputs.clone(),
        engine: needs_engine.then(|| source.engine_call(&session.access, by_opentofu)).flatten(),
        saved_plan: session.plan_file.as_ref().filter(|file| file.is_saved).map(|file| file.path.clone()),
        ignore_scope: session.settings.get_ignore_scope(&source.name, workspace),
    }
}

/// The commands for the FILE of `--output`.
pub fn commands_for_copy(session: &Session<'_>, file: &str) -> Commands {
    Commands {
        source: file.to_owned(),
        needs_output: file == "-",
        flags: settings_flags(session, file.as_ref()),
        ignore_scope: session.settings.get_ignore_scope(file, None),
        ..Commands::default()
    }
}

fn settings_flags(session: &Session<'_>, source: &Path) -> Vec<Vec<String>> {
    let (options, reaching, settings) = (session.options, &session.options.reaching, &session.settings);
    // Another file than this run's may be nearest to one of its many sources.
    let config = options.config.clone().or_else(|| {
        (settings::nearest(source) != settings.file)
            .then(|| settings.file.clone().unwrap_or_else(|| "/dev/null".into()))
    });
    let rules = |rules: &[&str]| (!rules.is_empty()).then(|| rules.join(","));
    let with_value = [
        ("--engine", reaching.engine.as_deref().map(files::argument)),
        ("--timeout", (reaching.timeout != DEFAULT_TIMEOUT).then(|| reaching.timeout.to_string())),
        ("--config", config.as_deref().map(files::argument)),
        ("--select", rules(&options.select)),
        ("--ignore", rules(&options.ignore)),
        (
            "--fail-on",
            session.reporting.and_then(|reporting| reporting.fail_on).map(|level| level.as_str().to_owned()),
        ),
        (
            "--baseline",
            session
                .reporting
                .and_then(|reporting| reporting.baseline.as_deref())
                .filter(|path| path.is_file())
                .map(files::argument),
        ),
        ("--root-module", options.root_module.as_deref().map(files::argument)),
        // A pipe cannot be read again.
        ("--schemas", options.schemas.as_deref().filter(|path| path.is_file()).map(files::argument)),
    ];
    let flags = with_value.into_iter().filter_map(|(flag, value)| Some(vec![flag.to_owned(), value?]));
    flags.chain(options.no_root_module.then(|| vec!["--no-root-module".to_owned()])).collect()
}

pub fn needs_engine(findings: &[Finding]) -> bool {
    let mut remedies = findings.iter().flat_map(|finding| &finding.remedies);
    remedies.any(|remedy| matches!(remedy.action, Action::Engine(_) | Action::CheckPlan | Action::Apply))
}

/// The report of a state, with the findings that the settings let through.
pub fn state_report(
    session: &Session<'_>,
    identity: Identity,
    mut survey: Survey,
    mut findings: Vec<Finding>,
    commands: Commands,
    fix: Option<FixReport>,
) -> StateReport {
    if let Some(rehearsed) = fix.as_ref().and_then(|fix| fix.log.rehearsed) {
        survey.coverage = survey.coverage.after_rehearsal(rehearsed);
    }
    let found = findings.len();
    findings.retain(session.settings.filter(&identity.source, identity.workspace.as_deref()));
    let (ignored, lineage) =
        (found - findings.len(), survey.facts.as_ref().and_then(|facts| facts.lineage.as_deref()));
    StateReport {
        ignored,
        baselined: session.baseline.take_known(
            (&identity.source, identity.workspace.as_deref()),
            lineage,
            &mut findings,
        ),
        triage: Triage::of(findings),
        identity,
        survey,
        error: None,
        commands,
        fix,
    }
}

pub fn failed(
    identity: Identity,
    survey: Survey,
    error: &anyhow::Error,
    fix: Option<FixReport>,
) -> StateReport {
    StateReport {
        identity,
        survey,
        error: Some(format!("{error:#}")),
        triage: Triage::default(),
        ignored: 0,
        baselined: Vec::new(),
        commands: Commands::default(),
        fix,
    }
}

/// A report is due even if the run could not start. `skipped` comes from a walk.
pub fn report(
    sources: &[PathBuf],
    states: Vec<StateReport>,
    settings: Option<&Settings>,
    reporting: &Reporting,
    skipped: Option<Vec<Skipped>>,
) -> Report {
    let is_complete = states.iter().all(|state| state.error.is_none());
    Report {
        sources: sources.iter().map(|source| files::source_name(source)).collect(),
        warnings: settings
            .filter(|_| is_complete)
            .map(|settings| settings.unused_ignores(skipped.is_some()))
            .unwrap_or_default(),
        selected: settings.map(|settings| settings.select.clone()).unwrap_or_default(),
        threshold: settings.unwrap_or(&Settings::default()).threshold(),
        verbose: reporting.verbose,
        place: place_in_checkout(),
        skipped: skipped.unwrap_or_default(),
        states,
    }
}

/// GitHub wants paths from the root of the checkout, while a step may run in any directory of it.
fn place_in_checkout() -> PathBuf {
    let place = || {
        let checkout = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        Some(Path::new(".").canonicalize().ok()?.strip_prefix(checkout).ok()?.to_owned())
    };
    place().unwrap_or_default()
}
