use crate::edit::{DropField, Mend};
use crate::finding::{Action, Finding, Severity};
use crate::json::{Kind, Slot};
use crate::rules::{Rule, Scope, Subject};
use crate::state::Flaw;

pub const RULE: Rule = Rule {
    name: "duplicate-key",
    severity: Severity::Warning,
    summary: "A JSON object has one key twice",
    explanation: "\
For a plain value the last one wins. That is a warning, or a note if both are equal, in which
case plain `fix` drops one.

A second list of records is an error: engines lay it over the first, field by field, which loses
or mixes up objects. Plain `fix` joins the lists.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let repeated = subject.state.defects.iter().filter_map(|defect| match defect.flaw {
        Flaw::Repeated { earlier, holds_records } => {
            let finding =
                report(subject, Slot { value: earlier, ..defect.slot }, defect.slot, holds_records)?;
            Some(subject.on_place(defect.slot.value, finding))
        }
        _ => None,
    });
    repeated.collect()
}

fn report(subject: &Subject<'_>, earlier: Slot, later: Slot, holds_records: bool) -> Option<Finding> {
    let state = subject.state;
    let key = state.member(later)?.key(state.text)?.text();
    let (first, second) = (state.value(earlier), state.value(later));
    let message = |how: &str| format!("The key `{key}` appears twice, {how}.");
    if first.equivalent(second) && !holds_records {
        let finding = Finding::new(Severity::Note, message("with one value"), "Engines read the last.");
        return Some(finding.automatic("Drop one.", [Mend::Remove(earlier)]));
    }
    if !holds_records {
        let mut finding = Finding::new(
            Severity::Warning,
            message("with different values"),
            "Engines read the last and ignore the first.",
        );
        let changes_address =
            ["module", "mode", "type", "name", "index_key", "path"].contains(&&*key.to_ascii_lowercase());
        for (summary, slot) in [("Keep the last, as engines do.", earlier), ("Keep the first.", later)]
            .into_iter()
            .take(if changes_address { 1 } else { 2 })
        {
            if let Some((record, field)) = subject.field(slot.value) {
                finding = finding.recommend(summary, Action::edit(DropField { record, field }));
            }
        }
        return Some(finding);
    }
    let is_primary = key.eq_ignore_ascii_case("primary");
    let (severity, consequence) = if first.kind() == Kind::Object
        && second.kind() == Kind::Object
        && !is_primary
    {
        (Severity::Warning, "Engines merge the two; other tools may see only one.")
    } else {
        (Severity::Error, "Engines lay the second over the first, which silently loses or mixes up objects.")
    };
    let finding = Finding::new(severity, message("each time for records"), consequence);
    Some(match (first.kind(), second.kind()) {
        (_, Kind::Null) => finding.automatic("Drop the null.", [Mend::Remove(later)]),
        (Kind::Null, _) => finding.automatic("Drop the null.", [Mend::Remove(earlier)]),
        (a, b) if a == b && a.is_container() && !is_primary => {
            finding.automatic("Join the two.", [Mend::MergeList { from: later, into: earlier.value }])
        }
        _ => finding.recommend("Delete the stale one by hand.", Action::ByHand),
    })
}
