use super::telling;
use crate::evidence::Need;
use crate::finding::{Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "lineage-changed",
    severity: Severity::Error,
    summary: "Another state has been stored over this one",
    explanation: "\
`state push -force`, `init -force-copy` or an upload has put a state of another lineage under this key,
or an apply has started afresh after the state was deleted. The objects of the earlier lineage are no
longer tracked, and the next apply acts on those of the other state.

`--adopt` with `--accept-lineage` goes back, lineage and all, so that engines refuse the other state
again. The finding ends once that is done, once the state has all the earlier objects again, or after
20 more writes. If most records are as they were, as when a state is migrated back, it is a note, or
nothing if none is lost.",
    needs: &[Need::Versions],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((rupture, lost)) = telling::rupture(subject) else { return Vec::new() };
    if rupture.before.lineage == subject.state.header.lineage
        || !rupture.changes_lineage()
        || (lost.is_empty() && !rupture.lost.is_empty())
    {
        return Vec::new();
    }
    let what = match rupture.follows_deletion {
        true => "The state was deleted, and a new one took its place",
        false => "A state of another lineage was stored over this one",
    };
    let (from, to) = (rupture.before.serial, rupture.after.serial);
    let message = format!(
        "{what} at {}. The serial went from {from} to {to}.{}",
        rupture.event,
        telling::losses(rupture, &lost)
    );
    let finding = match (rupture.carries_on, rupture.follows_deletion) {
        (true, _) => Finding::new(
            Severity::Note,
            message,
            "Most records are as they were, which is normal where a state was migrated away and back.",
        ),
        (false, true) => Finding::new(Severity::Error, message, telling::UNTRACKED),
        (false, false) => Finding::new(
            Severity::Error,
            message,
            "The next apply acts on the records of the other state, and may change or destroy its objects.",
        ),
    };
    let finding = telling::offer_ways_back(subject, finding, rupture, &lost);
    vec![Finding { goes_first: finding.goes_first && !rupture.carries_on, ..finding }]
}
