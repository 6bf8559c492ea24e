use crate::address::Key;
use crate::edit::{DropEmpty, Mend};
use crate::evidence::config::Fate;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::state::{EntryId, Version};

pub const RULE: Rule = Rule {
    name: "empty-resource",
    severity: Severity::Warning,
    summary: "A resource entry has no instances",
    explanation: "\
`state list` does not show such an entry, but `init` still asks for its provider, and fails if
that is retired. Plain `fix` removes it.

A failed apply leaves such entries for `count = 0`, and the next apply drops them. So an entry is a warning only
if the configuration no longer declares its resource, and a note if the configuration is unknown. Up to 0.13, every
apply leaves them. There it is a note, and `--drop-empty` is only offered.",
    needs: &[],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let empty = state
        .entry_ids()
        .filter(|entry| !state.format.has_entry_per_instance() && state[*entry].objects().len() == 0);
    empty.filter_map(|entry| Some(subject.on_entry(entry, report(subject, entry)?))).collect()
}

fn report(subject: &Subject<'_>, entry: EntryId) -> Option<Finding> {
    let state = subject.state;
    let finding = |severity| {
        Finding::new(
            severity,
            "This entry has no instances.",
            "`state list` hides it, but `init` still asks for its provider.",
        )
    };
    let address = state.names.address(state[entry].resource);
    Some(if !state.is_hollow(entry) {
        finding(Severity::Warning).recommend(
            "Look at the entry: it holds other data, perhaps under a misspelled `instances`.",
            Action::ByHand,
        )
    } else if state.writer.version < Version::V0_14 && address.has_valid_names() {
        finding(Severity::Note).offer_if(
            Condition::fixed("the resource has left the configuration", "Search the .tf files for its name."),
            "Remove the entry.",
            Action::edit(DropEmpty { resource: address.into() }),
        )
    } else {
        let severity = match subject.fate(&address.instance(Key::None)) {
            Fate::Kept(..) => return None,
            Fate::Unknown => Severity::Note,
            Fate::Destroyed | Fate::Forgotten => Severity::Warning,
        };
        finding(severity).automatic("Remove the entry.", [Mend::Remove(state[entry].slot)])
    })
}
