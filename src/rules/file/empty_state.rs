use foldhash::HashSet;

use crate::analysis::tracking;
use crate::evidence::{Origin, Snapshot};
use crate::finding::{Action, Basis, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, recovery};
use crate::state::Damage;
use crate::wording::{count, list};

pub const RULE: Rule = Rule {
    name: "empty-state",
    severity: Severity::Error,
    summary: "The state is empty, wiped or older than its backup",
    explanation: "\
Engines read an empty file as \"no infrastructure\". The next plan creates everything again, and
one or two applies later the good backup is gone too. An interrupted run, a full disk or a
failed `state pull` leaves such a file.

A valid state without objects is compared with its backups. If it continues their lineage with a
higher serial, a destroy emptied it and this is only a note. If its serial is not higher, or its
lineage is new, it was wiped. A missing state beside a backup, and a state that is older than
its backup and lacks some of its objects, are warnings.

With `--plan`, a missing state is an error if the plan creates the backup's objects again, and a note
if no snapshot tells whether this is a first apply.

`--adopt FILE` installs a whole snapshot; `--restore FILE ADDRESS` copies chosen objects.",
    needs: &[],
    scope: Scope::File,
    explains: &["dangling-dependency", "count-gap"],
    symptoms: &[],
    check,
};

const RECREATES: &str = "Engines take this for no infrastructure: the next apply creates everything again, and may \
                         overwrite the last good backup.";

const LOOK_THEM_UP: &str =
    "Take an id from that file, and look it up in the provider's console or with its command line.";
const STILL_EXIST: Condition = Condition::fixed("those objects still exist", LOOK_THEM_UP);

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, absent) = (subject.state, subject.evidence.storage.absent);
    let backup = recovery::best_snapshot(subject).filter(|snapshot| snapshot.origin != Origin::Errored);
    Vec::from_iter(match (&state.damage, backup) {
        (Some(Damage::Empty), _) if absent && recovery::before_deletion(subject).is_some() => None,
        (Some(Damage::Empty), None) if absent => first_apply(subject),
        (Some(Damage::Empty), Some(backup)) if absent => {
            let (severity, planned) = match recreated(subject, backup) {
                0 => (Severity::Warning, String::new()),
                number => (Severity::Error, format!(" The plan creates {number} of them again.")),
            };
            let finding = Finding::new(
                severity,
                format!("There is no state, but {}.{planned}", holds(backup)),
                RECREATES,
            );
            Some(or_set_aside(subject, offer_going_back(subject, finding, backup), backup))
        }
        (Some(Damage::Empty), None) if was_killed_in_first_apply(subject) => {
            let message = "The state is empty, as a first apply leaves it when it is killed early.";
            let finding =
                Finding::new(Severity::Warning, message, "Engines take this for no infrastructure.");
            Some(Finding { explained_by: vec!["unsaved-object", "unfinished-change"], ..finding })
        }
        (Some(Damage::Empty), _) => {
            let finding = Finding::new(Severity::Error, "The state is empty.", RECREATES).first();
            Some(recovery::offer_best_snapshot(subject, finding).offer_if(
                Condition::fixed("this file came from `state pull`", "Look at the command that wrote it."),
                "Pull again, and see whether that fails. Before a first apply there is no state; check the \
                 directory instead.",
                Action::ByHand,
            ))
        }
        (None, Some(backup)) if state.managed().next().is_none() => Some(emptied(subject, backup)),
        (None, Some(backup)) if !backup.is_version() => behind(subject, backup),
        (None, None) if state.managed().next().is_none() && state.header.serial.unwrap_or(0) <= 1 => {
            first_apply(subject)
        }
        _ => None,
    })
}

/// Then the file has lost nothing that the log does not tell of.
fn was_killed_in_first_apply(subject: &Subject<'_>) -> bool {
    let first = subject.evidence.log.known().and_then(|log| log.runs.first());
    first.is_some_and(|run| run.has_planned && run.has_applied && !run.has_refreshed && !run.has_saved)
        && subject.evidence.snapshots().is_empty()
}

/// Whether a later copy shows the objects of the best backup destroyed.
fn is_superseded(subject: &Subject<'_>, backup: &Snapshot) -> bool {
    subject
        .evidence
        .snapshots()
        .iter()
        .any(|other| other.lineage == backup.lineage && other.serial > backup.serial)
}

/// How many of a backup's objects the plan creates, unless they were destroyed.
fn recreated(subject: &Subject<'_>, backup: &Snapshot) -> usize {
    let plan = subject.evidence.plan.known().filter(|_| !is_superseded(subject, backup));
    let held: HashSet<_> = backup.objects.iter().map(|held| &held.address).collect();
    let created = plan.into_iter().flat_map(|plan| plan.creates());
    created.filter(|change| held.contains(&change.address)).count()
}

/// With no copy to go by, a lost state and a new one look the same.
fn first_apply(subject: &Subject<'_>) -> Option<Finding> {
    let created =
        subject.evidence.plan.known().map(|plan| plan.totals.create).filter(|created| *created > 0)?;
    let finding = Finding::new(
        Severity::Note,
        format!(
            "Nothing is tracked yet, and the plan creates {}. That is right only for a first apply.",
            count(created, "object")
        ),
        "If this stack was applied before, its state is lost or the backend or workspace is another, and the apply creates everything a second time.",
    );
    Some(Finding { explained_by: vec!["unsaved-object"], ..finding })
}

fn holds(backup: &Snapshot) -> String {
    format!("{} holds {}", backup.name, count(backup.objects.len(), "managed object"))
}

fn offer_going_back(subject: &Subject<'_>, finding: Finding, backup: &Snapshot) -> Finding {
    finding.offer_if(STILL_EXIST, recovery::go_back_and_plan(backup), recovery::adopt(subject, backup))
}

fn or_set_aside(subject: &Subject<'_>, finding: Finding, backup: &Snapshot) -> Finding {
    recovery::offer_setting_aside(
        subject,
        finding,
        Condition::fixed("they were destroyed", LOOK_THEM_UP),
        &backup.name,
    )
}

fn emptied(subject: &Subject<'_>, backup: &Snapshot) -> Finding {
    let header = &subject.state.header;
    let wiped = |sign| {
        let message = format!("The state has no objects and {sign}, while {}.", holds(backup));
        Finding::new(Severity::Error, message, RECREATES)
    };
    // A workspace may be destroyed, deleted and made anew.
    if header.lineage != backup.lineage && !is_superseded(subject, backup) {
        or_set_aside(subject, offer_going_back(subject, wiped("a new lineage"), backup), backup)
    } else if header.lineage == backup.lineage && header.serial.unwrap_or(0) <= backup.taken_at() {
        let basis = Basis::Serial { snapshot: backup.name.clone(), until: backup.taken_at() + 1 };
        recovery::offer_best_snapshot(subject, wiped("no higher serial").resting_on(basis))
    } else {
        let message = format!("The state has no objects, while {}.", holds(backup));
        let consequence =
            "That is normal after a destroy. Otherwise the next apply creates everything again.";
        offer_going_back(subject, Finding::new(Severity::Note, message, consequence), backup)
    }
}

/// A state with objects that does not follow from its backup.
fn behind(subject: &Subject<'_>, backup: &Snapshot) -> Option<Finding> {
    let state = subject.state;
    let is_foreign = state.header.lineage != backup.lineage;
    if !is_foreign && state.header.serial.unwrap_or(0) >= backup.taken_at() {
        return None;
    }
    let lacking = tracking::lacking(state, backup);
    let addresses = || lacking.iter().map(|held| held.address.clone());
    lacking.first()?;
    // A directory that was started afresh keeps its old backup too.
    let (severity, relation) = if is_foreign {
        (Severity::Note, "has another lineage")
    } else {
        (Severity::Warning, "has a higher serial")
    };
    let message =
        format!("{} {relation} and holds {}, which this state lacks.", backup.name, list(addresses()));
    let consequence = "If they still exist, nothing tracks them and the next apply creates them again.";
    let finding = Finding::new(severity, message, consequence);
    let restore = recovery::restore(subject, backup, lacking.iter().copied());
    if is_foreign {
        return Some(finding.offer_if(STILL_EXIST, "Copy them back.", restore?));
    }
    let finding = finding
        .related(addresses())
        .resting_on(Basis::Serial { snapshot: backup.name.clone(), until: backup.taken_at() });
    let finding = match restore {
        Some(restore) => finding.offer_if(STILL_EXIST, "Copy them back.", restore),
        None => offer_going_back(subject, finding, backup),
    };
    Some(or_set_aside(subject, finding, backup))
}
