use super::telling;
use crate::analysis::runs::Failure;
use crate::evidence::Need;
use crate::evidence::log::holder_in;
use crate::finding::{Action, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom, advice};

pub const RULE: Rule = Rule {
    name: "locked-out",
    severity: Severity::Warning,
    summary: "A run found the state locked, or could not unlock it",
    explanation: "\
The error has the lock's id, which `force-unlock` takes. Release the lock only if its holder is dead: two
runs at once overwrite each other's state. Where tfdoctor can see the lock itself, `state-locked` tells how
it stands now. A local state's lock ends with its process, and needs no release.

With `pg`, HCP Terraform and some `http` clients, the error's `Lock Info` describes the rejected run. The holder is
then reported as unknown.

The lock that a killed run has probably left is a note, where the state is read through `state pull`.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[HELD, STUCK],
    check,
};

const HELD: Symptom = Symptom::hint(
    &["Error acquiring the state lock", "Error locking state"],
    "The printed `force-unlock`, if the holder is dead",
);
const STUCK: Symptom = Symptom::hint(
    &["Error releasing the state lock"],
    "`force-unlock`, with the id that the next `plan` prints",
);

const BLOCKS_RUNS: &str =
    "Other runs fail until it is released. tfdoctor cannot see whether that has happened since.";

pub(super) fn claims(failure: &Failure<'_>) -> bool {
    // The same title stands above a backend that cannot be reached.
    (HELD.is_in(failure.error)
        && ["Lock Info:", "already locked"].iter().any(|sign| failure.error.text.contains(sign)))
        || STUCK.is_in(failure.error)
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    if subject.evidence.storage.shows_lasting_lock {
        return Vec::new();
    }
    Vec::from_iter(match telling::failures(subject, claims).first() {
        Some(failure) => {
            report(subject, &failure.error.text).map(|finding| telling::on_failure(subject, failure, finding))
        }
        None => after_kill(subject),
    })
}

/// A killed run's own log says nothing of its lock, and `state pull` does not show one.
fn after_kill(subject: &Subject<'_>) -> Option<Finding> {
    let last = subject.evidence.log.known()?.runs.last()?;
    let was_killed = last.has_applied && !last.has_saved && last.errors.is_empty();
    // A plan has had the lock since.
    (was_killed && subject.evidence.storage.is_rendering && subject.evidence.plan.known().is_none()).then(|| {
        let message = "The run was killed, so it has probably left its lock. If that is still held, the next \
                       `plan` or `fix` prints the id that `force-unlock` takes.";
        Finding::new(Severity::Note, message, BLOCKS_RUNS)
    })
}

fn report(subject: &Subject<'_>, text: &str) -> Option<Finding> {
    let Some(holder) = holder_in(text, |who| subject.secrets.redact_summary(None, who, |_| true)) else {
        let message = "The run's lock may still be held, and the log does not have its id.";
        return Some(Finding::new(Severity::Warning, message, BLOCKS_RUNS).recommend(
            "Run `plan`. If the lock is held, that prints its id; check again with that log.",
            Action::ByHand,
        ));
    };
    let message = format!("The run found the state locked {}.", holder.description);
    if holder.ends_with_process {
        // The file itself shows whether that run is still going.
        return (!subject.evidence.storage.is_inspected).then(|| {
            Finding::new(
                Severity::Warning,
                message,
                "That lock is on a local file, and ends with its process.",
            )
            .recommend("Wait for that run to end, and run again.", Action::ByHand)
        });
    }
    let caution = if holder.is_apply { advice::IF_APPLY_DIED } else { "" };
    let finding = Finding::new(Severity::Warning, message, format!("{BLOCKS_RUNS}{caution}"));
    Some(advice::offer_unlocking(finding, &holder))
}
