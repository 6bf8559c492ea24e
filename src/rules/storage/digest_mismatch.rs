use crate::edit::{Guard, Request};
use crate::evidence::Need;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom, recovery};
use crate::wording::count;

pub const RULE: Rule = Rule {
    name: "digest-mismatch",
    severity: Severity::Error,
    summary: "The digest in DynamoDB is not that of the state in S3",
    explanation: "\
Engines stop with \"state data in S3 does not have the expected content\". Either the object was
changed behind their back, or a write reached DynamoDB and the object is an older one. In the
second case the digest is all that tells of the lost write, so nothing is repaired
automatically, and every other repair needs `--update-digest` too.

If one of the last 20 versions in the bucket has that digest, it is the last that an engine wrote, and
going back to it is offered first.",
    needs: &[Need::Storage],
    scope: Scope::File,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["state data in S3 does not have the expected content"],
        "`tfdoctor fix --update-digest`, once you know that no write was lost",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let storage = subject.evidence.storage;
    let Some(checksums) = &storage.checksum_mismatch else {
        return Vec::new();
    };
    let actual =
        checksums.actual.as_ref().map_or_else(|| "is gone".to_owned(), |actual| format!("has {actual}"));
    let recorded = subject.evidence.history.known().and_then(|history| history.checksummed.as_ref());
    let whose = recorded
        .map(|version| format!(" The digest is that of {} (serial {}).", version.name, version.serial));
    let mut finding = Finding::new(
        Severity::Error,
        format!(
            "{} records the digest {}, but the stored state {actual}.{}",
            checksums.kept_in,
            checksums.recorded,
            whose.unwrap_or_default()
        ),
        "Every command stops with \"state data in S3 does not have the expected content\". A write may have been lost.",
    );
    // Vouching for an emptied object would let the next apply create everything again.
    let is_sound =
        subject.state.damage.is_none() || (storage.absent && recovery::best_snapshot(subject).is_none());
    if recorded.is_some_and(|version| !version.objects.is_empty()) {
        finding.explained_by = vec!["deleted-state", "lineage-changed", "rolled-back"];
    }
    if !is_sound {
        return vec![finding];
    }
    if let Some(version) = recorded.filter(|_| !storage.absent) {
        let test = "`tfdoctor history` on this state shows what has changed since that version.";
        let summary = format!(
            "Go back to the last version that an engine wrote, with {}.",
            count(version.objects.len(), "managed object")
        );
        finding = finding.offer_if(
            Condition::fixed("the change since was a mistake", test),
            summary,
            recovery::adopt(subject, version),
        );
    }
    let accept = Action::Edit(Request::default().guarded([Guard::AcceptStored]));
    vec![finding.first().offer_if(recovery::STORED_IS_RIGHT, "Accept it, and record its digest.", accept)]
}
