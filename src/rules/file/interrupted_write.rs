use crate::edit::Mend;
use crate::finding::{Action, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, recovery};
use crate::state::Damage;

pub const RULE: Rule = Rule {
    name: "interrupted-write",
    severity: Severity::Error,
    summary: "A write by tfdoctor did not finish",
    explanation: "\
While `fix` overwrites a state, it keeps the first byte spoiled, so that no engine can mistake
half a file for a whole one or for no state. After a crash that byte is still there.

Plain `fix` puts back the backup that was synced before the write began. The file itself is
never salvaged, because it may mix old and new bytes.",
    needs: &[],
    scope: Scope::File,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    if subject.state.damage != Some(Damage::Interrupted) {
        return Vec::new();
    }
    let finding = Finding::new(
        Severity::Error,
        "`tfdoctor fix` was interrupted while it wrote this file.",
        "Engines refuse the file and leave it alone.",
    )
    .first();
    vec![match &subject.evidence.storage.rescue_backup {
        Some(backup) => finding.automatic(
            format!("Put back {backup}, the state before that write."),
            [Mend::Rescue(backup.clone())],
        ),
        None => recovery::offer_best_snapshot(subject, finding).offer(
            "Look for the backup of that write, STATE.tfdoctor-N.backup, where the file first lay, and \
             install it with `tfdoctor fix --adopt BACKUP`.",
            Action::ByHand,
        ),
    }]
}
