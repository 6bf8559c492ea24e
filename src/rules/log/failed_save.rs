use super::telling;
use crate::analysis::runs::{Failure, Records};
use crate::evidence::log::{Dump, Progress, Run};
use crate::evidence::{Need, Origin};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::rules::{Rule, Scope, Subject, Symptom};

pub const RULE: Rule = Rule {
    name: "failed-save",
    severity: Severity::Error,
    summary: "A run could not store its state",
    explanation: "\
The engine then writes the state to `errored.tfstate`, on the machine that ran it, or failing that prints it.
Either snapshot is better than any import, since it has every value. Put the file into the working directory; a
state that is in the log is adopted from there. `unsaved-snapshot` then gives the command.

A printed state in which the CI system has masked something cannot be used. Without a snapshot, import what
`unsaved-object` lists.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[NOT_STORED],
    check,
};

const NOT_STORED: Symptom = Symptom::hint(
    &[
        "Failed to save state",
        "Failed to persist state",
        "Failed to create local state file",
        "Failed to serialize state",
        "Error saving current state",
        "Error uploading state",
    ],
    "`tfdoctor fix --adopt errored.tfstate`, or `--log FILE --adopt FILE` for a state that is in the log",
);

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    NOT_STORED.is_in(failure.error)
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((_, records)) = telling::evidence(subject) else { return Vec::new() };
    let has_copy = subject.evidence.snapshots().iter().any(|snapshot| snapshot.origin == Origin::Errored);
    let failures = telling::failures(subject, claims);
    let by_run = group_by(&failures, |failure| std::ptr::from_ref(failure.run));
    let runs = by_run
        .iter()
        .map(|failures| failures[0].run)
        .filter(|run| !is_stored(run, &records).unwrap_or(has_copy));
    let findings = runs.take(1).map(|run| {
        let is_printed = run.errors.iter().any(|error| error.text.contains("raw state data is printed"));
        let finding = |copy: &str| {
            let consequence = "The state lacks what that run did, and the next apply does it again.";
            Finding::new(Severity::Error, format!("The run could not store its state{copy}."), consequence)
        };
        let without_copy = "Mend what stopped the write, and import what the run created.";
        let mut finding = match is_printed {
            true if has_copy => finding(", and printed it into the log"),
            true if run.dump.as_ref().is_some_and(Dump::is_intact) => finding(", and printed it into the log")
                .recommend("Save the log to a file and check with that, so that the state can be adopted from it.", Action::ByHand),
            true => finding(", and the one that it printed is masked, encrypted or cut off").recommend(without_copy, Action::ByHand),
            false => {
                let test = "Look in the run's working directory, and among the artifacts of its job.";
                finding(", and wrote it to errored.tfstate on its own machine")
                    .offer_if(Condition::fixed("that file is still there", test), "Copy it into this working directory, and check again. That is better than any import.", Action::ByHand)
                    .offer_if(Condition::fixed("it is lost", test), without_copy, Action::ByHand)
            }
        };
        finding.explained_by.push("unsaved-snapshot");
        finding
    });
    findings.collect()
}

/// Whether the state has all that the run created and nothing that it destroyed. None if it did neither.
fn is_stored(run: &Run, records: &Records<'_>) -> Option<bool> {
    let state = records.state;
    let shown = run.objects.iter().filter_map(|(address, doings)| match doings.create {
        Some(Progress::Done) => Some(records.current(address).is_some_and(|object| {
            doings.created.as_ref().is_some_and(|id| id.names(state, object))
                || !records.may_precede(object, run, doings)
        })),
        _ => doings
            .destroyed()
            .map(|named| named.among(state, state.find(address)).is_none())
            .reduce(|a, b| a && b),
    });
    shown.reduce(|a, b| a && b)
}
