use crate::evidence::{Holder, Need};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, advice};

pub const RULE: Rule = Rule {
    name: "state-locked",
    severity: Severity::Warning,
    summary: "Somebody holds the lock of the state, or died holding it",
    explanation: "\
A run is under way, or one died and left its lock. tfdoctor reports the holder and the age and
never breaks a lock; `fix` exits 2 until it is released. A local state's lock ends with the
process that holds it, so that is only a note.

An apply that was killed may have created objects that the state lacks, and only its log tells: see
`unsaved-object`. Beside a local state it leaves the record of its lock, which is a warning.",
    needs: &[Need::Storage],
    scope: Scope::File,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (storage, has_log) = (subject.evidence.storage, subject.evidence.log.known().is_some());
    let Some(holder) = &storage.lock else {
        return Vec::from_iter(storage.dead_apply.as_ref().filter(|_| !has_log).map(left_over));
    };
    let caution =
        if holder.is_apply && !holder.ends_with_process && !has_log { advice::IF_APPLY_DIED } else { "" };
    let finding = Finding::new(
        if holder.ends_with_process { Severity::Note } else { Severity::Warning },
        format!("The state is locked {}.", holder.description),
        format!("Other runs fail until it is released, and this report may be out of date.{caution}"),
    )
    .first();
    vec![if holder.ends_with_process {
        finding.recommend("A run is under way. Wait for it to end, and check again.", Action::ByHand)
    } else {
        advice::offer_unlocking(finding, holder)
    }]
}

fn left_over(holder: &Holder) -> Finding {
    let message = format!(
        "An apply was killed. The record of its lock is still there, which has it locked {}.",
        holder.description
    );
    let consequence = "It may have created objects that the state lacks, and the next apply would create them a second time.";
    Finding::new(Severity::Warning, message, consequence)
        .recommend("Check again with the output of that apply, as --log FILE.", Action::ByHand)
        .offer_if(
            Condition::fixed("that output is lost", "Look in the terminal's scrollback, or at that job in CI."),
            "Run `plan`, which removes the record. Look for each object that it would create, and import those that exist.",
            Action::ByHand,
        )
}
