use crate::evidence::Need;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, recovery};
use crate::wording::count;

pub const RULE: Rule = Rule {
    name: "deleted-state",
    severity: Severity::Error,
    summary: "The state was deleted from its bucket while it had objects",
    explanation: "\
Engines take a missing state for no infrastructure, and create everything again. A versioned bucket
still has the last version, and `--adopt` brings it back with its lineage.

It is an error in a working directory that uses this key, and a warning for a URL, which may be of no more
use. It is a note if the last version had no objects, or if another state in the same check has most
of them.",
    needs: &[Need::Versions],
    scope: Scope::File,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let deletion = subject.evidence.history.known().and_then(|history| history.deletion.as_ref());
    let Some(deletion) = deletion.filter(|_| subject.evidence.storage.absent) else { return Vec::new() };
    let gone = format!("There is no state: it was deleted at {deletion}.");
    let is_in_use = subject.evidence.has(Need::Configuration) || subject.evidence.has(Need::Plan);
    let severity = if is_in_use { Severity::Error } else { Severity::Warning };
    let consequence = "Nothing tracks those objects any more, and the next apply creates them all again.";
    let finding = match recovery::before_deletion(subject) {
        Some(last) if last.objects.is_empty() => Finding::new(
            Severity::Note,
            format!("{gone} It had no objects by then."),
            "That is normal after a destroy.",
        ),
        Some(last) => {
            let test = "Take an id from that version, and look it up in the provider's console or with its command line.";
            let message = format!(
                "{gone} Its last version, {}, holds {}.",
                last.name,
                count(last.objects.len(), "managed object")
            );
            let accept = "Leave this rule out with --ignore.";
            Finding::new(severity, message, consequence)
                .offer_if(
                    Condition::fixed("they still exist, and no other state has them", test),
                    "Bring it back.",
                    recovery::adopt(subject, last),
                )
                .offer_if(
                    Condition::fixed("they are gone, or have moved to another state", test),
                    accept,
                    Action::ByHand,
                )
        }
        None => Finding::new(
            Severity::Warning,
            format!("{gone} No earlier version can be read."),
            "If it had objects, the next apply creates them all again.",
        ),
    };
    vec![finding]
}

/// In place of the finding, where another state has the objects.
pub fn moved_to(successor: &str) -> Finding {
    let message = format!("There is no state: it was deleted, and {successor} has its objects.");
    Finding { rule: RULE.name, ..Finding::new(Severity::Note, message, "That is normal after a migration.") }
}
