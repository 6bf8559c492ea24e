//! Hazards that a write would hide without curing them.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::{Case, Log, Summary};
use crate::analysis::hidden_resources;
use crate::analysis::tracking;
use crate::edit::{Draft, Edit, Guard, Material, Request};
use crate::finding::{Action, Basis, Finding, Location};
use crate::shell::shell_word;
use crate::state::{ObjectId, State};
use crate::wording::list;

/// Sums up a repaired state, unless writing it would hide something.
pub fn conclude(
    case: &Case<'_, '_>,
    request: &Request,
    new: &State<'_>,
    mut findings: Vec<Finding>,
    log: &mut Log,
) -> Result<Summary> {
    ensure_nothing_omitted(case, request, new)?;
    for finding in case.findings {
        log.remarks.extend(ensure_serial_is_spare(case, request, finding, new)?);
    }

    let asked: HashSet<_> = request.edits().iter().collect();
    let unanswered = case.findings.iter().filter(|finding| {
        finding.basis == Basis::Plan
            && !is_asked_for(finding, &asked)
            && !is_answered(finding, case.subject.state, new)
    });
    let mut kept: Vec<_> = unanswered.map(from_stale_plan).collect();
    if !kept.is_empty() {
        let told: HashSet<_> = kept.iter().map(|finding| (finding.rule, finding.address.clone())).collect();
        findings.retain(|finding| !told.contains(&(finding.rule, finding.address.clone())));
        kept.append(&mut findings);
        kept.sort_by_key(|finding| Reverse(finding.severity));
        findings = kept;
    }
    Ok(Summary::of(new, findings))
}

/// A push stores what the pull showed, and so erases what that left out.
fn ensure_nothing_omitted(case: &Case<'_, '_>, request: &Request, new: &State<'_>) -> Result<()> {
    let subject = case.subject;
    let Some(configuration) = subject.evidence.pulled_configuration else { return Ok(()) };
    if request.guards.contains(&Guard::AcceptMissing) || subject.hidden_candidates().is_empty() {
        return Ok(());
    }
    // An edit that puts an object at a candidate's address replaces whatever was hidden there.
    let remaining = hidden_resources::find_candidates(new, configuration, subject.evidence.plan.known());
    let candidates = subject.hidden_candidates() & &remaining;
    if candidates.is_empty() {
        return Ok(());
    }
    bail!(
        "the stored state may have {}, which `state pull` does not show. Terraform before 1.17 leaves out a resource \
         whose provider address is malformed, and a push would erase it for good. Add --live or --plan to rule out what \
         has no instances. Or download the raw state from the backend and, if that lacks it too, add --accept-missing",
        list(candidates)
    )
}

/// Refuses to raise the serial past what a finding compares it with, unless the request answers that
/// finding. If it does so only in part, the result says what is left.
fn ensure_serial_is_spare(
    case: &Case<'_, '_>,
    request: &Request,
    finding: &Finding,
    new: &State<'_>,
) -> Result<Option<String>> {
    let Basis::Serial { snapshot: name, until } = &finding.basis else { return Ok(None) };
    let evidence = case.subject.evidence;
    let stored = new.header.serial.unwrap_or(0).saturating_add(evidence.storage.extra_serials());
    let Some(snapshot) =
        evidence.snapshots().iter().find(|snapshot| snapshot.name == *name).filter(|_| stored >= *until)
    else {
        return Ok(None);
    };
    let lacking = tracking::lacking(new, snapshot);
    let is_it = |file: &str| {
        file == name
            || (case.snapshot)(file)
                .and_then(|read| Ok(*read.bytes == *(case.snapshot)(name)?.bytes))
                .unwrap_or(false)
    };
    let files: HashSet<_> = request.snapshots().collect();
    if lacking.is_empty() && !files.is_empty() {
        return Ok(None);
    }
    if files.into_iter().any(is_it) {
        return Ok(Some(format!(
            "{name} also holds {}, which the state still lacks.",
            list(lacking.iter().map(|held| &held.address))
        )));
    }
    bail!(
        "this write would raise the serial, and so hide that the state is behind {name} ({}). Settle that first, as \
         `tfdoctor check` says; or, if that file is of no more use, move it away: mv {1} {1}.old",
        finding.rule,
        shell_word(name),
    )
}

/// Whether the edits that were asked for include one of the finding's repairs.
fn is_asked_for(finding: &Finding, asked: &HashSet<&Edit>) -> bool {
    let mut repairs = finding.remedies.iter().filter_map(|remedy| remedy.action.request());
    repairs.any(|repair| !repair.edits().is_empty() && repair.edits().iter().all(|edit| asked.contains(edit)))
}

/// Whether the new state has all that one of the finding's repairs would have done.
fn is_answered(finding: &Finding, old: &State<'_>, new: &State<'_>) -> bool {
    finding.remedies.iter().filter_map(|remedy| remedy.action.request()).any(|request| {
        let Some(draft) = drafted(old, &request).filter(Draft::is_changed) else { return false };
        let edits_fields = |edit: &Edit| {
            let mut again = Draft::new(new, Material::default());
            edit.effect().apply(&mut again).is_ok() && again.placement.is_empty() && again.is_changed()
        };
        let mut concerned = draft.placement.affected().chain(draft.splices.touched().objects.iter().copied());
        concerned.all(|object| is_as_drafted(&draft, object, new))
            && (draft.splices.touched().objects.is_empty() || !request.edits().iter().any(edits_fields))
    })
}

fn drafted<'s>(state: &'s State<'s>, request: &Request) -> Option<Draft<'s>> {
    let mut draft = Draft::new(state, Material::default());
    request.edits().iter().all(|edit| edit.effect().apply(&mut draft).is_ok()).then_some(draft)
}

fn is_as_drafted(draft: &Draft<'_>, object: ObjectId, new: &State<'_>) -> bool {
    let old = draft.state;
    let is_it = |other: &ObjectId| match old.id(object) {
        Some(id) => new.id(*other) == Some(id),
        None => new.attributes(*other).equivalent(old.attributes(object)),
    };
    match draft.placement.destination(object) {
        None => new.find_object(&old.address(object), old.deposed_key(object)).is_none(),
        Some(place) if place.deposed.is_some() => true,
        Some(place) => new.find_object(&place.address, None).is_some_and(|other| is_it(&other)),
    }
}

fn from_stale_plan(finding: &Finding) -> Finding {
    let message =
        format!("{} That plan was made before this repair, which does not answer it.", finding.message);
    let location = Location { declaration: finding.location.declaration.clone(), ..Location::default() };
    Finding { message, location, remedies: Vec::new(), ..finding.clone() }
        .recommend("Make a new plan, and check that.", Action::CheckPlan)
}
