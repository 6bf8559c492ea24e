//! The JSON report. It has types of its own, so that refactoring cannot change what scripts read;
//! `docs/report.schema.json` describes it.

use serde::Serialize;

use super::{Commands, Ending, FixReport, Report, StateReport, remedy};
use crate::baseline::Known;
use crate::evidence::plan;
use crate::finding::{self, Action, Severity, Standing};
use crate::grouping::map_many;
use crate::wording::printable;

#[derive(Serialize)]
struct Document<'r> {
    format_version: u32,
    failures: Vec<Failure<'r>>,
    states: Vec<State<'r>>,
    skipped: Vec<Skipped<'r>>,
    warnings: &'r [String],
    summary: Summary,
}

#[derive(Serialize)]
struct Failure<'r> {
    source: &'r str,
    workspace: Option<&'r str>,
    error: &'r str,
}

#[derive(Serialize)]
struct Skipped<'r> {
    path: &'r str,
    kind: &'r str,
}

#[derive(Serialize)]
struct Evidence {
    configuration: &'static str,
    plan: &'static str,
    schemas: &'static str,
    log: &'static str,
    history: &'static str,
    live: &'static str,
}

#[derive(Serialize)]
struct Totals {
    create: usize,
    update: usize,
    replace: usize,
    destroy: usize,
    import: usize,
    #[serde(rename = "move")]
    moved: usize,
}

#[derive(Serialize)]
struct Summary {
    errors: usize,
    warnings: usize,
    notes: usize,
}

#[derive(Serialize)]
struct State<'r> {
    source: &'r str,
    workspace: Option<&'r str>,
    location: Option<&'r str>,
    version: Option<u64>,
    lineage: Option<&'r str>,
    serial: Option<u64>,
    objects: Option<usize>,
    bytes: Option<usize>,
    absent: bool,
    error: Option<String>,
    remarks: Vec<String>,
    evidence: Evidence,
    plan: Option<Totals>,
    ignored: usize,
    baselined: &'r [Known],
    findings: Vec<Finding<'r>>,
    #[serde(flatten)]
    fix: Option<Fix<'r>>,
}

#[derive(Serialize)]
struct Finding<'r> {
    rule: &'r str,
    severity: &'r str,
    address: Option<String>,
    deposed_key: Option<&'r str>,
    related: Vec<String>,
    line: Option<usize>,
    fingerprint: String,
    message: &'r str,
    consequence: &'r str,
    advice: Option<String>,
    blocks: Option<&'r str>,
    exists: Option<bool>,
    repairs: Vec<Repair>,
}

#[derive(Serialize)]
struct Repair {
    summary: String,
    automatic: bool,
    recommended: bool,
    args: Vec<String>,
    command: String,
}

#[derive(Serialize)]
struct Fix<'r> {
    outcome: &'static str,
    dry_run: bool,
    new_serial: Option<u64>,
    changes: Vec<Step<'r>>,
    untracked: Vec<&'r str>,
    diff: String,
    backup: Option<&'r str>,
    undo: Option<Vec<String>>,
    rehearsal: Option<Rehearsal>,
}

#[derive(Serialize)]
struct Rehearsal {
    before: Option<Totals>,
    after: Option<Totals>,
}

#[derive(Serialize)]
struct Step<'r> {
    rule: Option<&'r str>,
    address: Option<&'r str>,
    args: &'r [String],
    reason: &'r str,
}

pub fn render(report: &Report) -> serde_json::Result<String> {
    let [errors, warnings, notes] =
        [Severity::Error, Severity::Warning, Severity::Note].map(|severity| report.count(severity));
    let summary = Summary { errors, warnings, notes };
    to_text(&Document {
        format_version: 1,
        failures: report
            .failures()
            .map(|(state, error)| Failure {
                source: &state.identity.source,
                workspace: state.identity.workspace.as_deref(),
                error,
            })
            .collect(),
        states: report.states.iter().map(state).collect(),
        skipped: report
            .skipped
            .iter()
            .map(|skipped| Skipped { path: &skipped.path, kind: skipped.kind })
            .collect(),
        warnings: &report.warnings,
        summary,
    })
}

/// Indented JSON that is also safe to print: serde leaves some control characters raw.
pub fn to_text(document: &impl Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string_pretty(document)?;
    if text.is_ascii() && !text.contains('\u{7f}') && !text.contains("##") {
        return Ok(text + "\n");
    }
    Ok(text.split('\n').flat_map(|line| [printable(line), "\n".into()]).collect())
}

fn state(state: &StateReport) -> State<'_> {
    let (identity, facts, coverage) = (&state.identity, state.survey.facts.as_ref(), &state.survey.coverage);
    let repaired = state.fix.as_ref().filter(|fix| fix.changes_anything());
    let by_force = state
        .fix
        .iter()
        .flat_map(|fix| &fix.by_force)
        .map(|command| format!("; push it yourself: {command}"));
    let gaps = coverage.gaps.iter().map(|gap| format!("Left unchecked: {gap}."));
    State {
        source: &identity.source,
        workspace: identity.workspace.as_deref(),
        location: identity.location.as_deref(),
        version: facts.and_then(|facts| facts.version),
        lineage: repaired
            .map(|fix| &fix.lineage)
            .or(facts.map(|facts| &facts.lineage))
            .and_then(Option::as_deref),
        serial: state.serial(),
        bytes: facts.map(|facts| facts.bytes),
        objects: facts.map(|facts| facts.objects),
        absent: facts.is_some_and(|facts| facts.absent),
        error: state.error.clone().map(|error| error + &by_force.collect::<String>()),
        remarks: state
            .survey
            .remarks
            .iter()
            .chain(state.fix.iter().flat_map(|fix| &fix.log.remarks))
            .cloned()
            .chain(gaps)
            .collect(),
        evidence: Evidence {
            configuration: coverage.configuration.as_str(),
            plan: coverage.plan.as_str(),
            schemas: coverage.schemas.as_str(),
            log: coverage.log.as_str(),
            history: coverage.history.as_str(),
            live: coverage.live.as_str(),
        },
        plan: coverage.totals.map(totals),
        ignored: state.ignored,
        baselined: &state.baselined,
        findings: findings(state),
        fix: state.fix.as_ref().map(|report| fix(state, report)),
    }
}

fn totals(totals: plan::Totals) -> Totals {
    let plan::Totals { create, update, replace, destroy, import, moved } = totals;
    Totals { create, update, replace, destroy, import, moved }
}

fn findings(state: &StateReport) -> Vec<Finding<'_>> {
    let fingerprinted: Vec<_> = state.fingerprinted().collect();
    map_many(&fingerprinted, |(found, fingerprint)| {
        Some(finding(found, fingerprint.clone(), &state.commands))
    })
}

fn finding<'r>(finding: &'r finding::Finding, fingerprint: String, commands: &Commands) -> Finding<'r> {
    let blocks = finding.blocks();
    let ignore_entry =
        finding.remedies.iter().find_map(|remedy| commands.render_ignore_entry(&remedy.action));
    let advice: Vec<_> = finding
        .remedies
        .iter()
        .filter(|remedy| !remedy.action.writes_state())
        .map(|step| {
            let command = commands.of(&step.action).map(|command| format!(" Run: {command}"));
            remedy::sentence(step, commands) + &command.unwrap_or_default()
        })
        .collect();
    let repairs = finding.remedies.iter().filter_map(|repair| {
        let request = repair.action.request()?;
        Some(Repair {
            summary: remedy::sentence(repair, commands),
            automatic: matches!(repair.action, Action::Mend(_)),
            recommended: matches!(repair.standing, Standing::Recommended | Standing::Equivalent),
            args: commands.args(&request),
            command: commands.fix(&request).to_string(),
        })
    });
    Finding {
        rule: finding.rule,
        severity: finding.severity.as_str(),
        address: finding.address.as_ref().map(ToString::to_string),
        deposed_key: finding.deposed_key.as_deref(),
        related: finding.related.iter().map(ToString::to_string).collect(),
        line: finding.location.line,
        fingerprint,
        message: &finding.message,
        consequence: &finding.consequence,
        advice: (!advice.is_empty()).then(|| {
            blocks
                .into_iter()
                .chain(ignore_entry.as_deref())
                .fold(advice.join(" "), |advice, blocks| advice + "\n" + blocks)
        }),
        blocks,
        exists: finding.exists,
        repairs: repairs.collect(),
    }
}

fn fix<'r>(state: &StateReport, fix: &'r FixReport) -> Fix<'r> {
    let steps = fix.log.steps.iter();
    Fix {
        outcome: match fix.ending {
            Ending::Unchanged => "unchanged",
            Ending::Written => "written",
            Ending::NotWritten => "not-written",
            Ending::Unknown => "unknown",
        },
        dry_run: fix.dry_run,
        new_serial: fix.new_serial,
        changes: steps
            .map(|step| Step {
                rule: step.rule,
                address: step.address.as_deref(),
                args: &step.args,
                reason: &step.reason,
            })
            .collect(),
        untracked: fix.log.untracked.iter().map(|object| &*object.label).collect(),
        diff: state.diff(),
        backup: fix.backup.as_deref(),
        undo: fix.undo.as_ref().map(|undo| state.commands.without_evidence().args(undo)),
        rehearsal: fix
            .log
            .rehearsed
            .map(|plans| Rehearsal { before: plans.before.map(totals), after: plans.after.map(totals) }),
    }
}
