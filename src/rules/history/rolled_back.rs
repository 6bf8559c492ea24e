use super::telling;
use crate::evidence::Need;
use crate::finding::{Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "rolled-back",
    severity: Severity::Error,
    summary: "An older snapshot has been stored over the state",
    explanation: "\
The serial fell, or stood still while the objects changed: somebody uploaded an older snapshot, put a
version back, or ran `state push -force`. What was created after that snapshot is no longer tracked.

The finding ends once the state has held those objects again, or after 20 more writes. If no object was
lost, it is a warning until the next write. `fix --adopt` raises the serial, so going back with it is
no rollback.",
    needs: &[Need::Versions],
    scope: Scope::Whole,
    explains: &["dangling-dependency", "count-gap"],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((rupture, lost)) = telling::rupture(subject) else { return Vec::new() };
    let (from, to) = (rupture.before.serial, rupture.after.serial);
    if rupture.changes_lineage() || (lost.is_empty() && subject.state.header.serial != Some(to)) {
        return Vec::new();
    }
    let serial = if to < from { format!("fell from {from} to {to}") } else { format!("stayed at {to}") };
    let message = format!(
        "An older or edited snapshot was stored over the state at {}. The serial {serial}.{}",
        rupture.event,
        telling::losses(rupture, &lost)
    );
    let finding = match lost.is_empty() {
        true => Finding::new(
            Severity::Warning,
            message,
            "No object is lost, but the next plan starts from records that are out of date.",
        ),
        false => Finding::new(Severity::Error, message, telling::UNTRACKED),
    };
    vec![telling::offer_ways_back(subject, finding, rupture, &lost)]
}
