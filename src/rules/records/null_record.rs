use crate::address::{Address, InstanceAddress};
use crate::edit::Mend;
use crate::finding::{Finding, Severity};
use crate::json::Slot;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{Engines, Flaw, State, StoredKey};

pub const RULE: Rule = Rule {
    name: "null-record",
    severity: Severity::Error,
    summary: "A null stands where a record belongs",
    explanation: "\
A null resource or output makes engines refuse the state or panic. 0.11 silently prunes an entry
whose `primary` is null.

A null that the writing engine survives is a warning: 0.11 prunes a null module or deposed
object, on which later engines panic, and v4 takes a null instance for an object that exists.

A null holds nothing, so plain `fix` removes it. If it replaced a real record, bring that back
with `--restore`.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[Symptom::hint(&["panic: runtime error"], "On a v3 state, `tfdoctor fix`")],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let nulls = state.defects.iter().filter_map(|defect| {
        let Flaw::Null { record, breaks } = defect.flaw else {
            return None;
        };
        let entry = state.entry_holding(defect.slot.value).map(|entry| &state[entry]);
        let collides = entry.is_some_and(|entry| {
            state.objects_at(entry.resource, StoredKey::None).iter().any(|object| state[*object].is_current())
        });
        let (severity, consequence) = match breaks {
            Engines::None if collides => (
                Severity::Error,
                "Engines count it as a second instance without a key, and refuse the state.".to_owned(),
            ),
            Engines::None => (
                Severity::Warning,
                "Engines take it for an object that exists, without a key or attributes.".to_owned(),
            ),
            _ => (
                subject.severity_for(breaks).max(Severity::Warning),
                format!("{breaks} refuse the state or crash on it."),
            ),
        };
        let key = state.member(defect.slot).and_then(|member| member.key(state.text)).map(|key| key.text());
        let message = format!(
            "A null stands in place of {record}{}.",
            key.iter().map(|key| format!(", `{key}`")).collect::<String>()
        );
        let mut finding = subject.on_place(defect.slot.value, Finding::new(severity, message, consequence));
        finding.address = key.and_then(|key| v3_address(state, defect.slot, &key)).or(finding.address);
        Some(finding.automatic("Remove it.", [Mend::Remove(defect.slot)]))
    });
    let without_primary = state
        .entry_ids()
        .filter(|entry| state.format.has_entry_per_instance() && state[*entry].objects().len() == 0)
        .map(|entry| {
            let finding = Finding::new(
                Severity::Error,
                "This entry has neither a primary nor a deposed object.",
                "0.11 silently drops it, so the next apply creates the resource again.",
            );
            let finding = subject.on_entry(entry, finding);
            if state.is_hollow(entry) {
                finding.automatic("Remove the entry.", [Mend::Remove(state[entry].slot)])
            } else {
                finding
            }
        });
    nulls.chain(without_primary).collect()
}

/// The address that a key of a v3 module's `resources` stands for.
fn v3_address(state: &State<'_>, slot: Slot, key: &str) -> Option<Address> {
    let module = state.module_holding(slot.value).filter(|module| module.list == Some(slot.parent))?;
    let local: InstanceAddress = key.parse().ok()?;
    Some(local.resource.in_module(state.names[module.path].clone()).instance(local.key).into())
}
