//! One plan of a whole state.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::Stage;
use super::candidate::Candidate;
use super::rehearsal::{Performance, Rehearsal};
use super::stream::Stream;
use crate::analysis::liveness;
use crate::evidence::live::Forecast;
use crate::evidence::log::{Diagnostic, Provenance, Weight};
use crate::evidence::{Log, Need, Plan, Schemas};
use crate::files;
use crate::rules::{self, Subject};

pub struct Planned {
    /// None from 0.11, and where planning failed early or the engine cannot show the plan.
    pub plan: Option<Plan>,
    /// None if planning failed.
    pub forecast: Option<Forecast>,
    /// The run, if it failed.
    pub log: Option<Log>,
    /// None from an engine so old that it has no `plan -json`, and refreshes no deposed object.
    pub stream: Option<Stream>,
}

/// The schemas are fetched meanwhile, unless they were given or the engine has none. Their error is a clause.
pub fn plan(stage: &Stage, subject: &Subject<'_>) -> Result<(Planned, Option<Result<Schemas, String>>)> {
    let candidate = Candidate::of(subject.state, &[])?;
    let rehearsal = Rehearsal::of(stage, &candidate)?;
    let has_providers = subject.state.names.providers().next().is_some() || subject.evidence.has(Need::Log);
    let wants_schemas =
        has_providers && !subject.evidence.has(Need::Schemas) && subject.state.writer.shows_plans();
    let schemas = || Schemas::parse(&files::text(&rehearsal.show(&["providers", "schema", "-json"])?));
    std::thread::scope(|scope| {
        let schemas = wants_schemas.then(|| scope.spawn(|| schemas().map_err(|error| format!("{error:#}"))));
        Ok((perform(stage, &rehearsal, subject)?, schemas.and_then(|thread| thread.join().ok())))
    })
}

fn perform(stage: &Stage, rehearsal: &Rehearsal<'_>, subject: &Subject<'_>) -> Result<Planned> {
    let state = subject.state;
    let Performance { output, stream } = rehearsal.plan(&[])?;
    if output.status.success() {
        let mut plan = rehearsal.saved_plan()?;
        // Before 1.8, a plan does not say so itself.
        if let Some(plan) = &mut plan {
            plan.is_complete = true;
        }
        let forecast = match &plan {
            Some(plan) => Forecast::of(plan, state),
            None => Forecast::read(&files::text(&output.stdout), state),
        };
        return Ok(Planned { plan, forecast: Some(forecast), log: None, stream });
    }

    let printed = [&*output.stdout, b"\n", &output.stderr].concat();
    let log =
        Log::read("of the live plan", &*printed, &rules::clues(), &|summary| stage.engine.conceal(summary));
    let Some(mut log) = log.ok().filter(|log| log.runs.iter().any(|run| !run.errors.is_empty())) else {
        return stage.engine.checked(output).context("--live").and_then(|_| bail!("--live: the plan failed"));
    };
    for run in log.runs.iter_mut().map(Arc::make_mut) {
        run.is_rehearsal = true;
        run.provenance = Provenance::Verified;
    }
    let has_begun = rehearsal.has_saved_plan() || log.runs.iter().any(|run| run.has_refreshed);
    let said: Vec<_> = log.runs.iter().flat_map(|run| &run.errors).collect();
    if !has_begun && !may_be_of_state(subject, &said) {
        bail!("--live: the engine cannot plan here. {}", quoted(stage, subject, said[0]));
    }
    // Where a probe must follow, the part of a plan is not worth its time; the log has what it lost.
    let spares_probe = stream.as_ref().is_some_and(|stream| {
        liveness::unhealthy(state)
            .all(|object| stream.has_planned(state, object) || stream.has_failed_at(state, object))
    });
    // One record that no provider can decode keeps the engine from showing any.
    let mut plan = spares_probe.then(|| rehearsal.saved_plan().ok()?).flatten();
    // Terraform 1.5 does not say so itself.
    plan.iter_mut().for_each(|plan| plan.errored = true);
    Ok(Planned { plan, forecast: None, log: Some(log), stream })
}

/// As opposed to a missing variable, a mistake in the configuration or a directory that wants `init`.
fn may_be_of_state(subject: &Subject<'_>, errors: &[&Diagnostic]) -> bool {
    errors.iter().any(|error| error.clues.iter().any(|clue| clue.weight != Weight::Common))
        || rules::load_errors(&rules::run(subject)).next().is_some()
}

fn quoted(stage: &Stage, subject: &Subject<'_>, error: &Diagnostic) -> String {
    let variables = &stage.directory.root_module().variables;
    let is_name = |text: &str| variables.contains_key(text) || text.ends_with(" init");
    let detail = stage.engine.conceal(&error.text);
    let detail = detail.strip_prefix(&error.summary).unwrap_or_default();
    subject.secrets.redact_summary(
        None,
        &format!("{}.{detail}", error.summary.trim_end_matches('.')),
        is_name,
    )
}
