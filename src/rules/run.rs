//! Runs the rules, and makes the remedies of their findings fit together.

use std::cmp::Reverse;

use foldhash::HashSet;
use indexmap::IndexSet;
use rayon::slice::ParallelSliceMut;

use super::log::{failed_save, unfinished_change, unsaved_object};
use super::provenance;
use super::storage::state_locked;
use super::unique_imports::remove_duplicate_imports;
use super::{RULES, Scope, Subject, recovery, tried};
use crate::edit::Guard;
use crate::evidence::Need;
use crate::finding::{Action, Basis, Condition, Finding, Remedy, Severity, Standing};
use crate::wording::list;

/// The findings come worst first, whatever the order of the records.
pub fn run(subject: &Subject<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut imported_addresses = HashSet::default();
    for rule in RULES {
        if !rule.can_run(subject) {
            tracing::debug!(
                "{} did not run: it needs {}",
                rule.name,
                rule.lacks(subject).unwrap_or("a state")
            );
            continue;
        }
        let mut found = (rule.check)(subject);
        let reads_log = rule.needs.contains(&Need::Log) && !found.is_empty();
        if reads_log {
            remove_duplicate_imports(&mut found, &mut imported_addresses);
        }
        for finding in &mut found {
            finding.rule = rule.name;
            // A break in the history stops no write, and to leave it out is to say that it was meant.
            if finding.goes_first && rule.needs.contains(&Need::Versions) {
                finding.goes_first = (subject.policy.is_reported)(finding);
            }
            locate_declaration(subject, finding);
            if let Some(live) = subject.evidence.live.known() {
                finding.exists = subject.object_of(finding).and_then(|object| live.exists(object));
                tried::apply_verdict(subject, &live.trials, finding);
            }
            add_guards(subject, finding);
        }
        provenance::require_verified_snapshots(subject, &mut found);
        if reads_log {
            let advises_import = [&unsaved_object::RULE, &unfinished_change::RULE, &failed_save::RULE]
                .iter()
                .any(|importing| importing.name == rule.name);
            provenance::require_verified_log(subject, &mut found, advises_import);
        }
        if !subject.policy.accepts_missing && subject.evidence.storage.may_omit_resources {
            accept_missing(subject, &mut found);
        }
        found.par_sort_unstable_by(|a, b| {
            let order = |finding: &'_ Finding| finding.location.offset;
            (&a.address, &a.deposed_key, &a.message, order(a)).cmp(&(
                &b.address,
                &b.deposed_key,
                &b.message,
                order(b),
            ))
        });
        // One rule often has nearly all the findings, and moving its list saves copying them.
        if findings.is_empty() { findings = found } else { findings.append(&mut found) }
    }
    hold_back(subject, &mut findings);
    add_lines(subject.state.text, &mut findings);
    findings.sort_by_cached_key(|finding| Reverse(finding.severity));
    findings
}

/// The errors that say that engines refuse or drop a record.
pub fn load_errors(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    let errors = findings.iter().take_while(|finding| finding.severity == Severity::Error);
    errors.filter(|finding| RULES.iter().any(|rule| rule.scope == Scope::Load && rule.name == finding.rule))
}

fn locate_declaration(subject: &Subject<'_>, finding: &mut Finding) {
    let declared = || subject.evidence.configuration.known()?.declaration(finding.address.as_ref()?).cloned();
    finding.location.declaration = finding.location.declaration.take().or_else(declared);
}

/// Adds to each request what it needs in order to work, and to work only once.
fn add_guards(subject: &Subject<'_>, finding: &mut Finding) {
    let state = subject.state;
    for remedy in &mut finding.remedies {
        // A write replaces the checksum, which may be all that tells of a lost one.
        if subject.evidence.storage.checksum_mismatch.is_some()
            && let Some(request) =
                remedy.action.request().filter(|request| !request.guards.contains(&Guard::AcceptStored))
        {
            remedy.action = Action::Edit(request.into_owned().guarded([Guard::AcceptStored]));
            if state.damage.is_none() && remedy.condition().is_none() {
                remedy.standing = Standing::Conditional(recovery::STORED_IS_RIGHT);
            }
        }
        if let Action::Edit(request) = &mut remedy.action {
            let shifted: IndexSet<_> =
                request.edits().iter().filter_map(|edit| edit.effect().shifts()).collect();
            let guards: Vec<_> =
                shifted.into_iter().map(|resource| Guard::same_members(state, resource)).collect();
            request.guards.retain(|guard| !guards.contains(guard));
            request.guards.extend(guards);
            if state.usable_serial().is_none() {
                request.serial = Some(recovery::fresh_serial(subject));
            }
        }
    }
}

/// `fix` refuses a push that may erase a hidden resource, so a printed edit works only with `--accept-missing`.
fn accept_missing(subject: &Subject<'_>, findings: &mut [Finding]) {
    const TEST: &str = "Download the raw state from the backend, since `state pull` hides a resource whose provider \
                        address is malformed.";
    let mut condition = None;
    for remedy in findings.iter_mut().flat_map(|finding| &mut finding.remedies) {
        let Some(request) = remedy.action.request() else { continue };
        // A snapshot may bring them back.
        if subject.hidden_candidates().is_empty() || request.snapshots().next().is_some() {
            continue;
        }
        remedy.action = Action::Edit(request.into_owned().guarded([Guard::AcceptMissing]));
        let condition = condition.get_or_insert_with(|| {
            Condition::new(format!("the raw state lacks {} too", list(subject.hidden_candidates())), TEST)
        });
        remedy.add_condition(condition.clone());
    }
}

/// Takes away the remedies that would fail, or hide something, while another finding stands.
fn hold_back(subject: &Subject<'_>, findings: &mut [Finding]) {
    let next_serial =
        subject.state.header.serial.unwrap_or(0).saturating_add(1 + subject.evidence.storage.extra_serials());
    let goes_first = |finding: &Finding| {
        finding.goes_first || matches!(finding.basis, Basis::Serial { until, .. } if next_serial >= until)
    };
    let Some(first) = findings.iter().position(goes_first) else { return };
    findings[first].goes_first = true;
    let summary = format!("Settle {} first, and check again.", findings[first].rule);
    // A killed run leaves its lock, and the blocks that bring back its objects need none.
    let keeps_blocks = findings[first].rule == state_locked::RULE.name;
    for (_, finding) in findings
        .iter_mut()
        .enumerate()
        .filter(|(index, finding)| *index != first && !finding.remedies.is_empty())
    {
        finding.goes_first = false;
        let blocks =
            finding.remedies.iter().map(|remedy| &remedy.action).find(|action| action.blocks().is_some());
        let (text, action) = match blocks.filter(|_| keeps_blocks) {
            Some(blocks) => (format!("{summary} These blocks are for after that."), blocks.clone()),
            None => (summary.clone(), Action::ByHand),
        };
        finding.remedies = vec![Remedy { summary: text.into(), standing: Standing::Later, action }];
    }
}

/// Counts each line once, however many findings there are.
fn add_lines(text: &str, findings: &mut [Finding]) {
    let locations = findings.iter_mut().map(|finding| &mut finding.location);
    let mut located: Vec<_> =
        locations.filter_map(|location| Some((location.offset? as usize, location))).collect();
    located.sort_by_key(|(offset, _)| *offset);
    let (mut counted, mut line) = (0, 1);
    for (offset, location) in located {
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..offset]).count();
        (counted, location.line) = (offset, Some(line));
    }
}
