use crate::address::InstanceAddress;
use crate::analysis::tracking;
use crate::evidence::Held;
use crate::evidence::config::Fate;
use crate::evidence::{Need, Origin, Snapshot, Unreadable};
use crate::finding::{Action, Basis, Condition, Finding, Severity};
use crate::rules::provenance;
use crate::rules::{Rule, Scope, Subject, recovery};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "unsaved-snapshot",
    severity: Severity::Error,
    summary: "errored.tfstate holds changes that the state lacks",
    explanation: "\
An engine that cannot save its state writes `errored.tfstate` and never looks at it again. The
next apply creates those objects a second time. If it cannot write that file either, it prints the
state, and the FILE of `--log` stands for that snapshot.

If the file is ahead of the state, adopt it. If the state has moved on since, or has the same serial (a warning),
copy only the missing objects with `--restore`. All workspaces write the same file, so no step is recommended unless
its lineage and ids tie it to this state. A file of another lineage is a note. tfdoctor never
changes or deletes `errored.tfstate`.

An `errored.tfstate` that cannot be read is an error too, and an unreadable backup with a higher
serial a warning: nothing says that the state has all that they had.",
    needs: &[Need::History],
    scope: Scope::File,
    explains: &["dangling-dependency", "count-gap"],
    symptoms: &[],
    check,
};

const IS_COMPLETE: &str = "the state has every object that exists";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    // For a damaged state, the rule that reports the damage offers the best snapshot.
    let is_readable = subject.state.damage.is_none() || subject.evidence.storage.absent;
    let Some(history) = subject.evidence.history.known().filter(|_| is_readable) else {
        return Vec::new();
    };
    let errored = history.snapshots.iter().find(|snapshot| snapshot.origin == Origin::Errored);
    let unread = history.unreadable.iter().filter_map(|copy| unreadable(subject, copy));
    errored.and_then(|errored| compare(subject, errored)).into_iter().chain(unread).collect()
}

fn unreadable(subject: &Subject<'_>, copy: &Unreadable) -> Option<Finding> {
    let (state, name) = (subject.state, &copy.name);
    let is_ahead = |remains: &Snapshot| {
        remains.lineage == state.header.lineage && remains.taken_at() > state.header.serial.unwrap_or(0)
    };
    let severity = match copy.origin {
        Origin::Errored => Severity::Error,
        _ if copy.remains.as_ref().is_some_and(is_ahead) => Severity::Warning,
        _ => return None,
    };
    let mut message =
        format!("{name} may hold changes that the state lacks, and cannot be read: {}.", copy.reason);
    let lacking = copy.remains.iter().flat_map(|remains| tracking::lacking(state, remains));
    let lacking: Vec<_> = lacking.map(|held| held.address.clone()).collect();
    if !lacking.is_empty() {
        message += &format!(" What is left of it has {}, which the state lacks.", list(&lacking));
    }
    let summary =
        "Get a readable copy of it. Failing that, import what the last run created and the state lacks.";
    let consequence = "If it does, the next apply creates those objects a second time.";
    let finding =
        Finding::new(severity, message, consequence).related(lacking).recommend(summary, Action::ByHand);
    let test = "Compare the log of the last run with `state list`.";
    Some(recovery::offer_setting_aside(subject, finding, Condition::fixed(IS_COMPLETE, test), name))
}

/// Those of `unsaved` that the failed run cannot have created: the configuration does not declare them, or the
/// state had them before. They may have left it by `state rm`.
fn find_removed_objects<'h>(subject: &Subject<'_>, unsaved: &[&'h Held]) -> Vec<&'h InstanceAddress> {
    let mut removed = Vec::new();
    for held in unsaved {
        let was_stored = subject.evidence.snapshots().iter().any(|snapshot| {
            snapshot.origin != Origin::Errored
                && snapshot.lineage == subject.state.header.lineage
                && snapshot.holds(held)
        });
        if was_stored || matches!(subject.fate(&held.address), Fate::Destroyed) {
            removed.push(&held.address);
        }
    }
    removed
}

fn build_removal_condition(removed: &[&InstanceAddress]) -> Condition {
    Condition::new(
        format!("this state is to manage {}", list(removed)),
        "Ask whether `state rm` was run since. The next apply destroys an object that the state has and the \
         configuration does not declare.",
    )
}

fn compare(subject: &Subject<'_>, errored: &Snapshot) -> Option<Finding> {
    let (state, name) = (subject.state, &errored.name);
    let (title, copy) = match recovery::is_in_log(subject, name) {
        true => (format!("The state that is printed in {name}"), format!("the snapshot in {name}")),
        false => (name.clone(), name.clone()),
    };
    if state.header.lineage.is_some() && state.header.lineage != errored.lineage {
        let consequence = "It may be an unsaved run of another workspace; check that one.";
        return Some(Finding::new(Severity::Note, format!("{title} has another lineage."), consequence));
    }
    let (unsaved, serial) = (tracking::lacking(state, errored), state.header.serial.unwrap_or(0));
    let is_ahead = errored.serial > serial;
    if !is_ahead && unsaved.is_empty() {
        return None;
    }

    let relation = if is_ahead { "is ahead of" } else { "has forked from" };
    let mut message = format!("{title} (serial {}) {relation} this state (serial {serial})", errored.serial);
    let mut addresses = unsaved.iter().map(|held| held.address.clone());
    if !unsaved.is_empty() {
        message += &format!(" and holds {}, which the state lacks", list(addresses.clone()));
    }
    let consequence =
        "Engines ignore that file: the next apply repeats its run, and what that created stays untracked.";
    let mut finding =
        Finding::new(if is_ahead { Severity::Error } else { Severity::Warning }, message + ".", consequence);
    finding.address = addresses.next().map(Into::into);
    finding = finding.related(addresses);
    if is_ahead {
        finding = finding.resting_on(Basis::Serial { snapshot: name.clone(), until: errored.serial });
    }

    let dropped = tracking::newcomers(state, errored);
    let (adopt, restore) =
        (recovery::adopt(subject, errored), recovery::restore(subject, errored, unsaved.iter().copied()));
    let removed = find_removed_objects(subject, &unsaved);
    if dropped.is_empty() && errored.serial >= serial {
        let summary = format!("Make {copy} the state. It has every object that the state has.");
        if is_ahead && removed.is_empty() && provenance::is_snapshot_verified(subject, errored) {
            return Some(finding.recommend(summary, adopt));
        }
        let test = "`tfdoctor diff` compares the two.";
        finding = finding.offer(summary, adopt);
        if !removed.is_empty() {
            finding.remedies[0].add_condition(build_removal_condition(&removed));
        }
        return Some(recovery::offer_setting_aside(
            subject,
            finding,
            Condition::fixed(IS_COMPLETE, test),
            name,
        ));
    }
    let test = "The log of the run that failed tells, and so does looking up the ids. `tfdoctor diff` compares the two.";
    if is_ahead {
        let fact = format!(
            "its run destroyed {}, which it lacks",
            list(dropped.iter().map(|object| state.label(*object)))
        );
        finding = finding.offer_if(Condition::new(fact, test), format!("Make {copy} the state."), adopt);
    }
    // An object whose address holds another one cannot be copied, and would stay untracked.
    let is_whole = unsaved.iter().all(|held| held.has_room_in(state));
    let keep = "Keep the state, and copy into it what it lacks at addresses that are free.";
    let finding = match restore {
        Some(restore) if is_ahead && is_whole && removed.is_empty() => {
            return Some(finding.recommend(keep, restore));
        }
        Some(restore) if !removed.is_empty() => {
            finding.offer_if(build_removal_condition(&removed), keep, restore)
        }
        Some(restore) => finding.offer_if(Condition::fixed("the objects of both exist", test), keep, restore),
        None => finding,
    };
    Some(recovery::offer_setting_aside(subject, finding, Condition::fixed(IS_COMPLETE, test), name))
}
